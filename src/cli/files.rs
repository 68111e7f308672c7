//! Finding, reading and replacing files.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::panic::{self, AssertUnwindSafe};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use itertools::Itertools;
use rayon::prelude::*;
use ropey::Rope;

use super::options::Language;
use super::terminal::one_line;
use crate::ide::link::link;
use crate::ide::{self, Document, Failure, FileKind, MAX_FILE_BYTES, STACK_BYTES, Settings};
use crate::server::SavedFiles;
use crate::text::FilePath;
use crate::text::Span;

const BYTE_ORDER_MARK: &str = "\u{feff}";
const MLIR_BYTECODE_MAGIC: &[u8] = b"ML\xefR";

/// A run that ends sooner than this shows no progress bar.
const PROGRESS_DELAY: Duration = Duration::from_millis(200);

/// A file's text, without its byte-order mark.
pub(super) struct Source {
    /// The path with its control characters spelled out, for messages.
    pub(super) name: String,
    /// The path as it was given, for formats that do their own escaping.
    pub(super) exact_name: String,
    pub(super) text: String,
    /// `None` for standard input.
    path: Option<PathBuf>,
    /// The byte-order mark that the file starts with, or nothing.
    mark: &'static str,
}

impl Source {
    /// Reads a file, or standard input for `-`. A file past the limit is read only far enough to show that it is.
    pub(super) fn read(path: &Path) -> Result<Source, Failure> {
        let path = Some(path).filter(|path| !is_standard_input(path));
        let exact_name = path.map_or_else(|| "<stdin>".to_owned(), |path| path.display().to_string());
        let name = one_line(&exact_name).into_owned();
        let refuse = |reason: String| Failure::Call(format!("cannot read {name}: {reason}"));
        let bytes = read_bytes(path).map_err(|error| refuse(error.to_string()))?;
        let mut text = decode(bytes).map_err(refuse)?;
        let mark = if text.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK } else { "" };
        text.drain(..mark.len());
        Ok(Source { name, exact_name, text, path: path.map(Path::to_owned), mark })
    }

    pub(super) fn kind(&self, language: Option<Language>) -> FileKind {
        match language {
            Some(Language::Affine) => FileKind::Affine,
            Some(Language::Mlir) => FileKind::Mlir,
            Some(Language::Cpp) => FileKind::Cpp,
            Some(Language::Python) => FileKind::Python,
            None => self.named_kind().unwrap_or_else(|| FileKind::of_text(&self.text)),
        }
    }

    /// Refuses a file whose name says that it is not of the kind that a command works on.
    pub(super) fn expect(self, kind: FileKind, command: &str) -> Result<Source, Failure> {
        if self.named_kind().is_some_and(|named| named != kind) {
            let (name, extension) = (&self.name, kind.name());
            return Err(Failure::Call(format!(
                "`{command}` works on .{extension} files, and {name} is not one"
            )));
        }
        self.check_whole()?;
        Ok(self)
    }

    fn check_whole(&self) -> Result<(), Failure> {
        if self.text.len() > MAX_FILE_BYTES {
            return Err(Failure::Input(format!("{} is larger than {} MiB", self.name, MAX_FILE_BYTES >> 20)));
        }
        Ok(())
    }

    fn named_kind(&self) -> Option<FileKind> {
        kind_of(self.path.as_deref()?)
    }

    pub(super) fn open(&self, kind: FileKind) -> Document {
        self.open_with(kind, &Settings::default())
    }

    pub(super) fn open_with(&self, kind: FileKind, settings: &Settings) -> Document {
        self.linked(ide::open(kind, &self.text), settings)
    }

    /// Gives a document in this file's place what it needs from other files.
    pub(super) fn linked(&self, document: Document, settings: &Settings) -> Document {
        linked(document, self.path.as_deref(), settings)
    }

    /// A line that counts from 1, without its line end. `text` is that of the opened file.
    pub(super) fn line_span(&self, text: &Rope, line: usize) -> Result<Span, Failure> {
        line.checked_sub(1).and_then(|line| Span::of_line(text, line)).ok_or_else(|| {
            let (name, lines) = (&self.name, text.len_lines());
            Failure::Call(format!("{name} has no line {line}; its lines count from 1 to {lines}"))
        })
    }

    /// Puts `text` in the file's place in one step, or on standard output if that is where the file came from.
    pub(super) fn replace(&self, text: &str) -> Result<(), Failure> {
        self.check_whole()?;
        let contents = format!("{}{text}", self.mark);
        match &self.path {
            None => Ok(io::stdout().write_all(contents.as_bytes())?),
            Some(_) if text == self.text => Ok(()),
            Some(path) => self
                .replace_file(path, &contents)
                .map_err(|error| Failure::Call(format!("cannot write {}: {error}", self.name))),
        }
    }

    fn replace_file(&self, path: &Path, contents: &str) -> io::Result<()> {
        // For a symbolic link, its target is replaced and the link is kept.
        let path = fs::canonicalize(path)?;
        let metadata = fs::metadata(&path)?;
        if !metadata.is_file() || metadata.permissions().readonly() {
            return Err(io::Error::other("it is read-only, or not a regular file"));
        }
        let mut draft = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(&path))?;
        draft.write_all(contents.as_bytes())?;
        draft.as_file().set_permissions(metadata.permissions())?;
        draft.as_file().sync_all()?;
        if fs::read(&path)?.strip_prefix(self.mark.as_bytes()) != Some(self.text.as_bytes()) {
            return Err(io::Error::other("it changed after it was read"));
        }
        draft.persist(&path)?;
        Ok(())
    }
}

