//! One text of a file, with what it needs from other files. It is parsed and run when first asked.

use std::sync::{Arc, OnceLock};

use ropey::Rope;

use crate::semantics::host::{HostAnalysis, HostOptions, Project, SourceFile};
use crate::syntax::host::tree::HostLanguage;
use crate::syntax::host::uses_halide;
use crate::text::{FilePath, FileText};

pub(super) struct Version {
    pub(super) language: HostLanguage,
    pub(super) text: Rope,
    pub(super) links: Arc<HostLinks>,
    /// Versions that differ only in their links share it.
    pub(super) parse: Arc<OnceLock<Parse>>,
    analysis: OnceLock<Option<HostAnalysis>>,
}

pub(super) enum Parse {
    WithoutHalide,
    /// It is too large or too tangled.
    GivenUp,
    Done(SourceFile),
}

#[derive(Default)]
pub(super) struct HostLinks {
    pub(super) path: Option<FilePath>,
    pub(super) options: HostOptions,
    pub(super) headers: Vec<SourceFile>,
}

impl Version {
    pub(super) fn new(
        language: HostLanguage,
        text: Rope,
        links: Arc<HostLinks>,
        parse: Arc<OnceLock<Parse>>,
    ) -> Version {
        Version { language, text, links, parse, analysis: OnceLock::new() }
    }

    pub(super) fn parsed(&self) -> &Parse {
        self.parse.get_or_init(|| {
            let text = self.text.to_string();
            if !uses_halide(self.language, &text) {
                return Parse::WithoutHalide;
            }
            SourceFile::parsed(self.language, text.into()).map_or(Parse::GivenUp, Parse::Done)
        })
    }

    pub(super) fn source(&self) -> Option<&SourceFile> {
        if let Parse::Done(source) = self.parsed() { Some(source) } else { None }
    }

    /// The file with its headers, as `read` gives them.
    pub(super) fn project(
        &self,
        path: Option<&FilePath>,
        options: &HostOptions,
        read: &mut dyn FnMut(&FilePath) -> Option<FileText>,
    ) -> Option<Project> {
        let mut project = Project::new(self.language, self.source()?.clone(), options);
        project.load_includes(path.unwrap_or(&FilePath::new("")), options, &self.links.headers, read);
        Some(project)
    }

    pub(super) fn analysis(&self) -> Option<&HostAnalysis> {
        let HostLinks { path, options, headers } = &*self.links;
        let mut held = |path: &FilePath| {
            headers.iter().filter_map(|own| own.origin.as_ref()).find(|own| own.path == *path).cloned()
        };
        self.analysis
            .get_or_init(|| self.project(path.as_ref(), options, &mut held).map(HostAnalysis::new))
            .as_ref()
    }
}
