//! The globals: the statements that every other can depend on, which are imports, params, assumptions, funcs and schedules.
//!
//! They are numbered among themselves, as items, so that they outlive edits to the rest of the file.

use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::braces::Braces;
use super::evaluator::{Evaluated, Evaluator, Proving, VisibleNames, defined_below, mismatch};
use super::export::Imports;
use super::imports::{ForeignParams, Imported, bad_file};
use super::memo::ValueStamp;
use super::value::Value;
use crate::affine::{Constraint, Expr, Param, Set, Space};
use crate::semantics::diagnostic::{Code, Diagnostic};
use crate::semantics::equal_maps::EqualMaps;
use crate::semantics::halide::{Item, Meaning, Object, Program};
use crate::semantics::literal::{Stop, syntax_diagnostic};
use crate::solve::Solver;
use crate::syntax::affine_file::{Declarator, Declarators, Form, Name, Node, Statement, Unit};
use crate::text::Span;

/// The budget for finding a contradiction, which every edit to the globals waits for.
const CONTRADICTION_BUDGET: u64 = 10 * Solver::QUICK_BUDGET;
/// The most contradictions that are reported. Finding each costs a search through all the assumptions.
const MAX_CONTRADICTIONS: usize = 32;

pub(super) struct Globals {
    pub(super) units: Vec<Arc<Unit>>,
    pub(super) imports: Arc<Imports>,
    pub(super) foreign_params: ForeignParams,
    pub(super) stamp: ValueStamp,
    pub(super) bindings: Vec<Binding>,
    positions: FxHashMap<Arc<str>, usize>,
    /// A solver that takes the file's assumptions as given.
    pub(super) solver: Solver,
    /// Taken over from the version before, unless the assumptions have changed.
    pub(super) equal_maps: EqualMaps,
    pub(super) has_broken_assumption: bool,
    pub(super) braces: Braces,
    pub(super) program: Arc<Program>,
    /// Each mistake with the item that has it. Its spans count from the start of that item.
    pub(super) diagnostics: Vec<(usize, Diagnostic)>,
}

/// A name without `#`, or an imported one.
pub(crate) struct Binding {
    pub(crate) name: Arc<str>,
    pub(crate) item: usize,
    pub(crate) span: Span,
    /// `None` if its definition is broken, or is evaluated in another file.
    pub(crate) value: Option<Value>,
    pub(crate) imported: Option<Imported>,
    pub(super) stamp: ValueStamp,
    /// Whether another statement of the globals mentions it.
    pub(super) is_used: bool,
}

impl Binding {
    pub(super) fn value(&self) -> Evaluated {
        self.value.clone().ok_or_else(|| Stop::Uses(self.name.to_string()))
    }
}

impl Globals {
    pub(super) fn new(units: Vec<Arc<Unit>>, imports: &Arc<Imports>, earlier: Option<&Globals>) -> Globals {
        let mut diagnostics = Vec::new();
        let mut globals = Globals {
            braces: Braces::new(&units, &mut diagnostics),
            units: Vec::new(),
            imports: imports.clone(),
            foreign_params: ForeignParams::new(&units, imports),
            stamp: ValueStamp::fresh(),
            bindings: Vec::new(),
            positions: FxHashMap::default(),
            solver: Solver::default(),
            equal_maps: EqualMaps::new(&Solver::default()),
            has_broken_assumption: false,
            program: Arc::default(),
            diagnostics,
        };
        for (item, unit) in units.iter().enumerate() {
            globals.diagnostics.extend(unit.error().map(|error| (item, syntax_diagnostic(error))));
            match unit.statement() {
                Statement::Param(declarators) => declarators.for_each(|param| globals.declare(item, param)),
                Statement::Import { names, path } => globals.import(item, names, path),
                Statement::Broken { form: Form::Param | Form::Import, names } => {
                    names.for_each(|name| globals.bind(item, name.as_name(), None))
                }
                _ => {}
            }
        }
        globals.read_funcs(&units);
        globals.explain_late_names(&units);
        globals.assume(&units);
        globals.note_uses(&units);
        globals.diagnostics.sort_by_key(|(item, _)| *item);
        globals.units = units;
        globals.equal_maps = match earlier.filter(|earlier| globals.assumes_as(earlier)) {
            Some(earlier) => earlier.equal_maps.clone(),
            None => EqualMaps::new(&globals.solver),
        };
        if let Some(earlier) = earlier {
            globals.keep_stamps(earlier);
        }
        globals
    }

    pub(super) fn assumes_as(&self, other: &Globals) -> bool {
        self.solver.assumptions() == other.solver.assumptions()
    }

    pub(super) fn binding(&self, name: &str) -> Option<&Binding> {
        self.bindings.get(*self.positions.get(name)?)
    }

