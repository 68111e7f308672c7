//! A keystroke in a C++ file: in a generator of 300 lines, and in a file that has nothing to do with Halide.

use std::fmt::Write;

use affine_ls::internals::{Effort, FileKind, Request, TextEdit, open};
use divan::Bencher;

fn main() {
    divan::main();
}

/// Twenty stencils in a row, each with a schedule for a GPU and one for a CPU.
fn generator() -> String {
    let mut text = String::from(
        "#include \"Halide.h\"
        class Chain : public Halide::Generator<Chain> {
        public:
            Input<Buffer<float, 2>> input{\"input\"};
            Output<Buffer<float, 2>> output{\"output\"};
            Var x{\"x\"}, y{\"y\"}, xi{\"xi\"}, yo{\"yo\"}, yi{\"yi\"};
            void generate() {
                const int lanes = natural_vector_size<float>();
                Func stage0 = BoundaryConditions::repeat_edge(input);\n",
    );
    text.extend((1..=20).map(|own| format!("Func stage{own};\n")));
    for (before, own) in (0..20).zip(1..) {
        let place = if own % 4 == 0 {
            "compute_root()".to_owned()
        } else {
            format!("compute_at(stage{}, y)", own / 4 * 4 + 4)
        };
        _ = writeln!(
            text,
            "// Stage {own}.
            // It reads the four neighbours of each point.
            Expr across{own} = stage{before}(x - 1, y) + stage{before}(x + 1, y);
            Expr down{own} = stage{before}(x, y - 1) + stage{before}(x, y + 1);
            stage{own}(x, y) = (across{own} + down{own}) / 4;
            if (get_target().has_gpu_feature()) {{
                stage{own}
                    .compute_root()
                    .gpu_tile(x, y, xi, yi, 16, 8);
            }} else {{
                stage{own}
                    .{place}
                    .vectorize(x, lanes);
            }}
            "
        );
    }
    text + "output(x, y) = stage20(x, y);
        output.split(y, yo, yi, 32).parallel(yo).vectorize(x, lanes);
        }};
        HALIDE_REGISTER_GENERATOR(Chain, chain)\n"
}

fn keystroke(bencher: Bencher, text: &str, before: &str) {
    let (document, request) = (open(FileKind::Cpp, text), Request::default());
    document.diagnostics(Effort::Full, &request);
    let edit = TextEdit::insert(text.find(before).expect("a place to type"), "1");
    bencher.bench_local(|| document.edited(&edit).diagnostics(Effort::Quick, &request));
}

#[divan::bench]
fn keystroke_in_a_generator(bencher: Bencher) {
    let text = generator();
    let mut nest = Vec::new();
    let lowered = open(FileKind::Cpp, &text).lower(
        None,
        affine_ls::internals::LoweringForm::Nest,
        &mut nest,
        &Request::default(),
    );
    assert!(lowered.is_ok() && text.lines().count() >= 300, "{lowered:?}");
    keystroke(bencher, &text, "32)");
}

#[divan::bench]
fn keystroke_without_halide(bencher: Bencher) {
    let line = |number| format!("int add{number}(int a) {{ return a + 32; }}\n");
    keystroke(bencher, &(0..3_000).map(line).collect::<String>(), "32;");
}
