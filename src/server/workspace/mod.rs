//! The index of the workspace's maps and names. It raises no diagnostics.
//!
//! It is built in the background, and brought up to date before a question: open files count as they are in the
//! editor, and of the others only those whose time or size has changed are read again.

mod index;
mod progress;

use std::collections::BTreeMap;
use std::panic::{self, AssertUnwindSafe};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::time::SystemTime;

pub(super) use index::{IndexedFile, WorkspaceIndex};
use itertools::Itertools;
use parking_lot::Mutex;
use rayon::prelude::*;
use rustc_hash::FxHashSet;
use tower_lsp::jsonrpc::{Error, Result};
use tower_lsp::lsp_types::Url;

use super::documents::{Snapshot, file_path};
use super::links::EditorFiles;
use super::pool::off_thread;
use super::positions::Encoding;
use super::session::Session;
use crate::ide::{FileKind, STACK_BYTES, Settings};
use crate::solve::Cancel;

/// Larger files, and files past this many, count only while they are open.
const MAX_INDEXED_BYTES: usize = 32 << 20;
const MAX_INDEXED_FILES: usize = 100_000;
const MAX_INDEXING_THREADS: usize = 8;

/// The files on disk, each with the time and size that it had when it was read. An unreadable one has no entry.
type Files = BTreeMap<PathBuf, (Stamp, Option<Arc<IndexedFile>>)>;
type Stamp = (SystemTime, u64);

#[derive(Default)]
pub(super) struct Workspace {
    roots: Mutex<Vec<PathBuf>>,
    /// Held while the disk is read, so that a question waits for a whole index.
    files: tokio::sync::Mutex<Arc<Files>>,
    is_stale: AtomicBool,
    /// Whether the client tells us of changes on disk. If it does not, each question scans the disk first.
    is_watched: AtomicBool,
}

impl Workspace {
    pub(super) fn change_roots(&self, added: impl IntoIterator<Item = PathBuf>, removed: &[PathBuf]) {
        let mut roots = self.roots.lock();
        *roots = roots.drain(..).filter(|root| !removed.contains(root)).chain(added).unique().collect();
        self.mark_stale();
    }

    pub(super) fn roots(&self) -> Vec<PathBuf> {
        self.roots.lock().clone()
    }

    pub(super) fn mark_stale(&self) {
        self.is_stale.store(true, Relaxed);
    }

    pub(super) fn rely_on_watcher(&self) {
        self.mark_stale();
        self.is_watched.store(true, Relaxed);
    }
}

/// Brings the index up to date with the disk. It runs as a task of its own, which no cancelled request can stop halfway.
pub(super) async fn refresh(session: Arc<Session>) -> Result<Arc<Files>> {
    let workspace = &session.workspace;
    let mut files = workspace.files.lock().await;
    if !workspace.is_stale.swap(false, Relaxed) && workspace.is_watched.load(Relaxed) {
        return Ok(files.clone());
    }
    let (roots, known) = (workspace.roots(), files.clone());
    let (mut current, unread) = on_disk_thread(move || compare(&roots, &known)).await?;
    if !unread.is_empty() {
        let (done, encoding) = (Arc::new(AtomicUsize::new(0)), session.abilities().encoding);
        let (_running, finished) = tokio::sync::oneshot::channel();
        if session.abilities().shows_progress && (files.is_empty() || unread.len() > 100) {
            tokio::spawn(progress::report(session.client.clone(), done.clone(), unread.len(), finished));
        }
        current.extend(on_disk_thread(move || read_all(unread, encoding, &done)).await?);
    }
    *files = Arc::new(current);
    Ok(files.clone())
}

/// Reading the disk cannot be interrupted and started again, so it stays out of the pool.
async fn on_disk_thread<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T> {
    tokio::task::spawn_blocking(work).await.map_err(|_| Error::internal_error())
}

/// Sorts the files under the roots into those that are known as they are, and those that have to be read.
fn compare(roots: &[PathBuf], known: &Files) -> (Files, Vec<(PathBuf, Stamp)>) {
    let walks = roots.iter().flat_map(|root| ignore::WalkBuilder::new(root).require_git(false).build());
    let paths =
        walks.flatten().map(ignore::DirEntry::into_path).filter(|path| FileKind::of_path(path).is_some());
    let (mut current, mut unread) = (Files::new(), BTreeMap::new());
    for path in paths.take(MAX_INDEXED_FILES) {
        let Ok(stamp) = path.metadata().and_then(|file| Ok((file.modified()?, file.len()))) else { continue };
        match known.get(&path).filter(|(known, _)| *known == stamp) {
            Some(file) => _ = current.insert(path, file.clone()),
            None => _ = unread.insert(path, stamp),
        }
    }
    // The maps of an importer may have changed with the file that it imports.
    if !unread.is_empty() || current.len() != known.len() {
        let importers =
            current.extract_if(.., |_, (_, entry)| entry.iter().any(|entry| !entry.imports.is_empty()));
        unread.extend(importers.map(|(path, (stamp, _))| (path, stamp)));
    }
    (current, unread.into_iter().collect())
}

fn read_all(unread: Vec<(PathBuf, Stamp)>, encoding: Encoding, done: &AtomicUsize) -> Files {
    let (on_disk, settings) = (EditorFiles::default(), Settings::default());
    let entry = |path: &Path| {
        let file = Snapshot::from_disk(Url::from_file_path(path).ok()?, encoding, MAX_INDEXED_BYTES)?;
        IndexedFile::of(&on_disk.linked_once(file, &settings), &Cancel::default())
    };
    let read = |(path, stamp): (PathBuf, Stamp)| {
        let entry = panic::catch_unwind(AssertUnwindSafe(|| entry(&path))).unwrap_or(None);
        done.fetch_add(1, Relaxed);
        (path, (stamp, entry))
    };
    // One core is left for typing.
    let cores = std::thread::available_parallelism().map_or(1, |cores| cores.get() - 1);
    let threads = cores.clamp(1, MAX_INDEXING_THREADS).min(unread.len());
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).stack_size(STACK_BYTES).build();
    pool.map(|pool| pool.install(|| unread.into_par_iter().map(read).collect())).unwrap_or_default()
}

/// Asks a question of the index as it is now.
pub(super) async fn query<T: Send + 'static>(
    session: &Arc<Session>,
    answer: impl Fn(WorkspaceIndex, Cancel) -> T + Send + 'static,
) -> Result<T> {
    let open = session
        .documents
        .all()
        .iter()
        .map(|file| file.latest())
        .sorted_by(|a, b| a.uri.cmp(&b.uri))
        .collect_vec();
    let files = tokio::spawn(refresh(session.clone())).await.ok().transpose()?.unwrap_or_default();
    off_thread(move |cancel| {
        let open_paths: FxHashSet<_> = open.iter().filter_map(|file| file_path(&file.uri)).collect();
        let edited = open.iter().filter_map(|file| {
            let entry = file.entry.get().cloned().or_else(|| IndexedFile::of(file, &cancel))?;
            Some(file.entry.get_or_init(|| entry).clone())
        });
        let saved = files
            .iter()
            .filter(|(path, _)| !open_paths.contains(*path))
            .filter_map(|(_, (_, entry))| entry.clone());
        let index = WorkspaceIndex(edited.chain(saved).collect());
        answer(index, cancel)
    })
    .await
}
