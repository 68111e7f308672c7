//! What one file gives to another that imports a name from it.
//!
//! An export holds its file's model, and that model holds what the file imports in turn, so the two types name each other.

use std::collections::BTreeMap;
use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::memo::ValueStamp;
use super::model::Model;
use super::value::Value;
use crate::affine::{Constraint, Expr, Param, params_in};
use crate::semantics::literal::MapOrSet;
use crate::text::FilePath;

/// A file's snapshot of all that it imports: by the path as written, the file and what it gave for each name. An error
/// is a reason that follows "cannot import ...: ".
pub(crate) type Imports = BTreeMap<String, Result<ImportedFile, String>>;

#[derive(PartialEq)]
pub(crate) struct ImportedFile {
    pub(crate) path: FilePath,
    pub(crate) names: BTreeMap<String, Result<Arc<Export>, String>>,
}

/// Two that are equal give an importer the same answers, so it need not be checked again.
#[derive(PartialEq)]
pub struct Export {
    pub(super) value: Exported,
    pub(crate) documentation: String,
    /// The unknown sizes in the value and the assumptions, as the exporting file calls them.
    pub(super) params: Vec<(Param, Option<ParamHome>)>,
    pub(super) assumptions: Vec<Constraint>,
}

/// Where an unknown size is declared, if that is in another file. It is the size's identity, whatever a file calls it.
#[derive(Clone, PartialEq)]
pub(super) struct ParamHome {
    pub(super) file: FilePath,
    pub(super) name: String,
}

#[derive(Clone)]
pub(super) enum Exported {
    Param(Expr),
    /// An alias of a `.mlir` file.
    Literal(Value),
    /// A `#name` of a `.affine` file, which is evaluated there when it is first needed.
    Definition {
        model: Arc<Model>,
        index: usize,
    },
}

impl PartialEq for Exported {
    fn eq(&self, other: &Exported) -> bool {
        let stamp = |model: &Model, index: usize| -> ValueStamp { model.memos[index].stamp };
        match (self, other) {
            (Exported::Param(a), Exported::Param(b)) => a == b,
            (Exported::Literal(a), Exported::Literal(b)) => a.to_string() == b.to_string(),
            (Exported::Definition { model: a, index: i }, Exported::Definition { model: b, index: j }) => {
                stamp(a, *i) == stamp(b, *j)
            }
            _ => false,
        }
    }
}

impl Export {
    pub(crate) fn of_literal(value: MapOrSet) -> Export {
        let (documentation, params, assumptions) = Default::default();
        Export { value: Exported::Literal(value.into()), documentation, params, assumptions }
    }

    pub(super) fn of_name(model: &Arc<Model>, name: &str) -> Result<Export, String> {
        let (index, _) = model.definition(name).ok_or("that file does not define it")?;
        let (value, used) = match model.binding(name) {
            Some(binding) if binding.imported.is_some() => {
                return Err("that file only imports it; import it from the file that defines it".into());
            }
            Some(binding) => match &binding.value {
                Some(Value::Expr(size)) => (Exported::Param(size.clone()), params_in([size])),
                Some(other) => {
                    return Err(format!(
                        "it is {}, and only a `#name` or a param can be imported",
                        other.kind()
                    ));
                }
                None => return Err("its definition has an error".into()),
            },
            None => (Exported::Definition { model: model.clone(), index }, params_behind(model, index)),
        };
        let (params, assumptions) = with_assumptions(used, model.globals.solver.assumptions());
        let home = |param: Param| {
            let home = model.globals.foreign_params.home_of(&param).cloned();
            (param, home)
        };
        let documentation = model.unit(index).documentation().unwrap_or_default();
        Ok(Export { value, documentation, params: params.into_iter().map(home).collect(), assumptions })
    }
}

/// The unknown sizes that a definition can hold, by the names that it uses and those that they use.
fn params_behind(model: &Model, index: usize) -> Vec<Param> {
    let (mut pending, mut seen) = (vec![index], FxHashSet::default());
    let (mut sizes, mut imported, mut uses_func) = (Vec::new(), Vec::new(), false);
    while let Some(at) = pending.pop() {
        let memo = &model.memos[at];
        for name in memo.uses.iter().map(|used| memo.name(used).text).filter(|name| seen.insert(*name)) {
            pending.extend(model.alias(name));
            let Some(binding) = model.binding(name) else { continue };
            imported.extend(
                binding.imported.iter().flat_map(|import| import.local_params()).cloned().map(Expr::Param),
            );
            match &binding.value {
                Some(Value::Expr(size)) => sizes.push(size),
                value => uses_func |= value.is_some(),
            }
        }
    }
    // A func's loops can depend on any param.
    for binding in model.bindings().iter().filter(|_| uses_func) {
        sizes.extend(if let Some(Value::Expr(size)) = &binding.value { Some(size) } else { None });
    }
    params_in(sizes.into_iter().chain(&imported))
}

/// The assumptions that bear on some params, and all their params. For `W`, `W == 2 * H` brings in `H`, and so `H <= 8`.
fn with_assumptions(mut params: Vec<Param>, all: &[Constraint]) -> (Vec<Param>, Vec<Constraint>) {
    let mut rest: Vec<_> = all.iter().map(|one| (one, params_in([&one.expr]))).collect();
    let (mut needed, mut next) = (Vec::new(), 0);
    while let Some(param) = params.get(next).cloned() {
        for (assumption, mentioned) in rest.extract_if(.., |(_, mentioned)| mentioned.contains(&param)) {
            needed.push(assumption.clone());
            let new: Vec<_> = mentioned.into_iter().filter(|other| !params.contains(other)).collect();
            params.extend(new);
        }
        next += 1;
    }
    (params, needed)
}
