-- Asks the system service, and a private gpulibd where the service cannot or will not answer.
-- A callback gets the answer; or nil, and a sentence that says why there is none.
local text = require("gpulib.text")
local varlink = require("gpulib.varlink")
local uv = vim.uv or vim.loop

local M = {}

M.NOT_INSTALLED = "gpulib is not installed: gpulibd was not found. "
  .. "Install gpulib, or put the path of gpulibd into vim.g.gpulib_daemon."

local SOCKET = "/run/gpulib/io.gpulib.Host"
local SERVICE_MILLISECONDS = 2000
-- A private instance reports its own deadline of 10 s; this one is for when it cannot.
local PRIVATE_MILLISECONDS = 12000
local FIRST_RETRY_MILLISECONDS = 250
local LAST_RETRY_MILLISECONDS = 8000
local GPU_NODES = { "/dev/nvidiactl", "/dev/nvidia0", "/dev/kfd", "/dev/dri/renderD128" }

local variables

function M.socket()
  return (vim.env.GPULIB_SOCKET or "") ~= "" and vim.env.GPULIB_SOCKET or SOCKET
end

-- A relative entry of PATH is passed over, since it would let the project choose the program.
function M.find_program(name)
  local directories = name:find("/") and { "" } or vim.split(vim.env.PATH or "", ":", { plain = true })
  for _, directory in ipairs(directories) do
    local path = directory == "" and name or directory .. "/" .. name
    if path:find("^/") and vim.fn.executable(path) == 1 then
      return path
    end
  end
end

function M.find_daemon()
  return M.find_program(vim.g.gpulib_daemon or "gpulibd")
end

-- The service can see a device's mode, but not our device cgroup. uv.fs_access would not tell the reason.
local function is_denied_a_gpu()
  local has_ffi, ffi = pcall(require, "ffi")
  if not has_ffi then
    return false
  end
  local EPERM, READ_AND_WRITE = 1, 6
  pcall(ffi.cdef, "int access(const char *, int);")
  for _, node in ipairs(GPU_NODES) do
    if ffi.C.access(node, READ_AND_WRITE) < 0 and ffi.errno() == EPERM then
      return true
    end
  end
  return false
end

local function describe_error(reply)
  local details = table.concat(vim.tbl_map(tostring, vim.tbl_values(reply.parameters or {})), ", ")
  return text.shown(("gpulibd gave no answer: %s (%s)"):format(tostring(reply.error):match("[^.]*$"), details))
end

local function answer_of(reply)
  return reply and not reply.error and reply.parameters or nil
end

-- It gets an empty environment, since ours may be the very thing that is broken.
local function ask_private_instance(call, callback)
  local daemon = M.find_daemon()
  if not daemon then
    return callback(nil, M.NOT_INSTALLED)
  end

  -- What libuv calls a pipe is a socket pair.
  local pipe = uv.new_pipe(false)
  local options = { args = { "--private", "--socket=" .. M.socket() }, env = {}, stdio = { nil, nil, nil, pipe } }
  local child, problem
  child, problem = uv.spawn(daemon, options, function()
    child:close()
  end)
  if not child then
    pipe:close()
    return callback(nil, text.printable(("cannot start %s: %s"):format(daemon, problem)))
  end

  varlink.call(pipe, nil, call, PRIVATE_MILLISECONDS, function(reply)
    if reply then
      return callback(answer_of(reply), not answer_of(reply) and describe_error(reply) or nil)
    end
    if not child:is_closing() then
      child:kill("sigkill")
    end
    callback(nil, text.printable(daemon .. " gave no answer"))
  end)
end

function M.ask(method, parameters, callback)
  local call = { method = "io.gpulib.Host." .. method, parameters = parameters }
  if parameters and is_denied_a_gpu() then
    return ask_private_instance(call, callback)
  end
  varlink.call(uv.new_pipe(false), M.socket(), call, SERVICE_MILLISECONDS, function(reply)
    if answer_of(reply) then
      return callback(answer_of(reply))
    end
    ask_private_instance(call, callback)
  end)
end

-- Only the variables that Status lists leave this process: the others may hold secrets.
local function context_of(program)
  local environment = vim.empty_dict()
  for _, name in ipairs(variables) do
    environment[name] = os.getenv(name) and text.to_wire(os.getenv(name))
  end
  return {
    environment = environment,
    directory = uv.cwd() and text.to_wire(uv.cwd()),
    program = program and text.to_wire(program),
    mount_namespace = (uv.fs_readlink("/proc/self/ns/mnt")),
  }
end

-- Asks as `program` would, if it were started from here. Without one, as a plain program.
function M.ask_for(program, method, parameters, callback)
  if variables then
    parameters.context = context_of(program)
    return M.ask(method, parameters, callback)
  end
  M.ask("Status", nil, function(status, problem)
    if not status then
      return callback(nil, problem)
    end
    variables = status.variables or {}
    M.ask_for(program, method, parameters, callback)
  end)
end

-- Calls back when the host has changed, and when the service has come.
function M.watch(on_change, delay)
  delay = delay or FIRST_RETRY_MILLISECONDS
  local call = { method = "io.gpulib.Host.Watch", more = true }
  varlink.call(uv.new_pipe(false), M.socket(), call, PRIVATE_MILLISECONDS, function(reply)
    if reply and reply.continues then
      delay = FIRST_RETRY_MILLISECONDS
      return on_change()
    end
    -- The next one may be of another release.
    variables = nil
    vim.defer_fn(function()
      M.watch(on_change, math.min(2 * delay, LAST_RETRY_MILLISECONDS))
    end, delay)
  end)
end

return M
