//! Markdown in which a user's text stays text.

use itertools::Itertools;

/// A fenced block that nothing inside it can close.
pub(crate) fn block(language: &str, code: &str) -> String {
    let fence = "`".repeat((longest_backtick_run(code) + 1).max(3));
    format!("{fence}{language}\n{code}\n{fence}")
}

pub(crate) fn code(text: &str) -> String {
    let text = text.split(['\r', '\n']).filter(|line| !line.is_empty()).join(" ");
    match longest_backtick_run(&text) {
        0 => format!("`{text}`"),
        run => format!("{fence} {text} {fence}", fence = "`".repeat(run + 1)),
    }
}

/// Prose, such as a doc comment, with all markup disarmed except code between backticks.
pub(crate) fn prose(text: &str) -> String {
    text.lines().map(prose_line).join("\n")
}

fn prose_line(line: &str) -> String {
    let pieces = line.trim_start().split('`').collect_vec();
    let paired = pieces.len() % 2 == 1 && !line.contains("``");
    if !paired {
        return escaped(line.trim_start());
    }
    pieces
        .iter()
        .enumerate()
        .map(|(i, piece)| if i % 2 == 1 { code(piece) } else { escaped(piece) })
        .collect()
}

fn escaped(text: &str) -> String {
    let mut out = String::with_capacity(text.len());
    let mut previous = None;
    for c in text.chars() {
        let starts_block = previous.is_none() && "-+=".contains(c);
        // Editors make links of bare addresses.
        let starts_link = previous == Some(':') && c == '/' || c == '@' || c == '.' && out.ends_with("www");
        if "\\`*_[]<>#|~&$".contains(c) || starts_block || starts_link {
            out.push('\\');
        }
        out.push(c);
        previous = Some(c);
    }
    out
}

fn longest_backtick_run(text: &str) -> usize {
    text.split(|c| c != '`').map(str::len).max().unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_cannot_leave_its_markup() {
        assert_eq!(block("mlir", "a ``` b"), "````mlir\na ``` b\n````");
        assert_eq!(code("a`b\nc"), "`` a`b c ``");
        assert_eq!(prose("![x](y) <b> `i * 2` *"), r"!\[x\](y) \<b\> `i * 2` \*");
        assert_eq!(prose("x://a www.b.c d@e.f"), r"x:\//a www\.b.c d\@e.f");
        assert_eq!(prose("``` open"), r"\`\`\` open");
    }
}
