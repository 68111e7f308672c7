//! Two runs that touch one element, in the words of the program.

use itertools::Itertools;

use super::breach::gave_up;
use super::leaves::{Freedom, freedom, why_not_known};
use super::model::{Doubt, Model};
use crate::accesses::{Conflict, Effect, WeightedSum, Witness};
use crate::affine::Expr;
use crate::semantics::mlir_file::analysis::Analysis;
use crate::semantics::mlir_file::numbering::{Numbering, variables};
use crate::semantics::mlir_file::problem::exprs_of;
use crate::semantics::mlir_file::prover::is_linear;
use crate::semantics::mlir_file::views::{self, Element};
use crate::text::Span;

/// One of the two accesses.
pub(crate) struct Party {
    pub(crate) span: Span,
    pub(crate) writes: bool,
    /// `%a[%i + 1]`
    pub(crate) access: String,
    /// `%i = 0, %j = 2`
    pub(crate) iteration: String,
}

pub(crate) struct Meeting {
    /// In the order of their iterations.
    pub(crate) parties: [Party; 2],
    /// `%a[1, 2]`
    pub(crate) element: String,
    /// The inputs and the outer loops that it takes, as in `%n = 3`. It may be empty.
    pub(crate) given: String,
    pub(crate) is_atomic: bool,
    /// Whether it takes a choice that is the caller's to avoid, such as a stride of 0.
    pub(crate) is_up_to_caller: bool,
    /// The two statements and their instances.
    pub(super) found: ([usize; 2], Witness),
}

/// No meeting, one that the program reaches, or why that is not known.
pub(crate) type MeetingVerdict = Result<Option<Box<Meeting>>, Doubt>;

impl Meeting {
    /// "`%i = 0` writes `%a[1]`, and `%i = 1` reads it"
    pub(crate) fn sentence(&self) -> String {
        let [first, second] = &self.parties;
        let verb = |party: &Party| if party.writes { "writes" } else { "reads" };
        let too = if first.writes && second.writes { " too" } else { "" };
        let given = if self.given.is_empty() { String::new() } else { format!(", when `{}`", self.given) };
        let (element, ours, theirs) = (&self.element, verb(first), verb(second));
        format!(
            "`{}` {ours} `{element}`, and `{}` {theirs} it{too}{given}",
            first.iteration, second.iteration
        )
    }
}

/// What a search of a model comes to.
pub(super) fn meeting(analysis: &mut Analysis, model: &Model, conflict: Conflict) -> MeetingVerdict {
    match conflict {
        Conflict::Absent => model.doubt.clone().map_or(Ok(None), Err),
        Conflict::Found(statements, witness) => {
            described(analysis, model, statements, witness).map(|own| Some(own.into()))
        }
        Conflict::Possible(statements) => {
            let source =
                statements.iter().map(|&at| &model.sources[at]).find(|source| source.doubt.is_some());
            let name = analysis.body.name(model.sources[statements[0]].touch.root);
            let why = source.and_then(|source| source.doubt.as_deref()).unwrap_or_default();
            Err(Doubt {
                reason: format!("two accesses to `{name}` may meet: {why}"),
                op: source.map(|own| own.touch.op),
            })
        }
        Conflict::Unknown(why) => Err(Doubt { reason: gave_up(why), op: None }),
    }
}

/// The values that both runs share and that decide whether they meet. In `%a[%k + %i]` and `%a[%k + %i + 1]`, `%k` does not.
fn deciding_params(model: &Model, elements: [&[Expr]; 2]) -> Option<Vec<Expr>> {
    let mut deciding = Vec::new();
    for (ours, theirs) in elements[0].iter().zip(elements[1]) {
        let (ours, mut theirs) = (WeightedSum::of(ours)?, WeightedSum::of(theirs)?);
        for (term, weight) in &ours.terms {
            let is_shared = variables([term]).iter().all(|variable| model.is_param(variable));
            if theirs.take(term) != *weight || !is_shared {
                deciding.extend(variables([term]));
            }
        }
        deciding.extend(variables(theirs.terms.iter().map(|(term, _)| term)));
    }
    Some(deciding.into_iter().filter(|variable| model.is_param(variable)).unique().collect())
}

