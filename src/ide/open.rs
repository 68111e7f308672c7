//! From a text to its first [`Document`].

use std::path::Path;

use ropey::Rope;

use super::language::Document;
use super::unanalysed::{MAX_FILE_BYTES, ReadFn, Unanalysed};
use super::{affine_file, mlir_file};

/// The stack for a thread that analyses files: ample for the deepest expression, in a debug build too.
pub const STACK_BYTES: usize = 32 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileKind {
    Affine,
    Mlir,
    #[cfg(feature = "host")]
    Cpp,
    #[cfg(feature = "host")]
    Python,
}

impl FileKind {
    /// Its language id in editors. That of `.affine` and `.mlir` files is also their extension.
    pub fn name(self) -> &'static str {
        match self {
            FileKind::Affine => "affine",
            FileKind::Mlir => "mlir",
            #[cfg(feature = "host")]
            FileKind::Cpp => "cpp",
            #[cfg(feature = "host")]
            FileKind::Python => "python",
        }
    }

    pub fn named(name: &str) -> Option<FileKind> {
        [FileKind::Affine, FileKind::Mlir].into_iter().find(|kind| kind.name().eq_ignore_ascii_case(name))
    }

    pub fn of_path(path: &Path) -> Option<FileKind> {
        let extension = path.extension()?.to_str()?;
        let is_tritons = ["ttir", "ttgir"].iter().any(|own| own.eq_ignore_ascii_case(extension));
        if is_tritons { Some(FileKind::Mlir) } else { FileKind::named(extension) }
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

/// C++ and Python files are opened only on request, so `named` and `of_path` leave them out.
#[cfg(feature = "host")]
impl FileKind {
    pub fn of_host_language(language_id: &str) -> Option<FileKind> {
        match language_id {
            "cpp" | "c++" | "cuda-cpp" => Some(FileKind::Cpp),
            "python" => Some(FileKind::Python),
            _ => None,
        }
    }

    pub fn of_host_path(path: &Path) -> Option<FileKind> {
        match &*path.extension()?.to_str()?.to_ascii_lowercase() {
            "cpp" | "cc" | "cxx" | "h" | "hh" | "hpp" => Some(FileKind::Cpp),
            "py" => Some(FileKind::Python),
            _ => None,
        }
    }

    pub fn is_host(self) -> bool {
        matches!(self, FileKind::Cpp | FileKind::Python)
    }
}

pub fn open(kind: FileKind, text: &str) -> Document {
    if text.len() > MAX_FILE_BYTES { open_unread(kind, text) } else { reader(kind)(text) }
}

/// The text alone, for when reading it has run into a bug. Each edit tries again.
pub fn open_unread(kind: FileKind, text: &str) -> Document {
    Unanalysed::document(Rope::from_str(text), reader(kind))
}

fn reader(kind: FileKind) -> ReadFn {
    match kind {
        FileKind::Affine => affine_file::read,
        FileKind::Mlir => mlir_file::read,
        #[cfg(feature = "host")]
        FileKind::Cpp => super::host::read_cpp,
        #[cfg(feature = "host")]
        FileKind::Python => super::host::read_python,
    }
}
