//! The search for a swizzle or a padding of a named tile that ends the conflicts of the accesses asserted in the file.
//!
//! Each candidate takes the tile's place, the names that depend on it are worked out again, and so are the assertions.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;

use crate::affine::{Expr, Map, Op};
use crate::gpu::banks::{Remedy, Widths, worst_conflict};
use crate::gpu::cute::CuteLayout;
use crate::semantics::affine_file::evaluator::{Evaluated, Evaluator, Proving, VisibleNames};
use crate::semantics::affine_file::inquiry::Inquiry;
use crate::semantics::affine_file::value::Value;
use crate::semantics::diagnostic::Fix;
use crate::syntax::affine_file::{GpuLiteral, Kind, Name, Node, Statement};
use crate::text::TextEdit;

/// A tile that more statements depend on gets no search.
const MOST_USERS: usize = 64;
const MOST_CANDIDATES: usize = 512;

impl<'a> Inquiry<'a> {
    /// The cheapest swizzle and the cheapest padding: of the tile that the unit `index` defines, or of those that it asserts about.
    pub(crate) fn bank_remedies(&self, index: usize) -> Vec<Fix> {
        let tiles = match self.model.unit(index).statement() {
            Statement::Bind { .. } => vec![index],
            Statement::Assert(condition) => {
                let calls = conflict_calls(condition).filter(|call| self.has_conflict(index, *call));
                calls.filter_map(|call| self.tile_under(index, call)).unique().collect()
            }
            _ => Vec::new(),
        };
        tiles
            .into_iter()
            .filter_map(|tile| Search::new(self, tile))
            .flat_map(|search| search.fixes())
            .collect()
    }

    fn has_conflict(&self, index: usize, call: Node<'_>) -> bool {
        matches!(self.value_of(index, call), Some(Value::Expr(Expr::Const(2..))))
    }

    /// The definition of `#tile` in `#tile.compose(#lanes).bankConflicts(4, 1)`, through any names for such a chain.
    fn tile_under(&self, mut index: usize, mut node: Node<'a>) -> Option<usize> {
        let mut tile = None;
        while let Kind::Alias(name) = node.chain().0.kind() {
            index = self.model.alias(name.text).filter(|definition| *definition < index)?;
            let Statement::Bind { value, .. } = self.model.unit(index).statement() else { break };
            (tile, node) = (Some(index), value);
            if let Kind::Call { name: Name { text: "composition", .. }, arguments, .. } = value.kind() {
                node = arguments.get(0)?;
            }
        }
        match node.chain().0.kind() {
            Kind::Call { arguments, .. } if tile.is_none() => self.tile_under(index, arguments.get(0)?),
            _ => tile,
        }
    }
}

fn conflict_calls(condition: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    condition
        .descendants()
        .filter(|node| matches!(node.kind(), Kind::Method { name, .. } if name.text == "bankConflicts"))
}

struct Search<'a> {
    inquiry: &'a Inquiry<'a>,
    tile: usize,
    name: &'a str,
    written: Node<'a>,
    value: &'a Value,
    /// The definitions and assertions that depend on the tile.
    users: BTreeSet<usize>,
    /// Of the asserted accesses.
    widths: Vec<Widths>,
}

