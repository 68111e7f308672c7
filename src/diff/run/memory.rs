//! The elements of buffers during a run, and the search for races on them.
//!
//! Each access has a time. A parallel loop that began at time 10, and whose present iteration began at 50, races with
//! an earlier access to the same element at any time in `10..50`, if one of the two is a write.

use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::diff::history::{EventId, NO_EVENT};
use crate::diff::inputs::Fill;
use crate::diff::program::BufferId;
use crate::diff::terms::{InputId, NO_TERM, POISON, TermId};
use crate::diff::value::Number;
use crate::text::Span;

/// All that a run knows of one number.
#[derive(Clone, Copy, Debug)]
pub(super) struct Datum {
    pub(super) number: Number,
    pub(super) term: TermId,
    pub(super) event: EventId,
}

impl Datum {
    pub(super) const BLANK: Datum = Datum { number: Number::Blank, term: POISON, event: NO_EVENT };

    pub(super) fn constant(number: i64) -> Datum {
        Datum { number: Number::exact(number), term: NO_TERM, event: NO_EVENT }
    }
}

/// What an element holds until it is written.
#[derive(Clone, Copy)]
pub(super) enum Contents {
    Blank,
    /// The fill is `None` where the numbers are not known.
    Input(InputId, Option<Fill>),
}

/// One allocation. Only elements that were touched take room.
pub(super) struct Storage {
    /// The buffer that it was made for.
    pub(super) buffer: BufferId,
    pub(super) shape: Vec<i64>,
    pub(super) contents: Contents,
    pub(super) written: FxHashMap<i64, Datum>,
    pub(super) is_freed: bool,
    /// The last write of an element, and the read that is most likely to race with a later write.
    stamps: FxHashMap<i64, [Option<(u64, Span)>; 2]>,
}

impl Storage {
    pub(super) fn new(buffer: BufferId, shape: Vec<i64>, contents: Contents) -> Storage {
        Storage {
            buffer,
            shape,
            contents,
            written: FxHashMap::default(),
            is_freed: false,
            stamps: FxHashMap::default(),
        }
    }

    pub(super) fn footprint(&self) -> usize {
        self.written.len() + self.stamps.len()
    }

    /// Notes an access inside parallel loops, and gives the site of an earlier one that it races with.
    pub(super) fn touch(
        &mut self,
        position: i64,
        is_write: bool,
        now: (u64, Span),
        other_iterations: &[Range<u64>],
    ) -> Option<Span> {
        let [write, read] = self.stamps.entry(position).or_default();
        let racing = |stamp: &Option<(u64, Span)>| {
            stamp
                .filter(|(time, _)| other_iterations.iter().any(|times| times.contains(time)))
                .map(|(_, site)| site)
        };
        let rival = racing(write).or(racing(read).filter(|_| is_write));
        if is_write {
            *write = Some(now);
        } else if racing(read).is_none() {
            *read = Some(now);
        }
        rival
    }
}
