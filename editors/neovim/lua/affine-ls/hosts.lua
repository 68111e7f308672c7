--- C++ and Python buffers, which have a language server of their own.
local M = {}

local filetypes = { cpp = true, cuda = true, python = true }

--- Neovim adds these answers to those of other servers. For the rest, such as renaming, it would ask which to take.
local added = { hover = true, inlayHint = true, codeAction = true, didOpen = true, didChange = true, didClose = true }

---@param buffer integer
---@return boolean
function M.is_host(buffer)
  return vim.api.nvim_buf_is_valid(buffer) and filetypes[vim.bo[buffer].filetype] == true
end

--- Whether the server should attach: always to its own files, and to others if they mention Halide.
---@param buffer integer
---@return boolean
function M.is_served(buffer)
  if not M.is_host(buffer) then
    return true
  end
  return vim.tbl_get(vim.lsp.config.affine_ls, 'settings', 'affine-ls', 'halide', 'enable') ~= false
    and vim.fn.match(vim.api.nvim_buf_get_lines(buffer, 0, -1, false), [[\chalide]]) >= 0
end

---@param client vim.lsp.Client
function M.restrict(client)
  local supports_method = client.supports_method
  ---@param method string
  ---@param buffer? integer
  ---@return boolean
  client.supports_method = function(_, method, buffer)
    local feature = method:match('^textDocument/(.*)')
    local is_withheld = feature and not added[feature] and M.is_host(buffer or 0)
    return not is_withheld and supports_method(client, method, buffer)
  end
end

--- Puts the buffer's target into `b:affine_ls_target`, for a status line.
---@param client vim.lsp.Client
---@param buffer integer
local function ask_target(client, buffer)
  local params = { textDocument = vim.lsp.util.make_text_document_params(buffer) }
  client:request('affine-ls/target', params, function(_, target)
    if vim.api.nvim_buf_is_valid(buffer) then
      vim.b[buffer].affine_ls_target = target
      vim.cmd('redrawstatus!')
    end
  end, buffer)
end

---@param client vim.lsp.Client
---@param buffer integer
function M.follow_target(client, buffer)
  ask_target(client, buffer)
  vim.api.nvim_create_autocmd({ 'TextChanged', 'InsertLeave' }, {
    group = vim.api.nvim_create_augroup('affine-ls.target.' .. buffer, { clear = true }),
    buffer = buffer,
    callback = function()
      if client:is_stopped() then
        return true
      end
      ask_target(client, buffer)
    end,
  })
end

---@param target string Empty for the target of each file's own comment.
function M.set_target(target)
  local change = { ['affine-ls'] = { halide = { target = target } } }
  vim.lsp.config('affine_ls', { settings = change })
  for _, client in ipairs(vim.lsp.get_clients({ name = 'affine_ls' })) do
    client.settings = vim.tbl_deep_extend('force', client.settings, change)
    client:notify('workspace/didChangeConfiguration', { settings = client.settings })
    for _, buffer in ipairs(vim.tbl_filter(M.is_host, vim.tbl_keys(client.attached_buffers))) do
      ask_target(client, buffer)
    end
  end
  vim.api.nvim_exec_autocmds('User', { pattern = 'AffineSettingsChanged' })
end

return M
