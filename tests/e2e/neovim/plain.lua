--- With no plugin: from a spec to a saved module, through code actions alone.
local t = require("harness")

local reports, ended = {}, false
vim.api.nvim_create_autocmd("LspProgress", {
  callback = function(event)
    table.insert(reports, event.data.params.value.message or "")
    ended = event.data.params.value.kind == "end"
  end,
})

vim.cmd.edit("counter.v")
t.wait("the server", function()
  return vim.lsp.get_clients({ bufnr = 0 })[1]
end)
t.same(vim.fn.exists(":AutoChip"), 0)
t.choose(vim.lsp.buf.code_action, "Generate with AutoChip")
t.wait("the search's end", function()
  return ended
end)

local models = {}
for _, report in ipairs(reports) do
  local model = report:match("openai:(%S+)")
  if model and model ~= models[#models] then
    table.insert(models, model)
  end
end
t.same(models, { "gpt-4o-mini", "gpt-4o" })

t.same(t.has(t.text(0), "endmodule"), false)
assert(t.choose(vim.lsp.buf.code_action, "Apply AutoChip's proposal"):find("passes 40/40 samples, .*%$"))
t.sees("endmodule")
vim.cmd.write()
t.finish()
