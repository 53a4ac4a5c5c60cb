--- Measuring a testbench, and drafting one.
local messages = require("autochip.messages")
local server = require("autochip.server")

local M = {}

--- The bugs that the testbench misses arrive as hints on their lines.
---@param call autochip.Call
function M.strength(call)
  messages.info("Seeding small bugs to see which the testbench catches...")
  server.execute("strength", call, function(answer)
    messages.info(answer.summary)
  end)
end

return M
