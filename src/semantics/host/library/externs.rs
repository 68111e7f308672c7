//! `define_extern`. The stage is not modelled, so only its mistakes are found.

use crate::affine::counted;
use crate::schedule::Type;
use crate::semantics::diagnostic::Code;
use crate::semantics::host::machine::{HostMachine, REPORTED};
use crate::semantics::host::thing::*;
use itertools::Itertools;

impl<'t> HostMachine<'t> {
    /// `None` unless the call is a mistake.
    pub(super) fn define_extern(
        &mut self,
        handle: HandleId,
        call: &LibraryCall<'_, 't>,
    ) -> Option<Thing<'t>> {
        let [_, inputs, ty, dimensions, ..] = call.arguments else { return None };
        let own = self.handles[handle].clone();
        let declared_types = own.declared_type.map_or(own.declared_types, |only| vec![only]);
        let types: Option<Vec<Type>> =
            self.flattened(std::slice::from_ref(ty)).iter().map(|own| own.thing.as_type()).collect();
        let count = dimensions.thing.as_index().or_else(|| Some(self.elements(&dimensions.thing)?.len()));
        if self.doubt_about(handle).is_none() {
            self.handles[handle].extern_dimensions = count;
        }
        let reads_itself =
            self.contents(&inputs.thing).iter().any(|own| matches!(own, Thing::Func(own) if *own == handle));
        let (code, span, message) = match (types, own.dimensions.zip(count)) {
            _ if reads_itself => (
                Code::BadDefinition,
                inputs.span,
                "an extern stage cannot take itself as an argument".to_owned(),
            ),
            (Some(types), _)
                if !declared_types.is_empty()
                    && types != declared_types
                    && (own.declared_type.is_none() || types.len() == 1) =>
            {
                let declared = declared_types.into_iter().map(Type::name).join(", ");
                (Code::Type, ty.span, format!("the func is declared as `{declared}`"))
            }
            (_, Some((declared, given))) if declared != given => (
                Code::Arity,
                dimensions.span,
                format!("the func is declared with {}", counted(declared, "dimension")),
            ),
            _ => return None,
        };
        self.give_up_on(handle, REPORTED);
        Some(self.mistake(code, span, message))
    }

    pub(super) fn check_extern_read(&mut self, access: &FuncRef<'t>) {
        let is_counted =
            !access.has_placeholder() && access.indices.iter().all(|own| own.thing.cause().is_none());
        let given = access.indices.len();
        if let Some(count) =
            self.handles[access.handle].extern_dimensions.filter(|count| is_counted && *count != given)
        {
            let message =
                format!("this extern stage has {}, but is read with {given}", counted(count, "dimension"));
            self.mistake(Code::Arity, access.span, message);
        }
    }

    /// Halide calls the extern function from serial, parallel or unrolled loops only.
    pub(super) fn check_extern_directive(&mut self, handle: HandleId, call: &LibraryCall<'_, 't>) {
        if call.name == "vectorize"
            && self.handles[handle].extern_dimensions.is_some()
            && self.doubt.is_none()
        {
            self.mistake(
                Code::IllegalLoopKind,
                call.name_span,
                "the loops of an extern stage cannot be vectorized",
            );
        }
    }
}
