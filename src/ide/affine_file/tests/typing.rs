//! Completion and signature help.

use itertools::Itertools;

use super::features::MAPS;
use super::*;
use crate::ide::Completion;

const FUNCS: &str = "input src(8, 8)\ninput lut\nf(x, y) = src(x, y)\nfine(x) = x\n";

fn completions(line: &str) -> Vec<String> {
    let (document, cursor) = with_cursor(&format!("{MAPS}{line}"));
    document.completions(cursor, &Request::default()).into_iter().map(|one| one.label).collect()
}

#[test]
fn completion_knows_the_receiver() {
    let has = |line: &str, label: &str| completions(line).iter().any(|one| one == label);
    assert!(has("show #join.$0\nshow 1", "compose") && !has("show #join.$0", "count"));
    assert!(
        has("show (#join.compose(#split)).domain().co$0", "count")
            && !has("show #join.domain().$0", "compose")
    );
    assert!(has("show [1, #missing.domain().$0]", "count") && !has("show #missing.domain().$0", "compose"));
    assert!(
        has("show affine_set<(i) : ()>\n.$0", "sample") && !has("show affine_set<(i) : ()>.$0", "bounds")
    );
    assert!(has("$0", "assert") && has("show 1; as$0", "assume") && has("show $0", "getPermutationMap"));
}

#[test]
fn completion_offers_only_what_can_stand_there() {
    assert_eq!(completions("show #s$0\n#later = 1"), ["#join", "#split"]);
    assert_eq!(completions("show affine_map<(a)[n] -> (a + $0"), ["a", "n", "T", "min", "max", "xor"]);
    assert_eq!(completions("show affine_map<(a) -> (a fl$0)>"), ["floordiv", "ceildiv", "mod"]);
    assert!(completions("show affine_map<(a, $0").is_empty() && completions("// see #$0").is_empty());
    assert!(completions("// affine-ls: allow(unused, assert-$0").contains(&"assert-failed".to_owned()));
}

#[test]
fn signature_help_follows_the_argument() {
    let active = |line: &str| {
        let (document, cursor) = with_cursor(&format!("{MAPS}{line}"));
        let help = document.signature(cursor, &Request::default())?;
        let (label, parameters) = &help.overloads[help.active_overload];
        Some(format!("{label} at {}", parameters[help.active_parameter]))
    };
    assert_eq!(active("show #join.shiftDims(1, $0").unwrap(), "shiftDims(shift, from) -> map at from");
    assert_eq!(active("show #join.on([(4), $0])").unwrap(), "on(shape) -> map at shape");
    assert_eq!(active("show get(2, 0, min(d0, d1, 3, $0").unwrap(), "min(a, b, ...) -> expression at ...");
    assert_eq!(active("show #join.on([4])$0"), None);
}

#[test]
fn no_list_is_open_at_a_new_name_or_a_whole_one() {
    for line in [
        "param M$0",
        "param A = 4, B$0",
        "input a$0",
        "rdom r$0",
        "schedule s$0",
        "Var m$0",
        "const int s$0",
        "#s$0",
        "#s$0 = 1",
        "p$0(x) = 1",
        "g(m$0) = 1",
        "f.split(x, s$0",
        "f.tile(x, y, xo, yo, xi, s$0",
        "#splits = 1\n#t = #split$0",
        "show T$0",
        "show d0$0",
        "show 4$0",
        "g(x) = x$0",
        "output f$0",
        "f$0",
        "input a: uint8$0",
    ] {
        assert_eq!(completions(&format!("{FUNCS}{line}")), [""; 0], "{line}");
    }
    assert!(completions("param A = 4, B = $0").starts_with(&["T".to_owned(), "A".to_owned()]));
    assert!(completions(&format!("{FUNCS}f($0) += 1")).contains(&"src".to_owned()));
}

/// `text` is as it stands, so it may lack its last line end.
fn snippets(text: &str) -> Vec<Completion> {
    let document = open(FileKind::Affine, &text.replace("$0", ""));
    let all = document.completions(text.find("$0").unwrap(), &Request::default());
    assert!(all.is_sorted_by_key(|one| one.rank));
    all.into_iter().filter(|one| one.snippet.is_some()).collect()
}

#[test]
fn snippets_are_offered_only_where_a_statement_starts() {
    for text in
        ["$0", "ma$0", "show 1\n$0", "show 1\nma$0\nshow 2", "show 1; ma$0 // why", "schedule s {\n  p$0\n}"]
    {
        assert_eq!(snippets(text).len(), 8, "{text}");
    }
    for text in ["show ma$0", "show 1 +\n$0", "show [1,\nma$0]", "ma$0 = 1", "// ma$0", "show 1 $0"] {
        assert_eq!(snippets(text), [], "{text}");
    }
    assert_eq!(snippets("param$0").iter().map(|one| &one.label).collect_vec(), ["param"]);
}

#[test]
fn the_common_directives_rank_first() {
    let offered = completions(&format!("{FUNCS}f.co$0"));
    let matching = offered.iter().filter(|label| label.starts_with("co")).collect_vec();
    assert_eq!(matching, ["compute_at", "compute_root", "compute_inline", "compute_with"]);
}

#[test]
fn signature_help_goes_by_the_kinds_of_the_arguments() {
    for (line, parameter) in [
        ("f.tile(j, i, jo, io, ji, ii, $0", "x_factor"),
        ("f.tile(j, i, jo, io, ji$0", "xi"),
        ("f.tile(j, i, ji, ii, T$0", "x_factor"),
        ("f.tile(j, i, ji, ii, T, 4 * (1 + 1), $0", "tail"),
        ("f.tile({j, i}, {ji, ii}, $0", "{factors}"),
        ("f.gpu_tile(x, y, tx, ty, 8, $0", "y_factor"),
        ("f.gpu_tile(x, tx, 8, $0", "tail"),
        ("f.reorder(a, b, c, $0", "..."),
        ("g(x) = src(x, $0", "y"),
        ("g(x) = lut(x, x, $0", "..."),
        ("input image(4, $0", "y_size"),
        ("output f($0", "x_size"),
        ("rdom r(0, 3, 0, $0", "y_extent"),
        ("RDom r(0, 3, 0, 3, $0", "z_min"),
    ] {
        let (document, cursor) = with_cursor(&format!("{MAPS}{FUNCS}{line}"));
        let help = document.signature(cursor, &Request::default()).expect(line);
        assert_eq!(help.overloads[help.active_overload].1[help.active_parameter], parameter, "{line}");
    }
}
