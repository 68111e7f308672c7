//! Allocations, views, loads and stores: `memref`, `tensor` and `bufferization`.

use itertools::{Itertools, izip};

use super::arrays::{Array, Elements, Held, own_indices};
use super::builder::{Lowered, MALFORMED, Nesting, Typed, unsupported};
use super::lowering::Lowering;
use super::numbers::digits;
use crate::affine::{Expr, Op};
use crate::diff::{Action, Purpose, Scalar};
use crate::semantics::mlir_file::row_major::{combined, linearize};
use crate::semantics::mlir_file::sizes::{groups, kept_dims};
use crate::syntax::mlir_file::{
    AccessKind, Arithmetic, Container, Kind, Layout, OpRef, Reading, Shaped, Subscripts, ValueId, ViewKind,
    Width,
};

/// The row-major position of indices in a shape.
fn flat(at: &[Expr], sizes: &[Expr]) -> Lowered<Expr> {
    if sizes.is_empty() { Ok(Expr::Const(0)) } else { linearize(at, &sizes[1..]).ok_or(MALFORMED) }
}

/// The inverse of [`flat`].
fn unflat(position: &Expr, sizes: &[Expr]) -> Lowered<Vec<Expr>> {
    if sizes.is_empty() { Ok(Vec::new()) } else { digits(position, &sizes[1..]) }
}

/// The same elements in row-major order, under other sizes.
pub(super) fn reshaped(array: &Array, sizes: Vec<Expr>) -> Lowered<Array> {
    // Dimensions of size 1 take no part, so adding or dropping one needs no division.
    let is_one = |size: &Expr| *size == Expr::Const(1);
    let (at, kept): (Vec<_>, Vec<_>) =
        own_indices(sizes.len()).into_iter().zip(sizes.clone()).filter(|(_, size)| !is_one(size)).unzip();
    let old = array.sizes.iter().filter(|size| !is_one(size)).cloned().collect_vec();
    let mut moved = if old == kept { at } else { unflat(&flat(&at, &kept)?, &old)? }.into_iter();
    let at = array.sizes.iter().map(|size| if is_one(size) { Some(Expr::Const(0)) } else { moved.next() });
    array.view(sizes, &at.collect::<Option<Vec<_>>>().ok_or(MALFORMED)?)
}

