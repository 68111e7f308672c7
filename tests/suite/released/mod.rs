//! What users' scripts, settings and files rely on. A release adds to these lists, and nothing is ever taken out.

mod library;

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::support::Folder;
use crate::support::client::{Client, at};

const MAPS: &str = "#a = affine_map<(i, j) -> (i * 4 + j)>.on([4, 4])\n#b = #a\nshow #a\n";
const FAULTY: &str = "\
#a = affine_map<(i) -> (i)>
#b = affine_map<(j) -> (j)>
show #a.compose(#b)
show #none
show affine_map<(i, j) -> (xor(i, j))>.bounds()
";
const FUNCS: &str = "f(x) = x\noutput f(8)\nschedule s { f.split(x, xo, xi, 4) }\n";
const KERNEL: &str = "\
func.func @k(%t: tensor<8xf32>, %i: index) {
  %j = affine.apply affine_map<(d0) -> (d0 + 1)>(%i)
  %s = tensor.extract_slice %t[%j] [2] [1] : tensor<8xf32> to tensor<2xf32>
  return
}
";

const LOOP: &str = "\
func.func @k(%a: memref<8xi32>, %n: index) {
  affine.for %i = 0 to %n {
    %x = affine.load %a[%i] : memref<8xi32>
    affine.store %x, %a[%i + 1] : memref<8xi32>
  }
  return
}
";

/// Each call succeeds. `a|b` stands for one call with `a` and one with `b`.
const CALLS: &str = "
    --help|-h|--version|-V
    serve --stdio --help
    check maps.affine k.mlir --format text|json|sarif|github
    check maps.affine --fix --allow unused,simplifiable --deny race
    check k.mlir --language mlir --min-severity error|warning|note|information|hint
    check maps.affine --language affine
    eval maps.affine --format text|json
    eval -e|--value 1
    explain maps.affine:1:1 --language affine --format text|markdown|json
    lower funcs.affine --schedule s --format nest|steps|stores
    trace k.mlir --line 3 --value %s --until tensor.empty --format text|json
    trace k.mlir --line 3 --value %s --no-leaves|--in-place-only|--equivalent-only
    trace k.mlir --line 3 --value %s --follow-unknown-ops|--same-type-only|--revisit
    draw maps.affine --value #a --kind layout|banks|order
    draw maps.affine --value #a --kind banks --bytes 2 --vector 2
    eval maps.affine --as python|c|isl|xla|cute
    simplify --from python|c a+a --non-negative --format json
    simplify --from c a+a --explain
    analyze k.mlir --format text|json
    diff k.mlir k.mlir --function k --deny unknown|rounding --reproducer bug.mlir --format json
    lower funcs.affine --format costs
    check . --halide --target host --param a=1 -I . --allow undefined-name
    fmt maps.affine
    fmt maps.affine --check
    completions bash|elvish|fish|powershell|zsh";

/// A call with `--format json`, and the fields that its rows have between them.
const FIELDS: &[(&str, &str)] = &[
    ("check faulty.affine", "file line column end_line end_column severity code message"),
    (
        "check faulty.affine",
        "related.line related.column related.end_line related.end_column related.message",
    ),
    (
        "check faulty.affine",
        "fixes.title fixes.keeps_meaning fixes.edits.text fixes.edits.line fixes.edits.column",
    ),
    ("check faulty.affine", "fixes.edits.end_line fixes.edits.end_column"),
    ("eval faulty.affine", "line value error note"),
    ("explain maps.affine:1:1", "line column end_line end_column markdown"),
    ("analyze loop.mlir", "kind line variable parallel dependence bounds condition"),
    ("diff loop.mlir short.mlir", "function verdict message witness.reason witness.arguments"),
    ("diff loop.mlir short.mlir", "witness.buffer witness.element"),
    ("simplify --from c a+a", "text simpler sizes"),
    ("trace k.mlir --line 2 --value %j", "map operands domain"),
    ("trace k.mlir --line 3 --value %s", "origins.value origins.map origins.operands"),
];

const CODES: &str = "
    syntax undefined-name duplicate-name type arity precondition not-affine bad-divisor overflow limit assert-failed
    assert-unproved contradiction bad-definition unknown-loop duplicate-loop bad-factor illegal-tail illegal-reorder
    illegal-loop-kind race bad-placement unbounded-index out-of-bounds changes-result requires result-unproved
    possible-race may-not-compile shadowed-loop ignored-directive unsupported-directive empty-domain constant-condition
    duplicate-map equivalent-map duplicate-func equivalent-schedule simplifiable unused
    unread redundant unscheduled-update division-as-comment bad-layout bad-import assumed-param too-many-threads";

const SERVER_SETTINGS: &str = "
    pictures inlayHints allow deny maxFindingsPerCode traversal.alwaysIncludeLeaves traversal.followInPlaceOnly
    traversal.followEquivalentOnly traversal.followUnknownOps traversal.followSameTypeOrCastsOnly
    traversal.revisitAlreadyVisitedValues halide.target halide.params halide.include";
