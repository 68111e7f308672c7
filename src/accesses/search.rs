//! Looks for a dependence among many statements, without asking the solver about every pair.
//!
//! - A *family* is the accesses that differ only in the constants of their indices, as those of an unrolled loop do.
//! - The *hull* of some of its members is one access that covers them all, with a free offset in place of the constants.
//!
//! The writes `a[i * 8]`, `a[i * 8 + 2]`, `a[i * 8 + 4]` and `a[i * 8 + 6]` have the hull `a[i * 8 + s * 2]` with
//! `0 <= s <= 3`. Two values of `i` never meet there, so one question settles all 16 pairs. Where two hulls do meet, the
//! looser is halved, down to single accesses, whose meeting is real.

use std::cell::{Cell, RefCell};

use itertools::{Itertools, izip};
use num_integer::Integer;
use rustc_hash::{FxHashMap, FxHashSet};

use super::pairs::{Dependence, Pairs, Witness};
use super::weighted::WeightedSum;
use super::{Access, Effect, Statement};
use crate::affine::{Constraint, Expr, Range, Set, Space};
use crate::solve::{Answer, Solver, Unknown};

/// From this many families on, it pays to find the box around each.
const MANY_FAMILIES: usize = 8;
/// So many comparisons without the solver count as one question.
const COMPARISONS_PER_QUESTION: usize = 4096;
/// A question that gets no answer took long, and counts as this many.
const COST_OF_GIVING_UP: usize = 250;

/// A solver, and how many more questions it may be asked.
pub(crate) struct Allowance {
    solver: Solver,
    questions: Cell<usize>,
}

impl Allowance {
    pub(crate) fn new(solver: Solver, questions: usize) -> Allowance {
        Allowance { solver, questions: Cell::new(questions) }
    }

    pub(crate) fn left(&self) -> usize {
        self.questions.get()
    }

    pub(crate) fn ask<T>(&self, question: impl FnOnce(&Solver) -> Answer<T>) -> Answer<T> {
        self.questions.set(self.left().checked_sub(1).ok_or(Unknown::Budget)?);
        question(&self.solver)
            .inspect_err(|_| self.questions.set(self.left().saturating_sub(COST_OF_GIVING_UP)))
    }
}

/// Narrows the pairs of two statements, which are given by position. `None` leaves no pair.
pub(crate) type Narrowing<'r> = dyn for<'s> Fn(Pairs<'s>, [usize; 2]) -> Answer<Option<Pairs<'s>>> + 'r;

/// The pairs of instances that a search is about. It is asked of every two statements in both orders.
pub(crate) struct Relation<'r> {
    pub(crate) equal_at: &'r [usize],
    /// A level at which `narrowed` lets no two equal times through. It only saves questions.
    pub(crate) apart_at: Option<usize>,
    /// It may look at a statement's position only for what the statement's domain, time and effect decide.
    pub(crate) narrowed: &'r Narrowing<'r>,
}

/// What a search found. Statements are given by position.
#[derive(Clone, Debug)]
pub(crate) enum Conflict {
    Absent,
    Found([usize; 2], Witness),
    /// These two may meet, but one is not exact.
    Possible([usize; 2]),
    Unknown(Unknown),
}

struct Member {
    constants: Vec<i64>,
    statement: usize,
}

struct Family {
    /// Each index without its constant.
    bases: Vec<WeightedSum>,
    /// Sorted by their constants, of which no two are the same.
    members: Vec<Member>,
    /// The least and the greatest value of each index, where known.
    extent: Vec<(Option<i64>, Option<i64>)>,
}

/// Statements with one access each, sorted into families.
pub(crate) struct Search<'a> {
    statements: &'a [Statement],
    /// For each buffer that is written, its families in order of their first statements.
    buffers: Vec<Vec<Family>>,
    allowance: &'a Allowance,
    /// The conditions for a meeting that were shown never to hold. `a[i] += 1` asks for the same one three times.
    refuted: RefCell<FxHashSet<Vec<Constraint>>>,
}

