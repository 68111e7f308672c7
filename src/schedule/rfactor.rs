//! `rfactor`: cuts a reduction into partial results, which an *intermediate* func holds, and a stage that merges them.
//!
//! The *kept* loops become pure variables of the intermediate, so its slices can run in parallel. Take `f() += src(r)`
//! over 21 values, with `split(r, ro, ri, 8)` and `rfactor(ro, u)`:
//!
//! ```text
//! f_intm(u) = 0
//! f_intm(u) += src(u * 8 + ri)    for ri in 0..8, where u * 8 + ri <= 20
//! f() += f_intm(ro)               for ro in 0..3
//! ```

use std::sync::Arc;

use itertools::Itertools;

use super::definition::{Definition, Parts};
use super::index::{Index, Interval};
use super::loops::{Applying, LocalVar, Reshape, StageLoops};
use super::value::Form;
use super::{
    Buffer, Extent, Finding, FindingKind, FuncId, LoopKind, LoopName, Name, Operator, Pipeline, RdomId,
    Schedule, StageId, Value,
};
use crate::affine;

impl Schedule {
    /// Gives the intermediate func. `kept` pairs each reduction loop with the name of the variable that it becomes.
    pub(crate) fn rfactor(
        &mut self,
        pipeline: &mut Pipeline,
        (stage, branch): (StageId, usize),
        kept: &[(LoopName, LoopName)],
        [directive, tag]: [usize; 2],
    ) -> Result<FuncId, Finding> {
        self.catch_up(pipeline);
        let stage_name = pipeline.stage_name(stage);
        let call = Applying { directive, stage_name: &|| stage_name.clone() };
        self.loops_in_mut(stage, branch).scheduled_by.get_or_insert(directive);
        let loops = self.loops_in(stage, branch).clone();
        let old = loops.factored.as_deref().unwrap_or(pipeline.definition(stage)).clone();
        let arguments = pipeline.funcs[stage.func].arguments.clone();
        let kept = checked(call, stage, &old, &loops, &arguments, kept)?;
        let factoring =
            Factoring { stage, old: &old, loops: &loops, ranges: ranges(&old, &loops), kept, arguments };
        let at_call = |finding: Finding| call.refusal(finding.kind, None, finding.message);
        let name = self.unused_name(pipeline, &format!("{}_intm", pipeline.funcs[stage.func].name));
        let (func, partial) = factoring.add_intermediate(pipeline, name).map_err(at_call)?;
        let merging = factoring.merging(pipeline, func, tag).map_err(at_call)?;
        self.catch_up(pipeline);
        self.derived.push(func);
        self.funcs[func].stages[1] = partial;
        *self.loops_in_mut(stage, branch) = merging;
        Ok(func)
    }
}

