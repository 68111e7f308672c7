//! The warning for code that the reader could not follow, so that "no findings" is never said of it.

use crate::semantics::diagnostic::{Code, Diagnostic};
use crate::semantics::findings::Findings;
use crate::syntax::mlir_file::{File, Role};
use crate::text::{Span, shortened};

/// The line is quoted up to this many characters.
const MAX_QUOTE: usize = 100;

/// A warning that [`keep_first`] has yet to word.
pub(super) fn at(offset: usize) -> Diagnostic {
    Diagnostic::new(Code::Unread, Span::empty_at(offset), "")
}

/// The warning with its whole line, which it quotes.
fn worded(file: &File, offset: usize) -> Diagnostic {
    let (start, line) = file.pages.text_line_at(offset, 4 * MAX_QUOTE);
    let code = line.trim_start_matches([' ', '\t', '\u{FEFF}']);
    let (indent, code) = (line.len() - code.len(), code.trim_end());
    let visible =
        |c: char| if c.is_control() && c != '\t' { c.escape_default().to_string() } else { c.into() };
    let quote: String = shortened(code, MAX_QUOTE).replace('`', "'").chars().map(visible).collect();
    let message =
        format!("this line could not be read as MLIR, so neither it nor any like it is checked: `{quote}`");
    Diagnostic::new(Code::Unread, Span::new(0, code.len()).shifted(start + indent), message)
}

/// Keeps the first warning alone. An alias may be defined on a line that was not read, so none after it is called undefined.
pub(super) fn keep_first(findings: &mut Findings, file: &File) {
    let is_alias =
        |span: Span| file.pages.name_at(span.start as usize).is_some_and(|name| name.role == Role::AliasUse);
    let mut is_past_first = false;
    findings.diagnostics.retain(|one| match one.code {
        Code::Unread => !std::mem::replace(&mut is_past_first, true),
        Code::UndefinedName => !(is_past_first && is_alias(one.span)),
        _ => true,
    });
    if let Some(first) = findings.diagnostics.iter_mut().find(|one| one.code == Code::Unread) {
        *first = worded(file, first.span.start as usize);
    }
    findings.omitted.retain(|(code, _)| *code != Code::Unread);
}
