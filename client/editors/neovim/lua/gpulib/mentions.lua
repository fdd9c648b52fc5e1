-- Finds the names of GPU libraries in source code, and tells which of them the program loads.
--
-- A mention has the `name` as the dynamic loader gets it; a `row`, `column` and `end_column`, all from 0; and a `use`:
-- "required", "optional", or "named" where no call that loads it is in sight. `after_framework` says that the file
-- imports a package that loads libraries from wheels, after which their names load too.
local guards = require("gpulib.guards")
local lexer = require("gpulib.lexer")
local rules = require("gpulib.rules")

local M = {}

local SOURCE_BYTES_MAX = 1024 * 1024
local MENTIONS_MAX = 64
local DECLARATION_TOKENS_MAX = 16

local STEM_PATTERNS = vim.tbl_map(function(stem)
  return "^" .. stem:gsub("[.-]", "%%%0"):gsub("%*", ".*") .. "$"
end, rules.stems)

-- libcuda for /lib/libcuda.so.1; nil for what is not a GPU library of Linux.
function M.stem_of(name)
  local stem, suffix = (name:match("^.*/(.*)$") or name):match("^(%S+)%.so([.%d]*)$")
  for _, pattern in ipairs(stem and suffix:gsub("%.%d+", "") == "" and STEM_PATTERNS or {}) do
    if stem:find(pattern) then
      return stem
    end
  end
end

local function loader_named(callee)
  for _, loader in ipairs(rules.loaders) do
    if callee == loader.name or callee:sub(-#loader.name - 1) == "." .. loader.name then
      return loader
    end
  end
end

-- Gives each token that is a whole argument of a loader its `call`.
local function mark_arguments(tokens)
  local calls = {}
  for index, token in ipairs(tokens) do
    local before, after = (tokens[index - 1] or { text = "" }).text, (tokens[index + 1] or { text = "" }).text
    if token.text == "(" then
      local loader = loader_named(before)
      table.insert(calls, loader and { loader = loader, line = token.line } or false)
    elseif token.text == ")" then
      table.remove(calls)
    elseif before:find("^[(,=]") and after:find("^[,)]") then
      token.call = calls[#calls]
    end
  end
end

local function compiled_tokens(lines, language)
  local reaches, tokens = language.preprocessor and guards.preprocess(lines) or {}, {}
  for index, line in ipairs(lines) do
    for _, token in ipairs(reaches[index] ~= guards.NEVER and line.tokens or {}) do
      token.line, token.optional = index, reaches[index] == guards.MAYBE
      table.insert(tokens, token)
    end
  end
  mark_arguments(tokens)
  return tokens
end

-- NAME, where the line does nothing but give this string to NAME.
local function constant_of(line, literal)
  local words, last, typed = {}, nil, nil
  for _, token in ipairs(#line.tokens <= DECLARATION_TOKENS_MAX and line.tokens or {}) do
    if not token.text:find("^[][;]") then
      -- Python and Rust put a type between the name and the value.
      typed = typed or (token.text == ":" and words[#words] ~= "else" and words[#words])
      words[#words + 1], last = token.text, token
    end
  end
  if last ~= literal then
    return nil
  elseif words[2] == "define" then
    return words[3]
  end
  return words[#words - 1] == "=" and (typed or words[#words - 2]) or nil
end

local function use_of(lines, literal, load)
  if not load then
    return "named"
  end
  -- A relative path depends on where the program is started.
  local relative = literal.value:find("^[^/]+/")
  local guarded = guards.is_guarded(lines, load.call.line, load.call.loader.returns_failure)
    or (load ~= literal and guards.is_guarded(lines, literal.line))
  return (relative or guarded or literal.optional or load.optional) and "optional" or "required"
end

local function imports_framework(lines)
  for _, line in ipairs(lines) do
    local keyword, module = line.tokens[1].text, line.tokens[2]
    if (keyword == "import" or keyword == "from") and module and rules.frameworks[module.text:match("[^.]*")] then
      return true
    end
  end
  return false
end

-- `passed` holds the arguments of loaders, by their text.
local function mention_of(source, lines, token, passed)
  local value = token.value
  -- A format or an escape would have to be evaluated.
  if not value or value:find("[\\%%{$]") then
    return nil
  end
  local load = token.call and token or passed[constant_of(lines[token.line], token) or ""]
  local is_short = load and load.call.loader.short_names and not M.stem_of(value)
  local name = is_short and "lib" .. value .. ".so" or value
  if not M.stem_of(name) then
    return nil
  end
  local before = source:sub(1, token.offset - 1)
  local column = token.offset - (before:match("^.*\n()") or 1)
  return {
    name = name,
    row = select(2, before:gsub("\n", "")),
    column = column,
    end_column = column + #value,
    use = use_of(lines, token, load),
  }
end

function M.find(source, filetype)
  local language = lexer.language_named(filetype)
  if not language then
    return {}
  end
  local lines = lexer.lex(source, language)
  local tokens, passed, mentions = compiled_tokens(lines, language), {}, {}
  local after_framework = imports_framework(lines)
  for _, token in ipairs(tokens) do
    passed[token.text] = token.call and token or passed[token.text]
  end
  for _, token in ipairs(tokens) do
    local mention = #mentions < MENTIONS_MAX and mention_of(source, lines, token, passed)
    if mention then
      mention.after_framework = after_framework
      table.insert(mentions, mention)
    end
  end
  return mentions
end

-- This runs between keystrokes, so a buffer that can have none is not lexed.
function M.in_buffer(buffer)
  local count = vim.api.nvim_buf_line_count(buffer)
  if vim.api.nvim_buf_get_offset(buffer, count) > SOURCE_BYTES_MAX then
    return {}
  end
  local source = table.concat(vim.api.nvim_buf_get_lines(buffer, 0, count, true), "\n")
  local may_have = source:find("%.so[.\"']")
  for _, loader in ipairs(rules.loaders) do
    may_have = may_have or (loader.short_names and source:find(loader.name, 1, true))
  end
  return may_have and M.find(source, vim.bo[buffer].filetype) or {}
end

return M
