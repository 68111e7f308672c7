---@type vim.lsp.Config
return {
  cmd = { 'affine-ls', 'serve' },
  filetypes = { 'affine', 'mlir' },
  root_markers = { '.git' },
  -- The settings also go with `initialize`, so that the first analysis already follows them.
  ---@param params lsp.InitializeParams
  ---@param config vim.lsp.ClientConfig
  before_init = function(params, config)
    params.initializationOptions = vim.tbl_get(config, 'settings', 'affine-ls')
  end,
}
