//! Puts the outcome of a comparison into words, and its witness into fields.

use itertools::Itertools;

use super::row::{ArgumentValue, Comparison, Counterexample, Verdict};
use crate::diff::*;
use crate::syntax::mlir_file::File;
use crate::text::Span;

pub(super) struct Wording<'w> {
    pub(super) files: [&'w File; 2],
    /// `None` for a side that could not be read.
    pub(super) programs: [Option<&'w Program>; 2],
}

fn shape_text(shape: &[i64]) -> String {
    shape.iter().join("x")
}

impl Wording<'_> {
    /// In a log both sides are in one file, and the number says enough.
    fn line(&self, side: usize, site: Span) -> String {
        let owner = if std::ptr::eq(self.files[BEFORE], self.files[AFTER]) {
            ""
        } else {
            ["BEFORE's ", "AFTER's "][side]
        };
        format!("{owner}line {}", self.files[side].line_number(site.start as usize))
    }

    /// An argument goes by the name that BEFORE gives it.
    fn name(&self, side: usize, buffer: BufferId) -> &str {
        let Some(own) = self.programs[side].map(|program| &program.buffers[buffer]) else { return "" };
        match (&own.origin, self.programs[BEFORE]) {
            (Origin::Argument(position), Some(before)) => {
                &before.buffers[before.arguments[*position].buffer].name
            }
            _ => &own.name,
        }
    }

    /// A fault names a buffer as its own side does.
    fn renamed<'n>(&'n self, side: usize, name: &'n str) -> &'n str {
        let arguments = self.programs[side]
            .into_iter()
            .flat_map(|it| it.arguments.iter().map(move |own| (own.buffer, &it.buffers[own.buffer].name)));
        arguments
            .into_iter()
            .find(|(_, own)| *own == name)
            .map_or(name, |(buffer, _)| self.name(side, buffer))
    }

    /// Each argument with its name, its shape and how it is filled.
    fn arguments<'i>(
        &'i self,
        inputs: &'i Inputs,
    ) -> impl Iterator<Item = (&'i Argument, &'i Buffer, &'i [i64], Fill)> {
        let own = self.programs[BEFORE]
            .into_iter()
            .flat_map(|it| it.arguments.iter().map(move |own| (own, &it.buffers[own.buffer])));
        itertools::izip!(own, &inputs.shapes, &inputs.fills)
            .map(|((own, buffer), shape, fill)| (own, buffer, &shape[..], *fill))
    }

    /// What was chosen: dynamic shapes, and integers that steer. It is empty if nothing was.
    fn sizes(&self, inputs: &Inputs) -> String {
        let chosen = self.arguments(inputs).flat_map(|(own, buffer, shape, fill)| {
            let value = buffer.element.show(fill.number(0, buffer.element));
            let value = match own.passing {
                Passing::Number => format!("`{} = {value}`", buffer.name),
                _ => format!("`{}` holding {value}", buffer.name),
            };
            let shape =
                own.sizes.contains(&None).then(|| format!("`{}` of {}", buffer.name, shape_text(shape)));
            shape.into_iter().chain((fill.period == 1).then_some(value))
        });
        chosen.collect_vec().join(", ")
    }

    fn with_sizes(&self, inputs: &Inputs, what: String) -> String {
        let sizes = self.sizes(inputs);
        if sizes.is_empty() { what } else { format!("with {sizes}: {what}") }
    }

    fn fault(&self, side: usize, fault: &Fault) -> String {
        let (line, element) =
            (self.line(side, fault.site), |name, at| element_name(self.renamed(side, name), at));
        match &fault.kind {
            FaultKind::OutOfBounds { name, at, shape, .. } => {
                format!("{line} reaches `{}`, outside its shape {}", element(name, at), shape_text(shape))
            }
            FaultKind::Freed { name } => format!("{line} uses `{name}` after it is freed"),
            FaultKind::Uninitialized(None) => format!("{line} is steered by an uninitialized value"),
            FaultKind::Uninitialized(Some((name, at))) => {
                format!("`{}` is left with a value from uninitialized memory", element(name, at))
            }
            FaultKind::Race { name, at, other } => {
                let other = if self.line(side, *other) == line {
                    String::new()
                } else {
                    format!(" and {}", self.line(side, *other))
                };
                format!("two iterations of a parallel loop race on `{}`, at {line}{other}", element(name, at))
            }
            FaultKind::SizesDiffer(a, b) => format!("{line} needs two sizes to agree that are {a} and {b}"),
            FaultKind::Other(what) => format!("{line} {what}"),
        }
    }

    /// AFTER's step is told in the present tense, and BEFORE's in the past.
    fn step(&self, side: usize, step: &Step) -> String {
        let verb = |past, present| if side == BEFORE { past } else { present };
        match step {
            Step::Reads { site, buffer, at, written_at } => {
                let (line, reads, element) = (
                    self.line(side, *site),
                    verb("read", "reads"),
                    element_name(self.name(side, *buffer), at),
                );
                let is_input =
                    self.programs[side].is_some_and(|it| it.buffers[*buffer].origin != Origin::Local);
                match written_at {
                    Some(store) => {
                        let store = self.files[side].line_number(store.start as usize);
                        format!("{line} {reads} `{element}` as line {store} wrote it")
                    }
                    None => format!(
                        "{line} {reads} the {} `{element}`",
                        if is_input { "original" } else { "uninitialized" }
                    ),
                }
            }
            Step::Computes(site) => {
                let name = self.files[side].pages.slice(site.range());
                format!(
                    "{} {} `{}`",
                    self.line(side, *site),
                    verb("computed", "computes"),
                    name.trim_matches('"')
                )
            }
            Step::Uses { site, number } => {
                format!(
                    "{} {} {}",
                    self.line(side, *site),
                    verb("used", "uses"),
                    number.as_deref().unwrap_or("an uninitialized value")
                )
            }
            Step::LeavesAlone => verb("nothing wrote it", "nothing writes it").to_owned(),
        }
    }

    fn wrong_element(&self, wrong: &WrongElement) -> String {
        let name = element_name(self.name(BEFORE, wrong.buffers[BEFORE]), &wrong.at);
        let element = self.programs[BEFORE]
            .map_or(Scalar::Other, |program| program.buffers[wrong.buffers[BEFORE]].element);
        let [old, new] = wrong.numbers.map(|number| number.map(|number| element.show(number)));
        let old = old.map_or(String::new(), |old| format!(", where it was {old}"));
        let values = format!("`{name}` is {}{old}", new.as_deref().unwrap_or("uninitialized"));
        match &wrong.parting {
            Some([old, new]) => {
                format!("{values}. The cause: {}, where {}", self.step(AFTER, new), self.step(BEFORE, old))
            }
            None => values,
        }
    }

    fn witness(
        &self,
        inputs: &Inputs,
        reason: &'static str,
        place: Option<(&str, Option<&[i64]>)>,
    ) -> Counterexample {
        let arguments = self.arguments(inputs).map(|(own, buffer, shape, fill)| {
            let value = match (own.passing, buffer.element, fill.number(0, buffer.element)) {
                (Passing::Number, Scalar::Float(_), number) => {
                    ArgumentValue::Float(f64::from_bits(number.cast_unsigned()))
                }
                (Passing::Number, Scalar::Other, _) => ArgumentValue::Any,
                (Passing::Number, Scalar::BOOL, number) => ArgumentValue::Integer(-number),
                (Passing::Number, _, number) => ArgumentValue::Integer(number),
                _ => ArgumentValue::Shape(shape.to_vec()),
            };
            (buffer.name.clone(), value)
        });
        let (buffer, element) =
            (place.map(|(name, _)| name.to_owned()), place.and_then(|(_, at)| at).map(<[i64]>::to_vec));
        Counterexample { reason, arguments: arguments.collect(), buffer, element }
    }

    fn difference(&self, name: &str, Difference { inputs, symptom }: &Difference) -> Comparison {
        let (what, reason, place, places) = match symptom {
            Symptom::Element(wrong) => {
                let reason = if wrong.numbers[AFTER].is_some() { "value" } else { "uninitialized" };
                let places = [BEFORE, AFTER].map(|side| {
                    wrong.parting.as_ref().and_then(|steps| steps[side].site()).or(wrong.last_stores[side])
                });
                (
                    self.wrong_element(wrong),
                    reason,
                    Some((self.name(BEFORE, wrong.buffers[BEFORE]), Some(&wrong.at[..]))),
                    places,
                )
            }
            Symptom::Shape { buffers, shapes: [old, new] } => {
                let name = self.name(BEFORE, buffers[BEFORE]);
                let what =
                    format!("`{name}` has the shape {}, where it had {}", shape_text(new), shape_text(old));
                (what, "value", Some((name, None)), [None; 2])
            }
            Symptom::Fault(fault) => {
                let (reason, place) = match &fault.kind {
                    FaultKind::OutOfBounds { name, at, .. } => {
                        ("out-of-bounds", Some((self.renamed(AFTER, name), Some(&at[..]))))
                    }
                    FaultKind::Freed { name } => ("out-of-bounds", Some((name.as_str(), None))),
                    FaultKind::Race { name, at, .. } => {
                        ("race", Some((self.renamed(AFTER, name), Some(&at[..]))))
                    }
                    FaultKind::Uninitialized(_) => ("uninitialized", None),
                    FaultKind::SizesDiffer(..) | FaultKind::Other(_) => ("value", None),
                };
                (self.fault(AFTER, fault), reason, place, [None, Some(fault.site)])
            }
        };
        let row = Comparison::new(name, Verdict::Differs, Some(self.with_sizes(inputs, what)));
        Comparison { witness: Some(self.witness(inputs, reason, place)), places, ..row }
    }

    fn agreement(&self, agreed: &[Inputs]) -> String {
        let elements =
            |inputs: &&Inputs| inputs.shapes.iter().flatten().map(|size| i128::from(*size)).sum::<i128>();
        let Some(largest) = agreed.iter().max_by_key(elements) else { return String::new() };
        let runs = crate::affine::counted(agreed.len(), "run");
        match self.sizes(largest).as_str() {
            "" => format!("; they agreed in {runs}"),
            sizes => format!("; they agreed in {runs}, the largest with {sizes}"),
        }
    }

    pub(super) fn row(&self, name: &str, outcome: &Outcome) -> Comparison {
        let (message, place) = match outcome {
            Outcome::Equal => return Comparison::new(name, Verdict::Equal, None),
            Outcome::Rounding => {
                let message = "float sums or products are reordered or fused, and nothing else changes";
                return Comparison::new(name, Verdict::Rounding, Some(message.to_owned()));
            }
            Outcome::Differs(difference) => return self.difference(name, difference),
            Outcome::Undefined(inputs, fault) => {
                let fault_text = self.with_sizes(inputs, self.fault(BEFORE, fault));
                let at = if self.sizes(inputs).is_empty() { ":" } else { " at every size tried, as" };
                (
                    format!("BEFORE itself is undefined{at} {fault_text}"),
                    Some((BEFORE, fault.site)).filter(|(_, site)| !site.is_empty()),
                )
            }
            Outcome::Unknown(Obstacle { place, what }, agreed) => {
                let line =
                    place.map_or(String::new(), |(side, site)| format!(" ({})", self.line(side, site)));
                (format!("{what}{line}{}", self.agreement(agreed)), *place)
            }
        };
        let places = [BEFORE, AFTER].map(|side| place.filter(|(own, _)| *own == side).map(|(_, site)| site));
        Comparison { places, ..Comparison::new(name, Verdict::Unknown, Some(message)) }
    }
}
