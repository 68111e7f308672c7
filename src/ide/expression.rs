//! Explains or simplifies one expression from a Python, C++ or CUDA file, and answers in its own notation.
//!
//! Nothing declares its names, so those that have to be sizes are guessed: in `row * stride + col // BLOCK`, `BLOCK` is a
//! divisor, and of the two factors `stride` is the one that looks like a size. The others are dims of any sign.

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::map_facts;
use super::markdown::{block, code};
use crate::affine::{Constraint, Expr, Map, Param, Set};
use crate::semantics::diagnostic::{Code, Diagnostic};
use crate::semantics::literal::{MapOrSet, Stop};
use crate::semantics::notation::{Printer, is_cuda_size, print, read};
use crate::solve::Solver;
use crate::syntax::affine_file::BinaryOp;
use crate::syntax::notation::{Formula, Notation, Term, TermKind, Word, parse};
use crate::text::Span;

pub struct Expression<'a> {
    notation: Notation,
    text: &'a str,
    value: MapOrSet,
    sizes: Vec<&'a str>,
    /// Whether it is bare Python or C, whose inputs are the names that it happens to use.
    is_bare: bool,
    solver: Solver,
}

impl<'a> Expression<'a> {
    /// The error's span counts from the start of `text`.
    pub fn read(notation: Notation, text: &'a str) -> Result<Expression<'a>, Box<Diagnostic>> {
        let formula = parse(notation, text).ok();
        let is_bare = matches!(formula, Some(Formula::Code { inputs: None, .. }));
        let sizes = match &formula {
            Some(Formula::Code { inputs: None, results }) => guessed_sizes(results),
            Some(formula @ Formula::Code { .. }) => {
                formula.free_names().iter().map(|name| name.text).unique().collect()
            }
            _ => Vec::new(),
        };
        let size =
            |name: Word<'_>| Ok(sizes.contains(&name.text).then(|| Expr::Param(Param::new(name.text))));
        let value = read(notation, text, Some(&size)).map_err(|stop| match stop {
            Stop::Mistake(mistake) => mistake,
            Stop::Uses(name) => Box::new(Diagnostic::new(Code::UndefinedName, Span::default(), name)),
        })?;
        let solver = Solver::default().with_budget(100 * Solver::QUICK_BUDGET);
        Ok(Expression { notation, text: text.trim(), value, sizes, is_bare, solver })
    }

    /// The sizes that answers take to be at least 1.
    pub fn sizes(&self) -> &[&'a str] {
        &self.sizes
    }

    /// A text of the same value that has fewer tokens, if one is found. With `non_negative`, for inputs from 0 on.
    pub fn simplified(&self, non_negative: bool) -> Option<String> {
        if self.widens_a_type() {
            return None;
        }
        let map = match &self.value {
            MapOrSet::Map(map) => map,
            MapOrSet::Set(set) => {
                let text =
                    print(&MapOrSet::Set(self.solver.simplify_set(set)), self.notation, &self.solver).ok();
                return text.filter(|text| weight(text) < weight(self.text));
            }
        };
        let natural = from_zero(map)?;
        // A map is undefined where a divisor is not positive, and the code is not.
        let mut are_divisors_positive = true;
        for result in map.results() {
            result.walk(&mut |part| {
                if let Expr::Binary(node) = part
                    && node.op.is_division()
                    && node.rhs.as_const().is_none()
                {
                    let anywhere = Set::new(map.space().clone(), Vec::new());
                    let positive = anywhere.and_then(|set| Ok((set, Constraint::at_least(&node.rhs, 1)?)));
                    are_divisors_positive &=
                        positive.is_ok_and(|(set, claim)| self.solver.implies(&set, &claim) == Ok(true));
                }
            });
        }
        if !are_divisors_positive {
            return None;
        }
        let wanted = if non_negative { &natural } else { map };
        // C's plain `/` and `%` appear only on a domain without negatives, and the result often holds beyond it.
        let candidates =
            [wanted, &natural].into_iter().filter_map(|map| self.printed(&self.solver.simplify(map)));
        let shorter =
            candidates.filter(|text| weight(text) < weight(self.text)).sorted_by_key(|text| weight(text));
        shorter.into_iter().find(|text| self.means(text, wanted))
    }

    /// A map has no types, so a simpler form of `(int64_t)row * ld` would lose the cast that keeps it from overflowing.
    fn widens_a_type(&self) -> bool {
        let Ok(Formula::Code { results, .. }) = parse(self.notation, self.text) else { return false };
        let is_typed = |term: &Term<'_>| match &term.kind {
            TermKind::Cast(..) => true,
            TermKind::Call(name, _) => {
                name.text.ends_with("_t") || matches!(name.text, "int" | "long" | "unsigned")
            }
            TermKind::Number(text) => text.contains(['l', 'L']),
            _ => false,
        };
        self.notation == Notation::C && results.iter().flat_map(Term::descendants).any(is_typed)
    }

