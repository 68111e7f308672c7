//! One stage of a func: its variables, and what it stores and reads in terms of them.

use itertools::Itertools;

use super::index::{Index, Interval, Limit, Region, VarId};
use super::indexing::Indexer;
use super::update::{self, Combination};
use super::value::Form;
use super::{
    Buffer, Finding, FindingKind, FuncId, MAX_DIMENSIONS, Name, Pipeline, Place, RdomId, StageId, Value,
};
use crate::affine;

/// Every read of a tuple costs its length.
const MAX_TUPLE: usize = 256;

#[derive(Clone, Debug)]
pub(crate) struct Definition {
    pub(super) left: Vec<Value>,
    pub(super) values: Vec<Value>,
    pub(crate) rdom: Option<RdomId>,
    /// Those of `where`, as written.
    pub(super) conditions: Vec<Value>,
    /// In the default order of loops, innermost first. Indices refer to them by position.
    pub(crate) variables: Vec<Variable>,
    pub(crate) site: Vec<Index>,
    /// From the left, and those of `where` last.
    pub(crate) reads: Vec<Read>,
    /// The conditions of `where`.
    pub(super) guards: Vec<Index>,
    pub(crate) combination: Combination,
    /// Whether a condition of `where` reads the func itself.
    pub(super) guards_itself: bool,
    /// The funcs whose values its indices depend on. It has to be made again for a schedule that stores one of them.
    pub(super) followed: Vec<FuncId>,
}

/// What a definition is made from.
pub(super) struct Parts {
    pub(super) left: Vec<Value>,
    pub(super) values: Vec<Value>,
    pub(super) rdom: Option<RdomId>,
    pub(super) conditions: Vec<Value>,
}

