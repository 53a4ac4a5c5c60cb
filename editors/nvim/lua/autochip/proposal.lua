--- Showing, accepting and discarding what a search proposed. The server makes the edit, having compared the text.
local messages = require("autochip.messages")
local review = require("autochip.review")
local server = require("autochip.server")
local testbench = require("autochip.testbench")

local M = {}

--- The answer of `autochip.proposal`.
---@class autochip.Proposal
---@field module string
---@field headline string
---@field changes { uri: string, source: string }[]
---@field replaces_edits boolean
---@field steps string[]
---@field caveats string[]
---@field question? autochip.Question

--- Where there is no proposal, the user means the drafted testbench, if there is one.
---@param buffer integer
---@param code string
---@param choice "accept"|"discard"
---@return boolean
local function on_draft(buffer, code, choice)
  local draft = code == "no-proposal" and testbench.waiting_draft(buffer)
  if draft then
    draft[choice]()
  end
  return draft and true or false
end

---@param call autochip.Call With `bang`, edits made to the module since the search began are given up.
function M.accept(call)
  if not vim.bo[call.buffer].modifiable then
    return messages.error("This buffer cannot be changed. To allow it, :set modifiable")
  end
  local arguments = vim.tbl_extend("force", call.arguments, { replace_edits = call.bang })
  server.execute("accept", { buffer = call.buffer, arguments = arguments }, function(answer)
    if not answer.applied then
      return messages.error("Neovim did not apply the edit. Try :AutoChip accept again.")
    end
    review.close_for(call.buffer)
    messages.info("Applied, and not yet saved. Undo takes it back.")
  end, function(code)
    if code == "edited" then
      messages.warn("You edited the module since. :AutoChip! accept replaces your edits.")
      return true
    end
    return on_draft(call.buffer, code, "accept")
  end)
end

---@param call autochip.Call
function M.discard(call)
  server.execute("discard", call, function()
    review.close_for(call.buffer)
    messages.info("Discarded. It will not be offered again.")
  end, function(code)
    return on_draft(call.buffer, code, "discard")
  end)
end

---@param proposal autochip.Proposal
---@return string[]
local function notes_on(proposal)
  local notes = { ("%s: %s."):format(proposal.module, proposal.headline) }
  if proposal.replaces_edits then
    table.insert(notes, "You have edited this module since the search began. Accepting replaces those edits.")
  end
  vim.list_extend(notes, proposal.steps)
  for _, caveat in ipairs(proposal.caveats) do
    table.insert(notes, ("It %s."):format(caveat))
  end
  if proposal.question then
    table.insert(notes, proposal.question.text .. " Reply with :AutoChip answer")
  end
  return notes
end

--- The proposal as it applies to the present text.
---@param call autochip.Call
---@param on_review fun(review: autochip.Review?)
---@param index? integer Which of its files to show.
local function fetch(call, on_review, index)
  local ticks = {} ---@type table<integer, integer>
  for _, buffer in ipairs(vim.api.nvim_list_bufs()) do
    ticks[buffer] = vim.api.nvim_buf_get_changedtick(buffer)
  end
  ---@param proposal autochip.Proposal?
  server.execute("proposal", call, function(proposal)
    if not (proposal and vim.api.nvim_buf_is_loaded(call.buffer)) then
      return on_review(nil)
    end
    local same =
      { buffer = call.buffer, arguments = vim.tbl_extend("force", call.arguments, { module = proposal.module }) }
    local count = #proposal.changes
    index = ((index or 1) - 1) % count + 1
    local change = proposal.changes[index]
    local buffer = server.buffer_of(change.uri)
    local file = vim.fs.basename(vim.uri_to_fname(change.uri))
    local where = (count > 1 or buffer ~= call.buffer) and (" (%s, file %d of %d)"):format(file, index, count) or ""
    local made ---@type autochip.Review
    made = {
      buffer = buffer,
      home = call.buffer,
      source = change.source,
      name = "proposal",
      heading = (proposal.replaces_edits and "Replaces your edits" or "Proposal") .. where .. ": " .. proposal.headline,
      next_file = count > 1 and function()
        fetch(same, function(following)
          return following and review.open(following)
        end, index + 1)
      end or nil,
      notes = notes_on(proposal),
      is_diff = true,
      accept = function()
        -- The user agrees to lose only the edits that the diff has shown them.
        local seen = vim.iter(proposal.changes):all(function(one)
          local changed = vim.uri_to_bufnr(one.uri)
          return ticks[changed] == vim.api.nvim_buf_get_changedtick(changed)
        end)
        M.accept({ buffer = call.buffer, arguments = same.arguments, bang = proposal.replaces_edits and seen })
      end,
      discard = function()
        M.discard(same)
      end,
      refresh = function()
        fetch(same, function(fresh)
          if review.current() == made and fresh then
            review.update(fresh)
          elseif review.current() == made then
            messages.when_idle(function()
              if review.current() == made then
                review.close()
              end
            end)
          end
        end, index)
      end,
    }
    on_review(made)
  end)
end

--- A module has a draft only while it has no testbench, and so no proposal.
---@param call autochip.Call
function M.diff(call)
  fetch(call, function(made)
    made = made or testbench.waiting_draft(call.buffer)
    if not made then
      return messages.warn("There is no proposal here. :AutoChip run searches for one.")
    end
    messages.when_idle(function()
      review.open(made)
    end)
  end)
end

return M
