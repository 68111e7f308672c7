//! Picks among C++ overloads, and deduces the parameters of templates. Types are judged by their last name alone.

use itertools::Itertools;

use crate::schedule::Type;
use crate::semantics::host::machine::HostMachine;
use crate::semantics::host::thing::*;
use crate::syntax::host::tree::{Formal, Function, Passing, Term, TermKind};
use crate::text::Span;

/// How well an argument fits a parameter.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fit {
    /// Only through a constructor or a conversion of the program's own.
    Converted,
    /// Nothing is known about one of the two.
    Unsure,
    Promoted,
    /// An integer for another type of integer, or a float for another type of float.
    Resized,
    Same,
}

impl<'t> HostMachine<'t> {
    /// The overload that fits best, and whether it does so without a conversion of the program's own.
    pub(super) fn best_overload(
        &mut self,
        overloads: &[Closure<'t>],
        arguments: &[Passed<'t>],
    ) -> Option<(Closure<'t>, bool)> {
        if self.is_python() {
            return Some((overloads.last()?.clone(), true));
        }
        self.steps += overloads.len() as u64;
        let rank = |closure: &Closure<'t>| {
            let (function, parameters) = (closure.function, &closure.function.parameters);
            let has_rest = parameters.last().is_some_and(|last| last.passing == Passing::Rest);
            let is_optional = |at: usize| {
                parameters[at].passing == Passing::Rest || self.default_of(function, at).is_some()
            };
            if (arguments.len() > parameters.len() && !has_rest)
                || !(arguments.len()..parameters.len()).all(is_optional)
            {
                return None;
            }
            let fit = |(parameter, argument): (&Formal, &Passed<'t>)| {
                parameter.ty.as_ref().map_or(Some(Fit::Unsure), |ty| self.fit(ty, &argument.thing))
            };
            let fits: Vec<Fit> = parameters.iter().zip(arguments).map(fit).collect::<Option<_>>()?;
            // Of `T operator()(int) const` and `T &operator()(int)`, the second serves for both.
            Some((
                !fits.contains(&Fit::Converted),
                fits.iter().map(|fit| *fit as usize).sum::<usize>(),
                !has_rest,
                function.returns_reference,
            ))
        };
        let ranked = overloads.iter().filter_map(|closure| Some((rank(closure)?, closure)));
        let best = ranked.max_set_by_key(|(rank, _)| *rank);
        // Only `enable_if` and its like tell such templates apart.
        let is_tie = best.len() > 1 && best.iter().all(|(_, own)| !own.function.generics.is_empty());
        best.last().filter(|_| !is_tie).map(|(rank, closure)| ((*closure).clone(), rank.0))
    }

    /// The default argument, which the definition or a prototype gives.
    pub(super) fn default_of(&self, function: &'t Function, position: usize) -> Option<&'t Term> {
        let prototypes = self.prototypes.get(&*function.name.text).into_iter().flatten().copied();
        let mut alike = [function]
            .into_iter()
            .chain(prototypes)
            .filter(|own| own.parameters.len() == function.parameters.len());
        alike.find_map(|own| own.parameters[position].default.as_ref())
    }

    /// Whether a `const T &` has to bind to a new value, and not to the variable.
    pub(super) fn needs_conversion(&self, ty: &Term, thing: &Thing<'t>) -> bool {
        matches!(self.fit(ty, thing), Some(Fit::Converted | Fit::Promoted))
            && !matches!(thing, Thing::Func(_))
    }

    fn fit(&self, ty: &Term, thing: &Thing<'t>) -> Option<Fit> {
        let name = ty.last_name().unwrap_or("auto");
        let when = |holds: bool| holds.then_some(Fit::Same);
        let number = thing.number_type();
        let class = self.classes.iter().find(|class| *class.definition.name.text == *name);
        match (name, thing) {
            (_, Thing::Unknown(_)) | ("auto", _) => Some(Fit::Unsure),
            (_, Thing::Instance(scope)) => match self.scopes[*scope].class {
                Some(own) if self.is_derived(own, name) => Some(Fit::Same),
                _ if class.is_some() || self.known_library_name(name).is_some() => Some(Fit::Converted),
                _ => Some(Fit::Unsure),
            },
            _ if class.is_some() => Some(Fit::Converted),
            _ if self.is_class_template(name) && !matches!(thing, Thing::List(_)) => Some(Fit::Converted),
            (_, Thing::List(list))
                if self.lists[*list].kind == ListKind::Braces
                    && !matches!(name, "vector" | "initializer_list") =>
            {
                Some(Fit::Promoted)
            }
            ("Expr", Thing::Expr(_) | Thing::UndefinedExpr) => Some(Fit::Same),
            ("Expr", _) => (thing.is_symbolic() || number.is_some()).then_some(Fit::Promoted),
            ("Var", _) => when(matches!(thing, Thing::Var(_, false))),
            ("RVar" | "VarOrRVar", _) => {
                when(matches!(thing, Thing::Var(..) | Thing::Rdom(_) | Thing::Expr(_)))
            }
            ("RDom", _) => when(matches!(thing, Thing::Rdom(_))),
            ("Func" | "Buffer" | "ImageParam" | "OutputImageParam", Thing::Func(handle)) => {
                let is_func = matches!(self.handles[*handle].role, HandleRole::Func | HandleRole::Output);
                Some(if is_func == (name == "Func") { Fit::Same } else { Fit::Promoted })
            }
            ("Func" | "Buffer" | "ImageParam" | "OutputImageParam", _) => None,
            ("Stage", Thing::Func(_)) => Some(Fit::Promoted),
            ("Stage", _) => when(matches!(thing, Thing::Stage(..))),
            ("Tuple", Thing::Access(_)) => Some(Fit::Promoted),
            ("Tuple" | "vector" | "array" | "pair" | "map" | "initializer_list", _) => {
                when(matches!(thing, Thing::List(_)))
            }
            ("Type", _) => when(matches!(thing, Thing::Type(_))),
            ("Target", _) => when(matches!(thing, Thing::Target(_))),
            ("string", _) => when(matches!(thing, Thing::Text(_))),
            _ if let Some(wanted) = self.known_library_name(name).and_then(|own| own.as_type()) => number
                .map(|own| {
                    if own == wanted {
                        Fit::Same
                    } else if own.is_float() == wanted.is_float()
                        && (own == Type::Bool) == (wanted == Type::Bool)
                    {
                        Fit::Resized
                    } else {
                        Fit::Promoted
                    }
                }),
            _ => Some(Fit::Unsure),
        }
    }

    fn is_class_template(&self, name: &str) -> bool {
        let mut scopes = std::iter::successors(Some(self.frame.scope), |own| self.scopes[*own].parent);
        let slot = scopes.find_map(|own| self.scopes[own].names.get(name));
        slot.is_some_and(|slot| matches!(self.slots[*slot], Thing::Template(..)))
    }

    /// `base<generics>`
    pub(in crate::semantics::host) fn specialized(
        &mut self,
        base: Thing<'t>,
        generics: Vec<Thing<'t>>,
        span: Span,
    ) -> Thing<'t> {
        match base {
            Thing::Template(class, scope, file) => {
                let mut others = self
                    .specializations
                    .clone()
                    .into_iter()
                    .filter(|(own, ..)| own.name.text == class.name.text);
                match others.find_map(|(own, scope, file)| {
                    Some((own, scope, file, self.matched(&own.generics, &own.specialized_for, &generics)?))
                }) {
                    Some((own, scope, file, generics)) => {
                        self.instantiate_template(own, scope, file, generics, span)
                    }
                    None if class.specialized_for.is_empty() => {
                        self.instantiate_template(class, scope, file, generics, span)
                    }
                    None => self.unknown(span, "has no definition in the files at hand"),
                }
            }
            Thing::Macro(alias, file, true) => {
                let arguments: Vec<_> = generics.into_iter().map(|own| Passed::new(own, span)).collect();
                self.expand(alias, file, &arguments, span)
            }
            Thing::Class(class) if !self.classes[class].definition.generics.is_empty() => {
                let DefinedClass { definition, scope, file, .. } = self.classes[class];
                self.instantiate_template(definition, scope, file, generics, span)
            }
            Thing::Functions(overloads) => {
                let is_it = |own: &&Closure<'t>| {
                    !own.function.specialized_for.is_empty()
                        && self.matched(&[], &own.function.specialized_for, &generics).is_some()
                };
                if let Some(specialization) = overloads.iter().find(is_it) {
                    return Thing::Functions([specialization.clone()].into());
                }
                let templates = overloads.iter().filter(|own| {
                    let formals = &own.function.generics;
                    // `conv<int16_t>` is not meant for `template <int BITS>`.
                    let is_of_kind = |(formal, given): (&Formal, &Thing<'t>)| match given {
                        Thing::Type(_) | Thing::Class(_) => formal.ty.is_none(),
                        _ => given.number_type().is_none() || formal.ty.is_some(),
                    };
                    formals
                        .last()
                        .is_some_and(|last| last.passing == Passing::Rest || generics.len() <= formals.len())
                        && formals.iter().zip(&generics).all(is_of_kind)
                });
                Thing::Functions(
                    templates.map(|own| Closure { generics: generics.clone(), ..own.clone() }).collect(),
                )
            }
            Thing::Library(library) => self.library_template(&library, generics),
            other => other,
        }
    }

