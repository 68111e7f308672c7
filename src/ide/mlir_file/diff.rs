//! `diff` in the editor and on the command line: two files against each other, and the headers of a log.

use itertools::Itertools;

use crate::ide::markdown::{code, prose};
use crate::ide::{Effort, Findings, Hover, InlayHint, Request};
use crate::semantics::mlir_file::Ir;
pub use crate::semantics::mlir_file::comparison::{Comparison, Verdict};
use crate::semantics::mlir_file::comparison::{LogVerdicts, PassVerdicts, Wants, compare_files};
use crate::text::Span;

/// A hover lists this many functions, the worst verdicts first.
const MOST_LISTED: usize = 12;

#[derive(Clone, Debug, Default)]
pub struct DiffQuery {
    /// The name of the only function to compare, without `@`.
    pub function: Option<String>,
    /// Whether a row that differs should come with a program that shows it.
    pub reproducer: bool,
}

impl DiffQuery {
    fn wants<'w>(&'w self, request: &'w Request) -> Wants<'w> {
        Wants { function: self.function.as_deref(), reproducer: self.reproducer, cancel: &request.cancel }
    }
}

/// A row for each function of either text.
pub fn diff(before: &str, after: &str, query: &DiffQuery, request: &Request) -> Vec<Comparison> {
    compare_files([&Ir::new(before), &Ir::new(after)], query.wants(request))
}

/// Hands over each row of a log as soon as it is known. False if the text has no dumps.
pub fn diff_log<E>(
    log: &str,
    query: &DiffQuery,
    request: &Request,
    mut each: impl FnMut(&Comparison) -> Result<(), E>,
) -> Result<bool, E> {
    let ir = Ir::new(log);
    let verdicts = LogVerdicts::new(&ir);
    for dump in verdicts.within(&ir, Span::new(0, log.len()), query.wants(request)) {
        dump.rows.iter().try_for_each(&mut each)?;
    }
    Ok(!verdicts.is_empty())
}

fn verdicts_within(ir: &Ir, log: &LogVerdicts, span: Span, request: &Request) -> Vec<PassVerdicts> {
    log.within(ir, span, Wants { function: None, reproducer: false, cancel: &request.cancel }).collect()
}

/// Comparisons are left to the second wave of diagnostics.
pub(super) fn add_findings(
    ir: &Ir,
    log: &LogVerdicts,
    effort: Effort,
    request: &Request,
    findings: &mut Findings,
) {
    if effort == Effort::Full {
        verdicts_within(ir, log, Span::new(0, u32::MAX as usize), request);
    }
    let (known, is_all) = log.known();
    findings.complete &= is_all;
    for finding in PassVerdicts::diagnostics(&known) {
        let place = findings.diagnostics.partition_point(|earlier| earlier.span.start <= finding.span.start);
        findings.diagnostics.insert(place, finding);
    }
}

pub(super) fn hover(ir: &Ir, log: &LogVerdicts, offset: usize, request: &Request) -> Option<Hover> {
    let dump = verdicts_within(ir, log, Span::empty_at(offset), request)
        .into_iter()
        .find(|dump| !dump.header.is_empty())?;
    let rows = dump.rows.iter().sorted_by_key(|row| std::cmp::Reverse(row.verdict));
    let mut parts = rows
        .take(MOST_LISTED)
        .map(|row| {
            let after = row.pass.as_ref().map_or(String::new(), |pass| format!(" after {}", code(pass)));
            let why = row
                .message
                .as_deref()
                .unwrap_or("proved for all sizes and data on which its last dump is defined");
            format!(
                "{}{after}: **{}**\n\n{}",
                code(&format!("@{}", row.function)),
                row.verdict.name(),
                prose(why)
            )
        })
        .collect_vec();
    if dump.rows.is_empty() {
        parts.push("No earlier dump has these functions, so nothing is compared here.".to_owned());
    }
    parts.extend(
        (dump.rows.len() > MOST_LISTED)
            .then(|| format!("{} more are not listed.", dump.rows.len() - MOST_LISTED)),
    );
    Some(Hover { span: dump.header, markdown: parts.join("\n\n") })
}

pub(super) fn hints(ir: &Ir, log: &LogVerdicts, span: Span, request: &Request) -> Vec<InlayHint> {
    let dumps = verdicts_within(ir, log, span, request).into_iter().filter(|dump| !dump.header.is_empty());
    let label = |rows: &[Comparison]| {
        let counts = rows.iter().map(|row| row.verdict).sorted().rev().dedup_with_count().collect_vec();
        match counts[..] {
            [] => "first dump".to_owned(),
            [(_, only)] => only.name().to_owned(),
            _ => counts.iter().map(|(count, verdict)| format!("{count} {}", verdict.name())).join(", "),
        }
    };
    dumps.map(|dump| InlayHint { offset: dump.header.end as usize, label: label(&dump.rows) }).collect()
}
