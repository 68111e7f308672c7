//! One version of a file, and how the client's changes lead to the next.

use std::panic::{self, AssertUnwindSafe};
use std::path::Path;
use std::sync::{Arc, OnceLock};

use ropey::Rope;
use tower_lsp::lsp_types::{self as lsp, TextDocumentContentChangeEvent as Change, Url};

use super::index::IndexedFile;
use super::positions::{Encoding, Positions};
use super::uris::file_path;
use crate::ide::{self, Document, FileKind};
use crate::solve::Cancel;
use crate::text::{FileSpan, Span, TextEdit};

/// With more changes than this in one notification, reading the file afresh is quicker.
const MAX_CHANGES_IN_TURN: usize = 256;

pub(super) struct Snapshot {
    /// With the client's own escapes, since it may not recognise the file by others.
    pub(super) uri: Url,
    /// `None` for a file that is not open.
    pub(super) version: Option<i32>,
    pub(super) kind: FileKind,
    pub(super) document: Document,
    pub(super) encoding: Encoding,
    /// Its part of the workspace index, made when first asked for.
    entry: OnceLock<Arc<IndexedFile>>,
}

impl Snapshot {
    pub(super) fn opened(item: lsp::TextDocumentItem, encoding: Encoding) -> Snapshot {
        let (language, path) = (&item.language_id, Path::new(item.uri.path()));
        let named = FileKind::named(language).or_else(|| FileKind::of_host_language(language));
        let named = named.or_else(|| FileKind::of_path(path)).or_else(|| FileKind::of_host_path(path));
        let kind = named.unwrap_or_else(|| FileKind::of_text(&item.text));
        let document = open(kind, &item.text);
        Snapshot {
            uri: item.uri,
            version: Some(item.version),
            kind,
            document,
            encoding,
            entry: OnceLock::new(),
        }
    }

    /// Reads a regular file of a kind that we know, if it has at most `most_bytes`.
    pub(super) fn from_disk(uri: Url, encoding: Encoding, most_bytes: usize) -> Option<Snapshot> {
        let path = file_path(&uri)?;
        let kind = FileKind::of_path(&path)?;
        path.metadata().ok().filter(|file| file.is_file() && file.len() <= most_bytes as u64)?;
        let text = std::fs::read_to_string(&path).ok()?;
        let document = open(kind, text.strip_prefix('\u{feff}').unwrap_or(&text));
        Some(Snapshot { uri, version: None, kind, document, encoding, entry: OnceLock::new() })
    }

    pub(super) fn positions(&self) -> Positions<'_> {
        Positions { text: self.document.text(), encoding: self.encoding }
    }

    /// `None` if it was cancelled.
    pub(super) fn indexed(&self, cancel: &Cancel) -> Option<Arc<IndexedFile>> {
        let made = || IndexedFile::of(&self.uri, &self.document, self.positions(), cancel).map(Arc::new);
        let entry = self.entry.get().cloned().or_else(made)?;
        Some(self.entry.get_or_init(|| entry).clone())
    }

    pub(super) fn location(&self, span: Span) -> lsp::Location {
        lsp::Location::new(self.uri.clone(), self.positions().range(span))
    }

    pub(super) fn location_elsewhere(&self, FileSpan { file, span }: &FileSpan) -> Option<lsp::Location> {
        let range = Positions { text: &file.text, encoding: self.encoding }.range(*span);
        Some(lsp::Location::new(Url::from_file_path(file.path.as_path()).ok()?, range))
    }

    /// The same text, linked to other versions of the files that it needs.
    pub(super) fn with_document(&self, document: Document) -> Snapshot {
        Snapshot { uri: self.uri.clone(), document, entry: OnceLock::new(), ..*self }
    }

    /// The next version, and the edits that lead to it.
    pub(super) fn changed(&self, version: i32, changes: Vec<Change>) -> (Snapshot, Vec<TextEdit>) {
        let (mut document, mut edits) = (self.document.clone(), Vec::new());
        if changes.len() > MAX_CHANGES_IN_TURN {
            let text = changes
                .into_iter()
                .fold(document.text().clone(), |text, change| self.edit(&text, change).applied_to(&text));
            let text = text.to_string();
            edits.push(TextEdit::between(&document.text().to_string(), &text));
            document = open(self.kind, &text);
        } else {
            for change in changes {
                let edit = self.edit(document.text(), change);
                document = panic::catch_unwind(AssertUnwindSafe(|| document.edited(&edit)))
                    .unwrap_or_else(|_| open(self.kind, &edit.applied_to(document.text()).to_string()));
                edits.push(edit);
            }
        }
        let (uri, entry) = (self.uri.clone(), OnceLock::new());
        (Snapshot { uri, version: Some(version), document, entry, ..*self }, edits)
    }

    fn edit(&self, text: &Rope, change: Change) -> TextEdit {
        match change.range {
            Some(range) => {
                TextEdit::replace(Positions { text, encoding: self.encoding }.span(range), change.text)
            }
            None => TextEdit::between(&text.to_string(), &change.text),
        }
    }
}

/// If the parser panics, the bare text is kept, so that the client's later edits still apply to it.
fn open(kind: FileKind, text: &str) -> Document {
    panic::catch_unwind(|| ide::open(kind, text)).unwrap_or_else(|_| ide::open_unread(kind, text))
}
