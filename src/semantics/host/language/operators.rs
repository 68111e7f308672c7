//! Operators on the host's own values. Integers divide as the host's do: towards zero in C++, and downwards in Python.

use num_integer::Integer;

use crate::schedule::Type;
use crate::semantics::host::machine::HostMachine;
use crate::semantics::host::thing::*;
use crate::syntax::affine_file::{BinaryOp, UnaryOp};
use crate::text::Span;

/// Each operator, with its names as a C++ function and as a Python method.
const OVERLOADS: [(BinaryOp, &str, &str); 16] = [
    (BinaryOp::Add, "+", "add"),
    (BinaryOp::Sub, "-", "sub"),
    (BinaryOp::Mul, "*", "mul"),
    (BinaryOp::Div, "/", "truediv"),
    (BinaryOp::Rem, "%", "mod"),
    (BinaryOp::Shl, "<<", "lshift"),
    (BinaryOp::Shr, ">>", "rshift"),
    (BinaryOp::BitAnd, "&", "and"),
    (BinaryOp::BitOr, "|", "or"),
    (BinaryOp::BitXor, "^", "xor"),
    (BinaryOp::Eq, "==", "eq"),
    (BinaryOp::Ne, "!=", "ne"),
    (BinaryOp::Lt, "<", "lt"),
    (BinaryOp::Le, "<=", "le"),
    (BinaryOp::Gt, ">", "gt"),
    (BinaryOp::Ge, ">=", "ge"),
];

impl<'t> HostMachine<'t> {
    pub(in crate::semantics::host) fn truth(
        &mut self,
        thing: &Thing<'t>,
        span: Span,
    ) -> Result<bool, CauseId> {
        match thing {
            _ if let Some(number) = thing.as_float() => Ok(number != 0.0),
            Thing::Nothing => Ok(false),
            Thing::Text(text) => Ok(!self.is_python() || !text.is_empty()),
            Thing::List(list) => Ok(!self.lists[*list].items.is_empty()),
            Thing::Pointer(_) | Thing::Functions(_) | Thing::Func(_) => Ok(true),
            Thing::Instance(_) if self.is_python() => Ok(true),
            _ => Err(self.cause_of(std::slice::from_ref(thing), span)),
        }
    }

