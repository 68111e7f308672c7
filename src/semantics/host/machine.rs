//! The state of one run: the program's variables, what it has told Halide so far, and what is left of its budget.

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::options::warning;
use super::outcome::{Mention, RunRecord};
use super::project::Project;
use super::thing::*;
use crate::affine::Param;
use crate::schedule::{Buffer, Name, RdomId, Value};
use crate::semantics::diagnostic::{Code, Diagnostic};
use crate::semantics::halide::{Location, Recording};
use crate::syntax::host::tree::{Class, Function, HostLanguage};
use crate::text::Span;

/// For one generator, or for `main`.
pub(super) const MAX_STEPS: u64 = 2_000_000;
pub(super) const GLOBAL_SCOPE: ScopeId = 0;
/// The cause of what follows from a mistake that has been reported.
pub(super) const REPORTED: CauseId = 0;

pub(super) struct HostMachine<'t> {
    pub(super) project: &'t Project,
    pub(super) slots: Vec<Thing<'t>>,
    pub(super) scopes: Vec<Scope<'t>>,
    pub(super) lists: Vec<List<'t>>,
    pub(super) classes: Vec<DefinedClass<'t>>,
    pub(super) handles: Vec<Handle>,
    pub(super) causes: Vec<Cause>,

    pub(super) frame: Frame,
    pub(super) call_depth: usize,
    pub(super) steps: u64,
    pub(super) step_limit: u64,
    /// Once set, every statement returns at once.
    pub(super) halt: Option<Halt>,
    /// Set while code runs that the real program may not reach.
    pub(super) doubt: Option<Doubt>,
    /// The name that a declaration gives to what the term at that span makes.
    pub(super) naming: Option<(&'t str, Span)>,
    /// The statement that is running.
    pub(super) statement: Span,
    /// The scope of each header or module that has run.
    pub(super) loaded: FxHashMap<FileId, ScopeId>,
    /// The methods that are defined outside their class, by the name of the class.
    pub(super) outlined: FxHashMap<&'t str, Vec<(&'t Function, FileId)>>,
    pub(super) prototypes: FxHashMap<&'t str, Vec<&'t Function>>,
    pub(super) specializations: Vec<(&'t Class, ScopeId, FileId)>,
    /// The `static` variables of functions, by file and place.
    pub(super) statics: FxHashMap<(FileId, Span), SlotId>,
    /// The functions that have been called, by file and place.
    pub(super) called: FxHashSet<(FileId, Span)>,
    /// Those that have not yet returned.
    pub(super) running: Vec<(FileId, Span)>,
    /// Whether this is the run of `main`, or of a Python file as a script.
    pub(super) is_script: bool,
    /// Whether it is that of a function or class that nothing in the file uses, so that some of the program is missing.
    pub(super) is_fragment: bool,
    /// After `from halide import *`.
    pub(super) imports_all: bool,

    pub(super) recording: Recording,
    /// The value of `steps` when the program last defined or scheduled a func.
    pub(super) last_activity: u64,
    /// And when it last built an expression.
    pub(super) last_expression: u64,
    /// For each name that a func, a loop or a param has taken, how many have asked for it.
    pub(super) taken_names: FxHashMap<Name, usize>,
    /// Halide knows a variable by its name. This gives the one that it has here.
    pub(super) named_vars: FxHashMap<Rc<str>, Name>,
    /// The params that stand for sizes which are no plain arithmetic, such as `cast<int>(ceil(radius))`.
    pub(super) unfollowed_sizes: FxHashMap<usize, (Value, Param)>,
    /// The reduction domains that may have a condition which is not known.
    pub(super) unsure_rdoms: FxHashMap<RdomId, CauseId>,
    /// Calls that wait for a func's definition, or for a `LoopLevel` to be set.
    pub(super) pending: Vec<Pending<'t>>,
    /// The inputs and outputs of generators, in order of declaration.
    pub(super) ports: Vec<Port>,
    /// Whether the `Input` or `Output` that was just made is an output, until a declaration takes it.
    pub(super) new_port: Option<bool>,
    pub(super) mentions: FxHashMap<Span, Vec<Noted>>,
    pub(super) outcome: RunRecord,
    /// The generator that is running.
    pub(super) generator: Option<ScopeId>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Halt {
    /// The budget ran out.
    Limit,
    /// The program ended itself: by `exit`, a `throw` or an assertion.
    Exit,
}

/// How many of each table's entries there were when doubtful code began. It may change newer ones as it likes.
#[derive(Clone, Copy)]
pub(super) struct Doubt {
    pub(super) cause: CauseId,
    pub(super) slots: usize,
    pub(super) lists: usize,
    pub(super) handles: usize,
    pub(super) rdoms: usize,
}

/// Something that could not be evaluated. It is reported only once a func turns out to depend on it.
#[derive(Default)]
pub(super) struct Cause {
    pub(super) location: Location,
    pub(super) reason: String,
    pub(super) is_blamed: bool,
    /// The buffers whose values went into it, so that it may read them anywhere.
    pub(super) reads: Vec<Buffer>,
    /// The funcs that it may be, or hold.
    pub(super) funcs: Vec<HandleId>,
    /// Other causes that it has been combined with.
    pub(super) others: Vec<CauseId>,
    /// If it is a number: the first variable that held it, and the param that stands for it in a func.
    pub(super) variable: Option<Name>,
    pub(super) param: Option<Name>,
}

pub(super) struct Pending<'t> {
    pub(super) receiver: Thing<'t>,
    pub(super) name: &'t str,
    pub(super) arguments: Vec<Passed<'t>>,
    /// The call, its name, and the statement.
    pub(super) spans: [Span; 3],
    pub(super) receiver_end: u32,
    pub(super) frame: Frame,
}

