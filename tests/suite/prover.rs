//! Answers that a user can read, where the property tests can only say that they are right.

use crate::support::{Folder, check};

fn shown(value: &str) -> String {
    let run = Folder::with(&[]).run_on(&["eval", "-"], &format!("param M, N\nshow {value}"));
    assert_eq!(run.status, 0, "{run:?}");
    run.out.trim_end().to_owned()
}

#[test]
fn identities_are_proved() {
    let run = check("identities.affine", include_str!("../fixtures/identities.affine"));
    assert_eq!(run.status, 0, "{}", run.out);
}

#[test]
fn simplified_results_are_what_a_person_would_write() {
    for (result, domain, simplest) in [
        ("j + i - (i floordiv 16) * 16 + 7", "", "j + i mod 16 + 7"),
        ("((i * 6) floordiv 8) floordiv 2", "", "(i * 3) floordiv 8"),
        ("((i floordiv 4) mod 8) * 4 + i mod 4", "", "i mod 32"),
        ("(i + 7) floordiv 8", "", "i ceildiv 8"),
        ("i floordiv 3 + (i + 1) floordiv 3 + (i + 2) floordiv 3", "", "i"),
        ("((i mod 16 + (i floordiv 64) * 48) mod 32) floordiv 16", "", "(i floordiv 64) mod 2"),
        ("(i * 8 + j) floordiv 16", ".on([.., 8])", "i floordiv 2"),
        ("(i * N + j) mod N", ".on([M, N])", "j"),
        ("(i + j) mod 4", ".on([64, 4]).on(affine_set<(i, j) : (i mod 4 == 0)>)", "j"),
        ("min(i, j)", ".on(affine_set<(i, j) : (i >= j)>)", "j"),
        (
            "(i floordiv 32) * 4096 + (j floordiv 32) * 1024 + (i mod 32) * 32 + j mod 32",
            "",
            "(i floordiv 32) * 4096 + (j floordiv 32) * 1024 + (i mod 32) * 32 + j mod 32",
        ),
    ] {
        let got = shown(&format!("affine_map<(i, j) -> ({result})>{domain}.simplify()"));
        assert!(got.starts_with(&format!("affine_map<(i, j) -> ({simplest})>")), "{result}: {got}");
    }
}

#[test]
fn bounds_use_params() {
    let bounds = shown("affine_map<(i, j) -> (i * N + j, i floordiv 4, j mod 8)>.on([M, N]).bounds()");
    assert_eq!(bounds, "[0..N * M, 0..M ceildiv 4, 0..min(N, 8)]");
    assert_eq!(shown("affine_map<(i)[s] -> (i * s, i mod s)>.bounds()"), "[.., 0..]");
}

#[test]
fn witnesses_are_small_and_not_negative() {
    assert_eq!(shown("affine_map<(i, j) -> (i * 32 + j)>.collision()"), "[[0, 32], [1, 0]]");
}

#[test]
fn a_division_that_changes_nothing_does_not_hide_the_inverse() {
    let layout = "affine_map<(i, j) -> (((j + i) mod 6) mod 16, i)>.on([30, 6])";
    assert_eq!(shown(&format!("{layout}.inverse().compose({layout}) == getMultiDimIdentityMap(2)")), "true");
}

#[test]
fn factoring_alone_is_no_finding() {
    assert_eq!(check("a.affine", "show affine_map<(i, j) -> (i * 4 + j * 4)>").out, "");
}

#[test]
fn a_small_box_is_decided_however_tangled_the_map() {
    let tangled = (0..30).fold("i".to_owned(), |inner, _| format!("({inner} * 3 + 1) floordiv 2"));
    let last = (0..30).fold(499_i64, |value, _| (value * 3 + 1) / 2);
    assert_eq!(
        shown(&format!("affine_map<(i) -> ({tangled})>.on([500]).bounds()")),
        format!("[0..{}]", last + 1)
    );
}
