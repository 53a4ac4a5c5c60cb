--- A cocotb project: nothing runs until it is trusted, and then its failure is explained and repaired.
local t = require("harness")
t.wait_ms = 150000

vim.cmd.edit("src/accumulator.v")
local design = vim.api.nvim_get_current_buf()
vim.api.nvim_win_set_cursor(0, { t.diagnostic("untrusted").lnum + 1, 0 })
t.choose(vim.lsp.buf.code_action, "Trust this project")
t.told("is trusted")

local mismatch = t.diagnostic("mismatch")
t.same({ mismatch.lnum + 1, t.has(mismatch.message, ", expected ") }, { 17, true })
vim.cmd.split("test/test_accumulator.py")
t.same(t.diagnostic("test-failure").lnum + 1, 37)
vim.cmd.close()

vim.cmd("AutoChip run")
t.sees("total[8] ?")
vim.cmd("AutoChip accept")
t.told("Applied")
vim.api.nvim_buf_call(design, vim.cmd.write)
t.finish()
