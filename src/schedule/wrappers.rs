//! `in` and `clone_in`: funcs that a schedule puts between a buffer and its readers.
//!
//! A *wrapper* of `f` is a new func: `f_in_g(x) = f(x)` for `f.in(g)`, or a copy of the definitions of `f` for
//! `f.clone_in(g)`. It is added to the pipeline, where nothing reads it. Only the schedule that made it knows that `g`
//! reads it instead of `f`, so several schedules can share one pipeline.

use itertools::Itertools;

use super::definition::{Definition, Parts};
use super::plan::Wrapper;
use super::{Buffer, Finding, FindingKind, FuncId, Name, Pipeline, Place, Schedule, StageId, Value};
use crate::affine;

impl Schedule {
    /// Gives the wrapper of `source` for these consumers, and makes it unless an earlier call has.
    pub(crate) fn wrap(
        &mut self,
        pipeline: &mut Pipeline,
        source: Buffer,
        consumers: &[FuncId],
        is_clone: bool,
        [directive, tag]: [usize; 2],
    ) -> Result<FuncId, Finding> {
        let place = Place::Directive(directive, None);
        let name = pipeline.name(source).clone();
        let refuse = |message: String| Err(Finding::new(FindingKind::BadPlacement, place, message));
        let consumers = consumers.iter().copied().sorted().dedup().collect_vec();
        if consumers.iter().any(|func| Buffer::Func(*func) == source) {
            return refuse(format!("`{name}` cannot be wrapped in itself; name a func that reads it"));
        }
        for known in self.wrappers.iter().filter(|known| known.source == source) {
            if known.consumers == consumers {
                return Ok(known.func);
            }
            if let Some(shared) = known.consumers.iter().find(|func| consumers.contains(func)) {
                let (reader, wrapper) = (&pipeline.funcs[*shared].name, &pipeline.funcs[known.func].name);
                return refuse(format!(
                    "`{reader}` already reads `{name}` through `{wrapper}`, which was made for other funcs than these; name the same ones"
                ));
            }
        }
        let suffix = match (&consumers[..], is_clone) {
            ([], _) => "global_wrapper".to_owned(),
            ([only], false) => format!("in_{}", pipeline.funcs[*only].name),
            ([only], true) => format!("clone_in_{}", pipeline.funcs[*only].name),
            (_, false) => "wrapper".to_owned(),
            (_, true) => "clone".to_owned(),
        };
        let name = self.unused_name(pipeline, &format!("{name}_{suffix}"));
        let made = match source {
            Buffer::Func(original) if is_clone => self.add_clone(pipeline, original, name),
            _ => add_copy(pipeline, source, name, tag),
        };
        let func = made.map_err(|finding| Finding { place, ..finding })?;
        self.catch_up(pipeline);
        self.derived.push(func);
        self.wrappers.push(Wrapper { source, func, consumers, directive });
        Ok(func)
    }

    /// The name, with a number behind it if the user or this schedule already has such a func.
    pub(super) fn unused_name(&self, pipeline: &Pipeline, name: &str) -> Name {
        let is_own = |func: &FuncId| !pipeline.funcs[*func].is_derived || self.derived.contains(func);
        let is_free = |name: &String| {
            (0..pipeline.funcs.len()).filter(is_own).all(|func| *pipeline.funcs[func].name != **name)
        };
        let numbered = (2..).map(|number| format!("{name}_{number}"));
        std::iter::once(name.to_owned()).chain(numbered).find(is_free).unwrap_or_default().into()
    }

    /// As in Halide, the clone starts with the schedule that the original has so far.
    fn add_clone(
        &mut self,
        pipeline: &mut Pipeline,
        original: FuncId,
        name: Name,
    ) -> Result<FuncId, Finding> {
        self.catch_up(pipeline);
        let (func, arguments) = (pipeline.funcs.len(), pipeline.funcs[original].arguments.clone());
        let mut plan = self.funcs[original].clone();
        plan.branches.retain(|branch| branch.loops.factored.is_none());
        let own = |buffer| (buffer == Buffer::Func(original)).then_some(Buffer::Func(func));
        let mut stages = Vec::new();
        for (stage, loops) in plan.stages.iter_mut().enumerate() {
            let factored = loops.factored.take();
            let old = factored.as_deref().unwrap_or(&pipeline.funcs[original].stages[stage]);
            let (parts, combination) =
                (old.parts().map(|value| value.redirected(&own, &[]))?, old.combination);
            let new =
                Definition::of_parts(pipeline, StageId { func, stage }, &name, &arguments, parts, &|_| true)?;
            stages.push(Definition { combination, ..new });
        }
        self.funcs.push(plan);
        Ok(pipeline.add_derived(name, arguments, stages))
    }

    /// The buffer that `reader` really reads where its definition names `buffer`, if that is another.
    pub(super) fn wrapper_for(&self, reader: FuncId, buffer: Buffer) -> Option<Buffer> {
        let step = |source: &Buffer| {
            let wrappers = || self.wrappers.iter().filter(|own| own.source == *source);
            let own = wrappers().find(|own| own.consumers.contains(&reader));
            let is_exempt = *source == Buffer::Func(reader) || wrappers().any(|own| own.func == reader);
            let shared = || wrappers().find(|own| own.consumers.is_empty() && !is_exempt);
            own.or_else(shared).map(|wrapper| Buffer::Func(wrapper.func))
        };
        // A wrapper is newer than what it wraps, so this ends.
        std::iter::successors(step(&buffer), step).last()
    }
}

/// Adds `name(x, y) = source(x, y)`.
fn add_copy(pipeline: &mut Pipeline, source: Buffer, name: Name, tag: usize) -> Result<FuncId, Finding> {
    let (arguments, elements): (Vec<Name>, _) = match source {
        Buffer::Func(func) => (pipeline.funcs[func].arguments.clone(), pipeline.elements(func)),
        Buffer::Input(_) => {
            let dimensions = 0..pipeline.dimensions(source).unwrap_or(0);
            (dimensions.map(|dimension| format!("_{dimension}").into()).collect(), 1)
        }
    };
    let left = arguments.iter().map(|name| Value::var(name)).collect_vec();
    let values: affine::Result<_> =
        (0..elements).map(|element| pipeline.read(source, element, left.clone(), tag)).collect();
    let parts = Parts { left, values: values?, rdom: None, conditions: Vec::new() };
    let stage = StageId { func: pipeline.funcs.len(), stage: 0 };
    let definition = Definition::of_parts(pipeline, stage, &name, &arguments, parts, &|_| true)?;
    Ok(pipeline.add_derived(name, arguments, vec![definition]))
}