/// The kept loops, innermost first, each with its new name.
fn checked(
    call: Applying,
    stage: StageId,
    old: &Definition,
    loops: &StageLoops,
    arguments: &[Name],
    kept: &[(LoopName, LoopName)],
) -> Result<Vec<(LocalVar, Name)>, Finding> {
    let name = (call.stage_name)();
    let refuse = |kind, tag: Option<usize>, message: String| Err(call.refusal(kind, tag, message));
    if stage.stage == 0 {
        let message = format!(
            "`rfactor` needs a reduction, but this is the pure definition; write `{name}.update().rfactor(...)`"
        );
        return refuse(FindingKind::IllegalLoopKind, None, message);
    }
    // Halide has a table of associative updates of tuples, such as `argmin`. In all of them each element reads its old value.
    let reads_itself = |(own, value): (usize, &Value)| {
        Value::parts(std::iter::once(value)).any(|part| matches!(part.0.form, Form::Read { buffer, element, .. } if (buffer, element) == (Buffer::Func(stage.func), own)))
    };
    if !(old.combination.halide_may_reorder() || old.values.len() > 1)
        || !old.values.iter().enumerate().all(reads_itself)
    {
        let message = format!(
            "`rfactor` regroups the terms of `{name}`, but Halide cannot show that it is associative, as `+=` and `max` are"
        );
        return refuse(FindingKind::IllegalReorder, None, message);
    }
    let mut slots: Vec<(usize, Name)> = Vec::new();
    for (rvar, var) in kept {
        let slot = loops.find(call, rvar)?;
        let is_taken = loops.slot(&var.name).is_some() || arguments.contains(&var.name);
        if !loops.vars[loops.slots[slot].var].is_rvar || var.is_rvar == Some(true) {
            let message =
                "`rfactor` takes a reduction loop, and then a pure variable for it to become".to_owned();
            return refuse(FindingKind::IllegalLoopKind, Some(rvar.tag), message);
        }
        if is_taken || slots.iter().any(|(other, name)| *other == slot || *name == var.name) {
            let message = format!(
                "`{name}` already uses `{}`, or `{}` is named twice; choose a new variable for each loop",
                var.name, rvar.name
            );
            return refuse(FindingKind::DuplicateLoop, Some(var.tag), message);
        }
        slots.push((slot, var.name.clone()));
    }
    slots.sort();
    let is_mixed = |reshape: &Reshape| matches!(reshape, Reshape::Fuse { inner, outer, .. } if loops.vars[*inner].is_rvar != loops.vars[*outer].is_rvar);
    if loops.reshapes.iter().any(is_mixed) {
        let message = format!(
            "`{name}` fuses a reduction loop with a pure one, which `rfactor` cannot take apart; fuse afterwards"
        );
        return refuse(FindingKind::IllegalLoopKind, None, message);
    }
    Ok(slots.into_iter().map(|(slot, name)| (loops.slots[slot].var, name)).collect())
}

/// The range of each of the stage's variables that stems from its reduction domain.
fn ranges(old: &Definition, loops: &StageLoops) -> Vec<Interval> {
    let mut ranges = old.ranges(&vec![Interval::new(0, 0); old.site.len()]);
    ranges.resize(loops.vars.len(), Interval::new(0, 0));
    loops.reshapes.iter().for_each(|reshape| reshape.set_ranges(&mut ranges));
    ranges
}

struct Factoring<'a> {
    stage: StageId,
    old: &'a Definition,
    loops: &'a StageLoops,
    ranges: Vec<Interval>,
    kept: Vec<(LocalVar, Name)>,
    /// The pure variables of the func.
    arguments: Vec<Name>,
}

fn size(index: &Index) -> affine::Result<affine::Expr> {
    index.to_expr(&|_| None).ok_or(affine::Error::Limit { what: "bits in a loop bound", most: 64 })
}

