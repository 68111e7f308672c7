//! Hovers on pointer, index and mask tensors: `%p[i, j] = %A + (%pid * 64 + i) * %K + j`.

use itertools::Itertools;

use crate::affine::{Constraint, Expr, Op};
use crate::ide::markdown::{block, code};
use crate::ide::mlir_file::wording::{leaf_ranges, simplest};
use crate::semantics::mlir_file::triton::{Content, Contents, ElementStep, TensorType};
use crate::semantics::mlir_file::{Analysis, Site};
use crate::syntax::mlir_file::{OpRef, TritonOp, ValueId};

/// `None` for a value of which nothing is known but its type.
pub(super) fn value(analysis: &mut Analysis, value: ValueId, site: &Site) -> Option<String> {
    let own = TensorType::of(analysis.body, value).filter(|own| !own.is_scalar_number())?;
    let mut contents = Contents::new(analysis);
    let (content, leaf) = (contents.of_typed(value, &own), contents.leaf(value, &own.shape));
    if content.exprs().iter().any(|expr| expr.contains(&leaf)) {
        return None;
    }
    Some(described(&mut contents, value, &own, &content, None, site))
}

/// The pointers of a load or store, and what its mask lets through.
pub(super) fn access(analysis: &mut Analysis, op: OpRef) -> Option<String> {
    let body = analysis.body;
    let Some(TritonOp::Global { mask }) = body.op(op).id.triton() else { return None };
    let reading = body.read(op);
    let (&pointers, own) = (reading.operands.first()?, TensorType::first_in(&reading));
    // An atomic's signature starts with its pointers, but that of an old `tt.store` has only the values.
    let own = TensorType::of(body, pointers).or(own)?;
    let announced = || match reading.segments() {
        Some(segments) => segments.get(2)?.first().copied(),
        None => reading.clause().after("mask")?.values().next(),
    };
    let mask = mask.map_or_else(announced, |position| reading.operands.get(position).copied());
    let mut contents = Contents::new(analysis);
    let content = Some(contents.of_typed(pointers, &own))
        .filter(|content| matches!(content, Content::Pointer { .. }))?;
    let mask = mask.map(|mask| contents.of_mask(mask, &own.shape));
    let mask = if let Some(Content::Mask(all)) = &mask { Some(&all[..]) } else { None };
    Some(described(&mut contents, pointers, &own, &content, mask, &body.parent_region(op).into()))
}

fn described(
    contents: &mut Contents,
    value: ValueId,
    own: &TensorType,
    content: &Content,
    mask: Option<&[Constraint]>,
    site: &Site,
) -> String {
    let leaf = contents.leaf(value, &own.shape);
    let (name, mut exprs) = (contents.analysis.variables.show(&leaf), content.exprs());
    let (meaning, order) = match content {
        Content::Integer(index) => {
            let index = simplest(contents.analysis, index.clone(), site);
            (sum(contents, String::new(), &index), None)
        }
        Content::Pointer { base, offset } => {
            let offset = simplest(contents.analysis, offset.clone(), site);
            let start = contents.analysis.variables.show(base);
            let address = if offset == Expr::Const(0) { start } else { sum(contents, start, &offset) };
            (address, contiguity(contents, own, [base, &offset], site))
        }
        Content::Mask(all) => {
            (conditions(contents, all, site).unwrap_or_else(|truth| truth.to_string()), None)
        }
    };
    let passed = mask.map(|mask| match conditions(contents, mask, site) {
        Ok(conditions) => format!("The mask lets through the elements with {}.", code(&conditions)),
        Err(true) => "The mask lets every element through.".to_owned(),
        Err(false) => "The mask lets nothing through.".to_owned(),
    });
    exprs.extend(mask.into_iter().flatten().map(|one| one.expr.clone()));
    let coordinates =
        contents.coordinates(&own.shape).into_iter().zip(&own.shape).filter(|(_, size)| **size > 1);
    let ranges = coordinates
        .map(|(own, size)| format!("{} in 0..{size}", contents.analysis.variables.show(&own)))
        .collect_vec();
    let ranges = ranges
        .into_iter()
        .chain(leaf_ranges(contents.analysis, &exprs, site))
        .unique()
        .map(|line| code(&line))
        .join(", ");
    let ranges = (!ranges.is_empty()).then(|| format!("where {ranges}"));
    let equation = block("mlir", &if meaning == name { name } else { format!("{name} = {meaning}") });
    [Some(equation), ranges, order, passed].into_iter().flatten().join("\n\n")
}

/// Adds the terms to `text` as a kernel's author writes them, with the coordinates last: `%pid * 64 + i`.
fn sum(contents: &Contents, mut text: String, expr: &Expr) -> String {
    let rank = |term: &&Expr| (term.as_const().is_some(), contents.last_coordinate(term));
    for term in expr.terms().into_iter().sorted_by_key(rank) {
        let is_negative = term
            .as_const()
            .or(term.as_op_const(Op::Mul).map(|(_, factor)| factor))
            .is_some_and(|number| number < 0);
        let negated = term.negated().ok().filter(|_| is_negative && !text.is_empty());
        text += if text.is_empty() {
            ""
        } else if negated.is_some() {
            " - "
        } else {
            " + "
        };
        let (term, shown) = (negated.as_ref().unwrap_or(term), |part| contents.analysis.variables.show(part));
        text += &match term.as_op(Op::Mul) {
            Some((inner, factor)) if inner.terms().len() > 1 && !matches!(factor, Expr::Binary(_)) => {
                format!("({}) * {}", sum(contents, String::new(), inner), shown(factor))
            }
            _ if term.terms().len() > 1 => format!("({})", sum(contents, String::new(), term)),
            _ => shown(term),
        };
    }
    text
}

/// The error is the truth value that all elements have.
fn conditions(contents: &mut Contents, mask: &[Constraint], site: &Site) -> Result<String, bool> {
    let open = contents.open_conditions(mask, site).ok_or(false)?;
    let shown = open.iter().map(|one| contents.analysis.variables.show_constraint(one)).join(" and ");
    if open.is_empty() { Err(true) } else { Ok(shown) }
}

fn contiguity(
    contents: &mut Contents,
    own: &TensorType,
    [base, offset]: [&Expr; 2],
    site: &Site,
) -> Option<String> {
    let coordinates = contents.coordinates(&own.shape);
    let along = |(dim, &size): (usize, &i64)| {
        let name = code(&contents.analysis.variables.show(&coordinates[dim]));
        let stride = if contents.reads_along(base, dim) {
            ElementStep::Unknown
        } else {
            contents.stride(offset, &own.shape, dim, site)
        };
        let held = |run: i64| match &own.placement {
            Some(placement) => {
                format!(", of which a thread holds {} side by side", placement.run_along(dim).min(run))
            }
            None => String::new(),
        };
        match stride {
            ElementStep::Even(Expr::Const(1)) => {
                format!("Along {name}, all {size} elements are contiguous{}.", held(size))
            }
            ElementStep::Even(Expr::Const(0)) => format!("Along {name}, the address stays the same."),
            ElementStep::Even(stride) => {
                format!("Along {name}, the stride is {}.", code(&contents.analysis.variables.show(&stride)))
            }
            ElementStep::Runs(run) => {
                format!("Along {name}, runs of {run} elements are contiguous{}.", held(run))
            }
            ElementStep::Unknown => format!("Along {name}, no contiguity is proved."),
        }
    };
    Some(own.shape.iter().enumerate().filter(|(_, size)| **size > 1).map(along).join(" "))
        .filter(|text| !text.is_empty())
}
