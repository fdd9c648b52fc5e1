-- Answers in words. Each line is plain text without control characters.
local text = require("gpulib.text")
local uv = vim.uv or vim.loop

local M = {}

local VERDICTS = { loads = "loads", fails = "does not load", unusable = "loads, but cannot do its job" }

local function add(lines, format, ...)
  table.insert(lines, text.shown(format:format(...)))
end

function M.is_alarm(finding)
  return finding.severity == "error" or finding.severity == "warning"
end

function M.headline(answer)
  return text.shown(answer.query) .. " " .. (VERDICTS[answer.verdict] or "could not be judged")
end

-- A service of release 0.1.0 gives only the lines for a root shell.
local function commands_of(hint)
  if not hint.needs_root or hint.run_in == "target" or uv.getuid() == 0 then
    return hint.commands
  end
  return hint.sudo_commands or vim.tbl_map(function(command)
    return "sudo sh -c " .. text.shell_quote(command)
  end, hint.commands)
end

local function only_looks(hint)
  for _, action in ipairs(hint.actions) do
    if not action.looks_only then
      return false
    end
  end
  return #hint.actions > 0
end

-- What follows a finding's summary.
function M.details(finding)
  local lines = vim.tbl_map(text.shown, finding.evidence)
  if #finding.needed_by > 0 then
    add(lines, "Needed by %s.", table.concat(finding.needed_by, ", which is needed by "))
  end
  local next_fix = "Fix"
  for _, hint in ipairs(finding.hints) do
    local label = "Check"
    if not only_looks(hint) then
      label, next_fix = next_fix, "Or"
    end
    local checked = hint.verified and " (checked by simulation)" or ""
    local place = hint.run_in == "target" and ", inside the examined system" or ""
    add(lines, "%s%s%s: %s", label, checked, place, hint.summary)
    for _, command in ipairs(commands_of(hint)) do
      table.insert(lines, "    " .. text.printable(command))
    end
  end
  return lines
end

function M.gaps(answer)
  return vim.tbl_map(function(gap)
    return text.shown(("Not checked: %s (%s)."):format(gap.what, gap.reason))
  end, answer.unchecked)
end

function M.viewpoint(answer)
  return vim.tbl_map(function(line)
    -- An editor's user gave no such option.
    return text.shown((line:gsub(", found from %-%-for", "")))
  end, answer.viewpoint or {})
end

local function with_findings(lines, answer)
  vim.list_extend(lines, M.viewpoint(answer))
  for _, finding in ipairs(answer.findings) do
    add(lines, "")
    add(lines, "%s [%s]: %s", finding.severity, finding.code, finding.summary)
    vim.list_extend(lines, M.is_alarm(finding) and M.details(finding) or {})
  end
  if #answer.unchecked > 0 then
    add(lines, "")
  end
  return vim.list_extend(lines, M.gaps(answer))
end

function M.why(answer)
  local lines = { M.headline(answer) }
  if answer.path and answer.real_path and answer.path ~= answer.real_path then
    add(lines, "%s → %s", answer.path, answer.real_path)
  elseif answer.path then
    add(lines, "%s", answer.path)
  end
  return with_findings(lines, answer)
end

function M.explanation(answer)
  local lines, seen = {}, {}
  for _, symptom in ipairs(answer.symptoms) do
    if not symptom.superseded and not seen[symptom.text] then
      seen[symptom.text] = true
      add(lines, "Recognised: %s", symptom.text)
    end
  end
  return #answer.symptoms == 0 and { "Nothing was recognised in this text." } or with_findings(lines, answer)
end

return M
