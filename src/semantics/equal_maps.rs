//! Which maps and sets of a file repeat an earlier one, for both kinds of file.

use std::sync::{Arc, OnceLock};

use rustc_hash::FxHashMap;

use super::diagnostic::Code;
use crate::affine::{Map, Set};
use crate::solve::{Classes, Key, Solver};

/// Lives as long as the file's assumptions do, across its versions. Clones share everything.
#[derive(Clone)]
pub(crate) struct EqualMaps(Arc<Classes>);

/// A map or set, as one [`EqualMaps`] knows it. Keeping it keeps what was proved of it.
#[derive(Clone)]
pub(crate) struct MapKey {
    key: Arc<Key>,
    /// Copies of what `key` holds, so that a pass over many keys follows no pointer.
    structure: u64,
    class: OnceLock<u64>,
    is_set: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Sameness {
    Structure,
    Function,
}

impl Sameness {
    /// What stands between the two in a message.
    pub(crate) fn relation(self) -> &'static str {
        match self {
            Sameness::Structure => "is the same as",
            Sameness::Function => "is another spelling of",
        }
    }

    pub(crate) fn code(self) -> Code {
        match self {
            Sameness::Structure => Code::DuplicateMap,
            Sameness::Function => Code::EquivalentMap,
        }
    }
}

impl EqualMaps {
    /// Only the solver's assumptions matter, and every solver that is passed later has the same.
    pub(crate) fn new(solver: &Solver) -> EqualMaps {
        EqualMaps(Arc::new(Classes::new(solver)))
    }

    pub(crate) fn key(&self, map: &Arc<Map>) -> MapKey {
        MapKey::new(self.0.key(map), false)
    }

    pub(crate) fn key_of_set(&self, set: &Set) -> MapKey {
        MapKey::new(self.0.key(&Arc::new(Map::of_domain(set.clone()))), true)
    }

    /// Finds the repeats among keys in file order. A solver with a small budget leaves hard proofs for later.
    pub(crate) fn group<'k>(&self, keys: impl IntoIterator<Item = &'k MapKey>, solver: &Solver) -> Grouping {
        let keys = keys.into_iter();
        let mut firsts = FxHashMap::with_capacity_and_hasher(keys.size_hint().0, Default::default());
        let (mut later_structures, mut repeats, mut complete) = (FxHashMap::default(), Vec::new(), true);
        for (position, key) in keys.enumerate() {
            let class = key.class(&self.0, solver);
            complete &= class.is_some();
            let (first, structure) = *firsts.entry(key.group(class)).or_insert((position, key.structure));
            if first == position {
                continue;
            }
            let twin = match structure == key.structure {
                true => first,
                false => *later_structures.entry(key.group(None)).or_insert(position),
            };
            let (earlier, sameness) =
                if twin < position { (twin, Sameness::Structure) } else { (first, Sameness::Function) };
            repeats.push(Repeat { position, earlier, sameness, first });
        }
        Grouping { repeats, complete, firsts, index: self.clone() }
    }
}

impl MapKey {
    fn new(key: Arc<Key>, is_set: bool) -> MapKey {
        MapKey { structure: key.id(), key, class: OnceLock::new(), is_set }
    }

    #[inline]
    fn class(&self, classes: &Classes, solver: &Solver) -> Option<u64> {
        self.class
            .get()
            .or_else(|| classes.class(&self.key, solver).map(|class| self.class.get_or_init(|| class)))
            .copied()
    }

    /// A key whose class is still open groups with its own structure alone.
    fn group(&self, class: Option<u64>) -> u64 {
        (class.unwrap_or(self.structure) << 1) | u64::from(self.is_set)
    }
}

/// Positions count the keys that were grouped.
pub(crate) struct Repeat {
    pub(crate) position: usize,
    /// The first of the same structure if there is an earlier one, and otherwise the first equal one.
    pub(crate) earlier: usize,
    pub(crate) sameness: Sameness,
    first: usize,
}

pub(crate) struct Grouping {
    /// In order of position.
    pub(crate) repeats: Vec<Repeat>,
    /// Whether the full budget would find no more.
    pub(crate) complete: bool,
    firsts: FxHashMap<u64, (usize, u64)>,
    index: EqualMaps,
}

impl Grouping {
    /// The first of the grouped keys that equals any other key of the same index.
    pub(crate) fn first_equal(&self, key: &MapKey, solver: &Solver) -> Option<(usize, Sameness)> {
        let class = key.class(&self.index.0, solver);
        let &(first, structure) =
            self.firsts.get(&key.group(class)).or_else(|| self.firsts.get(&key.group(None)))?;
        Some((first, if structure == key.structure { Sameness::Structure } else { Sameness::Function }))
    }

    /// Whether the full budget would find no more about a key that was not grouped.
    pub(crate) fn has_settled(&self, key: &MapKey, solver: &Solver) -> bool {
        key.class(&self.index.0, solver).is_some()
    }

    /// All of the grouped keys that equal it, in order.
    pub(crate) fn all_equal(&self, key: &MapKey, solver: &Solver) -> Vec<usize> {
        let Some((first, _)) = self.first_equal(key, solver) else { return Vec::new() };
        let later = self.repeats.iter().filter(|repeat| repeat.first == first).map(|repeat| repeat.position);
        std::iter::once(first).chain(later).collect()
    }
}