    /// Markdown: what the expression is as a map, a simpler form, and the facts that a hover gives.
    pub fn explained(&self) -> String {
        let language = self.notation.name();
        let simpler = self.simplified(false);
        let natural =
            self.simplified(true).filter(|natural| self.is_bare && Some(natural) != simpler.as_ref());
        let (value, facts) = match &self.value {
            MapOrSet::Map(map) => (
                map.to_string(),
                Vec::from_iter(map_facts::behaviour(&self.solver.simplify(map), &self.solver)),
            ),
            MapOrSet::Set(set) => (set.to_string(), map_facts::of_set(set, &self.solver, "affine")),
        };
        let sizes = self.sizes.iter().map(|name| code(name)).join(", ");
        let parts = [
            Some(simpler.map_or("No simpler form was found.".to_owned(), |text| {
                format!("Simplifies to\n{}", block(language, &text))
            })),
            natural.map(|text| format!("Where no name is negative, it is\n{}", block(language, &text))),
            Some(format!("As a map or set, it is\n{}", block("affine", &value))),
            (!sizes.is_empty()).then(|| format!("Taken to be at least 1: {sizes}.")),
        ];
        parts.into_iter().flatten().chain(facts).join("\n\n")
    }

    /// The names of the inputs of a bare expression, as they are written. `read` puts CUDA's sizes last.
    fn input_names<'t>(&self, text: &'t str) -> Vec<&'t str> {
        let names = parse(self.notation, text).map(|formula| formula.free_names()).unwrap_or_default();
        let names = names
            .iter()
            .map(|name| name.text)
            .filter(|name| self.sizes.iter().all(|size| size != name))
            .unique();
        names.sorted_by_key(|name| is_cuda_size(name)).collect()
    }

    fn printed(&self, map: &Map) -> Option<String> {
        if !self.is_bare {
            return print(&MapOrSet::Map(map.clone()), self.notation, &self.solver).ok();
        }
        let names = self.input_names(self.text);
        let name = |leaf: &Expr| match map.space().position_of(leaf).and_then(|at| names.get(at)) {
            Some(name) => (*name).to_owned(),
            None => leaf.to_string(),
        };
        let printed = Printer::new(map, self.notation, &self.solver).with_names(name).results().ok()?;
        // What stands around the results, such as brackets or a `;`, belongs to the code around the expression.
        let items = if map.results().len() == 1 {
            &printed[..]
        } else {
            printed.get(1..printed.len().saturating_sub(1))?
        };
        let Ok(Formula::Code { results, .. }) = parse(self.notation, self.text) else { return None };
        let inner = |term: &Term<'_>| if results.len() == 1 { term.without_parens().span } else { term.span };
        let span = results.iter().map(inner).reduce(Span::cover)?.range();
        // The selection may be an operand: in `n - (4 * a + 4 * b) // 4`, a bare `a + b` would change the sign of `b`.
        let is_looser = match (&results[..], parse(self.notation, items)) {
            ([old], Ok(Formula::Code { results: new, .. })) => {
                !matches!(old.kind, TermKind::Paren(_))
                    && new.first().is_some_and(|new| tightness(new) < tightness(old))
            }
            _ => false,
        };
        let items = if is_looser { format!("({items})") } else { items.to_owned() };
        Some(format!("{}{items}{}", &self.text[..span.start], &self.text[span.end..]))
    }

    /// Whether `text`, read back, is proved to have the values of `wanted` wherever that is defined.
    fn means(&self, text: &str, wanted: &Map) -> bool {
        let size =
            |name: Word<'_>| Ok(self.sizes.contains(&name.text).then(|| Expr::Param(Param::new(name.text))));
        let Ok(MapOrSet::Map(mut read)) = read(self.notation, text, Some(&size)) else { return false };
        if self.is_bare {
            // It may have lost a name, or use two in another order.
            let (all, space) = (self.input_names(self.text), wanted.space());
            let inputs = self
                .input_names(text)
                .into_iter()
                .filter_map(|name| all.iter().position(|known| *known == name));
            let inputs = inputs.map(|at| space.input(at)).collect_vec();
            let Some((dims, symbols)) = inputs.split_at_checked(read.dims()) else { return false };
            let Ok(renamed) = read.rewritten(space.clone(), |expr| expr.substitute(dims, symbols)) else {
                return false;
            };
            read = renamed;
        }
        self.solver.equal(wanted, &read) == Ok(true)
    }
}

