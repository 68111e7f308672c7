vim.bo.commentstring = '// %s'
vim.bo.comments = 's1:/*,mb:*,ex:*/,:///,://'
vim.opt_local.iskeyword:append({ '#', '$' })
vim.b.undo_ftplugin = 'setlocal commentstring< comments< iskeyword<'
