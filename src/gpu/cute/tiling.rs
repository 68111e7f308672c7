//! Divisions and products: the operations that take a tiler.
//!
//! Each makes a pair of a mode: a tile, and the tiles. `logical_divide(8:1, 2:2)` is `(2,(2,2)):(2,(1,4))`. With a
//! tiler by mode there is a pair for each mode, and the groupings arrange them.

use itertools::Itertools;

use super::sizes::product;
use super::{Algebra, Mode, NoLayout, Result};
use crate::affine::{Expr, counted};

#[derive(Clone, Debug)]
pub(crate) enum Tiler {
    Whole(Mode),
    /// Never empty.
    ByMode(Vec<Tiler>),
    /// CuTe's `_`, which leaves a mode as it is.
    Skip,
}

#[derive(Clone, Copy)]
pub(crate) enum Tiling {
    Divide,
    Product,
}

/// For tiles `a` and `b`, their repetitions `A` and `B`, and a further mode `c`.
#[derive(Clone, Copy)]
pub(crate) enum Grouping {
    /// `((a,A),(b,B),c)`
    Logical,
    /// `((a,b),(A,B,c))`
    Zipped,
    /// `((a,b),A,B,c)`
    Tiled,
    /// `(a,b,A,B,c)`
    Flat,
}

impl Algebra<'_> {
    /// A tiler by mode drops the modes that it does not reach.
    pub(crate) fn composition(&self, mode: &Mode, tiler: &Tiler) -> Result<Mode> {
        match tiler {
            Tiler::Whole(inner) => self.compose(mode, inner),
            Tiler::Skip => Ok(mode.clone()),
            Tiler::ByMode(tilers) => {
                let modes = split(mode, tilers)?.0.iter().zip(tilers);
                modes.map(|(mode, tiler)| self.composition(mode, tiler)).try_collect().map(Mode::Tuple)
            }
        }
    }

    pub(crate) fn tile(
        &self,
        tiling: Tiling,
        grouping: Grouping,
        mode: &Mode,
        tiler: &Tiler,
    ) -> Result<Mode> {
        let logical = self.logical(tiling, mode, tiler)?;
        let spread = |mode: &Mode| mode.modes().to_vec();
        let modes = match (grouping, unzipped(&logical, tiler)) {
            (Grouping::Logical, _) => return Ok(logical),
            (_, Err(error)) => return Err(error),
            (Grouping::Zipped, Ok((tile, rest))) => vec![tile, rest],
            (Grouping::Tiled, Ok((tile, rest))) => [vec![tile], spread(&rest)].concat(),
            (Grouping::Flat, Ok((tile, rest))) => [spread(&tile), spread(&rest)].concat(),
        };
        Ok(Mode::Tuple(modes))
    }

    fn logical(&self, tiling: Tiling, mode: &Mode, tiler: &Tiler) -> Result<Mode> {
        match (tiler, tiling) {
            (Tiler::Skip, _) => Ok(mode.clone()),
            (Tiler::Whole(tile), Tiling::Divide) => {
                let shape = self.merged(mode.leaves())?.into_iter().map(|leaf| leaf.size).collect_vec();
                let rest = self.complement_in_shape(tile, &shape, true)?;
                self.compose(mode, &Mode::Tuple(vec![tile.clone(), rest]))
            }
            (Tiler::Whole(tiles), Tiling::Product) => {
                Ok(Mode::Tuple(vec![mode.clone(), self.repetitions(mode, tiles)?]))
            }
            (Tiler::ByMode(tilers), _) => {
                let (reached, further) = split(mode, tilers)?;
                let tiled = reached.iter().zip(tilers).map(|(mode, tiler)| self.logical(tiling, mode, tiler));
                tiled.chain(further.iter().cloned().map(Ok)).try_collect().map(Mode::Tuple)
            }
        }
    }

    /// Where the copies of `block` start, if they are arranged as `tiles`.
    fn repetitions(&self, block: &Mode, tiles: &Mode) -> Result<Mode> {
        let target = product([&block.size()?, &self.cosize(tiles)?])?;
        self.compose(&self.complement_in_shape(block, &[target], false)?, tiles)
    }

    /// Pairs each mode of the block with its repetitions. Raked, the repetitions come first.
    pub(crate) fn product_by_rank(&self, block: &Mode, tiles: &Mode, is_raked: bool) -> Result<Mode> {
        let rank = block.modes().len().max(tiles.modes().len());
        let block = padded(block, rank);
        let repetitions = self.repetitions(&block, &padded(tiles, rank))?;
        let pairs = block.modes().iter().cloned().zip(repetitions.modes().iter().cloned());
        let pair =
            |(own, repeated)| Mode::Tuple(if is_raked { vec![repeated, own] } else { vec![own, repeated] });
        Ok(Mode::Tuple(pairs.map(pair).collect()))
    }

    /// `order` has a number for each mode. The block is repeated along the mode with the least one first.
    pub(crate) fn tile_to_shape(&self, block: &Mode, shape: &[Expr], order: &[i64]) -> Result<Mode> {
        if block.modes().len() > shape.len() {
            let (has, given) = (counted(block.modes().len(), "mode"), counted(shape.len(), "size"));
            return Err(NoLayout::Broken(format!("`{block}` has {has}, but the shape has only {given}")));
        }
        let block = padded(block, shape.len());
        let (mut tiles, mut stride) = (vec![Mode::leaf(1, 0); shape.len()], Expr::Const(1));
        let modes = block.modes().iter().zip(shape).enumerate();
        for (position, (mode, extent)) in modes.sorted_by_key(|(position, _)| order.get(*position)) {
            let size = mode.size()?;
            // CuTe rounds an extent up if it is known only at run time.
            if self.sizes.divides(&size, extent) == Ok(false) {
                return Err(NoLayout::Broken(format!(
                    "mode {position} of the block, `{mode}`, has size {size}, which does not divide {extent}"
                )));
            }
            let count = self.sizes.ceil_quotient(extent, &size)?;
            if count != Expr::Const(1) {
                tiles[position] = Mode::leaf(&count, &stride);
            }
            stride = product([&stride, &count])?;
        }
        self.product_by_rank(&block, &Mode::Tuple(tiles), false)
    }
}

