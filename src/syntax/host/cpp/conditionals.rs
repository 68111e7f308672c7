//! `#if` lines that the grammar cannot take: those in the middle of a statement, or around a `case`.
//!
//! Such a group is decided here, from the `#define`s of this text alone, and the lines that it leaves out are blanked. A
//! group of whole statements is left for the interpreter, which also knows the macros of headers.

use std::ops::Range;

/// One `#if ... #endif`.
#[derive(Default)]
struct IfGroup {
    /// Each line that starts a branch, with whether its condition holds, if that is plain.
    heads: Vec<(Range<usize>, Option<bool>)>,
    is_awkward: bool,
}

pub(super) fn decide_awkward_groups(text: &mut String) {
    let (mut open, mut blanked, mut defined) =
        (Vec::<IfGroup>::new(), Vec::new(), rustc_hash::FxHashSet::default());
    let (mut end, mut is_between_statements, mut follows_head) = (0, true, false);
    for line in text.split_inclusive('\n') {
        let place = end..end + line.len();
        end = place.end;
        let code = line.split("//").next().unwrap_or_default().trim();
        let Some(directive) = code.strip_prefix('#').map(str::trim_start) else {
            if !code.is_empty() {
                let continues =
                    ["case ", "default:", "else", "} else"].iter().any(|start| code.starts_with(start));
                open.last_mut().into_iter().for_each(|group| group.is_awkward |= follows_head && continues);
                (is_between_statements, follows_head) = (code.ends_with([';', '{', '}', ':', '/']), false);
            }
            continue;
        };
        let (word, rest) =
            directive.split_at(directive.find(|c: char| !c.is_ascii_alphabetic()).unwrap_or(directive.len()));
        let holds = match (word, rest.trim()) {
            ("else", _) => Some(true),
            ("ifdef" | "ifndef", name) => Some(defined.contains(name) == (word == "ifdef")),
            (_, "0" | "1") => Some(rest.trim() == "1"),
            (_, condition) => defined_name(condition.trim_start_matches('!'))
                .map(|name| defined.contains(name) != condition.starts_with('!')),
        };
        match word {
            "define" => defined
                .extend(rest.split(|c: char| c.is_whitespace() || c == '(').find(|name| !name.is_empty())),
            "if" | "ifdef" | "ifndef" => open.push(IfGroup::default()),
            _ => {}
        }
        if let Some(group) =
            open.last_mut().filter(|_| word.starts_with("if") || matches!(word, "elif" | "else" | "endif"))
        {
            group.is_awkward |= !is_between_statements;
            group.heads.push((place, holds));
            follows_head = word != "endif";
        }
        if word == "endif" {
            blanked.extend(open.pop().and_then(left_out).into_iter().flatten());
        }
    }
    // An outer group comes after those in it, and blanks them again, so the work is bounded here.
    let mut work_left = 8 * text.len();
    for range in blanked {
        work_left = work_left.saturating_sub(range.len());
        if work_left > 0 {
            text.replace_range(range.clone(), &" ".repeat(range.len()));
        }
    }
}

/// `NAME` of `defined(NAME)`.
fn defined_name(condition: &str) -> Option<&str> {
    let name = condition.strip_prefix("defined")?.trim_matches(['(', ')', ' ']);
    name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_').then_some(name)
}

/// All of an awkward group but the branch that is taken.
fn left_out(IfGroup { heads, is_awkward }: IfGroup) -> Option<[Range<usize>; 2]> {
    let ((first, _), (last, _)) = (heads.first().filter(|_| is_awkward)?, heads.last()?);
    for pair in heads.windows(2) {
        if pair[0].1? {
            return Some([first.start..pair[0].0.end, pair[1].0.start..last.end]);
        }
    }
    Some([first.start..last.end, 0..0])
}
