//! Past a limit there is one clear finding, and the rest of the file still works.

use serde_json::json;

use crate::support::client::{Client, at};
use crate::support::{Folder, check};

const MANY: usize = 100_000;

fn literal(result: &str) -> String {
    format!("#m = affine_map<(d0) -> ({result})>")
}

fn oversized_literals() -> Vec<String> {
    let dims = (0..2000).map(|i| format!("d{i}")).collect::<Vec<_>>().join(", ");
    vec![
        literal(&format!("{}d0{}", "(".repeat(MANY), ")".repeat(MANY))),
        literal(&format!("{}d0", "-".repeat(MANY))),
        literal(&format!("d0{}", " + d0 mod 3".repeat(MANY))),
        format!("#m = affine_map<({dims}) -> (d0)>"),
    ]
}

/// The codes of the errors. The last is that of a mistake planted after `text`.
fn errors(name: &str, text: &str) -> Vec<String> {
    let rows = check(name, &format!("{text}\n#last = affine_map<(d0) -> (d7)>\n")).rows();
    rows.iter()
        .filter(|row| row["severity"] == "error")
        .map(|row| row["code"].as_str().unwrap().into())
        .collect()
}

#[test]
fn an_oversized_literal_is_one_finding_in_both_kinds_of_file() {
    for text in oversized_literals() {
        for name in ["a.affine", "k.mlir"] {
            assert_eq!(errors(name, &text), ["limit", "undefined-name"], "{name}: {text:.60}");
        }
    }
}

#[test]
fn composition_cannot_blow_up() {
    let step = |i: usize| format!("#m{} = #m{i}.compose(#m{i})\n", i + 1);
    let text = "#m0 = affine_map<(i) -> (i floordiv 3 + i mod 5)>\n".to_owned()
        + &(0..64).map(step).collect::<String>();
    assert_eq!(errors("a.affine", &text), ["limit", "undefined-name"]);
}

#[test]
fn long_chains_of_names_and_deep_regions_do_not_overflow_the_stack() {
    let aliases: String = (0..20_000).map(|i| format!("#n{} = #n{i}\n", i + 1)).collect();
    assert_eq!(errors("a.affine", &format!("#n0 = 1\n{aliases}show #n20000")), ["undefined-name"]);

    let regions = format!("{}{}", "\"a.b\"() ({\n".repeat(20_000), "}) : () -> ()\n".repeat(20_000));
    assert_eq!(errors("k.mlir", &regions).last().unwrap(), "undefined-name");

    let step =
        |i: usize| format!("%v{} = affine.apply affine_map<(d0) -> (d0 floordiv 3 + d0)>(%v{i})\n", i + 1);
    let chain = format!("func.func @f(%v0: index) {{\n{}return\n}}", (0..5000).map(step).collect::<String>());
    let run =
        Folder::with(&[("k.mlir", &chain)]).run(&["trace", "k.mlir", "--line", "5001", "--value", "%v5000"]);
    assert!(run.status < 2, "{run:?}");
}

#[test]
fn the_server_answers_about_the_deepest_map_that_it_takes() {
    let mut client = Client::start(json!({"initializationOptions": {"pictures": true}}));
    let sum: String = (2..250).map(|n| format!(" + d0 floordiv {n}")).collect();
    for uri in ["untitled:a.affine", "untitled:k.mlir"] {
        client.open(uri, &literal(&format!("{}d0{sum}{}", "(".repeat(200), ")".repeat(200))));
        assert!(client.request("textDocument/hover", at(uri, 0, 1)).is_object());
        let params = json!({"textDocument": {"uri": uri}, "positions": [{"line": 0, "character": 225}]});
        assert!(client.request("textDocument/selectionRange", params)[0]["range"].is_object());
    }
}

#[test]
fn a_file_past_the_limit_is_not_analysed() {
    let folder = Folder::with(&[]);
    std::fs::File::create(folder.path("huge.mlir")).unwrap().set_len(1 << 32).unwrap();
    let run = folder.run(&["check", "--format", "json"]);
    assert_eq!((run.status, run.column("code")), (1, vec![json!("limit")]));
    let input = std::fs::File::open(folder.path("huge.mlir")).unwrap();
    let fixed = folder.command(&["check", "--fix", "--format", "json", "-"]).stdin(input).output().unwrap();
    assert!(!fixed.status.success() && fixed.stdout.is_empty(), "a part of the input is not its fixed text");
}
