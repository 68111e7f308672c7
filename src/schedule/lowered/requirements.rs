//! What Halide checks as a pipeline starts: that each box fits its buffer or `bound`, and that factors are large enough.
//!
//! A check that fails for every size is an error. One that fails for some is a condition on the sizes.

use super::blame::{BufferEdge, Culprit, blame, culprit};
use super::checker::{Checker, Verdict};
use super::domain::Peak;
use super::regions::{Touch, assumed, touches};
use super::storage::{folds, most_live, needed_memory, unbounded_dimension};
use super::variant::Variant;
use crate::schedule::index::{Index, Interval};
use crate::schedule::plan::{DimensionLimit, LimitKind};
use crate::schedule::{Buffer, Finding, FindingKind, FuncId, MemoryKind, Place, Remedy, StageId};
use crate::solve::Solver;

/// A longer formula tells a reader nothing.
const MAX_SPAN_BYTES: usize = 100;

pub(super) fn requirements(variant: &Variant, solver: &Solver) -> Vec<Finding> {
    let mut checker =
        Checker { variant, given: solver, solver: solver.clone(), assumed: 0, findings: Vec::new() };
    for &func in
        variant.nest.order.iter().rev().filter(|func| !variant.nest.productions_of[**func].is_empty())
    {
        if variant.is_certain(Buffer::Func(func)) && !solver.is_cancelled() {
            checker.check_func(func);
        }
    }
    for input in (0..variant.pipeline.inputs.len()).map(Buffer::Input) {
        if variant.pipeline.shape(input).is_some() && variant.is_certain(input) {
            checker.check_buffer(input);
        }
    }
    checker.findings
}

