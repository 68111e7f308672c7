//! Hovers on tensors and memrefs: any element of one as an element of its origin.

use itertools::Itertools;

use super::sources::{Sources, sources};
use super::wording::{MAX_LISTED, show_element, simplest, simplified, typed, where_clause};
use crate::ide::Request;
use crate::ide::markdown::{block, code, prose};
use crate::semantics::mlir_file::{Analysis, Element, variables, views};
use crate::syntax::mlir_file::{Occurrence, ValueId};

pub(super) fn buffer(analysis: &mut Analysis, occurrence: &Occurrence, request: &Request) -> String {
    let (body, value) = (analysis.body, occurrence.value);
    let Sources { indices, origins, context, endless } = sources(analysis, occurrence, None, request);
    let own = show_element(analysis, value, &Element::At(indices.clone()));
    let (root, element) = views::root(analysis, value, indices.clone());
    let position = views::linear(analysis, root, &element).filter(|_| !indices.is_empty());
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
        let position = simplest(analysis, position, &context);
        parts.push(format!("Linear offset of {}: {}", code(&own), code(&analysis.variables.show(&position))));
    }
    let others = origins.iter().filter(|(origin, _)| *origin != value).take(MAX_LISTED);
    let origin = |(origin, element): &(ValueId, Option<Element>)| match element {
        Some(element) if *origin != root && *element != Element::At(indices.clone()) => {
            format!("{}, at {}", code(&typed(body, *origin)), code(&show_element(analysis, *origin, element)))
        }
        _ => code(&typed(body, *origin)),
    };
    parts.extend(
        Some(others.map(origin).join(" or "))
            .filter(|list| !list.is_empty())
            .map(|list| format!("Comes from {list}")),
    );
    parts.extend(endless.map(|reason| prose(&reason)));
    parts.join("\n\n")
}
