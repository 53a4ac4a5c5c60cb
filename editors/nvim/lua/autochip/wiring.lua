--- The client's configuration: where each of the server's messages and commands goes.
local command = require("autochip.command")
local config = require("autochip.config")
local lenses = require("autochip.lenses")
local log = require("autochip.log")
local messages = require("autochip.messages")
local progress = require("autochip.progress")
local review = require("autochip.review")
local server = require("autochip.server")
local status = require("autochip.status")
local testbench = require("autochip.testbench")

local M = {}

---@type table<string, lsp.Handler>
local handlers = {
  ["autochip/standing"] = function(_, params, context)
    status.set_verdicts(params.uri, server.without_nulls(params.modules))
    lenses.refresh(context.client_id, params.uri)
    local open = review.current()
    if
      open
      and open.refresh
      and vim.api.nvim_buf_is_loaded(open.buffer)
      and vim.uri_from_bufnr(open.buffer) == params.uri
    then
      open.refresh()
    end
  end,

  ["autochip/progress"] = function(_, params, context)
    local search = server.without_nulls(params) ---@type autochip.Search
    search.client_id = context.client_id
    if search.line then
      log.add(("%s: %s"):format(search.module, search.line))
    end
    status.set_search(search)
  end,

  -- Neovim prints an edit's label, and a second message after it would need Enter.
  ["workspace/applyEdit"] = function(failure, params, context)
    return vim.lsp.handlers["workspace/applyEdit"](failure, { edit = params.edit }, context)
  end,

  ["window/showMessage"] = function(_, params)
    local tell = ({ messages.error, messages.warn })[params.type] or messages.info
    tell((params.message:gsub("^AutoChip: ", "")))
  end,
}

--- Left to Neovim, a code lens or action would go straight to the server and its answer be dropped.
---@return table<string, fun(command: lsp.Command)>
local function routes()
  local acts = { acceptDraft = testbench.accept_draft, discardDraft = testbench.discard_draft }
  for _, subcommand in ipairs(command.SUBCOMMANDS) do
    if subcommand.command then
      acts[subcommand.command] = subcommand.act
    end
  end
  local found = {}
  for id, act in pairs(acts) do
    found["autochip." .. id] = function(chosen)
      local arguments = server.without_nulls(chosen.arguments[1])
      act({ buffer = server.buffer_of(arguments.uri), arguments = arguments })
    end
  end
  return found
end

---@param code integer
---@param signal integer
---@param client_id integer
local function on_exit(code, signal, client_id)
  status.forget_searches(client_id)
  if progress.forget(client_id) and (code ~= 0 or signal ~= 0) then
    messages.error("The server ended in the middle of its work. The next :AutoChip command restarts it.")
  end
end

---@param group integer
local function listen(group)
  ---@param event string
  ---@param pattern string|string[]?
  ---@param callback fun(event: vim.api.keyset.create_autocmd.callback_args)
  local function on(event, pattern, callback)
    vim.api.nvim_create_autocmd(event, { group = group, pattern = pattern, callback = callback })
  end
  ---@param event vim.api.keyset.create_autocmd.callback_args
  local function is_ours(event)
    return (vim.lsp.get_client_by_id(event.data.client_id) or {}).name == server.NAME
  end

  on("LspProgress", nil, function(event)
    if is_ours(event) then
      progress.update(event.data.client_id, event.data.params)
      if event.data.params.value.kind ~= "report" then
        lenses.refresh(event.data.client_id)
      end
    end
  end)
  for _, event in ipairs({ "TabEnter", "VimResized", "CmdwinLeave" }) do
    on(event, nil, vim.schedule_wrap(progress.draw))
  end
  on("LspDetach", nil, function(event)
    if is_ours(event) then
      status.set_verdicts(vim.uri_from_bufnr(event.buf), nil)
      lenses.clear(event.buf)
    end
  end)
  -- Neovim itself says this only in its log.
  on("FileType", server.FILETYPES, function()
    local advice = server.missing()
    if advice then
      vim.schedule(function()
        vim.notify_once("AutoChip: " .. advice, vim.log.levels.WARN)
      end)
    end
  end)
end

---@param group integer
function M.connect(group)
  vim.lsp.config(server.NAME, {
    cmd = config.options.cmd,
    filetypes = server.FILETYPES,
    root_dir = function(buffer, start)
      if server.is_file(buffer) and not server.missing() then
        start(vim.fs.root(buffer, server.ROOT_MARKERS))
      end
    end,
    init_options = { user = config.options.settings, client = { notifications = true, messages = true } },
    handlers = handlers,
    commands = routes(),
    on_exit = vim.schedule_wrap(on_exit),
  })
  listen(group)
  vim.lsp.enable(server.NAME)
end

return M
