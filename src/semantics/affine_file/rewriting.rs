//! What a rewrite has to keep: every answer of the file, also after a param is given another value.
//!
//! With `param T = 32`, the value of `affine_map<(i) -> (i mod T)>` holds the number 32, and writing that back would cut
//! the map off from `T`. So a rewrite starts from the *symbolic* value, in which `T` is an unknown size.

use std::cell::{Cell, RefCell};

use rustc_hash::{FxHashMap, FxHashSet};

use super::evaluator::{Evaluated, Evaluator, VisibleNames};
use super::inquiry::{Inquiry, NamesAbove};
use super::methods;
use super::model::Model;
use super::value::Value;
use crate::affine::{Expr, Map, Param};
use crate::hash::structurally_equal;
use crate::semantics::literal::Stop;
use crate::syntax::affine_file::{File, Kind, Name, Node, Statement};

/// The most definitions that are evaluated again for one symbolic value.
const MAX_DEFINITIONS: usize = 64;

impl Inquiry<'_> {
    /// The value in which params keep their names, in the `#name`s that it uses too. `None` if it rests on the value of
    /// one, as `#m.isInjective() ? #a : #b` may.
    pub(crate) fn symbolic_value_of(&self, index: usize, node: Node<'_>) -> Option<Value> {
        symbolic_value(self, index, node, &RefCell::default())
    }

    /// Whether `text` can stand in the place of the map or set `node`, and leave every answer as it is.
    pub(crate) fn can_rewrite(&self, index: usize, node: Node<'_>, text: &str) -> bool {
        let file = File::parse(&format!("show {text}"));
        let Some(Statement::Show(written)) = file.units().next().map(|placed| placed.unit.statement()) else {
            return false;
        };
        let as_map = |value: Option<Value>| match value? {
            Value::Map(map) => Some((*map).clone()),
            Value::Set(set) => Some(Map::of_domain((*set).clone())),
            _ => None,
        };
        let (Some(old), Some(new)) =
            (as_map(self.value_of(index, node)), as_map(self.value_of(index, written)))
        else {
            return false;
        };
        let is_spelled_alike = |other: &Map| structurally_equal(&old, other, false);
        if self.model.is_spelling_asked(index) {
            // With a param in it, another value could fold the two in different ways.
            return is_spelled_alike(&new)
                && as_map(self.symbolic_value_of(index, node)).is_some_and(|map| is_spelled_alike(&map));
        }
        is_spelled_alike(&new) || self.solver().separating_point(&old, &new) == Ok(None)
    }
}

impl Model {
    /// Whether a question about spelling, such as `isPermutation()`, is in this statement or in one that uses it.
    pub(crate) fn is_spelling_asked(&self, index: usize) -> bool {
        let asked = || {
            let pages = self.memos.pages().filter(|(_, page)| page.sees_structure);
            let statements = pages.flat_map(|(first, page)| first..first + page.slots.len());
            let mut pending: Vec<usize> = statements.filter(|&at| self.memos[at].sees_structure).collect();
            let mut asked = FxHashSet::from_iter(pending.iter().copied());
            while let Some(at) = pending.pop() {
                let memo = &self.memos[at];
                let aliases = memo.uses.iter().filter(|used| used.is_alias);
                let definitions = aliases.filter_map(|used| self.find_alias(used.hash, memo.name(used).text));
                pending.extend(definitions.filter(|&definition| asked.insert(definition)));
            }
            asked
        };
        self.sees_structure && self.asked_spellings.get_or_init(asked).contains(&index)
    }
}

/// The symbolic value of each definition that has been begun.
type Definitions = RefCell<FxHashMap<usize, Option<Value>>>;

fn symbolic_value(inquiry: &Inquiry<'_>, index: usize, node: Node<'_>, known: &Definitions) -> Option<Value> {
    let scope =
        SymbolicNames { above: NamesAbove::new(inquiry, index), known, has_kept_name: Cell::new(false) };
    let evaluator = Evaluator::new(&scope, inquiry.prover());
    let value = evaluator.value(node).ok().filter(|_| !evaluator.is_put_off.get())?;
    (!scope.has_kept_name.get() || node.descendants().all(holds_for_any_params)).then_some(value)
}

struct SymbolicNames<'a> {
    above: NamesAbove<'a>,
    known: &'a Definitions,
    has_kept_name: Cell<bool>,
}

impl VisibleNames for SymbolicNames<'_> {
    fn alias(&self, name: Name<'_>) -> Evaluated {
        let (inquiry, value) = (self.above.inquiry, self.above.alias(name)?);
        // The params behind an imported name may have no name here.
        if inquiry
            .model
            .binding(name.text)
            .and_then(|own| inquiry.imported_value(own))
            .is_some_and(|own| own.follows_param)
        {
            return Err(Stop::Uses(name.text.to_owned()));
        }
        let follows_param = |&at: &usize| inquiry.meaning(at).is_none_or(|meaning| meaning.follows_param);
        let Some(definition) = inquiry.model.alias(name.text).filter(follows_param) else { return Ok(value) };
        self.has_kept_name.set(true);
        let is_new = !self.known.borrow().contains_key(&definition);
        if is_new
            && self.known.borrow().len() < MAX_DEFINITIONS
            && let Statement::Bind { value: root, .. } = inquiry.model.unit(definition).statement()
        {
            self.known.borrow_mut().insert(definition, None);
            let value = symbolic_value(inquiry, definition, root, self.known);
            self.known.borrow_mut().insert(definition, value);
        }
        self.known
            .borrow()
            .get(&definition)
            .cloned()
            .flatten()
            .ok_or_else(|| Stop::Uses(name.text.to_owned()))
    }

    fn bare(&self, name: Name<'_>) -> Evaluated<Option<Value>> {
        let value = self.above.bare(name)?;
        if !value
            .as_ref()
            .is_some_and(|value| self.above.inquiry.model.globals.follows_param(name.text, value))
        {
            return Ok(value);
        }
        self.has_kept_name.set(true);
        match value {
            // Every proof about an unknown size holds for these.
            Some(Value::Expr(Expr::Const(1..))) => Ok(Some(Expr::Param(Param::new(name.text)).into())),
            Some(Value::Expr(Expr::Param(other))) if other.is_size() => {
                Ok(Some(Expr::Param(Param::new(name.text)).into()))
            }
            _ => Err(Stop::Uses(name.text.to_owned())),
        }
    }

    fn bare_names(&self) -> Vec<String> {
        Vec::new()
    }
}

/// Whether a step means the same for a param's name as for its value. A question does not: it is about all values.
fn holds_for_any_params(step: Node<'_>) -> bool {
    match step.kind() {
        Kind::Method { name, .. } => methods::all().any(|(group, method)| {
            method.name == name.text
                && !group.sees_structure
                && matches!(method.gives, "map" | "set" | "expression" | "dimension" | "stage")
        }),
        kind => !matches!(kind, Kind::Conditional(..)),
    }
}
