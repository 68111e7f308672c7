//! Runs the nest, to list its stores in order. The memory that takes does not depend on the sizes.

use super::{Lowered, Store};
use crate::affine::Param;
use crate::schedule::FuncId;
use crate::schedule::index::Index;
use crate::schedule::nest::{LoopId, ProductionId};

/// Why the stores cannot be listed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum NoStores {
    #[error("the schedule has errors, or directives that are not understood")]
    Incomplete,
    #[error("the size `{}` is not known", .0.name())]
    UnknownSize(Param),
    #[error("where `{0}` stores depends on data")]
    DependsOnData(String),
    #[error("an index does not fit in 64 bits")]
    Overflow,
    #[error(transparent)]
    Output(#[from] std::io::Error),
}

enum Task {
    Enter(LoopId),
    /// The loop, its next value and its last.
    Iterate(LoopId, i64, i64),
    Store(usize),
}

impl Lowered {
    /// Calls `visit` with the func and index of each store, as if every loop were serial. Stores that a guard, predicate
    /// or blend masks are left out, and so are those inside inline reductions.
    pub fn stores(
        &self,
        mut visit: impl FnMut(FuncId, &[i64]) -> std::io::Result<()>,
    ) -> Result<(), NoStores> {
        let stores: Vec<Store> =
            (0..self.nest.instances.len()).map(|instance| self.store(instance)).collect();
        self.check_runnable(&stores)?;
        let (mut point, mut site, mut tasks) = (vec![0; self.nest.loops.len()], Vec::new(), Vec::new());
        self.push_productions(&self.nest.root, usize::MAX, &mut tasks);
        while let Some(task) = tasks.pop() {
            let value = |index: &Index, point: &[i64]| index.evaluate(point).ok_or(NoStores::Overflow);
            match task {
                Task::Enter(id) => {
                    let range = &self.bounds[id].range;
                    tasks.push(Task::Iterate(id, value(&range.min, &point)?, value(&range.max, &point)?));
                }
                Task::Iterate(id, next, last) if next <= last => {
                    tasks.extend((next < last).then(|| Task::Iterate(id, next + 1, last)));
                    point[id] = next;
                    let failed = self.bounds[id]
                        .guards
                        .iter()
                        .filter(|guard| guard.condition.evaluate(&point) < Some(0));
                    let last_rank = failed.map(|guard| guard.after).min();
                    let own = &self.nest.loops[id];
                    let is_innermost = id == self.nest.instances[own.instance].innermost();
                    tasks.extend(last_rank.is_none().then_some(if is_innermost {
                        Task::Store(own.instance)
                    } else {
                        Task::Enter(id + 1)
                    }));
                    self.push_productions(&own.productions, last_rank.unwrap_or(usize::MAX), &mut tasks);
                }
                Task::Iterate(..) => {}
                Task::Store(instance) => {
                    let func = self.nest.instances[instance].stage.func;
                    if !self.pipeline.funcs[func].is_anonymous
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

    fn push_productions(&self, productions: &[ProductionId], last_rank: usize, tasks: &mut Vec<Task>) {
        let productions = productions.iter().map(|id| &self.nest.productions[*id]);
        for production in productions.filter(|production| self.nest.rank[production.func] <= last_rank) {
            tasks.extend(
                production
                    .stages
                    .clone()
                    .rev()
                    .map(|stage| Task::Enter(self.nest.instances[stage].loops.start)),
            );
        }
    }

    fn check_runnable(&self, stores: &[Store]) -> Result<(), NoStores> {
        if !self.is_complete() {
            return Err(NoStores::Incomplete);
        }
        for (instance, store) in self.nest.instances.iter().zip(stores) {
            let bounds = self.bounds[instance.loops.clone()].iter();
            let of_loops = bounds.flat_map(|own| {
                own.guards.iter().map(|guard| &guard.condition).chain([&own.range.min, &own.range.max])
            });
            for index in of_loops.chain(&store.site).chain(store.masks()) {
                match index.first_param() {
                    _ if index.is_invalid() => return Err(NoStores::Overflow),
                    _ if !index.is_known() => {
                        return Err(NoStores::DependsOnData(self.pipeline.stage_name(instance.stage)));
                    }
                    Some(size) => return Err(NoStores::UnknownSize(size)),
                    None => {}
                }
            }
        }
        Ok(())
    }
}
