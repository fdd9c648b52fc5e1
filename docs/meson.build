scdoc = find_program('scdoc', required: false, native: true)
foreach page : scdoc.found() ? ['gpulibctl.1', 'gpulibd.conf.5', 'gpulibd.8'] : []
  custom_target(
    input: page + '.scd',
    output: page,
    command: scdoc,
    feed: true,
    capture: true,
    install: true,
    install_dir: get_option('mandir') / 'man' + page.split('.')[-1],
  )
endforeach

install_subdir(
  '.',
  install_dir: get_option('datadir') / 'doc/gpulib',
  exclude_files: ['meson.build', 'gpulibctl.1.scd', 'gpulibd.conf.5.scd', 'gpulibd.8.scd'],
)
