use itertools::Itertools;

use super::*;
use crate::ide::findings::{apply, fix_all};
use crate::semantics::diagnostic::Fix;

fn actions(document: &Document, cursor: usize) -> Vec<Fix> {
    let at_cursor = findings(document).into_iter().filter(|found| found.span.touches(cursor));
    let refactorings = document.refactorings(Span::empty_at(cursor), &Request::default());
    at_cursor.flat_map(|found| found.fixes).chain(refactorings).collect()
}

/// Exactly one action has this title, and it leaves no error.
#[track_caller]
fn check(title: &str, before: &str, after: &str) {
    let (document, cursor) = with_cursor(before);
    let offered = actions(&document, cursor);
    let titles = offered.iter().map(|fix| &fix.title).collect_vec();
    let Ok(fix) = offered.iter().filter(|fix| fix.title == title).exactly_one() else { panic!("{titles:?}") };
    let edited = apply(document.text(), &fix.edits);
    assert_eq!(edited, unindented(after));
    assert_eq!(open(FileKind::Affine, &edited).errors(&Request::default()), []);
}

#[test]
fn corrects_a_slip() {
    check("Change to `#tile`", "#tile = 1\nshow #til$0", "#tile = 1\nshow #tile");
    check("Change to `simplify`", "show get().simp$0ilfy()", "show get().simplify()");
    check(
        "Change to `floordiv`",
        "show affine_map<(i) -> (i$0/2)>",
        "show affine_map<(i) -> (i floordiv 2)>",
    );
    check("Change to `-`", "show 2 $0\u{2212} 1", "show 2 - 1");
}

#[test]
fn removes_what_is_unused() {
    check("Remove `#a`", "// Maps.\n/// Doc.\n#a$0 = [1,\n2];\nshow 1", "// Maps.\nshow 1");
    check("Remove `#a`", "#a$0 = 1 // why\nshow 1", "// why\nshow 1");
    check("Remove `#a`", "show 1; #a$0 = 1\nshow 2", "show 1;\nshow 2");
    check("Remove `B`", "param A, B$0 = 2, C\nshow A + C", "param A, C\nshow A + C");
    check("Remove `C`", "param A, C$0\nshow A", "param A\nshow A");
}

#[test]
fn simplifies_in_place_and_keeps_params() {
    let after = "param T = 4\nshow affine_map<(i, j) -> (j * T, // row\ni)>";
    for before in [
        "param T = 4\nshow aff$0ine_map<(i, j) -> (j * T, // row\n(i floordiv T) * T + i mod T)>",
        "param T = 4\nshow affine_map<(i, j) -> (j * T, // row\n(i floordiv T) * T$0 + i mod T)>",
    ] {
        check("Simplify the map", before, after);
    }
    check(
        "Simplify the set",
        "show affine_$0set<(i) : (i >= 0, i >= -4)>",
        "show affine_set<(i) : (i >= 0)>",
    );
}

#[test]
fn replaces_a_composition_and_keeps_its_comments() {
    let maps = "#f = affine_map<(a) -> (a * 2)>\n#g = affine_map<(i) -> (i + 1)>\n";
    check(
        "Replace the composition by its result",
        &format!("{maps}show #f // outer\n.comp$0ose(#g).getNumDims() // one"),
        &format!("{maps}// outer\nshow affine_map<(i) -> ((i + 1) * 2)>.getNumDims() // one"),
    );
}

#[test]
fn extracts_a_literal_above_the_documentation() {
    check(
        "Extract into `#map1`",
        "#map = 1\n// Apart.\n\n/// Doc.\n#a = affine_map<(i) -> ($0i)>.on([4])",
        "#map = 1\n// Apart.\n\n#map1 = affine_map<(i) -> (i)>\n/// Doc.\n#a = #map1.on([4])",
    );
    check(
        "Extract into `#set`",
        "show 1; show affine_set<$0() : ()>",
        "show 1; #set = affine_set<() : ()>; show #set",
    );
}

