--- See the test pass, make one harmless edit and one that breaks it, and have only that one undone.
local t = require("harness")

vim.cmd.edit("rtl/digit.v")
local digit = vim.api.nvim_get_current_buf()
vim.cmd("AutoChip check")
t.told("passes")

vim.cmd([[%s/value + 1;/value * 3 + 7;/]])
vim.cmd([[%s/tick && value == LAST;/value == LAST \&\& tick;  \/\/ kept/]])
vim.cmd.write()
local mark = t.diagnostic("regression")
assert(t.has(mark.message, "became") and t.has(mark.message, "the other change kept"), mark.message)

vim.cmd("AutoChip run repair_seconds=60")
t.sees("Proposal")
t.type("ga")
t.told("Applied")
assert(t.has(t.text(digit), "value + 1;") and t.has(t.text(digit), "LAST && tick;"), t.text(digit))
vim.cmd.wall()
t.finish()
