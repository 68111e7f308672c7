//! The target, the parameters and the folders of headers, from the command line or the settings, and from comments such
//! as `// affine-ls: target(host-cuda) param(levels=4) include(../common)`.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::target::HalideTarget;
use crate::semantics::diagnostic::{Code, Diagnostic, Severity};
use crate::text::Span;

/// How C++ and Python files are read, as clients spell it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct HostOptions {
    /// A Halide target. If it is empty, the file's comment gives one, or else it is the default.
    pub target: String,
    /// The values of generators' parameters. They win over those of a comment.
    pub params: BTreeMap<String, String>,
    /// Where quoted headers are looked for, beyond the file's own folder.
    pub include: Vec<String>,
    /// The folders of the workspace, in which a header may be read too. The server and the command line fill it in.
    #[serde(skip)]
    pub workspace: Vec<std::path::PathBuf>,
}

impl HostOptions {
    /// The error says what is wrong with the target.
    pub fn check_target(target: &str) -> Result<(), String> {
        HalideTarget::parse(target).map(drop)
    }
}

/// What a file's comments ask for, each with its place.
#[derive(Clone, Default)]
pub(super) struct Requests {
    pub(super) target: Option<String>,
    pub(super) params: Vec<(String, String, Span)>,
    pub(super) include: Vec<String>,
    pub(super) mistakes: Vec<Diagnostic>,
}

impl Requests {
    pub(super) fn read(text: &str, comments: &[Span]) -> Requests {
        let mut requests = Requests::default();
        for comment in comments {
            let words = text[comment.range()].trim_start_matches(['/', '*', '#']).trim_start();
            let mut rest = words.strip_prefix("affine-ls:").unwrap_or_default();
            while let Some((verb, (list, after))) =
                rest.split_once('(').and_then(|(verb, tail)| Some((verb, tail.split_once(')')?)))
            {
                let end = comment.range().end - after.len() - 1;
                requests.take(verb.trim_matches([' ', '\t', ',']), list, Span::new(end - list.len(), end));
                rest = after;
            }
        }
        requests
    }

    fn take(&mut self, verb: &str, list: &str, span: Span) {
        let items = || list.split(',').map(str::trim).filter(|item| !item.is_empty());
        let mistake = match verb {
            "target" => HalideTarget::parse(list.trim()).map(|_| self.target = Some(list.trim().to_owned())),
            "param" => items().try_for_each(|item| {
                let (name, value) = item.split_once('=').ok_or("a parameter is set as in `param(levels=4)`")?;
                self.params.push((name.trim().to_owned(), value.trim().to_owned(), span));
                Ok(())
            }),
            "include" => {
self.include.extend(items().map(str::to_owned));
Ok(())
}
            "allow" | "allow-file" => Ok(()),
            _ => Err("a comment can say `target(...)`, `param(...)`, `include(...)`, `allow(...)` or `allow-file(...)`".to_owned()),
        };
        self.mistakes.extend(mistake.err().map(|message| warning(Code::UndefinedName, span, message)));
    }
}

pub(super) fn warning(code: Code, span: Span, message: String) -> Diagnostic {
    Diagnostic { severity: Severity::Warning, ..Diagnostic::new(code, span, message) }
}
