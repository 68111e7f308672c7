//! The index of the workspace's maps and names. It raises no diagnostics.
//!
//! It is built in the background, and brought up to date before a question: open files count as they are in the
//! editor, and of the others only those whose time or size has changed are read again.

use std::collections::BTreeMap;
use std::panic::{self, AssertUnwindSafe};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, LazyLock, Mutex};
use std::time::{Duration, SystemTime};

use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use tower_lsp::jsonrpc::Result;
use tower_lsp::lsp_types::notification::Progress;
use tower_lsp::lsp_types::request::WorkDoneProgressCreate;
use tower_lsp::lsp_types::{self as lsp, Location, Url, WorkDoneProgress};

use super::documents::{Snapshot, file_path};
use super::lane::lock;
use super::positions::Encoding;
use super::requests::structure::{FlatSymbol, flat_symbols};
use super::session::{Session, off_thread};
use crate::affine::Map;
use crate::hash::structural_hash;
use crate::ide::{FileKind, Request, STACK_BYTES};
use crate::solve::{Cancel, Classes, Solver};

/// Larger files, and files past this many, count only while they are open.
const MAX_INDEXED_BYTES: usize = 32 << 20;
const MAX_INDEXED_FILES: usize = 100_000;

const MAX_SYMBOLS_FOUND: usize = 500;
const PROGRESS_INTERVAL: Duration = Duration::from_millis(200);

/// What the index keeps of one file.
pub(super) struct Entry {
    uri: Url,
    maps: Vec<IndexedMap>,
    symbols: Vec<FlatSymbol>,
}

struct IndexedMap {
    map: Map,
    fingerprint: u64,
    /// Everywhere that the file writes it.
    places: Vec<lsp::Range>,
}

impl Entry {
    fn of(file: &Snapshot) -> Entry {
        let mut by_structure = FxHashMap::<u64, Vec<IndexedMap>>::default();
        for placed in file.document.maps(&Request::default()) {
            let alike = by_structure.entry(structural_hash(&placed.map, false)).or_default();
            let place = file.positions().range(placed.span);
            match alike.iter_mut().find(|indexed| indexed.map == placed.map) {
                Some(indexed) => indexed.places.push(place),
                None => alike.push(IndexedMap {
                    fingerprint: fingerprint(&placed.map),
                    map: placed.map,
                    places: vec![place],
                }),
            }
        }
        Entry {
            uri: file.uri.clone(),
            maps: by_structure.into_values().flatten().collect(),
            symbols: flat_symbols(file),
        }
    }
}

/// The same for maps with the same domain and values. One file's assumptions say nothing of another's params.
fn fingerprint(map: &Map) -> u64 {
    static WITHOUT_ASSUMPTIONS: LazyLock<Classes> = LazyLock::new(|| Classes::new(&Solver::default()));
    WITHOUT_ASSUMPTIONS.fingerprint(map)
}

/// The files on disk, each with the time and size that it had when it was read. One that cannot be has no entry.
type Files = BTreeMap<PathBuf, (Stamp, Option<Arc<Entry>>)>;
type Stamp = (SystemTime, u64);

#[derive(Default)]
pub(super) struct Workspace {
    roots: Mutex<Vec<PathBuf>>,
    /// Held while the disk is read, so that a question waits for a whole index.
    files: tokio::sync::Mutex<Arc<Files>>,
    is_stale: AtomicBool,
    /// Whether the client tells us of changes on disk. If it does not, the index is always suspect.
    is_watched: AtomicBool,
    scans: AtomicUsize,
}

impl Workspace {
    pub(super) fn change_roots(&self, added: impl IntoIterator<Item = PathBuf>, removed: &[PathBuf]) {
        let mut roots = lock(&self.roots);
        *roots = roots.drain(..).filter(|root| !removed.contains(root)).chain(added).unique().collect();
        self.mark_stale();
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
    let (roots, known) = (lock(&workspace.roots).clone(), files.clone());
    let (mut current, unread) = off_thread(move |_| compare(&roots, &known)).await?;
    if !unread.is_empty() {
        let (done, encoding) = (Arc::new(AtomicUsize::new(0)), session.abilities().encoding);
        let (_running, finished) = tokio::sync::oneshot::channel();
        if session.abilities().shows_progress && (files.is_empty() || unread.len() > 100) {
            tokio::spawn(report_progress(session.clone(), done.clone(), unread.len(), finished));
        }
        current.extend(off_thread(move |_| read_all(unread, encoding, &done)).await?);
    }
    *files = Arc::new(current);
    Ok(files.clone())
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
    (current, unread.into_iter().collect())
}

fn read_all(unread: Vec<(PathBuf, Stamp)>, encoding: Encoding, done: &AtomicUsize) -> Files {
    let entry = |path: &Path| {
        Some(Arc::new(Entry::of(&Snapshot::from_disk(
            Url::from_file_path(path).ok()?,
            encoding,
            MAX_INDEXED_BYTES,
        )?)))
    };
    let read = |(path, stamp): (PathBuf, Stamp)| {
        let entry = panic::catch_unwind(AssertUnwindSafe(|| entry(&path))).unwrap_or(None);
        done.fetch_add(1, Relaxed);
        (path, (stamp, entry))
    };
    // One core is left for typing.
    let threads =
        std::thread::available_parallelism().map_or(1, |cores| cores.get() - 1).clamp(1, unread.len());
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).stack_size(STACK_BYTES).build();
    pool.map(|pool| pool.install(|| unread.into_par_iter().map(read).collect())).unwrap_or_default()
}

