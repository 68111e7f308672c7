vim.filetype.add({ extension = { affine = 'affine', ttir = 'mlir', ttgir = 'mlir' } })
