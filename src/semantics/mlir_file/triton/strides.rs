//! How the elements of a tensor follow each other along a dim, and where a mask holds.

use super::Contents;
use crate::affine::{Constraint, Expr};
use crate::semantics::mlir_file::integers::with_floor_divisions;
use crate::semantics::mlir_file::variables::Hidden;
use crate::semantics::mlir_file::{Site, variables};

pub(crate) enum ElementStep {
    /// The same from each element to the next.
    Even(Expr),
    /// 1, except from one run of this length to the next.
    Runs(i64),
    Unknown,
}

impl Contents<'_, '_, '_> {
    /// Of an offset or an index, along a dim whose size is at least 2.
    pub(crate) fn stride(&mut self, offset: &Expr, shape: &[i64], dim: usize, site: &Site) -> ElementStep {
        self.proved_stride(offset, shape, dim, site).unwrap_or(ElementStep::Unknown)
    }

    fn proved_stride(
        &mut self,
        offset: &Expr,
        shape: &[i64],
        dim: usize,
        site: &Site,
    ) -> Option<ElementStep> {
        let own = self.coordinates(shape).swap_remove(dim);
        if self.reads_along(offset, dim) {
            return None;
        }
        let next = own.plus(1).ok()?;
        let step =
            offset.rewrite(&mut |part| (*part == own).then(|| next.clone())).ok()?.minus(offset).ok()?;
        let inside = Constraint::less(&next, shape[dim]).ok()?;
        let site = Site { region: site.region, supposing: vec![inside.clone()] };
        let step = self.analysis.simplified(&[step], &site).pop()?;
        if !step.contains(&own) {
            return Some(ElementStep::Even(step));
        }
        let breaks = Constraint::equal(&step, 1).ok()?.negated().ok()?;
        let mut is_run = |length: &i64| {
            let within = next.modulo(*length).and_then(|place| Constraint::at_least(&place, 1));
            within.is_ok_and(|within| {
                self.analysis.rules_out(&[inside.clone(), within, breaks.clone()], site.region)
            })
        };
        (1..=shape[dim].ilog2()).map(|bits| 1 << bits).take_while(&mut is_run).last().map(ElementStep::Runs)
    }

    /// Whether an expression holds an element of a tensor that is not understood, at the coordinate of `dim`.
    pub(crate) fn reads_along(&self, expr: &Expr, dim: usize) -> bool {
        variables([expr]).iter().any(|variable| {
            matches!(self.analysis.variables.hidden_behind(variable), Some((Hidden::Element(_, at), _)) if at.contains(&Some(Some(dim as u8))))
        })
    }

    /// The greatest dim whose coordinate an expression holds.
    pub(crate) fn last_coordinate(&self, expr: &Expr) -> Option<u8> {
        let dim = |variable: &Expr| match self.analysis.variables.hidden_behind(variable)?.0 {
            Hidden::Coordinate { dim, .. } => Some(dim),
            Hidden::Element(_, at) => at.into_iter().flatten().flatten().max(),
            _ => None,
        };
        variables([expr]).iter().filter_map(dim).max()
    }

    /// The constraints of a mask that are not proved to hold everywhere; `None` if it is proved to hold nowhere.
    pub(crate) fn open_conditions(&mut self, mask: &[Constraint], site: &Site) -> Option<Vec<Constraint>> {
        if self.analysis.rules_out(mask, site.region) {
            return None;
        }
        let mut always_holds = |one: &Constraint| {
            one.negated().is_ok_and(|broken| self.analysis.rules_out(&[broken], site.region))
        };
        let open: Vec<_> = mask.iter().filter(|one| !always_holds(one)).collect();
        Some(open.into_iter().map(|one| self.shortened(one, site).unwrap_or_else(|| one.clone())).collect())
    }

    /// `tl.cdiv(K, 32)` is a signed division, but `(K + 31) floordiv 32 >= 1` holds wherever `tl.cdiv(K, 32) >= 1` does.
    fn shortened(&mut self, condition: &Constraint, site: &Site) -> Option<Constraint> {
        let short = Constraint { expr: with_floor_divisions(&condition.expr)?, ..*condition };
        let mut implies = |given: &Constraint, wanted: &Constraint| {
            wanted
                .negated()
                .is_ok_and(|broken| self.analysis.rules_out(&[given.clone(), broken], site.region))
        };
        (implies(condition, &short) && implies(&short, condition)).then_some(short)
    }
}
