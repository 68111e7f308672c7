//! Reads the workspace's files into its index, and asks questions of that.

use std::collections::BTreeMap;
use std::panic::{self, AssertUnwindSafe};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::FxHashSet;
use tower_lsp::jsonrpc::{Error, Result};
use tower_lsp::lsp_types::Url;

use super::{Files, Stamp, progress};
use crate::ide::{FileKind, STACK_BYTES, Settings};
use crate::server::index::WorkspaceIndex;
use crate::server::links::EditorFiles;
use crate::server::pool::off_thread;
use crate::server::positions::Encoding;
use crate::server::session::Session;
use crate::server::snapshot::Snapshot;
use crate::server::uris::file_path;
use crate::solve::Cancel;

/// Larger files, and files past this many, count only while they are open.
const MAX_INDEXED_BYTES: usize = 32 << 20;
const MAX_INDEXED_FILES: usize = 100_000;
const MAX_INDEXING_THREADS: usize = 8;

/// Brings the index up to date with the disk. It runs as a task of its own, which no cancelled request can stop halfway.
pub(in crate::server) async fn refresh(session: Arc<Session>) -> Result<Arc<Files>> {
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
        on_disk.linked_once(file, &settings).indexed(&Cancel::default())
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
pub(in crate::server) async fn query<T: Send + 'static>(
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
        let edited = open.iter().filter_map(|file| file.indexed(&cancel));
        let saved = files
            .iter()
            .filter(|(path, _)| !open_paths.contains(*path))
            .filter_map(|(_, (_, entry))| entry.clone());
        let index = WorkspaceIndex(edited.chain(saved).collect());
        answer(index, cancel)
    })
    .await
}
