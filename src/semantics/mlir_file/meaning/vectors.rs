//! The `vector` ops that vectorization makes. A vector is a small buffer, or a view of one.

use itertools::Itertools;

use super::arrays::{Array, Elements, Held, own_indices};
use super::buffers::reshaped;
use super::builder::{Builder, Lowered, MALFORMED, Nesting, TRUE, Typed, expr_of, unsupported};
use super::lowering::Lowering;
use crate::affine::Expr;
use crate::diff::Scalar;
use crate::syntax::mlir_file::{AccessKind, Arithmetic, Container, Kind, OpRef, Reading, Sign, Width};

/// A number as a vector of rank 0.
fn as_array(held: Held) -> Array {
    match held {
        Held::Array(array) => array,
        Held::Number(number) => {
            Array::new(Container::Vector, number.1, Vec::new(), Elements::Splat(number.0))
        }
    }
}

fn is_on(builder: &mut Builder, mask: Option<&Array>, lane: &[Expr]) -> Lowered<Typed> {
    match mask {
        // A mask has at least one dimension.
        Some(mask) if lane.is_empty() && mask.rank() == 1 => builder.load(mask, &[Expr::Const(0)]),
        Some(mask) => builder.load(mask, lane),
        None => Ok(TRUE),
    }
}

/// The part of a vector whose first indices are fixed.
fn part_at(vector: &Array, position: Vec<Expr>) -> Lowered<Array> {
    let sizes = vector.sizes.get(position.len()..).ok_or(MALFORMED)?.to_vec();
    let at = [position, own_indices(sizes.len())].concat();
    vector.view(sizes, &at)
}

/// The window of `sizes` at `offsets`. Leading dimensions that `sizes` lacks are fixed.
fn window(vector: &Array, offsets: &[i64], sizes: Vec<Expr>) -> Lowered<Array> {
    let fixed = vector.rank().checked_sub(sizes.len()).ok_or(MALFORMED)?;
    let index = |dim: usize| {
        dim.checked_sub(fixed).map_or(Expr::Const(0), Expr::dim).plus(offsets.get(dim).copied().unwrap_or(0))
    };
    vector.view(sizes, &(0..vector.rank()).map(index).collect::<Result<Vec<_>, _>>()?)
}

fn integers(reading: &Reading, key: &str) -> Lowered<Vec<i64>> {
    reading
        .attribute(key)
        .or((!reading.is_generic()).then(|| reading.clause().after(",").unwrap_or_default()))
        .and_then(|run| run.integers())
        .ok_or(MALFORMED)
}

