// SYNTAX TEST "source.mlir.fallback" "MLIR without another grammar"

%c-1 = affine.apply affine_map<(d0) -> (d0 mod 4)>(%r#0) // %x
// <---- variable.other.mlir
//     ^^^^^^^^^^^^ keyword.control.mlir
//                  ^^^^^^^^^^ support.type.mlir
//                                       ^ - constant.numeric.mlir
//                                         ^^^ keyword.operator.expression.mlir
//                                                 ^^^^ variable.other.mlir
//                                                       ^^^^^ comment.line.double-slash.mlir
func.func private @f(memref<4x8xf32, #map>) attributes {a = "// b"}
//                ^^ entity.name.function.mlir
//                            ^ constant.numeric.mlir
//                              ^^^ support.type.mlir
//                                   ^^^^ variable.other.constant.mlir
//                                                          ^^^^^^ string.quoted.double.mlir
