//! The host languages. Each fixture works out a number `n`, which is then read from the extent of a loop.

use super::*;

fn extent_in(text: &str) -> String {
    let nest = nest(text);
    nest.split_once("in 0..")
        .map_or(nest.as_str(), |(_, rest)| rest.split([':', ' ', '\n']).next().unwrap())
        .to_owned()
}

#[test]
fn cpp_is_run_in_order() {
    let cases = [
        ("", "int n = 10 + -7 / 2 + -7 % 2;", 6),
        ("", "int n = uint8_t(260) + (int)2.9 + (1 << 3) + 010;", 22),
        ("", "int n = 0; for (int i = 0; i < 9; i++) { if (i == 2) continue; if (i > 4) break; n += i; }", 8),
        ("", "int n = 1; do n *= 3; while (n < 20); int k = n++; n += --k;", 54),
        (
            "enum class K { A, B = 4, C };",
            "int n = 0; switch (K::C) { case K::A: n = 1; case K::C: n += 2; default: n += 5; }",
            7,
        ),
        ("void add(int &a, int b, int c = 2) { a += c; b = 0; }", "int n = 1, m = 5; add(n, m); n += m;", 8),
        (
            "int k(int) { return 1; } int k(float) { return 2; } int k(Expr) { return 4; }",
            "int n = k(1) + k(1.f) + k(x + 1);",
            7,
        ),
        ("template <typename T, int N> int k() { return sizeof(T) * N; }", "int n = k<uint16_t, 3>();", 6),
        (
            "template <int N> struct V { int a[N]; int &operator[](int i) { return a[i]; } };\ntemplate <int N> int len(V<N> &) { return N; }",
            "V<3> v; v[1] = 4; int n = v[1] + len(v);",
            7,
        ),
        (
            "struct A { int a; A(int a) : a(a) {} virtual int k() { return 1; } int m() { return a * k(); } };\nstruct B : A { B() : A(5) {} int k() override; };\nint B::k() { return A::k() + 1; }",
            "B b; int n = b.m();",
            10,
        ),
        (
            "struct P { int a, b = 3; };\nP operator+(P p, P q) { return {p.a + q.a, p.b + q.b}; }",
            "P p{1}, q = p; q.a = 5; auto r = p + q; int n = r.a * r.b;",
            36,
        ),
        (
            "",
            "int a = 1; auto copy = [=] { return a; }; auto same = [&](int b) { return a + b; }; a = 5; int n = copy() + same(1);",
            7,
        ),
        (
            "",
            "std::vector<int> v{1, 2}; auto w = v; w.push_back(4); for (int &i : w) i *= 2; int n = v.size(); for (int i : w) n += i;",
            16,
        ),
        (
            "",
            "std::map<std::string, std::pair<int, int>> m = {{\"a\", {2, 3}}}; auto [a, b] = m[\"a\"]; int n = a * b + m.count(\"b\");",
            6,
        ),
        (
            "#define SIZE 4\n#define TWICE(a) (2 * (a))\n#if SIZE > 3 && !defined(OTHER)\nconst int k = 1;\n#else\nconst int k = 2;\n#endif",
            "int n = TWICE(SIZE) + k;",
            9,
        ),
        (
            "template <typename T> struct W { static const int k = 1; };\ntemplate <> struct W<float> { static const int k = 2; };\ntemplate <typename T> using V = W<T>;",
            "int n = V<int>::k + 4 * V<float>::k;",
            9,
        ),
        ("int next() { static int count = 0; return ++count; }", "next(); int n = next();", 2),
        (
            "",
            "std::vector<int> a{1, 2, 3}, b; std::copy(a.begin() + 1, a.end(), std::back_inserter(b)); int n = std::accumulate(b.begin(), b.end(), 0);",
            5,
        ),
        ("", "int n = 1\n#ifdef OTHER\n+ 2\n#else\n+ 4\n#endif\n;", 5),
        (
            "namespace a::b { constexpr int k = 3; }",
            "int n = std::max(a::b::k, 2) + get_host_target().natural_vector_size<uint8_t>();",
            35,
        ),
        ("", "Type t = UInt(8).widen(); int n = t.bits() + (cast<float>(x).type() == Float(32));", 17),
    ];
    for (before, body, expected) in cases {
        let text = cpp_with(before, &format!("{body}\nf(x) = x; f.realize({{n}});"));
        assert_eq!((extent_in(&text), found(&text)), (expected.to_string(), String::new()), "{body}");
    }
}

#[test]
fn python_is_run_in_order() {
    let cases = [
        ("n = 10 + -7 // 2 + -7 % 2 + int(7 / 2) + 2 ** 3", 18),
        ("n = sum(i * j for i in range(4) for j in (1, 2) if 0 < i <= 2)", 9),
        (
            "def k(a, b=2, *c, d=0):\n    return a + b + len(c) + d\nn = k(1) + k(1, 1, 0, 0, d=5) + k(*[1, 1])",
            14,
        ),
        ("def k(a, b):\n    return a - b\nn = k(**{'b': 1, 'a': 4})", 3),
        ("a = [1, 2]\nb = a\nb.append(4)\nb += [8]\nn = sum(a[1:]) + a[-1]", 22),
        (
            "d = {'a': 2}\nd['b'] = 3\nn = 1\nfor key, value in d.items():\n    n *= value\nn += 'c' not in d",
            7,
        ),
        ("n = 1\ndef k():\n    global n\n    n += 4\nk()\nwhile n < 12:\n    n *= 2", 20),
        (
            "class A:\n    def __init__(self, a):\n        self.a = a\n    def __mul__(self, k):\n        return A(self.a * k)\nclass B(A):\n    def __init__(self):\n        super().__init__(3)\nn = (B() * 4).a",
            12,
        ),
        (
            "n = 0\nfor i, (a, b) in enumerate(zip([1, 2], [3, 4])):\n    n += i * a * b if b is not None else 1",
            8,
        ),
    ];
    for (body, expected) in cases {
        let text = python(&format!("{body}\nf[x] = x\nf.realize([n])"));
        assert_eq!((extent_in(&text), found(&text)), (expected.to_string(), String::new()), "{body}");
    }
}

