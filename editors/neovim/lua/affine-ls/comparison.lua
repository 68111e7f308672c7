--- Compares a `.mlir` buffer with a fixed other version, and again after each edit while the verdicts are shown.
local displays = require('affine-ls.displays')
local server = require('affine-ls.server')

local M = {}

---@class affine_ls.Verdict
---@field function string
---@field verdict 'equal'|'rounding'|'unknown'|'differs'
---@field message? string
---@field range? lsp.Range

local marks = vim.api.nvim_create_namespace('affine-ls.comparison')

---@param path string
---@return string? text
---@return string? failure
local function read_file(path)
  local file, failure = io.open(path, 'rb')
  if not file then
    return nil, failure
  end
  local text, read_failure = file:read('*a')
  file:close()
  return text, read_failure
end

---@param path string
---@return string? text
---@return string? failure
local function read_committed(path)
  if vim.fn.executable('git') == 0 then
    return nil, 'git was not found'
  end
  local command = { 'git', '-C', vim.fs.dirname(path), 'cat-file', 'blob', 'HEAD:./' .. vim.fs.basename(path) }
  local result = vim.system(command):wait(10000)
  return result.code == 0 and result.stdout or nil, vim.trim(result.stderr or '')
end

---@param source integer
---@param name string
---@param verdicts affine_ls.Verdict[]
---@return string
local function mark_and_describe(source, name, verdicts)
  local lines, found = {}, {}
  for _, row in ipairs(verdicts) do
    table.insert(lines, ('@%s: %s'):format(row['function'], row.verdict))
    table.insert(lines, row.message and '  ' .. row.message:gsub('%. ', '.\n  ') .. '\n' or '')
    if row.verdict == 'differs' and row.range then
      local line = row.range.start.line
      table.insert(found, {
        lnum = line,
        col = math.max(vim.fn.match(vim.fn.getbufoneline(source, line + 1), [[\S]]), 0),
        severity = vim.diagnostic.severity.WARN,
        message = ('`@%s` differs from %s: %s'):format(row['function'], name, row.message or ''),
        source = 'affine-ls',
        code = 'changes-result',
      })
    end
  end
  vim.diagnostic.set(marks, source, found)
  return #lines > 0 and table.concat(lines, '\n') or 'Neither version has a function with a body.'
end

---@param source integer
---@param name string
---@param before string
local function follow_edits(source, name, before)
  local display = displays.text('comparison')
  local title = ('%s against %s'):format(vim.fs.basename(vim.api.nvim_buf_get_name(source)), name)
  local cancel = function() end
  local function refresh()
    cancel()
    vim.diagnostic.reset(marks)
    -- An old `equal` must never stand beside new text.
    display.show({ title = title, content = 'Comparing...' })
    local place = { buffer = source, row = 0, column = 0 }
    cancel = server.request('affine-ls/compare', place, { before = before }, function(rows)
      if display.is_open() and vim.api.nvim_buf_is_valid(source) then
        display.show({ title = title, content = mark_and_describe(source, name, rows) })
      end
    end)
  end
  local group = vim.api.nvim_create_augroup('affine-ls.comparison', { clear = true })
  vim.api.nvim_create_autocmd({ 'TextChanged', 'TextChangedI' }, { group = group, buffer = source, callback = refresh })
  vim.api.nvim_create_autocmd('BufWipeout', {
    group = group,
    buffer = display.buffer,
    callback = function()
      cancel()
      vim.diagnostic.reset(marks)
      vim.api.nvim_clear_autocmds({ group = group })
    end,
  })
  refresh()
end

---@param version string `saved`, `committed` or the path of a file.
function M.start(version)
  local source = vim.api.nvim_get_current_buf()
  if vim.bo[source].filetype ~= 'mlir' or not server.client(source) then
    return server.notify('only a .mlir buffer with the server attached can be compared', vim.log.levels.ERROR)
  end
  local own = vim.api.nvim_buf_get_name(source)
  local is_own = version == 'saved' or version == 'committed'
  local name = is_own and ('its %s version'):format(version) or version
  local read = version == 'committed' and read_committed or read_file
  local before, failure = read(is_own and own or vim.fn.expandcmd(version))
  if not before then
    return server.notify(('cannot read %s: %s'):format(name, failure), vim.log.levels.ERROR)
  end
  follow_edits(source, name, before)
end

return M
