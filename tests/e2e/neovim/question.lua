--- From a fix with rivals, through its question, to a saved module and a stronger test.
local t = require("harness")

vim.cmd.edit("timer.v")
t.diagnostic("mismatch")
vim.cmd("AutoChip run")
t.sees("Proposal: ")

local prompts, waveform = {}, nil
---@diagnostic disable-next-line: duplicate-set-field
vim.ui.select = function(items, options, on_choice)
  table.insert(prompts, options.prompt)
  waveform = waveform or t.showing("cycle ")
  local wanted = #prompts == 1 and "only if `en`" or "Keep it"
  local index = vim.iter(ipairs(items)):find(function(_, item)
    return t.has(options.format_item(item), wanted)
  end)
  on_choice(items[assert(index, vim.inspect(items))], index)
end
vim.cmd("AutoChip answer")
t.wait("both prompts", function()
  return #prompts == 2
end)
assert(t.has(prompts[1], "should `q` be") and waveform, prompts[1])

t.sees("· likely right")
t.type("ga")
t.told("Applied")
vim.cmd.write()
t.finish()
