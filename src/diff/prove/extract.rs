//! Turns a program into a [`Nest`].

use std::rc::Rc;

use itertools::Itertools;

use super::cases::{Calculator, Cases, NoFormula, Splittable, always};
use super::nest::*;
use super::params::Params;
use crate::diff::operation::{Arithmetic, Operation};
use crate::diff::outcome::{AFTER, Obstacle};
use crate::diff::pair::ProgramPair;
use crate::diff::program::{Action, BufferId, Operand, Origin, Program, Register, Requirement, Statement};
use crate::diff::scalar::Scalar;
use crate::solve::{Conjunction, Fact, Linear, Unknown, Workspace, with_stack};
use crate::text::Span;

#[derive(Clone)]
pub(super) enum Held {
    Formula(Rc<Cases>),
    Data(NodeId),
}

pub(super) enum Interrupt {
    Split { variable: usize, divisor: Box<Linear> },
    Obstacle(Obstacle),
}

impl From<Unknown> for Interrupt {
    fn from(why: Unknown) -> Interrupt {
        Interrupt::Obstacle(why.into())
    }
}

pub(super) type Extracted<T> = Result<T, Interrupt>;

#[derive(Clone, Default)]
pub(super) struct BufferState {
    /// `None` until it is allocated, and after it is freed.
    sizes: Option<Vec<Linear>>,
    /// Where it is allocated, and under how many branches on data.
    scope: ScopeId,
    branches: usize,
    is_written: bool,
}

pub(super) struct Extractor<'e, 'w> {
    pair: &'e ProgramPair<'e>,
    program: &'e Program,
    pub(super) space: &'e mut Workspace<'w>,
    pub(super) params: &'e mut Params,
    excluded: &'e [Conjunction],
    pub(super) nest: Nest,
    pub(super) registers: Vec<Option<Held>>,
    pub(super) buffers: Vec<BufferState>,
    pub(super) scope: ScopeId,
    pub(super) loops: Vec<Splittable>,
    /// The conditions of the open branches on data, and whether each holds.
    branches: Vec<(NodeId, bool)>,
    pub(super) site: Span,
}

/// The nest need not be right at the excluded params.
pub(super) fn extract(
    pair: &ProgramPair,
    side: usize,
    space: &mut Workspace,
    params: &mut Params,
    excluded: &[Conjunction],
) -> Result<Nest, Obstacle> {
    let program = pair.sides[side];
    let mut buffers = vec![BufferState::default(); program.buffers.len()];
    for (state, buffer) in buffers.iter_mut().zip(&program.buffers) {
        state.sizes = match &buffer.origin {
            Origin::Argument(position) => Some(params.shapes[*position].clone()),
            Origin::Named(_, shape) => {
                Some(shape.iter().map(|size| Linear::constant((*size).into())).collect())
            }
            Origin::Local => None,
        };
    }
    let nest = Nest {
        side,
        scopes: vec![Scope::default()],
        nodes: Vec::new(),
        origins: program.buffers.iter().map(|buffer| buffer.origin.clone()).collect(),
        sizes: Vec::new(),
        branches_on_data: false,
    };
    let (registers, loops, branches) = (vec![None; program.registers], Vec::new(), Vec::new());
    let mut extractor = Extractor {
        pair,
        program,
        space,
        params,
        excluded,
        nest,
        registers,
        buffers,
        scope: ROOT,
        loops,
        branches,
        site: Span::default(),
    };
    match extractor.block(&program.body) {
        Ok(()) => {
            let sizes =
                extractor.buffers.into_iter().map(|state| state.sizes.filter(|_| state.scope == ROOT));
            Ok(Nest { sizes: sizes.collect(), ..extractor.nest })
        }
        Err(Interrupt::Obstacle(obstacle)) => Err(obstacle),
        Err(Interrupt::Split { .. }) => Err(Unknown::Symbolic.into()),
    }
}

