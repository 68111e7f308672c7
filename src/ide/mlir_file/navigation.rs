//! Definitions, references and renaming of values, aliases and symbols.

use itertools::Itertools;

use crate::ide::Occurrences;
use crate::syntax::mlir_file::{
    Body, File, Kind, Line, Name, RegionRef, Role, Scanner, StatementKind, Token, ValueId,
};
use crate::text::{Span, TextEdit};

pub(super) fn occurrences(file: &File, offset: usize) -> Option<Occurrences> {
    let name = file.pages.name_at(offset)?;
    match name.role {
        Role::AliasName | Role::AliasUse => of_alias(file, name),
        Role::Symbol => of_symbol(file, name),
        role if role.is_value() => {
            let body = Body::around(file, offset)?;
            Some(of_value(&body, body.occurrence_at(offset)?.value))
        }
        _ => None,
    }
}

fn of_value(body: &Body, value: ValueId) -> Occurrences {
    let own = body.value(value);
    let definition = body.owner(value).map(|_| own.span());
    let uses =
        body.occurrences().iter().filter(|one| !one.defines && body.value(one.value).span() == own.span());
    // The `#1` of `%r#1` is no part of the name.
    let length = own.name.split('#').next().map_or(0, str::len);
    Occurrences {
        definition,
        uses: uses.map(|one| Span::new(0, length).shifted(one.span.start as usize)).collect(),
    }
}

fn names_in_chunk(file: &File, offset: usize) -> impl Iterator<Item = (Line<'_>, Name<'_>)> {
    let chunk = file.pages.line_at(offset).map(|line| file.pages.chunk(line.place));
    chunk
        .into_iter()
        .flat_map(|chunk| file.pages.lines(chunk))
        .flat_map(|line| line.names().map(move |name| (line, name)))
}

fn of_alias(file: &File, name: Name) -> Option<Occurrences> {
    let meant = |name: &Name| match (name.role, file.pages.entries_before(name.start)) {
        (Role::AliasName, own) => Some(own),
        (Role::AliasUse, before) => file.aliases().meant(name.text, before),
        _ => None,
    };
    let number = meant(&name)?;
    let all = names_in_chunk(file, name.start).map(|(_, other)| other);
    let uses = all.filter(|other| {
        other.role == Role::AliasUse && other.text == name.text && meant(other) == Some(number)
    });
    let definition = file.pages.entry_line(number)?.names().next().map(|name| name.span());
    Some(Occurrences { definition, uses: uses.map(|name| name.span()).collect() })
}

/// The symbol that a statement defines. For an unknown op, that is told by its form.
pub(super) fn defined_symbol<'a>(line: Line<'a>) -> Option<Name<'a>> {
    let mut symbols = line.names().filter(|name| name.role == Role::Symbol);
    if line.kind() != StatementKind::Op || line.text().starts_with('"') {
        return symbols.find(|name| name.text.starts_with('"'));
    }
    let name = symbols.next()?;
    let before = &line.text()[..name.start - line.start()];
    let is_declaration = || {
        let has_only_keywords =
            Scanner::new(before).all(|token| matches!(token, Token::Word | Token::String));
        let is_named_so = ["global", "private", "public"].iter().any(|word| before.contains(word));
        has_only_keywords && (line.statement().opens_region || is_named_so)
    };
    match line.statement().op.kind() {
        Kind::Function | Kind::Module => before.ends_with([' ', '\t', '\n', '\r']) && !before.contains('='),
        Kind::Opaque => is_declaration(),
        _ => false,
    }
    .then_some(name)
}

