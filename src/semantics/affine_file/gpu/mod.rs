//! CuTe's layouts and Triton's encodings as values, and what accesses to memory cost.

mod accesses;
mod literals;
mod remedies;

use std::sync::Arc;

pub(crate) use accesses::WarpAccess;

use super::evaluator::{Evaluated, Evaluator};
use super::value::{LayoutValue, Value};
use crate::affine::{self, Expr, Map, Space};
use crate::gpu::cute::{CuteLayout, Mode, NoLayout};
use crate::semantics::diagnostic::{Code, Diagnostic};
use crate::semantics::literal::{Stop, at};
use crate::text::Span;

impl Value {
    pub(in crate::semantics::affine_file) fn layout(layout: CuteLayout) -> affine::Result<Value> {
        Ok(Value::Layout(Arc::new(LayoutValue { map: Arc::new(layout.to_map()?), layout })))
    }

    /// A layout as its map, and any other value as it is.
    pub(crate) fn without_layout(self) -> Value {
        if let Value::Layout(layout) = &self { Value::Map(layout.map.clone()) } else { self }
    }
}

impl Evaluator<'_> {
    /// Adds a finding that does not take the statement's value away.
    pub(super) fn note(&self, finding: Diagnostic) {
        let mut notes = self.notes.borrow_mut();
        if !notes.contains(&finding) {
            notes.push(finding);
        }
    }

    /// How two layouts differ.
    pub(super) fn layout_difference(&self, a: &CuteLayout, b: &CuteLayout) -> Option<String> {
        let Some([[own_sizes, Value::Map(a)], [sizes, Value::Map(b)]]) = comparable(a, b).ok()? else {
            return Some("the layouts have different numbers of modes".to_owned());
        };
        if own_sizes.to_string() != sizes.to_string() {
            return Some(format!("the left side has the sizes `{own_sizes}` and the right side `{sizes}`"));
        }
        self.difference(&a, &b)
    }
}

/// What stands for a result that CuTe does not give.
pub(super) fn no_layout(reason: NoLayout, span: Span) -> Evaluated {
    match reason {
        NoLayout::Broken(message) => Err(Stop::new(Code::BadLayout, span, message)),
        NoLayout::DependsOn(question) => {
            Ok(Value::unknown(format!("the layout depends on whether {question}; say which with `assume`")))
        }
        NoLayout::Arithmetic(error) => Err(at(span)(error)),
    }
}

/// Each layout as the sizes of its modes and a map, which are all equal if the layouts are. `None` if their ranks tell them apart.
/// Beside a layout of one mode, the other is read with one index.
pub(super) fn comparable(a: &CuteLayout, b: &CuteLayout) -> affine::Result<Option<[[Value; 2]; 2]>> {
    let ranks = [a, b].map(|layout| layout.mode.modes().len());
    if ranks[0] != ranks[1] && !ranks.contains(&1) {
        return Ok(None);
    }
    let side = |layout: &CuteLayout| {
        let by_one_index = || layout.with_mode(Mode::Tuple(vec![layout.mode.clone()]));
        let layout = if ranks[0] == ranks[1] { layout.clone() } else { by_one_index() };
        let sizes = layout.mode.modes().iter().map(Mode::size).collect::<affine::Result<Vec<_>>>()?;
        affine::Result::Ok([Value::from(sizes), layout.to_map()?.into()])
    };
    Ok(Some([side(a)?, side(b)?]))
}

/// From (thread, value) to the coordinates in a tile whose first dim runs fastest.
pub(super) fn on_tile(map: &Map, index: &Expr, shape: &[Expr]) -> affine::Result<Map> {
    let (mut rest, mut coordinates) = (index.clone(), Vec::new());
    for (position, extent) in shape.iter().enumerate() {
        coordinates.push(if position + 1 < shape.len() { rest.modulo(extent)? } else { rest.clone() });
        rest = rest.floordiv(extent)?;
    }
    let space = Space::named(&["thread", "value"], &map.space().own_symbol_names())?;
    let domain = map.domain().constraints().to_vec();
    Map::on_domain(affine::Set::new(space, domain)?, coordinates)
}
