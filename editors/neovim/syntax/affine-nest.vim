" The loop nests and lowering steps that :Affine shows.
if exists('b:current_syntax')
  finish
endif

runtime! syntax/affine.vim
syntax keyword affineStatement for in if let allocate produce consume parallel vectorized unrolled

let b:current_syntax = 'affine-nest'
