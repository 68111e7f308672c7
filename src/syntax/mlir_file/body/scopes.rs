//! Builds a [`Body`] from statements: opens and closes regions, and finds the definition that each name means.
//!
//! A block may use a value that a later block defines. Such a use gets a *stand-in*, which `finish` replaces by the
//! definition if one turned up in the same region or in one around it.

use std::ops::Range;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{
    Block, BlockRef, Body, Definition, Occurrence, OpRef, Operation, Piece, Region, RegionRef, SsaValue,
    ValueId, split_member,
};
use crate::syntax::mlir_file::file::File;
use crate::syntax::mlir_file::lexer::Scanner;
use crate::syntax::mlir_file::ops::Kind;
use crate::syntax::mlir_file::pages::{Line, Name, StatementId};
use crate::syntax::mlir_file::statement::{Role, StatementKind};

/// Once a body has this many values, `%r:n` defines only the first of its results.
const MAX_VALUES: usize = 1 << 22;

impl<'a> Body<'a> {
    /// The stretches are in file order.
    pub(crate) fn new(file: &'a File, stretches: impl IntoIterator<Item = Range<StatementId>>) -> Body<'a> {
        let (pieces, occurrences, ops) = (Vec::new(), Vec::new(), Vec::new());
        let (regions, blocks, values) = (Vec::new(), Vec::new(), Vec::new());
        let mut builder = Builder {
            body: Body {
                file,
                pieces,
                occurrences,
                ops,
                regions,
                blocks,
                values,
                uses: Default::default(),
                recent: Default::default(),
            },
            visible: FxHashMap::default(),
            shadowed: Vec::new(),
            awaited: FxHashMap::default(),
            open: Vec::new(),
            is_orphaned: false,
        };
        for stretch in stretches {
            builder.reserve(file.pages.lines(stretch.clone()).count());
            file.pages.lines(stretch).for_each(|line| builder.add(line));
            builder.close_all();
        }
        builder.finish()
    }
}

struct OpenRegion {
    block: BlockRef,
    /// The length of [`Builder::shadowed`] when it opened.
    names: usize,
    first_value: u32,
    /// The first value that its ops can see.
    barrier: u32,
}

struct Builder<'a> {
    body: Body<'a>,
    visible: FxHashMap<&'a str, ValueId>,
    /// Each name that a region still open has defined, with what it meant before.
    shadowed: Vec<(&'a str, Option<ValueId>)>,
    /// The stand-ins for names used before their definitions, each with the value it turned out to be.
    awaited: FxHashMap<&'a str, Vec<(ValueId, Option<ValueId>)>>,
    open: Vec<OpenRegion>,
    is_orphaned: bool,
}

impl<'a> Builder<'a> {
    fn reserve(&mut self, statements: usize) {
        self.body.pieces.reserve(statements);
        self.body.ops.reserve(statements);
        self.body.values.reserve(statements);
        self.body.occurrences.reserve(3 * statements);
        self.visible.reserve(statements / 2);
    }

    fn add(&mut self, line: Line<'a>) {
        let first = self.body.occurrences.len() as u32;
        let op = match line.kind() {
            StatementKind::Op => Some(self.head(line)),
            StatementKind::Tail => self.tail(line),
            StatementKind::Label => self.label(line),
            StatementKind::Alias | StatementKind::Marker | StatementKind::Blank => None,
        };
        self.body.pieces.push(Piece { line, occurrences: first..self.body.occurrences.len() as u32, op });
    }

    fn next_value(&self) -> u32 {
        self.body.values.len() as u32
    }

    fn head(&mut self, line: Line<'a>) -> OpRef {
        let (op, first) = (OpRef(self.body.ops.len() as u32), self.next_value());
        for name in line.names() {
            let Role::Result(count) = name.role else { break };
            let count = if self.body.values.len() < MAX_VALUES { count } else { 1 };
            let position = (self.next_value() - first) as usize;
            self.define(name, count, |member| Definition::Result { op, position: position + member });
        }
        let block = self.open.last().map(|open| open.block);
        if let Some(block) = block {
            self.body.blocks[block.0 as usize].last = Some(op);
        }
        let (id, results, is_orphan) = (line.statement().op, first..self.next_value(), self.is_orphaned);
        self.body.ops.push(Operation {
            id,
            pieces: SmallVec::new(),
            block,
            regions: SmallVec::new(),
            results,
            is_orphan,
        });
        self.continue_op(op, line);
        op
    }

