//! The variables that a body's expressions are over, and their names.
//!
//! An induction variable is a dim, any other leaf is a symbol, and the position of either is the value's number: if
//! `%i` is the body's sixth value, it is `d5`. Hidden variables are numbered after the last value.

use std::cell::{OnceCell, RefCell};
use std::rc::Rc;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::kernel::Kernels;
use super::numbering::{Numbering, number_of};
use crate::affine::{Constraint, Expr, Range};
use crate::syntax::mlir_file::{
    Body, CountedLoop, Definition, FlowGraph, GpuQuantity, Kind, RegionRef, ValueId,
};

/// A variable that no value of the program has to stand for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Hidden {
    Size(ValueId, usize),
    Stride(ValueId, usize),
    Offset(ValueId),
    /// One index of the element that a question is about.
    Position(usize),
    /// The index along one dim of a Triton tensor, in `0..size`.
    Coordinate {
        dim: u8,
        size: i64,
    },
    /// An element of such a tensor. For each of its dims, the dim whose coordinate is the subscript, or `None` for 0.
    Element(ValueId, [Option<Option<u8>>; MAX_COORDINATES]),
}

pub(super) const MAX_COORDINATES: usize = 6;
const COORDINATES: [&str; MAX_COORDINATES] = ["i", "j", "k", "l", "m", "n"];

pub(crate) struct Variables<'b, 'a> {
    body: &'b Body<'a>,
    /// Each with the first value that turned out to hold it.
    hidden: Vec<(Hidden, Option<ValueId>)>,
    hidden_numbers: FxHashMap<Hidden, usize>,
    kernels: OnceCell<Kernels>,
    flow_graphs: RefCell<FxHashMap<RegionRef, Option<Rc<FlowGraph>>>>,
}

impl<'b, 'a> Variables<'b, 'a> {
    pub(super) fn new(body: &'b Body<'a>) -> Self {
        Variables {
            body,
            hidden: Vec::new(),
            hidden_numbers: FxHashMap::default(),
            kernels: OnceCell::new(),
            flow_graphs: RefCell::default(),
        }
    }

    pub(super) fn flow_graph(&self, region: RegionRef) -> Option<Rc<FlowGraph>> {
        self.flow_graphs
            .borrow_mut()
            .entry(region)
            .or_insert_with(|| FlowGraph::new(self.body, region).map(Rc::new))
            .clone()
    }

    /// The loop of branches whose variable a value is.
    pub(super) fn counted_loop(&self, value: ValueId) -> Option<CountedLoop> {
        let Definition::Argument { block, .. } = self.body.value(value).definition else { return None };
        let graph =
            (!self.body.is_entry(block)).then(|| self.flow_graph(self.body.block(block).region))??;
        graph.counted_loop(block).filter(|own| own.variable == value)
    }

    pub(super) fn kernels(&self) -> &Kernels {
        self.kernels.get_or_init(|| Kernels::new(self.body))
    }

    /// The variable that stands for the value itself.
    pub(crate) fn leaf(&self, value: ValueId) -> Expr {
        let is_counted = match self.body.defining_op(value).map(|op| self.body.kind(op)) {
            Some(Kind::Processor { .. }) => self.kernels().is_counted_id(value),
            Some(kind) => kind == Kind::LoopIndex,
            None => self.is_induction_variable(value),
        };
        if is_counted { Expr::dim(value.number()) } else { Expr::symbol(value.number()) }
    }

    pub(crate) fn is_induction_variable(&self, value: ValueId) -> bool {
        let Definition::Argument { block, position } = self.body.value(value).definition else {
            return false;
        };
        let op = self.body.region(self.body.block(block).region).op;
        if !self.body.is_entry(block) {
            return self.counted_loop(value).is_some();
        }
        match self.body.kind(op) {
            Kind::AffineFor | Kind::For => position == 0,
            Kind::AffineParallel | Kind::Parallel => true,
            Kind::Launch => matches!(self.body.launch_quantity(value), Some(GpuQuantity::Id(_))),
            Kind::Forall => position + self.body.results(op).len() < self.body.arguments(block).len(),
            _ => false,
        }
    }

