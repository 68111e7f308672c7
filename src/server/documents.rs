//! The open files.

use std::path::PathBuf;
use std::sync::Arc;

use dashmap::DashMap;
use parking_lot::Mutex;
use tokio::sync::watch;
use tower_lsp::lsp_types::{TextDocumentContentChangeEvent as Change, Url};

use super::publish::Publisher;
use super::snapshot::Snapshot;
use super::uris::file_path;
use crate::ide::Document;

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
