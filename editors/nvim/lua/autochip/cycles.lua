--- The cycles around each output's first failure, in a float.
local messages = require("autochip.messages")
local server = require("autochip.server")
local text = require("autochip.text")

local M = {}

--- The answer of `autochip.explanation`.
---@class autochip.Explanation
---@field module string
---@field failures { message: string }[]
---@field tables string[]

local NAMESPACE = vim.api.nvim_create_namespace("autochip.cycles")
local PROSE_COLUMNS = 72

--- A table's cells are aligned to the right, and its last line has a `^` under the failing column.
---@param buffer integer
---@param top integer
---@param rows string[]
local function mark_failing_column(buffer, top, rows)
  local edge = rows[#rows]:find("%^$")
  for index, row in ipairs(edge and rows or {}) do
    local start = row:sub(1, edge):find("%S+$")
    if start and #row >= edge then
      local mark = { end_col = edge, hl_group = "DiagnosticError" }
      vim.api.nvim_buf_set_extmark(buffer, NAMESPACE, top + index - 1, start - 1, mark)
    end
  end
end

---@param explanation autochip.Explanation
---@return integer buffer
---@return integer width That of the widest table, since only prose can wrap.
local function lay_out(explanation)
  local lines, tables, width = {}, {}, PROSE_COLUMNS
  for index, failure in ipairs(explanation.failures) do
    vim.list_extend(lines, index > 1 and { "" } or {})
    vim.list_extend(lines, text.lines(failure.message .. "\n\n"))
    tables[#lines] = text.lines(explanation.tables[index])
    width = math.max(width, unpack(vim.tbl_map(vim.api.nvim_strwidth, tables[#lines])))
    vim.list_extend(lines, tables[#lines])
  end
  local buffer = text.buffer(lines)
  for top, rows in pairs(tables) do
    mark_failing_column(buffer, top, rows)
  end
  return buffer, width
end

---@param explanation autochip.Explanation
local function open(explanation)
  local buffer, width = lay_out(explanation)
  local window = vim.api.nvim_open_win(buffer, true, {
    relative = "cursor",
    row = 1,
    col = 0,
    width = math.min(width, vim.o.columns - 2),
    height = 1,
    style = "minimal",
    border = "rounded",
    title = (" %s: the first failing cycles "):format(explanation.module),
    footer = " q close ",
    footer_pos = "right",
  })
  vim.wo[window].wrap, vim.wo[window].linebreak = true, true
  vim.api.nvim_win_set_height(
    window,
    math.max(1, math.min(vim.api.nvim_win_text_height(window, {}).all, vim.o.lines - 4))
  )
  local function close()
    pcall(vim.api.nvim_win_close, window, true)
  end
  for _, key in ipairs({ "q", "<Esc>" }) do
    vim.keymap.set("n", key, close, { buffer = buffer, nowait = true, desc = "Close the failing cycles" })
  end
  vim.api.nvim_create_autocmd("WinLeave", { buffer = buffer, once = true, callback = vim.schedule_wrap(close) })
end

--- Simulates first if the server has no explanation for the present text.
---@param call autochip.Call
function M.show(call)
  ---@param otherwise fun()
  local function explain(otherwise)
    server.execute("explanation", call, function(explanation)
      if not explanation then
        return otherwise()
      end
      messages.when_idle(function()
        open(explanation)
      end)
    end)
  end
  explain(function()
    server.execute("check", call, function(verdict)
      explain(function()
        messages.info(verdict.summary .. " There are no failing cycles to show.")
      end)
    end)
  end)
end

return M
