scdoc = find_program('scdoc', required: false, native: true)
if scdoc.found()
  custom_target(
    input: 'gpulibd.8.scd',
    output: 'gpulibd.8',
    command: scdoc,
    feed: true,
    capture: true,
    install: true,
    install_dir: get_option('mandir') / 'man8',
  )
endif