impl<'w> Extractor<'_, 'w> {
    pub(super) fn obstacle(&self, what: &str) -> Interrupt {
        Interrupt::Obstacle(Obstacle::at(self.nest.side, self.site, what))
    }

    fn calculator(&mut self) -> Calculator<'_, 'w> {
        Calculator {
            space: self.space,
            domain: &self.nest.scopes[self.scope].domain,
            loops: &self.loops,
            excluded: self.excluded,
        }
    }

    fn node(&mut self, node: Node) -> NodeId {
        self.nest.nodes.push(node);
        self.nest.nodes.len() - 1
    }

    fn push(&mut self, item: Item) {
        self.nest.scopes[self.scope].items.push(item);
    }

    fn formula(&self, operand: Operand) -> Option<Rc<Cases>> {
        match operand {
            Operand::Constant(number) => Some(Rc::new(always(Linear::constant(number.into())))),
            Operand::Register(register) => match &self.registers[register] {
                Some(Held::Formula(cases)) => Some(cases.clone()),
                _ => None,
            },
            Operand::Poison => None,
        }
    }

    /// The formulas of some operands, for each case of theirs.
    pub(super) fn formulas(&mut self, operands: &[Operand]) -> Extracted<Vec<(Conjunction, Vec<Linear>)>> {
        let all: Option<Vec<_>> = operands.iter().map(|operand| self.formula(*operand)).collect();
        let all =
            all.ok_or_else(|| self.obstacle("an index or a bound depends on data, or is not affine"))?;
        Ok(self.calculator().combinations(&all.iter().map(|cases| &**cases).collect_vec())?)
    }

    fn cases_node(&mut self, mut cases: Vec<(Conjunction, NodeId)>) -> NodeId {
        if cases.len() == 1 { cases.swap_remove(0).1 } else { self.node(Node::Cases(cases)) }
    }

    fn data(&mut self, operand: Operand, element: Scalar) -> NodeId {
        match (operand, self.formula(operand)) {
            (Operand::Constant(number), _) if !element.is_integer() => self.node(Node::Constant(number)),
            (_, Some(cases)) => {
                let cases = cases
                    .iter()
                    .map(|(set, it)| (set.clone(), self.node(Node::Integer(it.clone()))))
                    .collect();
                self.cases_node(cases)
            }
            (Operand::Register(register), _) if let Some(Held::Data(node)) = self.registers[register] => node,
            _ => self.node(Node::Poison),
        }
    }

    /// Does the work in a new scope, unless that has no instance.
    pub(super) fn within(
        &mut self,
        scope: Scope,
        work: impl FnOnce(&mut Self) -> Extracted<()>,
    ) -> Extracted<Option<ScopeId>> {
        let outer = &self.nest.scopes[self.scope];
        let (parent, depth) =
            (Some((self.scope, outer.items.len())), outer.depth + usize::from(scope.is_loop));
        let domain = self.space.meet(&outer.domain, &scope.facts)?;
        let Some(domain) = self.space.inhabited(domain)? else { return Ok(None) };
        let (id, outer) = (self.nest.scopes.len(), self.scope);
        self.nest.scopes.push(Scope { parent, depth, domain, ..scope });
        self.scope = id;
        let done = with_stack(|| work(self));
        self.scope = outer;
        done.map(|()| self.push(Item::Scope(id))).map(|()| Some(id))
    }

    fn where_holds(
        &mut self,
        facts: Conjunction,
        work: impl FnOnce(&mut Self) -> Extracted<()>,
    ) -> Extracted<()> {
        if facts.facts().is_empty() {
            work(self)
        } else {
            let scope = self.within(Scope { facts, ..Scope::default() }, work)?;
            scope.map_or(Ok(()), |scope| self.shorten(scope))
        }
    }

    pub(super) fn hazard(
        &mut self,
        set: &Conjunction,
        facts: impl IntoIterator<Item = Fact>,
        kind: HazardKind,
    ) -> Extracted<()> {
        if let Some(set) = self.space.and(set, facts)? {
            self.push(Item::Hazard(Hazard {
                set,
                site: self.site,
                kind,
                is_certain: self.branches.is_empty(),
            }));
        }
        Ok(())
    }

    fn check_bounds(
        &mut self,
        set: &Conjunction,
        name: &str,
        at: &[Linear],
        sizes: &[Linear],
    ) -> Extracted<()> {
        for (index, size) in at.iter().zip(sizes) {
            for outside in [Fact::at_most(index, -1)?, Fact::at_least(&index.minus(size)?, 0)?] {
                let kind =
                    HazardKind::OutOfBounds { name: name.to_owned(), at: at.to_vec(), sizes: sizes.to_vec() };
                self.hazard(set, [outside], kind)?;
            }
        }
        Ok(())
    }

    fn check_access(&mut self, set: &Conjunction, buffer: BufferId, at: &[Linear]) -> Extracted<()> {
        let sizes = self.buffers[buffer]
            .sizes
            .clone()
            .ok_or_else(|| self.obstacle("a buffer is used after it is freed"))?;
        self.check_bounds(set, &self.program.buffers[buffer].name, at, &sizes)
    }

    pub(super) fn block(&mut self, body: &[Statement]) -> Extracted<()> {
        for statement in body {
            self.site = statement.site;
            self.space.spend(20)?;
            match &statement.action {
                Action::Compute { to, operation, operands } => {
                    self.registers[*to] = Some(self.compute(*to, operation, operands)?)
                }
                Action::Size { to, argument, dim } => {
                    self.registers[*to] =
                        Some(Held::Formula(Rc::new(always(self.params.shapes[*argument][*dim].clone()))));
                }
                Action::Load { to, buffer, at } => self.registers[*to] = Some(self.load(*buffer, at)?),
                Action::Store { value, buffer, at } => self.store(*value, *buffer, at)?,
                Action::Allocate { buffer, sizes } => self.allocate(*buffer, sizes)?,
                Action::Free(buffer) => {
                    let state = &mut self.buffers[*buffer];
                    if state.sizes.take().is_none()
                        || (state.scope, state.branches) != (self.scope, self.branches.len())
                    {
                        return Err(
                            self.obstacle("a buffer is not freed once, in the block that allocates it")
                        );
                    }
                }
                Action::Require(requirement) => self.require(requirement)?,
                Action::Loop { variable, lower, upper, step, is_parallel, body } => {
                    for (set, bounds) in self.formulas(&[*lower, *upper, *step])? {
                        self.site = statement.site;
                        self.where_holds(set, |this| this.read_loop(*variable, &bounds, *is_parallel, body))?;
                    }
                }
                Action::If { condition, then, otherwise } => self.branch(*condition, [then, otherwise])?,
                Action::Graph(_) => {
                    return Err(self
                        .obstacle("`cf` branches and `scf.while` are followed only at small static sizes"));
                }
                Action::Bind(_) => {
                    return Err(self.obstacle("a choice of buffers is followed only at small static sizes"));
                }
            }
        }
        Ok(())
    }

    fn compute(&mut self, to: Register, operation: &Operation, operands: &[Operand]) -> Extracted<Held> {
        // Other integers are data, whose overflow is meant. A number that is cut short keeps its low bits.
        let is_index = (operation.from == Scalar::Index && operation.to.is_integer())
            || (self.pair.steering[self.nest.side].has_register(to)
                && operation.from.is_integer()
                && operation.to.is_integer());
        let formulas: Option<Vec<_>> = operands.iter().map(|operand| self.formula(*operand)).collect();
        if let Some(formulas) = formulas.filter(|_| is_index && operation.function != Arithmetic::Unknown) {
            match self.calculator().apply(operation, &formulas.iter().map(|cases| &**cases).collect_vec()) {
                Ok(cases) if cases.is_empty() => return Err(Unknown::Unconfirmed.into()),
                Ok(cases) => return Ok(Held::Formula(Rc::new(cases))),
                Err(NoFormula::Split { variable, divisor }) => {
                    return Err(Interrupt::Split { variable, divisor });
                }
                Err(NoFormula::Unknown(why)) => return Err(why.into()),
                Err(NoFormula::Never) => {}
            }
        }
        let may_trap = operation.is_integer_division()
            && operands.last().and_then(|it| it.constant()).is_none_or(|it| it == 0 || it == -1);
        if may_trap && self.nest.side == AFTER {
            self.hazard(
                &Conjunction::default(),
                [],
                HazardKind::Unmodelled("a divisor is not constant, and may be zero"),
            )?;
        }
        let is_select = operation.function == Arithmetic::Select;
        if let (true, &[condition, a, b]) = (is_select, operands)
            && let Some(cases) =
                self.formula(condition).filter(|cases| cases.iter().all(|(_, it)| it.as_constant().is_some()))
        {
            let [a, b] = [a, b].map(|choice| self.data(choice, operation.to));
            let cases = cases.iter().map(|(set, value)| (set.clone(), if value.is_zero() { b } else { a }));
            return Ok(Held::Data(self.cases_node(cases.collect())));
        }
        let type_of = |at| if is_select && at == 0 { Scalar::BOOL } else { operation.from };
        let operands =
            operands.iter().enumerate().map(|(at, operand)| self.data(*operand, type_of(at))).collect();
        Ok(Held::Data(self.node(Node::Apply {
            operation: operation.clone(),
            operands,
            scope: self.scope,
            site: self.site,
        })))
    }

    fn read(&mut self, buffer: BufferId, at: Vec<Linear>) -> NodeId {
        let position = self.nest.scopes[self.scope].items.len();
        let node = self.node(Node::Read { buffer, at, scope: self.scope, position, site: self.site });
        self.push(Item::Read(node));
        node
    }

    fn load(&mut self, buffer: BufferId, operands: &[Operand]) -> Extracted<Held> {
        let own = &self.program.buffers[buffer];
        let is_unchanged = !own.may_change || (!self.buffers[buffer].is_written && self.loops.is_empty());
        let mut cases = Vec::new();
        for (set, at) in self.formulas(operands)? {
            self.check_access(&set, buffer, &at)?;
            if let (Origin::Argument(argument), true) = (&own.origin, is_unchanged && set.facts().is_empty())
                && self.pair.steers[*argument]
                && let Some(at) = at.iter().map(Linear::as_constant).collect()
            {
                let param = self.params.of_element(self.space, *argument, at, own.element)?;
                return Ok(Held::Formula(Rc::new(always(param))));
            }
            cases.push((set, self.read(buffer, at)));
        }
        Ok(Held::Data(self.cases_node(cases)))
    }

    fn store(&mut self, value: Operand, buffer: BufferId, operands: &[Operand]) -> Extracted<()> {
        let element = self.program.buffers[buffer].element;
        let value = self.data(value, element);
        self.buffers[buffer].is_written = true;
        for (set, at) in self.formulas(operands)? {
            self.check_access(&set, buffer, &at)?;
            self.where_holds(set, |this| {
                // Under a branch on data, the element keeps its old value where the branch is not taken.
                let mut value = value;
                for depth in (this.buffers[buffer].branches..this.branches.len()).rev() {
                    let (condition, holds) = this.branches[depth];
                    let old = this.read(buffer, at.clone());
                    let operands =
                        if holds { vec![condition, value, old] } else { vec![condition, old, value] };
                    let operation = Operation::new(Arithmetic::Select, element, element);
                    value =
                        this.node(Node::Apply { operation, operands, scope: this.scope, site: this.site });
                }
                this.push(Item::Write(Write { buffer, at: Some(at), value, site: this.site }));
                Ok(())
            })?;
        }
        Ok(())
    }

    fn allocate(&mut self, buffer: BufferId, sizes: &[Operand]) -> Extracted<()> {
        let cases = self.formulas(sizes)?.into_iter().exactly_one();
        let (set, sizes) = cases.map_err(|_| self.obstacle("a buffer's size is chosen by a condition"))?;
        for size in &sizes {
            self.hazard(&set, [Fact::at_most(size, -1)?], HazardKind::Breach)?;
        }
        self.buffers[buffer] = BufferState {
            sizes: Some(sizes),
            scope: self.scope,
            branches: self.branches.len(),
            is_written: true,
        };
        let value = self.node(Node::Poison);
        self.push(Item::Write(Write { buffer, at: None, value, site: self.site }));
        Ok(())
    }

    fn require(&mut self, requirement: &Requirement) -> Extracted<()> {
        for (set, values) in self.formulas(&requirement.operands())? {
            let breaches = match (requirement, &values[..]) {
                (Requirement::InView { name, at, .. }, _) => {
                    self.check_bounds(&set, name, &values[..at.len()], &values[at.len()..])?;
                    continue;
                }
                (Requirement::SameSize(..), [a, b]) => {
                    vec![Fact::at_least(&a.minus(b)?, 1)?, Fact::at_most(&a.minus(b)?, -1)?]
                }
                (Requirement::Positive(_), _) => vec![Fact::at_most(&values[0], 0)?],
                _ => vec![Fact::equal(&values[0], 0)?],
            };
            breaches.into_iter().try_for_each(|breach| self.hazard(&set, [breach], HazardKind::Breach))?;
        }
        Ok(())
    }

    fn branch(&mut self, condition: Operand, bodies: [&[Statement]; 2]) -> Extracted<()> {
        if let Some(cases) = self.formula(condition) {
            for ((set, value), (body, fact)) in
                cases.iter().cartesian_product(bodies.into_iter().zip([-1, 0]))
            {
                if let Some(facts) =
                    self.space.and(set, [Fact::equal(value, fact)?])?.filter(|_| !body.is_empty())
                {
                    self.where_holds(facts, |this| this.block(body))?;
                }
            }
            return Ok(());
        }
        let condition = self.data(condition, Scalar::BOOL);
        self.nest.branches_on_data = true;
        bodies.into_iter().zip([true, false]).try_for_each(|(body, holds)| {
            self.branches.push((condition, holds));
            let done = self.block(body);
            self.branches.pop();
            done
        })
    }
}
