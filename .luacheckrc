std = 'luajit'
globals = { 'vim' }
include_files = { 'editors/neovim/**/*.lua', 'tests/editors/*.lua' }
