//! Right-hand sides. They are never evaluated: what counts is what they read, and how far they can range.

pub(super) mod ends;
mod operator;
mod print;

use std::sync::Arc;

use ends::{End, Ends};
pub use operator::Operator;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Buffer, Name, RdomId, Type};
use crate::affine::{self, Expr, MAX_DEPTH};

/// An expression of a func. Cloning shares it.
#[derive(Clone, Debug)]
pub struct Value(pub(super) Arc<ValueNode>);

#[derive(Debug)]
pub(super) struct ValueNode {
    pub(super) form: Form,
    pub(super) operands: Vec<Value>,
    pub(super) ty: Type,
    /// As if every func that it reads were inlined.
    pub(super) ends: Ends,
    /// Whether it has one value for the whole run, as `W / 2` has.
    pub(super) is_fixed: bool,
    pub(super) depth: usize,
    /// With shared parts counted each time.
    pub(super) nodes: usize,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Form {
    Int(i64),
    Float(f64),
    Var(Name),
    RVar(RdomId, usize),
    /// An integer that is fixed when the pipeline runs.
    Size(Expr),
    /// Any other argument of the pipeline, or a random number.
    Scalar(Name),
    /// Halide's `undef`: a store of it is left out.
    Undefined,
    /// The operands are the indices. `tag` is the caller's own, and comes back in findings.
    Read {
        buffer: Buffer,
        element: usize,
        tag: usize,
    },
    Apply(Operator),
    Cast,
}

impl Value {
    /// An integer literal. In [`Value::apply`] it takes the type of the other operand.
    pub fn int(value: i64) -> Value {
        Value::leaf(Form::Int(value), Type::INDEX, [End::At(value as f64); 2], true)
    }

    /// A constant of the type [`Type::Float`].
    pub fn float(value: f64) -> Value {
        Value::leaf(Form::Float(value), Type::Float, [End::At(value); 2], true)
    }

    /// A pure variable. Two of one name are the same.
    pub fn var(name: &str) -> Value {
        Value::leaf(Form::Var(name.into()), Type::INDEX, [End::Somewhere; 2], false)
    }

    /// One variable of a reduction domain: `r.x` is dimension 0.
    pub fn rvar(rdom: RdomId, dimension: usize) -> Value {
        Value::leaf(Form::RVar(rdom, dimension), Type::INDEX, [End::Somewhere; 2], false)
    }

    /// An expression over params.
    pub fn size(size: Expr) -> Value {
        let symbolic = |size| Value::leaf(Form::Size(size), Type::INDEX, [End::Somewhere; 2], true);
        size.as_const().map_or_else(|| symbolic(size), Value::int)
    }

    /// An argument of the pipeline that is no size.
    pub fn scalar(name: &str, ty: Type) -> Value {
        Value::leaf(Form::Scalar(name.into()), ty, [End::Somewhere; 2], true)
    }

    /// Another value at each point: a float from 0 to 1, or any integer.
    pub(crate) fn random(name: &str, ty: Type) -> Value {
        let ends = if ty.is_float() { [End::At(0.0), End::At(1.0)] } else { ends::of_type(ty) };
        Value::leaf(Form::Scalar(name.into()), ty, ends, false)
    }

    pub(crate) fn undefined(ty: Type) -> Value {
        Value::leaf(Form::Undefined, ty, ends::of_type(ty), false)
    }

    /// Stands for a part of which only the ends matter.
    pub(super) fn within(ty: Type, ends: Ends) -> Value {
        Value::leaf(Form::Undefined, ty, ends, false)
    }

    fn leaf(form: Form, ty: Type, ends: Ends, is_fixed: bool) -> Value {
        Value(Arc::new(ValueNode { form, operands: Vec::new(), ty, ends, is_fixed, depth: 1, nodes: 1 }))
    }

