//! A domain in canonical form, ready to be asked about.

use itertools::Itertools;
use smallvec::SmallVec;

use super::budget::{Answer, Unknown, with_stack};
use super::canonical::{Fact, Interval, Linear, Relation, Terms};
use super::prover::Prover;
use crate::affine::{Constraint, Expr, Map, NoValue, Op, Param, Point, Set, Space, params_in};

/// A value for each variable of a question: dims, symbols, then params.
pub type Values = Vec<i128>;

pub struct Question<'a> {
    pub terms: Terms<'a>,
    pub space: &'a Space,
    pub params: Vec<Param>,
    /// All that a point has to satisfy, as it was given.
    conditions: Vec<Constraint>,
}

impl<'a> Question<'a> {
    /// About the points that satisfy `constraints` and the assumptions, and where all of `exprs` are defined.
    /// Only those expressions, and their parts, may be lowered later.
    pub fn new<'e>(
        prover: &'a Prover,
        space: &'a Space,
        constraints: impl IntoIterator<Item = &'e Constraint> + Clone,
        exprs: impl IntoIterator<Item = &'e Expr> + Clone,
    ) -> Answer<Question<'a>> {
        let mut params =
            params_in(exprs.clone().into_iter().chain(constraints.clone().into_iter().map(|c| &c.expr)));
        let mut conditions = Vec::new();
        let assumptions = assumptions_about(&mut params, prover.assumptions);
        for constraint in assumptions.into_iter().cloned().chain(constraints.into_iter().cloned()) {
            push_divisor_conditions(&constraint.expr, &mut conditions)?;
            conditions.push(constraint);
        }
        exprs.into_iter().try_for_each(|expr| push_divisor_conditions(expr, &mut conditions))?;

        let mut terms = Terms::new(space.inputs() + params.len(), &prover.budget);
        for position in params.iter().positions(Param::is_size) {
            terms.narrow(space.inputs() + position, Interval::at_least(1));
        }
        let mut question = Question { terms, space, params, conditions: Vec::new() };
        question.assert_all(&conditions)?;
        Ok(Question { conditions, ..question })
    }

    /// Plain bounds come first, so that the divisions in the other conditions are simplified with them.
    fn assert_all(&mut self, conditions: &[Constraint]) -> Answer<()> {
        let (plain, others): (SmallVec<[_; 12]>, SmallVec<[_; 12]>) =
            conditions.iter().partition(|c| is_linear(&c.expr));
        for group in [plain, others] {
            group.into_iter().try_for_each(|condition| self.assert(condition))?;
            let facts = std::mem::take(&mut self.terms.facts);
            facts.iter().chain(facts.iter().rev()).try_for_each(|fact| self.terms.propagate(fact))?;
            self.terms.facts = facts;
        }
        Ok(())
    }

    fn assert(&mut self, condition: &Constraint) -> Answer<()> {
        let fact = self.fact(condition)?;
        self.terms.assert(fact)
    }

    pub fn fact(&mut self, constraint: &Constraint) -> Answer<Fact> {
        let relation = if constraint.is_equality { Relation::Zero } else { Relation::NonNegative };
        Ok(Fact(self.lower(&constraint.expr)?, relation))
    }

    pub fn variable(&self, leaf: &Expr) -> Option<usize> {
        match leaf {
            Expr::Param(param) => {
                Some(self.space.inputs() + self.params.iter().position(|known| known == param)?)
            }
            _ => self.space.position_of(leaf),
        }
    }

    /// The inverse of [`Question::variable`].
    pub fn leaf(&self, variable: usize) -> Expr {
        let param = variable.checked_sub(self.space.inputs()).and_then(|at| self.params.get(at));
        param.map_or_else(|| self.space.input(variable), |param| Expr::Param(param.clone()))
    }

    /// The canonical form.
    pub fn lower(&mut self, expr: &Expr) -> Answer<Linear> {
        let mut sum = Linear::default();
        self.add_to(&mut sum, expr, 1)?;
        self.terms.regrouped(sum)
    }

    /// Sums are by far the commonest nodes, and are gathered in place.
    fn add_to(&mut self, sum: &mut Linear, expr: &Expr, factor: i128) -> Answer<()> {
        let node = match expr {
            Expr::Binary(node) => node,
            Expr::Const(value) => return sum.add_constant((*value).into(), factor),
            leaf => return sum.add_term(self.variable(leaf).ok_or(Unknown::Arity)?, factor),
        };
        self.terms.budget.spend(2)?;
        match (node.op, node.rhs.as_const()) {
            (Op::Add, _) => {
                self.add_to(sum, &node.lhs, factor).and_then(|()| self.add_to(sum, &node.rhs, factor))
            }
            (Op::Mul, Some(by)) => {
                self.add_to(sum, &node.lhs, super::canonical::linear::multiply(factor, by.into())?)
            }
            (op, _) => with_stack(|| self.add_applied(sum, op, (&node.lhs, &node.rhs), factor)),
        }
    }

    fn add_applied(
        &mut self,
        sum: &mut Linear,
        op: Op,
        (lhs, rhs): (&Expr, &Expr),
        factor: i128,
    ) -> Answer<()> {
        let (a, b) = (self.lower(lhs)?, self.lower(rhs)?);
        sum.add_scaled(&self.terms.apply(op, a, b)?, factor)
    }

    /// Evaluates the expression as it was written, not its canonical form.
    pub fn evaluate(&self, expr: &Expr, values: &[i128]) -> Answer<i128> {
        self.terms.budget.spend(expr.node_count())?;
        let value = expr.evaluate_with(&|leaf| values.get(self.variable(leaf)?).copied(), false);
        value.map_err(|why| if why == NoValue::Overflow { Unknown::TooLarge } else { Unknown::Unconfirmed })
    }

    /// A point of the domain that satisfies the goal. That it is in the domain is checked on the conditions as written.
    pub fn find(&mut self, goal: &[Fact]) -> Answer<Option<Values>> {
        let found = self.terms.find(goal)?;
        found.map(|values| self.confirmed(values)).transpose()
    }

    /// Moves a point that satisfies the goal as near to zero as it can go.
    pub fn shrunk(&mut self, goal: &[Fact], values: Values) -> Answer<Values> {
        let values = self.terms.shrink(goal, values)?;
        self.confirmed(values)
    }

    pub fn confirmed(&self, values: Values) -> Answer<Values> {
        let mut params = self.params.iter().zip(&values[self.space.inputs()..]);
        if params.any(|(param, value)| param.is_size() && *value < 1) {
            return Err(Unknown::Unconfirmed);
        }
        for condition in &self.conditions {
            if !condition.accepts(self.evaluate(&condition.expr, &values)?) {
                return Err(Unknown::Unconfirmed);
            }
        }
        Ok(values)
    }

    pub fn point(&self, values: &[i128]) -> Answer<Point> {
        let narrow = |value: &i128| i64::try_from(*value).map_err(|_| Unknown::TooLarge);
        let mut dims = values.iter().map(narrow).collect::<Answer<Vec<i64>>>()?;
        let params = self.params.iter().cloned().zip(dims.split_off(self.space.inputs())).collect();
        let symbols = dims.split_off(self.space.dims());
        Ok(Point { dims, symbols, params })
    }
}

