//! The value of each distinct literal text, read once and shared by all versions of a file.

use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use crate::affine::{Map, Set};
use crate::semantics::diagnostic::{Code, Diagnostic};
use crate::semantics::equal_maps::{EqualMaps, MapKey};
use crate::semantics::literal::{MapOrSet, read_mlir};
use crate::semantics::notation;
use crate::semantics::simplifiable::Simplification;
use crate::solve::{Cancel, Solver};
use crate::syntax::affine_file::{Kind, LoneLiteral};
use crate::syntax::notation::Notation;
use crate::text::Span;

/// Texts that no version uses any more are dropped once there are this many more than at the last sweep.
const SLACK: usize = 256;
/// A hint that nobody asked for gets little work. The action at the cursor gets more.
const HINT_BUDGET: u64 = Solver::QUICK_BUDGET / 8;

pub(crate) enum LiteralValue {
    Map(Arc<Map>),
    Set(Box<Set>),
}

pub(crate) struct Literal {
    /// The spans of a mistake count from the start of the text.
    pub(crate) value: Result<LiteralValue, Box<Diagnostic>>,
    key: OnceLock<MapKey>,
    hint: OnceLock<Option<Box<Diagnostic>>>,
}

impl Literal {
    pub(crate) fn map(&self) -> Option<&Map> {
        if let Ok(LiteralValue::Map(map)) = &self.value { Some(map) } else { None }
    }

    pub(crate) fn set(&self) -> Option<&Set> {
        if let Ok(LiteralValue::Set(set)) = &self.value { Some(set) } else { None }
    }

    pub(super) fn key(&self, index: &EqualMaps) -> Option<&MapKey> {
        let value = self.value.as_ref().ok()?;
        Some(self.key.get_or_init(|| match value {
            LiteralValue::Map(map) => index.key(map),
            LiteralValue::Set(set) => index.key_of_set(set),
        }))
    }

    /// Whether [`Literal::hint`] answers at once.
    pub(super) fn is_quick_to_simplify(&self) -> bool {
        let is_small = |map: &Map| map.cost().divisions <= 1 && map.cost().operators <= 16;
        self.hint.get().is_some() || self.map().is_none_or(is_small)
    }

    /// `text` is the literal's own.
    pub(crate) fn simplification(&self, text: &str, solver: &Solver) -> Option<Simplification> {
        let (map, parsed) = (self.map()?, LoneLiteral::parse(text).ok()?);
        let Kind::Literal(written) = parsed.root()?.kind() else { return None };
        Simplification::of(written, map, solver)
    }

    /// The hint `simplifiable`, with spans that count from the start of `text`.
    pub(crate) fn hint(&self, text: &str, cancel: &Cancel) -> Option<&Diagnostic> {
        if self.hint.get().is_none() {
            let has_operator = text.contains(['+', '*'])
                || ["div", "mod"].iter().any(|word| text.contains(word))
                || text.matches('-').nth(1).is_some();
            let solver = || Solver::default().with_budget(HINT_BUDGET).cancelled_by(cancel.clone());
            let found = has_operator.then(|| self.simplification(text, &solver())?.diagnostic()).flatten();
            if cancel.is_cancelled() {
                return None;
            }
            self.hint.get_or_init(|| found.map(Box::new));
        }
        self.hint.get()?.as_deref()
    }
}

/// A literal of MLIR, or the string of `#xla.indexing_map<"...">` with its quotes.
fn read(text: &str) -> Result<MapOrSet, Box<Diagnostic>> {
    let Some(quoted) = text.strip_prefix('"') else { return read_mlir(text) };
    let unread = |_| {
        Box::new(Diagnostic::new(Code::Syntax, Span::new(0, text.len()), "this is no indexing map of XLA"))
    };
    notation::read(Notation::Xla, quoted.trim_end_matches('"'), None).map_err(unread)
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
        let table = || self.0.lock();
        if let Some(known) = table().by_text.get(text) {
            return known.clone();
        }
        let value = read(text).map(|value| match value {
            MapOrSet::Map(map) => LiteralValue::Map(Arc::new(map)),
            MapOrSet::Set(set) => LiteralValue::Set(Box::new(set)),
        });
        let literal = Arc::new(Literal { value, key: OnceLock::new(), hint: OnceLock::new() });
        let mut table = table();
        table.added += 1;
        if table.added > SLACK + table.by_text.len() / 16 {
            table.by_text.retain(|_, literal| Arc::strong_count(literal) > 1);
            table.added = 0;
        }
        table.by_text.entry(text.into()).or_insert(literal).clone()
    }
}
