--- Neovim takes a `.v` file with no statement in it for the V language, and that is just the file to generate into.
local M = {}

local DIRECTIVES = { "testbench", "spec", "reference", "vectors" }
local OTHER_PROJECTS = { "v.mod", "_CoqProject", "_RocqProject", "dune-project" }
local READ_LINES = 500

--- Only the comments above the first code count.
---@param source string
---@return string comments
---@return string rest
local function leading_comments(source)
  local at = 1
  while true do
    local after = source:match("^%s*//[^\n]*()", at)
      or source:match("^%s*/%*.-%*/()", at)
      or source:match("^%s*/%*.*()", at)
    if not after then
      return source:sub(1, at - 1), source:sub(at)
    end
    at = after
  end
end

---@param buffer integer
---@return boolean
local function is_spec(buffer)
  local comments, rest = leading_comments(table.concat(vim.api.nvim_buf_get_lines(buffer, 0, READ_LINES, false), "\n"))
  for name in comments:lower():gmatch("[%s/*]@(%a+)") do
    -- Code in V that mentions `@spec` is still V, and a spec is followed by a module or by nothing.
    if vim.list_contains(DIRECTIVES, name) and not (rest:find("\n%s*fn%s") or rest:find("\n%s*pub%s")) then
      return true
    end
  end
  return comments ~= "" and not rest:find("%S") and not vim.fs.root(buffer, OTHER_PROJECTS)
end

--- Look again at a buffer that was empty when it was opened.
---@param buffer integer
function M.reconsider(buffer)
  if vim.bo[buffer].filetype == "v" and not vim.g.filetype_v then
    local found = vim.filetype.match({ buf = buffer })
    if found == "verilog" then
      vim.bo[buffer].filetype = found
    end
  end
end

---@param group integer
function M.watch(group)
  vim.filetype.add({
    pattern = {
      -- Where this gives nothing, Neovim's own choice between Verilog, Coq and V stands.
      [".*%.v"] = function(_, buffer)
        local readable = buffer and vim.api.nvim_buf_is_loaded(buffer)
        return readable and not vim.g.filetype_v and is_spec(buffer) and "verilog" or nil
      end,
    },
  })
  vim.api.nvim_create_autocmd("BufWritePost", {
    group = group,
    pattern = "*.v",
    nested = true,
    callback = function(event)
      M.reconsider(event.buf)
    end,
  })
  vim.tbl_map(M.reconsider, vim.api.nvim_list_bufs())
end

return M
