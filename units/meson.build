# Under /usr and /usr/local, systemd looks in these directories.
unit_directory = 'lib/systemd/system'
monitoring_directory = get_option('datadir') / 'gpulib'

foreach name : ['gpulibd.service', 'gpulibd.socket', 'gpulib-probe.service', 'gpulib-ready.service',
                'node-problem-detector.json']
  configure_file(
    input: name + '.in',
    output: name,
    configuration: {'bindir': get_option('prefix') / get_option('bindir')},
    install_dir: name.endswith('.json') ? monitoring_directory : unit_directory,
  )
endforeach
install_data('gpulib-probe.timer', install_dir: unit_directory)
install_data('gpulib.sysusers', rename: 'gpulib.conf', install_dir: 'lib/sysusers.d')
install_data('prometheus-alerts.yml', install_dir: monitoring_directory)
install_data('gpulib-enable-metrics', 'gpulib-slurm-check', install_dir: get_option('bindir'))
