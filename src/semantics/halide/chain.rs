//! Reads chains of directives, and applies them to their schedules.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::arguments::unsupported;
use super::call::Call;
use super::directives::{self, DIRECTIVES, Entry, Parameter, Target, UNSUPPORTED};
use super::operand::{Argument, Operand};
use super::program::{Item, Location, Meaning, NamedSchedule, Program};
use super::reader::{Read, Reader, flattened};
use crate::affine::{self, Expr, counted};
use crate::schedule::{self, Buffer, FuncId, LoopName, Schedule, Site, StageId};
use crate::semantics::diagnostic::{Code, Diagnostic};
use crate::semantics::literal::{Stop, at};
use crate::semantics::spelling::{closest, suggesting};
use crate::syntax::affine_file::{Form, Kind, Link, Name, Node, Statement};
use crate::text::Span;

/// The most stages in all schedules together. Each schedule holds the loops of every stage.
const MAX_SCHEDULED_STAGES: usize = 100_000;

/// A schedule that is being read.
struct Draft {
    name: schedule::Name,
    location: Option<Location>,
    schedule: Schedule,
    has_directives: bool,
    /// The stages whose loops are not known, so that no later directive on them is wrong.
    silent: FxHashSet<StageId>,
    /// What the names stand for that its statements gave to results of directives. `None` after a mistake.
    named: FxHashMap<schedule::Name, Option<Target>>,
}

impl Draft {
    fn give_up_on(&mut self, func: FuncId, stages: Range<usize>) {
        self.schedule.give_up_on(func);
        self.silent.extend(stages.map(|stage| StageId { func, stage }));
    }
}

impl Program {
    /// `param` gives the value of a name that a `param` statement declares, unless that is broken.
    pub(crate) fn new(items: Vec<Item>, param: &dyn Fn(&str) -> Option<Expr>) -> Program {
        let mut reader = Reader::new(&items, param);
        reader.read_definitions(|_| true);
        let mut program = read_schedules(reader, None, |_| true);
        program.items = items;
        program
    }
}

/// Definitions are all read by now, so each schedule starts with the default loops of every stage. Only `default` may
/// start further on, with what a paste has made of it.
pub(super) fn read_schedules(
    mut reader: Reader<'_>,
    default: Option<Schedule>,
    is_read: fn(&Item) -> bool,
) -> Program {
    let draft = |name: &str, location, reader: &Reader<'_>| {
        let mut draft = Draft {
            name: name.into(),
            location,
            schedule: Schedule::new(&reader.pipeline),
            has_directives: false,
            silent: FxHashSet::default(),
            named: FxHashMap::default(),
        };
        reader
            .incomplete
            .iter()
            .for_each(|func| draft.give_up_on(*func, 0..reader.pipeline.funcs[*func].stages.len()));
        draft
    };
    let (items, mut drafts, mut current) = (reader.items, vec![draft("default", None, &reader)], None);
    if let Some(schedule) = default {
        (drafts[0].schedule, drafts[0].has_directives) = (schedule, !reader.program.calls.is_empty());
    }
    let stages: usize = reader.pipeline.funcs.iter().map(|func| func.stages.len()).sum();
    for (item, own) in items.iter().enumerate().filter(|(_, own)| is_read(own)) {
        reader.item = item;
        // The block of a broken `schedule` line belongs to no schedule.
        let number = own.block.map_or(Some(0), |block| {
            current.filter(|(opener, _)| *opener == block).map(|(_, number)| number)
        });
        match (own.unit.statement(), number) {
            (Statement::OpenSchedule(name), _) if name.text == "default" => current = Some((item, 0)),
            (Statement::OpenSchedule(name), _)
                if drafts.len() > 1 && drafts.len() * stages > MAX_SCHEDULED_STAGES =>
            {
                if reader.program.symbol(name.text).is_some_and(|symbol| symbol.location.item == item) {
                    reader.bind(name, Meaning::Broken);
                }
                let limit = affine::Error::Limit {
                    what: "stages in all schedules together",
                    most: MAX_SCHEDULED_STAGES,
                };
                reader.stopped(at(name.span)(limit));
            }
            (Statement::OpenSchedule(name), _) => {
                current = Some((item, drafts.len()));
                drafts.push(draft(name.text, Some(Location { item, span: name.span }), &reader));
            }
            (
                statement @ (Statement::Chain(_) | Statement::Define { .. } | Statement::Declare { .. }),
                Some(number),
            ) => {
                let mut walk = Walk { reader: &mut reader, draft: &mut drafts[number], number };
                walk.statement(statement).unwrap_or_else(|stop| reader.stopped(stop));
            }
            (Statement::Broken { form: Form::Chain, names }, Some(number)) => {
                for func in names.filter_map(|name| reader.program.func_named(name.text())) {
                    drafts[number].give_up_on(func, 0..reader.pipeline.funcs[func].stages.len());
                }
            }
            _ => {}
        }
    }
    drafts.iter_mut().for_each(|draft| draft.schedule.catch_up(&reader.pipeline));
    let finished = |Draft { name, location, schedule, has_directives, .. }| NamedSchedule {
        name,
        location,
        schedule: Arc::new(schedule),
        has_directives,
        lowered: OnceLock::new(),
    };
    let mut program = reader.program;
    program.schedules = drafts.into_iter().map(finished).collect();
    program.pipeline = Arc::new(reader.pipeline);
    program
}

