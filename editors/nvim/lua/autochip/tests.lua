--- Running every test of the project, with the results in the quickfix list.
local messages = require("autochip.messages")
local server = require("autochip.server")

local M = {}

local SUSPECTS = 3

--- One of the `results` of `autochip.runTests`.
---@class autochip.TestResult
---@field status string
---@field label string
---@field test { name: string, file: string, line: integer }
---@field diagnostics { file: string, line: integer, column: integer, severity: string, message: string }[]
---@field explanation? { failures: { message: string, suspects: table[] }[] }
---@field testbench_change? { message: string }

---@param place { file: string, line: integer, column?: integer }
---@param kind string
---@param text string
---@return vim.quickfix.entry
local function entry(place, kind, text)
  return { filename = place.file, lnum = place.line, col = place.column, type = kind, text = (text:gsub("%c+", " ")) }
end

--- The test's own line, then its suspects or else its errors.
---@param result autochip.TestResult
---@return vim.quickfix.entry[]
local function entries_of(result)
  local heading, change = ("%s: %s"):format(result.test.name, result.label), result.testbench_change
  if result.status == "pass" then
    return { entry(result.test, change and "W" or "N", change and heading .. ". " .. change.message or heading) }
  end
  local failure = result.explanation and result.explanation.failures[1]
  local found = { entry(result.test, "E", failure and heading .. ". " .. failure.message or heading) }
  for rank, suspect in ipairs(vim.list_slice(failure and failure.suspects or {}, 1, SUSPECTS)) do
    table.insert(found, entry(suspect, "W", ("suspect %d: %s"):format(rank, suspect.text)))
  end
  for _, diagnostic in ipairs(failure and {} or result.diagnostics) do
    if diagnostic.severity == "error" then
      table.insert(found, entry(diagnostic, "E", diagnostic.message))
    end
  end
  return found
end

---@param call autochip.Call With `bang`, tests whose inputs are unchanged run too.
function M.run(call)
  local root = vim.fs.root(call.buffer, server.ROOT_MARKERS) or vim.fn.getcwd()
  local arguments = { uri = vim.uri_from_fname(root), cache = not call.bang }
  server.execute("runTests", { buffer = call.buffer, arguments = arguments }, function(answer)
    local failing, passing = {}, {}
    for _, result in ipairs(answer.results) do
      vim.list_extend(result.status == "pass" and passing or failing, entries_of(result))
    end
    local opens = #failing > 0
    vim.fn.setqflist({}, " ", { title = "AutoChip: " .. answer.summary, items = vim.list_extend(failing, passing) })
    if opens then
      messages.when_idle(function()
        local window = vim.api.nvim_get_current_win()
        vim.cmd("botright copen")
        vim.api.nvim_set_current_win(window)
      end)
    end
    local tell = answer.status == "pass" and messages.info or messages.warn
    tell(answer.summary)
  end)
end

return M
