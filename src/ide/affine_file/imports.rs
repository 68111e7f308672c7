//! The `import` statements of a file: what they ask of other files, and what is being typed in one.

use std::sync::Arc;

use super::cursor::Cursor;
use crate::ide::language::OtherFiles;
use crate::ide::types::{ImportSpot, WrittenImport};
use crate::semantics::affine_file::{ImportedFile, Imports};
use crate::syntax::affine_file::{File, Form, Lexeme, Name, Placed, Statement, Token};
use crate::text::{FilePath, Span};

pub(super) fn written(file: &File) -> Vec<WrittenImport> {
    let import = |placed: Placed<'_>| {
        let Statement::Import { names, path } = placed.unit.statement() else { return None };
        let own = |name: Name<'_>| (name.text.to_owned(), name.span.shifted(placed.start()));
        let (path, path_span) = own(path);
        Some(WrittenImport { path, path_span, names: names.map(|declarator| own(declarator.name)).collect() })
    };
    file.imports().filter_map(import).collect()
}

pub(super) fn snapshot(file: &File, own: &FilePath, others: &mut dyn OtherFiles) -> Arc<Imports> {
    let mut snapshot = Imports::new();
    for WrittenImport { path: written, names, .. } in written(file) {
        let path = own.beside(&written);
        let document = others.imported(own, &path);
        let empty = || document.clone().map(|_| ImportedFile { path, names: Default::default() });
        if let (Ok(file), Ok(document)) = (snapshot.entry(written).or_insert_with(empty), &document) {
            file.names.extend(names.into_iter().map(|(name, _)| (name.clone(), document.export(&name))));
        }
    }
    Arc::new(snapshot)
}

/// The statement is seldom whole while it is typed, so this reads its tokens.
pub(super) fn spot(cursor: Cursor<'_>) -> Option<ImportSpot> {
    let (unit, offset) = (cursor.unit, cursor.offset);
    let tokens = unit.tokens().filter(|lexeme| !lexeme.token.is_trivia() && unit.form() == Form::Import);
    let tokens: Vec<Lexeme> = tokens.skip(1).collect();
    let text = |span: Span| unit.name_at(span).text;
    let string = tokens.iter().find(|lexeme| text(lexeme.span).starts_with(['"', '\'']))?;
    let inside =
        string.span.range().start + 1..string.span.range().end - usize::from(string.token == Token::Str);
    if (inside.start..=inside.end).contains(&offset) {
        let typed = text(Span::new(inside.start, offset));
        let folder = &typed[..typed.rfind('/').map_or(0, |slash| slash + 1)];
        let replaces = cursor.place(Span::new(inside.start + folder.len(), offset));
        return Some(ImportSpot::Path { folder: folder.to_owned(), replaces });
    }
    let from =
        tokens.iter().rfind(|lexeme| text(lexeme.span) == "from" && lexeme.span.end <= string.span.start)?;
    let names =
        || tokens.iter().take_while(|lexeme| *lexeme != from).filter(|lexeme| lexeme.token != Token::Comma);
    let start = names().find(|name| name.span.touches(offset)).map_or(offset, |name| name.span.range().start);
    let is_among_names =
        unit.span().range().start + "import".len() < offset && offset < from.span.range().start;
    is_among_names.then(|| ImportSpot::Name {
        path: text(inside.into()).to_owned(),
        listed: names()
            .filter(|name| !name.span.touches(offset))
            .map(|name| text(name.span).to_owned())
            .collect(),
        replaces: cursor.place(Span::new(start, offset)),
    })
}
