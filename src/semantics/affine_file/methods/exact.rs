//! The methods beyond MLIR's: domains, exact answers and structure.

use std::sync::Arc;

use super::arguments::{FromValue, MethodCall, NoValue, broken};
use super::halide::known;
use super::{MethodGroup, Receiver, give, method};
use crate::affine::{self, Expr, Map, Op, Range, Set, counted};
use crate::hash::{Structural, structural_hash, structurally_equal};
use crate::semantics::affine_file::value::Value;
use crate::semantics::halide::Object;
use crate::solve::{Answer, Unknown};

#[rustfmt::skip]
pub(super) const MAPS: MethodGroup = MethodGroup {
    title: "Exact answers about maps",
    receiver: Receiver::Map,
    sees_structure: false,
    methods: &[
        method("on", &["shape", "set"], "map",
            "The map restricted to a domain. A shape such as `[4, 1..N]` bounds the dims, and then the symbols if it goes on.",
            |c| match c.arguments.first() {
                Some(Value::Set(set)) => give(c.map()?.on_set(set)?),
                _ => give(c.map()?.on_shape(&c.get::<Vec<Range>>(0)?)?),
            }),
        method("domain", &[""], "set", "The set that `on` has restricted the map to.", |c| give(c.map()?.domain().clone())),
        method("simplify", &[""], "map",
            "The simplest equal map found: few divisions, then few operators, with a layout in its digits. It uses the domain.",
            |c| { let map = c.map()?; c.ask_in_full(|solver| Ok(solver.simplify(map))) }),
        method("counterexample", &["other"], "list",
            "A small point, dims then symbols, where the two maps differ; `none` if they are equal.",
            |c| {
                let (map, other) = (c.map()?, c.get::<Arc<Map>>(0)?);
                map.check_same_arity(&other)?;
                c.ask_in_full(|solver| solver.counterexample(map, &other))
            }),
        method("bounds", &[""], "shape", "The tight range of each result on the domain; `none` if that is empty.",
            |c| { let map = c.map()?; c.ask(|solver| solver.bounds(map)) }),
        method("isInjective", &[""], "condition", "Whether no two points of the domain share an image.",
            |c| { let map = c.map()?; c.ask(|solver| solver.is_injective(map)) }),
        method("collision", &[""], "list", "Two points that share an image; `none` if the map is injective.",
            |c| { let map = c.map()?; c.ask_in_full(|solver| Ok(solver.collision(map)?.map(|(a, b)| vec![a, b]))) }),
        method("maxCollisions", &[""], "integer",
            "The most points that share one image, on a bounded domain. For a map to banks, the degree of the conflict.",
            |c| { let map = c.map()?; c.ask(|solver| narrowed(solver.max_collisions(map)?)) }),
        method("isSurjective", &["shape"], "condition", "Whether the image is exactly this box.",
            |c| { let (map, shape) = (c.map()?, image(c)?); c.ask(|solver| solver.is_surjective(map, &shape)) }),
        method("isBijective", &["shape"], "condition", "Whether the map is injective, and its image is exactly this box.",
            |c| { let (map, shape) = (c.map()?, image(c)?); c.ask(|solver| solver.is_bijective(map, &shape)) }),
        method("inverse", &[""], "map",
            "A map that undoes this one on its image; `none` if it is not injective, `unknown` if no closed form is found.",
            |c| { let map = c.map()?; c.ask_in_full(|solver| solver.inverse(map)) }),
    ],
};

#[rustfmt::skip]
pub(super) const SETS: MethodGroup = MethodGroup {
    title: "Sets",
    receiver: Receiver::Set,
    sees_structure: false,
    methods: &[
        method("isEmpty", &[""], "condition", "Whether the set has no integer point.",
            |c| { let set = c.set()?; c.ask(|solver| solver.is_empty(set)) }),
        method("sample", &[""], "list", "A small point of the set, dims then symbols; `none` if it is empty.",
            |c| { let set = c.set()?; c.ask_in_full(|solver| solver.sample(set)) }),
        method("count", &[""], "integer", "The number of points; `none` if there is no end to them.",
            |c| { let set = c.set()?; c.ask(|solver| solver.count(set)?.map(narrowed).transpose()) }),
        method("intersect", &["other"], "set", "The points that are in both sets.",
            |c| give(c.set()?.intersect(&*c.get::<Arc<Set>>(0)?)?)),
        method("isSubsetOf", &["other"], "condition", "Whether every point of this set is in `other`.",
            |c| {
                let (set, other) = (c.set()?, c.get::<Arc<Set>>(0)?);
                set.check_same_space(&other)?;
                c.ask(|solver| solver.is_subset(set, &other))
            }),
        method("simplify", &[""], "set", "The same points, with simpler constraints and none that the others imply.",
            |c| { let set = c.set()?; c.ask_in_full(|solver| Ok(solver.simplify_set(set))) }),
    ],
};

