//! The names that the libraries have, and who answers a call of each.

use crate::schedule::Type;
use crate::semantics::halide::{builtins, directives};
use crate::semantics::host::machine::HostMachine;
use crate::semantics::host::thing::*;
use crate::syntax::host::tree::ModuleImport;
use crate::text::Span;

const NAMESPACES: &str = "Halide halide Internal ConciseCasts BoundaryConditions Runtime Tools";
/// Every member of one of these is a word.
const ENUMERATIONS: &str = "TailStrategy MemoryType DeviceAPI Partition LoopAlignStrategy PrefetchBoundStrategy Target Feature Arch OS \
    TargetFeature TargetArch TargetOS TypeCode NameMangling OutputFileType StmtOutputFormat";
const HALIDE: &str = "Var RVar VarOrRVar RDom Func Expr Tuple Stage FuncRef ImageParam OutputImageParam Param Buffer LoopLevel Type \
    Pipeline Realization Range Region Int UInt Float BFloat Bool type_of halide_type_of lambda lambda_func vars funcs Generator \
    Input Output GeneratorInput GeneratorOutput GeneratorParam InputBuffer InputScalar OutputBuffer OutputScalar generator alias main \
    get_target get_host_target get_target_from_environment get_jit_target_from_environment natural_vector_size using_autoscheduler \
    get_auto_schedule create apply add_input add_output add_requirement tuple_select make_const make_zero make_one const_true \
    const_false logical_not simplify common_subexpression_elimination unique_name evaluate evaluate_may_gpu \
    serialize_pipeline user_context_value EvictionKey";
const STANDARD_CPP: &str = "std auto void vector array deque list initializer_list pair tuple map unordered_map string function \
    unique_ptr shared_ptr make_unique make_shared make_pair make_tuple tie get swap move forward size begin end reverse to_string \
    numeric_limits is_same is_same_v is_floating_point is_floating_point_v is_integral is_integral_v is_signed is_signed_v static_cast const_cast \
    assert user_assert internal_assert _halide_user_assert exit abort printf fprintf puts min max abs fabs sqrt sqrtf floor floorf \
    ceil ceilf round roundf lround pow powf exp expf log logf log2 sin cos clamp gcd lcm \
    back_inserter distance find copy transform accumulate fill iota for_each";
const STANDARD_PYTHON: &str = "range len enumerate zip reversed list tuple dict str sum any all map reduce print super getattr setattr \
    assert exit min max abs sqrt floor ceil round pow exp log log2 sin cos gcd lcm math functools sys dataclass isinstance type";

fn is_in(list: &str, name: &str) -> bool {
    list.split_ascii_whitespace().any(|own| own == name)
}

fn scalar_type(name: &str) -> Option<Type> {
    match name {
        "size_t" => Some(Type::UInt(64)),
        "char" => Some(Type::Int(8)),
        "int" | "float" | "double" | "bool" => builtins::type_named(name),
        _ => builtins::type_named(name).filter(|_| name.ends_with("_t")),
    }
}

/// The macros that `Halide.h` and the standard headers define.
pub(super) fn predefined<'t>(name: &str) -> Option<Thing<'t>> {
    Some(match name {
        "HALIDE_VERSION_MAJOR" => Thing::int(21),
        "HALIDE_VERSION_MINOR" | "HALIDE_VERSION_PATCH" => Thing::int(0),
        "__cplusplus" => Thing::int(201_703),
        "FLT_MAX" => Thing::Float(f32::MAX.into(), Type::Float),
        "FLT_MIN" => Thing::Float(f32::MIN_POSITIVE.into(), Type::Float),
        "FLT_EPSILON" => Thing::Float(f32::EPSILON.into(), Type::Float),
        "DBL_MAX" => Thing::Float(f64::MAX, Type::Double),
        _ => {
            let (ty, end) = name.split_once('_').filter(|(_, end)| matches!(*end, "MIN" | "MAX"))?;
            let (low, high) = builtins::type_named(&ty.to_ascii_lowercase())?.limits()?;
            let value = if end == "MIN" { low } else { high };
            Thing::Int(value, if i32::try_from(value).is_ok() { Type::INDEX } else { Type::Int(64) })
        }
    })
}

