client_sources = files(
  'arguments.c',
  'commands.c',
  'main.c',
  'show-answer.c',
  'show-doctor.c',
  'show-history.c',
  'show-list.c',
  'show-search.c',
  'show-status.c',
  'terminal.c',
  'transport.c',
)
