project(
  'gpulib',
  'c',
  'cpp',
  version: '0.1.0',
  license: 'MIT',
  meson_version: '>= 0.62',
  default_options: ['c_std=gnu11', 'cpp_std=c++17', 'warning_level=2', 'buildtype=debugoptimized'],
)

fs = import('fs')
cc = meson.get_compiler('c')
add_project_arguments(
  '-D_GNU_SOURCE',
  cc.get_supported_arguments(
    '-Wformat=2',
    '-Wjump-misses-init',
    '-Wmissing-prototypes',
    '-Wshadow',
    '-Wstrict-prototypes',
    '-Wundef',
    '-Wvla',
    '-Wwrite-strings',
    # Rows of tables leave their last fields out.
    '-Wno-missing-field-initializers',
  ),
  language: 'c',
)

# The tests start many short processes, and loading gcc's runtimes would be two fifths of each. The probe
# keeps them shared, or the tracer misses some of its failed loads.
is_sanitized = get_option('b_sanitize') not in ['none', '', []]
sanitizer_link_args = is_sanitized and cc.get_id() == 'gcc' ? ['-static-libasan', '-static-libubsan'] : []

json_c = dependency('json-c', version: '>= 0.14')
json_c_headers = json_c.partial_dependency(compile_args: true)
libelf = dependency('libelf', version: '>= 0.175')
libuv = dependency('libuv', version: '>= 1.40')
sqlite = dependency('sqlite3', version: '>= 3.26')
# Only its headers: it is compiled in.
tomlplusplus = dependency('tomlplusplus', version: '>= 3.3').partial_dependency(compile_args: true)
# These are opened at first use. See daemon/base/lazy-library.h.
lazy_libraries = [dependency('dl')]
foreach name : ['libarchive', 'libkmod', 'libsystemd', 'libzstd', 'yaml-0.1', 'zlib']
  lazy_libraries += dependency(name).partial_dependency(compile_args: true)
endforeach

libarchive_archive = cc.find_library('archive', static: true, required: get_option('portable'))
uses_tar = '''#include <archive.h>
int main(void) {
    return archive_read_support_format_tar(archive_read_new()) + archive_write_set_format_ustar(archive_write_new());
}'''
# Its other formats, which need further libraries, have to fall away. If ld checked what libelf.so needs, it
# would find zlib that way, and demand it for them.
static_libarchive = declare_dependency(
  dependencies: libarchive_archive,
  link_args: ['-Wl,--gc-sections', '-Wl,--allow-shlib-undefined'],
)
if libarchive_archive.found() and cc.links(uses_tar, dependencies: static_libarchive, name: 'a static libarchive')
  lazy_libraries += static_libarchive
  add_project_arguments('-DGPULIB_STATIC_LIBARCHIVE', language: 'c')
else
  assert(not get_option('portable'), 'The archive needs a libarchive.a that links by itself.')
endif

# gpulibctl runs in the caller's environment, which may be the broken thing, so it should need no shared library.
# It also starts a third sooner without any.
json_c_archive = cc.find_library('json-c', static: true, required: false)
if not json_c_archive.found()
  warning('No static json-c: gpulibctl will not start where LD_LIBRARY_PATH holds a broken one.')
  json_c_archive = json_c
endif
can_be_static = (
  json_c_archive.type_name() == 'library'
  and not is_sanitized
  and cc.links('int main(void) { return 0; }', args: ['-fPIE', '-static-pie'], name: 'a static program')
)
static_client = get_option('static_client').require(can_be_static).allowed()

# For scripts/make-archive. The two programs that load the host's own libraries have to use its libc too.
host_libc_link_args = []
old_glibc_sources = []
if get_option('portable')
  archives = {}
  # Debian 12 calls one libuv_a.
  foreach name : ['elf', 'sqlite3', 'uv', 'uv_a', 'yaml', 'z', 'zstd']
    archives += {name: cc.find_library(name, static: true, required: not name.startswith('uv'))}
  endforeach
  json_c = [json_c_headers, json_c_archive]
  libelf = [archives['elf'], archives['z'], archives['zstd']]
  assert(cc.has_function('elf_begin', dependencies: libelf), 'This libelf.a is incomplete, as in Debian 13.')
  libuv = archives[archives['uv'].found() ? 'uv' : 'uv_a']
  sqlite = archives['sqlite3']
  # libkmod and libsystemd stay the host's, since they read its modules and its journal.
  foreach name : ['yaml', 'z', 'zstd']
    lazy_libraries += archives[name]
  endforeach
  add_project_arguments('-DGPULIB_PORTABLE', language: 'c')
  assert(static_client, 'The archive needs a static gpulibctl.')
  # Before glibc 2.34, these were not part of libc.
  host_libc_link_args = ['-lm', '-lpthread', '-ldl', '-lrt']
  sysroot = get_option('link_sysroot')
  if sysroot != ''
    host_libc_link_args += ['--sysroot=' + sysroot, '-B' + sysroot / 'usr/lib64', '-L' + sysroot / 'usr/lib64']
    old_glibc_sources = files('daemon/base/old-glibc.c')
  endif
endif

# With a shared libstdc++, gpulibd would take half as long again to start.
cxx_link_args = ['-static-libstdc++', '-static-libgcc', '-Wl,--gc-sections']
if not meson.get_compiler('cpp').links('#include <string>\nint main() { return std::stoi("0"); }', args: cxx_link_args, name: 'a static libstdc++')
  cxx_link_args = []
endif

config = configuration_data()
config.set_quoted('GPULIB_VERSION', meson.project_version())
config.set_quoted('GPULIB_BINDIR', get_option('prefix') / get_option('bindir'))
configure_file(output: 'config.h', configuration: config)

# `gpulibctl explain CODE` prints its entry from this page.
causes = fs.read('docs/causes.md').replace('\\', '\\\\').replace('"', '\\"').replace('\n', '\\n')
configure_file(input: 'client/manual.h.in', output: 'manual.h', configuration: {'causes': causes})

subdir('daemon')
subdir('client')
subdir('client/completion')
subdir('client/editors')
subdir('client/tracer')
subdir('units')
subdir('docs')

# An RPATH, unlike a RUNPATH, also serves the libraries' own dependencies. A static gpulibctl would crash with either.
rpath = get_option('daemon_rpath')
rpath_link_args = rpath == '' ? [] : ['-Wl,--disable-new-dtags,-rpath,' + rpath]

# gpulibctl looks for gpulibd beside itself, in the build directory as under any prefix.
gpulibd = executable(
  'gpulibd',
  service_sources,
  old_glibc_sources,
  dependencies: [core_dependency, libuv],
  link_args: cxx_link_args + host_libc_link_args + rpath_link_args + sanitizer_link_args,
  install: true,
)
gpulibctl = executable(
  'gpulibctl',
  client_sources,
  tracer_images,
  'client/completion/complete.c',
  static_client ? 'client/static/accounts.c' : [],
  link_with: common,
  include_directories: daemon_includes,
  dependencies: [json_c_headers, json_c_archive],
  link_args: [sanitizer_link_args, static_client ? ['-static-pie'] : []],
  c_args: static_client ? ['-fPIE'] : [],
  install: true,
)
executable(
  'gpulib-probe',
  probe_sources,
  # Without core's libraries: the probe must need none that the caller's environment could break.
  link_with: [core, common],
  include_directories: daemon_includes,
  dependencies: [json_c_headers, json_c_archive, dependency('dl')],
  link_args: host_libc_link_args,
  install: true,
)

if get_option('tests')
  subdir('tests')
endif
