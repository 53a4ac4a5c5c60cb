--- Measuring a testbench, and drafting one.
local config = require("autochip.config")
local log = require("autochip.log")
local messages = require("autochip.messages")
local review = require("autochip.review")
local server = require("autochip.server")

local M = {}

--- The answer of `autochip.draftTestbench`.
---@class autochip.Draft
---@field summary string
---@field module string
---@field text? string
---@field path string
---@field directive string

--- Drafts that wait, by buffer, so that closing the view of one does not mean paying for it again.
local waiting = {} ---@type table<integer, autochip.Review>

--- The bugs that the testbench misses arrive as hints on their lines.
---@param call autochip.Call
function M.strength(call)
  server.execute("strength", call, function(answer)
    (answer.weak and messages.warn or messages.info)(answer.summary)
  end)
end

---@param buffer integer
local function forget_draft(buffer)
  waiting[buffer] = nil
  review.close_for(buffer)
end

--- Opens the new file, which a model wrote and the user has to read.
---@param call autochip.Call
function M.accept_draft(call)
  if not vim.bo[call.buffer].modifiable then
    return messages.error("This buffer cannot be changed. To allow it, :set modifiable")
  end
  server.execute("acceptDraft", call, function(answer)
    forget_draft(call.buffer)
    messages.when_idle(function()
      -- A modeline in it would be the model's.
      local buffer = vim.uri_to_bufnr(answer.uri)
      vim.bo[buffer].modeline = false
      vim.api.nvim_open_win(server.buffer_of(answer.uri), false, { split = "right" })
    end)
    messages.info(answer.summary)
  end)
end

---@param call autochip.Call
function M.discard_draft(call)
  forget_draft(call.buffer)
  server.execute("discardDraft", call, function()
    messages.info("Discarded the draft.")
  end)
end

---@param buffer integer
---@param draft autochip.Draft
---@return autochip.Review
local function review_of(buffer, draft)
  local call, name = { buffer = buffer, arguments = { module = draft.module } }, vim.fs.basename(draft.path)
  return {
    buffer = buffer,
    source = draft.text,
    name = "draft",
    heading = "A model's draft of " .. name,
    notes = { draft.summary, ("Accepting creates %s and adds `%s` to your text."):format(name, draft.directive) },
    is_diff = false,
    accept = function()
      M.accept_draft(call)
    end,
    discard = function()
      M.discard_draft(call)
    end,
  }
end

---@param call autochip.Call
function M.draft(call)
  local is_waiting = review.awaited_in(call.buffer)
  ---@param draft autochip.Draft
  server.execute("draftTestbench", call, function(draft)
    if not draft.text then
      return messages.warn(draft.summary)
    end
    log.add(draft.summary)
    waiting[call.buffer] = review_of(call.buffer, draft)
    if config.options.diff and is_waiting() then
      review.open(waiting[call.buffer])
    else
      messages.info(("%s: a testbench is drafted. See :AutoChip diff"):format(draft.module))
    end
  end)
end

---@param buffer integer
---@return autochip.Review?
function M.waiting_draft(buffer)
  return waiting[buffer]
end

return M
