//! Right-hand sides. They are never evaluated: what counts is what they read, and how far they can range.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Buffer, Name, RdomId};
use crate::affine::{self, Expr, MAX_DEPTH};

/// An expression of a func. Cloning shares it.
#[derive(Clone, Debug)]
pub struct Value(pub(super) Arc<Node>);

#[derive(Debug)]
pub(super) struct Node {
    pub(super) form: Form,
    pub(super) operands: Vec<Value>,
    pub(super) ty: Type,
    pub(super) ends: [End; 2],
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
    /// Any other argument of the pipeline.
    Scalar(Name),
    /// The operands are the indices. `tag` is the caller's own, and comes back in findings.
    Read {
        buffer: Buffer,
        element: usize,
        tag: usize,
    },
    Apply(Operator),
    Cast,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Type {
    Bool,
    Int(u32),
    UInt(u32),
    Float,
}

impl Type {
    pub const INDEX: Type = Type::Int(32);

    /// Only types narrower than an index bound one.
    pub(crate) fn range(self) -> Option<(i64, i64)> {
        match self {
            Type::Bool => Some((0, 1)),
            Type::UInt(bits @ 1..32) => Some((0, (1 << bits) - 1)),
            Type::Int(bits @ 1..32) => Some((-(1 << (bits - 1)), (1 << (bits - 1)) - 1)),
            _ => None,
        }
    }

    pub(super) fn ends(self) -> [End; 2] {
        self.range().map_or([End::Open; 2], |(low, high)| [End::At(low as f64), End::At(high as f64)])
    }

