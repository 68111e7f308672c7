/// The outcome of building an expression, map or set.
pub type Result<T> = std::result::Result<T, Error>;

/// Why an expression, map or set cannot be built.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A constant does not fit in 64 signed bits.
    #[error("a constant here does not fit in 64 signed bits; use smaller factors")]
    Overflow,
    /// Both factors hold a dim, which MLIR refuses.
    #[error("both sides of `*` hold a dim, which is not affine; make one of them a symbol or a constant")]
    ProductOfDims,
    /// A divisor holds a dim, which MLIR refuses.
    #[error("the divisor holds a dim, which is not affine; divide by a symbol or a constant")]
    DimInDivisor,
    /// A constant divisor is not positive.
    #[error("the divisor is {0}, so the value is undefined; a divisor has to be at least 1")]
    BadDivisor(i64),
    /// An expression, map or set is too large.
    #[error("this is past the limit of {most} {what}")]
    Limit {
        /// What was counted, such as `results`.
        what: &'static str,
        /// How many there may be.
        most: usize,
    },
    /// Numbers of dims, symbols or results do not fit.
    #[error("{0}")]
    Arity(String),
    /// A member was called in a way that MLIR asserts against.
    #[error("{message}")]
    Precondition {
        /// Counts from 0 without the receiver, and is `None` if the receiver is at fault.
        argument: Option<usize>,
        /// What is wrong, for the user.
        message: String,
    },
}

/// `1 dim`, `2 dims`.
pub(crate) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
