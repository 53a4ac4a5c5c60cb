--- Showing text from users, models and simulators so that none of it is obeyed.
local M = {}

--- For 'statusline' and 'winbar', where `%{...}` would be run.
---@param text string
---@return string
function M.format_literal(text)
  return (text:gsub("%c", " "):gsub("%%", "%%%%"))
end

---@param text string With any line endings.
---@return string[]
function M.lines(text)
  return vim.split((text:gsub("\r?\n$", "")), "\r?\n")
end

---@param buffer integer
---@param lines string[] May hold line breaks.
---@param from? integer The first row to replace; -1 appends.
function M.fill(buffer, lines, from)
  vim.bo[buffer].modifiable = true
  vim.api.nvim_buf_set_lines(buffer, from or 0, -1, false, vim.split(table.concat(lines, "\n"), "\r?\n"))
  vim.bo[buffer].modifiable = false
end

--- A read-only buffer that goes with its last window. Being a scratch buffer, it reads no modelines.
---@param lines string[]
---@return integer buffer
function M.buffer(lines)
  local buffer = vim.api.nvim_create_buf(false, true)
  vim.bo[buffer].bufhidden = "wipe"
  vim.bo[buffer].undolevels = -1
  M.fill(buffer, lines)
  return buffer
end

return M
