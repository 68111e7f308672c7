//! A memo: what is kept of a statement from one version of a file to the next.

use std::hash::BuildHasher;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

use rustc_hash::FxBuildHasher;

use super::evaluator::{Comparison, Evaluated};
use super::methods;
use crate::semantics::allow::Allowances;
use crate::semantics::diagnostic::Diagnostic;
use crate::semantics::equal_maps::MapKey;
use crate::syntax::affine_file::{Form, Name, Statement, Unit};
use crate::text::Span;

/// A number that stands for a value before that is worked out. Two statements with one stamp have one value, and a change
/// to a statement or to what it uses gives it a fresh stamp. No answer depends on the number itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct ValueStamp(u64);

impl ValueStamp {
    /// For a name that is built in, or an alias that has no definition above.
    pub(super) const NOTHING: ValueStamp = ValueStamp(0);
    /// For a bare name that is defined further down.
    pub(super) const LATER: ValueStamp = ValueStamp(1);

    pub(super) fn fresh() -> ValueStamp {
        static NEXT: AtomicU64 = AtomicU64::new(2);
        ValueStamp(NEXT.fetch_add(1, Ordering::Relaxed))
    }
}

/// A name in a statement, with its hash, so that resolving a whole file reads hardly any text.
#[derive(Clone, Copy, Debug)]
pub(super) struct HashedName {
    pub(super) span: Span,
    pub(super) hash: u64,
    pub(super) is_alias: bool,
    /// What the name stood for when the memo was made.
    pub(super) stamp: ValueStamp,
}

impl HashedName {
    fn new(name: Name<'_>) -> HashedName {
        HashedName {
            span: name.span,
            hash: hash_of(name.text),
            is_alias: name.text.starts_with('#'),
            stamp: ValueStamp::NOTHING,
        }
    }
}

pub(super) fn hash_of(name: &str) -> u64 {
    FxBuildHasher.hash_one(name)
}

/// A statement, what it depends on, and all that has been worked out from those.
pub(super) struct Memo {
    pub(super) form: Form,
    /// Whether it asks how a map is spelled, so that an equal map could change its answer.
    pub(super) sees_structure: bool,
    /// The `#name` that it defines.
    pub(super) defines: Option<HashedName>,
    /// The names that it uses, from the left. For a statement of the globals, only the `#name`s.
    pub(super) uses: Box<[HashedName]>,
    pub(super) allowances: Option<Box<Allowances>>,
    /// The comments that may have been meant as divisions.
    pub(super) divisions: Box<[Span]>,
    pub(super) keys: Staged<Keys>,
    pub(super) stamp: ValueStamp,
    pub(super) unit: Arc<Unit>,
    pub(super) meaning: Staged<Evaluation>,
    pub(super) lints: Staged<Lints>,
}

#[derive(Clone)]
pub(super) struct Evaluation {
    /// For an assertion, `true` or its failure.
    pub(super) value: Evaluated,
    pub(super) compared: Vec<Comparison>,
    pub(super) notes: Vec<Diagnostic>,
    /// Whether it rests on a size that is not known, and so on the assumptions.
    pub(super) is_symbolic: bool,
    /// Whether it rests on the value that a param has been given.
    pub(super) follows_param: bool,
}

/// The hints and warnings about a statement that has a value.
#[derive(Clone, Default)]
pub(super) struct Lints {
    pub(super) diagnostics: Vec<Diagnostic>,
}

/// The maps and sets of one statement, as the index knows them.
#[derive(Default)]
pub(super) struct Keys {
    /// The value that it names.
    pub(super) named: Option<MapKey>,
    /// Whether the named value is meant to equal another, and so is not reported: it is a plain alias, or the outcome of `simplify`.
    pub(super) is_deliberate: bool,
    /// The maps and sets that an `import` names.
    pub(super) imported: Vec<(Span, MapKey)>,
    /// Literals inside it. Of several at one place, the widest is first.
    pub(super) inline: Vec<(Span, MapKey)>,
}

