#![no_main]

use affine_ls::internals::FileKind;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let kind = if text.contains("import halide") { FileKind::Python } else { FileKind::Cpp };
    affine_ls_fuzz::exercise(kind, text);
});
