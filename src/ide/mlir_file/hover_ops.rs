//! Hovers on ops: what an access touches, what a loop runs over, what a nest does with its operands.

use itertools::{Itertools, izip};

use super::hover_nests::nest;
use super::wording::{leaf_range, linear_offset, show_element, simplest, simplified, site_of, where_clause};
use super::{hover_buffers, hover_indices, hover_moves};
use crate::affine::{Expr, counted};
use crate::ide::Request;
use crate::ide::markdown::{block, code};
use crate::semantics::mlir_file::{Analysis, Element, Site, is_taken, lanes, views};
use crate::syntax::mlir_file::{AccessKind, Accessed, Kind, OpRef, Reading, Width};

pub(super) fn describe(analysis: &mut Analysis, op: OpRef, request: &Request) -> Option<String> {
    let body = analysis.body;
    let context = site_of(analysis, op);
    match body.kind(op) {
        Kind::Access(access) => self::access(analysis, op, access, &context, request),
        Kind::AffineFor | Kind::AffineParallel | Kind::For | Kind::Forall | Kind::Parallel | Kind::Launch => {
            loops(analysis, op)
        }
        Kind::Masking => describe(analysis, body.masked_op(op)?, request),
        Kind::LoopIndex | Kind::Processor { .. } | Kind::Assume => {
            hover_indices::index(analysis, &body.results(op).collect_vec(), &context)
        }
        Kind::AffineIf => condition(analysis, op),
        Kind::InsertSlice => hover_moves::insertion(analysis, op, &context, request),
        Kind::Relayout(_) => hover_moves::relayout(analysis, op, &context),
        Kind::Opaque if body.read(op).name() == "memref.copy" => hover_moves::copy(analysis, op, &context),
        Kind::View(_) | Kind::Allocate => {
            let result = body.occurrence_at(body.head(op).start())?;
            Some(hover_buffers::buffer(analysis, &result, request))
        }
        Kind::Structured | Kind::Opaque => nest(analysis, op),
        Kind::Apply(_)
        | Kind::Binary(_)
        | Kind::Cast(_)
        | Kind::Linearize
        | Kind::Delinearize
        | Kind::Select
        | Kind::Metadata
        | Kind::ApplyIndexing
        | Kind::Dim => {
            let results = body
                .results(op)
                .filter(|&value| analysis.expr(value) != analysis.variables.leaf(value))
                .collect_vec();
            hover_indices::index(analysis, &results, &context)
        }
        _ => None,
    }
}

fn access(
    analysis: &mut Analysis,
    op: OpRef,
    access: AccessKind,
    context: &Site,
    request: &Request,
) -> Option<String> {
    let reading = analysis.body.read(op);
    let accessed = reading.accessed(access)?;
    let composed = lanes::subscripts(analysis, &accessed)?;
    accessed.shape.as_ref().filter(|shape| shape.rank() == composed.len())?;
    let indices = analysis.simplified(&composed, context);
    let (root, element) = views::root(analysis, accessed.buffer, indices.clone());
    let position = linear_offset(analysis, root, &element, context);
    let mut text = show_element(analysis, accessed.buffer, &Element::At(indices.clone()));
    let mut shown = indices.clone();
    let origins = hover_buffers::origins_of(analysis, root, &element, context, request);
    if root != accessed.buffer {
        let element = views::settled(analysis, root, element);
        let element = simplified(analysis, element, context);
        text = format!("{text} = {}", show_element(analysis, root, &element));
        shown.extend_from_slice(element.exprs());
    }
    let mut parts = vec![block("mlir", &text)];
    parts.extend(where_clause(analysis, &shown, context));
    if let Some(position) =
        position.filter(|position| indices != std::slice::from_ref(position) && !shown.is_empty())
    {
        let range = analysis
            .range(&position, context)
            .filter(|range| range.end.is_some() && position.as_const().is_none());
        let range = range.map_or(String::new(), |range| format!(", in {range}"));
        parts.push(format!("Linear offset: {}{range}", code(&analysis.variables.show(&position))));
    }
    parts.extend(width(analysis, &reading, access, &accessed, context));
    parts.extend(origins);
    Some(parts.join("\n\n"))
}

/// How far a vector reaches from its first element.
fn width<'a>(
    analysis: &mut Analysis<'_, 'a>,
    reading: &Reading,
    access: AccessKind,
    accessed: &Accessed,
    context: &Site,
) -> Option<String> {
    let (vector, lanes, promised) =
        (accessed.vector.as_ref()?, lanes::lanes(analysis, reading, accessed), reading.in_bounds());
    let dims = lanes::vector_dims(analysis, reading, accessed)?;
    let elements = |count: i64| counted(usize::try_from(count).unwrap_or(0), "element");
    let run = |(position, dim, size): (usize, Option<usize>, &Option<i64>)| {
        let count = match (&lanes, size) {
            (Some(lanes), _) => match &simplest(analysis, lanes.get(position)?.clone(), context) {
                Expr::Const(count) => elements(*count),
                count => format!("{} elements", code(&analysis.variables.show(count))),
            },
            (None, Some(size)) => format!("up to {}", elements(*size)),
            (None, None) => "a scalable number of elements".to_owned(),
        };
        let is_clipped = access.width == Width::Transfer && promised.get(position) != Some(&true);
        Some(format!(
            "{count} along dimension {}{}",
            dim?,
            if is_clipped { " (as far as it goes)" } else { "" }
        ))
    };
    let runs = izip!(0.., dims, &vector.sizes).filter_map(run).join(", and ");
    let (verb, mask) =
        (if access.writes { "Writes" } else { "Reads" }, accessed.mask.map(|mask| analysis.body.name(mask)));
    let mask = mask.map_or(String::new(), |mask| format!(", under the mask {}", code(&mask)));
    (!runs.is_empty()).then(|| format!("{verb} {runs}{mask}."))
}

fn loops(analysis: &mut Analysis, op: OpRef) -> Option<String> {
    let region = *analysis.body.op(op).regions.first()?;
    let (frame, context) = (analysis.frame(region), Site::from(analysis.body.parent_region(op)));
    let mut lines = Vec::new();
    for own in &frame.loops {
        let count = own.upper.minus(&own.lower).and_then(|length| length.ceildiv(&own.step)).ok();
        let count = count.and_then(|count| simplest(analysis, count, &context).as_const());
        let count =
            count.map(|count| format!(", {}", counted(usize::try_from(count).unwrap_or(0), "iteration")));
        lines.push(leaf_range(analysis, &own.variable, &context)? + &count.unwrap_or_default());
    }
    (!lines.is_empty()).then(|| block("mlir", &lines.join("\n")))
}

fn condition(analysis: &mut Analysis, op: OpRef) -> Option<String> {
    let (applied, context) = (analysis.body.read(op).applied()?, analysis.body.parent_region(op).into());
    let constraints = analysis.set_constraints(&applied)?;
    let text = constraints.iter().map(|constraint| analysis.variables.show_constraint(constraint)).join("\n");
    let exprs = constraints.into_iter().map(|constraint| constraint.expr).collect_vec();
    let verdict = is_taken(analysis, op, &applied)
        .map(|is_taken| if is_taken { "Always taken." } else { "Never taken." });
    let parts = (!text.is_empty()).then(|| block("mlir", &text)).into_iter();
    Some(parts.chain(where_clause(analysis, &exprs, &context)).chain(verdict.map(str::to_owned)).join("\n\n"))
}
