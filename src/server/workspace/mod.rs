//! The index of the workspace's maps and names. It raises no diagnostics.
//!
//! It is built in the background, and brought up to date before a question: open files count as they are in the
//! editor, and of the others only those whose time or size has changed are read again.

mod progress;
pub(super) mod reading;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::SystemTime;

use itertools::Itertools;
use parking_lot::Mutex;

use super::index::IndexedFile;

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
