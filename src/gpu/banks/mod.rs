//! What an access costs: conflicts between banks of shared memory, and sectors of global memory.
//!
//! An access is a map. Its first dim is the *lane*, and its result is the element at which that lane starts. Further
//! dims count instructions, and the answer is the worst of them. Shared memory has 32 *banks* of 4-byte *words*, and
//! serves lanes in *groups* that move at most 128 bytes. The *degree* is the most different words that a group asks of
//! one bank. With `lane * 16` and 4-byte elements, the even lanes ask bank 0 for the words 0, 32, ..., 480: degree 16.

mod instructions;
mod remedies;
#[cfg(test)]
mod tests;

use itertools::Itertools;
pub(crate) use remedies::Remedy;

use self::instructions::{Instruction, for_each_instruction};
use crate::affine::{Expr, Map};
use crate::solve::{Answer, Solver, Unknown};

pub(crate) const BANKS: i64 = 32;
pub(crate) const WORD_BYTES: i64 = 4;
pub(crate) const WARP_LANES: i64 = 32;
const SECTOR_BYTES: i64 = 32;

/// An element has `bytes` bytes, and a lane moves `vector` of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Widths {
    bytes: i64,
    vector: i64,
}

impl Default for Widths {
    fn default() -> Widths {
        Widths { bytes: WORD_BYTES, vector: 1 }
    }
}

/// The first dim counts as the lane. This says so if another one is named as the lane, as in an encoding's map.
pub(crate) fn misplaced_lane(map: &Map) -> Option<String> {
    let names = map.space().own_dim_names();
    let lane = names.iter().position(|name| matches!(*name, "lane" | "threadIdx.x")).filter(|at| *at > 0)?;
    Some(format!(
        "the first dim, `{}`, would count as the lane: compose this with a map that puts `{}` first",
        names[0], names[lane]
    ))
}

impl Widths {
    /// For shared memory. The error says why no instruction moves that much.
    pub fn new(bytes: i64, vector: i64) -> Result<Widths, String> {
        match Widths::up_to(16, bytes, vector)? {
            widths if widths.lane_bytes().count_ones() == 1 => Ok(widths),
            widths => Err(format!(
                "a lane would move {} bytes, but an instruction moves 1, 2, 4, 8 or 16",
                widths.lane_bytes()
            )),
        }
    }

    /// For global memory, where a run of any length has its sectors.
    pub(crate) fn global(bytes: i64, vector: i64) -> Result<Widths, String> {
        Widths::up_to(1024, bytes, vector)
    }

    fn up_to(most: i64, bytes: i64, vector: i64) -> Result<Widths, String> {
        if bytes < 1 || vector < 1 {
            Err("an element has at least 1 byte, and a lane moves at least 1 element".to_owned())
        } else if bytes.saturating_mul(vector) > most {
            Err(format!(
                "a lane would move {vector} x {bytes} bytes, but the most is {most}; count the rest in a further dim"
            ))
        } else {
            Ok(Widths { bytes, vector })
        }
    }

    pub(crate) fn bytes(self) -> i64 {
        self.bytes
    }

    pub(crate) fn vector(self) -> i64 {
        self.vector
    }

    pub(crate) fn lane_bytes(self) -> i64 {
        self.bytes * self.vector
    }

    /// How many lanes shared memory serves at once.
    pub(crate) fn group(self) -> i64 {
        (BANKS * WORD_BYTES / self.lane_bytes()).min(WARP_LANES)
    }

    /// The words or sectors, of `unit` bytes, that a lane touches from `element` on.
    pub(crate) fn units(self, element: i64, unit: i64) -> std::ops::RangeInclusive<i128> {
        let (first, unit) = (i128::from(element) * i128::from(self.bytes), i128::from(unit));
        first.div_euclid(unit)..=(first + i128::from(self.lane_bytes()) - 1).div_euclid(unit)
    }
}

/// The busiest bank of a group.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Conflict {
    /// `None` if it depends on a param.
    pub(crate) bank: Option<i64>,
    /// Each word that is asked of it, after the first lane that asks. Their number is the degree.
    pub(crate) requests: Vec<(i64, i128)>,
    /// Each lane of the group, with its element.
    pub(crate) group: Vec<(i64, i64)>,
    /// The values of the further dims, and then of the symbols.
    pub(crate) instruction: Vec<i64>,
}

