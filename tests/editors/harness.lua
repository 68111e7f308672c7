--- What the Neovim and Helix tests share. Both run under `nvim -l`, with `affine-ls` on PATH.
local M = {}

M.repository = vim.fs.normalize(vim.fs.abspath(vim.fs.dirname(arg[0])) .. '/../..')

local patience_ms = 30000
local failures = 0

--- The first code block in `language` under a heading of docs/editors.md, so that the tests run what users paste.
---@param heading string
---@param language string
---@return string
function M.documented(heading, language)
  local page = table.concat(vim.fn.readfile(M.repository .. '/docs/editors.md'), '\n')
  local block = page:match('\n#+ ' .. vim.pesc(heading) .. '\n.-```' .. language .. '\n(.-)```')
  return (assert(block, ('docs/editors.md has no %s block under "%s"'):format(language, heading)))
end

---@param path string
---@param text string
function M.write(path, text)
  vim.fn.mkdir(vim.fs.dirname(path), 'p')
  vim.fn.writefile(vim.split(text, '\n'), path)
end

--- A new home for an editor, and a copy of the fixtures in a folder whose name needs escaping in a URI.
---@return table<string, string> environment
---@return string workspace
function M.sandbox()
  local home = vim.fn.tempname()
  local workspace = home .. '/my [work] é'
  vim.fn.mkdir(home, 'p')
  M.execute({ 'cp', '-r', M.repository .. '/tests/editors/fixtures', workspace })
  M.execute({ 'git', 'init', '--quiet', workspace })
  local environment = { HOME = home }
  for _, kind in ipairs({ 'CONFIG', 'DATA', 'STATE', 'CACHE' }) do
    environment['XDG_' .. kind .. '_HOME'] = home .. '/' .. kind:lower()
  end
  return environment, workspace
end

---@param command string[]
---@param folder? string
function M.execute(command, folder)
  local result = vim.system(command, { cwd = folder, text = true }):wait()
  assert(result.code == 0, table.concat(command, ' ') .. ': ' .. result.stderr)
end

--- Waits until `observe` gives a text that contains `wanted`.
---@param wanted string
---@param observe fun(): string
function M.sees(wanted, observe)
  local seen
  local found = vim.wait(patience_ms, function()
    seen = observe()
    return seen:find(wanted, 1, true) ~= nil
  end, 20)
  if not found then
    error(('expected to see %q in:\n%s'):format(wanted, seen), 2)
  end
end

---@param actual any
---@param expected any
function M.equal(actual, expected)
  if not vim.deep_equal(actual, expected) then
    error(('expected %s, got %s'):format(vim.inspect(expected), vim.inspect(actual)), 2)
  end
end

---@param name string
---@param body fun()
function M.test(name, body)
  local passed, failure = pcall(body)
  io.stdout:write(passed and ('ok: %s\n'):format(name) or ('FAILED: %s\n%s\n'):format(name, failure))
  failures = failures + (passed and 0 or 1)
end

function M.finish()
  os.exit(failures == 0 and 0 or 1)
end

return M
