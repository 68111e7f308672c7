//! A finding as one line of JSON.

use serde::Serialize;

use super::place::{NamedText, Region};
use crate::semantics::diagnostic::Diagnostic;

#[derive(Serialize)]
struct JsonFinding<'a> {
    file: &'a str,
    #[serde(flatten)]
    region: Region,
    severity: &'a str,
    code: &'a str,
    message: &'a str,
    related: Vec<JsonRelated<'a>>,
    fixes: Vec<JsonFix<'a>>,
}

#[derive(Serialize)]
struct JsonRelated<'a> {
    #[serde(flatten)]
    region: Region,
    message: &'a str,
}

#[derive(Serialize)]
struct JsonFix<'a> {
    title: &'a str,
    keeps_meaning: bool,
    edits: Vec<JsonEdit<'a>>,
}

#[derive(Serialize)]
struct JsonEdit<'a> {
    #[serde(flatten)]
    region: Region,
    text: &'a str,
}

pub(super) fn render(file: NamedText, diagnostic: &Diagnostic) -> String {
    let region = |span| Region::of(file.text, span);
    let related =
        diagnostic.related.iter().map(|(span, message)| JsonRelated { region: region(*span), message });
    let fixes = diagnostic.fixes.iter().map(|fix| JsonFix {
        title: &fix.title,
        keeps_meaning: fix.keeps_meaning,
        edits: fix
            .edits
            .iter()
            .map(|edit| JsonEdit { region: region(edit.span), text: &edit.text })
            .collect(),
    });
    let finding = JsonFinding {
        file: file.name,
        region: region(diagnostic.span),
        severity: diagnostic.severity.name(),
        code: diagnostic.code.name(),
        message: &diagnostic.message,
        related: related.collect(),
        fixes: fixes.collect(),
    };
    serde_json::to_string(&finding).unwrap_or_default()
}
