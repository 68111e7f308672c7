//! An encoding on a shape: who holds which element.

use itertools::Itertools;

use super::bases::{Bases, is_zero};
use super::distributed::Tile;
use super::encoding::{MAX_RANK, MAX_SIZE};
use super::{Encoding, Fault, Scheme};
use crate::affine::{self, Map, Space};
use crate::solve::BitMatrix;

/// The inputs of a distributed placement, in their order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Level {
    Register,
    Lane,
    Warp,
    Block,
}

impl Level {
    pub(crate) const ALL: [Level; 4] = [Level::Register, Level::Lane, Level::Warp, Level::Block];

    pub(crate) fn name(self) -> &'static str {
        ["register", "lane", "warp", "block"][self as usize]
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Placement {
    /// It has an input for each [`Level`]. A shared one has its offset in the register's place, and no lanes or warps.
    pub(super) matrix: BitMatrix,
    is_shared: bool,
}

impl Encoding {
    pub(crate) fn on(&self, shape: &[i64]) -> Result<Placement, Fault> {
        let invalid = |message| Err(Fault::Invalid { field: None, message });
        // Triton takes the rank of this one from the shape.
        let has_any_rank = matches!(self.scheme, Scheme::NvmmaShared(_)) && self.blocks.is_empty();
        if shape.len() != self.rank() && !(has_any_rank && (1..=MAX_RANK).contains(&shape.len())) {
            return invalid(format!(
                "the encoding has rank {}, but the shape {shape:?} has rank {}",
                self.rank(),
                shape.len()
            ));
        }
        if let Some(extent) = shape.iter().find(|extent| **extent < 1 || extent.count_ones() != 1) {
            return invalid(format!("the shape {shape:?} holds {extent}, which is no power of two"));
        }
        let too_large =
            || Fault::NotModelled(format!("it has more than {MAX_SIZE} elements, or places for them"));
        if shape.iter().copied().fold(1, i64::saturating_mul) > MAX_SIZE {
            return Err(too_large());
        }
        let Bases { of_level, bits } = self.bases(shape)?;
        let is_small = of_level.iter().map(Vec::len).sum::<usize>() <= 2 * MAX_SIZE.ilog2() as usize;
        let matrix = BitMatrix::from_bases(&of_level, &bits).filter(|_| is_small).ok_or_else(too_large)?;
        Ok(Placement { matrix, is_shared: self.is_shared() })
    }

    /// The least shape on which a distributed encoding replicates nothing for lack of room.
    pub(crate) fn natural_shape(&self) -> Option<Vec<i64>> {
        let bits = match &self.scheme {
            Scheme::Slice { dim, parent } => {
                let mut shape = parent.natural_shape()?;
                shape.remove(*dim as usize);
                return Some(shape);
            }
            Scheme::Linear(bases) => Bases::listed(bases.clone(), self.rank()).bits,
            _ => {
                let (own, blocks) = (self.tile(&vec![1; self.rank()])?.bases.bits, self.block_bases().bits);
                own.iter().zip(blocks).map(|(own, more)| own + more).collect()
            }
        };
        bits.iter().map(|bits| 2i64.checked_pow(*bits)).collect()
    }

    fn bases(&self, shape: &[i64]) -> Result<Bases, Fault> {
        let mut blocks = self.block_bases();
        blocks.bits.resize(shape.len(), 0);
        blocks.cut_to(shape);
        let per_block = shape.iter().zip(&blocks.bits).map(|(extent, bits)| extent >> bits).collect_vec();
        let mut bases = match &self.scheme {
            Scheme::Slice { dim, parent } => return sliced(parent, *dim as usize, shape),
            Scheme::Linear(bases) => return Ok(fitted(Bases::listed(bases.clone(), shape.len()), shape)),
            Scheme::SwizzledShared(shared) => shared.bases(&per_block),
            Scheme::NvmmaShared(shared) => shared.bases(&per_block)?,
            _ => {
                let Tile { mut bases, order } =
                    self.tile(shape).ok_or(Fault::NotModelled("it has no tile".into()))?;
                bases.grow_to(&per_block, order).cut_to(&per_block);
                bases
            }
        };
        bases.then(&blocks);
        if let Scheme::Blocked(_) = self.scheme {
            bases.drop_copied_registers();
        }
        Ok(bases)
    }

    fn tile(&self, shape: &[i64]) -> Option<Tile> {
        Some(match &self.scheme {
            Scheme::Blocked(blocked) => blocked.tile(None, shape),
            Scheme::Mma(mma) => mma.tile(),
            Scheme::Mfma(mfma) => mfma.tile(shape),
            &Scheme::DotOperand { operand, ref parent, k_width } => match &parent.scheme {
                Scheme::Blocked(blocked) => blocked.tile(Some(operand), shape),
                Scheme::Mma(mma) => mma.operand_tile(operand, k_width),
                Scheme::Mfma(mfma) => mfma.operand_tile(operand, k_width, shape),
                _ => return None,
            },
            _ => return None,
        })
    }