impl<'a> Search<'a> {
    /// `None` unless an asserted access of the tile has a conflict.
    fn new(inquiry: &'a Inquiry<'a>, tile: usize) -> Option<Search<'a>> {
        let model = inquiry.model;
        let Statement::Bind { name, value: written } = model.unit(tile).statement() else { return None };
        let (mut users, mut pending) = (BTreeSet::new(), vec![name.text]);
        while let Some(name) = pending.pop() {
            for (user, _) in model.uses_of(name) {
                if user > tile && users.insert(user) {
                    pending.extend(model.alias_name(user).map(|name| name.text));
                }
                (users.len() <= MOST_USERS).then_some(())?;
            }
        }
        let mut search = Search {
            inquiry,
            tile,
            name: name.text,
            written,
            value: &Value::None,
            users,
            widths: Vec::new(),
        };
        let calls = search
            .users
            .iter()
            .flat_map(|&user| search.calls(user).map(move |call| (user, call)))
            .collect_vec();
        calls.iter().any(|&(user, call)| inquiry.has_conflict(user, call)).then_some(())?;
        search.widths = calls
            .iter()
            .map(|&(user, call)| Some(inquiry.access(user, call)?.widths))
            .collect::<Option<_>>()?;
        search.value = inquiry.value(tile)?.as_ref().ok()?;
        Some(search)
    }

    /// Those in an assertion that ask about the tile.
    fn calls(&self, user: usize) -> impl Iterator<Item = Node<'a>> {
        let model = self.inquiry.model;
        let condition = if let Statement::Assert(condition) = model.unit(user).statement() {
            Some(condition)
        } else {
            None
        };
        let depends = move |node: Node<'_>| match node.kind() {
            Kind::Alias(name) => {
                model.alias(name.text).is_some_and(|used| used == self.tile || self.users.contains(&used))
            }
            _ => false,
        };
        condition.into_iter().flat_map(conflict_calls).filter(move |call| call.descendants().any(depends))
    }

    fn fixes(&self) -> Vec<Fix> {
        let plain = match self.value {
            Value::Layout(value) => Value::layout(CuteLayout::plain(value.layout.mode.clone())).ok(),
            other => Some(other.clone()),
        };
        let Some(Value::Map(map)) = plain.map(Value::without_layout) else { return Vec::new() };
        let [offset] = map.results() else { return Vec::new() };
        /// What is assumed of a tile that has no domain.
        const SHARED_MEMORY_ELEMENTS: i64 = 1 << 16;
        let footprint = self.footprint(self.value);
        let swizzles =
            Remedy::swizzles(footprint.unwrap_or(SHARED_MEMORY_ELEMENTS), &self.widths).collect_vec();
        let found = [swizzles, Remedy::paddings(offset, &self.widths)].into_iter().filter_map(|remedies| {
            remedies.into_iter().take(MOST_CANDIDATES).find_map(|remedy| {
                let value = applied(remedy, self.value)
                    .filter(|value| self.ends_conflicts(value) && self.keeps_apart(value))?;
                let waste = self.footprint(&value).zip(footprint).map(|(new, old)| new - old);
                Some((waste, Fix::on_request(self.title(remedy, waste), vec![self.edit(remedy, &value)?])))
            })
        });
        found.sorted_by_key(|(waste, _)| *waste).map(|(_, fix)| fix).collect()
    }

    /// One more than the greatest offset.
    fn footprint(&self, value: &Value) -> Option<i64> {
        let Value::Map(map) = value.clone().without_layout() else { return None };
        self.inquiry.solver().bounds(&map).ok()??.first()?.end.as_ref()?.as_const()
    }

    fn ends_conflicts(&self, candidate: &Value) -> bool {
        let mut replaced = BTreeMap::from([(self.tile, Ok(candidate.clone()))]);
        for &user in &self.users {
            let outcome = self.inquiry.with_evaluator(user, |outer| {
                let scope = Replacing { outer: outer.scope, inquiry: self.inquiry, replaced: &replaced };
                let evaluator = Evaluator::new(&scope, Proving::Full(self.inquiry.solver()));
                if let Statement::Bind { value, .. } = self.inquiry.model.unit(user).statement() {
                    return Some(evaluator.evaluate(value));
                }
                let is_free = |call| {
                    let conflict = evaluator
                        .access(call)
                        .map(|access| worst_conflict(&access.map, access.widths, self.inquiry.solver()));
                    conflict.is_some_and(|conflict| conflict.is_ok_and(|conflict| conflict.degree() == 1))
                };
                self.calls(user).all(is_free).then_some(Ok(Value::None))
            });
            let Some(outcome) = outcome else { return false };
            replaced.insert(user, outcome);
        }
        true
    }

    /// Padding could end a conflict by putting two elements in one place. A swizzle never does that.
    fn keeps_apart(&self, candidate: &Value) -> bool {
        let map = |value: &Value| {
            if let Value::Map(map) = value.clone().without_layout() { Some(map) } else { None }
        };
        let is_injective =
            |value: &Value| map(value).and_then(|map| self.inquiry.solver().is_injective(&map).ok());
        is_injective(candidate) == Some(true) || is_injective(self.value) == Some(false)
    }

    fn title(&self, remedy: Remedy, waste: Option<i64>) -> String {
        let cost = match waste {
            Some(..=0) => "no more memory".to_owned(),
            Some(waste) => format!("{waste} more elements"),
            None => String::new(),
        };
        let (name, cost) = (self.name, if cost.is_empty() { cost } else { format!(", {cost}") });
        match remedy {
            Remedy::Swizzle(swizzle) => format!("Swizzle `{name}` with `{swizzle}`: no conflicts{cost}"),
            Remedy::Padding { pitch, extra } => {
                format!("Pad `{name}` from {pitch} to {}: no conflicts{cost}", pitch.saturating_add(extra))
            }
        }
    }

    /// Keeps as much of what is written as it can, so that params keep their names.
    fn edit(&self, remedy: Remedy, value: &Value) -> Option<TextEdit> {
        let (inquiry, root) = (self.inquiry, self.written);
        let replacing = |node: Node<'_>, text: String| {
            Some(TextEdit::replace(inquiry.model.place(self.tile, node.span()), text))
        };
        match (remedy, self.value, root.kind()) {
            (
                Remedy::Swizzle(swizzle),
                Value::Layout(old),
                Kind::Gpu(GpuLiteral::Layout { .. }) | Kind::Call { .. } | Kind::Alias(_),
            ) if old.layout.swizzle.is_none() => replacing(root, format!("{swizzle} o 0 o {}", root.text())),
            (Remedy::Swizzle(_), Value::Map(_), _) => {
                let named =
                    inquiry.symbolic_value_of(self.tile, root).and_then(|named| applied(remedy, &named));
                let Value::Map(map) = named.as_ref().unwrap_or(value) else { return None };
                replacing(root, tidied(map, inquiry).to_string())
            }
            _ => replacing(root, value.to_string()),
        }
    }
}

