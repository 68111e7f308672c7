//! The functions of C++'s and Python's standard libraries, and those that lowering stands in for syntax, such as `<in>`.

use itertools::Itertools;
use num_integer::Integer;

use crate::schedule::Type;
use crate::semantics::diagnostic::{Code, Diagnostic};
use crate::semantics::host::machine::{GLOBAL_SCOPE, HostMachine};
use crate::semantics::host::thing::*;
use crate::syntax::affine_file::BinaryOp;

impl<'t> HostMachine<'t> {
    /// `None` if the function, or this use of it, is not modelled.
    pub(super) fn standard_call(&mut self, call: &LibraryCall<'_, 't>) -> Option<Thing<'t>> {
        let (things, span) = (call.things(), call.span);
        Some(match (call.name, &things[..]) {
            ("printf" | "fprintf" | "puts" | "print", _) => Thing::Nothing,
            ("assert" | "user_assert" | "internal_assert" | "_halide_user_assert", [condition, ..]) => {
                if self.truth(condition, span) == Ok(false) {
                    self.failed_assertion(call);
                }
                Thing::Stream
            }
            ("exit" | "abort", _) => {
                self.exit(span);
                Thing::Nothing
            }
            ("move" | "forward" | "const_cast" | "dataclass", [only]) => only.clone(),
            ("static_cast", [_]) => self.construct(call.generics.first()?, call.arguments, false, span),
            ("<braced>", [ty, _]) => self.convert(ty, Passed { span, ..call.arguments[1].clone() }),
            ("make_unique" | "make_shared", _) => {
                let made = self.construct(call.generics.first()?, call.arguments, false, span);
                if made.cause().is_some() { made } else { Thing::Pointer(self.new_slot(made)) }
            }
            ("swap", [a, b]) => {
                let slots = [call.arguments[0].slot?, call.arguments[1].slot?];
                self.store(slots[0], b.clone());
                self.store(slots[1], a.clone());
                Thing::Nothing
            }
            ("<defined>", [Thing::Text(name)]) => {
                let slot = self.scopes[GLOBAL_SCOPE].names.get(&**name);
                Thing::Bool(
                    slot.is_some_and(|slot| matches!(self.slots[*slot], Thing::Macro(..)))
                        || super::names::predefined(name).is_some(),
                )
            }
            ("<preprocessed>", [condition]) => Thing::Bool(self.truth(condition, span) == Ok(true)),
            ("<sizeof>", [Thing::Type(ty)]) => Thing::int(ty.bits().div_ceil(8).into()),
            ("<highest>" | "<lowest>", []) => {
                let ty = call.generics.first()?.as_type()?;
                let Some((low, high)) = ty.limits() else { return Some(self.opaque(span, ty)) };
                Thing::Int(if call.name == "<highest>" { high } else { low }, ty)
            }
            ("<format>" | "to_string" | "str" | "string", _) => {
                let texts: Option<Vec<String>> = things.iter().map(shown).collect();
                texts
                    .map(|texts| self.text(&texts.concat()))
                    .unwrap_or_else(|| self.unknown(span, "is known only when the program runs"))
            }
            ("super", _) => self.base_view()?,
            ("getattr", [Thing::Instance(scope), Thing::Text(name), default @ ..]) => {
                let found = self.own_member(*scope, name).or(default.first().cloned())?;
                self.value_of(found)
            }
            ("type", [Thing::Instance(scope)]) => Thing::Class(self.scopes[*scope].class?),
            ("type", [other]) => self.type_of(other).or_else(|| {
                other.is_symbolic().then(|| Thing::library(Origin::Halide, "FuncRef", Vec::new()))
            })?,
            ("isinstance", [thing, ty]) => Thing::Bool(self.is_instance(thing, ty)?),
            _ => self
                .sequence_call(call)
                .or_else(|| self.algorithm(call))
                .or_else(|| self.mathematics(call))?,
        })
    }

    /// One about the target, or about a type that was assumed, says how the generator is built, and is passed.
    fn failed_assertion(&mut self, call: &LibraryCall<'_, 't>) {
        let condition = self.excerpt(call.arguments[0].span).to_ascii_lowercase();
        let mut names = condition.split(|letter: char| !letter.is_alphanumeric() && letter != '_');
        let is_about_build = names.any(|name| match name {
            "target" | "get_target" => true,
            "type" | "types" | "output_type" => self.outcome.has_assumed_types,
            _ => false,
        });
        if !is_about_build {
            return self.exit(call.span);
        }
        let (location, message) = (
            self.here(call.span),
            "this does not hold for the target and the types that are assumed; the rest is checked as if it did",
        );
        self.recording.report(location.item, Diagnostic::new(Code::AssumedParam, location.span, message));
    }

    fn is_instance(&self, thing: &Thing<'t>, ty: &Thing<'t>) -> Option<bool> {
        Some(match (thing, ty) {
            (Thing::Unknown(_), _) => return None,
            (Thing::Instance(scope), Thing::Class(class)) => {
                self.ancestors(self.scopes[*scope].class?).contains(class)
            }
            (_, Thing::Class(_)) => false,
            (_, Thing::Library(ty)) => match ty.name {
                "list" | "tuple" => {
                    matches!(thing, Thing::List(list) if self.lists[*list].kind == ListKind::Sequence)
                }
                "Tuple" => matches!(thing, Thing::List(list) if self.lists[*list].kind == ListKind::Tuple),
                "str" => matches!(thing, Thing::Text(_)),
                "Expr" => matches!(thing, Thing::Expr(_)),
                "Var" => matches!(thing, Thing::Var(_, false)),
                "Func" => {
                    matches!(thing, Thing::Func(handle) if matches!(self.handles[*handle].role, HandleRole::Func | HandleRole::Output))
                }
                "FuncRef" => matches!(thing, Thing::Access(_)),
                _ => return None,
            },
            (_, Thing::Type(ty)) => thing.number_type().is_some_and(|own| own.is_float() == ty.is_float()),
            _ => return None,
        })
    }

    /// Python's `super()`: the methods of the first base, on the instance whose method is running.
    fn base_view(&mut self) -> Option<Thing<'t>> {
        let [class, instance] =
            ["__class__", "self"].map(|name| self.lookup(name).map(|found| self.value_of(found)));
        let (Thing::Class(class), Thing::Instance(instance)) = (class?, instance?) else { return None };
        let view = self.new_scope(GLOBAL_SCOPE);
        let Some(&Thing::Class(base)) = self.classes[class].bases.first() else { return Some(Thing::Stream) };
        let names = self
            .ancestors(base)
            .into_iter()
            .flat_map(|own| self.scopes[self.classes[own].scope].names.keys().copied())
            .collect_vec();
        for name in names {
            let member = self.class_member(base, name, Some(instance))?;
            let slot = self.new_slot(self.value_of(member));
            self.scopes[view].names.insert(name, slot);
        }
        Some(Thing::Scope(view))
    }

    fn mathematics(&mut self, call: &LibraryCall<'_, 't>) -> Option<Thing<'t>> {
        let mut things = call.things();
        if let [only] = &things[..]
            && let Some(items) = self.elements(only)
        {
            things = items;
        }
        let types: Vec<Type> = things.iter().map(Thing::number_type).collect::<Option<_>>()?;
        let widest = types.iter().copied().max_by_key(|ty| (ty.is_float(), ty.bits()))?;
        let name = call.name.strip_suffix('f').unwrap_or(call.name);
        let keeps_type = matches!(name, "min" | "max" | "clamp" | "abs" | "gcd" | "lcm")
            || (name == "pow" && self.is_python());
        let rounds = name == "lround" || (self.is_python() && matches!(name, "floor" | "ceil" | "round"));
        let float = if widest.is_float() {
            widest
        } else if self.is_python() {
            Type::Float
        } else {
            Type::Double
        };
        let ty = if keeps_type {
            widest
        } else if rounds {
            Type::INDEX
        } else {
            float
        };
        if let Some(cause) = things.iter().find_map(Thing::cause) {
            return Some(self.opaque_like(cause, ty));
        }
        let numbers: Vec<f64> = things.iter().filter_map(Thing::as_float).collect();
        let small = |number: f64| i64::from(number.abs() as u32);
        let value = match (name, &numbers[..]) {
            ("min", _) => numbers.iter().copied().reduce(f64::min)?,
            ("max", _) => numbers.iter().copied().reduce(f64::max)?,
            ("clamp", [value, low, high]) => value.min(*high).max(*low),
            ("abs" | "fabs", [a]) => a.abs(),
            ("gcd", [a, b]) => small(*a).gcd(&small(*b)) as f64,
            ("lcm", [a, b]) => i128::from(small(*a)).lcm(&small(*b).into()) as f64,
            ("sqrt", [a]) => a.sqrt(),
            ("floor", [a]) => a.floor(),
            ("ceil", [a]) => a.ceil(),
            ("round", [a]) if self.is_python() => a.round_ties_even(),
            ("round" | "lround", [a]) => a.round(),
            ("pow", [a, b]) => a.powf(*b),
            ("exp", [a]) => a.exp(),
            ("log", [a]) => a.ln(),
            ("log2", [a]) => a.log2(),
            ("sin", [a]) => a.sin(),
            ("cos", [a]) => a.cos(),
            _ => return None,
        };
        // `2 ** -1` is no integer, and a float holds an integer exactly only up to 2^53.
        let ty = if value.fract() != 0.0 && !ty.is_float() { float } else { ty };
        Some(if ty.is_float() || value.abs() < 9e15 {
            self.number(ty, &Thing::Float(value, Type::Double), call.span)
        } else {
            self.opaque(call.span, ty)
        })
    }

    /// `+` and `*` on text and on Python's lists, and `+` and `-` on an iterator.
    pub(in crate::semantics::host) fn sequence_operator(
        &mut self,
        op: BinaryOp,
        a: &Thing<'t>,
        b: &Thing<'t>,
    ) -> Option<Thing<'t>> {
        Some(match (op, a, b) {
            (BinaryOp::Add, Thing::Text(a), Thing::Text(b)) if self.spend((a.len() + b.len()) / 16) => {
                self.text(&format!("{a}{b}"))
            }
            (BinaryOp::Rem, Thing::Text(pattern), _) => {
                let values = self.elements(b).unwrap_or_else(|| vec![b.clone()]);
                self.filled(&pattern.replace("%d", "{}").replace("%s", "{}").replace("%i", "{}"), &values)?
            }
            (BinaryOp::Add, Thing::List(_), Thing::List(_)) => {
                let both = [self.elements(a)?, self.elements(b)?].concat();
                self.new_list(ListKind::Sequence, both)
            }
            (BinaryOp::Mul, list @ Thing::List(_), count) | (BinaryOp::Mul, count, list @ Thing::List(_)) => {
                let items = self.elements(list)?;
                let length = items.len().saturating_mul(count.as_index()?);
                self.spend(length)
                    .then(|| self.new_list(ListKind::Sequence, items.iter().cycle().take(length).cloned()))?
            }
            (BinaryOp::Add, Thing::Iterator(list, at), step) => {
                Thing::Iterator(*list, at.checked_add(step.as_int()?)?)
            }
            (BinaryOp::Sub, Thing::Iterator(_, a), Thing::Iterator(_, b)) => Thing::int(a.checked_sub(*b)?),
            (BinaryOp::Sub, Thing::Iterator(list, at), step) => {
                Thing::Iterator(*list, at.checked_sub(step.as_int()?)?)
            }
            _ => return None,
        })
    }

    fn filled(&mut self, pattern: &str, values: &[Thing<'t>]) -> Option<Thing<'t>> {
        let values: Vec<String> = values.iter().map(shown).collect::<Option<_>>()?;
        let pieces = pattern.split("{}").interleave(values.iter().map(String::as_str));
        (pattern.matches("{}").count() == values.len()).then(|| self.text(&pieces.collect::<String>()))
    }

    pub(super) fn text_method(&mut self, text: &str, call: &LibraryCall<'_, 't>) -> Option<Thing<'t>> {
        Some(match (call.name, call.first()) {
            ("size" | "length", None) => Thing::count(text.len()),
            ("empty", None) => Thing::Bool(text.is_empty()),
            ("format", _) => self.filled(text, &call.things())?,
            ("split", None) => self
                .new_list(ListKind::Sequence, text.split_whitespace().map(|word| Thing::Text(word.into()))),
            ("split", Some(Thing::Text(at))) => {
                self.new_list(ListKind::Sequence, text.split(&**at).map(|word| Thing::Text(word.into())))
            }
            _ => return None,
        })
    }
}

/// As it stands in a name such as `"level_" + std::to_string(i)`.
fn shown(thing: &Thing<'_>) -> Option<String> {
    const LONGEST: usize = 4096;
    match thing {
        Thing::Text(text) => (text.len() <= LONGEST).then(|| text.to_string()),
        Thing::Int(value, _) => Some(value.to_string()),
        _ => None,
    }
}
