//! Runs the nest, to list its stores in order. The memory that takes does not depend on the sizes.

use super::variant::{Store, Variant};
use crate::affine::Param;
use crate::schedule::FuncId;
use crate::schedule::index::Index;
use crate::schedule::nest::{LoopId, ProductionId};

/// Why the stores cannot be listed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum NoStores {
    /// Part of the nest is not known.
    #[error("the schedule has errors, or directives that are not understood")]
    Incomplete,
    /// A loop's bounds depend on this param.
    #[error("the size `{}` is not known", .0.name())]
    UnknownSize(Param),
    /// The stage of this name stores where loaded values say.
    #[error("where `{0}` stores depends on data")]
    DependsOnData(String),
    /// An index is too large.
    #[error("an index does not fit in 64 bits")]
    Overflow,
    /// The visitor failed.
    #[error(transparent)]
    Output(#[from] std::io::Error),
}

enum Task {
    Enter(LoopId),
    /// The loop, its next value and its last.
    Iterate(LoopId, i64, i64),
    Store(usize),
}

pub(super) fn stores(
    variant: &Variant,
    mut visit: impl FnMut(FuncId, &[i64]) -> std::io::Result<()>,
) -> Result<(), NoStores> {
    let stores: Vec<Store> =
        (0..variant.nest.instances.len()).map(|instance| variant.store(instance)).collect();
    check_runnable(variant, &stores)?;
    let (mut point, mut site, mut tasks) = (vec![0; variant.nest.loops.len()], Vec::new(), Vec::new());
    push_productions(variant, &variant.nest.root, usize::MAX, &mut tasks);
    while let Some(task) = tasks.pop() {
        let value = |index: &Index, point: &[i64]| index.evaluate(point).ok_or(NoStores::Overflow);
        match task {
            Task::Enter(id) => {
                let range = &variant.bounds[id].range;
                tasks.push(Task::Iterate(id, value(&range.min, &point)?, value(&range.max, &point)?));
            }
            Task::Iterate(id, next, last) if next <= last => {
                tasks.extend((next < last).then(|| Task::Iterate(id, next + 1, last)));
                point[id] = next;
                let failed = variant.bounds[id]
                    .guards
                    .iter()
                    .filter(|guard| guard.condition.evaluate(&point) < Some(0));
                let last_rank = failed.map(|guard| guard.after).min();
                let own = &variant.nest.loops[id];
                let is_innermost = id == variant.nest.instances[own.instance].innermost();
                tasks.extend(last_rank.is_none().then_some(if is_innermost {
                    Task::Store(own.instance)
                } else {
                    Task::Enter(id + 1)
                }));
                push_productions(variant, &own.productions, last_rank.unwrap_or(usize::MAX), &mut tasks);
            }
            Task::Iterate(..) => {}
            Task::Store(instance) => {
                let func = variant.nest.instances[instance].stage.func;
                if !variant.pipeline.funcs[func].is_anonymous
                    && stores[instance].masks().all(|mask| mask.evaluate(&point) >= Some(0))
                {
                    site.clear();
                    for index in &stores[instance].site {
                        site.push(value(index, &point)?);
                    }
                    visit(func, &site)?;
                }
            }
        }
    }
    Ok(())
}

fn push_productions(
    variant: &Variant,
    productions: &[ProductionId],
    last_rank: usize,
    tasks: &mut Vec<Task>,
) {
    let productions = productions.iter().map(|id| &variant.nest.productions[*id]);
    for production in productions.filter(|production| variant.nest.rank[production.func] <= last_rank) {
        tasks.extend(
            production
                .stages
                .clone()
                .rev()
                .map(|stage| Task::Enter(variant.nest.instances[stage].loops.start)),
        );
    }
}

fn check_runnable(variant: &Variant, stores: &[Store]) -> Result<(), NoStores> {
    if !variant.is_complete() {
        return Err(NoStores::Incomplete);
    }
    for (instance, store) in variant.nest.instances.iter().zip(stores) {
        let bounds = variant.bounds[instance.loops.clone()].iter();
        let of_loops = bounds.flat_map(|own| {
            own.guards.iter().map(|guard| &guard.condition).chain([&own.range.min, &own.range.max])
        });
        for index in of_loops.chain(&store.site).chain(store.masks()) {
            match index.first_param() {
                _ if index.is_invalid() => return Err(NoStores::Overflow),
                _ if !index.is_known() => {
                    return Err(NoStores::DependsOnData(variant.pipeline.stage_name(instance.stage)));
                }
                Some(size) => return Err(NoStores::UnknownSize(size)),
                None => {}
            }
        }
    }
    Ok(())
}
