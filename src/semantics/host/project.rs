//! A file with the headers or modules that it names, all parsed before anything runs.
//!
//! `#include "lib/taps.h"` is looked for beside the including file, in the folders of `-I`, and from each folder above the
//! file. It is read only if it lies in the file's own folder, the workspace or a folder of `-I`. A `lib/taps.cpp` beside
//! it is read too, since that is where its functions are.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use super::options::{HostOptions, Requests, warning};
use super::target::{DEFAULT_TARGET, HalideTarget};
use crate::semantics::diagnostic::{Code, Diagnostic};
use crate::semantics::halide::Given;
use crate::syntax::host::tree::{HostLanguage, Identifier, Include, Module};
use crate::syntax::host::{MAX_HOST_BYTES, parse, parse_pasted};
use crate::text::{FilePath, FileText, Span};

const MAX_FILES: usize = 64;
/// How many folders above a file may be the root that its includes count from.
const MAX_FOLDERS_UP: usize = 4;

#[derive(Clone)]
pub(crate) struct Project {
    pub(crate) language: HostLanguage,
    /// The file itself comes first.
    pub(crate) files: Vec<SourceFile>,
    pub(super) target: HalideTarget,
    pub(crate) target_name: String,
    pub(super) params: BTreeMap<String, String>,
    pub(super) requests: Requests,
    /// The headers that were not found, each at the include of the file itself that leads to it.
    pub(super) missing: Vec<Identifier>,
    pub(super) mistakes: Vec<Diagnostic>,
    /// For the C++ in a `.affine` file.
    pub(super) given: Option<Arc<Given>>,
}

#[derive(Clone)]
pub(crate) struct SourceFile {
    pub(crate) text: Arc<str>,
    pub(crate) module: Arc<Module>,
    /// `None` for the file itself.
    pub(crate) origin: Option<FileText>,
    pub(super) name: Option<String>,
    /// For each of the module's includes, the files that it brings in.
    pub(super) includes: Vec<Vec<usize>>,
}

impl SourceFile {
    pub(crate) fn parsed(language: HostLanguage, text: Arc<str>) -> Option<SourceFile> {
        Some(SourceFile::new(parse(language, &text)?, text))
    }

    pub(crate) fn pasted(text: Arc<str>) -> Option<SourceFile> {
        Some(SourceFile::new(parse_pasted(&text)?, text))
    }

    fn new(module: Module, text: Arc<str>) -> SourceFile {
        SourceFile { text, module: Arc::new(module), origin: None, name: None, includes: Vec::new() }
    }
}

impl Project {
    /// The file alone. [`Project::load_includes`] adds the others.
    pub(crate) fn new(language: HostLanguage, own: SourceFile, options: &HostOptions) -> Project {
        let mut requests = Requests::read(&own.text, &own.module.comments);
        let mut mistakes = std::mem::take(&mut requests.mistakes);
        let given = Some(options.target.clone()).filter(|target| !target.is_empty());
        let mut target_name = given.or(requests.target.clone()).unwrap_or_else(|| "host".to_owned());
        let target = HalideTarget::parse(&target_name).unwrap_or_else(|message| {
            mistakes.push(warning(
                Code::UndefinedName,
                Span::default(),
                format!("in the settings, {message}"),
            ));
            target_name = "host".to_owned();
            HalideTarget::parse(&target_name).unwrap_or_default()
        });
        let target_name = if target_name == "host" { DEFAULT_TARGET.to_owned() } else { target_name };
        let asked = requests.params.iter().map(|(name, value, _)| (name.clone(), value.clone()));
        let params = asked.chain(options.params.clone()).collect();
        Project {
            language,
            files: vec![own],
            target,
            target_name,
            params,
            requests,
            missing: Vec::new(),
            mistakes,
            given: None,
        }
    }

