--- Talking to the language server.
local M = {}

M.name = 'affine_ls'

---@param message string
---@param level? integer One of `vim.log.levels`.
function M.notify(message, level)
  vim.notify('affine-ls: ' .. message, level or vim.log.levels.INFO)
end

---@param buffer integer
---@return vim.lsp.Client?
function M.client(buffer)
  return vim.lsp.get_clients({ bufnr = buffer, name = M.name })[1]
end

---@class affine_ls.Place
---@field buffer integer
---@field row integer From 0.
---@field column integer In bytes, from 0.

--- Sends a request about a place. A failure is shown to the user, and `on_result` is not called.
---@param method string
---@param place affine_ls.Place
---@param extra table<string, any> Parameters beside the document and the position.
---@param on_result fun(result: any, client: vim.lsp.Client)
---@return fun() cancel After this, `on_result` is not called either.
function M.request(method, place, extra, on_result)
  local client = M.client(place.buffer)
  if not client then
    M.notify('no server is attached to this buffer; see :checkhealth affine-ls', vim.log.levels.ERROR)
    return function() end
  end
  local line = vim.api.nvim_buf_get_lines(place.buffer, place.row, place.row + 1, false)[1] or ''
  local params = vim.tbl_extend('error', extra, {
    textDocument = vim.lsp.util.make_text_document_params(place.buffer),
    position = { line = place.row, character = vim.str_utfindex(line, client.offset_encoding, place.column, false) },
  })
  local is_over = false
  local _, id = client:request(method, params, function(failure, result)
    if is_over then
      return
    end
    is_over = true
    if not failure then
      on_result(result, client)
    elseif failure.code ~= vim.lsp.protocol.ErrorCodes.ContentModified then
      M.notify(failure.message, vim.log.levels.ERROR)
    end
  end, place.buffer)
  return function()
    if id and not is_over then
      is_over = true
      client:cancel_request(id)
    end
  end
end

return M
