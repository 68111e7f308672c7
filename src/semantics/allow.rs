//! Comments that silence diagnostics: `// affine-ls: allow(code, ...)` and `// affine-ls: allow-file(code, ...)`.

use std::ops::BitOr;

use super::diagnostic::{Code, Diagnostic, Severity};
use super::spelling::{closest, suggesting};
use crate::text::Span;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Codes(u64);

const _: () = assert!(Code::ALL.len() <= u64::BITS as usize);

impl Codes {
    pub(crate) fn contains(self, code: Code) -> bool {
        self.0 >> code as u32 & 1 == 1
    }
}

impl BitOr for Codes {
    type Output = Codes;

    fn bitor(self, other: Codes) -> Codes {
        Codes(self.0 | other.0)
    }
}

/// What the comments around one statement silence.
#[derive(Clone, Debug, Default)]
pub(crate) struct Allowances {
    pub(crate) here: Codes,
    pub(crate) in_file: Codes,
    /// A warning for each name that is no code.
    pub(crate) mistakes: Vec<Diagnostic>,
}

impl Allowances {
    /// Takes in a comment, with its slashes, that starts at `offset`.
    pub(crate) fn read(&mut self, comment: &str, offset: usize) {
        let request = comment.trim_start_matches(['/', '*']).trim_start().strip_prefix("affine-ls:");
        let Some((verb, rest)) = request.and_then(|request| request.split_once('(')) else { return };
        let Some((list, _)) = rest.split_once(')') else { return };
        let codes = match verb.trim() {
            "allow" => &mut self.here,
            "allow-file" => &mut self.in_file,
            _ => return,
        };
        let mut start = offset + comment.len() - rest.len();
        for item in list.split(',') {
            let (name, at) = (item.trim(), start + item.len() - item.trim_start().len());
            match Code::from_name(name) {
                Some(code) => codes.0 |= 1 << code as u32,
                None if name.is_empty() => {}
                None => self.mistakes.push(unknown_code(name, Span::new(at, at + name.len()))),
            }
            start += item.len() + 1;
        }
    }
}

fn unknown_code(name: &str, span: Span) -> Diagnostic {
    let diagnostic =
        Diagnostic::new(Code::UndefinedName, span, format!("no diagnostic has the code `{name}`"));
    let meant = closest(name, Code::ALL.iter().map(|code| code.name()));
    suggesting(Diagnostic { severity: Severity::Warning, ..diagnostic }, meant)
}
