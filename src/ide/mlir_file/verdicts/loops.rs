//! What is said of one loop, or of a nest.

use itertools::Itertools;

use crate::affine::counted;
use crate::ide::markdown::code;
use crate::semantics::mlir_file::Analysis;
use crate::semantics::mlir_file::verdicts::{
    Coverage, Distance, Doubt, LoopVerdict, Meeting, MeetingVerdict, NestVerdict,
};
use crate::syntax::mlir_file::{Body, ValueId};

/// The most swaps that a hover lists, and the most slabs.
const MAX_LISTED: usize = 6;

/// The line that an offset is on, from 1.
pub(super) type LineOf<'l> = &'l dyn Fn(u32) -> usize;

pub(super) fn doubt(body: &Body, doubt: &Doubt, line_of: LineOf) -> String {
    let line = doubt.op.map(|op| format!(" (line {})", line_of(body.span(op).start)));
    format!("{}{}", doubt.reason, line.unwrap_or_default())
}

/// "`%a[%i + 1]` (line 4) writes `%a[1]` at `%i = 0`, and `%a[%i]` (line 3) reads it at `%i = 1`"
pub(super) fn meeting(found: &Meeting, line_of: LineOf) -> String {
    let [first, second] = found.parties.each_ref().map(|party| {
        let verb = if party.writes { "writes" } else { "reads" };
        format!("{} (line {}) {verb}", code(&party.access), line_of(party.span.start))
    });
    let [early, late] = found.parties.each_ref().map(|party| code(&party.iteration));
    let given = if found.given.is_empty() { String::new() } else { format!(", when {}", code(&found.given)) };
    format!("{first} {} at {early}, and {second} it at {late}{given}", code(&found.element))
}

/// What follows "parallel", "not parallel" or "unknown".
pub(super) fn explanation(body: &Body, verdict: &LoopVerdict, line_of: LineOf) -> Option<String> {
    Some(match verdict {
        LoopVerdict::Parallel => return None,
        LoopVerdict::Carries(values) => {
            format!("it carries {}", values.iter().map(|&own| code(&body.name(own))).join(", "))
        }
        LoopVerdict::Unknown(why) => doubt(body, why, line_of),
        LoopVerdict::Dependent(found, distance) => {
            let distance = distance.map(|Distance { iterations, is_constant }| {
                let apart = counted(usize::try_from(iterations).unwrap_or_default(), "iteration");
                format!(". The distance {} {apart}", if is_constant { "is always" } else { "there is" })
            });
            let atomic = if found.is_atomic { ". Both are atomic" } else { "" };
            format!("{}{}{atomic}", meeting(found, line_of), distance.unwrap_or_default())
        }
    })
}

pub(super) fn parallelism(body: &Body, name: &str, verdict: &LoopVerdict, line_of: LineOf) -> String {
    let (name, explanation) = (code(name), explanation(body, verdict, line_of).unwrap_or_default());
    match verdict {
        LoopVerdict::Parallel => format!("{name} is **parallel**."),
        LoopVerdict::Unknown(_) => format!("Whether {name} is parallel is **unknown**: {explanation}."),
        _ => format!("{name} is **not parallel**: {explanation}."),
    }
}

pub(super) fn race(body: &Body, verdict: &MeetingVerdict, between: &str, line_of: LineOf) -> String {
    match verdict {
        Ok(None) => format!("**No race** between {between}."),
        Ok(Some(found)) if found.is_up_to_caller => {
            format!("**May race**, depending on how it is called: {}.", meeting(found, line_of))
        }
        Ok(Some(found)) => format!("**Race**: {}.", meeting(found, line_of)),
        Err(why) => format!("Whether {between} race is **unknown**: {}.", doubt(body, why, line_of)),
    }
}

/// "`%i`, `%j` and `%k`"
fn listed(mut names: Vec<String>) -> String {
    let last = names.pop().unwrap_or_default();
    if names.is_empty() { last } else { format!("{} and {last}", names.join(", ")) }
}

pub(super) fn nest(analysis: &Analysis, nest: &NestVerdict, line_of: LineOf) -> String {
    let names = nest.loops.iter().map(|own| code(&analysis.variables.name(own))).collect_vec();
    let note = if nest.is_skewed {
        " The bounds of one name another, so they would have to be rewritten."
    } else {
        ""
    };
    if nest.bands.first() == Some(&(0..names.len())) {
        return format!("{} may be interchanged in any way, and tiled together.{note}", listed(names));
    }
    let pair = |[outer, inner]: &[usize; 2]| format!("{} with {}", names[*outer], names[*inner]);
    let legal = nest
        .swaps
        .iter()
        .filter(|(_, verdict)| matches!(verdict, Ok(None)))
        .map(|(loops, _)| pair(loops))
        .join("; ");
    let mut lines =
        Vec::from_iter((!legal.is_empty()).then(|| format!("Legal interchanges: {legal}.{note}")));
    let illegal =
        nest.swaps.iter().filter_map(|(loops, verdict)| Some((loops, verdict.as_ref().ok()?.as_ref()?)));
    lines.extend(illegal.take(MAX_LISTED).map(|(loops, found)| {
        format!("Interchanging {} is illegal: {}.", pair(loops), meeting(found, line_of))
    }));
    let unknown =
        nest.swaps.iter().filter_map(|(loops, verdict)| Some((loops, verdict.as_ref().err()?))).collect_vec();
    if let Some((_, why)) = unknown.first() {
        let pairs = unknown.iter().take(MAX_LISTED).map(|(loops, _)| pair(loops)).join("; ");
        lines.push(format!("Interchanging {pairs} is not decided: {}.", doubt(analysis.body, why, line_of)));
    }
    let bands = nest.bands.iter().map(|band| listed(names[band.clone()].to_vec())).join("; or ");
    lines.push(match (bands.is_empty(), unknown.is_empty()) {
        (false, _) => format!("May be tiled together: {bands}."),
        (true, true) => "No two of these loops may be tiled together.".to_owned(),
        (true, false) => "No two of these loops are proved safe to tile together.".to_owned(),
    });
    lines.iter().map(|line| format!("- {line}")).join("\n")
}

pub(super) fn coverage(body: &Body, (output, rank, coverage): &(ValueId, usize, Coverage)) -> String {
    let name = body.name(*output);
    match coverage {
        Coverage::Whole => format!("Writes all of {}.", code(&name)),
        Coverage::Slabs(slabs) => {
            let slab = |(dim, range): &(usize, std::ops::Range<i64>)| {
                let mut ranges =
                    (0..*rank).map(|own| if own == *dim { format!("{range:?}") } else { "..".to_owned() });
                code(&format!("{name}[{}]", ranges.join(", ")))
            };
            format!("Never writes {}.", slabs.iter().take(MAX_LISTED).map(slab).join(" or "))
        }
        Coverage::Hole(element, given) => {
            let given = if given.is_empty() { String::new() } else { format!(" when {}", code(given)) };
            format!(
                "Leaves holes: it never writes {}{given}.",
                code(&format!("{name}[{}]", element.iter().join(", ")))
            )
        }
    }
}
