//! Sliding windows. Each order of stores, and each wrong result, is the one that Halide 21 gives.

use expect_test::expect;

use super::diagnostics::check;
use super::lowering::stores;
use super::{codes, with_cursor};
use crate::ide::Request;

const CHAIN: &str = "input src\nf(x) = src(x)\ng(x) = f(x) + f(x + 1)\nout(x) = g(x) + g(x + 2)\n";

#[test]
fn a_warm_up_skips_every_consumer_around_it() {
    let text = format!("{CHAIN}output out(2)\ng.compute_at(out, x)\nf.compute_at(g, x).store_root()");
    expect!["f(0) f(1) g(0) f(2) g(1) f(3) g(2) out(0) f(1) f(2) g(1) f(3) g(2) f(4) g(3) out(1)"]
        .assert_eq(&stores(&text));
    let text =
        "input src\nf(x, y) = src(x, y)\ng(x, y) = f(x, y) + f(x, y + 1)\nout(x, y) = g(x, y) + g(x + 1, y)
        output out(1, 2)\ng.compute_at(out, y)\nf.compute_at(g, x).store_root()";
    expect![
        "f(0, 0) f(1, 0) f(0, 1) g(0, 0) f(1, 1) g(1, 0) out(0, 0) f(0, 2) g(0, 1) f(1, 2) g(1, 1) out(0, 1)"
    ]
    .assert_eq(&stores(text));
}

#[test]
fn a_producer_slides_over_an_outer_loop_before_its_consumer_over_an_inner_one() {
    let text = format!(
        "{CHAIN}output out(4)\nout.split(x, xo, xi, 2, RoundUp)\ng.compute_at(out, xi).store_at(out, xo)\nf.compute_at(out, xi).store_root()"
    );
    expect!["f(-2) f(-1) f(-1) f(0) f(0) f(1) f(1) f(2) f(0) f(1) g(0) f(1) f(2) g(1) f(2) f(3) g(2) out(0) f(3) f(4) g(3) out(1) f(2) f(3) g(2) f(3) f(4) g(3) f(4) f(5) g(4) out(2) f(5) f(6) g(5) out(3)"].assert_eq(&stores(&text));
}

#[test]
fn a_window_that_moves_down_warms_up_over_a_guarded_tile() {
    let text = "input src\nf(x) = src(x)\nout(x) = f(9 - x) + f(7 - x)\noutput out(3)
        out.split(x, xo, xi, 2, GuardWithIf)\nf.compute_at(out, xo).store_root()";
    expect!["f(8) f(9) f(6) f(7) out(0) out(1) f(5) out(2)"].assert_eq(&stores(text));
}

#[test]
fn nothing_slides_over_a_fused_loop() {
    let text = "input src\nf(x, y) = src(x, y)\ng(x, y) = f(x, y) + f(x + 1, y)\nout(x, y) = g(x, y)\noutput out(2, 1)
        g.compute_at(out, y).fuse(y, x, t)\nf.compute_at(g, t).store_root()";
    expect!["f(0, 0) f(1, 0) g(0, 0) f(1, 0) f(2, 0) g(1, 0) out(0, 0) out(1, 0)"].assert_eq(&stores(text));
}

