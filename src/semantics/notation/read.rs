//! From a text in another notation to its map or set.

use itertools::Itertools;

use super::integers::{is_cuda_index, is_cuda_size};
use super::relation;
use super::terms::TermScope;
use crate::affine::{Constraint, Expr, Map, Set, Space};
use crate::semantics::diagnostic::Code;
use crate::semantics::literal::{MapOrSet, Stop, at};
use crate::syntax::notation::{Formula, Misread, Notation, Word, parse};
use crate::text::Span;

/// The value of a name, if it is a param.
pub(crate) type Params<'a> = &'a dyn Fn(Word<'_>) -> Result<Option<Expr>, Stop>;

/// Spans count from the start of `text`.
pub(crate) fn read(notation: Notation, text: &str, params: Option<Params<'_>>) -> Result<MapOrSet, Stop> {
    let formula =
        parse(notation, text).map_err(|Misread { span, message }| Stop::new(Code::Syntax, span, message))?;
    let whole = Span::new(0, text.len());
    let (mut names, mut undeclared) = (Vec::new(), Vec::new());
    for name in formula.free_names().into_iter().unique_by(|name| name.text) {
        match params.map_or(Ok(None), |params| params(name))? {
            Some(value) => names.push((name.text, value)),
            None => undeclared.push(name),
        }
    }
    let scope = |dims: &[Word<'_>], symbols: &[Word<'_>], names| -> Result<_, Stop> {
        Ok(TermScope { notation, names, domain: domain(notation, dims, symbols, whole)?, steps: 0.into() })
    };
    let (dims, symbols, results, ranges) = match &formula {
        Formula::Isl { inputs, outputs, condition, .. } => {
            names.extend(undeclared.iter().enumerate().map(|(at, name)| (name.text, Expr::symbol(at))));
            let relation =
                relation::IslTerms { inputs, outputs: outputs.as_deref(), condition: condition.as_ref() };
            return relation::read(scope(&[], &undeclared, names)?, relation, whole);
        }
        Formula::Code { inputs: Some((dims, symbols)), results } => {
            (dims.clone(), symbols.clone(), results, &[][..])
        }
        // Only as a symbol can `blockDim.x` multiply `blockIdx.x`.
        Formula::Code { inputs: None, results } => {
            let (symbols, dims) = undeclared.into_iter().partition(|name| is_cuda_size(name.text));
            (dims, symbols, results, &[][..])
        }
        Formula::Xla { dims, symbols, results, ranges } => {
            (dims.clone(), symbols.clone(), results, &ranges[..])
        }
    };
    let mut scope = scope(&dims, &symbols, names)?;
    let space = scope.domain.space().clone();
    scope
        .names
        .extend(dims.iter().chain(&symbols).enumerate().map(|(at, name)| (name.text, space.input(at))));
    let results = results.iter().map(|result| scope.expr(result)).try_collect()?;
    let mut constraints = scope.domain.constraints().to_vec();
    for [term, first, last] in ranges {
        let (value, first, last) = (scope.expr(term)?, scope.expr(first)?, scope.expr(last)?);
        let bounds = if first == last && matches!(value, Expr::Binary(_)) {
            vec![Constraint::equal(&value, first)]
        } else {
            vec![Constraint::at_least(&value, first), Constraint::at_most(&value, last)]
        };
        for constraint in bounds {
            constraints.push(constraint.map_err(at(term.span))?);
        }
    }
    Set::new(space, constraints)
        .and_then(|domain| Map::on_domain(domain, results))
        .map(MapOrSet::Map)
        .map_err(at(whole))
}

/// The inputs, with what CUDA says of its own.
fn domain(notation: Notation, dims: &[Word<'_>], symbols: &[Word<'_>], whole: Span) -> Result<Set, Stop> {
    if let Some(twice) = dims.iter().chain(symbols).duplicates_by(|name| name.text).next() {
        return Err(Stop::new(
            Code::DuplicateName,
            twice.span,
            format!("`{}` is declared twice", twice.text),
        ));
    }
    let [dim_names, symbol_names] =
        [dims, symbols].map(|names| names.iter().map(|name| relation::writable(name.text)).collect_vec());
    let space = Space::named(&dim_names, &symbol_names).map_err(at(whole))?;
    let unsigned = dims
        .iter()
        .chain(symbols)
        .enumerate()
        .filter(|(_, name)| notation == Notation::C && is_cuda_index(name.text));
    let least =
        unsigned.map(|(at, name)| Constraint::at_least(&space.input(at), i64::from(is_cuda_size(name.text))));
    least.try_collect().and_then(|least| Set::new(space.clone(), least)).map_err(at(whole))
}
