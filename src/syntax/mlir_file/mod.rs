//! A tolerant reader of `.mlir` text, in custom and generic form, that needs no dialect.
//!
//! A [`File`] keeps only statements and the names in them. Scopes ([`Body`]) and the parts of single ops
//! ([`Reading`]) are worked out when they are asked for.

mod aliases;
mod body;
mod carried;
mod control_flow;
mod dumps;
mod entries;
mod file;
mod forms;
mod ids;
mod lexer;
mod ops;
mod pages;
mod preamble;
mod quotes;
mod reading;
mod starts;
mod statement;
mod surroundings;
#[cfg(test)]
mod tests;
mod triton;
mod types;
mod value_types;
mod walk;
mod words;

pub(crate) use aliases::{AliasChange, Aliases};
pub(crate) use body::{Body, Definition};
pub(crate) use control_flow::{BlockEntry, CountedLoop, FlowGraph};
pub(crate) use dumps::DumpMoment;
pub(crate) use entries::Alias;
pub(crate) use file::File;
pub(crate) use forms::{
    Accessed, Applied, Bound, DataType, GpuAxis, GpuLevel, GpuQuantity, IndexOperand, LoopBounds, MapText,
    ScalarBody, ScalarTerm, Slice, Structured, Subscripts,
};
pub(crate) use ids::{BlockRef, Occurrence, OpRef, RegionRef, ValueId};
pub(crate) use lexer::{Scanner, Token};
pub(crate) use ops::{
    AccessKind, Arithmetic, Combine, Effects, Flow, IntegerOp, Kind, Needs, OpId, Operator, Orderings,
    RelayoutKind, Sign, TritonOp, ViewKind, Width,
};
pub(crate) use pages::{Line, Name, Page, Pages, StatementId};
pub(crate) use reading::Reading;
pub(crate) use statement::{Role, StatementKind};
pub(crate) use triton::TritonType;
pub(crate) use types::{Container, Layout, Shaped};
pub use walk::TraversalSettings;
pub(crate) use walk::UseDefWalk;
