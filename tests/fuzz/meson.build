# Every build compiles these, so that they follow the parsers. Only that of tests/fuzz/run links them.
fuzz_targets = static_library(
  'fuzz-targets',
  files(
    'binaries.c',
    'documents.c',
    'images.c',
    'journal.c',
    'main.c',
    'pastes.c',
    'replays.c',
    'requests.c',
    'snapshots.c',
    'texts.c',
  ),
  dependencies: [core_dependency, libuv],
)

if '-fsanitize=fuzzer-no-link' in get_option('c_args')
  fuzz_service = []
  foreach source : service_sources
    if fs.name(source) != 'main.c'
      fuzz_service += source
    endif
  endforeach
  executable(
    'fuzz',
    change_sources,
    objects: gpulibd.extract_objects(fuzz_service),
    link_whole: fuzz_targets,
    link_args: '-fsanitize=fuzzer',
    dependencies: [core_dependency, libuv],
  )
endif
