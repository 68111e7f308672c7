//! Reads a value as an index or a condition. What is not integer arithmetic becomes unknown data within its bounds.
//!
//! The value of a func is followed only if the func is inlined. With `slot(x) = clamp(x, 0, 39)` inlined, `src(slot(x))`
//! reads at `max(min(x, 39), 0)`. With `slot` stored, it reads at some data in `0..=39`, whatever the range of `x`.

use rustc_hash::FxHashMap;

use super::index::{Index, VarId};
use super::value::ends::{self, End, Ends};
use super::value::{Form, Operator, Value, expansion, is_own_quotient};
use super::{Buffer, FuncId, Name, Type};

/// Larger values are not looked into, so that shared parts cannot multiply the work.
const MAX_INDEX_NODES: usize = 2000;
const MAX_INDEX_DEPTH: usize = 100;
/// The most nodes of inlined funcs that are followed for one definition, and the most such funcs inside each other.
const MAX_FOLLOWED_NODES: usize = 20_000;
const MAX_FOLLOWED_DEPTH: usize = 8;

/// The variables and the values of a func that has no update.
pub(super) type PureFunc<'a> = (&'a [Name], &'a [Value]);

pub(super) struct Indexer<'a> {
    /// The number of each variable of the stage.
    variable: &'a dyn Fn(&Form) -> Option<VarId>,
    pure_func: &'a dyn Fn(FuncId) -> Option<PureFunc<'a>>,
    is_inlined: &'a dyn Fn(FuncId) -> bool,
    /// How many unknowns the pipeline has so far.
    pub(super) unknowns: usize,
    /// The pure funcs whose values went into an index, which thus depends on whether they are inlined.
    pub(super) followed: Vec<FuncId>,
    /// For each inlined func that is being followed, innermost last: its variables, and the indices that it is read at.
    calls: Vec<(&'a [Name], Vec<Index>)>,
    followed_nodes: usize,
    stored_ends: FxHashMap<FuncId, Vec<Ends>>,
}

