use expect_test::expect;
use itertools::Itertools;

use super::{BLUR, codes, lowered, shown};
use crate::ide::LoweringForm;

pub(super) fn stores(text: &str) -> String {
    lowered(text, LoweringForm::Stores).lines().join(" ")
}

#[test]
fn each_tail_stores_and_loads_what_halide_does() {
    for (tail, stored, loaded) in [
        ("RoundUp", "0 1 2 3 4 5 6 7", "[0..8]"),
        ("GuardWithIf", "0 1 2 3 4 5", "[0..6]"),
        ("PredicateLoads", "0 1 2 3 4 5 6 7", "[0..6]"),
        ("PredicateStores", "0 1 2 3 4 5", "[0..8]"),
        ("ShiftInwards", "0 1 2 3 2 3 4 5", "[0..6]"),
        ("ShiftInwardsAndBlend", "0 1 2 3 4 5", "[0..6]"),
        ("RoundUpAndBlend", "0 1 2 3 4 5", "[0..8]"),
    ] {
        let text = format!(
            "input src\nf(x) = src(x)\ng(x) = f(x)\noutput g(6)\nf.compute_root().split(x, xo, xi, 4, {tail})\nshow src.region()"
        );
        let of_f = stores(&text)
            .split(' ')
            .filter_map(|store| store.strip_prefix("f(")?.strip_suffix(')'))
            .join(" ");
        assert_eq!((&*of_f, &*shown(&text)[0]), (stored, loaded), "{tail}");
    }
}