fn tightness(term: &Term<'_>) -> u8 {
    match &term.kind {
        TermKind::Binary(BinaryOp::Mul | BinaryOp::Div | BinaryOp::FloorDiv | BinaryOp::Rem, ..) => 2,
        TermKind::Binary(BinaryOp::Add | BinaryOp::Sub, ..) => 1,
        TermKind::Binary(..) | TermKind::Conditional(_) => 0,
        _ => 3,
    }
}

/// The map on the points at which no input is negative.
fn from_zero(map: &Map) -> Option<Map> {
    let signs = (0..map.space().inputs()).map(|at| Constraint::non_negative(map.space().input(at)));
    Map::on_domain(map.domain().and(signs).ok()?, map.results().to_vec()).ok()
}

/// The number of names and numbers, which is about that of the operators.
fn weight(text: &str) -> usize {
    text.split(|letter: char| !letter.is_alphanumeric() && !"_.".contains(letter))
        .filter(|word| !word.is_empty())
        .count()
}

/// The names in divisors, and then those of one factor of each product that has dims on both sides.
fn guessed_sizes<'a>(results: &[Term<'a>]) -> Vec<&'a str> {
    let names = |term: &Term<'a>| term.names().map(|name| name.text).collect_vec();
    let terms = results.iter().flat_map(Term::descendants).collect_vec();
    let mut sizes = FxHashSet::default();
    for term in &terms {
        match &term.kind {
            TermKind::Binary(BinaryOp::Div | BinaryOp::FloorDiv | BinaryOp::Rem, _, divisor) => {
                sizes.extend(names(divisor))
            }
            TermKind::Power(base, _) => sizes.extend(names(base)),
            TermKind::Call(name, arguments)
                if ["div", "mod"].iter().any(|part| name.text.to_lowercase().contains(part)) =>
            {
                sizes.extend(arguments.iter().skip(1).flat_map(names));
            }
            _ => {}
        }
    }
    for term in terms.iter().rev() {
        let TermKind::Binary(BinaryOp::Mul, left, right) = &term.kind else { continue };
        let dims = |side| {
            names(side).into_iter().filter(|name| !sizes.contains(name) && !is_cuda_size(name)).collect_vec()
        };
        let (left, right) = (dims(left), dims(right));
        if !left.is_empty() && !right.is_empty() {
            let likeness = |side: &[&str]| {
                (side.iter().all(|name| looks_like_size(name)), std::cmp::Reverse(side.len()))
            };
            sizes.extend(if likeness(&left) > likeness(&right) { left } else { right });
        }
    }
    results
        .iter()
        .flat_map(names)
        .filter(|name| sizes.contains(name) && !is_cuda_size(name))
        .unique()
        .collect()
}

/// `N`, `BLOCK_M`, `stride_k`, `lda`, and Inductor's `ks0` and `s0`.
fn looks_like_size(name: &str) -> bool {
    let lower = name.to_lowercase();
    !name.contains(char::is_lowercase)
        || ["size", "stride", "numel", "width", "height", "pitch", "dim", "len"]
            .iter()
            .any(|part| lower.contains(part))
        || matches!(name.trim_end_matches(char::is_numeric), "s" | "ks" | "n" | "lda" | "ldb" | "ldc")
}