impl<'a> Search<'a> {
    pub(crate) fn new(statements: &'a [Statement], allowance: &'a Allowance) -> Answer<Search<'a>> {
        let (mut families, mut known) = (Vec::new(), FxHashMap::default());
        for (position, Statement { domain, time, accesses }) in statements.iter().enumerate() {
            let [access] = &accesses[..] else { return Err(Unknown::Arity) };
            let bases = access.element.iter().map(WeightedSum::of).collect::<Option<Vec<_>>>();
            let mut bases = bases.ok_or(Unknown::TooLarge)?;
            let constants = bases.iter_mut().map(|base| std::mem::take(&mut base.constant)).collect();
            let kind = (access.buffer, access.effect, access.is_exact);
            let family =
                *known.entry((kind, domain.constraints(), time, bases.clone())).or_insert(families.len());
            if family == families.len() {
                families.push((access, Family { bases, members: Vec::new(), extent: Vec::new() }));
            }
            families[family].1.members.push(Member { constants, statement: position });
        }
        families.sort_by_key(|(access, _)| access.buffer);
        let by_buffer = families.into_iter().chunk_by(|(access, _)| access.buffer);
        let mut search = Search { statements, buffers: Vec::new(), allowance, refuted: RefCell::default() };
        for (_, families) in &by_buffer {
            let (accesses, mut families): (Vec<_>, Vec<_>) = families.unzip();
            if accesses.iter().any(|access| access.effect == Effect::Write) {
                families.iter_mut().try_for_each(|family| search.finish(family, accesses.len()))?;
                search.buffers.push(families);
            }
        }
        Ok(search)
    }

    fn finish(&self, family: &mut Family, families: usize) -> Answer<()> {
        family.members.sort_by(|a, b| a.constants.cmp(&b.constants));
        family.members.dedup_by(|a, b| a.constants == b.constants);
        if families >= MANY_FAMILIES {
            let hull = self.hull(family, &family.members)?;
            let indices = hull.accesses[0].element.iter();
            family.extent =
                indices.map(|index| self.allowance.solver.interval(index, &hull.domain)).collect();
        }
        Ok(())
    }

    /// The first dependence within a relation. A real one is preferred to one that is only possible.
    pub(crate) fn first(&self, relation: &Relation) -> Conflict {
        let mut outcome = Conflict::Absent;
        let pairs = self.buffers.iter().flat_map(|families| {
            let writes = |family: &&Family| self.access(family).effect == Effect::Write;
            let with_others = move |write| {
                let both_ways =
                    move |other| [Some([write, other]), (!writes(&other)).then_some([other, write])];
                families.iter().flat_map(both_ways).flatten()
            };
            families.iter().filter(writes).flat_map(with_others)
        });
        for (count, families) in (1..).zip(pairs) {
            let is_spent = count % COMPARISONS_PER_QUESTION == 0 && self.allowance.ask(|_| Ok(())).is_err();
            let is_exact = families.iter().all(|family| self.access(family).is_exact);
            let found = if is_spent {
                Err(Unknown::Budget)
            } else if !is_exact && matches!(outcome, Conflict::Possible(_))
                || self.are_apart(families, relation)
            {
                continue;
            } else {
                self.between(families, families.map(|family| &family.members[..]), relation)
            };
            match found {
                Ok(Conflict::Absent) => {}
                Ok(found @ Conflict::Found(..)) => return found,
                Ok(possible) => outcome = possible,
                Err(_) if matches!(outcome, Conflict::Possible(_)) => {}
                Err(why) => outcome = Conflict::Unknown(why),
            }
            if self.allowance.left() == 0 && !matches!(outcome, Conflict::Absent) {
                break;
            }
        }
        outcome
    }

    fn statement(&self, family: &Family) -> &Statement {
        &self.statements[family.members[0].statement]
    }

    fn access(&self, family: &Family) -> &Access {
        &self.statement(family).accesses[0]
    }

    /// Whether one look shows that two families never meet: their boxes do not, or both have an index such as `i + 1`
    /// and the relation keeps `i` apart.
    fn are_apart(&self, [a, b]: [&Family; 2], relation: &Relation) -> bool {
        let is_below =
            |high: Option<i64>, low: Option<i64>| high.zip(low).is_some_and(|(high, low)| high < low);
        if a.extent.iter().zip(&b.extent).any(|(a, b)| is_below(a.1, b.0) || is_below(b.1, a.0)) {
            return true;
        }
        let is_loop_at = |term: &Expr, level: usize| {
            [a, b].iter().all(|family| self.statement(family).time.get(level) == Some(term))
        };
        let is_shared =
            |term: &Expr| term.is_fixed() || relation.equal_at.iter().any(|at| is_loop_at(term, *at));
        izip!(0.., &a.bases, &b.bases).any(|(dim, ours, theirs)| {
            let own = ours.terms.iter().filter(|(term, _)| !is_shared(term)).exactly_one();
            ours == theirs
                && own.is_ok_and(|(term, _)| relation.apart_at.is_some_and(|level| is_loop_at(term, level)))
                && a.members.iter().chain(&b.members).map(|member| member.constants[dim]).all_equal()
        })
    }

    fn between(
        &self,
        families: [&Family; 2],
        members: [&[Member]; 2],
        relation: &Relation,
    ) -> Answer<Conflict> {
        let positions = members.map(|members| members[0].statement);
        let (first, second) = (self.hull(families[0], members[0])?, self.hull(families[1], members[1])?);
        let Some(pairs) = (relation.narrowed)(Pairs::new(&first, &second, relation.equal_at)?, positions)?
        else {
            return Ok(Conflict::Absent);
        };
        let question = pairs.question([0, 0])?;
        if self.refuted.borrow().contains(&question) {
            return Ok(Conflict::Absent);
        }
        let absent = || {
            self.refuted.borrow_mut().insert(question);
            Conflict::Absent
        };
        if members.iter().all(|members| members.len() == 1) {
            return Ok(match self.allowance.ask(|solver| pairs.dependence(solver))? {
                Dependence::Absent => absent(),
                Dependence::Found(witness) => Conflict::Found(positions, witness),
                Dependence::Possible => Conflict::Possible(positions),
            });
        }
        if self.allowance.ask(|solver| pairs.never_meet([0, 0], solver))? {
            return Ok(absent());
        }
        let looser = usize::from(looseness(members[1]) > looseness(members[0]));
        let (low, high) = halves(members[looser]);
        let with = |half| if looser == 0 { [half, members[1]] } else { [members[0], half] };
        match self.between(families, with(low), relation)? {
            Conflict::Absent => self.between(families, with(high), relation),
            found => Ok(found),
        }
    }

    /// One statement whose access covers those of the members, with a new symbol for each index in which they differ.
    fn hull(&self, family: &Family, members: &[Member]) -> Answer<Statement> {
        let mut hull = self.statements[members[0].statement].clone();
        for (dim, base) in family.bases.iter().enumerate() {
            let Offsets { least, spacing, steps } = Offsets::of(members, dim).ok_or(Unknown::TooLarge)?;
            if steps == 0 {
                continue;
            }
            let space = hull.domain.space();
            let (offset, space) =
                (Expr::symbol(space.symbols()), Space::new(space.dims(), space.symbols() + 1)?);
            let range = Range::new(0, Expr::Const(steps).plus(1)?).constraints_on(&offset)?;
            hull.domain = Set::new(space, [hull.domain.constraints(), &range].concat())?;
            hull.accesses[0].element[dim] =
                base.expr().ok_or(Unknown::TooLarge)?.plus(offset.times(spacing)?)?.plus(least)?;
        }
        Ok(hull)
    }
}

