//! Puts together what is found in the cases of a schedule with `specialize`: one list of findings, and one text.

use itertools::Itertools;

use crate::schedule::specialize::Case;
use crate::schedule::{Finding, FindingKind};

/// A finding that every case has comes once. Any other says in which case it was first found.
pub(super) fn merged_findings(found: Vec<(&Case, Vec<Finding>)>) -> Vec<Finding> {
    let is_alike = |a: &Finding, b: &Finding| a.place == b.place && a.kind == b.kind;
    let mut merged: Vec<Finding> = Vec::new();
    for (case, findings) in found.iter().rev() {
        let earlier = merged.len();
        for finding in findings {
            if merged[..earlier].iter().any(|known| is_alike(known, finding)) {
                continue;
            }
            let is_everywhere =
                found.iter().all(|(_, others)| others.iter().any(|other| is_alike(other, finding)));
            let is_about_directives =
                matches!(finding.kind, FindingKind::UnscheduledUpdate | FindingKind::Ignored);
            let remark = if is_everywhere || is_about_directives {
                String::new()
            } else {
                format!(" (in the specialization for `{}`)", case.text())
            };
            merged.push(Finding { message: format!("{}{remark}", finding.message), ..finding.clone() });
        }
    }
    merged
}

/// Lines of text, each with its depth.
pub(super) type Listing = Vec<(usize, String)>;

/// One listing in which an `if` stands around just those lines in which the cases differ.
///
/// The cases are in the order of [`crate::schedule::Schedule::cases`], and agree in the first `decided` choices.
pub(super) fn merged_listing(cases: &[(&Case, Listing)], decided: usize) -> Listing {
    let [(first, listing), rest @ ..] = cases else { return Listing::new() };
    let Some((condition, _)) = first.choices.get(decided).filter(|_| !rest.is_empty()) else {
        return listing.clone();
    };
    let holding = cases
        .iter()
        .take_while(|(case, _)| case.choices.get(decided).is_some_and(|(_, holds)| *holds))
        .count();
    let deeper = |cases| stacker::maybe_grow(1 << 16, 1 << 20, || merged_listing(cases, decided + 1));
    match cases.split_at(holding) {
        ([], only) | (only, []) => deeper(only),
        (then, otherwise) => {
            either(&condition.condition_text(true, false), &deeper(then), &deeper(otherwise))
        }
    }
}

/// A line for each condition that may go either way, and that no `if` in the merged listing shows.
pub(super) fn notes_on_equal_branches(cases: &[(&Case, Listing)], merged: &Listing) -> Listing {
    let choices = cases
        .iter()
        .flat_map(|(case, _)| &case.choices)
        .map(|(condition, holds)| (condition.condition_text(true, false), *holds))
        .unique();
    let open = choices.map(|(text, _)| text).duplicates();
    let unshown = open.filter(|text| merged.iter().all(|(_, line)| *line != format!("if {text}:")));
    unshown.map(|text| (0, format!("// also specialized, with the same loops, for {text}"))).collect()
}

/// Goes into the two listings for as long as they differ in just one statement, which has the same first line in both.
fn either<'a>(
    condition: &str,
    mut then: &'a [(usize, String)],
    mut otherwise: &'a [(usize, String)],
) -> Listing {
    let statements = |lines: &'a [(usize, String)]| {
        let starts = lines.iter().positions(|(depth, _)| *depth == lines[0].0).chain([lines.len()]);
        starts.tuple_windows().map(|(start, end)| &lines[start..end]).collect_vec()
    };
    let (mut merged, mut endings) = (Listing::new(), Vec::new());
    loop {
        let (ours, theirs) = (statements(then), statements(otherwise));
        let before = ours.iter().zip(&theirs).take_while(|(a, b)| a == b).count();
        let after = ours[before..]
            .iter()
            .rev()
            .zip(theirs[before..].iter().rev())
            .take_while(|(a, b)| a == b)
            .count();
        merged.extend(ours[..before].concat());
        endings.push(ours[ours.len() - after..].concat());
        match (&ours[before..ours.len() - after], &theirs[before..theirs.len() - after]) {
            ([], []) => break,
            ([a], [b]) if a[0] == b[0] && a.len() > 1 && b.len() > 1 => {
                merged.push(a[0].clone());
                (then, otherwise) = (&a[1..], &b[1..]);
            }
            (a, b) => {
                let depth = a.iter().chain(b).next().map_or(0, |statement| statement[0].0);
                for (head, arm) in [(format!("if {condition}:"), a), ("else:".to_owned(), b)] {
                    merged.push((depth, head));
                    merged.extend(arm.concat().into_iter().map(|(depth, text)| (depth + 1, text)));
                    merged.extend(arm.is_empty().then(|| (depth + 1, "// nothing".to_owned())));
                }
                break;
            }
        }
    }
    merged.extend(endings.into_iter().rev().flatten());
    merged
}
