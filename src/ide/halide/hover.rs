//! Hovers on directives, loops, funcs and the other names of a pipeline.

use itertools::Itertools;

use super::blocks::{code_block, definition};
use super::costs;
use super::figures::CostTable;
use super::spot::Spot;
use crate::affine::counted;
use crate::ide::markdown;
use crate::schedule::{LoopKind, Name, Tail, TailFacts};
use crate::semantics::halide::directives::{self, Concern, Entry, Parameter};
use crate::semantics::halide::{Call, Entity, Meaning, Object, Program, builtins};
use crate::solve::Solver;
use crate::text::Span;

/// The span that it is about, and its paragraphs.
pub(in crate::ide) fn hover(spot: Spot<'_>) -> Option<(Span, Vec<String>)> {
    let (program, word) = (spot.program, spot.word());
    let call = spot.call();
    let is_loop = spot.loop_mentions().is_some();
    let symbol = word.and_then(|word| Some((word.span, program.symbol(word.text)?)));
    let on_name = call.is_some_and(|(_, call)| call.name.touches(spot.offset));
    if let Some((span, symbol)) = symbol.filter(|_| !is_loop && !on_name) {
        let mut parts = match &symbol.meaning {
            Meaning::Buffer(buffer) => costs::of_buffer(program, spot.schedule(), *buffer, spot.solver),
            Meaning::Schedule(schedule) => of_schedule(program, *schedule, spot.solver),
            Meaning::Rdom(_) | Meaning::Values(_) | Meaning::Bordered(..) => {
                vec![definition(program, &symbol.name)?]
            }
            _ => return None,
        };
        parts.extend(
            program.items[symbol.location.item].unit.documentation().map(|text| markdown::prose(&text)),
        );
        return Some((span, parts));
    }
    if let Some((number, call)) = call {
        let own = word
            .filter(|_| is_loop)
            .and_then(|word| Some((word.span, vec![of_loop(spot, call, word.text)?])));
        return own.or_else(|| {
            Some((
                call.name.cover(Span::empty_at(call.span.end as usize)),
                of_directive(program, number, call, spot.solver),
            ))
        });
    }
    let word = word.filter(|_| !is_loop)?;
    Some((word.span, of_builtin(word.text)?))
}

pub(in crate::ide) fn of_builtin(name: &str) -> Option<Vec<String>> {
    let builtin = builtins::find(name)?;
    Some(vec![
        markdown::block("affine", &format!("{name}({})", builtin.parameters)),
        builtin.documentation.to_owned(),
    ])
}

/// For a func, input or schedule that `show` or `assert` names.
pub(in crate::ide) fn of_object(object: &Object, solver: &Solver) -> Vec<String> {
    match (object.entity, object.buffer()) {
        (_, Some(buffer)) => costs::of_buffer(&object.program, object.schedule, buffer, solver),
        (Entity::Schedule, _) => of_schedule(&object.program, object.schedule, solver),
        _ => definition(&object.program, &object.to_string()).into_iter().collect(),
    }
}

/// The table has this schedule first.
pub(in crate::ide) fn of_schedule(program: &Program, schedule: usize, solver: &Solver) -> Vec<String> {
    const MOST_ROWS: usize = 12;
    let compared =
        std::iter::once(schedule).chain(program.used_schedules().filter(|other| *other != schedule));
    let rows = compared.take(MOST_ROWS).map(|own| (&*program.schedules[own].name, program.lowered(own)));
    [CostTable::new(rows, solver).markdown(), vec![code_block(&program.lowered(schedule).nest_text())]]
        .concat()
}

pub(in crate::ide) fn of_loop(spot: Spot<'_>, call: &Call, name: &str) -> Option<String> {
    let loops = spot.program.schedules[call.schedule].schedule.loops_in(call.stage, call.branch);
    let names_other_func =
        call.entry.overloads().flatten().any(|own| Parameter::named(own) == Parameter::OtherLoop);
    let here = call.new_loops.iter().find(|(span, _)| span.touches(spot.offset)).map(|(_, var)| *var);
    let var = here.or_else(|| loops.only_var_named(name).filter(|_| !names_other_func))?;
    let extent =
        spot.program.lowered(call.schedule).extent_text(call.stage, call.branch, var, spot.solver)?;
    let kind = loops.slots.iter().find(|slot| slot.var == var && slot.kind != LoopKind::Serial);
    let kind = kind.map_or(String::new(), |slot| format!("{} ", slot.kind.name()));
    Some(markdown::prose(&format!(
        "The {kind}loop `{name}` of `{}` has extent `{extent}`.",
        spot.program.pipeline.stage_name(call.stage)
    )))
}

