--- A line in the corner for each running search. Unlike a message, it never asks for a key.
local text = require("autochip.text")

local M = {}

local window = -1

local function hide()
  if vim.api.nvim_win_is_valid(window) then
    -- Neovim refuses while the command-line window is open; the next change tries again.
    pcall(vim.api.nvim_win_close, window, true)
  end
end

---@param searches autochip.Search[]
function M.show(searches)
  if #searches == 0 then
    return hide()
  end
  local lines = vim.tbl_map(function(search)
    return (" %s: %s "):format(search.module, search.text)
  end, searches)
  local footer = " :AutoChip cancel "
  local widest = math.max(#footer, unpack(vim.tbl_map(vim.api.nvim_strwidth, lines)))
  local width, height = math.min(widest, vim.o.columns - 2), 0
  for _, line in ipairs(lines) do
    height = height + math.ceil(vim.api.nvim_strwidth(line) / width)
  end
  ---@type vim.api.keyset.win_config
  local place = {
    relative = "editor",
    anchor = "SE",
    row = vim.o.lines - vim.o.cmdheight - 1,
    col = vim.o.columns,
    width = width,
    height = height,
    border = "rounded",
    title = " AutoChip ",
    footer = footer,
    footer_pos = "right",
  }
  if vim.list_contains(vim.api.nvim_tabpage_list_wins(0), window) then
    text.fill(vim.api.nvim_win_get_buf(window), lines)
    vim.api.nvim_win_set_config(window, place)
  elseif vim.fn.getcmdwintype() == "" then
    hide()
    local passive = { style = "minimal", focusable = false, noautocmd = true, zindex = 40 }
    window = vim.api.nvim_open_win(text.buffer(lines), false, vim.tbl_extend("error", place, passive))
    vim.wo[window].wrap = true
  end
end

return M
