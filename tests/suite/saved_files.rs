//! Files as people save them, and text that has to stay text.

use serde_json::{Value, json};

use crate::support::client::{Client, at};
use crate::support::{Folder, check};

const AFFINE: &str = "\
// A comment.
#a = affine_map<(i) -> (i + 1)>
#b = affine_map<(j) ->
  (j + 1)>
show #a.compose(#b)
show #none
f(x) = x
output f(8)
f.split(x, xo, xi, 4)
  .unroll(y)
";

const MLIR: &str = "\
// A comment.
#a = affine_map<(d0) -> (d0 + 1)>
#b = affine_map<(d0) -> (d7)>
func.func @k(%m: memref<8xf32>) {
  affine.for %i = 0 to 8 {
    %0 = affine.apply #a(%i)
    %1 = affine.load %m[%0] : memref<8xf32>
  }
  return
}
";

fn variants(text: &str) -> [String; 6] {
    [
        text.replace('\n', "\r\n"),
        text.replace('\n', "\r"),
        format!("\u{feff}{text}"),
        text.replace("  ", "\t\t"),
        text.replace("A comment.", "Ça, c'est 😀\u{2028}."),
        text.trim_end().to_owned(),
    ]
}

#[test]
fn every_way_of_saving_gives_the_same_findings() {
    for (name, text) in [("a.affine", AFFINE), ("k.mlir", MLIR)] {
        let findings =
            |text: &str| ["line", "column", "code", "message"].map(|field| check(name, text).column(field));
        let clean = findings(text);
        assert!(clean[0].len() >= 2, "{clean:?}");
        for variant in variants(text) {
            assert_eq!(findings(&variant), clean, "{variant:?}");
        }
    }
}

#[test]
fn line_ends_do_not_show_in_snippets_or_values() {
    for command in ["check", "eval"] {
        let run = |text: &str| Folder::with(&[("a.affine", text)]).run(&[command, "a.affine"]);
        let text = AFFINE.replace("// A comment.\n", "");
        for variant in &variants(&text)[..3] {
            assert_eq!(run(variant), run(&text), "{variant:?}");
        }
    }
}

#[test]
fn columns_count_characters() {
    let folder = Folder::with(&[("my [1] é.affine", "#a = 1\n/* é😀\t*/ show #a + #b")]);
    assert_eq!(folder.run(&["check", "--format", "json"]).column("column"), [20]);
    assert_eq!(folder.run(&["explain", "--format", "json", "my [1] é.affine:2:15"]).column("column"), [15]);
}

#[test]
fn a_pasted_minus_sign_or_space_is_named() {
    for name in ["a.affine", "k.mlir"] {
        for (pasted, called) in [("−", "minus"), ("\u{a0}-", "non-breaking space")] {
            let run = check(name, &format!("#a = affine_map<(d0) -> (d0 {pasted} 1)>"));
            assert!(run.column("message")[0].as_str().unwrap().contains(called), "{run:?}");
        }
    }
}

#[test]
fn a_log_of_passes_is_read_dump_by_dump() {
    let dump = |pass| {
        format!(
            "// -----// IR Dump After {pass} //----- //\n#map = affine_map<(d0) -> (d0)>\nmodule {{\n  \"a.b\"() {{m = #map}} : () -> ()\n}}\n\n"
        )
    };
    let run = check("passes.log", &(dump("Canonicalizer (canonicalize)") + &dump("CSE (cse)")));
    assert_eq!((run.status, run.out.as_str()), (0, ""));
}

#[cfg(unix)]
#[test]
fn no_path_or_source_steers_a_terminal_or_a_ci_log() {
    let name = "a\x1b[2J\n::error::x,y%0A.affine";
    let folder =
        Folder::with(&[(name, "show #b // \x1b]0;title\x07 \u{9b}2J \u{202e}\nshow \"\x1b[2J\" \x1b\n")]);
    folder.write("\x1b[2J.mlir", b"\xff");
    for arguments in [&["check"][..], &["check", "--format", "github"], &["fmt", "--check"], &["eval", name]]
    {
        let output = folder.command(arguments).env("CLICOLOR_FORCE", "1").output().unwrap();
        let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert!(
            text.contains("x,y")
                && !text.contains("\x1b[2J")
                && !text.contains(['\x07', '\u{9b}', '\u{202e}']),
            "{text:?}"
        );
        assert!(!text.contains("\n::error::"), "{text:?}");
    }
    let annotations = folder.run(&["check", "--format", "github"]).out;
    assert!(
        annotations
            .lines()
            .all(|line| line.starts_with("::error title=") && line.contains("x%2Cy%250A.affine,line="))
    );
    assert_eq!(folder.run(&["check", "--format", "json"]).column("file")[0], name);
    serde_json::from_str::<Value>(&folder.run(&["check", "--format", "sarif"]).out).unwrap();
}

#[test]
fn no_comment_becomes_markup() {
    let mut client = Client::start(json!({}));
    client.open("untitled:a.affine", "/// ![x](http://example.invalid/x) <img src=x>\n/// ```\n#a = 1");
    let hover = client.request("textDocument/hover", at("untitled:a.affine", 2, 1));
    let markdown = hover["contents"]["value"].as_str().unwrap();
    assert!(markdown.contains(r"!\[x\]") && markdown.contains(r"\<img"), "{markdown}");

    let folder = Folder::with(&[("a.affine", "#a = affine_map<(i) -> (i)>")]);
    let picture = folder.run(&["draw", "a.affine", "--value", "#a /* </text><script>&\x01 */"]).out;
    assert!(picture.contains("&lt;/text&gt;&lt;script&gt;&amp;\u{fffd}"), "{picture}");
}
