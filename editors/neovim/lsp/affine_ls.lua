local hosts = require('affine-ls.hosts')

---@type vim.lsp.Config
return {
  cmd = { 'affine-ls', 'serve' },
  filetypes = { 'affine', 'mlir', 'cpp', 'cuda', 'python' },
  root_markers = { '.git' },
  ---@param buffer integer
  ---@param on_dir fun(root: string?)
  root_dir = function(buffer, on_dir)
    if hosts.is_served(buffer) then
      on_dir(vim.fs.root(buffer, vim.lsp.config.affine_ls.root_markers))
    end
  end,
  on_init = hosts.restrict,
  -- The settings also go with `initialize`, so that the first analysis already follows them.
  ---@param params lsp.InitializeParams
  ---@param config vim.lsp.ClientConfig
  before_init = function(params, config)
    params.initializationOptions = vim.tbl_get(config, 'settings', 'affine-ls')
  end,
}
