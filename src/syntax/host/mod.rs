//! C++ and Python files that use Halide. tree-sitter parses both, and each is lowered to the one small tree of `tree`.

mod cpp;
mod python;
mod source;
pub(crate) mod tree;

use tree::{HostLanguage, Module};

/// A text that is larger is not parsed.
pub(crate) const MAX_HOST_BYTES: usize = 2 << 20;

/// Whether the text is worth a parse. A C++ file may get Halide from a header of its own, so its words count too.
pub(crate) fn uses_halide(language: HostLanguage, text: &str) -> bool {
    let has = |needle: &str| memchr::memmem::find(text.as_bytes(), needle.as_bytes()).is_some();
    match language {
        HostLanguage::Cpp => [
            "Halide.h",
            "Halide::",
            "namespace Halide",
            "HALIDE_REGISTER_GENERATOR",
            ".compute_root(",
            ".compute_at(",
        ]
        .into_iter()
        .any(has),
        HostLanguage::Python => has("import halide") || has("from halide "),
    }
}

/// `None` if the text is too large, or so tangled that the parser gave up.
pub(crate) fn parse(language: HostLanguage, text: &str) -> Option<Module> {
    if text.len() > MAX_HOST_BYTES {
        return None;
    }
    match language {
        HostLanguage::Cpp => cpp::parse(text, false),
        HostLanguage::Python => python::parse(text),
    }
}

/// C++ whose statements may stand outside any function.
pub(crate) fn parse_pasted(text: &str) -> Option<Module> {
    cpp::parse(text, true)
}
