--- What the server last said of each module and each search.
local M = {}

--- An entry of `autochip/standing`.
---@class autochip.Verdict
---@field module string
---@field end_line integer From 0.
---@field label string
---@field proposal boolean

--- The parameters of `autochip/progress`.
---@class autochip.Search
---@field uri string
---@field module string
---@field text string
---@field finished boolean
---@field line? string
---@field cost_usd? number
---@field client_id integer Added here.

local verdicts = {} ---@type table<string, autochip.Verdict[]>
local searches = {} ---@type autochip.Search[]

local function changed()
  vim.api.nvim_exec_autocmds("User", { pattern = "AutoChipStatus", modeline = false })
  vim.cmd.redrawstatus({ bang = true })
end

---@param uri string
---@param modules autochip.Verdict[]?
function M.set_verdicts(uri, modules)
  verdicts[uri] = modules
  changed()
end

---@param search autochip.Search
function M.set_search(search)
  local place = #searches + 1
  for index, known in ipairs(searches) do
    place = known.uri == search.uri and known.module == search.module and index or place
  end
  searches[place] = search
  changed()
end

--- A server that has ended will never say that its searches have.
---@param client_id integer
function M.forget_searches(client_id)
  searches = vim.tbl_filter(function(search)
    return search.client_id ~= client_id
  end, searches)
  changed()
end

--- A comment above a module counts as part of it.
---@param modules autochip.Verdict[]
---@param line integer From 0.
---@return autochip.Verdict?
local function verdict_at(modules, line)
  return vim.iter(modules):find(function(verdict)
    return line <= verdict.end_line
  end) or modules[#modules]
end

---@param window integer
---@return string
function M.text(window)
  local uri = vim.uri_from_bufnr(vim.api.nvim_win_get_buf(window))
  local verdict = verdict_at(verdicts[uri] or {}, vim.api.nvim_win_get_cursor(window)[1] - 1)
  local parts = { verdict and ("%s: %s"):format(verdict.module, verdict.label) }
  if verdict and verdict.proposal then
    table.insert(parts, "proposal ready")
  end
  for _, search in ipairs(searches) do
    if search.uri == uri and not search.finished then
      return ("%s: %s"):format(search.module, search.text)
    elseif search.uri == uri and verdict and search.module == verdict.module and (search.cost_usd or 0) > 0 then
      table.insert(parts, search.cost_usd < 0.001 and "<$0.001" or ("$%.3f"):format(search.cost_usd))
    end
  end
  return table.concat(parts, " · ")
end

return M