    pub(super) fn node(form: Form, operands: Vec<Value>, ty: Type, ends: Ends) -> affine::Result<Value> {
        let depth = 1 + operands.iter().map(|operand| operand.0.depth).max().unwrap_or(0);
        if depth > MAX_DEPTH {
            return Err(affine::Error::Limit { what: "levels in an expression", most: MAX_DEPTH });
        }
        let nodes = operands.iter().fold(1, |sum: usize, operand| sum.saturating_add(operand.0.nodes));
        let reads_func = matches!(form, Form::Read { buffer: Buffer::Func(_), .. });
        let is_fixed = !reads_func && operands.iter().all(|operand| operand.0.is_fixed);
        let ends = ends::wrapped(ends, ty)
            .map(|end| if is_fixed && end == End::Open { End::Somewhere } else { end });
        Ok(Value(Arc::new(ValueNode { form, operands, ty, ends, is_fixed, depth, nodes })))
    }

    /// Halide's `cast`. Like [`Value::apply`], it fails only if the expression gets too deep.
    pub fn cast(&self, ty: Type) -> affine::Result<Value> {
        Value::node(Form::Cast, vec![self.clone()], ty, self.behind_cast_to(ty).ends_as(ty))
    }

    /// What Halide's simplifier leaves as the operand of a cast to `ty`: `i32(u32(x))` is `i32(x)`.
    pub(super) fn behind_cast_to(&self, ty: Type) -> &Value {
        let is_dropped = self.0.form == Form::Cast && ty.is_int() && self.ty() == ty.unsigned();
        if is_dropped { &self.0.operands[0] } else { self }
    }

    /// Halide takes a cast to an unsigned type to wrap around unless constants show that it does not, and the ends
    /// of a pure variable are none: `u32(x % 8)` has bounds, and `u32(clamp(x, 0, 7))` only its lower one.
    fn ends_as(&self, ty: Type) -> Ends {
        if ty.range().is_some() && self.0.ends.contains(&End::Somewhere) {
            return ends::of_cast(self.constant_ends(), ty);
        }
        let has =
            |test: fn(&Form) -> bool| Value::parts(std::iter::once(self)).any(|part| test(&part.0.form));
        let may_wrap = ty.is_uint()
            && (self.ty().is_int() || self.ty().is_float())
            && self.0.ends.contains(&End::Somewhere)
            && has(|form| matches!(form, Form::Var(_)));
        match may_wrap {
            false => ends::of_cast(self.0.ends, ty),
            true if has(|form| *form == Form::Apply(Operator::Max)) => [End::At(0.0), ends::of_type(ty)[1]],
            true => ends::of_type(ty),
        }
    }

    /// The ends that hold wherever the loops and arguments are: 0 and 9 for `clamp(x * 0.5f, 0, 9)`. Halide tries these
    /// before it takes a cast to a narrow type to wrap around.
    fn constant_ends(&self) -> Ends {
        let opened = self.rewritten(&mut |part, _| {
            let is_leaf = !matches!(part.0.form, Form::Apply(_) | Form::Cast);
            let ends = part.0.ends.map(|end| if end == End::Somewhere { End::Open } else { end });
            is_leaf.then(|| Ok(Value::within(part.ty(), ends)))
        });
        opened.map_or([End::Open; 2], |own| own.0.ends)
    }

    /// Whether it holds a cast at which Halide loses the bounds of the operand, unless those turn out to be constants.
    pub(super) fn has_wrapping_cast(&self) -> bool {
        let is_open = |value: &Value| value.0.ends.contains(&End::Open);
        Value::parts(std::iter::once(self))
            .any(|part| part.0.form == Form::Cast && is_open(part) && !is_open(&part.0.operands[0]))
    }

    pub(crate) fn is_cast(&self) -> bool {
        self.0.form == Form::Cast
    }

    /// The operation, with the type that Halide gives it.
    pub fn apply(operator: Operator, operands: Vec<Value>) -> affine::Result<Value> {
        let arms = operands.iter().skip(usize::from(operator == Operator::Select));
        let typed = arms.filter(|operand| operand.as_int().is_none()).map(Value::ty);
        let ty = match operator {
            _ if operator.gives_bool() => Some(Type::Bool),
            Operator::ShiftLeft | Operator::ShiftRight => {
                typed.reduce(|a, b| a.with_bits(a.bits().max(b.bits())))
            }
            Operator::Abs => Some(operands.first().map_or(Type::INDEX, Value::ty).unsigned()),
            _ => typed.reduce(Type::joined),
        };
        Value::typed(operator, operands, ty.unwrap_or(Type::INDEX))
    }

