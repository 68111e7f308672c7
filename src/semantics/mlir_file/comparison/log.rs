//! The verdicts on a log of passes: each function of each dump against that function's last dump before it.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::functions::{Wants, compare_versions};
use super::row::{Comparison, Verdict};
use crate::semantics::diagnostic::{Code, Diagnostic, Severity};
use crate::semantics::mlir_file::Ir;
use crate::semantics::mlir_file::meaning::{Function, FunctionRef, Module};
use crate::syntax::mlir_file::{DumpMoment, StatementId};
use crate::text::Span;

/// One dump.
struct LoggedDump {
    header: Span,
    moment: DumpMoment,
    pass: String,
    statements: Range<StatementId>,
    rows: OnceLock<Arc<[Comparison]>>,
}

/// The dumps of one version of a file. Verdicts are worked out dump by dump, when they are first asked for.
pub(crate) struct LogVerdicts {
    entries: Vec<LoggedDump>,
    lineage: OnceLock<Lineage>,
}

/// What each dump is compared with.
struct Lineage {
    /// For each dump, each function that an earlier dump has too, with that dump and the function there.
    pairs: Vec<Vec<(Function, usize, Function)>>,
    /// Names that several functions of one dump share, so that a dump of one of them cannot be placed.
    ambiguous: FxHashSet<String>,
}

/// The rows of one dump. There are none for the first dump of a function.
pub(crate) struct PassVerdicts {
    pub(crate) header: Span,
    pub(crate) rows: Arc<[Comparison]>,
}

impl LogVerdicts {
    pub(crate) fn new(ir: &Ir) -> LogVerdicts {
        let entries = ir.file.dumps().into_iter().map(|dump| LoggedDump {
            header: dump.header,
            moment: dump.moment,
            pass: dump.pass.to_owned(),
            statements: dump.statements,
            rows: OnceLock::new(),
        });
        LogVerdicts { entries: entries.collect(), lineage: OnceLock::new() }
    }