impl<'a> Indexer<'a> {
    pub(super) fn new(
        variable: &'a dyn Fn(&Form) -> Option<VarId>,
        pure_func: &'a dyn Fn(FuncId) -> Option<PureFunc<'a>>,
        is_inlined: &'a dyn Fn(FuncId) -> bool,
        unknowns: usize,
    ) -> Indexer<'a> {
        let (followed, calls, stored_ends) = Default::default();
        Indexer { variable, pure_func, is_inlined, unknowns, followed, calls, followed_nodes: 0, stored_ends }
    }

    pub(super) fn index(&mut self, value: &Value) -> Index {
        let fits = |index: &Index| match (value.ty().range(), index.range()) {
            (Some((low, high)), (least, most)) => least >= Some(low) && most.is_some_and(|most| most <= high),
            (None, _) => !value.ty().is_uint() || index.is_non_negative(),
        };
        let is_integer = matches!(value.ty(), Type::Int(_) | Type::UInt(_));
        let exact = (is_integer && is_small(value)).then(|| self.exact(value)).flatten();
        exact.filter(fits).unwrap_or_else(|| {
            let ends = self.ends(value);
            self.unknown(ends)
        })
    }

    fn exact(&mut self, value: &Value) -> Option<Index> {
        match (&value.0.form, &value.0.operands[..]) {
            (Form::Int(constant), _) => Some(Index::default() + *constant),
            (Form::Var(name), _) if let Some((names, indices)) = self.calls.last() => {
                indices.get(names.iter().position(|own| own == name)?).cloned()
            }
            (form @ (Form::Var(_) | Form::RVar(..)), _) => (self.variable)(form).map(Index::var),
            (Form::Size(size), _) => Some(Index::from_expr(size)),
            (Form::Read { buffer: Buffer::Func(func), element, .. }, indices) => {
                self.followed(*func, *element, indices)
            }
            // `i32(u32(x))` is `x`, even where that is negative.
            (Form::Cast, [operand]) => {
                let inner = operand.behind_cast_to(value.ty());
                // `u32(max(x, 0)) / 3` could be followed, but Halide has no upper bound for it.
                let is_lost =
                    inner.ty().is_uint() && inner.0.ends[1] == End::Open && self.ends(inner)[1] == End::Open;
                let is_kept = !inner.ty().is_float() && !is_lost;
                (is_kept && !ends::is_past_signed(inner.0.ends, value.ty())).then(|| self.index(inner))
            }
            (Form::Apply(Operator::Abs), [operand]) => Some(self.index(operand).abs().max(0)),
            (Form::Apply(Operator::Select), [condition, a, b]) => {
                Some(self.condition(condition).select(&self.index(a), &self.index(b)))
            }
            (Form::Apply(operator), operands)
                if let Some(plain) = expansion(*operator, operands, value.ty()) =>
            {
                Some(self.index(&plain))
            }
            (Form::Apply(Operator::Sub | Operator::Mod), [a, b]) if a.is_same(b) => Some(0.into()),
            // Here only the dividend can bound the result, which the ends of the value know.
            (Form::Apply(Operator::Mod), [_, b]) if b.0.ends.contains(&End::Open) => None,
            (Form::Apply(operator), operands @ [a, _]) if is_own_quotient(*operator, operands) => {
                Some(self.index(a).abs().min(1).max(0))
            }
            (Form::Apply(operator), [a, b]) => arithmetic(*operator, &self.index(a), &self.index(b)),
            _ => None,
        }
    }

    /// The value of an inlined func at those indices.
    fn followed(&mut self, func: FuncId, element: usize, indices: &[Value]) -> Option<Index> {
        let (names, values) = (self.pure_func)(func).filter(|_| (self.is_inlined)(func))?;
        let value = values.get(element).filter(|value| is_small(value))?;
        self.followed_nodes += value.0.nodes;
        if self.followed_nodes > MAX_FOLLOWED_NODES || self.calls.len() >= MAX_FOLLOWED_DEPTH {
            return None;
        }
        self.followed.push(func);
        let indices = indices.iter().map(|index| self.index(index)).collect();
        self.calls.push((names, indices));
        let index = stacker::maybe_grow(1 << 19, 2 << 20, || self.index(value));
        self.calls.pop();
        Some(index)
    }

    /// An index that is not negative exactly where the value is true.
    pub(super) fn condition(&mut self, value: &Value) -> Index {
        match (&value.0.form, &value.0.operands[..]) {
            _ if !is_small(value) => self.unknown([End::Open; 2]),
            _ if let Some(constant) = value.as_number() => Index::from(if constant == 0.0 { -1 } else { 0 }),
            (Form::Apply(Operator::Not), [operand]) => self.condition(operand).not(),
            (Form::Apply(Operator::And), [a, b]) => self.condition(a).min(self.condition(b)),
            (Form::Apply(Operator::Or), [a, b]) => self.condition(a).max(self.condition(b)),
            (Form::Apply(operator), [a, b]) if !a.ty().is_float() && !b.ty().is_float() => {
                comparison(*operator, &self.index(a), &self.index(b))
                    .unwrap_or_else(|| self.unknown([End::Open; 2]))
            }
            _ => self.unknown([End::Open; 2]),
        }
    }

    /// The ends of a value, given which of the funcs that it reads are stored.
    fn ends(&mut self, value: &Value) -> Ends {
        let read = Value::parts(std::iter::once(value)).filter_map(Value::as_func_read);
        let pure: Vec<FuncId> = read.filter(|func| (self.pure_func)(*func).is_some()).collect();
        let stored: Vec<FuncId> = pure.iter().copied().filter(|func| !(self.is_inlined)(*func)).collect();
        self.followed.extend(pure);
        if stored.is_empty() {
            return value.0.ends;
        }
        stored.iter().for_each(|func| self.find_stored_ends(*func));
        self.ends_with(value, |func| stored.contains(&func), false)
    }

    /// Works out what a func's values can be at any point at all, and so for all that it reads.
    fn find_stored_ends(&mut self, func: FuncId) {
        let mut pending = vec![(func, false)];
        while let Some((func, is_ready)) = pending.pop() {
            let Some((_, values)) = (self.pure_func)(func).filter(|_| !self.stored_ends.contains_key(&func))
            else {
                continue;
            };
            if is_ready {
                let ends = values.iter().map(|value| self.ends_with(value, |_| true, true)).collect();
                self.stored_ends.insert(func, ends);
            } else {
                pending.push((func, true));
                pending.extend(
                    Value::parts(values.iter()).filter_map(Value::as_func_read).map(|read| (read, false)),
                );
            }
        }
    }

    fn ends_with(&self, value: &Value, is_stored: impl Fn(FuncId) -> bool, is_anywhere: bool) -> Ends {
        let bounded = value.rewritten(&mut |part, _| {
            let ends = match part.0.form {
                Form::Var(_) if is_anywhere => [End::Open; 2],
                Form::Read { buffer: Buffer::Func(func), element, .. } if is_stored(func) => {
                    *self.stored_ends.get(&func)?.get(element)?
                }
                _ => return None,
            };
            Some(Ok(Value::within(part.ty(), ends)))
        });
        bounded.map_or(ends::of_type(value.ty()), |value| value.0.ends)
    }

    fn unknown(&mut self, [low, high]: Ends) -> Index {
        let id = self.unknowns;
        self.unknowns += 2;
        let constant = |end| match end {
            End::At(value) if f64::abs(value) < 2f64.powi(53) => Some(value as i64),
            _ => None,
        };
        let mut data = Index::data(id, (constant(low), constant(high)));
        if low == End::Somewhere {
            data = data.max(Index::opaque(id));
        }
        if high == End::Somewhere {
            data = data.min(Index::opaque(id + 1));
        }
        data
    }
}