/// Reads the directives of one statement into the draft of its schedule, which is the `number`th.
struct Walk<'a, 'b> {
    reader: &'a mut Reader<'b>,
    draft: &'a mut Draft,
    number: usize,
}

impl Walk<'_, '_> {
    fn statement(&mut self, statement: Statement<'_>) -> Read {
        match statement {
            Statement::Chain(chain) => self.chain(chain, true).map(drop),
            Statement::Define { target, value, .. } => {
                target.name().map_or(Ok(()), |name| self.assignment(name, value))
            }
            Statement::Declare { mut declarators, .. } => declarators
                .try_for_each(|own| own.value.map_or(Ok(()), |value| self.assignment(own.name, value))),
            _ => Ok(()),
        }
    }

    /// `copy = f.in(g)`. Other assignments were read with the definitions.
    fn assignment(&mut self, name: Name<'_>, value: Node<'_>) -> Read {
        if !self.reader.made_by_schedules.contains(name.text) || !self.reader.is_directive_chain(value) {
            return Ok(());
        }
        let made = self.chain(value, false);
        let target = made.as_ref().ok().copied().flatten();
        self.draft.named.insert(name.text.into(), target);
        if let Some(Target { buffer, stage: 0, branch: 0 }) = target {
            self.reader.bind(name, Meaning::Buffer(buffer));
        }
        made.map(drop)
    }

    fn target_named(&self, name: Name<'_>) -> Read<Target> {
        match (self.draft.named.get(name.text), self.reader.meaning(name.text)) {
            (Some(target), _) => target.ok_or_else(|| Stop::Uses(name.text.to_owned())),
            _ if self.reader.made_by_schedules.contains(name.text) => Err(Stop::new(
                Code::UndefinedName,
                name.span,
                format!(
                    "`{}` is made by a directive that this schedule does not have above; make it here too",
                    name.text
                ),
            )),
            (_, Some(Meaning::Buffer(buffer))) => Ok(Target::of(*buffer)),
            _ => Ok(Target::of(Buffer::Func(self.reader.func(name)?))),
        }
    }

    /// Gives what the last call gives, unless the chain is no matter of the schedule.
    fn chain(&mut self, chain: Node<'_>, is_statement: bool) -> Read<Option<Target>> {
        let (head, links) = chain.chain();
        let (Some(name), Some(first)) = (head.name(), links.first()) else {
            return Err(self.not_a_chain(chain));
        };
        match self.reader.meaning(name.text) {
            Some(Meaning::Rdom(_)) => return Ok(None),
            Some(Meaning::Size(_) | Meaning::Values(_))
                if first.name.text == "where" || first.name.text.starts_with("set_") =>
            {
                return Ok(None);
            }
            Some(Meaning::Buffer(_)) if first.name.text == "dim" => return Ok(None),
            Some(&Meaning::Buffer(input @ Buffer::Input(_))) if UNSUPPORTED.contains(&first.name.text) => {
                self.draft.schedule.doubt(input);
                return Err(unsupported(first));
            }
            Some(Meaning::Buffer(Buffer::Input(_))) if directives::find(first.name.text).is_none() => {
                return Ok(None);
            }
            _ => {}
        }
        let mut target = self.target_named(name)?;
        let mut start = head.span().end;
        for link in &links {
            let span = Span { start: std::mem::replace(&mut start, link.span.end), end: link.span.end };
            let outcome = self.link(target, link, span, is_statement && links.len() == 1);
            target = outcome.map_err(|stop| self.stopped_at(target, link, stop))?;
            self.draft.has_directives |= target.stage_id().is_some();
        }
        Ok(Some(target))
    }

