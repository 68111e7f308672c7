//! A sum of spelled parts, and the expression that a person would write for it.

use std::rc::Rc;

use itertools::Itertools;

use crate::affine::{Cost, Expr, Op};
use crate::solve::budget::{Answer, Unknown};
use crate::solve::canonical::Linear;

/// A variable, or an operation that is no sum.
pub struct Part {
    pub expr: Expr,
    pub value: Linear,
    pub cost: Cost,
    pub subtractions: usize,
    /// Its position among the terms that the user wrote, by which the sum is ordered.
    pub place: usize,
}

#[derive(Clone, Default)]
pub struct Sum {
    pub parts: Vec<(Rc<Part>, i128)>,
    pub constant: i128,
}

impl Sum {
    pub fn of(part: Part) -> Sum {
        Sum { parts: vec![(Rc::new(part), 1)], constant: 0 }
    }

    pub fn subtractions(&self) -> usize {
        self.parts.iter().map(|(part, by)| part.subtractions + usize::from(*by < 0)).sum()
    }

    pub fn value(&self) -> Answer<Linear> {
        self.parts
            .iter()
            .try_fold(Linear::constant(self.constant), |sum, (part, by)| sum.plus(&part.value, *by))
    }

    /// With each coefficient changed, and another constant.
    pub fn mapped(&self, change: impl Fn(i128) -> i128, constant: i128) -> Sum {
        let parts =
            self.parts.iter().map(|(part, by)| (part.clone(), change(*by))).filter(|(_, by)| *by != 0);
        Sum { parts: parts.collect(), constant }
    }

    pub fn effort(&self, subtraction_price: usize) -> SpellingCost {
        let terms = self.parts.iter().map(|(part, by)| (part.cost, *by));
        effort(terms, self.constant, subtraction_price * self.subtractions())
    }

    /// Keeps the user's order, but starts with a positive term, and multiplies once for each coefficient.
    pub fn expr(&self) -> Answer<Expr> {
        let narrow = |number: i128| i64::try_from(number).map_err(|_| Unknown::TooLarge);
        let mut groups: Vec<Vec<(Expr, i64)>> = Vec::new();
        for (part, by) in self.parts.iter().sorted_by_key(|(part, _)| part.place) {
            let member = (part.expr.clone(), narrow(*by)?);
            let size = member.1.unsigned_abs();
            match groups.iter_mut().find(|group| size > 1 && group[0].1.unsigned_abs() == size) {
                Some(group) => group.push(member),
                None => groups.push(vec![member]),
            }
        }
        let factored = groups.into_iter().map(|group| {
            // Folding puts what holds dims first, so that is what has to be positive.
            let by = group.iter().map(|(expr, by)| (expr.has_dims(), *by)).max().map_or(1, |(_, by)| by);
            Ok((
                joined(group.into_iter().map(|(expr, own)| (expr, own.signum() * by.signum())).collect())?,
                by,
            ))
        });
        Ok(joined(factored.collect::<Answer<_>>()?)?.plus(narrow(self.constant)?)?)
    }
}

fn joined(mut terms: Vec<(Expr, i64)>) -> Answer<Expr> {
    let any_dims = terms.iter().any(|(expr, _)| expr.has_dims());
    let may_lead = |(expr, by): &(Expr, i64)| *by > 0 && expr.has_dims() == any_dims;
    let leads_badly =
        terms.iter().find(|(expr, _)| expr.has_dims() == any_dims).is_some_and(|(_, by)| *by < 0);
    let leader = terms.iter().position(may_lead).or_else(|| terms.iter().position(|(_, by)| *by < -1));
    if let Some(at) = leader.filter(|_| leads_badly) {
        terms[..=at].rotate_right(1);
    }
    let mut scaled = terms.into_iter().map(|(expr, by)| expr.times(by));
    Ok(scaled.try_fold(Expr::Const(0), |sum, term| Expr::binary(Op::Add, sum, term?))?)
}

/// The cost of a sum and then its negative terms, of which a reader wants few.
pub type SpellingCost = (Cost, usize);

/// The cost of a sum of terms, each a cost and a coefficient, with `surcharge` more operators. `a * 4 + b * 4` counts
/// as three operators, though it prints as `(a + b) * 4`: otherwise the search would contrive equal coefficients.
pub fn effort(
    terms: impl Iterator<Item = (Cost, i128)> + Clone,
    constant: i128,
    surcharge: usize,
) -> SpellingCost {
    let count = |test: fn(i128) -> bool| terms.clone().filter(|(_, by)| test(*by)).count();
    let all = count(|_| true);
    let needs_negation = all > 0 && count(|by| by == -1) == all;
    let additions = (all + usize::from(constant != 0)).saturating_sub(1) + usize::from(needs_negation);
    let own = Cost { divisions: 0, operators: additions + count(|by| by.abs() > 1) + surcharge };
    (terms.clone().map(|(cost, _)| cost).chain([own]).sum(), count(|by| by < 0))
}
