use std::fmt::Write;
use std::sync::Arc;

use expect_test::{Expect, expect};
use itertools::Itertools;
use ropey::Rope;

use super::*;
use crate::text::TextEdit;

/// The expression with every operation in brackets.
fn grouped(node: Node<'_>) -> String {
    let all = |nodes: Nodes<'_>| nodes.map(grouped).join(", ");
    let end = |end: Option<Node<'_>>| end.map(grouped).unwrap_or_default();
    match node.kind() {
        Kind::Paren(inner) => grouped(inner),
        Kind::Unary(op, operand) => format!("({op:?} {})", grouped(operand)),
        Kind::Binary(op, a, b) => format!("({} {} {})", grouped(a), op.spelling(), grouped(b)),
        Kind::Conditional(a, b, c) => format!("({} ? {} : {})", grouped(a), grouped(b), grouped(c)),
        Kind::Range(low, high) => format!("({}..{})", end(low), end(high)),
        Kind::List(items) => format!("[{}]", all(items)),
        Kind::Path(name) => format!("::{}", name.text),
        Kind::Call { name, types, arguments, .. } => {
            format!(
                "{}{}({})",
                name.text,
                types.map(|ty| format!("<{}>", ty.text)).unwrap_or_default(),
                all(arguments)
            )
        }
        Kind::Method { receiver, name, arguments } => {
            format!("{}.{}({})", grouped(receiver), name.text, all(arguments))
        }
        Kind::Cast { ty, value } => format!("({} {})", ty.text, grouped(value)),
        Kind::Literal(literal) => {
            format!("<{} | {} | {}>", all(literal.dims), all(literal.symbols), all(literal.body))
        }
        _ => node.text().to_owned(),
    }
}

fn check(text: &str, expected: Expect) {
    let mut out = String::new();
    let file = File::parse(text);
    assert_eq!(file.units().map(|placed| placed.unit.text()).join(""), text);
    for Placed { unit, .. } in file.units() {
        let parts = match unit.statement() {
            Statement::Broken { names, .. } | Statement::Foreign { declares: names } => {
                names.map(Node::text).join(" ")
            }
            _ => unit.expressions().into_iter().map(grouped).join(" ; "),
        };
        let error =
            unit.error().map(|error| format!(" ! at `{}`: {}", unit.name_at(error.span).text, error.message));
        writeln!(out, "{}", format!("{:?} {parts}{}", unit.form(), error.unwrap_or_default()).trim_end())
            .unwrap();
    }
    expected.assert_eq(&out);
}

