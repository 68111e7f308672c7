//! What a hover says about a map or set, in both kinds of file.

use itertools::Itertools;

use super::markdown::{block, code};
use crate::affine::{Expr, Map, Point, Range, Set, counted};
use crate::solve::Solver;

/// For each fact. A hover that waits for a hard proof is worse than one that says less.
const STEPS: u64 = 5 * Solver::QUICK_BUDGET;
const MOST_LISTED: usize = 8;

/// Paragraphs to put below the map itself: a simpler spelling, its kind, its ranges and its collisions.
/// `language` is that of the code blocks.
pub(crate) fn of_map(map: &Map, solver: &Solver, language: &str) -> Vec<String> {
    let solver = solver.clone().with_budget(STEPS);
    if solver.overlap(map, map) == Ok(false) {
        return vec!["Its domain is empty.".to_owned()];
    }
    let simplest = solver.simplify(map);
    let simpler = (simplest.results() != map.results())
        .then(|| format!("Simplifies to\n{}", block(language, &simplest.to_string())));
    simpler.into_iter().chain(behaviour(&simplest, &solver)).collect()
}

/// [`behaviour`], for a map that has not been simplified.
pub(crate) fn behaviour_of(map: &Map, solver: &Solver) -> Option<String> {
    let solver = solver.clone().with_budget(STEPS);
    behaviour(&solver.simplify(map), &solver)
}

/// One paragraph on the kind, the ranges and the collisions of a map that has been simplified.
pub(crate) fn behaviour(simplest: &Map, solver: &Solver) -> Option<String> {
    let kind = kind(simplest);
    // The kind says it all, unless there is a domain.
    let has_more = kind.is_none() || simplest.has_domain();
    let bounds = has_more.then(|| solver.bounds(simplest).ok().flatten()).flatten();
    let layout = has_more.then(|| layout(simplest, bounds.as_deref(), solver)).flatten();
    let ranges = bounds
        .filter(|shape| !simplest.is_constant() && shape.iter().any(|range| *range != Range::default()));
    let ranges = ranges.map(|shape| match &shape[..] {
        [only] => format!("The result lies in {}.", code(&only.to_string())),
        _ => format!("The results lie in {}.", code(&format!("[{}]", shape.iter().format(", ")))),
    });
    let facts = [kind, ranges, layout].into_iter().flatten().join(" ");
    Some(facts).filter(|facts| !facts.is_empty())
}

pub(crate) fn of_set(set: &Set, solver: &Solver, language: &str) -> Vec<String> {
    let solver = solver.clone().with_budget(STEPS);
    let whole = Map::of_domain(set.clone());
    let example = match solver.sample(set) {
        Ok(None) => return vec!["Empty: no integer point satisfies it.".to_owned()],
        Ok(Some(point)) => Some(code(&set.space().assignment(&point))).filter(|_| set.space().inputs() > 0),
        Err(_) => None,
    };
    let simplest = solver.simplify_set(set);
    if simplest.constraints().is_empty() {
        return vec!["Holds everywhere.".to_owned()];
    }
    let (dims, symbols) = whole.input_names();
    let conditions =
        simplest.constraints().iter().map(|constraint| constraint.readable(&dims, &symbols)).join("\n");
    let size = match solver.count(set) {
        Ok(Some(count)) => format!("It has {count} point{}", if count == 1 { "" } else { "s" }),
        Ok(None) => "It has infinitely many points".to_owned(),
        Err(_) => "It has points".to_owned(),
    };
    let size = example.map(|example| format!("{size}, such as {example}."));
    [format!("Holds where\n{}", block(language, &conditions))].into_iter().chain(size).collect()
}

/// `Equal to #a, #b and 3 more.`; `None` without names.
pub(crate) fn equals(names: impl ExactSizeIterator<Item = impl AsRef<str>>) -> Option<String> {
    let more = names.len().saturating_sub(MOST_LISTED);
    let listed = names
        .take(MOST_LISTED)
        .map(|name| code(name.as_ref()))
        .chain((more > 0).then(|| format!("{more} more")));
    Some(enumeration(listed.collect()))
        .filter(|list| !list.is_empty())
        .map(|list| format!("Equal to {list}."))
}

fn enumeration(mut items: Vec<String>) -> String {
    match items.pop() {
        Some(last) if !items.is_empty() => format!("{} and {last}", items.join(", ")),
        last => last.unwrap_or_default(),
    }
}

fn kind(map: &Map) -> Option<String> {
    if map.is_identity() {
        return Some("The identity.".to_owned());
    }
    if map.is_constant() && !map.results().is_empty() {
        return Some("A constant.".to_owned());
    }
    let dims = map.results().iter().filter(|result| result.as_const() != Some(0)).map(Expr::as_dim);
    let dims: Vec<usize> =
        dims.collect::<Option<_>>().filter(|dims: &Vec<usize>| dims.iter().all_unique())?;
    let names = map.input_names().0;
    let dropped =
        (0..map.dims()).filter(|dim| !dims.contains(dim)).map(|dim| code(&names[dim])).collect_vec();
    let zeros = map.results().len() - dims.len();
    let noun = match (zeros, dropped.is_empty()) {
        (0, true) => return Some("A permutation.".to_owned()),
        (0, false) => "A projection",
        _ => "A broadcast",
    };
    let effects = [
        (zeros > 0).then(|| format!("holds {} at 0", counted(zeros, "result"))),
        (!dropped.is_empty()).then(|| format!("drops {}", enumeration(dropped))),
        (!dims.is_sorted()).then(|| "permutes the rest".to_owned()),
    ];
    Some(format!("{noun}: it {}.", enumeration(effects.into_iter().flatten().collect())))
}

