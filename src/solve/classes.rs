//! Sorts maps into classes of equal ones, without ever comparing all pairs.
//!
//! Maps that are written alike share a *key*, by their structural hash. Maps with the same domain and values share a
//! *class*. A map's *fingerprint* is a hash of its values at four fixed points, and chooses its *bucket*, which is nearly
//! always empty or holds its equal. Where it holds another map, the point that tells the two apart *splits* the bucket:
//! from then on, the value at that point chooses a further bucket. A bucket's *path* is the hash of all those values.
//!
//! `i` comes first, finds its bucket empty and starts a class. `(i floordiv 4) * 4 + i mod 4` has the same fingerprint,
//! is proved equal, and joins it. `i mod 5000` has that fingerprint too, since the fixed points are small. The prover
//! tells it from `i`, say at 5000, and that splits the bucket. `i mod 9000` is then compared with `i` alone, which has
//! its value there, and never with `i mod 5000`.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock, Weak};

use parking_lot::{Mutex, MutexGuard};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::{Answer, Solver, Unknown};
use crate::affine::{Constraint, Expr, Map, Param, Point, Set, params_in};
use crate::hash::{portable_hash, structural_hash};

/// After this many splits along one path, maps are told apart by their canonical forms alone.
const MOST_SPLITS: usize = 64;
/// A bucket holds several classes where the prover left their equality open. A new map is compared with this many.
const MOST_UNDECIDED: usize = 4;
/// For each fixed point, how far its coordinates reach. Most domains are small boxes at the origin.
const REACHES: [u64; 4] = [2, 7, 61, 4093];

/// The classes under one set of assumptions. It holds a map only as long as someone holds its key.
pub(crate) struct Classes {
    /// The values of params at the fixed points, which meet the assumptions; `None` if none were found.
    assumed: Option<Vec<(Param, i64)>>,
    tables: Mutex<Tables>,
}

#[derive(Default)]
struct Tables {
    keys: FxHashMap<u64, Weak<Key>>,
    buckets: FxHashMap<u64, Bucket>,
    /// Keys made since the dead ones were last swept out.
    new_keys: usize,
}

struct Bucket {
    parent: Option<u64>,
    content: Content,
}

enum Content {
    Classes(SmallVec<[Weak<MapClass>; 1]>),
    /// Its maps are in further buckets, by their values at a point, or else by their canonical forms.
    Split(Option<Arc<Point>>),
}

/// All maps of one structure.
pub(crate) struct Key {
    id: u64,
    map: Arc<Map>,
    class: OnceLock<Arc<MapClass>>,
    /// The largest budget that was too small to find its class.
    failed_budget: AtomicU64,
}

/// All maps of one domain and the same values.
struct MapClass {
    id: u64,
    map: Arc<Map>,
}

impl Key {
    /// A number that no other key has, nor ever will.
    pub fn id(&self) -> u64 {
        self.id
    }
}

fn fresh_id() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(0);
    NEXT.fetch_add(1, Ordering::Relaxed)
}

impl Classes {
    /// No classes yet. The solvers that are passed to [`Classes::class`] have to have this one's assumptions.
    pub fn new(solver: &Solver) -> Classes {
        let solver =
            Solver::default().with_budget(10 * Solver::QUICK_BUDGET).assuming(solver.assumptions().to_vec());
        let params = params_in(solver.assumptions().iter().map(|assumption| &assumption.expr));
        // Sizes of 1 would make most divisions look alike.
        let at_least = |least: i64| {
            let bounds =
                params.iter().map(|param| Constraint::at_least(&Expr::Param(param.clone()), least).ok());
            let set = Set::new(Default::default(), bounds.collect::<Option<_>>()?).ok()?;
            Some(solver.sample(&set).ok()??.params)
        };
        Classes { assumed: at_least(3).or_else(|| at_least(1)), tables: Mutex::default() }
    }

