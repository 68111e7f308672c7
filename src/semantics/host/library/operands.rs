//! Turns the program's values into operands for Halide, and Halide's results back into values.

use itertools::Itertools;

use crate::affine::{Expr, Param};
use crate::schedule::{MAX_DIMENSIONS, Type, Value};
use crate::semantics::diagnostic::Code;
use crate::semantics::halide::operand::{Argument, Operand, Refusal};
use crate::semantics::host::machine::{HostMachine, REPORTED};
use crate::semantics::host::thing::*;
use crate::text::Span;

impl<'t> HostMachine<'t> {
    /// Reports what Halide refuses, or names what is not modelled.
    pub(super) fn refused(&mut self, refusal: Refusal) -> CauseId {
        self.recording.refuse(refusal);
        REPORTED
    }

    /// The thing as a part of an expression.
    pub(super) fn operand(&mut self, given: &Passed<'t>) -> Followed<Argument> {
        let (span, tag) = (given.span, self.tag(given.span));
        self.last_expression = self.steps;
        let typed = |value: Value, ty: Type| {
            Operand::Value(if value.ty() == ty { value } else { value.cast(ty).unwrap_or(value) })
        };
        let operand = match &given.thing {
            Thing::Int(value, ty) if *ty == Type::INDEX => Operand::Literal(*value),
            Thing::Int(value, ty) => typed(Value::int(*value), *ty),
            Thing::Bool(value) => typed(Value::int((*value).into()), Type::Bool),
            Thing::Float(value, _) => Operand::Value(Value::float(*value)),
            Thing::Opaque(cause, ty) => Operand::Value(self.opaque_value(*cause, *ty, span)),
            Thing::Expr(value) => Operand::Value(value.clone()),
            Thing::Var(name, is_rvar) => Operand::Loop(name.clone(), Some(*is_rvar)),
            Thing::Rdom(rdom) if self.recording.pipeline.rdoms[*rdom].extents.len() == 1 => {
                Operand::Value(Value::rvar(*rdom, 0))
            }
            Thing::Rdom(rdom) => Operand::Rdom(*rdom),
            Thing::Access(access) => match self.read(access)?.into_iter().exactly_one() {
                Ok(only) => Operand::Value(only),
                Err(several) => Operand::Tuple(several.collect()),
            },
            Thing::Type(ty) => Operand::Type(*ty),
            Thing::Text(text) => Operand::Text((**text).into()),
            Thing::Word(word) => Operand::Word(word.clone()),
            Thing::List(list) => {
                let (items, mut arguments) = (self.passed_items(*list, given), Err(REPORTED));
                self.deeper(span, |machine| {
                    arguments = items.iter().map(|item| machine.operand(item)).collect::<Followed<Vec<_>>>();
                    Thing::Nothing
                });
                match self.lists[*list].kind {
                    ListKind::Tuple => Operand::Tuple(
                        arguments?
                            .iter()
                            .map(Argument::value)
                            .try_collect()
                            .map_err(|refusal| self.refused(refusal))?,
                    ),
                    _ => Operand::List(arguments?),
                }
            }
            Thing::UndefinedExpr if !self.is_fragment => {
                self.mistake(Code::BadDefinition, span, "this `Expr` has been given no value");
                return Err(REPORTED);
            }
            // Python takes whatever has a length and items for a tuple.
            Thing::Instance(instance) if self.is_python() => {
                let mut call = |name, arguments: &[Passed<'t>]| {
                    let method = self.own_member(*instance, name)?;
                    Some(self.call(self.value_of(method), LibraryCall::new(name, arguments, span)))
                };
                let length = call("__len__", &[])
                    .and_then(|length| length.as_index())
                    .filter(|length| *length <= MAX_DIMENSIONS);
                let items: Option<Vec<_>> = length.and_then(|length| {
                    (0..length)
                        .map(|at| call("__getitem__", &[Passed::new(Thing::count(at), span)]))
                        .collect()
                });
                let items = items.ok_or_else(|| self.new_cause(span, "is no expression that is followed"))?;
                let list = self.new_list(ListKind::Sequence, items);
                return self.operand(&Passed::new(list, span));
            }
            Thing::Instance(instance) => {
                let types = ["Expr", "Tuple"].map(|name| Thing::library(Origin::Halide, name, Vec::new()));
                let converted = types
                    .iter()
                    .find_map(|ty| self.conversion_of(*instance, ty, span))
                    .filter(|own| !matches!(own, Thing::Instance(_)));
                let converted =
                    converted.ok_or_else(|| self.new_cause(span, "is no expression that is followed"))?;
                return self.operand(&Passed::new(converted, span));
            }
            other => return Err(self.cause_of(std::slice::from_ref(other), span)),
        };
        Ok(Argument { operand, tag })
    }