    fn tail(&mut self, line: Line<'a>) -> Option<OpRef> {
        let Some(op) = self.close_region() else {
            self.is_orphaned = true;
            return None;
        };
        self.continue_op(op, line);
        Some(op)
    }

    /// Resolves the operands in one statement of an op, and opens the region that it ends in.
    fn continue_op(&mut self, op: OpRef, line: Line<'a>) {
        self.body.ops[op.0 as usize].pieces.push(self.body.pieces.len() as u32);
        let (kind, opens) = (self.body.kind(op), line.statement().opens_region);
        let mut arguments = SmallVec::<[(usize, Name); 4]>::new();
        for name in line.names().filter(|name| name.role.is_value() && !matches!(name.role, Role::Result(_)))
        {
            let known = self.lookup(name.text);
            let is_argument = match (kind, name.role) {
                (Kind::Function, _) => true,
                (_, Role::Binder)
                | (Kind::Opaque | Kind::Scope | Kind::Launch | Kind::Structured, Role::Typed) => opens,
                // Whatever else the op's syntax is, a name that is not in scope can only be a new one.
                (Kind::Opaque | Kind::Scope | Kind::Launch, _) => opens && known.is_none(),
                _ => false,
            };
            if is_argument {
                arguments.push((self.body.occurrences.len(), name));
            }
            let value = if is_argument { ValueId(0) } else { known.unwrap_or_else(|| self.stand_in(name)) };
            self.body.occurrences.push(Occurrence { span: name.span(), value, defines: is_argument });
        }
        if opens || !arguments.is_empty() {
            let block = self.open_region(op);
            for (occurrence, name) in arguments {
                self.body.occurrences[occurrence].value = self.add_argument(block, name);
            }
        }
        if !opens {
            if self.open.last().is_some_and(|open| self.op_of(open.block) == op) {
                self.close_region();
            }
            self.publish_results(op);
        }
    }

    fn op_of(&self, block: BlockRef) -> OpRef {
        self.body.region(self.body.block(block).region).op
    }

    fn label(&mut self, line: Line<'a>) -> Option<OpRef> {
        let mut block = self.open.last()?.block;
        let current = self.body.block(block);
        if current.last.is_some() || !current.label.is_empty() || !current.arguments.is_empty() {
            block = self.new_block(current.region);
            self.open.last_mut()?.block = block;
        }
        let mut scanner = Scanner::new(line.text());
        scanner.next();
        let first = self.next_value();
        let labelled = &mut self.body.blocks[block.0 as usize];
        (labelled.label, labelled.arguments) = (scanner.slice(), first..first);
        for name in line.names().filter(|name| name.role.is_value()) {
            let value = self.add_argument(block, name);
            self.body.occurrences.push(Occurrence { span: name.span(), value, defines: true });
        }
        Some(self.op_of(block))
    }

    fn new_block(&mut self, region: RegionRef) -> BlockRef {
        let (block, first) = (BlockRef(self.body.blocks.len() as u32), self.next_value());
        self.body.blocks.push(Block { region, label: "", arguments: first..first, last: None });
        self.body.regions[region.0 as usize].blocks.push(block);
        block
    }

    fn open_region(&mut self, op: OpRef) -> BlockRef {
        let region = RegionRef(self.body.regions.len() as u32);
        self.body.regions.push(Region { op, blocks: SmallVec::new() });
        self.body.ops[op.0 as usize].regions.push(region);
        let (block, first_value) = (self.new_block(region), self.next_value());
        let barrier = if self.body.kind(op) == Kind::Function { first_value } else { self.barrier() };
        self.open.push(OpenRegion { block, names: self.shadowed.len(), first_value, barrier });
        block
    }

