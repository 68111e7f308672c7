//! Verdicts on accesses and loops. `tests/differential/run verdicts` compares many more with enumeration.

mod bounds;
mod loops;
mod performance;
mod races;

use expect_test::{Expect, expect};
use itertools::Itertools;

use super::{findings, function, hover};
use crate::ide::analysis::{Bounds, Subject};
use crate::ide::{Effort, FileKind, Request, open};

/// A function around `body`, in which `; ` ends a line, and `A]` or `B]` ends the subscripts of `%a` or `%b`.
fn program(body: &str) -> String {
    let arguments =
        "%a: memref<8xf32>, %b: memref<?xf32>, %m: memref<8x8xf32>, %k: index, %x: f32, %flag: i1";
    let types = [("A]", "8"), ("B]", "?"), ("M]", "8x8")];
    let body = types.iter().fold(body.replace("; ", "\n"), |body, (mark, sizes)| {
        body.replace(mark, &format!("] : memref<{sizes}xf32>"))
    });
    function(arguments, &format!("%n = memref.dim %b, %c0 : memref<?xf32>\n{body}"))
}

/// The verdict on each access or on each loop, and then the findings.
fn verdicts(body: &str, of_loops: bool) -> String {
    let text = program(body);
    let rows = open(FileKind::Mlir, &text).analyze(&Request::default()).unwrap();
    let verdicts = rows.into_iter().filter_map(|row| match row.subject {
        Subject::Access(row) if !of_loops => Some(match row.bounds {
            Bounds::Safe => "safe".to_owned(),
            Bounds::OutOfBounds { .. } => "out of bounds".to_owned(),
            Bounds::Conditional { condition, necessary } => {
                format!("{}if {condition}", if necessary { "only " } else { "" })
            }
            Bounds::Unknown { reason } => format!("unknown: {reason}"),
        }),
        Subject::Loop(row) if of_loops => {
            let verdict = row.parallel.map_or("unknown".to_owned(), |parallel| parallel.to_string());
            Some([row.variable, verdict].into_iter().chain(row.explanation).join(" "))
        }
        _ => None,
    });
    verdicts.chain(findings(&text)).join("\n")
}

#[test]
fn the_new_findings_come_in_the_second_wave() {
    let body = "scf.parallel (%i) = (%c0) to (%n) step (%c1) {; memref.store %x, %a[%c0A]; %y = memref.load %m[%c8, %c0M]; \
        %j = arith.maxsi %i, %c0 : index; }";
    let (document, request) = (open(FileKind::Mlir, &program(body)), Request::default());
    let codes = |effort| {
        let found = document.diagnostics(effort, &request);
        (found.diagnostics.iter().map(|one| one.code.name()).join(" "), found.complete)
    };
    assert_eq!(codes(Effort::Quick), ("out-of-bounds".into(), false));
    assert_eq!(codes(Effort::Full), ("race out-of-bounds redundant".into(), true));
    assert_eq!(document.access_counts(&request).out_of_bounds, 1);
}
