-- Varlink's framing: JSON objects, each ended by a NUL byte.
local uv = vim.uv or vim.loop

local M = {}

local REPLY_BYTES_MAX = 64 * 1024 * 1024

local function without_nulls(value)
  for key, member in pairs(type(value) == "table" and value or {}) do
    value[key] = without_nulls(member)
  end
  if value == vim.NIL then
    return nil
  end
  return value
end

-- A reader for read_start. It calls on_reply with nil at the end of the stream, and for what is no reply.
local function reader(on_reply)
  local pending = ""
  return function(_, chunk)
    if not chunk or #pending > REPLY_BYTES_MAX then
      return on_reply(nil)
    end
    for message, ending in chunk:gmatch("(%Z*)(%z?)") do
      pending = pending .. message
      if ending ~= "" then
        local parsed, reply = pcall(vim.json.decode, pending)
        pending = ""
        on_reply(parsed and type(reply) == "table" and without_nulls(reply) or nil)
      end
    end
  end
end

-- Makes a call on a pipe, which is first connected to `socket` if that is given. on_reply runs on the main loop for
-- each reply, and with nil if the connection ends before the last one, or the first does not come in time.
function M.call(pipe, socket, call, milliseconds, on_reply)
  local timer = uv.new_timer()
  local function deliver(reply)
    if pipe:is_closing() then
      return
    end
    timer:stop()
    if not (reply and reply.continues) then
      timer:close()
      pipe:close()
    end
    vim.schedule(function()
      on_reply(reply)
    end)
  end

  local function start(problem)
    if problem or not pipe:read_start(reader(deliver)) or not pipe:write(vim.json.encode(call) .. "\0") then
      deliver(nil)
    end
  end

  -- The loop's clock stands still while Neovim is busy.
  uv.update_time()
  timer:start(milliseconds, 0, deliver)
  if socket then
    pipe:connect(socket, start)
  else
    start()
  end
end

return M
