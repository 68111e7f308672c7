//! One chunk of a file, or one dump of a log, with what is needed to walk its functions in order.

use std::ops::Range;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::semantics::mlir_file::Ir;
use crate::syntax::mlir_file::{
    BlockRef, Body, Definition, Kind, Line, OpRef, Reading, Role, StatementId, StatementKind, Token, ValueId,
};
use crate::text::Span;

pub(crate) struct Module<'a> {
    pub(crate) ir: &'a Ir,
    pub(crate) body: Body<'a>,
    pub(crate) statements: Range<StatementId>,
    ops: FxHashMap<Option<BlockRef>, Vec<OpRef>>,
    /// For each value, the last op in the text that uses it, and how often that op does.
    last_users: Vec<Option<(OpRef, usize)>>,
    /// The ops that define symbols, by the block that holds them.
    symbols: FxHashMap<(Option<BlockRef>, &'a str), OpRef>,
    /// Where text could not be read.
    unread: Vec<Span>,
}

#[derive(Clone, Copy)]
pub(crate) struct FunctionRef<'v, 'a> {
    pub(crate) module: &'v Module<'a>,
    pub(crate) op: OpRef,
}

/// A function with a body.
#[derive(Clone)]
pub(crate) struct Function {
    /// Without `@`. In a named module it is `kernels::gemm`.
    pub(crate) name: String,
    pub(crate) op: OpRef,
}

impl Function {
    pub(crate) fn short_name(&self) -> &str {
        self.name.rsplit("::").next().unwrap_or_default()
    }
}

impl<'a> Module<'a> {
    pub(crate) fn new(ir: &'a Ir, statements: Range<StatementId>) -> Module<'a> {
        let body = Body::new(&ir.file, [statements.clone()]);
        let ops = body
            .ops()
            .into_grouping_map_by(|op| body.op(*op).block)
            .collect::<Vec<_>>()
            .into_iter()
            .collect();
        let mut last_users = vec![None; body.value_count()];
        let mut symbols = FxHashMap::default();
        for op in body.ops() {
            let user = outer_mask(&body, op);
            for value in body.operands(op) {
                let last: &mut Option<(OpRef, usize)> = &mut last_users[value.number()];
                *last =
                    Some((user, last.filter(|(last, _)| *last == user).map_or(1, |(_, count)| count + 1)));
            }
            let is_outermost =
                body.ancestors(op).nth(1).is_none_or(|parent| body.kind(parent) == Kind::Module);
            if let Some(symbol) = is_outermost.then(|| body.symbol(op)).flatten() {
                symbols.entry((body.op(op).block, symbol)).or_insert(op);
            }
        }
        let is_unread = |line: &Line| {
            line.kind() == StatementKind::Blank || line.names().any(|name| name.role == Role::Unread)
        };
        let blanks = ir.file.pages.lines(statements.clone()).filter(is_unread);
        let unread = blanks.map(|line| line.span()).filter(|span| !span.is_empty()).collect();
        Module { ir, body, statements, ops, last_users, symbols, unread }
    }

    pub(crate) fn functions(&self) -> Vec<Function> {
        let body = &self.body;
        let has_body = |op: &OpRef| {
            body.op(*op)
                .regions
                .first()
                .is_some_and(|it| body.block(body.region(*it).blocks[0]).last.is_some())
        };
        let functions = body.ops().filter(|op| body.kind(*op) == Kind::Function).filter(has_body);
        let named = |op| {
            // The outermost module's name is left out, since a dump of one function does not have it.
            let is_inner = |outer: &OpRef| *outer == op || body.op(*outer).block.is_some();
            let path =
                body.ancestors(op).filter(is_inner).filter_map(|outer| body.symbol(outer)).collect_vec();
            Function { name: path.into_iter().rev().join("::"), op }
        };
        functions.map(named).collect()
    }

    /// The statements of an op and of all inside it.
    pub(crate) fn lines_of(&self, op: OpRef) -> impl Iterator<Item = Line<'a>> {
        let (first, end) = (self.body.head(op).place, self.body.span(op).end as usize);
        self.ir.file.pages.lines(first..self.statements.end).take_while(move |line| line.start() < end)
    }

    pub(super) fn ops_of(&self, block: BlockRef) -> &[OpRef] {
        self.ops.get(&Some(block)).map_or(&[], |ops| ops)
    }

    /// The op that defines a symbol which `user` names.
    pub(super) fn definition(&self, user: OpRef, symbol: &'a str) -> Option<OpRef> {
        self.body
            .ancestors(user)
            .find_map(|outer| self.symbols.get(&(self.body.op(outer).block, symbol)).copied())
    }

    /// A literal as it is written. The words of a large one are not all kept.
    pub(super) fn literal_text(&self, reading: &Reading<'a>) -> Option<String> {
        let literal = reading.literal()?;
        let is_cut = literal.words().iter().any(|word| word.token == Token::Other);
        Some(if is_cut { self.ir.file.pages.slice(literal.span()?.range()) } else { literal.printed() })
    }

    /// Whether the function names a callee or a global that is not in the text.
    pub(crate) fn lacks_symbols(&self, function: OpRef) -> bool {
        let mut symbols =
            self.lines_of(function).flat_map(|line| line.names()).filter_map(|name| name.symbol());
        symbols.any(|symbol| self.definition(function, symbol).is_none())
    }

    pub(crate) fn is_private(&self, function: OpRef) -> bool {
        let reading = self.body.read(function);
        reading.has_word("private")
            || reading.attribute("sym_visibility").is_some_and(|own| own.printed().contains("private"))
    }

    pub(super) fn is_used(&self, value: ValueId) -> bool {
        self.last_users[value.number()].is_some()
    }

    /// Whether nothing can read the value after this op has, so that the op may overwrite it.
    pub(super) fn is_last_use(&self, value: ValueId, op: OpRef) -> bool {
        let (body, op) = (&self.body, outer_mask(&self.body, op));
        let home = match body.value(value).definition {
            Definition::Result { op, .. } => body.op(op).block,
            Definition::Argument { block, .. } => Some(block),
            Definition::Missing => None,
        };
        let is_only_block = |block| body.region(body.block(block).region).blocks.len() == 1;
        self.last_users[value.number()] == Some((op, 1))
            && home == body.op(op).block
            && home.is_some_and(is_only_block)
    }

    /// Text inside an op that could not be read, or its end if that is missing.
    pub(super) fn unread_in(&self, op: OpRef) -> Option<Span> {
        let span = self.body.span(op);
        let is_open = self.body.statements(op).last().is_some_and(|(line, _)| line.statement().opens_region);
        let next = self.unread.get(self.unread.partition_point(|unread| unread.start < span.start));
        next.copied().filter(|unread| unread.start < span.end).or(is_open.then_some(span))
    }
}

/// The `vector.mask` that holds an op, or else the op.
fn outer_mask(body: &Body, op: OpRef) -> OpRef {
    body.ancestors(op).nth(1).filter(|outer| body.kind(*outer) == Kind::Masking).unwrap_or(op)
}
