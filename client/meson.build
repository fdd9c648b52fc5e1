client_sources = files(
  'arguments.c',
  'commands.c',
  'main.c',
  'show-answer.c',
  'show-list.c',
  'show-search.c',
  'terminal.c',
  'transport.c',
)
