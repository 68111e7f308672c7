//! Integer arithmetic: `arith` and `index`.

use super::kinds::Needs::{NoSign, NonNegative, Nothing, PowerOfTwoOrNonNegative};
use super::kinds::{Flow, Kind, Operator, Sign};
use super::row::{OpRow, binary, index, row};

#[rustfmt::skip]
pub(super) const ROWS: &[OpRow] = &[
    row("arith.constant index.constant", Kind::Constant, Flow::Fresh, ""),
    binary("arith.addi index.add", Operator::Add, Nothing, "`a + b`."),
    binary("arith.subi index.sub", Operator::Sub, Nothing, "`a - b`."),
    binary("arith.muli index.mul", Operator::Mul, Nothing, "`a * b`: affine unless both sides depend on a loop."),
    binary("arith.floordivsi index.floordivs", Operator::FloorDiv, Nothing, "Rounds down: `a floordiv b` where `b > 0`."),
    binary("arith.ceildivsi index.ceildivs", Operator::CeilDiv, Nothing, "Rounds up: `a ceildiv b` where `b > 0`."),
    binary("arith.divsi index.divs", Operator::FloorDiv, NoSign, "Rounds towards zero: `a floordiv b` where `a >= 0`, and `a ceildiv b` below that."),
    binary("arith.divui index.divu", Operator::FloorDiv, NonNegative, "Unsigned: `a floordiv b` only where `a >= 0` and `b > 0`."),
    binary("arith.ceildivui index.ceildivu", Operator::CeilDiv, NonNegative, "Unsigned: `a ceildiv b` only where `a >= 0` and `b > 0`."),
    binary("arith.remsi index.rems", Operator::Mod, NoSign, "Takes the sign of `a`: `a mod b` where `a >= 0`, and `-(-a mod b)` below that."),
    binary("arith.remui index.remu", Operator::Mod, PowerOfTwoOrNonNegative, "Unsigned: `a mod b` where `b` is a power of two, or where `a >= 0` and `b > 0`."),
    binary("arith.minsi index.mins", Operator::Min, Nothing, "`min(a, b)`."),
    binary("arith.maxsi index.maxs", Operator::Max, Nothing, "`max(a, b)`."),
    binary("arith.minui index.minu", Operator::Min, NonNegative, "Unsigned: `min(a, b)` only where neither is negative."),
    binary("arith.maxui index.maxu", Operator::Max, NonNegative, "Unsigned: `max(a, b)` only where neither is negative."),
    binary("arith.shli index.shl", Operator::ShiftLeft, Nothing, "`a * 2^b`: affine for a constant `b`."),
    binary("arith.shrsi index.shrs", Operator::ShiftRight, Nothing, "`a floordiv 2^b`: affine for a constant `b`."),
    binary("arith.shrui index.shru", Operator::ShiftRight, NonNegative, "Unsigned: `a floordiv 2^b` only where `a >= 0`."),
    binary("arith.andi index.and", Operator::And, Nothing, "Affine for a constant mask whose bits are in one run: `a & 7` is `a mod 8`."),
    binary("arith.ori index.or", Operator::Or, Nothing, "`a + b` where the two share no bit."),
    binary("arith.xori index.xor", Operator::Xor, Nothing, "`xor(a, b)`, bit by bit."),
    index("arith.index_cast index.casts arith.extsi arith.trunci", Kind::Cast(Sign::Signed), "The same number, where it fits both types."),
    index("arith.index_castui index.castu arith.extui", Kind::Cast(Sign::Unsigned), "The same number, where it fits both types and is not negative."),
    index("arith.cmpi index.cmp", Kind::Compare, ""),
    row("arith.select", Kind::Select, Flow::Either, ""),
];
