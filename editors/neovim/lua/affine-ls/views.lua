--- Loop nests, lowering steps and pictures that follow the edits of their source.
local anchors = require('affine-ls.anchor')
local displays = require('affine-ls.displays')
local server = require('affine-ls.server')

local M = {}

---@alias affine_ls.ViewKind 'nest'|'steps'|'picture'

---@class affine_ls.View
---@field title string
---@field content string Plain text, or SVG for a picture.

--- Asks for the view again after each edit, at the place to which the edits have moved it.
---@param kind affine_ls.ViewKind
---@param place affine_ls.Place
---@param display affine_ls.Display
local function follow_edits(kind, place, display)
  local source = place.buffer
  local anchor = anchors.new(({ nest = 1, steps = 2, picture = 3 })[kind], place)
  local cancel = function() end
  ---@return boolean? is_finished
  local function refresh()
    cancel()
    if not display.is_open() then
      return true
    end
    local here = vim.api.nvim_buf_is_loaded(source) and server.client(source) and anchor.place()
    if not here then
      return display.show(nil)
    end
    cancel = server.request('affine-ls/view', here, { kind = kind }, function(view)
      if display.is_open() and vim.api.nvim_buf_is_loaded(source) then
        display.show(view)
        if view then
          anchor.remember()
        end
      end
    end)
  end
  local group = vim.api.nvim_create_augroup('affine-ls.views.' .. kind, { clear = true })
  vim.api.nvim_create_autocmd({ 'TextChanged', 'TextChangedI' }, { group = group, buffer = source, callback = refresh })
  vim.api.nvim_create_autocmd('User', { group = group, pattern = 'AffineSettingsChanged', callback = refresh })
  vim.api.nvim_create_autocmd('BufUnload', { group = group, buffer = source, callback = vim.schedule_wrap(refresh) })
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
    local display = kind == 'picture' and displays.picture() or displays.text(kind)
    display.show(view)
    follow_edits(kind, place, display)
  end)
end

return M
