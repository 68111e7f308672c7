//! What is concluded from right-hand sides. Each verdict on legality, and each box, is that of Halide 21.

use super::{codes, findings, shown};

/// The findings when the loops of an update are exchanged by `reorder`, and by `fuse`.
fn exchanged(ty: &str, update: &str) -> [String; 2] {
    ["reorder(r.y, r.x)", "fuse(r.y, r.x, t)"].map(|directive| {
        codes(&format!(
            "input src: {ty}\nrdom r(0, 3, 0, 4)\ns = src(r.x, r.y)\nf(x) = cast<{ty}>(1)\n{update}\nf.update().{directive}"
        ))
    })
}

#[test]
fn halide_sees_sums_and_extremes_through_select() {
    for value in [
        "select(s > 0, f(x) + 1, f(x))",
        "select(s > 0, f(x), f(x) - s)",
        "select(s > 0, s + f(x), f(x) + 2)",
        "select(s > f(x), s, f(x))",
        "select(s <= f(x), s, f(x))",
    ] {
        assert_eq!(exchanged("int32", &format!("f(x) = {value}")), ["", ""], "{value}");
    }
}

#[test]
fn an_update_that_halide_cannot_reorder_may_still_be_free_of_order() {
    for (ty, update) in [
        ("int32", "f(x) = select(s > 0, f(x) * s, f(x))"),
        ("int32", "f(x) = select(s > 0, max(f(x), s), f(x))"),
        ("int32", "f(x) = i32(i64(f(x)) + s)"),
        ("float", "f(x) /= s"),
        ("uint8", "f(x) /= s"),
        ("uint8", "f(s) = min(f(s) + 1, 100)\noutput f(256)"),
    ] {
        assert_eq!(exchanged(ty, update), ["illegal-reorder", ""], "{update}");
    }
    for update in [
        "f(x) = select(s > 0, f(x) + 1, f(x) * 2)",
        "f(x) = select(s > 0, s, f(x))",
        "f(x) = select(f(x) < 9, f(x) + s, f(x))",
        "f(x) = i32(u8(f(x)) + s)",
        "f(x) = s / f(x)",
    ] {
        assert_eq!(exchanged("int32", update), ["illegal-reorder", "changes-result"], "{update}");
    }
}

#[test]
fn a_condition_on_the_func_itself_may_make_order_matter() {
    assert_eq!(exchanged("int32", "r.where(f(x) < 9)\nf(x) += s"), ["result-unproved"; 2]);
    assert_eq!(exchanged("int32", "rdom q(0, 3)\nr.where(q < 2)\nf(x) += s"), ["bad-definition"; 2]);
}

#[test]
fn an_empty_domain_touches_nothing() {
    assert_eq!(codes("input src(8)\nrdom r(0, 0)\nf(x) = 0\nf(x) += src(r + 20)"), "");
}

#[test]
fn built_in_functions_bound_an_index() {
    for (ty, index, range) in [
        ("int8", "abs(src(x))", "0..129"),
        ("int8", "absd(src(x), src(x + 1))", "0..256"),
        ("uint8", "absd(a, b)", "0..11"),
        ("int32", "u8_sat(a)", "0..11"),
        ("uint8", "popcount(src(x))", "0..9"),
        ("int32", "count_leading_zeros(src(x))", "0..33"),
        ("uint8", "(src(x) >> 4) & src(x + 1)", "0..16"),
        ("uint8", "a / src(x + 1)", "0..11"),
        ("uint8", "saturating_add(a, b)", "1..21"),
        ("uint8", "halving_add(a, b)", "0..11"),
        ("uint8", "rounding_halving_add(a, b)", "1..11"),
        ("uint8", "widening_add(a, b)", "1..21"),
        ("uint8", "mod_round_to_zero(a, b)", "0..10"),
    ] {
        let text = format!(
            "input src: {ty}\ninput lut\na = clamp(src(x), 0, 10)\nb = clamp(src(x + 1), 1, 10)\nf(x) = lut({index})\nshow lut.region()"
        );
        assert_eq!(shown(&text), [format!("[{range}]")], "{index}");
    }
}

/// What the fixes of the pipeline's findings would assume, with `n` declared as given.
fn offered_assumptions(declaration: &str, index: &str, size: usize) -> Vec<String> {
    let found = findings(&format!("{declaration}\ninput src(64)\nf(x) = src({index})\noutput f({size})"));
    assert!(found.iter().all(|finding| finding.code.name() == "requires"), "{found:?}");
    found.iter().map(|finding| finding.fixes[0].title.clone()).collect()
}

#[test]
fn an_integer_argument_may_be_zero_or_negative() {
    assert_eq!(
        offered_assumptions("Input<int> n;", "x + n", 32),
        ["Add `assume n >= 0`", "Add `assume n <= 32`"]
    );
    assert!(offered_assumptions("Param<int> n;\nassume n == 0", "x + n", 64).is_empty());
    assert_eq!(offered_assumptions("param n", "x + n", 32), ["Add `assume n <= 32`"]);
    let map = "affine_map<(i) -> (i * n)>.on([4])";
    let answers =
        shown(&format!("Input<int> n;\nassume n <= 0\nshow {map}.isInjective()\nshow {map}.bounds()"));
    assert_eq!(answers, ["false", "[n * 3..1]"]);
}

#[test]
fn a_divisor_of_unknown_sign_is_no_certain_failure() {
    assert_eq!(offered_assumptions("param n", "x / (n - 3)", 64), ["Add `assume n >= 4`"]);
    assert_eq!(offered_assumptions("Input<int> n;", "x / n", 64), ["Add `assume n >= 1`"]);
    assert!(offered_assumptions("Input<int> n;\nassume n >= 1", "x / n", 64).is_empty());
}

#[test]
fn checks_and_traces_give_their_value() {
    for index in ["require(x >= 0, x + 1, \"low\")", "print_when(x == 3, x + 1)", "memoize_tag(x + 1, 7)"] {
        let text = format!("input src\nf(x) = src({index})\noutput f(4)\nshow src.region()");
        assert_eq!((codes(&text).as_str(), &shown(&text)[0][..]), ("", "[1..5]"), "{index}");
    }
}

#[test]
fn a_random_index_needs_a_bound() {
    let reading = |index| format!("input src\nf(x) = src({index})\noutput f(4)\nshow src.region()");
    assert_eq!(codes(&reading("random_int()")), "unbounded-index");
    assert_eq!(shown(&reading("random_int() % 8")), ["[0..8]"]);
    assert_eq!(shown(&reading("i32(random_float() * 10)")), ["[0..11]"]);
}

#[test]
fn halide_that_has_no_meaning_here_is_no_error() {
    assert_eq!(codes("f(x) = mine::scaled(x, 3)\ng(x) = f(x)"), "unsupported-directive");
    let helper = "struct Pair {
            Expr low, high;
            Expr width() const {
                return high - low;
            }
        };
        f(x) = Pair(x, x + 1);";
    assert_eq!(codes(helper), "unsupported-directive");
}