fn layout(map: &Map, bounds: Option<&[Range]>, solver: &Solver) -> Option<String> {
    if map.dims() == 0 || map.results().is_empty() {
        return None;
    }
    let Some((a, b)) = solver.collision(map).ok()? else {
        let is_boxed =
            |shape: &&[Range]| shape.iter().all(|range| range.start.is_some() && range.end.is_some());
        return Some(match bounds.filter(is_boxed).map(|shape| solver.is_surjective(map, shape)) {
            Some(Ok(true)) => "Bijective: each of these is reached exactly once.".to_owned(),
            Some(Ok(false)) => "Injective, with gaps in that range.".to_owned(),
            _ => "Injective.".to_owned(),
        });
    };
    let image = code(&tuple(map.evaluate(&a).ok()?.iter()));
    let names = tuple(map.input_names().0.iter());
    let points = [&a, &b].map(|point| code(&format!("{names} = {}", tuple(point.dims.iter()))));
    let fixed = Point { dims: Vec::new(), ..a };
    let with = Some(map.space().assignment(&fixed))
        .filter(|fixed| !fixed.is_empty())
        .map(|fixed| format!(" at {}", code(&fixed)));
    let scope = if map.has_domain() { "" } else { " without a domain" };
    let most = solver
        .max_collisions(map)
        .ok()
        .filter(|most| *most > 2)
        .map(|most| format!(" Up to {most} points share an image."));
    let [a, b] = points;
    Some(format!(
        "Not injective{scope}: {a} and {b} both give {image}{}.{}",
        with.unwrap_or_default(),
        most.unwrap_or_default()
    ))
}

fn tuple(mut items: impl ExactSizeIterator<Item = impl std::fmt::Display>) -> String {
    if items.len() == 1 { items.join("") } else { format!("({})", items.join(", ")) }
}

#[cfg(test)]
mod tests {
    use expect_test::{Expect, expect};

    use crate::ide::{FileKind, Request, open};

    fn check(value: &str, expected: Expect) {
        let hover = open(FileKind::Affine, &format!("#m = {value}")).hover(1, &Request::default()).unwrap();
        expected.assert_eq(hover.markdown.split_once("```\n\n").unwrap().1);
    }

    #[test]
    fn kinds() {
        check("affine_map<(i, j) -> (j, i)>", expect!["A permutation."]);
        check(
            "affine_map<(i, j, k) -> (k, i)>",
            expect!["A projection: it drops `j` and permutes the rest."],
        );
        check("affine_map<(i, j) -> (0, j)>", expect!["A broadcast: it holds 1 result at 0 and drops `i`."]);
        check(
            "affine_map<(i) -> (i floordiv 2 + i ceildiv 2)>",
            expect![[r#"
            Simplifies to
            ```affine
            affine_map<(i) -> (i)>
            ```

            The identity."#]],
        );
    }

    #[test]
    fn layouts() {
        check(
            "affine_map<(i, j) -> (i * 8 + j)>.on([4, 8])",
            expect![[r#"
                The result lies in `0..32`. Bijective: each of these is reached exactly once.

                As a CuTe layout: `(4,8):(8,1)`."#]],
        );
        check(
            "affine_map<(i, j) -> (i * 9 + j)>.on([4, 8])",
            expect![[r#"
                The result lies in `0..35`. Injective, with gaps in that range.

                As a CuTe layout: `(4,8):(9,1)`."#]],
        );
        check(
            "affine_map<(t) -> ((t * 8) mod 32)>.on([32])",
            expect![[r#"
                The result lies in `0..25`. Not injective: `t = 0` and `t = 4` both give `0`. Up to 8 points share an image.

                As a CuTe layout: `((4,8)):((8,0))`."#]],
        );
        check(
            "affine_map<(i, j)[n] -> (i * n + j)>",
            expect![
                "Not injective without a domain: `(i, j) = (0, 0)` and `(i, j) = (1, 0)` both give `0` at `n = 0`."
            ],
        );
        check("affine_map<(i) -> (i)>.on([0])", expect!["Its domain is empty."]);
    }

    #[test]
    fn sets() {
        check(
            "affine_set<(i, j) : (j >= 0, i - j >= 0, 9 - i >= 0, i >= -3)>",
            expect![[r#"
            Holds where
            ```affine
            j >= 0
            i >= j
            i <= 9
            ```

            It has 55 points, such as `i = 0, j = 0`."#]],
        );
        check("affine_set<(i) : (2 * i == 1)>", expect!["Empty: no integer point satisfies it."]);
    }
}
