//! All the runs of a file, and their findings as diagnostics with fixes in the file's own language.

use itertools::Itertools;

use super::entries::run_entries;
use super::options::warning;
use super::outcome::{HostPipeline, Mention, RunRecord};
use super::project::Project;
use crate::schedule::Tail;
use crate::semantics::allow::Allowances;
use crate::semantics::diagnostic::{Code, Diagnostic, Fix};
use crate::semantics::halide::{Change, Recording, Report};
use crate::semantics::spelling::closest;
use crate::solve::Solver;
use crate::syntax::host::tree::HostLanguage;
use crate::text::{Span, TextEdit};

pub(crate) struct HostAnalysis {
    pub(crate) project: Project,
    pub(crate) runs: Vec<RunRecord>,
}

impl HostAnalysis {
    pub(crate) fn new(project: Project) -> HostAnalysis {
        HostAnalysis { runs: run_entries(&project), project }
    }

    pub(crate) fn text(&self) -> &str {
        &self.project.files[0].text
    }

    /// Whether it has funcs, and nothing that they depend on was skipped or assumed.
    pub(crate) fn is_whole(&self) -> bool {
        let is_gap = |report: &Report| {
            matches!(report.diagnostic.code, Code::UnsupportedDirective | Code::Limit | Code::AssumedParam)
        };
        self.pipelines().next().is_some()
            && !self.runs.iter().any(|run| run.has_unfollowed_sizes || run.reports.iter().any(is_gap))
    }

    /// Those that Halide would lower come first.
    pub(crate) fn pipelines(&self) -> impl Iterator<Item = &HostPipeline> {
        self.runs.iter().flat_map(|run| &run.pipelines).sorted_by_key(|pipeline| !pipeline.is_closed)
    }

    /// Sorted, and with whether a larger budget could find no more. A statement that runs many times gets each code once.
    pub(crate) fn diagnostics(&self, solver: &Solver, is_full: bool) -> (Vec<Diagnostic>, bool) {
        let (mut found, mut is_final) = (self.about_options(), true);
        for run in &self.runs {
            let is_sound =
                |report: &&Report| !(run.has_assumed_types && report.diagnostic.code == Code::Type);
            found.extend(
                run.reports
                    .iter()
                    .filter(is_sound)
                    .map(|report| self.diagnostic(run, run.pipelines.last(), report)),
            );
            for pipeline in run.pipelines.iter().filter(|pipeline| pipeline.is_closed) {
                let (reports, is_complete) = pipeline.program.reports(solver, is_full);
                is_final &= is_complete;
                let is_about_sizes =
                    |code| matches!(code, Code::IllegalLoopKind | Code::MayNotCompile | Code::Requires);
                let is_wanted =
                    |report: &&Report| !(run.has_unfollowed_sizes && is_about_sizes(report.diagnostic.code));
                found.extend(
                    reports
                        .iter()
                        .filter(is_wanted)
                        .map(|report| self.diagnostic(run, Some(pipeline), report)),
                );
            }
        }
        self.apply_allowances(&mut found);
        found.sort_by_key(|diagnostic| (diagnostic.span, diagnostic.code));
        found.dedup_by(|a, b| (a.span, a.code) == (b.span, b.code));
        (found, is_final)
    }

    fn about_options(&self) -> Vec<Diagnostic> {
        let missing = self.project.missing.iter().into_group_map_by(|header| header.span).into_iter().map(|(span, headers)| {
            let names = headers.iter().map(|header| header.text.replace('`', "'")).unique().join("`, `");
            warning(Code::BadImport, span, format!("`{names}` is not in this file's folder, the workspace or a folder of `-I`, so what it defines is unknown"))
        });
        let known = || self.runs.iter().flat_map(|run| &run.params).map(String::as_str).sorted();
        let unknown =
            self.project.requests.params.iter().filter(|(name, ..)| !known().contains(&&**name)).map(
                |(name, _, span)| {
                    let advice = closest(name, known())
                        .map_or(String::new(), |meant| format!("; did you mean `{meant}`?"));
                    warning(
                        Code::UndefinedName,
                        *span,
                        format!("no generator here has the parameter `{name}`{advice}"),
                    )
                },
            );
        missing.chain(unknown).chain(self.project.mistakes.clone()).collect()
    }

    fn diagnostic(&self, run: &RunRecord, pipeline: Option<&HostPipeline>, report: &Report) -> Diagnostic {
        let mut diagnostic = report.diagnostic.clone();
        diagnostic.fixes.retain(|_| report.item == Recording::OWN_TEXT);
        diagnostic.fixes.extend(report.changes.iter().filter_map(|change| self.fix(run, pipeline?, change)));
        diagnostic.related.extend(report.related.clone().map(|(location, note)| (location.span, note)));
        diagnostic
    }

