//! The C++ in a `.affine` file, run in program order by the interpreter of C++ files.
//!
//! ```text
//! input src(66)                                           read first, and given to the C++ as `src`
//! Func f; Var x;                                          these two are the *paste*,
//! for (int i = 0; i < 3; i++) f(x) += src(x + i);         which is run as one text
//! output f(64)                                            read afterwards, as `schedule` blocks are
//! ```

use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::call::Call;
use super::chain::read_schedules;
use super::program::{Change, Item, Location, Meaning, Program, Report, Symbol};
use super::reader::Reader;
use crate::affine::Expr;
use crate::schedule::{Buffer, Name, Pipeline};
use crate::semantics::diagnostic::{Code, Severity};
use crate::syntax::affine_file::{Form, Kind, Statement};
use crate::text::Span;

/// A longer text is no pasted generator.
pub(crate) const MAX_PASTED_BYTES: usize = 100_000;

/// What the file gives its paste.
pub(crate) struct Given {
    /// With the inputs and reduction domains that the file declares.
    pub(crate) pipeline: Pipeline,
    pub(crate) names: Vec<(Name, Meaning)>,
    /// A `.affine` file need not declare its funcs and variables.
    pub(crate) funcs: Vec<Name>,
    pub(crate) variables: Vec<Name>,
}

/// What the interpreter made of a paste, all of which it could follow. Its spans count from the start of the paste.
pub(crate) struct Interpreted {
    pub(crate) program: Program,
    pub(crate) reports: Vec<Report>,
    pub(crate) names: FxHashMap<Name, Meaning>,
}

impl Item {
    fn is_pasted(&self) -> bool {
        use Form::{Chain, Close, Declare, Define, Foreign, OpenScope};
        self.block.is_none()
            && matches!(self.unit.form(), Define(_) | Chain | Declare | Foreign | OpenScope | Close)
    }

    fn is_read_before_paste(&self) -> bool {
        matches!(self.unit.form(), Form::Param | Form::Import | Form::Input | Form::Rdom)
    }
}

impl Program {
    /// Whether the item was read as C++, so that it need not fit the grammar of `.affine` files.
    pub(crate) fn has_interpreted(&self, item: usize) -> bool {
        self.is_interpreted && self.items[item].is_pasted()
    }

    /// The program with its paste run by `interpret`. `None` where reading a statement at a time has left nothing out, and
    /// where the interpreter cannot follow it all.
    pub(crate) fn with_paste_run(
        &self,
        param: &dyn Fn(&str) -> Option<Expr>,
        interpret: impl FnOnce(&str, Given) -> Option<Interpreted>,
    ) -> Option<Program> {
        let items = &self.items;
        let paste = self.needs_interpreter().then(|| Paste::of(items))??;
        let mut reader = Reader::new(items, param);
        reader.read_definitions(Item::is_read_before_paste);
        if !reader.program.reports.is_empty() {
            return None;
        }
        let Interpreted { program, reports, names } = interpret(&paste.text, self.given_by(&reader))?;
        reader.pipeline = Pipeline::clone(&program.pipeline);
        let pasted = self.symbols.iter().filter(|symbol| items[symbol.location.item].is_pasted());
        for Symbol { name, location, meaning: read } in pasted {
            // `int half = W / 2` is no C++ if `W` is a param without a value, but it is a size here.
            let meaning =
                names.get(name).or(Some(read).filter(|read| matches!(read, Meaning::Size(_)))).cloned();
            reader.program.symbols.extend(meaning.map(|meaning| Symbol {
                name: name.clone(),
                location: *location,
                meaning,
            }));
        }
        reader.program.symbols.sort_by_key(|symbol| symbol.location.item);
        let positions = reader.program.symbols.iter().map(|symbol| symbol.name.clone()).zip(0..).collect();
        reader.program = Program {
            positions,
            is_interpreted: true,
            calls: program.calls.iter().map(|call| paste.call(call)).collect(),
            definitions: program
                .definitions
                .iter()
                .map(|(stage, own)| (*stage, paste.location(own.span)))
                .collect(),
            loop_mentions: self
                .loop_mentions
                .iter()
                .filter(|own| items[own.item].is_pasted())
                .copied()
                .collect(),
            tags: program.tags.iter().map(|own| paste.location(own.span)).collect(),
            reports: reports.into_iter().map(|report| paste.report(report)).collect(),
            ..reader.program
        };
        if !self.is_covered_by(&reader.program) {
            return None;
        }
        self.pass_shapes_to(&mut reader);
        reader.read_definitions(|item| !item.is_pasted() && !item.is_read_before_paste());
        let default = Arc::unwrap_or_clone(program.schedules.into_iter().next()?.schedule);
        Some(Program {
            items: items.clone(),
            ..read_schedules(reader, Some(default), |item| !item.is_pasted())
        })
    }

    fn needs_interpreter(&self) -> bool {
        let pasted = || self.items.iter().enumerate().filter(|(_, own)| own.is_pasted());
        // `ouput f(8)` is a declaration in C++, but here it is a slip that has to be reported.
        let is_slip = |(item, Item { unit, .. }): (usize, &Item)| match unit.statement() {
            Statement::Foreign { mut declares } => declares.any(|name| {
                let earlier = self.symbol(name.text()).filter(|symbol| symbol.location.item < item);
                earlier.is_some_and(|symbol| matches!(symbol.meaning, Meaning::Buffer(_)))
            }),
            _ => {
                unit.error().is_some()
                    && !unit.text()[unit.span().range().end..].trim_start().starts_with(';')
            }
        };
        let is_gap = |Report { item, diagnostic, .. }: &Report| {
            let bears_on_a_name =
                || self.items[*item].unit.words().any(|word| self.symbol(word.text).is_some());
            self.items[*item].is_pasted()
                && (diagnostic.severity == Severity::Error
                    || diagnostic.code == Code::UnsupportedDirective && bears_on_a_name())
        };
        (self.reports.iter().any(is_gap) || pasted().any(|(_, own)| own.unit.error().is_some()))
            && pasted().any(|(_, own)| matches!(own.unit.form(), Form::Declare | Form::Foreign))
            && !pasted().any(is_slip)
    }

