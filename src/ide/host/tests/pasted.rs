//! C++ in `.affine` files.

use super::*;

fn codes(text: &str) -> String {
    findings(&open(FileKind::Affine, text)).iter().map(|own| own.code.name()).join(" ")
}

#[test]
fn a_file_of_cpp_alone_is_run_by_the_interpreter() {
    let cases = [
        (
            "Expr sum2(Func f, Var x) { return f(x) + f(x + 1); }\nVar x;\nFunc f, g;\nf(x) = x;\ng(x) = sum2(f, x);",
            "",
        ),
        (
            "ImageParam src(UInt(8), 3);\nVar x, y, c;\nFunc g, f;\ng(x, _) = src(x, _) + 1;\nf(x, y, c) = g(x, y, c);",
            "",
        ),
        (
            "Var x, xo, xi;\nFunc f, g;\nf(x) = x;\ng(x) = f(x);\ng.split(x, xo, xi, 4);\nf.compute_at(g, x);\ng.realize({8});",
            "bad-placement",
        ),
        (
            "Var x, y;\nFunc f;\nf(x) = x;\nif (!get_target().has_gpu_feature()) { f.parallel(y); }",
            "unknown-loop",
        ),
    ];
    for (text, expected) in cases {
        assert_eq!(codes(text), expected, "{text}");
    }
}

#[test]
fn what_the_interpreter_cannot_follow_keeps_its_findings() {
    assert_eq!(codes("Var x;\nFunc f;\nf(x) = missing(x);"), "undefined-name");
    assert_eq!(codes("Var x;\nFunc f;\nf(x) = x;\nif (gpu) { f.parallel(x); }"), "unsupported-directive");
}

#[test]
fn declarations_beside_the_languages_own_statements_mean_what_they_do_in_cpp() {
    assert_eq!(
        codes(
            "input src(-2..10)\nconst int size = 5;\nRDom r(-size / 2, size, \"r\");\nf(x) = sum(src(x + r));\noutput f(8)"
        ),
        ""
    );
    assert_eq!(
        codes("input lut(256)\ninput src(8): uint8\nExpr one = 1;\nf(x) = lut(src(x) + one)\noutput f(8)"),
        "out-of-bounds"
    );
    assert_eq!(codes("RDom r(0, 3, 0, 3);\nRVar rx = r[0];\nf(x) = 0;\nf(x) += x + rx;\noutput f(4)"), "");
}

const TAPS: &str = "param TAPS = 3
input src(66): uint8
Func f;
Var x, xo, xi;
Expr total = cast<uint8_t>(0);
for (int i = 0; i < TAPS; i++) total += src(x + i);
f(x) = total;
const int lanes = natural_vector_size<int32_t>();
if (!get_target().has_gpu_feature()) {
  f.vectorize(x, lanes);
}
";

#[test]
fn cpp_runs_among_the_languages_own_statements() {
    assert_eq!(codes(&format!("{TAPS}output f(64)\nassert src.region() == [0..66]\nassert lanes == 8")), "");
    assert_eq!(codes(&format!("{TAPS}output f(65)")), "out-of-bounds");
    assert_eq!(
        codes(&format!("{TAPS}output f(64)\nschedule wide {{ f.split(x, xo, xi, lanes * 16) }}")),
        "out-of-bounds"
    );
}

#[test]
fn a_mistake_in_a_paste_is_marked_at_its_place() {
    let text = format!("{}output f(64)", TAPS.replace("vectorize(x,", "vectorize(xi,"));
    let found = findings(&open(FileKind::Affine, &text));
    let places = found.iter().map(|own| (own.code.name(), own.span.range().start)).collect_vec();
    assert_eq!(places, [("unknown-loop", text.find("xi, lanes").unwrap())]);
}

#[test]
fn a_paste_needs_no_more_declarations_than_the_language_does() {
    let text = "input src(8)\nf(x) = src(x)\nfor (int i = 1; i < 3; i++) f(x) += src(x + i);\noutput f(SIZE)";
    assert_eq!(codes(&text.replace("SIZE", "6")), "");
    assert_eq!(codes(&text.replace("SIZE", "7")), "out-of-bounds");
}

#[test]
fn a_paste_need_not_fit_the_languages_grammar() {
    let text = "Func shifted(Func f, int by);
        Func shifted(Func f, int by) { Var x; Func g; g(x) = f(x + by); return g; }
        input src(8)
        Func out = shifted(src, 2);
        output out(SIZE)";
    assert_eq!(codes(&text.replace("SIZE", "6")), "");
    assert_eq!(codes(&text.replace("SIZE", "7")), "out-of-bounds");
}

#[test]
fn a_paste_can_be_typed_key_by_key() {
    let text = format!("{TAPS}output f(64)\nschedule s {{ f.unroll(x, 2) }}\nshow s.f.region()");
    for end in 0..=text.len() {
        let document = open(FileKind::Affine, &text[..end]);
        assert!(findings(&document).iter().all(|own| own.span.range().end <= end), "{}", &text[..end]);
    }
    let (document, request) = (open(FileKind::Affine, &text), Request::default());
    let hovers = (0..text.len()).filter_map(|offset| document.hover(offset, &request));
    assert!(hovers.map(|own| own.markdown).collect::<String>().contains("vectorize"));
}

#[test]
fn running_a_paste_loses_nothing_that_reading_it_finds() {
    let run = "for (int i = 0; i < 1; i++) f.compute_root();";
    let cases = [
        (
            "ImageParam src(Int(32), 1);\nsrc.dim(0).set_bounds(0, 8);\nFunc f;\nf(x) = src(x + 1);\nRUN\noutput f(8)",
            "out-of-bounds",
        ),
        ("Func f;\nf(x) = x;\nRUN\nouput f(9)", "unsupported-directive syntax"),
        ("Func f; Var x(\"col\");\nf(x) = x;\nRUN\noutput f(8)\nschedule s { f.vectorize(x, 4) }", ""),
        (
            "param W\ninput src(W)\nFunc f;\nf(x) = src(x);\nint twice = W * 2;\nRUN\noutput f(twice)",
            "out-of-bounds",
        ),
        (
            "Func f;\nf(x) = x;\nRUN\nreturn 0;\nf.vectorize(x, 16);\noutput f(8)",
            "unsupported-directive unsupported-directive",
        ),
        ("Func f;\nf(x) = x;\nRUN\nf.realize({8});\noutput f(8)", ""),
        (
            "input src(8)\nFunc f;\nf(x) = src(x + -3 / 4 + 1);\nprintf(\"x\");\noutput f(8)",
            "unsupported-directive",
        ),
    ];
    for (text, expected) in cases {
        assert_eq!(codes(&text.replace("RUN", run)), expected, "{text}");
    }
}
