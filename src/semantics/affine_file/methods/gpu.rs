//! The methods about warps: banks, sectors, bases, and Triton's encodings on a shape.

use itertools::Itertools;

use super::arguments::{MethodCall, NoValue, broken};
use super::cute::Size;
use super::{MethodGroup, Receiver, give, method};
use crate::affine::{Map, counted};
use crate::gpu::banks::{Widths, conflict_degree, misplaced_lane, most_sectors};
use crate::semantics::affine_file::gpu::on_tile;
use crate::semantics::affine_file::value::Value;
use crate::semantics::triton::NoEncoding;
use crate::solve::{Answer, Solver, Unknown};

#[rustfmt::skip]
pub(super) const WARPS: MethodGroup = MethodGroup {
    title: "Maps on a GPU",
    receiver: Receiver::Map,
    sees_structure: false,
    methods: &[
        method("bankConflicts", &["bytes", "bytes, vector"], "integer",
            "The degree of the conflict in shared memory; 1 is none. The first dim is the lane, and the result is the element at which it \
             starts to move `vector` elements of `bytes` bytes. The answer is the worst over any further dims.",
            |c| cost(c, Widths::new, conflict_degree)),
        method("sectors", &["bytes", "bytes, vector"], "integer",
            "How many sectors of 32 bytes a warp touches in global memory, at worst. The map is read as for `bankConflicts`.",
            |c| cost(c, Widths::global, most_sectors)),
        method("bases", &[""], "list",
            "For each dim, the images of 1, 2, 4 and so on; `none` unless the map is linear over GF(2) on a shape of powers of two.",
            |c| { let map = c.map()?; c.ask(|solver| Ok(solver.bit_matrix(map)?.map(|matrix| matrix.bases()))) }),
        method("onTile", &["shape"], "map",
            "Reads a layout of (thread, value) as CuTe does: its result counts through a tile of this shape, down the first dim first. \
             The map gives the coordinates there, and its picture shows who holds what.",
            tile_coordinates),
    ],
};

#[rustfmt::skip]
pub(super) const ENCODINGS: MethodGroup = MethodGroup {
    title: "Triton's encodings",
    receiver: Receiver::Encoding,
    sees_structure: false,
    methods: &[
        method("on", &["shape"], "map",
            "The map to the indices of a tensor of this shape: from (register, lane, warp), or from (offset) for a shared encoding. \
             With several blocks, the block is a further dim.",
            placement),
    ],
};

fn cost(
    call: &MethodCall<'_>,
    widths: fn(i64, i64) -> Result<Widths, String>,
    count: fn(&Map, Widths, &Solver) -> Answer<usize>,
) -> Result<Value, NoValue> {
    let map = call.map()?;
    if map.dims() == 0 || map.results().len() != 1 {
        let (dims, results) = (counted(map.dims(), "dim"), counted(map.results().len(), "result"));
        return Err(broken(
            None,
            format!(
                "an access has the lane as its first dim and one result, the element; this map has {dims} and {results}"
            ),
        ));
    }
    if let Some(message) = misplaced_lane(map) {
        return Err(broken(None, message));
    }
    let widths =
        widths(call.get(0)?, call.optional(1)?.unwrap_or(1)).map_err(|message| broken(None, message))?;
    match call.evaluator.ask(|solver| count(map, widths, solver)) {
        Ok(0) => Err(broken(None, "the map's domain is empty, so no lane makes an access")),
        Err(Unknown::Symbolic) => {
            let names = map.params().iter().map(|param| format!("`{}`", param.name())).join(", ");
            Ok(Value::unknown(format!("it may depend on the value of {names}")))
        }
        answer => give(answer),
    }
}

fn tile_coordinates(call: &MethodCall<'_>) -> Result<Value, NoValue> {
    let (map, shape) = (call.map()?, call.get::<Vec<Size>>(0)?.into_iter().map(|size| size.0).collect_vec());
    match map.results() {
        [index] if map.dims() == 2 && !shape.is_empty() => give(on_tile(map, index, &shape)?),
        _ => Err(broken(None, "this needs a shape, and a map from two dims, thread and value, to one index")),
    }
}

fn placement(call: &MethodCall<'_>) -> Result<Value, NoValue> {
    let Value::Encoding(encoding) = &call.receiver else { return Err(broken(None, "expected an encoding")) };
    match encoding.on(&call.get::<Vec<i64>>(0)?) {
        Ok(placement) => give(placement.to_map()?),
        Err(fault) => {
            let place = call.nodes.get(0).map_or(call.span, |shape| shape.span());
            Ok(call.evaluator.no_encoding(&NoEncoding::of_fault(fault, place))?)
        }
    }
}