/// The constants of some members in one dimension are among `least + spacing * s`, for `s` from 0 to `steps`.
struct Offsets {
    least: i64,
    spacing: i64,
    steps: i64,
}

impl Offsets {
    fn of(members: &[Member], dim: usize) -> Option<Offsets> {
        let constants = members.iter().map(|member| member.constants[dim]);
        let (least, most) = constants.clone().minmax().into_option()?;
        let width = most.checked_sub(least)?;
        let spacing = constants.fold(0, |spacing, constant| spacing.gcd(&(constant - least))).max(1);
        Some(Offsets { least, spacing, steps: width / spacing })
    }
}

/// How many accesses the hull of some members covers beside theirs, and then how many they are.
fn looseness(members: &[Member]) -> (u128, usize) {
    let offsets = (0..members[0].constants.len()).filter_map(|dim| Offsets::of(members, dim));
    let covered =
        offsets.fold(1_u128, |all, own| all.saturating_mul(u128::from(own.steps.unsigned_abs()) + 1));
    (covered.saturating_sub(members.len() as u128), members.len())
}

/// Splits two or more members in the middle of their constants, so that one far from the rest is soon alone.
fn halves(members: &[Member]) -> (&[Member], &[Member]) {
    let ends = members[0].constants.iter().zip(&members[members.len() - 1].constants);
    let (dim, (first, last)) =
        ends.enumerate().find(|(_, (first, last))| first != last).unwrap_or((0, (&0, &0)));
    let middle = (i128::from(*first) + i128::from(*last)).div_euclid(2);
    let low = members.partition_point(|member| i128::from(member.constants[dim]) <= middle);
    members.split_at(low.clamp(1, members.len() - 1))
}
