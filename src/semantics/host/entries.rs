//! Finds a file's entries, and runs each on a machine of its own.

use rustc_hash::FxHashSet;

use super::machine::{GLOBAL_SCOPE, HostMachine, MAX_STEPS, Noted};
use super::outcome::{Mention, RunRecord};
use super::project::Project;
use super::thing::*;
use crate::syntax::host::tree::{Formal, Function, Passing, Step, StepKind};
use crate::text::Span;

/// For all the entries of a file together.
const MAX_STEPS_IN_FILE: u64 = 4 * MAX_STEPS;

pub(super) fn run_entries(project: &Project) -> Vec<RunRecord> {
    let mut runs = Runs { project, outcomes: Vec::new(), steps: 0, used_classes: FxHashSet::default() };
    let mut classes = Vec::new();
    runs.run(true, |machine| {
        let own = machine.classes.iter().filter(|class| class.file == 0 && class.generics.is_empty());
        classes.extend(own.map(|class| (class.definition.name.span, class.is_generator)));
        if let Some(Thing::Functions(main)) = machine.global("main").filter(|_| !machine.is_python()) {
            main.iter().filter(|main| main.file == 0).for_each(|main| machine.call_from_outside(main));
        }
    });
    let module = &project.files[0].module;
    for (ty, name) in &module.registrations {
        runs.run(false, |machine| match machine.evaluate(ty) {
            Thing::Class(class) if machine.classes[class].is_generator => {
                machine.run_generator(class, &name.text)
            }
            Thing::Class(_) => {}
            other => {
                let cause = machine.cause_of(&[other], ty.span);
                machine.blame(cause);
            }
        });
    }
    // A class that another derives from, or makes an instance of, tends to stand before that one.
    let first_unregistered = runs.outcomes.len();
    for (name, is_generator) in classes.into_iter().rev() {
        if !runs.used_classes.contains(&name) && (is_generator || schedules_in_class(project, name)) {
            runs.run(false, |machine| machine.run_class(name));
        }
    }
    runs.outcomes[first_unregistered..].reverse();
    for function in uncalled_functions(project, &module.body) {
        runs.run(false, |machine| {
            let closure =
                Closure { function, scope: GLOBAL_SCOPE, file: 0, generics: Vec::new(), receiver: None };
            machine.outcome.entry = function.name.span;
            machine.call_from_outside(&closure);
        });
    }
    runs.outcomes
}

struct Runs<'t> {
    project: &'t Project,
    outcomes: Vec<RunRecord>,
    steps: u64,
    /// By the place of their names.
    used_classes: FxHashSet<Span>,
}

impl<'t> Runs<'t> {
    /// Runs the top level of the file, and then the entry.
    fn run(&mut self, is_script: bool, entry: impl FnOnce(&mut HostMachine<'t>)) {
        let Some(left) = MAX_STEPS_IN_FILE.checked_sub(self.steps) else { return };
        let mut machine = HostMachine::new(self.project, left.min(MAX_STEPS));
        machine.is_script = is_script;
        if let Some(given) = &self.project.given {
            machine.take_given(given);
        }
        machine.run_all(&self.project.files[0].module.body);
        if !is_script {
            machine.outcome.pipelines.clear();
        }
        entry(&mut machine);
        machine.record_leftovers();
        if self.project.given.is_some() {
            machine.outcome.names = machine.final_names();
        }
        self.steps += machine.steps + 100;
        self.used_classes.extend(
            machine
                .classes
                .iter()
                .filter(|class| class.is_used && class.file == 0)
                .map(|class| class.definition.name.span),
        );
        self.outcomes.push(machine.into_outcome());
    }
}

fn all_steps(steps: &[Step]) -> Vec<&Step> {
    let (mut pending, mut found): (Vec<&Step>, _) = (steps.iter().rev().collect(), Vec::new());
    while let Some(step) = pending.pop() {
        match &step.kind {
            StepKind::Sequence(inner) | StepKind::Namespace(_, inner) => pending.extend(inner.iter().rev()),
            _ => found.push(step),
        }
    }
    found
}

/// Whether the text calls one of the directives that nearly every schedule has.
fn schedules(project: &Project, span: Span) -> bool {
    let text = project.files[0].text.get(span.range()).unwrap_or_default();
    [
        ".compute_root(",
        ".compute_at(",
        ".vectorize(",
        ".parallel(",
        ".unroll(",
        ".tile(",
        ".gpu_tile(",
        ".reorder(",
        ".realize(",
        ".compile_",
    ]
    .iter()
    .any(|call| text.contains(call))
}

fn schedules_in_class(project: &Project, name: Span) -> bool {
    let steps = all_steps(&project.files[0].module.body);
    steps.iter().any(|step| matches!(&step.kind, StepKind::Class(class) if class.name.span == name && schedules(project, step.span)))
}

/// The functions with a schedule whose name stands nowhere else in the file.
fn uncalled_functions<'t>(project: &Project, body: &'t [Step]) -> Vec<&'t Function> {
    let with_schedule = all_steps(body).into_iter().filter_map(|step| match &step.kind {
        StepKind::Function(function) if function.owner.is_none() && function.generics.is_empty() => {
            schedules(project, step.span).then_some(function)
        }
        _ => None,
    });
    let mut functions: Vec<&Function> = with_schedule
        .filter(|function| {
            &*function.name.text != "main" || project.language != crate::syntax::host::tree::HostLanguage::Cpp
        })
        .collect();
    if !functions.is_empty() {
        let words = project.files[0].text.split(|c: char| !c.is_alphanumeric() && c != '_');
        let counts = itertools::Itertools::counts(words);
        functions.retain(|function| counts.get(&*function.name.text) == Some(&1));
    }
    functions
}

