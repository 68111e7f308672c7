//! A finding with its source lines.

use annotate_snippets::{AnnotationKind, Element, Group, Level, Origin, Renderer, Snippet};

use super::place::{NamedText, Region};
use crate::cli::terminal::{one_line, printable};
use crate::semantics::diagnostic::{Diagnostic, Severity};
use crate::text::Span;

/// Lines that hold more than this are named, not shown, so that each finding takes bounded time.
const MAX_SNIPPET_BYTES: usize = 4000;

/// A marked place and what it is.
type Mark<'a> = (AnnotationKind, Span, Option<&'a str>);

pub(super) fn render(file: NamedText, diagnostic: &Diagnostic, has_colours: bool) -> String {
    let level = match diagnostic.severity {
        Severity::Error => Level::ERROR,
        Severity::Warning => Level::WARNING,
        Severity::Information => Level::NOTE,
        Severity::Hint => Level::HELP.with_name("hint"),
    };
    let title = level.primary_title(printable(&diagnostic.message)).id(diagnostic.code.name());
    let related =
        diagnostic.related.iter().map(|(span, note)| (AnnotationKind::Context, *span, Some(note.as_str())));
    let is_near = |(_, span, _): &Mark| span.cover(diagnostic.span).len() < MAX_SNIPPET_BYTES / 4;
    let (mut near, far): (Vec<_>, Vec<_>) = related.partition(is_near);
    near.insert(0, (AnnotationKind::Primary, diagnostic.span, None));
    let fixes = diagnostic.fixes.iter().map(|fix| {
        let name = if fix.keeps_meaning { "fix" } else { "help" };
        Level::HELP.with_name(name).message(one_line(&fix.title))
    });
    let group = Group::with_title(title)
        .element(excerpt(file, &near))
        .elements(far.iter().map(|mark| excerpt(file, &[*mark])))
        .elements(fixes);
    let renderer = if has_colours { Renderer::styled() } else { Renderer::plain() };
    renderer.render(&[group]) + "\n"
}

/// The lines that hold the marks, under the place of the first.
fn excerpt<'a>(file: NamedText<'a>, marks: &[Mark<'a>]) -> Element<'a> {
    let text = file.text;
    let whole = marks.iter().map(|(_, span, _)| *span).reduce(Span::cover).unwrap_or_default();
    let lines = Region::of(text, whole);
    let (start, end) = (text.line_to_byte(lines.line - 1), text.line_to_byte(lines.end_line));
    if end - start > MAX_SNIPPET_BYTES {
        let place = Region::of(text, marks.first().map_or(whole, |(_, span, _)| *span));
        return Origin::path(one_line(file.name)).line(place.line).char_column(place.column).into();
    }
    let source = displayable(&text.byte_slice(start..end).to_string());
    let inside = |offset: u32| source.floor_char_boundary((offset as usize).saturating_sub(start));
    let annotations: Vec<_> = marks
        .iter()
        .map(|(kind, span, note)| kind.span(inside(span.start)..inside(span.end)).label(note.map(one_line)))
        .collect();
    Snippet::source(source).path(one_line(file.name)).line_start(lines.line).annotations(annotations).into()
}

/// Replaces a lone CR and the control characters U+0080 to U+009F by characters of the same length in bytes, so that
/// offsets still hold. The renderer itself replaces ASCII's other control characters.
fn displayable(lines: &str) -> String {
    let mut chars = lines.chars().peekable();
    std::iter::from_fn(|| {
        Some(match chars.next()? {
            '\r' if chars.peek() != Some(&'\n') => '\n',
            '\u{80}'..='\u{9f}' => '¿',
            c => c,
        })
    })
    .collect()
}
