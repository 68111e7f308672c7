//! What an update does to the old value, which decides whether its iterations may change places or run twice.
//!
//! `f(x) += g(r)` is commutative, `f(x) = max(f(x), g(r))` may also be repeated, and `f(x) = f(x) * 3 + g(r)` is ordered.

use rustc_hash::FxHashMap;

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
    /// Its iterations commute, as those of `-=` do, though Halide does not see that.
    OrderFree,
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
    let at_site = |part: &Value| part.0.operands.iter().zip(left).all(|(a, b)| a.is_same(b));
    let elements = values.iter().enumerate().map(|(element, value)| {
        let mut old_type = Type::INDEX;
        let whole =
            value.folded(&mut FxHashMap::default(), &mut |part, operands: Vec<UseOfOld>| match part.0.form {
                Form::Read { buffer, element: read, .. } if buffer == Buffer::Func(func) => {
                    old_type = part.ty();
                    if read == element && at_site(part) {
                        UseOfOld::Chain(Chain::default())
                    } else {
                        UseOfOld::Tangled
                    }
                }
                _ if operands.iter().all(|operand| *operand == UseOfOld::Free) => UseOfOld::Free,
                _ => Chain::through(part, &operands, old_type).map_or(UseOfOld::Tangled, UseOfOld::Chain),
            });
        match whole {
            UseOfOld::Chain(chain) => chain.combination(value.ty()),
            UseOfOld::Free if !varies(value, func, &at_site) => Combination::OrderFree,
            _ => Combination::Ordered,
        }
    });
    match elements.max_by_key(|combination| *combination as u8).unwrap_or(Combination::Ordered) {
        Combination::Ordered if !values.iter().any(|value| varies(value, func, &at_site)) => {
            Combination::OrderFree
        }
        combination => combination,
    }
}

/// Whether two iterations may do different things to the old value of one element.
fn varies(value: &Value, func: FuncId, at_site: &dyn Fn(&Value) -> bool) -> bool {
    value.folded(&mut FxHashMap::default(), &mut |part, operands: Vec<bool>| match part.0.form {
        Form::Read { buffer, .. } if buffer == Buffer::Func(func) => !at_site(part),
        Form::RVar(..) => true,
        _ => operands.contains(&true),
    })
}

/// How a part of an update depends on the old value.
#[derive(Clone, Copy, PartialEq)]
enum UseOfOld {
    Free,
    Chain(Chain),
    Tangled,
}

/// The old value under operators of a single family, whose other operands are free of it.
#[derive(Clone, Copy, Default, PartialEq)]
struct Chain {
    family: Option<Operator>,
    /// Halide sees a sum only if something is added, and not just subtracted.
    adds: bool,
    /// It passes something that Halide does not see through.
    is_hidden: bool,
    /// It passes a cast that keeps the low bits.
    is_cast: bool,
}

impl Chain {
    fn through(part: &Value, operands: &[UseOfOld], old_type: Type) -> Option<Chain> {
        let bits = |ty| if let Type::Int(bits) | Type::UInt(bits) = ty { Some(bits) } else { None };
        match (&part.0.form, operands) {
            (Form::Cast, [UseOfOld::Chain(chain)]) if part.0.operands[0].ty() == part.ty() => Some(*chain),
            (Form::Cast, [UseOfOld::Chain(chain)]) => {
                bits(part.0.operands[0].ty())?;
                (bits(part.ty())? >= bits(old_type)?).then_some(Chain { is_cast: true, ..*chain })
            }
            (Form::Apply(Operator::Select), [UseOfOld::Free, UseOfOld::Chain(a), UseOfOld::Chain(b)]) => {
                a.either(*b)
            }
            (Form::Apply(Operator::Select), [_, a, b]) => {
                Chain::under(chosen_extreme(part)?, *a, *b, part.ty())
            }
            (Form::Apply(operator), [a, b]) => Chain::under(*operator, *a, *b, part.ty()),
            _ => None,
        }
    }

    fn under(operator: Operator, a: UseOfOld, b: UseOfOld, ty: Type) -> Option<Chain> {
        let chain = match (a, b) {
            (UseOfOld::Chain(chain), UseOfOld::Free) => chain,
            (UseOfOld::Free, UseOfOld::Chain(chain))
                if !matches!(operator, Operator::Sub | Operator::Div) =>
            {
                chain
            }
            _ => return None,
        };
        let family = match operator {
            Operator::Sub => Operator::Add,
            Operator::Div if ty.is_float() => Operator::Mul,
            _ => operator,
        };
        chain.family.is_none_or(|own| own == family).then_some(Chain {
            family: Some(family),
            adds: chain.adds || operator == Operator::Add,
            is_hidden: chain.is_hidden || operator == Operator::Div,
            ..chain
        })
    }

    /// The arms of a `select`. Halide moves that inside a sum, and inside nothing else.
    fn either(self, other: Chain) -> Option<Chain> {
        let family = self.family.or(other.family);
        other.family.is_none_or(|own| Some(own) == family).then_some(Chain {
            family,
            adds: self.adds || other.adds || self.family != other.family,
            is_hidden: self.is_hidden || other.is_hidden || family.is_some_and(|own| own != Operator::Add),
            is_cast: self.is_cast || other.is_cast,
        })
    }

    fn combination(self, ty: Type) -> Combination {
        use Operator::{Add, And, BitAnd, BitOr, BitXor, Div, Function, Max, Min, Mul, Or};
        let is_unsigned = matches!(ty, Type::UInt(_));
        let plain = match self.family {
            None => return Combination::Idempotent,
            Some(Add | Mul | BitXor) if self.is_cast => Combination::OrderFree,
            Some(_) if self.is_cast => return Combination::Ordered,
            Some(Add) if !self.adds => Combination::OrderFree,
            Some(Add | Mul) => Combination::Commutative,
            Some(Function("saturating_add")) if is_unsigned => Combination::Commutative,
            Some(Div) if is_unsigned => Combination::OrderFree,
            Some(BitXor) => Combination::OrderFree,
            Some(Min | Max | And | Or | BitAnd | BitOr) => Combination::Idempotent,
            Some(_) => return Combination::Ordered,
        };
        if self.is_hidden { Combination::OrderFree } else { plain }
    }
}

/// `Min` for `select(a < b, a, b)`, and `Max` for `select(a < b, b, a)`.
fn chosen_extreme(select: &Value) -> Option<Operator> {
    let [condition, then, otherwise] = &select.0.operands[..] else { return None };
    match (&condition.0.form, &condition.0.operands[..]) {
        (Form::Apply(Operator::Less | Operator::AtMost), [low, high]) => {
            [(Operator::Min, low, high), (Operator::Max, high, low)]
                .into_iter()
                .find_map(|(operator, a, b)| (then.is_same(a) && otherwise.is_same(b)).then_some(operator))
        }
        _ => None,
    }
}

pub(super) fn reads(value: &Value, func: FuncId) -> bool {
    let is_read =
        |part: &Value| matches!(part.0.form, Form::Read { buffer, .. } if buffer == Buffer::Func(func));
    Value::parts(std::iter::once(value)).any(is_read)
}
