//! The integration tests, as one binary.

mod command_line;
mod diff;
mod halide_sources;
mod imports;
mod limits;
mod manual;
mod protocol;
mod protocol_faults;
mod protocol_other_files;
mod prover;
mod released;
mod saved_files;
mod support;
