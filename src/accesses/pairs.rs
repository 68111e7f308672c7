//! Pairs of instances, narrowed step by step and then searched for a dependence.

use itertools::Itertools;

use super::{Effect, Statement};
use crate::affine::{Constraint, Expr, Point, Set, Space};
use crate::solve::{Answer, Solver, Unknown};

/// One of the two instances of a pair. Which of them runs earlier is up to the question.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Side {
    First,
    Second,
}

/// What a search proved. One that could not decide gives an [`Unknown`] instead, and never `Absent`.
#[derive(Clone, Debug)]
pub(crate) enum Dependence {
    /// There is none, for any values of the params.
    Absent,
    Found(Witness),
    /// The accesses meet as they are described, but one is not exact, so the real ones may not.
    Possible,
}

/// Two instances that touch one element, as near to zero as they can be.
#[derive(Clone, Debug)]
pub(crate) struct Witness {
    /// The first and the second, each in its own statement's space, and both with the same params.
    pub(crate) instances: [Point; 2],
    /// The position of each one's access among those of its statement.
    pub(crate) accesses: [usize; 2],
    /// Constants, unless an index holds a param whose value makes no difference.
    pub(crate) element: Vec<Expr>,
}

/// A set of pairs: an instance of one statement, and an instance of another or of the same.
#[derive(Clone)]
pub(crate) struct Pairs<'a> {
    statements: [&'a Statement; 2],
    /// For each side, what stands for its statement's dims and then its symbols in the space of `set`.
    inputs: [Vec<Expr>; 2],
    set: Set,
}

