//! What a `.affine` file means.
//!
//! An [`AffineFile`] is one version of a file. Its [`Model`] resolves the names, and keeps from the version before every
//! statement whose text and dependencies are unchanged. Values are worked out only when they are asked for.

mod assertion;
mod braces;
mod divisions;
mod editing;
mod evaluate;
mod findings;
mod globals;
mod gpu;
mod inquiry;
mod lints;
mod memo;
mod memos;
mod merging;
pub(crate) mod methods;
mod model;
mod names;
mod operators;
mod repeats;
mod resolve;
mod rewriting;
mod value;

use std::sync::{Arc, OnceLock};

pub(crate) use assertion::quoted;
pub(crate) use findings::Wanted;
pub(crate) use globals::Binding;
pub(crate) use gpu::WarpAccess;
pub(crate) use inquiry::Inquiry;
pub(crate) use lints::RestrictedLiteral;
pub(crate) use model::Model;
use parking_lot::Mutex;
use ropey::Rope;
pub(crate) use value::Value;

use crate::syntax::affine_file::File;
use crate::text::TextEdit;

pub(crate) struct AffineFile {
    file: Arc<File>,
    model: OnceLock<Arc<Model>>,
    /// The model of the latest earlier version that has one, until this version's is made from it.
    base: Mutex<Option<Arc<Model>>>,
}

impl AffineFile {
    pub(crate) fn new(text: &str) -> AffineFile {
        AffineFile { file: Arc::new(File::parse(text)), model: OnceLock::new(), base: Mutex::new(None) }
    }

    /// The next version. `text` is what `edit` gave.
    pub(crate) fn edited(&self, edit: &TextEdit, text: &Rope) -> AffineFile {
        let earlier = self.base();
        let base = self.model.get().cloned().or(earlier);
        AffineFile {
            file: Arc::new(self.file.edited(edit, text)),
            model: OnceLock::new(),
            base: Mutex::new(base),
        }
    }

    pub(crate) fn syntax(&self) -> &File {
        &self.file
    }

    pub(crate) fn model(&self) -> &Model {
        let model =
            self.model.get_or_init(|| Arc::new(Model::new(self.file.clone(), self.base().as_deref())));
        let outdated = self.base.lock().take();
        drop(outdated);
        model
    }

    fn base(&self) -> Option<Arc<Model>> {
        self.base.lock().clone()
    }
}
