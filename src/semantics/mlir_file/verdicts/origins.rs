//! Which allocations a memref may be part of.
//!
//! As in MLIR's affine passes, different arguments, allocations and globals are taken not to overlap. A memref that an
//! op makes from others in a way that is not followed, such as `arith.select %c, %a, %b`, may be part of any of theirs.

use rustc_hash::FxHashSet;

use super::leaves::{is_a_number, is_function_argument};
use crate::syntax::mlir_file::{Body, Kind, Token, ValueId};

/// The most values that the search for the origins of one memref looks at.
const MAX_VISITED: usize = 256;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Origin<'a> {
    /// An argument, an allocation, or the result of an op that takes no buffer.
    Value(ValueId),
    Global(&'a str),
    /// All of a block's dynamic shared memory.
    SharedMemory,
    /// The buffer of which IREE's subspans are parts, by its number.
    Binding(&'a str),
}

/// The origin that a value is by itself, if it is one.
pub(super) fn own_origin<'a>(body: &Body<'a>, value: ValueId) -> Option<Origin<'a>> {
    match body.defining_op(value) {
        Some(op) if body.kind(op) == Kind::Opaque && body.read(op).name() == "memref.get_global" => {
            body.symbol(op).map(Origin::Global)
        }
        Some(op) if body.kind(op) == Kind::Opaque && body.read(op).name() == "gpu.dynamic_shared_memory" => {
            Some(Origin::SharedMemory)
        }
        _ => sources(body, value).is_empty().then_some(Origin::Value(value)),
    }
}

/// `None` if there are too many to list.
pub(super) fn origins<'a>(body: &Body<'a>, value: ValueId) -> Option<Vec<Origin<'a>>> {
    let (mut pending, mut seen, mut found) = (vec![value], FxHashSet::from_iter([value]), Vec::new());
    while let Some(value) = pending.pop() {
        match own_origin(body, value) {
            Some(origin) => found.push(binding(body, value).unwrap_or(origin)),
            None => pending.extend(sources(body, value).into_iter().filter(|source| seen.insert(*source))),
        }
        if seen.len() > MAX_VISITED {
            return None;
        }
    }
    Some(found)
}

fn binding<'a>(body: &Body<'a>, value: ValueId) -> Option<Origin<'a>> {
    let reading = Some(body.read(body.defining_op(value)?))
        .filter(|own| own.name() == "hal.interface.binding.subspan")?;
    let mut after = reading.rest().words().iter().skip_while(|word| word.text != "binding");
    after.find(|word| word.token == Token::Integer).map(|number| Origin::Binding(number.text))
}

/// The buffers and pointers that go into the op that defines a value, or that its blocks end in.
pub(super) fn sources(body: &Body, value: ValueId) -> Vec<ValueId> {
    let Some(op) = body.owner(value).filter(|_| !is_function_argument(body, value)) else {
        return Vec::new();
    };
    if body.kind(op) == Kind::Allocate {
        return Vec::new();
    }
    let blocks = body.op(op).regions.iter().flat_map(|&region| &body.region(region).blocks);
    let ops = blocks.filter_map(|&block| body.block(block).last).chain([op]);
    let may_hold_memory = |operand: &ValueId| {
        body.type_of(*operand).is_some_and(|own| own.is_buffer() || own.text.contains("ptr"))
    };
    ops.flat_map(|op| body.operands(op))
        .filter(|&own| !is_a_number(body, own))
        .filter(may_hold_memory)
        .collect()
}

/// Who sees a buffer on a GPU.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Sharing {
    Thread,
    Block,
    /// The type names no memory space but the global one.
    Unmarked,
}

pub(super) fn sharing(body: &Body, buffer: ValueId) -> Sharing {
    let attribution = || {
        let owner = body.owner(buffer).filter(|_| body.defining_op(buffer).is_none())?;
        let reading = Some(body.read(owner)).filter(|own| matches!(own.name(), "gpu.func" | "gpu.launch"))?;
        let words = reading.rest().words();
        let before = &words[..words.iter().position(|word| word.value == Some(buffer))?];
        let clause = before
            .windows(2)
            .rfind(|pair| matches!([pair[0].text, pair[1].text], ["private" | "workgroup", "("]))?;
        Some(if clause[0].text == "private" { Sharing::Thread } else { Sharing::Block })
    };
    let text = body.type_of(buffer).map(|own| own.text).unwrap_or_default();
    // 3 and 5 are the numbers of these spaces in both NVVM and ROCDL.
    let is_in = |name: &str, number: &str| text.contains(name) || text.replace(": i32", "").ends_with(number);
    match () {
        () if is_in("<private>", ", 5>") => Sharing::Thread,
        () if is_in("<workgroup>", ", 3>") || text.contains("<Workgroup>") => Sharing::Block,
        () => attribution().unwrap_or(Sharing::Unmarked),
    }
}
