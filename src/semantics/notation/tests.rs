use expect_test::{Expect, expect};
use fastrand::Rng;
use itertools::Itertools;

use super::{print, read};
use crate::affine::{Expr, Map, Op, Param, Point, Range, Space};
use crate::ide::expression::Expression;
use crate::semantics::literal::{MapOrSet, Stop};
use crate::solve::Solver;
use crate::solve::tests::seeds;
use crate::syntax::notation::Notation::{self, C, Isl, Python, Xla};
use crate::syntax::notation::{Word, parse};

/// `T` is a param of 4, and `N` an unknown size.
fn value(notation: Notation, text: &str) -> Result<MapOrSet, Stop> {
    let param = |name: Word<'_>| {
        Ok([("T", Expr::Const(4)), ("N", Expr::Param(Param::new("N")))]
            .into_iter()
            .find(|one| one.0 == name.text)
            .map(|one| one.1))
    };
    read(notation, text, Some(&param))
}

fn map(notation: Notation, text: &str) -> Map {
    match value(notation, text) {
        Ok(MapOrSet::Map(map)) => map,
        other => panic!("{text}: {other:?}"),
    }
}

#[track_caller]
fn check(notation: Notation, texts: &[&str], expected: Expect) {
    let line = |text: &&str| match value(notation, text) {
        Ok(MapOrSet::Map(map)) => format!("{map}\n"),
        Ok(MapOrSet::Set(set)) => format!("{set}\n"),
        Err(Stop::Mistake(found)) => {
            format!("{} `{}`: {}\n", found.code.name(), &text[found.span.range()], found.message)
        }
        Err(other) => panic!("{other:?}"),
    };
    expected.assert_eq(&texts.iter().map(line).join(""));
}