async fn report_progress(
    session: Arc<Session>,
    done: Arc<AtomicUsize>,
    total: usize,
    mut finished: tokio::sync::oneshot::Receiver<()>,
) {
    let token =
        lsp::ProgressToken::String(format!("index-{}", session.workspace.scans.fetch_add(1, Relaxed)));
    let created = session
        .client
        .send_request::<WorkDoneProgressCreate>(lsp::WorkDoneProgressCreateParams { token: token.clone() });
    if created.await.is_err() {
        return;
    }
    let send = |step| {
        let params =
            lsp::ProgressParams { token: token.clone(), value: lsp::ProgressParamsValue::WorkDone(step) };
        session.client.send_notification::<Progress>(params)
    };
    let title = "Indexing affine maps".into();
    send(WorkDoneProgress::Begin(lsp::WorkDoneProgressBegin {
        title,
        percentage: Some(0),
        ..Default::default()
    }))
    .await;
    while tokio::time::timeout(PROGRESS_INTERVAL, &mut finished).await.is_err() {
        let done = done.load(Relaxed);
        let (message, percentage) =
            (Some(format!("{done}/{total} files")), Some((100 * done / total) as u32));
        send(WorkDoneProgress::Report(lsp::WorkDoneProgressReport {
            message,
            percentage,
            cancellable: None,
        }))
        .await;
    }
    send(WorkDoneProgress::End(Default::default())).await;
}

/// Asks a question of the index as it is now.
pub(super) async fn query<T: Send + 'static>(
    session: &Arc<Session>,
    answer: impl FnOnce(Index, Cancel) -> T + Send + 'static,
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
        let edited = open.iter().map(|file| file.entry.get_or_init(|| Arc::new(Entry::of(file))).clone());
        let saved = files
            .iter()
            .filter(|(path, _)| !open_paths.contains(*path))
            .filter_map(|(_, (_, entry))| entry.clone());
        answer(Index(edited.chain(saved).collect()), cancel)
    })
    .await
}

/// The open files, then the others.
pub(super) struct Index(Vec<Arc<Entry>>);

impl Index {
    /// The places of all maps that are proved to have the domain and the values of `wanted`.
    pub(super) fn equal_maps(&self, wanted: &Map, cancel: Cancel) -> Vec<Location> {
        let (solver, wanted_print) = (Solver::default().cancelled_by(cancel), fingerprint(wanted));
        // One proof serves all maps that are written alike.
        let mut verdicts = FxHashMap::<u64, (&Map, bool)>::default();
        let mut found = Vec::new();
        for entry in &self.0 {
            let mut places = Vec::new();
            for IndexedMap { map, places: written, .. } in
                entry.maps.iter().filter(|one| one.fingerprint == wanted_print)
            {
                let prove = || map == wanted || solver.separating_point(map, wanted) == Ok(None);
                let &mut (judged, verdict) =
                    verdicts.entry(structural_hash(map, false)).or_insert_with(|| (map, prove()));
                if if judged == map { verdict } else { prove() } {
                    places.extend_from_slice(written);
                }
            }
            places.sort_by_key(|place| place.start);
            found.extend(places.into_iter().map(|place| Location::new(entry.uri.clone(), place)));
        }
        found
    }

    /// The names that hold the query's letters in order, in any case. Those that hold them side by side come first.
    pub(super) fn symbols(&self, query: &str) -> Vec<lsp::SymbolInformation> {
        let matches = |name: &str| {
            let mut letters = name.chars();
            query.chars().all(|wanted| letters.any(|letter| letter.eq_ignore_ascii_case(&wanted)))
        };
        let all = self.0.iter().flat_map(|entry| entry.symbols.iter().map(move |symbol| (entry, symbol)));
        let found = all.filter(|(_, symbol)| matches(&symbol.name)).enumerate();
        let best = found.k_smallest_by_key(MAX_SYMBOLS_FOUND, |(order, (_, symbol))| {
            (!symbol.name.contains(query), symbol.name.len(), *order)
        });
        best.map(|(_, (entry, symbol))| symbol.in_file(&entry.uri)).collect()
    }
}
