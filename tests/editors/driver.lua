-- Runs each line of standard input, a JSON array of Lua code and its arguments, and replies with a line of JSON.
local pending = ""

local function run(line)
  local request = vim.json.decode(line)
  return assert(loadstring(request[1]))(unpack(request, 2))
end

_G.notices = {}
vim.notify = function(message)
  table.insert(_G.notices, message)
end

vim.fn.stdioopen({
  on_stdin = function(channel, pieces)
    pending = pending .. table.concat(pieces, "\n")
    if pending:sub(-1) == "\n" then
      local line = pending
      pending = ""
      vim.schedule(function()
        local ok, result = pcall(run, line)
        vim.fn.chansend(channel, vim.json.encode({ ok = ok, result = result }) .. "\n")
      end)
    end
  end,
})
