//! What a comparison can find.

use super::history::Step;
use super::inputs::Inputs;
use super::program::BufferId;
use crate::text::Span;

/// Indexes a pair.
pub(crate) const BEFORE: usize = 0;
pub(crate) const AFTER: usize = 1;

#[derive(Debug)]
pub(crate) enum Outcome {
    Equal,
    /// Equal but for the order or the fusing of float sums and products.
    Rounding,
    Differs(Box<Difference>),
    /// BEFORE was undefined on all inputs that were tried, and on these among them.
    Undefined(Inputs, Box<Fault>),
    /// The two were seen to agree on the inputs, which may be none.
    Unknown(Obstacle, Vec<Inputs>),
}

#[derive(Debug)]
pub(crate) struct Difference {
    pub(crate) inputs: Inputs,
    pub(crate) symptom: Symptom,
}

#[derive(Debug)]
pub(crate) enum Symptom {
    Element(WrongElement),
    /// A result has different shapes.
    Shape {
        buffers: [BufferId; 2],
        shapes: [Vec<i64>; 2],
    },
    /// AFTER is undefined.
    Fault(Fault),
}

#[derive(Debug)]
pub(crate) struct WrongElement {
    pub(crate) buffers: [BufferId; 2],
    pub(crate) at: Vec<i64>,
    /// `None` is uninitialized.
    pub(crate) numbers: [Option<i64>; 2],
    pub(crate) last_stores: [Option<Span>; 2],
    pub(crate) parting: Option<[Step; 2]>,
}

/// Something that makes a run undefined.
#[derive(Clone, Debug)]
pub(crate) struct Fault {
    pub(crate) site: Span,
    pub(crate) kind: FaultKind,
}

#[derive(Clone, Debug)]
pub(crate) enum FaultKind {
    /// `argument` is set if the buffer is one.
    OutOfBounds {
        name: String,
        argument: Option<usize>,
        at: Vec<i64>,
        shape: Vec<i64>,
    },
    Freed {
        name: String,
    },
    /// An uninitialized number steers the program, or ends in this element.
    Uninitialized(Option<(String, Vec<i64>)>),
    /// Two iterations of a parallel loop touch the element. The other access is at `other`.
    Race {
        name: String,
        at: Vec<i64>,
        other: Span,
    },
    SizesDiffer(i64, i64),
    /// As a predicate: "divides by zero".
    Other(&'static str),
}

/// What stood in the way of a proof.
#[derive(Clone, Debug)]
pub(crate) struct Obstacle {
    /// A side, and an op there.
    pub(crate) place: Option<(usize, Span)>,
    pub(crate) what: String,
}

impl Obstacle {
    pub(crate) fn new(what: impl Into<String>) -> Obstacle {
        Obstacle { place: None, what: what.into() }
    }

    pub(crate) fn at(side: usize, site: Span, what: impl Into<String>) -> Obstacle {
        Obstacle { place: Some((side, site)), what: what.into() }
    }
}

impl From<crate::solve::Unknown> for Obstacle {
    fn from(why: crate::solve::Unknown) -> Obstacle {
        Obstacle::new(why.to_string())
    }
}
