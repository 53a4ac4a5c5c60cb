--- The options of `setup()`.
local M = {}

---@class autochip.Options
---@field cmd? string[] The server's command line.
---@field settings? table<string, any> The server's settings, trusted as the user's own.
---@field diff? boolean Open the diff when a search ends with a proposal.
---@field progress? boolean Show a search's progress in a corner.
---@field lenses? boolean Show code lenses.

local DEFAULTS = { cmd = { "autochip-lsp" }, settings = {}, diff = true, progress = true, lenses = true }

M.options = DEFAULTS
M.is_set = false

---@param name any
---@param value any
---@return string?
local function mistake_in(name, value)
  if DEFAULTS[name] == nil then
    local advice = "setup() has no option `%s`. It takes cmd, settings, diff, progress and lenses; "
      .. "put the server's settings, such as `model`, inside `settings`."
    return advice:format(name)
  elseif name == "cmd" and not (type(value) == "table" and type(value[1]) == "string") then
    return 'Make `cmd` a list, as in { "/path/to/autochip-lsp" }.'
  elseif type(value) ~= type(DEFAULTS[name]) then
    return ("Make `%s` a %s, not a %s."):format(name, type(DEFAULTS[name]), type(value))
  end
end

---@param options autochip.Options
---@return string? mistake What is wrong with them, in which case nothing is set.
function M.set(options)
  if type(options) ~= "table" then
    return "Give setup() a table, or nothing."
  end
  for name, value in pairs(options) do
    local mistake = mistake_in(name, value)
    if mistake then
      return mistake
    end
  end
  M.options, M.is_set = vim.tbl_extend("force", DEFAULTS, options), true
end

return M
