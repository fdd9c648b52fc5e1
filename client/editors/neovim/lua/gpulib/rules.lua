-- rules.json, which the VS Code extension shares. Its lists of words become sets.
local file = assert(io.open(vim.api.nvim_get_runtime_file("lua/gpulib/rules.json", false)[1], "rb"))
local rules = vim.json.decode(file:read("*a"))
file:close()

for _, key in ipairs({ "branch_words", "fatal_words", "other_systems", "frameworks", "absence_codes" }) do
  local set = {}
  for _, word in ipairs(rules[key]) do
    set[word] = true
  end
  rules[key] = set
end

return rules