pub(in crate::ide) fn of_directive(
    program: &Program,
    number: usize,
    call: &Call,
    solver: &Solver,
) -> Vec<String> {
    let reshapings = program.lowered(call.schedule).reshapings(call.stage, call.branch, number);
    let mut lines = reshapings.iter().flat_map(|reshaping| reshaping.equations.clone()).collect_vec();
    if let Some([before, after]) = call.loops.as_ref().filter(|[before, after]| before != after) {
        lines.extend([
            format!("loops before: {}", loops_text(before)),
            format!("loops after:  {}", loops_text(after)),
        ]);
    }
    let mut parts = Vec::from_iter((!lines.is_empty()).then(|| code_block(&lines.join("\n"))));
    parts.extend(
        reshapings
            .iter()
            .filter_map(|reshaping| reshaping.tail.as_ref())
            .map(|facts| markdown::prose(&tail_text(facts))),
    );
    if matches!(call.entry.concern, Concern::Computation | Concern::Storage) {
        parts.extend(costs::placement(program, call.schedule, call.stage.func, solver));
    }
    parts.extend((!parts.is_empty()).then(|| "---".to_owned()));
    parts.push(documentation(call.entry));
    parts
}

pub(super) fn documentation(entry: &Entry) -> String {
    format!("{}\n\n{}", markdown::block("affine", &entry.signatures().join("\n")), entry.documentation)
}

/// Outermost first.
fn loops_text(loops: &[(Name, LoopKind)]) -> String {
    let one = |(name, kind): &(Name, LoopKind)| {
        if *kind == LoopKind::Serial { name.to_string() } else { format!("{} {name}", kind.name()) }
    };
    loops.iter().map(one).join(", ")
}

/// What the tail does for these sizes.
fn tail_text(facts: &TailFacts) -> String {
    let TailFacts { var, tail, factor, .. } = facts;
    let name = tail.name();
    let Some((extent, size)) = facts.numbers else {
        let extent = facts
            .extent
            .as_ref()
            .map_or(format!("the extent of `{var}`"), |extent| format!("`{extent}`, the extent of `{var}`"));
        return match facts.is_ignored {
            true => format!("`{factor}` is known to divide {extent}, so there is no tail."),
            false => format!(
                "Where `{factor}` does not divide {extent}, `{name}` applies. {}",
                directives::tail_documentation(*tail)
            ),
        };
    };
    let (tiles, left) =
        (counted(extent.cast_unsigned().div_ceil(size.cast_unsigned()) as usize, "tile"), extent % size);
    if left == 0 {
        return format!(
            "The {extent} values of `{var}` make exactly {tiles} of {size}, so there is no tail."
        );
    }
    let surplus = counted((size - left) as usize, "value");
    let effect = match tail {
        _ if tail.shifts() && extent < size => format!("starts that tile {surplus} before the first"),
        Tail::ShiftInwards => format!("starts it {surplus} earlier, so the overlap is computed twice"),
        Tail::ShiftInwardsAndBlend => {
            format!("starts it {surplus} earlier, and keeps what is already stored in the overlap")
        }
        Tail::GuardWithIf | Tail::Predicate => format!("skips the {surplus} past the end"),
        Tail::PredicateLoads => {
            format!("skips the loads for the {surplus} past the end, and stores junk there")
        }
        Tail::PredicateStores => format!("loads for the {surplus} past the end, but stores nothing there"),
        Tail::RoundUpAndBlend => {
            format!("runs {surplus} past the end, and stores the old contents back there")
        }
        Tail::RoundUp | Tail::Auto => format!("also computes {surplus} past the end"),
    };
    format!(
        "The {extent} values of `{var}` make {tiles} of {size}, and the last has only {left}. `{name}` {effect}."
    )
}
