//! The encodings, and the conditions that Triton puts on their fields.

use std::fmt;
use std::sync::Arc;

use itertools::Itertools;

use super::bases::{Bases, is_zero};
use crate::solve::BitMatrix;

pub(super) const MAX_RANK: usize = 16;
/// Triton keeps sizes in 32 signed bits.
pub(super) const MAX_SIZE: i64 = 1 << 30;
const MAX_DEPTH: usize = 16;

/// One whose conditions hold.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Encoding {
    pub(super) scheme: Scheme,
    /// The bases of the block, in units of what one block holds. Empty for a single block.
    pub(super) blocks: Vec<Vec<i64>>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Scheme {
    Blocked(Blocked),
    Slice {
        dim: i64,
        parent: Arc<Encoding>,
    },
    Mma(Mma),
    Mfma(Mfma),
    DotOperand {
        operand: i64,
        parent: Arc<Encoding>,
        k_width: i64,
    },
    /// The bases of register, lane, warp and block.
    Linear([Vec<Vec<i64>>; 4]),
    SwizzledShared(SwizzledShared),
    NvmmaShared(NvmmaShared),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Blocked {
    pub(crate) size_per_thread: Vec<i64>,
    pub(crate) threads_per_warp: Vec<i64>,
    pub(crate) warps: Vec<i64>,
    pub(crate) order: Vec<i64>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Mma {
    /// 2 for Ampere's `mma.sync`, 3 for Hopper's `wgmma`.
    pub(crate) version: i64,
    pub(crate) minor_version: i64,
    pub(crate) warps: Vec<i64>,
    pub(crate) instruction: Vec<i64>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Mfma {
    pub(crate) version: i64,
    pub(crate) warps: Vec<i64>,
    pub(crate) instruction: Vec<i64>,
    pub(crate) is_transposed: bool,
    pub(crate) tiles_per_warp: Vec<i64>,
    pub(crate) element_bits: i64,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct SwizzledShared {
    pub(crate) vector: i64,
    pub(crate) per_phase: i64,
    pub(crate) max_phase: i64,
    pub(crate) order: Vec<i64>,
    /// `amd_rotating_shared`: the phases change their order each time that they have all been used.
    pub(crate) is_rotating: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct NvmmaShared {
    pub(crate) swizzle_bytes: i64,
    pub(crate) is_transposed: bool,
    pub(crate) element_bits: i64,
    pub(crate) is_fp4_padded: bool,
    /// Triton prints it unless it is 2.
    pub(crate) rank: i64,
}

/// Why there is no encoding, or no placement on some shape.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Fault {
    /// `field` is the one at fault, in Triton's spelling.
    Invalid { field: Option<&'static str>, message: String },
    /// Triton may well accept it.
    NotModelled(String),
}

type Checked = Result<(), Fault>;

fn require(holds: bool, field: &'static str, fault: impl FnOnce() -> String) -> Checked {
    if holds {
        Ok(())
    } else {
        Err(Fault::Invalid { field: Some(field), message: format!("`{field}` {}", fault()) })
    }
}

fn powers_of_two(field: &'static str, sizes: &[i64]) -> Checked {
    let verb = if sizes.len() == 1 { "is" } else { "holds" };
    sizes.iter().try_for_each(|size| {
        require(*size > 0 && size.count_ones() == 1, field, || {
            format!("{verb} {size}, which is no power of two")
        })?;
        require(*size <= MAX_SIZE, field, || format!("{verb} {size}, which does not fit in 32 signed bits"))
    })
}

fn one_of(field: &'static str, value: i64, allowed: &[i64]) -> Checked {
    require(allowed.contains(&value), field, || format!("is {value}, but has to be one of {allowed:?}"))
}

fn has_rank(field: &'static str, entries: &[i64], rank: usize) -> Checked {
    require(entries.len() == rank, field, || format!("is {entries:?}, but the encoding has rank {rank}"))
}

fn permutation(order: &[i64]) -> Checked {
    let is_one = !order.is_empty() && order.iter().copied().sorted().eq(0..order.len() as i64);
    require(is_one, "order", || format!("is {order:?}, but has to name each dim once, counting from 0"))
}

impl Encoding {
    pub(crate) fn new(scheme: Scheme, blocks: Vec<Vec<i64>>) -> Result<Encoding, Fault> {
        let encoding = Encoding { scheme, blocks };
        if encoding.rank() > MAX_RANK
            || std::iter::successors(Some(&encoding), |one| one.parent()).count() > MAX_DEPTH
        {
            return Err(Fault::NotModelled(format!(
                "it has more than {MAX_RANK} dims or {MAX_DEPTH} parents"
            )));
        }
        encoding.check_scheme()?;
        if !encoding.blocks.is_empty() {
            check_bases(&[("CGALayout", &encoding.blocks)], encoding.rank())?;
        }
        Ok(encoding)
    }

    pub(crate) fn rank(&self) -> usize {
        match &self.scheme {
            Scheme::Blocked(blocked) => blocked.size_per_thread.len(),
            Scheme::Slice { parent, .. } => parent.rank().saturating_sub(1),
            Scheme::Mma(Mma { warps, .. }) | Scheme::Mfma(Mfma { warps, .. }) => warps.len(),
            Scheme::DotOperand { parent, .. } => parent.rank(),
            Scheme::Linear(bases) => bases.iter().flatten().next().map_or(0, Vec::len),
            Scheme::SwizzledShared(shared) => shared.order.len(),
            Scheme::NvmmaShared(shared) => shared.rank.try_into().unwrap_or(0),
        }
    }

    pub(crate) fn is_shared(&self) -> bool {
        matches!(self.scheme, Scheme::SwizzledShared(_) | Scheme::NvmmaShared(_))
    }

    fn parent(&self) -> Option<&Encoding> {
        if let Scheme::Slice { parent, .. } | Scheme::DotOperand { parent, .. } = &self.scheme {
            Some(parent)
        } else {
            None
        }
    }

    fn check_scheme(&self) -> Checked {
        let rank = self.rank();
        let per_dim = |field, sizes| has_rank(field, sizes, rank).and_then(|()| powers_of_two(field, sizes));
        let matrices =
            || require(matches!(rank, 2 | 3), "warpsPerCTA", || "needs 2 entries, or 3 with a batch".into());
        match &self.scheme {
            Scheme::Blocked(blocked) => {
                per_dim("sizePerThread", &blocked.size_per_thread)?;
                per_dim("threadsPerWarp", &blocked.threads_per_warp)?;
                per_dim("warpsPerCTA", &blocked.warps)?;
                has_rank("order", &blocked.order, rank)?;
                permutation(&blocked.order)
            }
            Scheme::Slice { dim, parent } => {
                require(!parent.is_shared() && rank > 0, "parent", || {
                    "has to be distributed, with at least 2 dims".into()
                })?;
                require((0..=rank as i64).contains(dim), "dim", || {
                    format!("is {dim}, but the parent has {} dims", rank + 1)
                })
            }
            Scheme::Mma(mma) => {
                matrices()?;
                per_dim("warpsPerCTA", &mma.warps)?;
                let is_known = match (mma.version, &mma.instruction[..], rank) {
                    (2, [8 | 16, 8], 2) | (2, [1, 8 | 16, 8], 3) => true,
                    (3, [16, n, _], 2) => (8..=256).contains(n) && n.count_ones() == 1,
                    _ => false,
                };
                let what = || {
                    format!("version {} with the instruction {:?} is not known", mma.version, mma.instruction)
                };
                if is_known { Ok(()) } else { Err(Fault::NotModelled(what())) }
            }
            Scheme::Mfma(mfma) => {
                matrices()?;
                one_of("version", mfma.version, &[0, 1, 2, 3, 4])?;
                per_dim("warpsPerCTA", &mfma.warps)?;
                per_dim("tilesPerWarp", &mfma.tiles_per_warp)?;
                one_of("elementBitWidth", mfma.element_bits, &[32, 64])?;
                let is_valid =
                    matches!(mfma.instruction[..], [32, 32, ..] | [16, 16, ..] | [64, 4, ..] | [4, 64, ..]);
                require(is_valid, "instrShape", || {
                    "has to start with 32 x 32, 16 x 16, 64 x 4 or 4 x 64".into()
                })?;
                require(mfma.is_transposed || mfma.instruction[0] != 64, "isTransposed", || {
                    "has to be true for 64 x 4".into()
                })
            }
            Scheme::DotOperand { operand, parent, k_width } => {
                one_of("opIdx", *operand, &[0, 1])?;
                match &parent.scheme {
                    Scheme::Blocked(_) if rank >= 2 => {
                        require(*k_width == 0, "kWidth", || "has no meaning with a blocked parent".into())
                    }
                    Scheme::Mma(Mma { version: 3, .. }) if *operand == 1 => require(false, "opIdx", || {
                        "has to be 0: `wgmma` takes only its first operand from registers".into()
                    }),
                    Scheme::Mma(_) | Scheme::Mfma(_) => {
                        require(*k_width != 0, "kWidth", || "is needed with this parent".into())?;
                        powers_of_two("kWidth", &[*k_width])
                    }
                    _ => require(false, "parent", || {
                        "has to be a `blocked` matrix, `nvidia_mma` or `amd_mfma`".into()
                    }),
                }
            }
            Scheme::Linear([register, lane, warp, block]) => {
                if rank == 0 {
                    return Err(Fault::NotModelled("it has no basis that tells its rank".into()));
                }
                check_bases(&[("register", register), ("lane", lane), ("warp", warp), ("block", block)], rank)
            }
            Scheme::SwizzledShared(shared) => {
                permutation(&shared.order)?;
                powers_of_two("vec", &[shared.vector])?;
                powers_of_two("perPhase", &[shared.per_phase])?;
                powers_of_two("maxPhase", &[shared.max_phase])
            }
            Scheme::NvmmaShared(shared) => {
                one_of("swizzlingByteWidth", shared.swizzle_bytes, &[0, 32, 64, 128])?;
                require(shared.rank >= 1, "rank", || "has to be at least 1".into())?;
                require(shared.element_bits > 0, "elementBitWidth", || "has to be at least 1".into())?;
                let is_known = matches!(shared.element_bits, 8 | 16 | 32 | 64);
                if is_known {
                    Ok(())
                } else {
                    Err(Fault::NotModelled(format!("elements of {} bits are not known", shared.element_bits)))
                }
            }
        }
    }
}

/// Apart from zeros, the bases have to be the bits of the indices, each once.
fn check_bases(fields: &[(&'static str, &Vec<Vec<i64>>)], rank: usize) -> Checked {
    let mut seen = Vec::new();
    for &(field, bases) in fields {
        require(bases.len() <= 30, field, || "has more than 30 bases".into())?;
        for image in bases {
            require(image.len() == rank, field, || {
                format!("has the basis {image:?}, but the encoding has rank {rank}")
            })?;
            if is_zero(image) {
                continue;
            }
            let moves = image.iter().copied().filter(|index| *index != 0).collect_vec();
            require(moves.len() == 1, field, || {
                format!("has the basis {image:?}, which moves along more than one dim")
            })?;
            powers_of_two(field, &moves)?;
            require(!seen.contains(image), field, || format!("repeats the basis {image:?}"))?;
            seen.push(image.clone());
        }
    }
    let bits = Bases::listed([seen.clone(), Vec::new(), Vec::new(), Vec::new()], rank).bits;
    let matrix = BitMatrix::from_bases(&seen.into_iter().map(|image| vec![image]).collect_vec(), &bits);
    if matrix.is_some_and(|matrix| matrix.is_surjective()) {
        return Ok(());
    }
    let shape = bits.iter().map(|bits| 1i64 << bits).join(" x ");
    Err(Fault::Invalid {
        field: None,
        message: format!("the bases span {shape} elements, but leave some of them to nobody"),
    })
}

/// As Triton prints it, with parents written out.
impl fmt::Display for Encoding {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let unless =
            |is_default: bool, text: String| if is_default { String::new() } else { format!(", {text}") };
        let blocks = unless(self.blocks.is_empty(), format!("CGALayout = {:?}", self.blocks));
        let (name, fields) = match &self.scheme {
            Scheme::Blocked(Blocked { size_per_thread, threads_per_warp, warps, order }) => (
                "blocked",
                format!(
                    "sizePerThread = {size_per_thread:?}, threadsPerWarp = {threads_per_warp:?}, warpsPerCTA = {warps:?}, order = {order:?}{blocks}"
                ),
            ),
            Scheme::Slice { dim, parent } => ("slice", format!("dim = {dim}, parent = {parent}")),
            Scheme::Mma(Mma { version, minor_version, warps, instruction }) => (
                "nvidia_mma",
                format!(
                    "versionMajor = {version}, versionMinor = {minor_version}, warpsPerCTA = {warps:?}{blocks}, instrShape = {instruction:?}"
                ),
            ),
            Scheme::Mfma(Mfma {
                version,
                warps,
                instruction,
                is_transposed,
                tiles_per_warp,
                element_bits,
            }) => {
                let tiles = unless(
                    tiles_per_warp.iter().all(|tiles| *tiles == 1),
                    format!("tilesPerWarp = {tiles_per_warp:?}"),
                );
                let bits = unless(*element_bits == 32, format!("elementBitWidth = {element_bits}"));
                let first =
                    format!("version = {version}, warpsPerCTA = {warps:?}, instrShape = {instruction:?}");
                ("amd_mfma", format!("{first}, isTransposed = {is_transposed}{blocks}{tiles}{bits}"))
            }
            Scheme::DotOperand { operand, parent, k_width } => (
                "dot_op",
                format!(
                    "opIdx = {operand}, parent = {parent}{}",
                    unless(*k_width == 0, format!("kWidth = {k_width}"))
                ),
            ),
            Scheme::Linear([register, lane, warp, block]) => (
                "linear",
                format!("register = {register:?}, lane = {lane:?}, warp = {warp:?}, block = {block:?}"),
            ),
            Scheme::SwizzledShared(SwizzledShared { vector, per_phase, max_phase, order, is_rotating }) => (
                if *is_rotating { "amd_rotating_shared" } else { "swizzled_shared" },
                format!(
                    "vec = {vector}, perPhase = {per_phase}, maxPhase = {max_phase}, order = {order:?}{blocks}"
                ),
            ),
            Scheme::NvmmaShared(NvmmaShared {
                swizzle_bytes,
                is_transposed,
                element_bits,
                is_fp4_padded,
                rank,
            }) => {
                let (padded, rank) = (
                    unless(!is_fp4_padded, "fp4Padded = true".into()),
                    unless(*rank == 2, format!("rank = {rank}")),
                );
                let first = format!("swizzlingByteWidth = {swizzle_bytes}, transposed = {is_transposed}");
                ("nvmma_shared", format!("{first}, elementBitWidth = {element_bits}{padded}{rank}{blocks}"))
            }
        };
        write!(f, "#ttg.{name}<{{{fields}}}>")
    }
}
