# The compiler is called directly, so that sanitizers and a packager's flags stay out of the samples.
# They are never run. They are packed tightly because the tests parse every prefix of each.
sample_flags = [
  '-O1',
  '-nostdlib',
  '-fno-stack-protector',
  '-s',
  '-Wl,--no-as-needed,-z,norelro,-z,noseparate-code,-z,max-page-size=4096,-z,noexecstack',
]
sample_library_flags = sample_flags + ['-shared', '-fPIC', '-o', '@OUTPUT@']

sample_compilers = {
  'gnu': cc.cmd_array() + ['-Wl,--hash-style=gnu'],
  'sysv': cc.cmd_array() + ['-Wl,--hash-style=sysv'],
}

sample_clang = find_program('clang', required: false)
has_cross_compiler = sample_clang.found() and find_program('ld.lld', required: false).found()
if has_cross_compiler
  sample_cross = [sample_clang, '-fuse-ld=lld']
  sample_compilers += {
    'aarch64': sample_cross + ['--target=aarch64-linux-gnu', '-Wl,--hash-style=gnu'],
    'arm': sample_cross + ['--target=armv7-linux-gnueabihf', '-Wl,--hash-style=sysv'],
    'i386': sample_cross + ['--target=i386-linux-gnu', '-Wl,--hash-style=gnu'],
    # lld links only the second version of this ABI.
    'ppc64': sample_cross + ['--target=powerpc64-linux-gnu', '-mabi=elfv2', '-Wl,--hash-style=gnu'],
  }
else
  warning('No clang and lld: the tests of ELF files for other machines will be skipped.')
endif

samples = []
foreach name, compiler : sample_compilers
  sample_base = custom_target(
    input: ['base.c', 'base.map'],
    output: name + '-base.so',
    command: [compiler, sample_library_flags, '-Wl,-soname,libbase.so.1,--version-script,@INPUT1@', '@INPUT0@'],
  )
  samples += custom_target(
    input: ['library.map', 'library.c', 'notes.S', sample_base],
    output: name + '.so',
    command: [
      compiler,
      sample_library_flags,
      '-Wl,-soname,libsample.so.2,--version-script,@INPUT0@,-z,lazy,-z,nodelete',
      '-Wl,--enable-new-dtags,-rpath,$ORIGIN/../lib:/opt/lib',
      ['@INPUT1@', '@INPUT2@', '@INPUT3@'],
    ],
  )
  if name == 'gnu'
    samples += custom_target(
      input: ['program.c', sample_base],
      output: 'program',
      command: [
        compiler,
        sample_flags,
        ['-fno-pie', '-no-pie', '-Wl,-e,main,-z,now,-z,execstack,--dynamic-linker,/lib/ld-sample.so'],
        ['-Wl,--disable-new-dtags,-rpath,/old/lib', '-o', '@OUTPUT@', '@INPUT@'],
      ],
    )
  endif
endforeach

sample_arguments = [
  '-DSAMPLES_DIRECTORY="@0@"'.format(meson.current_build_dir()),
  '-DHAS_CROSS_COMPILER=@0@'.format(has_cross_compiler.to_int()),
]
