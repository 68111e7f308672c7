//! Suggestions for a misspelt name.

use super::diagnostic::{Diagnostic, Fix};
use crate::text::{Span, TextEdit};

/// The first of the candidates that are nearest to `written`, if it is near enough to be what was meant.
pub(crate) fn closest<'a>(written: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    /// A longer name is no slip of the finger, and comparing costs the square of its length.
    const LONGEST: usize = 64;
    let (lower, letters) = (written.to_lowercase(), letters_of(written));
    let length = written.trim_start_matches('#').len();
    let (mut best, mut most) = (None, (written.len() / 3).clamp(1, 3).min(length.saturating_sub(1)));
    for name in candidates {
        // An edit brings in one letter at most, which rules out nearly all of a long list at once.
        let other = letters_of(name);
        let least = (letters & !other).count_ones().max((other & !letters).count_ones()) as usize;
        if name.len() > LONGEST || least.max(name.len().abs_diff(written.len())) > most || name == written {
            continue;
        }
        match strsim::osa_distance(&lower, &name.to_lowercase()) {
            0 => return Some(name),
            distance if distance <= most => (best, most) = (Some(name), distance - 1),
            _ => {}
        }
    }
    best
}

/// A bit for each letter, whatever its case.
fn letters_of(name: &str) -> u64 {
    name.bytes()
        .filter(u8::is_ascii)
        .fold(0, |letters, letter| letters | 1 << (letter.to_ascii_uppercase() % 64))
}

/// A fix that writes `text` at `span`. It is a guess, so nothing applies it unasked.
pub(crate) fn change_to(span: Span, text: &str) -> Fix {
    Fix::on_request(format!("Change to `{text}`"), vec![TextEdit::replace(span, text)])
}

/// Adds the question "did you mean", and its fix, for the name that the diagnostic is at.
pub(crate) fn suggesting(mut diagnostic: Diagnostic, meant: Option<&str>) -> Diagnostic {
    let Some(meant) = meant else { return diagnostic };
    diagnostic.message += &format!("; did you mean `{meant}`?");
    let fix = change_to(diagnostic.span, meant);
    diagnostic.with_fix(fix)
}