    /// A number that is known only when the program runs is, to Halide, a constant. Here it is a param.
    fn opaque_value(&mut self, cause: CauseId, ty: Type, span: Span) -> Value {
        let name = self.causes[cause].param.clone().unwrap_or_else(|| {
            let wanted =
                self.causes[cause].variable.as_deref().map_or_else(|| self.excerpt(span), str::to_owned);
            self.unique_name(&wanted)
        });
        self.causes[cause].param = Some(name.clone());
        self.outcome.has_unfollowed_sizes |= !ty.is_float();
        match ty {
            _ if ty.is_float() => Value::scalar(&name, Type::Float),
            Type::Bool => Value::scalar(&name, ty),
            _ => Value::size(Expr::Param(Param::signed(&*name))),
        }
    }

    pub(super) fn value(&mut self, given: &Passed<'t>) -> Followed<Value> {
        self.operand(given)?.value().map_err(|refusal| self.refused(refusal))
    }

    /// An integer that is fixed for a run of the pipeline. One that is no plain arithmetic becomes a param of its own.
    pub(super) fn size(&mut self, given: &Passed<'t>) -> Followed<Expr> {
        let value = self.value(given)?;
        let constant =
            value.as_number().filter(|number| number.abs() < 9e15).map(|number| Expr::Const(number as i64));
        if let Some(size) = value.as_size().or(constant) {
            return Ok(size);
        }
        if !value.free_variables().is_empty() {
            self.mistake(Code::BadDefinition, given.span, "a size cannot depend on the variable of a loop");
            return Err(REPORTED);
        }
        if let Some((_, param)) = self.unfollowed_sizes.get(&value.address()) {
            return Ok(Expr::Param(param.clone()));
        }
        value.buffers_read().0.into_iter().for_each(|buffer| self.recording.pipeline.doubt(buffer));
        let param = Param::signed(&*self.unique_name(&self.excerpt(given.span)));
        self.outcome.has_unfollowed_sizes = true;
        self.unfollowed_sizes.insert(value.address(), (value, param.clone()));
        Ok(Expr::Param(param))
    }

    /// Lists among the arguments are opened, however deep they lie.
    pub(super) fn flattened(&mut self, arguments: &[Passed<'t>]) -> Vec<Passed<'t>> {
        let (mut pending, mut flat) = (arguments.iter().rev().cloned().collect_vec(), Vec::new());
        while let Some(next) = pending.pop().filter(|_| self.spend(1)) {
            match next.thing {
                Thing::List(list) => pending.extend(self.passed_items(list, &next).into_iter().rev()),
                _ => flat.push(next),
            }
        }
        flat
    }

    /// The values as a thing; or, if they are not followed, an unknown that the operands have gone into.
    pub(super) fn followed(&mut self, values: Followed<Vec<Value>>, operands: &[Passed<'t>]) -> Thing<'t> {
        match values {
            Ok(mut values) if values.len() == 1 => Thing::Expr(values.remove(0)),
            Ok(values) => self.new_list(ListKind::Tuple, values.into_iter().map(Thing::Expr)),
            Err(cause) => {
                operands.iter().for_each(|operand| self.absorb(cause, &operand.thing));
                Thing::Unknown(cause)
            }
        }
    }
}

/// A result for Halide, or the reason that there is none.
pub(super) type Followed<T> = Result<T, CauseId>;
