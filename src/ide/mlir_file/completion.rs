//! Completes the names of values, aliases and symbols.

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::navigation::defined_symbol;
use crate::ide::{Completion, TokenKind};
use crate::syntax::mlir_file::{Body, File, Scanner, Token};
use crate::text::Span;

/// Only this many names are offered, the nearest first.
const MAX_COMPLETIONS: usize = 500;

pub(super) fn at(file: &File, offset: usize) -> Option<Vec<Completion>> {
    let line = file.pages.line_at(offset.checked_sub(1)?)?;
    let before = line.text().get(..offset - line.start())?;
    let stem = before.trim_end_matches(|c: char| c.is_ascii_alphanumeric() || "_$.-".contains(c));
    let typed = before.get(stem.len().checked_sub(1)?..)?;
    if matches!(Scanner::new(before).last(), Some(Token::Comment | Token::String)) {
        return None;
    }
    let replaces = Span::new(offset - typed.len(), offset);
    let item = |label: String, kind, detail: String| Completion::new(label, kind, detail, replaces);
    let items = match typed.as_bytes().first()? {
        b'%' => {
            let body = Body::around(file, line.start())?;
            let op = body.op_at(line.start())?;
            let inner = body.op(op).regions.iter().copied().filter(|_| offset > line.span().end as usize);
            let regions = body.regions_around(body.parent_region(op)).chain(inner).collect::<FxHashSet<_>>();
            let unfinished: FxHashSet<_> = body.ancestors(op).collect();
            let defined =
                body.occurrences().iter().rev().filter(|one| one.defines && one.span.end < replaces.start);
            let visible = defined.map(|one| one.value).filter(|&value| {
                body.value(value).name.starts_with(typed)
                    && body.region_of(value).is_none_or(|region| regions.contains(&region))
                    && body.defining_op(value).is_none_or(|own| !unfinished.contains(&own))
            });
            let value = |value| {
                item(body.name(value), TokenKind::Loop, body.type_of(value).map_or(String::new(), |t| t.text))
            };
            visible.flat_map(|value| body.namesakes(value)).take(MAX_COMPLETIONS).map(value).collect()
        }
        b'#' | b'!' => {
            let (aliases, before) = (file.aliases(), file.pages.entries_before(line.start()));
            let known = aliases.within(aliases.chunk(before).start..before).map(|(_, alias)| alias);
            let known = known.filter(|alias| alias.name.starts_with(typed)).unique_by(|alias| &alias.name);
            let alias = known.map(|alias| {
                item(alias.name.to_string(), TokenKind::Alias, super::wording::quoted(&alias.value))
            });
            alias.take(MAX_COMPLETIONS).collect()
        }
        b'@' => {
            let defined = file.pages.lines(file.pages.chunk(line.place)).filter_map(defined_symbol);
            let names = defined
                .filter(|name| !name.span().touches(offset))
                .filter_map(|name| Some(format!("@{}", name.symbol()?)));
            let names = names.filter(|name| name.starts_with(typed)).unique().take(MAX_COMPLETIONS);
            names.map(|name| item(name, TokenKind::Func, String::new())).collect()
        }
        _ => return None,
    };
    Some(Completion::listed(items, typed))
}
