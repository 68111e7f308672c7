//! Hovers on tensors and memrefs: any element of one as an element of its origin.

use itertools::Itertools;

use super::sources::{Sources, sources};
use super::wording::{MAX_LISTED, linear_offset, show_element, simplified, typed, where_clause};
use crate::ide::Request;
use crate::ide::markdown::{block, code, prose};
use crate::semantics::mlir_file::{Analysis, Element, Site, variables, views};
use crate::syntax::mlir_file::{Body, Occurrence, TraversalSettings, UseDefWalk, ValueId};

pub(super) fn buffer(analysis: &mut Analysis, occurrence: &Occurrence, request: &Request) -> String {
    let (body, value) = (analysis.body, occurrence.value);
    let Sources { indices, origins, context, endless } =
        sources(analysis, occurrence, &walk(body, value, request));
    let own = show_element(analysis, value, &Element::At(indices.clone()));
    let (root, element) = views::root(analysis, value, indices.clone());
    let position = linear_offset(analysis, root, &element, &context).filter(|_| !indices.is_empty());
    let (mut lines, mut shown) = (vec![typed(body, value)], Vec::new());
    if root != value && analysis.shape(value).is_some() {
        let element = views::settled(analysis, root, element);
        let element = simplified(analysis, element, &context);
        lines.insert(0, format!("{own} = {}", show_element(analysis, root, &element)));
        shown = variables(element.exprs()).into_iter().filter(|leaf| !indices.contains(leaf)).collect();
    }
    let mut parts = vec![block("mlir", &lines.join("\n"))];
    parts.extend(where_clause(analysis, &shown, &context));
    if let Some(position) = position {
        parts.push(format!("Linear offset of {}: {}", code(&own), code(&analysis.variables.show(&position))));
    }
    let is_news = |origin, element: &Element| origin != root && *element != Element::At(indices.clone());
    parts.extend(comes_from(analysis, value, &origins, is_news));
    parts.extend(endless.map(|reason| prose(&reason)));
    parts.join("\n\n")
}

/// The flags of the walk are about buffers, so whoever sets one gets MLIR's own walk.
fn walk(body: &Body, value: ValueId, request: &Request) -> UseDefWalk {
    match request.settings.traversal {
        flags if flags == TraversalSettings::default() => UseDefWalk::of_data(body, value),
        flags => UseDefWalk::new(body, value, flags, None),
    }
}

fn comes_from(
    analysis: &Analysis,
    value: ValueId,
    origins: &[(ValueId, Option<Element>)],
    is_news: impl Fn(ValueId, &Element) -> bool,
) -> Option<String> {
    let origin = |(origin, element): &(ValueId, Option<Element>)| match element {
        Some(element) if is_news(*origin, element) => {
            format!(
                "{}, at {}",
                code(&typed(analysis.body, *origin)),
                code(&show_element(analysis, *origin, element))
            )
        }
        _ => code(&typed(analysis.body, *origin)),
    };
    let list =
        origins.iter().filter(|(origin, _)| *origin != value).take(MAX_LISTED).map(origin).join(" or ");
    (!list.is_empty()).then(|| format!("Comes from {list}"))
}

/// Where an element is if its buffer is no view but has an origin all the same: a loop carries it, or a branch picks it.
pub(super) fn origins_of(
    analysis: &mut Analysis,
    buffer: ValueId,
    element: &Element,
    site: &Site,
    request: &Request,
) -> Option<String> {
    let walk = walk(analysis.body, buffer, request);
    let indices = if let Element::At(indices) = element { Some(indices.clone()) } else { None };
    let elements = views::elements(analysis, &walk, buffer, indices).into_iter().take(MAX_LISTED + 1);
    let elements = elements.map(|element| Some(simplified(analysis, element?, site)));
    let origins = walk.origins.iter().copied().zip(elements).collect_vec();
    comes_from(analysis, buffer, &origins, |_, _| true)
}
