//! From a text to its first [`Document`].

use std::path::Path;
use std::sync::Arc;

use ropey::Rope;

use super::{
    Document, Effort, Findings, Hover, InlayHint, Language, Occurrences, PlacedMap, Request, Symbol,
};
use crate::semantics::diagnostic::{Code, Diagnostic, Fix};
use crate::text::{Span, TextEdit};

/// The longest file that is analysed.
pub const MAX_FILE_BYTES: usize = 128 << 20;

/// The stack for a thread that analyses files: ample for the deepest expression, in a debug build too.
pub const STACK_BYTES: usize = 32 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileKind {
    Affine,
    Mlir,
}

impl FileKind {
    /// Its extension, which is also its language id in editors.
    pub fn name(self) -> &'static str {
        match self {
            FileKind::Affine => "affine",
            FileKind::Mlir => "mlir",
        }
    }

    pub fn named(name: &str) -> Option<FileKind> {
        [FileKind::Affine, FileKind::Mlir].into_iter().find(|kind| kind.name().eq_ignore_ascii_case(name))
    }

    pub fn of_path(path: &Path) -> Option<FileKind> {
        FileKind::named(path.extension()?.to_str()?)
    }

    /// For a text without a name: MLIR if a line starts as only MLIR's do.
    pub fn of_text(text: &str) -> FileKind {
        const STARTS: [&str; 7] = [
            "module {",
            "module @",
            "module attributes",
            "func.func ",
            "\"builtin.module\"(",
            "\"func.func\"(",
            "^bb0",
        ];
        let is_mlir = |line: &str| {
            STARTS.iter().any(|start| line.starts_with(start))
                || (line.starts_with('%') && line.contains(" = "))
        };
        if text.split(['\r', '\n']).map(str::trim_start).any(is_mlir) {
            FileKind::Mlir
        } else {
            FileKind::Affine
        }
    }
}

pub fn open(kind: FileKind, text: &str) -> Document {
    if text.len() > MAX_FILE_BYTES {
        return Arc::new(Oversized { kind, text: Rope::from_str(text) });
    }
    match kind {
        FileKind::Affine => Arc::new(super::affine_file::ScriptDocument::new(text)),
        FileKind::Mlir => Arc::new(super::mlir_file::IrFile::new(text)),
    }
}

/// The text alone, for when reading it has run into a bug. Each edit tries again.
pub fn open_unread(kind: FileKind, text: &str) -> Document {
    Arc::new(Oversized { kind, text: Rope::from_str(text) })
}

/// A file that is not analysed. It follows edits, and is analysed once they bring it below [`MAX_FILE_BYTES`].
struct Oversized {
    kind: FileKind,
    text: Rope,
}

impl Oversized {
    fn reason(&self) -> String {
        if self.text.len_bytes() <= MAX_FILE_BYTES {
            return "affine-ls ran into a bug while reading this file; its log says where".into();
        }
        format!("the file is larger than {} MiB, so it is not analysed; split it", MAX_FILE_BYTES >> 20)
    }
}

impl Language for Oversized {
    fn text(&self) -> &Rope {
        &self.text
    }

    fn edited(&self, edit: &TextEdit) -> Document {
        let text = edit.applied_to(&self.text);
        if text.len_bytes() > MAX_FILE_BYTES {
            return Arc::new(Oversized { kind: self.kind, text });
        }
        open(self.kind, &text.to_string())
    }

    fn diagnostics(&self, _: Effort, _: &Request) -> Findings {
        let diagnostic = Diagnostic::new(Code::Limit, Span::empty_at(0), self.reason());
        Findings { diagnostics: vec![diagnostic], omitted: Vec::new(), complete: true }
    }

    fn hover(&self, _: usize, _: &Request) -> Option<Hover> {
        None
    }

    fn refactorings(&self, _: Span, _: &Request) -> Vec<Fix> {
        Vec::new()
    }

    fn occurrences(&self, _: usize) -> Option<Occurrences> {
        None
    }

    fn rename(&self, _: usize, _: &str) -> Result<Vec<TextEdit>, String> {
        Err(self.reason())
    }

    fn symbols(&self) -> Vec<Symbol> {
        Vec::new()
    }

    fn inlay_hints(&self, _: Span, _: &Request) -> Vec<InlayHint> {
        Vec::new()
    }

    fn folds(&self) -> Vec<Span> {
        Vec::new()
    }

    fn selections(&self, _: usize) -> Vec<Span> {
        Vec::new()
    }

    fn maps(&self, _: &Request) -> Vec<PlacedMap> {
        Vec::new()
    }

    fn map_at(&self, _: usize, _: &Request) -> Option<PlacedMap> {
        None
    }
}
