//! What every kind of file offers to an editor and to the command line.

use std::io::Write;
use std::sync::Arc;

use ropey::Rope;

use super::analysis::{AccessCounts, AnalysisRow};
use super::types::*;
use crate::semantics::diagnostic::{Diagnostic, Fix, Severity};
use crate::semantics::literal::MapOrSet;
use crate::solve::Solver;
use crate::text::{FilePath, FileText, Span, TextEdit};

/// One immutable version of a file. It shares with its other versions all that their edits left alone,
/// and works its answers out lazily.
pub type Document = Arc<dyn Language>;

/// What a document may ask for while it is linked. An error is the reason, as in "it does not exist".
pub trait OtherFiles {
    fn settings(&self) -> &Settings;

    /// The text alone, of a file of any kind.
    fn text(&mut self, path: &FilePath) -> Result<FileText, String>;

    /// A file that is among the [`Language::imports`] of `importer`, and is itself linked.
    fn imported(&mut self, importer: &FilePath, path: &FilePath) -> Result<Document, String>;
}

/// What a kind of file can do. An answer given after the request was cancelled is to be thrown away, and
/// is never cached.
pub trait Language: Send + Sync {
    fn text(&self) -> &Rope;

    /// The next version. The edit's span lies within the text, on character boundaries.
    fn edited(&self, edit: &TextEdit) -> Document;

    /// The version that holds a snapshot of what it needs from other files as they are now, which `edited` carries on.
    /// `None` if this version holds that already. It runs after every edit, so it has to be cheap.
    fn linked(&self, _own: &FilePath, _others: &mut dyn OtherFiles) -> Option<Document> {
        None
    }

    /// The statements that take names from other documents, in order.
    fn imports(&self) -> Vec<WrittenImport> {
        Vec::new()
    }

    fn import_spot(&self, _offset: usize) -> Option<ImportSpot> {
        None
    }

    /// What an importer gets for a name, or the reason that it gets nothing.
    fn export(&self, _name: &str) -> Result<Arc<Export>, String> {
        Err("that file has no names to import".into())
    }

    /// Where a name that other files can import is defined.
    fn exported_at(&self, _name: &str) -> Option<Span> {
        None
    }

    /// Sorted by place, without those that an `allow` comment silences.
    fn diagnostics(&self, effort: Effort, request: &Request) -> Findings;

    fn hover(&self, offset: usize, request: &Request) -> Option<Hover>;

    /// The refactorings on offer, beyond the fixes that diagnostics carry.
    fn refactorings(&self, span: Span, request: &Request) -> Vec<Fix>;

    /// Every mention of the name at `offset`.
    fn occurrences(&self, offset: usize) -> Option<Occurrences>;

    /// The error says why the name cannot be given.
    fn rename(&self, offset: usize, new_name: &str) -> Result<Vec<TextEdit>, String>;

    fn symbols(&self) -> Vec<Symbol>;

    fn inlay_hints(&self, span: Span, request: &Request) -> Vec<InlayHint>;

    fn folds(&self) -> Vec<Span>;

    /// The constructs around `offset`, innermost first.
    fn selections(&self, offset: usize) -> Vec<Span>;

    /// The maps that the file names or writes out, for the workspace index.
    fn maps(&self, request: &Request) -> Vec<PlacedMap>;

    /// The map that is written, named or computed at `offset`; for a stage, its iteration map. On the keyword
    /// `show`, it is the value of the whole statement.
    fn map_at(&self, offset: usize, request: &Request) -> Option<PlacedMap>;

    /// The same map in another notation, or why that cannot express it.
    fn printed_as(
        &self,
        offset: usize,
        notation: OutputNotation,
        request: &Request,
    ) -> Option<Result<String, String>> {
        let solver = Solver::default().cancelled_by(request.cancel.clone());
        Some(notation.print(&MapOrSet::Map(self.map_at(offset, request)?.map), &solver))
    }

    /// In order of rank. The list is empty where a new name is being defined, and once the typed name is whole, so an
    /// editor has to ask again after each letter, and not filter the list that it has.
    fn completions(&self, _offset: usize, _request: &Request) -> Vec<Completion> {
        Vec::new()
    }

    fn signature(&self, _offset: usize, _request: &Request) -> Option<Signature> {
        None
    }

    /// Sorted, not overlapping, and each within a line.
    fn tokens(&self) -> Vec<(Span, TokenKind)> {
        Vec::new()
    }

    /// Where the value at `offset` comes from.
    fn origins(&self, _offset: usize, _request: &Request) -> Vec<Span> {
        Vec::new()
    }

    /// The Halide target that a C++ or Python file is read for. `None` if it does not use Halide.
    fn target(&self) -> Option<String> {
        None
    }

    /// The iteration map of the stage of a C++ or Python file that has that name.
    fn stage_map(&self, _name: &str) -> Result<PlacedMap, Failure> {
        Err(Failure::Call("only C++ and Python files name their stages so".into()))
    }

    /// The loop nest or the lowering steps of the schedule at `offset`.
    fn lowering(&self, _offset: usize, _form: LoweringForm, _request: &Request) -> Option<View> {
        None
    }

    /// The errors among the diagnostics. A kind of file may find them without the work that hints take.
    fn errors(&self, request: &Request) -> Vec<Diagnostic> {
        let mut found = self.diagnostics(Effort::Full, request).diagnostics;
        found.retain(|diagnostic| diagnostic.severity == Severity::Error);
        found
    }

    /// The value of each `show`, in order, the broken ones too.
    fn shown(&self, _request: &Request) -> Vec<Shown> {
        Vec::new()
    }

    /// Streams a schedule, in whole lines. Without a name it is `default`, or the file's only schedule.
    fn lower(
        &self,
        _schedule: Option<&str>,
        _form: LoweringForm,
        _out: &mut dyn Write,
        _request: &Request,
    ) -> Result<(), Failure> {
        Err(Failure::Call("only `.affine`, C++ and Python files have schedules".into()))
    }

    /// A verdict on each loop and each access, in the order of the text.
    fn analyze(&self, _request: &Request) -> Result<Vec<AnalysisRow>, Failure> {
        Err(Failure::Call("only `.mlir` files of a size that is analysed have verdicts".into()))
    }

    /// How many accesses have each verdict on their bounds.
    fn access_counts(&self, _request: &Request) -> AccessCounts {
        AccessCounts::default()
    }

    /// Where a value comes from. The request's settings hold the flags of the traversal.
    fn trace(&self, _query: &TraceQuery, _request: &Request) -> Result<Trace, Failure> {
        Err(Failure::Call("only `.mlir` files have values to trace".into()))
    }
}
