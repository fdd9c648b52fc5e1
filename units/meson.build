# Under /usr and /usr/local, systemd looks in these directories.
unit_directory = 'lib/systemd/system'

foreach unit : ['gpulibd.service', 'gpulibd.socket', 'gpulib-probe.service']
  configure_file(
    input: unit + '.in',
    output: unit,
    configuration: {'bindir': get_option('prefix') / get_option('bindir')},
    install_dir: unit_directory,
  )
endforeach
install_data('gpulib-probe.timer', install_dir: unit_directory)
install_data('gpulib.sysusers', rename: 'gpulib.conf', install_dir: 'lib/sysusers.d')