#[rustfmt::skip]
pub(super) const STRUCTURE: MethodGroup = MethodGroup {
    title: "Structure",
    receiver: Receiver::Structure,
    sees_structure: true,
    methods: &[
        method("structuralHash", &["", "mapFreeVars"], "integer",
            "A hash of the folded tree, without the names of dims, symbols and loops. It is the same on every run. \
             With `true`, params and inputs count by order of first use, and not by identity.",
            |c| {
                let flag = c.optional(0)?.unwrap_or(false);
                if let Value::Object(object) = &c.receiver {
                    return known(object.structural_hash(flag)?);
                }
                with_structure(&c.receiver, None, |node| give(structural_hash(node, flag).cast_signed()))
            }),
        method("structurallyEqual", &["other", "other, mapFreeVars"], "condition",
            "Whether the folded trees are the same, apart from the names of dims, symbols and loops: MLIR's `==`. \
             With `true`, params and inputs count by order of first use, and not by identity.",
            |c| {
                let (other, flag) = (c.arguments.first().unwrap_or(&Value::None), c.optional(1)?.unwrap_or(false));
                match (&c.receiver, other) {
                    (Value::Object(_), Value::Map(_) | Value::Set(_)) | (Value::Map(_) | Value::Set(_), Value::Object(_)) => return give(false),
                    (Value::Object(own), _) => return known(own.structurally_equal(&c.get::<Object>(0)?, flag)?),
                    _ => {}
                }
                with_structure(&c.receiver, None, |a| with_structure(other, Some(0), |b| give(structurally_equal(a, b, flag))))
            }),
    ],
};

#[rustfmt::skip]
pub(super) const ARITHMETIC: MethodGroup = MethodGroup {
    title: "Arithmetic",
    receiver: Receiver::Nothing,
    sees_structure: false,
    methods: &[
        method("min", &["a, b, ..."], "expression", "The least of its operands.", |c| fold(c, Op::Min)),
        method("max", &["a, b, ..."], "expression", "The greatest of its operands.", |c| fold(c, Op::Max)),
        method("xor", &["a, b, ..."], "expression",
            "Bitwise exclusive or, for swizzles. Questions about it are decided on bounded domains.", |c| fold(c, Op::Xor)),
    ],
};

fn narrowed(count: u128) -> Answer<i64> {
    count.try_into().or(Err(Unknown::TooLarge))
}

/// The first argument, as a box for the receiver's results.
fn image(call: &MethodCall<'_>) -> Result<Vec<Range>, NoValue> {
    let (map, shape) = (call.map()?, call.get::<Vec<Range>>(0)?);
    if shape.len() != map.results().len() {
        let (given, has) = (counted(shape.len(), "range"), counted(map.results().len(), "result"));
        let message = format!("the shape has {given}, but the map has {has}; give one for each result");
        return Err(affine::Error::Arity(message).into());
    }
    let mut ends = shape.iter().flat_map(|range| range.start.iter().chain(&range.end));
    if ends.any(|end| end.has_dims() || end.symbols_needed() > map.symbols()) {
        return Err(broken(Some(0), "the ends of this shape can use only params and the map's symbols"));
    }
    Ok(shape)
}

fn with_structure(
    value: &Value,
    argument: Option<usize>,
    then: impl FnOnce(&dyn Structural) -> Result<Value, NoValue>,
) -> Result<Value, NoValue> {
    match value {
        Value::Map(map) => then(&**map),
        Value::Set(set) => then(&**set),
        other => Err(broken(
            argument,
            format!("expected a map, a set, a func or a schedule, but this is {}", other.kind()),
        )),
    }
}

fn fold(call: &MethodCall<'_>, op: Op) -> Result<Value, NoValue> {
    let mut result: Expr = call.get(0)?;
    for (value, node) in call.arguments.iter().zip(call.nodes).skip(1) {
        result = Expr::binary(op, result, Expr::read(value, node)?)?;
    }
    give(result)
}
