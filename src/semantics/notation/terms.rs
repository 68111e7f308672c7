//! The affine expression, or the constraints, that a term of another notation stands for.

use std::cell::Cell;

use itertools::Itertools;

use super::integers::{IntegerType, Integers, floored, indicator, is_cuda_index};
use crate::affine::{self, Constraint, Expr, Op, Set};
use crate::semantics::diagnostic::{Code, Diagnostic};
use crate::semantics::literal::{Stop, at};
use crate::semantics::spelling::{closest, suggesting};
use crate::syntax::affine_file::{BinaryOp, UnaryOp};
use crate::syntax::notation::{Notation, Term, TermKind, Word};

type Reading<T> = Result<T, Stop>;

/// In one chain. isl's `a, b < c, d` is four.
const MAX_COMPARISONS: usize = 4096;
const MAX_STEPS: usize = 1 << 18;

/// The names in force, and what each stands for. A later one hides an earlier one.
pub(super) struct TermScope<'a> {
    pub(super) notation: Notation,
    pub(super) names: Vec<(&'a str, Expr)>,
    /// What is known of the inputs before any term is read.
    pub(super) domain: Set,
    /// How many terms have been read. A chain of comparisons reads its middle twice, so nested ones double that each time.
    pub(super) steps: Cell<usize>,
}

/// An unsigned value is kept before it wraps, so `threadIdx.x - 1` is -1 until it is divided or compared.
#[derive(Clone)]
struct Typed(Expr, IntegerType);

fn not_affine(term: &Term<'_>, what: &str) -> Stop {
    Stop::new(Code::NotAffine, term.span, format!("{what} is not quasi-affine"))
}

/// Whether Python's `and` or `or` joins only conditions, so that it gives `True` or `False` and not an operand.
fn is_truth(term: &Term<'_>) -> bool {
    let mut pending = vec![term];
    while let Some(own) = pending.pop() {
        match &own.without_parens().kind {
            TermKind::Binary(BinaryOp::And | BinaryOp::Or, left, right) => {
                pending.extend([&**left, &**right])
            }
            TermKind::Binary(op, ..) if op.is_comparison() => {}
            TermKind::Unary(UnaryOp::Not, _) => {}
            _ => return false,
        }
    }
    true
}

impl<'a> TermScope<'a> {
    pub(super) fn lookup(&self, name: &str) -> Option<&Expr> {
        self.names.iter().rfind(|(known, _)| *known == name).map(|(_, value)| value)
    }

    pub(super) fn expr(&self, term: &Term<'_>) -> Reading<Expr> {
        Ok(self.typed(term)?.0)
    }

    fn typed(&self, term: &Term<'_>) -> Reading<Typed> {
        if self.steps.replace(self.steps.get() + 1) > MAX_STEPS {
            return Err(at(term.span)(affine::Error::Limit {
                what: "steps in reading a text",
                most: MAX_STEPS,
            }));
        }
        stacker::maybe_grow(256 << 10, 2 << 20, || self.typed_kind(term))
    }

