//! Works out the meanings of statements on demand, each after those that it uses, and keeps them in their memos.

use std::cell::Cell;

use super::evaluator::{Evaluated, Evaluator, Proving, VisibleNames, defined_below};
use super::export::Exported;
use super::globals::Binding;
use super::memo::{Evaluation, Staged};
use super::model::Model;
use super::value::Value;
use crate::affine::Expr;
use crate::semantics::effort::Effort;
use crate::semantics::halide::Object;
use crate::semantics::literal::{Stop, syntax_diagnostic};
use crate::solve::{Cancel, Solver};
use crate::syntax::affine_file::{Name, Node, Statement};

/// How many statements one quick pass may ask the prover about. The rest wait for the full one.
pub(super) const QUICK_STATEMENTS: usize = 48;

/// One request's questions to one version of a file, with the effort that it may spend.
pub(crate) struct Inquiry<'a> {
    pub(crate) model: &'a Model,
    pub(super) effort: Effort,
    solver: Solver,
    cancel: Cancel,
    allowance: Cell<usize>,
}

/// What an imported `#name` is worth here.
pub(crate) struct ImportedValue {
    /// An error is what is wrong with its definition. It is `None` if the `import` has its diagnostic already.
    pub(crate) value: Result<Value, Option<String>>,
    pub(super) is_settled: bool,
    pub(super) follows_param: bool,
}

/// The outcome of working something out.
pub(super) struct Attempt<T> {
    pub(super) result: T,
    /// Whether a larger budget could give another result.
    pub(super) is_provisional: bool,
    /// Whether the prover was needed.
    pub(super) has_asked: bool,
    /// Whether the result is void, because a question has to wait for the full budget.
    pub(super) is_put_off: bool,
}

impl Model {
    pub(crate) fn inquiry(&self, effort: Effort, cancel: &Cancel) -> Inquiry<'_> {
        let solver = self.globals.solver.clone().cancelled_by(cancel.clone());
        let inquiry = Inquiry {
            model: self,
            effort: Effort::Full,
            solver,
            cancel: cancel.clone(),
            allowance: Cell::new(0),
        };
        if effort == Effort::Quick { inquiry.in_haste() } else { inquiry }
    }
}

impl<'a> Inquiry<'a> {
    /// A solver that takes the file's assumptions as given, and stops when the request is cancelled.
    pub(crate) fn solver(&self) -> &Solver {
        &self.solver
    }

