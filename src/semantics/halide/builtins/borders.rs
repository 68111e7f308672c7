//! Boundary conditions: `repeat_edge` and its like, as funcs that keep their indices inside a buffer.

use itertools::Itertools;

use super::arithmetic::{Made, apply, cast, clamped, read};
use crate::affine::counted;
use crate::schedule::{Buffer, Extent, FuncId, Name, Operator, Pipeline, Value};
use crate::semantics::diagnostic::Code;
use crate::semantics::halide::operand::{Argument, Operand, Refusal};

pub(crate) const BORDERS: &[&str] =
    &["repeat_edge", "constant_exterior", "repeat_image", "mirror_image", "mirror_interior"];

/// Adds the func `name`, which reads `source` as the condition `kind` says. A dimension without bounds is left as it is.
///
/// It has the variables of `source` if that is a func, and `_0`, `_1` and so on if it is an input.
pub(crate) fn border(
    pipeline: &mut Pipeline,
    kind: &str,
    name: &str,
    source: Buffer,
    exterior: Option<&Argument>,
    bounds: &[Option<Extent>],
    tag: usize,
) -> Made<FuncId> {
    let dimensions = pipeline.dimensions(source).unwrap_or(bounds.len());
    if bounds.len() > dimensions {
        let message = format!(
            "`{}` has {}, but this bounds {}",
            pipeline.name(source),
            counted(dimensions, "dimension"),
            bounds.len()
        );
        return Err(Refusal::new(Code::Arity, tag, message));
    }
    let names: Vec<Name> = match source {
        Buffer::Func(func) => pipeline.funcs[func].arguments.clone(),
        Buffer::Input(_) => (0..dimensions).map(|dimension| format!("_{dimension}").into()).collect(),
    };
    let variables = names.iter().map(|name| Value::var(name)).collect_vec();
    let (mut indices, mut outside) = (Vec::new(), Vec::new());
    for (dimension, variable) in variables.iter().enumerate() {
        let edges = bounds
            .get(dimension)
            .and_then(Option::as_ref)
            .map(|extent| Edges::new(extent, tag))
            .transpose()?;
        let index = edges.as_ref().map_or(Ok(variable.clone()), |edges| edges.inside(kind, variable))?;
        indices.push(Argument { operand: Operand::Value(index), tag });
        outside.extend(edges.map(|edges| edges.is_outside(variable)));
    }
    let mut values = read(pipeline, source, &indices, tag)?;
    let is_outside = outside.into_iter().reduce(|a, b| apply(Operator::Or, vec![a?, b?], tag)).transpose()?;
    if let Some((exterior, is_outside)) = exterior.zip(is_outside) {
        for (value, constant) in values.iter_mut().zip(exterior.elements().iter().cycle()) {
            let constant = cast(constant.value()?, value.ty(), tag)?;
            *value = apply(Operator::Select, vec![is_outside.clone(), constant, value.clone()], tag)?;
        }
    }
    pipeline.define(name, variables, values).map_err(Refusal::of_finding(tag))
}

/// One dimension of the source.
struct Edges {
    min: Value,
    max: Value,
    extent: Value,
    tag: usize,
}

impl Edges {
    fn new(extent: &Extent, tag: usize) -> Made<Edges> {
        let (min, extent) = (Value::size(extent.min.clone()), Value::size(extent.extent.clone()));
        let end = apply(Operator::Add, vec![min.clone(), extent.clone()], tag)?;
        Ok(Edges { max: apply(Operator::Sub, vec![end, Value::int(1)], tag)?, min, extent, tag })
    }

    fn op(&self, operator: Operator, a: &Value, b: &Value) -> Made {
        apply(operator, vec![a.clone(), b.clone()], self.tag)
    }

    fn is_outside(&self, index: &Value) -> Made {
        self.op(
            Operator::Or,
            &self.op(Operator::Less, index, &self.min)?,
            &self.op(Operator::Less, &self.max, index)?,
        )
    }

    /// For `0..4`, `mirror_image` continues `0 1 2 3` with `3 2 1 0`, and `mirror_interior` with `2 1 0 1`.
    fn inside(&self, kind: &str, index: &Value) -> Made {
        let clamp = |index: &Value| clamped(index.clone(), self.min.clone(), self.max.clone(), self.tag);
        let wrapped =
            |period: &Value| self.op(Operator::Mod, &self.op(Operator::Sub, index, &self.min)?, period);
        let twice_less = |less| {
            self.op(Operator::Sub, &self.op(Operator::Mul, &self.extent, &Value::int(2))?, &Value::int(less))
        };
        let (period, last) = match kind {
            "repeat_image" => return self.op(Operator::Add, &wrapped(&self.extent)?, &self.min),
            "mirror_image" => (twice_less(0)?, twice_less(1)?),
            "mirror_interior" => (self.op(Operator::Max, &twice_less(2)?, &Value::int(1))?, twice_less(2)?),
            _ => return clamp(index),
        };
        let offset = wrapped(&period)?;
        let mirrored = self.op(Operator::Min, &offset, &self.op(Operator::Sub, &last, &offset)?)?;
        let arms = vec![
            self.is_outside(index)?,
            clamp(&self.op(Operator::Add, &mirrored, &self.min)?)?,
            clamp(index)?,
        ];
        apply(Operator::Select, arms, self.tag)
    }
}