#[test]
fn inlines_a_name_with_the_brackets_it_needs() {
    check("Inline `#n` everywhere", "#n$0 = 1 + 2\nshow [#n, #n * 3]", "show [1 + 2, (1 + 2) * 3]");
    check("Inline `#n` here", "#n = 4\nshow #n$0 + #n", "#n = 4\nshow 4 + #n");
    check("Inline `#n`", "#n$0 = 4\nshow#n", "show 4");
    assert!(!titles("#e$0 = s0 + 1\nparam s0 = 3\nshow #e").contains("Inline"));
}

#[test]
fn writes_down_what_is_proved() {
    let map = "#m = affine_map<(i) -> (3 - i)>.on([4]) // flip";
    let at_name = map.replace("#m", "#$0m");
    check(
        "Insert `assert #m.isBijective([0..4])`",
        &at_name,
        &format!("{map}\nassert #m.isBijective([0..4])"),
    );
    check(
        "Insert an `assert` of this value",
        "sh$0ow 1 + 2; show 4",
        "show 1 + 2;\nassert (1 + 2) == 3; show 4",
    );
    let (document, cursor) =
        with_cursor("#m = affine_map<(i) -> (i + 1)>\nparam d0 = 3\nshow$0 #m.getResult(0)");
    assert!(actions(&document, cursor).iter().all(|fix| !fix.title.contains("assert")));
    let (document, cursor) = with_cursor("param W\nshow$0 W > 8");
    assert_eq!(actions(&document, cursor), []);

    let (document, cursor) = with_cursor(&at_name);
    let fix =
        actions(&document, cursor).into_iter().find(|fix| fix.title == "Insert the inverse of `#m`").unwrap();
    let checked =
        apply(document.text(), &fix.edits) + "assert #m_inverse.compose(#m) == affine_map<(i) -> (i)>";
    assert_eq!(open(FileKind::Affine, &checked).errors(&Request::default()), []);
}

#[test]
fn fixing_all_spares_a_map_whose_spelling_is_looked_at() {
    let fixed = |text: &str| fix_all(&document(text), &Request::default()).0.text().to_string();
    let hidden = "param W\nparam U = W\n#m = affine_map<(W) -> (W + U + U - U)>\n";
    assert!(!fixed(hidden).contains("W + W") && !fixed(hidden).contains("W * 2"));
    let map = "#m = affine_map<(i, j) -> (i + j - j)>\n";
    assert_eq!(fixed(map), "#m = affine_map<(i, j) -> (i)>\n");
    assert!(fixed(&format!("{map}show #m.isFunctionOfDim(1)")).starts_with(map));
}

#[test]
fn uses_or_merges_into_an_earlier_equal_map() {
    let first = "#a = affine_map<(i) -> (i * 2)>\n";
    for second in [
        "#b$0 = affine_map<(k) -> (k + k)> // twice\nshow #b",
        "#b = affine_map<(k) -> (k$0 + k)> // twice\nshow #b",
    ] {
        let before = format!("{first}{second}");
        check("Use `#a`", &before, &format!("{first}#b = #a // twice\nshow #b"));
        check("Merge `#b` into `#a`", &before, &format!("{first}// twice\nshow #a"));
    }
    check(
        "Use `#a`",
        &format!("{first}show affine_map<($0k) -> (k * 2)>.on([4])"),
        &format!("{first}show #a.on([4])"),
    );
}

fn titles(fixture: &str) -> String {
    let (document, cursor) = with_cursor(fixture);
    actions(&document, cursor).iter().map(|fix| &fix.title).join("; ")
}

#[test]
fn another_spelling_is_not_offered_where_spelling_is_looked_at() {
    let twins = "#a = affine_map<(i) -> (i floordiv 2 + i ceildiv 2)>\n#b$0 = affine_map<(i) -> (i)>\n";
    let replaces = |asked: &str| {
        let offered = titles(&format!("{twins}assert #b.{asked}()"));
        ["Use `#a`", "Merge `#b` into `#a`"].map(|title| offered.contains(title))
    };
    assert_eq!((replaces("isInjective"), replaces("isIdentity")), ([true; 2], [false; 2]));
}

