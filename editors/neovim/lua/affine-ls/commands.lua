--- The subcommands of `:Affine`.
local comparison = require('affine-ls.comparison')
local hosts = require('affine-ls.hosts')
local notations = require('affine-ls.notations')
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
  server.request('affine-ls/equalMaps', cursor(), { othersOnly = true }, function(locations, client)
    if not locations then
      server.notify('no map here: put the cursor on a map or its name')
    elseif #locations == 0 then
      server.notify('no other map in the workspace is proved equal to this one')
    else
      list('Equal maps', locations, client)
    end
  end)
end

---@param version string
local function compare(version)
  comparison.start(version == '' and 'saved' or version)
end

---@param name string
local function target(name)
  if name == '' then
    server.notify(vim.b.affine_ls_target or 'this buffer does not use Halide')
  else
    hosts.set_target(name == 'default' and '' or name)
  end
end

local function restart()
  vim.lsp.enable(server.name, false)
  vim.wait(2000, function()
    return #vim.lsp.get_clients({ name = server.name }) == 0
  end)
  vim.lsp.enable(server.name)
end

---@type table<string, fun(argument: string)>
local subcommands = {
  nest = view('nest'),
  steps = view('steps'),
  picture = view('picture'),
  origin = origin,
  ['equal-maps'] = equal_maps,
  compare = compare,
  target = target,
  copy = function(notation)
    notations.copy(cursor(), notation)
  end,
  explain = notations.explain,
  simplify = notations.simplify,
  restart = restart,
}

---@param prefix string
---@param line? string The command line so far.
---@return string[]
function M.complete(prefix, line)
  local subcommand = (line or ''):match('Affine%s+(%S+)%s')
  local arguments = { compare = { 'committed', 'saved' }, target = { 'default', 'arm-64-linux', 'host-cuda' } }
  arguments.copy = notations.names
  local names = vim.tbl_filter(function(name)
    return vim.startswith(name, prefix)
  end, subcommand and (arguments[subcommand] or {}) or vim.tbl_keys(subcommands))
  table.sort(names)
  return subcommand == 'compare' and vim.list_extend(names, vim.fn.getcompletion(prefix, 'file')) or names
end

---@param call string A subcommand, and its argument if it has one.
function M.run(call)
  local name, argument = vim.trim(call):match('^(%S*)%s*(.*)$')
  local subcommand = subcommands[name]
  if not subcommand then
    local known = table.concat(M.complete(''), ', ')
    return server.notify(('no subcommand `%s`; use one of %s'):format(name, known), vim.log.levels.ERROR)
  end
  subcommand(argument)
end

return M
