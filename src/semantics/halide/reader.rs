//! The state of reading a `.affine` file, and what its names mean so far.

use rustc_hash::{FxHashMap, FxHashSet};

use super::program::{Item, Location, Meaning, Program, Report, Symbol};
use crate::affine::Expr;
use crate::schedule::{self, Buffer, Extent, FuncId, Pipeline};
use crate::semantics::diagnostic::{Code, Diagnostic};
use crate::semantics::literal::Stop;
use crate::semantics::spelling::{closest, suggesting};
use crate::syntax::affine_file::{Kind, Name, Node, Statement};

pub(super) type Read<T = ()> = Result<T, Stop>;

pub(super) struct Reader<'a> {
    pub(super) items: &'a [Item],
    /// Gives the value of a `param`.
    pub(super) param: &'a dyn Fn(&str) -> Option<Expr>,
    pub(super) program: Program,
    pub(super) pipeline: Pipeline,
    /// The statement that is being read.
    pub(super) item: usize,
    /// The variables on the left of the definition that is being read. `None` where any new name is a variable.
    pub(super) variables: Option<Vec<schedule::Name>>,
    /// For each name that is declared or used as a variable, whether it is an `RVar`.
    pub(super) loop_kinds: FxHashMap<schedule::Name, bool>,
    /// Whether a buffer's size stands for its shape, as in another shape, and not for what Halide sees while compiling.
    pub(super) resolves_sizes: bool,
    /// Funcs whose definitions are not all understood.
    pub(super) incomplete: Vec<FuncId>,
    /// The names that stand for what a directive gives, as after `copy = f.in(g)`.
    pub(super) made_by_schedules: FxHashSet<schedule::Name>,
    /// What `set_bounds` says of single dimensions.
    pub(super) constraints: FxHashMap<(Buffer, usize), Extent>,
}

impl<'a> Reader<'a> {
    pub(super) fn new(items: &'a [Item], param: &'a dyn Fn(&str) -> Option<Expr>) -> Reader<'a> {
        Reader {
            items,
            param,
            program: Program::default(),
            pipeline: Pipeline::default(),
            item: 0,
            variables: None,
            loop_kinds: FxHashMap::default(),
            resolves_sizes: false,
            incomplete: Vec::new(),
            made_by_schedules: FxHashSet::default(),
            constraints: FxHashMap::default(),
        }
    }

    pub(super) fn stopped(&mut self, stop: Stop) {
        if let Stop::Mistake(diagnostic) = stop {
            self.program.report(self.item, *diagnostic);
        }
    }

    /// Marks a name whose definition or update was not understood, so that nothing is said about its uses.
    pub(super) fn spoil(&mut self, name: Name<'_>) {
        match self.meaning(name.text) {
            None | Some(Meaning::Declared { .. } | Meaning::Values(_)) => self.bind(name, Meaning::Broken),
            Some(&Meaning::Buffer(Buffer::Func(func))) => self.incomplete.push(func),
            Some(_) => {}
        }
    }

    pub(super) fn meaning(&self, name: &str) -> Option<&Meaning> {
        self.program
            .symbol(name)
            .filter(|symbol| symbol.location.item <= self.item)
            .map(|symbol| &symbol.meaning)
    }

    /// Gives the name a meaning, or a new one.
    pub(super) fn bind(&mut self, name: Name<'_>, meaning: Meaning) {
        let program = &mut self.program;
        if let Some(&position) = program.positions.get(name.text) {
            program.symbols[position].meaning = meaning;
        } else {
            let (location, name) =
                (Location { item: self.item, span: name.span }, schedule::Name::from(name.text));
            program.positions.insert(name.clone(), program.symbols.len());
            program.symbols.push(Symbol { name, location, meaning });
        }
    }

    pub(super) fn declare(&mut self, name: Name<'_>, meaning: Meaning) {
        let Some(earlier) = self.program.symbol(name.text) else { return self.bind(name, meaning) };
        let message = format!("`{}` is already defined: give this one another name", name.text);
        let related = Some((earlier.location, "first defined here".to_owned()));
        let diagnostic = Diagnostic::new(Code::DuplicateName, name.span, message);
        self.program.reports.push(Report { item: self.item, diagnostic, related, changes: Vec::new() });
    }

    pub(super) fn undefined(&self, name: Name<'_>, advice: &str, others: &[&str]) -> Stop {
        let defines = |item: &Item| match item.unit.statement() {
            Statement::Input { name: own, .. } | Statement::Rdom { name: own, .. } => own.text == name.text,
            Statement::Param(mut params) => params.any(|own| own.name.text == name.text),
            Statement::Define { target, .. } => {
                target.text().split('(').next().map(str::trim) == Some(name.text)
            }
            _ => false,
        };
        // Looking further for every undefined name of a long file would be quadratic.
        const REACH: usize = 200;
        if self.items.iter().skip(self.item + 1).take(REACH).any(defines) {
            let message =
                format!("`{}` is defined further down: move its definition above this statement", name.text);
            return Stop::new(Code::UndefinedName, name.span, message);
        }
        let own = self.program.symbols.iter().rev().take(REACH).map(|symbol| &*symbol.name);
        let meant = closest(name.text, own.chain(others.iter().copied()));
        let message = format!("`{}` is not defined{}", name.text, if meant.is_some() { "" } else { advice });
        suggesting(Diagnostic::new(Code::UndefinedName, name.span, message), meant).into()
    }

    pub(super) fn func(&self, name: Name<'_>) -> Read<FuncId> {
        match self.meaning(name.text) {
            Some(Meaning::Buffer(Buffer::Func(func))) => Ok(*func),
            Some(Meaning::Broken) if self.made_by_schedules.contains(name.text) => Err(Stop::new(
                Code::UnsupportedDirective,
                name.span,
                format!(
                    "`{}` is made by a directive, and only directives of the same schedule can use it; this statement is skipped",
                    name.text
                ),
            )),
            Some(Meaning::Broken | Meaning::Bordered(..)) => Err(Stop::Uses(name.text.to_owned())),
            Some(Meaning::Declared { .. }) => Err(Stop::new(
                Code::UndefinedName,
                name.span,
                format!("`{}` is declared, but has no definition yet", name.text),
            )),
            Some(other) => Err(Stop::new(
                Code::Type,
                name.span,
                format!("expected a func, but `{}` is {}", name.text, other.noun()),
            )),
            None => {
                Err(self.undefined(name, &format!("; define it, as in `{}(x, y) = ...`", name.text), &[]))
            }
        }
    }
}

/// The numbers of `{{0, 3}, {0, 4}}`.
pub(super) fn flattened(node: Node<'_>) -> Vec<Node<'_>> {
    if let Kind::List(items) = node.kind() { items.flat_map(flattened).collect() } else { vec![node] }
}
