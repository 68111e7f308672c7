if exists('b:current_syntax')
  finish
endif

syntax iskeyword @,48-57,_

" Where two items start at one place, the later one wins.
syntax match affineFunc "\<\h\w*\ze\s*("
syntax match affineMethod "\%(\.\@1<!\.\)\@2<=\h\w*\ze\s*("
syntax match affineName "#[[:alnum:]_$]\+"
syntax match affineNumber "\<\%(0[xX]\x\+\|\d\+\%(\.\.\@!\d*\)\=\%([eE][-+]\=\d\+\)\=f\=\)"
syntax region affineString start=+"+ skip=+\\.+ end=+"+ oneline

" No word is reserved: a keyword counts only where it starts a statement and is not being defined, called or scheduled.
syntax match affineDeclaration "\v%(^|[;{}])\s*\zs%(param|input|output|rdom|schedule)\ze\s+\h"
syntax match affineDeclaration "\v%(^|[;{}])\s*\zsimport\ze\s+[[:alpha:]_#]|<from\ze\s+[\x22]"
syntax match affineStatement "\v%(^|[;{}])\s*\zs%(show|assert|assume)>%(\s*%(\.\.@!|[-+*]?\=\=@!|\(.*\)\s*[-+*]?\=\=@!))@!"
syntax match affineType "\v%(^|[;{}])\s*\zs%(%(const\s+)?%(Var|RVar|Func|Expr|RDom|int)\ze\s+\h|%(Input|Output|GeneratorParam)\ze\s*\<)"

syntax keyword affineLiteral affine_map affine_set
syntax keyword affineOperator floordiv ceildiv mod
syntax keyword affineConstant true false unknown none _
syntax keyword affineTail Auto RoundUp RoundUpAndBlend GuardWithIf ShiftInwards ShiftInwardsAndBlend
syntax keyword affineTail Predicate PredicateLoads PredicateStores
syntax match affineType "\v<%(u?int%(8|16|32|64)%(_t)?|float%(16|32|64)?|double|bool|Buffer|TailStrategy|BoundaryConditions)>"

syntax match affinePragma "affine-ls:\s*allow\%(-file\)\=([^)]*)" contained
syntax match affineComment "//.*" contains=affinePragma,@Spell
syntax match affineDocumentation "////\@!.*" contains=@Spell
syntax region affineComment start="/\*" end="\*/" contains=@Spell
syntax sync ccomment affineComment

highlight default link affineComment Comment
highlight default link affineConstant Constant
highlight default link affineDeclaration Keyword
highlight default link affineDocumentation SpecialComment
highlight default link affineFunc Function
highlight default link affineLiteral Type
highlight default link affineMethod Function
highlight default link affineName Identifier
highlight default link affineNumber Number
highlight default link affineOperator Keyword
highlight default link affinePragma PreProc
highlight default link affineStatement Statement
highlight default link affineString String
highlight default link affineTail Constant
highlight default link affineType Type

let b:current_syntax = 'affine'
