if vim.g.loaded_gpulib or vim.fn.has("nvim-0.7") == 0 or vim.fn.has("linux") == 0 then
  return
end
vim.g.loaded_gpulib = true

vim.api.nvim_create_user_command("GpulibWhy", function(command)
  require("gpulib").why(command.args)
end, { nargs = "?", desc = "Why this GPU library, or the one under the cursor, does or does not load" })

vim.api.nvim_create_user_command("GpulibExplain", function(command)
  require("gpulib").explain(command.line1, command.line2)
end, { range = true, desc = "What the error message in these lines means on this host" })

vim.api.nvim_create_autocmd("FileType", {
  group = vim.api.nvim_create_augroup("gpulib", {}),
  callback = function(event)
    require("gpulib.diagnostics").attach(event.buf)
  end,
})

-- A plugin manager may load this after the first files.
for _, buffer in ipairs(vim.api.nvim_list_bufs()) do
  if vim.api.nvim_buf_is_loaded(buffer) and vim.bo[buffer].filetype ~= "" then
    require("gpulib.diagnostics").attach(buffer)
  end
end
