//! Rewrites the results of a map literal in their place, for both kinds of file.

use itertools::Itertools;

use super::diagnostic::{Code, Diagnostic, Fix};
use crate::affine::{Cost, Expr, Map, Op, Param, counted, params_in};
use crate::solve::Solver;
use crate::syntax::affine_file::{BinaryOp, Kind, Literal, Node};
use crate::text::{Span, TextEdit};

pub(crate) struct Simplification {
    /// One for each result that gets simpler. The rest of the literal, with its comments, is left alone.
    edits: Vec<TextEdit>,
    before: Cost,
    after: Cost,
    /// Whether the map stays undefined at the same points.
    keeps_domain: bool,
    /// Whether it does no more than turn `a * 4 + b * 4` into `(a + b) * 4`, or `-a + b` into `b - a`, which MLIR's passes undo.
    only_factors: bool,
}

impl Simplification {
    /// `map` is the literal's value, perhaps restricted to a domain. `None` if nothing simpler is found.
    /// As in MLIR's own passes, it may be defined at more points: `(i * n) floordiv n` becomes `i`, also for `n = 0`.
    pub(crate) fn of(literal: Literal<'_>, map: &Map, solver: &Solver) -> Option<Simplification> {
        Simplification::among(literal, map, solver, |_, _| true)
    }

    /// For files that can ask where a map is defined, through `bounds()` for example.
    pub(crate) fn with_same_domain(
        literal: Literal<'_>,
        map: &Map,
        solver: &Solver,
    ) -> Option<Simplification> {
        Simplification::among(literal, map, solver, |old, new| {
            let alone = |result: &Expr| map.with_results(vec![result.clone()]).ok();
            let is_same = |(old, new)| solver.separating_point(&old, &new) == Ok(None);
            !(old.has_variable_divisor() || new.has_variable_divisor())
                || alone(old).zip(alone(new)).is_some_and(is_same)
        })
    }

    fn among(
        literal: Literal<'_>,
        map: &Map,
        solver: &Solver,
        can_replace: impl Fn(&Expr, &Expr) -> bool,
    ) -> Option<Simplification> {
        if literal.body.map(written_cost).sum::<Cost>() == Cost::default() {
            return None;
        }
        let simplest = solver.simplify(map);
        let [dims, symbols] =
            [literal.dims, literal.symbols].map(|names| names.map(Node::text).collect_vec());
        let (mut edits, mut before, mut after, mut keeps_domain) = (Vec::new(), Vec::new(), Vec::new(), true);
        let mut only_factors = true;
        for (written, (old, new)) in literal.body.zip(map.results().iter().zip(simplest.results())) {
            let cost = written_cost(written);
            // A param that is reached through another name may be hidden here.
            let is_hidden = |param: &Param| dims.contains(&param.name()) || symbols.contains(&param.name());
            if !params_in([new]).iter().any(is_hidden) && new.cost() < cost && can_replace(old, new) {
                edits.push(TextEdit::replace(written.span(), new.named(&dims, &symbols).to_string()));
                before.push(cost);
                after.push(new.cost());
                let only_reorders = old.terms().len() == new.terms().len()
                    && new.terms().iter().all(|term| old.terms().contains(term));
                only_factors &=
                    old.cost() == cost && (only_reorders || distributed_cost(new) >= distributed_cost(old));
                keeps_domain &= !old.has_variable_divisor();
            }
        }
        let (before, after) = (before.into_iter().sum(), after.into_iter().sum());
        (!edits.is_empty()).then_some(Simplification { edits, before, after, keeps_domain, only_factors })
    }

    fn saves_operators(&self) -> bool {
        self.after.operators < self.before.operators && !self.only_factors
    }

    pub(crate) fn fix(&self) -> Fix {
        Fix { title: "Simplify the map".into(), edits: self.edits.clone(), keeps_meaning: self.keeps_domain }
    }

    /// The hint `simplifiable`, at the results that change, if operators are saved.
    pub(crate) fn diagnostic(&self) -> Option<Diagnostic> {
        const LONGEST_QUOTE: usize = 80;
        let span =
            self.edits.iter().map(|edit| edit.span).reduce(Span::cover).filter(|_| self.saves_operators())?;
        let saved = counted(self.before.operators - self.after.operators, "operator");
        let message = match &self.edits[..] {
            [only] if only.text.len() <= LONGEST_QUOTE => {
                format!("this equals `{}`, which saves {saved}", only.text)
            }
            _ => format!("an equal map saves {saved}"),
        };
        Some(Diagnostic::new(Code::Simplifiable, span, message).with_fix(self.fix()))
    }
}

/// As `Expr::cost`, but with each multiplied sum multiplied out.
fn distributed_cost(expr: &Expr) -> Cost {
    let mut cost = expr.cost();
    expr.walk(&mut |part| cost.operators += part.as_op(Op::Mul).map_or(0, |(sum, _)| sum.terms().len() - 1));
    cost
}

/// As `Expr::cost`, but before folding.
fn written_cost(node: Node<'_>) -> Cost {
    let own = |node: Node<'_>| match node.kind() {
        Kind::Binary(BinaryOp::FloorDiv | BinaryOp::CeilDiv | BinaryOp::Mod, ..) => {
            Cost { divisions: 1, operators: 1 }
        }
        Kind::Unary(_, operand) if matches!(operand.kind(), Kind::Int(_)) => Cost::default(),
        Kind::Binary(..) | Kind::Unary(..) => Cost { divisions: 0, operators: 1 },
        Kind::Call { arguments, .. } => Cost { divisions: 0, operators: arguments.len().saturating_sub(1) },
        _ => Cost::default(),
    };
    node.descendants().map(own).sum()
}
