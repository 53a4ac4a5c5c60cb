--- A module with a spec and no testbench gets one drafted.
local t = require("harness")

vim.cmd.edit("majority.v")
local design = vim.api.nvim_get_current_buf()
t.wait("the server", function()
  return vim.lsp.get_clients({ bufnr = 0 })[1]
end)
t.choose(vim.lsp.buf.code_action, "Draft a testbench")
t.sees("A model's draft of majority_tb.v")
t.sees("majority dut")
t.same({ vim.wo.diff, vim.uv.fs_stat("majority_tb.v") or false }, { false, false })

-- Closing the view keeps what was paid for.
t.type("q")
vim.cmd("AutoChip diff")
t.sees("A model's draft")
t.type("ga")
t.sees("// @testbench majority_tb.v\nmodule")
local drafted = t.wait("the new file", function()
  return vim.fn.win_findbuf(vim.fn.bufnr("majority_tb.v"))[1]
end)
t.same(vim.bo[vim.api.nvim_win_get_buf(drafted)].shiftwidth, 8)
t.same({ vim.api.nvim_get_current_buf(), #vim.api.nvim_list_tabpages() }, { design, 1 })
vim.cmd("write | AutoChip check")
t.told("majority passes")
t.finish()
