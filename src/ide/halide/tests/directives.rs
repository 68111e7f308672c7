//! The directives that add funcs, branches or shared loops, those on storage, and the table of costs.

use expect_test::expect;
use itertools::Itertools;

use super::{BLUR, codes, lowered, shown};
use crate::ide::LoweringForm;

const PAIR: &str = "input src
    a(x, y) = src(x, y) * 2
    b(x, y) = src(x, y) + 1
    f(x, y) = a(x, y) + b(x, y + 1)
    output f(2, 2)\n";

const SUM: &str = "input src
    rdom r(0, 4, 0, 3)
    f(x) = 0
    f(x) += src(x + r.x, r.y)
    output f(8)\n";

fn check(head: &str, cases: &[(&str, &str)]) {
    for (tail, expected) in cases {
        assert_eq!(codes(&format!("{head}{tail}")), *expected, "{tail}");
    }
}

#[test]
fn wrappers() {
    check(
        PAIR,
        &[
            ("a.in(f).compute_at(f, y).vectorize(x, 2)", ""),
            ("copy = a.in(f)\ncopy.compute_root()\na.compute_at(copy, x)", ""),
            ("a.in().compute_root()\na.compute_at(a.in(), y)", ""),
            ("a.in(b).compute_root()", "bad-placement"),
            ("a.in(a)", "bad-placement"),
            ("src.in([a, b])\nsrc.in(a)", "bad-placement"),
        ],
    );
    expect![[r#"
        produce a_clone_in_f:
          for y in 0..2:
            for x in 0..2:
              a_clone_in_f(x, y) = ...
        produce f:
          for y in 0..2:
            produce src_in_b:
              for _1 in y + 1..y + 2:
                for _0 in 0..2:
                  src_in_b(_0, _1) = ...
            for x in 0..2:
              f(x, y) = ...
    "#]]
    .assert_eq(&lowered(
        &format!("{PAIR}src.in(b).compute_at(f, y)\na.clone_in(f).compute_root()"),
        LoweringForm::Nest,
    ));
}

#[test]
fn rfactor() {
    check(
        SUM,
        &[
            ("f.update().rfactor(r.y, u).compute_root().update().parallel(u)", ""),
            ("f.update().rfactor([[r.x, u], [r.y, v]])", ""),
            ("f.update().rfactor(r.y, x)", "duplicate-loop"),
            ("f.update().rfactor(x, u)", "illegal-loop-kind"),
            ("f.rfactor(r.x, u)", "illegal-loop-kind"),
            ("f(x) = src(r.x, r.y)\nf.update(1).rfactor(r.y, u)", "illegal-reorder"),
            ("f.update().fuse(r.y, x, t).rfactor(r.x, u)", "illegal-loop-kind"),
            ("f(x) = f(x) * 2 + src(r.x, r.y)\nf.update(1).rfactor(r.y, u)", "illegal-reorder"),
        ],
    );
}

#[test]
fn the_merge_of_an_rfactor_skips_a_tail_but_not_a_disequality() {
    let text = "input src\nrdom r(0, 3)\nr.where(r != 1)\nf(x) = 0\nf(x) += src(r)\noutput f(1)
        f.update().split(r, ro, ri, 4, GuardWithIf).rfactor(ri, u).compute_root()";
    let stores = lowered(text, LoweringForm::Stores);
    assert_eq!(stores.lines().filter(|line| line.starts_with("f(")).count(), 1 + 3, "{stores}");
}

#[test]
fn a_condition_does_not_narrow_what_an_rfactor_reduces() {
    let text =
        "input src\nrdom r(0, 9, 0, 2)\nr.where(r.x < 3)\nf(x) = 0\nf(x) += src(r.x + r.y)\noutput f(1)\n";
    assert_eq!(shown(&format!("{text}show src.region()")), ["[0..4]"]);
    assert_eq!(shown(&format!("{text}f.update().rfactor(r.y, u)\nshow src.region()")), ["[0..10]"]);
}

#[test]
fn a_condition_narrows_what_an_rfactor_keeps() {
    let text = "input src\nrdom r(0, 9, 0, 3)\nr.where(r.x <= r.y)\nf(x) = 0\nf(x) += src(r.x)\noutput f(1)
        f.update().rfactor(r.x, u)\nshow src.region()";
    assert_eq!(shown(text), ["[0..3]"]);
}

#[test]
fn async_on_a_func_that_shares_its_loops_is_doubted() {
    check(
        "a(x) = x\nb(x) = x * 2\nf(x) = a(x) + b(x)\noutput f(8)\na.compute_root()\nb.compute_root().compute_with(a, x)\n",
        &[("", ""), ("a.async()", "result-unproved"), ("b.async()", "result-unproved")],
    );
}

#[test]
fn a_condition_narrows_a_loop_by_a_variable_that_is_split() {
    let text = "input src\nrdom r(0, 9, 0, 3)\nr.where(r.x <= r.y)\nf(x) = 0\nf(x) += src(r.x)\noutput f(1)
        f.update().split(r.y, ro, ri, 4)\nshow src.region()";
    assert_eq!(shown(text), ["[0..3]"]);
}

#[test]
fn specializations() {
    let head = "param W, K\nrdom r(0, K)\ng(x) = x\nf(x) = g(x)\nh(x) = 0\nh(x) += r\noutput f(W)\n";
    check(
        head,
        &[
            ("f.specialize(W >= 8).vectorize(x, 8)", ""),
            ("f.specialize(W >= 4).vectorize(x, 8)", "requires"),
            ("f.specialize(W < 8)\nf.vectorize(x, 8)", ""),
            ("h.update().specialize(K == 3).unroll(r)", ""),
            ("h.update().specialize(K > 3).unroll(r)", "illegal-loop-kind"),
            ("f.specialize(W >= 8).split(x, xo, xi, 8)\ng.compute_at(f, xo)", "bad-placement"),
            ("f.specialize(W > 8)\nf.specialize_fail(\"small\")\nf.specialize(W > 2)", "bad-placement"),
            ("g.specialize(W > 8)", "bad-placement"),
            ("f.specialize(W)", "type"),
        ],
    );
    check(
        BLUR,
        &[("blur_y.specialize(blur_y.width() > 99)\nblur_y.specialize_fail(\"small\")", "precondition")],
    );
    expect![[r#"
        produce g:
          for x in 0..W:
            g(x) = ...
        produce f:
          if W >= 8:
            for x in 0..(W + 7) / 8:
              vectorized x.i in 0..8:
                f(min(x * 8, W - 8) + x.i) = ...
          else:
            for x in 0..W:
              f(x) = ...
        produce h:
          for x in 0..h.dim(0).extent():
            h(x) = ...
          for x in 0..h.dim(0).extent():
            for r in 0..K:
              h(x) = ...
    "#]]
    .assert_eq(&lowered(
        &format!("{head}g.compute_root()\nf.specialize(W >= 8).vectorize(x, 8)"),
        LoweringForm::Nest,
    ));
}

#[test]
fn shared_loops() {
    let stores = |alignment| {
        let text = format!("{PAIR}a.compute_root()\nb.compute_root().compute_with(a, y{alignment})");
        lowered(&text, LoweringForm::Stores)
            .lines()
            .filter(|store| store.contains("(0") && !store.starts_with('f'))
            .join(" ")
    };
    assert_eq!(stores(""), "a(0, 0) a(0, 1) b(0, 1) b(0, 2)");
    assert_eq!(stores(", AlignStart"), "a(0, 0) b(0, 1) a(0, 1) b(0, 2)");
    check(
        PAIR,
        &[
            ("b.compute_root().compute_with(a, y)", "bad-placement"),
            ("a.compute_root()\nb.compute_at(f, y).compute_with(a, y)", "bad-placement"),
            ("a.compute_root().parallel(y)\nb.compute_root().compute_with(a, y)", "bad-placement"),
            ("a.compute_root().compute_with(f, y)", "bad-placement"),
            ("a.compute_root().compute_with(b, y)\nb.compute_root().compute_with(a, y)", "bad-placement"),
            ("a.compute_root()\nb.compute_root().compute_with(a, z)", "unknown-loop"),
        ],
    );
}

#[test]
fn storage() {
    check(
        BLUR,
        &[
            ("blur_x.compute_at(blur_y, x).hoist_storage(blur_y, y)", ""),
            ("blur_x.hoist_storage_root()", "bad-placement"),
            ("blur_x.compute_at(blur_y, y).hoist_storage(blur_y, x)", "bad-placement"),
            ("blur_y.parallel(y)\nblur_x.compute_at(blur_y, y).hoist_storage_root()", "race"),
            ("blur_x.compute_at(blur_y, y).ring_buffer(2).async()", "bad-placement"),
            ("blur_x.compute_at(blur_y, y).bound_storage(y, 3)", ""),
            ("blur_x.compute_at(blur_y, y).bound_storage(y, 2)", "bad-factor"),
            ("blur_x.compute_at(blur_y, x).store_in(Register)", ""),
            ("blur_x.compute_at(blur_y, y).store_in(Register)", "bad-placement"),
            ("blur_x.compute_at(blur_y, y).store_root().memoize()", "bad-placement"),
            (
                "src.in().compute_at(blur_y, y)\nblur_x.compute_at(blur_y, y).store_root().async()",
                "bad-placement",
            ),
            ("blur_y.prefetch(src, y, x, 2)", "unknown-loop"),
            ("blur_y.gpu_tile(x, y, tx, ty, 32, 32)", ""),
            (
                "blur_y.gpu_tile(x, y, tx, ty, 32, 32)\nblur_x.compute_at(blur_y, x).gpu_threads(x, y)",
                "too-many-threads",
            ),
        ],
    );
    check(
        SUM,
        &[("f.vectorize(x, 8)", "unscheduled-update"), ("f.vectorize(x, 8).update().unscheduled()", "")],
    );
    let ring = "f(x) = x\nf(x) += 1\ng(x) = f(x)\noutput g(4)\nf.compute_at(g, x).hoist_storage_root().ring_buffer(2).async()";
    assert_eq!(codes(ring), "changes-result");
}

#[test]
fn a_warm_up_skips_the_first_window_of_a_slower_func() {
    let head = "fast(y) = y * 3\nslow(y) = y * 5\nout(y) = fast(y * 2) + fast(y * 2 + 2) + slow(y / 2) + slow(y / 2 + 1)\noutput out(8)
        slow.store_root().compute_at(out, y)\n";
    check(
        head,
        &[("fast.store_root().compute_at(out, y)", "changes-result"), ("fast.compute_at(out, y)", "")],
    );
}

#[test]
fn indices_have_the_types_and_bounds_that_halide_gives_them() {
    let head = "// affine-ls: allow-file(unused)\ninput src\ninput wide: uint32\ninput byte: uint8\ninput any\nslot(x) = clamp(x, 0, 39)\nnext(x) = x + 1\n";
    let region = |index: &str, tail: &str| {
        shown(&format!("{head}f(x) = src({index})\noutput f(8)\n{tail}\nshow src.region()")).remove(0)
    };
    assert_eq!(region("slot(x)", "slot.compute_root()"), "[0..40]");
    assert_eq!(region("slot(x)", ""), "[0..8]");
    assert_eq!(region("x / x", ""), "[0..2]");
    assert_eq!(region("u8(x / 2)", ""), "[0..256]");
    assert_eq!(region("i32(min(u32(max(x, 0)), 20))", ""), "[0..8]");
    assert_eq!(region("i32(likely(abs(x)))", ""), "[0..8]");
    assert_eq!(region("i32(u32(slot(x)) / 2)", "slot.compute_root()"), "[0..20]");
    assert_eq!(region("u8(clamp(x * 0.5, 0, 9))", ""), "[0..10]");
    assert_eq!(region("i32(~(wide(x) % 3))", ""), "[-3..0]");
    assert_eq!(region("i32(abs(x - 4))", ""), "[0..5]");
    assert_eq!(region("select(x > 0, x - 1, 0)", ""), "[0..7]");
    assert_eq!(region("halving_add(byte(x), byte(x + 1))", ""), "[0..256]");
    check(
        head,
        &[
            ("f(x) = src(next(x))", ""),
            ("f(x) = src(next(x))\nnext.compute_root()", "unbounded-index"),
            ("f(x) = src(slot(any(x)))", ""),
            ("f(x) = slot(any(x))\nslot.compute_root()", "unbounded-index"),
            ("f(x) = src(x ^ 1)", "unbounded-index"),
            ("f(x) = src(i32(min(u32(x), 2)))", "unbounded-index"),
            ("f(x) = src(i32(u32(x)))", ""),
            ("f(x) = src(i32(u32(x) / 2))", "unbounded-index"),
            ("f(x) = src(i32(u32(x) / 2))\nf.bound(x, 0, 12)", "may-not-compile"),
            ("f(x) = src(i32(abs(x) % wide(x)))", ""),
            ("f(x) = src(i32(u32(f32(x))))", ""),
            ("f(x) = src(i32(likely(u32(x))))", "unbounded-index"),
            ("f(x) = src(i32(u32(f32(x)) / 3))", "unbounded-index"),
            ("f(x) = src(i32(u32_sat(x)))", "unbounded-index"),
            ("f(x) = src(i32(u32(clamp(x, 0, 9)) / 3))", "unbounded-index"),
            ("f(x) = src(i32(min(u32(max(x, 0)), 7)))", ""),
            ("f(x) = src(i32(u32(x % 8) / 2))", ""),
            ("f(x) = src(wide(x) % 16)", "type"),
            ("f(x) = byte(x) + 300", "type"),
            ("f(x) = select(x > 0, byte(x), any(x))", "type"),
            ("f(x) = 0\nf(x) += 0.5", "type"),
        ],
    );
}

#[test]
fn costs_tell_schedules_apart() {
    let text = "input A(64, 64): float
        input B(64, 64): float
        rdom k(0, 64)
        C(x, y) = 0.0
        C(x, y) += A(k, y) * B(x, k)
        output C(64, 64)
        schedule plain {
        }
        schedule tiled {
          C.update().tile(x, y, xi, yi, 16, 4).reorder(xi, yi, k, x, y).vectorize(xi).unroll(yi).parallel(y)
        }
        schedule packed {
          C.update().tile(x, y, xi, yi, 32, 8).reorder(xi, yi, k, x, y).vectorize(xi).unroll(yi)
          B.in().compute_at(C, x).vectorize(_0, 8)
        }";
    expect![[r#"
        schedule  vector ops  scalar ops  loads per op  peak bytes  accumulators  busiest stage  its stride  its tasks
        plain              0     524,288          1.01           0       1 of 16  C.update(0)         256 B          1
        tiled         65,536           0          0.38           0       8 of 16  C.update(0)         256 B         16
        packed        65,536           0          0.26       8,192      32 of 16  C.update(0)         128 B          1
    "#]].assert_eq(&lowered(text, LoweringForm::Costs));
    let estimated = "input src\nf(x) = src(x) * 2\nf.set_estimate(x, 0, 100)";
    expect![[r#"
        schedule  vector ops  scalar ops  loads per op  peak bytes  accumulators  busiest stage  its stride  its tasks
        default            0         100          1.00           0             -  f                     4 B          1
    "#]].assert_eq(&lowered(estimated, LoweringForm::Costs));
}

#[test]
fn a_thread_cannot_start_outside_a_specialized_consumer() {
    let text = "param S\nf(x, y) = x\ng(x, y) = f(x, y)\ng.specialize(S == 1)\nf.compute_at(g, y).async()";
    assert_eq!([codes(text), codes(&format!("{text}.store_root()"))], ["", "bad-placement"]);
}

#[test]
fn a_func_may_be_named_like_the_start_of_a_method() {
    assert_eq!(
        codes("structural_edge(x) = x\nschedule s { structural_edge.unroll(x, 1) }\nshow s.structural_edge"),
        ""
    );
}

#[test]
fn a_uint32_has_no_lower_bound_for_halide() {
    let read = |index: &str| codes(&format!("input table\ninput wide: uint32\nf(x) = table(i32({index}))"));
    assert_eq!([read("clamp(wide(x), 0, 9)"), read("clamp(wide(x), 1, 9)")], ["unbounded-index", ""]);
}
