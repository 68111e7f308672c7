--- Where a view is shown: a window for text, and the system's viewer for a picture.
local server = require('affine-ls.server')

local M = {}

---@class affine_ls.Display
---@field show fun(view: affine_ls.View?) Without a view, the last content stays.
---@field is_open fun(): boolean
---@field buffer? integer

---@type table<string, integer>
local text_buffers = {}

---@param kind string A display takes over the window of the last one of its kind.
---@return affine_ls.Display
function M.text(kind)
  local previous = text_buffers[kind]
  local window = previous and vim.fn.win_findbuf(previous)[1]
  local buffer = vim.api.nvim_create_buf(false, true)
  text_buffers[kind] = buffer
  vim.bo[buffer].bufhidden = 'wipe'
  vim.bo[buffer].syntax = kind == 'comparison' and '' or 'affine-nest'
  vim.keymap.set('n', 'q', '<Cmd>close<CR>', { buffer = buffer, desc = 'Close the view' })
  if window then
    vim.api.nvim_win_set_buf(window, buffer)
  else
    window = vim.api.nvim_open_win(buffer, false, { split = 'right', style = 'minimal' })
  end
  vim.wo[window][0].wrap = kind == 'comparison'

  local title = ''
  return {
    buffer = buffer,
    is_open = function()
      return vim.api.nvim_buf_is_valid(buffer)
    end,
    show = function(view)
      if view then
        title = view.title:gsub('%%', '%%%%') -- 'winbar' would evaluate a `%{...}` in a name.
        vim.bo[buffer].modifiable = true
        vim.api.nvim_buf_set_lines(buffer, 0, -1, false, vim.split(view.content, '\n', { trimempty = true }))
        vim.bo[buffer].modifiable = false
      end
      for _, shown_in in ipairs(vim.fn.win_findbuf(buffer)) do
        vim.wo[shown_in][0].winbar = view and title or title .. ' (out of date)'
      end
    end,
  }
end

--- A terminal shows no SVG, so a picture is a file in the system's viewer.
---@return affine_ls.Display
function M.picture()
  local path = vim.fn.tempname() .. '.svg'
  local opened = false
  return {
    is_open = function()
      return true
    end,
    show = function(view)
      if not view then
        return
      end
      vim.fn.writefile(vim.split(view.content, '\n'), path)
      if not opened then
        opened = true
        local _, failure = vim.ui.open(path)
        server.notify(failure and ('the picture is in %s (%s)'):format(path, failure) or 'the picture is in ' .. path)
      end
    end,
  }
end

return M
