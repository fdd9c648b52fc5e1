-- Just enough of a lexer to tell code from comments and strings, in the languages of rules.json.
--
-- A line is { indent, tokens }, and only lines with code count. A token has a `text`: words that are joined by "." or
-- "::" make one, spelled with dots, and a string is `"`. A one-line string also has a `value`, from `offset` on.
local rules = require("gpulib.rules")

local M = {}

local STRING_BYTES_MAX = 4096
-- The rest of a longer line, which a program wrote, is passed over.
local LINE_TOKENS_MAX = 2048

function M.language_named(name)
  for _, language in ipairs(rules.languages) do
    if vim.tbl_contains(language.names, name) then
      return language
    end
  end
end

local function is_at(source, offset, mark)
  return source:sub(offset, offset + #mark - 1) == mark
end

local function find(source, mark, offset)
  return source:find(mark, offset, true) or #source + 1
end

local function closing_quote(source, opening)
  local stops, at = "[\\\n" .. source:sub(opening, opening) .. "]", opening + 1
  while at - opening <= STRING_BYTES_MAX do
    at = source:find(stops, at)
    if not at or is_at(source, at, "\n") then
      return nil
    elseif not is_at(source, at, "\\") then
      return at
    end
    at = at + 2
  end
end

local function word_end(source, offset)
  local at = source:match("^[%w_]+()", offset)
  local last = at
  while at do
    last = at
    at = source:match("^%.[%w_]+()", at) or source:match("^::[%w_]+()", at)
  end
  -- An escaped quote opens no string, or each one in a long string would be searched from.
  return last or source:match("^\\[\"']()", offset) or offset + 1
end

-- Where the thing at this offset ends, and its token unless it is a comment.
local function read(source, offset, language)
  if is_at(source, offset, language.comment) then
    return find(source, "\n", offset)
  elseif language.block_comments and is_at(source, offset, "/*") then
    return find(source, "*/", offset + 2) + 2
  end

  local start = source:match("^%a?%a?()", offset)
  for _, quote in ipairs(language.long_quotes) do
    if is_at(source, start, quote) then
      return find(source, quote, start + #quote) + #quote, { text = '"' }
    end
  end

  local closing = source:find("^[\"']", start) and closing_quote(source, start)
  if closing then
    return closing + 1, { text = '"', value = source:sub(start + 1, closing - 1), offset = start + 1 }
  end
  local after = word_end(source, offset)
  return after, { text = (source:sub(offset, after - 1):gsub("::", ".")) }
end

function M.lex(source, language)
  local lines, line, offset = {}, { indent = 0, tokens = {} }, 1
  while offset <= #source do
    local character, token = source:sub(offset, offset), nil
    if character:byte() > 32 then
      offset, token = read(source, offset, language)
    else
      offset = offset + 1
      if character == "\n" then
        line = { indent = 0, tokens = {} }
      elseif #line.tokens == 0 then
        line.indent = line.indent + (character == "\t" and 8 or 1)
      end
    end
    if token and #line.tokens == 0 then
      table.insert(lines, line)
    end
    if #line.tokens < LINE_TOKENS_MAX then
      line.tokens[#line.tokens + 1] = token
    end
  end
  return lines
end

-- exit for sys.exit
function M.last_word(text)
  return text:match("^.*%.(.*)$") or text
end

return M