/// Whether a statement stands alone: it defines no bare name and changes no other statement's answer.
pub(super) fn is_free_standing(form: Form) -> bool {
    matches!(form, Form::Bind | Form::Show | Form::Assert | Form::Empty)
}

impl Memo {
    pub(super) fn new(unit: &Arc<Unit>) -> Memo {
        let defines = match unit.statement() {
            Statement::Bind { name, .. } => Some(name),
            Statement::Broken { form: Form::Bind, names } => names.get(0).map(|name| name.as_name()),
            _ => None,
        };
        let mut uses = Vec::new();
        unit.visit_free_names(|name| {
            if is_free_standing(unit.form()) || name.text.starts_with('#') {
                uses.push(HashedName::new(name));
            }
        });
        // So that its memo is renewed with what it imports.
        if let Statement::Import { names, .. } = unit.statement() {
            uses.extend(names.map(|own| HashedName::new(own.name)).filter(|name| name.is_alias));
        }
        uses.sort_unstable_by_key(|mention| mention.span);
        let mut allowances: Option<Box<Allowances>> = None;
        for comment in unit.comments().filter(|comment| comment.text.contains("affine-ls:")) {
            allowances.get_or_insert_default().read(comment.text, comment.span.start as usize);
        }
        Memo {
            stamp: ValueStamp::fresh(),
            form: unit.form(),
            defines: defines.map(HashedName::new),
            uses: uses.into(),
            allowances,
            divisions: unit.division_like_comments(),
            sees_structure: is_free_standing(unit.form()) && unit.calls_method(methods::sees_structure),
            unit: unit.clone(),
            meaning: Staged::default(),
            lints: Staged::default(),
            keys: Staged::default(),
        }
    }

    /// The same statement with nothing worked out, since what it uses has changed.
    pub(super) fn renewed(&self) -> Memo {
        Memo {
            stamp: ValueStamp::fresh(),
            uses: self.uses.clone(),
            allowances: self.allowances.clone(),
            divisions: self.divisions.clone(),
            unit: self.unit.clone(),
            meaning: Staged::default(),
            lints: Staged::default(),
            keys: Staged::default(),
            ..*self
        }
    }

    /// The same statement and results, for a file whose assumptions have changed, so that its maps have to be grouped again.
    pub(super) fn without_keys(&self) -> Memo {
        Memo { stamp: self.stamp, meaning: self.meaning.clone(), lints: self.lints.clone(), ..self.renewed() }
    }

    pub(super) fn may_hold_maps(&self) -> bool {
        matches!(self.form, Form::Bind | Form::Show | Form::Import)
    }

    pub(super) fn name(&self, mention: &HashedName) -> Name<'_> {
        self.unit.name_at(mention.span)
    }

    /// Whether the two differ only in comments and layout around the statement.
    pub(super) fn is_written_as(&self, other: &Memo) -> bool {
        self.unit.name_at(self.unit.span()).text == other.unit.name_at(other.unit.span()).text
    }

    /// Whether the names that it uses had these stamps when the memo was made, so that its results still hold.
    pub(super) fn uses_values(&self, stamps: &[ValueStamp]) -> bool {
        self.uses.iter().map(|mention| &mention.stamp).eq(stamps)
    }
}

/// A result that may first be worked out on a small budget, and later in full.
#[derive(Clone)]
pub(super) struct Staged<T> {
    pub(super) settled: OnceLock<T>,
    /// What a quick pass found. `None` inside says that its small budget was not enough.
    pub(super) provisional: OnceLock<Option<Box<T>>>,
}

impl<T> Staged<T> {
    pub(super) fn has_settled_on(&self, result: Option<&T>) -> bool {
        self.settled.get().zip(result).is_some_and(|(settled, result)| std::ptr::eq(settled, result))
    }
}

impl<T> Default for Staged<T> {
    fn default() -> Self {
        Staged { settled: OnceLock::new(), provisional: OnceLock::new() }
    }
}
