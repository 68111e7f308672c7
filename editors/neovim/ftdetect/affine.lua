vim.filetype.add({ extension = { affine = 'affine' } })
