//! Swizzles, decided by linear algebra on their bits.
//!
//! The integer procedure sees `xor` as one division for each bit, which is hopeless for a tile of 128 x 128. But such
//! layouts only move bits and `xor` them. So an expression is first read as a weighted sum of parities (`parity`),
//! which settles equality. Where the weights are the places of a binary number, the map is a matrix (`matrix`), and
//! Gaussian elimination gives its rank, collisions, bounds and inverse. What cannot be read so goes the general way.

mod layout;
mod mask;
mod matrix;
mod parity;
mod reader;
mod spelling;

pub use layout::BitLayout;
pub use mask::guess_mask;
pub use matrix::BitMatrix;
pub use reader::BitReader;

use super::budget::{Answer, Unknown};
use super::prover::Prover;
use crate::affine::{Expr, Map, Op, Point, Set};

impl Prover<'_> {
    /// The map as a matrix on a box that holds its domain, if that can be read off and it has only dims.
    pub fn bit_layout(&self, map: &Map) -> Answer<Option<BitLayout>> {
        let question = self.about_map(map)?;
        let terms = &question.terms;
        let is_boxed = |id: usize| {
            terms.atom_range(id).is_at_least(0) && terms.atom_range(id).is_at_most((1 << matrix::WIDEST) - 1)
        };
        if terms.variables != map.dims() || !(0..map.dims()).all(is_boxed) {
            return Ok(None);
        }
        BitLayout::read(&question, map.results())
    }

    /// As [`Prover::bit_layout`], for a map with `xor` whose domain is the whole box.
    pub fn swizzle(&self, map: &Map) -> Answer<Option<BitLayout>> {
        if !map.results().iter().any(has_xor) {
            return Ok(None);
        }
        Ok(self.bit_layout(map)?.filter(|layout| layout.is_exact))
    }

    pub fn bit_matrix(&self, map: &Map) -> Answer<Option<BitMatrix>> {
        if let Some(layout) = self.bit_layout(map)?.filter(|layout| layout.is_exact) {
            return Ok(layout.is_linear().then_some(layout.matrix));
        }
        if map.symbols() > 0 || !map.params().is_empty() {
            return Err(Unknown::Unbounded);
        }
        // The only matrix that it can be is the one with its values at the powers of two.
        let Some(widths) = self.widths_of_box(&super::question::defined_domain(map)?)? else {
            return Ok(None);
        };
        let mut bases = vec![Vec::new(); widths.len()];
        let mut output_bits = vec![0; map.results().len()];
        for (dim, bit) in
            widths.iter().enumerate().flat_map(|(dim, bits)| (0..*bits).map(move |bit| (dim, bit)))
        {
            let point = Point::of_dims((0..widths.len()).map(|at| i64::from(at == dim) << bit).collect());
            let image = map.evaluate(&point).map_err(|_| Unknown::TooLarge)?;
            if image.iter().any(|value| *value < 0) {
                return Ok(None);
            }
            for (bits, value) in output_bits.iter_mut().zip(&image) {
                *bits = (i128::BITS - value.leading_zeros()).max(*bits);
            }
            let image: Result<Vec<i64>, _> = image.into_iter().map(i64::try_from).collect();
            bases[dim].push(image.map_err(|_| Unknown::TooLarge)?);
        }
        let matrix = BitMatrix::from_bases(&bases, &output_bits).ok_or(Unknown::TooLarge)?;
        Ok(self.equal(map, &matrix.to_map(map.space().clone())?)?.then_some(matrix))
    }

    /// `[3, 6]` for a set that is the box `[8, 64]`, and `None` for one that is no box of powers of two.
    fn widths_of_box(&self, set: &Set) -> Answer<Option<Vec<u32>>> {
        let identity = Map::on_domain(set.clone(), (0..set.space().dims()).map(Expr::dim).collect())?;
        let Some(shape) = self.bounds(&identity)? else { return Ok(None) };
        let mut widths = Vec::new();
        for range in &shape {
            match range.as_const().ok_or(Unknown::Unbounded)? {
                std::ops::Range { start: 0, end } if end.count_ones() == 1 => widths.push(end.ilog2()),
                _ => return Ok(None),
            }
        }
        Ok(self.is_subset(&Set::of_shape(set.space().clone(), &shape)?, set)?.then_some(widths))
    }
}

pub fn has_xor(expr: &Expr) -> bool {
    expr.has_extensions()
        && matches!(expr, Expr::Binary(node) if node.op == Op::Xor || has_xor(&node.lhs) || has_xor(&node.rhs))
}
