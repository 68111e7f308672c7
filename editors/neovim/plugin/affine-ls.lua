vim.api.nvim_create_user_command('Affine', function(call)
  require('affine-ls.commands').run(call.args)
end, {
  nargs = '+',
  range = true,
  desc = 'Ask affine-ls about the place under the cursor',
  ---@param prefix string
  ---@param line string
  ---@return string[]
  complete = function(prefix, line)
    return require('affine-ls.commands').complete(prefix, line)
  end,
})

-- Not `on_attach`, which a user's own would replace.
vim.api.nvim_create_autocmd('LspAttach', {
  group = vim.api.nvim_create_augroup('affine-ls', { clear = true }),
  ---@param event vim.api.keyset.create_autocmd.callback_args
  callback = function(event)
    local client = vim.lsp.get_client_by_id(event.data.client_id)
    if client and client.name == 'affine_ls' and require('affine-ls.hosts').is_host(event.buf) then
      require('affine-ls.hosts').follow_target(client, event.buf)
    end
  end,
})

if vim.g.affine_ls_enable ~= false then
  vim.lsp.enable('affine_ls')
end
