//! Lowers C++. The preprocessor is not run: `#if` becomes an `if`, and a `#define` a function that its uses call.

mod ambiguity;
mod conditionals;
mod declarations;
mod lowering;
mod statements;
mod terms;

use lowering::Cpp;

use super::source::{ParsedText, parts, without_lone_returns};
use super::tree::{Identifier, Module, Step, StepKind, Term, TermKind};
use crate::text::Span;

/// Halide's macro, and a part of the name of one that a project has wrapped around it, which starts its line.
const REGISTRATIONS: [&str; 2] = ["HALIDE_REGISTER_GENERATOR", "_REGISTER_"];

/// Macros that stand before a declaration, where the grammar expects no name.
const ATTRIBUTES: [&str; 6] = [
    "HALIDE_ALWAYS_INLINE",
    "HALIDE_NEVER_INLINE",
    "HALIDE_NO_USER_CODE_INLINE",
    "HALIDE_EXPORT_SYMBOL",
    "HALIDE_MUST_USE_RESULT",
    "HALIDE_FUNCTION_ATTRS",
];

/// `is_pasted` says that statements may stand outside any function.
pub(super) fn parse(text: &str, is_pasted: bool) -> Option<Module> {
    let mut plain = without_lone_returns(text);
    conditionals::decide_awkward_groups(&mut plain);
    let registrations = REGISTRATIONS.map(|name| blank_macros(&mut plain, name, true));
    let externs = ["HalideExtern_", "HalidePureExtern_"].map(|name| blank_macros(&mut plain, name, true));
    ATTRIBUTES.iter().for_each(|name| _ = blank_macros(&mut plain, name, false));
    let tree = ambiguity::parsed_cpp(&plain)?;
    let cpp = Cpp(ParsedText::new(&plain));
    let type_and_name = |arguments: Span| {
        let (ty, name) = first_two(&text[arguments.range()])?;
        let span = Span::new(0, ty.len()).shifted(arguments.start as usize);
        Some((cpp.type_in_text(ty, span.start)?, Identifier { text: name.trim().into(), span }))
    };
    let declaration = |(ty, name): (Term, Identifier)| {
        let span = name.span;
        let kind = TermKind::Generic(Box::new(Term::named("<extern>", span)), vec![ty]);
        Step { kind: StepKind::Alias(name, Term { kind, span }), span }
    };
    let mut body: Vec<Step> =
        externs.into_iter().flatten().filter_map(type_and_name).map(declaration).collect();
    body.extend(cpp.steps(parts(tree.root_node()), is_pasted));
    let registrations = registrations.into_iter().flatten().filter_map(type_and_name).collect();
    Some(Module { registrations, is_pasted, ..cpp.0.into_module(tree.root_node(), body) })
}

/// Overwrites with spaces the macros whose names have that part, since they are no C++. Gives the arguments of each.
fn blank_macros(text: &mut String, prefix: &str, has_arguments: bool) -> Vec<Span> {
    let (mut arguments, mut from) = (Vec::new(), 0);
    while let Some(start) = text[from..].find(prefix).map(|at| from + at) {
        let name =
            text[start..].split(|c: char| !c.is_ascii_alphanumeric() && c != '_').next().unwrap_or_default();
        from = start + name.len();
        // A macro's own definition, or a comment, is left alone.
        let before = &text[text.ceil_char_boundary(start.saturating_sub(200))..start];
        let line = before.rsplit('\n').next().unwrap_or_default();
        let stem = line.len() - line.trim_end_matches(|c: char| c.is_ascii_uppercase()).len();
        if line.contains("//") || line.contains('#') || (prefix.starts_with('_') && stem < line.len()) {
            continue;
        }
        let start = start - stem;
        if has_arguments {
            let Some((open, close)) = brackets(&text[from..]) else { continue };
            // An alias gives a registered generator other parameters, and names no type.
            arguments.extend((!name.ends_with("_ALIAS")).then(|| Span::new(from + open + 1, from + close)));
            from += close + 1;
        }
        text.replace_range(start..from, &" ".repeat(from - start));
    }
    arguments
}

/// Where the round bracket that the text starts with opens and closes.
fn brackets(text: &str) -> Option<(usize, usize)> {
    const REACH: usize = 2000;
    let open = text.len() - text.trim_start().strip_prefix('(')?.len() - 1;
    let mut depth = 0;
    let length = text.bytes().skip(open).take(REACH).position(|byte| {
        depth += i32::from(byte == b'(') - i32::from(byte == b')');
        depth == 0
    })?;
    Some((open, open + length))
}

/// `Blur<float, 2>` and ` blur`, of `Blur<float, 2>, blur`.
fn first_two(arguments: &str) -> Option<(&str, &str)> {
    let after_type = arguments.rfind('>').unwrap_or(0);
    let comma = after_type + arguments[after_type..].find(',')?;
    Some((&arguments[..comma], arguments[comma + 1..].split(',').next()?))
}
