//! Applies every action that random files offer, and compares every `show` and `assert` before and after.

use fastrand::Rng;
use itertools::Itertools;

use super::*;
use crate::affine::Map;
use crate::ide::findings::{apply, fix_all};
use crate::semantics::diagnostic::{Fix, Severity};
use crate::solve::Solver;
use crate::solve::tests::seeds;

/// In pairs that are equal, but for the domain or for some values of `T`.
const RESULTS: &[&str] = &[
    "i",
    "(i * n) floordiv n",
    "j",
    "(j floordiv T) * T + j mod T",
    "i + j - j",
    "(i floordiv n) * n + i mod n",
    "i mod T",
    "i - (i floordiv T) * T",
    "i mod 4",
    "(j * W) mod W + i",
];
const DOMAINS: &[&str] = &["", "", ".on([4, T])", ".on([T, 4, -2..3])", ".on([4, 4, 1..3])", ".on(#s)"];
const QUESTIONS: &[&str] = &[
    "show M",
    "show M.on([4, 4, -2..1]).bounds()",
    "show M.on([8, 2, 0..2]).isInjective()",
    "assert M == M",
    "show M.getSubMap([1]).isFunctionOfDim(1)",
    "show M.compressUnusedSymbols().isPermutation()",
    "show M.structuralHash()",
    "show #s.structuralHash()",
];

fn map(random: &mut Rng, names: usize) -> String {
    let results = [(); 2].map(|()| RESULTS[random.usize(..RESULTS.len())]).join(", ");
    let domain = DOMAINS[random.usize(..DOMAINS.len())];
    match (random.u8(..4), names) {
        (0, 1..) => {
            format!("#m{}.compose(affine_map<(i, j) -> (j + i - i, i mod T)>)", random.usize(..names))
        }
        (1, 1..) => format!("#m{}{domain}", random.usize(..names)),
        _ => format!("affine_map<(i, j)[n] -> ({results})>{domain}"),
    }
}

fn file(random: &mut Rng) -> String {
    let mut lines = vec![
        "param T = 4, W".to_owned(),
        "#s = affine_set<(i, j) : (i >= 0, i >= -4, j >= 0, j <= T)>".to_owned(),
        "#m0 = affine_map<(i, j)[n] -> (i + j - j, (j floordiv 4) * 4 + j mod 4)>".to_owned(),
    ];
    for names in 1..4 {
        let twin = "affine_map<(i, j)[n] -> (i, j)>".to_owned();
        lines.push(format!("#m{names} = {}", if random.u8(..4) == 0 { twin } else { map(random, names) }));
        let question = QUESTIONS[random.usize(..QUESTIONS.len())].split('M').map(str::to_owned);
        lines.push(Itertools::intersperse_with(question, || map(random, names + 1)).collect());
    }
    lines.join("\n") + "\n"
}

enum Answer {
    Map(Map),
    Printed(String),
}

/// A map may print in another way, if it has the same domain and values.
impl PartialEq for Answer {
    fn eq(&self, other: &Answer) -> bool {
        match (self, other) {
            (Answer::Map(a), Answer::Map(b)) => {
                a == b || Solver::default().separating_point(a, b) == Ok(None)
            }
            (Answer::Printed(a), Answer::Printed(b)) => a == b || a == "unknown" || b == "unknown",
            _ => false,
        }
    }
}

fn answers(text: &str) -> Vec<Answer> {
    let (document, request) = (open(FileKind::Affine, text), Request::default());
    let shown = document.shown(&request).into_iter().map(|shown| {
        match document.map_at(shown.span.start as usize, &request) {
            Some(placed) => Answer::Map(placed.map),
            None => Answer::Printed(shown.value.unwrap_or_default()),
        }
    });
    let errors = document.errors(&request).into_iter().filter(|error| error.severity == Severity::Error);
    shown.chain(errors.map(|error| Answer::Printed(error.code.name().into()))).collect()
}

fn every_action(document: &Document, text: &str) -> Vec<Fix> {
    let places = ["#m", "#s", "affine_", "compose"].iter().flat_map(|word| text.match_indices(word));
    let refactorings =
        places.flat_map(|(at, _)| document.refactorings(Span::empty_at(at + 1), &Request::default()));
    let all = findings(document).into_iter().flat_map(|found| found.fixes).chain(refactorings);
    all.unique_by(|fix| apply(document.text(), &fix.edits)).collect()
}

#[test]
fn no_action_changes_an_answer() {
    let mut kinds = Vec::new();
    for seed in seeds(12) {
        let text = file(&mut Rng::with_seed(seed));
        let (document, before) = (open(FileKind::Affine, &text), answers(&text));
        let retuned = |text: &str| answers(&text.replace("T = 4", "T = 3"));
        let fixed = fix_all(&document, &Request::default()).0.text().to_string();
        let actions = every_action(&document, &text).into_iter();
        let edited = actions.map(|fix| (apply(document.text(), &fix.edits), fix.title));
        for (after, title) in edited.chain([(fixed, "--fix".to_owned())]) {
            let kind = title.split(' ').next().unwrap().to_owned();
            assert!(answers(&after) == before, "seed {seed}, {title}:\n{text}\n{after}");
            // These others rest on what is equal or proved for now, and say so.
            if matches!(kind.as_str(), "Simplify" | "Replace" | "--fix") && after != text {
                assert!(retuned(&after) == retuned(&text), "seed {seed}, {title}, T = 3:\n{text}\n{after}");
            }
            kinds.push(kind);
        }
    }
    for kind in ["Simplify", "Replace", "Merge", "Use", "Inline", "Extract", "Insert", "Remove"] {
        assert!(kinds.iter().any(|tried| tried == kind), "no file offered {kind}");
    }
}