/// A document without a path counts as one of the current folder.
pub(super) fn linked(document: Document, path: Option<&Path>, settings: &Settings) -> Document {
    /// A library that many of the checked files import is read once.
    static SAVED: LazyLock<SavedFiles> = LazyLock::new(SavedFiles::default);
    let path = path.unwrap_or(Path::new("<stdin>"));
    let path = FilePath::new(std::path::absolute(path).as_deref().unwrap_or(path));
    link(&document, &path, &*SAVED, settings).changed.unwrap_or(document)
}

fn kind_of(path: &Path) -> Option<FileKind> {
    FileKind::of_path(path).or_else(|| FileKind::of_host_path(path))
}

pub(super) fn is_standard_input(path: &Path) -> bool {
    path.as_os_str() == "-"
}

fn read_bytes(path: Option<&Path>) -> io::Result<Vec<u8>> {
    let most = (MAX_FILE_BYTES + BYTE_ORDER_MARK.len() + 1) as u64;
    let mut bytes = Vec::new();
    if let Some(path) = path {
        let file = File::open(path)?;
        bytes.reserve(file.metadata()?.len().min(most) as usize + 1);
        file.take(most).read_to_end(&mut bytes)?;
    } else {
        io::stdin().take(most).read_to_end(&mut bytes)?;
    }
    Ok(bytes)
}

fn decode(bytes: Vec<u8>) -> Result<String, String> {
    if bytes.starts_with(MLIR_BYTECODE_MAGIC) {
        return Err("it is MLIR bytecode; `mlir-opt` prints it as text".into());
    }
    String::from_utf8(bytes).or_else(|error| {
        let (bytes, valid) = (error.as_bytes(), error.utf8_error().valid_up_to());
        if valid >= MAX_FILE_BYTES {
            return Ok(String::from_utf8_lossy(bytes).into_owned());
        }
        let line = Rope::from_str(&String::from_utf8_lossy(&bytes[..valid])).len_lines();
        Err(format!("it is not UTF-8 (see line {line}); save it as UTF-8"))
    })
}

/// The files that `paths` name, and those of these kinds in the folders that they name, each once.
pub(super) fn find(paths: &[PathBuf], kinds: &[FileKind]) -> Vec<Result<PathBuf, Failure>> {
    let mut found = Vec::new();
    for path in paths {
        if is_standard_input(path) || !path.is_dir() {
            found.push(Ok(path.clone()));
            continue;
        }
        let walk = ignore::WalkBuilder::new(path).require_git(false).sort_by_file_name(Ord::cmp).build();
        found.extend(walk.filter_map(|entry| match entry {
            Ok(entry) => {
                let is_wanted = kind_of(entry.path()).is_some_and(|kind| kinds.contains(&kind));
                (is_wanted && entry.path().is_file()).then(|| Ok(entry.into_path()))
            }
            Err(error) => Some(Err(Failure::Call(format!("cannot read {}", one_line(&error.to_string()))))),
        }));
    }
    let (files, failures): (Vec<_>, Vec<_>) = found.into_iter().partition_result();
    let files = files.iter().map(|path| without_dot(path).to_owned()).unique();
    failures.into_iter().map(Err).chain(files.map(Ok)).collect()
}

fn without_dot(path: &Path) -> &Path {
    path.strip_prefix(".").ok().filter(|rest| !is_standard_input(rest)).unwrap_or(path)
}

/// Reads each file and does `work` on it, on every core. The results are in the order of the files.
pub(super) fn for_each<T: Send>(
    files: Vec<Result<PathBuf, Failure>>,
    work: impl Fn(Source) -> Result<T, Failure> + Sync,
) -> Result<Vec<Result<T, Failure>>, Failure> {
    let one = |file: Result<PathBuf, Failure>| {
        let path = file?;
        panic::catch_unwind(AssertUnwindSafe(|| work(Source::read(&path)?)))
            .unwrap_or_else(|_| Err(Failure::Call(format!("affine-ls ran into a bug on {path:?}"))))
    };
    if files.len() < 2 {
        return Ok(files.into_iter().map(one).collect());
    }
    let pool = rayon::ThreadPoolBuilder::new().stack_size(STACK_BYTES).build().map_err(io::Error::other)?;
    let style = ProgressStyle::with_template("{wide_bar} {pos}/{len} files").map_err(io::Error::other)?;
    let bar = ProgressBar::with_draw_target(Some(files.len() as u64), ProgressDrawTarget::stderr());
    let bar = bar.with_style(style);
    let done = AtomicU64::new(0);
    let counted = |file| {
        let result = one(file);
        let position = done.fetch_add(1, Ordering::Relaxed) + 1;
        if bar.elapsed() > PROGRESS_DELAY {
            bar.set_position(position);
        }
        result
    };
    let results = pool.install(|| files.into_par_iter().with_max_len(1).map(counted).collect());
    bar.finish_and_clear();
    Ok(results)
}
