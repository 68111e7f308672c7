//! What must never be called `equal`.

use super::{assert_starts, compared, kernel, row_of};
use crate::ide::{DiffQuery, Request, diff};

#[test]
fn an_unknown_op_is_named_unless_both_sides_are_written_alike() {
    let call = |name: &str, number: u8| format!("%{name} = \"my.op\"(%a) {{n = {number}}} : ($T) -> i32");
    assert_eq!(compared("(%a: $T)", "memref<4xi32>", &call("x", 1), &call("other", 1)), "equal");
    let changed = compared("(%a: $T)", "memref<4xi32>", &call("x", 1), &call("x", 2));
    assert_eq!(changed, "unknown: the meaning of `my.op` is not known (BEFORE's line 2)");
}

#[test]
fn a_pure_op_is_an_unknown_function_of_its_operands() {
    let apply = |op: &str, to: &str| {
        format!(
            "%k = arith.constant 1.0 : $T\n%y = arith.mulf %x, %k : $T\n%r = math.{op} {to} : $T\nreturn %r : $T"
        )
    };
    assert_eq!(compared("(%x: $T) -> $T", "f32", &apply("erf", "%x"), &apply("erf", "%y")), "equal");
    assert_starts(&compared("(%x: $T) -> $T", "f32", &apply("erf", "%x"), &apply("erfc", "%x")), "unknown");
}

#[test]
fn a_function_that_is_always_undefined_is_not_even_equal_to_itself() {
    let overrun = "%n = memref.dim %a, %c0 : $T\n%x = memref.load %a[%n] : $T";
    for type_text in ["memref<4xi32>", "memref<?xi32>"] {
        assert_starts(
            &compared("(%a: $T)", type_text, overrun, overrun),
            "unknown: BEFORE itself is undefined",
        );
        assert_starts(&compared("(%a: $T)", type_text, overrun, ""), "unknown: BEFORE itself is undefined");
    }
}

#[test]
fn new_promises_divisions_and_signed_zeros_are_not_passed_over() {
    let compute = |op: &str| format!("%r = arith.{op} : $T\nreturn %r : $T");
    let compare =
        |type_text, before: &str, after: &str| compared("(%x: $T, %y: $T) -> $T", type_text, before, after);
    assert_starts(
        &compare("i32", &compute("addi %x, %y"), &compute("addi %x, %y overflow<nsw>")),
        "unknown: AFTER has `nsw`",
    );
    assert_ne!(compare("i32", "return %x : $T", "%dead = arith.divsi %x, %y : $T\nreturn %x : $T"), "equal");
    let plus = |zero: &str| format!("%zero = arith.constant {zero} : $T\n{}", compute("addf %x, %zero"));
    assert_eq!(compare("f32", &plus("-0.0"), "return %x : $T"), "equal");
    assert_starts(&compare("f32", &plus("0.0"), "return %x : $T"), "rounding");
}

#[test]
fn unread_text_and_other_signatures_are_named() {
    let store = "memref.store %c1, %a[%c0] : $T";
    let unread = compared("(%a: $T)", "memref<1xindex>", "", &format!("+ {store}"));
    assert_starts(&unread, "unknown: some of the function could not be read");
    let row = row_of(&kernel("(%a: memref<4xf32>)", ""), &kernel("(%a: memref<5xf32>)", ""));
    assert_eq!(row.message.as_deref(), Some("the signatures cannot be matched: `%a` has another type after"));
    let rows = diff(
        &kernel("()", ""),
        &kernel("()", "").replace("@f", "@g"),
        &DiffQuery::default(),
        &Request::default(),
    );
    let messages: Vec<_> = rows.iter().filter_map(|row| row.message.as_deref()).collect();
    assert_eq!(messages, ["only BEFORE has this function", "only AFTER has this function"]);
}

#[test]
fn a_changed_callee_or_alias_is_seen_behind_the_same_text() {
    let file = |offset: u8, number: u8| {
        let body =
            "%i = affine.apply #map(%c1)\n%k = func.call @g() : () -> index\nreturn %i, %k : index, index";
        let callee = format!(
            "func.func @g() -> index {{\n%k = arith.constant {number} : index\nreturn %k : index\n}}"
        );
        format!("#map = affine_map<(d) -> (d + {offset})>\n{}{callee}", kernel("() -> (index, index)", body))
    };
    assert_eq!(
        [(1, 1), (2, 1), (1, 2)]
            .map(|(offset, number)| row_of(&file(1, 1), &file(offset, number)).verdict.name()),
        ["equal", "differs", "differs"]
    );
}
