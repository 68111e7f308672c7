//! The methods of funcs, stages and inputs.

use super::arguments::{MethodCall, NoValue, broken};
use super::{MethodGroup, Receiver, give, method};
use crate::semantics::affine_file::value::Value;
use crate::semantics::halide::{Known, Object};

#[rustfmt::skip]
pub(super) const STAGES: MethodGroup = MethodGroup {
    title: "Stages",
    receiver: Receiver::Stage,
    sees_structure: false,
    methods: &[
        method("update", &["", "index"], "stage", "The stage of an update, counted from 0.",
            |c| give(c.object()?.update(c.optional(0)?.unwrap_or(0))?)),
        method("iterationMap", &[""], "map",
            "From the loop indices, outermost first and with those of enclosing consumers, to the stage's pure variables and then its \
             reduction variables. Its domain is the iterations that store a new value.",
            |c| known(c.object()?.iteration_map()?)),
        method("accessMap", &["buffer", "buffer, n"], "map",
            "From the same loop indices to the element that the `n`th written read of `buffer` touches, counted from 0 and from the left.",
            |c| known(c.object()?.access_map(&c.get(0)?, c.optional(1)?.unwrap_or(0))?)),
    ],
};

#[rustfmt::skip]
pub(super) const BUFFERS: MethodGroup = MethodGroup {
    title: "Funcs and inputs",
    receiver: Receiver::Buffer,
    sees_structure: false,
    methods: &[
        method("region", &[""], "shape", "All that is computed of a func, or required of an input or an inlined func.", region),
        method("dim", &["index"], "dimension", "One dimension of an input or output, counted from 0.", |c| give(c.object()?.dimension(c.get(0)?)?)),
        method("width", &[""], "expression", "Short for `dim(0).extent()`.", |c| give(c.object()?.dimension(0)?.extent()?.extent)),
        method("height", &[""], "expression", "Short for `dim(1).extent()`.", |c| give(c.object()?.dimension(1)?.extent()?.extent)),
    ],
};

#[rustfmt::skip]
pub(super) const DIMENSIONS: MethodGroup = MethodGroup {
    title: "Dimensions",
    receiver: Receiver::Dimension,
    sees_structure: false,
    methods: &[
        method("extent", &[""], "expression", "The size. Without a shape it is unknown, and can be used in `assume`.", |c| give(c.object()?.extent()?.extent)),
        method("min", &[""], "expression", "The first index: 0 unless a shape says otherwise.", |c| give(c.object()?.extent()?.min)),
    ],
};

pub(super) fn known<T: Into<Value>>(answer: Known<T>) -> Result<Value, NoValue> {
    Ok(answer.map_or_else(Value::unknown, T::into))
}

fn region(call: &MethodCall<'_>) -> Result<Value, NoValue> {
    let object = call.object()?;
    match call.evaluator.ask_in_full(|solver| Ok(object.region(solver))) {
        Ok(region) => known(region?),
        Err(unknown) => Ok(Value::unknown(unknown)),
    }
}

impl MethodCall<'_> {
    pub(super) fn object(&self) -> Result<&Object, NoValue> {
        if let Value::Object(object) = &self.receiver {
            Ok(object)
        } else {
            Err(broken(None, "expected a func"))
        }
    }
}
