//! CuTe's algebra, as free functions.

use itertools::Itertools;

use super::arguments::{FromValue, MethodCall, NoValue, broken, unfit};
use super::{MethodGroup, Receiver, method};
use crate::affine::{Constraint, Expr, Set, Space};
use crate::gpu::cute::Grouping::{Flat, Logical, Tiled, Zipped};
use crate::gpu::cute::Tiling::{Divide, Product};
use crate::gpu::cute::{Algebra, Claim, CuteLayout, Grouping, Mode, NoLayout, Tiler, Tiling, layout_of};
use crate::semantics::affine_file::evaluator::mismatch;
use crate::semantics::affine_file::gpu::no_layout;
use crate::semantics::affine_file::value::Value;
use crate::semantics::diagnostic::{Code, Diagnostic, Severity};
use crate::semantics::literal::Stop;
use crate::syntax::affine_file::Node;

#[rustfmt::skip]
pub(super) const ALGEBRA: MethodGroup = MethodGroup {
    title: "CuTe's algebra",
    receiver: Receiver::Nothing,
    sees_structure: false,
    methods: &[
        method("size", &["layout"], "integer", "The number of coordinates of a [CuTe layout](gpu.md).",
            |c| Ok(layout(c, 0)?.mode.size()?.into())),
        method("cosize", &["layout"], "integer", "One more than the greatest offset, with strides counted as positive.", cosize),
        method("coalesce", &["layout"], "layout", "The same function of one index, with the fewest modes.",
            |c| under_swizzle(c, |algebra, mode| algebra.coalesce(mode))),
        method("composition", &["layout, tiler"], "layout",
            "Applies `tiler` first, then `layout`. A tiler is a layout, an integer `n` for `n:1`, or a list with a tiler or `_` for each mode.",
            |c| { let tiler = c.get(1)?; under_swizzle(c, |algebra, mode| algebra.composition(mode, &tiler)) }),
        method("complement", &["layout", "layout, size"], "layout",
            "The layout that fills the gaps of this one, and repeats it up to `size` or to its cosize.",
            |c| { let size = c.optional::<Size>(1)?.map(|size| size.0); unswizzled(c, |algebra, mode| algebra.complement(mode, size)) }),
        method("right_inverse", &["layout"], "layout", "The index of each offset 0, 1, 2, ..., as far as the layout reaches them without a gap.",
            |c| unswizzled(c, |algebra, mode| algebra.right_inverse(mode))),
        method("left_inverse", &["layout"], "layout", "A layout that takes each offset back to its index.",
            |c| unswizzled(c, |algebra, mode| algebra.left_inverse(mode))),
        method("logical_divide", &["layout, tiler"], "layout", "Splits into a tile and the rest: `((a,A),(b,B))` for a tiler of two modes.",
            |c| tile(c, Divide, Logical)),
        method("zipped_divide", &["layout, tiler"], "layout", "`logical_divide`, grouped as `((a,b),(A,B))`.", |c| tile(c, Divide, Zipped)),
        method("tiled_divide", &["layout, tiler"], "layout", "`logical_divide`, grouped as `((a,b),A,B)`.", |c| tile(c, Divide, Tiled)),
        method("flat_divide", &["layout, tiler"], "layout", "`logical_divide`, grouped as `(a,b,A,B)`.", |c| tile(c, Divide, Flat)),
        method("logical_product", &["block, tiler"], "layout", "The block, and its repetitions as the tiler arranges them.",
            |c| tile(c, Product, Logical)),
        method("zipped_product", &["block, tiler"], "layout", "`logical_product`, grouped as `((a,b),(A,B))`.", |c| tile(c, Product, Zipped)),
        method("tiled_product", &["block, tiler"], "layout", "`logical_product`, grouped as `((a,b),A,B)`.", |c| tile(c, Product, Tiled)),
        method("flat_product", &["block, tiler"], "layout", "`logical_product`, grouped as `(a,b,A,B)`.", |c| tile(c, Product, Flat)),
        method("blocked_product", &["block, tiles"], "layout", "Whole blocks side by side: `((a,A),(b,B))`.", |c| by_rank(c, false)),
        method("raked_product", &["block, tiles"], "layout", "The blocks interleaved: `((A,a),(B,b))`.", |c| by_rank(c, true)),
        method("tile_to_shape", &["block, shape", "block, shape, order"], "layout",
            "Repeats the block until it fills the shape: along the first mode first, or along the one with the least number in `order`.",
            tile_to_shape),
    ],
};

/// A layout, or a map that is proved to be one.
fn layout(call: &MethodCall<'_>, index: usize) -> Result<CuteLayout, NoValue> {
    match call.arguments.get(index).zip(call.nodes.get(index)) {
        Some((Value::Layout(value), _)) => Ok(value.layout.clone()),
        Some((Value::Map(map), _)) => {
            let found = call.evaluator.ask_in_full(|solver| Ok(layout_of(map, solver))).ok().flatten();
            found.ok_or_else(|| {
                broken(
                    Some(index),
                    "no layout was found that is this map; it needs one result and a shape from `.on(...)`",
                )
            })
        }
        Some((other, node)) => Err(mismatch(node, "a layout, such as `(4,8):(8,1)`", other).into()),
        None => Err(broken(None, "an argument is missing")),
    }
}

