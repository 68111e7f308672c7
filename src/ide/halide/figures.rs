//! The table that compares schedules, as plain text and as Markdown.

use itertools::Itertools;

use crate::ide::markdown;
use crate::schedule::{Figures, Lowered};
use crate::solve::Solver;

const HEADINGS: [&str; 9] = [
    "schedule",
    "vector ops",
    "scalar ops",
    "loads per op",
    "peak bytes",
    "accumulators",
    "busiest stage",
    "its stride",
    "its tasks",
];
const UNKNOWN: &str = "?";

pub(in crate::ide) struct CostTable {
    rows: Vec<[String; 9]>,
    /// What the reader needs to know about gaps in it.
    notes: Vec<String>,
}

/// `1,048,576`
pub(super) fn grouped(number: u128) -> String {
    let digits = number.to_string();
    digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).join(",")
}

fn row(name: &str, figures: &Figures) -> [String; 9] {
    let known = |text: Option<String>| text.unwrap_or_else(|| UNKNOWN.to_owned());
    let work = figures.work;
    let ratio = work.map(|work| match work.vector.saturating_add(work.scalar) {
        0 => "-".to_owned(),
        operations => format!("{:.2}", work.loads as f64 / operations as f64),
    });
    let accumulators = figures.accumulators.map(|count| {
        if count == 0 { "-".to_owned() } else { format!("{} of {}", grouped(count), figures.registers) }
    });
    let stride = figures.stride.map(|bytes| format!("{} B", grouped(bytes))).or(work.map(|_| "-".to_owned()));
    [
        name.to_owned(),
        known(work.map(|work| grouped(work.vector))),
        known(work.map(|work| grouped(work.scalar))),
        known(ratio),
        known(figures.peak_bytes.map(grouped)),
        known(accumulators),
        known(figures.busiest.clone()),
        known(stride),
        known(figures.tasks.map(grouped)),
    ]
}

impl CostTable {
    pub(in crate::ide) fn new<'a>(
        schedules: impl Iterator<Item = (&'a str, &'a Lowered)>,
        solver: &Solver,
    ) -> CostTable {
        let (mut rows, mut notes) = (Vec::new(), Vec::new());
        for (name, lowered) in schedules {
            let (figures, case) =
                if lowered.is_complete() { lowered.figures(solver) } else { Default::default() };
            let own = row(name, &figures);
            notes.extend(case.map(|case| format!("`{name}` is counted in its specialization for `{case}`.")));
            notes.extend(match lowered.is_complete() {
                false => Some(format!("`{name}` has an error, or a statement that is skipped.")),
                true if own.iter().any(|cell| cell == UNKNOWN) => {
                    Some("A `?` needs sizes that are not known, or a count that has no closed form. Give the outputs a shape or `set_estimates`.".to_owned())
                }
                true => None,
            });
            rows.push(own);
        }
        CostTable { rows, notes: notes.into_iter().unique().collect() }
    }

    /// Names stand to the left of their columns, and numbers to the right.
    fn is_name(column: usize) -> bool {
        matches!(column, 0 | 6)
    }

    pub(in crate::ide) fn text(&self) -> String {
        let rows =
            std::iter::once(HEADINGS.map(str::to_owned)).chain(self.rows.iter().cloned()).collect_vec();
        let widths: [usize; 9] = std::array::from_fn(|column| {
            rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0)
        });
        let cell = |(column, (text, width)): (usize, (&String, usize))| {
            if CostTable::is_name(column) { format!("{text:<width$}") } else { format!("{text:>width$}") }
        };
        let lines = rows.iter().map(|row| row.iter().zip(widths).enumerate().map(cell).join("  "));
        lines.chain(self.notes.iter().map(|note| format!("// {note}"))).map(|line| line + "\n").collect()
    }

    /// Its paragraphs.
    pub(in crate::ide) fn markdown(&self) -> Vec<String> {
        let rule = (0..HEADINGS.len())
            .map(|column| if CostTable::is_name(column) { "---" } else { "--:" })
            .join(" | ");
        let cell = |text: &String| markdown::prose(&text.replace(['|', '\n', '\r'], " "));
        let rows = self.rows.iter().map(|row| row.iter().map(cell).join(" | "));
        let table =
            [HEADINGS.join(" | "), rule].into_iter().chain(rows).map(|row| format!("| {row} |")).join("\n");
        std::iter::once(table).chain(self.notes.iter().map(|note| markdown::prose(note))).collect()
    }
}
