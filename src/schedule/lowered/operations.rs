//! The operations of one stage, with its inlined funcs written in and equal parts shared, as Halide shares them.
//!
//! Inlining a 3 by 3 stencil into another reads the first one 81 times, but at only 25 different points. Each point is
//! one *evaluation*. Integer arithmetic on the variables alone is taken to be part of an address, and costs nothing.

use rustc_hash::FxHashMap;

use super::variant::Variant;
use crate::schedule::index::Index;
use crate::schedule::indexing::arithmetic;
use crate::schedule::value::Form;
use crate::schedule::{Buffer, FuncId, Name, Operator, StageId, Type, Value};

/// The most parts of values that are visited for one stage.
const MAX_VISITS: usize = 200_000;

pub(super) struct Operation {
    /// One bit for each of the stage's variables that it depends on.
    pub(super) variables: u64,
    /// The width of its widest operand or result.
    pub(super) bits: u32,
    /// What it loads, over the stage's variables. An index is `None` where it depends on data.
    pub(super) load: Option<(Buffer, Vec<Option<Index>>)>,
}

#[derive(Default)]
pub(super) struct Operations {
    pub(super) list: Vec<Operation>,
    /// At how many different points each inlined func is evaluated.
    pub(super) evaluations: FxHashMap<FuncId, u128>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Term {
    Address(Index),
    /// The same in every iteration, and no integer.
    Fixed(String),
    /// A position in [`Operations::list`].
    Result(usize),
}

#[derive(PartialEq, Eq, Hash)]
enum Head {
    Apply(Operator),
    Cast(Type),
    Load(Buffer, usize),
}

struct Sharing<'a> {
    variant: &'a Variant,
    found: Operations,
    known: FxHashMap<(Head, Vec<Term>), usize>,
    /// For each inlined func and point, the values of its tuple that were asked for.
    points: FxHashMap<(FuncId, Vec<Term>), FxHashMap<usize, Term>>,
    visits: usize,
}

/// `None` if there are too many.
pub(super) fn operations(variant: &Variant, stage: StageId) -> Option<Operations> {
    let definition = variant.pipeline.definition(stage);
    let pure = definition.variables.iter().enumerate().filter(|(_, own)| own.dimension().is_some());
    let scope: Vec<(Name, Term)> =
        pure.map(|(var, own)| (own.name.clone(), Term::Address(Index::var(var)))).collect();
    let mut sharing = Sharing {
        variant,
        found: Operations::default(),
        known: FxHashMap::default(),
        points: FxHashMap::default(),
        visits: 0,
    };
    // A condition on the variables alone becomes a bound of a loop.
    let conditions = definition.conditions.iter().filter(|_| !definition.guards.iter().all(Index::is_known));
    for value in definition.left.iter().chain(conditions) {
        sharing.term(value, &scope)?;
    }
    for value in &definition.values {
        let term = sharing.term(value, &scope)?;
        sharing.as_value(term);
    }
    for (func, _) in sharing.points.keys() {
        *sharing.found.evaluations.entry(*func).or_default() += 1;
    }
    Some(sharing.found)
}

impl Sharing<'_> {
    fn term(&mut self, value: &Value, scope: &[(Name, Term)]) -> Option<Term> {
        value.folded(&mut FxHashMap::default(), &mut |part: &Value, operands: Option<Vec<Term>>| {
            self.visits += 1;
            let operands = operands.filter(|_| self.visits <= MAX_VISITS)?;
            Some(match (&part.0.form, &operands[..]) {
                (Form::Var(name), _) => scope.iter().find(|(own, _)| own == name)?.1.clone(),
                (Form::RVar(_, dimension), _) => Term::Address(Index::var(*dimension)),
                _ if let Some(size) = part.as_size() => {
                    Term::Address(self.variant.with_sizes(&Index::from_expr(&size)))
                }
                (Form::Read { buffer: Buffer::Func(func), element, .. }, _)
                    if self.variant.nest.is_inlined[*func] =>
                {
                    self.inlined(*func, *element, operands)?
                }
                (Form::Read { buffer, element, .. }, _) => {
                    self.operation(Head::Load(*buffer, *element), operands, part)
                }
                (Form::Apply(operator), [Term::Address(a), Term::Address(b)])
                    if part.ty() == Type::INDEX
                        && let Some(index) = arithmetic(*operator, a, b) =>
                {
                    Term::Address(index)
                }
                (Form::Apply(operator), _) => self.operation(Head::Apply(*operator), operands, part),
                (Form::Cast, _) => self.operation(Head::Cast(part.ty()), operands, part),
                (constant, _) => Term::Fixed(format!("{constant:?}")),
            })
        })
    }

    fn inlined(&mut self, func: FuncId, element: usize, point: Vec<Term>) -> Option<Term> {
        let key = (func, point);
        if let Some(known) = self.points.get(&key).and_then(|values| values.get(&element)) {
            return Some(known.clone());
        }
        let own = &self.variant.pipeline.funcs[func];
        let scope: Vec<(Name, Term)> = own.arguments.iter().cloned().zip(key.1.iter().cloned()).collect();
        let value = own.stages[0].values.get(element)?;
        let term = stacker::maybe_grow(1 << 17, 2 << 20, || self.term(value, &scope))?;
        self.points.entry(key).or_default().insert(element, term.clone());
        Some(term)
    }

    fn variables(&self, term: &Term) -> u64 {
        match term {
            Term::Address(index) => index.vars().into_iter().fold(0, |bits, var| bits | 1 << var.min(63)),
            Term::Fixed(_) => 0,
            Term::Result(position) => self.found.list[*position].variables,
        }
    }

    /// Address arithmetic that ends up in a value counts as one operation.
    fn as_value(&mut self, term: Term) -> Term {
        match &term {
            Term::Address(index) if index.has_vars() && *index != Index::var(index.vars()[0]) => {
                self.added(Head::Cast(Type::INDEX), vec![term], Type::INDEX.bits())
            }
            _ => term,
        }
    }

    fn operation(&mut self, head: Head, operands: Vec<Term>, part: &Value) -> Term {
        if let Head::Load(..) = head {
            return self.added(head, operands, part.ty().bits());
        }
        let typed = part.0.operands.iter().filter(|operand| operand.as_int().is_none());
        let bits = typed.map(|operand| operand.ty().bits()).fold(part.ty().bits(), u32::max);
        let operands = operands.into_iter().map(|operand| self.as_value(operand)).collect();
        self.added(head, operands, bits)
    }

    fn added(&mut self, head: Head, operands: Vec<Term>, bits: u32) -> Term {
        let variables = operands.iter().fold(0, |all, operand| all | self.variables(operand));
        let address =
            |operand: &Term| if let Term::Address(index) = operand { Some(index.clone()) } else { None };
        let load = if let Head::Load(buffer, _) = head {
            Some((buffer, operands.iter().map(address).collect()))
        } else {
            None
        };
        Term::Result(*self.known.entry((head, operands)).or_insert_with(|| {
            self.found.list.push(Operation { variables, bits, load });
            self.found.list.len() - 1
        }))
    }
}
