//! The [`Language`] of C++ and Python files.
//!
//! A half-typed line can make the parser misread all that follows it. So while an edit has added syntax errors, the
//! answers come from the last version without them, and are moved past the edit.

use std::io::Write;
use std::sync::Arc;

use ropey::Rope;

use super::version::{HostLinks, Parse, Version};
use super::{answers, pipelines};
use crate::ide::language::OtherFiles;
use crate::ide::*;
use crate::semantics::diagnostic::{Code, Diagnostic, Fix, Severity};
use crate::semantics::host::{HostAnalysis, Project, SourceFile};
use crate::solve::Solver;
use crate::syntax::host::MAX_HOST_BYTES;
use crate::syntax::host::tree::HostLanguage;
use crate::text::{FilePath, Span, TextEdit};

/// Once the edits since the last good version reach over more bytes than this, too little of its answers is left.
const MAX_HALF_TYPED: usize = 2_000;

struct HostFile {
    version: Arc<Version>,
    last_good: Option<Arc<Version>>,
}

pub(in crate::ide) fn read_cpp(text: &str) -> Document {
    read(HostLanguage::Cpp, text)
}

pub(in crate::ide) fn read_python(text: &str) -> Document {
    read(HostLanguage::Python, text)
}

/// `None` unless the text is C++ without a syntax error, and all of it that bears on a func can be followed.
pub(in crate::ide) fn read_pasted(text: &Rope) -> Option<Document> {
    let source = SourceFile::pasted(text.to_string().into()).filter(|source| source.module.errors == 0)?;
    let version =
        Version::new(HostLanguage::Cpp, text.clone(), Arc::default(), Arc::new(Parse::Done(source).into()));
    version
        .analysis()?
        .is_whole()
        .then(|| Arc::new(HostFile { version: Arc::new(version), last_good: None }) as Document)
}

fn read(language: HostLanguage, text: &str) -> Document {
    let version = Version::new(language, Rope::from_str(text), Arc::default(), Arc::default());
    Arc::new(HostFile { version: Arc::new(version), last_good: None })
}

/// The edit that leads from the analysed text to the document's, if they differ.
#[derive(Default)]
struct Drift(Option<TextEdit>);

impl Drift {
    /// `None` inside the edit.
    fn back(&self, offset: usize) -> Option<usize> {
        match &self.0 {
            Some(edit) if offset > edit.span.range().start => offset
                .checked_sub(edit.span.range().start + edit.text.len())
                .map(|after| edit.span.range().end + after),
            _ => Some(offset),
        }
    }

    /// `None` if the edit changes what lies in the span.
    fn forth(&self, span: Span) -> Option<Span> {
        match &self.0 {
            Some(edit) if span.end > edit.span.start => {
                let after = span.range().start.checked_sub(edit.span.range().end)?;
                Some(Span::new(after, after + span.len()).shifted(edit.span.range().start + edit.text.len()))
            }
            _ => Some(span),
        }
    }

    fn fix(&self, fix: Fix) -> Option<Fix> {
        let moved = |edit: TextEdit| Some(TextEdit { span: self.forth(edit.span)?, ..edit });
        Some(Fix { edits: fix.edits.into_iter().map(moved).collect::<Option<_>>()?, ..fix })
    }

    fn diagnostic(&self, own: Diagnostic) -> Option<Diagnostic> {
        Some(Diagnostic {
            span: self.forth(own.span)?,
            related: own
                .related
                .into_iter()
                .filter_map(|(span, note)| Some((self.forth(span)?, note)))
                .collect(),
            fixes: own.fixes.into_iter().filter_map(|fix| self.fix(fix)).collect(),
            ..own
        })
    }
}

impl HostFile {
    /// The last good version, if the answers are to come from it, and the edit since.
    fn stand_in(&self) -> Option<(&Arc<Version>, TextEdit)> {
        let (good, now) = (self.last_good.as_ref()?, self.version.source()?);
        let before = good.source().filter(|before| before.module.errors < now.module.errors)?;
        Some((good, TextEdit::between(&before.text, &now.text)))
            .filter(|(_, edit)| edit.span.len().max(edit.text.len()) <= MAX_HALF_TYPED)
    }

    fn analysis(&self) -> Option<(&HostAnalysis, Drift)> {
        match self.stand_in() {
            Some((good, edit)) => Some((good.analysis()?, Drift(Some(edit)))),
            None => Some((self.version.analysis()?, Drift::default())),
        }
    }

    fn analysis_for_command(&self) -> Result<&HostAnalysis, Failure> {
        self.version.analysis().ok_or_else(|| {
            Failure::Input(self.refusal().unwrap_or_else(|| "the file does not use Halide".into()))
        })
    }

    fn refusal(&self) -> Option<String> {
        let message = || {
            format!(
                "this file is not checked: it is larger than {} MiB, or has too many syntax errors",
                MAX_HOST_BYTES >> 20
            )
        };
        matches!(self.version.parsed(), Parse::GivenUp).then(message)
    }
}

fn solver(request: &Request) -> Solver {
    Solver::default().cancelled_by(request.cancel.clone())
}