    fn tables(&self) -> MutexGuard<'_, Tables> {
        self.tables.lock()
    }

    pub fn key(&self, map: &Arc<Map>) -> Arc<Key> {
        let hash = structural_hash(&**map, false);
        let mut tables = self.tables();
        if let Some(key) = tables.keys.get(&hash).and_then(Weak::upgrade).filter(|key| key.map == *map) {
            return key;
        }
        let key = Arc::new(Key {
            id: fresh_id(),
            map: map.clone(),
            class: OnceLock::new(),
            failed_budget: 0.into(),
        });
        tables.keys.insert(hash, Arc::downgrade(&key));
        tables.new_keys += 1;
        if tables.new_keys > 64 + tables.keys.len() / 2 {
            tables.sweep();
        }
        key
    }

    /// A number that the keys of equal maps share. `None` if it takes more than this solver's budget, where
    /// that is less than the full one. What the full budget leaves open counts as different.
    #[inline]
    pub fn class(&self, key: &Key, solver: &Solver) -> Option<u64> {
        if let Some(class) = key.class.get() {
            return Some(class.id);
        }
        if key.failed_budget.load(Ordering::Relaxed) >= solver.steps {
            return None;
        }
        match self.place(&key.map, solver) {
            Ok(class) => Some(key.class.get_or_init(|| class).id),
            Err(why) => {
                key.failed_budget
                    .fetch_max(if why == Unknown::Cancelled { 0 } else { solver.steps }, Ordering::Relaxed);
                None
            }
        }
    }

    /// Finds or starts the class of a map. The lock is not held during a proof, so each turn looks at the bucket anew.
    fn place(&self, map: &Arc<Map>, solver: &Solver) -> Answer<Arc<MapClass>> {
        let (mut path, mut parent, mut depth) = (self.fingerprint(map), None, 0);
        let mut undecided = Vec::new();
        loop {
            let mut tables = self.tables();
            let bucket = tables
                .buckets
                .entry(path)
                .or_insert(Bucket { parent, content: Content::Classes(SmallVec::new()) });
            let classes = match &mut bucket.content {
                Content::Classes(classes) => classes,
                Content::Split(point) => {
                    (path, parent, depth) =
                        (self.branch(path, point.as_deref(), map, solver), Some(path), depth + 1);
                    continue;
                }
            };
            classes.retain(|class| class.strong_count() > 0);
            let untried = classes
                .iter()
                .take(MOST_UNDECIDED)
                .filter_map(Weak::upgrade)
                .find(|c| !undecided.contains(&c.id));
            let Some(other) = untried else {
                let class = Arc::new(MapClass { id: fresh_id(), map: map.clone() });
                classes.push(Arc::downgrade(&class));
                return Ok(class);
            };
            drop(tables);
            match solver.separating_point(map, &other.map) {
                Ok(None) => return Ok(other),
                Ok(Some(point)) if depth <= MOST_SPLITS => {
                    self.split(path, (depth < MOST_SPLITS).then_some(point), solver)
                }
                Err(Unknown::Cancelled) => return Err(Unknown::Cancelled),
                Err(Unknown::Budget) if solver.steps < Solver::FULL_BUDGET => return Err(Unknown::Budget),
                _ => {}
            }
            undecided.push(other.id);
        }
    }

    fn split(&self, path: u64, point: Option<Point>, solver: &Solver) {
        let mut tables = self.tables();
        let Some(Bucket { content: content @ Content::Classes(_), .. }) = tables.buckets.get_mut(&path)
        else {
            return;
        };
        let point = point.map(Arc::new);
        let Content::Classes(classes) = std::mem::replace(content, Content::Split(point.clone())) else {
            return;
        };
        for class in classes.iter().filter_map(Weak::upgrade) {
            let child = tables.buckets.entry(self.branch(path, point.as_deref(), &class.map, solver));
            let child =
                child.or_insert(Bucket { parent: Some(path), content: Content::Classes(SmallVec::new()) });
            if let Content::Classes(classes) = &mut child.content {
                classes.push(Arc::downgrade(&class));
            }
        }
    }

    fn branch(&self, path: u64, point: Option<&Point>, map: &Map, solver: &Solver) -> u64 {
        let Some(point) = point else {
            let quick = Solver { assumptions: solver.assumptions.clone(), ..Solver::default() }
                .with_budget(Solver::QUICK_BUDGET);
            return portable_hash((path, quick.prover().canonical_hash(map).ok()));
        };
        let value_of = |leaf: &Expr| point.value_of(leaf).or_else(|| self.param_value(leaf));
        hash_values(path, map, &|leaf| value_of(leaf).map(i128::from))
    }

    /// The same for maps with the same domain and values.
    pub fn fingerprint(&self, map: &Map) -> u64 {
        let arity = portable_hash((map.dims(), map.symbols(), map.results().len()));
        let reaches = REACHES.into_iter().filter(|_| self.assumed.is_some());
        reaches.fold(arity, |hash, reach| {
            let value_of = |leaf: &Expr| match map.space().position_of(leaf) {
                Some(at) => Some((scatter((at, reach)) % reach + u64::from(at >= map.dims())).into()),
                None => self.param_value(leaf).map(i128::from),
            };
            hash_values(hash, map, &value_of)
        })
    }

    fn param_value(&self, leaf: &Expr) -> Option<i64> {
        let Expr::Param(param) = leaf else { return None };
        let assumed = self.assumed.as_ref()?.iter().find(|(known, _)| known == param);
        Some(assumed.map_or_else(|| 3 + (scatter(param) % 53).cast_signed(), |(_, value)| *value))
    }
}