impl<'a> Lowering<'_, 'a> {
    pub(super) fn vector_op(&mut self, op: OpRef, reading: &Reading<'a>) -> Lowered<Option<Vec<Held>>> {
        let Some(short) =
            reading.name().strip_prefix("vector.").or(reading.name().strip_prefix("affine.vector_"))
        else {
            return Ok(None);
        };
        let name = self.result_name(op);
        let vector =
            |position| Self::operand(reading, position).and_then(|value| self.held(value)).map(as_array);
        let sizes = || Self::result_shape(reading, &[]).map(|(.., sizes)| sizes);
        let result = match (reading.kind, short) {
            (_, "gather") => self.gather(&name, reading)?,
            (
                Kind::Access(access),
                "load" | "store" | "maskedload" | "maskedstore" | "transfer_read" | "transfer_write",
            ) => {
                return self.transfer(op, reading, access).map(Some);
            }
            (_, "mask") => return self.masked(op, reading).map(Some),
            (_, "reduction" | "multi_reduction" | "contract" | "outerproduct") => {
                self.reduction(&name, short, reading)?
            }
            (_, "create_mask" | "constant_mask") => {
                let limits = self.exprs(&reading.mask_sizes().ok_or(MALFORMED)?)?;
                let sizes = sizes()?;
                let path = if sizes.is_empty() { vec![Expr::Const(0)] } else { own_indices(sizes.len()) };
                Array { path, ..Array::new(Container::Vector, Scalar::BOOL, sizes, Elements::Below(limits)) }
            }
            (_, "step") => Array::new(Container::Vector, Scalar::Index, sizes()?, Elements::Index),
            (_, "from_elements") => self.listed(&name, reading)?,
            (_, "broadcast" | "splat") => {
                let (source, sizes) = (vector(0)?, sizes()?);
                let added = sizes.len().checked_sub(source.rank()).ok_or(MALFORMED)?;
                let index = |(dim, size): (usize, &Expr)| {
                    if *size == Expr::Const(1) { Expr::Const(0) } else { Expr::dim(added + dim) }
                };
                source.view(sizes, &source.sizes.iter().enumerate().map(index).collect_vec())?
            }
            (_, "shape_cast") => reshaped(&vector(0)?, sizes()?)?,
            (_, "transpose") => {
                let (source, order) = (vector(0)?, integers(reading, "permutation")?);
                let at = (0..order.len() as i64)
                    .map(|from| order.iter().position(|it| *it == from).map(Expr::dim));
                source.view(sizes()?, &at.collect::<Option<Vec<_>>>().ok_or(MALFORMED)?)?
            }
            (_, "extract_strided_slice") => window(&vector(0)?, &integers(reading, "offsets")?, sizes()?)?,
            (_, "extract") => {
                let (source, position) = (vector(0)?, self.position(reading, 1)?);
                let source = if position.iter().all(|it| it.as_const().is_some()) {
                    source
                } else {
                    self.builder.copy(&name, &source, Container::Vector)?
                };
                part_at(&source, position)?
            }
            (_, "insert" | "insert_strided_slice") => {
                let (source, destination) = (vector(0)?, vector(1)?);
                let result = self.builder.copy(&name, &destination, Container::Vector)?;
                let part = match short {
                    "insert" => part_at(&result, self.position(reading, 2)?)?,
                    _ => window(&result, &integers(reading, "offsets")?, source.sizes.clone())?,
                };
                self.builder.copy_into(&source, &part)?;
                return Ok(Some(vec![Held::Array(result)]));
            }
            _ => return Ok(None),
        };
        // The custom form of `extract` writes its result's type first, and the others write it last.
        let is_number = match short {
            "extract" if !reading.is_generic() => reading
                .rest()
                .after(":")
                .is_some_and(|types| !types.is(crate::syntax::mlir_file::Token::Shaped)),
            _ => reading.data_type(0, 1).is_some_and(|written| written.shape.is_none()),
        };
        Ok(Some(vec![if is_number && result.rank() == 0 {
            Held::Number(self.builder.load(&result, &[])?)
        } else {
            Held::Array(result)
        }]))
    }

    /// The position of `extract` or `insert`. An index of -1 stands for poison.
    fn position(&self, reading: &Reading<'a>, vectors: usize) -> Lowered<Vec<Expr>> {
        let position = self.exprs(&reading.bracketed("static_position", vectors).ok_or(MALFORMED)?)?;
        if position.contains(&Expr::Const(-1)) { Err(MALFORMED) } else { Ok(position) }
    }

    fn masked(&mut self, op: OpRef, reading: &Reading<'a>) -> Lowered<Vec<Held>> {
        let block = self.only_block(op, 0)?;
        let inner = self
            .module
            .ops_of(block)
            .first()
            .copied()
            .filter(|_| reading.operands.len() == 1)
            .ok_or(MALFORMED)?;
        let inner_reading = self.module.body.read(inner);
        self.mask = Some(self.array(reading.operands[0])?);
        let results = self.vector_op(inner, &inner_reading);
        match (self.mask.take(), results?) {
            (None, Some(results)) if self.module.ops_of(block).len() <= 2 => Ok(results),
            _ => {
                Err(unsupported(format!("`{}` under `vector.mask` is not understood", inner_reading.name())))
            }
        }
    }

    fn transfer(&mut self, op: OpRef, reading: &Reading<'a>, access: AccessKind) -> Lowered<Vec<Held>> {
        let accessed = reading.accessed(access).ok_or(MALFORMED)?;
        let start = self.subscripts(&accessed.subscripts)?;
        let own_mask = accessed.mask.filter(|_| access.width != Width::Vector).map(|mask| self.array(mask));
        let mask = self.mask.take().map(Ok).or(own_mask).transpose()?;
        let lanes = accessed.vector.and_then(|vector| {
            vector.sizes.iter().map(|size| size.map(Expr::Const)).collect::<Option<Vec<_>>>()
        });
        let lanes = lanes.ok_or_else(|| unsupported("a vector is scalable"))?;
        // For each dimension of the vector, that of the buffer along which it runs.
        let along: Vec<Option<usize>> = match reading.attribute_literal("permutation_map") {
            Some(map) => self.map_results(map)?.0.iter().map(Expr::as_dim).collect(),
            None => (start.len().checked_sub(lanes.len()).ok_or(MALFORMED)?..start.len()).map(Some).collect(),
        };
        let buffer =
            if access.writes { self.writable(accessed.buffer, op)? } else { self.array(accessed.buffer)? };
        if along.len() != lanes.len()
            || start.len() != buffer.rank()
            || along.iter().flatten().any(|dim| *dim >= start.len())
        {
            return Err(MALFORMED);
        }
        let row = lanes.last().and_then(Expr::as_const).zip(buffer.sizes.last().and_then(Expr::as_const));
        if access.width == Width::Vector && buffer.rank() > 1 && row.is_some_and(|(lanes, size)| lanes > size)
        {
            return Err(unsupported("a vector runs past the end of a row"));
        }
        let last = reading.operands.len() - 1;
        let other = match (access.width, access.writes) {
            (Width::Masked, _) => Some(last),
            (_, true) => Some(0),
            (Width::Transfer, false) => Some(1 + start.len()),
            _ => None,
        };
        // What is written, or what a read gives in the lanes that it leaves out.
        let other =
            other.map(|position| self.held(Self::operand(reading, position)?).map(as_array)).transpose()?;
        let result = (!access.writes)
            .then(|| self.builder.allocate(&self.result_name(op), Container::Vector, buffer.element, &lanes))
            .transpose()?;
        let in_bounds = reading.in_bounds();
        self.builder.for_each(&lanes, |builder, lane| {
            let moving = along
                .iter()
                .zip(lane)
                .enumerate()
                .filter_map(|(own, (dim, index))| Some((own, (*dim)?, index)));
            let mask_lane = moving
                .clone()
                .sorted_by_key(|(_, dim, _)| *dim)
                .map(|(.., index)| index.clone())
                .collect_vec();
            let (mut at, mut happens) = (start.clone(), is_on(builder, mask.as_ref(), &mask_lane)?);
            for (own, dim, index) in moving {
                at[dim] = at[dim].plus(index)?;
                if access.width == Width::Transfer && in_bounds.get(own) != Some(&true) {
                    let is_inside = builder.is_less(&at[dim], &buffer.sizes[dim])?;
                    happens = builder.and(happens, is_inside);
                }
            }
            let other = |builder: &mut Builder| {
                let other = other.as_ref().ok_or(MALFORMED)?;
                builder.load(other, if other.rank() == 0 { &[] } else { lane })
            };
            builder.branch(happens, |builder, happens| {
                happens.then(|| builder.check(&buffer, &at)).transpose()?;
                let (value, to, at) = match (&result, happens) {
                    (None, false) => return Ok(()),
                    (None, true) => (other(builder)?, &buffer, &at[..]),
                    (Some(result), true) => (builder.load(&buffer, &at)?, result, lane),
                    (Some(result), false) => (other(builder)?, result, lane),
                };
                builder.store(value, to, at)
            })
        })?;
        Ok(result.map_or_else(|| Self::written(buffer), |result| vec![Held::Array(result)]))
    }

    /// Each lane's offset is added to the row-major position of the start.
    fn gather(&mut self, name: &str, reading: &Reading<'a>) -> Lowered<Array> {
        let [buffer, ref start @ .., offsets, mask, otherwise] = reading.operands[..] else {
            return Err(MALFORMED);
        };
        let (buffer, start) = (self.array(buffer)?, self.value_exprs(start)?);
        let (offsets, mask, outer_mask) = (self.array(offsets)?, self.array(mask)?, self.mask.take());
        if buffer.container == Container::Memref && !buffer.is_whole
            || start.len() != buffer.rank()
            || start.is_empty()
        {
            return Err(MALFORMED);
        }
        if buffer.container == Container::Memref {
            self.allocation_sizes(&buffer)?;
        }
        let result = self.builder.copy(name, &self.array(otherwise)?, Container::Vector)?;
        let first =
            crate::semantics::mlir_file::row_major::linearize(&start, &buffer.sizes[1..]).ok_or(MALFORMED)?;
        self.builder.for_each(&result.sizes, |builder, lane| {
            let (own, outer) = (builder.load(&mask, lane)?, is_on(builder, outer_mask.as_ref(), lane)?);
            let happens = builder.and(own, outer);
            builder.branch(happens, |builder, happens| {
                if happens {
                    let offset = builder.load(&offsets, lane)?;
                    let offset = expr_of(
                        builder.compute(Arithmetic::Resize(Sign::Signed), &[offset], Scalar::Index).0,
                    )?;
                    let value = builder
                        .load(&buffer, &super::numbers::digits(&first.plus(offset)?, &buffer.sizes[1..])?)?;
                    builder.store(value, &result, lane)?;
                }
                Ok(())
            })
        })?;
        Ok(result)
    }

    /// The lanes are combined in row-major order, starting from the accumulator.
    fn reduction(&mut self, name: &str, short: &str, reading: &Reading<'a>) -> Lowered<Array> {
        let mut operands = self.all_held(&reading.operands)?.into_iter().map(as_array).collect_vec();
        let (first, mask) = (operands.first().ok_or(MALFORMED)?.clone(), self.mask.take());
        let factors = if matches!(short, "contract" | "outerproduct") { 2 } else { 1 };
        // For each factor and then for the result, its indices in terms of the loops.
        let maps: Vec<Vec<Expr>> = match short {
            "contract" => {
                let maps = reading.indexing_maps().ok_or(MALFORMED)?;
                maps.iter()
                    .map(|map| Ok(self.map_results(Self::map_text(map)?)?.0))
                    .collect::<Lowered<_>>()?
            }
            "outerproduct" => {
                let loops = own_indices(1 + operands.get(1).ok_or(MALFORMED)?.rank());
                vec![loops[..1].to_vec(), loops[1..].to_vec(), loops]
            }
            "multi_reduction" => {
                let reduced = integers(reading, "reduction_dims")?;
                let kept = (0..first.rank()).filter(|dim| !reduced.contains(&(*dim as i64)));
                vec![own_indices(first.rank()), kept.map(Expr::dim).collect()]
            }
            _ => vec![own_indices(first.rank()), Vec::new()],
        };
        let accumulator = operands.split_off(factors.min(operands.len())).pop();
        let (result_map, factor_maps) =
            maps.split_last().filter(|(_, maps)| maps.len() == operands.len()).ok_or(MALFORMED)?;
        let sized = factor_maps.iter().zip(&operands).flat_map(|(map, factor)| map.iter().zip(&factor.sizes));
        let sizes = sized
            .filter_map(|(dim, size)| Some((dim.as_dim()?, size.clone())))
            .sorted_by_key(|it| it.0)
            .dedup()
            .map(|it| it.1)
            .collect_vec();
        let element = accumulator.as_ref().map_or(first.element, |it| it.element);
        let combine = Arithmetic::of_reduction(reading.combining_kind(), element.is_float())
            .filter(|_| element != Scalar::Other)
            .ok_or(MALFORMED)?;
        self.builder.program.unordered_sums += usize::from(short == "contract" && element.is_float());
        self.builder
            .program
            .promises
            .extend(reading.flags().map(|flag| format!("`{flag}` on `{}`", reading.name())));
        let result = match &accumulator {
            Some(accumulator) => self.builder.copy(name, accumulator, Container::Vector)?,
            None if short == "outerproduct" => {
                self.builder.allocate(name, Container::Vector, element, &sizes)?
            }
            None => {
                let start = Elements::Splat(crate::diff::Operand::Constant(
                    super::control::neutral(combine, element).ok_or(MALFORMED)?,
                ));
                self.builder.copy(
                    name,
                    &Array::new(Container::Vector, element, Vec::new(), start),
                    Container::Vector,
                )?
            }
        };
        let (widen, times) = match element.is_float() {
            true => (Arithmetic::FloatResize, Arithmetic::FloatMul),
            false => (Arithmetic::Resize(Sign::Signed), Arithmetic::Mul),
        };
        self.builder.for_each(&sizes, |builder, lane| {
            let at = |map: &[Expr]| {
                map.iter().map(|index| index.substitute(lane, &[])).collect::<Result<Vec<_>, _>>()
            };
            let happens = is_on(builder, mask.as_ref(), lane)?;
            builder.branch(happens, |builder, happens| {
                let mut values = Vec::new();
                for (factor, map) in operands.iter().zip(factor_maps).filter(|_| happens) {
                    let value = builder.load(factor, &at(map)?)?;
                    values.push(if value.1 == element {
                        value
                    } else {
                        builder.compute(widen, &[value], element)
                    });
                }
                let target = at(result_map)?;
                let value = match (&values[..], short == "outerproduct") {
                    ([], _) => return Ok(()),
                    (&[a, b], true) if accumulator.is_none() => builder.compute(times, &[a, b], element),
                    (&[a, b], true) if combine == Arithmetic::FloatAdd => {
                        let sum = builder.load(&result, &target)?;
                        builder.compute(Arithmetic::Fma, &[a, b, sum], element)
                    }
                    _ => {
                        let term = if values.len() == 2 {
                            builder.compute(times, &values, element)
                        } else {
                            values[0]
                        };
                        let sum = builder.load(&result, &target)?;
                        builder.compute(combine, &[sum, term], element)
                    }
                };
                builder.store(value, &result, &target)
            })
        })?;
        Ok(result)
    }
}