impl Parts {
    pub(super) fn map(self, change: impl Fn(&Value) -> affine::Result<Value>) -> affine::Result<Parts> {
        let all = |values: &[Value]| values.iter().map(&change).collect::<affine::Result<_>>();
        Ok(Parts {
            left: all(&self.left)?,
            values: all(&self.values)?,
            rdom: self.rdom,
            conditions: all(&self.conditions)?,
        })
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Variable {
    pub(crate) name: Name,
    pub(super) role: Role,
}

impl Variable {
    /// The dimension of the func that it runs over, if it is pure.
    pub(super) fn dimension(&self) -> Option<usize> {
        if let Role::Pure(dimension) = self.role { Some(dimension) } else { None }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Role {
    /// It runs over this dimension of the func.
    Pure(usize),
    /// `is_pure` if no two of its values touch the same element.
    Reduction { range: Interval, is_pure: bool },
}

#[derive(Clone, Debug)]
pub(crate) struct Read {
    pub(crate) buffer: Buffer,
    pub(crate) index: Vec<Index>,
    pub(super) tag: usize,
    /// Which value of the buffer's tuple it takes.
    pub(super) element: usize,
    /// The values of the reader's own tuple that hold it. Empty if the reader has one value.
    used_by: Vec<usize>,
    /// Whether Halide finds no bounds for one of its indices.
    pub(super) is_unbounded: bool,
}

impl Read {
    /// Whether it is part of that value of the reader's tuple. `None` stands for all of them.
    pub(super) fn is_in(&self, element: Option<usize>) -> bool {
        self.used_by.is_empty() || element.is_none_or(|element| self.used_by.contains(&element))
    }
}

impl Definition {
    pub(super) fn new(
        pipeline: &mut Pipeline,
        stage: StageId,
        func: &str,
        arguments: &[Name],
        left: Vec<Value>,
        values: Vec<Value>,
    ) -> Result<Definition, Finding> {
        let refuse =
            |message: String| Finding::new(FindingKind::BadDefinition, Place::Definition(stage), message);
        let rdom = reduction_domain(pipeline, stage, left.iter().chain(&values)).map_err(refuse)?;
        let conditions = rdom.map(|rdom| pipeline.rdoms[rdom].conditions.clone()).unwrap_or_default();
        if !conditions.is_empty() {
            reduction_domain(pipeline, stage, left.iter().chain(&values).chain(&conditions))
                .map_err(refuse)?;
        }
        Definition::of_parts(
            pipeline,
            stage,
            func,
            arguments,
            Parts { left, values, rdom, conditions },
            &|_| true,
        )
    }

    pub(super) fn parts(&self) -> Parts {
        Parts {
            left: self.left.clone(),
            values: self.values.clone(),
            rdom: self.rdom,
            conditions: self.conditions.clone(),
        }
    }

    pub(super) fn of_parts(
        pipeline: &mut Pipeline,
        stage: StageId,
        func: &str,
        arguments: &[Name],
        Parts { left, values, rdom, conditions }: Parts,
        is_inlined: &dyn Fn(FuncId) -> bool,
    ) -> Result<Definition, Finding> {
        for (count, most, what) in
            [(left.len(), MAX_DIMENSIONS, "dimensions"), (values.len(), MAX_TUPLE, "values in a tuple")]
        {
            if count > most {
                let message = format!("`{func}` is past the limit of {most} {what}");
                return Err(Finding::new(FindingKind::Limit, Place::Definition(stage), message));
            }
        }
        let variables = variables(pipeline, rdom, arguments, &left);
        let position = |form: &Form| match form {
            Form::RVar(own, dimension) => (Some(*own) == rdom).then_some(*dimension),
            Form::Var(name) => {
                variables.iter().position(|v| v.name == *name && matches!(v.role, Role::Pure(_)))
            }
            _ => None,
        };
        let pure_func = |other: FuncId| {
            let own = pipeline.funcs.get(other).filter(|own| own.stages.len() == 1 && other != stage.func)?;
            Some((&own.arguments[..], &own.stages[0].values[..]))
        };
        let mut indexer = Indexer::new(&position, &pure_func, is_inlined, pipeline.unknowns);
        let users = values
            .iter()
            .enumerate()
            .filter(|_| values.len() > 1)
            .flat_map(|(element, value)| {
                Value::parts([value].into_iter()).map(move |part| (part.address(), element))
            })
            .into_group_map();
        let mut reads = Vec::new();
        for part in Value::parts(left.iter().chain(&values).chain(&conditions)) {
            match &part.0.form {
                form @ Form::Var(name) if position(form).is_none() => {
                    return Err(Finding::new(
                        FindingKind::BadDefinition,
                        Place::Definition(stage),
                        stray_variable(func, arguments, name),
                    ));
                }
                Form::Read { buffer, element, tag } => {
                    if *buffer == Buffer::Func(stage.func) {
                        check_self_read(func, &variables, part, *tag)?;
                    }
                    let index = part.0.operands.iter().map(|operand| indexer.index(operand)).collect_vec();
                    let is_unbounded = is_unbounded(&index);
                    let used_by = users.get(&part.address()).cloned().unwrap_or_default();
                    reads.push(Read {
                        buffer: *buffer,
                        index,
                        tag: *tag,
                        element: *element,
                        used_by,
                        is_unbounded,
                    });
                }
                _ => {}
            }
        }
        let site = left.iter().map(|index| indexer.index(index)).collect();
        let guards =
            conditions.iter().flat_map(|condition| indexer.condition(condition).conjuncts()).collect();
        let followed = indexer.followed.iter().copied().unique().collect();
        pipeline.unknowns = indexer.unknowns;
        let combination = update::combination(stage, &left, &values);
        let guards_itself = conditions.iter().any(|condition| update::reads(condition, stage.func));
        let mut definition = Definition {
            left,
            values,
            rdom,
            conditions,
            variables,
            site,
            reads,
            guards,
            combination,
            guards_itself,
            followed,
        };
        definition.check_bounded(pipeline, stage, func)?;
        update::mark_pure_variables(&mut definition, stage.func);
        Ok(definition)
    }

    /// A read of another func is left to the nest, since it needs no bounds if that func is inlined.
    fn check_bounded(&self, pipeline: &Pipeline, stage: StageId, func: &str) -> Result<(), Finding> {
        let own = Buffer::Func(stage.func);
        let stored = std::iter::once((&self.site, own, Place::Definition(stage)));
        let loaded = self.reads.iter().map(|read| (&read.index, read.buffer, Place::Read(read.tag)));
        for (indices, buffer, place) in loaded.chain(stored) {
            let name = if buffer == own { func } else { pipeline.name(buffer) };
            if indices.iter().any(Index::is_invalid) {
                let message =
                    format!("an index of `{name}` does not fit in 64 bits, or is too large to follow");
                return Err(Finding::new(FindingKind::Limit, place, message));
            }
            if (buffer == own || matches!(buffer, Buffer::Input(_))) && is_unbounded(indices) {
                return Err(unbounded_index(name, place));
            }
        }
        Ok(())
    }

    /// The range of each variable when the stage is asked for `region`.
    pub(super) fn ranges(&self, region: &[Interval]) -> Vec<Interval> {
        let range = |variable: &Variable| match &variable.role {
            Role::Pure(dimension) => Interval::new(&region[*dimension].min, &region[*dimension].max),
            Role::Reduction { range, .. } => range.clone(),
        };
        self.variables.iter().map(range).collect()
    }

    /// Narrows the ranges by the conditions of `where`, one variable at a time.
    pub(super) fn narrow(&self, ranges: &mut [Interval]) {
        self.narrow_by(ranges, |_| true);
    }

    pub(super) fn narrow_by(&self, ranges: &mut [Interval], is_used: impl Fn(&Index) -> bool) {
        for guard in self.guards.iter().filter(|guard| guard.is_known() && is_used(guard)) {
            for var in 0..ranges.len() {
                let others = |end: &Index| end.interval(&|other| ranges.get(other).cloned());
                let Interval { min, max, .. } = &ranges[var];
                ranges[var] = match guard.solved_for(var) {
                    _ if min == max => continue,
                    Some(Limit::AtLeast(end)) => Interval::new(min.max(others(&end).min), max),
                    Some(Limit::AtMost(end)) => Interval::new(min, max.min(others(&end).max)),
                    None => continue,
                };
            }
        }
    }

    /// In what a stage touches, Halide also sees through a condition on a remainder, if that leaves a single value.
    pub(super) fn narrow_by_remainders(&self, ranges: &mut [Interval], is_used: impl Fn(&Index) -> bool) {
        for var in self.reductions() {
            let is_own =
                |guard: &&Index| guard.has_remainder() && guard.vars().iter().all(|other| *other == var);
            let guards: Vec<&Index> =
                self.guards.iter().filter(is_own).filter(|guard| is_used(guard)).collect();
            if let Some(only) = only_value(var, &ranges[var], &guards) {
                ranges[var] = Interval::new(only, only);
            }
        }
    }

    pub(super) fn is_pure_in(&self, dimension: usize) -> bool {
        self.pure_variable(dimension).is_some()
    }

    pub(super) fn pure_variable(&self, dimension: usize) -> Option<VarId> {
        self.variables.iter().position(|variable| variable.role == Role::Pure(dimension))
    }

    /// Whether it gives every element a value that owes nothing to earlier stages.
    pub(super) fn replaces_all(&self) -> bool {
        self.combination.overwrites()
            && self.guards.is_empty()
            && (0..self.site.len()).all(|dimension| self.is_pure_in(dimension))
    }

    /// Whether it is `f(x) = undef()`, which stores nothing.
    #[allow(dead_code)]
    pub(super) fn is_undefined(&self) -> bool {
        self.values.iter().all(|value| value.0.form == Form::Undefined)
    }

    /// Whether its reduction domain is empty at every size.
    pub(super) fn never_runs(&self) -> bool {
        self.variables.iter().any(|variable| {
            matches!(&variable.role, Role::Reduction { range, .. } if range.extent().as_const() == Some(0))
        })
    }

    pub(super) fn reductions(&self) -> std::ops::Range<VarId> {
        0..self.variables.iter().filter(|variable| matches!(variable.role, Role::Reduction { .. })).count()
    }

    pub(super) fn reads_of(&self, buffer: Buffer) -> impl Iterator<Item = &Read> {
        self.reads.iter().filter(move |read| read.buffer == buffer)
    }
}

fn is_unbounded(indices: &[Index]) -> bool {
    indices.iter().any(|index| index.has_data() && !index.interval(&|_| None).is_bounded())
}

pub(super) fn unbounded_index(buffer: &str, place: Place) -> Finding {
    let message = format!(
        "an index of `{buffer}` could be any integer, since it depends on data or on an operation that Halide cannot bound; `clamp` it, or give it a narrow type such as `uint8`"
    );
    Finding::new(FindingKind::UnboundedIndex, place, message)
}

fn only_value(var: VarId, range: &Interval, guards: &[&Index]) -> Option<i64> {
    const MAX_TRIED: i64 = 256;
    let (first, last) = range.min.as_const().zip(range.max.as_const()).filter(|_| !guards.is_empty())?;
    let holds =
        |value: &i64| guards.iter().all(|guard| guard.with(var, &(*value).into()).as_const() >= Some(0));
    (last.checked_sub(first)? < MAX_TRIED).then(|| (first..=last).filter(holds).exactly_one().ok())?
}

/// The box that `indices` touch while the stage's variables stay in `ranges`.
pub(super) fn touched(indices: &[Index], ranges: &[Interval]) -> Region {
    indices.iter().map(|index| index.interval(&|var| ranges.get(var).cloned())).collect()
}

pub(super) fn hull(a: &[Interval], b: &[Interval]) -> Region {
    a.iter().zip(b).map(|(a, b)| a.hull(b)).collect()
}

fn reduction_domain<'a>(
    pipeline: &Pipeline,
    stage: StageId,
    values: impl DoubleEndedIterator<Item = &'a Value>,
) -> Result<Option<RdomId>, String> {
    let mut found = None;
    for part in Value::parts(values) {
        let Form::RVar(rdom, _) = part.0.form else { continue };
        let name = &pipeline.rdoms[rdom].name;
        match found.replace(rdom) {
            _ if stage.stage == 0 => {
                return Err(format!(
                    "the first definition of a func cannot use the reduction domain `{name}`; wrap it in `sum(...)`, or use it in an update"
                ));
            }
            Some(other) if other != rdom => {
                let other = &pipeline.rdoms[other].name;
                return Err(format!(
                    "an update runs over one reduction domain, but this uses `{other}` and `{name}`; merge them"
                ));
            }
            _ => {}
        }
    }
    Ok(found)
}

fn variables(pipeline: &Pipeline, rdom: Option<RdomId>, arguments: &[Name], left: &[Value]) -> Vec<Variable> {
    let reductions = rdom.into_iter().map(|rdom| &pipeline.rdoms[rdom]).flat_map(|rdom| {
        rdom.extents.iter().enumerate().map(|(dimension, extent)| Variable {
            name: rdom.variable_name(dimension),
            role: Role::Reduction { range: extent.interval(), is_pure: false },
        })
    });
    let kept =
        arguments.iter().zip(left).enumerate().filter(|(_, (name, index))| index.as_var() == Some(name));
    reductions
        .chain(
            kept.map(|(dimension, (name, _))| Variable { name: name.clone(), role: Role::Pure(dimension) }),
        )
        .collect()
}

fn stray_variable(func: &str, arguments: &[Name], name: &Name) -> String {
    match arguments.iter().position(|argument| argument == name) {
        Some(at) => format!(
            "an update can use `{name}` only if it stands alone as index {at} on the left, as in the first definition of `{func}`"
        ),
        None => format!("`{name}` is not a variable of `{func}`, which has `{}`", arguments.join("`, `")),
    }
}

fn check_self_read(func: &str, variables: &[Variable], read: &Value, tag: usize) -> Result<(), Finding> {
    for Variable { name, role } in variables {
        if let Role::Pure(dimension) = role
            && read.0.operands.get(*dimension).and_then(Value::as_var) != Some(name)
        {
            let message = format!(
                "an update that runs over `{name}` can read `{func}` only at that same `{name}`; use an `rdom` to reach other elements"
            );
            return Err(Finding::new(FindingKind::BadDefinition, Place::Read(tag), message));
        }
    }
    Ok(())
}
