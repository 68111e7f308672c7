//! Ops, regions, blocks and values of a stretch of statements, with every use tied to its definition.

use std::ops::Range;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::File;
use super::ops::{Kind, OpId};
use super::pages::{Line, Name, Place};
use super::statement::{Role, Shape};
use crate::text::Span;

/// Once a body has this many values, `%r:n` defines only the first of its results.
const MAX_VALUES: usize = 1 << 22;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct ValueId(u32);

impl ValueId {
    /// Values are numbered in the order of the text.
    pub(crate) fn number(self) -> usize {
        self.0 as usize
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct OpRef(u32);

impl OpRef {
    /// Ops are numbered in the order of the text.
    pub(crate) fn number(self) -> usize {
        self.0 as usize
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct RegionRef(u32);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct BlockRef(u32);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Definition {
    Result {
        op: OpRef,
        position: usize,
    },
    Argument {
        block: BlockRef,
        position: usize,
    },
    /// Nothing in the body defines the name.
    Missing,
}

pub(crate) struct Value<'a> {
    /// Without a `#n`.
    pub(crate) name: &'a str,
    /// Where the name is defined, or else first used.
    start: u32,
    /// Its position among the results that share the name, and their number.
    member: (u16, u16),
    pub(crate) definition: Definition,
}

impl Value<'_> {
    pub(crate) fn span(&self) -> Span {
        Span::new(0, self.name.len()).shifted(self.start as usize)
    }
}

pub(crate) struct Op {
    pub(crate) id: OpId,
    /// Its statements: the head, then a tail for each region.
    pieces: SmallVec<[u32; 2]>,
    pub(crate) block: Option<BlockRef>,
    pub(crate) regions: SmallVec<[RegionRef; 2]>,
    results: Range<u32>,
    /// Whether it follows the `}` of a region that opened before the body starts.
    pub(crate) is_orphan: bool,
}

pub(crate) struct Region {
    pub(crate) op: OpRef,
    pub(crate) blocks: SmallVec<[BlockRef; 2]>,
}

pub(crate) struct Block<'a> {
    pub(crate) region: RegionRef,
    pub(crate) label: &'a str,
    arguments: Range<u32>,
    pub(crate) last: Option<OpRef>,
}

/// A value's name where it is written.
#[derive(Clone, Copy)]
pub(crate) struct Occurrence {
    pub(crate) span: Span,
    pub(crate) value: ValueId,
    pub(crate) defines: bool,
}

struct Piece<'a> {
    line: Line<'a>,
    occurrences: Range<u32>,
    op: Option<OpRef>,
}

pub(crate) struct Body<'a> {
    pub(crate) file: &'a File,
    pieces: Vec<Piece<'a>>,
    occurrences: Vec<Occurrence>,
    ops: Vec<Op>,
    regions: Vec<Region>,
    blocks: Vec<Block<'a>>,
    values: Vec<Value<'a>>,
}

