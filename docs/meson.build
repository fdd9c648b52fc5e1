scdoc = find_program('scdoc', required: false, native: true)
pages = ['gpulibctl.1', 'gpulib-probe.1', 'gpulibd.conf.5', 'gpulibd.8', 'gpulib-enable-metrics.8', 'gpulib-slurm-check.8']
not_installed = ['meson.build']
foreach page : pages
  not_installed += page + '.scd'
endforeach

foreach page : scdoc.found() ? pages : []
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
  exclude_files: not_installed,
)
