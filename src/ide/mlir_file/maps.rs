//! The maps that a file writes out, names or computes.

use itertools::Itertools;

use super::pace::quick;
use crate::ide::{PlacedMap, Request};
use crate::semantics::mlir_file::{Ir, Numbering, variables};
use crate::syntax::mlir_file::{Body, Line, Name, Role, Scanner, StatementKind, Token};
use crate::text::Span;

/// A literal under the cursor, in place or behind an alias.
pub(super) struct WrittenLiteral<'a> {
    pub(super) text: &'a str,
    pub(super) span: Span,
    /// The alias's name and number.
    pub(super) alias: Option<(&'a str, usize)>,
}

pub(super) fn written_at(ir: &Ir, offset: usize) -> Option<WrittenLiteral<'_>> {
    let pages = &ir.file.pages;
    let line = pages.line_at(offset)?;
    let is_in_xla_map = || xla_map_at(ir, offset).is_some();
    pages
        .name_at(offset)
        .map_or_else(|| unmarked(line, offset).filter(|_| !is_in_xla_map()), |name| written(ir, line, name))
}

/// The string of an `#xla.indexing_map<"...">` under the cursor, in place or behind an alias.
pub(super) fn xla_map_at(ir: &Ir, offset: usize) -> Option<WrittenLiteral<'_>> {
    const OPENING: &str = ".indexing_map<";
    fn strings(text: &str) -> impl Iterator<Item = (usize, &str)> {
        text.match_indices(OPENING).filter_map(|(at, _)| {
            let mut scanner = Scanner::new(&text[at + OPENING.len()..]);
            (scanner.next_solid()? == Token::String)
                .then(|| (at + OPENING.len() + scanner.start(), scanner.slice()))
        })
    }
    let line = ir.file.pages.line_at(offset)?;
    if let Some(name) = ir.file.pages.name_at(offset) {
        let definition = match name.role {
            Role::AliasUse => &*ir.file.alias(name.text, name.start)?.1.value,
            role => Some(line.text()).filter(|_| role == Role::AliasName)?,
        };
        return Some(WrittenLiteral {
            text: strings(definition).exactly_one().ok()?.1,
            span: name.span(),
            alias: None,
        });
    }
    let placed = |(at, text): (usize, _)| WrittenLiteral {
        text,
        span: Span::new(0, str::len(text)).shifted(line.start() + at),
        alias: None,
    };
    strings(line.text()).map(placed).find(|written| written.span.touches(offset))
}

fn written<'a>(ir: &'a Ir, line: Line, name: Name<'a>) -> Option<WrittenLiteral<'a>> {
    let own = (line.kind() == StatementKind::Alias).then(|| ir.file.pages.entries_before(line.start()));
    let number = match name.role {
        Role::AliasUse => ir.file.alias(name.text, name.start).map(|(number, _)| number),
        Role::AliasName | Role::Literal => own,
        _ => return None,
    };
    match number.and_then(|number| Some((number, ir.file.aliases().get(number).filter(|a| a.is_literal)?))) {
        Some((number, alias)) => {
            Some(WrittenLiteral { text: &alias.value, span: name.span(), alias: Some((&alias.name, number)) })
        }
        None => (name.role == Role::Literal).then(|| WrittenLiteral {
            text: name.text,
            span: name.span(),
            alias: None,
        }),
    }
}

/// A literal in a comment, or a bare `(d0) -> (d0)` such as dialects write in their attributes.
fn unmarked(line: Line<'_>, offset: usize) -> Option<WrittenLiteral<'_>> {
    /// How far from the cursor such a map may start or end.
    const REACH: usize = 4096;
    let (text, at) = (line.text(), offset - line.start());
    let window = text.floor_char_boundary(at.saturating_sub(REACH))..text.floor_char_boundary(at + REACH);
    let start =
        window.start + text[window.start..at.min(window.end)].rfind(['\n', '\r']).map_or(0, |end| end + 1);
    let row = text[start..window.end].split(['\n', '\r']).next()?;
    let literals = row.match_indices("affine_").filter_map(|(from, _)| {
        let mut scanner = Scanner::new(&row[from..]);
        (scanner.next()? == Token::Literal).then(|| from..from + scanner.slice().len())
    });
    let bare = row.match_indices("->").filter_map(|(arrow, _)| bare_map(row, arrow));
    let found = literals.chain(bare).find(|range| range.contains(&(at - start)))?;
    Some(WrittenLiteral {
        text: &row[found.clone()],
        span: Span::from(found).shifted(line.start() + start),
        alias: None,
    })
}

fn bare_map(row: &str, arrow: usize) -> Option<std::ops::Range<usize>> {
    let start = row[..arrow].rfind('(')?;
    let mut depth = 0_usize;
    let length = row[arrow..].bytes().position(|byte| {
        depth = depth.saturating_add_signed(isize::from(byte == b'(') - isize::from(byte == b')'));
        byte == b')' && depth == 0
    })?;
    // `(index) -> (index)` and `() -> ()` are function types.
    let first = row[start + 1..].trim_start();
    let has_width = |rest: &str| rest.starts_with(|c| matches!(c, '1'..='9'));
    let is_type = ["index", "none", ")"].iter().any(|word| first.starts_with(word))
        || ["i", "si", "ui", "f", "bf", "tf"]
            .iter()
            .filter_map(|kind| first.strip_prefix(kind))
            .any(has_width);
    (!is_type).then_some(start..arrow + length + 1)
}

pub(super) fn all(ir: &Ir) -> Vec<PlacedMap> {
    let pages = &ir.file.pages;
    let names = pages.lines(pages.everything()).flat_map(|line| line.names().map(move |name| (line, name)));
    let literals = names.filter(|(_, name)| name.role == Role::Literal);
    literals.filter_map(|(line, name)| placed(ir, &written(ir, line, name)?)).collect()
}

fn placed(ir: &Ir, written: &WrittenLiteral) -> Option<PlacedMap> {
    let (name, map) =
        (written.alias.map(|(name, _)| name.to_owned()), ir.literal(written.text).map()?.clone());
    Some(PlacedMap { span: written.span, name, map, is_stage: false, widths: None })
}

pub(super) fn at(ir: &Ir, offset: usize, request: &Request) -> Option<PlacedMap> {
    if let Some(written) = written_at(ir, offset).or_else(|| xla_map_at(ir, offset)) {
        return placed(ir, &written);
    }
    let body = Body::around(&ir.file, offset)?;
    let (occurrence, mut analysis) = (body.occurrence_at(offset)?, ir.analysis(&body, quick(request)));
    let exprs = [analysis.expr(occurrence.value)];
    if !matches!(exprs[0], crate::affine::Expr::Binary(_)) {
        return None;
    }
    let site = super::wording::context(&mut analysis, &occurrence);
    let domain = analysis.domain(&variables(&exprs), &site);
    let numbering = Numbering::of(&exprs);
    let map = numbering.map(&exprs)?.on_set(&numbering.set(&domain)?).ok()?;
    Some(PlacedMap {
        span: occurrence.span,
        name: Some(body.name(occurrence.value)),
        map,
        is_stage: false,
        widths: None,
    })
}
