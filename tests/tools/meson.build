executable('list-image', 'list-image.c', dependencies: core_dependency)
executable('simulate-ldconfig', 'simulate-ldconfig.c', dependencies: core_dependency)
executable(
  'apply-actions',
  'apply-actions.c',
  change_sources,
  link_with: common,
  include_directories: daemon_includes,
  dependencies: [json_c_headers, json_c_archive],
)

# These are loaded into programs that have no sanitizer runtime, or ahead of it.
foreach name : ['late-environment', 'report-link-map']
  shared_module(name, name + '.c', name_prefix: '', override_options: ['b_sanitize=none', 'b_coverage=false'])
endforeach