    pub(super) fn unary(&mut self, op: UnaryOp, operand: Passed<'t>, span: Span) -> Thing<'t> {
        let names = if op == UnaryOp::Neg { ["operator-", "__neg__"] } else { ["operator!", "__invert__"] };
        if let Some(result) =
            self.overloaded(names[usize::from(self.is_python())], std::slice::from_ref(&operand), span)
        {
            return result;
        }
        let integer = |value: i64| Passed::new(Thing::int(value), span);
        match (op, &operand.thing) {
            (_, thing) if thing.is_symbolic() => self.halide_unary(op, &operand, span),
            (UnaryOp::Not, thing) => {
                self.truth(thing, span).map_or_else(Thing::Unknown, |truth| Thing::Bool(!truth))
            }
            (UnaryOp::Plus, _) => operand.thing,
            (UnaryOp::Neg, _) => self.binary(BinaryOp::Sub, [integer(0), operand], span),
            // `0x80000000` is unsigned in C++.
            (UnaryOp::BitNot, Thing::Int(value @ 0x8000_0000..=0xffff_ffff, _)) if !self.is_python() => {
                Thing::int(0xffff_ffff - value)
            }
            (UnaryOp::BitNot, _) => self.binary(BinaryOp::Sub, [integer(-1), operand], span),
        }
    }

    pub(in crate::semantics::host) fn binary(
        &mut self,
        op: BinaryOp,
        operands: [Passed<'t>; 2],
        span: Span,
    ) -> Thing<'t> {
        if let Some(result) = self.overloaded_binary(op, "", &operands, span) {
            return result;
        }
        let [a, b] = [&operands[0].thing, &operands[1].thing];
        let is_equality = matches!(op, BinaryOp::Eq | BinaryOp::Ne);
        let is_about_nothing = is_equality && [a, b].iter().any(|own| matches!(own, Thing::Nothing));
        let known = match (a, b) {
            (Thing::Stream, _) => Some(Thing::Stream),
            _ if (a.is_symbolic() || b.is_symbolic()) && !is_about_nothing => {
                Some(self.halide_binary(op, &operands, span))
            }
            _ if is_equality => {
                self.equal(a, b).map(|is_equal| Thing::Bool(is_equal == (op == BinaryOp::Eq)))
            }
            _ if let Some((a, b)) = a.number_type().zip(b.number_type()) => {
                self.arithmetic(op, &operands, joined(a, b), span)
            }
            _ => self.sequence_operator(op, a, b),
        };
        known.unwrap_or_else(|| self.unknown_from(&[a.clone(), b.clone()], span))
    }

    pub(in crate::semantics::host) fn equal(&mut self, a: &Thing<'t>, b: &Thing<'t>) -> Option<bool> {
        let (Thing::List(a), Thing::List(b)) = (a, b) else { return a.equals(b) };
        let (a, b) = (self.items(*a), self.items(*b));
        a.iter().zip(&b).try_fold(a.len() == b.len(), |all, (a, b)| Some(all && a.equals(b)?))
    }

    fn arithmetic(
        &mut self,
        op: BinaryOp,
        [a, b]: &[Passed<'t>; 2],
        ty: Type,
        span: Span,
    ) -> Option<Thing<'t>> {
        let ty = if self.is_python() && op == BinaryOp::Div { Type::Float } else { ty };
        let is_comparison = matches!(op, BinaryOp::Lt | BinaryOp::Le | BinaryOp::Gt | BinaryOp::Ge);
        if let Some(cause) = a.thing.cause().or(b.thing.cause()) {
            return Some(self.opaque_like(cause, if is_comparison { Type::Bool } else { ty }));
        }
        let (x, y) = (a.thing.as_float()?, b.thing.as_float()?);
        let known = match a.thing.as_int().zip(b.thing.as_int()) {
            _ if is_comparison => Some(Thing::Bool(match op {
                BinaryOp::Lt => x < y,
                BinaryOp::Le => x <= y,
                BinaryOp::Gt => x > y,
                _ => x >= y,
            })),
            Some((x, y)) if !ty.is_float() => {
                integer_arithmetic(op, x, y, self.is_python()).map(|value| Thing::Int(value, ty))
            }
            _ => float_arithmetic(op, x, y).map(|value| Thing::Float(value, ty)),
        };
        Some(known.unwrap_or_else(|| self.opaque(span, ty)))
    }

    /// The program's own `operator+` or `__add__`, if an operand is an instance. `suffix` is `=` for `+=`.
    fn overloaded_binary(
        &mut self,
        op: BinaryOp,
        suffix: &str,
        operands: &[Passed<'t>; 2],
        span: Span,
    ) -> Option<Thing<'t>> {
        let is_instance = |operand: &Passed<'t>| matches!(operand.thing, Thing::Instance(_));
        let (_, symbol, method) =
            OVERLOADS.into_iter().find(|(own, ..)| *own == op && operands.iter().any(is_instance))?;
        if !self.is_python() {
            return self.overloaded(&format!("operator{symbol}{suffix}"), operands, span);
        }
        let swapped = [operands[1].clone(), operands[0].clone()];
        let direct = self.overloaded(
            &format!("__{}{method}__", if suffix.is_empty() { "" } else { "i" }),
            operands,
            span,
        );
        direct.or_else(|| {
            if suffix.is_empty() { self.overloaded(&format!("__r{method}__"), &swapped, span) } else { None }
        })
    }

    pub(super) fn overloaded_assignment(
        &mut self,
        op: Option<BinaryOp>,
        operands: &[Passed<'t>; 2],
        span: Span,
    ) -> Option<Thing<'t>> {
        match op {
            _ if !matches!(operands[0].thing, Thing::Instance(_)) => None,
            Some(op) => self.overloaded_binary(op, "=", operands, span),
            None => self.overloaded("operator=", operands, span),
        }
    }

    /// Calls the method of that name of the first operand, or else the function of that name that fits them all.
    fn overloaded(&mut self, name: &str, operands: &[Passed<'t>], span: Span) -> Option<Thing<'t>> {
        operands.iter().find(|operand| matches!(operand.thing, Thing::Instance(_)))?;
        let method =
            if let Thing::Instance(scope) = operands[0].thing { self.own_member(scope, name) } else { None };
        for (found, arguments) in [(method, &operands[1..]), (self.lookup(name), operands)] {
            if let Some(Thing::Functions(overloads)) = found.map(|found| self.value_of(found))
                && let Some((closure, _)) = self.best_overload(&overloads, arguments)
            {
                return Some(self.call_closure(&closure, arguments, span));
            }
        }
        None
    }
}

/// The type that C++ computes in.
fn joined(a: Type, b: Type) -> Type {
    match (a, b) {
        (Type::Double, _) | (_, Type::Double) => Type::Double,
        _ if a.is_float() || b.is_float() => Type::Float,
        _ if a.bits().max(b.bits()) > 32 => Type::Int(64),
        _ => Type::INDEX,
    }
}

/// `None` where it overflows 64 bits or divides by zero.
fn integer_arithmetic(op: BinaryOp, a: i64, b: i64, rounds_down: bool) -> Option<i64> {
    let power = || 2i64.checked_pow(u32::try_from(b).ok()?);
    match op {
        BinaryOp::Add => a.checked_add(b),
        BinaryOp::Sub => a.checked_sub(b),
        BinaryOp::Mul => a.checked_mul(b),
        BinaryOp::Div => a.checked_div(b),
        BinaryOp::FloorDiv => a.checked_div(b).map(|_| Integer::div_floor(&a, &b)),
        BinaryOp::Rem => a.checked_rem(b).map(|rest| if rounds_down { a.mod_floor(&b) } else { rest }),
        BinaryOp::Shl => a.checked_mul(power()?),
        BinaryOp::Shr => Some(Integer::div_floor(&a, &power()?)),
        BinaryOp::BitAnd => Some(a & b),
        BinaryOp::BitOr => Some(a | b),
        BinaryOp::BitXor => Some(a ^ b),
        _ => None,
    }
}

fn float_arithmetic(op: BinaryOp, a: f64, b: f64) -> Option<f64> {
    Some(match op {
        BinaryOp::Add => a + b,
        BinaryOp::Sub => a - b,
        BinaryOp::Mul => a * b,
        BinaryOp::Div => a / b,
        BinaryOp::FloorDiv => (a / b).floor(),
        BinaryOp::Rem => a - (a / b).floor() * b,
        _ => return None,
    })
}