impl<'t> HostMachine<'t> {
    /// A bare name. Python has Halide's only through an import.
    pub(in crate::semantics::host) fn known_library_name(&self, name: &'t str) -> Option<Thing<'t>> {
        let origin = if !self.is_python() {
            Origin::Either
        } else if self.imports_all {
            Origin::Halide
        } else {
            Origin::Standard
        };
        self.named_in(origin, name).or_else(|| self.named_in(Origin::Standard, name))
    }

    fn named_in(&self, origin: Origin, name: &'t str) -> Option<Thing<'t>> {
        let library = |origin| Some(Thing::library(origin, name, Vec::new()));
        let is_standard = origin != Origin::Halide
            && is_in(if self.is_python() { STANDARD_PYTHON } else { STANDARD_CPP }, name);
        match name {
            _ if name.starts_with('<') => library(Origin::Standard),
            _ if let Some(ty) = scalar_type(name) => Some(Thing::Type(ty)),
            "M_PI" | "pi" => Some(Thing::Float(std::f64::consts::PI, Type::Double))
                .filter(|_| name == "M_PI" || self.is_python()),
            _ if let Some(value) = predefined(name).filter(|_| !self.is_python()) => Some(value),
            "cout" | "cerr" | "clog" | "endl" => Some(Thing::Stream),
            _ if origin == Origin::Standard => library(origin).filter(|_| is_standard),
            "_" | "_0" | "_1" | "_2" | "_3" | "_4" | "_5" | "_6" | "_7" | "_8" | "_9" => {
                Some(Thing::Var(name.into(), false))
            }
            _ if let Some(code) = name.strip_prefix("halide_type_").filter(|code| *code != "of") => {
                Some(Thing::Word(code.into()))
            }
            _ if builtins::find(name).is_some()
                || [HALIDE, NAMESPACES, ENUMERATIONS].iter().any(|list| is_in(list, name)) =>
            {
                library(if is_standard { Origin::Either } else { Origin::Halide })
            }
            _ => library(Origin::Standard).filter(|_| is_standard),
        }
    }

    pub(in crate::semantics::host) fn library_name(&mut self, name: &'t str, span: Span) -> Thing<'t> {
        match name {
            "this" if let Some(this) = self.this() => Thing::Instance(this),
            "__name__" => {
                self.text(if self.is_script && self.frame.file == 0 { "__main__" } else { "module" })
            }
            "target" if self.generator.is_some() => self.current_target(),
            "auto_schedule" if self.generator.is_some() => Thing::Bool(false),
            "user_error" | "internal_error" => {
                self.exit(self.statement);
                Thing::Stream
            }
            _ => self.known_library_name(name).unwrap_or_else(|| self.undefined(span)),
        }
    }

    fn undefined(&mut self, span: Span) -> Thing<'t> {
        match self.project.missing.first() {
            Some(header) => self.unknown(
                span,
                &format!(
                    "is not defined in the files at hand (`{}` is missing)",
                    header.text.replace('`', "'")
                ),
            ),
            None => self.unknown(span, "is not defined in the files at hand"),
        }
    }

    /// `import halide as hl`, `from math import sqrt`, or a module of which nothing is known.
    pub(in crate::semantics::host) fn import_library(&mut self, module: &'t str, import: &'t ModuleImport) {
        let (name, span) = (&*import.name.text, import.name.span);
        let whole = self.named_in(if module == "halide" { Origin::Halide } else { Origin::Standard }, module);
        let thing = match (whole, &import.member) {
            (_, Some(_)) if name == "*" => return self.imports_all |= module == "halide",
            (Some(whole), Some(member)) => self.library_member(&whole, &member.text, span),
            (Some(whole), None) => whole,
            (None, _) => self.unknown(span, "comes from a module that is not at hand"),
        };
        self.define(name, thing);
    }

    pub(in crate::semantics::host) fn library_member(
        &mut self,
        owner: &Thing<'t>,
        name: &'t str,
        span: Span,
    ) -> Thing<'t> {
        let found = match owner {
            Thing::Library(own) if is_in(ENUMERATIONS, own.name) && !is_in("Feature Arch OS", name) => {
                Some(Thing::Word(name.into()))
            }
            Thing::Library(own) => match (own.name, name) {
                ("Type", _) => Some(Thing::Word(name.into())),
                ("Var", "outermost" | "implicit")
                | ("LoopLevel", "root" | "inlined")
                | ("Buffer", "make_scalar" | "make_interleaved") => {
                    Some(Thing::library(Origin::Halide, name, own.generics.clone()))
                }
                ("numeric_limits", _) => Some(Thing::library(
                    Origin::Standard,
                    if name == "max" { "<highest>" } else { "<lowest>" },
                    own.generics.clone(),
                ))
                .filter(|_| is_in("min max lowest", name)),
                (_, "value") if own.name.starts_with("is_") => type_trait(own),
                ("std" | "math" | "functools" | "sys", _) => self.named_in(Origin::Standard, name),
                (namespace, _) if is_in(NAMESPACES, namespace) || is_in("Target Generator", namespace) => {
                    self.named_in(Origin::Halide, name)
                        .or_else(|| self.lookup(name).filter(|_| !self.is_python()))
                }
                _ => None,
            },
            // `void ns::f() {...}` defines `f` outside its namespace.
            Thing::Scope(_) if !self.is_python() => {
                self.known_library_name(name).or_else(|| self.lookup(name))
            }
            // A directive that is not called on the spot is not followed.
            Thing::Func(_) | Thing::Stage(..)
                if !self.is_python() || directives::find(name.trim_end_matches('_')).is_some() =>
            {
                let cause = self.new_cause(span, "is not followed");
                Some(self.unknown_call(cause, &[Passed::new(owner.clone(), span)]))
            }
            Thing::Instance(_) if name == "target" => Some(self.current_target()),
            Thing::Rdom(rdom)
                if let Some(dimension) = ["x", "y", "z", "w"].iter().position(|own| *own == name) =>
            {
                Some(self.rvar(*rdom, dimension, span))
            }
            Thing::List(list)
                if let Some(position) =
                    [["first", "min"], ["second", "extent"]].iter().position(|own| own.contains(&name)) =>
            {
                self.item_slot(*list, position as i64).map(Thing::Reference)
            }
            _ => None,
        };
        found.unwrap_or_else(|| match owner {
            Thing::Library(_) | Thing::Scope(_) | Thing::Instance(_) | Thing::Class(_) => {
                self.undefined(span)
            }
            _ => self.unknown_from(std::slice::from_ref(owner), span),
        })
    }

    pub(in crate::semantics::host) fn library_template(
        &mut self,
        library: &LibraryName<'t>,
        generics: Vec<Thing<'t>>,
    ) -> Thing<'t> {
        let whole = LibraryName { generics, ..library.clone() };
        type_trait(&whole).filter(|_| whole.name.ends_with("_v")).unwrap_or(Thing::Library(whole.into()))
    }