    fn trace_lineage(&self, ir: &Ir) -> Lineage {
        let (mut pairs, mut ambiguous) = (Vec::new(), FxHashSet::default());
        let mut latest: FxHashMap<String, (usize, Function)> = FxHashMap::default();
        for (number, dump) in self.entries.iter().enumerate() {
            let all = Module::new(ir, dump.statements.clone()).functions();
            ambiguous.extend(all.iter().map(Function::short_name).duplicates().map(str::to_owned));
            let mut functions = Vec::new();
            for function in all {
                // A dump of one function does not say which module holds it.
                let key = if ambiguous.contains(function.short_name()) {
                    &function.name
                } else {
                    function.short_name()
                };
                let earlier = latest
                    .insert(key.to_owned(), (number, function.clone()))
                    .filter(|(dump, _)| *dump != number);
                functions.extend(earlier.map(|(dump, earlier)| (function, dump, earlier)));
            }
            if dump.moment == DumpMoment::Output {
                latest.clear();
            }
            pairs.push(functions);
        }
        Lineage { pairs, ambiguous }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    /// The dumps whose headers meet the span.
    pub(crate) fn within<'l>(
        &'l self,
        ir: &'l Ir,
        span: Span,
        wants: Wants<'l>,
    ) -> impl Iterator<Item = PassVerdicts> + 'l {
        let entries = self.entries.iter().enumerate().filter(move |(_, entry)| entry.header.meets(span));
        entries.take_while(move |_| !wants.cancel.is_cancelled()).map(move |(number, entry)| {
            let is_plain = wants.function.is_none() && !wants.reproducer;
            let rows = entry
                .rows
                .get()
                .filter(|_| is_plain)
                .cloned()
                .unwrap_or_else(|| self.compared(ir, number, wants).into());
            if is_plain && !wants.cancel.is_cancelled() {
                entry.rows.get_or_init(|| rows.clone());
            }
            PassVerdicts { header: entry.header, rows }
        })
    }

    /// Those that are worked out already, and whether that is all.
    pub(crate) fn known(&self) -> (Vec<PassVerdicts>, bool) {
        let known = self
            .entries
            .iter()
            .filter_map(|entry| Some(PassVerdicts { header: entry.header, rows: entry.rows.get()?.clone() }));
        let known = known.collect_vec();
        let is_all = known.len() == self.entries.len();
        (known, is_all)
    }

    /// Nothing marks the chunks of a split file in a log. This looks for one list of passes that is run again and again.
    fn may_start_over(&self, ir: &Ir, number: usize) -> bool {
        let (outputs, dumps): (Vec<_>, Vec<_>) =
            self.entries.iter().partition(|own| own.moment == DumpMoment::Output);
        // Each function of a chunk may have its own dump, so a pass counts once for as long as it goes on.
        let passes = dumps.iter().map(|own| &own.pass).dedup().collect_vec();
        let period = passes.iter().skip(1).position(|pass| *pass == passes[0]).map_or(1, |at| at + 1);
        let repeats = passes.len() % period == 0
            && passes.iter().zip(&passes[period.min(passes.len())..]).all(|(a, b)| a == b);
        let goes_on = |output: &&LoggedDump| {
            ir.file.pages.chunks().any(|chunk| chunk.start >= output.statements.end && !chunk.is_empty())
        };
        let entry = &self.entries[number];
        let is_seam =
            passes.first() == Some(&&entry.pass) || entry.moment == DumpMoment::Output && outputs.len() == 1;
        (outputs.len() > 1 || outputs.iter().any(goes_on) || outputs.is_empty() && period > 1)
            && repeats
            && is_seam
    }

    fn compared(&self, ir: &Ir, number: usize, wants: Wants) -> Vec<Comparison> {
        let (entry, lineage) = (&self.entries[number], self.lineage.get_or_init(|| self.trace_lineage(ir)));
        let module = Module::new(ir, entry.statements.clone());
        let mut earlier_modules = FxHashMap::default();
        let functions = lineage.pairs[number].iter().filter(|(function, ..)| wants.includes(function));
        let row = |(function, dump, old): &(Function, usize, Function)| {
            let earlier = &self.entries[*dump];
            let earlier_module =
                earlier_modules.entry(*dump).or_insert_with(|| Module::new(ir, earlier.statements.clone()));
            let unknown = |why: &str| Comparison::new(&function.name, Verdict::Unknown, Some(why.to_owned()));
            let row = if entry.moment == DumpMoment::AfterFailure {
                unknown("the pass failed, so its dump need not be valid")
            } else if lineage.ambiguous.contains(&function.name) {
                unknown("several functions have this name, and the dump does not say which one it is")
            } else {
                let versions = [
                    FunctionRef { module: earlier_module, op: old.op },
                    FunctionRef { module: &module, op: function.op },
                ];
                let mut row = compare_versions(&function.name, versions, wants);
                let message = row.message.take().unwrap_or_default();
                match row.verdict {
                    Verdict::Differs if self.may_start_over(ir, number) => unknown(&format!(
                        "the passes start over here, as for the next chunk of `--split-input-file`. If this is the same function, it differs: {message}"
                    )),
                    Verdict::Unknown
                        if versions.iter().any(|own| {
                            own.module.body.op(own.op).block.is_none() && own.module.lacks_symbols(own.op)
                        }) =>
                    {
                        let advice = "for its callees and globals, add `--mlir-print-ir-module-scope --mlir-disable-threading`";
                        Comparison { message: Some(format!("{message}; {advice}")), ..row }
                    }
                    _ => Comparison { message: Some(message).filter(|text| !text.is_empty()), ..row },
                }
            };
            // With `--mlir-print-ir-before-all`, a dump shows the work of the pass that the last header names.
            let pass = match (earlier.moment, entry.moment) {
                (_, DumpMoment::After | DumpMoment::AfterFailure) => Some(entry.pass.clone()),
                (DumpMoment::Before, _) => Some(earlier.pass.clone()),
                _ => None,
            };
            Comparison { pass, line: Some(ir.file.line_number(entry.header.start as usize)), ..row }
        };
        functions.map(row).collect()
    }
}

impl PassVerdicts {
    /// A warning on each header whose dump differs, and one note for all that are not decided.
    pub(crate) fn diagnostics(all: &[PassVerdicts]) -> Vec<Diagnostic> {
        let rows = || all.iter().flat_map(|dump| dump.rows.iter().map(|row| (dump.header, row)));
        let after =
            |row: &Comparison| row.pass.as_ref().map_or("here".to_owned(), |pass| format!("after `{pass}`"));
        let mut found = Vec::new();
        for (header, row) in rows().filter(|(_, row)| row.verdict == Verdict::Differs) {
            let message = format!(
                "{}, `@{}` differs: {}",
                after(row),
                row.function,
                row.message.as_deref().unwrap_or_default()
            );
            let finding = Diagnostic {
                severity: Severity::Warning,
                ..Diagnostic::new(Code::ChangesResult, header, message)
            };
            let places = row.places.into_iter().zip(["what it did before", "what it does now"]);
            found.push(
                places
                    .filter_map(|(place, note)| Some((place?, note)))
                    .fold(finding, |it, (at, note)| it.with_related(at, note)),
            );
        }
        let mut undecided = rows().filter(|(_, row)| row.verdict == Verdict::Unknown);
        if let Some((header, row)) = undecided.next() {
            let why = row.message.as_deref().unwrap_or_default();
            let mut message =
                format!("{}, `@{}` is not proved to mean the same: {why}", after(row), row.function);
            if let more @ 1.. = undecided.count() {
                message += &format!(
                    "\n{more} later comparisons are not decided either; `affine-ls diff` lists them"
                );
            }
            found.push(Diagnostic {
                severity: Severity::Information,
                ..Diagnostic::new(Code::ResultUnproved, header, message)
            });
        }
        found
    }
}
