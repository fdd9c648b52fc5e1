# Neovim loads the packages in each of XDG_DATA_DIRS, by default /usr/local/share and /usr/share.
foreach folder : ['lua', 'plugin']
  install_subdir(
    'neovim' / folder,
    install_dir: get_option('datadir') / 'nvim/site/pack/gpulib/start/gpulib',
    install_tag: 'neovim',
  )
endforeach
