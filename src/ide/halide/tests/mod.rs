//! Fixtures in the language itself. `$0` marks the cursor.

mod diagnostics;
mod directives;
mod features;
mod lowering;
mod properties;
mod sizes;
mod values;
mod windows;

use itertools::Itertools;

use crate::ide::findings::apply;
use crate::ide::{Document, Effort, FileKind, LoweringForm, Request, open};
use crate::semantics::diagnostic::{Diagnostic, Fix};

const BLUR: &str = "input src(66, 66)
    blur_x(x, y) = src(x, y) + src(x + 1, y) + src(x + 2, y)
    blur_y(x, y) = blur_x(x, y) + blur_x(x, y + 1) + blur_x(x, y + 2)
    output blur_y(64, 64)\n";

fn document(text: &str) -> Document {
    open(FileKind::Affine, text)
}

fn with_cursor(text: &str) -> (Document, usize) {
    (document(&text.replace("$0", "")), text.find("$0").unwrap())
}

fn findings(text: &str) -> Vec<Diagnostic> {
    document(text).diagnostics(Effort::Full, &Request::default()).diagnostics
}

fn codes(text: &str) -> String {
    findings(text).iter().map(|finding| finding.code.name()).join(" ")
}

fn fixed(text: &str, fix: &Fix) -> String {
    apply(&text.into(), &fix.edits)
}

fn shown(text: &str) -> Vec<String> {
    document(text)
        .shown(&Request::default())
        .into_iter()
        .map(|own| own.value.unwrap_or_else(|error| error))
        .collect()
}

fn lowered(text: &str, form: LoweringForm) -> String {
    let mut out = Vec::new();
    match document(text).lower(None, form, &mut out, &Request::default()) {
        Ok(()) => String::from_utf8(out).unwrap(),
        Err(failure) => failure.to_string(),
    }
}