    /// Gives up on what the rest of the chain could have changed, and says what is left to report.
    fn stopped_at(&mut self, target: Target, link: &Link<'_>, stop: Stop) -> Stop {
        let Some(stage) = target.stage_id() else {
            self.draft.schedule.doubt(target.buffer);
            return stop;
        };
        let is_skipped =
            matches!(&stop, Stop::Mistake(mistake) if mistake.code == Code::UnsupportedDirective);
        let was_silent = self.draft.silent.contains(&stage);
        self.draft.has_directives = true;
        self.draft.give_up_on(stage.func, stage.stage..stage.stage + 1);
        if is_skipped {
            self.give_up_on_mentions(link);
        }
        if was_silent && !is_skipped { Stop::Uses(String::new()) } else { stop }
    }

    fn not_a_chain(&mut self, chain: Node<'_>) -> Stop {
        for name in chain.descendants().filter_map(Node::name) {
            if let Some(func) = self.reader.program.func_named(name.text) {
                self.draft.give_up_on(func, 0..self.reader.pipeline.funcs[func].stages.len());
            }
        }
        match chain.kind() {
            Kind::Field { receiver, name }
                if self.reader.program.func_named(receiver.chain().0.text()).is_some() =>
            {
                Stop::new(
                    Code::Syntax,
                    name.span,
                    format!("a directive is a call: write `{}(...)`", name.text),
                )
            }
            _ => self.reader.skipped(),
        }
    }

    /// `compute_with` also changes the loops of the func that it names, and `rfactor` adds stages.
    fn give_up_on_mentions(&mut self, link: &Link<'_>) {
        let named = link
            .arguments
            .filter(|_| link.name.text == "compute_with")
            .flat_map(Node::descendants)
            .filter_map(Node::name);
        let head = self.reader.items[self.reader.item].unit.words().take(1);
        for func in named.chain(head).filter_map(|name| self.reader.program.func_named(name.text)) {
            self.draft.give_up_on(func, 0..self.reader.pipeline.funcs[func].stages.len());
        }
    }

    fn argument(&mut self, node: Node<'_>, parameter: Parameter) -> Read<Argument> {
        let operand = match (node.kind(), parameter) {
            (Kind::List(items), _) => {
                Operand::List(items.map(|item| self.argument(item, parameter)).try_collect()?)
            }
            (_, Parameter::Func) => {
                let target = self.target(node)?;
                target
                    .stage_id()
                    .filter(|stage| stage.stage > 0)
                    .map_or(Operand::Buffer(target.buffer), Operand::Stage)
            }
            (_, Parameter::Level) => Operand::Level(self.level(node)?),
            _ => self.reader.operand(node, parameter)?,
        };
        Ok(self.reader.tagged(operand, node.span()))
    }

    /// `f`, `f.update(0)` or `f.in(g)` as an argument.
    fn target(&mut self, node: Node<'_>) -> Read<Target> {
        let nested = |walk: &mut Self| stacker::maybe_grow(1 << 19, 2 << 20, || walk.chain(node, false));
        match node.name() {
            Some(name) => self.target_named(name),
            None => nested(self)?.ok_or_else(|| Stop::new(Code::Type, node.span(), "expected a func")),
        }
    }

    /// `LoopLevel(f, x)`, `LoopLevel::root()` or `LoopLevel::inlined()`.
    fn level(&mut self, node: Node<'_>) -> Read<Site> {
        let (Kind::Call { name, arguments, .. } | Kind::Method { name, arguments, .. }) = node.kind() else {
            return Err(self.reader.skipped());
        };
        match (name.text, arguments.get(0).zip(arguments.get(1))) {
            ("root", _) => Ok(Site::Root),
            ("inlined", _) => Ok(Site::Inline),
            (_, Some((owner, var))) if let Some(stage) = self.target(owner)?.stage_id() => {
                let Argument { operand, tag } = self.argument(var, Parameter::OtherLoop)?;
                let (name, is_rvar) = match operand {
                    Operand::Loop(name, is_rvar) => (name, is_rvar),
                    Operand::Value(value) if let Some((rdom, dimension)) = value.as_rvar() => {
                        (self.reader.pipeline.rdoms[rdom].variable_name(dimension), Some(true))
                    }
                    _ => return Err(self.reader.skipped()),
                };
                Ok(Site::Loop(stage.func, LoopName { name, is_rvar, tag }))
            }
            _ => Err(self.reader.skipped()),
        }
    }

