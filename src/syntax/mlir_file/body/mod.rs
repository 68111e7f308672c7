//! Ops, regions, blocks and values of a stretch of statements, with every use tied to its definition.

mod scopes;

use std::cell::OnceCell;
use std::ops::Range;

use itertools::Itertools;
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::file::File;
use super::ids::{BlockRef, Occurrence, OpRef, RegionRef, ValueId};
use super::ops::{Kind, OpId};
use super::pages::{Line, Name};
use super::statement::Role;
use super::words::RecentWords;
use crate::text::Span;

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

pub(crate) struct SsaValue<'a> {
    /// Without a `#n`.
    pub(crate) name: &'a str,
    /// Where the name is defined, or else first used.
    start: u32,
    /// Its position among the results that share the name, and their number.
    member: (u16, u16),
    pub(crate) definition: Definition,
}

impl SsaValue<'_> {
    pub(crate) fn span(&self) -> Span {
        Span::new(0, self.name.len()).shifted(self.start as usize)
    }
}

pub(crate) struct Operation {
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

struct Piece<'a> {
    line: Line<'a>,
    occurrences: Range<u32>,
    op: Option<OpRef>,
}

pub(crate) struct Body<'a> {
    pub(crate) file: &'a File,
    pieces: Vec<Piece<'a>>,
    occurrences: Vec<Occurrence>,
    ops: Vec<Operation>,
    regions: Vec<Region>,
    blocks: Vec<Block<'a>>,
    values: Vec<SsaValue<'a>>,
    /// The value and the position of each occurrence that is a use, sorted.
    uses: OnceCell<Vec<(ValueId, usize)>>,
    pub(super) recent: RecentWords<'a>,
}

impl<'a> Body<'a> {
    pub(super) fn statement_count(&self) -> usize {
        self.pieces.len()
    }

    /// The statements that could not be read, in the order of the text.
    pub(crate) fn unread_lines(&self) -> Vec<Span> {
        let Some((first, last)) = self.pieces.first().zip(self.pieces.last()) else { return Vec::new() };
        let lines = self.file.pages.lines(first.line.place..last.line.place).chain([last.line]);
        let is_unread = |line: &Line| {
            line.kind() == super::StatementKind::Blank || line.names().any(|name| name.role == Role::Unread)
        };
        lines.filter(is_unread).map(|line| line.span()).filter(|span| !span.is_empty()).collect()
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

    /// The ops that start further down than this one.
    pub(crate) fn ops_after(&self, op: OpRef) -> impl Iterator<Item = OpRef> + use<> {
        (op.0 + 1..self.ops.len() as u32).map(OpRef)
    }

    pub(crate) fn op(&self, op: OpRef) -> &Operation {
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

    pub(crate) fn value(&self, value: ValueId) -> &SsaValue<'a> {
        &self.values[value.0 as usize]
    }

    /// `%r`, or `%r#1` where several results share the name.
    pub(crate) fn name(&self, value: ValueId) -> String {
        match self.value(value) {
            SsaValue { name, member: (_, 1), .. } => (*name).to_owned(),
            SsaValue { name, member: (position, _), .. } => format!("{name}#{position}"),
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
        let mut operands = SmallVec::new();
        for (_, occurrences) in self.statements(op) {
            occurrences.iter().filter(|one| !one.defines).for_each(|one| operands.push(one.value));
        }
        operands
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

    /// The op in the region of a `vector.mask`.
    pub(crate) fn masked_op(&self, masking: OpRef) -> Option<OpRef> {
        let next = self.ops_after(masking).next()?;
        (self.ancestors(next).nth(1) == Some(masking)).then_some(next)
    }

    pub(crate) fn is_entry(&self, block: BlockRef) -> bool {
        self.region(self.block(block).region).blocks[0] == block
    }

    pub(crate) fn occurrences(&self) -> &[Occurrence] {
        &self.occurrences
    }

    /// In the order of the text.
    pub(super) fn uses_of(&self, value: ValueId) -> impl Iterator<Item = &Occurrence> {
        let all = self.uses.get_or_init(|| {
            let uses = self.occurrences.iter().zip(0..).filter(|(one, _)| !one.defines);
            uses.map(|(one, position)| (one.value, position)).sorted_unstable().collect()
        });
        let own = all[all.partition_point(|(used, _)| *used < value)..].iter();
        own.take_while(move |(used, _)| *used == value).map(|(_, position)| &self.occurrences[*position])
    }

    /// The names that are used where no definition is in sight. An op that is not known may let one reach there.
    pub(crate) fn undefined_names(&self) -> FxHashSet<&'a str> {
        let values = self.occurrences.iter().map(|one| self.value(one.value));
        let undefined = values.filter(|value| value.definition == Definition::Missing);
        undefined.map(|value| split_member(value.name).0).collect()
    }

    pub(crate) fn occurrence_at(&self, offset: usize) -> Option<Occurrence> {
        let after = self.occurrences.partition_point(|occurrence| occurrence.span.start as usize <= offset);
        Some(self.occurrences[after.checked_sub(1)?]).filter(|occurrence| occurrence.span.touches(offset))
    }

    /// The op whose own text, or whose block's label, is at `offset`.
    pub(crate) fn op_at(&self, offset: usize) -> Option<OpRef> {
        self.pieces[self.pieces.partition_point(|piece| piece.line.start() <= offset).checked_sub(1)?].op
    }

    /// The symbol that an op defines or calls.
    pub(crate) fn symbol(&self, op: OpRef) -> Option<&'a str> {
        self.statements(op).flat_map(|(line, _)| line.names()).find_map(|name| name.symbol())
    }
}

impl<'a> Name<'a> {
    /// If this is a symbol, its name without `@` or quotes.
    pub(crate) fn symbol(&self) -> Option<&'a str> {
        (self.role == Role::Symbol).then(|| self.text.trim_start_matches('@').trim_matches('"'))
    }
}

/// `%r#1` as `%r` and 1.
fn split_member(written: &str) -> (&str, u16) {
    match written.bytes().rposition(|byte| byte == b'#') {
        Some(at) => (&written[..at], written[at + 1..].parse().unwrap_or(u16::MAX)),
        None => (written, 0),
    }
}
