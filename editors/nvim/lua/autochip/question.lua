--- The question that tells rival fixes apart. The server words it, and takes the answer.
local messages = require("autochip.messages")
local search = require("autochip.search")
local server = require("autochip.server")

local M = {}

local OTHER = { label = "another value", steps = {} }

---@class autochip.Question
---@field text string
---@field waveform string
---@field opinion string
---@field width integer
---@field keep_in string
---@field options { label: string, steps: string[] }[]

--- A prompt has no room for a waveform, so that is shown in a window for as long as the question is open.
---@param question autochip.Question
---@return fun() close
local function show_waveform(question)
  if question.waveform == "" then
    return function() end
  end
  local lines, buffer = vim.split(question.waveform, "\n"), vim.api.nvim_create_buf(false, true)
  vim.api.nvim_buf_set_lines(buffer, 0, -1, false, lines)
  vim.bo[buffer].bufhidden = "wipe"
  local width = math.max(unpack(vim.tbl_map(vim.fn.strdisplaywidth, lines)))
  local place = { relative = "editor", row = 1, col = 2, width = width, height = #lines }
  local window = vim.api.nvim_open_win(buffer, false, vim.tbl_extend("keep", place, { style = "minimal", border = "single" }))
  vim.cmd.redraw()
  return function()
    pcall(vim.api.nvim_win_close, window, true)
  end
end

---@param question autochip.Question
---@param on_reply fun(reply: string?)
local function pick(question, on_reply)
  local options = vim.list_extend(vim.list_slice(question.options), question.width > 1 and { OTHER } or {})
  vim.ui.select(options, {
    prompt = vim.trim(question.text .. " " .. question.opinion),
    format_item = function(option)
      return #option.steps > 0 and ("%s: %s"):format(option.label, table.concat(option.steps, "; ")) or option.label
    end,
  }, function(option)
    if option == OTHER then
      return vim.ui.input({ prompt = "The right value: " }, on_reply)
    end
    on_reply(option and option.label)
  end)
end

---@param question autochip.Question
---@param on_choice fun(keep: boolean)
local function offer_to_keep(question, on_choice)
  local choices = { "Keep it as a test vector in " .. vim.fs.basename(question.keep_in), "Use it only this time" }
  vim.ui.select(choices, { prompt = "This answer", format_item = tostring }, function(_, index)
    if index then
      on_choice(index == 1)
    end
  end)
end

---@param call autochip.Call With `reply` among its arguments, nothing is asked.
function M.answer(call)
  if call.arguments.reply then
    return search.answer(call)
  end
  server.execute("proposal", call, function(proposal)
    local question = proposal and proposal.question ---@type autochip.Question?
    if not question then
      return messages.warn("There is no question here. One comes with a fix that has rivals.")
    end
    messages.when_idle(function()
      local close = show_waveform(question)
      pick(question, function(reply)
        close()
        if reply then
          offer_to_keep(question, function(keep)
            search.answer({ buffer = call.buffer, arguments = { module = proposal.module, reply = reply, keep = keep } })
          end)
        end
      end)
    end)
  end)
end

return M
