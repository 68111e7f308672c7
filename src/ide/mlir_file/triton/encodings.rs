//! Hovers and pictures for an encoding, on the shapes that use it.

use std::sync::Arc;

use itertools::Itertools;

use crate::gpu::triton::{Encoding, Fault};
use crate::ide::markdown::{block, code, prose};
use crate::ide::mlir_file::wording::quoted;
use crate::ide::{Hover, PlacedMap, gpu, map_facts};
use crate::semantics::mlir_file::triton::{Encodings, used_shape};
use crate::semantics::triton::NoEncoding;
use crate::syntax::mlir_file::{File, Role, TritonType};
use crate::text::Span;

const MOST_SHAPES: usize = 4;

/// An encoding under the cursor.
struct Subject {
    span: Span,
    /// Its definition, or its text.
    heading: String,
    alias: Option<usize>,
    encoding: Result<Arc<Encoding>, NoEncoding>,
    /// That of the type that it stands in, or else all that use its alias.
    shapes: Vec<Vec<i64>>,
}

fn subject(file: &File, encodings: &Encodings, offset: usize) -> Option<Subject> {
    let line = file.pages.line_at(offset)?;
    let in_type = TritonType::all_in(line.text()).find_map(|found| {
        let span = Span::from(found.encoding.clone()?).shifted(line.start());
        span.touches(offset).then_some((span, &line.text()[found.encoding?], found.shape))
    });
    let name =
        file.pages.name_at(offset).filter(|name| matches!(name.role, Role::AliasUse | Role::AliasName));
    let defined =
        line.names().next().filter(|name| name.role == Role::AliasName && name.text.starts_with('#'));
    let (span, alias) = match (name, &in_type, defined) {
        (Some(name), ..) if name.role == Role::AliasUse => {
            (name.span(), Some(file.alias(name.text, name.start)?.0))
        }
        (None, Some((span, ..)), _) => (*span, None),
        (.., Some(_)) if line.span().touches(offset) => {
            (name.map_or(line.span(), |name| name.span()), Some(file.pages.entries_before(line.start())))
        }
        _ => return None,
    };
    let (heading, encoding) = match (alias, &in_type) {
        (Some(number), _) => {
            let own = file.aliases().get(number)?;
            (format!("{} = {}", own.name, own.value), encodings.of_alias(number)?)
        }
        (None, in_type) => in_type.as_ref().and_then(|(_, text, _)| {
            Some(((*text).to_owned(), encodings.written(text, span.range().start)?))
        })?,
    };
    let shapes = match (in_type.filter(|(own, ..)| *own == span), &encoding) {
        (Some((.., shape)), Ok(encoding)) => vec![used_shape(encoding, &shape).to_vec()],
        _ => alias.map(|number| encodings.shapes_of(number)).unwrap_or_default(),
    };
    Some(Subject { span, heading, alias, encoding, shapes })
}

pub(in crate::ide::mlir_file) fn hover(file: &File, offset: usize) -> Option<Hover> {
    let encodings = Encodings::of(file)?;
    let Subject { span, heading, alias, encoding, shapes } = subject(file, &encodings, offset)?;
    let mut parts = vec![block("mlir", &quoted(&heading))];
    match &encoding {
        Err(reason) => parts.push(prose(&format!("Not analysed: {}.", reason.reason()))),
        Ok(encoding) if shapes.is_empty() => parts.extend(gpu::of_encoding(encoding)),
        Ok(encoding) => {
            for (position, shape) in shapes.iter().take(MOST_SHAPES).enumerate() {
                let on = format!("**On {}.**", code(&shape.iter().join("x")));
                match encoding.on(shape) {
                    Err(Fault::Invalid { message, .. } | Fault::NotModelled(message)) => {
                        parts.push(format!("{on} {}", prose(&format!("Not analysed: {message}."))))
                    }
                    Ok(placement) => {
                        let others = encodings
                            .aliases_placing(&placement, offset)
                            .into_iter()
                            .filter(|other| Some(*other) != alias);
                        let names = others.filter_map(|other| Some(encodings.name(other)?.0)).collect_vec();
                        parts.push(
                            [on, gpu::of_placement(&placement)]
                                .into_iter()
                                .chain(map_facts::equals(names.into_iter()))
                                .join(" "),
                        );
                        parts.extend((position == 0).then(|| gpu::bases(&placement)));
                    }
                }
            }
            parts.extend(
                Some(shapes.len().saturating_sub(MOST_SHAPES))
                    .filter(|more| *more > 0)
                    .map(|more| format!("Further shapes: {more}.")),
            );
        }
    }
    Some(Hover { span, markdown: parts.into_iter().filter(|part| !part.is_empty()).join("\n\n") })
}

/// Its map on the first shape that it fits, or else on its own tile.
fn placed(encoding: &Encoding, shapes: &[Vec<i64>], span: Span, name: Option<&str>) -> Option<PlacedMap> {
    let placement = if shapes.is_empty() {
        gpu::own_tile(encoding)
    } else {
        shapes.iter().find_map(|shape| encoding.on(shape).ok())
    }?;
    Some(PlacedMap {
        span,
        name: Some(name.map_or_else(|| encoding.to_string(), str::to_owned)),
        map: placement.to_map().ok()?,
        is_stage: false,
        widths: None,
    })
}

pub(in crate::ide::mlir_file) fn map_at(file: &File, offset: usize) -> Option<PlacedMap> {
    let encodings = Encodings::of(file)?;
    let Subject { span, alias, encoding, shapes, .. } = subject(file, &encodings, offset)?;
    placed(&*encoding.ok()?, &shapes, span, alias.and_then(|number| Some(encodings.name(number)?.0)))
}

/// Those that have an alias.
pub(in crate::ide::mlir_file) fn maps(file: &File) -> Vec<PlacedMap> {
    /// Each costs a pass over the types of its chunk.
    const MOST_MAPS: usize = 1024;
    let Some(encodings) = Encodings::of(file) else { return Vec::new() };
    let named = |number| {
        let (encoding, (name, span)) = (encodings.of_alias(number)?.ok()?, encodings.name(number)?);
        placed(&encoding, &encodings.shapes_of(number), span, Some(name))
    };
    (0..file.aliases().len()).filter_map(named).take(MOST_MAPS).collect()
}
