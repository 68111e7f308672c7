//! Chooses what a hover is about, and describes maps, aliases and symbols.

use itertools::Itertools;

use super::maps::{WrittenLiteral, written_at, xla_map_at};
use super::pace::quick;
use super::triton;
use super::wording::{MAX_LISTED, context, quoted};
use super::{hints, hover_buffers, hover_indices, hover_ops, navigation, verdicts};
use crate::ide::markdown::{block, code};
use crate::ide::{Hover, Request, map_facts};
use crate::semantics::mlir_file::{Analysis, Ir};
use crate::syntax::mlir_file::{Body, File, Kind, Name, Occurrence, Role};

pub(super) fn hover(ir: &Ir, offset: usize, request: &Request) -> Option<Hover> {
    let pages = &ir.file.pages;
    if let Some(written) = written_at(ir, offset).or_else(|| xla_map_at(ir, offset))
        && let Some(facts) = literal(ir, &written, request)
    {
        let applied = in_place(ir, &written, request).map(|text| block("mlir", &text));
        return Some(Hover { span: written.span, markdown: applied.into_iter().chain([facts]).join("\n\n") });
    }
    if let Some(hover) = triton::encodings::hover(&ir.file, offset) {
        return Some(hover);
    }
    let name = pages.name_at(offset);
    if let Some(name) = name.filter(|name| !name.role.is_value()) {
        return Some(Hover {
            span: name.span(),
            markdown: block("mlir", &quoted(definition(&ir.file, name)?)),
        });
    }
    let body =
        if name.is_some() { Body::with_callees(&ir.file, offset) } else { Body::around(&ir.file, offset) }?;
    let mut analysis = ir.analysis(&body, quick(request));
    triton::prepare(&mut analysis);
    if let Some(occurrence) = body.occurrence_at(offset) {
        let known = triton::value(&mut analysis, &occurrence)
            .or_else(|| value(&mut analysis, &occurrence, request))?;
        let known = triton::with_assumption(&analysis, known);
        let markdown =
            [known].into_iter().chain(verdicts::at_value(ir, &body, &occurrence, request)).join("\n\n");
        return Some(Hover { span: occurrence.span, markdown });
    }
    let op = body.op_at(offset)?;
    let reading = body.read(op);
    let subscripts = if let Kind::Access(access) = reading.kind { reading.accessed(access) } else { None };
    let span = subscripts
        .map(|accessed| accessed.span)
        .into_iter()
        .chain([reading.name_span()])
        .find(|span| span.touches(offset))?;
    let summary = body.op(op).id.summary().filter(|_| span == reading.name_span());
    let summary = summary.map(|summary| format!("{}: {summary}", code(reading.name())));
    let described = triton::op(&mut analysis, op).or_else(|| hover_ops::describe(&mut analysis, op, request));
    let known = described.map(|text| triton::with_assumption(&analysis, text)).into_iter().chain(summary);
    let markdown = known.chain(verdicts::at_op(ir, &body, op, request)).join("\n\n");
    (!markdown.is_empty()).then_some(Hover { span, markdown })
}

fn value(analysis: &mut Analysis, occurrence: &Occurrence, request: &Request) -> Option<String> {
    let (body, value) = (analysis.body, occurrence.value);
    body.owner(value)?;
    let op = body.op_at(occurrence.span.start as usize)?;
    if let Kind::Access(access) = body.kind(op) {
        let is_subject = occurrence.defines && !access.writes
            || body.read(op).accessed(access).is_some_and(|accessed| accessed.buffer == value);
        if let Some(text) = is_subject.then(|| hover_ops::describe(analysis, op, request)).flatten() {
            return Some(text);
        }
    }
    if body.type_of(value).is_some_and(|found| found.is_buffer() && !found.is_guess) {
        let in_op = match body.kind(op) {
            Kind::Structured | Kind::InsertSlice | Kind::Relayout(_) if occurrence.defines => {
                hover_ops::describe(analysis, op, request)
            }
            Kind::Structured => {
                let mut readings = hints::readings(analysis, op).into_iter();
                let access = readings.find(|reading| reading.after == occurrence.span.end as usize);
                access.map(|reading| block("mlir", &reading.with_subject()))
            }
            _ => None,
        };
        return Some(
            in_op.into_iter().chain([hover_buffers::buffer(analysis, occurrence, request)]).join("\n\n"),
        );
    }
    let members =
        if occurrence.defines { body.namesakes(value).take(MAX_LISTED).collect() } else { vec![value] };
    let context = context(analysis, occurrence);
    hover_indices::index(analysis, &members, &context)
}

fn literal(ir: &Ir, written: &WrittenLiteral, request: &Request) -> Option<String> {
    let literal = ir.literal(written.text);
    let solver = quick(request).solver();
    let facts = match (literal.map(), literal.set()) {
        (Some(map), _) => map_facts::of_map(map, &solver, "mlir"),
        (_, set) => map_facts::of_set(set?, &solver, "mlir"),
    };
    let text =
        written.alias.map_or(written.text.to_owned(), |(name, _)| format!("{name} = {}", written.text));
    let equal = ir.aliases_equal_to(&literal, written.span.start as usize, quick(request));
    let others = equal.into_iter().filter(|&number| written.alias.is_none_or(|(_, own)| own != number));
    let names = others.filter_map(|number| Some(&ir.file.aliases().get(number)?.name)).collect_vec();
    let parts =
        [block("mlir", &quoted(&text))].into_iter().chain(facts).chain(map_facts::equals(names.into_iter()));
    Some(parts.collect_vec().join("\n\n"))
}

/// The map with the operands that it has here written in.
fn in_place(ir: &Ir, written: &WrittenLiteral, request: &Request) -> Option<String> {
    let offset = written.span.start as usize;
    let kind = ir.file.pages.line_at(offset)?.statement().op.kind();
    let body = Body::around(&ir.file, offset).filter(|_| kind != Kind::Opaque)?;
    let readings = hints::readings(&mut ir.analysis(&body, quick(request)), body.op_at(offset)?);
    let own = readings.into_iter().filter(|reading| reading.map_span == written.span);
    Some(own.map(|reading| reading.with_subject()).join("\n")).filter(|text| !text.is_empty())
}

fn definition<'a>(file: &'a File, name: Name) -> Option<&'a str> {
    if !matches!(name.role, Role::AliasUse | Role::Symbol) {
        return None;
    }
    let defined =
        navigation::occurrences(file, name.start)?.definition.filter(|span| !span.touches(name.start))?;
    let line = file.pages.line_at(defined.start as usize)?;
    Some(line.text()[..line.span().len()].trim_end_matches(['{', '(', ' ']))
}
