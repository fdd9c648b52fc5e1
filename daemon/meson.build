# Includes run downwards in this order only:
# service, diagnose, health, index, loader, catalog, formats, host, answer, base.
daemon_includes = include_directories('.')

# What gpulibctl shares with the daemon.
common = static_library(
  'common',
  files(
    'answer/action.c',
    'answer/answer.c',
    'answer/cause.c',
    'answer/environment.c',
    'base/arena.c',
    'base/escape.c',
    'base/json.c',
    'base/log.c',
    'base/path.c',
    'base/process-info.c',
    'base/span.c',
    'base/text.c',
    'base/varlink.c',
  ),
  dependencies: json_c_headers,
)

core = static_library(
  'core',
  files(
    'catalog/companions.c',
    'catalog/cuda.c',
    'catalog/families.c',
    'catalog/packages.c',
    'catalog/places.c',
    'catalog/plugin-hosts.c',
    'diagnose/advice.c',
    'diagnose/attempt.c',
    'diagnose/copies.c',
    'diagnose/describe-loaded.c',
    'diagnose/describe-lookup.c',
    'diagnose/describe.c',
    'diagnose/diagnosis.c',
    'diagnose/findings.c',
    'diagnose/inquiry.c',
    'diagnose/install.c',
    'diagnose/launch.c',
    'diagnose/list.c',
    'diagnose/permissions.c',
    'diagnose/plan.c',
    'diagnose/plugins.c',
    'diagnose/remedies.c',
    'diagnose/repair.c',
    'diagnose/side-effects.c',
    'diagnose/suggest.c',
    'diagnose/use.c',
    'diagnose/why.c',
    'formats/architecture.c',
    'formats/elf-hash.c',
    'formats/elf-notes.c',
    'formats/elf-symbols.c',
    'formats/elf.c',
    'formats/ld-cache.c',
    'formats/ld-so.c',
    'formats/settings.c',
    'health/fitness.c',
    'health/machine.c',
    'host/directory.c',
    'host/file.c',
    'host/host.c',
    'host/mounts.c',
    'host/what-if.c',
    'index/index.c',
    'index/owners.c',
    'index/prefixes.c',
    'loader/binding.c',
    'loader/candidate.c',
    'loader/glibc.c',
    'loader/ld-conf.c',
    'loader/ldconfig.c',
    'loader/library.c',
    'loader/process.c',
    'loader/processor.c',
    'loader/program.c',
    'loader/search-path.c',
    'loader/search.c',
  ),
  dependencies: [json_c_headers, libelf],
)
core_dependency = declare_dependency(
  link_with: [core, common],
  include_directories: daemon_includes,
  dependencies: [json_c, libelf],
)

descriptions = configuration_data()
foreach key, interface : {'gpulib': 'io.gpulib.Host', 'varlink': 'org.varlink.service'}
  text = fs.read('service' / interface + '.varlink')
  descriptions.set(key, text.replace('\\', '\\\\').replace('"', '\\"').replace('\n', '\\n'))
endforeach
configure_file(input: 'service/interfaces.h.in', output: 'interfaces.h', configuration: descriptions)

service_sources = files(
  'service/call.c',
  'service/deadline.c',
  'service/dispatch.c',
  'service/main.c',
  'service/methods.c',
  'service/server.c',
  'service/socket.c',
)