    /// As `apply`, for an operation whose type does not follow from its operands alone.
    pub(crate) fn typed(operator: Operator, operands: Vec<Value>, ty: Type) -> affine::Result<Value> {
        // Halide's simplifier drops `max(a, 0)` on an unsigned `a`, and then knows no lower end of a `uint32`.
        if let (Operator::Max, [a, b]) = (operator, &operands[..])
            && ty.is_uint()
            && a.ty() == ty
            && b.as_number() == Some(0.0)
        {
            return Ok(a.clone());
        }
        let ends = match expansion(operator, &operands, ty) {
            Some(plain) => plain.0.ends,
            None if is_own_quotient(operator, &operands) => [End::At(0.0), End::At(1.0)],
            None => {
                let of_operands: Vec<Ends> = operands.iter().map(|operand| operand.0.ends).collect();
                let operator = if operator == Operator::PROMISE { Operator::Min } else { operator };
                ends::of_operator(operator, &of_operands, ty)
            }
        };
        Value::node(Form::Apply(operator), operands, ty, ends)
    }

    /// Its type. That of an integer literal is [`Type::INDEX`].
    pub fn ty(&self) -> Type {
        self.0.ty
    }

    /// The number, if it is an integer literal.
    pub fn as_int(&self) -> Option<i64> {
        if let Form::Int(value) = self.0.form { Some(value) } else { None }
    }

    /// The number, if it is plainly a constant: `0.5`, or `u8(3)`.
    pub(crate) fn as_number(&self) -> Option<f64> {
        match self.0.ends {
            [End::At(low), End::At(high)] if low == high && self.0.is_fixed => Some(low),
            _ => None,
        }
    }

    /// Whether it has one value for the whole run.
    pub(crate) fn is_fixed(&self) -> bool {
        self.0.is_fixed
    }

    /// The value as an expression over params, if it is one.
    pub fn as_size(&self) -> Option<Expr> {
        match &self.0.form {
            Form::Int(value) => Some(Expr::Const(*value)),
            Form::Size(size) => Some(size.clone()),
            _ => None,
        }
    }

    /// The domain and the dimension, if it is a reduction variable.
    pub fn as_rvar(&self) -> Option<(RdomId, usize)> {
        if let Form::RVar(rdom, dimension) = self.0.form { Some((rdom, dimension)) } else { None }
    }

    /// The name, if it is a pure variable.
    pub fn as_var(&self) -> Option<&Name> {
        if let Form::Var(name) = &self.0.form { Some(name) } else { None }
    }

    pub(crate) fn address(&self) -> usize {
        Arc::as_ptr(&self.0).addr()
    }

    /// The func that this very node reads.
    pub(super) fn as_func_read(&self) -> Option<usize> {
        if let Form::Read { buffer: Buffer::Func(func), .. } = self.0.form { Some(func) } else { None }
    }

    /// Whether the two are written alike, wherever they were written.
    pub(super) fn is_same(&self, other: &Value) -> bool {
        let (mut pending, mut seen) = (vec![(self, other)], FxHashSet::default());
        while let Some((a, b)) = pending.pop() {
            if a.address() == b.address() || !seen.insert((a.address(), b.address())) {
                continue;
            }
            let same_form = match (&a.0.form, &b.0.form) {
                (Form::Read { buffer, element, .. }, Form::Read { buffer: other, element: its, .. }) => {
                    (buffer, element) == (other, its)
                }
                (a, b) => a == b,
            };
            if !same_form || a.ty() != b.ty() || a.0.operands.len() != b.0.operands.len() {
                return false;
            }
            pending.extend(a.0.operands.iter().zip(&b.0.operands));
        }
        true
    }

