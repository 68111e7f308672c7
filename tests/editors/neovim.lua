--- Drives a real Neovim for each test, with the plugin installed as docs/editors.md says.
---@module 'harness'
local harness = dofile(vim.fs.dirname(arg[0]) .. '/harness.lua')
local test, sees, equal = harness.test, harness.sees, harness.equal

--- A repository that holds the plugin as it is in the working tree, in its subfolder.
local checkout = vim.fn.tempname() .. '/affine-ls'
vim.fn.mkdir(checkout .. '/editors', 'p')
harness.execute({ 'cp', '-r', harness.repository .. '/editors/neovim', checkout .. '/editors' })
harness.execute({ 'git', 'init', '--quiet' }, checkout)
harness.execute({ 'git', 'add', '.' }, checkout)
harness.execute({ 'git', '-c', 'user.name=test', '-c', 'user.email=', 'commit', '-qm', 'Add the plugin' }, checkout)

---@param heading string
---@return string
local function install_lines(heading)
  return (harness.documented(heading, 'lua'):gsub('REPOSITORY', 'file://' .. checkout))
end

---@class Neovim
---@field job integer
local Neovim = {}
Neovim.__index = Neovim

---@param file string
---@param init? string The text of init.lua; by default, the lines for the built-in package manager.
---@return Neovim
local function start(file, init)
  local environment, workspace = harness.sandbox()
  harness.write(environment.XDG_CONFIG_HOME .. '/nvim/init.lua', init or install_lines('With vim.pack'))
  local command = { vim.v.progpath, '--embed', '--headless', '-n', file }
  local job = vim.fn.jobstart(command, { rpc = true, cwd = workspace, env = environment })
  sees('started', function()
    return vim.rpcrequest(job, 'nvim_get_vvar', 'vim_did_enter') == 1 and 'started' or 'starting'
  end)
  return setmetatable({ job = job }, Neovim)
end

---@param file string
---@param init? string
---@return Neovim
local function open(file, init)
  local nvim = start(file, init)
  sees('affine_ls', nvim:watch(function()
    return vim.tbl_get(vim.lsp.get_clients({ bufnr = 0 }), 1, 'name') or ''
  end))
  return nvim
end

--- Runs a function in this Neovim. It is sent as bytecode, so it cannot use the test's locals.
---@param body function
---@return any
function Neovim:run(body, ...)
  return vim.rpcrequest(self.job, 'nvim_exec_lua', 'return loadstring(...)(select(2, ...))', { string.dump(body), ... })
end

---@param body fun(): string
---@return fun(): string
function Neovim:watch(body)
  return function()
    return self:run(body)
  end
end

---@param keys string
function Neovim:type(keys)
  vim.rpcrequest(self.job, 'nvim_input', keys)
end

--- The text of every window, floating ones too.
---@return fun(): string
function Neovim:windows()
  return self:watch(function()
    return vim.iter(vim.api.nvim_list_wins()):map(function(window)
      local lines = vim.api.nvim_buf_get_lines(vim.api.nvim_win_get_buf(window), 0, -1, false)
      return vim.wo[window].winbar .. '\n' .. table.concat(lines, '\n')
    end):join('\n')
  end)
end

--- Each diagnostic, as its code and the text that it marks.
---@return fun(): string
function Neovim:diagnostics()
  return self:watch(function()
    return vim.iter(vim.diagnostic.get(0)):map(function(found)
      local text = vim.api.nvim_buf_get_text(0, found.lnum, found.col, found.end_lnum, found.end_col, {})
      return ('%s at <%s>'):format(found.code, table.concat(text, '\n'))
    end):join('\n')
  end)
end

---@param pattern string
function Neovim:find(pattern)
  assert(vim.rpcrequest(self.job, 'nvim_call_function', 'search', { pattern, 'cw' }) > 0, 'no ' .. pattern)
end

---@param command string
function Neovim:command(command)
  vim.rpcrequest(self.job, 'nvim_command', command)
end

function Neovim:apply_quick_fix()
  self:run(function()
    vim.lsp.buf.code_action({
      apply = true,
      filter = function(action)
        return action.isPreferred == true
      end,
    })
  end)
end

---@return integer
function Neovim:server_pid()
  return assert(vim.api.nvim_get_proc_children(vim.fn.jobpid(self.job))[1], 'no server process')
end

---@param pid integer
local function sees_end(pid)
  sees('ended', function()
    local state = vim.system({ 'ps', '-o', 'stat=', '-p', tostring(pid) }):wait().stdout
    return (state == '' or state:match('^%s*Z')) and 'ended' or 'still running'
  end)
end

