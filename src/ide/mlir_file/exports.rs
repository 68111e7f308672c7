//! The map and set aliases that a `.affine` file can import.

use itertools::Itertools;

use crate::semantics::affine_file::Export;
use crate::semantics::literal::read_mlir;
use crate::semantics::mlir_file::Ir;
use crate::text::Span;

/// The number of the one alias of that name. Parts of a file between `// -----` lines can each have their own.
fn only_alias(ir: &Ir, name: &str) -> Result<usize, String> {
    let aliases = ir.file.aliases();
    match aliases.named(name, 0..aliases.len()).at_most_one() {
        Ok(Some((number, alias))) if alias.is_literal => Ok(number),
        Ok(Some(_)) => Err("it is no `affine_map` or `affine_set`".into()),
        Ok(None) => Err("that file does not define it".into()),
        Err(_) => Err("that file defines it more than once".into()),
    }
}

pub(super) fn place(ir: &Ir, name: &str) -> Option<Span> {
    Some(ir.source().alias_name(only_alias(ir, name).ok()?)?.1)
}

pub(super) fn export(ir: &Ir, name: &str) -> Result<Export, String> {
    let text = ir.file.aliases().get(only_alias(ir, name)?).map_or("", |alias| &alias.value);
    let value =
        read_mlir(text).map_err(|mistake| format!("its definition has an error: {}", mistake.message))?;
    Ok(Export::of_literal(value))
}
