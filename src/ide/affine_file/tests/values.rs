use super::*;

/// Each `show` is followed by `// ` and its value.
#[track_caller]
fn check(fixture: &str) {
    let document = document(fixture);
    let shown = document.shown(&Request::default());
    assert_eq!(shown.len(), fixture.matches("show ").count());
    for one in shown {
        let line = document.text().line(document.text().byte_to_line(one.span.end as usize)).to_string();
        let value = one.value.unwrap_or_else(|error| format!("error: {error}"));
        assert_eq!(value, line.split_once("// ").unwrap().1.trim(), "{line}");
    }
}

#[test]
fn integers_lists_and_ranges() {
    check(
        "param T = 32, U = T * 2, W
        show -7 floordiv 2 + -7 ceildiv 2 * 10 // -34
        show [-7 mod 2, -7 / 2, -7 % 2, 1 << 4, 0x10 >> 2, 6 & 3, 6 ^ 3] // [1, -4, 1, 16, 4, 2, 5]
        show [U, W + T, min(3, 1, 2)] // [64, W + 32, 1]
        show [0..T, 1.., ..W, ..][2] // ..W
        show d1 + d0 * 4 - s0 // d1 + d0 * 4 - s0
        show [4, 8] == [0..4, 8] // true
        show [1] == [1, 2] // false
        show 9223372036854775807 == -9223372036854775807 - 1 // false
        show T > 8 ? none : _ // none",
    );
}

#[test]
fn logic_has_three_values() {
    check(
        "show [unknown && false, unknown && true, unknown || true, unknown || false, !unknown] // [false, unknown, true, unknown, unknown]
        show [unknown == unknown, [1, unknown] == [2, 1], [1, unknown] == [1, 1], none == 1] // [unknown, false, unknown, false]
        show unknown.simplify().getNumDims() + 1 // unknown
        #m = affine_map<(i) -> (i)>
        show #m.isSingleConstant() && #m.getSingleConstantResult() == 3 // false",
    );
}

#[test]
fn a_condition_on_params_has_to_hold_for_all_of_their_values() {
    check(
        "param W, H
        show [W >= 1, W >= 8, !(W >= 8), W >= 8 || W < 8, W != 8] // [true, false, false, true, false]
        show H mod 4 == 0 && H >= 8 // true
        assume H % 8 == 0
        show [d0 + d1 - d1 == d0, d0 != d1] // [true, true]",
    );
}

#[test]
fn own_names_hide_built_in_ones_and_dims_hide_params() {
    check(
        "show d0 // d0
        param d0 = 5, i = 7, true = 1
        show [d0, true] // [5, 1]
        show affine_map<(i) -> (i + d0)> // affine_map<(i) -> (i + 5)>",
    );
}

#[test]
fn methods_chain() {
    check(
        "param T = 32
        #tile = affine_map<(i, j) -> (i floordiv T, j floordiv T, i mod T, j mod T)>
        #flat = affine_map<(a, b, c, d) -> (a * 4096 + b * 1024 + c * 32 + d)>
        #layout = #flat.compose(#tile).on([128, 128])
        show #layout.isBijective([16384]) // true
        show #layout.bounds() // [0..16384]
        show #layout.inverse().compose(#layout) == getMultiDimIdentityMap(2) // true
        show #tile.compose([33, 2]) // [1, 0, 1, 2]
        show #tile.dropResults([1, 3]).insertResult(d1, 1) // affine_map<(i, j) -> (i floordiv 32, j, i mod 32)>
        show #tile.getMajorSubMap(2).on([64, 64]).maxCollisions() // 1024
        show #tile.constantFold([_, 3]) // none
        show #layout.domain().count() // 16384",
    );
}

#[test]
fn a_broken_statement_stops_only_its_users() {
    check(
        "#a = affine_map<(i) -> (i * i)>
        show #a.simplify() // error: `#a` has no value, since its definition has an error
        show #b // error: `#b` is not defined
        show 1 2 // error: expected the end of the statement, found `2`
        show 3 // 3",
    );
}

#[test]
fn every_printed_value_can_be_pasted_back() {
    let context = "param W\n";
    for value in [
        "affine_map<(i, j)[n] -> (min(i, W) - j * 3, xor(i, j) floordiv n)>.on([W, -1..])",
        "affine_map<(i, j) -> (i)>.on(affine_set<(a, b) : (a >= b, a mod 2 == 0, b >= 0)>)",
        "affine_map<(i) -> (i - 9223372036854775807 - 1)>",
        "affine_map<(W) -> (W)>.concat(get(0, 0, W))",
        "[none, _, unknown, true, -1.., ..W - 1, [d0 mod s1]]",
        "affine_set<() : ()>",
    ] {
        let show = |value: &str| {
            document(&format!("{context}show {value}")).shown(&Request::default()).remove(0).value.unwrap()
        };
        let printed = show(value);
        assert_eq!(show(&printed), printed);
    }
}

#[test]
fn a_chain_of_definitions_may_be_as_long_as_the_file() {
    let chain: String = (1..20_000).map(|i| format!("#n{i} = #n{} + 1\n", i - 1)).collect();
    check(&format!("#n0 = 0\n{chain}show #n19999 // 19999"));
}

#[test]
fn a_condition_that_holds_only_sometimes_is_never_taken_for_false() {
    check(
        "param W
        show [(W >= 32 ? W : 32) == 32, (d0 >= 0 ? d0 : 0) == 0, W >= 1 ? 1 : 2, W < 1 ? 1 : 2] // [unknown, unknown, 1, 2]
        show [[W] != [8], (W == 8) == false, ![W == 8][0], 0..W != 8] // [false, false, false, false]
        show [(W >= 8) == (W > 7), (W >= 8) == (W > 8), [W, 1] != [0, 1]] // [true, false, true]
        show get(1, 0, 0).isProjectedPermutation(W > 8) // unknown",
    );
}

#[test]
fn a_map_has_no_value_outside_its_domain() {
    check(
        "#m = affine_map<(i) -> (i mod 8)>.on([8])
        show #m.compose([7]) // [7]
        show #m.compose([9]) // error: this point is outside the map's domain",
    );
}

#[test]
fn a_call_may_have_very_many_arguments() {
    check(&format!("show min({}1) // 1", "2, ".repeat(50_000)));
}
