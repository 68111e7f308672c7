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

#[test]
fn memory_that_may_overlap_or_be_gone_is_never_equal() {
    let part = |name: &str, start| {
        format!(
            "{name} = memref.subview %a[{start}] [3] [1] : $T to memref<3xi32, strided<[1], offset: {start}>>"
        )
    };
    let copy = "memref.copy %p, %q : memref<3xi32, strided<[1], offset: 0>> to memref<3xi32, strided<[1], offset: 1>>";
    let shift = "affine.for %i = 0 to 3 {\n%x = affine.load %a[%i] : $T\naffine.store %x, %a[%i + 1] : $T\n}";
    let made = |op: &str, end: &str| format!("%m = memref.{op}() : $T\nmemref.copy %a, %m : $T to $T\n{end}");
    let tensor = "%t = bufferization.to_tensor %a restrict : $T to tensor<4xi32>";
    for (signature, before, after) in [
        ("(%a: $T)", shift.to_owned(), [&part("%p", 0), &part("%q", 1), copy].join("\n")),
        ("(%a: $T) -> $T", made("alloc", "return %m : $T"), made("alloca", "return %m : $T")),
        ("(%a: $T)", made("alloc", "memref.dealloc %m : $T"), made("alloca", "memref.dealloc %m : $T")),
        (
            "(%a: $T, %x: i32)",
            String::new(),
            format!(
                "{tensor}\n%m = bufferization.to_buffer %t : tensor<4xi32> to $T\naffine.store %x, %m[0] : $T"
            ),
        ),
    ] {
        let found = compared(signature, "memref<4xi32>", &before, &after);
        assert!(!found.starts_with("equal"), "{after}");
    }
}

#[test]
fn a_layout_has_to_hold() {
    let twice = "affine.store %x, %a[0, 1] : $T\n%y = affine.load %a[1, 0] : $T\nreturn %y : i32";
    let once = "%y = affine.load %a[1, 0] : $T\naffine.store %x, %a[0, 1] : $T\nreturn %y : i32";
    for layout in ["memref<?x?xi32, strided<[1, 1]>>", "memref<2x2xi32, affine_map<(i, j) -> (i + j)>>"] {
        assert_starts(&compared("(%a: $T, %x: i32) -> i32", layout, twice, once), "unknown: the layout");
    }
    let view = "%s = memref.subview %a[%o] [2] [1] : memref<8xi32> to $T";
    let direct = format!("{view}\n%y = affine.load %s[0] : $T\nreturn %y : i32");
    let cast = format!(
        "{view}\n%d = memref.cast %s : $T to memref<2xi32>\n%y = affine.load %d[0] : memref<2xi32>\nreturn %y : i32"
    );
    let found = compared(
        "(%a: memref<8xi32>, %o: index) -> i32",
        "memref<2xi32, strided<[1], offset: ?>>",
        &direct,
        &cast,
    );
    assert_starts(&found, "unknown: an op's conditions");
}

#[test]
fn a_private_function_may_be_fitted_to_its_callers() {
    let module = |returned: &str| {
        format!(
            "func.func private @g(%x: i32) -> i32 {{\n%k = arith.constant 21 : i32\nreturn {returned} : i32\n}}
             func.func @f() -> i32 {{\n%k = arith.constant 21 : i32\n%r = call @g(%k) : (i32) -> i32\nreturn %r : i32\n}}"
        )
    };
    assert_eq!(row_of(&module("%x"), &module("%k")).verdict.name(), "unknown");
    let public = |returned| module(returned).replace("private ", "");
    assert_eq!(row_of(&public("%x"), &public("%k")).verdict.name(), "differs");
}

#[test]
fn a_constant_is_known_by_its_numbers_and_its_type() {
    let constant = |literal: &str, ty: &str| {
        format!(
            "%t = arith.constant dense<{literal}> : tensor<2x{ty}>\n%r = arith.extf %t : tensor<2x{ty}> to $T\nreturn %r : $T"
        )
    };
    let compare = |before: String, after: String| compared("() -> $T", "tensor<2xf32>", &before, &after);
    assert_eq!(compare(constant("[1.0, 2.0]", "f16"), constant("\"0x003C0040\"", "f16")), "equal");
    assert_starts(&compare(constant("1.125", "f8E4M3FN"), constant("1.125", "f8E5M2")), "unknown");
}
