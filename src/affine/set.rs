//! Constraints, ranges and integer sets.

use super::{Error, Expr, Op, Result, Space, counted};

/// `expr >= 0`, or `expr == 0`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Constraint {
    /// What is compared with 0.
    pub expr: Expr,
    /// `==` if true, and `>=` if false.
    pub is_equality: bool,
}

impl Constraint {
    /// `expr >= 0`.
    pub fn non_negative(expr: Expr) -> Constraint {
        Constraint { expr, is_equality: false }
    }

    /// `a >= b`.
    pub fn at_least(a: &Expr, b: impl Into<Expr>) -> Result<Constraint> {
        a.minus(b).map(Constraint::non_negative)
    }

    /// `a <= b`.
    pub fn at_most(a: &Expr, b: impl Into<Expr>) -> Result<Constraint> {
        Constraint::at_least(&b.into(), a)
    }

    /// `a < b`.
    pub fn less(a: &Expr, b: impl Into<Expr>) -> Result<Constraint> {
        Constraint::at_most(a, b.into().minus(1)?)
    }

    /// `a == b`.
    pub fn equal(a: &Expr, b: impl Into<Expr>) -> Result<Constraint> {
        Ok(Constraint { expr: a.minus(b)?, is_equality: true })
    }

    /// Holds exactly where this does not, among the points where it is defined.
    pub fn negated(&self) -> Result<Constraint> {
        let below = Constraint::less(&self.expr, 0)?;
        if self.is_equality { below.or(&Constraint::at_least(&self.expr, 1)?) } else { Ok(below) }
    }

    /// Holds where either does: `max(a, b) >= 0` for `a >= 0` and `b >= 0`.
    pub fn or(&self, other: &Constraint) -> Result<Constraint> {
        self.margin()?.max(other.margin()?).map(Constraint::non_negative)
    }

    /// Holds where both do: `min(a, b) >= 0` for `a >= 0` and `b >= 0`.
    pub fn and(&self, other: &Constraint) -> Result<Constraint> {
        self.margin()?.min(other.margin()?).map(Constraint::non_negative)
    }

    /// One constraint that holds where all of these do.
    pub fn all(constraints: &[Constraint]) -> Result<Constraint> {
        let Some((first, rest)) = constraints.split_first() else {
            return Ok(Constraint::non_negative(0.into()));
        };
        rest.iter().try_fold(first.clone(), |all, next| all.and(next))
    }

    /// Is non-negative exactly where the constraint holds.
    fn margin(&self) -> Result<Expr> {
        if self.is_equality { self.expr.min(self.expr.negated()?) } else { Ok(self.expr.clone()) }
    }

    pub(crate) fn rewritten(&self, rewrite: impl FnOnce(&Expr) -> Result<Expr>) -> Result<Constraint> {
        Ok(Constraint { expr: rewrite(&self.expr)?, is_equality: self.is_equality })
    }

    /// The input that this bounds by constants and params alone, with the range that it leaves.
    fn as_range(&self) -> Option<(&Expr, Range)> {
        let (fixed, moving): (Vec<&Expr>, Vec<&Expr>) =
            self.expr.terms().into_iter().partition(|term| term.is_fixed());
        let ([term], false) = (&moving[..], self.is_equality) else { return None };
        let (input, factor) = term.as_op_const(Op::Mul).unwrap_or((term, 1));
        if matches!(input, Expr::Binary(_)) {
            return None;
        }
        let mut fixed = fixed.into_iter();
        let range = match factor {
            1 => {
                Range { start: Some(fixed.try_fold(Expr::Const(0), |sum, t| sum.minus(t)).ok()?), end: None }
            }
            -1 => {
                Range { start: None, end: Some(fixed.try_fold(Expr::Const(1), |sum, t| sum.plus(t)).ok()?) }
            }
            _ => return None,
        };
        Some((input, range))
    }
}

/// A half-open range whose ends may use params. `None` is an open end.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Range {
    /// The least member.
    pub start: Option<Expr>,
    /// One more than the greatest member.
    pub end: Option<Expr>,
}

impl Range {
    /// `start..end`.
    pub fn new(start: impl Into<Expr>, end: impl Into<Expr>) -> Range {
        Range { start: Some(start.into()), end: Some(end.into()) }
    }

    /// The ends, if both are constants.
    pub fn as_const(&self) -> Option<std::ops::Range<i64>> {
        Some(self.start.as_ref()?.as_const()?..self.end.as_ref()?.as_const()?)
    }

