//! SARIF 2.1.0.

use std::io::{self, Write};
use std::path::{MAIN_SEPARATOR, Path};

use itertools::Itertools;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::place::{NamedText, Region};
use crate::semantics::diagnostic::{Code, Diagnostic, Fix, Severity};
use crate::text::Span;

const MANUAL: &str = include_str!("../../../docs/diagnostics.md");

const ESCAPED_IN_PATHS: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

/// Writes the log around results that are JSON already.
pub(in crate::cli) fn write_sarif<'a>(
    results: impl Iterator<Item = &'a String>,
    all_read: bool,
    out: &mut impl Write,
) -> io::Result<()> {
    let rules = Code::ALL.iter().copied().map(rule);
    let driver =
        json!({"name": "affine-ls", "version": env!("CARGO_PKG_VERSION"), "rules": rules.collect_vec()});
    write!(
        out,
        r#"{{"$schema":"https://json.schemastore.org/sarif-2.1.0.json","version":"2.1.0","runs":[{{"#
    )?;
    write!(out, r#""tool":{{"driver":{driver}}},"invocations":[{{"executionSuccessful":{all_read}}}],"#)?;
    writeln!(out, r#""columnKind":"unicodeCodePoints","results":[{}]}}]}}"#, results.format(","))
}

/// GitHub's code scanning requires all three descriptions.
fn rule(code: Code) -> Value {
    let (name, description) = (code.name(), manual_entry(code).unwrap_or_else(|| code.summary().into()));
    let help = format!(
        "{description}\n\nTo silence it, write `// affine-ls: allow({name})` above the statement, or pass `--allow {name}`."
    );
    json!({
        "id": name,
        "shortDescription": text(code.summary()),
        "fullDescription": text(&description),
        "help": text(&help),
        "defaultConfiguration": {"level": level(code.severity())},
    })
}

/// The first paragraph of the code's section in the manual, on one line, with each link reduced to its text.
fn manual_entry(code: Code) -> Option<String> {
    let heading = format!("### {}", code.name());
    let section = MANUAL.lines().skip_while(|line| *line != heading).skip(2);
    let mut paragraph = section.take_while(|line| !line.is_empty()).join(" ");
    while let Some(middle) = paragraph.find("](") {
        paragraph.drain(middle..=middle + paragraph[middle..].find(')')?);
        paragraph.remove(paragraph[..middle].rfind('[')?);
    }
    // A paragraph that ends with a colon is incomplete without the list or example after it.
    paragraph.ends_with('.').then_some(paragraph)
}

pub(super) fn result(file: NamedText, diagnostic: &Diagnostic) -> Value {
    let artifact = json!({"uri": uri(file.name)});
    let place = |span| json!({"artifactLocation": artifact, "region": region(file, span)});
    let related =
        diagnostic.related.iter().enumerate().map(
            |(id, (span, note))| json!({"id": id, "physicalLocation": place(*span), "message": text(note)}),
        );
    let fixes =
        diagnostic.fixes.iter().filter(|fix| !fix.edits.is_empty()).map(|one| fix(file, &artifact, one));
    json!({
        "ruleId": diagnostic.code.name(),
        "level": level(diagnostic.severity),
        "message": text(&diagnostic.message),
        "locations": [{"physicalLocation": place(diagnostic.span)}],
        "relatedLocations": related.collect_vec(),
        "fixes": fixes.collect_vec(),
    })
}

fn fix(file: NamedText, artifact: &Value, fix: &Fix) -> Value {
    let replacements = fix.edits.iter().map(
        |edit| json!({"deletedRegion": region(file, edit.span), "insertedContent": {"text": edit.text}}),
    );
    json!({
        "description": text(&fix.title),
        "artifactChanges": [{"artifactLocation": artifact, "replacements": replacements.collect_vec()}],
    })
}

fn region(file: NamedText, span: Span) -> Value {
    let Region { line, column, end_line, end_column } = Region::of(file.text, span);
    json!({"startLine": line, "startColumn": column, "endLine": end_line, "endColumn": end_column})
}

/// In SARIF's plain text, `[a](b)` is a link and `{0}` is a placeholder, so both are escaped.
fn text(message: &str) -> Value {
    json!({"text": message.replace("](", "\\](").replace('{', "{{").replace('}', "}}")})
}

fn level(severity: Severity) -> &'static str {
    match severity {
        Severity::Error => "error",
        Severity::Warning => "warning",
        Severity::Information | Severity::Hint => "note",
    }
}

fn uri(name: &str) -> String {
    let path = name.replace(MAIN_SEPARATOR, "/");
    let encoded = utf8_percent_encode(path.trim_start_matches('/'), ESCAPED_IN_PATHS);
    if Path::new(name).is_absolute() { format!("file:///{encoded}") } else { encoded.to_string() }
}
