//! Short files through the same functions as the editor. `$0` marks the cursor.

mod buffers;
mod diff;
mod edits;
mod features;
mod findings;
mod fixes;
mod integers;
mod logs;
mod verdicts;

use itertools::Itertools;

use crate::ide::{Document, Effort, FileKind, Request, open};

fn with_cursor(text: &str) -> (Document, usize) {
    (open(FileKind::Mlir, &text.replace("$0", "")), text.find("$0").expect("a cursor"))
}

/// A function with some arguments and the constants `%c0` to `%c4` and `%c8`, all on its first line.
fn function(arguments: &str, body: &str) -> String {
    let constants = [0, 1, 2, 3, 4, 8].map(|n| format!("%c{n} = arith.constant {n} : index")).join(" ");
    format!("func.func @f({arguments}) {{ {constants}\n{body}\nreturn\n}}\n")
}

/// Each diagnostic as `line: code: message`.
fn findings(text: &str) -> Vec<String> {
    let document = open(FileKind::Mlir, text);
    let found = document.diagnostics(Effort::Full, &Request::default()).diagnostics;
    let line = |start: u32| document.text().byte_to_line(start as usize) + 1;
    found
        .iter()
        .map(|one| format!("{}: {}: {}", line(one.span.start), one.code.name(), one.message))
        .collect()
}

fn codes(text: &str) -> String {
    findings(text).iter().map(|finding| finding.split(": ").take(2).join(" ")).join(", ")
}

fn hover(text: &str) -> String {
    let (document, offset) = with_cursor(text);
    let markdown =
        document.hover(offset, &Request::default()).map(|hover| hover.markdown).unwrap_or_default();
    markdown.lines().filter(|line| !line.is_empty() && !line.starts_with("```")).join("\n")
}