impl Language for HostFile {
    fn text(&self) -> &Rope {
        &self.version.text
    }

    fn edited(&self, edit: &TextEdit) -> Document {
        let Version { language, text, links, parse, .. } = &*self.version;
        let is_good = self.last_good.is_none() || (parse.get().is_some() && self.stand_in().is_none());
        let version = Arc::new(Version::new(*language, edit.applied_to(text), links.clone(), Arc::default()));
        Arc::new(HostFile {
            version,
            last_good: if is_good { Some(self.version.clone()) } else { self.last_good.clone() },
        })
    }

    fn linked(&self, own: &FilePath, others: &mut dyn OtherFiles) -> Option<Document> {
        let (options, held) = (others.settings().halide.clone(), &self.version.links);
        // A half-typed line may hide the includes, and the last good version still needs them.
        let includer = self.stand_in().map_or(&self.version, |(good, _)| good);
        let headers =
            includer.project(Some(own), &options, &mut |path| others.text(path).ok())?.files.split_off(1);
        let has_same_headers =
            headers.iter().map(|own| &own.origin).eq(held.headers.iter().map(|own| &own.origin));
        if has_same_headers && held.options == options && held.path.as_ref() == Some(own) {
            return None;
        }
        let links = Arc::new(HostLinks { path: Some(own.clone()), options, headers });
        let relinked = |old: &Arc<Version>| {
            Arc::new(Version::new(old.language, old.text.clone(), links.clone(), old.parse.clone()))
        };
        Some(Arc::new(HostFile {
            version: relinked(&self.version),
            last_good: self.last_good.as_ref().map(relinked),
        }))
    }

    fn target(&self) -> Option<String> {
        Some(
            Project::new(self.version.language, self.version.source()?.clone(), &self.version.links.options)
                .target_name,
        )
    }

    fn diagnostics(&self, effort: Effort, request: &Request) -> Findings {
        let Some((analysis, drift)) = self.analysis() else {
            let warning = |message| Diagnostic {
                severity: Severity::Warning,
                ..Diagnostic::new(Code::Limit, Span::default(), message)
            };
            return Findings {
                diagnostics: self.refusal().map(warning).into_iter().collect(),
                omitted: Vec::new(),
                complete: true,
            };
        };
        let (found, complete) = analysis.diagnostics(&solver(request), effort == Effort::Full);
        Findings {
            diagnostics: found.into_iter().filter_map(|own| drift.diagnostic(own)).collect(),
            omitted: Vec::new(),
            complete,
        }
    }

    fn hover(&self, offset: usize, request: &Request) -> Option<Hover> {
        let (analysis, drift) = self.analysis()?;
        let (span, parts) = answers::hover(analysis, drift.back(offset)?, &solver(request))?;
        Some(Hover { span: drift.forth(span)?, markdown: parts.join("\n\n") })
    }

    fn refactorings(&self, span: Span, _: &Request) -> Vec<Fix> {
        let Some((analysis, drift)) = self.analysis() else { return Vec::new() };
        let fixes = drift.back(span.range().start).and_then(|offset| answers::refactorings(analysis, offset));
        fixes.into_iter().flatten().filter_map(|fix| drift.fix(fix)).collect()
    }

    fn inlay_hints(&self, span: Span, request: &Request) -> Vec<InlayHint> {
        let Some((analysis, drift)) = self.analysis() else { return Vec::new() };
        let is_shown = |own: Span| drift.forth(own).is_some_and(|own| own.meets(span));
        let moved = |(offset, label)| {
            Some(InlayHint { offset: drift.forth(Span::empty_at(offset))?.range().start, label })
        };
        answers::inlay_hints(analysis, is_shown, &solver(request)).into_iter().filter_map(moved).collect()
    }

    fn map_at(&self, offset: usize, _: &Request) -> Option<PlacedMap> {
        let (analysis, drift) = self.analysis()?;
        let map = answers::map_at(analysis, drift.back(offset)?)?;
        Some(PlacedMap { span: drift.forth(map.span)?, ..map })
    }

    fn stage_map(&self, name: &str) -> Result<PlacedMap, Failure> {
        pipelines::stage_map(self.analysis_for_command()?, name)
    }

    fn lowering(&self, offset: usize, form: LoweringForm, _: &Request) -> Option<View> {
        let (analysis, drift) = self.analysis()?;
        let offset = drift.back(offset).or(drift.0.map(|edit| edit.span.range().start))?;
        pipelines::view(analysis, offset, form)
    }

    fn lower(
        &self,
        schedule: Option<&str>,
        form: LoweringForm,
        out: &mut dyn Write,
        request: &Request,
    ) -> Result<(), Failure> {
        pipelines::lower(self.analysis_for_command()?, schedule, form, out, &solver(request))
    }

    fn occurrences(&self, _: usize) -> Option<Occurrences> {
        None
    }

    fn rename(&self, _: usize, _: &str) -> Result<Vec<TextEdit>, String> {
        Err("the language's own server renames in this file".into())
    }

    fn symbols(&self) -> Vec<Symbol> {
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
}
