//! `linalg.pack` and `unpack`, `tensor.pad` and `concat`.

use itertools::Itertools;

use super::parts::{IndexOperand, indices};
use crate::syntax::mlir_file::ids::ValueId;
use crate::syntax::mlir_file::lexer::Token;
use crate::syntax::mlir_file::reading::Reading;

/// How a packed tensor's dimensions come from those of the plain one.
#[derive(Debug)]
pub(crate) struct Packing {
    /// For each of the packed tensor's first dimensions, the plain one whose tiles it counts.
    pub(crate) outer: Vec<usize>,
    /// For each of its last dimensions, the plain one that is cut, and the size of a tile.
    pub(crate) tiles: Vec<(usize, IndexOperand)>,
    pub(crate) padding: Option<ValueId>,
}

impl Reading<'_> {
    /// `rank` is that of the plain tensor.
    pub(crate) fn packing(&self, rank: usize) -> Option<Packing> {
        let dims = |key| -> Option<Vec<usize>> {
            let listed = self.attribute(key).map_or(Some(Vec::new()), |list| list.integers())?;
            let dims: Vec<_> = listed
                .into_iter()
                .map(|dim| usize::try_from(dim).ok().filter(|&dim| dim < rank))
                .collect::<Option<_>>()?;
            dims.iter().all_unique().then_some(dims)
        };
        let (sizes, padding);
        if self.is_generic() {
            padding = self
                .segments()
                .and_then(|segments| segments.get(2)?.first().copied())
                .filter(|_| !self.name().ends_with("unpack"));
            sizes = self
                .mixed("static_inner_tiles", &mut self.operands.get(2 + usize::from(padding.is_some())..)?)?;
        } else {
            padding = self.rest().after("padding_value").and_then(|rest| rest.inside().values().next());
            sizes = indices(self.attribute("inner_tiles")?.inside())?;
        }
        let (cut, order) = (dims("inner_dims_pos")?, dims("outer_dims_perm")?);
        let outer = if order.is_empty() { (0..rank).collect() } else { order };
        (outer.len() == rank && cut.len() == sizes.len()).then(|| Packing {
            outer,
            tiles: cut.into_iter().zip(sizes).collect(),
            padding,
        })
    }

    /// The operand that an op of the flow `Destination` writes to. `linalg.pack` names it last, after `into`.
    pub(crate) fn destination(&self) -> Option<ValueId> {
        let written = self.clause().after("into").and_then(|rest| rest.first()?.value);
        written.or(self.operands.get(1).copied())
    }

    /// The `low` and the `high` of `tensor.pad`.
    pub(crate) fn padding(&self) -> Option<[Vec<IndexOperand>; 2]> {
        if self.is_generic() {
            let mut operands = self.operands.get(1..)?;
            return Some([
                self.mixed("static_low", &mut operands)?,
                self.mixed("static_high", &mut operands)?,
            ]);
        }
        Some([indices(self.rest().after("low")?.inside())?, indices(self.rest().after("high")?.inside())?])
    }

    /// The dimension along which `tensor.concat` joins.
    pub(crate) fn concatenated_dim(&self) -> Option<usize> {
        let dim = if self.is_generic() {
            self.attribute("dim")?
        } else {
            self.rest().groups(Token::OpenParen).next()?
        };
        usize::try_from(dim.integer()?).ok()
    }
}
