//! The search for a spelling. It takes the last atom of a canonical form, writes some operation that accounts
//! for it, subtracts that operation's value, and goes on with the rest. A *beam* keeps the few best ways.
//!
//! In `i + j - 4 * q`, where `q` is `i floordiv 4`, the last atom is `q`. Writing `(i floordiv 4) * -4` leaves `i + j`, and
//! writing `i mod 4` leaves only `j`. The second ends as `i mod 4 + j`, with two operators against four.

use std::collections::VecDeque;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::digit_choice::{ChosenDigits, DigitUse, WrittenCut};
use super::reading::subtractions;
use super::relations::relations;
use super::sum::{Part, SpellingCost, Sum, effort};
use crate::affine::{Cost, Expr, MAX_NODES, Op};
use crate::solve::budget::{Answer, Unknown, with_stack};
use crate::solve::canonical::linear::{LARGEST_CONSTANT, divides, multiply};
use crate::solve::canonical::{Id, Linear};
use crate::solve::question::Question;

const BEAM_WIDTH: usize = 4;

/// An operation as the user wrote it.
#[derive(Clone, PartialEq)]
pub struct WrittenOperation {
    pub op: Op,
    pub lhs: Linear,
    pub rhs: Linear,
}

pub struct Speller<'a> {
    pub question: Question<'a>,
    value: Linear,
    pub user_subtracts: bool,
    pub digit_use: DigitUse,
    pub chosen: ChosenDigits,
    pub cuts: Vec<WrittenCut>,
    /// How many spellings in digits are under way, one inside the other.
    pub nesting: usize,
    /// The user's operations, by the last atom of their value.
    pub written: FxHashMap<Id, Vec<WrittenOperation>>,
    /// Combinations that are 0 on the domain.
    zeros: Vec<Linear>,
    places: FxHashMap<Id, usize>,
    spellings: FxHashMap<Linear, Option<Sum>>,
    atom_costs: Vec<Cost>,
}

#[derive(Clone)]
struct Partial {
    spelled: Sum,
    rest: Linear,
}

