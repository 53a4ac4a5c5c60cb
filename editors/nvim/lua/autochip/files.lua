--- What the server writes for other programs to show: a run's report, and waveforms.
local messages = require("autochip.messages")
local server = require("autochip.server")

local M = {}

---@param name string
---@return fun(call: autochip.Call) With `bang`, the page is not opened.
local function page(name)
  return function(call)
    server.execute(name, call, function(answer)
      messages.info(("The %s is in %s"):format(name, vim.fn.fnamemodify(answer.path, ":~:.")))
      if not call.bang then
        -- Over SSH there is nothing to open it with, and the path is all that can be given.
        vim.ui.open(answer.path)
      end
    end)
  end
end

M.report = page("report")
M.waveform = page("waveform")

---@param call autochip.Call
function M.vcd(call)
  server.execute("vcd", call, function(answer)
    messages.info("The waveform is in " .. vim.fn.fnamemodify(answer.path, ":~:."))
  end)
end

return M
