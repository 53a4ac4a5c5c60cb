--- Finding the server for a buffer, and sending it commands.
local config = require("autochip.config")
local messages = require("autochip.messages")

local M = {}

M.NAME = "autochip"
M.FILETYPES = { "verilog", "systemverilog" }
M.ROOT_MARKERS = { "autochip.toml", ".git" }
local START_MS = 30000

--- A module, and the options of a command on it.
---@class autochip.Call
---@field buffer integer
---@field arguments table<string, any> As in the protocol, without `uri`.
---@field bang? boolean

--- JSON's null is `vim.NIL`, which is true in Lua.
---@param value any
---@return any
function M.without_nulls(value)
  if value == vim.NIL then
    return nil
  end
  return type(value) == "table" and vim.tbl_map(M.without_nulls, value) or value
end

---@return string? advice What to do if the server's program is not there.
function M.missing()
  local cmd = (vim.lsp.config[M.NAME] or config.options).cmd
  if type(cmd) == "table" and vim.fn.executable(cmd[1]) == 0 then
    return ("`%s` was not found. See :help autochip-install"):format(cmd[1])
  end
end

---@param buffer integer
---@return boolean
function M.is_file(buffer)
  local name = vim.api.nvim_buf_get_name(buffer)
  return vim.bo[buffer].buftype == "" and name ~= "" and not name:find("^%a[%w+.-]+://")
end

--- The buffer's client, which is started if it has crashed or the buffer has only now got a name.
---@param buffer integer
---@return vim.lsp.Client?
---@return string? obstacle
local function client_for(buffer)
  local attached = vim.lsp.get_clients({ name = M.NAME, bufnr = buffer })[1]
  if attached and not attached:is_stopped() then
    return attached
  end
  require("autochip.filetype").reconsider(buffer)
  local settled = vim.deepcopy(vim.lsp.config[M.NAME])
  if vim.api.nvim_buf_get_name(buffer) == "" then
    return nil, "This buffer has no name. Save it beside its testbench, as in :write counter.v"
  elseif not (M.is_file(buffer) and vim.list_contains(settled.filetypes, vim.bo[buffer].filetype)) then
    return nil, "This is not a Verilog file. If it is meant to be, :set filetype=verilog"
  elseif M.missing() then
    return nil, M.missing()
  end
  settled.root_dir = vim.fs.root(buffer, M.ROOT_MARKERS)
  local client = vim.lsp.get_client_by_id(vim.lsp.start(settled, { bufnr = buffer }) or -1)
  -- The user has just asked for something, and the server answers `initialize` before it loads its engine.
  vim.wait(START_MS, function()
    return not client or client.initialized or client:is_stopped()
  end)
  if client and client.initialized and not client:is_stopped() then
    return client
  end
  return nil, "The server did not start. See :checkhealth autochip"
end

--- Whatever goes wrong is told to the user, unless `on_refusal` takes it.
---@param name string Without `autochip.`.
---@param call autochip.Call
---@param on_answer fun(answer: any)
---@param on_refusal? fun(code: string): boolean? Given the code of a set-up error; true if it was dealt with.
function M.execute(name, call, on_answer, on_refusal)
  local client, obstacle = client_for(call.buffer)
  if not client then
    return messages.error(obstacle)
  end
  local command = "autochip." .. name
  if not vim.list_contains(client.server_capabilities.executeCommandProvider.commands, command) then
    return messages.error(("This server has no `%s`. Upgrade autochip-lsp to match the plugin."):format(command))
  end
  local arguments = vim.tbl_extend("keep", call.arguments, { uri = vim.uri_from_bufnr(call.buffer) })
  client:request("workspace/executeCommand", { command = command, arguments = { arguments } }, function(failure, answer)
    answer = M.without_nulls(answer)
    if failure then
      messages.error(("The server failed: %s. Its log is %s"):format(failure.message, vim.lsp.log.get_filename()))
    elseif not (answer and answer.status == "setup-error") then
      on_answer(answer)
    elseif not (on_refusal and on_refusal(answer.code)) then
      messages.error(answer.message)
    end
  end, call.buffer)
end

--- Opens the file if need be, since a command has to go to the server that has the buffer's text.
---@param uri string
---@return integer buffer
function M.buffer_of(uri)
  local buffer = vim.uri_to_bufnr(uri)
  if not vim.api.nvim_buf_is_loaded(buffer) then
    vim.fn.bufload(buffer)
    vim.bo[buffer].buflisted = true
  end
  return buffer
end

return M
