//! What a `.affine` file means.
//!
//! An [`AffineFile`] is one version of a file. Its [`Model`] resolves the names, and keeps from the version before every
//! statement whose text and dependencies are unchanged. Values are worked out only when they are asked for.

mod assertion;
mod braces;
mod divisions;
mod editing;
mod evaluate;
mod evaluator;
mod export;
mod findings;
mod globals;
mod gpu;
mod imports;
mod inquiry;
mod lints;
mod memo;
mod memos;
mod merging;
pub(crate) mod methods;
mod model;
mod names;
mod operators;
mod regrouping;
mod repeats;
mod resolve;
mod rewriting;
mod value;

use std::sync::{Arc, OnceLock};

pub(crate) use assertion::quoted;
pub use export::Export;
pub(crate) use export::{ImportedFile, Imports};
pub(crate) use findings::Wanted;
pub(crate) use globals::Binding;
pub(crate) use gpu::WarpAccess;
pub(crate) use inquiry::Inquiry;
pub(crate) use lints::RestrictedLiteral;
pub(crate) use model::Model;
use parking_lot::Mutex;
use ropey::Rope;
use rustc_hash::FxHashMap;
pub(crate) use value::Value;

use crate::syntax::affine_file::File;
use crate::text::TextEdit;

pub(crate) struct AffineFile {
    file: Arc<File>,
    imports: Arc<Imports>,
    model: OnceLock<Arc<Model>>,
    /// The model of the latest earlier version that has one, until this version's is made from it.
    base: Mutex<Option<Arc<Model>>>,
    /// What importers have asked for. Each of them asks again after each of its edits.
    exports: Mutex<FxHashMap<String, Arc<Export>>>,
}

impl AffineFile {
    pub(crate) fn new(text: &str) -> AffineFile {
        let (imports, model, base, exports) = Default::default();
        AffineFile { file: Arc::new(File::parse(text)), imports, model, base, exports }
    }

    /// The next version. `text` is what `edit` gave.
    pub(crate) fn edited(&self, edit: &TextEdit, text: &Rope) -> AffineFile {
        self.successor(Arc::new(self.file.edited(edit, text)), self.imports.clone())
    }

    /// The same text with another snapshot of its imports; `None` if that is equal to the one it has.
    pub(crate) fn with_imports(&self, imports: Arc<Imports>) -> Option<AffineFile> {
        (imports != self.imports).then(|| self.successor(self.file.clone(), imports))
    }

    fn successor(&self, file: Arc<File>, imports: Arc<Imports>) -> AffineFile {
        let earlier = self.base();
        let base = Mutex::new(self.model.get().cloned().or(earlier));
        AffineFile { file, imports, model: OnceLock::new(), base, exports: Mutex::default() }
    }

    pub(crate) fn syntax(&self) -> &File {
        &self.file
    }

    pub(crate) fn model(&self) -> &Arc<Model> {
        let new = || Arc::new(Model::new(self.file.clone(), &self.imports, self.base().as_deref()));
        let model = self.model.get_or_init(new);
        let outdated = self.base.lock().take();
        drop(outdated);
        model
    }

    pub(crate) fn export(&self, name: &str) -> Result<Arc<Export>, String> {
        if let Some(known) = self.exports.lock().get(name) {
            return Ok(known.clone());
        }
        let export = Arc::new(Export::of_name(self.model(), name)?);
        self.exports.lock().insert(name.to_owned(), export.clone());
        Ok(export)
    }

    fn base(&self) -> Option<Arc<Model>> {
        self.base.lock().clone()
    }
}