test('Neovim highlights by syntax and by semantic tokens', function()
  local nvim = open('maps.affine')
  for word, group in pairs({ floordiv = 'affineOperator', show = 'affineStatement', compose = 'affineMethod' }) do
    nvim:find(word)
    equal(nvim:run(function()
      return vim.inspect_pos().syntax[1].hl_group
    end), group)
  end
  nvim:find('#whole')
  sees('@lsp.type.', nvim:watch(function()
    return vim.inspect(vim.inspect_pos().semantic_tokens)
  end))
end)

test('Neovim marks an error after wide characters, and applies its quick fix', function()
  local nvim = open('maps.affine')
  sees('undefined-name at <#rowz>', nvim:diagnostics())
  nvim:find('#rowz')
  nvim:apply_quick_fix()
  sees('show /* é😀 */ #rows\n', nvim:windows())
end)

test('Neovim shows a hover', function()
  local nvim = open('maps.affine')
  nvim:find('#whole')
  nvim:type('K')
  sees('identity', nvim:windows())
end)

test('Neovim completes a method', function()
  local nvim = open('maps.affine')
  nvim:type('Goshow #grid.isInj<C-x><C-o>')
  sees('show #grid.isInjective', nvim:windows())
end)

test('Neovim renames a map', function()
  local nvim = open('maps.affine')
  nvim:find('#whole')
  nvim:command("lua vim.lsp.buf.rename('#same')")
  sees('#same = affine_map', nvim:windows())
  sees('show #same.compose(#rows)', nvim:windows())
end)

test('Neovim renames a map across two files', function()
  local nvim = open('importer.affine')
  nvim:find('show #shared')
  nvim:find('#shared')
  nvim:command("lua vim.lsp.buf.rename('#common')")
  sees('import #common from', nvim:windows())
  nvim:command('split library.affine')
  sees('#common = affine_map', nvim:windows())
end)

test(':Affine copy, explain and simplify speak other notations', function()
  local nvim = open('maps.affine')
  nvim:type('ggO#half = affine_map<lt>(i) -> (i floordiv 2)><Esc>0')
  sees('#half = affine_map<(i) -> (i floordiv 2)>', nvim:windows())
  nvim:command('Affine copy python')
  sees('lambda i: i // 2', nvim:watch(function()
    return vim.fn.getreg('"')
  end))
  nvim:command('edit! kernel.cu')
  nvim:type('iat = (tid / 32) * 32 + tid % 32;<Esc>0f(vt;:Affine explain<CR>')
  sees('The identity', nvim:windows())
  nvim:type('gv:Affine simplify<CR>')
  sees('at = tid;', nvim:windows())
end)

test('Neovim hovers and fixes a .mlir file', function()
  local nvim = open('kernel.mlir')
  sees('duplicate-map', nvim:diagnostics())
  nvim:find('%a')
  nvim:type('K')
  sees('%i * 32 + %j', nvim:windows())
  nvim:find('^#again')
  nvim:apply_quick_fix()
  sees('%b = affine.apply #first(%j, %i)', nvim:windows())
end)

test(':Affine nest follows edits, and says when it is out of date', function()
  local nvim = open('split.affine')
  nvim:find('split')
  nvim:command('Affine nest')
  sees('in 0..8', nvim:windows())
  nvim:type('ggO// A new first line.<Esc>G$hcl2<Esc>')
  sees('in 0..32', nvim:windows())
  nvim:type('ggVG:normal I// <CR>')
  sees('(out of date)', nvim:windows())
end)

test(':Affine nest loses a deleted line, and finds it again after undo or a put', function()
  local nvim = open('split.affine')
  nvim:find('split')
  nvim:command('Affine nest')
  sees('in 0..8', nvim:windows())
  for _, restore in ipairs({ 'u', 'p' }) do
    nvim:type('dd')
    sees('(out of date)', nvim:windows())
    nvim:type(restore)
    sees('current', function()
      local text = nvim:windows()()
      return text:find('in 0..8', 1, true) and not text:find('out of date') and 'current' or text
    end)
  end
end)

test(':Affine compare follows edits, against the saved or committed version or a file', function()
  local nvim = open('fill.mlir')
  nvim:command('silent !git add . && git -c user.name=test -c user.email= commit -qm Add && cp fill.mlir old.mlir')
  nvim:command('Affine compare')
  sees('@fill: equal', nvim:windows())
  nvim:type('2G$F8r7')
  sees('%a[7]', nvim:windows())
  sees('changes-result', nvim:diagnostics())
  nvim:command('write')
  for index, version in ipairs({ 'saved', 'committed', 'fill.mlir', 'old.mlir' }) do
    nvim:command('Affine compare ' .. version)
    sees(index % 2 == 1 and '@fill: equal' or '@fill: differs', nvim:windows())
  end
  nvim:command('only')
  equal(nvim:diagnostics()(), '')
end)