    /// Whether the value of a name comes from a param that has been given one, and so changes with that.
    pub(super) fn follows_param(&self, name: &str, value: &Value) -> bool {
        match value {
            Value::Expr(Expr::Param(param)) => param.name() != name,
            Value::Expr(_) => true,
            _ => self
                .bindings
                .iter()
                .any(|one| one.is_used && matches!(one.value, Some(Value::Expr(Expr::Const(_))))),
        }
    }

    pub(super) fn names(&self) -> Vec<String> {
        /// Every misspelt name is compared with all of these.
        const MOST: usize = 500;
        self.bindings.iter().take(MOST).map(|binding| binding.name.to_string()).collect()
    }

    fn declare(&mut self, item: usize, param: Declarator<'_>) {
        let value = match param.value {
            None => Some(Expr::Param(Param::new(param.name.text))),
            Some(node) => self.evaluate(item, |evaluator| match evaluator.value(node)? {
                Value::Expr(expr) if expr.is_fixed() => Ok(expr),
                other => Err(mismatch(node, "an integer", &other)),
            }),
        };
        self.bind(item, param.name, value.map(Value::Expr));
    }

    fn import(&mut self, item: usize, names: Declarators<'_>, path: Name<'_>) {
        self.diagnostics.extend(bad_file(path, &self.imports).map(|mistake| (item, mistake)));
        for Declarator { name, .. } in names {
            let (imported, mistake) = self.foreign_params.import(name, path.text, &self.imports);
            self.diagnostics.extend(mistake.map(|mistake| (item, mistake)));
            let position = self.bindings.len();
            self.bind(item, name, imported.known_value());
            if let Some(binding) = self.bindings.get_mut(position) {
                binding.imported = Some(imported);
            }
        }
    }

    fn read_funcs(&mut self, units: &[Arc<Unit>]) {
        let items =
            units.iter().zip(&self.braces.schedules).map(|(unit, &block)| Item { unit: unit.clone(), block });
        let param = |name: &str| {
            if let Some(Value::Expr(size)) = &self.binding(name)?.value { Some(size.clone()) } else { None }
        };
        let program = Program::new(items.collect(), &param);
        #[cfg(feature = "host")]
        let program =
            program.with_paste_run(&param, crate::semantics::host::interpret_paste).unwrap_or(program);
        #[cfg(feature = "host")]
        self.diagnostics
            .retain(|(item, found)| !(found.code == Code::Syntax && program.has_interpreted(*item)));
        let program = Arc::new(program);
        for (position, symbol) in program.symbols.iter().enumerate() {
            let value = match &symbol.meaning {
                Meaning::Size(size) => Some(Value::Expr(size.clone())),
                _ => Object::of_symbol(&program, position).map(Value::Object),
            };
            self.bind(symbol.location.item, Name { text: &symbol.name, span: symbol.location.span }, value);
        }
        self.program = program;
    }

    fn bind(&mut self, item: usize, name: Name<'_>, value: Option<Value>) {
        if self.positions.contains_key(name.text) {
            return;
        }
        let (span, name): (_, Arc<str>) = (name.span, name.text.into());
        self.positions.insert(name.clone(), self.bindings.len());
        self.bindings.push(Binding {
            name,
            item,
            span,
            value,
            imported: None,
            stamp: self.stamp,
            is_used: false,
        });
    }

