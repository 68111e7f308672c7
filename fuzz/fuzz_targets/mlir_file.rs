//! No `.mlir` file makes a feature panic or hang.
#![no_main]

use affine_ls::internals::FileKind;

libfuzzer_sys::fuzz_target!(|text: &str| affine_ls_fuzz::exercise(FileKind::Mlir, text));