    fn joined(self, other: Type) -> Type {
        match (self, other) {
            (Type::Float, _) | (_, Type::Float) => Type::Float,
            (Type::Bool, wider) | (wider, Type::Bool) => wider,
            (Type::UInt(a), Type::UInt(b)) => Type::UInt(a.max(b)),
            (Type::Int(a) | Type::UInt(a), Type::Int(b) | Type::UInt(b)) => Type::Int(a.max(b)),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Operator {
    Add,
    Sub,
    Mul,
    Div,
    Mod,
    Min,
    Max,
    ShiftLeft,
    ShiftRight,
    BitAnd,
    BitOr,
    BitXor,
    Less,
    AtMost,
    Equal,
    And,
    Or,
    Not,
    /// Condition, value if true, value if false.
    Select,
    Abs,
    /// A function that is bounded where its operands are, such as `floor` or `sqrt`.
    Function(&'static str),
}

/// One end of the values that an expression can take.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum End {
    At(f64),
    /// There is a bound, but it depends on loops or arguments.
    Somewhere,
    Open,
}

impl End {
    fn with(self, other: End, op: impl Fn(f64, f64) -> f64) -> End {
        match (self, other) {
            (End::At(a), End::At(b)) if op(a, b).is_finite() => End::At(op(a, b)),
            (End::Open, _) | (_, End::Open) => End::Open,
            _ => End::Somewhere,
        }
    }

    /// For the side on which either bound alone is enough.
    fn tighter(self, other: End, op: impl Fn(f64, f64) -> f64) -> End {
        match (self, other) {
            (End::Open, end) | (end, End::Open) => end,
            _ => self.with(other, op),
        }
    }
}

impl Value {
    pub fn int(value: i64) -> Value {
        Value::leaf(Form::Int(value), Type::INDEX, [End::At(value as f64); 2])
    }

    pub fn float(value: f64) -> Value {
        Value::leaf(Form::Float(value), Type::Float, [End::At(value); 2])
    }

    pub fn var(name: &str) -> Value {
        Value::leaf(Form::Var(name.into()), Type::INDEX, [End::Somewhere; 2])
    }

    pub fn rvar(rdom: RdomId, dimension: usize) -> Value {
        Value::leaf(Form::RVar(rdom, dimension), Type::INDEX, [End::Somewhere; 2])
    }

    /// An expression over params.
    pub fn size(size: Expr) -> Value {
        size.as_const()
            .map_or_else(|| Value::leaf(Form::Size(size), Type::INDEX, [End::Somewhere; 2]), Value::int)
    }

    /// An argument of the pipeline that is no size.
    pub fn scalar(name: &str, ty: Type) -> Value {
        Value::leaf(Form::Scalar(name.into()), ty, [End::Somewhere; 2])
    }

    /// A float from 0 to 1, or any integer.
    pub(crate) fn random(name: &str, ty: Type) -> Value {
        let ends = if ty == Type::Float { [End::At(0.0), End::At(1.0)] } else { [End::Open; 2] };
        Value::leaf(Form::Scalar(name.into()), ty, ends)
    }

    fn leaf(form: Form, ty: Type, ends: [End; 2]) -> Value {
        Value(Arc::new(Node { form, operands: Vec::new(), ty, ends, depth: 1, nodes: 1 }))
    }

    pub(super) fn node(form: Form, operands: Vec<Value>, ty: Type, ends: [End; 2]) -> affine::Result<Value> {
        let depth = 1 + operands.iter().map(|operand| operand.0.depth).max().unwrap_or(0);
        if depth > MAX_DEPTH {
            return Err(affine::Error::Limit { what: "levels in an expression", most: MAX_DEPTH });
        }
        let nodes = operands.iter().fold(1, |sum: usize, operand| sum.saturating_add(operand.0.nodes));
        let wraps = ty.range().is_some_and(|(low, high)| {
            !matches!(ends, [End::At(least), End::At(most)] if least >= low as f64 && most <= high as f64)
        });
        let ends = if wraps { ty.ends() } else { ends };
        Ok(Value(Arc::new(Node { form, operands, ty, ends, depth, nodes })))
    }

    pub fn cast(&self, ty: Type) -> affine::Result<Value> {
        let whole = |end| match end {
            End::At(value) if ty != Type::Float => End::At(value.trunc()),
            other => other,
        };
        Value::node(Form::Cast, vec![self.clone()], ty, self.0.ends.map(whole))
    }

    pub fn apply(operator: Operator, operands: Vec<Value>) -> affine::Result<Value> {
        let arms = operands.iter().skip(usize::from(operator == Operator::Select));
        // A literal takes the type of what it meets.
        let typed = arms.filter(|operand| operand.as_int().is_none()).map(Value::ty);
        let ty = match operator {
            Operator::Less
            | Operator::AtMost
            | Operator::Equal
            | Operator::And
            | Operator::Or
            | Operator::Not => Type::Bool,
            _ => match typed.reduce(Type::joined).unwrap_or(Type::INDEX) {
                Type::Int(bits @ ..32) if operator == Operator::Abs => Type::UInt(bits),
                ty => ty,
            },
        };
        let ends = ends_of(operator, &operands, ty);
        Value::node(Form::Apply(operator), operands, ty, ends)
    }

    pub fn ty(&self) -> Type {
        self.0.ty
    }

    pub fn as_int(&self) -> Option<i64> {
        if let Form::Int(value) = self.0.form { Some(value) } else { None }
    }

    /// The value as an expression over params, if it is one.
    pub fn as_size(&self) -> Option<Expr> {
        match &self.0.form {
            Form::Int(value) => Some(Expr::Const(*value)),
            Form::Size(size) => Some(size.clone()),
            _ => None,
        }
    }

    pub fn as_rvar(&self) -> Option<(RdomId, usize)> {
        if let Form::RVar(rdom, dimension) = self.0.form { Some((rdom, dimension)) } else { None }
    }

    pub fn as_var(&self) -> Option<&Name> {
        if let Form::Var(name) = &self.0.form { Some(name) } else { None }
    }

    pub(super) fn address(&self) -> usize {
        Arc::as_ptr(&self.0).addr()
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

    /// The variables and reduction variables in it, in order of first use.
    pub(super) fn free_variables(&self) -> Vec<Value> {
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

    /// With each variable of `old` replaced by the one at its position in `new`.
    pub(super) fn with_variables(&self, old: &[Value], new: &[Value]) -> affine::Result<Value> {
        let replacement = |leaf: &Value| old.iter().zip(new).find(|(old, _)| old.0.form == leaf.0.form);
        self.folded(&mut FxHashMap::default(), &mut |part, operands: affine::Result<Vec<Value>>| {
            match replacement(part) {
                Some((_, new)) => Ok(new.clone()),
                None => Value::node(part.0.form.clone(), operands?, part.ty(), part.0.ends),
            }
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

fn ends_of(operator: Operator, operands: &[Value], ty: Type) -> [End; 2] {
    let ends: Vec<[End; 2]> = operands.iter().map(|operand| operand.0.ends).collect();
    let hull = |a: [End; 2], b: [End; 2]| [a[0].with(b[0], f64::min), a[1].with(b[1], f64::max)];
    let round = |value: f64| if ty == Type::Float { value } else { value.floor() };
    let corners = |a: [End; 2], b: [End; 2], op: &dyn Fn(f64, f64) -> f64| {
        hull(
            hull([a[0].with(b[0], op); 2], [a[0].with(b[1], op); 2]),
            hull([a[1].with(b[0], op); 2], [a[1].with(b[1], op); 2]),
        )
    };
    let vague =
        [if ends.iter().flatten().any(|end| *end == End::Open) { End::Open } else { End::Somewhere }; 2];
    let negated = |end: End| end.with(End::At(-1.0), |a, b| a * b);
    match (operator, &ends[..]) {
        (Operator::Add | Operator::Function("widening_add"), [a, b]) => {
            [a[0].with(b[0], |a, b| a + b), a[1].with(b[1], |a, b| a + b)]
        }
        (Operator::Sub | Operator::Function("widening_sub"), [a, b]) => {
            [a[0].with(b[1], |a, b| a - b), a[1].with(b[0], |a, b| a - b)]
        }
        (Operator::Mul | Operator::Function("widening_mul"), [a, b]) => corners(*a, *b, &|a, b| a * b),
        (Operator::Div, [a, b @ [End::At(low), End::At(high)]]) if low * high > 0.0 => {
            corners(*a, *b, &|a, b| round(a / b))
        }
        (
            Operator::Div | Operator::Function("div_round_to_zero"),
            [[End::At(0.0..), most], [End::At(0.0..), _]],
        ) if ty != Type::Float => [End::At(0.0), *most],
        (Operator::Function(name @ ("saturating_add" | "halving_add" | "rounding_halving_add")), [a, b]) => {
            let sum = |a: f64, b: f64| match name {
                "saturating_add" => a + b,
                "halving_add" => ((a + b) / 2.0).floor(),
                _ => ((a + b) / 2.0).ceil(),
            };
            [a[0].with(b[0], sum), a[1].with(b[1], sum)]
        }
        (Operator::Function("popcount" | "count_leading_zeros" | "count_trailing_zeros"), _)
            if let Type::Int(bits) | Type::UInt(bits) = ty =>
        {
            [End::At(0.0), End::At(bits.into())]
        }
        (Operator::ShiftLeft, [a, b]) => corners(*a, *b, &|a, b| a * b.exp2()),
        (Operator::ShiftRight, [a, b]) => corners(*a, *b, &|a, b| round(a / b.exp2())),
        (Operator::Mod, [_, b]) | (Operator::Function("mod_round_to_zero"), [[End::At(0.0..), _], b]) => {
            let gap = if ty == Type::Float { 0.0 } else { 1.0 };
            [End::At(0.0), b[0].with(b[1], |low, high| (high.max(-low) - gap).max(0.0))]
        }
        (Operator::Min, [a, b]) => [a[0].with(b[0], f64::min), a[1].tighter(b[1], f64::min)],
        (Operator::Max, [a, b]) => [a[0].tighter(b[0], f64::max), a[1].with(b[1], f64::max)],
        (Operator::BitAnd, [[End::At(0.0..), a], [End::At(0.0..), b]]) => {
            [End::At(0.0), a.tighter(*b, f64::min)]
        }
        (Operator::BitAnd, [_, [End::At(0.0..), most]] | [[End::At(0.0..), most], _]) => {
            [End::At(0.0), *most]
        }
        (Operator::Select, [_, a, b]) => hull(*a, *b),
        (Operator::Abs, [a]) => [End::At(0.0), a[1].with(negated(a[0]), f64::max)],
        (Operator::Function("double"), [a]) => *a,
        (Operator::Function("floor"), [a]) => a.map(|end| end.with(end, |value, _| value.floor())),
        (Operator::Function("ceil"), [a]) => a.map(|end| end.with(end, |value, _| value.ceil())),
        (Operator::Function("round"), [a]) => a.map(|end| end.with(end, |value, _| value.round_ties_even())),
        (Operator::Function("trunc"), [a]) => a.map(|end| end.with(end, |value, _| value.trunc())),
        _ => vague,
    }
}
