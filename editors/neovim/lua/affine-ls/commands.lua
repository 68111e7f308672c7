--- The subcommands of `:Affine`.
local server = require('affine-ls.server')
local views = require('affine-ls.views')

local M = {}

---@return affine_ls.Place
local function cursor()
  local row, column = unpack(vim.api.nvim_win_get_cursor(0))
  return { buffer = vim.api.nvim_get_current_buf(), row = row - 1, column = column }
end

---@param kind affine_ls.ViewKind
---@return fun()
local function view(kind)
  return function()
    views.open(kind, cursor())
  end
end

---@param title string
---@param locations lsp.Location[]
---@param client vim.lsp.Client
local function list(title, locations, client)
  local items = vim.lsp.util.locations_to_items(locations, client.offset_encoding)
  vim.fn.setqflist({}, ' ', { title = title, items = items })
  vim.cmd('botright copen')
end

local function origin()
  server.request('affine-ls/origin', cursor(), {}, function(locations, client)
    if #locations == 0 then
      server.notify('no origin here: put the cursor on a value of a .mlir file')
    elseif #locations == 1 then
      vim.lsp.util.show_document(locations[1], client.offset_encoding, { focus = true })
    else
      list('Origins', locations, client)
    end
  end)
end

local function equal_maps()
  server.request('affine-ls/equalMaps', cursor(), {}, function(locations, client)
    if #locations == 0 then
      server.notify('no equal map: is the cursor on a map?')
    else
      list('Equal maps', locations, client)
    end
  end)
end

local function restart()
  vim.lsp.enable(server.name, false)
  vim.wait(2000, function()
    return #vim.lsp.get_clients({ name = server.name }) == 0
  end)
  vim.lsp.enable(server.name)
end

---@type table<string, fun()>
local subcommands = {
  nest = view('nest'),
  steps = view('steps'),
  picture = view('picture'),
  origin = origin,
  ['equal-maps'] = equal_maps,
  restart = restart,
}

---@param prefix string
---@return string[]
function M.complete(prefix)
  local names = vim.tbl_filter(function(name)
    return vim.startswith(name, prefix)
  end, vim.tbl_keys(subcommands))
  table.sort(names)
  return names
end

---@param name string
function M.run(name)
  local subcommand = subcommands[vim.trim(name)]
  if not subcommand then
    local known = table.concat(M.complete(''), ', ')
    return server.notify(('no subcommand `%s`; use one of %s'):format(name, known), vim.log.levels.ERROR)
  end
  subcommand()
end

return M
