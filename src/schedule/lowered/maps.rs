//! A stage's loops as affine maps.

use super::conditions::{Conditions, expr};
use super::variant::Variant;
use crate::affine::{Map, Space};
use crate::schedule::definition::{BufferRead, VariableRole};
use crate::schedule::index::Index;
use crate::schedule::nest::InstanceId;
use crate::schedule::{Buffer, Pipeline, StageId};

impl Pipeline {
    /// The reads of `buffer` that are written in a stage, from the left, each with the stage that performs it: that of
    /// an inline reduction, or this one.
    pub(crate) fn written_reads(&self, stage: StageId, buffer: Buffer) -> Vec<(StageId, &BufferRead)> {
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

pub(super) fn iteration_map(variant: &Variant, stage: StageId) -> Option<Map> {
    let instance = only_instance(variant, stage)?;
    let store = variant.store(instance);
    let variables = variant.pipeline.definition(stage).variables.iter().zip(&store.variables);
    let (pure, reductions): (Vec<_>, Vec<_>) =
        variables.partition(|(variable, _)| matches!(variable.role, VariableRole::Pure(_)));
    let results: Vec<Index> = pure.into_iter().chain(reductions).map(|(_, value)| value.clone()).collect();
    map(variant, instance, store.masks(), &results)
}

pub(super) fn access_map(variant: &Variant, stage: StageId, buffer: Buffer, n: usize) -> Option<Map> {
    let (reader, read) = *variant.pipeline.written_reads(stage, buffer).get(n)?;
    let instance = only_instance(variant, reader)?;
    let store = variant.store(instance);
    let results: Vec<Index> = read.index.iter().map(|index| store.of(&variant.with_sizes(index))).collect();
    map(variant, instance, store.load_conditions.iter().map(|(condition, _)| condition), &results)
}

fn only_instance(variant: &Variant, stage: StageId) -> Option<InstanceId> {
    variant.instance_of(stage).filter(|_| variant.nest.productions_of[stage.func].len() == 1)
}

fn map<'a>(
    variant: &Variant,
    instance: InstanceId,
    conditions: impl Iterator<Item = &'a Index>,
    results: &[Index],
) -> Option<Map> {
    let mut domain = variant.iterations(instance).and(conditions);
    domain.loops.retain(|(id, _)| !variant.nest.loops[*id].is_hidden());
    if domain.constraints().chain(results.iter().cloned()).any(|index| index.is_nonlinear()) {
        return None;
    }
    let vars: Vec<usize> = domain.loops.iter().rev().map(|(id, _)| *id).collect();
    let name = |id: &usize| {
        let is_unique = vars
            .iter()
            .filter(|other| variant.nest.loops[**other].name == variant.nest.loops[*id].name)
            .count()
            == 1;
        let name = if is_unique {
            variant.nest.loops[*id].name.to_string()
        } else {
            variant.loop_name(*id, instance)
        };
        name.replace(['.', '[', '\''], "_").replace(']', "")
    };
    let names: Vec<String> = vars.iter().map(name).collect();
    let set = Conditions::from(&domain).set(Space::named(&names, &names[..0]).ok()?, &vars)?;
    Map::on_domain(set, results.iter().map(|index| expr(index, &vars)).collect::<Option<_>>()?).ok()
}
