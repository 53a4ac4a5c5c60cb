--- Telling the user, without taking a key that was meant for their text.
local log = require("autochip.log")

local M = {}

--- Run now in Normal mode, or else on the return to it. A prompt or a new window would swallow what is being typed.
---@param action fun()
function M.when_idle(action)
  if vim.api.nvim_get_mode().mode == "n" and vim.fn.getcmdwintype() == "" then
    return action()
  end
  vim.api.nvim_create_autocmd("ModeChanged", {
    pattern = "*:n",
    once = true,
    callback = vim.schedule_wrap(function()
      M.when_idle(action)
    end),
  })
end

---@param level integer
---@return fun(text: string)
local function teller(level)
  return function(text)
    log.add(text)
    M.when_idle(function()
      vim.notify("AutoChip: " .. text, level)
    end)
  end
end

M.info = teller(vim.log.levels.INFO)
M.warn = teller(vim.log.levels.WARN)
-- An error shown from inside a command is raised as an exception, and gets a Lua traceback.
M.error = vim.schedule_wrap(teller(vim.log.levels.ERROR))

return M
