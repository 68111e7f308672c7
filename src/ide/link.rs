//! Gives a document what it needs from other files.
//!
//! A document reads no file. After it is opened or edited, and after another file has changed, its owner *links* it: the
//! document asks for the files that it names, and keeps the answers as an immutable snapshot. If `a` imports `b` and `b`
//! imports `c`, linking `a` links `c` and then `b` first, and says that `a` *needs* both.

use std::collections::BTreeSet;

use itertools::Itertools;
use ropey::Rope;
use rustc_hash::FxHashMap;

use super::language::{Document, OtherFiles};
use super::types::Settings;
use crate::text::{FilePath, FileText};

/// The most files that one file may import, with those that they import.
const MAX_IMPORTED_FILES: usize = 500;

/// The files as they are now: in the editor, or else on disk. An error says why there is none, as in "it does not exist".
pub trait FileStore {
    fn text(&self, path: &FilePath) -> Result<Rope, String>;

    /// The same version for as long as the file stays the same.
    fn document(&self, path: &FilePath) -> Result<Document, String>;

    /// What is in a folder, where the name of a folder ends in `/`.
    fn names_in(&self, folder: &FilePath) -> Vec<String>;

    /// Offers the linked version of a document that it gave, to give out in its place. That only saves work.
    fn keep(&self, path: &FilePath, given: &Document, linked: &Document);
}

#[derive(Default)]
pub struct Linked {
    /// The document's next version. `None` if nothing that it uses has changed, so that all its answers stand.
    pub changed: Option<Document>,
    /// The files after whose change it has to be linked again, the missing ones too.
    pub needs: BTreeSet<FilePath>,
}

pub fn link(document: &Document, path: &FilePath, store: &dyn FileStore, settings: &Settings) -> Linked {
    let mut linker = Linker { store, settings, files: FxHashMap::default(), needs: BTreeSet::new() };
    linker.files.insert(path.clone(), Ok(Loaded::new(document.clone(), path)));
    let changed = document.linked(path, &mut linker);
    linker.needs.remove(path);
    Linked { changed, needs: linker.needs }
}

struct Linker<'a> {
    store: &'a dyn FileStore,
    settings: &'a Settings,
    /// Each file is taken from the store once, so that all its importers see one version.
    files: FxHashMap<FilePath, Result<Loaded, String>>,
    needs: BTreeSet<FilePath>,
}

struct Loaded {
    document: Document,
    imports: Vec<FilePath>,
    is_linked: bool,
}

impl Loaded {
    fn new(document: Document, path: &FilePath) -> Loaded {
        let imports = document.imports().iter().map(|import| path.beside(&import.path)).unique().collect();
        Loaded { document, imports, is_linked: false }
    }
}

impl Linker<'_> {
    fn load(&mut self, path: &FilePath) -> Result<&mut Loaded, String> {
        if self.files.len() > MAX_IMPORTED_FILES && !self.files.contains_key(path) {
            return Err(format!("more than {MAX_IMPORTED_FILES} files are imported"));
        }
        self.needs.insert(path.clone());
        let read = || Ok(Loaded::new(self.store.document(path)?, path));
        self.files.entry(path.clone()).or_insert_with(read).as_mut().map_err(|reason| reason.clone())
    }

    /// The shortest chain of imports from `start` to `goal`, with both.
    fn route(&mut self, start: &FilePath, goal: &FilePath) -> Option<Vec<FilePath>> {
        let mut importer_of = FxHashMap::from_iter([(start.clone(), None)]);
        let mut pending = std::collections::VecDeque::from([start.clone()]);
        while let Some(path) = pending.pop_front().filter(|path| path != goal) {
            for next in self.load(&path).iter().flat_map(|file| &file.imports) {
                importer_of.entry(next.clone()).or_insert_with(|| {
                    pending.push_back(next.clone());
                    Some(path.clone())
                });
            }
        }
        let last = importer_of.contains_key(goal).then(|| goal.clone())?;
        let backwards = std::iter::successors(Some(last), |path| importer_of.get(path)?.clone());
        Some(backwards.collect_vec().into_iter().rev().collect())
    }
}

impl OtherFiles for Linker<'_> {
    fn settings(&self) -> &Settings {
        self.settings
    }

    fn text(&mut self, path: &FilePath) -> Result<FileText, String> {
        self.needs.insert(path.clone());
        Ok(FileText { path: path.clone(), text: self.store.text(path)? })
    }

    /// Every import that lies on a cycle is refused, so no answer depends on which file was opened first.
    fn imported(&mut self, importer: &FilePath, path: &FilePath) -> Result<Document, String> {
        if let Some(route) = self.route(path, importer) {
            let name = |file: &FilePath| file.as_path().file_name().unwrap_or_default().display().to_string();
            let cycle = std::iter::once(importer).chain(&route).map(name).join(" -> ");
            return Err(format!("the imports form a cycle, {cycle}"));
        }
        let file = self.load(path)?;
        let given = file.document.clone();
        if std::mem::replace(&mut file.is_linked, true) {
            return Ok(given);
        }
        let Some(linked) = stacker::maybe_grow(1 << 20, 4 << 20, || given.linked(path, self)) else {
            return Ok(given);
        };
        self.store.keep(path, &given, &linked);
        self.load(path)?.document = linked.clone();
        Ok(linked)
    }
}
