client_sources = files(
  'arguments.c',
  'clear.c',
  'commands.c',
  'main.c',
  'show-answer.c',
  'show-history.c',
  'show-list.c',
  'show-search.c',
  'show-status.c',
  'terminal.c',
  'transport.c',
)