#[test]
fn operators_bind_as_in_mlir_and_c() {
    check(
        "show affine_map<(mod, a.b)[s$] -> (-mod mod 4 + a.b * s$ - 0x10, min(mod, 010))>==#m
         assert a + 1 << 2 < b == c & d || !e && f ? 1.f : .5e3
         show #m.on([0..n + 1, ..4, 2.., ..]).bounds()[0] == -1..4
         f(x) += cast<uint8_t>(Halide::abs(x % 2)) / (float)g(x)[1]",
        expect![[r#"
            Show (<mod, a.b | s$ | ((((Neg mod) mod 4) + (a.b * s$)) - 0x10), min(mod, 010)> == #m)
            Assert (((((((a + 1) << 2) < b) == c) & d) || ((Not e) && f)) ? 1.f : .5e3)
            Show (#m.on([0..n + 1, ..4, 2.., ..]).bounds()[0] == ((Neg 1)..4))
            Define(Add) f(x) ; (cast<uint8_t>(abs((x % 2))) / (float g(x)[1]))
        "#]],
    );
}

#[test]
fn no_word_is_reserved() {
    check(
        "input input\noutput(x) = input(x)\noutput output(8)\noutput\n  .split(x, xo, xi, 4)\nshow(x) = 1
         show (1 + 2) * 3\nparam mod, param = 2\nmod = 3\nassume mod mod 2 == 0\nschedule = 1\nschedule s\n{ f.unroll(x) }
         affine_warp(x) = x\naffine_warp.unroll(x)",
        expect![[r#"
            Input
            Define(Set) output(x) ; input(x)
            Output 8
            Chain output.split(x, xo, xi, 4)
            Define(Set) show(x) ; 1
            Show ((1 + 2) * 3)
            Param 2
            Define(Set) mod ; 3
            Assume ((mod mod 2) == 0)
            Define(Set) schedule ; 1
            OpenSchedule
            Chain f.unroll(x)
            Close
            Define(Set) affine_warp(x) ; x
            Chain affine_warp.unroll(x)
        "#]],
    );
}

#[test]
fn a_statement_goes_on_while_it_must() {
    check(
        "#a = 1 +\n 2\n#b = #m\n // why\n .simplify()\nshow a\n floordiv b\nshow [1,\n f.region()\n]; show 0..\nshow 2",
        expect![[r#"
            Bind (1 + 2)
            Bind #m.simplify()
            Show (a floordiv b)
            Show [1, f.region()]
            Show (0..)
            Show 2
        "#]],
    );
}

#[test]
fn each_mistake_costs_one_statement() {
    check(
        "#a = affine_map<(i) -> (i + 1>\n#b = affine_map<(i) -> (i,)>\nf.split(x,\ng.unroll(x)\nh.unroll(y)\nf.\ng.serial(x)
         #c =\nshow [1\n 2]\nshwo #a\nf(x = 1\n#d affine_map<() -> ()>\nassert a = b\n#m.simplify()\nshow 1 \u{2212} 2
         param A, B = , C\nshow affine_set<(i) : (0 <= i <= 4)>\n/* open\nshow 1",
        expect![[r#"
            Bind #a ! at `>`: expected `,` or `)`, found `>`
            Bind #b ! at `)`: expected a dim, a symbol or an integer, found `)`
            Chain f ! at `(`: this `(` is never closed: add `)`
            Chain g.unroll(x)
            Chain h.unroll(y)
            Chain f ! at `.`: expected the name of a method after `.`
            Chain g.serial(x)
            Bind #c ! at `=`: expected a value after `=`
            Show  ! at `2`: expected `,` or `]`, found `2`
            Empty  ! at `shwo`: no statement starts with `shwo`: did you mean `show`?
            Define(Set) f ! at `=`: expected `,` or `)`, found `=`
            Bind #d ! at `affine_map`: expected `=`, found `affine_map`
            Assert  ! at `=`: `=` defines: compare with `==`
            Empty  ! at `#m.simplify()`: a value on its own does nothing: write `show` before it
            Show  ! at `−`: this is a Unicode minus sign (U+2212): write `-`
            Param A B C ! at `,`: expected a value, found `,`
            Show  ! at `<=`: comparisons cannot be chained: write `a <= b, b <= c`
            Empty  ! at `/*`: this comment is never closed: add `*/`
            Show 1
        "#]],
    );
}

#[test]
fn cpp_is_read_or_skipped_whole() {
    check(
        r#"#include "Halide.h"
        using namespace Halide;
        class Blur : public Halide::Generator<Blur> {
        public:
            Input<Buffer<uint8_t, 2>> src{"src"};
            void generate() {
                Var x("x"), y;
                const int vec = natural_vector_size<float>();
                Func kernel[3], other;
                std::vector<Func> levels;
                Target t = get_target();
                auto twice = [&](Expr e) {
                    Expr two = 2;
                    return e * two;
                };
                if (t.has_gpu_feature()) {
                    f.gpu_tile(x, y, xi, yi, 8, 8);
                } else if (a)
                    f.unroll(x);
                else {
                }
                for (int i = 0; i < 3; i++) g.unroll(x);
                {
                    config.zoom = 3;
                }
                printf("%d", vec);
                i++;
                f.split(x, xo, xi, 4, TailStrategy::RoundUp).reorder({xi, xo,});
            }
        };
        HALIDE_REGISTER_GENERATOR(Blur, blur)"#,
        expect![[r#"
            Foreign
            Foreign
            OpenScope
            Empty
            Declare "src"
            OpenScope
            Declare "x"
            Declare natural_vector_size<float>()
            Foreign kernel other
            Foreign levels
            Foreign t
            Foreign twice
            Empty
            Foreign
            Foreign
            Foreign
            Foreign
            Foreign
            Chain f.split(x, xo, xi, 4, ::RoundUp).reorder([xi, xo])
            Close
            Close
            Foreign
        "#]],
    );
}

#[test]
fn depth_is_limited_and_never_overflows_the_stack() {
    let deep = 100_000;
    let bodies = [
        "(".repeat(deep),
        format!("{}1", "-".repeat(deep)),
        format!("{}1", "1 + ".repeat(deep)),
        format!("{}1", "a ? b : ".repeat(deep)),
        format!("a{}", ".b()".repeat(deep)),
        "a || b && c | d ^ e & f == g < h << i + j * f(".repeat(deep / 10),
    ];
    let in_literal = bodies.iter().take(3).map(|body| format!("affine_map<() -> ({body})>")).collect_vec();
    for body in bodies.iter().chain(&in_literal) {
        let file = File::parse(&format!("show {body}\nshow 1"));
        let errors = file.units().map(|placed| placed.unit.error().map(|error| error.is_limit)).collect_vec();
        assert_eq!(errors, [Some(true), None], "{}", &body[..40]);
    }
}

#[test]
fn looking_ahead_does_not_read_the_same_text_again_and_again() {
    let many = 50_000;
    assert_eq!(File::parse(&format!("if (a) b{}else c", "\n".repeat(many))).units().len(), 1);
    assert_eq!(File::parse(&"cast<a;".repeat(many)).units().len(), many);
}

#[test]
fn an_edit_keeps_the_other_units() {
    let text = "#a = 1\n#b = 2\n#c = 3\n#d = 4\n";
    let edit = TextEdit::insert(text.find('2').unwrap(), "(");
    let old = File::parse(text);
    let new = old.edited(&edit, &edit.applied_to(&Rope::from_str(text)));
    let kept = old.units().zip(new.units()).map(|(a, b)| Arc::ptr_eq(a.unit, b.unit)).collect_vec();
    assert_eq!(kept, [true, false, true, true]);
}

/// A small change of the kind that typing, pasting and deleting make.
pub(crate) fn random_edit(text: &str, pieces: &[&str], random: &mut fastrand::Rng) -> TextEdit {
    const KEYS: &[&str] = &[
        "(", ")", "[", "]", "{", "}", "<", ">", "\n", "\r", ";", ",", ".", " ", "/*", "*/", "//", "\"", "#",
        "=", "+", "1", "e", "é", "x", "", "", "mod", "if (a) ", "else", "show ",
    ];
    let start = text.floor_char_boundary(random.usize(..=text.len()));
    let line_start = text[..start].rfind('\n').map_or(0, |at| at + 1);
    let line_end = text[start..].find('\n').map_or(text.len(), |at| start + at + 1);
    match random.u8(..8) {
        0 | 1 => TextEdit::insert(line_start, format!("{}\n", pieces[random.usize(..pieces.len())])),
        2 | 3 => TextEdit::delete((line_start..line_end).into()),
        _ => {
            let end = text.ceil_char_boundary(start + [0, 0, 1, 5][random.usize(..4)]);
            TextEdit::replace((start..end).into(), KEYS[random.usize(..KEYS.len())])
        }
    }
}

#[test]
fn any_edits_give_the_tree_of_a_fresh_parse() {
    let long = format!("show [{}1]", "1,\n".repeat(400));
    let pieces = [
        "#m = affine_map<(i, j)[s] -> (i * s +\n j)>.on([4, 8]) // note",
        "/// doc\nparam T = 1e+5, U",
        "f(x,\n y) = cast<int>(g(x)) / 2;",
        "f.split(x, xo, xi, 4)\n  .unroll(xi)",
        "schedule s { f.unroll(x) }",
        "if (a) {\n f.serial(x);\n} else {\n}",
        "Input<Buffer<float, 2>> src{\"src\"};",
        "void generate()\n{",
        "/* a\n b */ show 1",
        &long,
    ];
    for seed in 0..40 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut text = Rope::from_str(&pieces[..pieces.len() - 1].join("\n"));
        let mut file = File::parse(&text.to_string());
        for _ in 0..40 {
            let edit = random_edit(&text.to_string(), &pieces, &mut random);
            text = edit.applied_to(&text);
            file = file.edited(&edit, &text);
            assert!(
                file.units().eq(File::parse(&text.to_string()).units()),
                "seed {seed}: {edit:?} gave {:?}",
                text.to_string()
            );
        }
    }
}

#[test]
fn deep_brackets_go_on_only_if_they_are_closed() {
    for line in ["if (a) {\n", "f.split(x,\n"] {
        let file = File::parse(&line.repeat(300));
        assert_eq!(file.units().len(), 300);
        assert!((file.placed(0).reach as usize) < 260 * line.len());
    }
    for (open, close) in [("if (a) {\n", "}\n"), ("src.width() + (\n", ")")] {
        assert_eq!(File::parse(&format!("{}1{}", open.repeat(40), close.repeat(40))).units().len(), 1);
    }
}
