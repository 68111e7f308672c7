//! Navigation and completion across files.
//!
//! An import keeps the name, and no file passes on what it imports. So a name is the same in the file that defines it and
//! in each that imports it, and what holds across files is what each document finds or renames in itself.

use std::path::Path;

use super::language::Document;
use super::link::FileStore;
use super::open::FileKind;
use super::types::{Completion, ImportSpot, TokenKind};
use crate::text::{FilePath, FileSpan, FileText, Span};

/// A name that files can import, and the file that defines it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SharedName {
    pub file: FilePath,
    pub name: String,
}

impl SharedName {
    /// The name at `offset` of the document at `path`, if it is imported or could be.
    pub fn at(document: &Document, path: &FilePath, offset: usize) -> Option<SharedName> {
        let definition = document.occurrences(offset)?.definition?;
        let name = document.text().get_byte_slice(definition.range())?.to_string();
        let import = document
            .imports()
            .into_iter()
            .find(|import| import.names.iter().any(|(_, span)| *span == definition));
        let own = || (document.exported_at(&name) == Some(definition)).then(|| path.clone());
        Some(SharedName { file: import.map(|import| path.beside(&import.path)).or_else(own)?, name })
    }

    /// Where the document at `path` defines or imports it.
    pub fn place_in(&self, document: &Document, path: &FilePath) -> Option<Span> {
        if *path == self.file {
            return document.exported_at(&self.name);
        }
        let imports = document.imports().into_iter().filter(|import| path.beside(&import.path) == self.file);
        imports.flat_map(|import| import.names).find(|(name, _)| *name == self.name).map(|(_, span)| span)
    }
}

/// For an imported name, its definition; for the path of an import, the start of that file.
pub fn definition(
    document: &Document,
    path: &FilePath,
    offset: usize,
    store: &dyn FileStore,
) -> Option<FileSpan> {
    let imports = Some(document.imports()).filter(|imports| !imports.is_empty())?;
    let (file, name) = match imports.iter().find(|import| import.path_span.touches(offset)) {
        Some(import) => (path.beside(&import.path), None),
        None => SharedName::at(document, path, offset).map(|shared| (shared.file, Some(shared.name)))?,
    };
    let other = store.document(&file).ok().filter(|_| file != *path)?;
    let span = name.map_or(Some(Span::default()), |name| other.exported_at(&name))?;
    Some(FileSpan { file: FileText { path: file, text: other.text().clone() }, span })
}

/// In an `import`, the files and folders that its path can go on with, or the names that its file exports.
pub fn completions(
    document: &Document,
    path: &FilePath,
    offset: usize,
    store: &dyn FileStore,
) -> Option<Vec<Completion>> {
    let (all, replaces) = match document.import_spot(offset)? {
        ImportSpot::Path { folder, replaces } => {
            let is_offered = |name: &String| {
                let is_other_file = FileKind::of_path(Path::new(name)).is_some()
                    && path.beside(&format!("{folder}{name}")) != *path;
                !name.starts_with('.')
                    && !name.contains(['"', '\\', '\r', '\n'])
                    && (name.ends_with('/') || is_other_file)
            };
            let names = store.names_in(&path.beside(&folder)).into_iter().filter(is_offered);
            (names.map(|name| Completion::new(name, TokenKind::Schedule, "", replaces)).collect(), replaces)
        }
        ImportSpot::Name { path: written, listed, replaces } => {
            let other = store.document(&path.beside(&written)).ok()?;
            let symbols = other.symbols().into_iter().filter(|symbol| {
                matches!(symbol.kind, TokenKind::Alias | TokenKind::Param)
                    && !listed.contains(&symbol.name)
                    && other.exported_at(&symbol.name) == Some(symbol.name_span)
            });
            (
                symbols
                    .map(|symbol| Completion::new(symbol.name, symbol.kind, symbol.detail, replaces))
                    .collect(),
                replaces,
            )
        }
    };
    Some(Completion::listed(all, &document.text().byte_slice(replaces.range()).to_string()))
}
