//! The shape of a value, and what its elements are, from the signature of an op.

use super::moves::placement;
use crate::gpu::triton::Placement;
use crate::semantics::mlir_file::integers::bits;
use crate::semantics::mlir_file::variables::MAX_COORDINATES;
use crate::syntax::mlir_file::{Body, Kind, Reading, TritonOp, TritonType, ValueId};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Sort {
    Integer,
    Pointer,
    Mask,
}

/// The type of a value whose elements are integers, pointers or truth values.
pub(crate) struct TensorType {
    pub(crate) shape: Vec<i64>,
    pub(super) sort: Sort,
    pub(crate) placement: Option<Placement>,
}

impl TensorType {
    /// Of the type that a text starts with.
    fn read(text: &str) -> Option<TensorType> {
        let text = text.trim_start_matches(['(', ' ']);
        let found = TritonType::all_in(text).next().filter(|_| text.starts_with("tensor"));
        let element = found.as_ref().map_or(text, |found| &text[found.element.clone()]);
        let word = element.split([' ', ',', ')']).next()?;
        let sort = match word {
            "i1" => Sort::Mask,
            // A pointer to a whole block is another thing.
            _ if word.starts_with("!tt.ptr")
                && !element[7..].trim_start_matches([' ', '<']).starts_with("tensor") =>
            {
                Sort::Pointer
            }
            _ => bits(Some(word)).map(|_| Sort::Integer)?,
        };
        let placement = found.as_ref().and_then(|found| placement(found, text).ok());
        let shape = found.map(|found| found.shape).unwrap_or_default();
        (shape.len() <= MAX_COORDINATES && shape.iter().all(|size| *size > 0)).then_some(TensorType {
            shape,
            sort,
            placement,
        })
    }

    /// Of an op's first operand, if its signature starts with that.
    pub(crate) fn first_in(reading: &Reading) -> Option<TensorType> {
        TensorType::read(&reading.signature())
    }

    pub(crate) fn of(body: &Body, value: ValueId) -> Option<TensorType> {
        let Some(op) = body.defining_op(value).filter(|&op| body.results(op).len() == 1) else {
            return TensorType::read(&body.type_of(value).filter(|found| !found.is_guess)?.text);
        };
        let signature = body.read(op).signature();
        match (
            signature.rsplit_once(" -> ").or(signature.rsplit_once(" to ")),
            body.op(op).id.triton(),
            body.kind(op),
        ) {
            (Some((_, result)), ..) => TensorType::read(result),
            (None, _, Kind::Compare) => {
                Some(TensorType { sort: Sort::Mask, ..TensorType::read(&signature)? })
            }
            (None, Some(TritonOp::MakeRange | TritonOp::AddPointer), _)
            | (None, _, Kind::Binary(_) | Kind::Constant) => TensorType::read(&signature),
            _ => None,
        }
    }

    pub(crate) fn is_scalar_number(&self) -> bool {
        self.shape.is_empty() && self.sort != Sort::Pointer
    }
}
