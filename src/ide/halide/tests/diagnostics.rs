use expect_test::{Expect, expect};
use itertools::Itertools;

use super::{BLUR, codes, findings, fixed, shown};

const PURE: &str = "input src\nf(x, y) = src(x, y)\noutput f(10, 12)\n";
const ORDERED: &str =
    "input src\nrdom r(0, 3, 0, 4)\nf(x) = 0\nf(x) = f(x) * 3 + src(x + r.x, r.y)\noutput f(12)\n";
const SUM: &str = "input src\nrdom r(0, 3, 0, 4)\nf(x) = 0\nf(x) += src(x + r.x, r.y)\noutput f(12)\n";

/// Each finding of each tail, with the text that it is at and its fixes.
pub(super) fn check(head: &str, tails: &[&str], expected: Expect) {
    let describe = |tail: &&str| {
        let text = format!("{head}{tail}\n");
        let lines = findings(&text).into_iter().map(|own| {
            let fixes: String = own.fixes.iter().map(|fix| format!(" [{}]", fix.title)).collect();
            format!("  {} at `{}`: {}{fixes}\n", own.code.name(), &text[own.span.range()], own.message)
        });
        format!("{}\n{}", tail.replace('\n', "; "), lines.format(""))
    };
    expected.assert_eq(&tails.iter().map(describe).join(""));
}

