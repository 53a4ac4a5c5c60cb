--- A tab page that sets offered text beside the user's own. Closing it leaves their windows as they were.
local text = require("autochip.text")

local M = {}

---@class autochip.Review
---@field buffer integer The user's, on the left.
---@field source string The offered text, on the right.
---@field name string What it is, for the tab page's label.
---@field heading string
---@field notes string[]
---@field is_diff boolean False where the offered text is another file.
---@field home? integer The buffer that the proposal was asked of, if it changes another.
---@field next_file? fun() For a proposal that changes several.
---@field accept fun()
---@field discard fun()
---@field refresh? fun() Called when the server has looked at `buffer` again.

---@class autochip.OpenReview
---@field review autochip.Review
---@field origin integer The window to go back to.
---@field mine integer
---@field offered integer
---@field notes integer
---@field panes integer[] The buffers of the last two.

local shown ---@type autochip.OpenReview?
local KEYS = "ga accept   gX discard   q close"
local NOTES_ROWS = 8

---@return autochip.Review?
function M.current()
  return shown and shown.review
end

--- The user's buffer, if the cursor is in one of the review's own.
---@return integer?
function M.subject()
  local window = vim.api.nvim_get_current_win()
  return shown and (window == shown.offered or window == shown.notes) and shown.review.buffer or nil
end

--- Whether the user is still waiting where they asked. Once they work on, a new tab page would be in their way.
---@param buffer integer
---@return fun(): boolean
function M.awaited_in(buffer)
  local asked_at = vim.api.nvim_buf_get_changedtick(buffer)
  return function()
    return (M.subject() or vim.api.nvim_get_current_buf()) == buffer
      and vim.api.nvim_buf_get_changedtick(buffer) == asked_at
      and vim.api.nvim_get_mode().mode == "n"
  end
end

function M.close()
  local closing = shown
  if not closing then
    return
  end
  shown = nil
  local windows = { closing.notes, closing.offered, closing.mine }
  local was_inside = vim.list_contains(windows, vim.api.nvim_get_current_win())
  for _, window in ipairs(vim.tbl_filter(vim.api.nvim_win_is_valid, windows)) do
    -- Neovim would hand these options on to the buffer's next window.
    vim.api.nvim_win_call(window, function()
      vim.cmd("diffoff | setlocal winbar<")
    end)
    if window ~= closing.mine or vim.api.nvim_win_get_buf(window) == closing.review.buffer then
      -- It stays if it is the last window.
      pcall(vim.api.nvim_win_hide, window)
    end
  end
  for _, buffer in ipairs(vim.tbl_filter(vim.api.nvim_buf_is_valid, closing.panes)) do
    vim.api.nvim_buf_delete(buffer, { force = true })
  end
  if was_inside and vim.api.nvim_win_is_valid(closing.origin) then
    vim.api.nvim_set_current_win(closing.origin)
  end
end

---@param buffer integer The user's.
function M.close_for(buffer)
  if shown and (shown.review.buffer == buffer or shown.review.home == buffer) then
    M.close()
  end
end

--- Show other text in the open review.
---@param review autochip.Review
function M.update(review)
  if not (shown and vim.api.nvim_win_is_valid(shown.offered)) then
    return
  end
  local offered = vim.api.nvim_win_get_buf(shown.offered)
  if not vim.deep_equal(vim.api.nvim_buf_get_lines(offered, 0, -1, false), text.lines(review.source)) then
    text.fill(offered, text.lines(review.source))
  end
  shown.review = review
  vim.wo[shown.offered][0].winbar = " %<" .. text.format_literal(review.heading)
  if vim.api.nvim_win_is_valid(shown.notes) then
    text.fill(vim.api.nvim_win_get_buf(shown.notes), review.notes)
    local rows = vim.api.nvim_win_text_height(shown.notes, {}).all
    vim.api.nvim_win_set_height(shown.notes, math.min(rows, NOTES_ROWS) + 1)
  end
end

---@param name string
---@return integer buffer
local function pane(name)
  local buffer = text.buffer({})
  vim.api.nvim_buf_set_name(buffer, ("[AutoChip %s]"):format(name))
  for key, choice in pairs({ ga = "accept", gX = "discard", gn = "next_file" }) do
    vim.keymap.set("n", key, function()
      return shown and shown.review[choice] and shown.review[choice]()
    end, { buffer = buffer, nowait = true, desc = "AutoChip: " .. choice })
  end
  vim.keymap.set("n", "q", M.close, { buffer = buffer, nowait = true, desc = "AutoChip: close" })
  return buffer
end

---@param review autochip.Review
function M.open(review)
  M.close()
  local origin = vim.api.nvim_get_current_win()
  vim.cmd("tab split")
  local mine = vim.api.nvim_get_current_win()
  vim.api.nvim_win_set_buf(mine, review.buffer)
  local panes = { pane(review.name), pane("notes") }
  local notes = vim.api.nvim_open_win(panes[2], false, { split = "below", win = -1, style = "minimal" })
  local offered = vim.api.nvim_open_win(panes[1], true, { split = "right", win = mine })
  shown = { review = review, origin = origin, mine = mine, offered = offered, notes = notes, panes = panes }

  vim.bo.filetype = vim.bo[review.buffer].filetype
  vim.bo.tabstop = vim.bo[review.buffer].tabstop
  vim.wo[mine][0].winbar = " Your text"
  vim.wo[notes][0].winbar = " " .. KEYS .. (review.next_file and "   gn next file" or "")
  vim.wo[notes][0].wrap, vim.wo[notes][0].linebreak, vim.wo[notes][0].winfixheight = true, true, true
  M.update(review)
  if review.is_diff then
    for _, window in ipairs({ mine, offered }) do
      vim.api.nvim_win_call(window, vim.cmd.diffthis)
    end
    -- `]c` alone would pass over a change on the first line.
    vim.cmd("silent! keepjumps normal! gg]c[c")
  end

  local opened = shown
  local function close()
    return shown == opened and M.close()
  end
  local closers = { pattern = { tostring(mine), tostring(offered) }, once = true, callback = vim.schedule_wrap(close) }
  vim.api.nvim_create_autocmd("WinClosed", closers)
  vim.api.nvim_create_autocmd("BufWipeout", { buffer = 0, once = true, callback = vim.schedule_wrap(close) })
end

return M
