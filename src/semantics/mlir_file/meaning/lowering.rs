//! The walk over a function's ops: what each value stands for, and which family of ops reads the next one.

use rustc_hash::FxHashMap;

use super::arrays::{Array, Held};
use super::builder::{Builder, Lowered, MALFORMED, Nesting, Typed, Unsupported, expr_of, unsupported};
use super::module::Module;
use crate::affine::Expr;
use crate::diff::{BufferId, Scalar};
use crate::syntax::mlir_file::{
    Applied, BlockRef, Container, DataType, IndexOperand, Kind, MapText, OpRef, Reading, ValueId,
};

pub(super) struct Lowering<'l, 'a> {
    pub(super) module: &'l Module<'a>,
    pub(super) builder: Builder,
    values: FxHashMap<ValueId, Held>,
    /// The functions that are being written in.
    pub(super) calls: Vec<OpRef>,
    /// The loops of the innermost `linalg` op.
    pub(super) linalg_loops: Vec<Expr>,
    /// For each `shared_outs` argument of an open `scf.forall`, the result that insertions go to.
    pub(super) shared: FxHashMap<ValueId, Array>,
    /// That of the `vector.mask` around the present op. The op takes it.
    pub(super) mask: Option<Array>,
    /// How many parallel loops are open.
    pub(super) parallel_loops: usize,
    pub(super) globals: FxHashMap<String, BufferId>,
}

/// The op that ends a block, if it is written.
pub(super) type Terminator<'a> = Option<(OpRef, Reading<'a>)>;

impl Nesting for Lowering<'_, '_> {
    fn builder(&mut self) -> &mut Builder {
        &mut self.builder
    }
}

fn is_terminator(reading: &Reading) -> bool {
    let name = reading.name();
    matches!(reading.kind, Kind::Branch)
        || matches!(
            name,
            "return"
                | "func.return"
                | "scf.reduce"
                | "scf.reduce.return"
                | "scf.condition"
                | "memref.alloca_scope.return"
        )
        || ["affine", "scf", "linalg", "tensor", "vector"]
            .iter()
            .any(|dialect| name.strip_suffix(".yield") == Some(dialect))
}

impl<'l, 'a> Lowering<'l, 'a> {
    pub(super) fn new(module: &'l Module<'a>) -> Lowering<'l, 'a> {
        Lowering {
            module,
            builder: Builder::default(),
            values: FxHashMap::default(),
            calls: Vec::new(),
            linalg_loops: Vec::new(),
            shared: FxHashMap::default(),
            mask: None,
            parallel_loops: 0,
            globals: FxHashMap::default(),
        }
    }

    /// Gives an error the place and the name of this op, unless it has them from one inside.
    pub(super) fn placed(&self, error: Unsupported, op: OpRef) -> Unsupported {
        if error.site.is_some() {
            return error;
        }
        let reading = self.module.body.read(op);
        let why = error.why.unwrap_or_else(|| format!("this form of `{}` is not understood", reading.name()));
        Unsupported { site: Some(reading.name_span()), why: Some(why) }
    }

    pub(super) fn held(&self, value: ValueId) -> Lowered<Held> {
        let undefined =
            || unsupported(format!("`{}` is not defined before its use", self.module.body.name(value)));
        self.values.get(&value).cloned().ok_or_else(undefined)
    }

    pub(super) fn all_held(&self, values: &[ValueId]) -> Lowered<Vec<Held>> {
        values.iter().map(|value| self.held(*value)).collect()
    }

    pub(super) fn number(&self, value: ValueId) -> Lowered<Typed> {
        if let Held::Number(number) = self.held(value)? { Ok(number) } else { Err(MALFORMED) }
    }

    pub(super) fn array(&self, value: ValueId) -> Lowered<Array> {
        if let Held::Array(array) = self.held(value)? { Ok(array) } else { Err(MALFORMED) }
    }

    pub(super) fn operand(reading: &Reading, position: usize) -> Lowered<ValueId> {
        reading.operands.get(position).copied().ok_or(MALFORMED)
    }

    pub(super) fn expr(&self, index: IndexOperand) -> Lowered<Expr> {
        match index {
            IndexOperand::Constant(number) => Ok(Expr::Const(number)),
            IndexOperand::Value(value) => self
                .number(value)
                .and_then(|it| if it.1.is_integer() { expr_of(it.0) } else { Err(MALFORMED) }),
        }
    }

    pub(super) fn exprs(&self, indices: &[IndexOperand]) -> Lowered<Vec<Expr>> {
        indices.iter().map(|index| self.expr(*index)).collect()
    }

    pub(super) fn value_exprs(&self, values: &[ValueId]) -> Lowered<Vec<Expr>> {
        values.iter().map(|value| self.expr(IndexOperand::Value(*value))).collect()
    }