impl Conflict {
    /// The worst among lanes and their elements, in ascending order of lanes.
    pub(crate) fn among(lanes: &[(i64, i64)], widths: Widths) -> Conflict {
        let (mut worst, mut asked) = (Conflict::default(), Vec::new());
        for group in lanes.chunk_by(|a, b| a.0.div_euclid(widths.group()) == b.0.div_euclid(widths.group())) {
            asked.clear();
            for &(lane, element) in group {
                asked.extend(widths.units(element, WORD_BYTES).map(|word| (bank_of(word), word, lane)));
            }
            asked.sort_unstable();
            asked.dedup_by_key(|(_, word, _)| *word);
            for of_bank in asked.chunk_by(|a, b| a.0 == b.0) {
                if of_bank.len() > worst.degree() {
                    worst.group = group.to_vec();
                    worst.bank = Some(of_bank[0].0);
                    worst.requests = of_bank.iter().map(|&(_, word, lane)| (lane, word)).sorted().collect();
                }
            }
        }
        worst
    }

    /// 1 is no conflict, and 0 no access.
    pub(crate) fn degree(&self) -> usize {
        self.requests.len()
    }

    /// `lanes 0, 4, 8 and 12 ask bank 0 for 4 different words`
    pub(crate) fn culprits(&self) -> String {
        let lanes = self.requests.iter().map(|(lane, _)| *lane).collect_vec();
        let is_regular = lanes.iter().tuple_windows().map(|(a, b)| b - a).all_equal();
        let lanes = match &lanes[..] {
            [a, b, c, _, _, .., last] if is_regular => format!("{a}, {b}, {c}, ..., {last}"),
            [earlier @ .., last] => format!("{} and {last}", earlier.iter().format(", ")),
            [] => String::new(),
        };
        let bank = self.bank.map_or("one bank".to_owned(), |bank| format!("bank {bank}"));
        format!("lanes {lanes} ask {bank} for {} different words", self.degree())
    }
}

pub(crate) fn bank_of(word: i128) -> i64 {
    word.rem_euclid(BANKS.into()) as i64
}

/// The first of the worst conflicts of an access with a dim and one result.
pub(crate) fn worst_conflict(access: &Map, widths: Widths, solver: &Solver) -> Answer<Conflict> {
    let measure = |instruction: &Instruction<'_>| {
        let conflict = Conflict::among(instruction.lanes, widths);
        (conflict.degree(), Conflict { instruction: instruction.further.to_vec(), ..conflict })
    };
    // Moving all lanes by whole words only renames the banks.
    let (_, mut conflict) = worst(access, widths, WORD_BYTES, solver, measure)?;
    conflict.bank.take_if(|_| access.results().iter().any(Expr::has_params));
    Ok(conflict)
}

/// The degree of [`worst_conflict`].
pub fn conflict_degree(access: &Map, widths: Widths, solver: &Solver) -> Answer<usize> {
    Ok(worst_conflict(access, widths, solver)?.degree())
}

/// The most sectors of 32 bytes that one warp touches, in a buffer that starts with a sector.
pub(crate) fn most_sectors(access: &Map, widths: Widths, solver: &Solver) -> Answer<usize> {
    let measure = |instruction: &Instruction<'_>| {
        let sectors = instruction.lanes.iter().flat_map(|&(_, element)| widths.units(element, SECTOR_BYTES));
        (sectors.sorted_unstable().dedup().count(), ())
    };
    Ok(worst(access, widths, SECTOR_BYTES, solver, measure)?.0)
}

/// `measure` gives a cost, and what is to be kept with it. It must not change if all lanes move by `unit` bytes.
fn worst<T: Default>(
    access: &Map,
    widths: Widths,
    unit: i64,
    solver: &Solver,
    measure: impl Fn(&Instruction<'_>) -> (usize, T),
) -> Answer<(usize, T)> {
    let (mut worst, mut first) = ((0, T::default()), None);
    let has_open_ends = for_each_instruction(access, widths, unit, solver, &mut |instruction| {
        let measured = measure(instruction);
        first.get_or_insert(measured.0);
        if measured.0 > worst.0 {
            worst = measured;
        }
    })?;
    // With `.on([32, N])`, only the first instruction runs for every `N`.
    if has_open_ends && first != Some(worst.0) { Err(Unknown::Unbounded) } else { Ok(worst) }
}
