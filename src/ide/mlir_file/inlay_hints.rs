//! Inlay hints: each map with its operands written in, in the room that an editor gives.

use itertools::{Itertools, izip};

use super::hints::{MapReading, has_map, readings};
use super::pace::quick;
use crate::ide::{InlayHint, Request};
use crate::semantics::mlir_file::Ir;
use crate::syntax::mlir_file::{Body, OpRef};
use crate::text::{Span, shortened};

/// A longer hint is cut short.
const MAX_HINT: usize = 120;
/// By default VS Code shows this many characters of hints on a line, and drops the rest.
const MAX_PER_LINE: usize = 43;

pub(super) fn within(ir: &Ir, span: Span, request: &Request) -> Vec<InlayHint> {
    let pages = &ir.file.pages;
    let (Some(first), Some(last)) = (pages.line_at(span.start as usize), pages.line_at(span.end as usize))
    else {
        return Vec::new();
    };
    let mut hints = Vec::new();
    for unit in pages.units(pages.unit(first.place).start..pages.unit(last.place).end) {
        let body = Body::new(&ir.file, [unit]);
        let mut analysis = ir.analysis(&body, quick(request));
        let shown = body.ops().filter(|&op| (first.place..=last.place).contains(&body.head(op).place));
        // A named op shows no map, so there is none to explain.
        let shown = shown.filter(|&op| has_map(&body, op));
        hints.extend(body.ops().filter_map(|op| super::triton::hint(&body, op)));
        for op in shown.take_while(|_| !request.cancel.is_cancelled()) {
            hints.extend(fitted(&body, op, &readings(&mut analysis, op)));
        }
    }
    hints.retain(|hint| span.touches(hint.offset) && !hint.label.is_empty());
    hints
}

/// The hints of one op. Several on a line get shorter until all are shown: `[d0, d1]`, then `[d0,d1]`, `[a,b]` and `[ab]`.
fn fitted(body: &Body, op: OpRef, readings: &[MapReading]) -> Vec<InlayHint> {
    let head = body.head(op);
    let line_of = |reading: &MapReading| {
        head.text().get(..reading.after.checked_sub(head.start())?)?.rfind(['\n', '\r'])
    };
    let lines = readings.iter().map(line_of).collect_vec();
    let sharing = lines.iter().counts();
    let mut labels =
        readings.iter().map(|own| format!("{}{}", own.lead, shortened(&own.text, MAX_HINT))).collect_vec();
    let fits = |labels: &[String]| {
        let lengths = lines
            .iter()
            .zip(labels)
            .map(|(line, label)| (line, label.chars().count()))
            .into_grouping_map()
            .sum();
        lengths.iter().all(|(line, &length)| length <= MAX_PER_LINE || sharing[line] == 1)
    };
    let are_subscripts = readings.iter().all(|reading| reading.lead.is_empty());
    for shorter in [without_spaces, with_letters, without_commas] {
        if are_subscripts && !fits(&labels) {
            labels = labels.iter().map(|label| shorter(label)).collect();
        }
    }
    let is_too_long = !fits(&labels);
    let hint = |(reading, label, line): (&MapReading, String, _)| {
        let share = (MAX_PER_LINE / sharing[line]).saturating_sub(3).max(1);
        let is_cut = is_too_long && sharing[line] > 1 && label.chars().count() > share + 3;
        InlayHint { offset: reading.after, label: if is_cut { shortened(&label, share) } else { label } }
    };
    izip!(readings, labels, &lines).map(hint).collect()
}

/// Those around `mod` and the like stay.
fn without_spaces(label: &str) -> String {
    [(", ", ","), (" + ", "+"), (" - ", "-"), (" * ", "*")]
        .iter()
        .fold(label.to_owned(), |text, (from, to)| text.replace(from, to))
}

/// `a` for `d0`, `b` for `d1`, and so on.
fn with_letters(label: &str) -> String {
    let respell = |piece: &str| {
        let word = piece.trim_end_matches(|c: char| !c.is_alphanumeric());
        let letter = word.strip_prefix('d').and_then(|number| ('a'..='z').nth(number.parse().ok()?));
        letter.map_or(piece.to_owned(), |letter| format!("{letter}{}", &piece[word.len()..]))
    };
    label.split_inclusive(|c: char| !c.is_alphanumeric() && c != '_').map(respell).collect()
}

/// Only where each subscript is one character.
fn without_commas(label: &str) -> String {
    let is_plain = label.trim_matches(['[', ']']).split(',').all(|subscript| subscript.len() == 1);
    if is_plain { label.replace(',', "") } else { label.to_owned() }
}
