//! Maps with their operands written in, for inlay hints and hovers.

use itertools::{Itertools, izip};

use crate::semantics::mlir_file::Analysis;
use crate::syntax::mlir_file::{
    Applied, Body, Bound, Combine, Kind, MapText, OpRef, Reading, Role, Subscripts,
};
use crate::text::Span;

/// How one map of an op reads.
pub(super) struct MapReading {
    pub(super) map_span: Span,
    /// The offset at which a hint belongs.
    pub(super) after: usize,
    /// The buffer that the text is the subscripts of, if any.
    subject: String,
    /// What a hint puts before the text.
    pub(super) lead: &'static str,
    pub(super) text: String,
}

impl MapReading {
    pub(super) fn with_subject(&self) -> String {
        format!("{}{}", self.subject, self.text)
    }
}

pub(super) fn has_map(body: &Body, op: OpRef) -> bool {
    let mut names = body.statements(op).flat_map(|(line, _)| line.names());
    names.any(|name| matches!(name.role, Role::Literal | Role::AliasUse))
}

pub(super) fn readings(analysis: &mut Analysis, op: OpRef) -> Vec<MapReading> {
    if analysis.body.kind(op) != Kind::Structured && !has_map(analysis.body, op) {
        return Vec::new();
    }
    let reading = analysis.body.read(op);
    let found = match reading.kind {
        Kind::Apply(combine) => reading.applied().and_then(|applied| results(analysis, &applied, combine)),
        Kind::AffineIf => reading.applied().and_then(|applied| condition(analysis, &applied)),
        Kind::AffineFor => return bounds(analysis, &reading).unwrap_or_default(),
        Kind::Access(access) => reading.accessed(access).and_then(|accessed| {
            let Subscripts::Map(applied @ Applied { map: MapText::Literal(_), .. }) = &accessed.subscripts
            else {
                return None;
            };
            let indices = analysis.apply_as_written(applied)?;
            let text = format!("[{}]", analysis.variables.show_list(&indices));
            Some(MapReading {
                subject: analysis.body.name(accessed.buffer),
                lead: "",
                ..after(applied, text)
            })
        }),
        Kind::Structured | Kind::Opaque => return operands(analysis, &reading).unwrap_or_default(),
        _ => None,
    };
    Vec::from_iter(found)
}

fn after(applied: &Applied, text: String) -> MapReading {
    MapReading {
        map_span: applied.map_span,
        after: applied.span.end as usize,
        subject: String::new(),
        lead: "= ",
        text,
    }
}

fn results(analysis: &mut Analysis, applied: &Applied, combine: Combine) -> Option<MapReading> {
    let results = analysis.apply_as_written(applied)?;
    let list = analysis.variables.show_list(&results);
    let text = match combine {
        _ if results.len() == 1 => list,
        Combine::Min => format!("min({list})"),
        Combine::Max => format!("max({list})"),
        Combine::Only => return None,
    };
    Some(after(applied, text))
}

fn condition(analysis: &mut Analysis, applied: &Applied) -> Option<MapReading> {
    let constraints = analysis.constraints_as_written(applied)?;
    let text =
        constraints.iter().map(|constraint| analysis.variables.show_constraint(constraint)).join(" and ");
    Some(MapReading { lead: "if ", ..after(applied, if text.is_empty() { "true".to_owned() } else { text }) })
}

fn bounds(analysis: &mut Analysis, reading: &Reading) -> Option<Vec<MapReading>> {
    let own = reading.loops()?.pop()?;
    let read = |(bound, combine): (Bound, Combine)| match bound {
        Bound::Map(applied, _) => results(analysis, &applied, combine),
        Bound::Index(_) => None,
    };
    Some([(own.lower, Combine::Max), (own.upper, Combine::Min)].into_iter().filter_map(read).collect())
}

/// `%A[m, k]` for each operand, in the names that the first map gives the loops.
fn operands(analysis: &mut Analysis, reading: &Reading) -> Option<Vec<MapReading>> {
    let nest = reading.structured().filter(|nest| nest.maps.len() == nest.operands.len())?;
    let (dims, symbols) = analysis.literal(&nest.maps.first()?.0)?.map()?.input_names();
    let written = reading.rest().words().iter().filter(|word| word.value.is_some());
    let mut readings = Vec::new();
    for ((map, map_span), (_, shape), word) in izip!(&nest.maps, &nest.operands, written) {
        let literal = analysis.literal(map)?;
        let indices = literal.map()?.results().iter().map(|result| result.named(&dims, &symbols)).join(", ");
        let (after, subject) = (word.span.end as usize, word.text.to_owned());
        readings.push(MapReading {
            map_span: *map_span,
            after,
            subject,
            lead: "",
            text: if shape.is_none() && indices.is_empty() { indices } else { format!("[{indices}]") },
        });
    }
    Some(readings)
}