    /// Whether the run has reached every directive and definition that was read. One after a `return` would vanish.
    fn is_covered_by(&self, run: &Program) -> bool {
        let places = |program: &Program| -> FxHashSet<usize> {
            let scheduled = program.calls.iter().filter(|call| !call.entry.is_hint()).map(|call| call.item);
            scheduled.chain(program.definitions.values().map(|own| own.item)).collect()
        };
        places(self).difference(&places(run)).all(|item| !self.items[*item].is_pasted())
    }

    /// `set_bounds` gives a buffer its shape here, and an `output` statement overrides the sizes of a `realize`.
    fn pass_shapes_to(&self, reader: &mut Reader<'_>) {
        let sized_output = |item: &Item| match item.unit.statement() {
            Statement::Output { name, shape: Some(_) } => Some(Name::from(name.text)),
            _ => None,
        };
        let sized_later: FxHashSet<Name> = self.items.iter().filter_map(sized_output).collect();
        for Symbol { name, meaning, .. } in &reader.program.symbols {
            let Meaning::Buffer(buffer) = *meaning else { continue };
            let shape = match self.symbol(name).map(|read| &read.meaning) {
                Some(Meaning::Buffer(read)) => self.pipeline.shape(*read),
                _ => None,
            };
            let shape = shape.filter(|shape| Some(shape.len()) == reader.pipeline.dimensions(buffer));
            match (buffer, shape.map(<[_]>::to_vec)) {
                (Buffer::Func(func), _) if sized_later.contains(name) => reader.pipeline.want(func, None),
                (_, None) => {}
                (Buffer::Func(func), shape) => reader.pipeline.want(func, shape),
                (Buffer::Input(input), shape) => reader.pipeline.inputs[input].shape = shape,
            }
        }
    }

    fn given_by(&self, reader: &Reader<'_>) -> Given {
        let is_undeclared_func = |symbol: &&Symbol| match self.items[symbol.location.item].unit.statement() {
            Statement::Define { target, .. } => matches!(target.kind(), Kind::Call { .. }),
            _ => false,
        };
        let variables =
            self.loop_mentions.iter().map(|own| self.text(*own)).filter(|name| self.symbol(name).is_none());
        Given {
            pipeline: reader.pipeline.clone(),
            names: reader.program.symbols.iter().map(|own| (own.name.clone(), own.meaning.clone())).collect(),
            funcs: self.symbols.iter().filter(is_undeclared_func).map(|own| own.name.clone()).collect(),
            variables: variables.unique().map(Name::from).collect(),
        }
    }
}

/// The pasted items as one text, and the way back.
struct Paste {
    text: String,
    /// Each item with its place in `text`.
    places: Vec<(usize, Span)>,
}

impl Paste {
    fn of(items: &[Item]) -> Option<Paste> {
        let (mut text, mut places) = (String::new(), Vec::new());
        for (item, Item { unit, .. }) in items.iter().enumerate().filter(|(_, own)| own.is_pasted()) {
            places.push((item, Span::new(0, unit.text().len()).shifted(text.len())));
            text += unit.text();
            // In a `.affine` file a line end closes a statement too.
            text += if matches!(unit.form(), Form::Define(_) | Form::Chain | Form::Declare) {
                "\n;\n"
            } else {
                "\n"
            };
            if text.len() > MAX_PASTED_BYTES {
                return None;
            }
        }
        Some(Paste { text, places })
    }

    /// The item in which a span starts, and its place.
    fn item_at(&self, span: Span) -> (usize, Span) {
        self.places[self.places.partition_point(|(_, place)| place.start <= span.start).saturating_sub(1)]
    }

    fn location(&self, span: Span) -> Location {
        let (item, place) = self.item_at(span);
        Location { item, span: within(place, span) }
    }

    fn call(&self, call: &Call) -> Call {
        let (item, place) = self.item_at(call.name);
        let moved = |span| within(place, span);
        Call {
            item,
            name: moved(call.name),
            span: moved(call.span),
            statement: call.statement.map(moved),
            tail: call.tail.map(moved),
            new_loops: call.new_loops.iter().map(|(span, var)| (moved(*span), *var)).collect(),
            ..call.clone()
        }
    }

    fn report(&self, report: Report) -> Report {
        let (item, place) = self.item_at(report.diagnostic.span);
        let change = |Change { title, edits }| Change {
            title,
            edits: edits
                .into_iter()
                .map(|(own, text): (Location, _)| (self.location(own.span), text))
                .collect(),
        };
        Report {
            item,
            diagnostic: report.diagnostic.moved(|span| within(place, span)),
            related: report.related.map(|(own, note)| (self.location(own.span), note)),
            changes: report.changes.into_iter().map(change).collect(),
        }
    }
}

/// The part of `span` that lies in `place`, counted from the start of that.
fn within(place: Span, span: Span) -> Span {
    let offset = |at: u32| at.clamp(place.start, place.end) - place.start;
    Span { start: offset(span.start), end: offset(span.end) }
}