#[test]
fn a_result_keeps_the_names_of_params_or_is_not_offered() {
    check(
        "Replace the call by its result",
        "param T = 8\nshow affine_map<(i) -> (i * T + i - i)>.simpl$0ify()",
        "param T = 8\nshow affine_map<(i) -> (i * T)>",
    );
    let maps = "param T = 8\n#split = affine_map<(i) -> (i floordiv T, i mod T)>\n#join = affine_map<(a, b) -> (a * T + b, b)>\n";
    check(
        "Replace the composition by its simplified result",
        &format!("{maps}show #join.comp$0ose(#split)"),
        &format!("{maps}show affine_map<(i) -> (i, i mod T)>"),
    );
    let chosen = "(affine_map<(i) -> (i mod T)>.on([4]).isInjective() ? get(1, 0, d0) : get(1, 0, 0))";
    assert!(!titles(&format!("param T = 8\nshow {chosen}.simpl$0ify()")).contains("Replace"));
}

#[test]
fn simplifying_keeps_the_domain_and_a_spelling_that_is_asked_about() {
    let scaled = "#m = aff$0ine_map<(i)[n] -> ((i * n) floordiv n)>";
    assert!(!titles(scaled).contains("Simplify"));
    check(
        "Simplify the map",
        &format!("{scaled}.on([4, 1..])"),
        "#m = affine_map<(i)[n] -> (i)>.on([4, 1..])",
    );
    let maps = "#m = affine_map<(i, j) -> (j, i$0 + j - j)>\n#n = #m\n#other = get(1, 0)\n";
    assert!(!titles(&format!("{maps}show #n.isPermutation()")).contains("Simplify"));
    assert!(titles(&format!("{maps}show #other.isPermutation()")).contains("Simplify"));
}

#[test]
fn a_dearer_earlier_map_merges_into_the_later_one() {
    let (dear, plain) =
        ("#a = affine_map<(i) -> (i floordiv 2 + i ceildiv 2)>", "#b = affine_map<(i) -> (i)>");
    let at_name = plain.replace("#b", "#b$0");
    check("Merge `#a` into `#b`", &format!("{dear}\n{at_name}\nshow #a"), &format!("{plain}\nshow #b"));
    check(
        "Merge `#a` into `#b`",
        &format!("/// Dear.\n{dear}\nshow #a\n/// Plain.\n{at_name}\nassert #b.isIdentity()"),
        &format!("/// Plain.\n{plain}\nshow #b\nassert #b.isIdentity()"),
    );
    let on_param = format!("{dear}\nshow #a\nparam T = 1\n#b$0 = affine_map<(i) -> (i * T)>");
    assert!(!titles(&on_param).contains("Merge `#a`"));
}

#[test]
fn a_comment_that_reads_as_a_division_becomes_one() {
    check("Change to `floordiv`", "param x\n#r = x /$0/ 64 % 8", "param x\n#r = x floordiv 64 % 8");
    check(
        "Change to `floordiv`",
        "show affine_map<(i)[n] -> (i/$0/n, i)>",
        "show affine_map<(i)[n] -> (i floordiv n, i)>",
    );
    check("Change to `/`", "param B\nf(x) = (x + 1) /$0/ B", "param B\nf(x) = (x + 1) / B");
    for meant in [
        "#r = 8 // 64 lanes",
        "#r = 8  // 64",
        "#r = 8 // why",
        "param W // W",
        "show 8 * 8 // 64",
        "#m = get(1, 0) // 2",
        "input src(4) // 4",
        "f(x) = x\nf.split(x, a, b, 8) // 8",
    ] {
        let codes = findings(&document(meant)).iter().map(|found| found.code.name()).collect_vec();
        assert!(!codes.contains(&"division-as-comment"), "{meant}");
    }
}
