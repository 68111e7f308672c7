//! The value of each distinct literal text, read once and shared by all versions of a file.

use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use rustc_hash::FxHashMap;

use crate::affine::{Map, Set};
use crate::semantics::diagnostic::Diagnostic;
use crate::semantics::equal_maps::{EqualMaps, MapKey};
use crate::semantics::literal::{MapOrSet, read_mlir};
use crate::semantics::simplifiable::Simplification;
use crate::solve::Solver;
use crate::syntax::{Kind, LoneLiteral};

/// Texts that no version uses any more are dropped once there are this many more than at the last sweep.
const SLACK: usize = 256;

pub(crate) enum Value {
    Map(Arc<Map>),
    Set(Box<Set>),
}

pub(crate) struct Literal {
    /// The spans of a mistake count from the start of the text.
    pub(crate) value: Result<Value, Box<Diagnostic>>,
    key: OnceLock<MapKey>,
    simplification: OnceLock<Option<Box<Simplification>>>,
}

impl Literal {
    pub(crate) fn map(&self) -> Option<&Map> {
        if let Ok(Value::Map(map)) = &self.value { Some(map) } else { None }
    }

    pub(crate) fn set(&self) -> Option<&Set> {
        if let Ok(Value::Set(set)) = &self.value { Some(set) } else { None }
    }

    pub(super) fn key(&self, index: &EqualMaps) -> Option<&MapKey> {
        let value = self.value.as_ref().ok()?;
        Some(self.key.get_or_init(|| match value {
            Value::Map(map) => index.key(map),
            Value::Set(set) => index.key_of_set(set),
        }))
    }

    /// Whether [`Literal::simplification`] answers at once.
    pub(super) fn is_quick_to_simplify(&self) -> bool {
        let is_small = |map: &Map| map.cost().divisions <= 1 && map.cost().operators <= 16;
        self.simplification.get().is_some() || self.map().is_none_or(is_small)
    }

    /// `text` is the literal's own.
    pub(crate) fn simplification(&self, text: &str, solver: &Solver) -> Option<&Simplification> {
        if self.simplification.get().is_none() {
            let (map, parsed) = (self.map()?, LoneLiteral::parse(text).ok()?);
            let Kind::Literal(written) = parsed.root()?.kind() else { return None };
            let found = Simplification::of(written, map, solver);
            if solver.is_cancelled() {
                return None;
            }
            self.simplification.get_or_init(|| found.map(Box::new));
        }
        self.simplification.get()?.as_deref()
    }
}

#[derive(Default)]
pub(crate) struct Literals(Mutex<Table>);

#[derive(Default)]
struct Table {
    by_text: FxHashMap<Box<str>, Arc<Literal>>,
    added: usize,
}

impl Literals {
    pub(crate) fn get(&self, text: &str) -> Arc<Literal> {
        let table = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = table().by_text.get(text) {
            return known.clone();
        }
        let value = read_mlir(text).map(|value| match value {
            MapOrSet::Map(map) => Value::Map(Arc::new(map)),
            MapOrSet::Set(set) => Value::Set(Box::new(set)),
        });
        let literal = Arc::new(Literal { value, key: OnceLock::new(), simplification: OnceLock::new() });
        let mut table = table();
        table.added += 1;
        if table.added > SLACK + table.by_text.len() / 16 {
            table.by_text.retain(|_, literal| Arc::strong_count(literal) > 1);
            table.added = 0;
        }
        table.by_text.entry(text.into()).or_insert(literal).clone()
    }
}
