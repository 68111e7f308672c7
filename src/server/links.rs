//! Keeps each open file linked to the files that it needs, as they are in the editor or else on disk.

use std::collections::{BTreeMap, BTreeSet};
use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;

use itertools::Itertools;
use parking_lot::Mutex;
use ropey::Rope;
use tower_lsp::lsp_types::Url;

use super::documents::{Documents, OpenFile};
use super::saved_files::SavedFiles;
use super::snapshot::Snapshot;
use super::uris::path_of;
use crate::ide::link::{FileStore, Linked, link};
use crate::ide::{Document, Settings};
use crate::text::FilePath;

#[derive(Default)]
pub(super) struct Links {
    saved: Arc<SavedFiles>,
    /// For each open file that needs other files, those.
    needs: Mutex<BTreeMap<FilePath, BTreeSet<FilePath>>>,
}

impl Links {
    pub(super) fn store(&self, open: &Documents) -> EditorFiles {
        EditorFiles { open: open.clone(), saved: self.saved.clone() }
    }

    /// Links an open file, and says whether that gave it a new version.
    pub(super) fn update(&self, file: &OpenFile, open: &Documents, settings: &Settings) -> bool {
        let snapshot = file.latest();
        let Some(path) = path_of(&snapshot.uri) else { return false };
        let Linked { changed, needs } = self.store(open).link(&snapshot.document, &path, settings);
        if needs.is_empty() {
            self.needs.lock().remove(&path);
        } else {
            self.needs.lock().insert(path, needs);
        }
        changed.is_some_and(|document| file.relinked(&snapshot, document))
    }

    /// The open files that need `changed`, or without it any file. Each comes after those that it imports, since it needs
    /// all that they need and more.
    pub(super) fn dependents(&self, changed: Option<&FilePath>, open: &Documents) -> Vec<Arc<OpenFile>> {
        let needs = self.needs.lock();
        let dependents = needs.iter().filter(|(_, needs)| changed.is_none_or(|path| needs.contains(path)));
        dependents
            .sorted_by_key(|(_, needs)| needs.len())
            .filter_map(|(path, _)| open_file(open, path))
            .collect()
    }

    /// Drops what only this file, which has been closed, needed.
    pub(super) fn forget(&self, path: &FilePath) {
        let mut needs = self.needs.lock();
        needs.remove(path);
        let needed: BTreeSet<_> = needs.values().flatten().collect();
        self.saved.retain(|saved| needed.contains(saved));
    }
}

fn open_file(open: &Documents, path: &FilePath) -> Option<Arc<OpenFile>> {
    open.get(&Url::from_file_path(path.as_path()).ok()?)
}

/// The open files, and behind them the disk.
#[derive(Clone, Default)]
pub(super) struct EditorFiles {
    open: Documents,
    saved: Arc<SavedFiles>,
}

impl EditorFiles {
    /// For a file that is not open, which no later change has to reach.
    pub(super) fn linked_once(&self, file: Snapshot, settings: &Settings) -> Snapshot {
        let changed = path_of(&file.uri).and_then(|path| self.link(&file.document, &path, settings).changed);
        changed.map(|document| file.with_document(document)).unwrap_or(file)
    }

    /// A bug in reading another file must not stop the thread that reads messages.
    fn link(&self, document: &Document, path: &FilePath, settings: &Settings) -> Linked {
        panic::catch_unwind(AssertUnwindSafe(|| link(document, path, self, settings))).unwrap_or_default()
    }

    fn edited(&self, path: &FilePath) -> Option<Document> {
        open_file(&self.open, path).map(|file| file.latest().document.clone())
    }
}

impl FileStore for EditorFiles {
    fn text(&self, path: &FilePath) -> Result<Rope, String> {
        self.edited(path).map_or_else(|| self.saved.text(path), |document| Ok(document.text().clone()))
    }

    fn document(&self, path: &FilePath) -> Result<Document, String> {
        self.edited(path).map_or_else(|| self.saved.document(path), Ok)
    }

    fn names_in(&self, folder: &FilePath) -> Vec<String> {
        self.saved.names_in(folder)
    }

    fn keep(&self, path: &FilePath, given: &Document, linked: &Document) {
        self.saved.keep(path, given, linked);
    }
}