    /// The values of a specialization's own parameters, if its patterns fit the template's arguments.
    fn matched(
        &mut self,
        parameters: &'t [Formal],
        patterns: &'t [Term],
        actual: &[Thing<'t>],
    ) -> Option<Vec<Thing<'t>>> {
        let pairs = || patterns.iter().zip(actual);
        let value_of = |name: &str, (pattern, actual): (&Term, &Thing<'t>)| {
            self.deduced(name, pattern, Some(actual.clone()))
        };
        let values = parameters
            .iter()
            .map(|own| pairs().find_map(|pair| value_of(&own.name.text, pair)))
            .collect::<Option<_>>()?;
        let fixed: Vec<_> = pairs()
            .filter(|pair| parameters.iter().all(|own| value_of(&own.name.text, *pair).is_none()))
            .collect();
        fixed
            .into_iter()
            .all(|(pattern, actual)| self.evaluate(pattern).equals(actual) == Some(true))
            .then_some(values)
    }

    /// Defines each parameter of a function's template: as given, as deduced from the arguments, or as its default.
    pub(super) fn bind_generics(&mut self, closure: &Closure<'t>, arguments: &[Passed<'t>]) {
        let function = closure.function;
        for (position, generic) in function.generics.iter().enumerate() {
            let name = &*generic.name.text;
            let mut typed = function.parameters.iter().zip(arguments);
            let thing = closure.generics.get(position).cloned();
            let thing = thing.or_else(|| {
                typed.find_map(|(parameter, argument)| {
                    self.deduced(name, parameter.ty.as_ref()?, self.type_of(&argument.thing))
                })
            });
            let thing = thing.or_else(|| Some(self.evaluate(generic.default.as_ref()?)));
            let thing = thing.unwrap_or_else(|| self.unknown(generic.name.span, "could not be deduced"));
            self.define(name, thing);
        }
    }

    /// What `name` stands for if `pattern` is the type `actual`: `float` for `T`, from `Buffer<T>` and `Buffer<float>`.
    fn deduced(&self, name: &str, pattern: &Term, actual: Option<Thing<'t>>) -> Option<Thing<'t>> {
        match (&pattern.kind, actual) {
            (TermKind::Name(own), actual) if **own == *name => {
                Some(actual.unwrap_or(Thing::library(Origin::Standard, "auto", Vec::new())))
            }
            (TermKind::Generic(_, patterns), Some(actual)) => {
                let generics = match &actual {
                    Thing::Class(class) => &self.classes[*class].generics,
                    other => &other.as_library()?.generics,
                };
                patterns
                    .iter()
                    .zip(generics)
                    .find_map(|(pattern, actual)| self.deduced(name, pattern, Some(actual.clone())))
            }
            _ => None,
        }
    }

    pub(in crate::semantics::host) fn type_of(&self, thing: &Thing<'t>) -> Option<Thing<'t>> {
        let library = |name, generics| Some(Thing::library(Origin::Either, name, generics));
        match thing {
            _ if let Some(ty) = thing.number_type() => Some(Thing::Type(ty)),
            Thing::Expr(_) | Thing::UndefinedExpr => library("Expr", Vec::new()),
            Thing::Instance(scope) => self.scopes[*scope].class.map(Thing::Class),
            Thing::Func(handle) if self.handles[*handle].role == HandleRole::Image => {
                library("Buffer", self.handles[*handle].declared_type.map(Thing::Type).into_iter().collect())
            }
            Thing::List(list) => match &self.lists[*list] {
                List { kind: ListKind::Sequence, element: Some(element), .. } => {
                    library("vector", vec![element.clone()])
                }
                List { kind: ListKind::Tuple, .. } => library("Tuple", Vec::new()),
                _ => None,
            },
            _ => None,
        }
    }
}
