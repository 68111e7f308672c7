use expect_test::{Expect, expect};
use itertools::Itertools;

use super::{BLUR, codes, findings, fixed, shown};

const PURE: &str = "input src\nf(x, y) = src(x, y)\noutput f(10, 12)\n";
const ORDERED: &str =
    "input src\nrdom r(0, 3, 0, 4)\nf(x) = 0\nf(x) = f(x) * 3 + src(x + r.x, r.y)\noutput f(12)\n";
const SUM: &str = "input src\nrdom r(0, 3, 0, 4)\nf(x) = 0\nf(x) += src(x + r.x, r.y)\noutput f(12)\n";

/// Each finding of each tail, with the text that it is at and its fixes.
fn check(head: &str, tails: &[&str], expected: Expect) {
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
    check("input src\n", &tails, expect![""]);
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
    check(PURE, &tails, expect![""]);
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
    check(ORDERED, &tails, expect![""]);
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
    check(BLUR, &tails, expect![""]);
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
    check("", &tails, expect![""]);
}

#[test]
fn changed_results_at_a_real_size() {
    let tails = [
        "f(x) = src(x)\noutput f(4099)\nf.split(x, xo, xi, 4).split(xo, a, b, 8, PredicateLoads)",
        "f(x) = src(x)\noutput f(4096)\nf.split(x, xo, xi, 4).split(xo, a, b, 8, PredicateLoads)",
        "f(x) = src(x)\nf(x) += 1\noutput f(4099)\nf.update().split(x, xo, xi, 4, ShiftInwardsAndBlend).split(xo, a, b, 8)",
        "f(x) = src(x)\noutput f(4094)\nf.split(x, xo, xi, 2).vectorize(xo, 2, RoundUpAndBlend)",
        "rdom r(0, 4096, 0, 4096)\nf(x) = 0\nf(x) = f(x) * 3 + src(r.x + r.y)\nf.update().reorder(x, r.x)",
        "rdom r(0, 4096, 0, 4096)\nf(x) = 0\nf(x) = src(r.x + r.y)\nf.update().fuse(r.y, r.x, t)",
        "rdom r(0, 64, 0, 64)\nf(x) = 0\nf(r.x + r.y) = src(r.x)\noutput f(127)\nf.update().fuse(r.y, r.x, t)",
        "rdom r(0, 4096, 0, 4096)\nf(x) = 0\nf(x) -= src(r.x + r.y)\nf.update().fuse(r.y, r.x, t)",
    ];
    check("input src\n", &tails, expect![""]);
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
            "blur_y.specialize(1).split(y, yo, yi, 8)\nblur_y.unroll(yi)\nblur_x.compute_at(blur_y, yo)",
            "unsupported-directive",
        ),
        ("blur_x.in().compute_root()\nblur_x.vectorize(x, 8)", "unsupported-directive"),
        ("if (gpu) { blur_y.split(y, yo, yi, 8); }\nblur_y.parallel(yo);", "unsupported-directive"),
    ] {
        assert_eq!(codes(&format!("{BLUR}{tail}")), code, "{tail}");
    }
    assert_eq!(
        shown(&format!("{BLUR}blur_x.in().compute_root()\nshow src.region()\nshow blur_y.region()")),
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
