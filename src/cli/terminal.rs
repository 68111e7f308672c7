//! Writing output: colour where it is wanted, and no control character from a user's text.

use std::borrow::Cow;
use std::fmt::Display;
use std::io::{self, Write};

use annotate_snippets::renderer::{DEFAULT_EMPHASIS_STYLE, DEFAULT_ERROR_STYLE, DEFAULT_NOTE_STYLE, Style};
use anstream::{AutoStream, ColorChoice};
use serde::Serialize;

/// Whether standard output takes colours. `NO_COLOR` and `CLICOLOR_FORCE` have their say.
pub(super) fn has_colours() -> bool {
    AutoStream::choice(&io::stdout()) != ColorChoice::Never
}

/// Writes an error to standard error.
pub(super) fn complain(message: &impl Display) {
    tell("error", DEFAULT_ERROR_STYLE, &message.to_string());
}

/// Writes a note to standard error.
pub(super) fn remark(message: &str) {
    tell("note", DEFAULT_NOTE_STYLE, message);
}

fn tell(label: &str, style: Style, message: &str) {
    let _ = writeln!(anstream::stderr(), "{style}{label}{style:#}: {}", printable(message));
}

/// Writes one row of JSON output.
pub(super) fn write_json(value: &impl Serialize, out: &mut impl Write) -> io::Result<()> {
    serde_json::to_writer(&mut *out, value)?;
    writeln!(out)
}

/// Spells out what could steer a terminal. Line feeds and tabs stay.
pub(super) fn printable(text: &str) -> Cow<'_, str> {
    spelled_out(text, |c| steers_terminal(c) && c != '\n' && c != '\t')
}

/// As [`printable`], for what has to stay on one line.
pub(super) fn one_line(text: &str) -> Cow<'_, str> {
    spelled_out(text, steers_terminal)
}

fn steers_terminal(c: char) -> bool {
    c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

fn spelled_out(text: &str, is_unsafe: impl Fn(char) -> bool) -> Cow<'_, str> {
    if !text.contains(&is_unsafe) {
        return text.into();
    }
    text.chars().map(|c| if is_unsafe(c) { c.escape_default().to_string() } else { c.to_string() }).collect()
}

/// The Markdown of a hover as it reads in a terminal: code blocks indented, emphasis bold, escapes undone.
pub(super) fn from_markdown(markdown: &str) -> String {
    let mut text = String::new();
    let mut open_fence = None;
    for line in printable(markdown).lines() {
        let backticks = line.len() - line.trim_start_matches('`').len();
        match open_fence {
            Some(fence) if backticks >= fence => open_fence = None,
            Some(_) => text += &format!("    {line}\n"),
            None if backticks >= 3 && !line[backticks..].contains('`') => open_fence = Some(backticks),
            None => text += &(from_inline_markdown(line.trim_end()) + "\n"),
        }
    }
    text
}

fn from_inline_markdown(line: &str) -> String {
    let style = DEFAULT_EMPHASIS_STYLE;
    let (mut text, mut in_code, mut is_bold) = (String::new(), false, false);
    let mut chars = line.chars().peekable();
    while let Some(c) = chars.next() {
        match c {
            '\\' if !in_code => text.extend(chars.next()),
            '*' if !in_code && chars.next_if_eq(&'*').is_some() => {
                is_bold = !is_bold;
                text += &if is_bold { format!("{style}") } else { format!("{style:#}") };
            }
            _ => {
                in_code ^= c == '`';
                text.push(c);
            }
        }
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn control_characters_are_spelled_out() {
        assert_eq!(printable("a\x1b[2J\u{9b}\u{202e}é\r\n"), "a\\u{1b}[2J\\u{9b}\\u{202e}é\\r\n");
        assert_eq!(one_line("a\nb"), "a\\nb");
    }

    #[test]
    fn markdown_reads_as_text() {
        let text = from_markdown("````mlir\n```\ni * 2\n````\n\n**Equal** to \\#a, `x \\ ** y`");
        let plain = anstream::adapter::strip_str(&text).to_string();
        assert_eq!(plain, "    ```\n    i * 2\n\nEqual to #a, `x \\ ** y`\n");
    }
}
