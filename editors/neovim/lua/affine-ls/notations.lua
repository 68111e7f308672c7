--- Copying a map in another notation, and simplifying or explaining a selected expression of Python, C++ or CUDA.
local server = require('affine-ls.server')

local M = {}

M.names = { 'c', 'cute', 'isl', 'python', 'xla' }

local timeout_ms = 60000

---@param place affine_ls.Place
---@param notation string
function M.copy(place, notation)
  if not vim.list_contains(M.names, notation) then
    return server.notify('name a notation: ' .. table.concat(M.names, ', '), vim.log.levels.ERROR)
  end
  server.request('affine-ls/printAs', place, { notation = notation }, function(text)
    if not text then
      return server.notify('no map here: put the cursor on a map or its name')
    end
    vim.fn.setreg('"', text)
    if vim.fn.has('clipboard') == 1 then
      vim.fn.setreg('+', text)
    end
    server.notify('copied ' .. text)
  end)
end

--- Runs `affine-ls simplify` on the last visual selection. That needs no server, so it works in any buffer.
---@param options string[]
---@param on_answer fun(answer: table, buffer: integer, from: integer[], to: integer[]) Ends as from `getpos`.
local function ask(options, on_answer)
  local first, last, mode = vim.fn.getpos("'<"), vim.fn.getpos("'>"), vim.fn.visualmode()
  if first[2] == 0 or (mode ~= 'v' and mode ~= 'V') then
    return server.notify('select an index expression first', vim.log.levels.ERROR)
  end
  local buffer, lines = vim.api.nvim_get_current_buf(), vim.fn.getregionpos(first, last, { type = mode })
  local changes = vim.b[buffer].changedtick
  local configured = vim.lsp.config[server.name].cmd
  local program = type(configured) == 'table' and configured[1] or 'affine-ls'
  local call = { program, 'simplify', '--from', vim.bo.filetype == 'python' and 'python' or 'c', '--format', 'json' }
  local selection = table.concat(vim.fn.getregion(first, last, { type = mode }), '\n')
  ---@param done vim.SystemCompleted
  local function on_exit(done)
    if done.code ~= 0 then
      server.notify(vim.trim(done.stderr or ''), vim.log.levels.ERROR)
    elseif vim.api.nvim_buf_is_valid(buffer) and vim.b[buffer].changedtick == changes then
      on_answer(vim.json.decode(done.stdout), buffer, lines[1][1], lines[#lines][2])
    end
  end
  vim.system(vim.list_extend(call, options), { stdin = selection, timeout = timeout_ms }, vim.schedule_wrap(on_exit))
end

function M.simplify()
  ask({}, function(answer, buffer, from, to)
    if not answer.simpler then
      return server.notify('no simpler form was found')
    end
    local start = math.max(from[3] - 1, 0)
    vim.api.nvim_buf_set_text(buffer, from[2] - 1, start, to[2] - 1, to[3], vim.split(answer.text, '\n'))
    if #answer.sizes > 0 then
      server.notify('taken to be at least 1: ' .. table.concat(answer.sizes, ', '))
    end
  end)
end

function M.explain()
  ask({ '--explain' }, function(answer)
    vim.lsp.util.open_floating_preview(vim.split(answer.markdown, '\n'), 'markdown')
  end)
end

return M
