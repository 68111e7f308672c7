//! What can be told of an op whose effects the table does not know.

use crate::syntax::mlir_file::lexer::Token;
use crate::syntax::mlir_file::reading::Reading;

/// Their ops touch no memory but that of their memref operands.
const DIALECTS_WITHOUT_HIDDEN_EFFECTS: [&str; 15] = [
    "affine",
    "arith",
    "bufferization",
    "cf",
    "complex",
    "index",
    "linalg",
    "math",
    "memref",
    "scf",
    "stablehlo",
    "tensor",
    "tosa",
    "ub",
    "vector",
];

impl Reading<'_> {
    /// Whether the op may touch memory that is not behind a memref operand: it is a call, it names a pointer or another
    /// dialect's type, or it has no result and so exists only for an effect.
    pub(crate) fn may_have_hidden_effects(&self, results: usize) -> bool {
        let (dialect, own) = self.name().split_once('.').unwrap_or(("", self.name()));
        let names_a_pointer = || self.rest().words().iter().any(|word| word.token == Token::Type);
        !DIALECTS_WITHOUT_HIDDEN_EFFECTS.contains(&dialect)
            && (results == 0 || own.contains("call") || own.contains("invoke") || names_a_pointer())
    }

    /// Whether an op that is not known gives every iteration and every thread the same result for the same operands.
    pub(crate) fn is_uniform(&self) -> bool {
        ["hal.interface.constant.load", "llvm.mlir.constant", "vector.vscale"].contains(&self.name())
    }
}