    fn typed_kind(&self, term: &Term<'_>) -> Reading<Typed> {
        let plain = |expr: affine::Result<Expr>| Ok(Typed(expr.map_err(at(term.span))?, IntegerType::Int));
        match &term.kind {
            TermKind::Number(text) => self.number(term, text),
            TermKind::Name(text) => self.name(Word { text, span: term.span }),
            TermKind::Paren(inner) | TermKind::Unary(UnaryOp::Plus, inner) => self.typed(inner),
            TermKind::Unary(op @ (UnaryOp::Neg | UnaryOp::BitNot), inner) => {
                let Typed(expr, ty) = self.typed(inner)?;
                let result = if *op == UnaryOp::Neg { expr.negated() } else { Expr::Const(-1).minus(expr) };
                Ok(Typed(result.map_err(at(term.span))?, ty))
            }
            TermKind::Binary(BinaryOp::And | BinaryOp::Or, ..)
                if self.notation != Notation::C && !is_truth(term) =>
            {
                Err(not_affine(term, "the value of `and` or `or`"))
            }
            TermKind::Binary(op, left, right)
                if !op.is_comparison() && !matches!(op, BinaryOp::And | BinaryOp::Or) =>
            {
                self.binary(term, *op, left, right)
            }
            TermKind::Binary(..) | TermKind::Unary(..) => plain(indicator(&self.constraints(term)?)),
            TermKind::Power(base, exponent) => {
                match (self.expr(base)?, self.expr(exponent)?.as_const().map(u32::try_from)) {
                    (Expr::Const(base), Some(Ok(exponent))) => {
                        plain(base.checked_pow(exponent).map(Expr::Const).ok_or(affine::Error::Overflow))
                    }
                    (size, Some(Ok(exponent @ ..64))) if !size.has_dims() => {
                        plain((0..exponent).try_fold(Expr::Const(1), |power, _| power.times(&size)))
                    }
                    _ => Err(not_affine(term, "this power")),
                }
            }
            TermKind::Conditional(parts) => self.conditional(term, parts),
            TermKind::Call(name, arguments) => self.call(term, *name, arguments),
            TermKind::Cast(words, value) => self.cast(term, words, value),
            TermKind::Subscript(_) => Err(not_affine(term, "an element of an array")),
            TermKind::List(_) | TermKind::Exists(..) => {
                Err(Stop::new(Code::Type, term.span, "expected one integer here"))
            }
        }
    }

    fn number(&self, term: &Term<'_>, text: &str) -> Reading<Typed> {
        let text = text.to_ascii_lowercase().replace(['_', '\''], "");
        let digits = if self.notation == Notation::C { text.trim_end_matches(['u', 'l']) } else { &text };
        let (radix, digits, suffix) = match digits.split_at_checked(2) {
            Some(("0x", rest)) => (16, rest, &text[digits.len()..]),
            Some(("0b", rest)) => (2, rest, &text[digits.len()..]),
            Some(("0o", rest)) => (8, rest, &text[digits.len()..]),
            _ => (
                if self.notation == Notation::C && digits.starts_with('0') { 8 } else { 10 },
                digits,
                &text[digits.len()..],
            ),
        };
        if digits.is_empty() || !digits.chars().all(|digit| digit.is_digit(radix)) {
            return Err(Stop::new(Code::Type, term.span, "this is no integer, and an index has to be one"));
        }
        let value = i64::from_str_radix(digits, radix).map_err(|_| at(term.span)(affine::Error::Overflow))?;
        // C gives a constant the first type that holds it, and lets `0xffffffff` be unsigned.
        let (fits_int, fits_unsigned) = (i32::try_from(value).is_ok(), u32::try_from(value).is_ok());
        let is_unsigned =
            suffix.contains('u') || radix != 10 && !fits_int && fits_unsigned && !suffix.contains('l');
        let is_long = suffix.contains('l') || !if is_unsigned { fits_unsigned } else { fits_int };
        let ty = if self.notation == Notation::C {
            IntegerType::of(is_unsigned, is_long)
        } else {
            IntegerType::Int
        };
        Ok(Typed(Expr::Const(value), ty))
    }

    fn name(&self, name: Word<'_>) -> Reading<Typed> {
        let Some(value) = self.lookup(name.text) else {
            let message = format!("`{}` is neither an input of this map nor a param", name.text);
            let meant = closest(name.text, self.names.iter().map(|(known, _)| *known));
            return Err(suggesting(Diagnostic::new(Code::UndefinedName, name.span, message), meant).into());
        };
        Ok(Typed(
            value.clone(),
            IntegerType::of(self.notation == Notation::C && is_cuda_index(name.text), false),
        ))
    }

