--- Loop nests, lowering steps and pictures that follow the edits of their source.
local server = require('affine-ls.server')

local M = {}

---@alias affine_ls.ViewKind 'nest'|'steps'|'picture'

---@class affine_ls.View
---@field title string
---@field content string Plain text, or SVG for a picture.

--- Where a view is shown.
---@class affine_ls.Display
---@field show fun(view: affine_ls.View?) Without a view, the last content stays.
---@field is_open fun(): boolean

local anchors = vim.api.nvim_create_namespace('affine-ls.views')

---@type table<affine_ls.ViewKind, integer>
local text_buffers = {}

---@param kind affine_ls.ViewKind
---@return affine_ls.Display
local function text_display(kind)
  local previous = text_buffers[kind]
  local window = previous and vim.fn.win_findbuf(previous)[1]
  local buffer = vim.api.nvim_create_buf(false, true)
  text_buffers[kind] = buffer
  vim.bo[buffer].bufhidden = 'wipe'
  vim.bo[buffer].syntax = 'affine-nest'
  vim.keymap.set('n', 'q', '<Cmd>close<CR>', { buffer = buffer, desc = 'Close the view' })
  if window then
    vim.api.nvim_win_set_buf(window, buffer)
  else
    window = vim.api.nvim_open_win(buffer, false, { split = 'right', style = 'minimal' })
  end
  vim.wo[window][0].wrap = false

  local title = ''
  return {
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
local function picture_display()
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

--- Asks for the view again after each edit, at the place to which the edits have moved it.
---@param kind affine_ls.ViewKind
---@param place affine_ls.Place
---@param display affine_ls.Display
local function follow_edits(kind, place, display)
  local source = place.buffer
  -- One mark for each kind, so that a new view takes over the mark of the one that it replaces.
  local anchor = ({ nest = 1, steps = 2, picture = 3 })[kind]
  vim.api.nvim_buf_set_extmark(source, anchors, place.row, place.column, { id = anchor })
  vim.api.nvim_create_autocmd({ 'TextChanged', 'TextChangedI' }, {
    group = vim.api.nvim_create_augroup('affine-ls.views.' .. kind, { clear = true }),
    buffer = source,
    callback = function()
      if not display.is_open() then
        return true
      end
      if not server.client(source) then
        return display.show(nil)
      end
      local row, column = unpack(vim.api.nvim_buf_get_extmark_by_id(source, anchors, anchor, {}))
      local version = vim.b[source].changedtick
      server.request('affine-ls/view', { buffer = source, row = row, column = column }, { kind = kind }, function(view)
        if display.is_open() and vim.api.nvim_buf_is_valid(source) and vim.b[source].changedtick == version then
          display.show(view)
        end
      end)
    end,
  })
end

---@type table<affine_ls.ViewKind, string>
local nothing_here = {
  nest = 'no loop nest here: put the cursor on a func or a directive',
  steps = 'no lowering steps here: put the cursor on a func or a directive',
  picture = 'nothing to draw here: put the cursor on a map or a func of known size',
}

---@param kind affine_ls.ViewKind
---@param place affine_ls.Place
function M.open(kind, place)
  server.request('affine-ls/view', place, { kind = kind }, function(view)
    if not view then
      return server.notify(nothing_here[kind])
    end
    local display = kind == 'picture' and picture_display() or text_display(kind)
    display.show(view)
    follow_edits(kind, place, display)
  end)
end

return M
