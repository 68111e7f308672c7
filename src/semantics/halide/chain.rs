//! Reads chains of directives, and applies them to their schedules.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::arguments::{Arguments, unsupported};
use super::directives::{self, DIRECTIVES, Effect, Entry, UNSUPPORTED};
use super::reader::{Read, Reader, flattened};
use super::{Call, Location, Meaning, NamedSchedule, Program};
use crate::affine;
use crate::schedule::{self, Buffer, FindingKind, FuncId, Schedule, StageId};
use crate::semantics::diagnostic::{Code, Diagnostic};
use crate::semantics::literal::{Stop, at};
use crate::semantics::spelling::{closest, suggesting};
use crate::syntax::affine_file::{Form, Kind, Link, Node, Statement};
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
}

impl Draft {
    fn give_up_on(&mut self, func: FuncId, stages: Range<usize>) {
        self.schedule.give_up_on(func);
        self.silent.extend(stages.map(|stage| StageId { func, stage }));
    }
}

pub(super) fn read_schedules(mut reader: Reader<'_>) -> Program {
    let draft = |name: &str, location, reader: &Reader<'_>| {
        let mut draft = Draft {
            name: name.into(),
            location,
            schedule: Schedule::new(&reader.pipeline),
            has_directives: false,
            silent: FxHashSet::default(),
        };
        reader
            .incomplete
            .iter()
            .for_each(|func| draft.give_up_on(*func, 0..reader.pipeline.funcs[*func].stages.len()));
        draft
    };
    let (items, mut drafts, mut current) = (reader.items, vec![draft("default", None, &reader)], None);
    let stages: usize = reader.pipeline.funcs.iter().map(|func| func.stages.len()).sum();
    for (item, own) in items.iter().enumerate() {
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
            (Statement::Chain(chain), Some(number)) => {
                let mut walk = Walk { reader: &mut reader, draft: &mut drafts[number], number };
                walk.chain(chain).unwrap_or_else(|stop| reader.stopped(stop));
            }
            (Statement::Broken { form: Form::Chain, names }, Some(number)) => {
                for func in names.filter_map(|name| reader.program.func_named(name.text())) {
                    drafts[number].give_up_on(func, 0..reader.pipeline.funcs[func].stages.len());
                }
            }
            _ => {}
        }
    }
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

struct Walk<'a, 'b> {
    reader: &'a mut Reader<'b>,
    draft: &'a mut Draft,
    number: usize,
}

impl Walk<'_, '_> {
    fn chain(&mut self, chain: Node<'_>) -> Read {
        let (head, links) = chain.chain();
        let (Some(name), Some(first)) = (head.name(), links.first()) else {
            return Err(self.not_a_chain(chain));
        };
        match self.reader.meaning(name.text) {
            Some(Meaning::Rdom(_) | Meaning::Size(_) | Meaning::Values(_))
                if first.name.text == "where" || first.name.text.starts_with("set_") =>
            {
                return Ok(());
            }
            Some(Meaning::Rdom(_)) => return Ok(()),
            Some(Meaning::Buffer(_)) if first.name.text == "dim" => return Ok(()),
            Some(&Meaning::Buffer(input @ Buffer::Input(_))) if UNSUPPORTED.contains(&first.name.text) => {
                self.draft.schedule.doubt(input);
                return Err(unsupported(first));
            }
            Some(Meaning::Buffer(Buffer::Input(_)))
                if directives::find(first.name.text).is_none_or(Entry::is_hint) =>
            {
                return Ok(());
            }
            _ => {}
        }
        let mut stage = StageId { func: self.reader.func(name)?, stage: 0 };
        let mut start = head.span().end;
        self.draft.has_directives = true;
        for link in &links {
            let span = Span { start: std::mem::replace(&mut start, link.span.end), end: link.span.end };
            if let Err(stop) = self.link(&mut stage, link, span, links.len() == 1) {
                let is_skipped =
                    matches!(&stop, Stop::Mistake(mistake) if mistake.code == Code::UnsupportedDirective);
                let was_silent = self.draft.silent.contains(&stage);
                self.draft.give_up_on(stage.func, stage.stage..stage.stage + 1);
                if is_skipped {
                    self.give_up_on_mentions(link);
                }
                return if was_silent && !is_skipped { Ok(()) } else { Err(stop) };
            }
        }
        Ok(())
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

    fn link(&mut self, stage: &mut StageId, link: &Link<'_>, span: Span, is_alone: bool) -> Read {
        let Some(entry) = directives::find(link.name.text) else { return Err(unknown_directive(link)) };
        let (item, number) = (self.reader.item, self.reader.program.calls.len());
        let call = Call {
            item,
            name: link.name.span,
            span,
            is_alone,
            entry,
            schedule: self.number,
            stage: *stage,
            tail: None,
            loops: None,
            new_loops: Vec::new(),
        };
        self.reader.program.calls.push(call);
        if entry.is_hint() {
            let loops = link.arguments.filter_map(Node::name).filter(|name| {
                self.reader.meaning(name.text).is_none() && !name.text.starts_with(char::is_uppercase)
            });
            let mentions = loops.map(|name| Location { item, span: name.span }).collect_vec();
            self.reader.program.loop_mentions.extend(mentions);
            return Ok(());
        }
        let mut arguments = Arguments::new(self.reader, &self.draft.schedule, *stage, entry, link)?;
        let Effect::Apply(expand) = entry.effect else {
            *stage = arguments.update()?;
            self.reader.program.calls[number].stage = *stage;
            return Ok(());
        };
        let tail = arguments.tail_span();
        let directives = expand(&mut arguments)?;
        self.reader.program.calls[number].tail = tail;
        if self.draft.silent.contains(stage) {
            return Ok(());
        }
        let loops = |draft: &Draft| {
            draft.schedule.loops(*stage).visible().map(|(name, kind)| (name.clone(), kind)).collect_vec()
        };
        let before = loops(self.draft);
        for directive in &directives {
            let Err(finding) = self.draft.schedule.apply(&self.reader.pipeline, *stage, number, directive)
            else {
                continue;
            };
            let is_doubted = self.reader.pipeline.is_doubted(Buffer::Func(stage.func));
            if finding.kind != FindingKind::Ignored || !is_doubted {
                let report =
                    self.reader.program.report_of(&finding, self.reader.items, &self.reader.pipeline);
                self.reader.program.reports.push(report);
            }
            if finding.is_illegal() {
                return Err(Stop::Uses(String::new()));
            }
        }
        let made = self.draft.schedule.loops(*stage).made_by(number);
        let written = |name: &str| {
            link.arguments.flat_map(flattened).filter(|node| node.text() == name).last().map(Node::span)
        };
        let call = &mut self.reader.program.calls[number];
        call.new_loops = made.filter_map(|(var, name)| Some((written(name)?, var))).collect();
        call.loops = Some([before, loops(self.draft)]);
        Ok(())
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