fn of_symbol(file: &File, name: Name) -> Option<Occurrences> {
    let is_same = |other: &Name| other.symbol() == name.symbol();
    let mut modules = 0_usize;
    let mut mentions = Vec::new();
    for line in file.pages.lines(file.pages.chunk(file.pages.line_at(name.start)?.place)) {
        modules += usize::from(line.statement().op.kind() == Kind::Module);
        for other in line.names().filter(is_same) {
            mentions.push((
                other.span(),
                modules,
                defined_symbol(line).is_some_and(|own| own.start == other.start),
            ));
        }
    }
    // Where several modules define the name, the nearest is meant.
    let &(_, here, _) = mentions.iter().find(|(span, ..)| *span == name.span())?;
    let definitions = mentions.iter().filter(|(.., defines)| *defines);
    let definition = definitions
        .min_by_key(|(span, module, _)| (*span != name.span(), module.abs_diff(here)))
        .map(|d| d.0);
    let uses = mentions.iter().map(|(span, ..)| *span).filter(|&span| Some(span) != definition).collect();
    Some(Occurrences { definition, uses })
}

pub(super) fn rename(file: &File, offset: usize, new_name: &str) -> Result<Vec<TextEdit>, String> {
    let nothing = || "only a value, an alias or a symbol can be renamed".to_owned();
    let (name, found) = file.pages.name_at(offset).zip(occurrences(file, offset)).ok_or_else(nothing)?;
    let sigil = if name.role == Role::Symbol { "@" } else { &name.text[..1] };
    let bare = new_name.strip_prefix(sigil).unwrap_or(new_name);
    let full = format!("{sigil}{bare}");
    check_spelling(&full, bare)?;
    let definition =
        found.definition.ok_or_else(|| format!("`{}` is not defined in this file", name.text))?;
    if full != name.text && is_taken(file, name, &full) {
        return Err(format!("`{full}` is already in use here"));
    }
    if name.role.is_value() && may_have_other_uses(file, name) == Some(true) {
        return Err(format!("`{}` is also used where it is not known to be in scope", name.text));
    }
    let edit = |span: Span| {
        let is_string = name.role == Role::Symbol
            && file.pages.name_at(span.start as usize).is_some_and(|name| name.text.starts_with('"'));
        TextEdit::replace(span, if is_string { format!("\"{bare}\"") } else { full.clone() })
    };
    Ok(found.uses.into_iter().chain([definition]).sorted().map(edit).collect())
}

fn may_have_other_uses(file: &File, name: Name) -> Option<bool> {
    let body = Body::around(file, name.start)?;
    Some(body.undefined_names().contains(body.value(body.occurrence_at(name.start)?.value).name))
}

fn check_spelling(full: &str, bare: &str) -> Result<(), String> {
    let mut scanner = Scanner::new(full);
    let is_valid = match scanner.next().filter(|_| scanner.slice() == full) {
        Some(Token::Value) => !bare.contains('#'),
        Some(Token::Symbol) => bare.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_'),
        Some(Token::Attribute | Token::Type) => {
            !bare.contains('.') && !bare.starts_with(|c: char| c.is_ascii_digit())
        }
        _ => false,
    };
    is_valid.then_some(()).ok_or_else(|| {
        format!(
            "MLIR does not take `{full}` as a name: use letters, digits, `_` and `$`, and start with a letter"
        )
    })
}

fn is_taken(file: &File, name: Name, full: &str) -> bool {
    if !name.role.is_value() {
        let clashes = |other: Name| {
            other.text == full || other.symbol().is_some_and(|own| Some(own) == full.strip_prefix('@'))
        };
        return names_in_chunk(file, name.start).any(|(_, other)| clashes(other));
    }
    let Some(body) = Body::around(file, name.start) else { return false };
    let Some(own) = body.occurrence_at(name.start).map(|one| one.value) else { return false };
    let holds = |outer: Option<RegionRef>, inner: Option<RegionRef>| {
        outer.is_none() || body.regions_around(inner).any(|region| Some(region) == outer)
    };
    let others =
        body.occurrences().iter().map(|one| one.value).filter(|&other| body.value(other).name == full);
    let mut others = others.filter(|&other| body.value(other).span() != body.value(own).span());
    others.any(|other| {
        holds(body.region_of(other), body.region_of(own)) || holds(body.region_of(own), body.region_of(other))
    })
}