/// A condition on params and sizes, as an index that is not negative exactly where it holds.
pub(super) fn fixed_condition(condition: &Value) -> Index {
    Indexer::new(&|_| None, &|_| None, &|_| false, 0).condition(condition)
}

fn is_small(value: &Value) -> bool {
    value.0.nodes <= MAX_INDEX_NODES && value.0.depth <= MAX_INDEX_DEPTH
}

pub(super) fn arithmetic(operator: Operator, a: &Index, b: &Index) -> Option<Index> {
    let power = || b.as_const().filter(|bits| (0..62).contains(bits)).map(|bits| 1i64 << bits);
    Some(match operator {
        Operator::Add => a + b,
        Operator::Sub => a - b,
        Operator::Mul => a.times(b),
        // Intervals and the prover take a divisor to be positive, so any other is written in terms of its magnitude.
        Operator::Div if b.as_const().is_none() => {
            let quotient = a.divided(b.abs().max(1));
            (b - 1).select(&quotient, &b.select(&0.into(), &-&quotient))
        }
        Operator::Mod if b.as_const().is_none() => a.modulo(b.abs().max(1)),
        Operator::Div => a.divided(b),
        Operator::Mod => a.modulo(b),
        Operator::Min => a.min(b),
        Operator::Max => a.max(b),
        Operator::PROMISE => a.promised_at_most(b),
        Operator::ShiftLeft => a * power()?,
        Operator::ShiftRight => a.divided(power()?),
        Operator::BitAnd => {
            a.modulo(b.as_const()?.checked_add(1).filter(|size| *size > 0 && size.count_ones() == 1)?)
        }
        _ => return None,
    })
}

fn comparison(operator: Operator, a: &Index, b: &Index) -> Option<Index> {
    match operator {
        Operator::Less => Some(b - a - 1),
        Operator::AtMost => Some(b - a),
        Operator::Equal => Some(a.equals(b)),
        _ => None,
    }
}
