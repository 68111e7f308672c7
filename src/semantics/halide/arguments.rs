//! Reads the arguments of a directive: loops, sizes, sites and tail strategies.

use std::ops::Range;

use itertools::Itertools;

use super::directives::Entry;
use super::reader::{Read, Reader, flattened};
use super::{INNER_HALF, Location};
use crate::affine::{Expr, counted};
use crate::schedule::{Buffer, LoopName, OUTERMOST, Schedule, Site, StageId, Tagged, Tail};
use crate::semantics::diagnostic::{Code, Diagnostic};
use crate::semantics::literal::Stop;
use crate::semantics::spelling::{closest, suggesting};
use crate::syntax::affine_file::{Kind, Link, Node};
use crate::text::Span;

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
fn last_name(node: Node<'_>) -> Option<crate::syntax::affine_file::Name<'_>> {
    if let Kind::Name(name) | Kind::Path(name) | Kind::Field { name, .. } = node.kind() {
        Some(name)
    } else {
        None
    }
}

impl<'a, 'b> Arguments<'a, 'b> {
    pub(super) fn new(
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
            let is_spelt_so = |name: crate::syntax::affine_file::Name<'_>| {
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

    pub(super) fn tail_span(&self) -> Option<Span> {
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

    pub(super) fn update(&mut self) -> Read<StageId> {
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

pub(super) fn unsupported(link: &Link<'_>) -> Stop {
    let message = format!(
        "`{}` is not supported: the rest of this chain is skipped, and what it could change is `unknown`",
        link.name.text
    );
    Stop::new(Code::UnsupportedDirective, link.name.span, message)
}