impl Factoring<'_> {
    /// A reduction domain over these loops, whose variables keep their names.
    fn add_rdom(&self, pipeline: &mut Pipeline, vars: &[LocalVar]) -> affine::Result<Option<RdomId>> {
        let Some(old) = self.old.rdom.filter(|_| !vars.is_empty()) else { return Ok(None) };
        let extent = |var: &LocalVar| {
            Ok(Extent { min: size(&self.ranges[*var].min)?, extent: size(&self.ranges[*var].extent())? })
        };
        let extents = vars.iter().map(extent).collect::<affine::Result<_>>()?;
        let rdom = pipeline.add_rdom(&pipeline.rdoms[old].name.clone(), extents);
        pipeline.rdoms[rdom].names = vars.iter().map(|var| self.loops.vars[*var].name.clone()).collect();
        Ok(Some(rdom))
    }

    /// The old reduction variables in terms of the loops, and the conditions that the tails of splits add.
    fn unsplit(&self, mut values: Vec<Value>) -> affine::Result<(Vec<Value>, Vec<Value>)> {
        let with =
            |operator, a: &Value, b: &Index| Value::apply(operator, vec![a.clone(), Value::size(size(b)?)]);
        let mut guards = Vec::new();
        for reshape in self.loops.reshapes.iter().rev().filter(|reshape| self.loops.is_of_reduction(reshape))
        {
            match *reshape {
                Reshape::Split(ref split) => {
                    let range = &self.ranges[split.old];
                    let start = with(
                        Operator::Add,
                        &with(Operator::Mul, &values[split.outer], &split.factor)?,
                        &range.min,
                    )?;
                    values[split.old] =
                        Value::apply(Operator::Add, vec![start, values[split.inner].clone()])?;
                    if range.extent().modulo(&split.factor).as_const() != Some(0) {
                        guards.push(with(Operator::AtMost, &values[split.old], &range.max)?);
                        values[split.old] = with(Operator::PROMISE, &values[split.old], &range.max)?;
                    }
                }
                Reshape::Fuse { inner, outer, fused, .. } => {
                    for (var, operator) in [(inner, Operator::Mod), (outer, Operator::Div)] {
                        let offset = with(operator, &values[fused], &self.ranges[inner].extent())?;
                        values[var] = with(Operator::Add, &offset, &self.ranges[var].min)?;
                    }
                }
                Reshape::Rename { old, new, .. } => values[old] = values[new].clone(),
            }
        }
        values.truncate(self.old.reductions().end);
        Ok((values, guards))
    }

    fn old_rvars(&self) -> Vec<Value> {
        self.old
            .rdom
            .iter()
            .flat_map(|rdom| self.old.reductions().map(|var| Value::rvar(*rdom, var)))
            .collect()
    }

    /// Gives the func, and the loops of its update.
    fn add_intermediate(&self, pipeline: &mut Pipeline, name: Name) -> Result<(FuncId, StageLoops), Finding> {
        let (func, own) = (pipeline.funcs.len(), Buffer::Func(self.stage.func));
        let arguments =
            self.arguments.iter().chain(self.kept.iter().map(|(_, name)| name)).cloned().collect_vec();
        let variables = arguments.iter().map(|name| Value::var(name)).collect_vec();
        let slices = &variables[self.arguments.len()..];
        let kept_at = |var: LocalVar| self.kept.iter().position(|(own, _)| *own == var);
        let slots = self.loops.slots.iter().map(|slot| slot.var);
        let reduced =
            slots.filter(|var| self.loops.vars[*var].is_rvar && kept_at(*var).is_none()).collect_vec();
        let rdom = self.add_rdom(pipeline, &reduced)?;
        let of_loop = |var| match (kept_at(var), rdom.zip(reduced.iter().position(|own| *own == var))) {
            (Some(position), _) => slices[position].clone(),
            (_, Some((rdom, dimension))) => Value::rvar(rdom, dimension),
            _ => Value::int(0),
        };
        let (new_rvars, guards) = self.unsplit((0..self.loops.vars.len()).map(of_loop).collect())?;
        let (old_rvars, target) = (self.old_rvars(), |buffer| (buffer == own).then_some(Buffer::Func(func)));
        let mut update = self
            .old
            .parts()
            .map(|value| value.with_variables(&old_rvars, &new_rvars)?.redirected(&target, slices))?;
        update.left.extend_from_slice(slices);
        update.conditions.extend(guards);
        update.rdom = rdom;
        let identities = self
            .old
            .values
            .iter()
            .map(|value| Value::int(0).cast(value.ty()))
            .collect::<affine::Result<_>>()?;
        let first = Parts { left: variables.clone(), values: identities, rdom: None, conditions: Vec::new() };
        let mut define = |stage, parts| {
            Definition::of_parts(pipeline, StageId { func, stage }, &name, &arguments, parts, &|_| true)
        };
        let (first, update) = (
            define(0, first)?,
            Definition { combination: self.old.combination, is_factored: true, ..define(1, update)? },
        );
        let mut loops = self.loops.carried_over(self.old, &update, |var| {
            let as_pure =
                kept_at(var).and_then(|position| update.pure_variable(self.arguments.len() + position));
            as_pure.or(reduced.iter().position(|own| *own == var))
        });
        for slot in loops
            .slots
            .iter_mut()
            .filter(|slot| self.kept.iter().any(|(_, name)| *name == loops.vars[slot.var].name))
        {
            (slot.kind, slot.marked_by) = (LoopKind::Serial, None);
        }
        Ok((pipeline.add_derived(name, arguments, vec![first, update]), loops))
    }

    /// The loops of the stage that takes the old one's place, which hold its definition.
    fn merging(
        &self,
        pipeline: &mut Pipeline,
        intermediate: FuncId,
        tag: usize,
    ) -> Result<StageLoops, Finding> {
        let kept = self.kept.iter().map(|(var, _)| *var).collect_vec();
        let rdom = self.add_rdom(pipeline, &kept)?;
        let left = self.arguments.iter().map(|name| Value::var(name)).collect_vec();
        let slices = rdom
            .iter()
            .flat_map(|rdom| (0..kept.len()).map(|dimension| Value::rvar(*rdom, dimension)))
            .collect_vec();
        // Values are never computed, so a sum stands for whatever the update does. Its `combination` is kept.
        let mut merged = |element| {
            let so_far = pipeline.read(Buffer::Func(self.stage.func), element, left.clone(), tag)?;
            let part =
                pipeline.read(Buffer::Func(intermediate), element, [&left[..], &slices].concat(), tag)?;
            Value::apply(Operator::Add, vec![so_far, part])
        };
        let values = (0..self.old.values.len()).map(&mut merged).collect::<affine::Result<_>>()?;
        let conditions = self.conditions_of_merge(&kept, &slices)?;
        let (name, parts) =
            (pipeline.funcs[self.stage.func].name.clone(), Parts { left, values, rdom, conditions });
        let new = Definition::of_parts(pipeline, self.stage, &name, &self.arguments, parts, &|_| true)?;
        let new = Definition { combination: self.old.combination, ..new };
        let mut loops =
            self.loops.carried_over(self.old, &new, |var| kept.iter().position(|own| *own == var));
        (loops.factored, loops.follows) = (Some(Arc::new(new)), self.loops.follows.clone());
        Ok(loops)
    }

    /// What a comparison says whatever the variables are that are not `kept`: with `r.y` in `0..3`, `r.x <= r.y` gives
    /// `r.x <= 2`.
    fn at_loosest(&self, condition: &Value, kept: &[Value]) -> Option<Value> {
        let (Form::Apply(operator @ (Operator::Less | Operator::AtMost)), [low, high]) =
            (&condition.0.form, &condition.0.operands[..])
        else {
            return None;
        };
        let at_end = |side: &Value, is_upper: bool| match side.as_rvar() {
            Some((_, var)) if !kept.iter().any(|own| own.as_rvar() == side.as_rvar()) => {
                let range = &self.ranges[var];
                size(if is_upper { &range.max } else { &range.min }).ok().map(Value::size)
            }
            _ => Some(side.clone()),
        };
        Value::apply(*operator, vec![at_end(low, false)?, at_end(high, true)?]).ok()
    }

    /// The conditions that spare the merge some slices. `slices` are its variables, one for each of `kept`.
    fn conditions_of_merge(&self, kept: &[LocalVar], slices: &[Value]) -> affine::Result<Vec<Value>> {
        let old_rvars = self.old_rvars();
        let (unsplit, their_slices): (Vec<_>, Vec<_>) = kept
            .iter()
            .zip(slices)
            .filter_map(|(var, slice)| Some((old_rvars.get(*var)?.clone(), slice.clone())))
            .unzip();
        let is_only_about = |condition: &Value, rvars: &[Value]| {
            Value::parts(std::iter::once(condition)).all(|part| match part.0.form {
                Form::RVar(..) => rvars.iter().any(|own| own.0.form == part.0.form),
                // Halide finds no bounds for a condition on a remainder, so it does not keep that either.
                Form::Read { .. } | Form::Var(_) | Form::Apply(Operator::Mod) => false,
                _ => true,
            })
        };
        let (direct, others): (Vec<_>, Vec<_>) =
            self.old.conditions.iter().partition(|own| is_only_about(own, &unsplit));
        let mut conditions: Vec<Value> =
            direct.iter().map(|own| own.with_variables(&unsplit, &their_slices)).try_collect()?;
        if unsplit.len() == kept.len() {
            let relaxed = others.iter().filter_map(|own| self.at_loosest(own, &unsplit));
            for condition in relaxed.filter(|own| is_only_about(own, &unsplit)) {
                conditions.push(condition.with_variables(&unsplit, &their_slices)?);
            }
            return Ok(conditions);
        }
        let loops = self.loops.slots.iter().map(|slot| slot.var);
        let reduced = loops.filter(|var| self.loops.vars[*var].is_rvar && !kept.contains(var)).collect_vec();
        if !reduced.iter().all(|var| self.ranges[*var].extent().as_const() == Some(1)) {
            return Ok(conditions);
        }
        // Each loop that is reduced away has one iteration, so a slice gives all variables their values.
        let of_loop = |var: LocalVar| match kept.iter().position(|own| *own == var) {
            Some(position) => Ok(slices[position].clone()),
            None => size(&self.ranges[var].min).map(Value::size),
        };
        let (rvars, tails) = self.unsplit((0..self.loops.vars.len()).map(of_loop).try_collect()?)?;
        // Halide asks whether a condition may hold over the ranges of those loops, and takes it that `a != b` may.
        let is_disequality = |own: &Value| {
            own.0.form == Form::Apply(Operator::Not)
                && own.0.operands[0].0.form == Form::Apply(Operator::Equal)
        };
        for condition in others
            .into_iter()
            .filter(|own| is_only_about(own, &old_rvars) && (reduced.is_empty() || !is_disequality(own)))
        {
            conditions.push(condition.with_variables(&old_rvars, &rvars)?);
        }
        Ok([conditions, tails].concat())
    }
}

