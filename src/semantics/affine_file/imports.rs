//! Takes what another file exports into this file's names.
//!
//! An unknown size is known by its name, but two files' params of one name are different params. So each one that comes in
//! gets a *local name*. If `lib/tiles.affine` has `param W` and `#row` uses it, then after `import #row` it is `tiles::W`,
//! and after `import #row, W` it is `W`. It has one local name however many routes it comes by.

use std::sync::Arc;

use itertools::Itertools;

use super::export::{Export, Exported, Imports, ParamHome};
use super::value::Value;
use crate::affine::{self, Constraint, Expr, Map, Param, Range, params_in};
use crate::gpu::cute::{CuteLayout, Mode};
use crate::semantics::diagnostic::{Code, Diagnostic};
use crate::syntax::affine_file::{Name, Statement, Unit};
use crate::text::{FilePath, shortened};

/// The local name of each unknown size that is declared in another file.
#[derive(Default)]
pub(super) struct ForeignParams(Vec<(Param, ParamHome)>);

/// What stands behind an imported name.
#[derive(Clone, PartialEq)]
pub(crate) struct Imported {
    /// `None` if the import is broken.
    pub(crate) export: Option<Arc<Export>>,
    /// The local name of each of the export's params.
    local: Vec<Param>,
}

fn renamed(param: &Param, name: String) -> Param {
    if param.is_size() { Param::new(name) } else { Param::signed(name) }
}

fn home_in(file: &FilePath, (param, home): &(Param, Option<ParamHome>)) -> ParamHome {
    home.clone().unwrap_or_else(|| ParamHome { file: file.clone(), name: param.name().to_owned() })
}

impl ForeignParams {
    /// Starts with the params that the file imports by name, wherever it does.
    pub(super) fn new(units: &[Arc<Unit>], imports: &Imports) -> ForeignParams {
        let mut named = ForeignParams::default();
        for unit in units {
            let Statement::Import { names, path } = unit.statement() else { continue };
            let Some(Ok(file)) = imports.get(path.text) else { continue };
            for name in names.map(|declarator| declarator.name.text) {
                let own = file.names.get(name).into_iter().flatten().flat_map(|export| &export.params);
                let unknown = own.filter(|(param, _)| param.name() == name);
                let unknown = unknown.map(|known| (known.0.clone(), home_in(&file.path, known))).next();
                named.0.extend(unknown.filter(|(param, _)| named.home_of(param).is_none()));
            }
        }
        named
    }

    pub(super) fn home_of(&self, local: &Param) -> Option<&ParamHome> {
        self.0.iter().find(|(param, _)| param == local).map(|(_, home)| home)
    }

    fn local_name(&mut self, param: &Param, home: ParamHome) -> Param {
        if let Some((local, _)) = self.0.iter().find(|(_, known)| *known == home) {
            return local.clone();
        }
        let stem = home.file.as_path().file_stem().unwrap_or_default().to_string_lossy();
        let stem = stem.replace(|letter: char| !letter.is_alphanumeric(), "_");
        let stems = std::iter::once(stem.clone()).chain((2..).map(|number| format!("{stem}{number}")));
        let mut names = stems.map(|stem| renamed(param, format!("{stem}::{}", home.name)));
        let local = names.find(|name| self.home_of(name).is_none()).unwrap_or_else(|| param.clone());
        self.0.push((local.clone(), home));
        local
    }

    /// Looks one name of an `import` up. A file that cannot be had is the statement's mistake, and not the name's.
    pub(super) fn import(
        &mut self,
        name: Name<'_>,
        path: &str,
        imports: &Imports,
    ) -> (Imported, Option<Diagnostic>) {
        let file = imports.get(path).and_then(|file| file.as_ref().ok());
        let Some((file, Ok(export))) = file.and_then(|file| Some((file, file.names.get(name.text)?))) else {
            let reason = file.and_then(|file| file.names.get(name.text)?.as_ref().err());
            return (
                Imported { export: None, local: Vec::new() },
                reason.map(|reason| bad_name(name, reason)),
            );
        };
        let local =
            export.params.iter().map(|known| self.local_name(&known.0, home_in(&file.path, known))).collect();
        (Imported { export: Some(export.clone()), local }, None)
    }
}

