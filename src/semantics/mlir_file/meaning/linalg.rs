//! Structured ops, as the loops that `--convert-linalg-to-loops` makes of them.

use itertools::Itertools;

use super::arrays::{Array, Held};
use super::builder::{Lowered, MALFORMED, Nesting, Typed, unsupported};
use super::lowering::Lowering;
use crate::affine::Expr;
use crate::diff::{Operand, Scalar};
use crate::syntax::mlir_file::{Arithmetic, Container, Kind, OpRef, Reading, ScalarBody, ScalarTerm};

/// An operand, and its indices in terms of the op's loops.
type Indexed = (Held, Vec<Expr>);

fn arrays(operands: &[Indexed]) -> impl Iterator<Item = (&Array, &[Expr])> + Clone {
    operands
        .iter()
        .filter_map(|(held, map)| if let Held::Array(array) = held { Some((array, &map[..])) } else { None })
}

/// Whether two iterations of a loop surely touch different elements of whatever is written.
fn is_plainly_parallel(dim: usize, operands: &[Indexed], inputs: usize) -> bool {
    arrays(&operands[inputs..]).all(|(output, map)| {
        let is_apart = |(other, its): (&Array, &[Expr])| {
            other.elements != output.elements || (&other.path, its) == (&output.path, map)
        };
        map.contains(&Expr::dim(dim)) && arrays(operands).all(is_apart)
    })
}

impl<'a> Lowering<'_, 'a> {
    pub(super) fn linalg_op(&mut self, op: OpRef, reading: &Reading<'a>) -> Lowered<Option<Vec<Held>>> {
        if reading.kind == Kind::LoopIndex {
            let index =
                reading.loop_number().and_then(|dim| self.linalg_loops.get(dim)).cloned().ok_or(MALFORMED)?;
            return Ok(Some(vec![Held::Number(Typed(self.builder.index(&index)?, Scalar::Index))]));
        }
        let is_linalg = reading.name().starts_with("linalg.");
        let Some((nest, body)) = is_linalg
            .then(|| reading.structured().zip(self.module.body.scalar_body(op)))
            .flatten()
            .filter(|(_, body)| !matches!(body, ScalarBody::Outlined(_)))
        else {
            return Ok(None);
        };
        let iterators =
            nest.iterators.filter(|_| nest.maps.len() == reading.operands.len()).ok_or(MALFORMED)?;
        let mut operands: Vec<Indexed> = Vec::new();
        for (position, (value, (map, _))) in reading.operands.iter().zip(&nest.maps).enumerate() {
            let held = if position < nest.inputs {
                self.held(*value)?
            } else {
                Held::Array(self.writable(*value, op)?)
            };
            let (results, dims) = self.map_results(Self::map_text(map)?)?;
            if dims != iterators.len() {
                return Err(MALFORMED);
            }
            operands.push((held, results));
        }
        let mut loops = Vec::new();
        for (dim, iterator) in iterators.iter().enumerate() {
            let sized = arrays(&operands).flat_map(|(array, map)| map.iter().zip(&array.sizes));
            let sizes =
                sized.filter(|(index, _)| index.as_dim() == Some(dim)).map(|(_, size)| size).collect_vec();
            let extent = sizes.iter().min_by_key(|size| size.as_const().is_none()).ok_or(MALFORMED)?;
            sizes.iter().try_for_each(|size| self.builder.require_same(extent, size))?;
            let may_race = *iterator == "parallel" && !is_plainly_parallel(dim, &operands, nest.inputs);
            loops.push(([Operand::Constant(0), self.builder.index(extent)?, Operand::Constant(1)], may_race));
        }
        self.loops(&loops, |this, indices| {
            let outer = std::mem::replace(&mut this.linalg_loops, indices.to_vec());
            let values = this.point(op, &body, &operands);
            this.linalg_loops = outer;
            for (value, (output, map)) in values?
                .into_iter()
                .zip_longest(arrays(&operands[nest.inputs..]))
                .map(|pair| pair.both().ok_or(MALFORMED))
                .collect::<Lowered<Vec<_>>>()?
            {
                let at = this.point_of(output, map, indices)?;
                this.builder.store(value, output, &at)?;
            }
            Ok(())
        })?;
        let results = operands.into_iter().skip(nest.inputs).map(|(held, _)| held);
        Ok(Some(
            results
                .filter(|held| !matches!(held, Held::Array(array) if array.container == Container::Memref))
                .collect(),
        ))
    }

    /// The element of an operand at one iteration. A plain loop stays within it by its extent.
    fn point_of(&mut self, array: &Array, map: &[Expr], loops: &[Expr]) -> Lowered<Vec<Expr>> {
        let at = map.iter().map(|index| index.substitute(loops, &[])).collect::<Result<Vec<_>, _>>()?;
        if map.iter().any(|index| index.as_dim().is_none()) {
            self.builder.check(array, &at)?;
        }
        Ok(at)
    }

    fn element(&mut self, (held, map): &Indexed) -> Lowered<Typed> {
        match held {
            Held::Number(number) => Ok(*number),
            Held::Array(array) => {
                let at = self.point_of(array, map, &self.linalg_loops.clone())?;
                self.builder.load(array, &at)
            }
        }
    }

    /// The new elements of the outputs at the present iteration.
    fn point(&mut self, op: OpRef, body: &ScalarBody, operands: &[Indexed]) -> Lowered<Vec<Typed>> {
        if let ScalarBody::Implied(term) = body {
            let Some((Held::Array(output), _)) = operands.last() else { return Err(MALFORMED) };
            return Ok(vec![self.term(term, operands, output.element)?]);
        }
        let (block, mut arguments) = (self.only_block(op, 0)?, Vec::new());
        for (argument, operand) in self.module.body.arguments(block).zip(operands) {
            let is_read = self.module.is_used(argument);
            arguments.push(Held::Number(if is_read {
                self.element(operand)?
            } else {
                Typed(Operand::Poison, Scalar::Other)
            }));
        }
        let values = self.block_values(block, arguments)?.into_iter();
        values.map(|held| if let Held::Number(number) = held { Ok(number) } else { Err(MALFORMED) }).collect()
    }

    fn term(&mut self, term: &ScalarTerm, operands: &[Indexed], element: Scalar) -> Lowered<Typed> {
        match term {
            ScalarTerm::Operand(position) => self.element(operands.get(*position).ok_or(MALFORMED)?),
            ScalarTerm::One => Ok(Typed(Operand::Constant(element.number(1, 1)), element)),
            ScalarTerm::Op { name, operands: parts } => {
                let parts = parts
                    .iter()
                    .map(|part| self.term(part, operands, element))
                    .collect::<Lowered<Vec<_>>>()?;
                let is_plain = parts.iter().map(|part| part.1).chain([element]).all(|it| it != Scalar::Other);
                match Arithmetic::of_op(name).filter(|_| is_plain) {
                    Some(Arithmetic::Unknown) => {
                        Ok(self.builder.compute_unknown(name, "", 0, element, &parts))
                    }
                    Some(function) => Ok(self.builder.compute(function, &parts, element)),
                    None => Err(unsupported(format!("the meaning of `{name}` at these types is not known"))),
                }
            }
        }
    }
}
