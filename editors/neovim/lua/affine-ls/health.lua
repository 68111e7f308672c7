--- `:checkhealth affine-ls`
local server = require('affine-ls.server')

local M = {}

---@param program string
local function check_program(program)
  if vim.fn.executable(program) == 0 then
    return vim.health.error(('the server `%s` was not found'):format(program), {
      'Run `cargo install --locked --path .` in a checkout of affine-ls, and put ~/.cargo/bin on PATH.',
      "Or name the program: vim.lsp.config('affine_ls', { cmd = { '/path/to/affine-ls', 'serve' } })",
    })
  end
  local result = vim.system({ program, '--version' }, { text = true }):wait(5000)
  if result.code == 0 then
    vim.health.ok(('%s at %s'):format(vim.trim(result.stdout), vim.fn.exepath(program)))
  else
    vim.health.error(('`%s --version` failed: %s'):format(program, result.stderr))
  end
end

function M.check()
  vim.health.start('affine-ls')
  if vim.fn.has('nvim-0.12') == 0 then
    return vim.health.error('the plugin needs Neovim 0.12 or later')
  end
  local command = vim.lsp.config[server.name].cmd
  if type(command) == 'table' then
    check_program(command[1])
  end
  if vim.lsp.is_enabled(server.name) then
    vim.health.ok('the server is enabled')
  else
    vim.health.warn('the server is not enabled', { "Call vim.lsp.enable('affine_ls')." })
  end
  for _, client in ipairs(vim.lsp.get_clients({ name = server.name })) do
    local buffers = vim.tbl_count(client.attached_buffers)
    vim.health.info(('serving %d buffer(s) in %s'):format(buffers, client.root_dir or 'no workspace'))
  end
end

return M
