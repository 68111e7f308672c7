//! Adds definitions to a pipeline, with the rules that Halide applies to each.

use itertools::Itertools;

use super::definition::{BufferRead, Definition, Parts, Variable, VariableRole, unbounded_index};
use super::index::Index;
use super::indexing::Indexer;
use super::pipeline::Func;
use super::value::Form;
use super::{
    Buffer, Finding, FindingKind, FuncId, MAX_DIMENSIONS, Name, OUTERMOST, Operator, Pipeline, Place, RdomId,
    StageId, Value, purity, update,
};
use crate::affine;

/// Every read of a tuple costs its length.
const MAX_TUPLE: usize = 256;

impl Pipeline {
    /// Adds a func with its pure definition.
    pub fn define(
        &mut self,
        name: &str,
        arguments: Vec<Value>,
        values: Vec<Value>,
    ) -> Result<FuncId, Finding> {
        let stage = StageId { func: self.funcs.len(), stage: 0 };
        let refuse =
            |message| Err(Finding::new(FindingKind::BadDefinition, Place::Definition(stage), message));
        let mut names: Vec<Name> = Vec::new();
        for argument in &arguments {
            match argument.as_var() {
                Some(var) if names.contains(var) => {
                    return refuse(format!(
                        "`{var}` is twice on the left of `{name}`; give each dimension its own variable"
                    ));
                }
                Some(var) if &**var == OUTERMOST => {
                    return refuse(format!(
                        "`{OUTERMOST}` names the loop around every stage; call this variable something else"
                    ));
                }
                Some(var) => names.push(var.clone()),
                None => {
                    return refuse(format!(
                        "the first definition of `{name}` takes plain variables; define it everywhere first, as in `{name}(x) = 0`"
                    ));
                }
            }
        }
        let definition = Definition::new(self, stage, name, &names, arguments, values)?;
        self.note_reads(stage.func, &definition);
        self.funcs.push(Func::new(name.into(), names, vec![definition]));
        Ok(stage.func)
    }

    /// Adds the next update of a func.
    pub fn update(&mut self, id: FuncId, site: Vec<Value>, values: Vec<Value>) -> Result<StageId, Finding> {
        let func = &self.funcs[id];
        let (name, arguments) = (func.name.clone(), func.arguments.clone());
        let stage = StageId { func: id, stage: func.stages.len() };
        let refuse = |kind, message| Err(Finding::new(kind, Place::Definition(stage), message));
        for (what, first, now) in
            [("indices", arguments.len(), site.len()), ("values", self.elements(id), values.len())]
        {
            if first != now {
                return refuse(
                    FindingKind::Arity,
                    format!("the number of {what} of `{name}` is {first}, but {now} here"),
                );
            }
        }
        if func.is_read {
            let message = format!(
                "`{name}` is already read by another func, so it cannot change; move this update above that read"
            );
            return refuse(FindingKind::BadDefinition, message);
        }
        let definition = Definition::new(self, stage, &name, &arguments, site, values)?;
        self.note_reads(id, &definition);
        self.funcs[id].stages.push(definition);
        Ok(stage)
    }

    /// Halide's `sum`, `maximum` and their like: a func of the other variables in `value`, and a read of it.
    /// Without `over`, it runs over the reduction domain that `value` uses.
    pub fn reduce(
        &mut self,
        name: &str,
        operator: Operator,
        over: Option<RdomId>,
        value: &Value,
        tag: usize,
    ) -> Result<(FuncId, Value), Finding> {
        let place = Place::Read(tag);
        let too_deep = |error: affine::Error| Finding::new(FindingKind::Limit, place, error.to_string());
        let is_reduced =
            |v: &Value| matches!(v.0.form, Form::RVar(rdom, _) if over.is_none_or(|over| over == rdom));
        let (reduced, kept): (Vec<_>, Vec<_>) = value.free_variables().into_iter().partition(is_reduced);
        if reduced.is_empty() && over.is_none() {
            let message = format!("`{name}` has nothing to run over; use a variable of an `rdom` inside it");
            return Err(Finding::new(FindingKind::BadDefinition, place, message));
        }
        let own = |outer: &Value| match outer.0.form {
            Form::RVar(rdom, dimension) => Value::var(&self.rdoms[rdom].variable_name(dimension)),
            _ => outer.clone(),
        };
        let arguments: Vec<Value> = kept.iter().map(own).collect();
        let body = value.with_variables(&kept, &arguments).map_err(too_deep)?;
        // The update has to mention its domain, even where the value does not.
        let body = match over.filter(|_| reduced.is_empty()) {
            Some(rdom) => Value::apply(Operator::Select, vec![Value::rvar(rdom, 0), body.clone(), body])
                .map_err(too_deep)?,
            None => body,
        };
        let zero = Value::int(0).cast(value.ty()).map_err(too_deep)?;
        let relocated = |finding| Finding { place, ..finding };
        let func = self.define(name, arguments.clone(), vec![zero]).map_err(relocated)?;
        self.funcs[func].is_anonymous = true;
        let so_far = self.read(Buffer::Func(func), 0, arguments.clone(), tag).map_err(too_deep)?;
        let next = Value::apply(operator, vec![so_far, body]).map_err(too_deep)?;
        self.update(func, arguments, vec![next]).map_err(relocated)?;
        Ok((func, self.read(Buffer::Func(func), 0, kept, tag).map_err(too_deep)?))
    }