#[test]
fn steps_of_all_eight_kinds() {
    let text = "input src\nf(x, y, z, w) = src(x, y, z, w)\ng(x, y, z, w) = f(x, y, z, w)\noutput g(6, 6, 6, 6)
        f.compute_root().split(x, xo, xi, 4, GuardWithIf).split(y, yo, yi, 4, PredicateLoads).split(z, z, zi, 4, PredicateStores)
        f.split(w, wo, wi, 4, ShiftInwardsAndBlend).split(wi, a, b, 2).fuse(xi, xo, t)\ng.rename(x, u)";
    expect![[r#"
        f.split(x, xo, xi, 4, GuardWithIf)
          Substitution           x -> x.guarded
          LetStmt                x.guarded = promise_clamped(x, x, 5)
          Predicate              x < 6
          LetStmt                x = xi.base + xi
          LetStmt                xi.base = xo * 4
        f.split(y, yo, yi, 4, PredicateLoads)
          SubstitutionInCalls    y -> y.guarded
          LetStmt                y.guarded = promise_clamped(y, y, 5)
          PredicateCalls         y < 6
          LetStmt                y = yi.base + yi
          LetStmt                yi.base = yo * 4
        f.split(z, z, zi, 4, PredicateStores)
          SubstitutionInProvides z' -> z'.guarded
          LetStmt                z'.guarded = promise_clamped(z', z', 5)
          PredicateProvides      z' < 6
          LetStmt                z' = zi.base + zi
          LetStmt                zi.base = z * 4
        f.split(w, wo, wi, 4, ShiftInwardsAndBlend)
          BlendProvides          wo * 4 < 3 || wi >= 2
          LetStmt                w = wi.base + wi
          LetStmt                wi.base = min(wo * 4, 2)
        f.split(wi, a, b, 2, ShiftInwards)  // divides evenly: no tail
          LetStmt                wi = b.base + b
          LetStmt                b.base = a * 2
        f.fuse(xi, xo, t)
          Substitution           xi -> t % 4
          Substitution           xo -> t / 4
          LetStmt                xi = t % 4
          LetStmt                xo = t / 4
        g.rename(x, u)
          Substitution           x -> u
          LetStmt                x = u
    "#]]
    .assert_eq(&lowered(text, LoweringForm::Steps));
}

#[test]
fn the_nest_has_bounds_guards_and_warm_up() {
    let text = format!(
        "{BLUR}blur_y.split(y, yo, yi, 16).parallel(yo).vectorize(x, 10, GuardWithIf)\nblur_x.store_at(blur_y, yo).compute_at(blur_y, yi)"
    );
    expect![[r#"
        produce blur_y:
          parallel yo in 0..4:
            store blur_x
            for yi in -2..16:
              produce blur_x:
                for y in yo * 16 + yi + 2..yo * 16 + yi + 3:
                  for x in 0..64:
                    blur_x(x, y) = ...
              if yi >= 0:
                for x in 0..7:
                  vectorized x.i in 0..10:
                    if x * 10 + x.i < 64:
                      blur_y(x * 10 + x.i, yo * 16 + yi) = ...
    "#]]
    .assert_eq(&lowered(&text, LoweringForm::Nest));
}

#[test]
fn windows_slide_both_ways() {
    let pipeline =
        |reads: &str| format!("f(x) = x\ng(x) = {reads}\noutput g(3)\nf.store_root().compute_at(g, x)");
    assert_eq!(stores(&pipeline("f(x) + f(x + 2)")), "f(0) f(1) f(2) g(0) f(3) g(1) f(4) g(2)");
    assert_eq!(stores(&pipeline("f(5 - x) + f(4 - x)")), "f(5) f(4) g(0) f(3) g(1) f(2) g(2)");
}

#[test]
fn producers_run_by_name_and_where_guards() {
    let text = "rdom r(0, 4)\nr.where(r != 1)\nb(x) = 1\na(x) = 2\nf(x) = b(x) + a(x)\nf(r) += sum(r + rs)\noutput f(4)";
    let text = format!(
        "rdom rs(0, 2)\n{}\na.compute_root()\nb.compute_root()",
        text.replace("sum(r + rs)", "sum(rs, r + rs)")
    );
    assert_eq!(stores(&text), "a(0) a(1) a(2) a(3) b(0) b(1) b(2) b(3) f(0) f(1) f(2) f(3) f(0) f(2) f(3)");
}

#[test]
fn stores_say_what_they_lack() {
    assert_eq!(
        stores("f(x) = x"),
        "listing the stores needs the size `f.dim(0).extent()`; give it with `output f(...)`"
    );
    assert_eq!(
        stores("input src(4): uint8\nrdom r(0, 4)\nf(x) = 0\nf(src(r)) += 1\noutput f(256)"),
        "where `f.update(0)` stores depends on data"
    );
}

#[test]
fn regions_follow_interval_arithmetic() {
    for (index, region) in [
        ("2 * x", "[0..7]"),
        ("x * (3 - x)", "[0..10]"),
        ("x - x / 2", "[-1..4]"),
        ("x % 8", "[0..8]"),
        ("clamp(x, 1, 2)", "[1..3]"),
        ("select(x < 9, x, 100)", "[0..4]"),
        ("(x << 2) >> 1", "[0..7]"),
        ("bytes(x) / 16 + 1", "[1..17]"),
        ("cast<int>(clamp(real(x) * 2.0f, 0, 9))", "[0..10]"),
    ] {
        let text = format!(
            "input src\ninput bytes: uint8\ninput real: float\nf(x) = src({index})\noutput f(4)\nshow src.region()"
        );
        assert_eq!(shown(&text), [region], "{index}");
    }
}

#[test]
fn regions_with_unknown_sizes() {
    let text = "param W\nassume W >= 8\ninput src\ng(x) = src(x - 1) + src(x + 1)\nf(x) = g(x) + g(x + 1)\noutput f(W)
        f.split(x, xo, xi, 8)\ng.compute_at(f, xo)\nshow src.region()\nshow f.dim(0).extent()";
    assert_eq!(shown(text), ["[-1..W + 2]", "W"]);
    assert_eq!(
        shown("input src(8)\ng = repeat_edge(src)\nf(x) = g(x - 3)\noutput f(20)\nshow src.region()"),
        ["[0..8]"]
    );
}

#[test]
fn maps_of_stages() {
    let text = format!(
        "{BLUR}schedule s {{\nblur_y.split(y, yo, yi, 8)\nblur_x.compute_at(blur_y, yo)\n}}
        assert s.blur_y.iterationMap() == affine_map<(o, i, x) -> (x, o * 8 + i)>
        assert s.blur_x.accessMap(src, 2) == affine_map<(o, y, x) -> (x + 2, y)>
        assert s.blur_x.iterationMap().domain().count() == 8 * 10 * 64
        assert !s.structurallyEqual(default)"
    );
    assert_eq!(codes(&text), "");
    assert_eq!(
        shown(&format!("{BLUR}show blur_x.iterationMap()\nshow blur_y.accessMap(src)")),
        ["unknown", "`blur_y` has 0 reads of `src`, counted from 0"]
    );
    assert_eq!(
        codes(
            "input src\nrdom r(0, 3)\nf(x) = 0\nf(x) += sum(src(x + r))\nassert f.update().accessMap(src).getNumDims() == 3"
        ),
        ""
    );
}

#[test]
fn structure_ignores_the_names_of_loops() {
    let text = "input a\ninput b\nf(x) = a(x)\ng(y) = b(y)
        schedule one { f.split(x, xo, xi, 4) }\nschedule two { f.split(x, p, q, 4) }\nschedule three { f.split(x, p, q, 8) }
        show [f.structurallyEqual(g), f.structurallyEqual(g, true), f.structuralHash(true) == g.structuralHash(true)]
        show [one.structurallyEqual(two), one.structurallyEqual(three), one.structuralHash() == two.structuralHash()]";
    assert_eq!(shown(text), ["[false, true, true]", "[true, false, true]"]);
}

/// Each expected value was observed in Halide 21.
#[test]
fn what_halide_does_not_see_through() {
    let promised = "input src\nf(x) = src(x)\ng(x) = f(x)\noutput g(5)\ng.split(x, xo, xi, 4, PredicateStores)\nf.compute_at(g, xi)";
    assert_eq!(shown(&format!("{promised}\nshow f.region()")), ["[0..5]"]);
    let fused = "rdom r(2, 4)\nr.where(r < 3)\nf(x, y) = 0\nf(2 * r, y) += 1\noutput f(8, 3)\nf.update()";
    assert_eq!(
        [codes(&format!("{fused}.unroll(r)")), codes(&format!("{fused}.fuse(r, y, t)"))],
        ["", "out-of-bounds"]
    );
    let gaps = "f(x) = x\ng(x) = f(2 * x)\noutput g(4)\ng.split(x, xo, xi, 2, RoundUp)\nf.store_root().compute_at(g, xo)";
    assert_eq!(stores(gaps), "f(0) f(1) f(2) g(0) g(1) f(3) f(4) f(5) f(6) g(2) g(3)");
    let halved = "f(x) = x\ng(x) = f(x / 2) + f((x + 1) / 2)\nf.compute_at(g, x).unroll(x).unroll(x, 2)";
    assert_eq!(codes(halved), "");
}
