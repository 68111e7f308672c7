//! The values of options that several commands take.

use clap::ValueEnum;

#[derive(Clone, Copy, ValueEnum)]
pub(super) enum Language {
    Affine,
    Mlir,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(super) enum TextOrJson {
    Text,
    Json,
}
