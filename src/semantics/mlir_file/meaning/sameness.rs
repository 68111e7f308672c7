//! A function's text without the choices that carry no meaning: names, aliases, locations, spacing and comments.

use std::fmt::Write;

use rustc_hash::{FxHashMap, FxHashSet};

use super::module::Module;
use crate::syntax::mlir_file::{OpRef, StatementKind, Token};

/// In bytes. No shorter statement has enough tokens for the reader to skip some.
const LONG_STATEMENT: usize = 1 << 12;

/// A function, then the functions and globals that it names, directly or not.
pub(crate) fn named_ops(module: &Module, function: OpRef) -> Vec<OpRef> {
    let (mut all, mut seen, mut next) = (vec![function], FxHashSet::from_iter([function]), 0);
    while let Some(&op) = all.get(next) {
        let symbols = module.lines_of(op).flat_map(|line| line.names()).filter_map(|name| name.symbol());
        all.extend(symbols.filter_map(|symbol| module.definition(op, symbol)).filter(|op| seen.insert(*op)));
        next += 1;
    }
    all
}

/// Equal for two functions only if they and all that they name are structurally the same. `None` if some of that
/// could not be read.
pub(crate) fn spelling(module: &Module, function: OpRef) -> Option<String> {
    let body = &module.body;
    let (mut text, mut values, mut labels) = (String::new(), FxHashMap::default(), FxHashMap::default());
    let mut has_opaque_alias = false;
    for op in named_ops(module, function) {
        if module.unread_in(op).is_some() {
            return None;
        }
        // The reader leaves out the inside of a very large attribute, so a long statement counts as it is written too.
        text.extend(
            module
                .lines_of(op)
                .map(|line| line.text())
                .filter(|whole| whole.len() > LONG_STATEMENT)
                .map(str::trim_end),
        );
        for word in module.lines_of(op).flat_map(|line| body.words_of(line)) {
            let count = values.len() + labels.len();
            has_opaque_alias |= matches!(word.token, Token::Attribute | Token::Type)
                && word.is_from_alias
                && !word.text.contains('.');
            match (word.token, word.value) {
                (_, Some(value)) => write!(text, "%{} ", values.entry(value).or_insert(count)).ok()?,
                (Token::Label, _) => write!(text, "^{} ", labels.entry(word.text).or_insert(count)).ok()?,
                _ => text.extend([word.text, " "]),
            }
        }
    }
    // Aliases too large to write in, and resources, are compared all together.
    let has_resources = text.contains("dense_resource");
    for line in module
        .ir
        .file
        .pages
        .lines(module.statements.clone())
        .take_while(|_| has_opaque_alias || has_resources)
    {
        let is_resources = line.kind() == StatementKind::Blank && line.text().starts_with("{-#");
        if is_resources || (has_opaque_alias && line.kind() == StatementKind::Alias) {
            text += &line.text()[..line.span().len()];
        }
    }
    Some(text)
}
