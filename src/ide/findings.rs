//! What is done with a file's diagnostics: the user's levels, the editor's cap, and fixing them all.

use std::collections::BTreeMap;

use super::language::Document;
use super::types::{Effort, Request, Settings};
use crate::semantics::diagnostic::{Code, Diagnostic, Fix, Severity};
use crate::semantics::findings::Cap;
use crate::text::{Span, TextEdit};
pub use crate::text::{apply, with_line_ends};

/// How often fix-all may analyse a file again.
const MAX_FIX_ROUNDS: usize = 64;

/// Leaves out the codes that the settings allow, and makes errors of those that they deny.
pub fn with_levels(mut diagnostics: Vec<Diagnostic>, settings: &Settings) -> Vec<Diagnostic> {
    let lists = |codes: &[String], code: Code| codes.iter().any(|name| name == code.name());
    diagnostics.retain_mut(|diagnostic| {
        if lists(&settings.deny, diagnostic.code) {
            diagnostic.severity = Severity::Error;
            return true;
        }
        !lists(&settings.allow, diagnostic.code)
    });
    diagnostics
}

/// Keeps the first `most` findings of each code, and one more that says how many are left out.
pub fn capped(mut diagnostics: Vec<Diagnostic>, omitted: &[(Code, usize)], most: usize) -> Vec<Diagnostic> {
    let mut cap = Cap::new(Some(most.saturating_add(1)));
    diagnostics.retain(|diagnostic| cap.admits(diagnostic.code));
    for &(code, count) in omitted {
        cap.admit(code, count);
    }
    for (code, hidden) in cap.omitted() {
        if let Some(last) = diagnostics.iter_mut().rfind(|diagnostic| diagnostic.code == code) {
            last.message += &format!(
                "\n{hidden} more `{}` findings below are not shown; `affine-ls check` lists them all",
                code.name()
            );
        }
    }
    diagnostics
}

/// The fix of a diagnostic that may be applied unasked.
pub fn safe_fix(diagnostic: &Diagnostic) -> Option<&Fix> {
    diagnostic.fixes.iter().find(|fix| fix.keeps_meaning && !fix.edits.is_empty())
}

/// Applies every fix that keeps the file's meaning, until none is left. Gives the result and their number.
///
/// Each fix is proved on its own, so a round takes only fixes of one code, and is dropped if it adds an error.
pub fn fix_all(document: &Document, request: &Request) -> (Document, usize) {
    let diagnose = |document: &Document| document.diagnostics(Effort::Full, request).diagnostics;
    let errors = |found: &[Diagnostic]| found.iter().filter(|one| one.severity == Severity::Error).count();
    let (mut document, mut applied) = (document.clone(), 0);
    let mut found = diagnose(&document);
    let (mut given_up, mut most) = (Vec::new(), usize::MAX);
    for _ in 0..MAX_FIX_ROUNDS {
        let wanted = with_levels(found.clone(), &request.settings);
        let fixable = wanted.iter().filter(|one| !given_up.contains(&one.code) && safe_fix(one).is_some());
        let Some(code) = fixable.map(|one| one.code).min() else { break };
        let fixes = wanted.iter().filter(|one| one.code == code).filter_map(safe_fix);
        let (edits, count) = compatible_edits(fixes.take(most));
        // As an edit, so that it keeps what it has from other files.
        let text = document.text();
        let next = document.edited(&TextEdit::between(&text.to_string(), &apply(text, &edits)));
        let next_found = diagnose(&next);
        if request.cancel.is_cancelled() {
            break;
        }
        if errors(&next_found) <= errors(&found) && next.text() != document.text() {
            (document, found, applied, most) = (next, next_found, applied + count, usize::MAX);
        } else if count > 1 {
            most = count / 2;
        } else {
            given_up.push(code);
            most = usize::MAX;
        }
    }
    (document, applied)
}

/// The edits, in order, of the fixes that overlap no earlier one, and the number of those fixes.
fn compatible_edits<'a>(fixes: impl Iterator<Item = &'a Fix>) -> (Vec<TextEdit>, usize) {
    let mut taken = BTreeMap::<u32, u32>::new();
    let (mut edits, mut count) = (Vec::new(), 0);
    for fix in fixes {
        let reach = |span: Span| span.end.max(span.start + 1);
        let is_free = |edit: &TextEdit| {
            taken.range(..reach(edit.span)).next_back().is_none_or(|(_, end)| *end <= edit.span.start)
        };
        if fix.edits.iter().all(is_free) {
            for edit in &fix.edits {
                let end = taken.entry(edit.span.start).or_default();
                *end = reach(edit.span).max(*end);
            }
            edits.extend_from_slice(&fix.edits);
            count += 1;
        }
    }
    (edits, count)
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;
    use ropey::Rope;

    use super::*;

    #[test]
    fn the_cap_counts_each_code_apart_and_says_what_is_left_out() {
        let finding = |code, at| Diagnostic::new(code, Span::empty_at(at), "m");
        let found = (0..10).map(|at| finding(Code::Unused, at)).chain([finding(Code::Syntax, 10)]).collect();
        let kept = capped(found, &[(Code::Unused, 5)], 2);
        assert_eq!(kept.iter().map(|one| one.span.start).collect_vec(), [0, 1, 2, 10]);
        assert!(kept[2].message.starts_with("m\n12 more `unused` findings"), "{}", kept[2].message);
        assert_eq!(kept[3].message, "m");
    }

    #[test]
    fn a_fix_that_overlaps_an_earlier_one_waits() {
        let fix = |spans: &[(usize, usize)]| Fix {
            title: String::new(),
            edits: spans.iter().map(|&(start, end)| TextEdit::replace(Span::new(start, end), "-")).collect(),
            keeps_meaning: true,
        };
        let fixes = [fix(&[(0, 2), (6, 8)]), fix(&[(3, 4), (7, 9)]), fix(&[(2, 4)]), fix(&[(6, 6)])];
        let (edits, count) = compatible_edits(fixes.iter());
        assert_eq!((apply(&Rope::from("0123456789"), &edits).as_str(), count), ("--45-89", 2));
    }
}
