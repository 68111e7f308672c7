//! No layout makes CuTe's algebra panic or hang, and each result reads back as itself.
#![no_main]

use affine_ls::internals::{FileKind, Request, open};

const CALLS: [&str; 10] = [
    "#a",
    "coalesce(#a)",
    "complement(#a, 96)",
    "right_inverse(#a)",
    "left_inverse(#a)",
    "composition(#a, #b)",
    "zipped_divide(#a, [#b, 2])",
    "tiled_product(#a, #b)",
    "raked_product(#a, #b)",
    "tile_to_shape(#a, [64, 64, N])",
];

libfuzzer_sys::fuzz_target!(|text: &str| {
    let (a, b) = text.split_once('\n').unwrap_or((text, "(2,2):(1,4)"));
    let call = CALLS[affine_ls_fuzz::pick(text, 0, CALLS.len())];
    let source = format!("param N\n#a = {a}\n#b = {b}\nshow {call}\nshow #a.bankConflicts(2, 4)");
    affine_ls_fuzz::exercise(FileKind::Affine, &source);
    let shown = |source: &str| open(FileKind::Affine, source).shown(&Request::default()).into_iter().next()?.value.ok();
    // Other values may hold names that the second file does not have.
    let is_plain_layout = |value: &String| value.contains("):(") && value.chars().all(|c| "0123456789(),:-S<> o".contains(c));
    if let Some(layout) = shown(&source).filter(is_plain_layout) {
        assert_eq!(shown(&format!("show {layout}")), Some(layout));
    }
});
