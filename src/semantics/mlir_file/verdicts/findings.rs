//! The second wave of findings about a body, and the count of its accesses by verdict.

use super::bounds::{BoundsVerdict, bounds, warning};
use super::examiner::Examiner;
use super::footprint::is_access;
use super::meeting::MeetingVerdict;
use super::races::{nest_may_race, of_loops, of_nest};
use super::threads::Threads;
use super::touches::has_known_write;
use super::{guards, redundant};
use crate::semantics::diagnostic::{Code, Diagnostic};
use crate::syntax::mlir_file::{Kind, OpId, OpRef};

/// A fix looks at all the uses of a value, so only this many hints in one body get one.
const MAX_FIXES: usize = 100;

/// How many accesses have each verdict on their bounds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct AccessCounts {
    pub safe: usize,
    pub conditional: usize,
    pub out_of_bounds: usize,
    pub unknown: usize,
}

impl std::ops::AddAssign for AccessCounts {
    fn add_assign(&mut self, other: AccessCounts) {
        self.safe += other.safe;
        self.conditional += other.conditional;
        self.out_of_bounds += other.out_of_bounds;
        self.unknown += other.unknown;
    }
}

/// Whether a body with such an op can have a finding of the second wave, or an access to count.
pub(crate) fn is_examined(id: OpId) -> bool {
    is_access(id) || guards::is_guard(id.kind())
}

/// What has been found in a body so far.
pub(crate) struct SecondWave<'b, 'a> {
    pub(crate) examiner: Examiner<'b, 'a>,
    pub(crate) found: Vec<Diagnostic>,
    pub(crate) counts: AccessCounts,
    hints: usize,
}

impl<'b, 'a> SecondWave<'b, 'a> {
    pub(crate) fn new(mut examiner: Examiner<'b, 'a>) -> Self {
        examiner.seeks_only_findings = true;
        SecondWave { examiner, found: Vec::new(), counts: AccessCounts::default(), hints: 0 }
    }

    pub(crate) fn check(&mut self, op: OpRef) {
        let SecondWave { examiner, found, counts, hints } = self;
        let body = examiner.analysis.body;
        let mut may_race = runs_at_once(body.kind(op)) && has_known_write(body, op);
        if is_access(body.op(op).id) {
            let reading = body.read(op);
            let verdict = bounds(examiner, op, &reading);
            *match verdict {
                BoundsVerdict::Safe => &mut counts.safe,
                BoundsVerdict::Conditional(_) => &mut counts.conditional,
                BoundsVerdict::OutOfBounds(_) => &mut counts.out_of_bounds,
                BoundsVerdict::Unknown(_) => &mut counts.unknown,
            } += 1;
            found.extend(verdict.finding(&mut examiner.analysis));
            may_race =
                reading.kind == Kind::Structured && nest_may_race(&mut examiner.analysis, op, &reading);
        }
        found.extend(may_race.then(|| race_finding(examiner, op)).flatten());
        if let Some(hint) = redundant::hint(&mut examiner.analysis, op, *hints < MAX_FIXES) {
            found.push(hint);
            *hints += 1;
        }
    }
}

fn runs_at_once(kind: Kind) -> bool {
    matches!(kind, Kind::AffineParallel | Kind::Parallel | Kind::Forall | Kind::Launch | Kind::Function)
}

/// `None` for an op whose region does not run several times at once.
pub(crate) fn race(examiner: &mut Examiner, op: OpRef) -> Option<MeetingVerdict> {
    match examiner.analysis.body.kind(op) {
        Kind::AffineParallel | Kind::Parallel | Kind::Forall => Some(of_loops(examiner, op)),
        Kind::Structured => of_nest(examiner, op),
        _ => Threads::at(&mut examiner.analysis, op).map(|threads| threads.race(examiner)),
    }
}

fn race_finding(examiner: &mut Examiner, op: OpRef) -> Option<Diagnostic> {
    let found = race(examiner, op)?.ok()?.filter(|found| !found.is_up_to_caller)?;
    let (body, [first, second]) = (examiner.analysis.body, &found.parties);
    let (reading, (write, other)) =
        (body.read(op), if first.writes { (first, second) } else { (second, first) });
    let runs = match body.kind(op) {
        Kind::AffineParallel | Kind::Parallel | Kind::Forall => {
            format!("two iterations of the `{}`", reading.name())
        }
        Kind::Structured => "two iterations that differ in a `parallel` loop".to_owned(),
        _ => "two threads".to_owned(),
    };
    let mut diagnostic = warning(Code::Race, write.span, format!("{runs} race: {}", found.sentence()));
    if other.span != write.span {
        diagnostic = diagnostic.with_related(other.span, "the other access");
    }
    Some(diagnostic)
}
