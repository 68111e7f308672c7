//! The verdict on one access: safe, out of bounds, in bounds for some inputs, or unknown.
//!
//! An access through a view has to stay inside the view, and inside the buffer behind it. The second follows from the
//! first if the view is *contained*, which is proved once for each view.

use itertools::Itertools;

use super::breach::{Breach, LimitVerdict, judge};
use super::condition::Condition;
use super::containment::containment;
use super::examiner::Examiner;
use super::footprint::{Footprint, footprints};
use super::limits::{Containment, Limit, RootLimits, all_hold, own_limits, root_limits};
use crate::accesses::Effect;
use crate::affine::Expr;
use crate::semantics::diagnostic::{Code, Diagnostic, Severity};
use crate::semantics::mlir_file::analysis::Analysis;
use crate::semantics::mlir_file::numbering::variables;
use crate::semantics::mlir_file::views;
use crate::syntax::mlir_file::{Container, Kind, OpRef, Reading, ValueId};
use crate::text::Span;

pub(crate) enum BoundsVerdict {
    /// For every input.
    Safe,
    /// For every input with which the op runs.
    OutOfBounds(Fault),
    Conditional(Breaches),
    Unknown(String),
}

pub(crate) struct Fault {
    /// "this load reaches index 8 ..."
    pub(crate) message: String,
    span: Span,
    /// Whether only a slice that the op goes through is wrong. That slice has the warning.
    is_inherited: bool,
}

/// The limits that some inputs break. Working out for which is dearer, and is done on demand.
pub(crate) struct Breaches {
    list: Vec<Breach>,
    own_sizes: Vec<Expr>,
    /// The position of the first that deserves the warning `requires`, with its place and what the op is called.
    warning: Option<(usize, Span, &'static str)>,
}

impl Breaches {
    /// All of these have to hold.
    pub(crate) fn conditions(&self, analysis: &mut Analysis) -> Vec<Condition> {
        self.list.iter().filter_map(|breach| breach.condition(analysis)).unique().collect()
    }

    /// "`%n = 1` reaches index 1 in dimension 0 of `%a`, whose size is 1"
    pub(crate) fn example(&self, analysis: &mut Analysis) -> Option<String> {
        self.list.iter().find_map(|breach| breach.example(analysis, &self.own_sizes))
    }

    fn requirement(&self, analysis: &mut Analysis) -> Option<Diagnostic> {
        let (position, span, noun) = self.warning?;
        let breach = &self.list[position];
        let (example, condition) = (breach.example(analysis, &self.own_sizes)?, breach.condition(analysis)?);
        let message = match condition {
            Condition { names_loops: true, .. } => {
                format!("this {noun} is not in bounds for every size: {example}")
            }
            Condition { is_necessary: true, text, .. } => {
                format!("this {noun} is in bounds only if `{text}`; {example}")
            }
            Condition { text, .. } => format!("this {noun} is in bounds if `{text}`, but {example}"),
        };
        Some(warning(Code::Requires, span, message))
    }
}

pub(super) fn warning(code: Code, span: Span, message: String) -> Diagnostic {
    Diagnostic { severity: Severity::Warning, ..Diagnostic::new(code, span, message) }
}

impl BoundsVerdict {
    pub(super) fn finding(&self, analysis: &mut Analysis) -> Option<Diagnostic> {
        match self {
            BoundsVerdict::OutOfBounds(fault) if !fault.is_inherited => {
                Some(warning(Code::OutOfBounds, fault.span, fault.message.clone()))
            }
            BoundsVerdict::Conditional(breaches) => breaches.requirement(analysis),
            _ => None,
        }
    }
}

fn noun(kind: Kind, footprint: &Footprint) -> &'static str {
    match (kind, footprint.effect) {
        (Kind::View(_) | Kind::InsertSlice, _) => "slice",
        (Kind::Access(_), Some(Effect::Read)) => "load",
        (Kind::Access(_), _) => "store",
        _ => "op",
    }
}

/// The warning that an editor shows at once: that a load, store or slice leaves its own buffer for all inputs. At
/// full effort there is none, since the op gets its whole verdict then.
pub(crate) fn quick_finding<'a>(
    analysis: &mut Analysis<'_, 'a>,
    op: OpRef,
    reading: &Reading<'a>,
) -> Option<Diagnostic> {
    if !analysis.prover.is_quick {
        return None;
    }
    let footprint = footprints(analysis, op, reading).ok()?.pop().filter(|footprint| footprint.is_exact)?;
    own_limits(analysis, &footprint)?.into_iter().find_map(|limit| {
        let LimitVerdict::Broken(reach) = judge(analysis, op, limit, &[]) else { return None };
        Some(warning(
            Code::OutOfBounds,
            footprint.span,
            format!("this {} {reach}", noun(reading.kind, &footprint)),
        ))
    })
}

