# Under /usr and /usr/local, systemd looks in these directories.
unit_directory = 'lib/systemd/system'

configure_file(
  input: 'gpulibd.service.in',
  output: 'gpulibd.service',
  configuration: {'bindir': get_option('prefix') / get_option('bindir')},
  install_dir: unit_directory,
)
install_data('gpulibd.socket', install_dir: unit_directory)
configure_file(
  input: 'gpulib-probe.service.in',
  output: 'gpulib-probe.service',
  configuration: {'bindir': get_option('prefix') / get_option('bindir')},
  install_dir: unit_directory,
)
install_data('gpulib-probe.timer', install_dir: unit_directory)
install_data('gpulib.sysusers', rename: 'gpulib.conf', install_dir: 'lib/sysusers.d')
