--- Starting and stopping a search, and checking a module.
local config = require("autochip.config")
local log = require("autochip.log")
local messages = require("autochip.messages")
local proposal = require("autochip.proposal")
local review = require("autochip.review")
local server = require("autochip.server")

local M = {}

--- The answer of `autochip.run`.
---@class autochip.Outcome
---@field status string
---@field summary string
---@field message string
---@field uri string
---@field module string
---@field run_dir? string
---@field proposal? { title: string }

---@param answer { status: string, summary: string }
local function tell(answer)
  (answer.status == "pass" and messages.info or messages.warn)(answer.summary)
end

---@param name "run"|"answer"
---@param call autochip.Call
local function search(name, call)
  local is_waiting = review.awaited_in(call.buffer)
  ---@param outcome autochip.Outcome
  server.execute(name, call, function(outcome)
    if outcome.run_dir then
      log.add("The record is in " .. outcome.run_dir)
    end
    if not outcome.proposal then
      return tell(outcome)
    end
    log.add(outcome.summary)
    if config.options.diff and is_waiting() then
      proposal.diff({ buffer = server.buffer_of(outcome.uri), arguments = { module = outcome.module } })
    else
      local here = outcome.uri == vim.uri_from_bufnr(0)
      local where = here and "" or " in " .. vim.fs.basename(vim.uri_to_fname(outcome.uri))
      messages.info(("%s: %s. See :AutoChip diff%s"):format(outcome.module, outcome.proposal.title, where))
    end
    if outcome.message ~= "" then
      messages.warn(outcome.message)
    end
  end)
end

---@param call autochip.Call With `bang`, a model is asked even if the module passes.
function M.run(call)
  local arguments = vim.tbl_extend("keep", call.arguments, { force = call.bang or nil, scope = "design" })
  search("run", { buffer = call.buffer, arguments = arguments })
end

---@param call autochip.Call With the `reply` to the proposal's question.
function M.answer(call)
  review.close_for(call.buffer)
  search("answer", call)
end

---@param call autochip.Call
function M.check(call)
  server.execute("check", call, tell)
end

--- Everything in every project, from any buffer, unless a module is named: stopping the spending must not depend on
--- where the cursor is.
---@param call autochip.Call
function M.cancel(call)
  local target = call.arguments.module and { uri = vim.uri_from_bufnr(call.buffer), module = call.arguments.module }
  local params = { command = "autochip.cancel", arguments = { target or vim.empty_dict() } }
  local clients, cancelled = vim.lsp.get_clients({ name = server.NAME }), 0
  local unanswered = #clients
  local function conclude()
    if unanswered == 0 and cancelled == 0 then
      messages.info("Nothing is running.")
    end
  end
  for _, client in ipairs(clients) do
    client:request("workspace/executeCommand", params, function(_, answer)
      unanswered, cancelled = unanswered - 1, cancelled + (answer and answer.cancelled or 0)
      conclude()
    end)
  end
  conclude()
end

return M