/// For an op of which `is_access` holds.
pub(crate) fn bounds<'a>(examiner: &mut Examiner<'_, 'a>, op: OpRef, reading: &Reading<'a>) -> BoundsVerdict {
    let footprints = match footprints(&mut examiner.analysis, op, reading) {
        Ok(footprints) => footprints,
        Err(reason) => return BoundsVerdict::Unknown(reason.into()),
    };
    let (mut breaches, mut unknown) =
        (Breaches { list: Vec::new(), own_sizes: Vec::new(), warning: None }, None);
    for footprint in &footprints {
        let Some(own) = own_limits(&mut examiner.analysis, footprint) else {
            unknown = Some("the index is too large to check".into());
            continue;
        };
        let mut judged = Judged { op, footprint, breaches: &mut breaches, unknown: &mut unknown };
        let fault = judged.add(examiner, own, false).or_else(|| judged.add_root(examiner));
        if let Some(fault) = fault {
            return BoundsVerdict::OutOfBounds(fault);
        }
    }
    match unknown {
        // A size that is shown to break the op does so whatever else is not known.
        Some(reason) if breaches.warning.is_none() => BoundsVerdict::Unknown(reason),
        _ if breaches.list.is_empty() => BoundsVerdict::Safe,
        _ => BoundsVerdict::Conditional(breaches),
    }
}

/// What the limits of an op's footprints have come to so far.
struct Judged<'j, 'a> {
    op: OpRef,
    footprint: &'j Footprint<'a>,
    breaches: &'j mut Breaches,
    unknown: &'j mut Option<String>,
}

impl Judged<'_, '_> {
    fn add(&mut self, examiner: &mut Examiner, limits: Vec<Limit>, is_inherited: bool) -> Option<Fault> {
        let own_sizes = own_sizes(&mut examiner.analysis, self.footprint, limits.first()?.buffer);
        let (asserted, are_all_read) = examiner.asserted_before(self.op);
        let (span, noun) = (self.footprint.span, noun(examiner.analysis.body.kind(self.op), self.footprint));
        for mut limit in limits {
            limit.provided.extend_from_slice(&asserted);
            match judge(&mut examiner.analysis, self.op, limit, &own_sizes) {
                LimitVerdict::Holds => {}
                LimitVerdict::Unknown(reason) => _ = self.unknown.get_or_insert(reason),
                _ if !self.footprint.is_exact => {
                    _ = self.unknown.get_or_insert("its mask is not read".into())
                }
                LimitVerdict::Broken(reach) => {
                    return Some(Fault { message: format!("this {noun} {reach}"), span, is_inherited });
                }
                LimitVerdict::Conditional(breach) => {
                    if breach.is_own && are_all_read && !is_inherited {
                        self.breaches.warning.get_or_insert((self.breaches.list.len(), span, noun));
                    }
                    self.breaches.list.push(*breach);
                }
            }
        }
        self.breaches.own_sizes.extend(own_sizes);
        None
    }

    fn add_root(&mut self, examiner: &mut Examiner) -> Option<Fault> {
        let footprint = self.footprint;
        let containment = if footprint.shape.container == Container::Memref {
            containment(examiner, footprint.buffer)
        } else {
            Containment::Proved
        };
        if containment == Containment::Proved {
            return None;
        }
        let analysis = &mut examiner.analysis;
        if containment == Containment::NotFollowed {
            let name = analysis.body.name(footprint.buffer);
            self.unknown.get_or_insert(format!("`{name}` may reach past the buffer that it is a view of"));
            return None;
        }
        match root_limits(analysis, self.op, footprint) {
            RootLimits { limits: Some(limits), are_ends: true, .. } => {
                return self.add(examiner, limits, containment == Containment::SliceMayLeave);
            }
            RootLimits { limits: Some(limits), .. } if all_hold(analysis, self.op, &limits) => {}
            RootLimits { root, .. } => {
                let name = analysis.body.name(root);
                self.unknown
                    .get_or_insert(format!("the size of the allocation behind `{name}` is not known"));
            }
        }
        None
    }
}

/// The variables in the sizes of the buffer that a limit is about, which is the footprint's own or the one behind it.
fn own_sizes(analysis: &mut Analysis, footprint: &Footprint, buffer: ValueId) -> Vec<Expr> {
    let mut sizes = Vec::new();
    if buffer == footprint.buffer {
        sizes = analysis.sizes(buffer, &footprint.shape).unwrap_or_default();
    }
    let root = views::root(analysis, footprint.buffer, footprint.indices.clone()).0;
    if root != footprint.buffer {
        // The size of a tile is computed from other things, which are not its own.
        sizes.retain(|size| matches!(size, Expr::Symbol(_)));
        sizes.extend(analysis.shape(root).and_then(|shape| analysis.sizes(root, &shape)).unwrap_or_default());
    }
    variables(&sizes)
}
