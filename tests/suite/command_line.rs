//! The commands, their formats and their exit statuses.

use std::io::Read;

use expect_test::expect;
use serde_json::{Value, json};

use crate::support::{Folder, check};

const CLEAN: &str = "#a = affine_map<(i) -> (i + 1)>\nshow #a\n";
const BROKEN: &str = "#tile = 4\nshow #tile + #tiel\n";
const TWINS: &str = "\
#a = affine_map<(i) -> (i + 1)>
// Kept.
#b = affine_map<(j) -> (j + 1)>
show #a.compose(#b).simplify()
";
const KERNEL: &str = "\
func.func @k(%n: index) {
  affine.for %i = 0 to 8 {
    %idx = affine.apply affine_map<(d0)[s0] -> (d0 * 32 + s0)>(%i)[%n]
  }
  return
}
";

#[test]
fn check_shows_the_source_and_a_summary() {
    let run = Folder::with(&[("a.affine", BROKEN)]).run(&["check"]);
    expect![[r#"
        error[undefined-name]: `#tiel` is not defined; did you mean `#tile`?
         --> a.affine:2:14
          |
        2 | show #tile + #tiel
          |              ^^^^^
          |
          = help: Change to `#tile`

        Checked 1 file: 1 error.
    "#]]
    .assert_eq(&run.out);
    assert_eq!(run.status, 1);
}

#[test]
fn check_walks_folders_in_order_and_honours_gitignore() {
    let files =
        [("z.affine", BROKEN), ("a/b.mlir", "#m = affine_map<(d0) -> (d1)>"), ("out/c.affine", BROKEN)];
    let folder = Folder::with(&files);
    folder.write(".gitignore", "out/\n");
    folder.write("notes.txt", BROKEN);
    assert_eq!(
        folder.run(&["check", "--format", "json", ".", "z.affine"]).column("file"),
        ["a/b.mlir", "z.affine"]
    );
    assert_eq!(folder.run(&["check", "--format", "json", "out/c.affine"]).column("file"), ["out/c.affine"]);
}

#[test]
fn an_unreadable_file_is_named_and_the_others_are_checked() {
    let folder = Folder::with(&[("good.affine", BROKEN)]);
    folder.write("latin1.affine", b"show 1\n// caf\xe9\n");
    folder.write("bytecode.mlir", b"ML\xefR\x0dMLIR");
    let run = folder.run(&["check", "--format", "json", ".", "missing.affine"]);
    assert_eq!((run.status, run.column("file")), (2, vec![json!("good.affine")]));
    for reason in [
        "latin1.affine: it is not UTF-8 (see line 2)",
        "bytecode.mlir: it is MLIR bytecode",
        "missing.affine",
    ] {
        assert!(run.errors.contains(reason), "{}", run.errors);
    }
}

#[test]
fn allow_and_deny_set_the_level() {
    let folder = Folder::with(&[("a.affine", TWINS)]);
    let with = |flags: &[&str]| {
        let run = folder.run(&[&["check", "--format", "json"], flags].concat());
        (run.status, run.column("severity"))
    };
    assert_eq!(with(&[]), (0, vec![json!("information")]));
    assert_eq!(with(&["--deny", "duplicate-map"]), (1, vec![json!("error")]));
    assert_eq!(with(&["--allow", "unused,duplicate-map"]), (0, vec![]));
    let misspelt = folder.run(&["check", "--deny", "duplicate-mpa"]);
    assert!(misspelt.status == 2 && misspelt.errors.contains("'duplicate-map'"), "{misspelt:?}");
}

#[test]
fn min_severity_hides_mild_findings_and_is_named_when_they_bury_the_others() {
    let hints = |count| (0..count).map(|n| format!("#unused{n} = {n}\n")).collect::<String>();
    let warning = "#none = affine_map<(i) -> (i)>.on([4..4])\nshow #none\n";
    let folder = Folder::with(&[("a.affine", warning), ("b.affine", TWINS)]);
    let summary =
        |flags: &[&str]| folder.run(&[&["check"], flags].concat()).out.lines().last().unwrap().to_owned();
    assert!(!summary(&[]).contains("--min-severity"));
    folder.write("c.affine", hints(10) + "show 1\n");
    assert!(
        summary(&[]).ends_with("`--min-severity warning` hides the notes and hints."),
        "{}",
        summary(&[])
    );
    expect!["Checked 3 files: 1 warning. `--min-severity` hides 1 note, 10 hints."]
        .assert_eq(&summary(&["--min-severity", "warning"]));
    expect!["Checked 1 file: nothing to report. `--min-severity` hides 1 note."].assert_eq(&summary(&[
        "--min-severity",
        "error",
        "--fix",
        "b.affine",
    ]));
    assert_eq!(folder.read("b.affine"), TWINS);
    let codes = |flags: &[&str]| folder.run(&[&["check", "--format", "json"], flags].concat()).column("code");
    assert_eq!(codes(&["--min-severity", "information"]), ["empty-domain", "duplicate-map"]);
    assert_eq!(codes(&["--min-severity", "error", "--deny", "duplicate-map"]), ["duplicate-map"]);
}

#[test]
fn sarif_describes_each_rule_and_doubles_braces() {
    let run = Folder::with(&[("a.affine", "show 1\n}\n")]).run(&["check", "--format", "sarif"]);
    let log = &serde_json::from_str::<Value>(&run.out).unwrap()["runs"][0];
    let rules = log["tool"]["driver"]["rules"].as_array().unwrap();
    for rule in rules {
        for field in ["shortDescription", "fullDescription", "help"] {
            let text = rule[field]["text"].as_str().unwrap();
            assert!((10..1024).contains(&text.len()) && !text.contains(".md"), "{rule}");
        }
    }
    assert!(rules.iter().any(|rule| rule["fullDescription"] != rule["shortDescription"]));
    assert!(log["results"][0]["message"]["text"].as_str().unwrap().contains("`}}`"), "{}", log["results"]);
}

#[test]
fn findings_come_as_json_sarif_and_annotations() {
    let folder = Folder::with(&[("my maps/a.affine", BROKEN)]);
    let output = |format| folder.run(&["check", "--format", format]).out;
    expect![[r##"
        {"file":"my maps/a.affine","line":2,"column":14,"end_line":2,"end_column":19,"severity":"error","code":"undefined-name","message":"`#tiel` is not defined; did you mean `#tile`?","related":[],"fixes":[{"title":"Change to `#tile`","keeps_meaning":false,"edits":[{"line":2,"column":14,"end_line":2,"end_column":19,"text":"#tile"}]}]}
    "##]].assert_eq(&output("json"));
    expect![[r#"
        ::error title=affine-ls (undefined-name),file=my maps/a.affine,line=2,endLine=2,col=14,endColumn=19::my maps/a.affine:2:14: `#tiel` is not defined; did you mean `#tile`?
    "#]].assert_eq(&output("github"));
    let log: Value = serde_json::from_str(&output("sarif")).unwrap();
    let result = &log["runs"][0]["results"][0];
    assert_eq!((&result["ruleId"], &result["level"]), (&json!("undefined-name"), &json!("error")));
    let place = &result["locations"][0]["physicalLocation"];
    assert_eq!(place["artifactLocation"]["uri"], "my%20maps/a.affine");
    assert_eq!(place["region"], json!({"startLine": 2, "startColumn": 14, "endLine": 2, "endColumn": 19}));
}

#[test]
fn standard_input_is_told_apart_by_its_text() {
    let folder = Folder::with(&[]);
    assert_eq!(folder.run_on(&["check", "--format", "json", "-"], KERNEL).out, "");
    assert_ne!(folder.run_on(&["check", "--format", "json", "--language", "affine", "-"], KERNEL).out, "");
    folder.write("-", BROKEN);
    assert_eq!(folder.run(&["check", "--format", "json", "./-"]).column("file"), ["./-"]);
    assert_eq!(folder.run_on(&["check", "--format", "json", "-"], BROKEN).column("file"), ["<stdin>"]);
}

#[test]
fn fix_keeps_values_and_comments() {
    let folder = Folder::with(&[("a.affine", TWINS)]);
    let before = folder.run(&["eval", "a.affine"]).out;
    assert_eq!(folder.run(&["check", "--fix", "--allow", "duplicate-map"]).status, 0);
    assert_eq!(folder.read("a.affine"), TWINS);
    assert!(folder.run(&["check", "--fix"]).out.contains("fixed, no findings left"));
    let fixed = folder.read("a.affine");
    assert!(fixed != TWINS && fixed.contains("// Kept."), "{fixed}");
    assert_eq!(folder.run(&["eval", "a.affine"]).out.replace('i', "j"), before.replace('i', "j"));
    assert_eq!(folder.run_on(&["check", "--fix", "-"], TWINS).out, fixed);
}

#[test]
fn fix_makes_no_guess() {
    let folder = Folder::with(&[("a.affine", BROKEN)]);
    assert_eq!(folder.run(&["check", "--fix"]).status, 1);
    assert_eq!(folder.read("a.affine"), BROKEN);
}

#[cfg(unix)]
#[test]
fn a_rewritten_file_keeps_its_mode_its_links_and_its_line_ends() {
    use std::fs::{self, Permissions};
    use std::os::unix::fs::{PermissionsExt, symlink};

    let saved = format!("\u{feff}{}", TWINS.replace(" = ", "=").replace('\n', "\r\n"));
    for command in [&["check", "--fix", "link.affine"][..], &["fmt", "link.affine"]] {
        let folder = Folder::with(&[("real/a.affine", &saved)]);
        let real = folder.path("real/a.affine");
        symlink(&real, folder.path("link.affine")).unwrap();
        fs::set_permissions(&real, Permissions::from_mode(0o444)).unwrap();
        assert_eq!((folder.run(command).status, folder.read("link.affine")), (2, saved.clone()));

        fs::set_permissions(&real, Permissions::from_mode(0o750)).unwrap();
        assert_eq!(folder.run(command).status, 0);
        let text = folder.read("real/a.affine");
        assert!(
            text != saved && text.starts_with('\u{feff}') && !text.replace("\r\n", "").contains(['\r', '\n'])
        );
        assert_eq!(real.metadata().unwrap().permissions().mode() & 0o777, 0o750);
        assert!(folder.path("link.affine").is_symlink());
        assert_eq!(fs::read_dir(folder.path("real")).unwrap().count(), 1);
    }
}

#[test]
fn fmt_checks_rewrites_and_filters() {
    let folder = Folder::with(&[("a.affine", "show 1+2"), ("b.affine", CLEAN), ("k.mlir", KERNEL)]);
    let run = folder.run(&["fmt", "--check"]);
    assert_eq!((run.status, run.out.as_str()), (1, "Would reformat a.affine\n"));
    assert_eq!(folder.run(&["fmt"]).out, "Reformatted 1 of 2 files.\n");
    assert_eq!((folder.run(&["fmt", "--check"]).status, folder.read("a.affine")), (0, "show 1 + 2\n".into()));
    assert_eq!(folder.run(&["fmt", "k.mlir"]).status, 2);
    let run = folder.run_on(&["fmt", "-"], "show 1+*2\nshow 1+2");
    assert_eq!((run.status, run.out.as_str()), (1, "show 1+*2\nshow 1 + 2\n"));
    assert!(run.errors.contains("<stdin>:1:"), "{}", run.errors);
}

#[test]
fn eval_goes_on_after_a_broken_statement() {
    let folder = Folder::with(&[("a.affine", "show 1 + 1\nshow #none\nassert 1 == 2\nshow [3]\n")]);
    let run = folder.run(&["eval", "a.affine"]);
    assert_eq!((run.status, run.out.as_str(), run.errors.lines().count()), (1, "2\n[3]\n", 2));
    let run = folder.run(&["eval", "--format", "json", "a.affine"]);
    assert_eq!(run.column("line"), [1, 2, 3, 4]);
    assert_eq!(
        run.column("error").iter().map(Value::is_string).collect::<Vec<_>>(),
        [false, true, true, false]
    );
}

#[test]
fn eval_takes_values_with_or_without_a_file() {
    let folder = Folder::with(&[("a.affine", CLEAN)]);
    assert_eq!(folder.run(&["eval", "-e", "-7 floordiv 2", "-e", "1 == 1"]).out, "-4\ntrue\n");
    assert_eq!(folder.run(&["eval", "a.affine", "-e", "#a.getNumDims()"]).out, "1\n");
    assert_eq!(folder.run(&["eval", "-e", ""]).status, 1);
    assert_eq!(folder.run(&["eval"]).status, 2);
}

#[test]
fn explain_prints_the_hover_or_says_what_is_wrong_with_the_place() {
    let folder = Folder::with(&[("a:b.mlir", KERNEL)]);
    let run = folder.run(&["explain", "a:b.mlir:3:6"]);
    assert!(run.out.contains("%i * 32 + %n") && !run.out.contains("```"), "{run:?}");
    assert_eq!(folder.run(&["explain", "--format", "json", "a:b.mlir:3:6"]).column("column"), [5]);
    for (place, status) in
        [("a:b.mlir:99:1", 2), ("a:b.mlir:1:99", 2), ("a:b.mlir:0:1", 2), ("x", 2), ("a:b.mlir:6:1", 1)]
    {
        assert_eq!(folder.run(&["explain", place]).status, status, "{place}");
    }
}

#[test]
fn trace_gives_the_map_and_its_operands() {
    let folder = Folder::with(&[("k.mlir", KERNEL)]);
    let trace =
        |line, value| folder.run(&["trace", "--format", "json", "k.mlir", "--line", line, "--value", value]);
    assert_eq!(trace("3", "%idx").column("operands"), [json!(["%i", "%n"])]);
    assert_eq!((trace("3", "%none").status, trace("0", "%idx").status), (2, 2));
}

#[test]
fn lower_streams_and_ends_quietly_on_a_closed_pipe() {
    let folder = Folder::with(&[("a.affine", "f(x, y) = x\noutput f(1000000, 1000000)\n")]);
    let mut child = folder.command(&["lower", "--format", "stores", "a.affine"]).spawn().unwrap();
    let mut start = [0; 16];
    child.stdout.take().unwrap().read_exact(&mut start).unwrap();
    assert_eq!(&start, b"f(0, 0)\nf(1, 0)\n");
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
    assert_eq!(folder.run(&["lower", "a.affine", "--schedule", "none"]).status, 2);
}

#[test]
fn draw_writes_a_picture_or_says_why_not() {
    let folder = Folder::with(&[
        ("a.affine", &format!("param N\n{CLEAN}")),
        ("k.mlir", "#m = affine_map<(d0) -> (d0)>"),
    ]);
    let draw = |file, value| folder.run(&["draw", file, "--value", value]);
    assert!(draw("a.affine", "#a.on([4])").out.starts_with("<svg"));
    assert!(draw("k.mlir", "#m").out.starts_with("<svg"));
    assert!(draw("a.affine", "#a.on([N])").errors.contains("`N`"));
    assert_eq!((draw("a.affine", "#b").status, draw("a.affine", "3").status), (1, 2));
}

#[test]
fn colours_are_for_terminals_that_want_them() {
    let folder = Folder::with(&[("a.affine", BROKEN)]);
    let is_coloured = |variables: &[(&str, &str)]| {
        folder.command(&["check"]).envs(variables.iter().copied()).output().unwrap().stdout.contains(&0x1b)
    };
    assert!(!is_coloured(&[]));
    assert!(is_coloured(&[("CLICOLOR_FORCE", "1")]));
    assert!(!is_coloured(&[("CLICOLOR_FORCE", "1"), ("NO_COLOR", "1")]));
}

#[test]
fn help_has_examples_and_completions_know_the_codes() {
    let folder = Folder::with(&[]);
    for command in ["check", "eval", "explain", "lower", "trace", "draw", "fmt", "completions"] {
        assert!(
            folder.run(&[command, "--help"]).out.contains(&format!("  affine-ls {command} ")),
            "{command}"
        );
    }
    assert!(folder.run(&["completions", "bash"]).out.contains("equivalent-map"));
    assert_eq!(check("a.affine", CLEAN).out, "");
}

#[test]
fn analyze_lists_the_verdicts_that_check_counts() {
    let text = "func.func @f(%a: memref<8xf32>, %n: index) {
  affine.for %i = 1 to 8 {
    %x = affine.load %a[%i - 1] : memref<8xf32>
    affine.store %x, %a[%i] : memref<8xf32>
  }
  %y = memref.load %a[%n] : memref<8xf32>
  return
}
";
    let folder = Folder::with(&[("f.mlir", text)]);
    expect![[r#"
        1  @f
        2    for %i in 1..8     not parallel: `%a[%i]` (line 4) writes `%a[1]` at `%i = 1`, and `%a[%i - 1]` (line 3) reads it at `%i = 2`. The distance is always 1 iteration
        3      load %a[%i - 1]  safe
        4      store %a[%i]     safe
        6    load %a[%n]        in bounds only if `%n >= 0 and %n <= 7`
    "#]]
    .assert_eq(&folder.run(&["analyze", "f.mlir"]).out);
    expect![[r#"
        {"kind":"loop","line":2,"variable":"%i","parallel":false,"dependence":{"from":{"line":4,"access":"%a[%i]","writes":true,"iteration":"%i = 1"},"to":{"line":3,"access":"%a[%i - 1]","writes":false,"iteration":"%i = 2"},"element":"%a[1]","distance":1},"function":"f"}
        {"kind":"access","line":3,"bounds":"safe","op":"affine.load","access":"%a[%i - 1]","function":"f"}
        {"kind":"access","line":4,"bounds":"safe","op":"affine.store","access":"%a[%i]","function":"f"}
        {"kind":"access","line":6,"bounds":"conditional","condition":"%n >= 0 and %n <= 7","necessary":true,"op":"memref.load","access":"%a[%n]","function":"f"}
    "#]]
    .assert_eq(&folder.run(&["analyze", "--format", "json", "f.mlir"]).out);
    expect![[r#"
        Checked 1 file: no findings.
        Accesses: 2 safe, 1 conditional, 0 undecided. `affine-ls analyze FILE` lists them.
    "#]]
    .assert_eq(&folder.run(&["check", "f.mlir"]).out);
}
