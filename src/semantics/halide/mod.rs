//! The funcs and schedules of a file: from its statements to a pipeline, and from findings back to places.
//!
//! Statements are numbered as items, and a span counts from the start of its item.

mod analysis;
mod arguments;
mod borders;
pub(crate) mod builtins;
mod call;
mod chain;
mod cpp;
pub(crate) mod directives;
mod expression;
mod object;
pub(crate) mod operand;
mod reader;
#[cfg(feature = "host")]
mod recording;
mod remedies;

use std::sync::{Arc, OnceLock};

pub(crate) use call::Call;
pub(crate) use object::{Entity, Known, Object};
#[cfg(feature = "host")]
pub(crate) use recording::{Recording, WrittenCall};
use rustc_hash::FxHashMap;

use super::diagnostic::Diagnostic;
use crate::affine::Expr;
use crate::schedule::{Buffer, Finding, FuncId, Lowered, Name, Pipeline, RdomId, Schedule, StageId, Value};
use crate::syntax::affine_file::Unit;
use crate::text::Span;

/// A statement, and the item that opens the `schedule` block which it is in.
#[derive(Clone)]
pub(crate) struct Item {
    pub(crate) unit: Arc<Unit>,
    pub(crate) block: Option<usize>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Location {
    pub(crate) item: usize,
    pub(crate) span: Span,
}

/// A diagnostic whose fixes and notes may lie in other items than its own.
#[derive(Clone, Debug)]
pub(crate) struct Report {
    pub(crate) item: usize,
    pub(crate) diagnostic: Diagnostic,
    pub(crate) related: Option<(Location, String)>,
    pub(crate) changes: Vec<Change>,
}

#[derive(Clone, Debug)]
pub(crate) struct Change {
    pub(crate) title: String,
    pub(crate) edits: Vec<(Location, String)>,
}

#[derive(Default)]
pub(crate) struct Program {
    /// Empty for a C++ or Python file, whose spans count from the start of `host_text`.
    pub(crate) items: Vec<Item>,
    host_text: Option<Arc<str>>,
    pub(crate) pipeline: Arc<Pipeline>,
    /// In order of definition.
    pub(crate) symbols: Vec<Symbol>,
    positions: FxHashMap<Name, usize>,
    /// The first is `default`.
    pub(crate) schedules: Vec<NamedSchedule>,
    /// Every directive, in order. The library knows each by its position here.
    pub(crate) calls: Vec<Call>,
    /// The left side of each definition.
    pub(crate) definitions: FxHashMap<StageId, Location>,
    /// Every place that names a loop variable of the user's own.
    pub(crate) loop_mentions: Vec<Location>,
    /// What the library's tags stand for.
    tags: Vec<Location>,
    /// What is found without lowering.
    reports: Vec<Report>,
    /// With what is found by lowering.
    all_reports: OnceLock<Vec<Report>>,
}

pub(crate) struct Symbol {
    pub(crate) name: Name,
    pub(crate) location: Location,
    pub(crate) meaning: Meaning,
}

#[derive(Clone)]
pub(crate) enum Meaning {
    /// A param, or a C++ integer.
    Size(Expr),
    Buffer(Buffer),
    Rdom(RdomId),
    /// A named expression, or a tuple of them.
    Values(Vec<Value>),
    Schedule(usize),
    /// C++ has declared a func or an expression, and not yet defined it.
    Declared {
        is_output: bool,
    },
    /// A boundary condition on an input whose dimensions the first read will tell.
    Bordered(Buffer, borders::Border),
    /// Its definition has an error or was skipped, so nothing is said about its uses.
    Broken,
}

pub(crate) struct NamedSchedule {
    pub(crate) name: Name,
    /// The name after `schedule`.
    pub(crate) location: Option<Location>,
    pub(crate) schedule: Arc<Schedule>,
    pub(crate) has_directives: bool,
    lowered: OnceLock<Lowered>,
}

impl Program {
    /// `param` gives the value of a name that a `param` statement declares, unless that is broken.
    pub(crate) fn new(items: Vec<Item>, param: &dyn Fn(&str) -> Option<Expr>) -> Program {
        let mut reader = reader::Reader::new(&items, param);
        reader.read_definitions();
        let mut program = chain::read_schedules(reader);
        program.items = items;
        program
    }

    pub(crate) fn symbol(&self, name: &str) -> Option<&Symbol> {
        self.symbols.get(*self.positions.get(name)?)
    }

    pub(crate) fn text(&self, location: Location) -> &str {
        self.items[location.item].unit.name_at(location.span).text
    }

    pub(crate) fn lowered(&self, schedule: usize) -> &Lowered {
        let own = &self.schedules[schedule];
        own.lowered.get_or_init(|| Lowered::new(self.pipeline.clone(), own.schedule.clone()))
    }

    /// The schedules that the file uses: `default` is left out if it is empty and there are others.
    pub(crate) fn used_schedules(&self) -> std::ops::Range<usize> {
        usize::from(self.schedules.len() > 1 && !self.schedules[0].has_directives)..self.schedules.len()
    }

    /// The schedule whose block holds the item or opens there; elsewhere, the first that is used.
    pub(crate) fn schedule_at(&self, item: Option<usize>) -> usize {
        let block = item.map(|item| self.items[item].block.unwrap_or(item));
        let opens = |own: &NamedSchedule| own.location.is_some_and(|location| Some(location.item) == block);
        self.schedules.iter().position(opens).unwrap_or(self.used_schedules().start)
    }

    fn report(&mut self, item: usize, diagnostic: Diagnostic) {
        self.reports.push(Report { item, diagnostic, related: None, changes: Vec::new() });
    }

    fn tag(&mut self, item: usize, span: Span) -> usize {
        self.tags.push(Location { item, span });
        self.tags.len() - 1
    }

    fn func_named(&self, name: &str) -> Option<FuncId> {
        if let Meaning::Buffer(Buffer::Func(func)) = self.symbol(name)?.meaning { Some(func) } else { None }
    }

    fn finding_location(&self, finding: &Finding) -> Location {
        use crate::schedule::Place;
        match finding.place {
            Place::Directive(_, Some(tag)) | Place::Read(tag) => self.tags[tag],
            Place::Directive(call, None) => {
                let call = &self.calls[call];
                Location { item: call.item, span: call.name.cover(Span::empty_at(call.span.end as usize)) }
            }
            Place::Definition(stage) => self.definitions.get(&stage).copied().unwrap_or_default(),
        }
    }
}
