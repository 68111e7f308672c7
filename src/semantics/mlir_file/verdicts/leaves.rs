//! Which values the leaves of an index can really take.
//!
//! The solver takes a leaf to be any number that its facts allow. That is enough for a proof, but not for a witness: if
//! `%x = arith.divsi %a, %b` ends a chain, `%x = 9` may be a value that the program never reaches.

use crate::affine::Expr;
use crate::semantics::mlir_file::analysis::Analysis;
use crate::semantics::mlir_file::numbering::variables;
use crate::semantics::mlir_file::variables::Hidden;
use crate::syntax::mlir_file::{Body, Definition, Kind, OpRef, ValueId};

/// How many ops back the search for what a leaf changes with goes.
const MAX_STEPS: usize = 64;

/// From the most to the least that is known of a leaf's values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Freedom {
    /// A loop or a lane: it takes each value of its range.
    Counted,
    /// An argument, or the size of one: the caller can choose any value.
    Chosen,
    /// One value for the whole call, from outside: a load, a call, an op that is not known.
    Given,
    /// Like `Given`, but inside a loop, so it may be another value in each iteration.
    Changing,
    /// Computed by integer ops that no expression spells.
    Computed,
}

/// The value that a variable is, or is a size, stride or offset of.
pub(super) fn holder(analysis: &Analysis, variable: &Expr) -> Option<ValueId> {
    match analysis.variables.hidden_behind(variable) {
        Some((Hidden::Size(buffer, _) | Hidden::Stride(buffer, _) | Hidden::Offset(buffer), _)) => {
            Some(buffer)
        }
        _ => analysis.variables.value_behind(variable),
    }
}

pub(super) fn is_function_argument(body: &Body, value: ValueId) -> bool {
    matches!(body.value(value).definition, Definition::Argument { block, .. } if body.is_entry(block))
        && body.owner(value).is_some_and(|op| body.kind(op) == Kind::Function)
}

fn computes_integers(kind: Kind) -> bool {
    use Kind::{Apply, Cast, Compare, Delinearize, Linearize, Select};
    matches!(kind, Kind::Binary(_) | Cast(_) | Compare | Select | Apply(_) | Linearize | Delinearize)
}

/// Whether a value is surely no memref, which is far cheaper to tell than its type.
pub(super) fn is_a_number(body: &Body, value: ValueId) -> bool {
    match body.defining_op(value).map(|op| body.kind(op)) {
        Some(Kind::Select) | None => false,
        Some(kind) => {
            computes_integers(kind) || matches!(kind, Kind::Constant | Kind::Dim | Kind::Processor { .. })
        }
    }
}

pub(super) fn freedom(analysis: &Analysis, variable: &Expr) -> Freedom {
    let body = analysis.body;
    if variable.has_dims() {
        return Freedom::Counted;
    }
    let Some(value) = holder(analysis, variable) else { return Freedom::Computed };
    let runs_once = |op| {
        body.op(op).block.is_none_or(|block| body.is_entry(block))
            && matches!(
                body.kind(op),
                Kind::Function | Kind::Module | Kind::Scope | Kind::If | Kind::AffineIf
            )
    };
    let Some(op) = body.defining_op(value) else {
        return match body.owner(value) {
            _ if is_function_argument(body, value) => Freedom::Chosen,
            None => Freedom::Given,
            Some(_) => Freedom::Changing,
        };
    };
    match body.kind(op) {
        Kind::Processor { .. } => Freedom::Given,
        kind if computes_integers(kind) => Freedom::Computed,
        // The size of such a buffer is that of another, by a rule that is not known.
        _ if analysis.variables.hidden_behind(variable).is_some()
            && (!body.op(op).regions.is_empty()
                || body.operands(op).iter().any(|own| body.is_buffer(*own))) =>
        {
            Freedom::Computed
        }
        Kind::If | Kind::AffineIf | Kind::For | Kind::AffineFor | Kind::Scope => Freedom::Computed,
        _ if body.op(op).block.is_none_or(|block| body.is_entry(block))
            && body.ancestors(op).skip(1).all(runs_once) =>
        {
            Freedom::Given
        }
        _ => Freedom::Changing,
    }
}

/// Why a question about a leaf has no answer.
pub(super) fn why_not_known(analysis: &Analysis, variable: &Expr) -> String {
    let (body, name) = (analysis.body, analysis.variables.name(variable));
    let value = holder(analysis, variable);
    let Some((value, op)) = value.and_then(|value| Some((value, body.owner(value)?))) else {
        return format!("it depends on `{name}`, of which too little is known");
    };
    let source = body.read(op).name();
    match (body.defining_op(value), body.kind(op)) {
        _ if analysis.variables.hidden_behind(variable).is_some() => {
            format!("it depends on `{name}`, which is not followed through `{source}`")
        }
        (Some(_), Kind::Access(_)) => format!("it depends on `{name}`, which is loaded"),
        (Some(_), _) => format!("it depends on `{name}`, a result of `{source}` that is not followed"),
        (None, _) => format!("it depends on `{name}`, an argument of a block of `{source}`"),
    }
}

/// Whether a value is defined in a region of `scope`. A function's arguments come from outside it.
pub(super) fn is_defined_in(body: &Body, value: ValueId, scope: OpRef) -> bool {
    !is_function_argument(body, value)
        && body.regions_around(body.region_of(value)).any(|region| body.region(region).op == scope)
}

/// Whether a variable may differ between two runs of the region of `scope`. `between_threads` says that those are
/// runs by two threads, whose ids differ.
pub(super) fn may_change(
    analysis: &mut Analysis,
    variable: &Expr,
    scope: OpRef,
    between_threads: bool,
) -> bool {
    let (body, mut pending) = (analysis.body, vec![variable.clone()]);
    for _ in 0..MAX_STEPS {
        let Some(variable) = pending.pop() else { return false };
        let Some(value) = holder(analysis, &variable) else { return true };
        if !is_defined_in(body, value, scope) {
            continue;
        }
        let Some(op) = body.defining_op(value) else { return true };
        match body.kind(op) {
            Kind::Processor { least } if least > 0 || !between_threads => {}
            kind if computes_integers(kind) || kind == Kind::Assume || body.read(op).is_uniform() => {
                pending.extend(variables(&analysis.exprs_of(&body.operands(op))));
            }
            _ => return true,
        }
    }
    true
}
