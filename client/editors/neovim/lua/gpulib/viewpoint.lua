-- Which program would open the libraries that a buffer names.
local client = require("gpulib.client")
local uv = vim.uv or vim.loop

local M = {}

local function setting(buffer, name)
  local path = vim.b[buffer][name] or vim.g[name]
  return path and vim.fn.fnamemodify(path, ":p")
end

local function prefixes(directory)
  local found = {}
  while directory:find("^/.") do
    vim.list_extend(found, { directory .. "/.venv", directory .. "/venv" })
    directory = directory:match("^(.*)/")
  end
  found[#found + 1] = vim.env.VIRTUAL_ENV
  found[#found + 1] = vim.env.CONDA_PREFIX
  return found
end

local function nearest_python(directory)
  for _, prefix in ipairs(prefixes(directory)) do
    if uv.fs_stat(prefix .. "/bin/python") then
      return prefix .. "/bin/python"
    end
  end
  return client.find_program("python3")
end

-- nil stands for a plain program.
function M.program_of(buffer)
  if vim.bo[buffer].filetype ~= "python" then
    return setting(buffer, "gpulib_program")
  end
  local directory = vim.api.nvim_buf_get_name(buffer):match("^(/.*)/") or uv.cwd() or ""
  return setting(buffer, "gpulib_python") or nearest_python(directory)
end

return M
