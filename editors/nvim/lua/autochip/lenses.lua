--- Code lenses, at the end of their line.
---
--- A module's verdict changes after its text has, when the simulation ends. Neovim 0.11 asks for lenses only when told
--- to, and the display of 0.12 ignores the server's refresh once the buffer has been edited, so there they are drawn here.
local config = require("autochip.config")

local M = {}

local NAMESPACE = vim.api.nvim_create_namespace("autochip.lenses")
local newest = {} ---@type table<integer, integer?> The last request for each buffer; answers can overtake each other.

---@param buffer integer
function M.clear(buffer)
  newest[buffer] = nil
  if vim.api.nvim_buf_is_loaded(buffer) then
    vim.api.nvim_buf_clear_namespace(buffer, NAMESPACE, 0, -1)
  end
end

---@param buffer integer
---@param lenses lsp.CodeLens[]
local function draw(buffer, lenses)
  local titles = vim.defaulttable()
  for _, lens in ipairs(lenses) do
    table.insert(titles[lens.range.start.line], lens.command.title)
  end
  M.clear(buffer)
  for row, together in pairs(titles) do
    local chunks = { { " " .. table.concat(together, " | "), "LspCodeLens" } }
    vim.api.nvim_buf_set_extmark(buffer, NAMESPACE, row, 0, { virt_text = chunks, hl_mode = "combine", strict = false })
  end
end

---@param client vim.lsp.Client
---@param buffer integer
local function request(client, buffer)
  local params = { textDocument = vim.lsp.util.make_text_document_params(buffer) }
  local _, id = client:request("textDocument/codeLens", params, function(_, lenses, context)
    if newest[buffer] == context.request_id and type(lenses) == "table" then
      draw(buffer, lenses)
    end
  end, buffer)
  newest[buffer] = id
end

---@param client_id integer
---@param uri? string All of the client's buffers by default.
function M.refresh(client_id, uri)
  local client = config.options.lenses and vim.lsp.get_client_by_id(client_id)
  for buffer in pairs(client and client.attached_buffers or {}) do
    if client and (not uri or uri == vim.uri_from_bufnr(buffer)) then
      if not vim.lsp.codelens.enable then
        ---@diagnostic disable-next-line: deprecated
        vim.lsp.codelens.refresh({ bufnr = buffer })
      elseif vim.lsp.codelens.is_enabled({ bufnr = buffer }) then
        -- The user has Neovim's own display on.
        M.clear(buffer)
      else
        request(client, buffer)
      end
    end
  end
end

return M
