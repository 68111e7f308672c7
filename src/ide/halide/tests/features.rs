use expect_test::{Expect, expect};
use itertools::Itertools;

use super::{BLUR, document, fixed, with_cursor};
use crate::ide::findings::apply;
use crate::ide::{LoweringForm, Request};
use crate::text::Span;

fn check_hover(tail: &str, expected: Expect) {
    let (document, offset) = with_cursor(&format!("{BLUR}{tail}"));
    expected.assert_eq(&document.hover(offset, &Request::default()).unwrap().markdown);
}

fn labels(tail: &str) -> String {
    let (document, offset) = with_cursor(&format!("{BLUR}{tail}"));
    document.completions(offset, &Request::default()).into_iter().map(|own| own.label).join(" ")
}

#[test]
fn hover_on_a_split() {
    check_hover(
        "blur_y.sp$0lit(x, xo, xi, 10)",
        expect![[r#"
            ```affine
            x = min(xo * 10, 54) + xi
            loops before: y, x
            loops after:  y, xo, xi
            ```

            The 64 values of `x` make 7 tiles of 10, and the last has only 4. `ShiftInwards` starts it 6 values earlier, so the overlap is computed twice.

            ---

            ```affine
            split(old, outer, inner, factor, tail)
            ```

            Replaces a loop by two, of which the inner has `factor` trips. The tail strategy says what happens when the factor does not divide the extent."#]],
    );
}

#[test]
fn hover_on_a_func() {
    check_hover(
        "blur_y.split(y, yo, yi, 16).parallel(yo)\nblur$0_x.store_at(blur_y, yo).compute_at(blur_y, yi).reorder(y, x)",
        expect![[r#"
            ```affine
            parallel yo in 0..4:
              for yi in -2..16:
                for x in 0..64:
                  for y in yo * 16 + yi + 2..yo * 16 + yi + 3:
                    blur_x(x, y) = ...
            ```

            - Computes 4,608 points for 4,224 needed: a recompute factor of 1.09.
            - Required and computed: `[0..64, 0..66]`.
            - Allocates `64 x 4` = 256 elements for each `blur_y.yo`, folded along `y`.
            - Slides along `y` over `blur_y.yi`, and reuses earlier values.
            - Strides in `x`: `1` for `blur_x(x, y)`, `src(x, y)`, `src(x + 1, y)`, `src(x + 2, y)`."#]],
    );
    check_hover(
        "blur_y.reorder(y, x)\nshow blur$0_y.region()",
        expect![[r#"
            ```affine
            for x in 0..64:
              for y in 0..64:
                blur_y(x, y) = ...
            ```

            - Computes 4,096 points, as many as are needed.
            - Required and computed: `[0..64, 0..64]`.
            - Strides in `y`: `64` for `blur_y(x, y)`; `66` for `src(x, y)`, `src(x + 1, y)`, `src(x + 2, y)`, `src(x, y + 1)`, `src(x + 1, y + 1)`, `src(x + 2, y + 1)`, `src(x, y + 2)`, and more."#]],
    );
    check_hover(
        "show blur$0_x.region()",
        expect![[r#"
        ```affine
        blur_x(x, y)
        ```

        - Inlined: computes 12,288 points for 4,224 needed: a recompute factor of 2.91.
        - Required and read: `[0..64, 0..66]`."#]],
    );
}

#[test]
fn completion_knows_the_loops_at_that_point() {
    assert_eq!(labels("blur_y.split(x, xo, xi, 8).reorder(xi, $0"), "y xo xi");
    assert_eq!(labels("blur_y.vectorize($0).split(x, xo, xi, 8)"), "y x");
    assert_eq!(labels("blur_y.tile(x, y, xi, yi, 8, 8)\nblur_x.compute_at(blur_y, $0)"), "y x yi xi");
    assert_eq!(labels("blur_x.compute_at($0"), "blur_x blur_y");
    assert_eq!(labels("rdom r(0, 3, 0, 3)\nf(x) = 0\nf(x) += r.x\nf.update().unroll($0"), "x r.y r.x");
    assert!(labels("blur_y.split(x, xo, xi, 8, $0").starts_with("Auto GuardWithIf"));
    assert!(labels("blur_y.parallel(y).$0").starts_with("split compute_at"));
    assert!(labels("g(u, v) = $0").starts_with("u v src blur_x blur_y min"));
    assert!(labels("schedule s {\n}\nshow s.$0").starts_with("src blur_x blur_y structuralHash"));
}

#[test]
fn signature_help_follows_the_commas() {
    let (document, offset) = with_cursor(&format!("{BLUR}blur_y.tile(x, y, xo, yo, xi, yi, 8, $0"));
    let help = document.signature(offset, &Request::default()).unwrap();
    assert_eq!(help.overloads[help.active_overload].1[help.active_parameter], "y_factor");
}

#[test]
fn hints_give_the_extents_of_new_loops() {
    let text = format!("{BLUR}blur_y.tile(x, y, xo, yo, xi, yi, 10, 8).fuse(xo, yo, t)");
    let hints = document(&text).inlay_hints(Span::new(0, text.len()), &Request::default());
    let hinted =
        hints.iter().map(|hint| format!("{}{}", text[hint.offset - 2..hint.offset].trim(), hint.label));
    assert_eq!(hinted.collect_vec(), ["xo: 7", "yo: 8", "t: 56"]);
}

#[test]
fn only_legal_tails_are_offered() {
    let text = "f(x) = 0\nf(x) += 1\nf.update().split(x, xo, xi, 4) // why";
    let offered = document(text).refactorings(Span::empty_at(text.find("xo").unwrap()), &Request::default());
    let tails = offered.iter().filter_map(|fix| fix.title.split('`').nth(1)).join(" ");
    assert_eq!(tails, "GuardWithIf PredicateLoads PredicateStores ShiftInwardsAndBlend RoundUpAndBlend");
    assert!(fixed(text, &offered[0]).ends_with("split(x, xo, xi, 4, GuardWithIf) // why"));
}

#[test]
fn loops_and_funcs_are_renamed_everywhere() {
    let renamed = |text: &str, name: &str| {
        let (document, offset) = with_cursor(text);
        document.rename(offset, name).map(|edits| apply(document.text(), &edits))
    };
    let text = "f(x) = x\ng(x) = f(x)\nschedule s {\ng.split(x, xo, xi, 4)\nf.compute_at(g, xo)\n}\nshow s.f.region()";
    assert_eq!(renamed(&text.replace("g, xo", "g, x$0o"), "tile"), Ok(text.replace("xo", "tile")));
    assert_eq!(renamed(&text.replacen('f', "$0f", 1), "h"), Ok(text.replace('f', "h")));
    assert_eq!(renamed(&text.replace("g, xo", "g, x$0o"), "xi"), Err("`xi` is already in use".into()));
}

#[test]
fn views_and_pictures_follow_the_block_at_the_cursor() {
    let (document, offset) =
        with_cursor(&format!("{BLUR}schedule a {{\n}}\nschedule b {{\nblur$0_y.parallel(y, 8)\n}}"));
    let view = document.lowering(offset, LoweringForm::Nest, &Request::default()).unwrap();
    assert_eq!(
        (&*view.title, view.content.lines().nth(1)),
        ("Loop nest of b", Some("  parallel y in 0..8:"))
    );
    let placed = document.map_at(offset, &Request::default()).unwrap();
    assert_eq!((placed.is_stage, placed.map.dims()), (true, 3));
}
