//! What the variable in an index stands for.
//!
//! Most are loops, or the variables of one stage. A question about two iterations needs a second copy of some loops, and
//! a stage's steps need lets. All share the one space of [`VarId`], and only this file knows how.

/// A [`VarKind`], packed into one number. That of a loop is its position in the nest.
pub(crate) type VarId = usize;

/// The bits of a `VarId` that tell variables of one kind apart. The nest's limits keep every count below that.
const NUMBER_BITS: u32 = 26;

/// Sums list their terms in the order of these kinds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum VarKind {
    /// A loop of the nest or a variable of a stage, by position.
    Plain(usize),
    /// That loop, in an iteration before the one in question.
    Earlier(usize),
    /// That loop, in an iteration after the one in question.
    Later(usize),
    /// A reduction variable of another stage of the func.
    OtherStage(usize),
    /// One index of an element that is looked for.
    Element(usize),
    /// A value that is loaded from a buffer.
    Data(usize),
    /// That value, as a later iteration loads it.
    LaterData(usize),
    /// A let of a stage, for its variable at that position.
    Let(usize, LetPart),
    /// Holds the place of something else for a moment.
    Placeholder,
}

/// The three lets that a split of `x` can make: `x = xi.base + xi`, `x.guarded` and `xi.base = xo * 4`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum LetPart {
    Whole,
    Guarded,
    Base,
}

impl LetPart {
    const ALL: [LetPart; 3] = [LetPart::Whole, LetPart::Guarded, LetPart::Base];
}

impl VarKind {
    pub(crate) fn id(self) -> VarId {
        let (kind, number) = match self {
            VarKind::Plain(number) => (0, number),
            VarKind::Earlier(number) => (1, number),
            VarKind::Later(number) => (2, number),
            VarKind::OtherStage(number) => (3, number),
            VarKind::Element(number) => (4, number),
            VarKind::Data(number) => (5, number),
            VarKind::LaterData(number) => (6, number),
            VarKind::Let(var, part) => (7, var * LetPart::ALL.len() + part as usize),
            VarKind::Placeholder => (8, 0),
        };
        kind << NUMBER_BITS | number
    }

    pub(crate) fn of(id: VarId) -> VarKind {
        let (number, parts) = (id % (1 << NUMBER_BITS), LetPart::ALL.len());
        match id >> NUMBER_BITS {
            0 => VarKind::Plain(number),
            1 => VarKind::Earlier(number),
            2 => VarKind::Later(number),
            3 => VarKind::OtherStage(number),
            4 => VarKind::Element(number),
            5 => VarKind::Data(number),
            6 => VarKind::LaterData(number),
            7 => VarKind::Let(number / parts, LetPart::ALL[number % parts]),
            _ => VarKind::Placeholder,
        }
    }

    pub(crate) fn is_data(self) -> bool {
        matches!(self, VarKind::Data(_) | VarKind::LaterData(_))
    }

    /// The same loop or loaded value, in a later iteration.
    pub(crate) fn later(self) -> VarKind {
        match self {
            VarKind::Plain(number) => VarKind::Later(number),
            VarKind::Data(number) => VarKind::LaterData(number),
            other => other,
        }
    }
}