    /// The number that a value is as an operand of the type `to`: the `unsigned` -1 is 4294967295.
    fn exact(&self, term: &Term<'_>, Typed(expr, from): Typed, to: IntegerType) -> Reading<Expr> {
        let is_signed = |ty| matches!(ty, IntegerType::Int | IntegerType::Long);
        let (integers, is_narrow) =
            (Integers(&self.domain), from == IntegerType::Unsigned || to == IntegerType::Unsigned);
        if is_signed(from) && is_signed(to)
            || integers.is_non_negative(&expr) && !(is_narrow && integers.is_meant_to_pass(&expr, 1 << 32))
        {
            return Ok(expr);
        }
        if is_narrow {
            return expr.modulo(1_i64 << 32).map_err(at(term.span));
        }
        let message =
            "this unsigned 64-bit value may wrap, which is beyond 64 signed bits: cast it to `long`";
        Err(Stop::new(Code::Overflow, term.span, message))
    }

    /// Both operands, as numbers of their common type.
    fn exact_pair(&self, left: &Term<'_>, right: &Term<'_>) -> Reading<(Expr, Expr, IntegerType)> {
        let (a, b) = (self.typed(left)?, self.typed(right)?);
        let ty = a.1.max(b.1);
        Ok((self.exact(left, a, ty)?, self.exact(right, b, ty)?, ty))
    }

    /// A value on its way into the type `to`. Only an `unsigned` that gets wider has to wrap first.
    fn converted(&self, term: &Term<'_>, value: Typed, to: IntegerType) -> Reading<Expr> {
        if value.1 == IntegerType::Unsigned && to > value.1 {
            self.exact(term, value, to)
        } else {
            Ok(value.0)
        }
    }

    fn cast(&self, term: &Term<'_>, words: &[&str], value: &Term<'_>) -> Reading<Typed> {
        let to = IntegerType::named(words)
            .ok_or_else(|| not_affine(term, &format!("a cast to `{}`", words.join(" "))))?;
        let Typed(expr, from) = self.typed(value)?;
        if to == IntegerType::Int && from != to && Integers(&self.domain).is_meant_to_pass(&expr, 1 << 31) {
            let wrapped = expr.plus(1_i64 << 31).and_then(|own| own.modulo(1_i64 << 32)?.minus(1_i64 << 31));
            return Ok(Typed(wrapped.map_err(at(term.span))?, to));
        }
        Ok(Typed(self.converted(value, Typed(expr, from), to)?, to))
    }

    fn binary(&self, term: &Term<'_>, op: BinaryOp, left: &Term<'_>, right: &Term<'_>) -> Reading<Typed> {
        let (integers, is_c) = (Integers(&self.domain), self.notation == Notation::C);
        let division = if matches!(op, BinaryOp::Rem | BinaryOp::Mod) { Op::Mod } else { Op::FloorDiv };
        let (result, ty) = match op {
            BinaryOp::Div if !is_c => {
                return Err(not_affine(term, "a true division outside `floor(...)` and `ceil(...)`"));
            }
            // isl reads `i -3 mod 4` as `i + (-3) mod 4`, and `i - 3 mod 4` as `i - (3 mod 4)`.
            BinaryOp::Mod | BinaryOp::FloorDiv
                if self.notation == Notation::Isl && matches!(left.kind, TermKind::Number(_)) =>
            {
                return Err(Stop::new(
                    Code::Syntax,
                    term.span,
                    "in isl this applies to the number alone: add brackets",
                ));
            }
            BinaryOp::Div | BinaryOp::Rem | BinaryOp::FloorDiv | BinaryOp::Mod => {
                let (a, b, ty) = self.exact_pair(left, right)?;
                (if is_c { integers.truncated(division, &a, &b) } else { floored(division, &a, &b) }, ty)
            }
            BinaryOp::Shl | BinaryOp::Shr => {
                let Some(shift @ 0..63) = self.expr(right)?.as_const() else {
                    return Err(not_affine(term, "a shift by anything but a constant from 0 to 62"));
                };
                let (value, power) = (self.typed(left)?, 1_i64 << shift);
                let ty = value.1;
                (
                    if op == BinaryOp::Shl {
                        value.0.times(power)
                    } else {
                        self.exact(left, value, ty)?.floordiv(power)
                    },
                    ty,
                )
            }
            _ => {
                let (a, b) = (self.typed(left)?, self.typed(right)?);
                let ty = a.1.max(b.1);
                let (a, b) = (self.converted(left, a, ty)?, self.converted(right, b, ty)?);
                let result = match op {
                    BinaryOp::Add => a.plus(b),
                    BinaryOp::Sub => a.minus(b),
                    BinaryOp::CeilDiv => Expr::affine(Op::CeilDiv, a, b),
                    BinaryOp::BitAnd => integers.and(&a, &b),
                    BinaryOp::BitOr => integers.or(&a, &b),
                    BinaryOp::BitXor => Expr::binary(Op::Xor, a, b),
                    _ => Expr::affine(Op::Mul, a, b),
                };
                (result, ty)
            }
        };
        Ok(Typed(result.map_err(|error| refused(term, error))?, ty))
    }

