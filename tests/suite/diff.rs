//! `affine-ls diff`: its rows, its statuses and its refusals.

use expect_test::expect;
use serde_json::json;

use crate::support::Folder;

/// Sums four floats, visiting `%a[index]`.
fn sum(name: &str, index: &str) -> String {
    format!(
        "func.func @{name}(%a: memref<4xf32>, %s: memref<f32>) {{
  affine.for %i = 0 to 4 {{
    %x = affine.load %a[{index}] : memref<4xf32>
    %y = affine.load %s[] : memref<f32>
    %z = arith.addf %y, %x : f32
    affine.store %z, %s[] : memref<f32>
  }}
  return
}}
"
    )
}

fn folder() -> Folder {
    let dump =
        |pass: &str, index| format!("// -----// IR Dump After P ({pass}) //----- //\n{}\n", sum("f", index));
    Folder::with(&[
        ("before.mlir", &sum("f", "%i")),
        ("reversed.mlir", &sum("f", "3 - %i")),
        ("halved.mlir", &sum("f", "%i floordiv 2")),
        ("renamed.mlir", &sum("g", "%i")),
        ("log.mlir", &[dump("first", "%i"), dump("good", "%i mod 4"), dump("bad", "%i mod 2")].concat()),
    ])
}

#[test]
fn the_status_follows_the_verdict_and_deny() {
    let folder = folder();
    for (call, verdict, status) in [
        ("before.mlir", "equal", 0),
        ("reversed.mlir", "rounding", 0),
        ("reversed.mlir --deny rounding", "rounding", 1),
        ("halved.mlir", "differs", 1),
        ("renamed.mlir --function f", "unknown", 0),
        ("renamed.mlir --function @f --deny unknown", "unknown", 1),
    ] {
        let words = ["diff", "--format", "json", "before.mlir"].into_iter().chain(call.split(' '));
        let run = folder.run(&words.collect::<Vec<_>>());
        assert_eq!((run.column("verdict"), run.status), (vec![json!(verdict)], status), "{call}: {run:?}");
    }
}

#[test]
fn a_log_names_the_guilty_pass() {
    let folder = folder();
    let run = folder.run_on(&["diff", "-"], &folder.read("log.mlir"));
    expect![[r#"
        <stdin>:12: @f after good: equal
        <stdin>:23: @f after bad: differs
          `%s` is 34.0, where it was 33.0
          the cause: line 26 reads the original `%a[0]`, where line 15 read the original `%a[2]`
        note: 1 differs, 1 equal
    "#]]
    .assert_eq(&(run.out + &run.errors));
    assert_eq!(run.status, 1);
}

#[test]
fn the_chunks_of_a_split_file_are_not_held_against_each_other() {
    let dump =
        |(pass, index)| format!("// -----// IR Dump After P ({pass}) //----- //\n{}\n", sum("f", index));
    let log = [("a", "%i"), ("b", "%i"), ("a", "0"), ("b", "0")].map(dump).concat();
    let run = folder().run_on(&["diff", "--format", "json", "-"], &log);
    assert_eq!(run.column("verdict"), ["equal", "unknown", "equal"]);
}

#[test]
fn a_reproducer_is_written_only_for_a_difference() {
    let folder = folder();
    let run = folder.run(&["diff", "before.mlir", "reversed.mlir", "--reproducer", "bug.mlir"]);
    assert!(run.errors.contains("no reproducer") && !folder.path("bug.mlir").exists(), "{run:?}");
    folder.run(&["diff", "before.mlir", "halved.mlir", "--reproducer", "bug.mlir"]);
    assert!(folder.read("bug.mlir").contains("func.func @main"));
    assert_eq!(folder.run(&["check", "--min-severity", "warning", "--format", "json", "bug.mlir"]).out, "");
}

#[test]
fn a_call_that_compares_nothing_fails() {
    let folder = folder();
    for (call, cause) in [
        ("before.mlir", "holds no dumps of passes"),
        ("before.mlir halved.mlir --function h", "nothing was compared"),
        ("before.mlir gone.mlir", "gone.mlir"),
        ("- -", "only one"),
    ] {
        let run = folder.run(&std::iter::once("diff").chain(call.split(' ')).collect::<Vec<_>>());
        assert!(run.status == 2 && run.errors.contains(cause), "{call}: {run:?}");
    }
}
