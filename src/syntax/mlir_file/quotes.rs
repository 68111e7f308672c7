//! MLIR's own diagnostics in a log. The code that they quote is no part of the program.
//!
//! ```text
//! a.mlir:4:3: error: 'affine.for' op ...
//!   affine.for %i = 0 to 4 {                     a line of the source, known by the caret below it
//!   ^
//! a.mlir:4:3: note: see current operation:
//! "affine.for"() ({                              an op, up to the `}` in the first column
//! }) : () -> ()
//! ```

use super::preamble::is_marker;

/// A diagnostic's severity stands within this many bytes of the start of its line.
const MAX_LOCATION_BYTES: usize = 1024;

/// The first line, and the text after its line break.
fn split_line(text: &str) -> (&str, &str) {
    let (line, rest) = text.split_at(memchr::memchr2(b'\n', b'\r', text.as_bytes()).unwrap_or(text.len()));
    (line, rest.strip_prefix("\r\n").or(rest.get(1..)).unwrap_or(""))
}

/// Whether a text starts as `a.mlir:4:3: error: ` or `error: ` do.
pub(super) fn starts_diagnostic(text: &str) -> bool {
    if text.starts_with(['%', '#', '}', '^']) {
        return false;
    }
    let line = split_line(&text[..text.floor_char_boundary(MAX_LOCATION_BYTES)]).0;
    let is_severity =
        |rest: &str| ["error: ", "warning: ", "note: ", "remark: "].iter().any(|s| rest.starts_with(s));
    let is_location = |before: &str| {
        before.ends_with(|c: char| c.is_ascii_digit() || c == ')')
            && !before.starts_with("//")
            && !before.contains(" //")
            && before.matches('"').count().is_multiple_of(2)
    };
    let mut colons = memchr::memchr_iter(b':', line.as_bytes());
    is_severity(line)
        || colons.any(|at| line[at..].strip_prefix(": ").is_some_and(is_severity) && is_location(&line[..at]))
}

/// How many bytes the diagnostic that starts `text` takes, with all that it quotes, but not its last line break.
pub(super) fn diagnostic_length(text: &str) -> usize {
    let (message, mut rest) = split_line(text);
    if message.trim_end().ends_with("see current operation:") {
        while !(rest.is_empty() || is_marker(split_line(rest).0) || starts_diagnostic(rest)) {
            let line;
            (line, rest) = split_line(rest);
            if !line.starts_with([' ', '\t', '^']) && !line.trim_end().ends_with('{') {
                break;
            }
        }
    } else {
        let (caret, after) = split_line(split_line(rest).1);
        if caret.contains('^') && caret.trim_matches([' ', '\t', '^', '~']).is_empty() {
            rest = after;
        }
    }
    text[..text.len() - rest.len()].trim_end().len()
}
