//! The tile that the registers, lanes and warps of one block hold, for each distributed encoding.

use super::Level::{Lane, Register, Warp};
use super::bases::Bases;
use super::{Blocked, Mfma, Mma};

const MFMA_LANES: i64 = 64;

/// A tile, and the order of dims in which it is repeated over a larger tensor.
pub(super) struct Tile {
    pub(super) bases: Bases,
    pub(super) order: Vec<usize>,
}

/// The dims, fastest first: the two of a matrix, and then its batch.
fn matrix_order(rank: usize, is_row_major: bool) -> Vec<usize> {
    let mut order: Vec<usize> = (0..rank).rev().collect();
    if !is_row_major {
        order.swap(0, 1);
    }
    order
}

/// The dim along which an operand of a dot is summed comes first.
fn operand_order(rank: usize, operand: i64) -> Vec<usize> {
    matrix_order(rank, operand == 0)
}

pub(super) fn positions(order: &[i64]) -> Vec<usize> {
    order.iter().map(|&dim| dim as usize).collect()
}

impl Blocked {
    /// As an operand of a dot, each thread holds the whole summed dim.
    pub(super) fn tile(&self, operand: Option<i64>, shape: &[i64]) -> Tile {
        let (order, mut sizes) = (positions(&self.order), self.size_per_thread.clone());
        let summed = operand.map(|operand| operand_order(order.len(), operand)[0]);
        if let Some(dim) = summed {
            sizes[dim] = shape[dim];
        }
        let mut bases = Bases::new(order.len());
        bases.across(Register, &sizes, &order, None);
        bases.across(Lane, &self.threads_per_warp, &order, summed).across(Warp, &self.warps, &order, summed);
        Tile { bases, order }
    }
}

impl Mma {
    pub(super) fn tile(&self) -> Tile {
        self.fragments(matrix_order(self.warps.len(), true), self.instruction_size(), 2, None)
    }

    pub(super) fn operand_tile(&self, operand: i64, k_width: i64) -> Tile {
        let (order, rows) = (operand_order(self.warps.len(), operand), self.instruction_size().0);
        let (summed, depth) = (order[0], k_width * if rows == 8 { 4 } else { 8 });
        self.fragments(order, (if operand == 0 { rows } else { 8 }, depth), k_width, Some(summed))
    }

    fn instruction_size(&self) -> (i64, i64) {
        let rows = self.warps.len() - 2;
        (self.instruction[rows], self.instruction[rows + 1])
    }

    /// A warp is 8 rows of 4 lanes, and a lane holds `width` neighbours. Its further registers fill `size`.
    fn fragments(&self, order: Vec<usize>, size: (i64, i64), width: i64, summed: Option<usize>) -> Tile {
        let (inner, outer) = (order[0], order[1]);
        let mut bases = Bases::new(order.len());
        bases.along(Register, inner, width).along(Lane, inner, 4).along(Lane, outer, 8);
        bases.along(Register, outer, size.0 / 8).along(Register, inner, size.1 / (width * 4));
        bases.across(Warp, &self.warps, &matrix_order(order.len(), self.version == 2), summed);
        Tile { bases, order }
    }
}

impl Mfma {
    pub(super) fn tile(&self, shape: &[i64]) -> Tile {
        let order = matrix_order(self.warps.len(), true);
        let (n, m, size_m, size_n) = (order[0], order[1], self.instruction[0], self.instruction[1]);
        let (held, spread, lanes) = if self.is_transposed { (n, m, size_m) } else { (m, n, size_n) };
        let height = if self.element_bits == 64 { 1 } else { 4 };
        let mut bases = Bases::new(order.len());
        bases.along(Register, held, height).along(Lane, spread, lanes).along(Lane, held, MFMA_LANES / lanes);
        bases.along(Register, held, size_m * size_n / (MFMA_LANES * height));
        bases.along(Register, n, self.tiles_per_warp[n]).along(Warp, n, self.warps[n]);
        bases.along(Register, n, shape[n] / size_n / self.warps[n] / self.tiles_per_warp[n]);
        bases.along(Register, m, self.tiles_per_warp[m]).across(Warp, &self.warps, &order[1..], None);
        Tile { bases, order }
    }

    pub(super) fn operand_tile(&self, operand: i64, k_width: i64, shape: &[i64]) -> Tile {
        let order = operand_order(self.warps.len(), operand);
        let (summed, kept, lanes) = (order[0], order[1], self.instruction[operand as usize]);
        let mut bases = Bases::new(order.len());
        bases.along(Register, summed, k_width).along(Lane, kept, lanes).along(
            Lane,
            summed,
            MFMA_LANES / lanes,
        );
        // A 64 x 4 instruction is 16 small ones, one after the other along the summed dim.
        bases.along(Register, summed, if lanes == MFMA_LANES { 16 } else { 1 }).grow_to(shape, [summed]);
        bases.along(Register, kept, self.tiles_per_warp[kept]);
        bases.across(Warp, &self.warps, &matrix_order(order.len(), true), Some(summed));
        Tile { bases, order }
    }
}