impl<'a> Lowering<'_, 'a> {
    pub(super) fn buffer_op(&mut self, op: OpRef, reading: &Reading<'a>) -> Lowered<Option<Vec<Held>>> {
        let (name, first) = (self.result_name(op), || Self::operand(reading, 0));
        let is_ours = ["affine.", "memref.", "tensor.", "bufferization."]
            .iter()
            .any(|it| reading.name().starts_with(it));
        let array = match (reading.kind, reading.name()) {
            _ if !is_ours => return Ok(None),
            (Kind::Access(access), _)
                if access.width == Width::Element && !reading.name().contains("atomic") =>
            {
                return self.element_access(op, reading, access).map(Some);
            }
            (_, "memref.atomic_rmw") => return Ok(Some(vec![Held::Number(self.atomic_update(reading)?)])),
            (Kind::Dim, _) => {
                let dim = self
                    .value_exprs(reading.operands.get(1..).ok_or(MALFORMED)?)?
                    .first()
                    .and_then(Expr::as_const);
                let dim = dim.ok_or_else(|| unsupported("the number of a dimension is not constant"))?;
                let size = usize::try_from(dim)
                    .ok()
                    .and_then(|dim| self.array(first().ok()?).ok()?.sizes.get(dim).cloned());
                return self.held_indices(&[size.ok_or(MALFORMED)?]).map(Some);
            }
            (Kind::Metadata, _) => return self.metadata(first()?).map(Some),
            (_, "memref.dealloc") => {
                let buffer = self.array(first()?)?.buffer().ok_or(MALFORMED)?;
                if self.builder.program.buffers[buffer].origin != crate::diff::Origin::Local {
                    return Err(unsupported("the function frees a buffer of its caller"));
                }
                if self.builder.on_stack.contains(&buffer) || self.builder.read_only.contains(&buffer) {
                    return Err(unsupported("the function frees memory that is not from `memref.alloc`"));
                }
                self.builder.push(Action::Free(buffer));
                return Ok(Some(Vec::new()));
            }
            (_, "memref.prefetch" | "affine.prefetch" | "bufferization.dealloc_tensor") => {
                return Ok(Some(Vec::new()));
            }
            (_, "memref.copy" | "bufferization.materialize_in_destination") => {
                let (from, to) = (self.array(first()?)?, self.writable(Self::operand(reading, 1)?, op)?);
                self.builder.copy_into(&from, &to)?;
                return Ok(Some(Self::written(to)));
            }
            // IREE's loads and stores are indexed like slices, but they go to memory that is not modelled.
            (_, name) if name.contains(".dispatch.tensor.") => return Ok(None),
            (Kind::InsertSlice, _) => return self.insert_slice(op, reading).map(Some),
            (Kind::Allocate, _) => self.allocation(&name, reading)?,
            (_, "bufferization.to_tensor") => {
                let source = self.array(first()?)?;
                if reading.has_word("writable") {
                    self.builder.program.lent.extend(source.buffer());
                }
                self.builder.copy(&name, &source, Container::Tensor)?
            }
            (_, "bufferization.to_buffer" | "bufferization.to_memref" | "bufferization.clone") => {
                let source = self.array(first()?)?;
                let copy = self.builder.copy(&name, &source, Container::Memref)?;
                self.builder.program.buffers[copy.buffer().ok_or(MALFORMED)?].purpose = Purpose::Value;
                self.builder
                    .read_only
                    .extend(copy.buffer().filter(|_| reading.name() != "bufferization.clone"));
                copy
            }
            (_, "memref.get_global") => self.global(op, reading)?,
            (_, "tensor.cast") if self.array(first()?)?.is_whole => {
                let whole = self.writable(first()?, op)?;
                self.cast(whole, reading)?
            }
            (_, "memref.cast" | "tensor.cast" | "memref.memory_space_cast") => {
                self.cast(self.array(first()?)?, reading)?
            }
            (_, "memref.assume_alignment") if self.module.body.results(op).len() == 0 => {
                return Ok(Some(Vec::new()));
            }
            (_, "memref.assume_alignment") => self.array(first()?)?,
            (Kind::View(kind), _) if !matches!(kind, ViewKind::Same | ViewKind::Reshape) => {
                let source = self.array(first()?)?;
                let view = self.view(kind, &source, reading)?;
                // The last user of a whole tensor may overwrite it, so no view of one may last.
                if source.container == Container::Tensor && source.is_whole {
                    self.builder.copy(&name, &view, Container::Tensor)?
                } else {
                    Array { checked_as: (kind != ViewKind::Reinterpret).then(|| name.into()), ..view }
                }
            }
            _ => match self.made_tensor(op, reading)? {
                Some(tensor) => tensor,
                None => return Ok(None),
            },
        };
        Ok(Some(vec![Held::Array(array)]))
    }

    /// The results of an op that has written to this destination.
    pub(super) fn written(destination: Array) -> Vec<Held> {
        if destination.container == Container::Memref { Vec::new() } else { vec![Held::Array(destination)] }
    }

    fn held_indices(&mut self, exprs: &[Expr]) -> Lowered<Vec<Held>> {
        Ok(self
            .builder
            .indices(exprs)?
            .into_iter()
            .map(|index| Held::Number(Typed(index, Scalar::Index)))
            .collect())
    }

    pub(super) fn subscripts(&self, subscripts: &Subscripts) -> Lowered<Vec<Expr>> {
        match subscripts {
            Subscripts::Values(values) => self.value_exprs(values),
            Subscripts::Map(applied) => self.applied(applied),
        }
    }

    fn element_access(&mut self, op: OpRef, reading: &Reading<'a>, access: AccessKind) -> Lowered<Vec<Held>> {
        let accessed = reading.accessed(access).ok_or(MALFORMED)?;
        let at = self.subscripts(&accessed.subscripts)?;
        let array =
            if access.writes { self.writable(accessed.buffer, op)? } else { self.array(accessed.buffer)? };
        self.builder.check(&array, &at)?;
        if !access.writes {
            return Ok(vec![Held::Number(self.builder.load(&array, &at)?)]);
        }
        self.builder.store(self.number(Self::operand(reading, 0)?)?, &array, &at)?;
        Ok(Self::written(array))
    }

    /// As a load and a store, which is right outside parallel loops.
    fn atomic_update(&mut self, reading: &Reading<'a>) -> Lowered<Typed> {
        if self.parallel_loops > 0 {
            return Err(unsupported("the order of atomic updates in a parallel loop is not modelled"));
        }
        let (value, array) =
            (self.number(Self::operand(reading, 0)?)?, self.array(Self::operand(reading, 1)?)?);
        let at = self.value_exprs(&reading.operands[2..])?;
        self.builder.check(&array, &at)?;
        let old = self.builder.load(&array, &at)?;
        let new = match reading.atomic_kinds().as_deref() {
            Some(["assign"]) => value,
            Some([kind]) => self.builder.compute(
                Arithmetic::of_reduction(kind, old.1.is_float()).ok_or(MALFORMED)?,
                &[old, value],
                old.1,
            ),
            _ => return Err(MALFORMED),
        };
        self.builder.store(new, &array, &at).map(|()| old)
    }

    fn allocation(&mut self, name: &str, reading: &Reading<'a>) -> Lowered<Array> {
        if let Some(Held::Array(copied)) = self.all_held(&reading.operands)?.first() {
            return self.builder.copy(name, copied, Container::Tensor);
        }
        let (container, element, sizes) = Self::result_shape(reading, &self.value_exprs(&reading.operands)?)?;
        let array = self.builder.allocate(name, container, element, &sizes)?;
        let shape = Self::result_type(reading)?.shape.ok_or(MALFORMED)?;
        self.require_own_addresses(name, &shape)?;
        if reading.name() == "memref.alloca" {
            self.builder.on_stack.extend(array.buffer());
        }
        if shape.layout != Layout::RowMajor {
            self.builder.row_major.remove(&array.buffer().ok_or(MALFORMED)?);
        }
        Ok(array)
    }

    fn global(&mut self, op: OpRef, reading: &Reading<'a>) -> Lowered<Array> {
        let (symbol, shape) =
            (self.module.body.symbol(op).ok_or(MALFORMED)?, Self::result_shape(reading, &[])?);
        let (name, element_name) = (format!("@{symbol}"), Self::result_type(reading)?.element);
        match self.module.definition(op, symbol).map(|global| self.module.body.read(global)) {
            Some(global) if global.is_constant_global() && global.literal().is_some() => {
                let table = self.table(&name, &global, &element_name, shape)?;
                self.builder.read_only.extend(table.buffer());
                Ok(table)
            }
            // Its first contents may be seen, so they are part of what it is.
            global => {
                let initial = global.and_then(|global| self.module.literal_text(&global));
                if initial
                    .as_ref()
                    .is_some_and(|text| text.starts_with("dense_resource") && !text.contains("__elided__"))
                {
                    return Err(unsupported("the first contents of a global are in a resource"));
                }
                self.named_input(&name, format!("{name} {element_name} {initial:?}"), shape)
            }
        }
    }

    /// A static size in the new type has to be the real one.
    fn cast(&mut self, mut array: Array, reading: &Reading<'a>) -> Lowered<Array> {
        let shape = Self::result_type(reading)?
            .shape
            .filter(|shape| shape.rank() == array.rank())
            .ok_or(MALFORMED)?;
        for (size, stated) in array.sizes.iter_mut().zip(shape.sizes.iter().map(|size| size.map(Expr::Const)))
        {
            if let Some(stated) = stated {
                self.builder.require_same(size, &stated)?;
                *size = stated;
            }
        }
        if let Some(source) = reading.source_and_result().0.filter(|_| array.container == Container::Memref) {
            self.require_steps(&array, &source, &shape)?;
        }
        Ok(array)
    }

    /// The part of an array that the op's offsets, sizes and strides give, as an array of type `shape`.
    fn sliced(&self, array: &Array, reading: &Reading<'a>, shape: Option<Shaped>) -> Lowered<Array> {
        let slice = reading.slice().ok_or(MALFORMED)?;
        let kept = shape.and_then(|shape| kept_dims(&slice, &shape)).ok_or(MALFORMED)?;
        let sizes = self.exprs(&slice.sizes)?;
        let at = izip!(0.., self.exprs(&slice.offsets)?, self.exprs(&slice.strides)?).map(
            |(dim, offset, stride)| {
                Ok(match kept.iter().position(|kept| *kept == dim) {
                    Some(own) => offset.plus(Expr::dim(own).times(stride)?)?,
                    None => offset,
                })
            },
        );
        array.view(kept.iter().map(|dim| sizes[*dim].clone()).collect(), &at.collect::<Lowered<Vec<_>>>()?)
    }

    fn insert_slice(&mut self, op: OpRef, reading: &Reading<'a>) -> Lowered<Vec<Held>> {
        let (source, destination) = (self.array(Self::operand(reading, 0)?)?, Self::operand(reading, 1)?);
        let is_shared = reading.name() == "tensor.parallel_insert_slice";
        let whole = if is_shared {
            self.shared.get(&destination).cloned().ok_or(MALFORMED)?
        } else {
            self.writable(destination, op)?
        };
        let part = self.sliced(&whole, reading, reading.source_and_result().0)?;
        self.builder.copy_into(&source, &part)?;
        Ok(if is_shared { Vec::new() } else { vec![Held::Array(whole)] })
    }

    fn view(&mut self, kind: ViewKind, source: &Array, reading: &Reading<'a>) -> Lowered<Array> {
        let groups = || groups(reading).ok_or(MALFORMED);
        match kind {
            ViewKind::Slice => self.sliced(source, reading, reading.source_and_result().1),
            ViewKind::Transpose => {
                let (order, _) = self.map_results(&reading.permutation().ok_or(MALFORMED)?)?;
                let sizes =
                    order.iter().map(|from| source.sizes.get(from.as_dim()?).cloned()).collect::<Option<_>>();
                let at = (0..source.rank())
                    .map(|from| order.iter().position(|it| *it == Expr::dim(from)).map(Expr::dim));
                source.view(sizes.ok_or(MALFORMED)?, &at.collect::<Option<Vec<_>>>().ok_or(MALFORMED)?)
            }
            ViewKind::Expand => {
                let sizes = match reading.output_shape() {
                    Some(sizes) => self.exprs(&sizes)?,
                    None => Self::result_shape(reading, &[])?.2,
                };
                let (own, mut at) = (own_indices(sizes.len()), Vec::new());
                for (group, whole) in groups()?.into_iter().zip(&source.sizes) {
                    let parts = sizes.get(group.clone()).ok_or(MALFORMED)?;
                    self.builder.require_same(whole, &combined(Op::Mul, parts.to_vec()).ok_or(MALFORMED)?)?;
                    at.push(flat(&own[group], parts)?);
                }
                source.view(sizes, &at)
            }
            ViewKind::Collapse => {
                let (mut sizes, mut at) = (Vec::new(), Vec::new());
                for group in groups()? {
                    let parts = source.sizes.get(group).ok_or(MALFORMED)?;
                    at.extend(unflat(&Expr::dim(sizes.len()), parts)?);
                    sizes.push(combined(Op::Mul, parts.to_vec()).ok_or(MALFORMED)?);
                }
                at.resize(at.len().max(if sizes.is_empty() { source.rank() } else { 0 }), Expr::Const(0));
                source.view(sizes, &at)
            }
            _ => {
                let slice = reading.slice().ok_or(MALFORMED)?;
                let steps = self
                    .exprs(&slice.strides)?
                    .into_iter()
                    .enumerate()
                    .map(|(dim, stride)| Expr::dim(dim).times(stride));
                let terms =
                    steps.collect::<Result<Vec<_>, _>>()?.into_iter().chain(self.exprs(&slice.offsets)?);
                let position = combined(Op::Add, terms).ok_or(MALFORMED)?;
                let whole = self.allocation_sizes(source)?;
                if whole.is_empty() && position.has_dims() {
                    return Err(unsupported("a memref of rank 0 is given more elements"));
                }
                let path = unflat(&position, &whole)?;
                Ok(Array { sizes: self.exprs(&slice.sizes)?, path, is_whole: false, ..source.clone() })
            }
        }
    }

    /// The allocation, the offset, the sizes and the strides.
    fn metadata(&mut self, value: ValueId) -> Lowered<Vec<Held>> {
        let memref = self.array(value)?;
        let whole = self.allocation_sizes(&memref)?;
        let mut steps = self.steps(&memref)?;
        steps.splice(1..1, memref.sizes.iter().cloned());
        let base = Array {
            sizes: Vec::new(),
            path: vec![Expr::Const(0); whole.len()],
            is_whole: false,
            checked_as: None,
            ..memref.clone()
        };
        Ok([vec![Held::Array(base)], self.held_indices(&steps)?].concat())
    }

    /// Tensors that are made element by element.
    fn made_tensor(&mut self, op: OpRef, reading: &Reading<'a>) -> Lowered<Option<Array>> {
        let name = self.result_name(op);
        Ok(Some(match reading.name() {
            "tensor.splat" => {
                let (container, element, sizes) = Self::result_shape(
                    reading,
                    &self.value_exprs(reading.operands.get(1..).ok_or(MALFORMED)?)?,
                )?;
                let splat = Array::new(
                    container,
                    element,
                    sizes,
                    Elements::Splat(self.number(reading.operands[0])?.0),
                );
                Array { checked_as: Some(name.into()), ..splat }
            }
            "tensor.from_elements" => self.listed(&name, reading)?,
            "tensor.reshape" | "memref.reshape" => {
                let source = self.array(Self::operand(reading, 0)?)?;
                let shape = self.array(Self::operand(reading, 1)?)?;
                let stated = Self::result_type(reading)?.shape.ok_or(MALFORMED)?;
                let size = |(dim, size): (i64, &Option<i64>)| match size {
                    Some(size) => Ok(Expr::Const(*size)),
                    None => super::builder::expr_of(self.builder.load(&shape, &[Expr::Const(dim)])?.0),
                };
                let view = reshaped(&source, (0..).zip(&stated.sizes).map(size).collect::<Lowered<_>>()?)?;
                if source.container == Container::Memref {
                    view
                } else {
                    self.builder.copy(&name, &view, Container::Tensor)?
                }
            }
            "tensor.generate" => {
                let (container, element, sizes) =
                    Self::result_shape(reading, &self.value_exprs(&reading.operands)?)?;
                let result = self.builder.allocate(&name, container, element, &sizes)?;
                self.for_each(&sizes, |this, at| this.generate(op, &result, at))?;
                result
            }
            _ => return Ok(None),
        }))
    }

    /// Stores what the op's region yields for these indices.
    pub(super) fn generate(&mut self, op: OpRef, result: &Array, at: &[Expr]) -> Lowered<()> {
        let arguments = self.held_indices(at)?;
        let [Held::Number(value)] = self.block_values(self.only_block(op, 0)?, arguments)?[..] else {
            return Err(MALFORMED);
        };
        self.builder.store(value, result, at)
    }

    /// The result of `from_elements`.
    pub(super) fn listed(&mut self, name: &str, reading: &Reading<'a>) -> Lowered<Array> {
        let (container, element, sizes) = Self::result_shape(reading, &[])?;
        let result = self.builder.allocate(name, container, element, &sizes)?;
        for (position, value) in (0..).zip(&reading.operands) {
            self.builder.store(self.number(*value)?, &result, &unflat(&Expr::Const(position), &sizes)?)?;
        }
        Ok(result)
    }
}
