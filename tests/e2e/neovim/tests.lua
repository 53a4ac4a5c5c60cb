--- Every test of the project, in the quickfix list.
local t = require("harness")

---@return string[]
local function listed()
  return vim.tbl_map(function(item)
    return ("%s:%d %s"):format(vim.fs.basename(vim.fn.bufname(item.bufnr)), item.lnum, item.type)
  end, vim.fn.getqflist())
end

vim.cmd.edit("rtl/half.v")
vim.cmd("AutoChip tests")
t.told("2 of 3 tests passed, 1 failed.")
t.sees("suspect 1: assign y = a | b;")
t.same(vim.list_slice(listed(), 1, 2), { "gate_and_tb.v:1 E", "gate_and.v:2 W" })

-- The list leads to the line, and the next run sees the unsaved fix.
vim.cmd("cc 2 | s/|/\\&/")
vim.cmd("AutoChip tests")
t.told("3 of 3 tests passed (2 unchanged")
t.same(listed(), { "gate_and_tb.v:1 N", "gate_xor_tb.v:1 N", "half_tb.v:1 N" })
t.finish()
