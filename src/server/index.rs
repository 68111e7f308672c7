//! What is kept of each file, and the searches in it.

use std::sync::Arc;

use itertools::Itertools;
use tower_lsp::lsp_types::{self as lsp, Location, Url};

use crate::affine::Map;
use crate::ide::map_index::{EqualMapSearch, MapIndex};
use crate::ide::{Request, WrittenImport};
use crate::server::documents::Snapshot;
use crate::server::links::path_of;
use crate::server::requests::structure::{FlatSymbol, flat_symbols};
use crate::solve::Cancel;
use crate::text::FilePath;

const MAX_SYMBOLS_FOUND: usize = 500;

pub(in crate::server) struct IndexedFile {
    uri: Url,
    maps: MapIndex<lsp::Range>,
    symbols: Vec<FlatSymbol>,
    pub(super) imports: Vec<FilePath>,
}

impl IndexedFile {
    /// `None` if it was cancelled.
    pub(super) fn of(file: &Snapshot, cancel: &Cancel) -> Option<Arc<IndexedFile>> {
        let maps = file.document.maps(&Request { cancel: cancel.clone(), ..Request::default() });
        let maps =
            MapIndex::new(maps.into_iter().map(|placed| (placed.map, file.positions().range(placed.span))));
        let beside = |import: &WrittenImport| Some(path_of(&file.uri)?.beside(&import.path));
        let imports = file.document.imports().iter().filter_map(beside).collect();
        (!cancel.is_cancelled()).then(|| {
            Arc::new(IndexedFile { uri: file.uri.clone(), maps, symbols: flat_symbols(file), imports })
        })
    }
}

/// The open files, then the others.
pub(in crate::server) struct WorkspaceIndex(pub(super) Vec<Arc<IndexedFile>>);

impl WorkspaceIndex {
    pub(in crate::server) fn importers_of(&self, file: &FilePath) -> impl Iterator<Item = &Url> {
        self.0.iter().filter(|entry| entry.imports.contains(file)).map(|entry| &entry.uri)
    }

    pub(in crate::server) fn equal_maps(&self, wanted: &Map, cancel: Cancel) -> Vec<Location> {
        let mut search = EqualMapSearch::new(wanted, cancel);
        let mut found = Vec::new();
        for entry in &self.0 {
            let places = search.places_in(&entry.maps).into_iter().sorted_by_key(|place| place.start);
            found.extend(places.map(|place| Location::new(entry.uri.clone(), *place)));
        }
        found
    }

    /// The names that hold the query's letters in order, in any case. Those that hold them side by side come first.
    pub(in crate::server) fn symbols(&self, query: &str) -> Vec<lsp::SymbolInformation> {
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