    /// The value of a `#name =` or `show`; `None` if the request is cancelled, or is quick and this is hard.
    pub(crate) fn value(&self, index: usize) -> Option<&'a Evaluated> {
        self.meaning(index).map(|meaning| &meaning.value)
    }

    /// The value that an expression has where the unit `index` stands. It need not be from that unit.
    pub(crate) fn value_of(&self, index: usize, node: Node<'_>) -> Option<Value> {
        self.with_evaluator(index, |evaluator| evaluator.value(node).ok())
    }

    /// As [`Inquiry::value_of`], without a question to the prover, so that every effort gives the same.
    pub(super) fn plain_value_of(&self, index: usize, node: Node<'_>) -> Option<Value> {
        Evaluator::new(&NamesAbove::new(self, index), Proving::Absent).evaluate(node).ok()
    }

    /// It is evaluated in its own file, once for all importers. `None` as for [`Inquiry::value`].
    pub(crate) fn imported_value(&self, binding: &Binding) -> Option<ImportedValue> {
        let export =
            binding.imported.as_ref().and_then(|imported| Some((imported, &imported.export.as_ref()?.value)));
        let Some((imported, Exported::Definition { model, index })) = export else {
            return Some(ImportedValue {
                value: binding.value.clone().ok_or(None),
                is_settled: true,
                follows_param: false,
            });
        };
        let there = model.inquiry(self.effort, &self.cancel);
        let meaning = there.meaning(*index)?;
        let value = match &meaning.value {
            Ok(Value::Object(object)) => {
                Err(Some(format!("it is {}, which belongs to that file's pipeline", object.noun())))
            }
            Ok(value) => Ok(imported.localized(value)),
            Err(Stop::Mistake(mistake)) => {
                Err(Some(format!("its definition has an error: {}", mistake.message)))
            }
            Err(Stop::Uses(name)) => Err(Some(format!("its definition uses `{name}`, which has no value"))),
        };
        let is_settled = model.memos[*index].meaning.has_settled_on(Some(meaning));
        Some(ImportedValue { value, is_settled, follows_param: meaning.follows_param })
    }

    /// The value of a `#name`, wherever that is defined.
    pub(crate) fn alias_value(&self, name: &str) -> Option<Value> {
        match self.model.binding(name) {
            Some(binding) => self.imported_value(binding)?.value.ok(),
            None => self.value(self.model.alias(name)?)?.clone().ok(),
        }
    }

    /// Why a condition is false.
    pub(crate) fn refutation(&self, index: usize, node: Node<'_>) -> Option<String> {
        self.with_evaluator(index, |evaluator| evaluator.refutation(evaluator.false_part(node)))
    }

    /// Whether `node == value` holds, where `value` is what `show node` gives. It need not for a condition on params,
    /// which is shown as false if one value breaks it.
    pub(crate) fn equals_what_it_shows(&self, index: usize, node: Node<'_>) -> bool {
        let is_fixed = |evaluator: &Evaluator<'_>| {
            let value = evaluator.fixed(evaluator.evaluate(node).ok()?);
            Some(value.can_be_asserted())
        };
        self.with_evaluator(index, is_fixed) == Some(true)
    }

    pub(super) fn with_evaluator<T>(
        &self,
        index: usize,
        work: impl FnOnce(&Evaluator<'_>) -> Option<T>,
    ) -> Option<T> {
        let scope = NamesAbove::new(self, index);
        let evaluator = Evaluator::new(&scope, self.prover());
        work(&evaluator).filter(|_| !evaluator.is_put_off.get() && !scope.is_put_off.get())
    }

    /// The same request without hard proofs, for what it needs to know of the rest of the file.
    pub(crate) fn in_haste(&self) -> Inquiry<'a> {
        let solver = self.solver.clone().with_budget(Effort::Quick.budget());
        Inquiry {
            model: self.model,
            effort: Effort::Quick,
            solver,
            cancel: self.cancel.clone(),
            allowance: Cell::new(QUICK_STATEMENTS),
        }
    }

    pub(super) fn prover(&self) -> Proving<'_> {
        match self.effort {
            Effort::Full => Proving::Full(&self.solver),
            Effort::Quick if self.allowance.get() > 0 => Proving::Quick(&self.solver),
            Effort::Quick => Proving::Absent,
        }
    }

    pub(super) fn meaning(&self, index: usize) -> Option<&'a Evaluation> {
        let staged = |index: usize| &self.model.memos[index].meaning;
        if let Some(known) = self.known(staged(index)) {
            return known;
        }
        // Definitions can form a chain as long as the file, so this keeps its own stack.
        let mut pending = vec![(index, 0)];
        while let Some((at, next_use)) = pending.pop() {
            if self.solver.is_cancelled() {
                return None;
            }
            let memo = &self.model.memos[at];
            let missing = memo.uses.iter().enumerate().skip(next_use).find_map(|(position, mention)| {
                let used = mention.is_alias.then(|| self.model.alias(memo.name(mention).text))??;
                (used < at && self.known(staged(used)).is_none()).then_some((position, used))
            });
            match missing {
                Some((position, used)) => pending.extend([(at, position + 1), (used, 0)]),
                None => self.keep(staged(at), self.evaluate(at)),
            }
        }
        self.known(staged(index)).flatten()
    }

    /// The result that this effort can use. `None` if it is yet to be tried, and `Some(None)` if a quick try gave up.
    pub(super) fn known<T>(&self, staged: &'a Staged<T>) -> Option<Option<&'a T>> {
        match staged.settled.get() {
            None if self.effort == Effort::Quick => staged.provisional.get().map(Option::as_deref),
            settled => settled.map(Some),
        }
    }

    pub(super) fn keep<T>(&self, staged: &Staged<T>, attempt: Attempt<T>) {
        if self.solver.is_cancelled() {
            return;
        }
        // If another request was faster, its result is as good.
        if self.effort == Effort::Full || !(attempt.is_provisional || attempt.is_put_off) {
            staged.settled.get_or_init(|| attempt.result);
        } else {
            self.allowance.set(self.allowance.get().saturating_sub(usize::from(attempt.has_asked)));
            staged.provisional.get_or_init(|| (!attempt.is_put_off).then(|| Box::new(attempt.result)));
        }
    }

    fn evaluate(&self, index: usize) -> Attempt<Evaluation> {
        let scope = NamesAbove::new(self, index);
        let evaluator = Evaluator::new(&scope, self.prover());
        let unit = self.model.unit(index);
        let value = match (unit.statement(), unit.error()) {
            (_, Some(error)) => Err(syntax_diagnostic(error).into()),
            (Statement::Bind { value, .. }, _) => evaluator.evaluate(value),
            (Statement::Show(value), _) => evaluator.value(value),
            (Statement::Assert(condition), _) => evaluator.assertion(condition),
            _ => Ok(Value::None),
        };
        Attempt {
            result: Evaluation {
                value,
                compared: evaluator.compared.take(),
                notes: evaluator.notes.take(),
                is_symbolic: scope.saw_size.get(),
                follows_param: scope.follows_param.get(),
            },
            is_provisional: evaluator.has_asked.get() || scope.is_provisional.get(),
            has_asked: evaluator.has_asked.get(),
            is_put_off: evaluator.is_put_off.get() || scope.is_put_off.get(),
        }
    }
}

