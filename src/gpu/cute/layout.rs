//! Modes and layouts: their parts, their maps, and how CuTe prints them.

use std::fmt::{self, Display, Formatter};

use itertools::Itertools;

use super::Swizzle;
use super::sizes::product;
use crate::affine::{self, Expr, Map, Range, Space};

const MAX_LEAVES: usize = 256;
const MAX_DEPTH: usize = 32;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Mode {
    Leaf(Leaf),
    /// Never empty.
    Tuple(Vec<Mode>),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Leaf {
    pub(crate) size: Expr,
    pub(crate) stride: Expr,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct CuteLayout {
    /// With the offset that is added before it.
    pub(crate) swizzle: Option<(Swizzle, Expr)>,
    pub(crate) mode: Mode,
}

impl Leaf {
    pub(super) fn new(size: impl Into<Expr>, stride: impl Into<Expr>) -> Leaf {
        Leaf { size: size.into(), stride: stride.into() }
    }

    /// The stride of a mode that would continue this one.
    pub(super) fn reach(&self) -> affine::Result<Expr> {
        product([&self.size, &self.stride])
    }
}

impl Mode {
    pub(crate) fn leaf(size: impl Into<Expr>, stride: impl Into<Expr>) -> Mode {
        Mode::Leaf(Leaf::new(size, stride))
    }

    /// A tuple only if there are two leaves or more. No leaves are `1:0`.
    pub(super) fn flat(leaves: Vec<Leaf>) -> Mode {
        match <[Leaf; 1]>::try_from(leaves) {
            Ok([only]) => Mode::Leaf(only),
            Err(leaves) if leaves.is_empty() => Mode::leaf(1, 0),
            Err(leaves) => Mode::Tuple(leaves.into_iter().map(Mode::Leaf).collect()),
        }
    }

    /// The top-level modes. A leaf is its own only one.
    pub(crate) fn modes(&self) -> &[Mode] {
        if let Mode::Tuple(modes) = self { modes } else { std::slice::from_ref(self) }
    }

    pub(super) fn leaves(&self) -> Vec<Leaf> {
        match self {
            Mode::Leaf(leaf) => vec![leaf.clone()],
            Mode::Tuple(modes) => modes.iter().flat_map(Mode::leaves).collect(),
        }
    }

    /// The same tuples around other leaves.
    pub(crate) fn replace_leaves<E>(
        &self,
        new: &mut impl FnMut(&Leaf) -> Result<Mode, E>,
    ) -> Result<Mode, E> {
        match self {
            Mode::Leaf(leaf) => new(leaf),
            Mode::Tuple(modes) => {
                modes.iter().map(|mode| mode.replace_leaves(new)).try_collect().map(Mode::Tuple)
            }
        }
    }

    pub(crate) fn size(&self) -> affine::Result<Expr> {
        product(self.leaves().iter().map(|leaf| &leaf.size))
    }

    fn depth(&self) -> usize {
        if let Mode::Tuple(modes) = self { 1 + modes.iter().map(Mode::depth).max().unwrap_or(0) } else { 0 }
    }

    /// The offset of an index. As in CuTe, the last leaf goes on without end.
    pub(super) fn offset_of(&self, index: &Expr) -> affine::Result<Expr> {
        let (mut offset, mut below) = (Expr::Const(0), Expr::Const(1));
        let leaves = self.leaves();
        for (position, Leaf { size, stride }) in leaves.iter().enumerate() {
            let digit = index.floordiv(&below)?;
            let digit = if position + 1 < leaves.len() { digit.modulo(size)? } else { digit };
            offset = offset.plus(digit.times(stride)?)?;
            below = product([&below, size])?;
        }
        Ok(offset)
    }

    /// With a dim for each top-level mode.
    pub(super) fn to_map(&self) -> affine::Result<Map> {
        let (mut offset, mut shape) = (Expr::Const(0), Vec::new());
        for (dim, mode) in self.modes().iter().enumerate() {
            for term in mode.offset_of(&Expr::dim(dim))?.terms() {
                offset = offset.plus(term)?;
            }
            shape.push(Range::new(0, mode.size()?));
        }
        Map::new(Space::new(shape.len(), 0)?, vec![offset])?.on_shape(&shape)
    }

    fn write_half(&self, half: fn(&Leaf) -> &Expr, f: &mut Formatter) -> fmt::Result {
        match self {
            Mode::Leaf(leaf) => half(leaf).fmt(f),
            Mode::Tuple(modes) => {
                write!(
                    f,
                    "({})",
                    modes.iter().map(|mode| fmt::from_fn(|f| mode.write_half(half, f))).format(",")
                )
            }
        }
    }
}

impl CuteLayout {
    pub(crate) fn plain(mode: Mode) -> CuteLayout {
        CuteLayout { swizzle: None, mode }
    }

    /// The same swizzle over another mode.
    pub(crate) fn with_mode(&self, mode: Mode) -> CuteLayout {
        CuteLayout { swizzle: self.swizzle.clone(), mode }
    }

    /// It has a dim for each top-level mode, and the shape as its domain.
    pub(crate) fn to_map(&self) -> affine::Result<Map> {
        if self.mode.depth() > MAX_DEPTH {
            return Err(affine::Error::Limit { what: "levels in a layout", most: MAX_DEPTH });
        }
        if self.mode.leaves().len() > MAX_LEAVES {
            return Err(affine::Error::Limit { what: "modes in a layout", most: MAX_LEAVES });
        }
        let map = self.mode.to_map()?;
        let Some((swizzle, offset)) = &self.swizzle else { return Ok(map) };
        map.with_results(
            map.results().iter().map(|result| swizzle.of_expr(&result.plus(offset)?)).try_collect()?,
        )
    }
}

/// `M * N:1` would read as a product with the layout `N:1`.
fn bracketed(number: &Expr) -> impl Display {
    fmt::from_fn(move |f| if let Expr::Binary(_) = number { write!(f, "({number})") } else { number.fmt(f) })
}

impl Display for Leaf {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        write!(f, "{}:{}", bracketed(&self.size), bracketed(&self.stride))
    }
}

impl Display for Mode {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        if let Mode::Leaf(leaf) = self {
            return leaf.fmt(f);
        }
        self.write_half(|leaf| &leaf.size, f)?;
        f.write_str(":")?;
        self.write_half(|leaf| &leaf.stride, f)
    }
}

impl Display for CuteLayout {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        if let Some((swizzle, offset)) = &self.swizzle {
            write!(f, "{swizzle} o {} o ", bracketed(offset))?;
        }
        self.mode.fmt(f)
    }
}