const VS_CODE_SETTINGS: &str = "server.path mlir.enable halide.enable";
const VS_CODE_COMMANDS: &str = "
    showLoopNest showSteps showPicture goToOrigin findEqualMaps compare chooseTarget restart showLog
    copyAs explainSelection simplifySelection";

fn folder() -> Folder {
    Folder::with(&[
        ("maps.affine", MAPS),
        ("faulty.affine", FAULTY),
        ("funcs.affine", FUNCS),
        ("k.mlir", KERNEL),
        ("loop.mlir", LOOP),
        ("short.mlir", &LOOP.replace("0 to", "1 to")),
    ])
}

#[test]
fn commands_and_flags_stay() {
    let folder = folder();
    for line in CALLS.trim().lines() {
        let mut words: Vec<&str> = line.split_whitespace().collect();
        let varied = words.iter().position(|word| word.contains('|')).unwrap_or(0);
        for choice in words[varied].split('|') {
            words[varied] = choice;
            let run = folder.run(&words);
            assert_eq!(run.status, 0, "{words:?}: {run:?}");
        }
    }
}

#[test]
fn json_fields_stay() {
    fn has(value: &Value, path: &[&str]) -> bool {
        match (value, path) {
            (_, []) => true,
            (Value::Array(items), _) => items.iter().any(|item| has(item, path)),
            (_, [field, rest @ ..]) => value.get(field).is_some_and(|inner| has(inner, rest)),
        }
    }
    let folder = folder();
    for (call, fields) in FIELDS {
        let rows = json!(folder.run(&call.split(' ').chain(["--format", "json"]).collect::<Vec<_>>()).rows());
        for field in fields.split(' ') {
            assert!(has(&rows, &field.split('.').collect::<Vec<_>>()), "`{call}` lacks {field}: {rows}");
        }
    }
}

#[test]
fn codes_stay() {
    let codes = CODES.split_whitespace().collect::<Vec<_>>().join(",");
    let run = folder().run(&["check", "faulty.affine", "--allow", &codes]);
    assert!(run.status == 0 && run.errors.is_empty(), "{run:?}");
}

/// The server ignores a setting that it does not know, and complains of a known one with a value of the wrong type.
#[test]
fn the_server_reads_its_settings_and_answers_its_requests() {
    let (mut client, uri) = (Client::start(json!({"initializationOptions": {}})), "untitled:maps.affine");
    for setting in SERVER_SETTINGS.split_whitespace() {
        let settings = setting.rsplit('.').fold(json!(0.5), |inner, key| json!({key: inner}));
        client.notify("workspace/didChangeConfiguration", json!({"settings": {"affine-ls": settings}}));
        client.wait(|message| message["method"] == "window/showMessage");
    }
    client.open(uri, MAPS);
    let mut params = at(uri, 0, 1);
    assert!(client.request("affine-ls/origin", params.clone()).is_array());
    assert_eq!(client.request("affine-ls/equalMaps", params.clone())[0]["uri"], uri);
    params["kind"] = json!("picture");
    let view = client.request("affine-ls/view", params);
    assert!(view["title"].is_string() && view["content"].is_string(), "{view}");
}

#[test]
fn the_extension_keeps_its_settings_and_commands() {
    let manifest =
        std::fs::read(concat!(env!("CARGO_MANIFEST_DIR"), "/editors/vscode/package.json")).unwrap();
    let contributed = &serde_json::from_slice::<Value>(&manifest).unwrap()["contributes"];
    for setting in SERVER_SETTINGS.split_whitespace().chain(VS_CODE_SETTINGS.split(' ')) {
        assert!(
            contributed["configuration"]["properties"][format!("affine-ls.{setting}")].is_object(),
            "{setting}"
        );
    }
    let commands = contributed["commands"].as_array().unwrap();
    for command in VS_CODE_COMMANDS.split_whitespace() {
        assert!(commands.iter().any(|one| one["command"] == format!("affine-ls.{command}")), "{command}");
    }
}

#[test]
fn released_files_open_without_a_new_error_or_warning() {
    let (folder, mut allowed) = (Folder::with(&[]), BTreeSet::new());
    for file in include_str!("files.txt").split("==== ").skip(1) {
        let (header, text) = file.split_once('\n').unwrap();
        let mut words = header.split_whitespace();
        let name = words.next().unwrap();
        folder.write(name, text);
        allowed.extend(words.map(|code| (name, code)));
    }
    let run = folder.run(&["check", "--format", "json", "--min-severity", "warning"]);
    let rows = run.rows();
    let place =
        |row: &Value| allowed.contains(&(row["file"].as_str().unwrap(), row["code"].as_str().unwrap()));
    assert_eq!(rows.iter().filter(|row| !place(row)).collect::<Vec<_>>(), [] as [&Value; 0]);
    assert!(run.status == 0 && !rows.is_empty(), "{run:?}");
}
