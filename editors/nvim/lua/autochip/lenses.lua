--- Code lenses, which Neovim 0.12 keeps fresh by itself and 0.11 does not.
local config = require("autochip.config")

local M = {}

local automatic = vim.lsp.codelens.enable ~= nil

--- 0.12 gives a lens a line of its own, which would put the two sides of a diff out of step.
---@param buffer integer
---@param shown boolean
function M.show(buffer, shown)
  if automatic and config.options.lenses and vim.api.nvim_buf_is_loaded(buffer) then
    vim.lsp.codelens.enable(shown, { bufnr = buffer })
  end
end

---@param client_id integer
function M.refresh(client_id)
  local client = vim.lsp.get_client_by_id(client_id)
  if client and config.options.lenses and not automatic then
    for buffer in pairs(client.attached_buffers) do
      ---@diagnostic disable-next-line: deprecated
      vim.lsp.codelens.refresh({ bufnr = buffer })
    end
  end
end

return M