/// The assumptions that bear on the params, directly or through other params, which are added.
fn assumptions_about<'c>(params: &mut Vec<Param>, assumptions: &'c [Constraint]) -> Vec<&'c Constraint> {
    let mut relevant = Vec::new();
    let mut next = 0;
    while let Some(param) = params.get(next).cloned().map(Expr::Param) {
        for assumption in assumptions.iter().filter(|assumption| assumption.expr.contains(&param)) {
            if !relevant.contains(&assumption) {
                relevant.push(assumption);
                let new: Vec<Param> =
                    params_in([&assumption.expr]).into_iter().filter(|p| !params.contains(p)).collect();
                params.extend(new);
            }
        }
        next += 1;
    }
    relevant
}

/// The points of the domain where every result is defined.
pub fn defined_domain(map: &Map) -> Answer<Set> {
    let mut conditions = Vec::new();
    map.results().iter().try_for_each(|result| push_divisor_conditions(result, &mut conditions))?;
    Ok(map.domain().and(conditions)?)
}

/// What makes the expression defined. Each condition is itself defined where the earlier ones hold.
pub fn push_divisor_conditions(expr: &Expr, conditions: &mut Vec<Constraint>) -> Answer<()> {
    let Expr::Binary(node) = expr else { return Ok(()) };
    if !expr.has_variable_divisor() {
        return Ok(());
    }
    push_divisor_conditions(&node.lhs, conditions)?;
    push_divisor_conditions(&node.rhs, conditions)?;
    let is_size = matches!(&node.rhs, Expr::Param(param) if param.is_size());
    if node.op.is_division() && node.rhs.as_const().is_none() && !is_size {
        let positive = Constraint::at_least(&node.rhs, 1)?;
        if !conditions.contains(&positive) {
            conditions.push(positive);
        }
    }
    Ok(())
}

fn is_linear(expr: &Expr) -> bool {
    match expr {
        Expr::Binary(node) if node.op == Op::Add => is_linear(&node.lhs) && is_linear(&node.rhs),
        Expr::Binary(node) => node.op == Op::Mul && node.rhs.as_const().is_some() && is_linear(&node.lhs),
        _ => true,
    }
}
