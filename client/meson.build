client_sources = files(
  'arguments.c',
  'commands.c',
  'main.c',
  'probe.c',
  'show-answer.c',
  'show-history.c',
  'show-list.c',
  'show-probe.c',
  'show-search.c',
  'show-status.c',
  'terminal.c',
  'transport.c',
)
