//! How each number of one run came to be, and where the stories of two numbers part.

use smallvec::SmallVec;

use super::operation::Operation;
use super::program::{BufferId, Origin, Program, Purpose};
use super::value::Number;
use crate::text::Span;

pub(super) type EventId = u32;
/// For a constant, an input that was never written, and whatever was not recorded.
pub(super) const NO_EVENT: EventId = u32::MAX;
/// Later events are not recorded, so the message names the element only.
const MOST_EVENTS: usize = 3_000_000;

pub(super) enum Event {
    Computed { operation: Operation, operands: SmallVec<[(Number, EventId); 2]> },
    Loaded { buffer: BufferId, at: SmallVec<[i64; 2]>, stored: EventId },
    Stored { buffer: BufferId, value: EventId },
}

#[derive(Default)]
pub(super) struct History(Vec<(Span, Event)>);

/// What one side does at the first place where the two part.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Step {
    Reads {
        site: Span,
        buffer: BufferId,
        at: Vec<i64>,
        written_at: Option<Span>,
    },
    Computes(Span),
    /// A constant, or a number that comes from loop indices.
    Uses {
        site: Span,
        number: Option<String>,
    },
    LeavesAlone,
}

impl Step {
    pub(crate) fn site(&self) -> Option<Span> {
        match self {
            Step::Reads { site, .. } | Step::Computes(site) | Step::Uses { site, .. } => Some(*site),
            Step::LeavesAlone => None,
        }
    }
}

/// A number, and what is known of its way to the op that uses it.
struct Thread {
    number: Number,
    event: EventId,
    user: Option<Span>,
}

impl History {
    pub(super) fn record(&mut self, site: Span, event: Event) -> EventId {
        if self.is_full() {
            return NO_EVENT;
        }
        self.0.push((site, event));
        self.0.len() as EventId - 1
    }

    fn is_full(&self) -> bool {
        self.0.len() >= MOST_EVENTS
    }

    fn get(&self, id: EventId) -> Option<&(Span, Event)> {
        self.0.get(id as usize)
    }

    /// The loads and stores that carry a number, the latest first, and then the op that computed it.
    fn carriers(&self, id: EventId) -> impl Iterator<Item = &(Span, Event)> {
        std::iter::successors(self.get(id), |(_, event)| match event {
            Event::Loaded { stored: earlier, .. } | Event::Stored { value: earlier, .. } => {
                self.get(*earlier)
            }
            Event::Computed { .. } => None,
        })
    }

    /// A read of an argument says most, so it is preferred to one of a temporary.
    fn step(&self, program: &Program, thread: &Thread, shown: impl Fn(i64) -> String) -> Step {
        let reads = self.carriers(thread.event).filter_map(|(site, event)| match event {
            Event::Loaded { buffer, at, stored } if program.buffers[*buffer].purpose == Purpose::Written => {
                Some((*site, *buffer, at.to_vec(), self.get(*stored).map(|(site, _)| *site)))
            }
            _ => None,
        });
        let read = reads.min_by_key(|(_, buffer, ..)| program.buffers[*buffer].origin == Origin::Local);
        let number = thread.number.known().map(shown);
        match (read, self.carriers(thread.event).last(), thread.user) {
            (Some((site, buffer, at, written_at)), ..) => Step::Reads { site, buffer, at, written_at },
            (None, Some((site, Event::Computed { .. })), _) => Step::Computes(*site),
            (None, Some(&(site, _)), _) | (None, None, Some(site)) => Step::Uses { site, number },
            (None, None, None) => Step::LeavesAlone,
        }
    }

    /// Where the last write of an element is.
    pub(super) fn last_store(&self, program: &Program, id: EventId) -> Option<Span> {
        let stores = || {
            self.carriers(id).filter_map(|(site, event)| match event {
                Event::Stored { buffer, .. } => Some((*site, program.buffers[*buffer].purpose)),
                _ => None,
            })
        };
        let written = stores().find(|(_, purpose)| *purpose == Purpose::Written);
        written.or_else(|| stores().last()).map(|(site, _)| site)
    }
}

/// Follows two different numbers back while the same operation made both, each time into an operand that differs.
pub(super) fn parting(
    sides: [(&Program, &History); 2],
    ends: [(Number, EventId); 2],
    mut element: super::scalar::Scalar,
) -> Option<[Step; 2]> {
    if sides.iter().any(|(_, history)| history.is_full()) {
        return None;
    }
    let mut threads = ends.map(|(number, event)| Thread { number, event, user: None });
    loop {
        let [ours, theirs] = [0, 1].map(|side| sides[side].1.carriers(threads[side].event).last());
        let (
            Some((our_site, Event::Computed { operation, operands: ours })),
            Some((their_site, Event::Computed { operation: other, operands: theirs })),
        ) = (ours, theirs)
        else {
            break;
        };
        let differing = |theirs: &[(Number, EventId)]| -> Vec<_> {
            ours.iter().copied().zip(theirs.to_vec()).filter(|(a, b)| a.0.known() != b.0.known()).collect()
        };
        let swapped: Vec<_> = theirs.iter().rev().copied().collect();
        let mut pairs = differing(theirs);
        if operation.is_commutative() && differing(&swapped).len() < pairs.len() {
            pairs = differing(&swapped);
        }
        // Of `sum + a * b`, the product is nearer to the cause: a loop that stops early differs there at once.
        let Some(&(a, b)) =
            pairs.iter().max_by_key(|(a, _)| a.1.wrapping_add(1)).filter(|_| operation == other)
        else {
            break;
        };
        let thread = |(number, event), site: &Span| Thread { number, event, user: Some(*site) };
        (threads, element) = ([thread(a, our_site), thread(b, their_site)], operation.from);
    }
    Some([0, 1].map(|side| sides[side].1.step(sides[side].0, &threads[side], |number| element.show(number))))
}
