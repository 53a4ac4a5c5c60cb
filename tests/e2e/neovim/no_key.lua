--- With no key: bad input, a selection, discarding, strength, a crash and the health check.
local t = require("harness")

local function refused(command, cure)
  vim.cmd(command)
  t.told(cure)
end

refused("AutoChip run", "This buffer has no name")
refused("edit notes.txt | AutoChip check", "not a Verilog file")
refused("AutoChip rnu", "Use one of: run, check")
refused("AutoChip run -k 3", "NAME=VALUE")
refused("AutoChip cancel", "Nothing is running")

-- Straight after opening, before the server is up.
refused("edit pwm.v | AutoChip run bugdet=1", "budget")
refused("AutoChip diff", ":AutoChip run")
refused("AutoChip accept", "no proposal")
refused([[AutoChip check testbench=no\ such.v]], "no such.v")
vim.cmd("AutoChip! waveform")
assert(vim.uv.fs_stat(vim.fs.normalize(t.told("The waveform is in"):match(" is in (.*%.html)$"))))
local design, original = vim.api.nvim_get_current_buf(), t.text(0)

t.type("14GVjj:AutoChip run repair_seconds=0.5<CR>")
assert(t.has(t.told("Local repair found no fix"), "OPENAI_API_KEY"))
t.same(#vim.api.nvim_list_tabpages(), 1)

-- Typing on during a search keeps the diff from opening.
t.type("18GVj:AutoChip run<CR>ggOTyped meanwhile.<Esc>")
t.told("passes 200/200 samples, no model. See :AutoChip diff")
t.same(#vim.api.nvim_list_tabpages(), 1)
t.choose(vim.cmd.AutoChip, "diff")
t.sees("does not read the spec")
vim.cmd.quit()
t.wait("the tab page to close", function()
  return #vim.api.nvim_list_wins() == 1
end)
refused("set nomodifiable | AutoChip accept", ":set modifiable")
vim.cmd("set modifiable | AutoChip accept")
t.told("Applied")
t.same(t.text(design), "// Typed meanwhile.\n" .. original:gsub("phase <= duty", "phase < duty"))

t.type("u")
vim.cmd("AutoChip diff")
t.sees("Proposal: passes")
t.type("gX")
t.told("Discarded")
refused("AutoChip diff", "no proposal")

-- Neovim takes a new file for V until there is something in it.
vim.cmd.edit("gray.v")
t.same(vim.bo.filetype, "v")
t.type("i// Convert binary to Gray code.<Esc>")
refused("AutoChip run", "OPENAI_API_KEY")
vim.cmd.write()

local client = vim.lsp.get_clients({ name = "autochip" })[1]
vim.uv.kill(vim.api.nvim_get_proc_children(vim.uv.os_getpid())[1], "sigkill")
t.wait("the crash", function()
  return not vim.lsp.get_client_by_id(client.id)
end)
vim.cmd.edit("limiter.v")
vim.cmd("AutoChip strength")
t.told("catches")
t.same(t.diagnostic("survivor").severity, vim.diagnostic.severity.HINT)

vim.cmd("checkhealth autochip")
t.sees("compiles and simulates")
t.same(t.showing("ERROR"), nil)
t.finish()
