--- A place in a buffer that moves along with edits.
---
--- When its line is deleted the anchor is lost, and does not slide to the next line. Undo brings it back, and so does a
--- line that has the same text or defines the same `#name`.
local M = {}

local namespace = vim.api.nvim_create_namespace('affine-ls.anchors')

---@class affine_ls.Anchor
---@field place fun(): affine_ls.Place? `nil` while it is lost.
---@field remember fun() Notes the line as it is now, for finding it again.

---@param line string
---@return string
local function key_of(line)
  return line:match('^%s*(#[%w_$.]+)%s*=') or vim.trim(line)
end

---@param id integer An anchor replaces the one before it with this id in its buffer.
---@param start affine_ls.Place
---@return affine_ls.Anchor
function M.new(id, start)
  local buffer, column = start.buffer, start.column
  local key, twins = '', 0

  ---@return integer[]
  local function rows_with_key()
    local rows = {}
    for number, line in ipairs(vim.api.nvim_buf_get_lines(buffer, 0, -1, false)) do
      rows[#rows + 1] = key_of(line) == key and number - 1 or nil
    end
    return rows
  end

  ---@param row integer
  local function mark(row)
    local line = vim.fn.getbufoneline(buffer, row + 1)
    vim.api.nvim_buf_set_extmark(buffer, namespace, row, math.min(column, #line), { id = id, invalidate = true })
  end

  ---@return affine_ls.Place?
  local function place()
    local row, at, details = unpack(vim.api.nvim_buf_get_extmark_by_id(buffer, namespace, id, { details = true }))
    if row and not details.invalid then
      return { buffer = buffer, row = row, column = at }
    end
    -- A line that was there all along, such as the same directive in another schedule, is not ours.
    local rows = rows_with_key()
    if #rows <= twins then
      return nil
    end
    table.sort(rows, function(a, b)
      return math.abs(a - (row or start.row)) < math.abs(b - (row or start.row))
    end)
    mark(rows[1])
    return place()
  end

  local function remember()
    local here = place()
    if here then
      key, column = key_of(vim.fn.getbufoneline(buffer, here.row + 1)), here.column
      twins = #rows_with_key() - 1
    end
  end

  mark(start.row)
  remember()
  return { place = place, remember = remember }
end

return M
