//! The sizes of inputs and outputs: what Halide calls them while it compiles, and what is known of them.
//!
//! Halide compiles a pipeline before it sees any buffer, so `src.width()` is the param `src.dim(0).extent()`. A *shape*
//! gives it a value for the run. A *constraint*, such as `set_bounds(0, 3)`, gives it one while compiling too. An
//! *estimate* serves for costs alone.

use itertools::iproduct;

use super::index::{Index, Region};
use super::{Buffer, Extent, MAX_DIMENSIONS, Pipeline};
use crate::affine::{Expr, Param, params_in};

/// One of the three numbers that describe a dimension of a buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum Measure {
    Min,
    Extent,
    Stride,
}

impl Measure {
    /// The param for one dimension of the buffer that has, or will have, that name.
    pub(crate) fn of(self, buffer: &str, dimension: usize) -> Param {
        let name = |part| format!("{buffer}.dim({dimension}).{part}()");
        match self {
            Measure::Min => Param::signed(name("min")),
            Measure::Extent => Param::new(name("extent")),
            Measure::Stride => Param::signed(name("stride")),
        }
    }
}

impl Pipeline {
    pub(crate) fn measure(&self, buffer: Buffer, dimension: usize, measure: Measure) -> Param {
        measure.of(self.name(buffer), dimension)
    }

    /// What the param measures, unless it is one of the user's own.
    pub(crate) fn measure_of(&self, param: &Param) -> Option<(Buffer, usize, Measure)> {
        let buffers =
            (0..self.inputs.len()).map(Buffer::Input).chain((0..self.funcs.len()).map(Buffer::Func));
        let likely = buffers.filter(|buffer| param.name().starts_with(&**self.name(*buffer)));
        iproduct!(likely, 0..MAX_DIMENSIONS, [Measure::Min, Measure::Extent, Measure::Stride])
            .find(|(buffer, dimension, measure)| self.measure(*buffer, *dimension, *measure) == *param)
    }

    /// Halide's `set_min`, `set_extent` and `set_stride`. A value that is the measure itself lifts the constraint.
    pub(crate) fn constrain(&mut self, buffer: Buffer, dimension: usize, measure: Measure, value: Expr) {
        self.constrain_param(self.measure(buffer, dimension, measure), value);
    }

    pub(crate) fn constrain_param(&mut self, param: Param, value: Expr) {
        self.constraints.retain(|(own, _)| *own != param);
        if value != Expr::Param(param.clone()) {
            self.constraints.push((param, value));
        }
    }

    pub(super) fn constraint(&self, param: &Param) -> Option<&Expr> {
        self.constraints.iter().find(|(own, _)| own == param).map(|(_, value)| value)
    }

    /// The constraints that give a measure in terms of itself, as `set_extent(extent() / 8 * 8)` does, each as two conditions.
    pub(super) fn multiples(&self) -> impl Iterator<Item = Index> {
        let own = self.constraints.iter().filter(|(param, value)| params_in([value]).contains(param));
        own.map(|(param, value)| Index::param(param.clone()) - Index::from_expr(value))
            .flat_map(|gap| [-&gap, gap])
    }

    pub(crate) fn estimate(&mut self, buffer: Buffer, dimension: usize, extent: Extent) {
        for (measure, value) in [(Measure::Min, extent.min), (Measure::Extent, extent.extent)] {
            if let Some(value) = value.as_const() {
                self.estimate_param(self.measure(buffer, dimension, measure), value);
            }
        }
    }

    pub(crate) fn estimate_param(&mut self, param: Param, value: i64) {
        self.estimates.insert(param, value);
    }

    pub(crate) fn stride(&self, buffer: Buffer, dimension: usize) -> Expr {
        Expr::Param(self.measure(buffer, dimension, Measure::Stride))
    }

    /// One dimension as Halide sees it while compiling: unknown, whatever the shape is.
    pub(crate) fn unsized_extent(&self, buffer: Buffer, dimension: usize) -> Extent {
        let [min, extent] =
            [Measure::Min, Measure::Extent].map(|own| Expr::Param(self.measure(buffer, dimension, own)));
        Extent { min, extent }
    }

    /// One dimension of an input or output. With no shape it starts at 0, and its extent is a param.
    pub fn extent(&self, buffer: Buffer, dimension: usize) -> Extent {
        let given = self.shape(buffer).and_then(|shape| shape.get(dimension)).cloned();
        given.unwrap_or_else(|| Extent { min: Expr::Const(0), ..self.unsized_extent(buffer, dimension) })
    }

    pub(super) fn unsized_region(&self, buffer: Buffer) -> Region {
        let dimensions = 0..self.dimensions(buffer).unwrap_or(0);
        dimensions.map(|dimension| self.unsized_extent(buffer, dimension).interval()).collect()
    }
}
