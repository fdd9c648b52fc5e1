-- Whether a program may do without a load. Blocks are told by their indentation, which serves every language.
local lexer = require("gpulib.lexer")
local rules = require("gpulib.rules")

local M = { NEVER = 0, MAYBE = 1, ALWAYS = 2 }

local LOADER_WORDS = {}
for _, loader in ipairs(rules.loaders) do
  LOADER_WORDS[lexer.last_word(loader.name)] = true
end

local function has(line, words)
  for _, token in ipairs(line and line.tokens or {}) do
    if words[lexer.last_word(token.text)] then
      return true
    end
  end
  return false
end

local function first_with(lines, indexes, words)
  for _, index in ipairs(indexes) do
    if has(lines[index], words) then
      return index
    end
  end
end

local function directive(line)
  return line.tokens[1].text == "#" and (line.tokens[2] or { text = "" }).text or nil
end

local function tests_only(line, macros)
  for index = 3, #line.tokens do
    local word = line.tokens[index].text
    if not (macros[word] or vim.tbl_contains({ "defined", "(", ")", "|" }, word)) then
      return false
    end
  end
  return true
end

-- For the lines after an #if, and for those after its #else.
local function branches(line)
  if directive(line) == "ifndef" then -- mostly an include guard
    return M.ALWAYS, M.MAYBE
  elseif directive(line) == "else" then
    return M.ALWAYS, M.NEVER
  elseif tests_only(line, rules.other_systems) then
    return M.NEVER, M.ALWAYS
  elseif tests_only(line, { __linux__ = true }) then
    return M.ALWAYS, M.NEVER
  end
  return M.MAYBE, M.MAYBE
end

-- For each line, whether the preprocessor keeps it on Linux.
function M.preprocess(lines)
  local open, reaches, reach = {}, {}, M.ALWAYS
  for index, line in ipairs(lines) do
    local word = directive(line) or ""
    if word:find("^if") then
      table.insert(open, { outside = reach, rest = reach })
    end
    local group = open[#open]
    if group and word == "endif" then
      reach = table.remove(open).outside
    elseif group and (word:find("^if") or word:find("^el")) then
      local taken, otherwise = branches(line)
      reach, group.rest = math.min(group.rest, taken), math.min(group.rest, otherwise)
    end
    reaches[index] = reach
  end
  return reaches
end

-- The index of the first line after the block that this one heads.
local function block_end(lines, head)
  local index = head + 1
  while lines[index] and (lines[index].indent > lines[head].indent or lines[index].tokens[1].text == "{") do
    index = index + 1
  end
  return index
end

-- The lines that head the blocks around this one, the nearest first.
local function heads(lines, at)
  local found, indent = {}, lines[at].indent
  for index = at - 1, 1, -1 do
    local line = lines[index]
    if line.indent < indent and not directive(line) and line.tokens[1].text ~= "{" then
      indent = line.indent
      table.insert(found, index)
    end
  end
  return found
end

-- A handler that ends the program, without trying another library, makes no load optional.
local function gives_up(lines, head, load)
  local in_main, fatal = first_with(lines, heads(lines, head), { main = true }), false
  for index = head, block_end(lines, head) - 1 do
    if index ~= load and has(lines[index], LOADER_WORDS) then
      return false
    end
    fatal = fatal or has(lines[index], rules.fatal_words) or (in_main and has(lines[index], { ["return"] = true }))
  end
  return fatal
end

local function is_caught(lines, head, load)
  local after = block_end(lines, head)
  local handler = first_with(lines, { head, after, after + 1 }, { except = true, catch = true })
  return handler and not gives_up(lines, handler, load)
end

-- dlopen throws nothing, so what guards it is a test of its result.
local function is_tested(lines, load)
  local test = first_with(lines, { load, block_end(lines, load) }, rules.branch_words)
  if test then
    return not gives_up(lines, test, load)
  end
  -- Whoever returns the result leaves the test to the caller.
  return has(lines[load], { ["return"] = true, is_ok = true, ok = true })
end

local function guards(lines, head, load, returns_failure)
  if has(lines[head], { try = true }) then
    return is_caught(lines, head, load)
  elseif head == load and returns_failure then
    return has(lines[head], { ["else"] = true }) or is_tested(lines, load)
  end
  return has(lines[head], rules.branch_words) and not has(lines[head], { __name__ = true })
end

function M.is_guarded(lines, at, returns_failure)
  for _, head in ipairs(vim.list_extend({ at }, heads(lines, at))) do
    if guards(lines, head, at, returns_failure) then
      return true
    end
  end
  return false
end

return M
