--- What the server writes for other programs to show: a run's report and the whole waveform.
local messages = require("autochip.messages")
local server = require("autochip.server")

local M = {}

---@param call autochip.Call With `bang`, the report is not opened.
function M.report(call)
  server.execute("report", call, function(answer)
    messages.info("The report is in " .. vim.fn.fnamemodify(answer.path, ":~:."))
    if not call.bang then
      -- Over SSH there is nothing to open it with, and the path is all that can be given.
      vim.ui.open(answer.path)
    end
  end)
end

---@param call autochip.Call
function M.vcd(call)
  server.execute("vcd", call, function(answer)
    messages.info("The waveform is in " .. vim.fn.fnamemodify(answer.path, ":~:."))
  end)
end

return M
