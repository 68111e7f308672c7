//! A stage's loops as affine maps.

use super::Lowered;
use super::question::{Question, expr};
use crate::affine::{Map, Space};
use crate::schedule::definition::{Read, Role};
use crate::schedule::index::Index;
use crate::schedule::nest::InstanceId;
use crate::schedule::{Buffer, Pipeline, StageId};

impl Pipeline {
    /// The reads of `buffer` that are written in a stage, from the left, each with the stage that performs it: that of
    /// an inline reduction, or this one.
    pub(crate) fn written_reads(&self, stage: StageId, buffer: Buffer) -> Vec<(StageId, &Read)> {
        let of = |stage: StageId| self.definition(stage).reads.iter().rev().map(move |read| (stage, read));
        let (mut found, mut pending) = (Vec::new(), of(stage).collect::<Vec<_>>());
        while let Some((reader, read)) = pending.pop() {
            match read.buffer {
                _ if read.buffer == buffer => found.push((reader, read)),
                Buffer::Func(func) if self.funcs[func].is_anonymous && func != reader.func => {
                    pending.extend(of(StageId { func, stage: 1 }))
                }
                _ => {}
            }
        }
        found
    }
}

impl Lowered {
    /// From the loops around the stage's store, outermost first, to its pure variables and then its reduction variables.
    /// `None` if the stage has no loops, has several copies, or is not affine in them.
    pub fn iteration_map(&self, stage: StageId) -> Option<Map> {
        let instance = self.only_instance(stage)?;
        let store = self.store(instance);
        let variables = self.pipeline.definition(stage).variables.iter().zip(&store.variables);
        let (pure, reductions): (Vec<_>, Vec<_>) =
            variables.partition(|(variable, _)| matches!(variable.role, Role::Pure(_)));
        let results: Vec<Index> =
            pure.into_iter().chain(reductions).map(|(_, value)| value.clone()).collect();
        self.map(instance, store.masks(), &results)
    }

    /// From the same loops to the element that the `n`th written read of `buffer` touches.
    pub fn access_map(&self, stage: StageId, buffer: Buffer, n: usize) -> Option<Map> {
        let (reader, read) = *self.pipeline.written_reads(stage, buffer).get(n)?;
        let instance = self.only_instance(reader)?;
        let store = self.store(instance);
        let results: Vec<Index> = read.index.iter().map(|index| store.of(&self.with_sizes(index))).collect();
        self.map(instance, store.load_conditions.iter().map(|(condition, _)| condition), &results)
    }

    fn only_instance(&self, stage: StageId) -> Option<InstanceId> {
        self.instance_of(stage).filter(|_| self.nest.productions_of[stage.func].len() == 1)
    }

    fn map<'a>(
        &self,
        instance: InstanceId,
        conditions: impl Iterator<Item = &'a Index>,
        results: &[Index],
    ) -> Option<Map> {
        let mut domain = self.iterations(instance).and(conditions);
        domain.loops.retain(|(id, _)| !self.nest.loops[*id].is_hidden());
        if domain.constraints().chain(results.iter().cloned()).any(|index| index.is_nonlinear()) {
            return None;
        }
        let vars: Vec<usize> = domain.loops.iter().rev().map(|(id, _)| *id).collect();
        let name = |id: &usize| {
            let is_unique = vars
                .iter()
                .filter(|other| self.nest.loops[**other].name == self.nest.loops[*id].name)
                .count()
                == 1;
            let name =
                if is_unique { self.nest.loops[*id].name.to_string() } else { self.loop_name(*id, instance) };
            name.replace(['.', '[', '\''], "_").replace(']', "")
        };
        let names: Vec<String> = vars.iter().map(name).collect();
        let set = Question::from(&domain).set(Space::named(&names, &names[..0]).ok()?, &vars)?;
        Map::on_domain(set, results.iter().map(|index| expr(index, &vars)).collect::<Option<_>>()?).ok()
    }
}