pub(super) fn bad_name(name: Name<'_>, reason: &str) -> Diagnostic {
    Diagnostic::new(Code::BadImport, name.span, format!("cannot import `{}`: {reason}", name.text))
}

pub(super) fn bad_file(path: Name<'_>, imports: &Imports) -> Option<Diagnostic> {
    let reason = match imports.get(path.text) {
        Some(file) => file.as_ref().err()?,
        None => "a path counts from this file's folder, so save this file first",
    };
    let message = format!("cannot import from `{}`: {reason}", shortened(path.text, 200));
    Some(Diagnostic::new(Code::BadImport, path.span, message))
}

impl Imported {
    pub(super) fn local_params(&self) -> &[Param] {
        &self.local
    }

    /// The value of a param or of a `.mlir` file's alias, which takes no evaluation.
    pub(super) fn known_value(&self) -> Option<Value> {
        match &self.export.as_ref()?.value {
            Exported::Param(size) => Some(self.localized(&Value::Expr(size.clone()))),
            Exported::Literal(value) => Some(value.clone()),
            Exported::Definition { .. } => None,
        }
    }

    pub(super) fn assumptions(&self) -> Vec<Constraint> {
        let all = self.export.iter().flat_map(|export| &export.assumptions);
        all.filter_map(|one| one.rewritten(|expr| self.localized_expr(expr)).ok()).collect()
    }

    fn localized_expr(&self, expr: &Expr) -> affine::Result<Expr> {
        let theirs = self.export.as_ref().map_or(&[][..], |export| &export.params);
        let local = |param: &Param| self.local.get(theirs.iter().position(|(known, _)| known == param)?);
        if let Some(stray) = params_in([expr]).iter().find(|param| local(param).is_none()) {
            let message = format!("it depends on `{}` of another file, which is no param", stray.name());
            return Err(affine::Error::Precondition { argument: None, message });
        }
        expr.rewrite(&mut |part| {
            if let Expr::Param(param) = part { local(param).cloned().map(Expr::Param) } else { None }
        })
    }

    /// A value of the exporting file, with the local names of its params.
    pub(super) fn localized(&self, value: &Value) -> Value {
        let expr = |expr: &Expr| self.localized_expr(expr);
        let map = |map: &Map| map.rewritten(map.space().clone(), expr);
        let end = |end: &Option<Expr>| end.as_ref().map(expr).transpose();
        let localized = match value {
            Value::Expr(own) => expr(own).map(Value::Expr),
            Value::Condition(all) => all
                .iter()
                .map(|one| one.rewritten(expr))
                .try_collect()
                .map(|all: Vec<_>| Value::Condition(all.into())),
            Value::List(list) => Ok(list.items.iter().map(|item| self.localized(item)).collect_vec().into()),
            Value::Range(range) => {
                end(&range.start).and_then(|start| Ok(Range { start, end: end(&range.end)? }.into()))
            }
            Value::Map(own) if !own.exprs().any(Expr::has_params) => Ok(value.clone()),
            Value::Map(own) => map(own).map(Value::from),
            Value::Set(set) => map(&Map::of_domain((**set).clone())).map(|map| map.domain().clone().into()),
            Value::Object(object) => Ok(Value::unknown(format!("{} cannot be imported", object.noun()))),
            Value::Layout(own) => {
                let mode = own
                    .layout
                    .mode
                    .replace_leaves(&mut |leaf| Ok(Mode::leaf(expr(&leaf.size)?, expr(&leaf.stride)?)));
                let swizzle = own
                    .layout
                    .swizzle
                    .as_ref()
                    .map(|(swizzle, offset)| expr(offset).map(|offset| (*swizzle, offset)));
                mode.and_then(|mode| Value::layout(CuteLayout { swizzle: swizzle.transpose()?, mode }))
            }
            Value::Encoding(_) | Value::Bool(_) | Value::Unknown(_) | Value::None | Value::Blank => {
                Ok(value.clone())
            }
        };
        localized.unwrap_or_else(Value::unknown)
    }
}
