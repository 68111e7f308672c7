//! Decides whether a box fits: always, never, or under conditions on the sizes.
//!
//! Each check is an *excess*, which has to be at most 0. For a loop that ends at `(W + 7) / 8 * 8` in a buffer of `W`, that
//! is their difference, and the condition comes out as `W mod 8 == 0`. Later checks assume it, so that it is said once.

use super::conditions::Conditions;
use super::domain::{Domain, Peak};
use super::variant::Variant;
use crate::affine::Constraint;
use crate::schedule::index::Index;
use crate::schedule::{Finding, FindingKind, Place, Remedy};
use crate::solve::Solver;

/// Every question pays for each assumption, so past this many a condition may repeat what earlier ones imply.
const MAX_ASSUMED: usize = 16;

pub(super) enum Verdict {
    Holds,
    Fails,
    /// Conditions on the sizes that are enough, and whether they are also needed.
    Needs(Vec<String>, bool),
}

pub(super) struct Checker<'a> {
    pub(super) variant: &'a Variant,
    pub(super) given: &'a Solver,
    /// Also assumes the conditions that were already reported.
    pub(super) solver: Solver,
    pub(super) assumed: usize,
    pub(super) findings: Vec<Finding>,
}

impl Checker<'_> {
    pub(super) fn decide_over(&mut self, domain: &Domain, excess: &Index) -> Verdict {
        if (-excess).is_non_negative() {
            return Verdict::Holds;
        }
        domain.highest(excess, &self.solver).map_or(Verdict::Holds, |peak| self.decide(&peak))
    }

    /// Whether the excess is at most 0.
    pub(super) fn decide(&mut self, excess: &Peak) -> Verdict {
        let (mut needs, mut is_exact) = (Vec::new(), excess.is_exact);
        for condition in (-&excess.value).plain_conjuncts().iter().filter(|condition| condition.is_known()) {
            let is_impossible = |condition: Index| {
                Conditions::default().and(condition).is_impossible(&self.solver) == Ok(true)
            };
            if condition.as_const().is_none() && is_impossible(condition.not()) {
                continue;
            }
            if condition.as_const().is_some() || is_impossible(condition.clone()) {
                return if excess.is_exact { Verdict::Fails } else { Verdict::Needs(Vec::new(), false) };
            }
            // A `select` cannot be assumed, but one of its cases may be enough, as a positive divisor often is.
            let enough = match condition.first_case() {
                None => condition.clone(),
                Some((case, there)) if self.is_enough(&case, &there) => {
                    is_exact = false;
                    case
                }
                Some(_) => return Verdict::Needs(Vec::new(), false),
            };
            needs.push(condition_text(&enough));
            if self.assumed < MAX_ASSUMED {
                self.assumed += 1;
                self.solver =
                    self.solver.clone().assuming(enough.to_expr(&|_| None).map(Constraint::non_negative));
            }
        }
        if needs.is_empty() { Verdict::Holds } else { Verdict::Needs(needs, is_exact) }
    }

    fn is_enough(&self, case: &Index, condition: &Index) -> bool {
        let within = || Conditions::default().and(case.clone());
        !case.has_select()
            && within().is_impossible(&self.solver) == Ok(false)
            && within().and(condition.not()).is_impossible(&self.solver) == Ok(true)
    }

    pub(super) fn report(&mut self, verdict: Verdict, mut finding: Finding) {
        match verdict {
            Verdict::Holds => return,
            Verdict::Fails => {}
            Verdict::Needs(conditions, is_exact) => {
                let condition = conditions.join(" && ");
                let lead = match (conditions.is_empty(), is_exact) {
                    (true, _) => "this may not run".to_owned(),
                    (false, true) => format!("this runs only if `{condition}`"),
                    (false, false) => format!("this is sure to run only if `{condition}`"),
                };
                finding.message = format!("{lead}: {}", finding.message);
                finding.kind = FindingKind::Requires;
                finding.remedies.splice(..0, (!conditions.is_empty()).then_some(Remedy::Assume(condition)));
            }
        }
        // One directive that overruns several buffers is one mistake.
        let is_known = |known: &Finding| {
            *known == finding
                || (known.place == finding.place
                    && known.kind == FindingKind::OutOfBounds
                    && matches!(known.place, Place::Directive(..)))
        };
        if !self.findings.iter().any(is_known) {
            self.findings.push(finding);
        }
    }
}

/// A condition on sizes, as `assume` takes it.
fn condition_text(condition: &Index) -> String {
    let names = &|_| String::new();
    let text = match condition.as_divisibility() {
        Some((value, divisor)) => {
            format!("{} % {} == 0", value.operand_text(names), divisor.operand_text(names))
        }
        None => condition.reduced().condition_text(names),
    };
    text.replace(" % ", " mod ").replace(" / ", " floordiv ")
}