    pub(crate) fn hidden(&mut self, what: Hidden) -> Expr {
        let next = self.hidden.len();
        let number = *self.hidden_numbers.entry(what).or_insert(next);
        if number == next {
            self.hidden.push((what, None));
        }
        let position = self.body.value_count() + number;
        if matches!(what, Hidden::Position(_) | Hidden::Coordinate { .. } | Hidden::Element(..)) {
            Expr::dim(position)
        } else {
            Expr::symbol(position)
        }
    }

    /// Lets `value` give its name to the hidden variable that it holds.
    pub(super) fn name_hidden(&mut self, variable: &Expr, value: ValueId) {
        let slot = number_of(variable).and_then(|number| number.checked_sub(self.body.value_count()));
        if let Some((_, holder)) = slot.and_then(|slot| self.hidden.get_mut(slot)) {
            holder.get_or_insert(value);
        }
    }

    pub(super) fn hidden_behind(&self, variable: &Expr) -> Option<(Hidden, Option<ValueId>)> {
        self.hidden.get(number_of(variable)?.checked_sub(self.body.value_count())?).copied()
    }

    /// The value that a variable stands for.
    pub(crate) fn value_behind(&self, variable: &Expr) -> Option<ValueId> {
        self.body.value_numbered(number_of(variable)?).or_else(|| self.hidden_behind(variable)?.1)
    }

    pub(crate) fn name(&self, variable: &Expr) -> String {
        if let Some(value) = self.value_behind(variable) {
            return self.body.name(value);
        }
        match self.hidden_behind(variable) {
            Some((Hidden::Size(buffer, dim), _)) => format!("dim({}, {dim})", self.body.name(buffer)),
            Some((Hidden::Stride(buffer, dim), _)) => format!("stride({}, {dim})", self.body.name(buffer)),
            Some((Hidden::Offset(buffer), _)) => format!("offset({})", self.body.name(buffer)),
            Some((Hidden::Position(position), _)) => format!("d{position}"),
            Some((Hidden::Coordinate { dim, .. }, _)) => COORDINATES[usize::from(dim)].to_owned(),
            Some((Hidden::Element(tensor, at), _)) => {
                let subscripts =
                    at.iter().flatten().map(|dim| dim.map_or("0", |dim| COORDINATES[usize::from(dim)]));
                format!("{}[{}]", self.body.name(tensor), subscripts.format(", "))
            }
            None => variable.to_string(),
        }
    }

    /// Variables for the indices of any element of a buffer of these sizes, and what bounds them.
    pub(crate) fn any_element(&mut self, sizes: &[Expr]) -> (Vec<Expr>, Vec<Constraint>) {
        let indices = self.positions(sizes.len());
        let bounds = indices.iter().zip(sizes).map(|(index, size)| Range::new(0, size).constraints_on(index));
        let bounds = bounds.flatten().flatten().collect();
        (indices, bounds)
    }

    pub(super) fn positions(&mut self, rank: usize) -> Vec<Expr> {
        (0..rank).map(|position| self.hidden(Hidden::Position(position))).collect()
    }

    fn names(&self, numbering: &Numbering) -> [Vec<String>; 2] {
        [&numbering.dims, &numbering.symbols].map(|list| list.iter().map(|v| self.name(v)).collect())
    }

    /// With the names of values written in: `%i * 32 + %j`.
    pub(crate) fn show(&self, expr: &Expr) -> String {
        let numbering = Numbering::of([expr]);
        let [dims, symbols] = self.names(&numbering);
        numbering.local(expr).map_or_else(|| "?".to_owned(), |local| local.named(&dims, &symbols).to_string())
    }

    pub(crate) fn show_list(&self, exprs: &[Expr]) -> String {
        exprs.iter().map(|expr| self.show(expr)).join(", ")
    }

    pub(crate) fn show_constraint(&self, constraint: &Constraint) -> String {
        let numbering = Numbering::of([&constraint.expr]);
        let [dims, symbols] = self.names(&numbering);
        numbering
            .local_constraint(constraint)
            .map_or_else(|| "?".to_owned(), |local| local.readable(&dims, &symbols))
    }
}