fn mode(call: &MethodCall<'_>, index: usize) -> Result<Mode, NoValue> {
    match layout(call, index)? {
        CuteLayout { swizzle: None, mode } => Ok(mode),
        _ => Err(broken(
            Some(index),
            "this has to be a layout without a swizzle; as a map, a swizzled one has `compose` and `inverse`",
        )),
    }
}

/// Works something out, and warns if it is not what its name says.
fn checked(
    call: &MethodCall<'_>,
    work: impl FnOnce(&Algebra<'_>) -> Result<Value, NoLayout>,
) -> Result<Value, NoValue> {
    let is_proved = |fact: &Constraint| {
        call.evaluator.ask(|solver| solver.implies(&Set::universe(Space::default()), fact)) == Ok(true)
    };
    let algebra = Algebra::new(&is_proved);
    let value = match work(&algebra) {
        Ok(value) => value,
        Err(reason) => return Ok(no_layout(reason, call.span)?),
    };
    algebra.into_claims().iter().any(|claim| warns(call, claim));
    Ok(value)
}

fn warns(call: &MethodCall<'_>, claim: &Claim) -> bool {
    let Ok(Some(message)) = call.evaluator.ask(|solver| claim.refutation(solver)) else { return false };
    call.evaluator.note(Diagnostic {
        severity: Severity::Warning,
        ..Diagnostic::new(Code::BadLayout, call.span, message)
    });
    true
}

/// As in CuTe, the swizzle of the first argument stays in front of the result.
fn under_swizzle(
    call: &MethodCall<'_>,
    work: impl FnOnce(&Algebra<'_>, &Mode) -> Result<Mode, NoLayout>,
) -> Result<Value, NoValue> {
    let first = layout(call, 0)?;
    checked(call, |algebra| Ok(Value::layout(first.with_mode(work(algebra, &first.mode)?))?))
}

fn unswizzled(
    call: &MethodCall<'_>,
    work: impl FnOnce(&Algebra<'_>, &Mode) -> Result<Mode, NoLayout>,
) -> Result<Value, NoValue> {
    let first = mode(call, 0)?;
    checked(call, |algebra| Ok(Value::layout(CuteLayout::plain(work(algebra, &first)?))?))
}

fn cosize(call: &MethodCall<'_>) -> Result<Value, NoValue> {
    let layout = layout(call, 0)?;
    let value = checked(call, |algebra| Ok(algebra.cosize(&layout.mode)?.into()))?;
    if let (Value::Expr(cosize), Some(_)) = (&value, &layout.swizzle) {
        warns(call, &Claim::Cosize { cosize: cosize.clone(), layout });
    }
    Ok(value)
}

fn tile(call: &MethodCall<'_>, tiling: Tiling, grouping: Grouping) -> Result<Value, NoValue> {
    let tiler = call.get(1)?;
    under_swizzle(call, |algebra, mode| algebra.tile(tiling, grouping, mode, &tiler))
}

fn by_rank(call: &MethodCall<'_>, is_raked: bool) -> Result<Value, NoValue> {
    let tiles = mode(call, 1)?;
    under_swizzle(call, |algebra, block| algebra.product_by_rank(block, &tiles, is_raked))
}

fn tile_to_shape(call: &MethodCall<'_>) -> Result<Value, NoValue> {
    let shape = call.one_or_many::<Size>(1)?.into_iter().map(|size| size.0).collect_vec();
    let order: Vec<i64> = call.optional(2)?.unwrap_or_else(|| (0..shape.len() as i64).collect());
    if order.len() != shape.len() || !order.iter().all_unique() {
        return Err(broken(Some(2), "the order needs a different number for each size of the shape"));
    }
    under_swizzle(call, |algebra, block| algebra.tile_to_shape(block, &shape, &order))
}

pub(super) struct Size(pub(super) Expr);

impl FromValue for Size {
    const NOUN: &'static str = "a size of at least 1";
    const LIST: &'static str = "a list of sizes, such as `[128, 64]`";

    fn of(value: &Value) -> Option<Size> {
        Expr::of(value)
            .filter(|size| size.is_fixed() && size.as_const().is_none_or(|size| size > 0))
            .map(Size)
    }

    fn read(value: &Value, node: Node<'_>) -> Result<Size, NoValue> {
        Size::of(value).ok_or_else(|| match value {
            Value::Expr(Expr::Const(number)) => {
                Stop::new(Code::Type, node.span(), format!("expected {}, but this is `{number}`", Self::NOUN))
                    .into()
            }
            _ => unfit(value, node, Self::NOUN),
        })
    }
}

impl FromValue for Tiler {
    const NOUN: &'static str = "a tiler: a layout without a swizzle, a size, or a list of tilers";

    fn of(value: &Value) -> Option<Tiler> {
        match value {
            Value::Layout(value) if value.layout.swizzle.is_none() => {
                Some(Tiler::Whole(value.layout.mode.clone()))
            }
            Value::Blank => Some(Tiler::Skip),
            _ => Size::of(value).map(|size| Tiler::Whole(Mode::leaf(size.0, 1))),
        }
    }

    fn read(value: &Value, node: Node<'_>) -> Result<Tiler, NoValue> {
        match value {
            Value::List(list) if !list.items.is_empty() => Vec::read(value, node).map(Tiler::ByMode),
            Value::Unknown(_) => Err(NoValue::Unknown(value.clone())),
            _ => Tiler::of(value).ok_or_else(|| mismatch(node, Self::NOUN, value).into()),
        }
    }
}