/// The names that are defined above a unit.
pub(super) struct NamesAbove<'a> {
    pub(super) inquiry: &'a Inquiry<'a>,
    index: usize,
    is_provisional: Cell<bool>,
    is_put_off: Cell<bool>,
    saw_size: Cell<bool>,
    follows_param: Cell<bool>,
}

impl<'a> NamesAbove<'a> {
    pub(super) fn new(inquiry: &'a Inquiry<'a>, index: usize) -> Self {
        let no = || Cell::new(false);
        NamesAbove {
            inquiry,
            index,
            is_provisional: no(),
            is_put_off: no(),
            saw_size: no(),
            follows_param: no(),
        }
    }

    fn imported(&self, binding: &Binding) -> Option<Value> {
        let imported = self.inquiry.imported_value(binding);
        self.is_put_off.set(self.is_put_off.get() || imported.is_none());
        let ImportedValue { value, is_settled, follows_param } = imported?;
        self.is_provisional.set(self.is_provisional.get() || !is_settled);
        self.follows_param.set(self.follows_param.get() || follows_param);
        self.saw_size
            .set(self.saw_size.get() || binding.imported.iter().any(|own| !own.local_params().is_empty()));
        value.ok()
    }
}

impl VisibleNames for NamesAbove<'_> {
    fn alias(&self, name: Name<'_>) -> Evaluated {
        let model = self.inquiry.model;
        let missing = || Stop::Uses(name.text.to_owned());
        if let Some(binding) =
            model.binding(name.text).filter(|own| model.unit_of_item(own.item) < self.index)
        {
            return self.imported(binding).ok_or_else(missing);
        }
        let definition =
            model.alias(name.text).filter(|&definition| definition < self.index).ok_or_else(missing)?;

        let Some(meaning) = self.inquiry.meaning(definition) else {
            self.is_put_off.set(true);
            return Err(missing());
        };
        let is_settled = model.memos[definition].meaning.has_settled_on(Some(meaning));
        self.is_provisional.set(self.is_provisional.get() || !is_settled);
        self.saw_size.set(self.saw_size.get() || meaning.is_symbolic);
        self.follows_param.set(self.follows_param.get() || meaning.follows_param);
        meaning.value.as_ref().cloned().map_err(|_| missing())
    }

    fn bare(&self, name: Name<'_>) -> Evaluated<Option<Value>> {
        let model = self.inquiry.model;
        let Some(binding) = model.binding(name.text) else {
            return Ok((name.text == "default").then(|| Object::default_schedule(model.program()).into()));
        };
        if model.unit_of_item(binding.item) >= self.index {
            return if Value::built_in(name.text).is_some() {
                Ok(None)
            } else {
                Err(defined_below(name).into())
            };
        }
        let value = binding.value()?;
        self.saw_size.set(self.saw_size.get() || !matches!(value, Value::Expr(Expr::Const(_))));
        self.follows_param.set(self.follows_param.get() || model.globals.follows_param(name.text, &value));
        Ok(Some(value))
    }

    fn bare_names(&self) -> Vec<String> {
        self.inquiry.model.globals.names()
    }
}