#[test]
fn a_tail_that_reaches_into_the_window() {
    let head = "input src\nf(x) = src(x)\n";
    let (up, down) = ("out(x) = f(x) + f(x + 3)\n", "out(x) = f(9 - x) + f(7 - x)\n");
    let slid = "output out(4096)\nf.compute_at(out, x).store_root()\n";
    let tails = [
        format!("f(x) += 1\n{up}{slid}f.update().vectorize(x, 2, ShiftInwardsAndBlend)"),
        format!("f(x) += 1\n{up}{slid}f.vectorize(x, 2)"),
        format!("f(x) += 1\nf(x) *= 3\n{up}{slid}f.vectorize(x, 2)"),
        format!("f(x) += 1\n{up}{slid}f.update().vectorize(x, 2)"),
        format!("f(x) += 1\n{down}{slid}f.update().vectorize(x, 2)"),
        format!("f(x) = max(f(x), 7)\n{down}{slid}f.update().vectorize(x, 2)"),
        format!("{down}{slid}f.unroll(x, 2, PredicateLoads)"),
    ];
    check(
        head,
        &tails.each_ref().map(String::as_str),
        expect![[r#"
            f(x) += 1; out(x) = f(x) + f(x + 3); output out(4096); f.compute_at(out, x).store_root(); f.update().vectorize(x, 2, ShiftInwardsAndBlend)
              changes-result at `vectorize(x, 2, ShiftInwardsAndBlend)`: `f(2)` is computed at `out.x = -1` and kept in the sliding window, then spoilt at `out.x = 0, x = 0, x.i = 0`: `f.update(0)` runs on it again, but `f` does not [Use `GuardWithIf`]
            f(x) += 1; out(x) = f(x) + f(x + 3); output out(4096); f.compute_at(out, x).store_root(); f.vectorize(x, 2)
              unscheduled-update at `vectorize(x, 2)`: this schedules one stage of `f`, and `f.update(0)` keeps its serial loops; schedule each update too, or say `f.update(0).unscheduled()`
            f(x) += 1; f(x) *= 3; out(x) = f(x) + f(x + 3); output out(4096); f.compute_at(out, x).store_root(); f.vectorize(x, 2)
              unscheduled-update at `vectorize(x, 2)`: this schedules one stage of `f`, and `f.update(0)`, `f.update(1)` keep their serial loops; schedule each update too, or say `f.update(0).unscheduled()`
              changes-result at `vectorize(x, 2)`: `f(2)` is computed at `out.x = -1` and kept in the sliding window, then spoilt at `out.x = 0, x = 0, x.i = 0`: `f` runs on it again, but `f.update(0)` does not [Use `GuardWithIf`]
            f(x) += 1; out(x) = f(x) + f(x + 3); output out(4096); f.compute_at(out, x).store_root(); f.update().vectorize(x, 2)
            f(x) += 1; out(x) = f(9 - x) + f(7 - x); output out(4096); f.compute_at(out, x).store_root(); f.update().vectorize(x, 2)
              changes-result at `vectorize(x, 2)`: `f(8)` is computed at `out.x = -1` and kept in the sliding window, then spoilt at `out.x = 0, x = 0, x.i = 1`: `f.update(0)` runs on it again, but `f` does not [Use `GuardWithIf`]
            f(x) = max(f(x), 7); out(x) = f(9 - x) + f(7 - x); output out(4096); f.compute_at(out, x).store_root(); f.update().vectorize(x, 2)
            out(x) = f(9 - x) + f(7 - x); output out(4096); f.compute_at(out, x).store_root(); f.unroll(x, 2, PredicateLoads)
              changes-result at `unroll(x, 2, PredicateLoads)`: `f(8)` is computed at `out.x = -1` and kept in the sliding window, then spoilt at `out.x = 0, x = 0, x.i = 1`: `PredicateLoads` skips the loads there but not the store [Use `GuardWithIf`]
        "#]],
    );
}

#[test]
fn a_skipped_iteration_leaves_a_gap() {
    let tails = [
        "output out(4096)\ng.compute_at(out, x).store_root()\nf.compute_at(out, x).store_at(out, outermost)",
        "output out(4096)\ng.compute_at(out, x).store_at(out, outermost)\nf.compute_at(out, x).store_root()",
    ];
    check(
        CHAIN,
        &tails,
        expect![[r#"
        output out(4096); g.compute_at(out, x).store_root(); f.compute_at(out, x).store_at(out, outermost)
          changes-result at `store_root()`: `g(1)` is read at `x = 1`, but never computed: the sliding window takes it in at `x = -1`, which Halide skips to warm up `f`, since that is stored further in; store the two at one level [Remove `store_root`]
        output out(4096); g.compute_at(out, x).store_at(out, outermost); f.compute_at(out, x).store_root()
    "#]],
    );
    let head = "input src\nf(x) = src(x)\nrdom r(0, 5)\n";
    let rest = "out(x) = 0\nout(x) += f(x + r) + f(x + r + 1)\noutput out(4096)\nf.compute_at(out, r).store_at(out, x)";
    let tails = ["r != 1", "r < 3"].map(|condition| format!("r.where({condition})\n{rest}"));
    check(
        head,
        &tails.each_ref().map(String::as_str),
        expect![[r#"
        r.where(r != 1); out(x) = 0; out(x) += f(x + r) + f(x + r + 1); output out(4096); f.compute_at(out, r).store_at(out, x)
          changes-result at `store_at(out, x)`: `f(2)` is read at `x = 0, r = 2`, but never computed: the sliding window takes it in at `r = 1`, which `where` skips [Remove `store_at`]
        r.where(r < 3); out(x) = 0; out(x) += f(x + r) + f(x + r + 1); output out(4096); f.compute_at(out, r).store_at(out, x)
    "#]],
    );
}

#[test]
fn an_uneven_window_may_have_no_constant_extent() {
    let head = "input src\nf(x) = src(x)\nout(x) = f(x + 1) + f(x + 3)\noutput out(15)\n";
    let tails = ["RoundUp", "GuardWithIf"]
        .map(|tail| format!("out.split(x, xo, xi, 5, {tail})\nf.compute_at(out, xo).store_root().unroll(x)"));
    check(
        head,
        &tails.each_ref().map(String::as_str),
        expect![[r#"
        out.split(x, xo, xi, 5, RoundUp); f.compute_at(out, xo).store_root().unroll(x)
        out.split(x, xo, xi, 5, GuardWithIf); f.compute_at(out, xo).store_root().unroll(x)
          may-not-compile at `unroll(x)`: Halide may refuse this: `x` runs over the fresh part of a sliding window, and its simplifier often misses the bound on that extent; give a factor
    "#]],
    );
}

#[test]
fn a_fold_has_to_hold_all_of_a_bound() {
    let text = format!("{CHAIN}output out(8)\ng.compute_at(out, x).store_root().fold_storage(x, 4)");
    assert_eq!([codes(&text), codes(&format!("{text}.bound(x, 0, 16)"))], ["", "bad-factor"]);
}

#[test]
fn a_window_that_is_clamped_in_part_warms_up_too_late() {
    let reads = [
        ("f(max(x - 1, 0)) + f(x)", "4096"),
        ("f(max(x - 1, 0)) + f(x)", "2..4096"),
        ("f(min(9 - x, 7)) + f(7 - x)", "4096"),
        ("f(clamp(x - 1, 0, 6)) + f(x)", "4096"),
        ("f(clamp(x - 1, 0, 4095)) + f(clamp(x + 1, 0, 4095))", "4096"),
    ];
    let tails = reads.map(|(value, shape)| {
        format!("out(x) = {value}\noutput out({shape})\nf.compute_at(out, x).store_root()")
    });
    check(
        "input src\nf(x) = src(x)\n",
        &tails.each_ref().map(String::as_str),
        expect![[r#"
        out(x) = f(max(x - 1, 0)) + f(x); output out(4096); f.compute_at(out, x).store_root()
          changes-result at `store_root()`: `f(0)` is read at `x = 0`, but is never computed: Halide 21 warms a sliding window up too late where only some of its reads are clamped; clamp all of them on both sides, as `repeat_edge` does [Remove `store_root`]
        out(x) = f(max(x - 1, 0)) + f(x); output out(2..4096); f.compute_at(out, x).store_root()
        out(x) = f(min(9 - x, 7)) + f(7 - x); output out(4096); f.compute_at(out, x).store_root()
          result-unproved at `store_root()`: `f(7)` is read at `x = 0`, but may never be computed: Halide 21 warms a sliding window up too late where only some of its reads are clamped; clamp all of them on both sides, as `repeat_edge` does [Remove `store_root`]
        out(x) = f(clamp(x - 1, 0, 6)) + f(x); output out(4096); f.compute_at(out, x).store_root()
          result-unproved at `store_root()`: `f(0)` is read at `x = 0`, but may never be computed: Halide 21 warms a sliding window up too late where only some of its reads are clamped; clamp all of them on both sides, as `repeat_edge` does [Remove `store_root`]
        out(x) = f(clamp(x - 1, 0, 4095)) + f(clamp(x + 1, 0, 4095)); output out(4096); f.compute_at(out, x).store_root()
    "#]],
    );
}

#[test]
fn a_stale_read_through_an_inline_reduction_or_from_a_buffer_of_each_row() {
    let slid = "out(x, y) = g(x, y) + g(x, y + 2)\noutput out(64, 64)\ng.compute_at(out, x).store_root().unroll(y, 2)";
    let tails = [
        format!("rdom r(0, 3)\ng(x, y) = sum(f(x + r, y))\n{slid}\nf.compute_at(out, x)"),
        format!("g(x, y) = f(x, y)\n{slid}\nf.compute_at(out, x).store_at(out, y)"),
        format!("g(x, y) = f(x, y)\n{slid}\nf.compute_at(out, y)"),
    ];
    check(
        "input src\nf(x, y) = src(x, y)\n",
        &tails.each_ref().map(String::as_str),
        expect![[r#"
        rdom r(0, 3); g(x, y) = sum(f(x + r, y)); out(x, y) = g(x, y) + g(x, y + 2); output out(64, 64); g.compute_at(out, x).store_root().unroll(y, 2); f.compute_at(out, x)
          changes-result at `unroll(y, 2)`: `g(0, 1)` is computed at `out.y = -1` and kept in the sliding window, then spoilt at `out.y = 0, out.x = 0, y = 0, y.i = 0, x = 0`: it is computed again from `f(0, 1)`, but only what the fresh part of the window needs is computed there [Use `GuardWithIf`]
        g(x, y) = f(x, y); out(x, y) = g(x, y) + g(x, y + 2); output out(64, 64); g.compute_at(out, x).store_root().unroll(y, 2); f.compute_at(out, x).store_at(out, y)
          changes-result at `unroll(y, 2)`: `g(0, 1)` is computed at `out.y = -1` and kept in the sliding window, then spoilt at `out.y = 0, out.x = 0, y = 0, y.i = 0, x = 0`: it is computed again from `f(0, 1)`, but only what the fresh part of the window needs is computed there [Use `GuardWithIf`]
        g(x, y) = f(x, y); out(x, y) = g(x, y) + g(x, y + 2); output out(64, 64); g.compute_at(out, x).store_root().unroll(y, 2); f.compute_at(out, y)
    "#]],
    );
}

#[test]
fn a_buffer_that_two_stages_compute_into_is_not_folded() {
    let is_folded = |update: &str| {
        let text = format!("{CHAIN}{update}output out(64)\n$0g.compute_at(out, x).store_root()");
        let (document, offset) = with_cursor(&text);
        document.hover(offset, &Request::default()).unwrap().markdown.contains("folded")
    };
    assert_eq!([is_folded(""), is_folded("out(x) += g(x)\n")], [true, false]);
}

#[test]
fn a_window_slides_through_loops_of_one_trip_up_to_a_limit() {
    let nested = |last: usize| {
        let definitions: String =
            (1..=last).map(|at| format!("f{at}(x) = f{}(x) + {at}\n", at - 1)).collect();
        let directives: String = (1..=last).map(|at| format!("f{}.compute_at(f{at}, x)\n", at - 1)).collect();
        format!(
            "e(x) = x\nf0(x) = e(x) + e(x + 2)\n{definitions}output f{last}(5)\n{directives}e.compute_at(f0, x).store_root()"
        )
    };
    assert_eq!(stores(&nested(40)).matches("e(").count(), 7);
    assert_eq!(codes(&nested(130)), "limit");
}

#[test]
fn a_given_fold_is_checked_however_the_window_moves() {
    let behind_a_guard = |factor| {
        codes(&format!(
            "input src\ng(x) = src(x)\nh(x) = g(x) + g(x + 2)\nout(x) = h(x) + h(x + 2)\noutput out(48)
            out.split(x, xo, xi, 2, GuardWithIf)\nh.compute_at(out, xo).store_root()
            g.compute_at(out, xo).store_root().fold_storage(x, {factor})"
        ))
    };
    assert_eq!([5, 6].map(behind_a_guard), ["bad-factor", ""]);
    let stepping_back = |factor| {
        codes(&format!(
            "input src\ng(x) = src(x)\nout(x) = g(select(x < 20, x, x - 3))\noutput out(48)
            g.compute_at(out, x).store_root().fold_storage(x, {factor})"
        ))
    };
    assert_eq!([2, 3].map(stepping_back), ["bad-factor", ""]);
}

#[test]
fn a_tail_behind_two_clamped_windows_is_not_called_wrong() {
    let text =
        "input src\nf(x) = 0\nf(x) += src(x)\ng(x) = f(clamp(x + 1, 0, 47))\nout(x) = g(clamp(x + 1, 0, 47))
        output out(48)\nout.split(x, xo, xi, 16)\ng.compute_at(out, xi).store_at(out, xo)
        f.compute_at(out, xi).store_at(out, xo).unroll(x, 2).update().unscheduled()";
    assert_eq!(codes(text), "result-unproved");
}
