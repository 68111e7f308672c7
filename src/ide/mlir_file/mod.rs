//! Editor features for `.mlir` files.

mod alias_actions;
mod completion;
pub(super) mod diff;
mod exports;
mod hints;
mod hover;
mod hover_buffers;
mod hover_indices;
mod hover_moves;
mod hover_nests;
mod hover_ops;
mod inlay_hints;
mod maps;
mod navigation;
mod op_actions;
mod outline;
mod pace;
mod sources;
#[cfg(test)]
mod tests;
mod trace;
mod triton;
mod verdicts;
mod wording;

use std::sync::{Arc, OnceLock};

use ropey::{Rope, RopeBuilder};

use super::analysis::{AccessCounts, AnalysisRow};
use super::unanalysed::Unanalysed;
use super::{
    Completion, Document, Effort, Export, Failure, Findings, Hover, InlayHint, Language, MAX_FILE_BYTES,
    Occurrences, PlacedMap, Request, Symbol, Trace, TraceQuery,
};
use crate::semantics::diagnostic::Fix;
use crate::semantics::mlir_file::comparison::LogVerdicts;
use crate::semantics::mlir_file::{Ir, Pace};
use crate::text::{Span, TextEdit};

struct MlirDocument {
    ir: Ir,
    /// Built when it is first needed: a check that finds nothing never does.
    text: OnceLock<Rope>,
    log: OnceLock<LogVerdicts>,
}

impl MlirDocument {
    /// It is empty unless the file is a log of passes.
    fn log(&self) -> &LogVerdicts {
        self.log.get_or_init(|| LogVerdicts::new(&self.ir))
    }
}

pub(super) fn read(text: &str) -> Document {
    Arc::new(MlirDocument { ir: Ir::new(text), text: OnceLock::new(), log: OnceLock::new() })
}

impl Language for MlirDocument {
    fn text(&self) -> &Rope {
        self.text.get_or_init(|| {
            let mut builder = RopeBuilder::new();
            self.ir.file.pages.all().iter().for_each(|page| builder.append(&page.text));
            builder.finish()
        })
    }

    fn edited(&self, edit: &TextEdit) -> Document {
        let text = edit.applied_to(self.text());
        if text.len_bytes() > MAX_FILE_BYTES {
            return Unanalysed::document(text, read);
        }
        Arc::new(MlirDocument { ir: self.ir.edited(edit), text: text.into(), log: OnceLock::new() })
    }

    fn diagnostics(&self, effort: Effort, request: &Request) -> Findings {
        let mut findings =
            self.ir.diagnostics(Pace { effort, cancel: &request.cancel }, request.most_per_code);
        diff::add_findings(&self.ir, self.log(), effort, request, &mut findings);
        findings
    }

    fn export(&self, name: &str) -> Result<Arc<Export>, String> {
        exports::export(&self.ir, name).map(Arc::new)
    }

    fn exported_at(&self, name: &str) -> Option<Span> {
        exports::place(&self.ir, name)
    }

    fn hover(&self, offset: usize, request: &Request) -> Option<Hover> {
        diff::hover(&self.ir, self.log(), offset, request).or_else(|| hover::hover(&self.ir, offset, request))
    }

    fn refactorings(&self, span: Span, request: &Request) -> Vec<Fix> {
        let offset = span.start as usize;
        [op_actions::at(&self.ir, offset, request), alias_actions::at(&self.ir, offset, request)].concat()
    }

    fn occurrences(&self, offset: usize) -> Option<Occurrences> {
        navigation::occurrences(&self.ir.file, offset)
    }

    fn rename(&self, offset: usize, new_name: &str) -> Result<Vec<TextEdit>, String> {
        navigation::rename(&self.ir.file, offset, new_name)
    }

    fn symbols(&self) -> Vec<Symbol> {
        outline::symbols(&self.ir.file)
    }

    fn inlay_hints(&self, span: Span, request: &Request) -> Vec<InlayHint> {
        let mut all =
            [inlay_hints::within(&self.ir, span, request), diff::hints(&self.ir, self.log(), span, request)]
                .concat();
        all.sort_by_key(|hint| hint.offset);
        all
    }

    fn folds(&self) -> Vec<Span> {
        outline::folds(&self.ir.file)
    }

    fn selections(&self, offset: usize) -> Vec<Span> {
        outline::selections(&self.ir.file, offset)
    }

    fn maps(&self, _: &Request) -> Vec<PlacedMap> {
        [maps::all(&self.ir), triton::encodings::maps(&self.ir.file)].concat()
    }

    fn map_at(&self, offset: usize, request: &Request) -> Option<PlacedMap> {
        triton::encodings::map_at(&self.ir.file, offset).or_else(|| maps::at(&self.ir, offset, request))
    }

    fn completions(&self, offset: usize, _: &Request) -> Vec<Completion> {
        completion::at(&self.ir.file, offset).unwrap_or_default()
    }

    fn origins(&self, offset: usize, request: &Request) -> Vec<Span> {
        trace::origins(&self.ir, offset, request).unwrap_or_default()
    }

    fn analyze(&self, request: &Request) -> Result<Vec<AnalysisRow>, Failure> {
        Ok(verdicts::analyze(&self.ir, self.text(), request))
    }

    fn access_counts(&self, request: &Request) -> AccessCounts {
        self.ir.access_counts(pace::full(request))
    }

    fn trace(&self, query: &TraceQuery, request: &Request) -> Result<Trace, Failure> {
        trace::trace(&self.ir, query, request)
    }
}