impl<'a> Speller<'a> {
    pub fn new(mut question: Question<'a>, expr: &Expr) -> Answer<Speller<'a>> {
        let mut speller = Speller {
            value: question.lower(expr)?,
            question,
            user_subtracts: subtractions(expr) > 0,
            digit_use: DigitUse::Never,
            cuts: Vec::new(),
            nesting: 0,
            chosen: ChosenDigits::default(),
            written: FxHashMap::default(),
            zeros: Vec::new(),
            places: FxHashMap::default(),
            spellings: FxHashMap::default(),
            atom_costs: Vec::new(),
        };
        speller.study(expr)?;
        speller.zeros = relations(&mut speller.question, &speller.value)?;
        Ok(speller)
    }

    /// The best spelling of the expression that is found. It is not yet proved equal.
    pub fn respell(&mut self, digit_use: DigitUse) -> Answer<Option<Expr>> {
        (self.digit_use, self.chosen) = (digit_use, ChosenDigits::default());
        self.spellings.clear();
        self.spell(&self.value.clone())?.map(|sum| sum.expr()).transpose()
    }

    /// Notes the user's operations, and the order of the terms, outer sums first.
    fn study(&mut self, expr: &Expr) -> Answer<()> {
        let mut pending = VecDeque::from([expr]);
        while let Some(sum) = pending.pop_front() {
            for term in sum.terms() {
                let term = term.as_op_const(Op::Mul).map_or(term, |(inner, _)| inner);
                let value = match term {
                    Expr::Binary(node) if node.op == Op::Add => {
                        pending.push_front(term);
                        continue;
                    }
                    Expr::Binary(node) => {
                        pending.extend([&node.lhs, &node.rhs]);
                        let (lhs, rhs) = (self.question.lower(&node.lhs)?, self.question.lower(&node.rhs)?);
                        if node.op == Op::FloorDiv && rhs.as_constant().is_none() {
                            self.note(WrittenOperation { op: Op::Mod, lhs: lhs.clone(), rhs: rhs.clone() })?;
                        }
                        if let Some(divisor) = rhs.as_constant().filter(|_| node.op.is_division()) {
                            self.note_merged(&node.lhs, divisor)?;
                        }
                        if matches!(node.op, Op::FloorDiv | Op::Mod) {
                            self.note_cut(&node.lhs, rhs.clone(), node.op == Op::Mod)?;
                        }
                        self.note(WrittenOperation { op: node.op, lhs, rhs })?
                    }
                    leaf => self.question.lower(leaf)?,
                };
                let place = self.places.len();
                if let Some(id) = value.atoms().last() {
                    self.places.entry(id).or_insert(place);
                }
            }
        }
        Ok(())
    }

    /// `(x floordiv 4) mod 8` also suggests `x mod 32`, which its neighbours may add up to.
    fn note_merged(&mut self, dividend: &Expr, divisor: i128) -> Answer<()> {
        for term in dividend.terms() {
            let Some((inner, by)) = term.as_op_const(Op::FloorDiv) else { continue };
            let Ok(merged @ ..=LARGEST_CONSTANT) = multiply(divisor, by.into()) else { continue };
            let others = self.question.lower(dividend)?.minus(&self.question.lower(term)?)?;
            let lhs = self.question.lower(inner)?.plus(&others, by.into())?;
            self.note(WrittenOperation { op: Op::FloorDiv, lhs, rhs: Linear::constant(merged) })?;
            self.note_merged(inner, merged)?;
        }
        Ok(())
    }

    fn note(&mut self, written: WrittenOperation) -> Answer<Linear> {
        let value = self.question.terms.apply(written.op, written.lhs.clone(), written.rhs.clone())?;
        let known = value.atoms().last().map(|id| self.written.entry(id).or_default());
        if let Some(known) = known.filter(|known| !known.contains(&written)) {
            known.push(written);
        }
        Ok(value)
    }

    /// `None` if every spelling needs a constant that is too large.
    pub fn spell(&mut self, a: &Linear) -> Answer<Option<Sum>> {
        if let Some(known) = self.spellings.get(a) {
            return Ok(known.clone());
        }
        let best = with_stack(|| self.search(a)?.map(|terse| self.in_digits_if_better(terse)).transpose())?;
        self.spellings.insert(a.clone(), best.clone());
        Ok(best)
    }

    pub fn search(&mut self, a: &Linear) -> Answer<Option<Sum>> {
        let mut beam = vec![Partial { spelled: Sum::default(), rest: a.clone() }];
        while let Some(last) = beam.iter().filter_map(|partial| partial.rest.atoms().last()).max() {
            let mut next = Vec::new();
            for partial in beam {
                if partial.rest.coefficient(last) == 0 {
                    next.push(partial);
                } else {
                    self.extend(&partial, last, &mut next)?;
                }
            }
            self.question.terms.budget.spend(40 * next.len())?;
            if next.len() > 1 {
                self.price_new_atoms();
                next.sort_by_cached_key(|partial| self.estimate(partial));
            }
            beam = Vec::new();
            for partial in next {
                if beam.len() < BEAM_WIDTH && beam.iter().all(|kept: &Partial| kept.rest != partial.rest) {
                    beam.push(partial);
                }
            }
        }
        let sums =
            beam.into_iter().map(|Partial { spelled, rest }| Sum { constant: rest.constant, ..spelled });
        Ok(sums.min_by_key(|sum| self.effort(sum)))
    }

    /// Each way to account for the last atom of what is left.
    fn extend(&mut self, partial: &Partial, last: Id, next: &mut Vec<Partial>) -> Answer<()> {
        let share = |value: &Linear| {
            let (own, wanted) =
                (value.terms.last().filter(|(id, _)| *id == last)?.1, partial.rest.coefficient(last));
            let times = divides(own, wanted).then(|| wanted / own)?;
            Some((times, partial.rest.clone().plus(value, -times).ok()?))
        };
        for (_, rest) in self.zeros.iter().filter_map(share) {
            next.push(Partial { spelled: partial.spelled.clone(), rest });
        }
        for part in self.candidates(last, &partial.rest)? {
            if let Some((times, rest)) = share(&part.value) {
                let mut spelled = partial.spelled.clone();
                spelled.parts.push((Rc::new(part), times));
                next.push(Partial { spelled, rest });
            }
        }
        Ok(())
    }

    pub fn part(&self, expr: Expr, value: Linear) -> Part {
        let place = value.atoms().last().and_then(|id| self.places.get(&id)).copied().unwrap_or(usize::MAX);
        Part { cost: expr.cost(), subtractions: subtractions(&expr), expr, value, place }
    }

    /// `lhs op rhs`, unless it cannot be written.
    pub fn operation(&mut self, op: Op, lhs: &Sum, rhs: &Sum) -> Answer<Option<Part>> {
        self.question.terms.budget.spend(30 * (lhs.parts.len() + rhs.parts.len()))?;
        let mut build = || -> Answer<Part> {
            let expr = Expr::binary(op, lhs.expr()?, rhs.expr()?)?;
            self.question.terms.budget.spend(expr.node_count())?;
            let value = self.question.terms.apply(op, lhs.value()?, rhs.value()?)?;
            Ok(self.part(expr, value))
        };
        match build() {
            Err(Unknown::TooLarge | Unknown::Symbolic) => Ok(None),
            built => built.map(Some),
        }
    }

    /// What each atom would cost if it were written out in canonical form.
    fn price_new_atoms(&mut self) {
        let terms = &self.question.terms;
        for id in self.atom_costs.len()..terms.atom_count() {
            let parts = terms.atom(id).parts();
            let own =
                Cost { divisions: terms.is_division(id).into(), operators: (3 * parts.len()).div_ceil(2) };
            let cost: Cost = parts.iter().map(|part| self.atom_costs[*part]).chain([own]).sum();
            // Shared atoms would let the counts double at each level.
            self.atom_costs.push(Cost {
                divisions: cost.divisions.min(MAX_NODES),
                operators: cost.operators.min(MAX_NODES),
            });
        }
    }

    /// How many operators it is worth to avoid a minus sign.
    fn subtraction_price(&self) -> usize {
        if self.user_subtracts { 0 } else { 3 }
    }

    pub fn effort(&self, sum: &Sum) -> SpellingCost {
        sum.effort(self.subtraction_price())
    }

    fn estimate(&self, Partial { spelled, rest }: &Partial) -> SpellingCost {
        let parts = spelled.parts.iter().map(|(part, by)| (part.cost, *by));
        effort(
            parts.chain(rest.terms.iter().map(|(id, by)| (self.atom_costs[*id], *by))),
            rest.constant,
            self.subtraction_price() * spelled.subtractions(),
        )
    }
}