impl Checker<'_> {
    fn check_func(&mut self, func: FuncId) {
        let plan = &self.variant.schedule.funcs[func];
        let splits = plan
            .stages
            .iter()
            .flat_map(|loops| loops.splits())
            .map(|split| (&split.factor, split.directive, split.factor_tag));
        for (factor, directive, tag) in
            splits.chain(plan.limits.iter().map(|limit| (&limit.amount, limit.directive, limit.amount_tag)))
        {
            let shortfall = Peak { value: -self.variant.sized(factor) + 1, is_exact: true, point: None };
            let finding = Finding::new(
                FindingKind::BadFactor,
                Place::Directive(directive, Some(tag)),
                "this has to be at least 1",
            );
            let verdict = self.decide(&shortfall);
            self.report(verdict, finding);
        }
        let before = self.findings.len();
        for limit in &plan.limits {
            match &limit.kind {
                LimitKind::Bound { min } => self.check_bound(func, limit, min.as_ref()),
                LimitKind::Fold => self.check_fold(func, limit),
                LimitKind::BoundStorage => self.check_storage_bound(func, limit),
                _ => {}
            }
        }
        self.check_registers(func);
        let has_failed =
            self.findings[before..].iter().any(|finding| finding.kind == FindingKind::OutOfBounds);
        if self.variant.pipeline.funcs[func].is_output() && !has_failed {
            self.check_buffer(Buffer::Func(func));
        }
    }

    fn check_buffer(&mut self, buffer: Buffer) {
        let variant = self.variant;
        let (touches, name) = (touches(variant, buffer, None), variant.pipeline.name(buffer));
        for (dimension, limit) in
            variant.sized_region(&variant.pipeline.unsized_region(buffer)).iter().enumerate()
        {
            let has =
                || format!("`{name}` has `{}` in dimension {dimension}", limit.text(&|_| String::new()));
            self.check_touches(&touches, buffer, dimension, limit, &has);
        }
    }

    fn check_touches(
        &mut self,
        touches: &[Touch],
        buffer: Buffer,
        dimension: usize,
        limit: &Interval,
        has: &dyn Fn() -> String,
    ) {
        let variant = self.variant;
        for edge in [false, true].map(|is_upper| BufferEdge { buffer, dimension, is_upper }) {
            for touch in touches {
                let range = variant.sized_range(&touch.region[dimension]);
                let domain = variant.around(touch.instance, &variant.bounds, None);
                let verdict = self.decide_over(&domain, &edge.excess(&range, limit));
                if matches!(verdict, Verdict::Holds) {
                    continue;
                }
                let whole = domain.hull(&range, &self.solver).map_or(range, |(whole, _)| whole);
                let fails = matches!(verdict, Verdict::Fails);
                self.report(verdict, self.overrun(touch, edge, [&whole, limit], fails, &has()));
                if fails {
                    return;
                }
            }
        }
    }

    fn overrun(
        &self,
        touch: &Touch,
        edge: BufferEdge,
        [range, limit]: [&Interval; 2],
        fails: bool,
        has: &str,
    ) -> Finding {
        let variant = self.variant;
        let stage = variant.nest.instances[touch.instance].stage;
        let who = variant.pipeline.stage_name(stage);
        let (verb, bare_verb) = if touch.is_store { ("writes", "write") } else { ("reads", "read") };
        let span = range.map(|end| assumed(end, self.given)).text(&|_| String::new());
        let culprit =
            if fails { culprit(variant, touch, edge, limit, &self.solver) } else { Culprit::Unknown };
        let mut message = match &culprit {
            Culprit::Access(access, _) => format!("`{who}` {verb} {access}, but {has}"),
            Culprit::BoxOnly => format!(
                "Halide bounds what `{who}` touches by `{span}`, but {has}; the real accesses stay inside, yet Halide checks those bounds and stops"
            ),
            Culprit::Unknown if span.len() > MAX_SPAN_BYTES => {
                format!("what `{who}` {verb} depends on the sizes, and {has}")
            }
            Culprit::Unknown => format!("`{who}` {verb} `{span}`, and {has}"),
        };
        let needed = variant.needed(edge.buffer, 0).map(|needed| edge.excess(&needed[edge.dimension], limit));
        let is_inherent = needed.is_some_and(|excess| {
            !(-&excess).is_non_negative() && (fails || excess == edge.excess(range, limit))
        });
        let mut reads = variant.pipeline.definition(stage).reads_of(edge.buffer).filter(|_| !touch.is_store);
        let tag = if let Culprit::Access(_, tag) = culprit { tag } else { reads.next().map(|read| read.tag) };
        let mut finding =
            Finding::new(FindingKind::OutOfBounds, tag.map_or(Place::Definition(stage), Place::Read), "");
        if let Some((place, reason, remedy)) = blame(variant, touch, edge).filter(|_| !is_inherent) {
            let name = variant.pipeline.name(edge.buffer);
            message = if fails {
                format!("{message}; {reason}")
            } else {
                let side = if edge.is_upper { "past the end" } else { "before the start" };
                let target = if edge.buffer == Buffer::Func(stage.func) {
                    "its buffer".to_owned()
                } else {
                    format!("`{name}`")
                };
                format!("{reason}, so `{who}` would {bare_verb} {side} of {target}")
            };
            (finding.place, finding.remedies) = (place, remedy.into_iter().collect());
        }
        Finding { message, ..finding }
    }

    fn check_bound(&mut self, func: FuncId, limit: &DimensionLimit, min: Option<&Index>) {
        let (variant, buffer, dimension) = (self.variant, Buffer::Func(func), limit.dimension);
        let own = &variant.pipeline.funcs[func];
        let (name, var) = (&own.name, &own.arguments[dimension]);
        for production in variant.nest.productions_of[func].iter().map(|id| &variant.nest.productions[*id]) {
            let widened = variant.schedule.funcs[func].before_limit(limit, &production.asked[dimension]);
            let asked = variant.sized_range(&widened);
            let bound = Interval::with_extent(
                &min.map_or(asked.min.clone(), |min| variant.sized(min)),
                &variant.sized(&limit.amount),
            );
            let domain = variant.at_site(production.site, func);
            for is_upper in [false, true] {
                let verdict = self
                    .decide_over(&domain, &BufferEdge { buffer, dimension, is_upper }.excess(&asked, &bound));
                let fails = matches!(verdict, Verdict::Fails);
                if !matches!(verdict, Verdict::Holds) {
                    let text = |range: &Interval| {
                        domain.hull(range, &self.solver).map(|(whole, _)| whole.text(&|_| String::new()))
                    };
                    let (asked, bound) = (text(&asked).unwrap_or_default(), text(&bound).unwrap_or_default());
                    let cause = if widened.extent() == production.asked[dimension].extent() {
                        ""
                    } else {
                        " once the later `bound` or alignment is applied"
                    };
                    let message = format!(
                        "`{name}` is needed over `{asked}` in `{var}`{cause}, but this bounds it to `{bound}`"
                    );
                    self.report(
                        verdict,
                        Finding::new(
                            FindingKind::OutOfBounds,
                            Place::Directive(limit.directive, None),
                            message,
                        ),
                    );
                }
                if fails {
                    return;
                }
            }
        }
        if let Some(min) = min {
            let bound = variant.sized_range(&Interval::with_extent(min, &limit.amount));
            let has = || format!("`{name}` is bounded to `{}` in `{var}`", bound.text(&|_| String::new()));
            self.check_touches(&touches(variant, buffer, None), buffer, dimension, &bound, &has);
        }
    }

    fn check_fold(&mut self, func: FuncId, limit: &DimensionLimit) {
        let variant = self.variant;
        for production in &variant.nest.productions_of[func] {
            let folds = folds(variant, *production, &self.solver);
            let Some(fold) = folds.iter().find(|fold| fold.dimension == limit.dimension) else {
                continue;
            };
            let Some(peak) = most_live(variant, func, fold, &self.solver) else { continue };
            let (name, over) = (
                variant.pipeline.stage_name(StageId { func, stage: 0 }),
                &variant.nest.loops[fold.over].name,
            );
            let who = if fold.moves_one_way { "each iteration of" } else { "the loop" };
            let message = format!(
                "{who} `{over}` needs {} values of `{name}` along this dimension at once, but this keeps {}",
                peak.value.size_text(),
                variant.sized(&limit.amount).size_text()
            );
            let mut finding = Finding::new(
                FindingKind::BadFactor,
                Place::Directive(limit.directive, Some(limit.amount_tag)),
                message,
            );
            finding.remedies.extend(peak.value.as_const().map(Remedy::UseNumber));
            let verdict = self.decide(&Peak { value: &peak.value - variant.sized(&limit.amount), ..peak });
            self.report(verdict, finding);
        }
    }

    fn check_storage_bound(&mut self, func: FuncId, limit: &DimensionLimit) {
        let (variant, own) = (self.variant, &self.variant.pipeline.funcs[func]);
        let is_last = variant.schedule.funcs[func]
            .last_limit(limit.dimension, &limit.kind)
            .is_some_and(|last| std::ptr::eq(last, limit));
        for production in variant.nest.productions_of[func].iter().filter(|_| is_last && !own.is_output()) {
            let Some(mut memory) = needed_memory(variant, *production, &self.solver) else { continue };
            let (needed, given) = (memory.extents.swap_remove(limit.dimension), variant.sized(&limit.amount));
            let message = format!(
                "`{}` needs {} values along `{}`, but this allocates {}",
                own.name,
                needed.size_text(),
                own.arguments[limit.dimension],
                given.size_text()
            );
            let mut finding = Finding::new(
                FindingKind::BadFactor,
                Place::Directive(limit.directive, Some(limit.amount_tag)),
                message,
            );
            finding.remedies.extend(needed.as_const().map(Remedy::UseNumber));
            let verdict =
                self.decide(&Peak { value: needed - given, is_exact: memory.is_exact, point: None });
            self.report(verdict, finding);
        }
    }

    fn check_registers(&mut self, func: FuncId) {
        let (variant, own) = (self.variant, &self.variant.pipeline.funcs[func]);
        let Some((MemoryKind::Register, directive)) =
            variant.schedule.funcs[func].memory.filter(|_| !own.is_output())
        else {
            return;
        };
        let unbounded = |id: &usize| {
            Some((
                unbounded_dimension(variant, *id, &self.solver)?,
                !variant.nest.productions[*id].slides.is_empty(),
            ))
        };
        let first =
            variant.nest.productions_of[func].iter().filter_map(unbounded).min_by_key(|(_, slides)| *slides);
        if let Some((dimension, true)) = first {
            let message = format!(
                "`{}` can be stored in registers only if Halide folds it along `{}`, which is not certain; give it a `fold_storage`",
                own.name, own.arguments[dimension]
            );
            self.findings.push(Finding::new(
                FindingKind::MayNotCompile,
                Place::Directive(directive, None),
                message,
            ));
        } else if let Some((dimension, _)) = first {
            let message = format!(
                "`{}` cannot be stored in registers: its extent along `{}` is not a constant when Halide compiles; store it further in, or give it a `bound_storage`",
                own.name, own.arguments[dimension]
            );
            self.findings.push(
                Finding::new(FindingKind::BadPlacement, Place::Directive(directive, None), message)
                    .with(Remedy::Remove),
            );
        }
    }
}