#[derive(Clone, Copy)]
pub(super) struct Port {
    pub(super) generator: ScopeId,
    pub(super) slot: SlotId,
    pub(super) is_output: bool,
}

/// What a term of the file stood for. A handle becomes a [`Mention`] at the end, when it has its buffer.
#[derive(Clone, PartialEq)]
pub(super) enum Noted {
    Handle(HandleId),
    Other(Mention),
}

impl<'t> HostMachine<'t> {
    pub(super) fn new(project: &'t Project, step_limit: u64) -> HostMachine<'t> {
        let target = &project.target;
        let vector_bytes = target.natural_vector_size(crate::schedule::Type::Int(32)) as u32 * 4;
        HostMachine {
            project,
            slots: Vec::new(),
            scopes: vec![Scope::default()],
            lists: Vec::new(),
            classes: Vec::new(),
            handles: Vec::new(),
            causes: vec![Cause { is_blamed: true, ..Cause::default() }],
            frame: Frame::default(),
            call_depth: 0,
            steps: 0,
            step_limit,
            halt: None,
            doubt: None,
            naming: None,
            statement: Span::default(),
            loaded: FxHashMap::default(),
            outlined: FxHashMap::default(),
            prototypes: FxHashMap::default(),
            specializations: Vec::new(),
            statics: FxHashMap::default(),
            called: FxHashSet::default(),
            running: Vec::new(),
            is_script: false,
            is_fragment: false,
            imports_all: false,
            recording: Recording::new(project.files[0].text.clone(), vector_bytes, target.vector_registers()),
            last_activity: 0,
            last_expression: 0,
            taken_names: FxHashMap::default(),
            named_vars: FxHashMap::default(),
            unfollowed_sizes: FxHashMap::default(),
            unsure_rdoms: FxHashMap::default(),
            pending: Vec::new(),
            ports: Vec::new(),
            new_port: None,
            mentions: FxHashMap::default(),
            outcome: RunRecord::default(),
            generator: None,
        }
    }

    pub(super) fn is_python(&self) -> bool {
        self.project.language == HostLanguage::Python
    }

    /// Takes steps from the budget, and says whether the run goes on. Memory is paid for in steps too.
    pub(super) fn spend(&mut self, steps: usize) -> bool {
        self.steps = self.steps.saturating_add(steps as u64);
        if self.steps > self.step_limit {
            self.stop_at_limit(self.statement, &format!("the run is past its budget of {MAX_STEPS} steps"));
        }
        self.halt.is_none()
    }

    /// It is a warning, since a program may well run for ever, and a generator may need other parameters.
    pub(super) fn stop_at_limit(&mut self, span: Span, what: &str) {
        if self.halt.is_none() {
            let advice = if self.generator.is_some() { "; does it need a `--param` to end?" } else { "" };
            let (location, message) =
                (self.here(span), format!("{what}, so nothing after this is checked{advice}"));
            self.recording.report(location.item, warning(Code::Limit, location.span, message));
            self.halt = Some(Halt::Limit);
        }
    }

    /// The place in the file itself that stands for a span of the code that is running.
    pub(super) fn here(&self, span: Span) -> Location {
        match self.frame.file {
            0 => Location { item: Recording::OWN_TEXT, span },
            _ => Location { item: Recording::HEADER, span: self.frame.entrance },
        }
    }

    pub(super) fn tag(&mut self, span: Span) -> usize {
        let location = self.here(span);
        self.recording.tag(location)
    }

    /// The text at a span of the code that is running, short enough for a message.
    pub(super) fn excerpt(&self, span: Span) -> String {
        let text = self.project.files[self.frame.file].text.get(span.range()).unwrap_or_default();
        let start = &text[..text.floor_char_boundary(200)];
        crate::text::shortened(&start.split_whitespace().collect::<Vec<_>>().join(" ").replace('`', "'"), 48)
            .to_string()
    }

    /// Reports a mistake of the user's. What follows from it is unknown, and silent.
    pub(super) fn mistake(&mut self, code: Code, span: Span, message: impl Into<String>) -> Thing<'t> {
        let location = self.here(span);
        self.recording.report(location.item, Diagnostic::new(code, location.span, message));
        Thing::Unknown(REPORTED)
    }

