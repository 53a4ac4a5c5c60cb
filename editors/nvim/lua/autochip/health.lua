--- `:checkhealth autochip`: the plugin's own needs, and then the findings of the server's doctor.
local M = {}

local ANSWER_MS = 60000

--- From a server of its own, so that it works with no Verilog file open.
---@return { level: "ok"|"note"|"problem", topic: string, text: string }[]?
local function findings()
  local server = require("autochip.server")
  local settled = vim.deepcopy(vim.lsp.config[server.NAME])
  settled.root_dir = vim.fn.getcwd()
  local options = {
    attach = false,
    reuse_client = function()
      return false
    end,
  }
  local client = vim.lsp.get_client_by_id(vim.lsp.start(settled, options) or -1)
  if not client then
    return nil
  end
  vim.wait(ANSWER_MS, function()
    return client.initialized or client:is_stopped()
  end)
  local params = { command = "autochip.doctor", arguments = { vim.empty_dict() } }
  local answer = client.initialized and client:request_sync("workspace/executeCommand", params, ANSWER_MS, 0)
  client:stop()
  return answer and answer.result and answer.result.findings or nil
end

function M.check()
  vim.health.start("Plugin")
  if vim.fn.has("nvim-0.11") == 0 then
    return vim.health.error("This Neovim is too old.", "Install 0.11 or later.")
  elseif not require("autochip.config").is_set then
    return vim.health.error("The plugin is not set up.", 'Call require("autochip").setup(), and see :messages.')
  end
  local missing = require("autochip.server").missing()
  if missing then
    return vim.health.error(missing, 'Install the server, or name it: setup({ cmd = { "/path/to/autochip-lsp" } })')
  end
  vim.health.ok("Set up, on Neovim " .. tostring(vim.version()))

  vim.health.start("Server")
  local found = findings()
  if not found then
    local advice = "Run `autochip doctor` in a terminal, and read " .. vim.lsp.log.get_filename()
    return vim.health.error("The server did not answer.", advice)
  end
  local report = { ok = vim.health.ok, problem = vim.health.error }
  for _, finding in ipairs(found) do
    (report[finding.level] or vim.health.info)(("%s: %s"):format(finding.topic, finding.text))
  end
end

return M