    /// `earlier` are files that need no second parse if their text is the same.
    pub(crate) fn load_includes(
        &mut self,
        own: &FilePath,
        options: &HostOptions,
        earlier: &[SourceFile],
        read: &mut dyn FnMut(&FilePath) -> Option<FileText>,
    ) {
        let given = options.include.iter().map(|folder| {
            FilePath::new(options.workspace.first().map_or(Path::new(""), |root| root).join(folder))
        });
        let mut allowed: Vec<FilePath> = given.collect();
        let searched: Vec<FilePath> = allowed
            .iter()
            .cloned()
            .chain(self.requests.include.iter().map(|folder| own.beside(folder)))
            .collect();
        allowed.extend(options.workspace.iter().map(FilePath::new).chain([own.beside("")]));
        let is_allowed =
            |path: &FilePath| allowed.iter().any(|folder| is_within(path.as_path(), folder.as_path()));
        let mut entrances = vec![None];
        let (mut next, is_cpp) = (0, self.language == HostLanguage::Cpp);
        while let Some(file) = self.files.get(next).cloned() {
            let from = file.origin.as_ref().map_or(own, |origin| &origin.path);
            for Include { path: include, is_system } in &file.module.includes {
                let above = (1..=MAX_FOLDERS_UP)
                    .map(|up| own.beside(&format!("{}{}", "../".repeat(up), include.text)));
                let in_searched =
                    searched.iter().map(|folder| FilePath::new(folder.as_path().join(&*include.text)));
                let places = Some(from.beside(&include.text))
                    .filter(|_| !is_system)
                    .into_iter()
                    .chain(in_searched)
                    .chain(above.filter(|_| is_cpp && !is_system));
                let is_library = is_halides_own(&include.text);
                let mut places = places.filter(|path| !is_library && is_allowed(path));
                let header = places.find_map(|path| Some((self.load(&path, own, earlier, read)?, path)));
                let entrance = entrances[next].unwrap_or(include.span);
                let source = header.as_ref().filter(|_| is_cpp).and_then(|(_, path)| {
                    ["cpp", "cc"].into_iter().find_map(|extension| {
                        self.load(
                            &FilePath::new(path.as_path().with_extension(extension)),
                            own,
                            earlier,
                            read,
                        )
                    })
                });
                if header.is_none() && !is_library && !is_system && is_cpp {
                    self.missing.push(Identifier { text: include.text.clone(), span: entrance });
                }
                self.files[next]
                    .includes
                    .push(header.map(|(file, _)| file).into_iter().chain(source).collect());
                entrances.resize(self.files.len(), Some(entrance));
            }
            next += 1;
        }
    }

    fn load(
        &mut self,
        path: &FilePath,
        own: &FilePath,
        earlier: &[SourceFile],
        read: &mut dyn FnMut(&FilePath) -> Option<FileText>,
    ) -> Option<usize> {
        let is_it = |file: &SourceFile| file.origin.as_ref().map_or(own, |origin| &origin.path) == path;
        if let Some(known) = self.files.iter().position(is_it) {
            return Some(known);
        }
        let origin = Some(path)
            .filter(|_| self.files.len() < MAX_FILES)
            .and_then(read)
            .filter(|own| own.text.len_bytes() <= MAX_HOST_BYTES)?;
        let same = earlier.iter().find(|file| file.origin.as_ref() == Some(&origin)).cloned();
        let file = same.or_else(|| SourceFile::parsed(self.language, origin.text.to_string().into()))?;
        let name = path.as_path().file_name().map(|name| name.display().to_string());
        self.files.push(SourceFile { origin: Some(origin), name, includes: Vec::new(), ..file });
        Some(self.files.len() - 1)
    }
}

/// The interpreter knows Halide itself, and its tools have no bearing on a pipeline.
fn is_halides_own(include: &str) -> bool {
    let name = include.rsplit('/').next().unwrap_or_default();
    let tools = [
        "halide_image",
        "halide_benchmark",
        "halide_trace_config",
        "halide_malloc_trace",
        "halide_thread_pool",
        "halide_test_dirs",
    ];
    name == "halide.py"
        || (name.starts_with("Halide") && name.ends_with(".h"))
        || tools.iter().any(|tool| name.starts_with(tool))
}

fn is_within(path: &Path, folder: &Path) -> bool {
    path.strip_prefix(folder).is_ok_and(|rest| rest.is_relative() && !rest.starts_with(".."))
}
