//! What an update does to the old value, and which of its variables are free of dependences.

use rustc_hash::FxHashSet;

use super::definition::{Definition, Role, touched};
use super::index::{Index, Interval, VarId};
use super::value::Form;
use super::{Buffer, FuncId, Operator, StageId, Type, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Combination {
    /// Reads neither the func nor a reduction variable, so every store to an element is the same.
    Constant,
    /// Does not read the func, so the last store wins.
    Overwrite,
    /// Commutative, associative and harmless to repeat, as `max` is.
    Idempotent,
    /// Commutative and associative, as `+=` is.
    Commutative,
    /// Its iterations commute, as those of `-=` do, though its operator does not.
    Subtractive,
    Ordered,
}

impl Combination {
    /// Whether Halide lets reduction variables change places, or run atomically.
    pub(super) fn halide_may_reorder(self) -> bool {
        matches!(self, Combination::Constant | Combination::Idempotent | Combination::Commutative)
    }

    pub(super) fn depends_on_order(self) -> bool {
        matches!(self, Combination::Overwrite | Combination::Ordered)
    }

    pub(super) fn overwrites(self) -> bool {
        matches!(self, Combination::Constant | Combination::Overwrite)
    }

    pub(super) fn may_repeat(self) -> bool {
        self.overwrites() || self == Combination::Idempotent
    }
}

pub(super) fn combination(stage: StageId, left: &[Value], values: &[Value]) -> Combination {
    let func = stage.func;
    if stage.stage == 0 {
        return Combination::Constant;
    }
    if left.iter().any(|index| reads(index, func)) {
        return Combination::Ordered;
    }
    if !values.iter().any(|value| reads(value, func)) {
        let varies = Value::parts(values.iter()).any(|part| matches!(part.0.form, Form::RVar(..)));
        return if varies { Combination::Overwrite } else { Combination::Constant };
    }
    let elements = values.iter().enumerate().map(|(element, value)| {
        let is_old = |part: &Value| {
            matches!(part.0.form, Form::Read { buffer, element: read, .. } if buffer == Buffer::Func(func) && read == element)
                && part.0.operands.iter().zip(left).all(|(a, b)| are_same(a, b))
        };
        combination_of(value, func, &is_old)
    });
    elements.max_by_key(|combination| *combination as u8).unwrap_or(Combination::Ordered)
}

/// Follows the one path from the value down to the old value, which has to pass a single kind of operator.
fn combination_of(mut value: &Value, func: FuncId, is_old: &dyn Fn(&Value) -> bool) -> Combination {
    let (mut family, mut adds_something) = (None, false);
    while !is_old(value) {
        let (operator, operands) = match (&value.0.form, &value.0.operands[..]) {
            (Form::Cast, [operand]) if operand.ty() == value.ty() => {
                value = operand;
                continue;
            }
            (Form::Apply(operator), [a, b]) => (*operator, [a, b]),
            _ => return Combination::Ordered,
        };
        let own_family = if operator == Operator::Sub { Operator::Add } else { operator };
        value = match operands.map(|operand| reads(operand, func)) {
            _ if family.replace(own_family).is_some_and(|other| other != own_family) => {
                return Combination::Ordered;
            }
            [true, false] => operands[0],
            [false, true] if operator != Operator::Sub => operands[1],
            _ => return Combination::Ordered,
        };
        adds_something |= operator == Operator::Add;
    }
    match family {
        Some(Operator::Add) if !adds_something => Combination::Subtractive,
        Some(Operator::Function("saturating_add")) if matches!(value.ty(), Type::UInt(_)) => {
            Combination::Commutative
        }
        Some(Operator::Add | Operator::Mul) => Combination::Commutative,
        Some(Operator::BitXor) => Combination::Subtractive,
        None
        | Some(
            Operator::Min | Operator::Max | Operator::And | Operator::Or | Operator::BitAnd | Operator::BitOr,
        ) => Combination::Idempotent,
        Some(_) => Combination::Ordered,
    }
}

fn reads(value: &Value, func: FuncId) -> bool {
    let is_read =
        |part: &Value| matches!(part.0.form, Form::Read { buffer, .. } if buffer == Buffer::Func(func));
    Value::parts(std::iter::once(value)).any(is_read)
}

fn are_same(a: &Value, b: &Value) -> bool {
    let (mut pending, mut seen) = (vec![(a, b)], FxHashSet::default());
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

/// Marks the reduction variables whose iterations Halide can tell apart.
pub(super) fn mark_pure_variables(definition: &mut Definition, func: FuncId) {
    for var in definition.reductions() {
        let verdict = is_pure(definition, func, var);
        if let Role::Reduction { is_pure, .. } = &mut definition.variables[var].role {
            *is_pure = verdict;
        }
    }
}

fn is_pure(definition: &Definition, func: FuncId, var: VarId) -> bool {
    let range = |(position, role): (usize, &Role)| match role {
        Role::Reduction { range, .. } => range.clone(),
        Role::Pure(_) => Interval::point(Index::var(position)),
    };
    let ranges: Vec<Interval> = definition.variables.iter().map(|v| &v.role).enumerate().map(range).collect();
    let is_own = |index: &Index| {
        let is_fixed =
            |rest: &Index| rest.is_known() && !definition.reductions().any(|other| rest.mentions(other));
        index.linear_in(var).is_some_and(|(_, rest)| is_fixed(&rest))
    };
    let stored = touched(&definition.site, &ranges);
    let never_meets = |other: &[Index]| {
        let repeats = definition.site.iter().zip(other).any(|(own, other)| own == other && is_own(own));
        let apart =
            |(a, b): (&Interval, Interval)| (&a.min - &b.max - 1).max(&b.min - &a.max - 1).is_non_negative();
        repeats || stored.iter().zip(touched(other, &ranges)).any(apart)
    };
    ranges[var].extent().as_const() == Some(1)
        || (never_meets(&definition.site)
            && definition.reads_of(Buffer::Func(func)).all(|read| never_meets(&read.index)))
}
