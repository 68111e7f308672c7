//! Suggestions for a misspelt name.

use super::diagnostic::{Diagnostic, Fix};
use crate::text::{Span, TextEdit};

/// The first of the candidates that are nearest to `written`, if it is near enough to be what was meant.
pub(crate) fn closest<'a>(written: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    /// A longer name is no slip of the finger, and comparing costs the square of its length.
    const LONGEST: usize = 64;
    let lower = written.to_lowercase();
    let tolerance = (written.len() / 3).clamp(1, 3);
    candidates
        .into_iter()
        .filter(|name| {
            name.len() <= LONGEST && name.len().abs_diff(written.len()) <= tolerance && *name != written
        })
        .map(|name| (strsim::osa_distance(&lower, &name.to_lowercase()), name))
        .filter(|&(distance, _)| distance <= tolerance && distance < written.trim_start_matches('#').len())
        .min_by_key(|&(distance, _)| distance)
        .map(|(_, name)| name)
}

/// A fix that writes `text` at `span`. It is a guess, so nothing applies it unasked.
pub(crate) fn change_to(span: Span, text: &str) -> Fix {
    Fix {
        title: format!("Change to `{text}`"),
        edits: vec![TextEdit::replace(span, text)],
        keeps_meaning: false,
    }
}

/// Adds the question "did you mean", and its fix, for the name that the diagnostic is at.
pub(crate) fn suggesting(mut diagnostic: Diagnostic, meant: Option<&str>) -> Diagnostic {
    let Some(meant) = meant else { return diagnostic };
    diagnostic.message += &format!("; did you mean `{meant}`?");
    let fix = change_to(diagnostic.span, meant);
    diagnostic.with_fix(fix)
}
