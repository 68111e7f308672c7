//! Refactorings of literals and aliases: simplify, extract, inline, and merge the equal ones.

use itertools::Itertools;

use super::maps::{WrittenLiteral, written_at};
use super::navigation;
use super::pace::quick;
use crate::ide::Request;
use crate::semantics::diagnostic::Fix;
use crate::semantics::mlir_file::Ir;
use crate::solve::Solver;
use crate::syntax::mlir_file::{Line, Name, Pages, Role, StatementKind};
use crate::text::TextEdit;

pub(super) fn at(ir: &Ir, offset: usize, request: &Request) -> Vec<Fix> {
    let (Some(name), Some(written)) = (ir.file.pages.name_at(offset), written_at(ir, offset)) else {
        return Vec::new();
    };
    if ir.literal(written.text).value.is_err() {
        return Vec::new();
    }
    let others = match written.alias {
        None => extract(ir, name).unwrap_or_default(),
        Some(_) => {
            inline(ir, name, &written).into_iter().chain(ir.merge_all_aliases(quick(request))).collect()
        }
    };
    simplify(ir, name, request).into_iter().chain(others).collect()
}

/// What the hint `simplifiable` does not offer: a rewrite that is hard to find, or that saves only divisions.
fn simplify(ir: &Ir, name: Name, request: &Request) -> Option<Fix> {
    let literal = (name.role == Role::Literal && !name.is_in_type).then(|| ir.literal(name.text))?;
    if literal.hint(name.text, &request.cancel).is_some() {
        return None;
    }
    let solver = quick(request).solver().with_budget(10 * Solver::QUICK_BUDGET);
    let Fix { title, edits, .. } = literal.simplification(name.text, &solver)?.fix();
    if !ir.can_respell(name, &edits, quick(request)) {
        return None;
    }
    Some(Fix::on_request(
        title,
        edits.into_iter().map(|edit| TextEdit { span: edit.span.shifted(name.start), ..edit }).collect(),
    ))
}

fn inline(ir: &Ir, name: Name, written: &WrittenLiteral) -> Option<Fix> {
    let (alias, number) = written.alias?;
    if name.role == Role::AliasUse {
        return Some(Fix::on_request(
            format!("Inline `{alias}` here"),
            vec![TextEdit::replace(name.span(), written.text)],
        ));
    }
    let uses = navigation::occurrences(&ir.file, ir.source().alias_name(number)?.1.start as usize)?.uses;
    let edits = [ir.source().removal(number)?]
        .into_iter()
        .chain(uses.iter().map(|&span| TextEdit::replace(span, written.text)));
    (!uses.is_empty()).then(|| Fix::on_request(format!("Inline `{alias}` everywhere"), edits.collect()))
}

fn extract(ir: &Ir, literal: Name) -> Option<Vec<Fix>> {
    let (pages, aliases) = (&ir.file.pages, ir.file.aliases());
    let line = pages.line_at(literal.start)?;
    let (chunk, before) = (pages.chunk(line.place), pages.entries_before(literal.start));
    let stem = if literal.text.starts_with("affine_set") { "#set" } else { "#map" };
    let mut names = (0..).map(|n| if n == 0 { stem.to_owned() } else { format!("{stem}{n}") });
    let name = names.find(|name| aliases.meant(name, before).is_none())?;
    // Aliases stand outside all ops: this one goes before the first op, or else before the alias that needs it.
    let mut earlier = pages.lines(chunk.start..line.place);
    let first = earlier.find(|line| line.kind() == StatementKind::Op).unwrap_or(line);
    let last_alias = pages.lines(chunk.start..first.place).rfind(|line| line.kind() == StatementKind::Alias);
    let definition = match last_alias
        .filter(|alias| alias.text()[alias.span().len()..].starts_with(['\n', '\r']))
    {
        Some(alias) => TextEdit::insert(alias.span().end as usize, format!("\n{name} = {}", literal.text)),
        None => TextEdit::insert(above_comments(pages, first), format!("{name} = {}\n", literal.text)),
    };
    let in_ops = pages
        .lines(first.place..chunk.end)
        .filter(|line| line.kind() != StatementKind::Alias)
        .flat_map(|line| line.names());
    let copies =
        in_ops.filter(|other| other.role == Role::Literal && other.text == literal.text).collect_vec();
    let edits = |names: &[Name]| {
        [definition.clone()]
            .into_iter()
            .chain(names.iter().map(|n| TextEdit::replace(n.span(), &name)))
            .collect()
    };
    let all = (copies.len() > 1).then(|| {
        Fix::on_request(format!("Extract all {} copies into `{name}`", copies.len()), edits(&copies))
    });
    Some(
        [Fix::on_request(format!("Extract into `{name}`"), edits(&[literal]))]
            .into_iter()
            .chain(all)
            .collect(),
    )
}

/// Where the comment lines start that stand directly above a statement. A test's commands and rulers are not its own.
fn above_comments(pages: &Pages, statement: Line) -> usize {
    let Some(before) = statement.start().checked_sub(1).and_then(|at| pages.line_at(at)) else { return 0 };
    let text = before.text().trim_end_matches([' ', '\t']);
    let is_own = |line: &&str| {
        let line = line.trim_start_matches([' ', '\t', '\u{FEFF}']);
        let words = line.trim_start_matches(['/', ' ']);
        line.starts_with("//") && !words.starts_with("RUN:") && !words.starts_with("---")
    };
    let comments = text.split_inclusive('\n').rev().take_while(is_own);
    match comments.map(|line| line.trim_start_matches('\u{FEFF}').len()).sum() {
        0 => statement.start(),
        length => before.start() + text.len() - length,
    }
}
