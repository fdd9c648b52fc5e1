executable('simulate-ldconfig', 'simulate-ldconfig.c', dependencies: core_dependency)

# These are loaded into programs that have no sanitizer runtime, or ahead of it.
foreach name : ['late-environment', 'report-link-map']
  shared_module(name, name + '.c', name_prefix: '', override_options: ['b_sanitize=none', 'b_coverage=false'])
endforeach
