//! Evaluates terms, and assigns to them.

use crate::schedule::Type;
use crate::semantics::host::machine::{GLOBAL_SCOPE, HostMachine, REPORTED};
use crate::semantics::host::thing::*;
use crate::syntax::affine_file::BinaryOp;
use crate::syntax::host::tree::{Step, StepKind, Term, TermKind};
use crate::text::Span;

impl<'t> HostMachine<'t> {
    pub(in crate::semantics::host) fn evaluate(&mut self, term: &'t Term) -> Thing<'t> {
        let thing = self.place(term);
        self.value_of(thing)
    }

    /// As [`HostMachine::evaluate`], but a variable is given as a reference.
    pub(super) fn place(&mut self, term: &'t Term) -> Thing<'t> {
        if !self.spend(1) {
            return Thing::Unknown(REPORTED);
        }
        let thing = stacker::maybe_grow(256 << 10, 4 << 20, || self.place_of_kind(term));
        if matches!(term.kind, TermKind::Name(_) | TermKind::Member(..) | TermKind::Index(..)) {
            self.note(&thing, term.span);
        }
        thing
    }

    fn place_of_kind(&mut self, term: &'t Term) -> Thing<'t> {
        let span = term.span;
        match &term.kind {
            TermKind::Int(value) => {
                Thing::Int(*value, if i32::try_from(*value).is_ok() { Type::INDEX } else { Type::Int(64) })
            }
            TermKind::Float(value, is_double) => {
                Thing::Float(*value, if *is_double && !self.is_python() { Type::Double } else { Type::Float })
            }
            TermKind::Bool(value) => Thing::Bool(*value),
            TermKind::Text(text) => self.text(text),
            TermKind::Nothing => Thing::Nothing,
            TermKind::Name(name) => self.name(name, span),
            TermKind::Member(owner, name) => {
                let owner = self.place(owner);
                self.target_field(&owner, &name.text).unwrap_or_else(|| self.member(owner, name, span))
            }
            TermKind::Generic(base, arguments) => {
                let (base, generics) = (self.evaluate(base), self.generics(arguments));
                self.specialized(base, generics, span)
            }
            TermKind::ArrayOf(element, size) => {
                let generics = [element].into_iter().chain(size).map(|own| self.evaluate(own)).collect();
                Thing::library(Origin::Standard, "array", generics)
            }
            TermKind::Call(callee, arguments) => self.call_term(callee, arguments, span),
            TermKind::Index(whole, indices) => {
                let indices = self.arguments(indices);
                self.index(whole, &indices, false, span)
            }
            TermKind::Slice(whole, ends) => {
                let whole = self.evaluate(whole);
                let ends =
                    ends.each_ref().map(|end| end.as_ref().map_or(Thing::Nothing, |end| self.evaluate(end)));
                self.slice(&whole, &ends)
                    .unwrap_or_else(|| self.unknown_from(&[&[whole], &ends[..]].concat(), span))
            }
            TermKind::Unary(op, operand) => {
                let operand = self.argument(operand);
                self.unary(*op, operand, span)
            }
            TermKind::Binary(op @ (BinaryOp::And | BinaryOp::Or), left, right) => {
                self.logical(*op, left, right, span)
            }
            TermKind::Binary(op, left, right) => {
                let operands = [self.argument(left), self.argument(right)];
                let is_product = matches!(op, BinaryOp::Mul | BinaryOp::Div | BinaryOp::Rem);
                if (is_product && self.is_bare_sum(left))
                    || ((is_product || *op == BinaryOp::Sub) && self.is_bare_sum(right))
                {
                    return self.unknown(span, "has a macro without brackets, whose terms it takes apart");
                }
                self.binary(*op, operands, span)
            }
            TermKind::AddressOf(operand) => match self.place(operand) {
                Thing::Reference(slot) if !matches!(self.slots[slot], Thing::Functions(_)) => {
                    Thing::Pointer(slot)
                }
                other => match self.value_of(other) {
                    same @ (Thing::Functions(_) | Thing::Unknown(_)) => same,
                    new => Thing::Pointer(self.new_slot(new)),
                },
            },
            TermKind::Dereference(operand) => match self.evaluate(operand) {
                Thing::Pointer(slot) => Thing::Reference(slot),
                Thing::Iterator(list, at) if let Some(slot) = self.item_slot(list, at) => {
                    Thing::Reference(slot)
                }
                same @ (Thing::Instance(_) | Thing::Functions(_)) => same,
                other => self.unknown_from(&[other], span),
            },
            TermKind::Conditional(parts) => self.conditional(parts, span),
            TermKind::Assign(target, op, value) => self.assignment(target, *op, value, span),
            TermKind::Postfix(target, change) => {
                let old = self.argument(target);
                let new =
                    self.binary(BinaryOp::Add, [old.clone(), Passed::new(Thing::int(*change), span)], span);
                old.slot.into_iter().for_each(|slot| self.store(slot, new.clone()));
                old.thing
            }
            TermKind::Comma(terms) => terms.iter().fold(Thing::Nothing, |_, term| self.place(term)),
            TermKind::List(terms) => self.list(terms),
            TermKind::Lambda(function) => self.lambda(function),
            TermKind::Keyword(_, inner) | TermKind::Spread(inner) => {
                let inner = self.evaluate(inner);
                self.unknown_from(&[inner], span)
            }
            TermKind::Unread(names) => self.unread(names, span),
        }
    }

    /// Whether the term names a macro such as `#define W 4 + 4`, for which `W * 2` is 12.
    fn is_bare_sum(&self, term: &Term) -> bool {
        let TermKind::Name(name) = &term.kind else { return false };
        let Some(Thing::Macro(function, _, false)) =
            self.scopes[GLOBAL_SCOPE].names.get(&**name).map(|slot| &self.slots[*slot])
        else {
            return false;
        };
        let [Step { kind: StepKind::Return(Some(body)), .. }] = &function.body[..] else { return false };
        matches!(&body.kind, TermKind::Binary(BinaryOp::Add | BinaryOp::Sub | BinaryOp::Shl, first, _) if first.span.start == body.span.start)
    }

    pub(in crate::semantics::host) fn text(&mut self, text: &str) -> Thing<'t> {
        self.steps += text.len() as u64 / 16;
        Thing::Text(text.into())
    }

    pub(super) fn generics(&mut self, terms: &'t [Term]) -> Vec<Thing<'t>> {
        self.arguments(terms).into_iter().map(|argument| argument.thing).collect()
    }

    /// In C++ braces, `.name = value` is kept as a map of that one name.
    fn list(&mut self, terms: &'t [Term]) -> Thing<'t> {
        let mut items = Vec::new();
        for argument in self.arguments(terms) {
            items.push(match argument.keyword {
                Some(name) => self.new_map([(Thing::Text(name), argument.thing)]),
                None => argument.thing,
            });
        }
        self.new_list(if self.is_python() { ListKind::Sequence } else { ListKind::Braces }, items)
    }

    fn conditional(&mut self, [condition, a, b]: &'t [Term; 3], span: Span) -> Thing<'t> {
        let cause = match self.condition(condition) {
            Ok(holds) => return self.place(if holds { a } else { b }),
            Err(cause) => cause,
        };
        let both = [a, b].map(|arm| self.in_doubt(cause, |machine| machine.evaluate(arm)));
        match both.each_ref().map(Thing::number_type) {
            [Some(ty), Some(other)] if ty == other => self.opaque_like(cause, ty),
            _ => self.unknown_from(&[&[Thing::Unknown(cause)], &both[..]].concat(), span),
        }
    }

    /// `&&` and `||` evaluate their right side only where they need it, but build an expression if either side is one.
    fn logical(&mut self, op: BinaryOp, left: &'t Term, right: &'t Term, span: Span) -> Thing<'t> {
        let (first, decisive) = (self.argument(left), op == BinaryOp::Or);
        let truth = (!first.thing.is_symbolic()).then(|| self.truth(&first.thing, left.span));
        let second = match truth {
            Some(Ok(truth)) if truth == decisive => {
                return if self.is_python() { first.thing } else { Thing::Bool(truth) };
            }
            Some(Err(cause)) => self.in_doubt(cause, |machine| machine.argument(right)),
            _ => self.argument(right),
        };
        match truth {
            Some(Ok(_)) if self.is_python() => second.thing,
            Some(truth) if !second.thing.is_symbolic() => {
                match (truth, self.truth(&second.thing, right.span)) {
                    (_, Ok(second)) if second == decisive && !self.is_python() => Thing::Bool(second),
                    (Ok(_), Ok(second)) => Thing::Bool(second),
                    (Err(cause), _) | (_, Err(cause)) => {
                        self.unknown_from(&[Thing::Unknown(cause), first.thing, second.thing], span)
                    }
                }
            }
            _ => self.binary(op, [first, second], span),
        }
    }

    fn assignment(
        &mut self,
        target: &'t Term,
        op: Option<BinaryOp>,
        value: &'t Term,
        span: Span,
    ) -> Thing<'t> {
        self.naming = target.last_name().map(|name| (name, value.span));
        let new = self.argument(value);
        self.assign(target, op, new, span)
    }

    pub(super) fn assign(
        &mut self,
        target: &'t Term,
        op: Option<BinaryOp>,
        new: Passed<'t>,
        span: Span,
    ) -> Thing<'t> {
        let is_binding = self.is_python() && op.is_none();
        let place = match &target.kind {
            TermKind::List(_) => {
                self.bind_target(target, new.thing.clone(), false);
                return new.thing;
            }
            TermKind::Name(name) if is_binding => self.variable_in(self.frame.scope, name, &new, target.span),
            TermKind::Member(owner, name) => {
                let owner = self.place(owner);
                if self.set_target_field(&owner, &name.text, &new.thing) {
                    return new.thing;
                }
                match self.pointee(owner) {
                    Thing::Instance(scope) | Thing::Scope(scope) if is_binding => {
                        self.variable_in(scope, &name.text, &new, target.span)
                    }
                    owner => self.member(owner, name, target.span),
                }
            }
            TermKind::Index(whole, indices) => {
                let indices = self.arguments(indices);
                self.index(whole, &indices, true, target.span)
            }
            TermKind::Slice(whole, _) if let Thing::List(list) = self.evaluate(whole) => {
                let cause = self.new_cause(span, "is not modelled");
                [&Thing::List(list), &new.thing].into_iter().for_each(|thing| self.absorb(cause, thing));
                self.lists[list].spoilt = Some(cause);
                return new.thing;
            }
            _ => self.place(target),
        };
        self.assign_to(place, op, new, target.span, span)
    }

    /// Python makes a variable by assigning to it.
    fn variable_in(&mut self, scope: ScopeId, name: &'t str, new: &Passed<'t>, span: Span) -> Thing<'t> {
        self.note(&new.thing, span);
        let slot =
            self.scopes[scope].names.get(name).copied().unwrap_or_else(|| self.new_slot(Thing::Nothing));
        self.scopes[scope].names.insert(name, slot);
        Thing::Reference(slot)
    }

    pub(in crate::semantics::host) fn assign_to(
        &mut self,
        place: Thing<'t>,
        op: Option<BinaryOp>,
        new: Passed<'t>,
        target: Span,
        span: Span,
    ) -> Thing<'t> {
        let old = self.value_of(place.clone());
        let slot = if let Thing::Reference(slot) = place { Some(slot) } else { None };
        let operands = |new| [Passed { slot, ..Passed::new(old.clone(), target) }, new];
        if let Some(result) = self.overloaded_assignment(op, &operands(new.clone()), span) {
            return result;
        }
        match (&old, slot) {
            (Thing::Access(access), _) if slot.is_none() || !self.is_python() => {
                return self.define_stage(access, op, &new);
            }
            // `std::tie(a, b) = ...`
            (Thing::List(tied), None) if let Thing::List(values) = new.thing => {
                let pairs: Vec<_> =
                    self.lists[*tied].items.clone().into_iter().zip(self.items(values)).collect();
                pairs.into_iter().for_each(|(slot, value)| self.store(slot, value));
            }
            (Thing::List(list), Some(_)) if self.is_python() && op == Some(BinaryOp::Add) => {
                self.list_method(*list, &LibraryCall::new("extend", &[new], span));
            }
            (_, Some(slot)) => {
                let value = match op {
                    Some(op) => self.binary(op, operands(new), span),
                    None => new.thing,
                };
                let value = if self.is_python() { value } else { self.converted_like(&old, value, span) };
                self.store(slot, value);
            }
            (_, None) => {
                if let Some(cause) = old.cause().filter(|_| new.thing.is_symbolic()) {
                    self.absorb(cause, &new.thing);
                    self.blame(cause);
                }
            }
        }
        place
    }
}
