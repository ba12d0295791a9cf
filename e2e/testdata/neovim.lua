-- Opens v1/types.go under the set-up of docs/reference/editors.md, and does what a user would. Any failure is exit status 1.
local function await(what, condition)
  assert(vim.wait(120000, condition, 20), 'waited in vain for ' .. what)
end

local function line_of(text)
  return assert(vim.iter(ipairs(vim.api.nvim_buf_get_lines(0, 0, -1, true))):find(function(_, line)
    return line:find(text, 1, true)
  end), 'no line has ' .. text)
end

vim.cmd.filetype('on')
vim.cmd.edit('v1/types.go')
await('the server', function() return #vim.lsp.get_clients({ bufnr = 0 }) == 1 end)
local client, buffer = vim.lsp.get_clients({ bufnr = 0 })[1], vim.api.nvim_get_current_buf()

local field = line_of('Names []string')
vim.api.nvim_buf_set_lines(0, field - 1, field - 1, true, { '\t// +listType=names' })
await('the finding', function() return #vim.diagnostic.get(0) == 1 end)
local finding = vim.diagnostic.get(0)[1]
print(('finding: %s on %s\n'):format(finding.code,
  vim.api.nvim_buf_get_text(0, finding.lnum, finding.col, finding.end_lnum, finding.end_col, {})[1]))

vim.api.nvim_win_set_cursor(0, { finding.lnum + 1, finding.col })
vim.lsp.buf.code_action({ apply = true, filter = function(action) return action.isPreferred end })
await('the fix', function() return #vim.diagnostic.get(0) == 0 end)

local typed = '\t// +kubebuilder:validation:MaxIt'
vim.api.nvim_buf_set_lines(0, field, field, true, { typed })
local at = { textDocument = vim.lsp.util.make_text_document_params(0), position = { line = field, character = #typed } }
local item = vim.iter(client:request_sync('textDocument/completion', at, 120000, buffer).result.items):find(function(item)
  return vim.startswith(item.label, 'kubebuilder:validation:MaxIt')
end)
vim.lsp.util.apply_text_edits({ item.textEdit }, buffer, client.offset_encoding)
vim.api.nvim_buf_set_text(0, field, -1, field, -1, { '5' })

at.position = { line = field + 1, character = 1 }
print('hover: ' .. client:request_sync('textDocument/hover', at, 120000, buffer).result.contents.value .. '\n')
vim.cmd.write()