    fn block_bases(&self) -> Bases {
        let mut blocks = self.blocks.clone();
        if let Scheme::DotOperand { operand, parent, .. } = &self.scheme {
            blocks.clone_from(&parent.blocks);
            // Every block needs the whole dim along which an operand is summed. For `amd_mfma`, Triton splits it all the same.
            if !matches!(parent.scheme, Scheme::Mfma(_)) {
                blocks.iter_mut().for_each(|image| image[self.rank() - 1 - *operand as usize] = 0);
            }
        }
        Bases::listed([Vec::new(), Vec::new(), Vec::new(), blocks], self.rank())
    }
}

/// The parent's bases for an extent of 1 along `dim`, without the registers that then hold copies.
fn sliced(parent: &Encoding, dim: usize, shape: &[i64]) -> Result<Bases, Fault> {
    let mut bases = parent.bases(&[&shape[..dim], &[1], &shape[dim..]].concat())?;
    bases.bits.remove(dim);
    bases.of_level.iter_mut().flatten().for_each(|image| _ = image.remove(dim));
    bases.drop_copied_registers();
    Ok(bases)
}

/// A `#ttg.linear` on another shape than its own: it repeats in the order of its registers, and spare registers go.
fn fitted(mut bases: Bases, shape: &[i64]) -> Bases {
    let is_inside = |image: &Vec<i64>| image.iter().zip(shape).all(|(index, extent)| index < extent);
    let registers = &mut bases.of_level[Level::Register as usize];
    let moved = registers.iter().filter_map(|image| image.iter().position(|index| *index != 0));
    let order = moved.chain((0..shape.len()).rev()).unique().collect_vec();
    registers.retain(is_inside);
    bases.grow_to(shape, order).cut_to(shape);
    bases
}

impl Placement {
    pub(crate) fn is_shared(&self) -> bool {
        self.is_shared
    }

    pub(crate) fn shape(&self) -> Vec<i64> {
        self.matrix.output_bits().iter().map(|bits| 1 << bits).collect()
    }

    /// How many registers, lanes, warps or blocks there are.
    pub(crate) fn count(&self, level: Level) -> i64 {
        1 << self.matrix.input_bits()[level as usize]
    }

    pub(crate) fn bases(&self, level: Level) -> Vec<Vec<i64>> {
        self.matrix.bases().swap_remove(level as usize)
    }

    /// How many registers of a thread, lanes of a warp, warps of a block or blocks hold the same elements.
    pub(crate) fn copies(&self, level: Level) -> i64 {
        1 << self.bases(level).iter().filter(|image| is_zero(image)).count()
    }

    /// The dim along which the first registers or offsets are neighbours, and how many of them are.
    pub(crate) fn contiguous(&self) -> Option<(usize, i64)> {
        let own = self.bases(Level::Register);
        let dim = own.iter().find(|image| !is_zero(image))?.iter().position(|index| *index != 0)?;
        Some((dim, self.run_along(dim))).filter(|(_, length)| *length > 1)
    }

    /// How many of the first registers or offsets are neighbours along a dim, in every thread or row.
    pub(crate) fn run_along(&self, dim: usize) -> i64 {
        let all = self.matrix.bases().concat().into_iter().filter(|image| !is_zero(image)).collect_vec();
        let own = self.bases(Level::Register).iter().filter(|image| !is_zero(image)).count();
        let is_bit = |(bit, image): &(usize, &Vec<i64>)| {
            image[dim] == 1 << bit && image.iter().sum::<i64>() == 1 << bit
        };
        let bits = all[..own].iter().enumerate().take_while(is_bit).count();
        let disturbed = all[bits..].iter().fold(0, |all, image| all | image[dim]);
        1 << disturbed.trailing_zeros().min(bits as u32)
    }

    /// From (register, lane, warp) or (offset), with the block as a further dim if there are several.
    pub(crate) fn to_map(&self) -> affine::Result<Map> {
        let is_input = |level: &Level| match level {
            Level::Register => true,
            Level::Lane | Level::Warp => !self.is_shared,
            Level::Block => self.count(Level::Block) > 1,
        };
        let levels = Level::ALL.into_iter().filter(is_input).collect_vec();
        let name =
            |level: &Level| if self.is_shared && *level == Level::Register { "offset" } else { level.name() };
        let space = Space::named(&levels.iter().map(name).collect_vec(), &[""; 0])?;
        let bases = levels.iter().map(|level| self.bases(*level)).collect_vec();
        BitMatrix::from_bases(&bases, self.matrix.output_bits()).ok_or(affine::Error::Overflow)?.to_map(space)
    }
}
