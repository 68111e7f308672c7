//! Hovers on ops that move elements and compute nothing: insertions, copies, `pack`, `unpack`, `pad` and `concat`.

use itertools::Itertools;

use super::hover_buffers::origins_of;
use super::wording::{MAX_LISTED, show_element, simplified, where_clause};
use crate::affine::Expr;
use crate::ide::Request;
use crate::ide::markdown::{block, code};
use crate::semantics::mlir_file::{Analysis, Element, Site, relayouts, variables, views};
use crate::syntax::mlir_file::{Body, Kind, OpRef, RelayoutKind, Shaped, ValueId};

/// Indices for any element of a buffer, and the site with what bounds them.
fn any_element(
    analysis: &mut Analysis,
    buffer: ValueId,
    shape: &Shaped,
    site: &Site,
) -> Option<(Vec<Expr>, Site)> {
    let sizes = analysis.sizes(buffer, shape)?;
    let (indices, bounds) = analysis.variables.any_element(&sizes);
    Some((indices, Site { region: site.region, supposing: [&site.supposing[..], &bounds].concat() }))
}

/// The same element in the buffer behind any views.
fn in_root(analysis: &mut Analysis, buffer: ValueId, indices: Vec<Expr>, site: &Site) -> (ValueId, Element) {
    let (root, element) = views::root(analysis, buffer, indices);
    let element = views::settled(analysis, root, element);
    (root, simplified(analysis, element, site))
}

/// `to = from`, and the ranges of all leaves but the element's own `indices`.
fn assignment(
    analysis: &mut Analysis,
    sides: &[(ValueId, Element); 2],
    indices: &[Expr],
    site: &Site,
) -> Vec<String> {
    let text = sides.iter().map(|(buffer, element)| show_element(analysis, *buffer, element)).join(" = ");
    let mut leaves = variables(sides.iter().flat_map(|(_, element)| element.exprs()));
    leaves.retain(|leaf| !indices.contains(leaf));
    [block("mlir", &text)].into_iter().chain(where_clause(analysis, &leaves, site)).collect()
}

pub(super) fn insertion(
    analysis: &mut Analysis,
    op: OpRef,
    site: &Site,
    request: &Request,
) -> Option<String> {
    let reading = analysis.body.read(op);
    let (slice, source, shape) =
        (reading.slice()?, *reading.operands.first()?, reading.source_and_result().0?);
    let (indices, site) = any_element(analysis, source, &shape, site)?;
    let target = Element::At(views::sliced(analysis, &slice, &shape, &indices)?);
    let origins = origins_of(analysis, slice.buffer, &target, &site, request);
    let origins = origins.map(|text| format!("{} c{}", code(&analysis.body.name(slice.buffer)), &text[1..]));
    let sides = [(slice.buffer, target), (source, Element::At(indices.clone()))];
    Some(assignment(analysis, &sides, &indices, &site).into_iter().chain(origins).join("\n\n"))
}

pub(super) fn copy(analysis: &mut Analysis, op: OpRef, site: &Site) -> Option<String> {
    let reading = analysis.body.read(op);
    let &[source, target] = &reading.operands[..] else { return None };
    let (indices, site) = any_element(analysis, source, &reading.source_and_result().0?, site)?;
    let sides = [target, source].map(|buffer| in_root(analysis, buffer, indices.clone(), &site));
    Some(assignment(analysis, &sides, &indices, &site).join("\n\n"))
}

/// One line for each source: `%padded[d0] = %a[d0 - 1] if d0 >= 1 and d0 <= 8`.
pub(super) fn relayout(analysis: &mut Analysis, op: OpRef, site: &Site) -> Option<String> {
    let (body, result) = (analysis.body, analysis.body.results(op).next()?);
    let (indices, site) = any_element(analysis, result, &analysis.shape(result)?, site)?;
    let own = show_element(analysis, result, &Element::At(indices.clone()));
    let (padding, mut lines, mut is_partial) = (padding(body, op), Vec::new(), false);
    // Without a padding value, a `pack` or an `unpack` promises that the source has every element.
    let can_miss = padding.is_some() || body.kind(op) == Kind::Relayout(RelayoutKind::Concat);
    for taken in relayouts::taken_from(analysis, op, &indices)?.into_iter().take(MAX_LISTED) {
        let conditions = if can_miss { &taken.conditions[..] } else { &[] };
        let open = relayouts::open_conditions(analysis, op, conditions, &site.supposing);
        let element = simplified(analysis, Element::At(taken.indices), &site);
        let test = open.iter().map(|condition| analysis.variables.show_constraint(condition)).join(" and ");
        let test = if open.is_empty() { test } else { format!(" if {test}") };
        is_partial |= !open.is_empty();
        lines.push(format!("{own} = {}{test}", show_element(analysis, taken.source, &element)));
    }
    lines.extend(
        padding.filter(|_| is_partial).map(|value| format!("{own} = {} otherwise", body.name(value))),
    );
    Some(block("mlir", &lines.join("\n")))
}

fn padding(body: &Body, op: OpRef) -> Option<ValueId> {
    let reading = body.read(op);
    match body.op(op).regions.first() {
        Some(&region) => body.operands(body.block(body.region(region).blocks[0]).last?).first().copied(),
        None => reading.packing(reading.source_and_result().0?.rank())?.padding,
    }
}