fn described(
    analysis: &mut Analysis,
    model: &Model,
    statements: [usize; 2],
    witness: Witness,
) -> Result<Meeting, Doubt> {
    let sources = statements.map(|at| &model.sources[at]);
    let doubt = |reason: String| Doubt { reason, op: Some(sources[0].touch.op) };
    let elements = sources.map(|source| source.touch.element.as_ref().map_or(&[][..], Element::exprs));
    let deciding =
        deciding_params(model, elements).ok_or_else(|| doubt("an index is too large to check".into()))?;
    let loops = sources.iter().flat_map(|source| &source.around.loops);
    let in_bounds = variables(loops.flat_map(|own| [&own.lower, &own.upper]));
    let inputs = deciding.iter().filter(|variable| !variable.has_dims()).collect_vec();
    let is_free = |input: &Expr| match freedom(analysis, input) {
        Freedom::Given | Freedom::Changing => in_bounds.contains(input),
        own => own != Freedom::Computed,
    };
    let name = analysis.body.name(sources[0].touch.root);
    if let Some(input) = inputs.iter().find(|input| !is_free(input)) {
        return Err(doubt(format!("two accesses to `{name}` may meet: {}", why_not_known(analysis, input))));
    }
    let at = |side: usize, expr: &Expr| model.at(statements[side], &witness.instances[side], expr);
    let settings = |analysis: &Analysis, side: usize, shown: &[Expr]| {
        let setting =
            |own| Some(format!("{} = {}", analysis.variables.name(own), at(side, own)?.as_const()?));
        shown.iter().filter_map(setting).join(", ")
    };
    let differs = |level: &Expr| at(0, level) != at(1, level);
    let parties = [0, 1].map(|side| {
        let (touch, around) = (&sources[side].touch, &sources[side].around);
        let indices = touch.named.1.iter().map(|(index, _)| index.clone()).collect_vec();
        let is_used = |variable: &Expr| elements[side].iter().any(|index| index.contains(variable));
        let levels = model.scope.levels.iter().filter(|level| differs(level) || is_used(level));
        let inner = around.loops.iter().map(|own| &own.variable).filter(|own| !model.is_param(own));
        let inner = inner.filter(|own| is_used(own) || model.scope.is_threads && differs(own));
        Party {
            span: touch.span,
            writes: touch.effect == Effect::Write,
            access: format!(
                "{}[{}]",
                analysis.body.name(touch.named.0),
                analysis.variables.show_list(&indices)
            ),
            iteration: settings(analysis, side, &levels.chain(inner).unique().cloned().collect_vec()),
        }
    });
    let near =
        sources.map(|source| source.around.near(elements.concat().iter().chain(&model.scope.levels)).all());
    let mut given = Numbering::of(exprs_of(&near.concat()).chain(&elements.concat()));
    given.dims.retain(|own| model.is_param(own) && elements.concat().iter().any(|index| index.contains(own)));
    given.symbols.retain(|own| model.is_param(own));
    let leaves_its_buffer = |side: usize| {
        let mut indices = sources[side].touch.named.1.iter();
        indices.any(|(index, size)| {
            at(side, index)
                .and_then(|own| own.as_const())
                .is_some_and(|own| own < 0 || size.is_some_and(|size| own >= size))
        })
    };
    let is_up_to_caller = inputs.iter().any(|input| !in_bounds.contains(input))
        || !inputs.is_empty() && (!elements.concat().iter().all(is_linear) || !sources[0].around.is_exact)
        || !given.symbols.is_empty()
            && (leaves_its_buffer(0) || leaves_its_buffer(1) || !sources[0].around.is_exact);
    let values = elements[0].iter().filter_map(|index| at(0, index)).collect_vec();
    let element = match (&sources[0].touch.element, values.first()) {
        (Some(Element::Linear(_)), Some(position)) => {
            views::settled(analysis, sources[0].touch.root, Element::Linear(position.clone()))
        }
        _ => Element::At(values),
    };
    Ok(Meeting {
        parties,
        element: match &element {
            Element::At(indices) => format!("{name}[{}]", analysis.variables.show_list(indices)),
            Element::Linear(position) => format!("{name} at offset {}", analysis.variables.show(position)),
        },
        given: settings(analysis, 0, &given.inputs().cloned().collect_vec()),
        is_atomic: sources.iter().all(|source| source.touch.is_atomic),
        is_up_to_caller,
        found: (statements, witness),
    })
}
