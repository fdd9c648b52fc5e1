-- The commands. An answer goes into a buffer as lines, and never into an Ex command.
local client = require("gpulib.client")
local mentions = require("gpulib.mentions")
local report = require("gpulib.report")
local text = require("gpulib.text")
local viewpoint = require("gpulib.viewpoint")

local M = {}

-- Escapes can make six bytes of one, and a request may have 1 MiB.
local TEXT_BYTES_MAX = 160000

local window

local function show(lines)
  local buffer = vim.api.nvim_create_buf(false, true)
  vim.api.nvim_buf_set_lines(buffer, 0, -1, true, lines)
  -- A file's name can look like a modeline.
  for option, value in pairs({ modeline = false, modifiable = false, bufhidden = "wipe", filetype = "gpulib" }) do
    vim.bo[buffer][option] = value
  end
  vim.keymap.set("n", "q", "<Cmd>close<CR>", { buffer = buffer })

  local is_open = window and vim.api.nvim_win_is_valid(window)
  if is_open and vim.bo[vim.api.nvim_win_get_buf(window)].filetype == "gpulib" then
    vim.api.nvim_set_current_win(window)
  else
    vim.cmd("botright split")
    window = vim.api.nvim_get_current_win()
  end
  vim.api.nvim_win_set_buf(window, buffer)
end

local function ask_and_show(method, parameters, describe)
  client.ask_for(viewpoint.program_of(vim.api.nvim_get_current_buf()), method, parameters, function(answer, problem)
    if answer then
      show(describe(answer))
    else
      vim.notify(problem, vim.log.levels.WARN)
    end
  end)
end

-- The one under the cursor, or else the first in its line, or else whatever looks like a file's name.
local function name_at_cursor()
  local row, column = unpack(vim.api.nvim_win_get_cursor(0))
  local name
  for _, mention in ipairs(mentions.in_buffer(vim.api.nvim_get_current_buf())) do
    if mention.row == row - 1 and (not name or mention.column <= column) then
      name = mention.name
    end
  end
  local found, word = pcall(vim.fn.expand, "<cfile>")
  return name or (found and word) or ""
end

function M.why(name)
  name = (name or "") ~= "" and name or name_at_cursor()
  if name == "" then
    return vim.notify("Name a library, as in :GpulibWhy libcuda.so.1", vim.log.levels.WARN)
  end
  ask_and_show("Why", { name = text.to_wire(name) }, report.why)
end

-- The lines count from 1, and the last is included.
function M.explain(first, last)
  local log = table.concat(vim.api.nvim_buf_get_lines(0, first - 1, last, true), "\n")
  ask_and_show("Explain", { text = text.to_wire(log:sub(-TEXT_BYTES_MAX)) }, report.explanation)
end

return M
