//! Reads chains of directives, and applies them to their schedules.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::directives::{self, DIRECTIVES, Effect, Entry, UNSUPPORTED};
use super::reader::{Read, Reader, flattened};
use super::{Call, INNER_HALF, Location, Meaning, NamedSchedule, Program};
use crate::affine::{self, Expr, counted};
use crate::schedule::{
    self, Buffer, FindingKind, FuncId, LoopName, OUTERMOST, Schedule, Site, StageId, Tagged, Tail,
};
use crate::semantics::diagnostic::{Code, Diagnostic};
use crate::semantics::literal::{Stop, at};
use crate::semantics::spelling::{closest, suggesting};
use crate::syntax::{Form, Kind, Link, Node, Statement};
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

fn unsupported(link: &Link<'_>) -> Stop {
    let message = format!(
        "`{}` is not supported: the rest of this chain is skipped, and what it could change is `unknown`",
        link.name.text
    );
    Stop::new(Code::UnsupportedDirective, link.name.span, message)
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

/// The arguments of one directive, without its tail strategy.
pub(super) struct Arguments<'a, 'b> {
    reader: &'a mut Reader<'b>,
    schedule: &'a Schedule,
    stage: StageId,
    entry: &'static Entry,
    link: &'a Link<'a>,
    nodes: Vec<Node<'a>>,
    tail: Option<Node<'a>>,
    tails: Vec<Tagged<Tail>>,
}

/// The last name of `GuardWithIf`, `TailStrategy::GuardWithIf` or `hl.TailStrategy.GuardWithIf`.
fn last_name(node: Node<'_>) -> Option<crate::syntax::Name<'_>> {
    if let Kind::Name(name) | Kind::Path(name) | Kind::Field { name, .. } = node.kind() {
        Some(name)
    } else {
        None
    }
}

impl<'a, 'b> Arguments<'a, 'b> {
    fn new(
        reader: &'a mut Reader<'b>,
        schedule: &'a Schedule,
        stage: StageId,
        entry: &'static Entry,
        link: &'a Link<'a>,
    ) -> Read<Self> {
        let mut nodes = link.arguments.collect_vec();
        nodes.pop_if(|last| last.text().contains("DeviceAPI"));
        let starts_with_list = nodes.first().is_some_and(|first| matches!(first.kind(), Kind::List(_)));
        let count = nodes.len();
        let is_tail = |node: &Node<'_>| {
            let is_spelt_so = |name: crate::syntax::Name<'_>| {
                Tail::ALL.iter().any(|tail| tail.name() == name.text) && reader.meaning(name.text).is_none()
            };
            node.text().contains("TailStrategy") || last_name(*node).is_some_and(is_spelt_so)
        };
        let is_extra = !entry.takes(count, starts_with_list, false)
            && entry.takes(count.saturating_sub(1), starts_with_list, true);
        let tail = nodes.pop_if(|last| {
            entry.takes_tail && (flattened(*last).iter().any(is_tail) || (is_extra && last.name().is_some()))
        });
        if !entry.takes(nodes.len(), starts_with_list, tail.is_some()) {
            let (given, forms) = (counted(count, "argument"), entry.signatures().format("` or `"));
            let is_level = nodes.iter().any(|node| node.text().contains("LoopLevel"));
            let message = format!("`{}` does not take these {given}: write `{forms}`", entry.name);
            return Err(if is_level {
                unsupported(link)
            } else {
                Stop::new(Code::Arity, link.span, message.replace("these 1 argument", "this argument"))
            });
        }
        let strategy = |node: Node<'_>| {
            let name = last_name(node).unwrap_or(node.as_name());
            let Some(value) = Tail::ALL.into_iter().find(|tail| tail.name() == name.text) else {
                let meant = closest(name.text, Tail::ALL.map(Tail::name));
                let known = if meant.is_some() {
                    String::new()
                } else {
                    format!("; write one of `{}`", Tail::ALL.map(Tail::name).join("`, `"))
                };
                let diagnostic = Diagnostic::new(
                    Code::UndefinedName,
                    name.span,
                    format!("`{}` is not a tail strategy{known}", name.text),
                );
                return Err(Stop::from(suggesting(diagnostic, meant)));
            };
            Ok(Tagged { value, tag: reader.program.tag(reader.item, node.span()) })
        };
        let mut tails: Vec<Tagged<Tail>> =
            tail.into_iter().flat_map(flattened).map(strategy).try_collect()?;
        if tails.is_empty() {
            tails.push(Tagged { value: Tail::Auto, tag: reader.program.tag(reader.item, link.span) });
        }
        Ok(Arguments { reader, schedule, stage, entry, link, nodes, tail, tails })
    }

    pub(super) fn len(&self) -> usize {
        self.nodes.len()
    }

    pub(super) fn span(&self) -> Span {
        self.link.span
    }

    pub(super) fn starts_with_list(&self) -> bool {
        self.nodes.first().is_some_and(|first| matches!(first.kind(), Kind::List(_)))
    }

    fn tail_span(&self) -> Option<Span> {
        let after_last = || {
            self.nodes
                .last()
                .filter(|_| self.entry.takes_tail && self.nodes.len() > 1)
                .map(|last| Span::empty_at(last.span().end as usize))
        };
        self.tail.map_or_else(after_last, |tail| Some(last_name(tail).map_or(tail.span(), |name| name.span)))
    }

    pub(super) fn tail(&self) -> Tagged<Tail> {
        self.tails[0].clone()
    }

    pub(super) fn tails(&self, count: usize) -> Vec<Tagged<Tail>> {
        if self.tails.len() == 1 { vec![self.tail(); count] } else { self.tails.clone() }
    }

    pub(super) fn flag(&self, position: usize) -> bool {
        self.nodes.get(position).is_some_and(|node| matches!(node.text(), "true" | "True" | "1"))
    }

    pub(super) fn name(&mut self, position: usize) -> Read<LoopName> {
        self.loop_name(self.nodes[position])
    }

    /// Lists among these arguments are opened.
    pub(super) fn names(&mut self, positions: Range<usize>) -> Read<Vec<LoopName>> {
        let nodes = self.nodes[positions].iter().flat_map(|node| flattened(*node)).collect_vec();
        nodes.into_iter().map(|node| self.loop_name(node)).collect()
    }

    pub(super) fn size(&mut self, position: usize) -> Read<Tagged<Expr>> {
        self.tagged_size(self.nodes[position])
    }

    pub(super) fn sizes(&mut self, positions: Range<usize>) -> Read<Vec<Tagged<Expr>>> {
        let nodes = self.nodes[positions].iter().flat_map(|node| flattened(*node)).collect_vec();
        nodes.into_iter().map(|node| self.tagged_size(node)).collect()
    }

    fn tagged_size(&mut self, node: Node<'_>) -> Read<Tagged<Expr>> {
        if node.text().contains("natural_vector_size") {
            let message = "the vector size depends on the target, so the rest of this chain is skipped; write a number to have it checked";
            return Err(Stop::new(Code::UnsupportedDirective, node.span(), message));
        }
        Ok(Tagged {
            value: self.reader.size(node)?,
            tag: self.reader.program.tag(self.reader.item, node.span()),
        })
    }

    fn loop_name(&mut self, node: Node<'_>) -> Read<LoopName> {
        let reader = &mut *self.reader;
        let tag = reader.program.tag(reader.item, node.span());
        let is_outermost = matches!(node.kind(), Kind::Call { name, .. } | Kind::Method { name, .. } if name.text == OUTERMOST);
        let (name, is_rvar) = match node.kind() {
            _ if is_outermost => (OUTERMOST.into(), None),
            Kind::Name(name) if reader.rdom_named(node).ok().flatten().is_none() => {
                if name.text != OUTERMOST && !name.text.starts_with('_') {
                    reader.program.loop_mentions.push(Location { item: reader.item, span: name.span });
                }
                (name.text.into(), reader.loop_kinds.get(name.text).copied())
            }
            Kind::Name(_) | Kind::Field { .. } | Kind::Index { .. }
                if let Some((rdom, dimension)) = reader.value(node)?.as_rvar() =>
            {
                (reader.pipeline.rdoms[rdom].variable_name(dimension), Some(true))
            }
            _ => return Err(Stop::new(Code::Type, node.span(), "expected the name of a loop")),
        };
        Ok(LoopName { name, is_rvar, tag })
    }

    /// A name for the inner half that `vectorize(x, 8)` makes. No user can write it, so it collides with none.
    pub(super) fn fresh_name(&self, old: &LoopName) -> LoopName {
        let loops = self.schedule.loops(self.stage);
        let first = format!("{}{INNER_HALF}", old.name);
        let candidates = std::iter::once(first.clone()).chain((2..).map(|count| format!("{first}{count}")));
        let name = candidates
            .into_iter()
            .find(|name| loops.vars.iter().all(|var| *var.name != **name))
            .unwrap_or_default();
        LoopName { name: name.into(), is_rvar: None, tag: old.tag }
    }

    pub(super) fn site(&mut self) -> Read<Site> {
        let Some(owner) = self.nodes[0].name() else { return Err(unsupported(self.link)) };
        Ok(Site::Loop(self.reader.func(owner)?, self.name(1)?))
    }

    fn update(&mut self) -> Read<StageId> {
        let index = if self.nodes.is_empty() { Some(0) } else { self.size(0)?.value.as_const() };
        let func = self.stage.func;
        let is_above = |stage: &StageId| {
            self.reader.program.definitions.get(stage).is_some_and(|own| own.item < self.reader.item)
        };
        let updates = (1..).map(|stage| StageId { func, stage }).take_while(is_above).collect_vec();
        index.and_then(|index| updates.get(usize::try_from(index).ok()?)).copied().ok_or_else(|| {
            let (name, has) =
                (self.reader.pipeline.name(Buffer::Func(func)), counted(updates.len(), "update"));
            Stop::new(
                Code::UnknownLoop,
                self.link.span,
                format!("`{name}` has {has} above this statement, counted from 0"),
            )
        })
    }
}