    fn link(&mut self, target: Target, link: &Link<'_>, span: Span, is_alone: bool) -> Read<Target> {
        let Some(entry) = directives::find(link.name.text) else { return Err(unknown_directive(link)) };
        let (item, number) = (self.reader.item, self.reader.program.calls.len());
        if self.reader.pipeline.funcs.is_empty() {
            return Ok(target);
        }
        let statement = is_alone.then(|| self.reader.items[item].unit.span());
        self.reader
            .program
            .calls
            .push(Call { statement, ..Call::new(item, [link.name.span, span], entry, self.number, target) });
        let arguments = self.arguments(entry, link, number)?;
        let is_silent = target.stage_id().is_some_and(|stage| self.draft.silent.contains(&stage));
        if is_silent && entry.name != "update" {
            return if matches!(entry.name, "in" | "clone_in" | "rfactor") {
                Err(Stop::Uses(String::new()))
            } else {
                Ok(target)
            };
        }
        let (first_new, schedule) = (self.reader.pipeline.funcs.len(), &mut self.draft.schedule);
        let place_of = |name: &str| {
            link.arguments.flat_map(flattened).filter(|node| node.text() == name).last().map(Node::span)
        };
        let applied = self.reader.made_at(link.span, |reader, tag| {
            reader.program.calls[number].apply(
                &mut reader.pipeline,
                schedule,
                (target, number),
                &arguments,
                tag,
                place_of,
            )
        })?;
        self.reader.locate_funcs(first_new, link.span);
        for finding in &applied.findings {
            let report = self.reader.program.report_of(finding, self.reader.items, &self.reader.pipeline);
            self.reader.program.reports.push(report);
            if finding.is_illegal() {
                return Err(Stop::Uses(String::new()));
            }
        }
        if let Some(next) = applied.next.stage_id().filter(|next| Some(*next) != target.stage_id()) {
            self.check_is_above(next, link)?;
        }
        Ok(applied.next)
    }

    fn arguments(&mut self, entry: &Entry, link: &Link<'_>, number: usize) -> Read<Vec<Argument>> {
        let written = self.reader.written(entry, link);
        let read = written.and_then(|written| {
            self.reader.program.calls[number].tail = written.tail;
            written.arguments.into_iter().map(|(node, parameter)| self.argument(node, parameter)).collect()
        });
        if entry.is_hint() { Ok(read.unwrap_or_default()) } else { read }
    }

    /// All definitions are read before any schedule, but a directive can reach only the updates above it.
    fn check_is_above(&self, stage: StageId, link: &Link<'_>) -> Read {
        let is_above = |stage: &StageId| {
            self.reader.program.definitions.get(stage).is_some_and(|own| own.item <= self.reader.item)
        };
        if stage.stage == 0 || is_above(&stage) {
            return Ok(());
        }
        let updates = (1..).map(|number| StageId { stage: number, ..stage }).take_while(is_above).count();
        let (name, has) = (self.reader.pipeline.name(Buffer::Func(stage.func)), counted(updates, "update"));
        Err(Stop::new(
            Code::UnknownLoop,
            link.span,
            format!("`{name}` has {has} above this statement, counted from 0"),
        ))
    }
}

fn unknown_directive(link: &Link<'_>) -> Stop {
    let name = link.name;
    if ["iterationMap", "accessMap", "region", "structuralHash", "structurallyEqual"].contains(&name.text) {
        let message =
            format!("`{}` gives a value, and is no directive: put `show` before this statement", name.text);
        return Stop::new(Code::Type, name.span, message);
    }
    let meant = closest(name.text, DIRECTIVES.iter().map(|entry| entry.name));
    if UNSUPPORTED.contains(&name.text) || meant.is_none() {
        return unsupported(link);
    }
    suggesting(
        Diagnostic::new(Code::UndefinedName, name.span, format!("there is no directive `{}`", name.text)),
        meant,
    )
    .into()
}
