//! No encoding makes a feature panic or hang in either kind of file, and one that is valid reads back as itself.
#![no_main]

use affine_ls::internals::{FileKind, Request, open};

const SHAPES: [&[u32]; 5] = [&[1], &[256], &[64, 64], &[2, 1024], &[4, 16, 32]];
const OTHER: &str = "#ttg.blocked<{sizePerThread = [1, 4], threadsPerWarp = [4, 8], warpsPerCTA = [4, 1], order = [1, 0]}>";

libfuzzer_sys::fuzz_target!(|text: &str| {
    let shape = SHAPES[affine_ls_fuzz::pick(text, 0, SHAPES.len())];
    let source = format!("#e = {text}\nshow #e\nshow #e.on({shape:?}).bases()");
    affine_ls_fuzz::exercise(FileKind::Affine, &source);
    let shown = |source: &str| open(FileKind::Affine, source).shown(&Request::default()).into_iter().next()?.value.ok();
    if let Some(encoding) = shown(&source).filter(|value| value.starts_with("#ttg.")) {
        assert_eq!(shown(&format!("show {encoding}")), Some(encoding));
    }
    let sizes: String = shape.iter().map(|size| format!("{size}x")).collect();
    let moved = format!("%y = ttg.convert_layout %x : tensor<{sizes}f16, #e> -> tensor<{sizes}f16, {OTHER}>");
    affine_ls_fuzz::exercise(FileKind::Mlir, &format!("#e = {text}\ntt.func @f() {{\n{moved}\n}}"));
});
