//! The reference page, from the tables that everything else reads.

use itertools::Itertools;

use crate::schedule::Tail;
use crate::semantics::affine_file::methods::GROUPS;
use crate::semantics::halide::builtins::BUILTINS;
use crate::semantics::halide::directives::{DIRECTIVES, tail_documentation};

const INTRODUCTION: &str = "\
<!-- Generated from the tables in src/semantics. `UPDATE_EXPECT=1 cargo test reference` writes it again. -->

# Reference

Every method, function and directive of the [`.affine` language](language.md). Positions count from 0. A call on `unknown`, or
with it, gives `unknown`.

The members of `mlir::AffineMap` keep MLIR's names and give MLIR's answers, so they look at how a map is spelled after local
folding. Call `simplify()` first for an answer by meaning. A call that breaks a precondition is the error `precondition`.
";

/// The text of `docs/reference.md`.
fn reference_page() -> String {
    let mut page = INTRODUCTION.to_owned();
    for group in GROUPS {
        page += &format!("\n## {}\n\n| call | gives | meaning |\n| --- | --- | --- |\n", group.title);
        for method in group.methods {
            let prefix = group.receiver.prefix();
            let calls = method.signatures().map(|signature| format!("`{prefix}{signature}`")).join(", ");
            page += &format!("| {calls} | {} | {} |\n", method.gives, method.documentation);
        }
    }
    page += "\n## Directives\n\nA `tail` may be left out. See [Funcs and schedules](schedules.md).\n\n| call | meaning |\n| --- | --- |\n";
    for entry in DIRECTIVES {
        let calls = entry.signatures().map(|signature| format!("`{signature}`")).join(", ");
        page += &format!("| {calls} | {} |\n", entry.documentation);
    }
    page += "\n## Tail strategies\n\n| name | meaning |\n| --- | --- |\n";
    for tail in Tail::ALL {
        page += &format!("| `{}` | {} |\n", tail.name(), tail_documentation(tail));
    }
    page += "\n## Functions in a func\n\n| names | parameters | meaning |\n| --- | --- | --- |\n";
    for builtin in BUILTINS {
        page += &format!(
            "| `{}` | `{}` | {} |\n",
            builtin.names.join("`, `"),
            builtin.parameters,
            builtin.documentation
        );
    }
    page
}

#[test]
fn the_reference_page_is_up_to_date() {
    expect_test::expect_file!["../../../docs/reference.md"].assert_eq(&reference_page());
}
