pub type Result<T> = std::result::Result<T, Error>;

/// Why an expression, map or set cannot be built.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error("a constant here does not fit in 64 signed bits; use smaller factors")]
    Overflow,
    #[error("both sides of `*` hold a dim, which is not affine; make one of them a symbol or a constant")]
    ProductOfDims,
    #[error("the divisor holds a dim, which is not affine; divide by a symbol or a constant")]
    DimInDivisor,
    #[error("the divisor is {0}, so the value is undefined; a divisor has to be at least 1")]
    BadDivisor(i64),
    #[error("this is past the limit of {most} {what}")]
    Limit { what: &'static str, most: usize },
    /// Numbers of dims, symbols or results do not fit.
    #[error("{0}")]
    Arity(String),
    /// `argument` counts from 0 without the receiver, and is `None` if the receiver is at fault.
    #[error("{message}")]
    Precondition { argument: Option<usize>, message: String },
}

/// `1 dim`, `2 dims`.
pub(crate) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
