//! The examples in the manual and in `examples/`.
//!
//! A block marked `affine` or `mlir` has no error. One marked `affine,CODE` gives that code, and no other error.

use std::fs;
use std::path::{Path, PathBuf};

use affine_ls::internals::Code;

use crate::support::{Folder, check};

fn in_project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

fn files_in(folder: &str, extensions: &[&str]) -> Vec<PathBuf> {
    let paths = ignore::Walk::new(in_project(folder)).map(|entry| entry.unwrap().into_path());
    paths
        .filter(|path| extensions.iter().any(|wanted| path.extension().is_some_and(|it| it == *wanted)))
        .collect()
}

struct Block {
    line: usize,
    language: String,
    codes: Vec<String>,
    text: String,
}

fn blocks(page: &Path) -> Vec<Block> {
    let page = fs::read_to_string(page).unwrap();
    let mut lines = page.lines().enumerate();
    let mut blocks = Vec::new();
    while let Some((index, marks)) =
        lines.find_map(|(i, line)| Some((i, line.trim_start().strip_prefix("```")?)))
    {
        let body = lines.by_ref().map(|(_, line)| line).take_while(|line| line.trim() != "```");
        let text = body.map(|line| format!("{line}\n")).collect();
        let mut marks = marks.split([',', ' ']).map(String::from);
        blocks.push(Block { line: index + 1, language: marks.next().unwrap(), codes: marks.collect(), text });
    }
    blocks.retain(|block| {
        matches!(block.language.as_str(), "affine" | "mlir")
            || !block.codes.is_empty() && block.language == "cpp"
    });
    blocks
}

/// What is wrong with an example that is meant to give `codes`.
fn faults(language: &str, text: &str, codes: &[String]) -> Vec<String> {
    let run = check(&format!("example.{language}"), text);
    assert!(run.status < 2, "{run:?}");
    let rows = run.rows();
    let missing = codes.iter().filter(|code| rows.iter().all(|row| row["code"] != **code));
    let unwanted =
        rows.iter().filter(|row| row["severity"] == "error" && codes.iter().all(|code| row["code"] != *code));
    let unwanted =
        unwanted.map(|row| format!("{} on its line {}: {}", row["code"], row["line"], row["message"]));
    missing.map(|code| format!("no `{code}`")).chain(unwanted).collect()
}

#[test]
fn every_block_in_the_manual_gives_what_it_says() {
    let mut found = Vec::new();
    for page in files_in(".", &["md"]) {
        for Block { line, language, codes, text } in blocks(&page) {
            found.extend(
                faults(&language, &text, &codes)
                    .iter()
                    .map(|fault| format!("{}:{line}: {fault}", page.display())),
            );
        }
    }
    assert!(found.is_empty(), "{}", found.join("\n"));
}

#[test]
fn every_code_has_an_example() {
    let shown: Vec<String> =
        blocks(&in_project("docs/diagnostics.md")).into_iter().flat_map(|block| block.codes).collect();
    let missing: Vec<_> = Code::ALL
        .iter()
        .map(|code| code.name())
        .filter(|name| !shown.iter().any(|one| one == name))
        .collect();
    assert!(missing.is_empty(), "docs/diagnostics.md has no example of {missing:?}");
}

/// An example that is there to show an error names its code, between backticks, in a comment.
#[test]
fn the_examples_have_only_the_errors_that_they_name() {
    let examples = files_in("examples", &["affine", "mlir"]);
    assert!(!examples.is_empty());
    for path in examples {
        let text = fs::read_to_string(&path).unwrap();
        for row in check(path.file_name().unwrap().to_str().unwrap(), &text).rows() {
            let is_named = text.contains(&format!("`{}`", row["code"].as_str().unwrap()));
            assert!(row["severity"] != "error" || is_named, "{row}");
        }
    }
}

#[test]
fn the_examples_are_formatted() {
    let run = Folder::with(&[]).run(&["fmt", "--check", in_project("examples").to_str().unwrap()]);
    assert_eq!(run.status, 0, "{run:?}");
}