    /// What puts `expr` in the range.
    pub fn constraints_on(&self, expr: &Expr) -> Result<Vec<Constraint>> {
        let lower = self.start.iter().map(|start| Constraint::at_least(expr, start));
        lower.chain(self.end.iter().map(|end| Constraint::less(expr, end))).collect()
    }

    /// The intersection, unless it would need a `min` or `max`.
    fn narrowed(&self, other: &Range) -> Option<Range> {
        let tighter = |a: &Option<Expr>, b: &Option<Expr>, op: Op| match (a, b) {
            (Some(a), Some(b)) => {
                Expr::binary(op, a.clone(), b.clone()).ok().filter(|e| e == a || e == b).map(Some)
            }
            _ => Some(a.clone().or(b.clone())),
        };
        Some(Range {
            start: tighter(&self.start, &other.start, Op::Max)?,
            end: tighter(&self.end, &other.end, Op::Min)?,
        })
    }
}

/// The integer points at which every constraint is defined and holds.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Set {
    space: Space,
    constraints: Vec<Constraint>,
}

impl Set {
    /// The constraints may use only inputs of the space.
    pub fn new(space: Space, constraints: Vec<Constraint>) -> Result<Set> {
        if constraints.len() > MAX_CONSTRAINTS {
            return Err(Error::Limit { what: "constraints", most: MAX_CONSTRAINTS });
        }
        space.check_holds(constraints.iter().map(|constraint| &constraint.expr))?;
        Ok(Set { space, constraints })
    }

    /// Every point of the space.
    pub fn universe(space: Space) -> Set {
        Set { space, constraints: Vec::new() }
    }

    /// Restricts the dims, and then the symbols if the shape goes on.
    pub fn of_shape(space: Space, shape: &[Range]) -> Result<Set> {
        if shape.len() < space.dims() || shape.len() > space.inputs() {
            let (given, has) = (counted(shape.len(), "range"), space.describe());
            return Err(Error::Arity(format!(
                "the shape has {given}, but the map has {has}; give one for each dim"
            )));
        }
        let mut constraints = Vec::with_capacity(2 * shape.len());
        for (position, range) in shape.iter().enumerate() {
            constraints.extend(range.constraints_on(&space.input(position))?);
        }
        Set::new(space, constraints)
    }

    /// Its dims and symbols.
    pub fn space(&self) -> &Space {
        &self.space
    }

    /// All of them hold at each of its points.
    pub fn constraints(&self) -> &[Constraint] {
        &self.constraints
    }

    /// With these constraints too, leaving out repeats and those that are plainly true.
    pub fn and(&self, constraints: impl IntoIterator<Item = Constraint>) -> Result<Set> {
        let mut all = self.constraints.clone();
        for constraint in constraints {
            if constraint.holds_at(&super::Point::default()) != Ok(true) && !all.contains(&constraint) {
                all.push(constraint);
            }
        }
        Set::new(self.space.clone(), all)
    }

    /// The points of both, which have to be in the same space.
    pub fn intersect(&self, other: &Set) -> Result<Set> {
        self.check_same_space(other)?;
        self.and(other.constraints.iter().cloned())
    }

    pub(crate) fn check_same_space(&self, other: &Set) -> Result<()> {
        if self.space == other.space {
            return Ok(());
        }
        let (ours, theirs) = (self.space.describe(), other.space.describe());
        Err(Error::Arity(format!("one side has {ours}, and the other {theirs}")))
    }

    /// A range for each input, and the constraints that these ranges do not express.
    pub(crate) fn as_shape(&self) -> (Vec<Range>, Vec<Constraint>) {
        let mut shape = vec![Range::default(); self.space.inputs()];
        let mut absorb = |constraint: &Constraint| {
            let (input, range) = constraint.as_range()?;
            let slot = shape.get_mut(self.space.position_of(input)?)?;
            *slot = slot.narrowed(&range)?;
            Some(())
        };
        let rest =
            self.constraints.iter().filter(|constraint| absorb(constraint).is_none()).cloned().collect();
        (shape, rest)
    }

    /// The same constraints in another space, with each expression rewritten.
    pub(super) fn rewritten(
        &self,
        space: Space,
        mut rewrite: impl FnMut(&Expr) -> Result<Expr>,
    ) -> Result<Set> {
        let constraints = self.constraints.iter().map(|constraint| constraint.rewritten(&mut rewrite));
        Set::new(space, constraints.collect::<Result<_>>()?)
    }
}

const MAX_CONSTRAINTS: usize = 4 * super::MAX_RANK;