    /// The parts of `values`, parents first and from the left. A shared part comes once.
    pub(super) fn parts<'a>(
        values: impl DoubleEndedIterator<Item = &'a Value>,
    ) -> impl Iterator<Item = &'a Value> {
        let (mut pending, mut seen) = (values.rev().collect::<Vec<_>>(), FxHashSet::default());
        std::iter::from_fn(move || {
            loop {
                let value = pending.pop()?;
                if value.0.operands.is_empty()
                    || Arc::strong_count(&value.0) == 1
                    || seen.insert(value.address())
                {
                    pending.extend(value.0.operands.iter().rev());
                    return Some(value);
                }
            }
        })
    }

    /// The buffers that it reads, with repeats, and how many parts it has.
    #[cfg(feature = "host")]
    pub(crate) fn buffers_read(&self) -> (Vec<Buffer>, usize) {
        let mut parts = 0;
        let all = Value::parts(std::iter::once(self)).inspect(|_| parts += 1);
        let buffers = all
            .filter_map(|part| if let Form::Read { buffer, .. } = part.0.form { Some(buffer) } else { None })
            .collect();
        (buffers, parts)
    }

    /// The variables and reduction variables in it, in order of first use.
    pub(crate) fn free_variables(&self) -> Vec<Value> {
        let mut found: Vec<Value> = Vec::new();
        for part in Value::parts(std::iter::once(self)) {
            if matches!(part.0.form, Form::Var(_) | Form::RVar(..))
                && !found.iter().any(|v| v.0.form == part.0.form)
            {
                found.push(part.clone());
            }
        }
        found
    }

    /// With each variable of `old` replaced by the value at its position in `new`.
    pub(super) fn with_variables(&self, old: &[Value], new: &[Value]) -> affine::Result<Value> {
        self.rewritten(&mut |part, _| {
            let position = old.iter().position(|old| old.0.form == part.0.form)?;
            new.get(position).cloned().map(Ok)
        })
    }

    /// Rebuilds the value from its leaves up. `replacement` gets each part with its new operands, and may answer for it.
    pub(super) fn rewritten(
        &self,
        replacement: &mut impl FnMut(&Value, &[Value]) -> Option<affine::Result<Value>>,
    ) -> affine::Result<Value> {
        self.folded(&mut FxHashMap::default(), &mut |part, operands: affine::Result<Vec<Value>>| {
            let operands = operands?;
            let is_unchanged = operands.iter().zip(&part.0.operands).all(|(a, b)| a.address() == b.address());
            match (replacement(part, &operands), &part.0.form) {
                (Some(new), _) => new,
                _ if is_unchanged => Ok(part.clone()),
                (_, Form::Apply(operator)) => Value::typed(*operator, operands, part.ty()),
                (_, Form::Cast) => operands[0].cast(part.ty()),
                (_, form) => Value::node(form.clone(), operands, part.ty(), part.0.ends),
            }
        })
    }

    /// With each read sent to the buffer that `target` names for it, and with `extra` indices behind those of such a read.
    pub(super) fn redirected(
        &self,
        target: &dyn Fn(Buffer) -> Option<Buffer>,
        extra: &[Value],
    ) -> affine::Result<Value> {
        self.rewritten(&mut |part, indices| {
            let Form::Read { buffer, element, tag } = part.0.form else { return None };
            let form = Form::Read { buffer: target(buffer)?, element, tag };
            Some(Value::node(form, [indices, extra].concat(), part.ty(), part.0.ends))
        })
    }

    /// Combines the results for the operands into one for each part. `known` holds those of shared parts.
    pub(super) fn folded<T: Clone, List: FromIterator<T>>(
        &self,
        known: &mut FxHashMap<usize, T>,
        combine: &mut impl FnMut(&Value, List) -> T,
    ) -> T {
        let mut pending = vec![(self, false)];
        let mut results: Vec<T> = Vec::new();
        while let Some((part, is_ready)) = pending.pop() {
            if is_ready {
                let operands = results.drain(results.len() - part.0.operands.len()..).collect();
                let result = combine(part, operands);
                if Arc::strong_count(&part.0) > 1 {
                    known.insert(part.address(), result.clone());
                }
                results.push(result);
            } else if let Some(result) = known.get(&part.address()) {
                results.push(result.clone());
            } else {
                pending.push((part, true));
                pending.extend(part.0.operands.iter().rev().map(|operand| (operand, false)));
            }
        }
        results.swap_remove(0)
    }
}

