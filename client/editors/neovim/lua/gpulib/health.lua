-- :checkhealth gpulib
local client = require("gpulib.client")
local report = require("gpulib.report")
local text = require("gpulib.text")

local M = {}

-- Longer than the client's own deadlines together.
local WAIT_MILLISECONDS = 30000

-- Before Neovim 0.9 the functions had a prefix, and before 0.8 another module.
local function say(kind, ...)
  local health = vim.health or require("health")
  return (health[kind] or health["report_" .. kind])(...)
end

local function wait_for(ask)
  local results
  ask(function(...)
    results = { ... }
  end)
  vim.wait(WAIT_MILLISECONDS, function()
    return results ~= nil
  end, 10)
  return unpack(results or { nil, "The check was interrupted." }, 1, 2)
end

local function check_installation()
  say("start", "gpulib")
  local status, problem = wait_for(function(callback)
    client.ask("Status", nil, callback)
  end)
  if not status then
    say("error", problem)
    return false
  end
  say("ok", "gpulibd " .. text.shown(status.version))
  if not status.service then
    say("info", text.printable("No service answers on " .. client.socket() .. ": checked on save and on focus."))
  elseif not client.find_daemon() then
    say("warn", client.NOT_INSTALLED)
  else
    say("ok", "The service reports changes as they happen.")
  end
  return true
end

local function show_doctor(answer)
  for _, line in ipairs(report.viewpoint(answer)) do
    say("info", line)
  end
  for _, area in ipairs(answer.areas) do
    local line = table.concat(vim.list_extend({ area.name .. ": " .. area.status }, area.details), "; ")
    say(area.status == "ok" and "ok" or "info", text.shown(line))
  end
  for _, finding in ipairs(answer.findings) do
    local lines = { text.shown(("[%s] %s"):format(finding.code, finding.summary)) }
    local kind = ({ error = "error", warning = "warn" })[finding.severity]
    say(kind or "info", table.concat(vim.list_extend(lines, kind and report.details(finding) or {}), "\n"))
  end
  for _, line in ipairs(report.gaps(answer)) do
    say("info", line)
  end
end

function M.check()
  if not check_installation() then
    return
  end
  say("start", "This host")
  local answer, problem = wait_for(function(callback)
    client.ask_for(vim.g.gpulib_python, "Doctor", {}, callback)
  end)
  if answer then
    show_doctor(answer)
  else
    say("error", problem)
  end
end

return M
