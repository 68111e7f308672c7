//! What it takes to bring a tensor from one placement into another.

use itertools::Itertools;

use super::bases::is_zero;
use super::{Level, Placement};
use crate::gpu::banks::{Conflict, Widths};
use crate::solve::BitMatrix;

/// The widest instruction on shared memory.
const MAX_VECTOR_BYTES: i64 = 16;

/// How far the elements of a conversion have to travel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Movement {
    Nothing,
    WithinThreads,
    /// With the number of register bits that trade places with lane bits.
    WithinWarps {
        exchanges: usize,
    },
    /// Each warp has what it needs, though its bases change, because warps hold copies.
    AmongCopies,
    BetweenWarps,
    BetweenBlocks,
}

impl Movement {
    /// `None` unless both are distributed, on one shape and over the same threads.
    pub(crate) fn between(from: &Placement, to: &Placement) -> Option<Movement> {
        let same_threads = Level::ALL[1..].iter().all(|&level| from.count(level) == to.count(level));
        if from.is_shared() || to.is_shared() || from.shape() != to.shape() || !same_threads {
            return None;
        }
        let differs = |level: &Level| from.bases(*level) != to.bases(*level);
        Some(match Level::ALL.into_iter().rfind(differs) {
            None => Movement::Nothing,
            Some(Level::Register) => Movement::WithinThreads,
            Some(Level::Lane) => {
                let taken = |source: Level, target: Level| {
                    let held = from.bases(source);
                    to.bases(target).iter().filter(|image| !is_zero(image) && held.contains(image)).count()
                };
                let exchanges = taken(Level::Register, Level::Lane).max(taken(Level::Lane, Level::Register));
                Movement::WithinWarps { exchanges }
            }
            Some(Level::Warp) if warps_hold_enough(from, to) => Movement::AmongCopies,
            Some(Level::Warp) => Movement::BetweenWarps,
            Some(Level::Block) => Movement::BetweenBlocks,
        })
    }
}

/// Whether each warp holds, before, every element that it holds afterwards.
fn warps_hold_enough(from: &Placement, to: &Placement) -> bool {
    let inside =
        |placement: &Placement| [placement.bases(Level::Register), placement.bases(Level::Lane)].concat();
    let held = inside(from);
    let is_held = |image: &Vec<i64>| is_zero(image) || held.contains(image);
    let mut warps = from.bases(Level::Warp).into_iter().zip(to.bases(Level::Warp));
    inside(to).iter().all(is_held) && warps.all(|(a, b)| a == b || (is_held(&a) && is_held(&b)))
}

/// A load or store between registers and shared memory, with plain instructions.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct SharedAccess {
    /// The widest that the two placements allow.
    pub(crate) widths: Widths,
    /// That of the first instruction. All have the same degree, since the addresses are linear over GF(2).
    pub(crate) conflict: Conflict,
}

impl SharedAccess {
    /// The buffer may be larger than the tensor. `None` if they do not fit, or if no instruction moves such elements.
    pub(crate) fn new(registers: &Placement, buffer: &Placement, bytes: i64) -> Option<SharedAccess> {
        Widths::new(bytes, 1).ok().filter(|_| buffer.is_shared() && !registers.is_shared())?;
        let addresses = buffer.matrix.inverse().compose(&registers.matrix)?;
        let offsets = addresses
            .bases()
            .into_iter()
            .map(|images| images.iter().map(|image| image[0]).collect_vec())
            .collect_vec();
        // Registers may be renamed, so any of them will do for a vector, if nothing else moves within it.
        let is_whole = |bit: &u32| {
            offsets[0].contains(&(1 << bit))
                && offsets.iter().flatten().filter(|offset| *offset >> bit & 1 == 1).count() == 1
        };
        let vector = 1 << (0..(MAX_VECTOR_BYTES / bytes).ilog2()).take_while(is_whole).count();
        let widths = Widths::new(bytes, vector).ok()?;
        let lanes =
            (0..registers.count(Level::Lane).min(64)).map(|lane| Some((lane, offset_of(&addresses, lane)?)));
        Some(SharedAccess { widths, conflict: Conflict::among(&lanes.collect::<Option<Vec<_>>>()?, widths) })
    }
}

fn offset_of(addresses: &BitMatrix, lane: i64) -> Option<i64> {
    addresses.apply(&[0, lane, 0, 0])?.first().copied()
}