test('A C++ file that uses Halide is checked for the chosen target, and keeps its own features', function()
  local nvim = open('generator.cpp')
  sees('unknown-loop', nvim:diagnostics())
  nvim:find('split')
  nvim:type('K')
  sees('Replaces a loop by two', nvim:windows())
  equal(nvim:run(function()
    return { vim.bo.tagfunc, #vim.lsp.get_clients({ bufnr = 0, method = 'textDocument/rename' }) }
  end), { '', 0 })
  nvim:command('Affine target host-cuda')
  sees('cuda, 0 findings', nvim:watch(function()
    return ('%s, %d findings'):format(vim.b.affine_ls_target, #vim.diagnostic.get(0, { severity = 1 }))
  end))
end)

test('Other C++ files are left alone, and all of them when Halide is turned off', function()
  local off = "vim.lsp.config('affine_ls', { settings = { ['affine-ls'] = { halide = { enable = false } } } })"
  for file, settings in pairs({ ['plain.cpp'] = '', ['generator.cpp'] = off }) do
    local nvim = start(file, install_lines('With vim.pack') .. settings)
    nvim:command('split kernel.mlir')
    sees('duplicate-map', nvim:diagnostics())
    equal(nvim:run(function()
      return #vim.lsp.get_clients({ bufnr = 1 })
    end), 0)
  end
end)

test(':Affine steps shows what a split turns into', function()
  local nvim = open('split.affine')
  nvim:find('split')
  nvim:command('Affine steps')
  sees('LetStmt', nvim:windows())
end)

test(':Affine picture opens an SVG file', function()
  local nvim = open('maps.affine', install_lines('With vim.pack') .. 'vim.ui.open = vim.cmd.split')
  nvim:find('#grid')
  nvim:command('Affine picture')
  sees('<svg', nvim:windows())
end)

test(':Affine origin jumps to the source of a view', function()
  local nvim = open('kernel.mlir')
  nvim:find('%part :')
  nvim:command('Affine origin')
  sees('%whole: tensor', nvim:watch(function()
    return vim.fn.getline('.'):sub(vim.fn.col('.'))
  end))
end)

test(':Affine equal-maps finds a map in a file that is not open', function()
  local nvim = open('maps.affine')
  nvim:type('ggO#wide = affine_map<lt>(a, b) -> (b + 32 * a)><Esc>0')
  sees('32 * a)>', nvim:windows())
  nvim:command('Affine equal-maps')
  sees('kernel.mlir|1 col 10', nvim:windows())
end)

test(':Affine restart starts a new server', function()
  local nvim = open('maps.affine')
  local first = nvim:server_pid()
  nvim:command('Affine restart')
  sees_end(first)
  nvim:type('Goshow #missing<Esc>')
  sees('undefined-name at <#missing>', nvim:diagnostics())
end)

test('The documented settings reach the server', function()
  local nvim = open('maps.affine', install_lines('With vim.pack') .. harness.documented('Settings in Neovim', 'lua'))
  sees('undefined-name', nvim:diagnostics())
  equal(nvim:diagnostics()():find('simplifiable'), nil)
  sees('simplifiable', open('maps.affine'):diagnostics())
end)

test(':checkhealth reports the server, or how to get it', function()
  local nvim = open('maps.affine')
  nvim:command('checkhealth affine-ls')
  sees('OK affine-ls 0.', nvim:windows())
  nvim = start('split.affine', install_lines('With vim.pack') .. "vim.lsp.config('affine_ls', { cmd = { 'absent' } })")
  nvim:command('checkhealth affine-ls')
  sees('the server `absent` was not found', nvim:windows())
end)

test(':help finds the page, and its tags are current', function()
  local nvim = open('maps.affine')
  nvim:command('help :Affine')
  sees('*affine-ls.txt*', nvim:windows())
  vim.cmd.helptags(checkout .. '/editors/neovim/doc')
  harness.execute({ 'git', 'diff', '--exit-code' }, checkout)
end)

-- lazy.nvim turns Neovim's own loading of plugins off, and calls `config` with the folder of its clone.
test('The lazy.nvim spec loads the plugin from its subfolder', function()
  local spec = install_lines('With lazy.nvim')
  local nvim = open('maps.affine', ('vim.o.loadplugins = false; (%s).config({ dir = %q })'):format(spec, checkout))
  sees('undefined-name', nvim:diagnostics())
  equal(nvim:run(function()
    return vim.fn.getcompletion('Affine st', 'cmdline')
  end), { 'steps' })
end)

test('The server ends when Neovim quits, or is killed', function()
  local nvim = open('maps.affine')
  local server = nvim:server_pid()
  nvim:type(':quitall!<CR>')
  sees_end(server)
  nvim = open('maps.affine')
  server = nvim:server_pid()
  vim.uv.kill(vim.fn.jobpid(nvim.job), 'sigkill')
  sees_end(server)
end)

harness.finish()