    pub(super) fn map_text<'t>(map: &'t MapText) -> Lowered<&'t str> {
        match map {
            MapText::Literal(text) => Ok(text),
            MapText::Subscripts(text) | MapText::Implied(text) => Ok(text),
            MapText::Undefined(name) => Err(unsupported(format!("`{name}` is not defined"))),
        }
    }

    /// The results of a map without symbols, over its own dims, and how many dims it has.
    pub(super) fn map_results(&self, text: &str) -> Lowered<(Vec<Expr>, usize)> {
        let literal = self.module.ir.literal(text);
        literal
            .map()
            .filter(|map| map.symbols() == 0)
            .map(|map| (map.results().to_vec(), map.dims()))
            .ok_or(MALFORMED)
    }

    /// The results of a map at its operands, or the left sides of a set's constraints.
    pub(super) fn applied(&self, applied: &Applied) -> Lowered<Vec<Expr>> {
        let literal = self.module.ir.literal(Self::map_text(&applied.map)?);
        let (space, exprs) = match (literal.map(), literal.set()) {
            (Some(map), _) => (map.space(), map.results().to_vec()),
            (_, Some(set)) => (set.space(), set.constraints().iter().map(|it| it.expr.clone()).collect()),
            _ => return Err(unsupported("a map has a mistake")),
        };
        if !applied.fits(space.dims(), space.symbols()) {
            return Err(MALFORMED);
        }
        let operands = self.value_exprs(&applied.operands)?;
        let (dims, symbols) = operands.split_at(space.dims());
        exprs.iter().map(|expr| Ok(expr.substitute(dims, symbols)?)).collect()
    }

    /// The type of an op's only result, which must be one that can be lowered.
    pub(super) fn result_type(reading: &Reading<'a>) -> Lowered<DataType<'a>> {
        let written = reading.data_type(0, 1).ok_or(MALFORMED)?;
        match &written.shape {
            Some(shape)
                if shape.holds_vectors
                    || (shape.container == Container::Vector && shape.sizes.contains(&None)) =>
            {
                Err(unsupported(format!("`{}` is scalable or holds vectors", written.text)))
            }
            _ => Ok(written),
        }
    }

    /// The container, element and sizes of an op's only result. `dynamic` has one size for each `?`.
    pub(super) fn result_shape(
        reading: &Reading<'a>,
        dynamic: &[Expr],
    ) -> Lowered<(Container, Scalar, Vec<Expr>)> {
        let written = Self::result_type(reading)?;
        let (shape, mut dynamic) = (written.shape.ok_or(MALFORMED)?, dynamic.iter().cloned());
        let sizes = shape.sizes.iter().map(|size| size.map(Expr::Const).or_else(|| dynamic.next()));
        Ok((shape.container, Scalar::named(&written.element), sizes.collect::<Option<_>>().ok_or(MALFORMED)?))
    }

    /// For messages about an op's first result.
    pub(super) fn result_name(&self, op: OpRef) -> String {
        self.module
            .body
            .results(op)
            .next()
            .map_or_else(|| "a value".to_owned(), |value| self.module.body.name(value))
    }

    /// The array that an op writes for its destination: a memref itself, and a tensor or a copy of it.
    pub(super) fn writable(&mut self, value: ValueId, op: OpRef) -> Lowered<Array> {
        let array = self.array(value)?;
        let may_be_taken =
            array.container == Container::Tensor && array.is_whole && self.module.is_last_use(value, op);
        if array.container == Container::Memref || may_be_taken {
            return Ok(array);
        }
        self.builder.copy(&self.module.body.name(value), &array, array.container)
    }

    pub(super) fn define(
        &mut self,
        values: impl ExactSizeIterator<Item = ValueId>,
        held: Vec<Held>,
    ) -> Lowered<()> {
        if values.len() != held.len() {
            return Err(MALFORMED);
        }
        self.values.extend(values.zip(held));
        Ok(())
    }

    /// The only block of one of an op's regions.
    pub(super) fn only_block(&self, op: OpRef, region: usize) -> Lowered<BlockRef> {
        let region = self.module.body.op(op).regions.get(region).ok_or(MALFORMED)?;
        if let [only] = self.module.body.region(*region).blocks[..] { Ok(only) } else { Err(MALFORMED) }
    }

    pub(super) fn run_block(&mut self, block: BlockRef, arguments: Vec<Held>) -> Lowered<Terminator<'a>> {
        let module = self.module;
        self.define(module.body.arguments(block), arguments)?;
        let (ops, site) = (module.ops_of(block), self.builder.site);
        for &op in ops {
            self.builder.count_op()?;
            let reading = module.body.read(op);
            self.builder.site = reading.name_span();
            if is_terminator(&reading) && ops.last() == Some(&op) {
                return Ok(Some((op, reading)));
            }
            let results = if reading.is_whole() { self.op(op, &reading) } else { Err(MALFORMED) };
            results
                .and_then(|results| self.define(module.body.results(op), results))
                .map_err(|why| self.placed(why, op))?;
        }
        self.builder.site = site;
        Ok(None)
    }

    /// What a block yields. The values may be other names of tensors that are still in use.
    pub(super) fn block_values(&mut self, block: BlockRef, arguments: Vec<Held>) -> Lowered<Vec<Held>> {
        match self.run_block(block, arguments)? {
            Some((op, reading))
                if reading.kind == Kind::Branch || !self.module.body.op(op).regions.is_empty() =>
            {
                Err(MALFORMED)
            }
            Some((_, reading)) => self.all_held(&reading.operands),
            None => Ok(Vec::new()),
        }
    }

    fn op(&mut self, op: OpRef, reading: &Reading<'a>) -> Lowered<Vec<Held>> {
        let families = [
            Self::control_op,
            Self::number_op,
            Self::relayout_op,
            Self::buffer_op,
            Self::vector_op,
            Self::linalg_op,
        ];
        for family in families {
            if let Some(results) = family(self, op, reading)? {
                return Ok(results);
            }
        }
        Err(unsupported(format!("the meaning of `{}` is not known", reading.name())))
    }
}