fn applied(remedy: Remedy, tile: &Value) -> Option<Value> {
    match tile {
        Value::Layout(value) => Value::layout(remedy.on_layout(&value.layout).ok()?).ok(),
        Value::Map(map) => {
            Some(map.with_results(vec![remedy.on_offset(map.results().first()?).ok()?]).ok()?.into())
        }
        _ => None,
    }
}

/// With the bits that a swizzle reads in their simplest spelling: `row mod 8`, not `(row * 64 + column) floordiv 64 mod 8`.
fn tidied(map: &Map, inquiry: &Inquiry<'_>) -> Map {
    let side = |side: &Expr| inquiry.solver().simplify_expr(side, map.domain());
    let sides = map.results().first().and_then(|offset| offset.as_op(Op::Xor));
    let offset = sides.and_then(|(a, b)| Expr::binary(Op::Xor, a.clone(), side(b)).ok());
    offset.and_then(|offset| map.with_results(vec![offset]).ok()).unwrap_or_else(|| map.clone())
}

/// The names above a unit, of which some have other values.
struct Replacing<'a> {
    outer: &'a dyn VisibleNames,
    inquiry: &'a Inquiry<'a>,
    /// By their definitions.
    replaced: &'a BTreeMap<usize, Evaluated>,
}

impl VisibleNames for Replacing<'_> {
    fn alias(&self, name: Name<'_>) -> Evaluated {
        let replaced =
            self.inquiry.model.alias(name.text).and_then(|definition| self.replaced.get(&definition));
        replaced.cloned().unwrap_or_else(|| self.outer.alias(name))
    }

    fn bare(&self, name: Name<'_>) -> Evaluated<Option<Value>> {
        self.outer.bare(name)
    }

    fn bare_names(&self) -> Vec<String> {
        Vec::new()
    }
}