impl Tables {
    fn sweep(&mut self) {
        self.keys.retain(|_, key| key.strong_count() > 0);
        let mut needed = FxHashSet::default();
        for (path, bucket) in &self.buckets {
            let is_alive =
                matches!(&bucket.content, Content::Classes(all) if all.iter().any(|c| c.strong_count() > 0));
            let mut next = Some(*path).filter(|_| is_alive);
            while let Some(path) = next.filter(|path| needed.insert(*path)) {
                next = self.buckets.get(&path).and_then(|bucket| bucket.parent);
            }
        }
        self.buckets.retain(|path, _| needed.contains(path));
        self.new_keys = 0;
    }
}

fn scatter(value: impl std::hash::Hash) -> u64 {
    portable_hash(portable_hash(value)) >> 8
}

/// Mixes in the results at a point, or the fact that the map is not defined there.
fn hash_values(seed: u64, map: &Map, value_of: &impl Fn(&Expr) -> Option<i128>) -> u64 {
    let value = |expr: &Expr| expr.evaluate_with(value_of, false).ok();
    let is_inside =
        map.domain().constraints().iter().all(|c| value(&c.expr).is_some_and(|value| c.accepts(value)));
    let mixed =
        || map.results().iter().try_fold(seed, |hash, result| Some(portable_hash((hash, value(result)?))));
    portable_hash((seed, is_inside.then(mixed).flatten()))
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::*;
    use crate::affine::Space;
    use crate::solve::tests::generate::Generator;

    #[test]
    fn classes_agree_with_comparing_all_pairs() {
        let mut generator = Generator {
            space: Space::new(1, 0).unwrap(),
            has_xor: false,
            has_huge_constants: false,
            ..Generator::new(1)
        };
        let mut maps = Vec::new();
        for turn in 0..40 {
            let map = generator.map(1, 2);
            let map = if turn % 2 == 0 { map.without_domain() } else { map };
            maps.push(map.with_results(vec![generator.disguised(&map.results()[0]).unwrap()]).unwrap());
            maps.push(map);
        }
        let solver = Solver::default();
        let classes = Classes::new(&solver);
        let keys = maps.into_iter().map(|map| classes.key(&Arc::new(map))).collect_vec();
        for (a, b) in keys.iter().tuple_combinations() {
            let is_same = solver.same_set(a.map.domain(), b.map.domain()).unwrap()
                && solver.equal(&a.map, &b.map).unwrap();
            assert_eq!(
                classes.class(a, &solver) == classes.class(b, &solver),
                is_same,
                "{} {}",
                a.map,
                b.map
            );
        }
    }

    #[test]
    fn a_crowded_bucket_still_finds_equals_and_is_freed() {
        let (solver, i) = (Solver::default(), Expr::dim(0));
        let classes = Classes::new(&solver);
        let key =
            |result: Expr| classes.key(&Arc::new(Map::new(Space::new(1, 0).unwrap(), vec![result]).unwrap()));
        let needle = |at: i64| i.plus(at).unwrap().modulo(1 << 30).unwrap();
        let top = (1 << 30) - 1;
        let first = (0..150).map(|at| key(needle(at).floordiv(top).unwrap())).collect_vec();
        let ids = first.iter().map(|key| classes.class(key, &solver)).collect_vec();
        assert!(ids.iter().all_unique());
        for at in 0..150 {
            let again = key(needle(at).minus(top - 1).unwrap().ceildiv(top).unwrap());
            assert_eq!(classes.class(&again, &solver), ids[at as usize]);
        }
        drop(first);
        classes.tables().sweep();
        assert!(classes.tables().buckets.is_empty() && classes.tables().keys.is_empty());
    }
}
