//! Reads a value as an index or a condition. What is not integer arithmetic becomes unknown data within its bounds.

use super::index::{Index, VarId};
use super::value::{End, Form, Operator, Type, Value};

/// Larger values are not looked into, so that shared parts cannot multiply the work.
const MAX_INDEX_NODES: usize = 2000;
const MAX_INDEX_DEPTH: usize = 100;

pub(super) struct Indexer<'a> {
    /// The number of each variable of the stage.
    pub(super) variable: &'a dyn Fn(&Form) -> Option<VarId>,
    /// How many unknowns the pipeline has so far.
    pub(super) unknowns: usize,
}

impl Indexer<'_> {
    pub(super) fn index(&mut self, value: &Value) -> Index {
        let fits = |index: &Index| {
            let (least, most) = index.range();
            value
                .ty()
                .range()
                .is_none_or(|(low, high)| least >= Some(low) && most.is_some_and(|most| most <= high))
        };
        let is_integer = matches!(value.ty(), Type::Int(_) | Type::UInt(_));
        let exact = (is_integer && is_small(value)).then(|| self.exact(value)).flatten();
        exact.filter(fits).unwrap_or_else(|| self.unknown(value.0.ends))
    }

    fn exact(&mut self, value: &Value) -> Option<Index> {
        match (&value.0.form, &value.0.operands[..]) {
            (Form::Int(constant), _) => Some(Index::default() + *constant),
            (form @ (Form::Var(_) | Form::RVar(..)), _) => (self.variable)(form).map(Index::var),
            (Form::Size(size), _) => Some(Index::from_expr(size)),
            (Form::Cast, [operand]) if operand.ty() != Type::Float => Some(self.index(operand)),
            (Form::Apply(Operator::Abs), [operand]) => Some(self.index(operand).abs()),
            (Form::Apply(Operator::Select), [condition, a, b]) => {
                Some(self.condition(condition).select(&self.index(a), &self.index(b)))
            }
            (Form::Apply(operator), [a, b]) => arithmetic(*operator, &self.index(a), &self.index(b)),
            _ => None,
        }
    }

    /// An index that is not negative exactly where the value is true.
    pub(super) fn condition(&mut self, value: &Value) -> Index {
        match (&value.0.form, &value.0.operands[..]) {
            _ if !is_small(value) => self.unknown([End::Open; 2]),
            (Form::Int(constant), _) => Index::from(if *constant == 0 { -1 } else { 0 }),
            (Form::Apply(Operator::Not), [operand]) => self.condition(operand).not(),
            (Form::Apply(Operator::And), [a, b]) => self.condition(a).min(self.condition(b)),
            (Form::Apply(Operator::Or), [a, b]) => self.condition(a).max(self.condition(b)),
            (Form::Apply(operator), [a, b]) if a.ty() != Type::Float && b.ty() != Type::Float => {
                comparison(*operator, &self.index(a), &self.index(b))
                    .unwrap_or_else(|| self.unknown([End::Open; 2]))
            }
            _ => self.unknown([End::Open; 2]),
        }
    }

    fn unknown(&mut self, [low, high]: [End; 2]) -> Index {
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

fn is_small(value: &Value) -> bool {
    value.0.nodes <= MAX_INDEX_NODES && value.0.depth <= MAX_INDEX_DEPTH
}

fn arithmetic(operator: Operator, a: &Index, b: &Index) -> Option<Index> {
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
