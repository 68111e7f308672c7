//! What C++ may do in code that is declared here and defined elsewhere.

use crate::semantics::host::machine::HostMachine;
use crate::semantics::host::thing::*;
use crate::syntax::affine_file::BinaryOp;
use crate::syntax::host::tree::{Passing, StepKind, Term, TermKind};
use crate::text::Span;

impl<'t> HostMachine<'t> {
    /// A `void` method that is only declared may schedule any func of its instance.
    pub(in crate::semantics::host) fn miss_method(
        &mut self,
        instance: ScopeId,
        name: &str,
        span: Span,
    ) -> Option<Thing<'t>> {
        let ancestors = self.ancestors(self.scopes[instance].class?);
        let mut members: Vec<_> =
            ancestors.into_iter().flat_map(|own| &self.classes[own].definition.members).collect();
        loop {
            match &members.pop()?.kind {
                StepKind::Sequence(inner) => members.extend(inner),
                StepKind::Prototype(own)
                    if *own.name.text == *name
                        && own.result.as_ref().and_then(Term::last_name) == Some("void") =>
                {
                    break;
                }
                _ => {}
            }
        }
        let cause = self.new_cause(span, &format!("has no body of `{name}` in the files at hand"));
        Some(self.unknown_call(cause, &[Passed::new(Thing::Instance(instance), span)]))
    }

    /// Forgets the variables that a function without a body gets by a reference that is not `const`.
    pub(super) fn spoil_out_parameters(&mut self, cause: CauseId, call: &LibraryCall<'_, 't>) {
        for prototype in self.prototypes.get(call.name).cloned().unwrap_or_default() {
            for (parameter, argument) in prototype.parameters.iter().zip(call.arguments) {
                if let (Passing::Changeable, Some(slot)) = (parameter.passing, argument.slot)
                    && !matches!(argument.thing, Thing::Func(_))
                {
                    self.spoil(slot, cause);
                }
            }
        }
    }

    /// Some terms make sense as a whole statement only by an effect that evaluating them does not show.
    pub(super) fn run_term(&mut self, mut term: &'t Term) {
        // `stream >> a >> b;`
        while let TermKind::Binary(BinaryOp::Shr, rest, last) = &term.kind {
            if let Thing::Reference(slot) = self.place(last) {
                let cause = self.new_cause(term.span, "is known only when the program runs");
                self.spoil(slot, cause);
            }
            term = rest;
        }
        // `SCHEDULE_ALL;` is a macro of a missing header.
        if let (Thing::Unknown(cause), TermKind::Name(_), Some(generator)) =
            (self.place(term), &term.kind, self.generator)
        {
            self.unknown_call(cause, &[Passed::new(Thing::Instance(generator), term.span)]);
        }
    }
}
