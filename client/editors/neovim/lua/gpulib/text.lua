-- Anybody can name a file. These keep such a name text, wherever it goes.
local M = {}

-- C0, DEL and C1; then Unicode's direction marks, line separators and direction overrides.
local CONTROLS = {
  "[%z\1-\31\127]",
  "\194[\128-\159]",
  "\216\156",
  "\226\128[\142\143\168-\174]",
  "\226\129[\166-\169]",
}

local UTF8_SEQUENCES = {
  "^[\194-\223][\128-\191]",
  "^\224[\160-\191][\128-\191]",
  "^[\225-\236\238\239][\128-\191][\128-\191]",
  "^\237[\128-\159][\128-\191]",
  "^\240[\144-\191][\128-\191][\128-\191]",
  "^[\241-\243][\128-\191][\128-\191][\128-\191]",
  "^\244[\128-\143][\128-\191][\128-\191]",
}

local function hex(bytes)
  return (bytes:gsub(".", function(byte)
    return ("\\x%02x"):format(byte:byte())
  end))
end

-- `bytes` is one byte above 127, and the continuation bytes after it.
local function escape_invalid(bytes)
  for _, pattern in ipairs(UTF8_SEQUENCES) do
    local character = bytes:match(pattern)
    if character then
      return character .. hex(bytes:sub(#character + 1))
    end
  end
  return hex(bytes)
end

function M.printable(text)
  for _, pattern in ipairs(CONTROLS) do
    text = text:gsub(pattern, hex)
  end
  return text
end

-- Bytes as requests spell them.
function M.to_wire(bytes)
  return (bytes:gsub("\\", "\\\\"):gsub("%z", " "):gsub("[\128-\255][\128-\191]*", escape_invalid))
end

-- A string of a reply, on one line. Bytes that are not UTF-8 stay \xNN.
function M.shown(wire)
  return M.printable((wire:gsub("\\\\", "\\")))
end

function M.shell_quote(text)
  return "'" .. text:gsub("'", "'\\''") .. "'"
end

return M
