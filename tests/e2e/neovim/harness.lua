--- What the scripts share: waiting on a condition, and seeing what a user would see.
local M = {}

--- A script whose steps are slow may raise it.
M.wait_ms = 30000

--- Every notification so far.
M.said = {} ---@type string[]
---@diagnostic disable-next-line: duplicate-set-field
vim.notify = function(message)
  table.insert(M.said, message)
end

---@generic T
---@param what string
---@param condition fun(): T?
---@return T
function M.wait(what, condition)
  local found
  vim.wait(M.wait_ms, function()
    found = condition()
    return found and true or false
  end, 10)
  if not found then
    error(("Never saw %s. Told: %s\nShown: %s"):format(what, vim.inspect(M.said), vim.inspect(M.shown())), 2)
  end
  return found
end

function M.same(actual, expected)
  if not vim.deep_equal(actual, expected) then
    error(("Expected %s, got %s"):format(vim.inspect(expected), vim.inspect(actual)), 2)
  end
end

---@param text string
---@param part string
---@return boolean
function M.has(text, part)
  return text:find(part, 1, true) ~= nil
end

---@param buffer integer
---@return string
function M.text(buffer)
  return table.concat(vim.api.nvim_buf_get_lines(buffer, 0, -1, false), "\n")
end

--- The window bar and the text of each window in this tab page.
---@return table<integer, string>
function M.shown()
  local found = {}
  for _, window in ipairs(vim.api.nvim_tabpage_list_wins(0)) do
    local bar =
      vim.api.nvim_eval_statusline(vim.wo[window].winbar, { winid = window, use_winbar = true, maxwidth = 200 })
    found[window] = bar.str .. "\n" .. M.text(vim.api.nvim_win_get_buf(window))
  end
  return found
end

---@param part string
---@return integer? window
function M.showing(part)
  return (vim.iter(pairs(M.shown())):find(function(_, text)
    return M.has(text, part)
  end))
end

---@param part string
---@return integer window
function M.sees(part)
  return M.wait(part, function()
    return M.showing(part)
  end)
end

--- Waits for a notification, and forgets it and all before it.
---@param part string
---@return string
function M.told(part)
  local message = M.wait("the message " .. part, function()
    return vim.iter(M.said):find(function(one)
      return M.has(one, part)
    end)
  end)
  repeat
  until table.remove(M.said, 1) == message
  return message
end

--- As typed, so that mappings apply and an undo step ends.
---@param keys string
function M.type(keys)
  vim.api.nvim_feedkeys(vim.keycode(keys), "mtx", false)
end

---@param code string
---@return vim.Diagnostic
function M.diagnostic(code)
  return M.wait("the diagnostic " .. code, function()
    return vim.iter(vim.diagnostic.get(0)):find(function(diagnostic)
      return diagnostic.code == code
    end)
  end)
end

--- Opens a menu, and picks the entry with that in its label.
---@param open fun()
---@param part string
---@return string label
function M.choose(open, part)
  local labels, chosen
  ---@diagnostic disable-next-line: duplicate-set-field
  vim.ui.select = function(items, options, on_choice)
    labels = vim.tbl_map(options.format_item, items)
    for index, label in ipairs(labels) do
      if M.has(label, part) then
        chosen = label
        return on_choice(items[index], index)
      end
    end
  end
  open()
  M.wait("a menu", function()
    return labels
  end)
  return (assert(chosen, ("No %s among %s"):format(part, vim.inspect(labels))))
end

--- Fails on an error in a callback, which Neovim only prints.
function M.finish()
  M.same(vim.v.errmsg, "")
  local clients = vim.lsp.get_clients()
  for _, client in ipairs(clients) do
    client:stop()
  end
  M.wait("the server's end", function()
    return #vim.lsp.get_clients() == 0
  end)
  io.stdout:write("finished")
end

return M
