//! What is said of one access, tile or guard.

use itertools::Itertools;

use crate::affine::{Expr, counted};
use crate::ide::markdown::code;
use crate::semantics::mlir_file::Analysis;
use crate::semantics::mlir_file::verdicts::{self, BoundsVerdict, Guard, Occasion, Stride, StrideLength};
use crate::syntax::mlir_file::{OpRef, Reading};

pub(super) fn bounds(analysis: &mut Analysis, verdict: &BoundsVerdict) -> String {
    match verdict {
        BoundsVerdict::Safe => "**In bounds** for every input.".to_owned(),
        BoundsVerdict::OutOfBounds(fault) => format!("**Out of bounds**: {}.", fault.message),
        BoundsVerdict::Unknown(reason) => format!("**Bounds unknown**: {reason}."),
        BoundsVerdict::Conditional(breaches) => {
            let conditions = breaches.conditions(analysis);
            let link = if conditions.iter().all(|own| own.is_necessary) { "only if" } else { "if" };
            let every = if conditions.iter().any(|own| own.names_loops) { " in every iteration" } else { "" };
            let example = breaches.example(analysis).map_or(String::new(), |example| format!("; {example}"));
            let list = conditions.iter().map(|own| code(&own.text)).join(" and ");
            format!("**In bounds {link}** {list}{every}{example}.")
        }
    }
}

fn elements(count: i64) -> String {
    let sign = if count < 0 { "-" } else { "" };
    format!("{sign}{}", counted(usize::try_from(count.unsigned_abs()).unwrap_or(usize::MAX), "element"))
}

pub(super) fn strides<'a>(
    analysis: &mut Analysis<'_, 'a>,
    op: OpRef,
    reading: &Reading<'a>,
) -> Option<String> {
    let strides = verdicts::strides(analysis, op, reading)?;
    let sentence = |Stride { along, is_across_threads, length, width }: &Stride| {
        let length = match length {
            StrideLength::Even(Expr::Const(0)) => "0, the same element".to_owned(),
            StrideLength::Even(Expr::Const(count)) if Some(*count) == *width => {
                format!(
                    "{}, {}",
                    elements(*count),
                    if *is_across_threads { "coalesced" } else { "contiguous" }
                )
            }
            StrideLength::Even(Expr::Const(count)) => elements(*count),
            StrideLength::Even(count) => format!("{} elements", code(&analysis.variables.show(count))),
            StrideLength::Uneven(range) if range.as_const().is_some() => format!("uneven, in {range}"),
            StrideLength::Uneven(_) => "uneven".to_owned(),
        };
        let direction = if *is_across_threads { "across the threads" } else { "along" };
        format!("Stride {direction} {}: {length}.", code(&analysis.variables.name(along)))
    };
    (!strides.is_empty()).then(|| strides.iter().map(sentence).join(" "))
}

fn bytes(bits: i128) -> String {
    let bytes = (bits + 7) / 8;
    let units = [(1 << 30, "GiB"), (1 << 20, "MiB"), (1 << 10, "KiB")];
    match units.iter().find(|(unit, _)| bytes >= *unit && bytes % unit == 0) {
        Some((unit, name)) => format!("{} {name}", bytes / unit),
        None => counted(usize::try_from(bytes).unwrap_or(usize::MAX), "byte"),
    }
}

pub(super) fn tile(analysis: &mut Analysis, op: OpRef, reading: &Reading) -> Option<String> {
    let tile = verdicts::tile(analysis, op, reading)?;
    let Some(most) = tile.most else {
        let each = tile.bits_per_element.map_or(String::new(), |bits| format!(" of {}", bytes(bits.into())));
        return Some(format!(
            "Footprint: {} elements{each}.",
            code(&analysis.variables.show(&tile.elements))
        ));
    };
    let size = tile.bits_per_element.map(|bits| format!(", {}", bytes(i128::from(bits) * i128::from(most))));
    let lead = match tile.sizes.iter().map(Expr::as_const).collect::<Option<Vec<_>>>() {
        Some(sizes) if sizes.len() > 1 => format!("{} = ", sizes.iter().join(" x ")),
        Some(_) => String::new(),
        None => "at most ".to_owned(),
    };
    Some(format!("Footprint: {lead}{}{}.", elements(most), size.unwrap_or_default()))
}

pub(super) fn guard(analysis: &mut Analysis, op: OpRef) -> Option<String> {
    let guard = Guard::of(analysis, op)?;
    if let Some(choice) = guard.constant_choice(analysis, op) {
        return Some(match &guard {
            Guard::Mask(_) => "Always full.".to_owned(),
            Guard::Extreme { choices, .. } => {
                format!("Always {}.", code(&analysis.variables.show(&choices[choice])))
            }
            Guard::Branch(_) => "Always taken.".to_owned(),
        });
    }
    let (occasion, value) = guard.occasion(analysis, op)?;
    let (acts, always, value) = match &guard {
        Guard::Mask(lanes) => {
            let all = lanes.iter().fold(1_i64, |all, (_, width)| all.saturating_mul(*width));
            (
                "Partial".to_owned(),
                "Never full".to_owned(),
                value.map(|set| format!(", {set} of {all} lanes")),
            )
        }
        Guard::Extreme { is_min, choices } => {
            let acts =
                format!("{} {}", if *is_min { "Below" } else { "Above" }, choices[guard.whole_tile()?]);
            let always = format!("Always {}", acts.to_lowercase());
            (acts, always, value.map(|value| format!(", where it is {value}")))
        }
        Guard::Branch(_) => ("Skipped".to_owned(), "Never taken".to_owned(), None),
    };
    Some(match occasion {
        Occasion::Always => format!("{always}."),
        Occasion::OnlyAt(place) => format!("{acts} only at {}{}.", code(&place), value.unwrap_or_default()),
        Occasion::OnlyInLast(own) => {
            format!("{acts} only in the last iteration of {}.", code(&analysis.variables.name(&own)))
        }
        Occasion::FirstAt(place) => format!("{acts} at {}, among others.", code(&place)),
    })
}
