//! `compute_with`: two stages that do not depend on each other share their outer loops.
//!
//! - The *follower* is the stage that the directive is called on, and the *leader* the one that it names.
//! - The *shared* loops are those from the outermost down to the named one. Each runs over the hull of both ranges.
//! - A *group* is the funcs that such pairs tie together. They are computed at one site, one right after the other.
//!
//! With `g.compute_with(f, y)`, where `f` has the rows `0..8` and `g` the rows `1..10`, one loop runs `y` over `0..10`. Each
//! iteration computes a row of `f` if `y < 8`, and then a row of `g` if `y >= 1`. Each func computes just what it would alone.

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::loops::{Alignment, Follows, StageLoops};
use super::{
    Finding, FindingKind, FuncId, Level, LoopName, Name, Pipeline, Place, Remedy, Schedule, StageId,
};

/// Two stages that share loops.
#[derive(Clone, Copy, Debug)]
pub(super) struct Fusion {
    pub(super) follower: StageId,
    pub(super) leader: StageId,
    /// How many loops they share, with the hidden one around each stage.
    pub(super) shared: usize,
    pub(super) directive: usize,
}

#[derive(Debug, Default)]
pub(super) struct Fusions {
    pub(super) pairs: Vec<Fusion>,
    /// Each with its stages in the order in which Halide puts them into the nest.
    groups: Vec<Vec<StageId>>,
}

impl Schedule {
    /// `alignments` name some of the shared loops.
    pub(crate) fn compute_with(
        &mut self,
        pipeline: &Pipeline,
        [follower, leader]: [StageId; 2],
        var: &LoopName,
        alignments: Vec<(Name, Alignment)>,
        directive: usize,
    ) -> Result<(), Finding> {
        let refuse = |message| {
            Err(Finding::new(FindingKind::BadPlacement, Place::Directive(directive, None), message))
        };
        let name = pipeline.stage_name(follower);
        if follower.func == leader.func {
            return refuse(format!(
                "`{name}` cannot be computed with a stage of its own func; name another func"
            ));
        }
        self.cover(pipeline, leader);
        let loops = self.loops_in_mut(follower, 0);
        loops.scheduled_by.get_or_insert(directive);
        loops.follows = Some(Follows { leader, var: var.clone(), alignments, directive });
        Ok(())
    }
}

impl Fusions {
    /// Also gives each illegal pair with its finding. Such a pair is left out.
    pub(super) fn new(pipeline: &Pipeline, schedule: &Schedule) -> (Fusions, Vec<(FuncId, Finding)>) {
        let (mut fusions, mut failures) = (Fusions::default(), Vec::new());
        if schedule.funcs.iter().flat_map(|plan| &plan.stages).all(|loops| loops.follows.is_none()) {
            return (fusions, failures);
        }
        let order = pipeline.realization_order(&|func| vec![func]);
        for &func in order.iter().filter(|func| !schedule.funcs[**func].is_uncertain) {
            for (stage, loops) in schedule.funcs[func].stages.iter().enumerate() {
                let Some(follows) =
                    loops.follows.as_ref().filter(|own| !schedule.funcs[own.leader.func].is_uncertain)
                else {
                    continue;
                };
                match checked(pipeline, schedule, StageId { func, stage }, follows, &order) {
                    Ok(pair) => fusions.pairs.push(pair),
                    Err(finding) => failures.push((func, finding)),
                }
            }
        }
        for pair in fusions.pairs.clone() {
            if fusions.group(pair.follower.func).is_some()
                || !fusions.pairs.iter().any(|own| own.follower == pair.follower)
            {
                continue;
            }
            let tied = fusions.tied(pair.follower, |_| true, |a, b| a.func == b.func);
            let funcs = order
                .iter()
                .copied()
                .filter(|func| tied.iter().any(|stage| stage.func == *func))
                .collect_vec();
            match fusions.stage_order(pipeline, &funcs) {
                Ok(stages) => fusions.groups.push(stages),
                Err(reason) => {
                    let message = format!(
                        "`{}` cannot be computed with `{}`: {reason}",
                        pipeline.stage_name(pair.follower),
                        pipeline.stage_name(pair.leader)
                    );
                    failures.push((
                        pair.follower.func,
                        Finding::new(
                            FindingKind::BadPlacement,
                            Place::Directive(pair.directive, None),
                            message,
                        ),
                    ));
                    fusions.pairs.retain(|own| !funcs.contains(&own.follower.func));
                }
            }
        }
        (fusions, failures)
    }

    /// The stages that pairs which `counts` picks lead to from `start`, itself among them.
    fn tied(
        &self,
        start: StageId,
        counts: impl Fn(&Fusion) -> bool,
        is_same: impl Fn(StageId, StageId) -> bool,
    ) -> Vec<StageId> {
        let mut found = vec![start];
        let ends = || {
            self.pairs
                .iter()
                .filter(|pair| counts(pair))
                .flat_map(|pair| [(pair.follower, pair.leader), (pair.leader, pair.follower)])
        };
        while let Some((_, next)) =
            ends().find(|(from, to)| found.iter().any(|own| is_same(*own, *from)) && !found.contains(to))
        {
            found.push(next);
        }
        found
    }

    /// The stages that share the stage's loop at that depth, itself among them. The hidden loop has depth 0.
    pub(super) fn sharing(&self, stage: StageId, depth: usize) -> Vec<StageId> {
        self.tied(stage, |pair| pair.shared > depth, |a, b| a == b)
    }