impl<'a> Pairs<'a> {
    /// All pairs whose times are equal at the given levels.
    pub(crate) fn new(first: &'a Statement, second: &'a Statement, equal_at: &[usize]) -> Answer<Pairs<'a>> {
        let (ours, theirs) = (first.domain.space(), second.domain.space());
        // A loop that is equal on both sides is one variable, which the prover finds easier than two and an equation.
        let shared = |dim: usize| {
            let level = equal_at.iter().find(|level| second.time.get(**level) == Some(&Expr::dim(dim)))?;
            first.time.get(*level)?.as_dim().map(Expr::dim)
        };
        // The prover makes earlier dims small first, so loops go before loaded values.
        let mut dims = 0..;
        let mut fresh = || Expr::dim(dims.next().unwrap_or_default());
        let mut inputs = [
            (0..ours.dims()).map(|_| fresh()).collect_vec(),
            (0..theirs.dims()).map(|dim| shared(dim).unwrap_or_else(&mut fresh)).collect_vec(),
        ];
        for (inputs, space) in inputs.iter_mut().zip([ours, theirs]) {
            inputs.extend((0..space.symbols()).map(|_| fresh()));
        }
        let set = Set::universe(Space::new(dims.start, 0)?);
        let pairs = Pairs { statements: [first, second], inputs, set };
        let pairs = pairs.where_instance(Side::First, first.domain.constraints())?;
        let pairs = pairs.where_instance(Side::Second, second.domain.constraints())?;
        pairs.where_equal(&pairs.time(Side::First, equal_at)?, &pairs.time(Side::Second, equal_at)?)
    }

    /// Expressions over one side's statement, as expressions over the pair.
    pub(crate) fn of(&self, side: Side, exprs: &[Expr]) -> Answer<Vec<Expr>> {
        exprs.iter().map(|expr| self.expr_of(side, expr)).collect()
    }

    fn expr_of(&self, side: Side, expr: &Expr) -> Answer<Expr> {
        let space = self.statements[side as usize].domain.space();
        let (dims, symbols) = self.inputs[side as usize].split_at(space.dims());
        Ok(expr.substitute(dims, symbols)?)
    }

    /// Some levels of one side's time, as expressions over the pair.
    pub(crate) fn time(&self, side: Side, levels: &[usize]) -> Answer<Vec<Expr>> {
        let time = &self.statements[side as usize].time;
        levels.iter().map(|level| self.expr_of(side, time.get(*level).ok_or(Unknown::Arity)?)).collect()
    }

    /// The condition that `side` runs before the other, going by these levels alone.
    pub(crate) fn runs_earlier(&self, side: Side, levels: &[usize]) -> Answer<Constraint> {
        let other = if side == Side::First { Side::Second } else { Side::First };
        is_before(&self.time(side, levels)?, &self.time(other, levels)?)
    }

    /// The condition that the two times differ at one of these levels, in either direction.
    pub(crate) fn differ_at(&self, levels: &[usize]) -> Answer<Constraint> {
        let same = equations(&self.time(Side::First, levels)?, &self.time(Side::Second, levels)?)?;
        Ok(Constraint::all(&same)?.negated()?)
    }

    /// Keeps the pairs that meet conditions over the pair.
    pub(crate) fn where_pair(&self, conditions: impl IntoIterator<Item = Constraint>) -> Answer<Pairs<'a>> {
        Ok(Pairs { set: self.set.and(conditions)?, inputs: self.inputs.clone(), ..*self })
    }

    /// Keeps the pairs of which one side meets conditions over its own statement.
    pub(crate) fn where_instance(&self, side: Side, conditions: &[Constraint]) -> Answer<Pairs<'a>> {
        let of_side = |own: &Constraint| Ok(Constraint { expr: self.expr_of(side, &own.expr)?, ..*own });
        self.where_pair(conditions.iter().map(of_side).collect::<Answer<Vec<_>>>()?)
    }

    fn where_equal(&self, a: &[Expr], b: &[Expr]) -> Answer<Pairs<'a>> {
        self.where_pair(equations(a, b)?)
    }

    /// Keeps the pairs that have this instance on one side, at its params. Symbols that it leaves out stay free.
    pub(crate) fn pinned(&self, side: Side, instance: &Point) -> Answer<Pairs<'a>> {
        let values = self.inputs[side as usize].iter().zip(instance.dims.iter().chain(&instance.symbols));
        let pin = |expr: &Expr| {
            expr.rewrite(&mut |part| match part {
                Expr::Dim(_) => values.clone().find(|(input, _)| *input == part).map(|(_, at)| (*at).into()),
                _ => instance.value_of(part).map(Expr::Const),
            })
        };
        let constraints: Vec<_> =
            self.set.constraints().iter().map(|own| own.rewritten(pin)).try_collect()?;
        let [first, second] = self.inputs.each_ref().map(|inputs| inputs.iter().map(pin).try_collect());
        // The accesses still name the params, so their values are kept as equations.
        let (params, sizes): (Vec<_>, Vec<_>) = instance
            .params
            .iter()
            .map(|(param, size)| (Expr::Param(param.clone()), Expr::Const(*size)))
            .unzip();
        let set = Set::universe(self.set.space().clone()).and(constraints)?;
        Pairs { set, inputs: [first?, second?], ..*self }.where_equal(&params, &sizes)
    }

    /// Looks for a pair that touches one element, with at least one write. Earlier accesses are tried first.
    pub(crate) fn dependence(&self, solver: &Solver) -> Answer<Dependence> {
        let [first, second] = self.statements.map(|statement| statement.accesses.iter().enumerate());
        let candidates = first
            .cartesian_product(second)
            .filter(|((_, a), (_, b))| a.buffer == b.buffer && [a.effect, b.effect].contains(&Effect::Write))
            .sorted_by_key(|((i, _), (j, _))| (*i.max(j), *j));
        let mut outcome = Ok(Dependence::Absent);
        for ((i, a), (j, b)) in candidates {
            match self.meeting([i, j], solver) {
                Ok(None) => {}
                Ok(Some(witness)) if a.is_exact && b.is_exact => return Ok(Dependence::Found(witness)),
                Ok(Some(_)) => outcome = Ok(Dependence::Possible),
                Err(_) if matches!(outcome, Ok(Dependence::Possible)) => {}
                Err(why) => outcome = Err(why),
            }
        }
        outcome
    }

    /// Whether there is no pair in which these two accesses touch one element. It is cheaper than a witness.
    pub(crate) fn never_meet(&self, accesses: [usize; 2], solver: &Solver) -> Answer<bool> {
        let [ours, theirs] = self.elements(accesses)?;
        solver.is_empty(&self.where_equal(&ours, &theirs)?.set)
    }

    /// What decides whether these two accesses meet. It is the same for a read and a write of one element.
    pub(super) fn question(&self, accesses: [usize; 2]) -> Answer<Vec<Constraint>> {
        let [ours, theirs] = self.elements(accesses)?;
        Ok([self.set.constraints(), &equations(&ours, &theirs)?].concat())
    }

    fn elements(&self, accesses: [usize; 2]) -> Answer<[Vec<Expr>; 2]> {
        let element = |side: Side| &self.statements[side as usize].accesses[accesses[side as usize]].element;
        Ok([self.of(Side::First, element(Side::First))?, self.of(Side::Second, element(Side::Second))?])
    }

    /// A pair in which these two accesses touch one element.
    fn meeting(&self, accesses: [usize; 2], solver: &Solver) -> Answer<Option<Witness>> {
        let (sides, [ours, theirs]) = ([Side::First, Side::Second], self.elements(accesses)?);
        let Some(point) = solver.sample(&self.where_equal(&ours, &theirs)?.set)? else { return Ok(None) };
        let instances = sides.map(|side| {
            let inputs = self.inputs[side as usize].iter();
            let mut dims =
                inputs.filter_map(|input| input.as_const().or(point.value_of(input))).collect_vec();
            let symbols = dims.split_off(self.statements[side as usize].domain.space().dims());
            Point { dims, symbols, params: point.params.clone() }
        });
        let value = |index: &Expr| index.rewrite(&mut |part| point.value_of(part).map(Expr::Const));
        Ok(Some(Witness { instances, accesses, element: ours.iter().map(value).try_collect()? }))
    }
}

fn equations(a: &[Expr], b: &[Expr]) -> Answer<Vec<Constraint>> {
    Ok(a.iter().zip(b).filter(|(a, b)| a != b).map(|(a, b)| Constraint::equal(a, b)).try_collect()?)
}

/// The condition that `a` comes before `b`, compared from the left: `(1, 9)` is before `(2, 0)`, and not before itself.
pub(crate) fn is_before(a: &[Expr], b: &[Expr]) -> Answer<Constraint> {
    let mut later_levels: Option<Constraint> = None;
    for (a, b) in a.iter().zip(b).rev() {
        let here = Constraint::less(a, b)?;
        later_levels = Some(match later_levels {
            Some(rest) => here.or(&Constraint::at_most(a, b)?.and(&rest)?)?,
            None => here,
        });
    }
    Ok(later_levels.unwrap_or(Constraint::non_negative(Expr::Const(-1))))
}
