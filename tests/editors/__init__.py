"""The editors, for real: headless Neovim, and code-server in headless Chromium."""
