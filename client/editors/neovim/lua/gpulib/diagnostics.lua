-- Keeps the diagnostics of each buffer in step with its text and with the host.
local client = require("gpulib.client")
local judge = require("gpulib.judge")
local lexer = require("gpulib.lexer")
local mentions = require("gpulib.mentions")
local text = require("gpulib.text")
local viewpoint = require("gpulib.viewpoint")

local M = {}

local QUIET_MILLISECONDS = 300

local namespace = vim.api.nvim_create_namespace("gpulib")
local group = vim.api.nvim_create_augroup("gpulib.diagnostics", {})
-- For each attached buffer, the number of its latest check. An earlier one that is still under way gives up.
local latest = {}
local watching, told_not_installed = false, false

local function publish(buffer, found, answers)
  local diagnostics = {}
  for _, mention in ipairs(found) do
    local severity, message, code = judge(mention, answers)
    diagnostics[#diagnostics + 1] = severity
      and {
        lnum = mention.row,
        col = mention.column,
        end_lnum = mention.row,
        end_col = mention.end_column,
        severity = vim.diagnostic.severity[severity],
        message = message,
        code = code,
        source = "gpulib",
      }
  end
  vim.diagnostic.set(namespace, buffer, diagnostics)
end

-- Once in a session. :GpulibWhy tells of any other failure.
local function tell_if_not_installed(problem)
  if problem == client.NOT_INSTALLED and not told_not_installed then
    told_not_installed = true
    vim.notify(problem, vim.log.levels.WARN)
  end
end

-- One name at a time. What cannot be checked gets no diagnostic.
local function ask_about(buffer, found, is_current)
  local program, answers = viewpoint.program_of(buffer), {}
  local function ask_from(index)
    local name = (found[index] or {}).name
    if not is_current() then
      return
    elseif not name then
      return publish(buffer, found, answers)
    elseif answers[name] then
      return ask_from(index + 1)
    end
    client.ask_for(program, "Why", { name = text.to_wire(name) }, function(answer, problem)
      answers[name] = answer
      tell_if_not_installed(problem)
      ask_from(index + 1)
    end)
  end
  ask_from(1)
end

local function is_loaded(mention)
  return mention.use ~= "named"
end

local function check(buffer, is_current)
  local found = vim.g.gpulib_diagnostics ~= false and mentions.in_buffer(buffer) or {}
  if #vim.tbl_filter(is_loaded, found) == 0 then
    return vim.diagnostic.reset(namespace, buffer)
  end
  if not watching then
    watching = true
    client.watch(M.refresh_all)
  end
  -- An edit moves the names, and asks for another check when it is finished.
  local tick = vim.api.nvim_buf_get_changedtick(buffer)
  ask_about(buffer, found, function()
    return is_current() and vim.api.nvim_buf_get_changedtick(buffer) == tick
  end)
end

local function refresh(buffer)
  local number = latest[buffer] + 1
  local function is_current()
    return latest[buffer] == number and vim.api.nvim_buf_is_loaded(buffer)
  end
  latest[buffer] = number
  vim.defer_fn(function()
    if is_current() then
      check(buffer, is_current)
    end
  end, QUIET_MILLISECONDS)
end

function M.refresh_all()
  for buffer in pairs(latest) do
    if vim.api.nvim_buf_is_valid(buffer) then
      refresh(buffer)
    else
      latest[buffer] = nil
    end
  end
end

-- For a buffer that has got its file type, or another one.
function M.attach(buffer)
  if not latest[buffer] and lexer.language_named(vim.bo[buffer].filetype) then
    latest[buffer] = 0
  end
  if latest[buffer] then
    refresh(buffer)
  end
end

vim.api.nvim_create_autocmd({ "BufEnter", "TextChanged", "InsertLeave" }, {
  group = group,
  callback = function(event)
    M.attach(event.buf)
  end,
})
vim.api.nvim_create_autocmd({ "BufWritePost", "FocusGained", "VimResume", "TermLeave", "ShellCmdPost", "DirChanged" }, {
  group = group,
  callback = M.refresh_all,
})

return M