    /// The stages of the func's group, if it is in one.
    pub(super) fn group(&self, func: FuncId) -> Option<&[StageId]> {
        self.groups.iter().find(|group| group.iter().any(|stage| stage.func == func)).map(Vec::as_slice)
    }

    /// The funcs that are computed together with this one, itself among them.
    pub(super) fn members(&self, func: FuncId) -> Vec<FuncId> {
        self.group(func).map_or(vec![func], |group| group.iter().map(|stage| stage.func).unique().collect())
    }

    /// A stage comes after its leader, and a leader after the earlier stages of its followers.
    fn stage_order(&self, pipeline: &Pipeline, funcs: &[FuncId]) -> Result<Vec<StageId>, String> {
        if let Some([reader, read]) = funcs
            .iter()
            .permutations(2)
            .map(|pair| [*pair[0], *pair[1]])
            .find(|[reader, read]| pipeline.depends_on(*reader, *read))
        {
            return Err(format!(
                "`{}` reads `{}`, so their loops cannot be shared",
                pipeline.funcs[reader].name, pipeline.funcs[read].name
            ));
        }
        let leader_of =
            |stage: StageId| self.pairs.iter().find(|pair| pair.follower == stage).map(|pair| pair.leader);
        let before =
            |stage: StageId| stage.stage.checked_sub(1).map(|earlier| StageId { stage: earlier, ..stage });
        let is_ready = |stage: StageId, done: &[StageId]| {
            let followers = self.pairs.iter().filter(|pair| pair.leader == stage);
            let earlier = followers
                .filter_map(|pair| before(pair.follower))
                .filter(|earlier| leader_of(*earlier) != Some(stage));
            earlier.chain(before(stage)).chain(leader_of(stage)).all(|other| done.contains(&other))
        };
        let leads = |func: &&FuncId| self.pairs.iter().all(|pair| pair.follower.func != **func);
        let of_func = |func: &FuncId| {
            (0..pipeline.funcs[*func].stages.len()).map(|stage| StageId { func: *func, stage }).collect_vec()
        };
        let mut pending = funcs.iter().sorted_by_key(leads).flat_map(of_func).collect_vec();
        let mut done = Vec::new();
        while !pending.is_empty() {
            let count = done.len();
            pending.retain(|stage| {
                let waits = !is_ready(*stage, &done);
                done.extend((!waits).then_some(*stage));
                waits
            });
            if done.len() == count {
                return Err("the stages that are computed with each other have no order in which each func's own stay in turn".to_owned());
            }
        }
        Ok(done)
    }
}

impl Pipeline {
    /// Whether `reader` reads `func`, itself or through others.
    pub(super) fn depends_on(&self, reader: FuncId, func: FuncId) -> bool {
        let (mut pending, mut seen) = (vec![reader], FxHashSet::default());
        while let Some(next) = pending.pop() {
            pending.extend(self.producers(next).filter(|producer| seen.insert(*producer)));
        }
        seen.contains(&func)
    }
}

fn checked(
    pipeline: &Pipeline,
    schedule: &Schedule,
    follower: StageId,
    follows: &Follows,
    used: &[FuncId],
) -> Result<Fusion, Finding> {
    let Follows { leader, ref var, directive, .. } = *follows;
    let [ours, theirs] = [follower, leader].map(|stage| pipeline.stage_name(stage));
    let refusal = |tag, reason: String| {
        Finding::new(
            FindingKind::BadPlacement,
            Place::Directive(directive, tag),
            format!("`{ours}` cannot be computed with `{theirs}`: {reason}"),
        )
    };
    let [own_plan, other_plan] = [follower, leader].map(|stage| &schedule.funcs[stage.func]);
    let reason = match [&own_plan.compute.level, &other_plan.compute.level] {
        _ if !used.contains(&leader.func) => Some(format!("no output needs `{theirs}`")),
        [Level::Inline, _] | [_, Level::Inline] => Some(
            "an inlined func has no loops to share; give both one `compute_root` or `compute_at`".to_owned(),
        ),
        [a, b] if a != b => {
            Some("they are computed at different levels; give both the same `compute_at`".to_owned())
        }
        _ if own_plan.branches.iter().any(|own| own.stage == 0 || own.stage == follower.stage) => {
            Some(format!("`{ours}` has specializations; specialize `{theirs}` instead"))
        }
        _ => None,
    };
    reason.map_or(Ok(()), |reason| Err(refusal(None, reason).with(Remedy::Remove)))?;
    let outer = |loops: &StageLoops, name: &str| {
        let slot = loops.slot(&var.name).ok_or_else(|| {
            let finding = refusal(Some(var.tag), format!("`{name}` has no loop `{}`", var.name));
            Finding { kind: FindingKind::UnknownLoop, ..finding }
                .with(Remedy::UseLoop(loops.writable().map(|(name, _)| name.clone()).collect()))
        })?;
        Ok::<_, Finding>(
            loops.slots[slot..]
                .iter()
                .rev()
                .map(|slot| (loops.vars[slot.var].name.clone(), slot.kind))
                .collect_vec(),
        )
    };
    let (own, other) = (outer(schedule.loops(follower), &ours)?, outer(schedule.loops(leader), &theirs)?);
    if own != other {
        let text = |loops: &[(Name, super::LoopKind)]| {
            loops.iter().skip(1).map(|(name, kind)| format!("`{} {name}`", kind.name())).join(", ")
        };
        let reason = format!(
            "down to `{}`, both need loops of the same names and kinds, but one has {} and the other {}",
            var.name,
            text(&own),
            text(&other)
        );
        return Err(refusal(Some(var.tag), reason));
    }
    Ok(Fusion { follower, leader, shared: own.len(), directive })
}
