vim.api.nvim_create_user_command('Affine', function(call)
  require('affine-ls.commands').run(call.args)
end, {
  nargs = 1,
  desc = 'Ask affine-ls about the place under the cursor',
  ---@param prefix string
  ---@return string[]
  complete = function(prefix)
    return require('affine-ls.commands').complete(prefix)
  end,
})

if vim.g.affine_ls_enable ~= false then
  vim.lsp.enable('affine_ls')
end
