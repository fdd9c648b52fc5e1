datadir = get_option('datadir')
# Debian's zsh looks in site-functions only below /usr/local.
zsh_directory = get_option('prefix') == '/usr' and fs.exists('/etc/debian_version') ? 'vendor-completions' : 'site-functions'

install_data('gpulibctl.bash', rename: 'gpulibctl', install_dir: datadir / 'bash-completion/completions')
install_data('gpulibctl.zsh', rename: '_gpulibctl', install_dir: datadir / 'zsh' / zsh_directory)
install_data('gpulibctl.fish', install_dir: datadir / 'fish/vendor_completions.d')
