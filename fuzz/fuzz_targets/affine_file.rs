//! No `.affine` file makes a feature panic or hang, and formatting one twice is as formatting it once.
#![no_main]

use affine_ls::internals::{FileKind, findings, format, open};

libfuzzer_sys::fuzz_target!(|text: &str| {
    affine_ls_fuzz::exercise(FileKind::Affine, text);
    let formatted = findings::apply(open(FileKind::Affine, text).text(), &format(text));
    assert_eq!(format(&formatted), [], "{formatted:?}");
});
