//! The operations that could account for an atom.

use itertools::Itertools;

use super::speller::{Speller, WrittenOperation};
use super::sum::{Part, Sum};
use crate::affine::Op;
use crate::solve::budget::Answer;
use crate::solve::canonical::linear::{add, divides, floor_div, gcd};
use crate::solve::canonical::{Atom, Id, Linear};

impl Speller<'_> {
    /// `sum` is what is left to spell, and `id` its last atom. The user's own operations come first, to win ties.
    pub fn candidates(&mut self, id: Id, sum: &Linear) -> Answer<Vec<Part>> {
        if id < self.question.terms.variables {
            return Ok(vec![self.part(self.question.leaf(id), Linear::atom(id))]);
        }
        let mut seeds = self.written.get(&id).cloned().unwrap_or_default();
        for seed in self.canonical_seeds(id, sum)? {
            if !seeds.contains(&seed) {
                seeds.push(seed);
            }
        }
        // Operands hold only earlier atoms, so the search ends.
        seeds.retain(|seed| seed.lhs.atoms().chain(seed.rhs.atoms()).all(|atom| atom < id));
        let (mut parts, mut divisions) = (Vec::new(), Vec::new());
        for WrittenOperation { op, lhs, rhs } in seeds {
            match rhs.as_constant().filter(|divisor| op.is_division() && *divisor > 0) {
                Some(divisor) => {
                    let dividend = lhs.offset(if op == Op::CeilDiv { divisor - 1 } else { 0 })?;
                    for dividend in self.dividends(dividend, divisor, id, sum)? {
                        let common = gcd(dividend.content(), divisor);
                        divisions.extend([
                            (dividend.clone().divided(common), divisor / common),
                            (dividend, divisor),
                        ]);
                    }
                }
                None => {
                    if let (Some(lhs), Some(rhs)) = (self.spell(&lhs)?, self.spell(&rhs)?) {
                        parts.extend(self.operation(op, &lhs, &rhs)?);
                    }
                }
            }
        }
        for (dividend, divisor) in divisions.iter().unique() {
            self.divisions_of(dividend, *divisor, id, sum, &mut parts)?;
        }
        Ok(parts)
    }

    fn canonical_seeds(&mut self, id: Id, sum: &Linear) -> Answer<Vec<WrittenOperation>> {
        let terms = &mut self.question.terms;
        let seed =
            |op: Op, lhs: &Linear, rhs: &Linear| WrittenOperation { op, lhs: lhs.clone(), rhs: rhs.clone() };
        Ok(match terms.atom(id).clone() {
            Atom::Variable => Vec::new(),
            Atom::Floor(a, divisor) => {
                // `x floordiv 4 - (x floordiv 32) * 8` is `(x floordiv 4) mod 8`.
                let mut seeds = vec![seed(Op::FloorDiv, &a, &Linear::constant(divisor))];
                for other in sum.atoms() {
                    if let Atom::Floor(_, by) = *terms.atom(other)
                        && by < divisor
                        && divides(by, divisor)
                    {
                        seeds.push(seed(
                            Op::Mod,
                            &terms.floor(a.clone(), by)?,
                            &Linear::constant(divisor / by),
                        ));
                    }
                }
                seeds
            }
            Atom::Negative(a) => {
                let (more, less) = a.partition(|_, coefficient| coefficient > 0);
                let less = less.negated();
                vec![
                    seed(Op::Min, &more, &less),
                    seed(Op::Max, &more, &less),
                    seed(Op::Min, &a, &Linear::default()),
                ]
            }
            Atom::Product(factors) => {
                let mut seeds = Vec::new();
                for factor in factors.into_iter().map(Linear::atom) {
                    for whole in [sum.clone(), Linear::atom(id)] {
                        let (times, _) = terms.long_division(whole, &factor)?;
                        let scale = gcd(times.content(), times.constant);
                        seeds.push(seed(Op::Mul, &times.divided(scale.max(1)), &factor));
                    }
                }
                seeds
            }
            Atom::Quotient(a, b) => vec![seed(Op::FloorDiv, &a, &b), seed(Op::CeilDiv, &a.offset(1)?, &b)],
            Atom::Xor(a, b) => vec![seed(Op::Xor, &a, &b)],
        })
    }

    /// The dividend as it is, without its multiples of the divisor, and with what it shares with the sum moved in.
    fn dividends(&mut self, dividend: Linear, divisor: i128, id: Id, sum: &Linear) -> Answer<Vec<Linear>> {
        let quotient = self.question.terms.floor(dividend.clone(), divisor)?;
        let Some(&(_, own)) = quotient.terms.last().filter(|(last, _)| *last == id) else {
            return Ok(Vec::new());
        };
        let (_, reduced) = dividend.partition(|_, coefficient| divides(divisor, coefficient));
        let mut dividends = vec![dividend.clone(), reduced];
        // Nobody writes `(x * 32) ceildiv 33` for `x - x floordiv 33`.
        let is_scaled = dividend.terms.iter().any(|(_, coefficient)| coefficient.abs() > 1);
        if is_scaled && divides(own, sum.coefficient(id)) {
            let times = sum.coefficient(id) / own;
            let rest = sum.clone().plus(&quotient, -times)?;
            let (shared, _) =
                rest.partition(|atom, by| dividend.coefficient(atom) != 0 && divides(times, by));
            dividends.extend(dividend.plus(&shared.divided(times.abs()), divisor * times.signum()).ok());
        }
        Ok(dividends)
    }

    /// `floordiv`, `ceildiv` and `mod` of the dividend and of its mirror image, with the likeliest constants.
    fn divisions_of(
        &mut self,
        dividend: &Linear,
        divisor: i128,
        id: Id,
        sum: &Linear,
        parts: &mut Vec<Part>,
    ) -> Answer<()> {
        let variable = Linear { constant: 0, ..dividend.clone() };
        let Some(spelled) = self.spell(&variable)? else { return Ok(()) };
        let constant = add(spelled.constant, dividend.constant)?;
        let spelled = Sum { constant, ..spelled };
        let by = Sum { parts: Vec::new(), constant: divisor };
        let nearest =
            |k: i128| k - floor_div(k.saturating_add((divisor - 1) / 2), divisor).saturating_mul(divisor);
        let mut forms = vec![spelled.clone()];
        if spelled.parts.iter().any(|(_, k)| nearest(*k) != *k) {
            forms.push(spelled.mapped(nearest, constant));
        }
        if !self.user_subtracts && forms.len() > 1 && spelled.parts.iter().any(|(_, k)| nearest(*k) < 0) {
            forms.push(spelled.mapped(|k| k.rem_euclid(divisor), constant));
        }
        // The constant may vanish into a division inside.
        if constant != 0 && spelled.parts.iter().any(|(part, _)| part.cost.divisions > 0) {
            forms.extend(self.spell(dividend)?.filter(|whole| self.effort(whole) < self.effort(&spelled)));
        }
        for form in forms.clone() {
            let is_mostly_negative =
                form.parts.iter().filter(|(_, k)| *k < 0).count() * 2 >= form.parts.len();
            if is_mostly_negative
                || sum.terms.iter().all(|(_, k)| *k < 0)
                || divides(divisor, form.constant.saturating_add(1))
            {
                forms.push(form.mapped(|k| -k, (divisor - 1).saturating_sub(form.constant)));
            }
        }
        for form in forms {
            let residue = form.constant.rem_euclid(divisor);
            let with = |constant: i128| Sum { constant, ..form.clone() };
            let Some(plain) = self.operation(Op::FloorDiv, &with(residue), &by)? else { continue };
            let own = plain.value.coefficient(id);
            if own == 0 || !divides(own, sum.coefficient(id)) {
                continue;
            }
            let times = sum.coefficient(id) / own;
            if divides(divisor, times) {
                parts.extend(self.operation(Op::Mod, &with(residue), &by)?);
                if form.constant < 0 && residue != 0 {
                    parts.extend(self.operation(Op::Mod, &with(residue - divisor), &by)?);
                }
            }
            if residue == divisor - 1 {
                parts.extend(self.operation(Op::CeilDiv, &with(0), &by)?);
            }
            // A constant left over outside can often go inside for nothing.
            let outside = sum.constant.saturating_sub(plain.value.constant.saturating_mul(times));
            if residue != 0 && outside != 0 && divides(times, outside) {
                let inside = (outside / times).saturating_mul(divisor).saturating_add(residue);
                parts.extend(self.operation(Op::FloorDiv, &with(inside), &by)?);
            }
            parts.push(plain);
        }
        Ok(())
    }
}
