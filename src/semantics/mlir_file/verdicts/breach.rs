//! What it means that a limit is not proved: a fault, a condition on the inputs, or nothing that can be told.

use itertools::Itertools;

use super::condition::{Condition, Guesser};
use super::leaves::{Freedom, freedom, why_not_known};
use super::limits::Limit;
use super::surroundings::{Surroundings, with};
use super::unavoidable;
use crate::accesses::WeightedSum;
use crate::affine::{Constraint, Expr};
use crate::semantics::mlir_file::analysis::Analysis;
use crate::semantics::mlir_file::chains::nested_divisions;
use crate::semantics::mlir_file::frame::Induction;
use crate::semantics::mlir_file::numbering::{Numbering, variables};
use crate::semantics::mlir_file::problem::{Assignment, exprs_of};
use crate::semantics::mlir_file::prover::is_linear;
use crate::solve::Unknown;
use crate::syntax::mlir_file::OpRef;

/// An index with more divisions inside each other is not checked.
const MAX_NESTED_DIVISIONS: usize = 12;

pub(super) enum LimitVerdict {
    Holds,
    /// For all inputs with which the op runs. The text starts with "reaches index".
    Broken(String),
    /// For some inputs.
    Conditional(Box<Breach>),
    Unknown(String),
}

/// A limit that some inputs break.
pub(super) struct Breach {
    limit: Limit,
    around: Surroundings,
    /// Whether those inputs are only the buffer's own sizes, which no caller is meant to pick for the sake of the loops.
    pub(super) is_own: bool,
}

/// `own_sizes` are the variables in the sizes of the buffer, and of the buffer behind it.
pub(super) fn judge(analysis: &mut Analysis, op: OpRef, limit: Limit, own_sizes: &[Expr]) -> LimitVerdict {
    let Some(broken) = limit.broken().filter(|_| nested_divisions(&limit.margin) <= MAX_NESTED_DIVISIONS)
    else {
        return LimitVerdict::Unknown("the index is too large to check".into());
    };
    let around = limit.surroundings(analysis, op);
    let (near, [can_break, can_mend]) =
        (around.near([&limit.margin]), lone_inputs(analysis, &limit, &around));
    let involved = variables(exprs_of(&near.all()).chain([&limit.margin]));
    let doubt = doubt(analysis, &around, &involved);
    if !can_break {
        let mut is_empty = analysis.is_empty(&with(&near.known, &broken));
        if is_empty == Ok(false) && !near.strides.is_empty() {
            is_empty = analysis.is_empty(&with(&near.all(), &broken));
        }
        match is_empty {
            Ok(true) => return LimitVerdict::Holds,
            Ok(false) => {}
            Err(why) => return LimitVerdict::Unknown(doubt.unwrap_or_else(|| gave_up(why))),
        }
    }
    if let Some(doubt) = doubt {
        return LimitVerdict::Unknown(doubt);
    }
    let inputs = involved.into_iter().filter(|variable| !variable.has_dims()).collect_vec();
    // A guard on a value from outside may be what keeps the op from running.
    let is_guarded =
        variables(exprs_of(&near.branches)).iter().any(|own| freedom(analysis, own) == Freedom::Given);
    let is_own = !inputs.is_empty() && !is_guarded && is_about_own_sizes(&limit, &near, &inputs, own_sizes);
    let pins = match inputs.is_empty() {
        true => Some(Vec::new()),
        false if can_mend || is_guarded => None,
        false => unavoidable::pins(analysis, &near, &broken).or_else(|| {
            let guesser = Guesser::new(&limit, &near).filter(|_| is_own && is_linear(&limit.margin))?;
            guesser.is_always_broken(analysis, &[]).then(Vec::new)
        }),
    };
    let Some(pins) = pins else {
        return LimitVerdict::Conditional(Box::new(Breach { limit, around, is_own }));
    };
    let about = [limit.index.clone(), limit.size.clone()];
    match analysis.witness(&[around.all(), pins, vec![broken]].concat(), &about) {
        Ok(None) => LimitVerdict::Holds,
        Ok(Some(witness)) => fault(analysis, &limit, &near, &witness)
            .map_or_else(|| LimitVerdict::Unknown(gave_up(Unknown::TooLarge)), LimitVerdict::Broken),
        Err(why) => LimitVerdict::Unknown(gave_up(why)),
    }
}

pub(super) fn gave_up(why: Unknown) -> String {
    match why {
        Unknown::UnboundedXor => "`xor` is decided only for bounded operands".into(),
        _ => why.to_string(),
    }
}

/// Why an iteration that the solver finds may be one that the program never reaches.
fn doubt(analysis: &Analysis, around: &Surroundings, involved: &[Expr]) -> Option<String> {
    let is_unknown = |variable: &&Expr| freedom(analysis, variable) >= Freedom::Changing;
    if let Some(variable) = involved.iter().find(is_unknown) {
        return Some(why_not_known(analysis, variable));
    }
    let in_branches = variables(exprs_of(&around.branches));
    let is_read =
        around.is_exact && in_branches.iter().all(|own| freedom(analysis, own) != Freedom::Computed);
    (!is_read).then(|| "it runs under a condition, or in a region, that is not read".into())
}