    fn barrier(&self) -> u32 {
        self.open.last().map_or(0, |open| open.barrier)
    }

    fn close_region(&mut self) -> Option<OpRef> {
        let open = self.open.pop()?;
        for (name, before) in self.shadowed.drain(open.names..).rev() {
            match before {
                Some(value) => self.visible.insert(name, value),
                None => self.visible.remove(name),
            };
        }
        Some(self.op_of(open.block))
    }

    fn close_all(&mut self) {
        while self.close_region().is_some() {}
        self.visible.clear();
        self.shadowed.clear();
        self.is_orphaned = false;
    }

    fn add_argument(&mut self, block: BlockRef, name: Name<'a>) -> ValueId {
        let (value, position) = (ValueId(self.next_value()), self.body.block(block).arguments.len());
        let definition = Definition::Argument { block, position };
        self.body.values.push(SsaValue {
            name: name.text,
            start: name.start as u32,
            member: (0, 1),
            definition,
        });
        self.body.blocks[block.0 as usize].arguments.end += 1;
        self.publish(value);
        value
    }

    fn define(&mut self, name: Name<'a>, count: u16, definition: impl Fn(usize) -> Definition) {
        let occurrence = Occurrence { span: name.span(), value: ValueId(self.next_value()), defines: true };
        self.body.occurrences.push(occurrence);
        self.body.values.extend((0..count).map(|member| SsaValue {
            name: name.text,
            start: name.start as u32,
            member: (member, count),
            definition: definition(member.into()),
        }));
    }

    /// An op's results come into scope after its regions, which may use the same names.
    fn publish_results(&mut self, op: OpRef) {
        for value in self.body.results(op) {
            if self.body.value(value).member.0 == 0 {
                self.publish(value);
            }
        }
    }

    fn publish(&mut self, value: ValueId) {
        let name = self.body.value(value).name;
        self.shadowed.push((name, self.visible.insert(name, value)));
        if let Some(stand_ins) = self.awaited.get_mut(name) {
            let first = self.open.last().map_or(0, |open| open.first_value);
            let inside =
                stand_ins.iter_mut().rev().take_while(|(id, found)| id.0 >= first && found.is_none());
            inside.for_each(|(_, found)| *found = Some(value));
        }
    }

    fn lookup(&self, written: &str) -> Option<ValueId> {
        let (name, member) = split_member(written);
        let first = *self.visible.get(name).filter(|value| value.0 >= self.barrier())?;
        (member < self.body.value(first).member.1).then(|| ValueId(first.0 + u32::from(member)))
    }

    /// A value for a name that is not defined yet. Its uses in one region share it.
    fn stand_in(&mut self, name: Name<'a>) -> ValueId {
        let (next, first) = (ValueId(self.next_value()), self.open.last().map_or(0, |open| open.first_value));
        let stand_ins = self.awaited.entry(split_member(name.text).0).or_default();
        if let Some(&(last, None)) = stand_ins.last()
            && last.0 >= first
            && self.body.values[last.0 as usize].name == name.text
        {
            return last;
        }
        stand_ins.push((next, None));
        let (start, definition) = (name.start as u32, Definition::Missing);
        self.body.values.push(SsaValue { name: name.text, start, member: (0, 1), definition });
        next
    }

    fn finish(mut self) -> Body<'a> {
        let resolve = |&(stand_in, found): &(ValueId, Option<ValueId>)| {
            let (first, member) = (found?, split_member(self.body.value(stand_in).name).1);
            (member < self.body.value(first).member.1)
                .then(|| (stand_in, ValueId(first.0 + u32::from(member))))
        };
        let found: FxHashMap<ValueId, ValueId> =
            self.awaited.values().flatten().filter_map(resolve).collect();
        if !found.is_empty() {
            for occurrence in &mut self.body.occurrences {
                occurrence.value = found.get(&occurrence.value).copied().unwrap_or(occurrence.value);
            }
        }
        self.body
    }
}
