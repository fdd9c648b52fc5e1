-- What an answer means for one place in the source. An error or a warning means that the program is really hurt.
local mentions = require("gpulib.mentions")
local report = require("gpulib.report")
local rules = require("gpulib.rules")
local text = require("gpulib.text")

local function has_working_alternative(mention, answers)
  local stem = mentions.stem_of(mention.name)
  for name, answer in pairs(answers) do
    if name ~= mention.name and answer.verdict == "loads" and mentions.stem_of(name) == stem then
      return true
    end
  end
  return false
end

-- The severity, the message and the cause's code, or nothing. `answers` holds one for each name in the file.
return function(mention, answers)
  local answer = answers[mention.name]
  local finding = answer and vim.tbl_filter(report.is_alarm, answer.findings)[1]
  local optional = mention.use == "optional"
  if not finding or mention.use == "named" or answer.verdict == "unknown" then
    return nil
  elseif optional and has_working_alternative(mention, answers) then
    return nil
  end

  local message = report.headline(answer) .. ". " .. text.shown(finding.summary)
  if mention.after_framework and finding.code == "not-on-search-path" then
    return "INFO", message .. " An imported package may load it first.", finding.code
  end
  -- A broken library still hurts a program that can do without: it falls back in silence.
  if optional and rules.absence_codes[finding.code] then
    return "INFO", message .. " The program may do without it.", finding.code
  end
  return answer.verdict == "fails" and not optional and "ERROR" or "WARN", message, finding.code
end
