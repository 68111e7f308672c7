//! What the speller keeps in order to decide on `digits`.

use crate::solve::canonical::{Id, Linear};

/// When a sum is spelled in digits, though that takes more operators. Each includes the next.
#[derive(Clone, Copy, PartialEq)]
pub enum DigitUse {
    Always,
    /// Where the user's own cuts give digits that do not overlap: `(t floordiv 4) * 16 + t mod 4` stays as it is, and
    /// does not become `t + (t floordiv 4) * 12`.
    InLayouts,
    ToAvoidSubtraction,
    Never,
}

/// Which kinds of digits the sums of a spelling have. A *layout* has several digits, which do not overlap.
#[derive(Clone, Copy, Default)]
pub struct ChosenDigits {
    pub any: bool,
    /// A layout for whose digits the user wrote the `mod`s.
    pub written_layout: bool,
    /// A layout whose top digit has a bound too.
    pub bounded_layout: bool,
}

/// A division that the user wrote.
pub struct WrittenCut {
    pub dividend: Linear,
    pub divisor: Linear,
    pub is_remainder: bool,
    /// The atom of its quotient.
    pub atom: Option<Id>,
}