    /// `wanted`, or `wanted$2` and so on if that is taken.
    pub(super) fn unique_name(&mut self, wanted: &str) -> Name {
        let wanted = &wanted[..wanted.floor_char_boundary(80)];
        loop {
            let count = self.taken_names.entry(wanted.into()).or_default();
            *count += 1;
            if *count == 1 {
                return wanted.into();
            }
            let numbered: Name = format!("{wanted}${count}").into();
            if self.taken_names.insert(numbered.clone(), 1).is_none() {
                return numbered;
            }
        }
    }

    /// The name of the variable that is being given what the term at `span` makes.
    pub(super) fn declared_name(&self, span: Span) -> Option<&'t str> {
        self.naming.filter(|(_, own)| *own == span).map(|(name, _)| name)
    }

    pub(super) fn new_slot(&mut self, thing: Thing<'t>) -> SlotId {
        self.steps += 1;
        self.slots.push(thing);
        self.slots.len() - 1
    }

    pub(super) fn new_scope(&mut self, parent: ScopeId) -> ScopeId {
        self.steps += 2;
        self.scopes.push(Scope { parent: Some(parent), ..Scope::default() });
        self.scopes.len() - 1
    }

    pub(super) fn new_list(
        &mut self,
        kind: ListKind,
        items: impl IntoIterator<Item = Thing<'t>>,
    ) -> Thing<'t> {
        let items = items.into_iter().map(|item| self.new_slot(item)).collect();
        self.list_of_slots(kind, items, None)
    }

    pub(super) fn list_of_slots(
        &mut self,
        kind: ListKind,
        items: Vec<SlotId>,
        element: Option<Thing<'t>>,
    ) -> Thing<'t> {
        self.steps += 1 + items.len() as u64;
        self.lists.push(List { items, kind, element, spoilt: None });
        Thing::List(self.lists.len() - 1)
    }

    pub(super) fn items(&mut self, list: ListId) -> Vec<Thing<'t>> {
        self.steps += self.lists[list].items.len() as u64;
        self.lists[list].items.iter().map(|slot| self.load(*slot)).collect()
    }

    /// Makes a new variable in the current scope.
    pub(super) fn define(&mut self, name: &'t str, thing: Thing<'t>) -> SlotId {
        let slot = if let Thing::Reference(slot) = thing { slot } else { self.new_slot(thing) };
        self.scopes[self.frame.scope].names.insert(name, slot);
        slot
    }

    pub(super) fn load(&self, slot: SlotId) -> Thing<'t> {
        match self.slots[slot] {
            Thing::List(list) if let Some(cause) = self.lists[list].spoilt => Thing::Unknown(cause),
            ref thing => thing.clone(),
        }
    }

    /// The value, if this is a variable.
    pub(super) fn value_of(&self, thing: Thing<'t>) -> Thing<'t> {
        if let Thing::Reference(slot) = thing { self.load(slot) } else { thing }
    }

    pub(super) fn within<T>(&mut self, frame: Frame, run: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.frame, frame);
        let result = run(self);
        self.frame = outer;
        result
    }

    /// The frame for code of `file` that is entered from `span` of the current one.
    pub(super) fn frame_for(&self, scope: ScopeId, file: FileId, span: Span) -> Frame {
        Frame {
            scope,
            file,
            entrance: self.here(span).span,
            may_have_returned: None,
            may_have_left: None,
            ..self.frame
        }
    }

    /// Notes what a term of the file itself stood for. In a loop that may be several things.
    pub(super) fn mention(&mut self, span: Span, named: Noted) {
        const MOST_AT_ONE_PLACE: usize = 4;
        if self.frame.file == 0 {
            let known = self.mentions.entry(span).or_default();
            if known.len() < MOST_AT_ONE_PLACE && !known.contains(&named) {
                known.push(named);
            }
        }
    }
}
