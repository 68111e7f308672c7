//! What a program uses and does not define: Halide's classes and functions, and the little of each standard library that
//! generators need.

mod algorithms;
mod buffers;
mod containers;
mod definitions;
mod expressions;
mod externs;
mod funcs;
mod generators;
mod names;
mod operands;
mod pipelines;
mod schedules;
mod sequences;
mod standard;
mod targets;
mod types;