impl<'t> HostMachine<'t> {
    fn global(&self, name: &str) -> Option<Thing<'t>> {
        Some(self.load(*self.scopes[GLOBAL_SCOPE].names.get(name)?))
    }

    /// A generator that is not registered, or a class that nothing in the file uses.
    fn run_class(&mut self, name: Span) {
        let Some(class) =
            self.classes.iter().position(|class| class.file == 0 && class.definition.name.span == name)
        else {
            return;
        };
        let definition = self.classes[class].definition;
        if self.classes[class].is_generator {
            return self.run_generator(class, &definition.name.text);
        }
        self.outcome.entry = name;
        let methods = all_steps(&definition.members)
            .into_iter()
            .filter_map(|step| if let StepKind::Function(own) = &step.kind { Some(own) } else { None });
        let is_constructor =
            |method: &&Function| method.name.text == definition.name.text || &*method.name.text == "__init__";
        let (constructors, others): (Vec<_>, Vec<_>) = methods.partition(is_constructor);
        let arguments = constructors
            .first()
            .map_or_else(Vec::new, |own| self.stand_ins(own, usize::from(self.is_python())));
        self.is_fragment = true;
        let Thing::Instance(instance) = self.instance(class, &arguments, false, name) else { return };
        // Its other methods are called in an order that is not known here, so each may not run.
        for method in others {
            if let Some(Thing::Functions(overloads)) = self.own_member(instance, &method.name.text)
                && let Some(closure) = overloads.iter().find(|own| std::ptr::eq(own.function, method))
                && !self.called.contains(&(0, method.name.span))
            {
                let cause = self.new_cause(method.name.span, "is called by nothing in this file");
                self.in_doubt(cause, |machine| machine.call_from_outside(closure));
            }
        }
    }

    fn call_from_outside(&mut self, closure: &Closure<'t>) {
        self.is_fragment = !self.is_script;
        let arguments = self.stand_ins(closure.function, usize::from(closure.receiver.is_some()));
        self.call_closure(closure, &arguments, closure.function.name.span);
    }

    /// Arguments for a function whose caller is not at hand, apart from the first few.
    fn stand_ins(&mut self, function: &'t Function, skipped: usize) -> Vec<Passed<'t>> {
        let needed = function.parameters.iter().skip(skipped).take_while(|own| {
            own.default.is_none() && !matches!(own.passing, Passing::Rest | Passing::Keywords)
        });
        needed.map(|parameter| Passed::new(self.stand_in(parameter), parameter.name.span)).collect()
    }

    fn stand_in(&mut self, parameter: &'t Formal) -> Thing<'t> {
        let (name, span) = (&*parameter.name.text, parameter.name.span);
        let ty = parameter.ty.as_ref().map_or(Thing::Nothing, |ty| self.evaluate(ty));
        let library = ty.as_library();
        self.naming = Some((name, span));
        match library.map(|own| own.name) {
            Some("Func" | "ImageParam" | "Buffer") => {
                let declared_type = library.and_then(|own| own.generics.first()?.as_type());
                let role = if ty.is_library("Buffer") { HandleRole::Image } else { HandleRole::Input };
                self.new_handle(Handle {
                    name: Some(name.into()),
                    role,
                    declared_type,
                    declared_at: span,
                    ..Handle::default()
                })
            }
            Some("Target") => self.current_target(),
            _ => {
                let reason = if self.is_script {
                    "is known only when the program runs"
                } else {
                    "is a parameter of a function that nothing in this file calls"
                };
                let cause = self.new_cause(span, reason);
                self.causes[cause].variable = Some(name.into());
                ty.as_type().map_or(Thing::Unknown(cause), |ty| Thing::Opaque(cause, ty))
            }
        }
    }

    fn into_outcome(mut self) -> RunRecord {
        for (span, all) in &self.mentions {
            let mention = |named: &Noted| match named {
                Noted::Handle(handle) => self.handles[*handle].buffer.map(Mention::Buffer),
                Noted::Other(mention) => Some(mention.clone()),
            };
            self.outcome.mentions.extend(all.iter().filter_map(mention).map(|mention| (*span, mention)));
        }
        self.outcome.mentions.sort_by_key(|(span, _)| *span);
        RunRecord { reports: self.recording.into_reports(), ..self.outcome }
    }
}