/// Whether it is `a / a` of integers, which Halide's simplifier turns into 1, or 0 where `a` is 0.
pub(super) fn is_own_quotient(operator: Operator, operands: &[Value]) -> bool {
    // Two stand-ins, or two random numbers, look alike and are not.
    let is_definite =
        |part: &Value| part.0.is_fixed || !matches!(part.0.form, Form::Undefined | Form::Scalar(_));
    let (Operator::Div, [a, b]) = (operator, operands) else { return false };
    !a.ty().is_float() && a.is_same(b) && Value::parts(std::iter::once(a)).all(is_definite)
}

/// One of Halide's fixed-point functions as plain arithmetic, which is how Halide bounds it.
///
/// `halving_add(a, b)` of two `uint8` is `u8((i64(a) + i64(b)) / 2)`.
pub(super) fn expansion(operator: Operator, operands: &[Value], ty: Type) -> Option<Value> {
    let Operator::Function(name) = operator else { return None };
    let wide = |position: usize| {
        let operand = operands.get(position)?;
        if operand.ty().is_float() { Some(operand.clone()) } else { operand.cast(Type::Int(64)).ok() }
    };
    let with = |operator, a: Value, b: Value| Value::apply(operator, vec![a, b]).ok();
    let plain = |operator| with(operator, wide(0)?, wide(1)?);
    let halved =
        |sum: Value, bias| with(Operator::Div, with(Operator::Add, sum, Value::int(bias))?, Value::int(2));
    let saturated = |value: Value| {
        let Some((low, high)) = ty.limits().filter(|_| ty.bits() < 64) else { return Some(value) };
        let capped = with(Operator::Min, value, Value::int(high))?;
        let is_unsigned = operands.first().is_some_and(|own| own.ty().is_uint());
        if is_unsigned { Some(capped) } else { with(Operator::Max, capped, Value::int(low)) }
    };
    let rounded_shift = |value: Value, position: usize| {
        let bits = operands.get(position)?.as_number().filter(|bits| (0.0..62.0).contains(bits))? as i64;
        with(Operator::ShiftRight, with(Operator::Add, value, Value::int((1 << bits) / 2))?, Value::int(bits))
    };
    let exact = match name {
        "widening_add" | "widen_right_add" => plain(Operator::Add),
        "widening_sub" | "widen_right_sub" => plain(Operator::Sub),
        "widening_mul" | "widen_right_mul" => plain(Operator::Mul),
        "widening_shift_left" | "rounding_shift_left" => plain(Operator::ShiftLeft),
        "widening_shift_right" => plain(Operator::ShiftRight),
        "saturating_add" => saturated(plain(Operator::Add)?),
        // Halide subtracts in an unsigned type, which wraps around before it is clamped.
        "saturating_sub" if ty.is_uint() => plain(Operator::Sub),
        "saturating_sub" => saturated(plain(Operator::Sub)?),
        // Only the side on which the operand's type is wider is clamped.
        "saturating_cast"
            if ty.is_uint()
                && operands.first().is_some_and(|own| own.ty().is_int() && own.ty().bits() <= ty.bits()) =>
        {
            with(Operator::Max, wide(0)?, Value::int(0))
        }
        // A float is clamped by a `select`, which bounds nothing.
        "saturating_cast" if ty.bits() >= 32 && operands.first().is_some_and(|own| own.ty().is_float()) => {
            wide(0)
        }
        "saturating_cast" => saturated(wide(0)?),
        "halving_add" => halved(plain(Operator::Add)?, 0),
        "halving_sub" => halved(plain(Operator::Sub)?, 0),
        "rounding_halving_add" => halved(plain(Operator::Add)?, 1),
        "rounding_shift_right" => rounded_shift(wide(0)?, 1),
        "mul_shift_right" => saturated(with(Operator::ShiftRight, plain(Operator::Mul)?, wide(2)?)?),
        "rounding_mul_shift_right" => saturated(rounded_shift(plain(Operator::Mul)?, 2)?),
        "likely" | "likely_if_innermost" => wide(0),
        "absd" => Value::apply(Operator::Abs, vec![plain(Operator::Sub)?]).ok(),
        _ => None,
    };
    exact?.cast(ty).ok()
}
