--- A line in the corner for each command at work. Unlike a message, it never asks for a key.
local config = require("autochip.config")
local log = require("autochip.log")
local text = require("autochip.text")

local M = {}

---@class autochip.Work
---@field client_id integer
---@field token integer|string
---@field title string
---@field message? string

local works = {} ---@type autochip.Work[]
local window = -1

local function hide()
  if vim.api.nvim_win_is_valid(window) then
    -- Neovim refuses while the command-line window is open; the next change tries again.
    pcall(vim.api.nvim_win_close, window, true)
  end
end

function M.draw()
  if #works == 0 or not config.options.progress then
    return hide()
  end
  local lines = vim.tbl_map(function(work)
    return (" %s%s "):format(work.title, work.message and ": " .. work.message or "")
  end, works)
  local footer = " :AutoChip cancel "
  local widest = math.max(#footer, unpack(vim.tbl_map(vim.api.nvim_strwidth, lines)))
  ---@type vim.api.keyset.win_config
  local place = {
    relative = "editor",
    anchor = "SE",
    -- Above the log, whose newest lines it would hide.
    row = (log.top() or vim.o.lines - vim.o.cmdheight) - 1,
    col = vim.o.columns,
    width = math.min(widest, vim.o.columns - 2),
    height = #lines,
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
    vim.wo[window].wrap, vim.wo[window].linebreak, vim.wo[window].breakindent = true, true, true
  else
    return
  end
  vim.api.nvim_win_set_height(window, vim.api.nvim_win_text_height(window, {}).all)
end

---@param is_over fun(work: autochip.Work): boolean
---@return boolean dropped_any
local function drop(is_over)
  local before = #works
  works = vim.tbl_filter(function(work)
    return not is_over(work)
  end, works)
  return #works < before
end

---@param client_id integer
---@param params { token: integer|string, value: { kind: string, title?: string, message?: string } } Of `$/progress`.
function M.update(client_id, params)
  local function is_it(work)
    return work.client_id == client_id and work.token == params.token
  end
  local value, work = params.value, vim.iter(works):find(is_it)
  if value.kind == "begin" then
    local title = (value.title or ""):gsub("^AutoChip: ", "")
    table.insert(works, { client_id = client_id, token = params.token, title = title })
  elseif value.kind == "end" then
    drop(is_it)
  elseif work and type(value.message) == "string" then
    work.message = value.message
  end
  M.draw()
end

--- For a server that has ended.
---@param client_id integer
---@return boolean was_at_work
function M.forget(client_id)
  local was_at_work = drop(function(work)
    return work.client_id == client_id
  end)
  M.draw()
  return was_at_work
end

return M
