//! Halide's expressions: variables, reduction domains, operators and built-in functions.

use itertools::Itertools;

use super::operands::Followed;
use crate::affine::{Expr, Param, counted};
use crate::schedule::{Extent, MAX_DIMENSIONS, OUTERMOST, Operator, RdomId, Type, Value};
use crate::semantics::diagnostic::Code;
use crate::semantics::halide::builtins;
use crate::semantics::halide::operand::{Argument, Operand, Refusal};
use crate::semantics::host::machine::{HostMachine, Noted};
use crate::semantics::host::outcome::Mention;
use crate::semantics::host::thing::*;
use crate::syntax::affine_file::{BinaryOp, UnaryOp};
use crate::text::Span;

impl<'t> HostMachine<'t> {
    pub(in crate::semantics::host) fn halide_unary(
        &mut self,
        op: UnaryOp,
        operand: &Passed<'t>,
        span: Span,
    ) -> Thing<'t> {
        let tag = self.tag(span);
        let value = self
            .operand(operand)
            .and_then(|own| builtins::unary(op, &own, tag).map_err(|refusal| self.refused(refusal)));
        self.followed(value.map(|value| vec![value]), std::slice::from_ref(operand))
    }

    pub(in crate::semantics::host) fn halide_binary(
        &mut self,
        op: BinaryOp,
        operands: &[Passed<'t>; 2],
        span: Span,
    ) -> Thing<'t> {
        let tag = self.tag(span);
        let [a, b] = [0, 1].map(|side| match (&operands[side].thing, &operands[1 - side].thing) {
            // C++ makes an `int` of any integer beside an `Expr`, and that takes the type of the `Expr`.
            (Thing::Int(value, _), _) => Ok(Argument { operand: Operand::Literal(*value), tag }),
            // `x >> log2(n)` picks `operator>>(Expr, int)`.
            (Thing::Float(value, _), _)
                if side == 1 && matches!(op, BinaryOp::Shl | BinaryOp::Shr) && !self.is_python() =>
            {
                Ok(Argument { operand: Operand::Literal(*value as i64), tag })
            }
            (Thing::Opaque(_, ty), _) if !ty.is_float() && *ty != Type::Bool => {
                let (own, other) = (self.value(&operands[side])?, self.value(&operands[1 - side])?.ty());
                Ok(Argument {
                    operand: Operand::Value(if own.ty() == other {
                        own
                    } else {
                        own.cast(other).unwrap_or(own)
                    }),
                    tag,
                })
            }
            _ => self.operand(&operands[side]),
        });
        let op = if op == BinaryOp::FloorDiv { BinaryOp::Div } else { op };
        let value =
            a.and_then(|a| builtins::binary(op, &a, &b?, tag).map_err(|refusal| self.refused(refusal)));
        self.followed(value.map(|value| vec![value]), operands)
    }

    /// Halide's free functions. `None` for a name that is a class.
    pub(super) fn halide_call(&mut self, call: &LibraryCall<'_, 't>) -> Option<Thing<'t>> {
        let (things, span) = (call.things(), call.span);
        let renamed = |name, arguments| LibraryCall { name, arguments, ..*call };
        let with = |number| [call.arguments, &[Passed::new(Thing::int(number), span)]].concat();
        Some(match (call.name, &things[..]) {
            ("Expr" | "Tuple", _) => return None,
            ("<extern>", _) => {
                let (ty, tag) = (call.generics.first()?.as_type()?, self.tag(span));
                let value = self.tuple_values(call.arguments).and_then(|operands| {
                    Value::typed(Operator::Function("extern"), operands, ty)
                        .map_err(|error| self.refused(Refusal::of_error(tag)(error)))
                });
                self.followed(value.map(|value| vec![value]), call.arguments)
            }
            ("serialize_pipeline", _) => Thing::Nothing,
            ("user_context_value", []) => Thing::Expr(Value::scalar(call.name, Type::UInt(64))),
            // Either end of the promise may be left out.
            ("unsafe_promise_clamped", [_, _, _]) => {
                let mut arguments = call.arguments.to_vec();
                for (end, widest) in arguments[1..].iter_mut().zip([i32::MIN, i32::MAX]) {
                    if matches!(end.thing, Thing::UndefinedExpr) {
                        end.thing = Thing::int(widest.into());
                    }
                }
                self.builtin(&LibraryCall { arguments: &arguments, ..*call })?
            }
            ("outermost", []) => Thing::Var(OUTERMOST.into(), false),
            ("implicit", [position]) => Thing::Var(format!("_{}", position.as_index()?).into(), false),
            ("vars" | "funcs", [Thing::Text(names)]) => {
                let ty = Thing::library(
                    Origin::Halide,
                    if call.name == "vars" { "Var" } else { "Func" },
                    Vec::new(),
                );
                let made = names
                    .split_whitespace()
                    .map(|name| {
                        self.construct(&ty, &[Passed::new(Thing::Text(name.into()), span)], false, span)
                    })
                    .collect_vec();
                self.new_list(ListKind::Sequence, made)
            }
            ("type_of" | "halide_type_of", []) => call.generics.first()?.clone(),
            ("simplify" | "common_subexpression_elimination" | "unique_name" | "EvictionKey", [only]) => {
                only.clone()
            }
            ("evaluate" | "evaluate_may_gpu", _) => self.opaque(span, call.generics.first()?.as_type()?),
            ("lambda" | "lambda_func", _) => self.lambda_func(call)?,
            ("make_scalar" | "make_interleaved", _) => {
                self.new_buffer(&LibraryCall { name: "Buffer", arguments: &[], ..*call })?
            }
            ("tuple_select", _) => self.builtin(&renamed("select", call.arguments))?,
            ("make_const", _) => self.builtin(&renamed("cast", call.arguments))?,
            ("make_zero" | "make_one", _) => self.builtin(&LibraryCall {
                name: "cast",
                arguments: &with((call.name == "make_one").into()),
                ..*call
            })?,
            ("const_true" | "const_false", []) => {
                Thing::Expr(builtins::constant(&call.name["const_".len()..])?)
            }
            ("logical_not", [_]) => self.halide_unary(UnaryOp::Not, &call.arguments[0], span),
            (name, _) if builtins::BORDERS.contains(&name) => self.boundary_condition(call)?,
            _ => self.builtin(call)?,
        })
    }

    fn builtin(&mut self, call: &LibraryCall<'_, 't>) -> Option<Thing<'t>> {
        let (builtin, tag) = (builtins::find(call.name)?, self.tag(call.span));
        let name = builtin.names.iter().find(|own| **own == call.name)?;
        self.mention(call.name_span, Noted::Other(Mention::Builtin(name)));
        let is_reduction = builtin.parameters.starts_with("rdom");
        // A reduction may be given the func to define, which is then scheduled by name.
        let (own_func, arguments) = match call.arguments.split_last() {
            Some((Passed { thing: Thing::Func(handle), .. }, rest)) if is_reduction => (Some(*handle), rest),
            _ => (None, call.arguments),
        };
        let operand = |(position, given): (usize, &Passed<'t>)| match given.thing {
            Thing::Rdom(rdom)
                if is_reduction
                    && position == 0
                    && matches!(arguments.get(1), Some(next) if !matches!(next.thing, Thing::Text(_))) =>
            {
                Ok(Argument { operand: Operand::Rdom(rdom), tag })
            }
            _ => self.operand(given),
        };
        let operands: Followed<Vec<Argument>> = arguments.iter().enumerate().map(operand).collect();
        let values = operands.and_then(|operands| {
            let ty = call
                .generics
                .first()
                .map(|ty| ty.as_type().ok_or_else(|| self.cause_of(std::slice::from_ref(ty), call.span)))
                .transpose()?;
            let first_new = self.recording.pipeline.funcs.len();
            let values = builtin.apply(&mut self.recording.pipeline, name, ty, &operands, tag);
            self.adopt_funcs(first_new, own_func, call.span);
            values.map_err(|refusal| self.refused(refusal))
        });
        Some(self.followed(values, call.arguments))
    }

    pub(super) fn new_var(&mut self, call: &LibraryCall<'_, 't>) -> Option<Thing<'t>> {
        let in_paste = self.declared_name(call.span).filter(|_| self.project.given.is_some());
        let name = match call.first() {
            // The other statements of a `.affine` file know a loop by the name of its variable.
            None | Some(Thing::Text(_)) if let Some(name) = in_paste => name.into(),
            Some(Thing::Text(text)) => self.named_vars.get(text).cloned().unwrap_or_else(|| {
                let name = if text.starts_with('_') { (**text).into() } else { self.unique_name(text) };
                self.named_vars.insert(text.clone(), name.clone());
                name
            }),
            Some(same) if same.is_symbolic() || same.cause().is_some() => return Some(same.clone()),
            Some(_) => return None,
            None => self.unique_name(self.declared_name(call.span).unwrap_or("v")),
        };
        Some(Thing::Var(name, call.name == "RVar" || matches!(call.things()[..], [_, Thing::Bool(true)])))
    }

    /// `Expr`, `Tuple` and `Param`.
    pub(super) fn new_expr(&mut self, call: &LibraryCall<'_, 't>) -> Option<Thing<'t>> {
        let values = match (call.name, call.arguments) {
            ("Param", [Passed { thing: same @ Thing::Expr(_), .. }]) => return Some(same.clone()),
            ("Param", _) => {
                let ty = call.generics.first().into_iter().chain(call.first()).find_map(Thing::as_type)?;
                return Some(
                    self.scalar_input(call.text().or(self.declared_name(call.span)).unwrap_or("p"), ty),
                );
            }
            ("Expr", [] | [Passed { thing: Thing::UndefinedExpr, .. }]) => return Some(Thing::UndefinedExpr),
            ("Expr", [Passed { thing: Thing::Float(value, Type::Double), .. }]) => {
                Ok(vec![Value::float(*value).cast(Type::Double).ok()?])
            }
            ("Expr", [Passed { thing: same @ Thing::Text(_), .. }]) => return Some(same.clone()),
            ("Expr", [only]) => self.value(only).map(|value| vec![value]),
            ("Expr", _) => return None,
            _ => self.tuple_values(call.arguments),
        };
        Some(match values {
            Ok(values) if call.name == "Tuple" => {
                self.new_list(ListKind::Tuple, values.into_iter().map(Thing::Expr))
            }
            values => self.followed(values, call.arguments),
        })
    }

    fn tuple_values(&mut self, arguments: &[Passed<'t>]) -> Followed<Vec<Value>> {
        let operands: Vec<Argument> = arguments.iter().map(|own| self.operand(own)).try_collect()?;
        operands
            .iter()
            .flat_map(Argument::elements)
            .map(|own| own.value())
            .try_collect()
            .map_err(|refusal| self.refused(refusal))
    }

    /// An argument of the pipeline. An `int` is a size, over which loops and boxes are worked out.
    pub(super) fn scalar_input(&mut self, name: &str, ty: Type) -> Thing<'t> {
        let name = self.unique_name(name);
        Thing::Expr(if ty == Type::INDEX {
            Value::size(Expr::Param(Param::signed(&*name)))
        } else {
            Value::scalar(&name, ty)
        })
    }

    pub(super) fn new_rdom(&mut self, call: &LibraryCall<'_, 't>) -> Option<Thing<'t>> {
        let wanted = call.text().or(self.declared_name(call.span)).unwrap_or("r");
        let mut bounds = self.flattened(call.arguments);
        bounds.retain(|own| !matches!(own.thing, Thing::Text(_)));
        let extents = match &bounds[..] {
            [] => return Some(Thing::UndefinedRdom),
            [Passed { thing: same @ (Thing::Rdom(_) | Thing::Unknown(_) | Thing::UndefinedRdom), .. }] => {
                return Some(same.clone());
            }
            [Passed { thing: Thing::Func(handle), span, .. }] => self.whole_extents(*handle, *span),
            _ if bounds.len() % 2 == 1 || bounds.len() > 2 * MAX_DIMENSIONS => return None,
            _ => bounds
                .iter()
                .tuples()
                .map(|(min, extent)| Ok(Extent { min: self.size(min)?, extent: self.size(extent)? }))
                .collect(),
        };
        Some(match extents {
            Ok(extents) => {
                let name = self.unique_name(wanted);
                Thing::Rdom(self.recording.pipeline.add_rdom(&name, extents))
            }
            Err(cause) => self.followed(Err(cause), &bounds),
        })
    }

    pub(super) fn rvar(&mut self, rdom: RdomId, dimension: usize, span: Span) -> Thing<'t> {
        let own = &self.recording.pipeline.rdoms[rdom];
        if dimension < own.extents.len() {
            return Thing::Expr(Value::rvar(rdom, dimension));
        }
        self.mistake(
            Code::Arity,
            span,
            format!("`{}` has only {}", own.name, counted(own.extents.len(), "dimension")),
        )
    }

    /// Those of an `Expr`, a `Param`, a `Var`, an `RDom` and a read.
    pub(super) fn expr_method(
        &mut self,
        receiver: &Passed<'t>,
        call: &LibraryCall<'_, 't>,
    ) -> Option<Thing<'t>> {
        let rvar = match &receiver.thing {
            Thing::Rdom(rdom) => Some((*rdom, 0)),
            Thing::Expr(value) => value.as_rvar(),
            _ => None,
        };
        let extent = rvar.and_then(|(rdom, dimension)| {
            self.recording.pipeline.rdoms[rdom].extents.get(dimension).cloned()
        });
        Some(match (&receiver.thing, call.name, call.arguments) {
            (_, "logical_not", []) => self.halide_unary(UnaryOp::Not, receiver, call.span),
            (_, "name", []) if let Some((rdom, dimension)) = rvar => {
                let name = self.recording.pipeline.rdoms[rdom].variable_name(dimension);
                self.named_vars.insert(name.as_ref().into(), name.clone());
                self.text(&name)
            }
            (thing, "defined", []) => Thing::Bool(!matches!(thing, Thing::UndefinedExpr)),
            (Thing::Rdom(rdom), "where", [condition]) => self.restrict(*rdom, condition, call.span),
            (Thing::Rdom(rdom), "dimensions", []) => {
                Thing::count(self.recording.pipeline.rdoms[*rdom].extents.len())
            }
            (_, "min", []) => Thing::Expr(Value::size(extent?.min)),
            (_, "extent", []) => Thing::Expr(Value::size(extent?.extent)),
            (Thing::Var(name, _), "name", []) => {
                let own = self
                    .named_vars
                    .iter()
                    .find(|(_, own)| *own == name)
                    .map_or((**name).into(), |(text, _)| text.clone());
                self.named_vars.insert(own.clone(), name.clone());
                Thing::Text(own)
            }
            (Thing::Access(access), "size", []) => {
                self.read(access).map_or_else(Thing::Unknown, |values| Thing::count(values.len()))
            }
            (_, "type", []) => {
                self.value(receiver).map_or_else(Thing::Unknown, |value| Thing::Type(value.ty()))
            }
            (Thing::Expr(value), "get", []) => self.opaque(call.span, value.ty()),
            (Thing::Expr(value), "set_estimate", [estimate]) => {
                if let (Some(Expr::Param(param)), Some(estimate)) = (value.as_size(), estimate.thing.as_int())
                {
                    self.recording.pipeline.estimate_param(param, estimate);
                }
                Thing::Nothing
            }
            (
                Thing::Expr(_),
                "set" | "set_range" | "set_min_value" | "set_max_value" | "set_default_value" | "set_type",
                _,
            ) => Thing::Nothing,
            _ => return None,
        })
    }

    fn restrict(&mut self, rdom: RdomId, condition: &Passed<'t>, span: Span) -> Thing<'t> {
        let doubt = self.doubt.filter(|doubt| rdom < doubt.rdoms).map(|doubt| doubt.cause);
        match doubt.map_or_else(|| self.value(condition), Err) {
            Ok(condition) if !self.recording.pipeline.restrict(rdom, condition.clone()) => {
                self.mistake(Code::BadDefinition, span, "an update has already used this domain, so it cannot change; move the `where` above that update");
            }
            Ok(_) => {}
            Err(cause) => {
                self.absorb(cause, &condition.thing);
                self.unsure_rdoms.insert(rdom, cause);
            }
        }
        Thing::Nothing
    }
}