    /// `a < b ? a : b` is a `min`, and a choice between values that differ by a size is a product with 0 or 1.
    fn conditional(&self, term: &Term<'_>, [condition, then, otherwise]: &[Term<'_>; 3]) -> Reading<Typed> {
        let (a, b, ty) = self.exact_pair(then, otherwise)?;
        let holds = self.constraints(condition)?;
        let compares = |less: &Expr, more: &Expr| {
            [Constraint::less(less, more), Constraint::at_most(less, more)]
                .into_iter()
                .flatten()
                .any(|one| holds == [one])
        };
        let result = match a
            .minus(&b)
            .map(|step| crate::solve::Solver::default().simplify_expr(&step, &self.domain))
        {
            _ if compares(&a, &b) => a.min(b),
            _ if compares(&b, &a) => a.max(b),
            Ok(step) if !step.has_dims() => indicator(&holds).and_then(|chosen| chosen.times(step)?.plus(b)),
            _ => {
                return Err(not_affine(
                    term,
                    "a choice between two values with dims, other than a `min` or `max`,",
                ));
            }
        };
        Ok(Typed(result.map_err(at(term.span))?, ty))
    }

    fn call(&self, term: &Term<'_>, name: Word<'_>, arguments: &[Term<'_>]) -> Reading<Typed> {
        let function = name.text.rsplit(['.', ':']).next().unwrap_or_default();
        let (is_python, is_isl) = (self.notation == Notation::Python, self.notation == Notation::Isl);
        let two = |op: Op, a, b| Ok::<_, Stop>(floored(op, &self.expr(a)?, &self.expr(b)?));
        let truncated = |op: Op, a, b| {
            Ok::<_, Stop>(Integers(&self.domain).truncated(op, &self.expr(a)?, &self.expr(b)?))
        };
        let result = match (function, arguments) {
            ("min" | "max", _)
                if is_python
                    && ["torch.", "tl.", "np."].iter().any(|module| name.text.starts_with(module)) =>
            {
                return Err(not_affine(term, "a reduction along an axis"));
            }
            ("min" | "Min" | "minimum" | "max" | "Max" | "maximum", [_, _, ..]) => {
                let op = if function.to_ascii_lowercase().starts_with("min") { Op::Min } else { Op::Max };
                let values: Vec<Typed> =
                    arguments.iter().map(|argument| self.typed(argument)).try_collect()?;
                let ty = values.iter().map(|value| value.1).max().unwrap_or(IntegerType::Int);
                let mut values =
                    values.into_iter().zip(arguments).map(|(value, term)| self.exact(term, value, ty));
                let first = values.next().unwrap_or(Ok(Expr::Const(0)))?;
                let result = values.try_fold(first, |a, b| Expr::binary(op, a, b?).map_err(at(term.span)))?;
                return Ok(Typed(result, ty));
            }
            (_, [value]) if self.notation == Notation::C && IntegerType::named(&[function]).is_some() => {
                return self.cast(term, &[function], value);
            }
            ("abs" | "Abs", [value]) => self.expr(value).map(|value| value.max(value.negated()?))?,
            ("floor" | "ceil" | "ceiling", [value]) if is_python || is_isl => {
                let (numerator, denominator) = self.fraction(value)?;
                floored(
                    if function == "floor" { Op::FloorDiv } else { Op::CeilDiv },
                    &numerator,
                    &denominator,
                )
            }
            ("floord", [a, b]) if is_isl => two(Op::FloorDiv, a, b)?,
            ("ceild", [a, b]) if is_isl => two(Op::CeilDiv, a, b)?,
            ("FloorDiv" | "CleanDiv" | "floordiv", [a, b]) if is_python => two(Op::FloorDiv, a, b)?,
            ("CeilDiv" | "cdiv" | "ceildiv", [a, b]) if is_python => two(Op::CeilDiv, a, b)?,
            ("Mod" | "PythonMod" | "floormod", [a, b]) if is_python => two(Op::Mod, a, b)?,
            ("truncdiv", [a, b]) if is_python => truncated(Op::FloorDiv, a, b)?,
            ("truncmod", [a, b]) if is_python => truncated(Op::Mod, a, b)?,
            ("ModularIndexing", [a, b, modulus]) if is_python => {
                let modulus = self.expr(modulus)?;
                two(Op::FloorDiv, a, b)?.and_then(|quotient| floored(Op::Mod, &quotient, &modulus))
            }
            _ => {
                let given = affine::counted(arguments.len(), "argument");
                let message =
                    format!("`{}` with {given} is not a quasi-affine function that is known here", name.text);
                return Err(Stop::new(Code::NotAffine, name.span, message));
            }
        };
        Ok(Typed(result.map_err(|error| refused(term, error))?, IntegerType::Int))
    }

    /// A numerator and a denominator, for where `/` is a true division: `i/2 + j/3` is `(3i + 2j) / 6`.
    pub(super) fn fraction(&self, term: &Term<'_>) -> Reading<(Expr, Expr)> {
        use BinaryOp::{Add, Div, Mul, Sub};
        let of = |term| stacker::maybe_grow(256 << 10, 2 << 20, || self.fraction(term));
        let times = |a: &Expr, b: &Expr| {
            Expr::affine(Op::Mul, a.clone(), b.clone()).map_err(|error| refused(term, error))
        };
        match &term.without_parens().kind {
            TermKind::Unary(UnaryOp::Neg, inner) => {
                let (numerator, denominator) = of(inner)?;
                Ok((times(&numerator, &Expr::Const(-1))?, denominator))
            }
            TermKind::Binary(op @ (Add | Sub | Mul | Div), left, right) => {
                let ((a, b), (c, d)) = (of(left)?, of(right)?);
                let (numerator, denominator) = match op {
                    Add => (times(&a, &d)?.plus(times(&c, &b)?).map_err(at(term.span))?, times(&b, &d)?),
                    Sub => (times(&a, &d)?.minus(times(&c, &b)?).map_err(at(term.span))?, times(&b, &d)?),
                    Mul => (times(&a, &c)?, times(&b, &d)?),
                    _ => (times(&a, &d)?, times(&b, &c)?),
                };
                match denominator.as_const() {
                    Some(0) => Err(at(right.span)(affine::Error::BadDivisor(0))),
                    Some(..0) => {
                        Ok((times(&numerator, &Expr::Const(-1))?, times(&denominator, &Expr::Const(-1))?))
                    }
                    _ => Ok((numerator, denominator)),
                }
            }
            _ => Ok((self.expr(term)?, Expr::Const(1))),
        }
    }

    /// The constraints that all hold exactly where a condition does.
    pub(super) fn constraints(&self, term: &Term<'_>) -> Reading<Vec<Constraint>> {
        let of = |term| stacker::maybe_grow(256 << 10, 2 << 20, || self.constraints(term));
        let one = |term| Constraint::all(&of(term)?).map_err(at(term.span));
        let single = |constraint: affine::Result<Constraint>| Ok(vec![constraint.map_err(at(term.span))?]);
        match &term.without_parens().kind {
            TermKind::Binary(BinaryOp::And, left, right) => Ok([of(left)?, of(right)?].concat()),
            TermKind::Binary(BinaryOp::Or, left, right) => single(one(left)?.or(&one(right)?)),
            TermKind::Unary(UnaryOp::Not, inner) => single(one(inner)?.negated()),
            TermKind::Binary(op, left, right) if op.is_comparison() => {
                // Outside C, `a <= b < c` is two comparisons.
                let (mut all, left) = match &left.kind {
                    TermKind::Binary(earlier, _, middle)
                        if earlier.is_comparison() && self.notation != Notation::C =>
                    {
                        (of(left)?, middle)
                    }
                    _ => (Vec::new(), left),
                };
                for (left, right) in self.sides(left).iter().cartesian_product(self.sides(right)) {
                    all.push(self.comparison(term, *op, left, right)?);
                    if all.len() > MAX_COMPARISONS {
                        return Err(at(term.span)(affine::Error::Limit {
                            what: "comparisons",
                            most: MAX_COMPARISONS,
                        }));
                    }
                }
                Ok(all)
            }
            TermKind::Name("true") if self.notation == Notation::Isl => Ok(Vec::new()),
            TermKind::Name("false") if self.notation == Notation::Isl => {
                single(Constraint::at_least(&Expr::Const(0), 1))
            }
            TermKind::Exists(..) => Err(not_affine(term, "an `exists` under `or` or `not`")),
            _ if self.notation == Notation::Isl => {
                Err(Stop::new(Code::Type, term.span, "expected a comparison"))
            }
            _ => {
                let value = self.typed(term)?;
                let value = self.exact(term, value.clone(), value.1)?;
                single(Constraint::equal(&value, 0).and_then(|is_zero| is_zero.negated()))
            }
        }
    }

    fn sides<'t, 'b>(&self, side: &'t Term<'b>) -> &'t [Term<'b>] {
        match &side.kind {
            TermKind::List(items) if self.notation == Notation::Isl => items,
            _ => std::slice::from_ref(side),
        }
    }

    fn comparison(
        &self,
        term: &Term<'_>,
        op: BinaryOp,
        left: &Term<'_>,
        right: &Term<'_>,
    ) -> Reading<Constraint> {
        let (a, b) = if self.notation == Notation::Isl {
            let ((a, b), (c, d)) = (self.constant_fraction(left)?, self.constant_fraction(right)?);
            (a.times(d).map_err(at(term.span))?, c.times(b).map_err(at(term.span))?)
        } else {
            self.exact_pair(left, right).map(|(a, b, _)| (a, b))?
        };
        let constraint = match op {
            BinaryOp::Lt => Constraint::less(&a, b),
            BinaryOp::Le => Constraint::at_most(&a, b),
            BinaryOp::Gt => Constraint::less(&b, a),
            BinaryOp::Ge => Constraint::at_most(&b, a),
            BinaryOp::Eq => Constraint::equal(&a, b),
            _ => Constraint::equal(&a, b).and_then(|equal| equal.negated()),
        };
        constraint.map_err(at(term.span))
    }

    pub(super) fn constant_fraction(&self, term: &Term<'_>) -> Reading<(Expr, i64)> {
        let (numerator, denominator) = self.fraction(term)?;
        Ok((
            numerator,
            denominator
                .as_const()
                .ok_or_else(|| not_affine(term, "a fraction with a variable below the line"))?,
        ))
    }
}

/// In these notations a name is a dim unless it is a param, so that is the way out.
fn refused(term: &Term<'_>, error: affine::Error) -> Stop {
    let what = match error {
        affine::Error::ProductOfDims => "a product of two dims",
        affine::Error::DimInDivisor => "a divisor with a dim in it",
        _ => return at(term.span)(error),
    };
    Stop::new(
        Code::NotAffine,
        term.span,
        format!("{what} is not quasi-affine; if one is a size, declare it with `param`"),
    )
}
