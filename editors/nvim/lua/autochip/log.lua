--- Each round and candidate of the searches so far, and every message.
local text = require("autochip.text")

local M = {}

local KEPT_LINES = 5000
local lines = {} ---@type string[]
local buffer = -1

---@param line string
function M.add(line)
  table.insert(lines, os.date("%H:%M:%S  ") .. line)
  if #lines > KEPT_LINES then
    table.remove(lines, 1)
  end
  if not vim.api.nvim_buf_is_loaded(buffer) then
    return
  end
  local was_last = vim.api.nvim_buf_line_count(buffer)
  text.fill(buffer, { lines[#lines] }, #lines == 1 and 0 or -1)
  for _, window in ipairs(vim.fn.win_findbuf(buffer)) do
    if vim.api.nvim_win_get_cursor(window)[1] == was_last then
      vim.api.nvim_win_set_cursor(window, { vim.api.nvim_buf_line_count(buffer), 0 })
    end
  end
end

--- The screen row at which the log starts, if it is in this tab page.
---@return integer?
function M.top()
  local window = vim.fn.bufwinid(buffer)
  return buffer > 0 and window > 0 and vim.api.nvim_win_get_position(window)[1] or nil
end

--- In a split that follows new lines for as long as the cursor is on the last.
function M.open()
  local shown = vim.fn.win_findbuf(buffer)[1]
  if shown then
    return vim.api.nvim_set_current_win(shown)
  end
  buffer = text.buffer(#lines > 0 and lines or { "Nothing yet. Start a search with :AutoChip run" })
  vim.api.nvim_buf_set_name(buffer, "autochip://log")
  vim.keymap.set("n", "q", "<Cmd>quit<CR>", { buffer = buffer, nowait = true, desc = "Close the log" })
  local window = vim.api.nvim_open_win(buffer, true, { split = "below", win = -1, height = 12, style = "minimal" })
  vim.wo[window][0].linebreak = true
  vim.api.nvim_win_set_cursor(window, { vim.api.nvim_buf_line_count(buffer), 0 })
end

return M
