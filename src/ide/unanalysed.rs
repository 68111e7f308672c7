//! A file that is too long to analyse, or whose reader has run into a bug.

use std::sync::Arc;

use ropey::Rope;

use super::language::{Document, Language};
use super::types::{Effort, Findings, Hover, InlayHint, Occurrences, PlacedMap, Request, Symbol};
use crate::semantics::diagnostic::{Code, Diagnostic, Fix};
use crate::text::{Span, TextEdit};

/// The longest file that is analysed.
pub const MAX_FILE_BYTES: usize = 128 << 20;

/// Makes the first version of one kind of file.
pub(super) type ReadFn = fn(&str) -> Document;

/// It follows edits, and is analysed after the first that leaves it within [`MAX_FILE_BYTES`].
pub(super) struct Unanalysed {
    text: Rope,
    read: ReadFn,
}

impl Unanalysed {
    pub(super) fn document(text: Rope, read: ReadFn) -> Document {
        Arc::new(Unanalysed { text, read })
    }

    fn reason(&self) -> String {
        if self.text.len_bytes() <= MAX_FILE_BYTES {
            return "affine-ls ran into a bug while reading this file; its log says where".into();
        }
        format!("the file is larger than {} MiB, so it is not analysed; split it", MAX_FILE_BYTES >> 20)
    }
}

impl Language for Unanalysed {
    fn text(&self) -> &Rope {
        &self.text
    }

    fn edited(&self, edit: &TextEdit) -> Document {
        let text = edit.applied_to(&self.text);
        if text.len_bytes() > MAX_FILE_BYTES {
            return Unanalysed::document(text, self.read);
        }
        (self.read)(&text.to_string())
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