    fn note_reads(&mut self, reader: FuncId, definition: &Definition) {
        for read in &definition.reads {
            match read.buffer {
                Buffer::Func(func) if func != reader => self.funcs[func].is_read = true,
                _ => {}
            }
        }
        if let Some(rdom) = definition.rdom {
            self.rdoms[rdom].is_used = true;
        }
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
        if !are_skipped_alike(&left) || !are_skipped_alike(&values) {
            return Err(refuse(format!(
                "a store to `{func}` is made or left out as a whole, so each index, or each value of its tuple, needs its `undef` under the same condition"
            )));
        }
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
                variables.iter().position(|v| v.name == *name && matches!(v.role, VariableRole::Pure(_)))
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
                    reads.push(BufferRead {
                        buffer: *buffer,
                        index,
                        tag: *tag,
                        element: *element,
                        used_by,
                        is_unbounded,
                        has_wrapping_cast: is_unbounded
                            && part.0.operands.iter().any(Value::has_wrapping_cast),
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
            is_factored: false,
            followed,
        };
        definition.check_bounded(pipeline, stage, func)?;
        purity::mark_pure_variables(&mut definition, stage.func);
        Ok(definition)
    }

    /// A read of another func is left to the nest, since it needs no bounds if that func is inlined. So is one whose
    /// cast may wrap around, since the schedule may give it constant bounds.
    fn check_bounded(&self, pipeline: &Pipeline, stage: StageId, func: &str) -> Result<(), Finding> {
        let own = Buffer::Func(stage.func);
        let stored = std::iter::once((&self.site, own, Place::Definition(stage), false));
        let loaded = self
            .reads
            .iter()
            .map(|read| (&read.index, read.buffer, Place::Read(read.tag), read.has_wrapping_cast));
        for (indices, buffer, place, may_wrap) in loaded.chain(stored) {
            let name = if buffer == own { func } else { pipeline.name(buffer) };
            if indices.iter().any(Index::is_invalid) {
                let message =
                    format!("an index of `{name}` does not fit in 64 bits, or is too large to follow");
                return Err(Finding::new(FindingKind::Limit, place, message));
            }
            if (buffer == own || matches!(buffer, Buffer::Input(_)) && !may_wrap) && is_unbounded(indices) {
                return Err(unbounded_index(name, place));
            }
        }
        Ok(())
    }
}

/// Whether all the values are `undef` under the same `select`, or none is under any.
fn are_skipped_alike(values: &[Value]) -> bool {
    let skips = |part: &&Value| {
        part.0.form == Form::Apply(Operator::Select)
            && part.0.operands.iter().any(|arm| arm.0.form == Form::Undefined)
    };
    let conditions = values
        .iter()
        .map(|value| Value::parts(std::iter::once(value)).find(skips).map(|select| &select.0.operands[0]));
    values.len() < 2
        || conditions.tuple_windows().all(|pair| match pair {
            (Some(a), Some(b)) => a.is_same(b),
            (a, b) => a.is_none() && b.is_none(),
        })
}

fn is_unbounded(indices: &[Index]) -> bool {
    indices.iter().any(|index| index.has_data() && !index.interval(&|_| None).is_bounded())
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
            role: VariableRole::Reduction { range: extent.interval(), is_pure: false },
        })
    });
    let kept =
        arguments.iter().zip(left).enumerate().filter(|(_, (name, index))| index.as_var() == Some(name));
    reductions
        .chain(kept.map(|(dimension, (name, _))| Variable {
            name: name.clone(),
            role: VariableRole::Pure(dimension),
        }))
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
        if let VariableRole::Pure(dimension) = role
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
