//! The open files and their versions.

use std::panic::{self, AssertUnwindSafe};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use dashmap::DashMap;
use parking_lot::Mutex;
use ropey::Rope;
use tokio::sync::watch;
use tower_lsp::lsp_types::{self as lsp, TextDocumentContentChangeEvent as Change, Url};

use super::positions::{Encoding, Positions};
use super::publish::Publisher;
use super::workspace::IndexedFile;
use crate::ide::{self, Document, FileKind};
use crate::text::{FileSpan, Span, TextEdit};

/// With more changes than this in one notification, reading the file afresh is quicker.
const MAX_CHANGES_IN_TURN: usize = 256;

/// One version of a file.
pub(super) struct Snapshot {
    /// With the client's own escapes, since it may not recognise the file by others.
    pub(super) uri: Url,
    /// `None` for a file that is not open.
    pub(super) version: Option<i32>,
    pub(super) kind: FileKind,
    pub(super) document: Document,
    pub(super) encoding: Encoding,
    /// Its part of the workspace index, made when first asked for.
    pub(super) entry: OnceLock<Arc<IndexedFile>>,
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
    fn changed(&self, version: i32, changes: Vec<Change>) -> (Snapshot, Vec<TextEdit>) {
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

pub(super) struct OpenFile {
    latest: Mutex<Arc<Snapshot>>,
    pub(super) publisher: Publisher,
    is_closed: watch::Sender<bool>,
}

impl OpenFile {
    pub(super) fn latest(&self) -> Arc<Snapshot> {
        self.latest.lock().clone()
    }

    /// Ends when the client closes the file.
    pub(super) fn closing(&self) -> impl Future<Output = ()> + use<> {
        let mut is_closed = self.is_closed.subscribe();
        async move { _ = is_closed.wait_for(|is_closed| *is_closed).await }
    }

    fn close(&self) {
        self.publisher.stop();
        self.is_closed.send_replace(true);
    }

    /// Takes the linked version of `of`, unless an edit has come in between. Says whether it did.
    pub(super) fn relinked(&self, of: &Arc<Snapshot>, document: Document) -> bool {
        let mut latest = self.latest.lock();
        let is_latest = Arc::ptr_eq(&latest, of);
        if is_latest {
            *latest = Arc::new(of.with_document(document));
        }
        is_latest
    }

    /// Called only by the thread that reads messages, so no version is skipped.
    pub(super) fn change(&self, version: i32, changes: Vec<Change>) {
        self.publisher.stop();
        let (next, edits) = self.latest().changed(version, changes);
        self.publisher.follow(&edits);
        *self.latest.lock() = Arc::new(next);
    }
}

/// Its methods are synchronous and give out clones, so no guard of the map is ever held across an `.await`.
#[derive(Clone, Default)]
pub(super) struct Documents(Arc<DashMap<DocumentKey, Arc<OpenFile>>>);

/// Clients differ in what they escape in a URI, so a file goes by its path where it has one.
#[derive(PartialEq, Eq, Hash)]
enum DocumentKey {
    Path(PathBuf),
    Other(Url),
}

impl DocumentKey {
    fn of(uri: &Url) -> DocumentKey {
        file_path(uri).map_or_else(|| DocumentKey::Other(uri.clone()), DocumentKey::Path)
    }
}

pub(super) fn file_path(uri: &Url) -> Option<PathBuf> {
    uri.to_file_path().ok().filter(|_| uri.scheme() == "file")
}

impl Documents {
    pub(super) fn open(&self, snapshot: Snapshot) -> Arc<OpenFile> {
        let id = DocumentKey::of(&snapshot.uri);
        let (latest, is_closed) = (Mutex::new(Arc::new(snapshot)), watch::Sender::new(false));
        let file = Arc::new(OpenFile { latest, publisher: Publisher::default(), is_closed });
        if let Some(replaced) = self.0.insert(id, file.clone()) {
            replaced.close();
        }
        file
    }

    pub(super) fn close(&self, uri: &Url) -> Option<Arc<OpenFile>> {
        let (_, file) = self.0.remove(&DocumentKey::of(uri))?;
        file.close();
        Some(file)
    }

    pub(super) fn get(&self, uri: &Url) -> Option<Arc<OpenFile>> {
        self.0.get(&DocumentKey::of(uri)).map(|file| file.clone())
    }

    pub(super) fn all(&self) -> Vec<Arc<OpenFile>> {
        self.0.iter().map(|file| file.clone()).collect()
    }
}
