//! Pipelines that are large in one direction.

use itertools::Itertools;

use super::{codes, shown};

#[test]
fn a_huge_tuple_is_past_a_limit() {
    let tuple = |value: fn(usize) -> String| (0..20_000).map(value).join(", ");
    let (f, g) = (tuple(|n| format!("x + {n}")), tuple(|n| format!("f(x)[{n}]")));
    assert_eq!(codes(&format!("f(x) = {{{f}}}\ng(x) = {{{g}}}")), "limit");
}

#[test]
fn schedules_past_the_limit_are_left_out() {
    let updates = "f(x) += 1\n".repeat(999);
    let schedules = (0..101).map(|n| format!("schedule s{n} {{\n}}\n")).join("");
    let text =
        format!("f(x) = 0\n{updates}output f(4)\n{schedules}show s99.f.region()\nshow s100.f.region()");
    let values = shown(&text);
    assert_eq!(values[0], "[0..4]");
    assert_ne!(values[1], "[0..4]");
}

#[test]
fn every_link_of_a_copied_chain_is_a_duplicate() {
    let links = (0..2000).map(|n| format!("a{0}(x) = a{n}(x) + 1\nb{0}(x) = b{n}(x) + 1\n", n + 1)).join("");
    assert_eq!(codes(&format!("a0(x) = x\nb0(x) = x\n{links}")), ["duplicate-func"; 2001].join(" "));
}

#[test]
fn each_of_many_outputs_has_its_condition() {
    let outputs = (0..300).map(|n| format!("f{n}(x) = x + {n}\nf{n}.vectorize(x, 8)\n")).join("");
    assert_eq!(codes(&outputs), ["requires"; 300].join(" "));
}
