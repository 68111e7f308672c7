//! The files on disk that documents need, for the server and the command line. Each is read again only once its time or
//! size has changed.

use std::fs;
use std::io::ErrorKind;
use std::sync::Arc;
use std::time::SystemTime;

use dashmap::DashMap;
use itertools::Itertools;
use ropey::Rope;

use crate::ide::link::FileStore;
use crate::ide::{self, Document, FileKind, MAX_FILE_BYTES};
use crate::text::{FilePath, TextEdit};

/// The most names of one folder that completion looks at.
const MAX_LISTED: usize = 10_000;

#[derive(Default)]
pub(crate) struct SavedFiles(DashMap<FilePath, Saved>);

#[derive(Clone)]
struct Saved {
    time_and_size: (Option<SystemTime>, u64),
    text: Rope,
    /// Made when it is first asked for, which for a C++ header is never.
    document: Option<Document>,
}

impl SavedFiles {
    pub(super) fn retain(&self, is_needed: impl Fn(&FilePath) -> bool) {
        self.0.retain(|path, _| is_needed(path));
    }

    fn current(&self, path: &FilePath) -> Result<Saved, String> {
        let reason = |error: std::io::Error| match error.kind() {
            ErrorKind::NotFound | ErrorKind::NotADirectory => "it does not exist".to_owned(),
            ErrorKind::InvalidData => "it is not UTF-8".to_owned(),
            kind => format!("it cannot be read: {kind}"),
        };
        let metadata = fs::metadata(path.as_path()).map_err(reason)?;
        if !metadata.is_file() {
            return Err("it is not a regular file".into());
        }
        if metadata.len() > MAX_FILE_BYTES as u64 {
            return Err(format!("it is larger than {} MiB", MAX_FILE_BYTES >> 20));
        }
        let time_and_size = (metadata.modified().ok(), metadata.len());
        let known = self.0.get(path).map(|saved| saved.clone());
        if let Some(saved) = known.as_ref().filter(|saved| saved.time_and_size == time_and_size) {
            return Ok(saved.clone());
        }
        let text = fs::read_to_string(path.as_path()).map_err(reason)?;
        let text = text.strip_prefix('\u{feff}').unwrap_or(&text);
        // As an edit, so that the importers of the names that it leaves alone keep their answers.
        let edited = |old: Document| old.edited(&TextEdit::between(&old.text().to_string(), text));
        let document = known.and_then(|saved| saved.document).map(edited);
        let saved = Saved { time_and_size, text: Rope::from_str(text), document };
        self.0.insert(path.clone(), saved.clone());
        Ok(saved)
    }
}

impl FileStore for SavedFiles {
    fn text(&self, path: &FilePath) -> Result<Rope, String> {
        Ok(self.current(path)?.text)
    }

    fn document(&self, path: &FilePath) -> Result<Document, String> {
        let kind = FileKind::of_path(path.as_path()).ok_or("it is neither a .affine nor a .mlir file")?;
        let saved = self.current(path)?;
        Ok(saved.document.clone().unwrap_or_else(|| {
            let document = ide::open(kind, &saved.text.to_string());
            self.0.insert(path.clone(), Saved { document: Some(document.clone()), ..saved });
            document
        }))
    }

    fn names_in(&self, folder: &FilePath) -> Vec<String> {
        let name = |found: fs::DirEntry| {
            Some(found.file_name().into_string().ok()? + if found.path().is_dir() { "/" } else { "" })
        };
        let found = fs::read_dir(folder.as_path()).into_iter().flatten().flatten();
        found.take(MAX_LISTED).filter_map(name).sorted().collect()
    }

    fn keep(&self, path: &FilePath, given: &Document, linked: &Document) {
        if let Some(mut saved) = self.0.get_mut(path)
            && let Some(document) = saved.document.as_mut().filter(|held| Arc::ptr_eq(held, given))
        {
            *document = linked.clone();
        }
    }
}
