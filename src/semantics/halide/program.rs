//! What reading a file's funcs and schedules gives: a pipeline, its schedules, and the places that findings go back to.
//!
//! The statements of a `.affine` file that bear on funcs are numbered as *items*, and a span counts from the start of its
//! item. `schedule` knows nothing of text, so each read and each argument is given a *tag*: its position in a list of places.

use std::sync::{Arc, OnceLock};

use rustc_hash::FxHashMap;

use super::call::Call;
use super::operand::Argument;
use crate::affine::Expr;
use crate::schedule::{
    Buffer, Finding, FuncId, Lowered, Name, Pipeline, Place, RdomId, Schedule, StageId, Value,
};
use crate::semantics::diagnostic::Diagnostic;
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
    pub(super) host_text: Option<Arc<str>>,
    /// Whether the interpreter of C++ and Python has made its funcs.
    pub(crate) is_interpreted: bool,
    pub(crate) pipeline: Arc<Pipeline>,
    /// In order of definition.
    pub(crate) symbols: Vec<Symbol>,
    pub(super) positions: FxHashMap<Name, usize>,
    /// The first is `default`.
    pub(crate) schedules: Vec<NamedSchedule>,
    /// Every directive, in order. The library knows each by its position here.
    pub(crate) calls: Vec<Call>,
    /// The left side of each definition.
    pub(crate) definitions: FxHashMap<StageId, Location>,
    /// Every place that names a loop variable of the user's own.
    pub(crate) loop_mentions: Vec<Location>,
    /// What the library's tags stand for.
    pub(super) tags: Vec<Location>,
    /// What is found without lowering.
    pub(super) reports: Vec<Report>,
    /// With what is found by lowering.
    pub(super) all_reports: OnceLock<Vec<Report>>,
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
    Bordered(Buffer, Border),
    /// Its definition has an error or was skipped, so nothing is said about its uses.
    Broken,
}

impl Meaning {
    pub(crate) fn noun(&self) -> &'static str {
        match self {
            Meaning::Size(_) => "a size",
            Meaning::Buffer(Buffer::Input(_)) => "an input",
            Meaning::Buffer(Buffer::Func(_)) | Meaning::Bordered(..) => "a func",
            Meaning::Rdom(_) => "a reduction domain",
            Meaning::Values(_) => "a named expression",
            Meaning::Schedule(_) => "a schedule",
            Meaning::Declared { .. } | Meaning::Broken => "a name without a definition",
        }
    }
}

/// A boundary condition, apart from its bounds.
#[derive(Clone)]
pub(crate) struct Border {
    pub(super) kind: &'static str,
    /// The value outside, for `constant_exterior`.
    pub(super) exterior: Option<Argument>,
}

pub(crate) struct NamedSchedule {
    pub(crate) name: Name,
    /// The name after `schedule`.
    pub(crate) location: Option<Location>,
    pub(crate) schedule: Arc<Schedule>,
    pub(crate) has_directives: bool,
    pub(super) lowered: OnceLock<Lowered>,
}

impl Program {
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

    pub(super) fn report(&mut self, item: usize, diagnostic: Diagnostic) {
        self.reports.push(Report { item, diagnostic, related: None, changes: Vec::new() });
    }

    pub(super) fn tag(&mut self, item: usize, span: Span) -> usize {
        self.tags.push(Location { item, span });
        self.tags.len() - 1
    }

    pub(super) fn func_named(&self, name: &str) -> Option<FuncId> {
        if let Meaning::Buffer(Buffer::Func(func)) = self.symbol(name)?.meaning { Some(func) } else { None }
    }

    pub(super) fn finding_location(&self, finding: &Finding) -> Location {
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