#[test]
fn python_and_inductor() {
    let texts = [
        "lambda i, j: (i // 4, j % 4)",
        "lambda i, /, n: [i * n, -i // T]",
        "y * N + x",
        "64*ModularIndexing(xindex, 8, 4) + FloorDiv(xindex, 32), tl.cdiv(xindex, 2**3)",
        "math.floor(i / 2 + j / 3), i // -2, i % -2  # why",
        "(i & 0b1100) | (j & 3), i if i < 8 else 8",
        "i / 4",
        "i * j",
        "table[i] + 1",
        "lambda tile: til",
        "hash(i)",
        "1 << i",
        "(i + 1",
        "i + 0.5",
    ];
    check(
        Python,
        &texts,
        expect![[r#"
        affine_map<(i, j) -> (i floordiv 4, j mod 4)>
        affine_map<(i)[n] -> (i * n, (-i) floordiv 4)>
        affine_map<(y, x) -> (y * N + x)>
        affine_map<(xindex) -> (((xindex floordiv 8) mod 4) * 64 + xindex floordiv 32, xindex ceildiv 8)>
        affine_map<(i, j) -> ((i * 3 + j * 2) floordiv 6, (-i) floordiv 2, -((-i) mod 2))>
        affine_map<(i, j) -> (((i floordiv 4) mod 4) * 4 + j mod 4, min(i, 8))>
        not-affine `i / 4`: a true division outside `floor(...)` and `ceil(...)` is not quasi-affine
        not-affine `i * j`: a product of two dims is not quasi-affine; if one is a size, declare it with `param`
        not-affine `table[i]`: an element of an array is not quasi-affine
        undefined-name `til`: `til` is neither an input of this map nor a param; did you mean `tile`?
        not-affine `hash`: `hash` with 1 argument is not a quasi-affine function that is known here
        not-affine `1 << i`: a shift by anything but a constant from 0 to 62 is not quasi-affine
        syntax `1`: expected an operator or `,` or `)`, found the end of the text
        type `0.5`: this is no integer, and an index has to be one
    "#]],
    );
}

#[test]
fn c_and_cuda() {
    let texts = [
        "(a + 3) / 4",
        "(threadIdx.x / 32) ^ (threadIdx.x & 7)",
        "blockIdx.x * blockDim.x + threadIdx.x;",
        "(threadIdx.x - 1) % 3",
        "{static_cast<long>(a) >> 010, /* both */ std::min(a, b)}",
        "a & 3 == 0",
        "a // 4",
        "(float)a",
        "a < 0 ? b : a",
        "a b",
    ];
    check(
        C,
        &texts,
        expect![[r#"
        affine_map<(a) -> (max(a + 3, 0) floordiv 4 - max(-(a + 3), 0) floordiv 4)>
        affine_map<(threadIdx.x) -> (xor(threadIdx.x floordiv 32, threadIdx.x mod 8))>.on([0..])
        affine_map<(blockIdx.x, threadIdx.x)[blockDim.x] -> (blockIdx.x * blockDim.x + threadIdx.x)>.on([0.., 0.., 1..])
        affine_map<(threadIdx.x) -> (((threadIdx.x - 1) mod 4294967296) mod 3)>.on([0..])
        affine_map<(a, b) -> (a floordiv 256, min(a, b))>
        affine_map<(a) -> (0)>
        syntax `/`: `//` starts a comment in C: divide with `/`
        not-affine `(float)a`: a cast to `float` is not quasi-affine
        not-affine `a < 0 ? b : a`: a choice between two values with dims, other than a `min` or `max`, is not quasi-affine
        syntax `b`: expected an operator or `,` or the end, found `b`
    "#]],
    );
}

#[test]
fn c_rounds_towards_zero_and_python_down() {
    type Rule = fn(i64) -> i64;
    let rules: [(Notation, &str, Rule); 8] = [
        (C, "a / 3", |a| a / 3),
        (C, "a % 3", |a| a % 3),
        (C, "a / -3 + a % -4", |a| a / -3 + a % -4),
        (C, "(a & ~6) + (a | 9) + (a & (a + 5))", |a| (a & !6) + (a | 9) + (a & (a + 5))),
        (C, "a / 4u", |a| i64::from(a as u32 / 4)),
        (C, "!a + (a > 2 && a != 5 ? 7 : 1)", |a| i64::from(a == 0) + if a > 2 && a != 5 { 7 } else { 1 }),
        (Python, "-a // 3 + a % -4", |a| (-a).div_euclid(3) - (-a).rem_euclid(4)),
        (Python, "(3 if 0 <= a < 4 else 5) + (a & 1 == 0)", |a| {
            i64::from(a & 1 == 0) + if (0..4).contains(&a) { 3 } else { 5 }
        }),
    ];
    for (notation, text, rule) in rules {
        let map = map(notation, text);
        for a in -20..20 {
            let point = Point { dims: vec![a], ..Point::default() };
            assert_eq!(map.evaluate(&point).unwrap(), [rule(a).into()], "{text} at {a}");
        }
    }
}

#[test]
fn isl_with_its_own_precedence_and_unknowns() {
    let texts = [
        "{ [i] -> [floor(i / 4)] : 0 <= i < 8 }",
        "[N, M, T] -> { S[i, j] -> A[2i mod 4, -j mod T] : 0 <= i, j < N and j < M }",
        "[T] -> { [i = 0:7] -> [o = i + T, 2o] }",
        "{ [i] -> [o0] : 0 <= i <= 7 and -3 + i <= 4o0 <= i }",
        "{ [i] -> [o0] : (-i + o0) mod 4 = 0 and 0 <= o0 <= 3 }",
        "{ [i] -> [a, b] : i = 4a + b and 0 <= b < 4 }",
        "{ [i] -> [i/2] }",
        "{ [i] : exists (e : i = 3e + 1 and e >= 0) }",
        "{ [i, i] : i < 0 or i > 4 }",
        "{ [i] -> [o] : i <= o <= i + 1 }",
        "{ [i] -> [0] : i < 0; [i] -> [1] : i >= 0 }",
    ];
    check(
        Isl,
        &texts,
        expect![[r#"
            affine_map<(i) -> (i floordiv 4)>.on([8])
            affine_map<(i, j)[M] -> ((i mod 4) * 2, -(j mod 4))>.on([N, N]).on(affine_set<(i, j)[M] : (-j + M - 1 >= 0)>)
            affine_map<(i) -> (i + 4, (i + 4) * 2)>.on([8])
            affine_map<(i) -> (i floordiv 4)>.on([8])
            affine_map<(i) -> (i mod 4)>
            affine_map<(i) -> (i floordiv 4, i mod 4)>
            affine_map<(i) -> (i floordiv 2)>.on(affine_set<(i) : (i mod 2 == 0)>)
            affine_set<(i) : ((i + 2) mod 3 == 0, i - 1 >= 0)>
            affine_set<(i, d1) : (d1 - i == 0, max(-i - 1, i - 5) >= 0)>
            not-affine `o`: the constraints were not found to leave `o` a single value: write it as an expression
            syntax `;`: this is a union of pieces, and a map has one: give each its own `isl(...)`
        "#]],
    );
}

#[test]
fn xla_with_both_ends_included() {
    let texts = [
        "(d0) -> (d0 mod 4), domain: d0 in [0, 7]",
        "(d0)[s0]{rt0} -> (d0 + s0 - rt0),\\ndomain:\\nd0 in [0, 9]\\ns0 in [-1, 1]\\nrt0 in [0, 3]\\n(d0 + s0) mod 2 in [0, 0], is_simplified: true",
        "() -> ()",
        "(d0) -> (d0 / 4)",
        "(d0) -> (d0), domain: d0 in [0 7]",
    ];
    check(
        Xla,
        &texts,
        expect![[r#"
        affine_map<(d0) -> (d0 mod 4)>.on([8])
        affine_map<(d0)[s0, rt0] -> (d0 + s0 - rt0)>.on([10, -1..2, 4]).on(affine_set<(d0)[s0, rt0] : ((d0 + s0) mod 2 == 0)>)
        affine_map<() -> ()>
        syntax `/`: XLA writes `floordiv` and `mod`
        syntax `7`: expected an operator or `,`, found `7`
    "#]],
    );
}

#[test]
fn c_is_plain_only_where_the_domain_allows() {
    let printed = |notation, text| {
        print(&value(Isl, text).unwrap(), notation, &Solver::default()).unwrap_or_else(|why| why)
    };
    let results = "[floor(i/4), i mod 4, floor(i/3), ceil(i/3), min(i, 5)]";
    let (free, bounded) = (format!("{{ [i] -> {results} }}"), format!("{{ [i] -> {results} : 0 <= i < 8 }}"));
    let set = "[N] -> { [i, lambda] : 0 <= i < N and (i + lambda) mod 2 = 0 }";
    let all = [&free, &bounded, set].into_iter().cartesian_product(Notation::ALL);
    expect![[r#"
        lambda i: (i // 4, i % 4, i // 3, -(-i // 3), min(i, 5))
        {i >> 2, i & 3, i / 3 - (i % 3 < 0), i / 3 + (i % 3 > 0), i < 5 ? i : 5}
        { [i] -> [floor(i/4), i mod 4, floor(i/3), ceil(i/3), min(i, 5)] }
        XLA needs a constant range for `i`: add `.on([...])`
        lambda i: (i // 4, i % 4, i // 3, -(-i // 3), min(i, 5))
        {i / 4, i % 4, i / 3, (i + 2) / 3, i < 5 ? i : 5}
        { [i] -> [floor(i/4), i mod 4, floor(i/3), ceil(i/3), min(i, 5)] : 0 <= i < 8 }
        XLA's maps have no `min`
        lambda i, lambda_: 0 <= i < N and (i + lambda_) % 2 == 0
        i >= 0 && i < N && ((i + lambda_) & 1) == 0
        [N] -> { [i, lambda_] : 0 <= i < N and (i + lambda_) mod 2 = 0 and N >= 1 }
        XLA has no unknown sizes: give `N` a value
    "#]]
    .assert_eq(&all.map(|(text, notation)| printed(notation, text) + "\n").join(""));
}

fn random_expr(random: &mut Rng, depth: usize, notation: Notation) -> Expr {
    if depth == 0 {
        return [Expr::dim(0), Expr::dim(1), Expr::symbol(0)][random.usize(..3)].clone();
    }
    let [a, b] = [depth - 1, random.usize(..depth)].map(|depth| random_expr(random, depth, notation));
    let kinds = match notation {
        Xla => 6,
        Isl => 8,
        Python | C => 9,
    };
    let expr = match random.usize(..kinds) {
        0 => a.plus(b),
        1 => a.times(random.i64(-3..5)).and_then(|a| b.plus(a)),
        2 => a.plus(random.i64(-9..9)),
        kind @ 3..6 => {
            Expr::binary([Op::FloorDiv, Op::CeilDiv, Op::Mod][kind - 3], a, random.i64(2..9).into())
        }
        kind => Expr::binary([Op::Min, Op::Max, Op::Xor][kind - 6], a, b),
    };
    expr.unwrap()
}

#[test]
fn each_output_reads_back_as_an_equal_map() {
    let (solver, mut unproved) = (Solver::default().with_budget(100 * Solver::QUICK_BUDGET), 0);
    let cases = seeds(60).cartesian_product(Notation::ALL).collect_vec();
    for &(seed, notation) in &cases {
        let random = &mut Rng::with_seed(seed);
        let results = (0..random.usize(1..3)).map(|_| random_expr(random, 3, notation)).collect();
        let shape = [(); 3].map(|()| Range::new([0, 0, -6][random.usize(..3)], random.i64(1..7)));
        let space = Space::named(&["i", "j"], &["n"]).unwrap();
        let original = Map::new(space.clone(), results).unwrap().on_shape(&shape).unwrap();
        let text = print(&MapOrSet::Map(original.clone()), notation, &solver).unwrap();
        let mut back = map(notation, &text);
        if notation == C {
            // C declares nothing, so its dims are the names in order of first use.
            let names = parse(C, &text).unwrap().free_names().into_iter().map(|name| name.text).unique();
            let inputs = names.map(|name| space.input("ijn".find(name).unwrap())).collect_vec();
            back = back.rewritten(space, |expr| expr.substitute(&inputs, &[])).unwrap();
        }
        let differs = match notation {
            Isl | Xla => solver.separating_point(&original, &back),
            Python | C => solver.counterexample(&original, &back),
        };
        assert!(!matches!(differs, Ok(Some(_))), "seed {seed}: {original} as {text}, at {differs:?}");
        unproved += usize::from(differs.is_err());
    }
    assert!(unproved * 50 <= cases.len(), "{unproved} of {} were not proved", cases.len());
}

#[test]
fn a_selection_is_simplified_in_its_own_notation() {
    let cases = [
        (Python, "(x // 8) * 8 + x % 8", false),
        (Python, "(row * stride + (col // BLOCK) * BLOCK + col % BLOCK)", false),
        (Python, "[self.i % 8 % 4, j]", false),
        (Python, "lambda a, b: (b + 4 * a) % 4", false),
        (C, "(b / 4) * 4 + b % 4 + a - a;", false),
        (C, "(a % 8) % 4", false),
        (C, "(4 * a + 3) / 4", false),
        (C, "(4 * a + 3) / 4", true),
        (C, "(threadIdx.x >> 5) * 32 + (threadIdx.x & 31) + blockDim.x * blockIdx.x", false),
        (Xla, "(d0) -> ((d0 mod 8) floordiv 2), domain: d0 in [0, 7]", false),
    ];
    let line = |&(notation, text, non_negative)| {
        format!(
            "{}\n",
            Expression::read(notation, text).unwrap().simplified(non_negative).as_deref().unwrap_or("-")
        )
    };
    expect![[r#"
        x
        (row * stride + col)
        [self.i % 4, j]
        lambda a, b: b % 4
        b;
        a % 4
        -
        a
        blockIdx.x * blockDim.x + threadIdx.x
        (d0) -> (d0 floordiv 2), domain: d0 in [0, 7]
    "#]]
    .assert_eq(&cases.iter().map(line).join(""));
}

#[test]
fn the_deepest_texts_are_read_or_refused() {
    for notation in Notation::ALL {
        let around = |inner: &str| match notation {
            Python | C => inner.to_owned(),
            Isl => format!("{{ [i] -> [{inner}] }}"),
            Xla => format!("(i) -> ({inner})"),
        };
        let nested = |depth: usize| around(&format!("{}i{}", "(".repeat(depth), ")".repeat(depth)));
        assert!(value(notation, &nested(250)).is_ok() && value(notation, &nested(9000)).is_err());
        assert!(value(notation, &around(&format!("{}i", "- ".repeat(8000)))).is_ok());
        assert!(value(notation, &around(&"(".repeat(250))).is_err());
    }
    assert!(value(C, &format!("{}i", "i ? 1 : ".repeat(2000))).is_err());
    assert!(value(Isl, &format!("{{ [i] : {}i", "exists (e : ".repeat(200))).is_err());
}

#[test]
fn unsigned_constants_and_hashes_wrap_upwards() {
    for (text, same) in [
        ("(0xffffffffu + 1u) / 2", "0"),
        ("(int)0xffffffff", "-1"),
        ("(threadIdx.x << 28) >> 28", "threadIdx.x % 16"),
        ("i < 3 ? j : j + 1", "(i >= 3) + j"),
    ] {
        assert_eq!(Solver::default().equal(&map(C, text), &map(C, same)), Ok(true), "{text}");
    }
}

#[test]
fn what_only_looks_like_an_index_is_refused() {
    let nested = format!("{}1{}", "0<(".repeat(40), ")<2".repeat(40));
    for (notation, text) in [(C, "a + --b"), (Python, "torch.max(x, 1)"), (Python, &nested)] {
        assert!(value(notation, text).is_err(), "{text}");
    }
    assert!(
        matches!(value(Isl, "[N] -> {  }"), Ok(MapOrSet::Set(set)) if Solver::default().sample(&set) == Ok(None))
    );
}

#[test]
fn a_simpler_text_can_stand_in_the_place_of_the_selection() {
    let simpler = |notation, text| Expression::read(notation, text).unwrap().simplified(false);
    assert_eq!(simpler(C, "(int64_t)row * 8 + col"), None);
    assert_eq!(simpler(Python, "max(x % (a - b), 0)"), None);
    assert_eq!(simpler(Python, "(4*a + 4*b) // 4").as_deref(), Some("(a + b)"));
}
