//! Encodings that are invalid, not known, unfit for their shapes, or equal to an earlier one.

use std::collections::BTreeMap;
use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::encodings::{Encodings, used_shape};
use crate::gpu::triton::{Encoding, Fault};
use crate::semantics::diagnostic::{Code, Diagnostic, Severity};
use crate::semantics::equal_maps::Sameness;
use crate::semantics::triton::NoEncoding;
use crate::solve::Cancel;
use crate::syntax::mlir_file::File;

/// An alias with more shapes is compared with none.
const MOST_SHAPES: usize = 16;

pub(in crate::semantics::mlir_file) fn findings(file: &File, cancel: &Cancel) -> Vec<Diagnostic> {
    let Some(encodings) = Encodings::of(file) else { return Vec::new() };
    let (mut found, mut shapes) = (Vec::new(), BTreeMap::<usize, Vec<&[i64]>>::new());
    // A log repeats its encodings in every dump, and one word about an unknown one is enough.
    let mut said = FxHashSet::default();
    let mut refuse = |reason: &NoEncoding, found: &mut Vec<Diagnostic>| {
        if !matches!(reason, NoEncoding::NotModelled(_, message) if !said.insert(message.clone())) {
            found.extend(reason.diagnostic());
        }
    };
    for number in (0..file.aliases().len()).take_while(|_| !cancel.is_cancelled()) {
        match encodings.of_alias(number) {
            Some(Err(reason)) if is_about_a_layout(file, number) => refuse(&reason, &mut found),
            Some(Ok(_)) => _ = shapes.insert(number, Vec::new()),
            _ => {}
        }
    }
    let (mut seen, mut faults) = (FxHashSet::default(), FxHashMap::default());
    for one in encodings.uses(0..usize::MAX).take_while(|_| !cancel.is_cancelled()) {
        // What is spelled alike means the same until the next alias.
        if !seen.insert((file.pages.entries_before(one.start), one.written, one.shape)) {
            continue;
        }
        let alias = file.alias(one.written, one.start).map(|(number, _)| number);
        let encoding = match encodings.written(one.written, one.start) {
            Some(Ok(encoding)) => encoding,
            Some(Err(reason)) if alias.is_none() => {
                refuse(&reason, &mut found);
                continue;
            }
            _ => continue,
        };
        let shape = used_shape(&encoding, one.shape);
        // The first dim of a buffer may count stages, also where the encoding covers it.
        if encoding.is_shared()
            && shape.len() == one.shape.len()
            && shape.first().is_some_and(|size| size.count_ones() > 1)
        {
            continue;
        }
        if let Some(own) = alias
            .and_then(|number| shapes.get_mut(&number))
            .filter(|own| own.len() <= MOST_SHAPES && !own.contains(&shape))
        {
            own.push(shape);
        }
        if let Some(Fault::Invalid { message, .. }) =
            faults.entry((encoding.clone(), shape)).or_insert_with(|| encoding.on(shape).err())
        {
            found.push(Diagnostic {
                severity: Severity::Warning,
                ..Diagnostic::new(Code::BadLayout, one.of_type, &**message)
            });
        }
    }
    for (_, of_chunk) in &shapes.iter().chunk_by(|(number, _)| file.aliases().chunk(**number)) {
        let mut of_chunk = of_chunk.take_while(|_| !cancel.is_cancelled()).peekable();
        let around =
            of_chunk.peek().map(|(number, _)| encodings.aliases_around(**number)).unwrap_or_default();
        found
            .extend(of_chunk.filter_map(|(number, shapes)| repetition(&encodings, &around, *number, shapes)));
    }
    found.sort_by_key(|finding| finding.span);
    found
}

/// Triton has attributes that are no encodings too, but an alias is given to few of them.
fn is_about_a_layout(file: &File, number: usize) -> bool {
    file.aliases().get(number).is_some_and(|alias| alias.value.contains('='))
}

fn repetition(
    encodings: &Encodings,
    around: &[(usize, Arc<Encoding>)],
    number: usize,
    shapes: &[&[i64]],
) -> Option<Diagnostic> {
    let (own, (name, span)) = (encodings.of_alias(number)?.ok()?, encodings.name(number)?);
    let is_still_named = |other: usize| {
        encodings.name(other).is_some_and(|(text, _)| {
            encodings.file.aliases().visible(text, number + 1).is_some_and(|(meant, _)| meant == other)
        })
    };
    let earlier =
        || around.iter().take_while(|(other, _)| *other < number).filter(|(other, _)| is_still_named(*other));
    let places_alike = |other: &Encoding| {
        (1..=MOST_SHAPES).contains(&shapes.len())
            && (other.rank(), other.is_shared()) == (own.rank(), own.is_shared())
            && shapes
                .iter()
                .all(|shape| own.on(shape).is_ok_and(|placement| other.on(shape) == Ok(placement)))
    };
    let (other, sameness) = match earlier().find(|(_, other)| *other == own) {
        Some((other, _)) => (*other, Sameness::Structure),
        None => (earlier().find(|(_, other)| places_alike(other))?.0, Sameness::Function),
    };
    let (other, place) = encodings.name(other)?;
    let scope = match sameness {
        Sameness::Structure => String::new(),
        Sameness::Function => format!(
            " on {}",
            shapes.iter().map(|shape| format!("`{}`", shape.iter().format("x"))).format(" and ")
        ),
    };
    let message = format!("`{name}` {} `{other}`{scope}", sameness.relation());
    Some(
        Diagnostic::new(sameness.code(), span, message)
            .with_related(place, format!("`{other}` is defined here")),
    )
}