    /// The change, which is worded for a `.affine` file, as the host spells it. `None` if it has no spelling there.
    pub(crate) fn fix(&self, run: &RunRecord, pipeline: &HostPipeline, change: &Change) -> Option<Fix> {
        let (mut edits, mut title) = (Vec::new(), change.title.clone());
        for (location, text) in &change.edits {
            let span = Some(location.span).filter(|_| location.item == Recording::OWN_TEXT)?;
            let written = self.spelt(run, pipeline, text, span)?;
            if !text.is_empty() && !Tail::ALL.iter().any(|tail| text.ends_with(tail.name())) {
                title = title.replace(text.trim_matches('.'), written.trim_matches('.'));
            }
            edits.push(TextEdit::replace(span, written));
        }
        Some(Fix::on_request(title, edits))
    }

    fn spelt(&self, run: &RunRecord, pipeline: &HostPipeline, text: &str, span: Span) -> Option<String> {
        let mut spelt = String::new();
        for piece in text.split_inclusive(['(', ')', ',', ' ']) {
            let word = piece.trim_end_matches(['(', ')', ',', ' ']);
            if piece.ends_with('(') || word.is_empty() || word == "." || word.parse::<i64>().is_ok() {
                spelt += piece;
                continue;
            }
            if Tail::ALL.iter().any(|tail| tail.name() == word) {
                let is_qualified = self.text()[..span.range().start].ends_with([':', '.']);
                spelt += &format!("{}{word}", if is_qualified { String::new() } else { self.tail_prefix() });
            } else {
                spelt += self.variable_for(run, pipeline, word, span)?;
            }
            spelt += &piece[word.len()..];
        }
        Some(spelt)
    }

    /// `TailStrategy::` or `hl.TailStrategy.`, as the file's imports ask for.
    fn tail_prefix(&self) -> String {
        let text = self.text();
        match self.project.language {
            HostLanguage::Cpp if text.contains("using namespace Halide;") || text.contains("Generator<") => {
                "TailStrategy::".to_owned()
            }
            HostLanguage::Cpp => "Halide::TailStrategy::".to_owned(),
            HostLanguage::Python => {
                let alias =
                    text.split_once("import halide as ").and_then(|(_, rest)| rest.split_whitespace().next());
                let module = alias.or(text.contains("import halide").then_some("halide"));
                format!("{}TailStrategy.", module.map_or(String::new(), |module| format!("{module}.")))
            }
        }
    }

    /// How the code nearest to `span` names the func or loop. A term that stood for several things is no name for one.
    fn variable_for(&self, run: &RunRecord, pipeline: &HostPipeline, name: &str, span: Span) -> Option<&str> {
        let funcs = &pipeline.program.pipeline;
        let is_meant = |mention: &Mention| match mention {
            Mention::Buffer(buffer) => pipeline.has(*buffer) && **funcs.name(*buffer) == *name,
            Mention::Loop(own) => **own == *name,
            Mention::Builtin(_) => false,
        };
        let places = run
            .mentions
            .chunk_by(|a, b| a.0 == b.0)
            .filter_map(|all| matches!(all, [(_, only)] if is_meant(only)).then_some(all[0].0));
        self.text()
            .get(places.min_by_key(|own| (own.start > span.end, own.start.abs_diff(span.start)))?.range())
    }

    /// An `allow` comment is about the statement that it ends the line of, or else about the one that follows it.
    fn apply_allowances(&self, found: &mut Vec<Diagnostic>) {
        let text = self.text();
        for comment in &self.project.files[0].module.comments {
            let mut allowances = Allowances::default();
            let words = text[comment.range()].trim_start_matches('#');
            allowances.read(words, comment.range().end - words.len());
            let line_start = text[..comment.range().start].rfind(['\n', '\r']).map_or(0, |at| at + 1);
            let reach = match text[line_start..comment.range().start].trim() {
                "" => Span::new(line_start, statement_end(text, comment.range().end, self.project.language)),
                _ => Span::new(line_start, comment.range().end),
            };
            let is_allowed = |own: &Diagnostic| {
                allowances.in_file.contains(own.code)
                    || (allowances.here.contains(own.code) && own.span.meets(reach))
            };
            found.retain(|diagnostic| !is_allowed(diagnostic));
            found.append(&mut allowances.mistakes);
        }
    }
}

/// Where the statement after `start` ends: at a `;` in C++, and at a line end outside brackets in Python.
fn statement_end(text: &str, start: usize, language: HostLanguage) -> usize {
    let first = text.len() - text[start..].trim_start().len();
    let mut depth = 0;
    let ends = |byte: u8| {
        depth += i32::from(b"([".contains(&byte)) - i32::from(b")]".contains(&byte));
        depth <= 0
            && if language == HostLanguage::Cpp { b";{".contains(&byte) } else { b"\r\n".contains(&byte) }
    };
    text.bytes().skip(first).position(ends).map_or(text.len(), |length| first + length)
}
