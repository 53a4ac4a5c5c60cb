--- With the plugin: a slip while typing, a mismatch, a cancelled search, a second search, the diff and Accept.
local t = require("harness")
local autochip = require("autochip")

local function status(part)
  t.wait("the status " .. part, function()
    return t.has(autochip.status(), part)
  end)
end

local function lens(part)
  t.wait("the lens " .. part, function()
    return t.has(vim.inspect(vim.api.nvim_buf_get_extmarks(0, -1, 0, -1, { details = true, type = "virt_text" })), part)
  end)
end

vim.cmd.edit("counter.v")
local design, window, original = vim.api.nvim_get_current_buf(), vim.api.nvim_get_current_win(), t.text(0)
local faulty = vim.fn.search("q - 4'd1", "n") - 1

t.same(t.diagnostic("mismatch").lnum, faulty)
status("mismatches")

-- The squiggle starts at the right byte, though wide characters come before it.
t.type("/q - 4<CR>ioops + <Esc>")
local slip = t.wait("a squiggle", function()
  return vim.iter(vim.diagnostic.get(0)):find(function(diagnostic)
    return t.has(diagnostic.message, "oops")
  end)
end)
t.same(vim.api.nvim_buf_get_text(0, slip.lnum, slip.col, slip.end_lnum, slip.end_col, {}), { "oops" })
t.type("u")

vim.cmd("AutoChip cycles")
t.same(vim.api.nvim_win_get_config(t.sees("expected")).relative, "win")
t.type("q")
t.same(vim.api.nvim_get_current_win(), window)

-- The provider never answers this model.
vim.cmd("AutoChip run model=openai:gpt-4.1 k=1")
t.sees("repairing counter: depth 0/5 · openai:gpt-4.1")
status("openai:gpt-4.1")
lens("Cancel AutoChip")
t.wait("the request", function()
  return vim.uv.fs_stat("asked")
end)
vim.cmd("AutoChip cancel")
t.told("was cancelled")
t.same({ vim.api.nvim_list_wins(), t.text(design) }, { { window }, original })

lens("Repair with AutoChip")
vim.fn.search("^module")
t.choose(vim.lsp.codelens.run, "Repair with AutoChip")
local offered = t.sees("Proposal: passes 40/40 samples")
t.same({ vim.api.nvim_get_current_win(), vim.wo[offered].diff, t.text(design) }, { offered, true, original })
assert(t.has(vim.api.nvim_get_current_line(), "q + 4'd1"), "the cursor is on the change")

-- What the model wrote is shown, and is not obeyed.
vim.cmd("doautocmd BufRead")
assert(
  t.has(t.text(0), "vim: set shiftwidth=7 :") and t.has(t.text(0), "<b>%{execute('let g:ran = 1')}</b>"),
  t.text(0)
)
t.same({ vim.bo.shiftwidth, vim.g.ran }, { 8 })

t.type("q")
t.same({ vim.api.nvim_list_wins(), vim.wo.diff, vim.wo.winbar }, { { window }, false, "" })
status("proposal ready · ")
vim.cmd("AutoChip log")
t.sees("handing off, asking openai:gpt-4o ")
t.type("q")

-- An edit inside the module is lost only on purpose.
t.type("GOwire mine;<Esc>")
vim.cmd("AutoChip accept")
t.told(":AutoChip! accept")
assert(t.has(t.text(design), "wire mine;"))
vim.cmd("AutoChip diff")
t.sees("Replaces your edits")
t.type("<C-w>hu")
t.sees("Proposal: passes")

t.type("<C-w>lga")
t.told("Applied")
t.same({ vim.api.nvim_list_wins(), vim.wo.diff }, { { window }, false })
local accepted = t.text(design)
t.type("u")
t.same(t.text(design), original)
t.type("<C-r>")
t.same(t.text(design), accepted)
status("counter: passes 40/40")
lens("passes 40/40")
t.same(vim.diagnostic.get(0, { severity = vim.diagnostic.severity.ERROR }), {})
vim.cmd.write()
vim.cmd("AutoChip check")
t.told("counter passes 40/40 samples")

local opened
---@diagnostic disable-next-line: duplicate-set-field
vim.ui.open = function(path)
  opened = path
end
vim.cmd("AutoChip report")
t.told("The report is in")
assert(t.has(table.concat(vim.fn.readfile(opened)), "gpt-4o-mini"))
t.finish()
