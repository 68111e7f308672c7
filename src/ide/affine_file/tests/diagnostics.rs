use expect_test::{Expect, expect};

use super::*;
use crate::semantics::diagnostic::Code;

fn listing(document: &Document) -> String {
    let line = |found: &Diagnostic| {
        let line = document.text().byte_to_line(found.span.start as usize) + 1;
        format!("{line} {} `{}`: {}\n", found.code.name(), text_at(document, found.span), found.message)
    };
    findings(document).iter().map(line).collect()
}

#[track_caller]
fn check(fixture: &str, expected: Expect) {
    expected.assert_eq(&listing(&document(fixture)));
}

#[test]
fn bad_input_is_one_diagnostic_at_its_place() {
    check(
        "// affine-ls: allow-file(unused)
        param TILE = 8
        #product = affine_map<(i, j) -> (i * j)>
        #zero = affine_map<(i) -> (i mod (TILE - 8))>
        #huge = affine_map<(i) -> (i * 4611686018427387904 * 4)>
        #typo = affine_map<(i) -> (i floordiv TIEL)>
        #slash = affine_map<(i) -> (i / 2)>
        #open = affine_map<(i) -> (i
        show #product.compose(#zero).compose(#huge) == #typo.concat(#slash).concat(#open)
        #swap = affine_map<(i, j) -> (j, i)>
        #swap = 1
        show #swpa
        show swap
        show #later + LATER
        #later = #later
        param LATER",
        expect![[r#"
            3 not-affine `i * j`: both sides of `*` hold a dim, which is not affine; make one of them a symbol or a constant
            4 bad-divisor `(TILE - 8)`: the divisor is 0, so the value is undefined; a divisor has to be at least 1
            5 overflow `i * 4611686018427387904 * 4`: a constant here does not fit in 64 signed bits; use smaller factors
            6 undefined-name `TIEL`: `TIEL` is not a dim, a symbol or a param; did you mean `TILE`?
            7 syntax `/`: an affine expression has no `/`: write `floordiv` or `ceildiv`
            8 syntax `(`: this `(` is never closed: add `)`
            11 duplicate-name `#swap`: `#swap` is already defined: give this one another name
            12 undefined-name `#swpa`: `#swpa` is not defined; did you mean `#swap`?
            13 undefined-name `swap`: `swap` is not defined; did you mean `#swap`?
            14 undefined-name `#later`: `#later` is defined later: move its definition above this use
            15 undefined-name `#later`: `#later` is used in its own definition
        "#]],
    );
}

#[test]
fn a_wrong_call_says_what_to_write() {
    check(
        "#m = affine_map<(i, j) -> (j)>
        show #m.simplfy()
        show #m.numDims()
        show #m.simplify
        show simplify(#m)
        show #m.count()
        show #m.dropResult()
        show #m.dropResult(1)
        show #m.getSubMap([0, -1])
        show #m.on([4, #m])
        show #m.on([4])
        show #m.compose(#m)
        show #m.isBijective([4, 4])
        show #m == affine_map<(i)[s] -> (s)>
        show #m + 1
        show #m.getResults()[1]
        assert #m
        assert 0 < 1 < 2",
        expect![[r#"
            2 undefined-name `simplfy`: a map has no method `simplfy`; did you mean `simplify`?
            3 undefined-name `numDims`: a map has no method `numDims`; did you mean `getNumDims`?
            4 type `simplify`: `simplify` is a method: write `simplify()`
            5 type `simplify`: `simplify` is a method of a map: write `map.simplify(...)`
            6 type `count`: `count` is a method of a set, but this is a map
            7 arity `dropResult()`: `dropResult` does not take 0 arguments: write `dropResult(position)`
            8 precondition `1`: there is no result 1: the map has 1 result, counted from 0
            9 precondition `-1`: this is -1, but counts and positions start at 0
            10 type `#m`: expected a size or a range, but this is a map
            11 arity `[4]`: the shape has 1 range, but the map has 2 dims and 0 symbols; give one for each dim
            12 arity `#m`: the outer map takes 2 dims, but the inner one gives 1 result; `a.compose(b)` applies `b` first
            13 arity `[4, 4]`: the shape has 2 ranges, but the map has 1 result; give one for each result
            14 arity `==`: one side has 2 dims and 0 symbols, and the other 1 dim and 1 symbol; MLIR's passes often turn dims into symbols, and `replaceDimsAndSymbols` turns them back
            15 type `#m`: expected an integer or an affine expression, but this is a map
            16 precondition `1`: there is no item 1: the list has 1 item, counted from 0
            17 type `#m`: expected a condition, but this is a map
            18 type `0 < 1 < 2`: comparisons cannot be chained: write `a <= b && b <= c`
        "#]],
    );
}

#[test]
fn a_failed_assertion_shows_a_witness() {
    check(
        "// affine-ls: allow-file(unused)
        param W
        #m = affine_map<(i, j) -> (i * 3 + j)>.on([4, 4])
        assert #m == affine_map<(a, b) -> (a * 4 + b)>
        assert #m.getNumDims() == 2 && #m.isInjective()
        assert #m.isSurjective([12])
        assert affine_map<(i) -> (i * 2)>.on([4]).isBijective([7])
        assert #m.bounds() == [16]
        assert W mod 8 == 0
        assert #m.domain().isSubsetOf(affine_set<(i, j) : (i >= j)>)
        assert !#m.domain().isEmpty() && #m.domain().isEmpty()
        assert #m.isIdentity()
        assert unknown
        assert affine_map<(i) -> (i floordiv 2)>.maxCollisions() == 2",
        expect![[r#"
            4 assert-failed `#m == affine_map<(a, b) -> (a * 4 + b)>`: the assertion is false: at `i = 1, j = 0`, the left side is `3` and the right side `4`
            5 assert-failed `#m.isInjective()`: the assertion is false: `i = 0, j = 3` and `i = 1, j = 0` both give `3`
            6 assert-failed `#m.isSurjective([12])`: the assertion is false: `i = 3, j = 3` gives `12`, outside the shape
            7 assert-failed `affine_map<(i) -> (i * 2)>.on([4]).isBijective([7])`: the assertion is false: no point gives `(1)`
            8 assert-failed `#m.bounds() == [16]`: the assertion is false: the left side is `[0..13]` and the right side `[16]`
            9 assert-failed `W mod 8 == 0`: the assertion is false: at `W = 1`, the left side is `1` and the right side `0`
            10 assert-failed `#m.domain().isSubsetOf(affine_set<(i, j) : (i >= j)>)`: the assertion is false: `i = 0, j = 1` is in the first set but not the second
            11 assert-failed `#m.domain().isEmpty()`: the assertion is false: the set holds `i = 0, j = 0`
            12 assert-failed `#m.isIdentity()`: the assertion is false: `isIdentity` looks at the folded map, `affine_map<(i, j) -> (i * 3 + j)>.on([4, 4])`
            13 assert-unproved `unknown`: the assertion is neither proved nor refuted
            14 assert-unproved `affine_map<(i) -> (i floordiv 2)>.maxCollisions() == 2`: the assertion is neither proved nor refuted: this needs a domain of constant size; give one with `.on(...)`
        "#]],
    );
}

#[test]
fn a_contradiction_is_left_out_of_the_proofs() {
    check(
        "param W, H
        assume W >= 8
        assume W < 4
        assume H == 0
        assume d0 >= 0
        assume 1 > 2
        assert W >= 8
        assert 1 == 2",
        expect![[r#"
            3 contradiction `W < 4`: this assumption contradicts those above it, so it is ignored
            4 contradiction `H == 0`: this assumption can never hold, so it is ignored; a param without a value is at least 1
            5 type `d0 >= 0`: an assumption is about params; restrict dims and symbols with `.on(...)`
            6 contradiction `1 > 2`: this assumption is false, so it is ignored
            8 assert-failed `1 == 2`: the assertion is false: the left side is `1` and the right side `2`
        "#]],
    );
}

#[test]
fn an_empty_domain_is_reported_once() {
    check(
        "#a = affine_map<(i) -> (i)>.on([0..4])
        #b = #a.on([8..12]).simplify()
        show #b
        show #a == affine_map<(i) -> (i + 1)>.on([4..8])",
        expect![[r#"
            2 empty-domain `on([8..12])`: this leaves no point in the map's domain
            4 empty-domain `#a == affine_map<(i) -> (i + 1)>.on([4..8])`: there is no point at which both maps are defined, so they are equal for want of a counterexample
        "#]],
    );
}

#[test]
fn simplifiable_needs_fewer_operators_for_any_value_of_the_params() {
    check(
        "// affine-ls: allow-file(unused, equivalent-map, duplicate-map)
        param T = 4
        #a = affine_map<(i, j) -> (j, (i floordiv T) * T + i mod T)>
        #b = affine_map<(i) -> ((i * 4) floordiv T)>
        #c = affine_map<(i) -> (i mod 8)>.on([8])
        #d = affine_map<(i) -> (-1 + i mod 8)>
        assert affine_map<(i) -> (i + 0)> == #c",
        expect![[r#"
            3 simplifiable `(i floordiv T) * T + i mod T`: this equals `i`, which saves 4 operators
            5 simplifiable `i mod 8`: this equals `i`, which saves 1 operator
        "#]],
    );
}

#[test]
fn unused_names_and_allow_comments() {
    check(
        "param A, B = 2, C = B
        #a = 1
        // affine-ls: allow(unused)
        #b = 2
        #c = 3 // affine-ls: allow(assert-failed, unused)
        #d = 4 // affine-ls: allow(unsued)
        #e = 5
        show (#e, C",
        expect![[r#"
            1 unused `A`: `A` is never used
            2 unused `#a`: `#a` is never used
            6 unused `#d`: `#d` is never used
            6 undefined-name `unsued`: no diagnostic has the code `unsued`; did you mean `unused`?
            8 syntax `,`: expected `)`, found `,`
        "#]],
    );
}

#[test]
fn a_list_that_doubles_meets_a_limit() {
    let doubling: String = (1..80).map(|i| format!("#l{i} = [#l{0}, #l{0}]\n", i - 1)).collect();
    let found = findings(&document(&format!("#l0 = [1]\n{doubling}show #l79")));
    assert_eq!(found.iter().map(|one| one.code).collect::<Vec<_>>(), [Code::Limit]);
}

#[test]
fn the_deepest_expressions_fit_on_the_stack() {
    let (sum, open, close) =
        ("1 + ".repeat(500), "[".repeat(60) + &"(".repeat(190), ")".repeat(190) + &"]".repeat(60));
    let text = format!(
        "show {sum}1\nshow {open}1{close}\nshow affine_map<(i) -> ({sum}i)>\nshow get(){}",
        ".simplify()".repeat(500)
    );
    assert!(document(&text).errors(&Request::default()).is_empty());
}

#[test]
fn files_as_people_save_them_give_the_same_findings() {
    let clean = "/// Größe 🙂\n#größe = affine_map<(i) ->\n (i)> // é\nshow #größe\n.getResult(1)\n/* ü */ show (1\nshow #x";
    let expected = listing(&open(FileKind::Affine, clean));
    assert_eq!(expected.lines().count(), 3, "{expected}");
    for variant in [
        clean.replace('\n', "\r\n"),
        clean.replace('\n', "\r"),
        format!("\u{feff}{clean}\n"),
        clean.replace(' ', "\t"),
    ] {
        assert_eq!(listing(&open(FileKind::Affine, &variant)), expected, "{variant:?}");
    }
}

#[test]
fn findings_past_the_cap_are_counted() {
    let request = Request { most_per_code: Some(2), ..Request::default() };
    let found = document("#a = 1\n#b = 2\n#c = 3\n#d = 4\n#e = (").diagnostics(Effort::Full, &request);
    assert_eq!((found.diagnostics.len(), found.omitted), (3, vec![(Code::Unused, 2)]));
}

#[test]
fn a_map_that_repeats_another_is_found_however_it_is_spelled() {
    check(
        "// affine-ls: allow-file(unused, simplifiable)
        param W
        assume W mod 4 == 0
        #a = affine_map<(i, j) -> (i mod 4, j)>
        #renamed = affine_map<(x, y) -> (x mod 4, y)>
        #respelled = affine_map<(i, j) -> ((i + W) mod 4, j)>
        #computed = affine_map<(a, b) -> (b, a)>.compose(affine_map<(i, j) -> (j, i mod 4)>)
        #smaller = affine_map<(i, j) -> (i mod 4, j)>.on([4, 4])
        #alias = #a
        #simplest = #respelled.simplify()
        assert #a == affine_map<(i, j) -> (i mod 4, j)>
        #even = affine_set<(i) : (i mod 2 == 0)>
        show affine_set<(i) : ((i + 1) mod 2 >= 1)>.count()",
        expect![[r#"
            5 duplicate-map `#renamed`: `#renamed` is the same as `#a`
            6 equivalent-map `#respelled`: `#respelled` is another spelling of `#a`
            7 duplicate-map `#computed`: `#computed` is the same as `#a`
            8 duplicate-map `affine_map<(i, j) -> (i mod 4, j)>`: this map is the same as `#a`
            13 equivalent-map `affine_set<(i) : ((i + 1) mod 2 >= 1)>`: this set is another spelling of `#even`
        "#]],
    );
}

#[test]
fn a_param_sees_only_the_params_above_it() {
    check(
        "const int vec = 8;\nparam A = vec\nparam B = C\nparam C = 1, C = 2\n#n = 1\nparam D = #n\nshow A + B + C + D",
        expect![[r#"
            2 type `vec`: a param's value can use only earlier params, and `vec` is none
            3 undefined-name `C`: `C` is defined later: move its definition above this use
            4 duplicate-name `C`: `C` is already defined: give this one another name
            6 type `#n`: a param or assumption cannot use `#n`, since every `#name` may depend on them
        "#]],
    );
}

#[test]
fn braces_have_to_match() {
    check(
        "f(x) = x // affine-ls: allow-file(requires, equivalent-schedule)\nschedule a {\nschedule b { f.unroll(x, 2) }\n}\nschedule {\n}\nschedule c {",
        expect![[r#"
            2 syntax `schedule a {`: this block is never closed: add `}`
            4 syntax `}`: this `}` closes nothing: remove it
            5 syntax `{`: expected the schedule's name, found `{`
            7 syntax `schedule c {`: this block is never closed: add `}`
        "#]],
    );
}

#[test]
fn a_habit_from_elsewhere_is_answered_with_the_spelling_here() {
    check(
        "#bare = (i, j) -> (j, i)
        plain = affine_map<(i) -> (i)>
        #product = affine_map<(i) -> (2i)>
        #swizzle = affine_map<(i) -> (i ^ 3)>
        #a.b = affine_map<(i) -> (i)>
        show [#bare, plain, #product, #swizzle, #a.b]",
        expect![[r#"
            1 syntax `(i, j) -> (j, i)`: a map is written `affine_map<(d0) -> (d0)>`
            2 syntax `plain`: the name of a map or set starts with `#`: write `#plain`
            3 syntax `2i`: a product needs its `*`: write `2 * i`
            4 syntax `^`: an affine expression has no `^`: write `xor(a, b)`
            5 syntax `#a.b`: a name has only letters, digits, `_` and `$`
        "#]],
    );
}

#[test]
fn contradictions_are_counted_only_so_far() {
    let found = findings(&document(&format!("param W\n{}", "assume W < 0\n".repeat(100))));
    assert_eq!((found.len(), found.last().map(|last| last.code)), (33, Some(Code::Limit)));
}
