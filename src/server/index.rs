//! What is kept of each file of the workspace, and the searches in it.

use std::sync::Arc;

use itertools::Itertools;
use tower_lsp::lsp_types::{self as lsp, Location, Url};

use super::positions::Positions;
use super::symbols::{FlatSymbol, flat_symbols};
use super::uris::path_of;
use crate::affine::Map;
use crate::ide::map_index::{EqualMapSearch, MapIndex};
use crate::ide::{Document, Request, WrittenImport};
use crate::solve::Cancel;
use crate::text::FilePath;

const MAX_SYMBOLS_FOUND: usize = 500;

pub(super) struct IndexedFile {
    uri: Url,
    maps: MapIndex<lsp::Range>,
    symbols: Vec<FlatSymbol>,
    pub(super) imports: Vec<FilePath>,
}

impl IndexedFile {
    /// `None` if it was cancelled.
    pub(super) fn of(
        uri: &Url,
        document: &Document,
        positions: Positions<'_>,
        cancel: &Cancel,
    ) -> Option<IndexedFile> {
        let maps = document.maps(&Request { cancel: cancel.clone(), ..Request::default() });
        let maps = MapIndex::new(maps.into_iter().map(|placed| (placed.map, positions.range(placed.span))));
        let beside = |import: &WrittenImport| Some(path_of(uri)?.beside(&import.path));
        let imports = document.imports().iter().filter_map(beside).collect();
        (!cancel.is_cancelled()).then(|| IndexedFile {
            uri: uri.clone(),
            maps,
            symbols: flat_symbols(document, &positions),
            imports,
        })
    }
}

/// The open files, then the others.
pub(super) struct WorkspaceIndex(pub(super) Vec<Arc<IndexedFile>>);

impl WorkspaceIndex {
    pub(super) fn importers_of(&self, file: &FilePath) -> impl Iterator<Item = &Url> {
        self.0.iter().filter(|entry| entry.imports.contains(file)).map(|entry| &entry.uri)
    }

    pub(super) fn equal_maps(&self, wanted: &Map, cancel: Cancel) -> Vec<Location> {
        let mut search = EqualMapSearch::new(wanted, cancel);
        let mut found = Vec::new();
        for entry in &self.0 {
            let places = search.places_in(&entry.maps).into_iter().sorted_by_key(|place| place.start);
            found.extend(places.map(|place| Location::new(entry.uri.clone(), *place)));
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