    pub(in crate::semantics::host) fn library_call(
        &mut self,
        library: &LibraryName<'t>,
        call: &LibraryCall<'_, 't>,
    ) -> Thing<'t> {
        let is_plain = call.arguments.iter().all(|own| !own.thing.is_symbolic());
        let is_standard =
            library.origin == Origin::Standard || (library.origin == Origin::Either && is_plain);
        let result = if is_standard { self.standard_call(call) } else { None };
        // `sqrt` of something unknown is far more likely the host's than Halide's.
        let is_halides = !is_standard || !is_plain || call.name == "<extern>";
        let result = result
            .or_else(|| self.context_call(call))
            .or_else(|| is_halides.then(|| self.halide_call(call))?);
        result.unwrap_or_else(|| {
            self.construct(&Thing::Library(library.clone().into()), call.arguments, false, call.span)
        })
    }

    pub(in crate::semantics::host) fn library_construct(
        &mut self,
        library: &LibraryName<'t>,
        call: &LibraryCall<'_, 't>,
        is_braced: bool,
    ) -> Thing<'t> {
        let made = match library.name {
            "Var" | "RVar" | "VarOrRVar" => self.new_var(call),
            "Func" | "Stage" | "FuncRef" | "OutputImageParam" => self.new_func(call),
            "ImageParam" | "Buffer" => self.new_buffer(call),
            "Expr" | "Param" | "Tuple" => self.new_expr(call),
            "RDom" => self.new_rdom(call),
            "LoopLevel" | "root" | "inlined" => self.new_level(call),
            "Pipeline" => self.new_pipeline(call),
            "Type" | "Int" | "UInt" | "Float" | "BFloat" | "Bool" => self.new_type(call),
            "Target" => self.new_target(call),
            "Input" | "Output" | "GeneratorInput" | "GeneratorOutput" => self.new_port(call),
            "GeneratorParam" => self.new_generator_param(call),
            "void" => Some(Thing::Nothing),
            name if is_in(ENUMERATIONS, name) => call.first().cloned(),
            _ => self.new_container(call, is_braced),
        };
        made.unwrap_or_else(|| self.unfollowed(call, None))
    }

    pub(in crate::semantics::host) fn library_method(
        &mut self,
        receiver: &Passed<'t>,
        call: &LibraryCall<'_, 't>,
    ) -> Thing<'t> {
        let result = match receiver.thing {
            Thing::Func(handle) => self.func_method(handle, receiver, call),
            Thing::Stage(..) => self.directive(&receiver.thing, call),
            Thing::Dimension(handle, dimension) => self.dimension_method(handle, dimension, call),
            Thing::Pipeline(ref outputs) => self.pipeline_method(outputs, call),
            Thing::Level(level) => self.level_method(level, call),
            Thing::Target(ref target) => self.target_method(target, receiver.slot, call),
            Thing::Type(ty) => self.type_method(ty, call),
            Thing::List(list) => self.list_method(list, call),
            Thing::Text(ref text) => self.text_method(text, call),
            Thing::Instance(instance) => self
                .generator_method(instance, call)
                .or_else(|| self.miss_method(instance, call.name, call.span)),
            Thing::Stream => Some(Thing::Stream),
            Thing::Unknown(cause) => Some(self.method_of_unknown(cause, call)),
            _ if receiver.thing.is_symbolic() => self.expr_method(receiver, call),
            _ => None,
        };
        // The methods of a `GeneratorParam` and of a smart pointer, for which their value stands here.
        let result = result.or_else(|| {
            (matches!(call.name, "value" | "get" | "c_str") && !matches!(receiver.thing, Thing::Func(_)))
                .then(|| receiver.thing.clone())
        });
        if let (None, "set", Some(slot), [value]) = (&result, call.name, receiver.slot, call.arguments)
            && !matches!(receiver.thing, Thing::Func(_))
        {
            return self.assign_to(Thing::Reference(slot), None, value.clone(), receiver.span, call.span);
        }
        result.unwrap_or_else(|| {
            let unknown = self.unfollowed(call, Some(receiver));
            if let (Thing::List(list), Thing::Unknown(cause)) = (&receiver.thing, &unknown) {
                self.lists[*list].spoilt = Some(*cause);
            }
            unknown
        })
    }

    /// A call of a library that is not modelled, or whose arguments are not all known.
    pub(super) fn unfollowed(
        &mut self,
        call: &LibraryCall<'_, 't>,
        receiver: Option<&Passed<'t>>,
    ) -> Thing<'t> {
        let all: Vec<Passed<'t>> = receiver.into_iter().chain(call.arguments).cloned().collect();
        let span = Span { start: call.name_span.start, ..call.span };
        let cause =
            self.cause_among(&call.things()).unwrap_or_else(|| self.new_cause(span, "is not modelled"));
        self.unknown_call(cause, &all)
    }

    pub(in crate::semantics::host) fn library_index(
        &mut self,
        whole: &Thing<'t>,
        indices: &[Passed<'t>],
        span: Span,
    ) -> Thing<'t> {
        let position = if let [only] = indices { only.thing.as_index() } else { None };
        let found = match (whole, position) {
            (Thing::Func(handle), _) if self.is_python() => Some(self.access(*handle, indices, span)),
            (Thing::Func(_), Some(_)) => Some(whole.clone()),
            (Thing::Rdom(rdom), Some(dimension)) => Some(self.rvar(*rdom, dimension, span)),
            (Thing::Access(access), Some(position)) => Some(self.tuple_element(access, position, span)),
            (Thing::Library(range), Some(position)) => self.range_item(range, position),
            _ => None,
        };
        let things: Vec<Thing<'t>> =
            [whole.clone()].into_iter().chain(indices.iter().map(|index| index.thing.clone())).collect();
        found.unwrap_or_else(|| self.unknown_from(&things, span))
    }
}

/// `std::is_same<T, float>` and its like.
fn type_trait<'t>(library: &LibraryName<'t>) -> Option<Thing<'t>> {
    Some(Thing::Bool(match (library.name.trim_end_matches("_v"), &library.generics[..]) {
        ("is_same", [a, b]) => a.equals(b)?,
        ("is_floating_point", [ty]) => ty.as_type()?.is_float(),
        ("is_signed", [ty]) => ty.as_type().map(|ty| ty.is_int() || ty.is_float())?,
        ("is_integral", [ty]) => !ty.as_type()?.is_float(),
        _ => return None,
    }))
}
