//! Logs, tests' own dividers, and text that is no MLIR.

use super::*;
use crate::syntax::mlir_file::File;

const MODULE: &str = "#map = affine_map<(d0) -> (d0 + 1)>
module {
  func.func @f(%m: memref<4xf32>) {
    affine.for %i = 0 to 4 {
      %0 = affine.apply #map(%i)
      %1 = affine.load %m[%0] : memref<4xf32>
    }
    return
  }
}
";

const DIAGNOSTICS: &str = "dir/a b.mlir:4:3: error: 'affine.for' op is wrong
  affine.for %i = 0 to #gone(%n) {
  ^
<stdin>:4:3: note: see current operation: 
\"affine.for\"() <{lowerBoundMap = #gone}> ({
^bb0(%arg0: index):
  %0 = \"affine.apply\"() <{map = affine_map<(d0) -> (d1)>}> : () -> index
}) : () -> ()
loc(\"x\"(\"a.py\":1:2)): remark: see current operation: %0 = affine.apply #gone(%arg1)
";

fn log() -> String {
    let header = |title: &str| format!("// -----// IR Dump {title} //----- //\n");
    [
        DIAGNOSTICS,
        &header("Before CSE (cse) ('func.func' operation: @f)"),
        MODULE,
        "\n",
        DIAGNOSTICS,
        &header("After (anonymous namespace)::Tile Failed (tile{size=2})"),
        "func.func private @g(memref<4xf32>)\n\n",
        &header("After Canonicalizer"),
        MODULE,
        "#loc = loc(unknown)\n\n  0.0007 ( 28.8%)  'func.func' Pipeline\n",
        MODULE,
    ]
    .concat()
}

#[test]
fn a_log_has_only_the_findings_of_its_dumps() {
    for line_break in ["\n", "\r\n", "\r"] {
        let found = codes(&log().replace('\n', line_break));
        assert_eq!(found, "16 out-of-bounds, 34 result-unproved, 40 out-of-bounds, 53 out-of-bounds");
    }
}

#[test]
fn a_log_lists_its_dumps_and_its_output() {
    let text = log();
    let file = File::new(&text);
    let describe = |number: usize| {
        let dump = &file.dumps()[number];
        let line = text[..dump.header.start as usize].lines().count() + 1;
        let ops = crate::syntax::mlir_file::Body::new(&file, [dump.statements.clone()]).ops().len();
        format!("{line} {:?} `{}` {ops}", dump.moment, dump.pass)
    };
    assert_eq!(
        (0..file.dumps().len()).map(describe).join(", "),
        "10 Before `cse` 6, 31 AfterFailure `tile` 1, 34 After `Canonicalizer` 6, 48 Output `` 6"
    );
}

#[test]
fn outside_a_log_a_second_module_shares_the_aliases() {
    assert_eq!(codes(&MODULE.repeat(2)), "6 out-of-bounds, 11 duplicate-name, 16 out-of-bounds");
}

#[test]
fn a_message_in_a_string_or_a_comment_is_no_diagnostic() {
    let uses = "x.say \"a.mlir:1:2: error: no\" {m = #a}\nx.use {m = #b} // a.mlir:1:2: error: no";
    assert_eq!(codes(&format!("#a = affine_map<() -> (0)>\n#b = affine_map<() -> (1)>\n{uses}")), "");
}

#[test]
fn code_behind_any_prefix_gets_one_warning() {
    for prefix in [
        "2026-01-02T03:04:05.1234567Z ",
        "# | ",
        "+",
        "- ",
        "> ",
        "\u{1b}[0m",
        "[build] ",
        "12: ",
        "INFO ",
        "a.mlir:7:",
    ] {
        let found = findings(&MODULE.lines().map(|line| format!("{prefix}{line}\n")).join(""));
        let unread = found.iter().filter(|one| one.contains(": unread: ")).count();
        assert!(
            unread == 1 && !found.iter().any(|one| one.contains("undefined-name")),
            "{prefix}: {found:?}"
        );
    }
    assert_eq!(
        findings("x.op\n\u{1b}[1m  memref.store %x, %m[] : memref<f32>"),
        ["2: unread: this line could not be read as MLIR, so neither it nor any like it is checked: \
          `\\u{1b}[1m  memref.store %x, %m[] : memref<f32>`"]
    );
}

#[test]
fn ops_that_share_a_line_or_name_others_are_read() {
    let text = "%a = x.one %n\n  : index  %b = x.two %a\n%c = pdl.operation \"x.op\"(%a : !pdl.value)
x.three\n  at loc(\"a.b\"(\"f.py\":1:2))\nlinalg.map { arith.addf } ins(%a : f32) outs(%b : f32)";
    assert_eq!(codes(text), "");
}

#[test]
fn pretty_locations_are_read() {
    let body = "%k = index.constant 1 /tmp/a-b.mlir:2:1
affine.for %i a.mlir:2:14 = 0 to 4 {
%j = index.add %i, %k a.mlir:3:1
%x = memref.load %m[%j] : memref<4xf32> a.mlir:3:10
} a.mlir:2:3";
    assert_eq!(codes(&function("%m: memref<4xf32> a.mlir:1:14", body)), "5 out-of-bounds");
}

#[test]
fn a_tests_command_says_what_divides_it() {
    let parts = |run: &str, divider: &str| {
        codes(&format!(
            "// RUN: {run}\n#a = affine_map<() -> (0)>\nx.use #a\n{divider}\n%0 = affine.apply #a()"
        ))
    };
    assert_eq!(parts("mlir-opt %s", "// -----"), "");
    assert_eq!(parts("mlir-opt %s -split-input-file", "// -----"), "5 undefined-name");
    assert_eq!(parts("ROUNDTRIP", "// -----"), "5 undefined-name");
    assert_eq!(parts("split-file %s %t", "//--- b.mlir"), "5 undefined-name");
    assert_eq!(parts("mlir-opt %s", "//--- Helpers"), "");
}

#[test]
fn a_known_op_in_an_unknown_form_is_not_passed_in_silence() {
    assert_eq!(codes(&function("", "affine.for %i in 0..8 {\n}")), "2 unread");
    assert_eq!(
        codes(&function("%a: memref<4xf32>", "%x = memref.load %a[%c4 + 1] : memref<4xf32>")),
        "2 unread"
    );
    assert_eq!(codes(&function("", "affine.for %i = 0 to\n%x = memref.load %a")), "");
}
