--- With no server on the path: the help, completion, filetypes, and what a user is told.
local t = require("harness")

local folder = debug.getinfo(require("autochip").setup).source
assert(t.has(folder, vim.env.EXPECTED_FOLDER), folder)

local function completions(line)
  return vim.fn.getcompletion(line, "cmdline")
end
t.same(completions("AutoChip c"), { "check", "cancel", "cycles" })
t.same(completions("1AutoChip! run k=1 mo"), { "module=", "model=" })
t.same(completions("AutoChip check testbench=spec"), { [[testbench=spec\ only.v]] })

for _, name in ipairs(completions("AutoChip ")) do
  vim.cmd.help(":AutoChip-" .. name)
  assert(t.has(vim.api.nvim_get_current_line(), ("*:AutoChip-%s*"):format(name)), name)
end
vim.cmd.help("autochip")
t.same(vim.fn.expand("%:t"), "autochip.txt")
local tags = vim.fn.readfile(vim.fn.expand("%:h") .. "/tags")
vim.fn.mkdir("doc")
vim.uv.fs_copyfile(vim.fn.expand("%"), "doc/autochip.txt")
vim.cmd.helptags("doc")
t.same(tags, vim.fn.readfile("doc/tags"))
vim.cmd.helpclose()

for name, filetype in pairs(vim.json.decode(vim.env.FILETYPES)) do
  vim.cmd.edit(vim.fn.fnameescape(name))
  t.same({ name, vim.bo.filetype }, { name, filetype })
end
t.told("`autochip-lsp` was not found")
vim.cmd.edit("new.v")
t.type("i// An adder.<Esc>:write<CR>")
t.same(vim.bo.filetype, "verilog")
vim.cmd("AutoChip run")
t.told(":help autochip-install")
vim.cmd("checkhealth autochip")
t.sees("was not found")

-- An escaped identifier may hold anything.
local hostile = [[\%{execute('let	g:ran=1')}%#Error#]]
vim.cmd("tabonly | edit new.v")
local modules = { { module = hostile, label = "100% <b>", end_line = 0 } }
vim.lsp.config.autochip.handlers["autochip/standing"](
  nil,
  { uri = vim.uri_from_bufnr(0), modules = modules },
  { client_id = 0 }
)
local line = vim.api.nvim_eval_statusline("%{%v:lua.require'autochip'.statusline()%}", {}).str
t.same({ line, vim.g.ran }, { hostile:gsub("\t", " ") .. ": 100% <b>" })

require("autochip").setup({ model = "ollama:x" })
t.told("inside `settings`")
require("autochip").setup({ cmd = "autochip-lsp" })
t.told("a list")
t.finish()
