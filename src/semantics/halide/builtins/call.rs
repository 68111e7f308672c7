//! One call of a built-in function.

use super::arithmetic::{Made, cast};
use crate::affine::counted;
use crate::schedule::{Operator, Pipeline, Type, Value};
use crate::semantics::diagnostic::Code;
use crate::semantics::halide::operand::{Argument, Operand, Refusal};

pub(super) struct BuiltinCall<'a> {
    pub(super) pipeline: &'a mut Pipeline,
    pub(super) name: &'static str,
    /// The `float` of `cast<float>(e)` or of `cast(Float(32), e)`.
    pub(super) ty: Option<Type>,
    /// Without that type.
    pub(super) arguments: &'a [Argument],
    pub(super) tag: usize,
}

impl BuiltinCall<'_> {
    pub(super) fn misfit(&self, parameters: &str) -> Refusal {
        let given = counted(self.arguments.len(), "argument");
        Refusal::new(
            Code::Arity,
            self.tag,
            format!("`{0}` does not take {given}: write `{0}({parameters})`", self.name),
        )
    }

    pub(super) fn wrong_type(&self, message: String) -> Refusal {
        Refusal::new(Code::Type, self.tag, message)
    }

    /// With lists opened, and without text.
    pub(super) fn flat(&self) -> Vec<Argument> {
        let all = self.arguments.iter().flat_map(Argument::elements);
        all.filter(|own| !matches!(own.operand, Operand::Text(_))).collect()
    }

    pub(super) fn operands(&self) -> Made<Vec<Value>> {
        self.flat().iter().map(Argument::value).collect()
    }

    pub(super) fn exactly<const N: usize>(&self, parameters: &str) -> Made<[Value; N]> {
        self.operands()?.try_into().map_err(|_| self.misfit(parameters))
    }

    pub(super) fn given_type(&self) -> Made<Type> {
        self.ty.ok_or_else(|| self.misfit("type, value"))
    }

    /// The function as one operation, whose result has that type.
    pub(super) fn result(&self, operands: Vec<Value>, ty: Type) -> Made<Vec<Value>> {
        Ok(vec![
            Value::typed(Operator::Function(self.name), operands, ty).map_err(Refusal::of_error(self.tag))?,
        ])
    }

    pub(super) fn all_as(&self, operands: Vec<Value>, ty: Type) -> Made<Vec<Value>> {
        operands.into_iter().map(|operand| cast(operand, ty, self.tag)).collect()
    }
}
