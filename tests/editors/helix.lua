--- Drives Helix, configured as docs/editors.md says. Neovim only lends its terminal emulator.
---@module 'harness'
local harness = dofile(vim.fs.dirname(arg[0]) .. '/harness.lua')

---@param file string
---@return fun(keys: string) press
---@return fun(): string screen
local function helix(file)
  local environment, workspace = harness.sandbox()
  harness.write(environment.XDG_CONFIG_HOME .. '/helix/languages.toml', harness.documented('Helix', 'toml'))
  vim.cmd('enew!')
  local buffer = vim.api.nvim_get_current_buf()
  local job = vim.fn.jobstart({ 'hx', file }, { term = true, cwd = workspace, env = environment })
  return function(keys)
    vim.fn.chansend(job, keys)
  end, function()
    return table.concat(vim.api.nvim_buf_get_lines(buffer, 0, -1, false), '\n')
  end
end

harness.test('Helix shows a diagnostic and a hover', function()
  local press, screen = helix('maps.affine:3:18')
  harness.sees('undefined-name', screen)
  press('2gg k')
  harness.sees('identity', screen)
end)

harness.test('Helix shows a hover in a .mlir file', function()
  local press, screen = helix('kernel.mlir:4:4')
  harness.sees('●', screen)
  press(' k')
  harness.sees('%i * 32 + %j', screen)
end)

harness.finish()