    fn evaluate<T>(&mut self, item: usize, work: impl FnOnce(&Evaluator<'_>) -> Evaluated<T>) -> Option<T> {
        match work(&Evaluator::new(&Above { globals: self, item }, Proving::Absent)) {
            Ok(value) => return Some(value),
            Err(Stop::Mistake(diagnostic)) => self.diagnostics.push((item, *diagnostic)),
            Err(Stop::Uses(_)) => {}
        }
        None
    }

    /// Params are evaluated first, so a name that one could not find may have a definition after all.
    fn explain_late_names(&mut self, units: &[Arc<Unit>]) {
        for (item, diagnostic) in
            self.diagnostics.iter_mut().filter(|(_, found)| found.code == Code::UndefinedName)
        {
            let name = units[*item].name_at(diagnostic.span);
            let Some(binding) = self.positions.get(name.text).map(|&position| &self.bindings[position])
            else {
                continue;
            };
            *diagnostic = if matches!(units[binding.item].form(), Form::Param | Form::Import) {
                defined_below(name)
            } else {
                let message =
                    format!("a param's value can use only earlier params, and `{}` is none", name.text);
                Diagnostic::new(Code::Type, name.span, message)
            };
        }
    }

    fn assume(&mut self, units: &[Arc<Unit>]) {
        let imported = self.bindings.iter().filter_map(|binding| Some((binding, binding.imported.as_ref()?)));
        let imported =
            imported.map(|(binding, imported)| (binding.item, binding.span, imported.assumptions()));
        let mut facts: Vec<_> = imported.filter(|(.., assumptions)| !assumptions.is_empty()).collect();
        for (item, unit) in units.iter().enumerate().filter(|(_, unit)| unit.form() == Form::Assume) {
            let Statement::Assume(node) = unit.statement() else {
                self.has_broken_assumption = true;
                continue;
            };
            match self.evaluate(item, |evaluator| constraints(evaluator, node)) {
                Some(constraints) => facts.push((item, node.span(), constraints)),
                None => self.has_broken_assumption = true,
            }
        }
        // Each that contradicts those above it is left out, or anything could be proved.
        let all =
            |facts: &[(usize, Span, Vec<Constraint>)]| facts.iter().flat_map(|fact| fact.2.clone()).collect();
        let mut contradictions = 0;
        while is_impossible(all(&facts)) {
            let lengths: Vec<usize> = (1..facts.len()).collect();
            let first = lengths.partition_point(|&length| !is_impossible(all(&facts[..length])));
            let (item, span, alone) = facts.remove(first);
            let message = if units[item].form() == Form::Import {
                "the assumptions that come with this name contradict those of an earlier import, so they are ignored"
            } else if is_impossible(alone) {
                "this assumption can never hold, so it is ignored; a param without a value is at least 1"
            } else {
                "this assumption contradicts those above it, so it is ignored"
            };
            self.diagnostics.push((item, Diagnostic::new(Code::Contradiction, span, message)));
            self.has_broken_assumption = true;
            contradictions += 1;
            if let Some(&(item, span, _)) = facts.get(first).filter(|_| contradictions == MAX_CONTRADICTIONS)
            {
                let message = format!(
                    "after {MAX_CONTRADICTIONS} contradictions, this and all later assumptions are ignored"
                );
                self.diagnostics.push((item, Diagnostic::new(Code::Limit, span, message)));
                facts.truncate(first);
            }
        }
        let all: Vec<Constraint> = all(&facts);
        self.solver = Solver::default().assuming(all.into_iter().unique());
    }

    fn note_uses(&mut self, units: &[Arc<Unit>]) {
        for unit in units {
            unit.visit_free_names(|name| {
                if let Some(&position) = self.positions.get(name.text) {
                    self.bindings[position].is_used = true;
                }
            });
        }
    }

    /// An integer or an import that is worth what it was keeps its stamp, so that its users are not worked out again.
    fn keep_stamps(&mut self, earlier: &Globals) {
        let same_assumptions = self.assumes_as(earlier);
        for binding in &mut self.bindings {
            let is_same_import = |old: &&Binding| old.imported.is_some() && old.imported == binding.imported;
            let has_params = binding.imported.as_ref().is_some_and(|own| !own.local_params().is_empty());
            if let Some(old) = earlier.binding(&binding.name).filter(is_same_import) {
                binding.stamp = if same_assumptions || !has_params { old.stamp } else { binding.stamp };
            } else if let Some(old) = earlier.binding(&binding.name)
                && let (Some(Value::Expr(new_value)), Some(Value::Expr(old_value))) =
                    (&binding.value, &old.value)
                && new_value == old_value
                && (same_assumptions || !new_value.has_params())
            {
                binding.stamp = old.stamp;
            }
        }
    }
}

fn constraints(evaluator: &Evaluator<'_>, node: Node<'_>) -> Evaluated<Vec<Constraint>> {
    let (code, message) = match evaluator.condition(node)? {
        _ if evaluator.has_asked.get() => (Code::Type, "an assumption is a comparison of params and sizes"),
        Value::Bool(true) => return Ok(Vec::new()),
        Value::Bool(false) => (Code::Contradiction, "this assumption is false, so it is ignored"),
        Value::Condition(all) if all.iter().all(|one| one.expr.is_fixed()) => return Ok(all.to_vec()),
        Value::Condition(_) => {
            (Code::Type, "an assumption is about params; restrict dims and symbols with `.on(...)`")
        }
        _ => (Code::Type, "an assumption is a comparison of params and sizes"),
    };
    Err(Stop::new(code, node.span(), message))
}

fn is_impossible(constraints: Vec<Constraint>) -> bool {
    let solver = Solver::default().with_budget(CONTRADICTION_BUDGET);
    !constraints.is_empty()
        && Set::new(Space::default(), constraints).is_ok_and(|set| solver.is_empty(&set) == Ok(true))
}

/// The names that an item of the globals can see.
struct Above<'a> {
    globals: &'a Globals,
    item: usize,
}

impl VisibleNames for Above<'_> {
    fn alias(&self, name: Name<'_>) -> Evaluated {
        let message = format!(
            "a param or assumption cannot use `{}`, since every `#name` may depend on them",
            name.text
        );
        Err(Stop::new(Code::Type, name.span, message))
    }

    fn bare(&self, name: Name<'_>) -> Evaluated<Option<Value>> {
        match self.globals.binding(name.text) {
            Some(binding) if binding.item > self.item => Err(defined_below(name).into()),
            binding => binding.map(Binding::value).transpose(),
        }
    }

    fn bare_names(&self) -> Vec<String> {
        self.globals.names()
    }
}
