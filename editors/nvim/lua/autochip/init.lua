--- The plugin's public functions. See `:help autochip`.
local M = {}

--- Start the server in Verilog buffers and define `:AutoChip`.
---@param options? autochip.Options
function M.setup(options)
  if vim.fn.has("nvim-0.11") == 0 then
    vim.notify("AutoChip needs Neovim 0.11 or later. Please upgrade.", vim.log.levels.ERROR)
    return
  end
  local mistake = require("autochip.config").set(options or {})
  if mistake then
    -- Starting without a misspelt `settings` could send a design to a model that the user had ruled out.
    return require("autochip.messages").error(mistake .. " The plugin is off until then.")
  end
  local group = vim.api.nvim_create_augroup("autochip", {})
  require("autochip.command").define()
  require("autochip.wiring").connect(group)
  require("autochip.filetype").watch(group)
end

--- The verdict of the module at the cursor, or its search's progress. Empty where there is neither.
---@param window? integer The current one by default.
---@return string
function M.status(window)
  return require("autochip.status").text(window or 0)
end

--- The same with `%` doubled, for a status line that reads its result as a format, as lualine does.
---@return string
function M.statusline()
  return require("autochip.text").format_literal(M.status())
end

return M