/// The modes that have a tiler, and the others.
fn split<'a>(mode: &'a Mode, tilers: &[Tiler]) -> Result<(&'a [Mode], &'a [Mode])> {
    mode.modes().split_at_checked(tilers.len()).ok_or_else(|| {
        let (given, has) = (counted(tilers.len(), "mode"), mode.modes().len());
        NoLayout::Broken(format!("the tiler has {given}, but `{mode}` has only {has}"))
    })
}

fn padded(mode: &Mode, rank: usize) -> Mode {
    Mode::Tuple(mode.modes().iter().cloned().pad_using(rank, |_| Mode::leaf(1, 0)).collect())
}

/// The first halves of all pairs, and the second halves with the modes that have no tiler.
fn unzipped(pairs: &Mode, tiler: &Tiler) -> Result<(Mode, Mode)> {
    match (tiler, pairs.modes()) {
        (Tiler::ByMode(tilers), _) => {
            let (reached, further) = split(pairs, tilers)?;
            let halves = reached.iter().zip(tilers).map(|(pair, tiler)| unzipped(pair, tiler));
            let (tiles, mut rest): (Vec<_>, Vec<_>) = halves.collect::<Result<_>>()?;
            rest.extend_from_slice(further);
            Ok((Mode::Tuple(tiles), Mode::Tuple(rest)))
        }
        (_, [tile, rest]) => Ok((tile.clone(), rest.clone())),
        _ => Err(NoLayout::Broken(format!(
            "`_` leaves the mode `{pairs}` whole, so it has no tile and rest to regroup"
        ))),
    }
}
