//! Conditions on sizes, brought into the form in which a person would state them.

use super::{Atom, AtomOp, Index, Kind, VarKind};

/// How many rewrites one condition gets.
const MAX_STEPS: usize = 16;

impl Index {
    /// As [`Index::conjuncts`], but also through divisions and products.
    pub(crate) fn plain_conjuncts(&self) -> Vec<Index> {
        let (mut found, mut pending, mut steps) = (Vec::new(), self.conjuncts(), 0);
        pending.reverse();
        while let Some(condition) = pending.pop() {
            steps += 1;
            let may_rewrite = steps <= MAX_STEPS && condition.as_divisibility().is_none();
            let parts =
                || condition.without_scale().map(|plain| vec![plain]).or_else(|| condition.nested_cases());
            match may_rewrite.then(parts).flatten() {
                Some(parts) => pending.extend(parts.iter().flat_map(Index::conjuncts).rev()),
                None if found.contains(&condition) => {}
                None => found.push(condition),
            }
        }
        found
    }

    /// The same condition without a positive size that scales all of it, or that divides one term.
    fn without_scale(&self) -> Option<Index> {
        let is_positive = |size: &Index| size.has_params() && (size - 1).is_non_negative();
        self.terms.iter().enumerate().find_map(|(position, (atom, factor))| {
            let rest = self.without_term(position);
            match &atom.0.kind {
                Kind::Binary(AtomOp::Mul, a, b) if rest.as_const() == Some(0) => [(a, b), (b, a)]
                    .into_iter()
                    .find(|(scale, _)| is_positive(scale))
                    .map(|(_, own)| own * *factor),
                Kind::Binary(AtomOp::Div, dividend, divisor) if is_positive(divisor) => match factor {
                    1 => Some(dividend + rest.times(divisor)),
                    -1 => Some((rest + 1).times(divisor) - 1 - dividend),
                    _ => None,
                },
                _ => None,
            }
        })
    }

    /// The two conditions that both have to hold, if a `min` or `max` anywhere inside only ever makes it stricter.
    fn nested_cases(&self) -> Option<Vec<Index>> {
        let (mut extremes, part) = (Vec::new(), VarKind::Placeholder.id());
        self.leaves(&mut |kind| {
            if let Kind::Binary(op @ (AtomOp::Min | AtomOp::Max), a, b) = kind {
                extremes.push((kind.clone(), *op, [a.clone(), b.clone()]));
            }
        });
        extremes.into_iter().find_map(|(kind, op, operands)| {
            let open = self.rewritten(&|Atom(node)| (node.kind == kind).then(|| Index::var(part)));
            let is_strict = if op == AtomOp::Min { open.never_falls(part) } else { open.never_rises(part) };
            is_strict.then(|| operands.iter().map(|operand| open.with(part, operand)).collect())
        })
    }
}
