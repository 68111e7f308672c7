//! Statements, apart from loops and declarations.

use crate::semantics::host::machine::{GLOBAL_SCOPE, Halt, HostMachine};
use crate::semantics::host::thing::*;
use crate::syntax::host::tree::{Identifier, ModuleImport, Step, StepKind, Term};
use crate::text::Span;

/// How a statement ended.
pub(in crate::semantics::host) enum Flow<'t> {
    Next,
    Break,
    Continue,
    Return(Thing<'t>),
}

impl<'t> HostMachine<'t> {
    pub(in crate::semantics::host) fn run_all(&mut self, steps: &'t [Step]) -> Flow<'t> {
        for step in steps {
            match self.run(step) {
                Flow::Next => {}
                other => return other,
            }
        }
        Flow::Next
    }

    pub(super) fn run(&mut self, step: &'t Step) -> Flow<'t> {
        if !self.spend(1) {
            return Flow::Return(Thing::Nothing);
        }
        let outer = std::mem::replace(&mut self.statement, step.span);
        let flow = stacker::maybe_grow(256 << 10, 4 << 20, || self.run_kind(step));
        self.statement = outer;
        flow
    }

    fn run_kind(&mut self, step: &'t Step) -> Flow<'t> {
        match &step.kind {
            StepKind::Evaluate(term) => self.run_term(term),
            StepKind::Declare(declaration) => self.declare(declaration),
            StepKind::Block(steps) => return self.block(steps),
            StepKind::Sequence(steps) => return self.run_all(steps),
            StepKind::If(condition, then, otherwise) => {
                return match self.condition(condition) {
                    Ok(true) => self.run(then),
                    Ok(false) => otherwise.as_ref().map_or(Flow::Next, |otherwise| self.run(otherwise)),
                    Err(cause) => self.run_either(cause, [Some(&**then), otherwise.as_deref()]),
                };
            }
            StepKind::Loop { condition, advance, body, tests_first } => {
                return self.run_loop(condition, advance.as_ref(), body, *tests_first);
            }
            StepKind::ForEach { target, is_reference, sequence, body } => {
                return self.run_each(target, *is_reference, sequence, body);
            }
            StepKind::Switch(value, cases) => {
                return self.in_new_scope(|machine| machine.switch(value, cases));
            }
            StepKind::Return(term) => {
                return Flow::Return(term.as_ref().map_or(Thing::Nothing, |term| self.place(term)));
            }
            StepKind::Break => return Flow::Break,
            StepKind::Continue => return Flow::Continue,
            StepKind::Throw => self.exit(step.span),
            StepKind::Function(function) => self.define_function(function),
            StepKind::Prototype(function) => {
                self.prototypes.entry(&function.name.text).or_default().push(function)
            }
            StepKind::Class(class) => self.define_class(class),
            StepKind::Enumeration(name, enumerators) => self.define_enumeration(name.as_ref(), enumerators),
            StepKind::Namespace(path, steps) => self.run_namespace(path, steps),
            StepKind::Using(path) => _ = self.use_name(path),
            StepKind::Undefine(name) => _ = self.scopes[GLOBAL_SCOPE].names.remove(&*name.text),
            StepKind::Alias(name, meant) => {
                let meant = self.evaluate(meant);
                self.define(&name.text, meant);
            }
            StepKind::Include(include) => self.include(*include, step.span),
            StepKind::Import(import) => self.import(import, step.span),
            StepKind::Outer(names) => {
                for name in names {
                    if let Some(outer) = self.lookup(&name.text) {
                        self.define(&name.text, outer);
                    }
                }
            }
            StepKind::Macro { function, takes_arguments } => {
                let slot = self.new_slot(Thing::Macro(function, self.frame.file, *takes_arguments));
                self.scopes[GLOBAL_SCOPE].names.insert(&function.name.text, slot);
            }
            StepKind::Unread(names) => _ = self.unread(names, step.span),
        }
        Flow::Next
    }

    /// The examples in a `main` are often blocks that each declare their own `x` and `f`, so each starts with all names free.
    fn block(&mut self, steps: &'t [Step]) -> Flow<'t> {
        let is_in_main =
            self.is_script && self.call_depth == 1 && self.scopes[self.frame.scope].class.is_none();
        let is_example = is_in_main
            && self.scopes[self.frame.scope].parent == Some(GLOBAL_SCOPE)
            && self.spend(self.taken_names.len() / 8);
        let names = is_example.then(|| {
            (self.taken_names.clone(), self.named_vars.clone(), self.handles.len(), self.slots.len())
        });
        let flow = self.in_new_scope(|machine| machine.run_all(steps));
        if let Some((taken, vars, handles, slots)) = names.filter(|_| self.spend(self.slots.len() / 64)) {
            let is_new = |thing: &Thing<'t>| matches!(thing, Thing::Func(handle) if *handle >= handles);
            let has_escaped =
                self.slots[..slots].iter().any(is_new) || self.last_activity > self.outcome.last_pipeline_at;
            if !has_escaped {
                (self.taken_names, self.named_vars) = (taken, vars);
            }
        }
        flow
    }

    /// Python has no scopes below that of a function.
    pub(super) fn in_new_scope<T>(&mut self, run: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.frame.scope;
        if !self.is_python() {
            self.frame.scope = self.new_scope(outer);
        }
        let result = run(self);
        self.frame.scope = outer;
        result
    }

    pub(super) fn condition(&mut self, term: &'t Term) -> Result<bool, CauseId> {
        let thing = self.evaluate(term);
        self.truth(&thing, term.span)
    }

    /// Runs both branches of an unknown condition. If one of them leaves, the run goes on as if the other was taken.
    fn run_either(&mut self, cause: CauseId, branches: [Option<&'t Step>; 2]) -> Flow<'t> {
        let flows = branches.map(|branch| {
            branch.map_or(Flow::Next, |branch| self.run_in_doubt(cause, |machine| machine.run(branch)))
        });
        match flows {
            [Flow::Return(_), Flow::Return(_)] => Flow::Return(Thing::Unknown(cause)),
            _ => Flow::Next,
        }
    }

    /// Runs statements that may not run, and notes where they may have jumped to.
    pub(super) fn run_in_doubt(
        &mut self,
        cause: CauseId,
        run: impl FnOnce(&mut Self) -> Flow<'t>,
    ) -> Flow<'t> {
        let (first_new, scope) = (self.slots.len(), self.frame.scope);
        let flow = self.in_doubt(cause, run);
        if self.halt == Some(Halt::Exit) {
            self.halt = None;
            return Flow::Next;
        }
        // Python's new variables outlive the branch, as do those between `#if` and `#endif`.
        self.steps += self.scopes[scope].names.len() as u64 / 8;
        let is_variable = |slot: &SlotId| {
            *slot >= first_new && !matches!(self.slots[*slot], Thing::Library(_) | Thing::Functions(_))
        };
        let new: Vec<SlotId> = self.scopes[scope].names.values().copied().filter(is_variable).collect();
        new.into_iter().for_each(|slot| self.spoil(slot, cause));
        match &flow {
            Flow::Next => {}
            Flow::Break | Flow::Continue => self.frame.may_have_left = Some(cause),
            Flow::Return(thing) => {
                self.absorb(cause, thing);
                self.frame.may_have_returned = Some(cause);
                if matches!(thing, Thing::Nothing) {
                    self.frame.may_have_given_up = Some((cause, self.recording.pipeline.funcs.len()));
                }
            }
        }
        flow
    }

    fn switch(&mut self, value: &'t Term, cases: &'t [(Option<Term>, Vec<Step>)]) -> Flow<'t> {
        let (chosen, mut start) = (self.evaluate(value), cases.iter().position(|(label, _)| label.is_none()));
        for (position, label) in
            cases.iter().enumerate().filter_map(|(position, (label, _))| Some((position, label.as_ref()?)))
        {
            let label = self.evaluate(label);
            match chosen.equals(&label) {
                Some(true) => start = Some(position),
                Some(false) => {}
                None => {
                    let (cause, may_have_left) =
                        (self.cause_of(&[chosen, label], value.span), self.frame.may_have_left);
                    cases.iter().for_each(|(_, steps)| {
                        _ = self.run_in_doubt(cause, |machine| machine.run_all(steps))
                    });
                    self.frame.may_have_left = may_have_left;
                    return Flow::Next;
                }
            }
        }
        for (_, steps) in &cases[start.unwrap_or(cases.len())..] {
            match self.run_all(steps) {
                Flow::Next => {}
                Flow::Break => break,
                other => return other,
            }
        }
        Flow::Next
    }

    pub(in crate::semantics::host) fn cause_of(&mut self, things: &[Thing<'t>], span: Span) -> CauseId {
        self.cause_among(things).unwrap_or_else(|| self.new_cause(span, "cannot be evaluated"))
    }

    /// The program ends itself here. A generator that does so needs other parameters, which the user is told.
    pub(in crate::semantics::host) fn exit(&mut self, span: Span) {
        if self.generator.is_some() && self.doubt.is_none() {
            let cause = self.new_cause(span, "stops the generator with this target and these parameters");
            self.blame(cause);
        }
        self.halt.get_or_insert(Halt::Exit);
    }

    /// Code that is not followed may do anything to the names in it.
    pub(super) fn unread(&mut self, names: &'t [Identifier], span: Span) -> Thing<'t> {
        let cause = self.new_cause(span, "cannot be read");
        let mut is_about_halide = false;
        for name in names {
            match self.lookup(&name.text) {
                Some(Thing::Reference(slot))
                    if matches!(self.slots[slot], Thing::Func(_) | Thing::Stage(..) | Thing::List(_)) =>
                {
                    self.absorb(cause, &self.load(slot));
                }
                Some(Thing::Reference(slot))
                    if matches!(self.slots[slot], Thing::Expr(_) | Thing::UndefinedExpr) =>
                {
                    self.spoil(slot, cause)
                }
                Some(Thing::Reference(slot))
                    if self.slots[slot].number_type().is_some() && self.is_assigned(name) =>
                {
                    self.spoil(slot, cause)
                }
                _ => is_about_halide |= matches!(&*name.text, "Func" | "Generator" | "generator"),
            }
        }
        if is_about_halide || !self.causes[cause].funcs.is_empty() {
            self.blame(cause);
        }
        Thing::Unknown(cause)
    }

    /// Whether `=`, `+=` or `++` follows the name in the text.
    fn is_assigned(&self, name: &Identifier) -> bool {
        let rest = self.project.files[self.frame.file]
            .text
            .get(name.span.end as usize..)
            .unwrap_or_default()
            .trim_start();
        let after_operator = rest.strip_prefix(['+', '-', '*', '/']).unwrap_or(rest);
        rest.starts_with("++")
            || rest.starts_with("--")
            || (after_operator.starts_with('=') && !after_operator.starts_with("=="))
    }

    /// Runs a header, and then the source file beside it that defines what it declares.
    fn include(&mut self, include: usize, span: Span) {
        let project = self.project;
        for &file in project.files[self.frame.file].includes.get(include).into_iter().flatten() {
            if file != 0 && self.loaded.insert(file, GLOBAL_SCOPE).is_none() {
                let frame = self.frame_for(self.frame.scope, file, span);
                self.within(frame, |machine| machine.run_all(&project.files[file].module.body));
            }
        }
    }

    fn import(&mut self, import: &'t ModuleImport, span: Span) {
        let (project, name) = (self.project, &*import.name.text);
        let own = &project.files[self.frame.file];
        let Some(&file) = own.includes.get(import.module).and_then(|found| found.first()) else {
            let module = own
                .module
                .includes
                .get(import.module)
                .map_or("", |own| own.path.text.trim_end_matches(".py"));
            return self.import_library(module, import);
        };
        let scope = self.loaded.get(&file).copied().unwrap_or_else(|| {
            let scope = self.new_scope(GLOBAL_SCOPE);
            self.scopes[scope].parent = None;
            self.loaded.insert(file, scope);
            let frame: Frame = self.frame_for(scope, file, span);
            self.within(frame, |machine| machine.run_all(&project.files[file].module.body));
            scope
        });
        match &import.member {
            None => _ = self.define(name, Thing::Scope(scope)),
            Some(_) if name == "*" => {
                let names = self.scopes[scope].names.clone();
                self.steps += names.len() as u64;
                self.scopes[self.frame.scope].names.extend(names);
            }
            Some(member) => {
                let thing = self.member(Thing::Scope(scope), member, member.span);
                self.define(name, self.value_of(thing));
            }
        }
    }
}
