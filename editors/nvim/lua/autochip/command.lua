--- `:AutoChip`: its words, and their completion.
local cycles = require("autochip.cycles")
local files = require("autochip.files")
local log = require("autochip.log")
local messages = require("autochip.messages")
local proposal = require("autochip.proposal")
local question = require("autochip.question")
local review = require("autochip.review")
local search = require("autochip.search")
local testbench = require("autochip.testbench")
local tests = require("autochip.tests")

local M = {}

---@class autochip.Subcommand
---@field name string
---@field about string
---@field act fun(call: autochip.Call)
---@field command? string The server's id for it, in code lenses and code actions.
---@field options? string[] Those to complete. The server knows more, and judges them all.

local PATHS = { "testbench", "reference", "vectors" }
local NAMES = { "module", "model", "final_model", "candidate", "run_dir", "out" }
local ORACLE = { "module=", "testbench=", "reference=", "vectors=" }
local MODEL = { "model=", "budget=" }
local SEARCH = { "final_model=", "no_model", "with_model", "k=", "d=", "repair_seconds=", "preset=paper" }

---@type autochip.Subcommand[]
M.SUBCOMMANDS = {
  {
    name = "run",
    about = "Generate or repair the module",
    act = search.run,
    command = "run",
    options = vim.iter({ ORACLE, MODEL, SEARCH }):flatten():totable(),
  },
  { name = "check", about = "Compile and simulate", act = search.check, command = "check", options = ORACLE },
  { name = "tests", about = "Run every test, into the quickfix list", act = tests.run },
  { name = "cancel", about = "Stop, and keep the best so far", act = search.cancel, command = "cancel" },
  { name = "diff", about = "Show the proposal beside your text", act = proposal.diff },
  {
    name = "answer",
    about = "Say which of several fixes you meant",
    act = question.answer,
    command = "answer",
    options = { "reply=", "keep" },
  },
  { name = "accept", about = "Apply the proposal", act = proposal.accept, command = "accept" },
  { name = "discard", about = "Drop the proposal", act = proposal.discard, command = "discard" },
  { name = "cycles", about = "Show the first failing cycles", act = cycles.show, command = "explanation" },
  { name = "log", about = "Show each round and candidate", act = log.open },
  { name = "report", about = "Open the last run's report", act = files.report, command = "report" },
  { name = "waveform", about = "Open a picture of the first mismatch", act = files.waveform, command = "waveform" },
  { name = "vcd", about = "Write the whole waveform", act = files.vcd, command = "vcd", options = ORACLE },
  {
    name = "strength",
    about = "Measure how many bugs the testbench catches",
    act = testbench.strength,
    command = "strength",
    options = vim.list_extend({ "seconds=" }, ORACLE),
  },
  {
    name = "draft",
    about = "Have a model draft a testbench",
    act = testbench.draft,
    command = "draftTestbench",
    options = vim.list_extend({ "module=" }, MODEL),
  },
}

---@param name string?
---@return autochip.Subcommand?
local function named(name)
  return vim.iter(M.SUBCOMMANDS):find(function(subcommand)
    return subcommand.name == name
  end)
end

---@return string[]
local function names()
  return vim.tbl_map(function(subcommand)
    return subcommand.name
  end, M.SUBCOMMANDS)
end

--- Words such as `k=3`, `no_model` and `testbench=tb/top.v`.
---@param words string[]
---@return table<string, any>?
---@return string? mistake
local function options_in(words)
  local options = {}
  for _, word in ipairs(words) do
    local name, value = word:match("^(%a[%w_]*)=(.+)$")
    if vim.list_contains(PATHS, name) then
      -- As typed and completed, a path starts from Neovim's directory; the server would start from the design's.
      local uri = vim.uri_from_fname(vim.fn.fnamemodify(value, ":p"))
      options[name] = vim.list_extend(options[name] or {}, { uri })
    elseif vim.list_contains(NAMES, name) then
      options[name] = value
    elseif value == "true" or value == "false" then
      options[name] = value == "true"
    elseif name then
      options[name] = value:find("^%-?[%d.]+$") and tonumber(value) or value
    elseif word:find("^%a[%w_]*$") then
      options[word] = true
    else
      return nil, ("`%s` is not an option. Write NAME=VALUE, as in k=3. See :help :AutoChip"):format(word)
    end
  end
  return options
end

---@param subcommand autochip.Subcommand
---@param input vim.api.keyset.create_user_command.command_args
local function perform(subcommand, input)
  local options, mistake = options_in(vim.list_slice(input.fargs, 2))
  if not options then
    return messages.error(mistake)
  end
  local open, subject = review.current(), review.subject()
  if open and subject and not input.bang and (subcommand.name == "accept" or subcommand.name == "discard") then
    return open[subcommand.name]()
  end
  if input.range > 0 and subcommand.name == "run" then
    if subject then
      return messages.error("Select the lines in your own text, on the left.")
    end
    options.lines = { input.line1, input.line2 }
  end
  local buffer = subject or vim.api.nvim_get_current_buf()
  options.line = (subject and vim.fn.line(".", vim.fn.bufwinid(buffer)) or input.line1) - 1
  subcommand.act({ buffer = buffer, arguments = options, bang = input.bang })
end

---@param input vim.api.keyset.create_user_command.command_args
local function execute(input)
  local word = input.fargs[1]
  local subcommand = named(word)
  if subcommand then
    return perform(subcommand, input)
  elseif word then
    return messages.error(("There is no `%s`. Use one of: %s."):format(word, table.concat(names(), ", ")))
  end
  vim.ui.select(M.SUBCOMMANDS, {
    prompt = "AutoChip",
    format_item = function(item)
      return ("%-9s %s"):format(item.name, item.about)
    end,
  }, function(chosen)
    if chosen then
      perform(chosen, input)
    end
  end)
end

---@param lead string
---@param line string
---@param cursor integer
---@return string[]
local function complete(lead, line, cursor)
  local word = line:sub(1, cursor):match("Au%a*!?%s+(%S+)%s")
  local option, path = lead:match("^(%a+)=(.*)$")
  if vim.list_contains(PATHS, option) then
    return vim.tbl_map(function(file)
      return ("%s=%s"):format(option, vim.fn.escape(file, " \\"))
    end, vim.fn.getcompletion(path, "file"))
  end
  return vim.tbl_filter(function(choice)
    return vim.startswith(choice, lead)
  end, word and ((named(word) or {}).options or {}) or names())
end

function M.define()
  vim.api.nvim_create_user_command("AutoChip", execute, {
    desc = "Make Verilog pass its testbench",
    nargs = "*",
    range = true,
    bang = true,
    bar = true,
    complete = complete,
  })
end

return M