/// Whether an input that nothing else bears on can break the limit by itself, and whether one can mend it.
fn lone_inputs(analysis: &mut Analysis, limit: &Limit, around: &Surroundings) -> [bool; 2] {
    let (margin, mut found) = (WeightedSum::of(&limit.margin).unwrap_or_default(), [false; 2]);
    for (input, weight) in margin.terms.iter().filter(|(term, _)| matches!(term, Expr::Symbol(_))) {
        let facts = analysis.facts(input);
        let mut others = around.known.iter().chain(&around.strides).filter(|own| !facts.contains(own));
        if margin.terms.iter().filter(|(term, _)| term.contains(input)).count() > 1
            || variables(exprs_of(&facts)).len() > 1
            || others.any(|own| own.expr.contains(input))
        {
            continue;
        }
        let range = analysis.interval(input).scaled((*weight).into());
        // No index is in a buffer of size 0.
        let is_the_size =
            limit.size == *input && range.low == Some(0) && analysis.interval(&limit.index).is_at_least(0);
        found = [found[0] || range.low.is_none() || is_the_size, found[1] || range.high.is_none()];
    }
    found
}

/// In `%a[3]` the size is the caller's to get right. In `%a[%i + 3]` with `%i` up to the size, it is not.
fn is_about_own_sizes(limit: &Limit, near: &Surroundings, inputs: &[Expr], own_sizes: &[Expr]) -> bool {
    let bounds = near.loops.iter().flat_map(|own| [&own.lower, &own.upper]);
    inputs.iter().all(|input| own_sizes.contains(input))
        && bounds.chain([&limit.index]).any(|expr| expr.symbols_needed() > 0)
}

fn settings<'e>(
    analysis: &Analysis,
    witness: &Assignment,
    shown: impl Iterator<Item = &'e Expr>,
) -> Option<String> {
    let setting =
        |variable| Some(format!("{} = {}", analysis.variables.name(variable), witness.value(variable)?));
    Some(shown.map(setting).collect::<Option<Vec<_>>>()?.join(", "))
}

/// The loops and the inputs that matter to a limit.
fn shown(limit: &Limit, near: &Surroundings) -> Numbering {
    let mut shown = Numbering::of(exprs_of(&near.all()).chain([&limit.index, &limit.size]));
    shown.dims.retain(|variable| !limit.lanes.iter().any(|lane| lane.variable == *variable));
    let is_single = |own: &&Induction| own.lower.plus(&own.step).is_ok_and(|next| next == own.upper);
    shown.dims.retain(|variable| {
        limit.index.contains(variable)
            || !near.loops.iter().filter(is_single).any(|own| own.variable == *variable)
    });
    shown
}

/// "reaches index 8 in dimension 0 of `%a`, whose size is 8"
fn reach(analysis: &Analysis, limit: &Limit, witness: &Assignment) -> Option<String> {
    let (index, size, name) =
        (witness.value(&limit.index)?, witness.value(&limit.size)?, analysis.body.name(limit.buffer));
    Some(match limit.dim {
        Some(dim) => format!("reaches index {index} in dimension {dim} of `{name}`, whose size is {size}"),
        None => format!("reaches element {index} of the allocation of `{name}`, which has {size}"),
    })
}

fn fault(analysis: &Analysis, limit: &Limit, near: &Surroundings, witness: &Assignment) -> Option<String> {
    let (shown, reach) = (shown(limit, near), reach(analysis, limit, witness)?);
    let settings = settings(analysis, witness, shown.inputs())?;
    let inputs = shown.symbols.iter().map(|input| analysis.variables.name(input)).join("` or `");
    Some(match (settings.is_empty(), inputs.is_empty()) {
        (true, _) => reach,
        (_, true) => format!("{reach}, when `{settings}`"),
        _ => format!("{reach}, when `{settings}`; no other `{inputs}` avoids that"),
    })
}

impl Breach {
    pub(super) fn condition(&self, analysis: &mut Analysis) -> Option<Condition> {
        Some(Guesser::new(&self.limit, &self.around.near([&self.limit.margin]))?.condition(analysis))
    }

    /// "`%n = 1` reaches index 1 in ...". An empty buffer is no example: `%a[%n - 1]` is meant for `%n >= 1`.
    pub(super) fn example(&self, analysis: &mut Analysis, own_sizes: &[Expr]) -> Option<String> {
        let (limit, mut system) = (&self.limit, with(&self.around.all(), &self.limit.broken()?));
        let shown = shown(limit, &self.around.near([&limit.margin]));
        let sizes = shown.symbols.iter().filter(|input| own_sizes.contains(input));
        system.extend(sizes.filter_map(|size| Constraint::at_least(size, 1).ok()));
        let witness = analysis.witness(&system, &[limit.index.clone(), limit.size.clone()]).ok()??;
        let inputs = settings(analysis, &witness, shown.symbols.iter())?;
        Some(format!("`{inputs}` {}", reach(analysis, limit, &witness)?))
    }
}