#[test]
fn statements_that_the_grammar_takes_for_declarations_are_definitions() {
    let text =
        cpp("f(x, y) = 0; Func h[2]; int i = 1; h[i](x, y) = f(x, y); ImageParam in(Int(32), 2); RDom r(in);
        g(x) = 0; g(x) += h[i](r.x, r.y); h[i].compute_root(); g.realize({4});");
    assert_eq!(found(&text), "");
    assert!(nest(&text).contains("h[1](x, y)"), "{}", nest(&text));
}

#[test]
fn an_unknown_argument_picks_no_overload_for_ever() {
    let overloads = "struct W { Expr e; };\nExpr k(Expr e) { return e; }\nExpr k(W w) { return k(w.e); }";
    assert_eq!(found(&cpp_with(overloads, "f(x) = k(other(x));")), "unsupported-directive `other`");
}

#[test]
fn line_ends_marks_and_accents_change_nothing() {
    let fixtures = [cpp("// é\nf(x) = x;\nf.unroll(y);"), python("# é\nf[x] = x\nif True:\n\tf.unroll(y)")];
    for text in fixtures {
        for other in
            [text.replace('\n', "\r\n"), text.replace('\n', "\r"), format!("\u{feff}{}", text.trim_end())]
        {
            assert_eq!(found(&other), "unknown-loop `y`");
        }
    }
}

/// Each case has what stands before `main`, and statements that vectorize `f` by 8 and by nothing else.
#[test]
fn ordinary_cpp_gives_the_factor_that_a_compiler_gives() {
    let cases = [
        ("", "int n = 3; f.vectorize(x, (n) + (n) * 2 - 1);"),
        ("", "f.vectorize(x, (std::max)(8, 2));"),
        ("", "int n = 3; g(x) = select(x < n || x > (n + 1), x >> (4 - log2(4)), 0); f.vectorize(x, 8);"),
        ("", "\n#if HALIDE_VERSION_MAJOR >= 15 && !USE_GPU\nf.vectorize(x, 8);\n#endif"),
        ("#define SLOW\n#undef SLOW", "\n#ifndef SLOW\nf.vectorize(x, 8);\n#endif"),
        (
            "#define WHEN(c, s) if (c) { s; }",
            "WHEN(false, f.vectorize(x, 2)); WHEN(true, f.vectorize(x, 8));",
        ),
        ("", "int n = 4; auto plan = [&h = f, x, n = n * 2] { h.vectorize(x, n); }; n = 1; plan();"),
        (
            "int lanes(uint8_t) { return 8; } int lanes(int) { return 2; }",
            "f.vectorize(x, lanes(uint8_t(0)));",
        ),
        ("namespace cpu { int n = 8; } namespace gpu { int n = 32; }", "f.vectorize(x, cpu::n);"),
        (
            "namespace gpu { int n = 32; } namespace cpu { int n = 8; } using namespace cpu;",
            "f.vectorize(x, n);",
        ),
        (
            "template <int B> int bits() { return B; } template <typename T> int bits() { return bits<sizeof(T) * 8>(); }",
            "f.vectorize(x, bits<uint8_t>());",
        ),
        ("", "switch (1) { case 1:\n#ifdef TRACE\nf.trace_stores();\n#endif\nf.vectorize(x, 8); }"),
        ("", "RDom r; r = {0, 3}; g(x) = sum(r.x + x); f.vectorize(x, (UINT8_MAX + 1) / 32);"),
    ];
    for (before, body) in cases {
        let text = cpp_with(before, &format!("f(x) = x; {body}\nf.realize({{64}});"));
        assert!(
            found(&text).is_empty() && nest(&text).contains("vectorized x.i in 0..8:"),
            "{body}: {}",
            nest(&text)
        );
    }
}

#[test]
fn ordinary_python_gives_the_factor_that_python_gives() {
    let cases = [
        "f.vectorize(factor=8, var=x)",
        "plans = [lambda n=n: f.vectorize(x, n) for n in (8, 2)]\nplans[0]()",
        "def twice(g):\n    return lambda: g() * 2\n@twice\ndef lanes():\n    return 4\nf.vectorize(x, lanes())",
        "sizes = [2, 8]\ndel sizes[0]\nf.vectorize(x, sizes[0])",
    ];
    for body in cases {
        let text = python(&format!("f[x] = x\n{body}\nf.realize([64])"));
        assert!(
            found(&text).is_empty() && nest(&text).contains("vectorized x.i in 0..8:"),
            "{body}: {}",
            nest(&text)
        );
    }
}
