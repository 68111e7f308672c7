//! Reads the statements that define things: inputs, reduction domains, funcs, named expressions and outputs.

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Item, Location, Meaning, Program, Report, Symbol, builtins, directives, operand};
use crate::affine::{self, Expr, counted};
use crate::schedule::{
    self, Buffer, Extent, Finding, FuncId, Input, MAX_DIMENSIONS, Pipeline, Place, StageId, Type, Value,
};
use crate::semantics::diagnostic::{Code, Diagnostic};
use crate::semantics::literal::{Stop, at};
use crate::semantics::spelling::{closest, suggesting};
use crate::syntax::affine_file::{AssignOp, BinaryOp, Form, Kind, Name, Node, Nodes, Statement};
use crate::text::Span;

pub(super) type Read<T = ()> = Result<T, Stop>;

pub(super) struct Reader<'a> {
    pub(super) items: &'a [Item],
    param: &'a dyn Fn(&str) -> Option<Expr>,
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

    pub(super) fn read_definitions(&mut self) {
        let (items, mut schedules) = (self.items, 0);
        for (item, Item { unit, .. }) in items.iter().enumerate() {
            (self.item, self.variables) = (item, None);
            self.resolves_sizes = matches!(unit.form(), Form::Input | Form::Output);
            let result = match unit.statement() {
                Statement::Param(params) | Statement::Import { names: params, .. } => {
                    params.for_each(|own| {
                        self.declare(
                            own.name,
                            (self.param)(own.name.text).map_or(Meaning::Broken, Meaning::Size),
                        )
                    });
                    Ok(())
                }
                Statement::Input { name, shape, element } => {
                    self.define(name, |reader| reader.input(name, shape, element))
                }
                Statement::Rdom { name, bounds } => self.define(name, |reader| reader.rdom(name, bounds)),
                Statement::Output { name, shape } => self.output(name, shape),
                Statement::Define { target, op, value } => self.assignment(target, op, value),
                Statement::Chain(chain) => self.definition_chain(chain),
                Statement::OpenSchedule(name) => {
                    schedules += usize::from(name.text != "default");
                    if name.text != "default" {
                        self.declare(name, Meaning::Schedule(schedules));
                    }
                    Ok(())
                }
                Statement::Declare { ty, types, declarators } => self.declaration(ty, types, declarators),
                Statement::Foreign { declares } => self.skip(declares),
                Statement::OpenScope => {
                    self.note_struct();
                    Ok(())
                }
                Statement::Broken { form: Form::Chain | Form::Assume, .. } => Ok(()),
                Statement::Broken { names, .. } => {
                    names.for_each(|name| self.spoil(name.as_name()));
                    Err(Stop::Uses(String::new()))
                }
                _ => Ok(()),
            };
            if let Err(stop) = result {
                self.stopped(stop);
                self.doubt_mentions();
            }
        }
        self.resolves_sizes = false;
        self.apply_constraints();
    }

    pub(super) fn stopped(&mut self, stop: Stop) {
        if let Stop::Mistake(diagnostic) = stop {
            self.program.report(self.item, *diagnostic);
        }
    }

    /// What a statement that was not understood mentions may have been read by it.
    fn doubt_mentions(&mut self) {
        for word in self.affected_words() {
            if let Some(&Meaning::Buffer(buffer)) = self.meaning(word.text) {
                self.pipeline.doubt(buffer);
            }
        }
    }

    /// The statement that should have defined or updated the name was not understood.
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

    fn declare(&mut self, name: Name<'_>, meaning: Meaning) {
        let Some(earlier) = self.program.symbol(name.text) else { return self.bind(name, meaning) };
        let message = format!("`{}` is already defined: give this one another name", name.text);
        let related = Some((earlier.location, "first defined here".to_owned()));
        let diagnostic = Diagnostic::new(Code::DuplicateName, name.span, message);
        self.program.reports.push(Report { item: self.item, diagnostic, related, changes: Vec::new() });
    }

    fn define(&mut self, name: Name<'_>, read: impl FnOnce(&mut Self) -> Read<Meaning>) -> Read {
        let meaning = read(self);
        self.declare(name, meaning.as_ref().map_or(Meaning::Broken, Meaning::clone));
        meaning.map(drop)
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

    fn input(
        &mut self,
        name: Name<'_>,
        shape: Option<Nodes<'_>>,
        element: Option<Name<'_>>,
    ) -> Read<Meaning> {
        let shape = shape.map(|shape| self.shape(shape)).transpose()?;
        let element = element.map_or(Ok(Type::INDEX), super::arguments::element_type)?;
        let input =
            Input { name: name.text.into(), dimensions: shape.as_ref().map(Vec::len), shape, element };
        Ok(Meaning::Buffer(Buffer::Input(self.pipeline.add_input(input))))
    }

    pub(super) fn shape(&mut self, shape: Nodes<'_>) -> Read<Vec<Extent>> {
        if let Some(extra) = shape.get(MAX_DIMENSIONS) {
            return Err(at(extra.span())(affine::Error::Limit { what: "dimensions", most: MAX_DIMENSIONS }));
        }
        let extent = |node: Node<'_>| {
            let (min, end) = match node.kind() {
                Kind::Range(Some(min), Some(end)) => (self.size(min)?, self.size(end)?),
                Kind::Range(..) => {
                    return Err(Stop::new(Code::Type, node.span(), "a buffer's range needs both its ends"));
                }
                _ => (Expr::Const(0), self.size(node)?),
            };
            match end.minus(&min).map_err(at(node.span()))? {
                Expr::Const(extent @ ..=0) => Err(Stop::new(
                    Code::Precondition,
                    node.span(),
                    format!("this extent is {extent}, but has to be at least 1"),
                )),
                extent => Ok(Extent { min, extent }),
            }
        };
        shape.map(extent).collect()
    }

    pub(super) fn rdom(&mut self, name: Name<'_>, bounds: Nodes<'_>) -> Read<Meaning> {
        let whole = bounds.get(0).filter(|_| bounds.len() == 1).and_then(|only| self.buffer(only));
        let bounds: Vec<Node<'_>> =
            bounds.flat_map(flattened).filter(|own| !matches!(own.kind(), Kind::Str)).collect();
        let extents: Vec<Extent> = match whole
            .and_then(|buffer| Some((buffer, self.pipeline.dimensions(buffer)?)))
        {
            Some((buffer, dimensions)) => {
                (0..dimensions).map(|dimension| self.pipeline.unsized_extent(buffer, dimension)).collect()
            }
            None if bounds.is_empty() || bounds.len() % 2 == 1 || bounds.len() > 2 * MAX_DIMENSIONS => {
                let message = format!(
                    "a reduction domain takes a minimum and an extent for each of 1 to {MAX_DIMENSIONS} dimensions, as in `rdom {}(0, 3)`",
                    name.text
                );
                return Err(Stop::new(Code::Arity, name.span, message));
            }
            None => bounds
                .into_iter()
                .tuples()
                .map(|(min, extent)| Ok(Extent { min: self.size(min)?, extent: self.size(extent)? }))
                .collect::<Read<_>>()?,
        };
        if let Some(extent) =
            extents.iter().filter_map(|own| own.extent.as_const()).find(|extent| *extent < 0)
        {
            let message = format!(
                "an extent of `{}` is {extent}; the numbers are pairs of a minimum and an extent",
                name.text
            );
            return Err(Stop::new(Code::Precondition, name.span, message));
        }
        Ok(Meaning::Rdom(self.pipeline.add_rdom(name.text, extents)))
    }

    fn output(&mut self, name: Name<'_>, shape: Option<Nodes<'_>>) -> Read {
        let func = self.func(name)?;
        let shape = shape.map(|shape| self.shape(shape)).transpose()?;
        let own = &self.pipeline.funcs[func];
        if own.shape.is_some() {
            return Err(Stop::new(
                Code::DuplicateName,
                name.span,
                format!("`{}` already has a shape: remove one of them", name.text),
            ));
        }
        if let Some(shape) = shape.as_ref().filter(|shape| shape.len() != own.arguments.len()) {
            let (has, given) = (counted(own.arguments.len(), "dimension"), counted(shape.len(), "size"));
            return Err(Stop::new(
                Code::Arity,
                name.span,
                format!("`{}` has {has}, but this gives {given}", name.text),
            ));
        }
        self.pipeline.want(func, shape);
        Ok(())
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

    fn assignment(&mut self, target: Node<'_>, op: AssignOp, value: Node<'_>) -> Read {
        let (name, result) = match target.kind() {
            Kind::Call { name, arguments, .. } => (name, self.definition(target, name, arguments, op, value)),
            Kind::Name(name) => (name, self.named(name, op, value)),
            _ => {
                let head = self.items[self.item].unit.words().next();
                head.into_iter().for_each(|head| self.spoil(head));
                return Err(self.skipped());
            }
        };
        result.inspect_err(|_| self.spoil(name))
    }

    /// `e = value`, which may also be `g = repeat_edge(src)` or another name for a func.
    pub(super) fn named(&mut self, name: Name<'_>, op: AssignOp, value: Node<'_>) -> Read {
        let is_pasted = |symbol: &Symbol| self.items[symbol.location.item].unit.form() == Form::Declare;
        let earlier =
            self.program.symbol(name.text).filter(|symbol| !is_pasted(symbol)).map(|symbol| &symbol.meaning);
        if earlier.is_some_and(|meaning| !matches!(meaning, Meaning::Values(_) | Meaning::Broken)) {
            self.declare(name, Meaning::Broken);
            return Ok(());
        }
        let meaning = if self.is_directive_chain(value) {
            self.made_by_schedules.insert(name.text.into());
            Meaning::Broken
        } else if let Some(bordered) = self.bordered(name.text, value)? {
            bordered
        } else if let Some(buffer) = self.buffer(value) {
            Meaning::Buffer(buffer)
        } else {
            let mut values = self.values(value)?;
            if op != AssignOp::Set {
                let old = self.name(name)?;
                values = self.combined(op, old, values, value.span())?;
            }
            match &values[..] {
                [only]
                    if let Some(size) = only.as_size()
                        && matches!(self.meaning(name.text), Some(Meaning::Size(_))) =>
                {
                    Meaning::Size(size)
                }
                _ => Meaning::Values(values),
            }
        };
        self.bind(name, meaning);
        Ok(())
    }

    /// Whether it is a chain such as `f.in(g)`, whose result has a meaning only once the schedules are read.
    pub(super) fn is_directive_chain(&self, node: Node<'_>) -> bool {
        let (head, links) = node.chain();
        let is_schedulable =
            |name: Name<'_>| self.buffer(head).is_some() || self.made_by_schedules.contains(name.text);
        head.name().is_some_and(is_schedulable)
            && links.first().is_some_and(|link| directives::find(link.name.text).is_some())
    }

    fn combined(&mut self, op: AssignOp, old: Vec<Value>, new: Vec<Value>, span: Span) -> Read<Vec<Value>> {
        let operator = match op {
            AssignOp::Set => return Ok(new),
            AssignOp::Add => BinaryOp::Add,
            AssignOp::Sub => BinaryOp::Sub,
            AssignOp::Mul => BinaryOp::Mul,
            AssignOp::Div => BinaryOp::Div,
        };
        if old.len() != new.len() {
            return Err(Stop::new(
                Code::Arity,
                span,
                format!("this has {}, but what it updates has {}", counted(new.len(), "value"), old.len()),
            ));
        }
        old.into_iter()
            .zip(new)
            .map(|(old, new)| {
                let (old, new) = (self.of_value(old, span), self.of_value(new, span));
                self.binary(operator, &old, &new, span)
            })
            .collect()
    }

    fn definition(
        &mut self,
        target: Node<'_>,
        name: Name<'_>,
        arguments: Nodes<'_>,
        op: AssignOp,
        value: Node<'_>,
    ) -> Read {
        let is_output = matches!(self.meaning(name.text), Some(Meaning::Declared { is_output: true }));
        let mut func = match self.meaning(name.text) {
            None | Some(Meaning::Declared { .. }) => None,
            Some(Meaning::Buffer(Buffer::Func(func))) => Some(*func),
            Some(Meaning::Broken) => return Err(Stop::Uses(name.text.to_owned())),
            Some(other) => {
                let message =
                    format!("`{}` is already {}: give this func another name", name.text, other.noun());
                return Err(Stop::new(Code::DuplicateName, name.span, message));
            }
        };
        let is_variable = |own: &Name<'_>| {
            matches!(
                self.meaning(own.text),
                None | Some(Meaning::Buffer(_) | Meaning::Declared { .. } | Meaning::Schedule(_))
            )
        };
        let written = arguments.filter_map(Node::name).filter(is_variable).map(|own| own.text.into());
        self.variables =
            Some(func.map_or_else(|| written.collect(), |func| self.pipeline.funcs[func].arguments.clone()));
        let left: Vec<Value> = arguments.map(|argument| self.value(argument)).try_collect()?;
        let location = Location { item: self.item, span: target.span() };
        let mut right = None;
        if func.is_none() {
            let values = self.values(value).map_err(|stop| recursion(name, value).unwrap_or(stop))?;
            let (first_left, first_values) = if op == AssignOp::Set {
                (left.clone(), values.clone())
            } else {
                let multiplies = matches!(op, AssignOp::Mul | AssignOp::Div);
                builtins::base_case(multiplies, &left, values.iter().map(Value::ty))
                    .map_err(at(target.span()))?
            };
            let id = self
                .pipeline
                .define(name.text, first_left, first_values)
                .map_err(|finding| self.refusal(&finding, target.span()))?;
            self.loop_kinds
                .extend(self.pipeline.funcs[id].arguments.iter().map(|argument| (argument.clone(), false)));
            self.program.definitions.insert(StageId { func: id, stage: 0 }, location);
            self.bind(name, Meaning::Buffer(Buffer::Func(id)));
            if is_output {
                self.pipeline.want(id, None);
            }
            (func, right) = ((op != AssignOp::Set).then_some(id), Some(values));
        }
        let Some(func) = func else { return Ok(()) };
        let right = right.map_or_else(|| self.values(value), Ok)?;
        let old = if op == AssignOp::Set {
            Vec::new()
        } else {
            self.read(Buffer::Func(func), left.clone(), target.span())?
        };
        let values = self.combined(op, old, right, value.span())?;
        for (new, ty) in values.iter().zip(self.pipeline.types(func)) {
            let new = self.of_value(new.clone(), value.span());
            // The loops and the boxes do not depend on it, so they are still checked.
            if let Err(stop) = self.made_at(value.span(), |_, _| builtins::coerce(&new, ty)) {
                self.stopped(stop);
            }
        }
        let stage = self
            .pipeline
            .update(func, left, values)
            .map_err(|finding| self.refusal(&finding, target.span()))?;
        self.program.definitions.insert(stage, location);
        Ok(())
    }

    /// A read in a named expression lies in another statement, so a finding about it goes to `whole`.
    pub(super) fn refusal(&self, finding: &Finding, whole: Span) -> Stop {
        let read = if let Place::Read(tag) = finding.place { self.program.tags.get(tag) } else { None };
        let span = read.filter(|read| read.item == self.item).map_or(whole, |read| read.span);
        Stop::new(operand::code_of(finding.kind), span, finding.message.clone())
    }

    /// `r.where(...)`, and what C++ says about the shape of a buffer. Directives are read later.
    fn definition_chain(&mut self, chain: Node<'_>) -> Read {
        let (head, links) = chain.chain();
        match head.name().and_then(|head| self.meaning(head.text)) {
            Some(&Meaning::Rdom(rdom)) => links.iter().try_for_each(|link| {
                let (Some(condition), "where", 1) = (link.arguments.get(0), link.name.text, link.arguments.len()) else {
                    return Err(Stop::new(Code::Type, link.span, "a reduction domain has one method: `where(condition)`"));
                };
                let condition = self.value(condition).inspect_err(|_| self.bind(head.as_name(), Meaning::Broken))?;
                let message = "an update has already used this domain, so it cannot change; move the `where` above that update";
                self.pipeline.restrict(rdom, condition).then_some(()).ok_or_else(|| Stop::new(Code::BadDefinition, link.span, message))
            }),
            Some(&Meaning::Buffer(buffer)) => self.constrain(buffer, &links),
            _ => Ok(()),
        }
    }
}

/// The numbers of `{{0, 3}, {0, 4}}`.
pub(super) fn flattened(node: Node<'_>) -> Vec<Node<'_>> {
    if let Kind::List(items) = node.kind() { items.flat_map(flattened).collect() } else { vec![node] }
}

fn recursion(name: Name<'_>, value: Node<'_>) -> Option<Stop> {
    let read = value
        .descendants()
        .find(|node| matches!(node.kind(), Kind::Call { name: own, .. } if own.text == name.text))?;
    let message = format!(
        "the first definition of `{0}` cannot read `{0}`; start from a plain value, and read it in an update",
        name.text
    );
    Some(Stop::new(Code::BadDefinition, read.span(), message))
}

impl Meaning {
    pub(crate) fn noun(&self) -> &'static str {
        match self {
            Meaning::Size(_) => "a size",
            Meaning::Buffer(Buffer::Input(_)) => "an input",
            Meaning::Buffer(Buffer::Func(_)) | Meaning::Bordered(..) => "a func",
            Meaning::Rdom(_) => "a reduction domain",
            Meaning::Values(_) => "a named expression",
            Meaning::Schedule(_) => "a schedule",
            Meaning::Declared { .. } | Meaning::Broken => "a name without a definition",
        }
    }
}
