//! The paths behind the URIs of files.

use std::path::PathBuf;

use tower_lsp::lsp_types::Url;

use crate::text::FilePath;

pub(super) fn file_path(uri: &Url) -> Option<PathBuf> {
    uri.to_file_path().ok().filter(|_| uri.scheme() == "file")
}

pub(super) fn path_of(uri: &Url) -> Option<FilePath> {
    file_path(uri).map(FilePath::new)
}