#[test]
fn definitions() {
    let tails = [
        "f(x, x) = src(x)",
        "f(x) = src(x + y)",
        "f(x) = src(x) + src(x, x)",
        "f(x) = f(x) + src(x)",
        "f(x) = src(x)\nf(x) = f(x + 1)",
        "f(x) = src(x)\ng(x) = f(x)\nf(x) += 1",
        "rdom r(0, 3)\nf(x) = src(x + r)",
        "rdom r(0, 3)\nrdom s(0, 3)\nf(x) = 0\nf(x) += src(r + s)",
        "rdom r(0, 3)\nf(x) = 0\nf(x) += src(r)\nr.where(r < 2)",
        "f(x) = src(src(x))",
        "f(x) = src(x * 0.5)",
        "f(x) = sqr(src(x))",
        "f(x) = src(x / 0)",
        "f(x) = {src(x), 1}\ng(x) = f(x) + 1",
        "a(x) = src(x) * 2\nb(y) = src(y) * 2",
    ];
    check(
        "input src\n",
        &tails,
        expect![[r#"
        f(x, x) = src(x)
          bad-definition at `f(x, x)`: `x` is twice on the left of `f`; give each dimension its own variable
        f(x) = src(x + y)
          undefined-name at `y`: `y` is not defined; declare a size with `param y`
        f(x) = src(x) + src(x, x)
          arity at `src(x, x)`: `src` has 1 dimension, but this gives it 2
        f(x) = f(x) + src(x)
          bad-definition at `f(x)`: the first definition of `f` cannot read `f`; start from a plain value, and read it in an update
        f(x) = src(x); f(x) = f(x + 1)
          bad-definition at `f(x + 1)`: an update that runs over `x` can read `f` only at that same `x`; use an `rdom` to reach other elements
        f(x) = src(x); g(x) = f(x); f(x) += 1
          bad-definition at `f(x)`: `f` is already read by another func, so it cannot change; move this update above that read
        rdom r(0, 3); f(x) = src(x + r)
          bad-definition at `f(x)`: the first definition of a func cannot use the reduction domain `r`; wrap it in `sum(...)`, or use it in an update
        rdom r(0, 3); rdom s(0, 3); f(x) = 0; f(x) += src(r + s)
          bad-definition at `f(x)`: an update runs over one reduction domain, but this uses `r` and `s`; merge them
        rdom r(0, 3); f(x) = 0; f(x) += src(r); r.where(r < 2)
          bad-definition at `where(r < 2)`: an update has already used this domain, so it cannot change; move the `where` above that update
        f(x) = src(src(x))
          unbounded-index at `src(src(x))`: an index of `src` could be any integer, since it depends on data or on an operation that Halide cannot bound; `clamp` it, or give it a narrow type such as `uint8`
        f(x) = src(x * 0.5)
          type at `src(x * 0.5)`: an index of `src` is a float; convert it with `cast<int>(...)`
        f(x) = sqr(src(x))
          undefined-name at `sqr`: `sqr` is not defined; did you mean `sqrt`? [Change to `sqrt`]
        f(x) = src(x / 0)
          bad-divisor at `x / 0`: the divisor is 0, so the value is undefined; a divisor has to be at least 1
        f(x) = {src(x), 1}; g(x) = f(x) + 1
          type at `f(x)`: this is a tuple of 2 values; pick one, as in `f(x)[0]`
        a(x) = src(x) * 2; b(y) = src(y) * 2
          duplicate-func at `b(y)`: `b` has the same definition as `a`, apart from names
    "#]],
    );
}

#[test]
fn rules_at_the_call() {
    let tails = [
        "f.split(x, xo, xi, 5).vectorize(x)",
        "f.split(x, y, xi, 5)",
        "f.split(x, a, a, 5)",
        "f.split(x, xo, xi)",
        "f.split(x, xo, xi, 5, GuardWithif)",
        "f.splt(x, xo, xi, 5)",
        "f.update(0).parallel(x)",
        "f.reorder(x, y, x)",
        "f.tile({x, y}, {xi}, {2, 2})",
        "f.split(x, xo, xi, 5).bound(xi, 0, 5)",
        "f.split(x, xo, xi, 4).split(xi, a, b, 3, PredicateLoads)",
        "f.split(x, xo, xi, 4, ShiftInwardsAndBlend).parallel(xo)",
        "f.parallel(x).split(x, xo, xi, 4, ShiftInwardsAndBlend)",
        "f.parallel(x).unscheduled()",
        "RVar ri;\nf.split(x, xo, ri, 5)",
    ];
    check(
        PURE,
        &tails,
        expect![[r#"
        f.split(x, xo, xi, 5).vectorize(x)
          unknown-loop at `x`: `f` has no loop `x` any more; its loops here, outermost first, are `y`, `xo`, `xi` [Change to `xo`] [Change to `xi`]
        f.split(x, y, xi, 5)
          duplicate-loop at `y`: `f` already has a loop `y`; choose another name
        f.split(x, a, a, 5)
          duplicate-loop at `a`: both halves of the split are called `a`; give them different names
        f.split(x, xo, xi)
          arity at `split(x, xo, xi)`: `split` does not take these 3 arguments: write `split(old, outer, inner, factor, tail)`
        f.split(x, xo, xi, 5, GuardWithif)
          undefined-name at `GuardWithif`: `GuardWithif` is not a tail strategy; did you mean `GuardWithIf`? [Change to `GuardWithIf`]
        f.splt(x, xo, xi, 5)
          undefined-name at `splt`: there is no directive `splt`; did you mean `split`? [Change to `split`]
        f.update(0).parallel(x)
          unknown-loop at `update(0)`: `f` has 0 updates above this statement, counted from 0
        f.reorder(x, y, x)
          illegal-reorder at `x`: `x` is named twice; a loop has one place
        f.tile({x, y}, {xi}, {2, 2})
          arity at `tile({x, y}, {xi}, {2, 2})`: the lists of a `tile` have different lengths; give each loop its names and its factor
        f.split(x, xo, xi, 5).bound(xi, 0, 5)
          unknown-loop at `xi`: `xi` is not a dimension of `f`; this directive takes one of `x`, `y` [Change to `x`]
        f.split(x, xo, xi, 4).split(xi, a, b, 3, PredicateLoads)
          illegal-tail at `PredicateLoads`: `PredicateLoads` cannot split `xi`: it stems from the inner loop of a split, so junk would be stored in the next tile [Use `GuardWithIf`]
        f.split(x, xo, xi, 4, ShiftInwardsAndBlend).parallel(xo)
          race at `parallel(xo)`: `ShiftInwardsAndBlend` on `x` stores old values back while a parallel loop of the same dimension may be storing new ones; use `GuardWithIf` [Use `GuardWithIf`]
        f.parallel(x).split(x, xo, xi, 4, ShiftInwardsAndBlend)
          possible-race at `split(x, xo, xi, 4, ShiftInwardsAndBlend)`: `ShiftInwardsAndBlend` on `x` stores old values back while a parallel loop of the same dimension may be storing new ones; use `GuardWithIf` [Use `GuardWithIf`]
        f.parallel(x).unscheduled()
          illegal-loop-kind at `unscheduled()`: `f` is already scheduled, so it cannot be called unscheduled [Remove `unscheduled`]
        RVar ri;; f.split(x, xo, ri, 5)
          illegal-loop-kind at `ri`: `ri` is a reduction variable, but this loop runs over pure variables; choose another name
    "#]],
    );
}

#[test]
fn rules_of_updates() {
    let tails = [
        "f.update().split(r.x, a, b, 2, RoundUp)",
        "f.update().split(x, a, b, 2, ShiftInwards)",
        "f.update().split(x, a, b, 4).split(b, c, d, 2, RoundUp)",
        "f.update().reorder(r.y, r.x)",
        "f.update().parallel(r.y)",
        "f.update().atomic().vectorize(r.x)",
        "f.update().atomic(true).vectorize(r.x)",
        "f.update().allow_race_conditions().parallel(r.y)",
    ];
    check(
        ORDERED,
        &tails,
        expect![[r#"
        f.update().split(r.x, a, b, 2, RoundUp)
          illegal-tail at `RoundUp`: `RoundUp` cannot split `r.x`: a reduction has to visit exactly its domain, so only a guard will do [Use `GuardWithIf`]
        f.update().split(x, a, b, 2, ShiftInwards)
          illegal-tail at `ShiftInwards`: `ShiftInwards` cannot split `x`: the last tile would overlap the one before, and apply the update twice [Use `GuardWithIf`]
        f.update().split(x, a, b, 4).split(b, c, d, 2, RoundUp)
          illegal-tail at `RoundUp`: `RoundUp` cannot split `b`: it stems from the inner loop of a split, so it would run into the next tile and apply the update twice [Use `GuardWithIf`]
        f.update().reorder(r.y, r.x)
          illegal-reorder at `r.x`: `r.y` and `r.x` cannot change places: Halide cannot show that `f.update(0)` is commutative and associative, as `+=` and `max` are
        f.update().parallel(r.y)
          race at `r.y`: `r.y` cannot be a parallel loop: two of its iterations may touch one element of `f.update(0)`; keep it serial, or choose a loop over a pure variable
        f.update().atomic().vectorize(r.x)
          race at `r.x`: `r.x` cannot be a vectorized loop: two of its iterations may touch one element of `f.update(0)`; `atomic()` does not help, since Halide cannot show that the update is commutative and associative
        f.update().atomic(true).vectorize(r.x)
        f.update().allow_race_conditions().parallel(r.y)
    "#]],
    );
    assert_eq!(codes(&format!("{SUM}f.update().reorder(r.y, r.x).atomic().parallel(r.y)")), "");
}

#[test]
fn rules_of_lowering() {
    let tails = [
        "blur_y.split(x, xo, xi, 0)",
        "blur_y.split(x, xo, xi, 8, PredicateStores).split(xi, a, b, 2)",
        "blur_y.vectorize(x)",
        "blur_y.bound(x, 0, 64).vectorize(x)",
        "blur_x.vectorize(x, 8)",
        "blur_x.split(x, xo, xi, 8)",
        "blur_x.store_root()",
        "blur_y.compute_at(blur_x, x)",
        "blur_y.split(y, yo, yi, 8)\nblur_x.compute_at(blur_y, y)",
        "blur_x.compute_at(blur_y, y).store_at(blur_y, x)",
        "blur_y.parallel(y)\nblur_x.compute_at(blur_y, y).store_root()",
        "blur_x.compute_at(blur_y, y).store_root().fold_storage(y, 2)",
        "blur_x.compute_at(blur_y, y).store_root().fold_storage(y, 3)",
        "blur_y.gpu_threads(x)",
        "blur_y.gpu_blocks(x).gpu_threads(y)",
        "blur_y.split(y, yo, yi, 8).gpu_blocks(x, yo)",
        "blur_y.gpu_blocks(y).parallel(x)",
        "blur_y.gpu_tile(x, y, xi, yi, 8, 8)\nblur_x.compute_at(blur_y, x).gpu_threads(x, y)",
    ];
    check(
        BLUR,
        &tails,
        expect![[r#"
            blur_y.split(x, xo, xi, 0)
              bad-factor at `0`: the factor is 0, but has to be at least 1
            blur_y.split(x, xo, xi, 8, PredicateStores).split(xi, a, b, 2)
              illegal-tail at `split(xi, a, b, 2)`: `xi` is the inner loop of a `PredicateStores` split, which Halide cannot split again; use `GuardWithIf` there [Use `GuardWithIf`]
            blur_y.vectorize(x)
              illegal-loop-kind at `vectorize(x)`: `x` of `blur_y` cannot be a vectorized loop: its extent is not a constant when Halide compiles, which is before it knows any buffer's size; give a factor, as in `vectorize(x, 8)`, or a `bound`
            blur_y.bound(x, 0, 64).vectorize(x)
            blur_x.vectorize(x, 8)
              illegal-loop-kind at `vectorize(x, 8)`: `blur_x` is inlined, so it cannot have a vectorized loop; give it a `compute_root` or `compute_at` [Add `compute_root()`]
            blur_x.split(x, xo, xi, 8)
              ignored-directive at `split(x, xo, xi, 8)`: `blur_x` is inlined, so it has no loops and this does nothing; give it a `compute_root` or `compute_at` [Add `compute_root()`]
            blur_x.store_root()
              bad-placement at `store_root()`: `blur_x` is inlined, so it has no storage to place; give it a `compute_at` or `compute_root` too [Use `compute_root()`] [Remove `store_root`]
            blur_y.compute_at(blur_x, x)
              ignored-directive at `compute_at(blur_x, x)`: `blur_y` is an output, so it is computed and stored at root whatever this says [Remove `compute_at`]
            blur_y.split(y, yo, yi, 8); blur_x.compute_at(blur_y, y)
              bad-placement at `y`: `blur_x` cannot be computed at `blur_y.y`: `blur_y` has no loop `y`; the places around all its uses are root, `blur_y.yo`, `blur_y.yi`, `blur_y.x` [Change to `yo`] [Change to `yi`] [Use `compute_at(blur_y, x)`] [Use `compute_root()`]
            blur_x.compute_at(blur_y, y).store_at(blur_y, x)
              bad-placement at `x`: `blur_x` is stored at `x`, inside the level where it is computed; store it at that level or outside [Remove `store_at`]
            blur_y.parallel(y); blur_x.compute_at(blur_y, y).store_root()
              race at `store_root()`: `blur_x` is stored outside the parallel loop `y` but computed inside it, so its iterations would race on one buffer; store it at that loop or inside [Remove `store_root`]
            blur_x.compute_at(blur_y, y).store_root().fold_storage(y, 2)
              bad-factor at `2`: each iteration of `y` needs 3 values of `blur_x` along this dimension at once, but this keeps 2 [Change to `3`]
            blur_x.compute_at(blur_y, y).store_root().fold_storage(y, 3)
            blur_y.gpu_threads(x)
              illegal-loop-kind at `gpu_threads(x)`: `x` of `blur_y` cannot be a gpu_thread loop: it lies outside every block loop; mark an outer loop with `gpu_blocks`
            blur_y.gpu_blocks(x).gpu_threads(y)
              illegal-loop-kind at `gpu_threads(y)`: `y` of `blur_y` cannot be a gpu_thread loop: it lies outside every block loop; mark an outer loop with `gpu_blocks`
            blur_y.split(y, yo, yi, 8).gpu_blocks(x, yo)
              illegal-loop-kind at `gpu_blocks(x, yo)`: `x` of `blur_y` cannot be a gpu_block loop: the loop `yi` lies between it and another block loop; reorder them
            blur_y.gpu_blocks(y).parallel(x)
              illegal-loop-kind at `parallel(x)`: `x` of `blur_y` cannot be a parallel loop: it lies inside a GPU kernel; use `gpu_threads`
            blur_y.gpu_tile(x, y, xi, yi, 8, 8); blur_x.compute_at(blur_y, x).gpu_threads(x, y)
        "#]],
    );
}

#[test]
fn bounds() {
    let tails = [
        "input src(10)\nf(x) = src(x + 1)\noutput f(10)",
        "input src(10)\nf(x) = src(x)\noutput f(10)\nf.split(x, xo, xi, 4, PredicateStores)",
        "f(x) = x\noutput f(3)\nf.vectorize(x, 4)",
        "input src(4)\nf(x) = src(x % 8)\noutput f(4)",
        "f(x) = x\ng(x) = f(x + 2)\noutput g(8)\nf.compute_root().bound(x, 0, 8)",
        "param W\ninput src(W)\nf(x) = src(x + 1)\noutput f(W)",
        "param W, V\ninput src(V)\nf(x) = src(2 * x)\noutput f(W)",
        "f(x, y) = x\nf.tile(x, y, xi, yi, 8, 4)",
        "param W, T\nf(x) = x\noutput f(W)\nf.split(x, xo, xi, T, RoundUp)",
        "param W\nf(x) = x\nf(x) += 1\noutput f(W)\nf.update().vectorize(x, 8)",
        "f(x, y) = x\nf.fuse(x, y, t).parallel(t, 16, GuardWithIf)",
        "f(x, c) = x\nf.bound(c, 0, 3).unroll(c)",
    ];
    check(
        "",
        &tails,
        expect![[r#"
            input src(10); f(x) = src(x + 1); output f(10)
              out-of-bounds at `src(x + 1)`: `f` reads `src(10)` at `x = 9`, but `src` has `0..10` in dimension 0
            input src(10); f(x) = src(x); output f(10); f.split(x, xo, xi, 4, PredicateStores)
              out-of-bounds at `split(x, xo, xi, 4, PredicateStores)`: `f` reads `src(11)` at `xo = 2, xi = 3`, but `src` has `0..10` in dimension 0; `PredicateStores` rounds `x` up to a multiple of 4 [Use `GuardWithIf`]
            f(x) = x; output f(3); f.vectorize(x, 4)
              out-of-bounds at `vectorize(x, 4)`: `f` writes `f(-1)` at `x = 0, x.i = 0`, but `f` has `0..3` in dimension 0; `ShiftInwards` starts its tile before the first `x` when that loop has fewer than 4 values [Use `GuardWithIf`]
            input src(4); f(x) = src(x % 8); output f(4)
              out-of-bounds at `src(x % 8)`: Halide bounds what `f` touches by `0..8`, but `src` has `0..4` in dimension 0; the real accesses stay inside, yet Halide checks those bounds and stops
            f(x) = x; g(x) = f(x + 2); output g(8); f.compute_root().bound(x, 0, 8)
              out-of-bounds at `bound(x, 0, 8)`: `f` is needed over `2..10` in `x`, but this bounds it to `0..8`
            param W; input src(W); f(x) = src(x + 1); output f(W)
              out-of-bounds at `src(x + 1)`: `f` reads `1..W + 1`, and `src` has `0..W` in dimension 0
            param W, V; input src(V); f(x) = src(2 * x); output f(W)
              requires at `src(2 * x)`: this runs only if `V >= W * 2 - 1`: `f` reads `0..W * 2 - 1`, and `src` has `0..V` in dimension 0 [Add `assume V >= W * 2 - 1`]
            f(x, y) = x; f.tile(x, y, xi, yi, 8, 4)
              requires at `tile(x, y, xi, yi, 8, 4)`: this runs only if `f.dim(0).extent() >= 8`: `ShiftInwards` starts its tile before the first `x` when that loop has fewer than 8 values, so `f` would write before the start of its buffer [Add `assume f.dim(0).extent() >= 8`] [Use `GuardWithIf`]
              requires at `tile(x, y, xi, yi, 8, 4)`: this runs only if `f.dim(1).extent() >= 4`: `ShiftInwards` starts its tile before the first `y` when that loop has fewer than 4 values, so `f` would write before the start of its buffer [Add `assume f.dim(1).extent() >= 4`] [Use `GuardWithIf`]
            param W, T; f(x) = x; output f(W); f.split(x, xo, xi, T, RoundUp)
              requires at `split(x, xo, xi, T, RoundUp)`: this runs only if `W mod T == 0`: `RoundUp` rounds `x` up to a multiple of T, so `f` would write past the end of its buffer [Add `assume W mod T == 0`] [Use `GuardWithIf`]
            param W; f(x) = x; f(x) += 1; output f(W); f.update().vectorize(x, 8)
              requires at `vectorize(x, 8)`: this runs only if `W mod 8 == 0`: `RoundUp` rounds `x` up to a multiple of 8, so `f.update(0)` would write past the end of its buffer [Add `assume W mod 8 == 0`] [Use `GuardWithIf`]
            f(x, y) = x; f.fuse(x, y, t).parallel(t, 16, GuardWithIf)
            f(x, c) = x; f.bound(c, 0, 3).unroll(c)
        "#]],
    );
}

#[test]
fn changed_results_at_a_real_size() {
    let tails = [
        "f(x) = src(x)\noutput f(4099)\nf.split(x, xo, xi, 4).split(xo, a, b, 8, PredicateLoads)",
        "f(x) = src(x)\noutput f(4096)\nf.split(x, xo, xi, 4).split(xo, a, b, 8, PredicateLoads)",
        "f(x) = src(x)\nf(x) += 1\noutput f(4099)\nf.update().split(x, xo, xi, 4, ShiftInwardsAndBlend).split(xo, a, b, 8)",
        "e(x) = src(x)\nf(x) = e(x)\ng(x) = f(x) + f(x + 2)\noutput g(4096)\nf.store_root().compute_at(g, x).vectorize(x, 4)\ne.compute_at(g, x)",
        "f(x) = src(x)\noutput f(4094)\nf.split(x, xo, xi, 2).vectorize(xo, 2, RoundUpAndBlend)",
        "f(x) = src(x)\noutput f(4100)\nf.split(x, xo, xi, 4).split(xo, a, b, 2).vectorize(a, 4, RoundUpAndBlend)",
        "rdom r(0, 4096, 0, 4096)\nf(x) = 0\nf(x) = f(x) * 3 + src(r.x + r.y)\nf.update().reorder(x, r.x)",
        "rdom r(0, 3, 0, 3)\nf(x) = 0\nf(x) = src(r.x + r.y)\nf.update().fuse(r.y, r.x, t)",
        "rdom r(0, 64, 0, 64)\nf(x) = 0\nf(r.x + r.y) = src(r.x)\noutput f(127)\nf.update().fuse(r.y, r.x, t)",
        "rdom r(0, 4096, 0, 4096)\nf(x) = 0\nf(x) -= src(r.x + r.y)\nf.update().fuse(r.y, r.x, t)",
    ];
    check(
        "input src\n",
        &tails,
        expect![[r#"
            f(x) = src(x); output f(4099); f.split(x, xo, xi, 4).split(xo, a, b, 8, PredicateLoads)
              changes-result at `split(xo, a, b, 8, PredicateLoads)`: `f(4095)` is computed at `a = 127, b = 7, xi = 3`, then overwritten with junk at `a = 128, b = 1, xi = 0`, where `PredicateLoads` skips the loads but not the store [Use `GuardWithIf`]
            f(x) = src(x); output f(4096); f.split(x, xo, xi, 4).split(xo, a, b, 8, PredicateLoads)
            f(x) = src(x); f(x) += 1; output f(4099); f.update().split(x, xo, xi, 4, ShiftInwardsAndBlend).split(xo, a, b, 8)
              changes-result at `split(xo, a, b, 8)`: `f(4096)` is updated twice, at `a = 128, b = 0, xi = 1` and again at `a = 128, b = 1, xi = 1`: rounding up runs the shifted last tile again [Use `GuardWithIf`]
            e(x) = src(x); f(x) = e(x); g(x) = f(x) + f(x + 2); output g(4096); f.store_root().compute_at(g, x).vectorize(x, 4); e.compute_at(g, x)
              changes-result at `vectorize(x, 4)`: `f(2)` is computed at `g.x = 0` and kept in the sliding window, then spoilt at `g.x = 1, x = 0, x.i = 2`: it is computed again from `e(2)`, but only what the fresh part of the window needs is computed there [Use `GuardWithIf`]
            f(x) = src(x); output f(4094); f.split(x, xo, xi, 2).vectorize(xo, 2, RoundUpAndBlend)
              changes-result at `vectorize(xo, 2, RoundUpAndBlend)`: `f(4092)` loses its value: the lane at `xo = 1023, xo.i = 0, xi = 0` computes it, and the masked lane at `xo = 1023, xo.i = 1, xi = 0` of the same vector stores the old value back [Use `GuardWithIf`]
            f(x) = src(x); output f(4100); f.split(x, xo, xi, 4).split(xo, a, b, 2).vectorize(a, 4, RoundUpAndBlend)
              changes-result at `vectorize(a, 4, RoundUpAndBlend)`: `f(4096)` loses its value: the lane at `a = 128, a.i = 0, b = 0, xi = 0` computes it, and the masked lane at `a = 128, a.i = 1, b = 0, xi = 0` of the same vector stores the old value back [Use `GuardWithIf`]
            rdom r(0, 4096, 0, 4096); f(x) = 0; f(x) = f(x) * 3 + src(r.x + r.y); f.update().reorder(x, r.x)
              changes-result at `reorder(x, r.x)`: `f(0)` changes: `r.y = 1, r.x = 0` now runs before `r.y = 0, r.x = 1`, and the update depends on their order (for example with `f.dim(0).extent() = 1`)
            rdom r(0, 3, 0, 3); f(x) = 0; f(x) = src(r.x + r.y); f.update().fuse(r.y, r.x, t)
            rdom r(0, 64, 0, 64); f(x) = 0; f(r.x + r.y) = src(r.x); output f(127); f.update().fuse(r.y, r.x, t)
              changes-result at `fuse(r.y, r.x, t)`: `f(1)` changes: `r.y = 1, r.x = 0` now runs before `r.y = 0, r.x = 1`, and the update depends on their order
            rdom r(0, 4096, 0, 4096); f(x) = 0; f(x) -= src(r.x + r.y); f.update().fuse(r.y, r.x, t)
        "#]],
    );
}

#[test]
fn races_that_halide_misses_are_warnings() {
    let stages =
        "f(x) = src(x)\ng(x) = f(x)\ng(x) += f(x + 1)\noutput g(16)\nf.compute_at(g, x).store_root()";
    let tails = [
        &format!("{stages}\ng.parallel(x)"),
        &format!("{stages}\ng.update().parallel(x)"),
        "f(x) = src(x)\noutput f(16)\nf.split(x, xo, xi, 4).split(xo, a, b, 3, ShiftInwardsAndBlend).parallel(xi)",
    ];
    check(
        "input src\n",
        &tails,
        expect![[r#"
            f(x) = src(x); g(x) = f(x); g(x) += f(x + 1); output g(16); f.compute_at(g, x).store_root(); g.parallel(x)
              possible-race at `store_root()`: `f` is stored outside the parallel loop `x` but computed inside it, so its iterations would race on one buffer; store it at that loop or inside [Remove `store_root`]
              unscheduled-update at `parallel(x)`: this schedules one stage of `g`, and `g.update(0)` keeps its serial loops; schedule each update too, or say `g.update(0).unscheduled()`
            f(x) = src(x); g(x) = f(x); g(x) += f(x + 1); output g(16); f.compute_at(g, x).store_root(); g.update().parallel(x)
              race at `store_root()`: `f` is stored outside the parallel loop `x` but computed inside it, so its iterations would race on one buffer; store it at that loop or inside [Remove `store_root`]
            f(x) = src(x); output f(16); f.split(x, xo, xi, 4).split(xo, a, b, 3, ShiftInwardsAndBlend).parallel(xi)
              possible-race at `split(xo, a, b, 3, ShiftInwardsAndBlend)`: `ShiftInwardsAndBlend` on `xo` stores old values back while a parallel loop of the same dimension may be storing new ones; use `GuardWithIf` [Use `GuardWithIf`]
        "#]],
    );
}

#[test]
fn a_name_that_another_loop_has() {
    check(
        PURE,
        &["f.rename(x, y)", "f.split(x, xo, xi, 2).fuse(xi, xo, y)", "f.fuse(x, y, y)"],
        expect![[r#"
        f.rename(x, y)
          shadowed-loop at `y`: there already is a loop `y`, and later directives reach only the inner of the two; choose another name
        f.split(x, xo, xi, 2).fuse(xi, xo, y)
          shadowed-loop at `y`: there already is a loop `y`, and later directives reach only the inner of the two; choose another name
        f.fuse(x, y, y)
    "#]],
    );
    let text = format!("{PURE}f.rename(x, y)\nshow f.iterationMap()");
    expect!["affine_map<(y_, y) -> (y, y_)>.on([12, 10])"].assert_eq(&shown(&text)[0]);
}

#[test]
fn boxes_that_halide_narrows() {
    for text in [
        "f(x) = x\noutput f(12)\nf.split(x, xo, xi, 4, RoundUp).split(xi, a, b, 8, PredicateStores)",
        "input src(2..6)\nrdom r(1, 3)\nr.where(r % 2 == 0)\nf(x) = 0\nf(x) += src(x + r)\noutput f(4)",
        "input src(8)\nf(x) = {src(x), src(x + 5)}\ng(x) = f(x)[0]\noutput g(8)",
        "input src(8)\ne(x) = src(x + 5)\nf(x) = {src(x), e(x)}\ng(x) = f(x)[0]\noutput g(8)\ne.compute_root()",
        "input src(8)\nf(x) = {src(x), src(x + 5)}\ng(x) = f(x)[0] + f(x - 5)[1]\noutput g(8)",
    ] {
        assert_eq!(codes(text), "", "{text}");
    }
    let stored = "input src(8)\nf(x) = {src(x), src(x + 5)}\ng(x) = f(x)[0]\noutput g(8)\nf.compute_root()";
    assert_eq!(codes(stored), "out-of-bounds");
}

#[test]
fn conditions_are_stated_plainly() {
    let tails = [
        "rdom r(1, 3)\nf(x, y) = x\nf(2 * r, y) += 1\noutput f(W, H)\nf.vectorize(x, 5, RoundUp)",
        "f(x, y) = x\noutput f(W, H)\nf.fuse(x, y, t).split(t, a, b, 4)",
        "f(x, y) = x\noutput f(W, H)\nf.fuse(x, y, t).split(t, a, b, 2, RoundUp)",
    ];
    check(
        "param W, H\n",
        &tails,
        expect![[r#"
            rdom r(1, 3); f(x, y) = x; f(2 * r, y) += 1; output f(W, H); f.vectorize(x, 5, RoundUp)
              unscheduled-update at `vectorize(x, 5, RoundUp)`: this schedules one stage of `f`, and `f.update(0)` keeps its serial loops; schedule each update too, or say `f.update(0).unscheduled()`
              requires at `vectorize(x, 5, RoundUp)`: this runs only if `W mod 5 == 0 && W >= 10`: `RoundUp` rounds `x` up to a multiple of 5, so `f` would write past the end of its buffer [Add `assume W mod 5 == 0 && W >= 10`] [Use `GuardWithIf`]
            f(x, y) = x; output f(W, H); f.fuse(x, y, t).split(t, a, b, 4)
              requires at `split(t, a, b, 4)`: this runs only if `W * H >= 4`: `ShiftInwards` starts its tile before the first `t` when that loop has fewer than 4 values, so `f` would write before the start of its buffer [Add `assume W * H >= 4`] [Use `GuardWithIf`]
            f(x, y) = x; output f(W, H); f.fuse(x, y, t).split(t, a, b, 2, RoundUp)
              requires at `split(t, a, b, 2, RoundUp)`: this runs only if `(W * H) mod 2 == 0`: `RoundUp` rounds `t` up to a multiple of 2, so `f` would write past the end of its buffer [Add `assume (W * H) mod 2 == 0`] [Use `GuardWithIf`]
        "#]],
    );
}

#[test]
fn a_skipped_block_of_hints_hides_nothing() {
    let block =
        "if (level mod 2) {\n  src.dim(0).set_estimate(0, 64);\n  f.set_estimates({{0, 64}, {0, 64}});\n}\n";
    assert_eq!(
        codes(&format!("{PURE}{block}f.unroll(x, 4, RoundUp)")),
        "unsupported-directive out-of-bounds"
    );
    let block = "if (level mod 2) {\n  f.set_estimate(x, 0, 64).split(x, x, xi, 4);\n}\n";
    assert_eq!(codes(&format!("{PURE}{block}f.unroll(xi)")), "unsupported-directive");
}

#[test]
fn a_question_without_show() {
    check(
        PURE,
        &["f.iterationMap()"],
        expect![[r#"
        f.iterationMap()
          type at `iterationMap`: `iterationMap` gives a value, and is no directive: put `show` before this statement
    "#]],
    );
}

#[test]
fn the_first_fix_mends_the_finding() {
    let broken = [
        format!("{PURE}f.split(x, xo, xi, 4, TailStrategy::RoundUp) // why"),
        format!("{PURE}f.split(x, xo, xi, 5).parallel(xu)"),
        format!("{SUM}f.update().parallel(r.y)"),
        format!("{SUM}f.update().vectorize(x, 5)"),
        format!("{BLUR}blur_x.vectorize(x, 8)"),
        format!("{BLUR}blur_x.store_at(blur_y, y)"),
        format!("{BLUR}blur_y.split(y, yo, yi, 8)\nblur_x.compute_at(blur_y, y)"),
        format!("{BLUR}blur_x.compute_at(blur_y, y).store_root().fold_storage(y, 2)"),
        format!("{BLUR}blur_y.compute_at(blur_x, x).parallel(y)"),
        "f(x) = x\r\nf.vectorize(x, 8)\r\n".to_owned(),
        "param W\nf(x) = x\noutput f(W + 3)\nschedule s {\n f.vectorize(x, 8, RoundUp)\n}".to_owned(),
        "param W, T\nf(x) = x\noutput f(W)\nf.split(x, xo, xi, T, RoundUp)".to_owned(),
    ];
    for text in broken {
        let after = fixed(&text, &findings(&text)[0].fixes[0]);
        assert_eq!(codes(&after), "", "{after}");
    }
}

#[test]
fn one_mistake_is_one_diagnostic() {
    for (tail, code) in [
        (
            "blur_y.split(z, yo, yi, 8).parallel(yo)\nblur_y.unroll(yi)\nblur_x.compute_at(blur_y, yo)",
            "unknown-loop",
        ),
        ("blur_y.split(y, yo, yi 8)\nblur_y.unroll(yi)\nblur_x.compute_at(blur_y, yo)", "syntax"),
        ("g(x, y) = blur_y(x, q)\ng.vectorize(x)\nh(x) = g(x, 0)\nblur_y.compute_at(g, y)", "undefined-name"),
        (
            "blur_y.copy_to_host().split(y, yo, yi, 8)\nblur_y.unroll(yi)\nblur_x.compute_at(blur_y, yo)",
            "unsupported-directive",
        ),
        ("blur_x.copy_to_host().compute_root()\nblur_x.vectorize(x, 8)", "unsupported-directive"),
        ("if (gpu) { blur_y.split(y, yo, yi, 8); }\nblur_y.parallel(yo);", "unsupported-directive"),
    ] {
        assert_eq!(codes(&format!("{BLUR}{tail}")), code, "{tail}");
    }
    assert_eq!(
        shown(&format!(
            "{BLUR}blur_x.copy_to_host().compute_root()\nshow src.region()\nshow blur_y.region()"
        )),
        ["unknown", "[0..64, 0..64]"]
    );
}

#[test]
fn equivalent_schedules() {
    for (a, b, is_equivalent) in [
        ("tile(x, y, xo, yo, xi, yi, 4, 4)", "split(y, a, b, 4).split(x, c, d, 4).reorder(d, b, c, a)", true),
        ("serial(x)", "split(x, xo, xi, 4, GuardWithIf).split(y, yo, yi, 3)", true),
        ("serial(x)", "fuse(x, y, t)", true),
        ("vectorize(x, 5)", "split(x, xo, xi, 5, RoundUp).vectorize(xi)", true),
        ("serial(x)", "split(x, xo, xi, 4)", false),
        ("serial(x)", "fuse(y, x, t)", false),
        ("parallel(y)", "parallel(y, 2)", false),
        ("vectorize(x, 5)", "unroll(x, 5)", false),
    ] {
        let text = format!("{PURE}schedule one {{ f.{a} }}\nschedule two {{ f.{b} }}");
        assert_eq!(codes(&text) == "equivalent-schedule", is_equivalent, "{a} and {b}");
    }
}

#[test]
fn a_pasted_generator() {
    let text = r#"
        class Smooth : public Halide::Generator<Smooth> {
        public:
            GeneratorParam<int> rows{"rows", 8};
            Input<Buffer<uint8_t, 2>> photo{"photo"};
            Input<float> gain{"gain"};
            Output<Buffer<uint8_t, 2>> result{"result"};
            void generate() {
                Var x("x"), y("y"), yi;
                const int lanes = 16;
                Func padded = BoundaryConditions::repeat_edge(photo);
                Func curve("curve"), total;
                RDom w(-1, 3, -1, 3);
                curve(x) = cast<uint8_t>(min(x * gain, 255.0f));
                Expr level = cast(UInt(16), padded(x + w.x, y + w.y));
                total(x, y) += level;
                result(x, y) = curve(u8(total(x, y) / 9));
                result.dim(0).set_bounds(0, 64).dim(1).set_bounds(0, 32);
                result.split(y, y, yi, rows).parallel(y).vectorize(x, lanes, TailStrategy::GuardWithIf);
                total.compute_at(result, yi).store_in(MemoryType::Stack);
                curve.compute_root();
            }
        };
        HALIDE_REGISTER_GENERATOR(Smooth, result)
        show curve.region()
        show total.region()"#;
    assert_eq!(codes(text), "");
    assert_eq!(shown(text), ["[0..256]", "[0..64, 0..32]"]);
}

#[test]
fn huge_numbers_and_chains_are_limits() {
    assert_eq!(
        codes("f(x) = x\noutput f(9000000000000000000)\nf.split(x, a, b, 9000000000000000000)"),
        "limit"
    );
    assert_eq!(codes(&format!("f(x) = x\noutput f(8)\nf{}", ".unroll(x, 1)".repeat(100))), "limit");
    let doubling: String = (1..200).map(|i| format!("e{i} = e{0} + e{0} * x\n", i - 1)).collect();
    assert_eq!(codes(&format!("input src\ne0 = src(x)\n{doubling}f(x) = e199")), "");
    let inlined: String =
        (1..2000).map(|i| format!("f{i}(x) = f{0}(x - 1) + f{0}(x + 1)\n", i - 1)).collect();
    assert_eq!(shown(&format!("input f0\n{inlined}output f1999(4)\nshow f0.region()")), ["[-1999..2003]"]);
}

#[test]
fn nothing_that_matters_is_dropped() {
    for (text, code) in [
        ("input src(10)\ninput k(5)\nf(x) = src(x / (k.width() - 6)) + k(0)\noutput f(100)", "out-of-bounds"),
        ("input src(10)\nf(x) = print(x, src(x + 100))\noutput f(4)", "out-of-bounds"),
        (
            "input a(10)\ninput b(a.width())\ninput c(b.width())\nf(x) = c(x)\noutput f(10)\nassert c.width() == 10",
            "",
        ),
        ("rdom r(0, -5)", "precondition"),
        ("f(outermost) = 1", "bad-definition"),
        ("input s\na(x) = u8(s(x))\nb(x) = u8_sat(s(x))\nc(x) = f32(s(x))\nd(x) = f64(s(x))", ""),
        ("input s(4)\na = repeat_edge(s)\nb = constant_exterior(s, 7)\nc = constant_exterior(s, 8)", ""),
        (
            "input s\nrdom r(0, 3, 0, 3)\nf(x) = 0\nf(x) = saturating_add(f(x), s(r.x + r.y))\nf.update().reorder(r.y, r.x)",
            "illegal-reorder",
        ),
        (
            "input s\nf(x) = s(x)\nf(x) = 1\noutput f(10)\nf.split(x, a, b, 4).split(a, c, d, 2, PredicateLoads)",
            "unscheduled-update",
        ),
    ] {
        assert_eq!(codes(text), code, "{text}");
    }
}

#[test]
fn misplaced_directives_say_why() {
    check(
        BLUR,
        &["blur_x.unroll(x, 2)", "blur_x.compute_at(blur_x, x)"],
        expect![[r#"
        blur_x.unroll(x, 2)
          illegal-loop-kind at `unroll(x, 2)`: `blur_x` is inlined, so it cannot have an unrolled loop; give it a `compute_root` or `compute_at` [Add `compute_root()`]
        blur_x.compute_at(blur_x, x)
          bad-placement at `x`: `blur_x` cannot be computed at `blur_x.x`: that loop is its own; the places around all its uses are root, `blur_y.y`, `blur_y.x` [Use `compute_at(blur_y, x)`] [Use `compute_root()`]
    "#]],
    );
}

#[test]
fn a_bound_has_to_hold_what_later_limits_ask_for() {
    let limited = |later| codes(&format!("{BLUR}blur_x.compute_root().bound(x, 0, 64).{later}"));
    assert_eq!(limited("align_bounds(x, 16)"), "");
    assert_eq!(limited("align_bounds(x, 48)"), "out-of-bounds");
    assert_eq!(limited("bound(x, 0, 65)"), "out-of-bounds");
}
