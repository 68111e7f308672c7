//! C++ and Python files on the command line: flags, headers and folders.

use crate::support::Folder;

const GENERATOR: &str = include_str!("../../examples/pyramid_generator.cpp");
const SCRIPT: &str = include_str!("../../examples/tiles.py");

const USER: &str = "#include \"Halide.h\"\n#include \"taps.h\"\nint main() {\n  Halide::Var x(\"x\"), y(\"y\");\n  \
    Halide::Func f(\"f\");\n  f(x) = x;\n  schedule(f, y);\n  f.realize({64});\n}\n";
const HEADER: &str = "#pragma once\nvoid schedule(Halide::Func f, Halide::Var v, int lanes = 8);\n";
const SOURCE: &str = "#include \"taps.h\"\nvoid schedule(Halide::Func f, Halide::Var v, int lanes) { f.vectorize(v, lanes); }\n";

fn codes(folder: &Folder, arguments: &[&str]) -> Vec<String> {
    let run = folder.run(&[&["check", "--format", "json"], arguments].concat());
    run.rows().iter().map(|row| format!("{}:{}", row["line"], row["code"].as_str().unwrap())).collect()
}

#[test]
fn the_target_and_the_parameters_come_from_flags_or_else_from_comments() {
    let commented = format!("// affine-ls: target(arm-64-osx) param(levels=1)\n{GENERATOR}");
    let folder = Folder::with(&[("a.cpp", GENERATOR), ("b.cpp", &commented)]);
    let nest = |arguments: &[&str]| folder.run(&[&["lower"], arguments].concat()).out;
    assert!(nest(&["a.cpp"]).contains("level_3") && nest(&["a.cpp"]).contains("0..8"));
    assert!(nest(&["a.cpp", "--target", "host-cuda"]).contains("gpu_block"));
    assert!(!nest(&["b.cpp"]).contains("level_2") && nest(&["b.cpp"]).contains("0..4"));
    assert!(nest(&["b.cpp", "--param", "levels=2"]).contains("level_2"));
    let wrong = folder.run(&["check", "a.cpp", "--target", "host-cudda"]);
    assert!(wrong.status == 2 && wrong.errors.contains("did you mean `cuda`?"), "{wrong:?}");
    assert_eq!(codes(&folder, &["a.cpp", "--param", "levels=many"]), ["9:type"]);
}

#[test]
fn a_folder_is_searched_for_them_only_on_request() {
    let folder = Folder::with(&[
        ("user.cpp", USER),
        ("taps.h", HEADER),
        ("taps.cpp", SOURCE),
        ("plain.cpp", "int main() { f(; }"),
    ]);
    assert!(codes(&folder, &["."]).is_empty());
    assert_eq!(codes(&folder, &["--halide", "."]), ["7:unknown-loop"]);
}

#[test]
fn a_missing_header_is_named_and_is_found_with_a_flag() {
    let folder = Folder::with(&[("user.cpp", USER), ("lib/taps.h", HEADER), ("lib/taps.cpp", SOURCE)]);
    assert_eq!(codes(&folder, &["user.cpp"]), ["2:bad-import", "7:unsupported-directive"]);
    assert_eq!(codes(&folder, &["user.cpp", "-I", "lib"]), ["7:unknown-loop"]);
}

#[test]
fn a_header_outside_the_folder_and_the_workspace_is_not_read() {
    let outside = Folder::with(&[("taps.h", SOURCE)]);
    let (header, parent) = (outside.path("taps.h"), outside.path(""));
    let commented = format!("{USER}// affine-ls: include({})\n", parent.display());
    let folder =
        Folder::with(&[("a.cpp", &USER.replace("taps.h", header.to_str().unwrap())), ("b.cpp", &commented)]);
    for file in ["a.cpp", "b.cpp"] {
        assert_eq!(codes(&folder, &[file]), ["2:bad-import", "7:unsupported-directive"]);
    }
}

#[test]
fn python_reads_the_modules_beside_it() {
    let user = "import halide as hl\nfrom taps import schedule\nf = hl.Func('f')\nf[hl.Var('x')] = 0\nschedule(f, hl.Var('y'))\n";
    let folder =
        Folder::with(&[("user.py", user), ("taps.py", "def schedule(f, v):\n    f.vectorize(v, 8)\n")]);
    assert_eq!(codes(&folder, &["user.py"]), ["5:unknown-loop"]);
}

#[test]
fn explain_draw_and_lower_take_python() {
    let folder = Folder::with(&[("tiles.py", SCRIPT)]);
    assert!(folder.run(&["explain", "tiles.py:17:2"]).out.contains("6 x 4"));
    assert!(folder.run(&["draw", "tiles.py", "--value", "blur"]).out.starts_with("<svg"));
    let wrong = folder.run(&["lower", "tiles.py", "--schedule", "other"]);
    assert!(wrong.status == 2 && wrong.errors.contains("the file has `blur`"), "{wrong:?}");
}