impl<'a> Body<'a> {
    /// The stretches are in file order.
    pub(crate) fn new(file: &'a File, stretches: impl IntoIterator<Item = Range<Place>>) -> Body<'a> {
        let (pieces, occurrences, ops) = (Vec::new(), Vec::new(), Vec::new());
        let (regions, blocks, values) = (Vec::new(), Vec::new(), Vec::new());
        let mut builder = Builder {
            body: Body { file, pieces, occurrences, ops, regions, blocks, values },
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

    /// The smallest body that holds all that the statement at `offset` can see.
    pub(crate) fn around(file: &'a File, offset: usize) -> Option<Body<'a>> {
        let place = file.pages.line_at(offset)?.place;
        let body = Body::new(file, [file.pages.unit(place)]);
        Some(if body.is_in_function(offset) { body } else { Body::new(file, [file.pages.chunk(place)]) })
    }

    pub(super) fn is_in_function(&self, offset: usize) -> bool {
        self.op_at(offset).is_some_and(|op| self.ancestors(op).any(|op| self.kind(op) == Kind::Function))
    }

    pub(crate) fn value_count(&self) -> usize {
        self.values.len()
    }

    pub(crate) fn value_numbered(&self, number: usize) -> Option<ValueId> {
        (number < self.values.len()).then_some(ValueId(number as u32))
    }

    pub(crate) fn ops(&self) -> impl DoubleEndedIterator<Item = OpRef> + ExactSizeIterator + use<> {
        (0..self.ops.len() as u32).map(OpRef)
    }

    pub(crate) fn op(&self, op: OpRef) -> &Op {
        &self.ops[op.0 as usize]
    }

    pub(crate) fn kind(&self, op: OpRef) -> Kind {
        self.op(op).id.kind()
    }

    pub(crate) fn region(&self, region: RegionRef) -> &Region {
        &self.regions[region.0 as usize]
    }

    pub(crate) fn block(&self, block: BlockRef) -> &Block<'a> {
        &self.blocks[block.0 as usize]
    }

    pub(crate) fn value(&self, value: ValueId) -> &Value<'a> {
        &self.values[value.0 as usize]
    }

    /// `%r`, or `%r#1` where several results share the name.
    pub(crate) fn name(&self, value: ValueId) -> String {
        match self.value(value) {
            Value { name, member: (_, 1), .. } => (*name).to_owned(),
            Value { name, member: (position, _), .. } => format!("{name}#{position}"),
        }
    }

    /// The values that share a name with this one.
    pub(crate) fn namesakes(&self, value: ValueId) -> impl Iterator<Item = ValueId> + use<> {
        let (position, count) = self.value(value).member;
        let first = value.0 - u32::from(position);
        (first..first + u32::from(count)).map(ValueId)
    }

    pub(crate) fn results(&self, op: OpRef) -> impl ExactSizeIterator<Item = ValueId> + use<> {
        self.op(op).results.clone().map(ValueId)
    }

    pub(crate) fn arguments(&self, block: BlockRef) -> impl ExactSizeIterator<Item = ValueId> + use<> {
        self.block(block).arguments.clone().map(ValueId)
    }

    /// The arguments of an op's first region.
    pub(crate) fn entry_arguments(&self, op: OpRef) -> Vec<ValueId> {
        let entry = self.op(op).regions.first().map(|&region| self.region(region).blocks[0]);
        entry.into_iter().flat_map(|block| self.arguments(block)).collect()
    }

    /// The values that an op uses, as they are written.
    pub(crate) fn operands(&self, op: OpRef) -> SmallVec<[ValueId; 8]> {
        let occurrences = self.statements(op).flat_map(|(_, occurrences)| occurrences);
        occurrences.filter(|occurrence| !occurrence.defines).map(|occurrence| occurrence.value).collect()
    }

    pub(crate) fn statements(&self, op: OpRef) -> impl Iterator<Item = (Line<'a>, &[Occurrence])> {
        self.op(op).pieces.iter().map(|&piece| {
            let Piece { line, occurrences, .. } = &self.pieces[piece as usize];
            (*line, &self.occurrences[occurrences.start as usize..occurrences.end as usize])
        })
    }

    pub(crate) fn head(&self, op: OpRef) -> Line<'a> {
        self.pieces[self.op(op).pieces[0] as usize].line
    }

    /// From the op's first result to the end of its last region or type.
    pub(crate) fn span(&self, op: OpRef) -> Span {
        let start = Span::empty_at(self.head(op).start());
        self.statements(op).last().map_or(start, |(line, _)| start.cover(line.span()))
    }

    pub(crate) fn defining_op(&self, value: ValueId) -> Option<OpRef> {
        if let Definition::Result { op, .. } = self.value(value).definition { Some(op) } else { None }
    }

    /// The op that defines a value, or that holds the block whose argument it is.
    pub(crate) fn owner(&self, value: ValueId) -> Option<OpRef> {
        match self.value(value).definition {
            Definition::Result { op, .. } => Some(op),
            Definition::Argument { block, .. } => Some(self.region(self.block(block).region).op),
            Definition::Missing => None,
        }
    }

    pub(crate) fn parent_region(&self, op: OpRef) -> Option<RegionRef> {
        self.op(op).block.map(|block| self.block(block).region)
    }

    /// The region in which a value is defined.
    pub(crate) fn region_of(&self, value: ValueId) -> Option<RegionRef> {
        match self.value(value).definition {
            Definition::Result { op, .. } => self.parent_region(op),
            Definition::Argument { block, .. } => Some(self.block(block).region),
            Definition::Missing => None,
        }
    }

    /// The region itself, then those around it from the inside out.
    pub(crate) fn regions_around(&self, region: Option<RegionRef>) -> impl Iterator<Item = RegionRef> {
        std::iter::successors(region, |&region| self.parent_region(self.region(region).op))
    }

    /// The op itself, then those around it from the inside out.
    pub(crate) fn ancestors(&self, op: OpRef) -> impl Iterator<Item = OpRef> {
        std::iter::successors(Some(op), |&op| Some(self.region(self.parent_region(op)?).op))
    }

    pub(crate) fn is_entry(&self, block: BlockRef) -> bool {
        self.region(self.block(block).region).blocks[0] == block
    }

    pub(crate) fn occurrences(&self) -> &[Occurrence] {
        &self.occurrences
    }

    pub(crate) fn occurrence_at(&self, offset: usize) -> Option<Occurrence> {
        let after = self.occurrences.partition_point(|occurrence| occurrence.span.start as usize <= offset);
        Some(self.occurrences[after.checked_sub(1)?]).filter(|occurrence| occurrence.span.touches(offset))
    }

    /// The op whose own text, or whose block's label, is at `offset`.
    pub(crate) fn op_at(&self, offset: usize) -> Option<OpRef> {
        self.pieces[self.pieces.partition_point(|piece| piece.line.start() <= offset).checked_sub(1)?].op
    }

    /// The symbol that an op defines or calls, without its `@` or quotes.
    pub(crate) fn symbol(&self, op: OpRef) -> Option<&'a str> {
        let names = self.statements(op).flat_map(|(line, _)| line.names());
        let mut symbols = names.filter(|name| name.role == Role::Symbol);
        symbols.next().map(|name| name.text.trim_start_matches('@').trim_matches('"'))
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
        let op = match line.shape() {
            Shape::Op => Some(self.head(line)),
            Shape::Tail => self.tail(line),
            Shape::Label => self.label(line),
            Shape::Alias | Shape::Marker | Shape::Blank => None,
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
        self.body.ops.push(Op {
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
                (_, Role::Binder) | (Kind::Opaque | Kind::Scope, Role::Typed) => opens,
                // Whatever else the op's syntax is, a name that is not in scope can only be a new one.
                (Kind::Opaque | Kind::Scope, _) => opens && known.is_none(),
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
        let mut scanner = super::Scanner::new(line.text());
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
        self.body.values.push(Value {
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
        self.body.values.extend((0..count).map(|member| Value {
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
        self.body.values.push(Value { name: name.text, start, member: (0, 1), definition });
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

/// `%r#1` as `%r` and 1.
fn split_member(written: &str) -> (&str, u16) {
    match written.bytes().rposition(|byte| byte == b'#') {
        Some(at) => (&written[..at], written[at + 1..].parse().unwrap_or(u16::MAX)),
        None => (written, 0),
    }
}
