//! Places that carry their file. A bare [`Span`] is always a place in the document that gave it.

use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use ropey::Rope;

use super::Span;

/// The name of a file, without `.` and `..` steps, so that `lib/../a.affine` and `a.affine` are one file. The disk is
/// not asked, so a symbolic link is another file than its target.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct FilePath(Arc<Path>);

impl FilePath {
    pub fn new(path: impl AsRef<Path>) -> FilePath {
        let mut plain = PathBuf::new();
        for step in path.as_ref().components() {
            match (step, plain.components().next_back()) {
                (Component::CurDir, _) | (Component::ParentDir, Some(Component::RootDir)) => {}
                (Component::ParentDir, Some(Component::Normal(_))) => _ = plain.pop(),
                _ => plain.push(step),
            }
        }
        FilePath(plain.into())
    }

    /// The file that `written` names, by a path from this file's folder.
    pub fn beside(&self, written: &str) -> FilePath {
        FilePath::new(self.0.parent().unwrap_or(Path::new("")).join(written))
    }

    pub fn as_path(&self) -> &Path {
        &self.0
    }
}

/// One version of a file's text.
#[derive(Clone, Debug, Eq)]
pub struct FileText {
    pub path: FilePath,
    pub text: Rope,
}

/// Nearly every comparison is with a clone, which takes no look at the text.
impl PartialEq for FileText {
    fn eq(&self, other: &FileText) -> bool {
        self.path == other.path && (self.text.is_instance(&other.text) || self.text == other.text)
    }
}

/// A place in another file. It keeps the text that it counts bytes of, so its line and column can be told after that
/// file has changed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FileSpan {
    pub file: FileText,
    pub span: Span,
}

#[test]
fn two_spellings_of_a_path_are_one_file() {
    let own = FilePath::new("/team/./kernels/a.affine");
    assert_eq!(own.beside("../lib/../kernels/a.affine"), own);
    assert_eq!(own.beside("../../../b.affine"), FilePath::new("/b.affine"));
    assert_eq!(FilePath::new("a.affine").beside("../../b.affine").as_path(), Path::new("../../b.affine"));
}