impl StageLoops {
    fn is_of_reduction(&self, reshape: &Reshape) -> bool {
        self.vars[reshape.first_var()].is_rvar
    }

    /// The same order and kinds of loop, and the same splits of pure variables, for another definition.
    ///
    /// `of_rvar` says which variable of `new` a reduction loop becomes. A loop without one is dropped.
    fn carried_over(
        &self,
        old: &Definition,
        new: &Definition,
        of_rvar: impl Fn(LocalVar) -> Option<LocalVar>,
    ) -> StageLoops {
        let mut loops = StageLoops::new(new, true);
        let mut vars: Vec<Option<LocalVar>> = Vec::new();
        for (position, var) in self.vars.iter().enumerate() {
            let found = match old.variables.get(position) {
                _ if var.is_rvar => of_rvar(position),
                Some(own) => own.dimension().and_then(|dimension| new.pure_variable(dimension)),
                None if position == old.variables.len() => Some(new.variables.len()),
                None => {
                    let stems = (0..=old.variables.len()).filter(|root| var.roots & 1 << root != 0);
                    let roots = stems.filter_map(|root| vars[root]).fold(0, |roots, root| roots | 1 << root);
                    loops.vars.push(super::loops::LoopVar { roots, ..var.clone() });
                    Some(loops.vars.len() - 1)
                }
            };
            if let Some(own) = found.map(|own| &mut loops.vars[own]).filter(|own| own.is_rvar) {
                own.is_pure = var.is_pure;
            }
            vars.push(found);
        }
        let pure = self.reshapes.iter().filter(|reshape| !self.is_of_reduction(reshape));
        loops.reshapes = pure.filter_map(|reshape| reshape.renumbered(&vars)).collect();
        let added = loops.slots.iter().filter(|slot| !vars.contains(&Some(slot.var))).copied().collect_vec();
        loops.slots = self
            .slots
            .iter()
            .filter_map(|slot| Some(super::loops::Slot { var: vars[slot.var]?, ..*slot }))
            .collect();
        let inside_outermost = loops.slots.len().saturating_sub(1);
        loops.slots.splice(inside_outermost..inside_outermost, added);
        StageLoops {
            atomic: self.atomic,
            allows_races: self.allows_races,
            scheduled_by: self.scheduled_by,
            prefetches: self.prefetches.clone(),
            ..loops
        }
    }
}
