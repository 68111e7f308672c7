//! The maps of a file, kept so that equal ones can be found across files without the files themselves.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

use crate::affine::Map;
use crate::hash::structural_hash;
use crate::solve::{Cancel, Classes, Solver};

/// Each distinct map of one file, with all the places that write it.
pub(crate) struct MapIndex<Place>(Vec<Indexed<Place>>);

struct Indexed<Place> {
    map: Map,
    structure: u64,
    fingerprint: u64,
    places: Vec<Place>,
}

impl<Place> MapIndex<Place> {
    pub(crate) fn new(maps: impl IntoIterator<Item = (Map, Place)>) -> Self {
        let mut by_structure = FxHashMap::<u64, Vec<Indexed<Place>>>::default();
        for (map, place) in maps {
            let structure = structural_hash(&map, false);
            let alike = by_structure.entry(structure).or_default();
            match alike.iter_mut().find(|indexed| indexed.map == map) {
                Some(indexed) => indexed.places.push(place),
                None => alike.push(Indexed {
                    fingerprint: fingerprint(&map),
                    map,
                    structure,
                    places: vec![place],
                }),
            }
        }
        MapIndex(by_structure.into_values().flatten().collect())
    }
}

/// A search for the maps that are proved to have the domain and the values of one.
pub(crate) struct EqualMapSearch<'a> {
    wanted: &'a Map,
    fingerprint: u64,
    solver: Solver,
    /// One proof serves all maps that are written alike.
    verdicts: FxHashMap<u64, (&'a Map, bool)>,
}

impl<'a> EqualMapSearch<'a> {
    pub(crate) fn new(wanted: &'a Map, cancel: Cancel) -> Self {
        let solver = Solver::default().cancelled_by(cancel);
        EqualMapSearch { wanted, fingerprint: fingerprint(wanted), solver, verdicts: FxHashMap::default() }
    }

    /// The places in one file of the maps that equal the wanted one, in no particular order.
    pub(crate) fn places_in<Place>(&mut self, index: &'a MapIndex<Place>) -> Vec<&'a Place> {
        index.0.iter().filter(|indexed| self.finds(indexed)).flat_map(|indexed| &indexed.places).collect()
    }

    fn finds<Place>(&mut self, Indexed { map, structure, fingerprint, .. }: &'a Indexed<Place>) -> bool {
        if *fingerprint != self.fingerprint {
            return false;
        }
        let prove = || map == self.wanted || self.solver.separating_point(map, self.wanted) == Ok(None);
        let (judged, verdict) = *self.verdicts.entry(*structure).or_insert_with(|| (map, prove()));
        if judged == map { verdict } else { prove() }
    }
}

/// The same for maps with the same domain and values. One file's assumptions say nothing of another's params.
fn fingerprint(map: &Map) -> u64 {
    static WITHOUT_ASSUMPTIONS: LazyLock<Classes> = LazyLock::new(|| Classes::new(&Solver::default()));
    WITHOUT_ASSUMPTIONS.fingerprint(map)
}
