//! Code that cannot be followed, and code that does not end.

use super::*;

#[test]
fn code_that_has_nothing_to_do_with_halide_is_passed_over() {
    let text = cpp("auto config = load(argv[1]); if (!config.ok()) return 1; f(x, y) = x; Buffer<int> out = f.realize({800, 600});
        long sum = 0; for (int j = 0; j < 600; j++) for (int i = 0; i < 800; i++) if (out(i, j) != i) exit(1); else sum += i;
        std::cout << f.name() << sum; save(out);");
    assert_eq!(found(&text), "");
    assert!(nest(&text).contains("0..800"));
    assert_eq!(found("int main() { Func f; f(x) = x; f.unroll(y); }"), "");
}

#[test]
fn a_cause_is_named_once_and_silences_only_what_depends_on_it() {
    let text = cpp("int lanes = config(); f(x) = x; g(x) = f(x); Func h; h(x) = g(x);
        f.split(x, x, xi, lanes).vectorize(xi); g.split(x, x, xi, lanes * 2); g.unroll(xi); h.unroll(y); h.realize({8});");
    assert_eq!(found(&text), "unsupported-directive `config`, unknown-loop `y`");
    assert!(nest(&text).contains("not known whole"));
}

#[test]
fn neither_branch_of_an_unknown_condition_is_taken_for_granted() {
    let cases = [
        "if (argc > 1) f.split(x, x, xi, 4); f.vectorize(xi);",
        "int n = 0; if (argc > 1) n = 4; f.vectorize(x, n);",
        "int n = 0; for (int i = 0; i < 3; i++) { if (argc > i) break; n = i - 2; } f.vectorize(x, n);",
        "std::vector<Var> all; if (argc > 1) all.push_back(y); for (Var v : all) f.parallel(v);",
        "if (argc > 1) f(x) += 1; f.update().parallel(x);",
    ];
    for body in cases {
        assert_eq!(
            found(&cpp(&format!("f(x) = x; {body} f.realize({{8}});"))),
            "unsupported-directive `argc`",
            "{body}"
        );
    }
    let text =
        python("import os\nif os.getenv('A'):\n    n = 4\nelse:\n    n = 0\nf[x] = x\nf.vectorize(x, n)");
    assert_eq!(found(&text), "unsupported-directive `os`");
}

#[test]
fn an_unknown_function_may_read_or_schedule_what_it_is_given() {
    assert_eq!(
        found(&cpp("f(x) = x; g(x) = other(f(x)); f.compute_at(g, x); g.realize({8});")),
        "unsupported-directive `other`"
    );
    assert_eq!(
        found(&cpp("f(x) = x; tile_it(f, xi); f.unroll(xi); f.realize({8});")),
        "unsupported-directive `tile_it`"
    );
    assert_eq!(
        found(&cpp("f(x) = other(x); f.unroll(y);")),
        "unsupported-directive `other`, unknown-loop `y`"
    );
}

#[test]
fn a_number_of_the_run_is_a_param_in_a_definition() {
    let text = cpp(
        "int taps = atoi(argv[1]); RDom r(0, taps); f(x) += x + r; f.update().unroll(r); f.realize({8});",
    );
    assert_eq!(found(&text), "");
}

#[test]
fn a_statement_with_a_syntax_error_is_skipped() {
    let text = cpp("f(x) = x; g(x) = x;\nf.split(x, x, xi, 4 4);\nf.unroll(xi); g.unroll(y);");
    assert_eq!(found(&text), "unsupported-directive `f.split(x, x, xi, 4 4);`, unknown-loop `y`");
}

#[test]
fn what_does_not_end_meets_a_limit() {
    let texts = [
        cpp("f(x) = x; for (int i = 0; i >= 0; i++) f(x) += i;"),
        cpp("while (true) { std::vector<int> v(1000); }"),
        cpp_with("int k(int n) { return k(n + 1); }", "k(0);"),
        cpp_with("struct A { A a; };", "A a;"),
        python("def k(n):\n    return k(n + 1)\nk(0)"),
        python("a = [0] * 10 ** 12"),
        python("a = []\na.append(a)\nf[x] = hl.mux(x, a)"),
        python("s = 'a'\nwhile True:\n    s += s"),
    ];
    for text in texts {
        assert!(found(&text).starts_with("limit "), "{text}: {}", found(&text));
    }
}

#[test]
fn deep_nesting_is_left_unread() {
    let text = cpp(&format!("f(x) = {}x{};", "(".repeat(5_000), ")".repeat(5_000)));
    assert!(found(&text).starts_with("unsupported-directive"));
}

#[test]
fn no_piece_of_a_file_is_answered_with_a_place_outside_it() {
    let mut random = fastrand::Rng::with_seed(15);
    for whole in [
        include_str!("../../../../examples/pyramid_generator.cpp"),
        include_str!("../../../../examples/tiles.py"),
    ] {
        for _ in 0..40 {
            let start = random.usize(..whole.len());
            let text =
                format!("{}{}", &whole[..start], &whole[(start + random.usize(..30)).min(whole.len())..]);
            let document = document(&text);
            let hover = document.hover(random.usize(..text.len()), &Request::default());
            let mut spans =
                findings(&document).into_iter().map(|own| own.span).chain(hover.map(|own| own.span));
            assert!(spans.all(|span| text.get(span.range()).is_some()), "{text}");
        }
    }
}

#[test]
fn an_unknown_function_may_change_a_list() {
    assert_eq!(
        found(&cpp("std::vector<int> n{0}; load(n); f(x) = x; f.vectorize(x, n[0]);")),
        "unsupported-directive `load`"
    );
}

#[test]
fn a_schedule_that_cannot_be_followed_is_never_dropped_in_silence() {
    let in_cpp = [
        ("void choose(int &n);", "int n = 4; choose(n); f.vectorize(x, n);"),
        ("", "int n = 4; std::cin >> n; f.vectorize(x, n);"),
        ("#define W 4 + 4", "f.vectorize(x, W * 2);"),
        ("#define VEC vectorize(x, 8)", "f.VEC;"),
        ("void plan(Func f, Var x) { if (getenv(\"A\")) return; f.vectorize(x, 8); }", "plan(f, x);"),
        ("struct P { Func h; void plan(); };", "P p{f}; p.plan();"),
    ];
    let in_python = [
        "v = f.vectorize\nv(x, 8)",
        "n = [4]\nn[:] = [8]\nf.vectorize(x, n[0])",
        "try:\n    import cupy\n    n = 32\nexcept ImportError:\n    n = 8\nf.vectorize(x, n)",
    ];
    let in_cpp =
        in_cpp.map(|(before, body)| cpp_with(before, &format!("f(x) = x; {body} f.realize({{64}});")));
    for text in
        in_cpp.into_iter().chain(in_python.map(|body| python(&format!("f[x] = x\n{body}\nf.realize([64])"))))
    {
        assert!(found(&text).starts_with("unsupported-directive"), "{text}");
    }
}
