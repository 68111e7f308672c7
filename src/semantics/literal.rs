//! From an affine literal to its map or set, for both kinds of file.

use itertools::Itertools;
use smallvec::SmallVec;

use super::diagnostic::{Code, Diagnostic};
use super::spelling::{change_to, closest, suggesting};
use crate::affine::{self, Constraint, Expr, MAX_RANK, Map, Op, Set, Space};
use crate::syntax::affine_file::{BinaryOp, Kind, Literal, LoneLiteral, Name, Node, Nodes, SyntaxError};
use crate::text::Span;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum MapOrSet {
    Map(Map),
    Set(Set),
}

/// Why something has no value.
#[derive(Clone, Debug)]
pub(crate) enum Stop {
    Mistake(Box<Diagnostic>),
    /// It uses this name, whose own mistake is reported where it is defined.
    Uses(String),
}

/// Turns an error of the mathematics into a mistake at that place.
pub(super) fn at(span: Span) -> impl Fn(affine::Error) -> Stop {
    move |error| Diagnostic::from_error(&error, span).into()
}

impl From<Diagnostic> for Stop {
    fn from(diagnostic: Diagnostic) -> Stop {
        Stop::Mistake(Box::new(diagnostic))
    }
}

impl Stop {
    #[cold]
    pub(crate) fn new(code: Code, span: Span, message: impl Into<String>) -> Stop {
        Diagnostic::new(code, span, message).into()
    }
}

/// What a literal in a `.affine` file may use beside its own dims and symbols.
pub(crate) trait Surroundings {
    /// The integer that a name or a size such as `f.dim(0).extent()` stands for; `None` if the name is undefined.
    fn integer(&mut self, node: Node<'_>) -> Result<Option<Expr>, Stop>;

    fn integer_names(&self, misspelt: &str) -> Vec<String>;
}

/// Reads `affine_map<...>`, `affine_set<...>` or a bare `(d0)[s0] -> (...)` as MLIR does: without params, `min`, `max`
/// and `xor`. Spans count from the start of `text`. A divisor below 1, which MLIR lets pass, is `bad-divisor`.
pub(crate) fn read_mlir(text: &str) -> Result<MapOrSet, Box<Diagnostic>> {
    let parsed = LoneLiteral::parse(text).map_err(|error| syntax_diagnostic(&error))?;
    let whole = Span::new(0, text.len());
    let value = match parsed.root().map(Node::kind) {
        Some(Kind::Literal(literal)) => evaluate(literal, whole, None),
        _ => Err(Stop::new(Code::Syntax, whole, "expected a map or a set")),
    };
    value.map_err(|stop| match stop {
        Stop::Mistake(diagnostic) => diagnostic,
        Stop::Uses(name) => {
            Box::new(Diagnostic::new(Code::UndefinedName, whole, format!("`{name}` has no value")))
        }
    })
}

pub(crate) fn syntax_diagnostic(error: &SyntaxError) -> Diagnostic {
    let code = if error.is_limit { Code::Limit } else { Code::Syntax };
    let mut diagnostic = Diagnostic::new(code, error.span, &error.message);
    if let Some(text) = &error.replacement {
        let mut fix = change_to(error.span, text);
        if text.trim().is_empty() {
            fix.title =
                if text.is_empty() { "Remove the character" } else { "Change to a plain space" }.into();
        }
        diagnostic.fixes.push(fix);
    }
    diagnostic
}

/// Without `surroundings`, only what MLIR accepts is allowed.
pub(crate) fn evaluate(
    literal: Literal<'_>,
    span: Span,
    surroundings: Option<&mut dyn Surroundings>,
) -> Result<MapOrSet, Stop> {
    let names = declared_names(literal, span)?;
    let (dims, symbols) = names.split_at(literal.dims.len());
    let space = Space::named(dims, symbols).map_err(at(span))?;
    let mut scope = LiteralScope { names: &names, space: &space, surroundings };
    if literal.is_set {
        let constraints = literal.body.map(|node| scope.constraint(node)).try_collect()?;
        Set::new(space, constraints).map(MapOrSet::Set).map_err(at(span))
    } else {
        let results = literal.body.map(|node| scope.expr(node)).try_collect()?;
        Map::new(space, results).map(MapOrSet::Map).map_err(at(span))
    }
}

fn declared_names<'a>(literal: Literal<'a>, span: Span) -> Result<SmallVec<[&'a str; 8]>, Stop> {
    let mut names = SmallVec::new();
    for Name { text, span: at } in literal.dims.chain(literal.symbols).map(Node::as_name) {
        if names.contains(&text) {
            return Err(Stop::new(
                Code::DuplicateName,
                at,
                format!("`{text}` is declared twice: rename one of them"),
            ));
        }
        if !text.is_ascii() {
            return Err(Stop::new(Code::Syntax, at, "MLIR allows only ASCII in the name of a dim or symbol"));
        }
        if names.len() >= 2 * MAX_RANK {
            let error = affine::Error::Limit { what: "dims or symbols", most: MAX_RANK };
            return Err(Diagnostic::from_error(&error, span).into());
        }
        names.push(text);
    }
    Ok(names)
}

struct LiteralScope<'a, 'b> {
    names: &'a [&'a str],
    space: &'a Space,
    surroundings: Option<&'b mut dyn Surroundings>,
}

impl LiteralScope<'_, '_> {
    fn constraint(&mut self, node: Node<'_>) -> Result<Constraint, Stop> {
        let Kind::Binary(op, left, right) = node.kind() else {
            return Err(Stop::new(Code::Syntax, node.span(), "expected `>=`, `<=` or `==`"));
        };
        let (left, right) = (self.expr(left)?, self.expr(right)?);
        let constraint = match op {
            BinaryOp::Ge => Constraint::at_least(&left, right),
            BinaryOp::Le => Constraint::at_most(&left, right),
            _ => Constraint::equal(&left, right),
        };
        constraint.map_err(|error| refused(&error, node))
    }

    fn expr(&mut self, node: Node<'_>) -> Result<Expr, Stop> {
        match node.kind() {
            Kind::Int(value) => integer(value, node).map(Expr::Const),
            Kind::Name(name) => match self.names.iter().position(|declared| *declared == name.text) {
                Some(position) => Ok(self.space.input(position)),
                None => self.outer(node, name),
            },
            Kind::Paren(inner) => self.expr(inner),
            Kind::Unary(_, operand) => self.expr(operand)?.negated().map_err(|error| refused(&error, node)),
            Kind::Binary(op, left, right) => arithmetic(node, op, self.expr(left)?, self.expr(right)?),
            Kind::Call { name, arguments, .. } => self.call(node, name, arguments),
            _ => self.outer(node, node.as_name()),
        }
    }

    fn call(&mut self, node: Node<'_>, name: Name<'_>, arguments: Nodes<'_>) -> Result<Expr, Stop> {
        let op = [Op::Min, Op::Max, Op::Xor].into_iter().find(|op| op.name() == name.text);
        let (Some(op), Some(_)) = (op, &self.surroundings) else { return Err(self.unknown_call(name, op)) };
        if arguments.len() < 2 {
            let message = format!("`{0}` takes two operands or more: write `{0}(a, b)`", name.text);
            return Err(Stop::new(Code::Arity, node.span(), message));
        }
        let operands: Vec<Expr> = arguments.map(|argument| self.expr(argument)).try_collect()?;
        let mut operands = operands.into_iter();
        let first = operands.next().unwrap_or(Expr::Const(0));
        operands.try_fold(first, |a, b| Expr::binary(op, a, b)).map_err(|error| refused(&error, node))
    }

    #[cold]
    fn unknown_call(&self, name: Name<'_>, op: Option<Op>) -> Stop {
        let (text, span) = (name.text, name.span);
        let message = match op {
            Some(Op::Xor) => "MLIR's maps have no `xor`".to_owned(),
            Some(_) => {
                format!("MLIR's maps have no `{text}`: make each operand a result, and use `affine.{text}`")
            }
            None if matches!(text, "floordiv" | "ceildiv" | "mod") => {
                format!("`{text}` stands between its operands: write `a {text} b`")
            }
            None if self.surroundings.is_none() || self.names.contains(&text) => {
                format!("expected an operator between `{text}` and `(`")
            }
            None => {
                let message = format!("a map can call `min`, `max` and `xor`, but not `{text}`");
                let diagnostic = Diagnostic::new(Code::UndefinedName, span, message);
                return suggesting(diagnostic, closest(text, ["min", "max", "xor"])).into();
            }
        };
        Stop::new(Code::Syntax, span, message)
    }

    fn outer(&mut self, node: Node<'_>, name: Name<'_>) -> Result<Expr, Stop> {
        let (what, others) = match &mut self.surroundings {
            Some(surroundings) => match surroundings.integer(node)? {
                Some(value) => return Ok(value),
                None => ("a dim, a symbol or a param", surroundings.integer_names(name.text)),
            },
            None => ("a dim or a symbol of this map", Vec::new()),
        };
        let meant = closest(name.text, self.names.iter().copied().chain(others.iter().map(String::as_str)));
        let advice = match (meant, self.names) {
            (Some(_), _) => String::new(),
            (None, names @ ([_] | [_, _] | [_, _, _] | [_, _, _, _])) => {
                format!(": declare it, or use `{}`", names.iter().format("`, `"))
            }
            (None, _) => ": declare it".to_owned(),
        };
        let message = format!("`{}` is not {what}{advice}", name.text);
        Err(suggesting(Diagnostic::new(Code::UndefinedName, name.span, message), meant).into())
    }
}

pub(crate) fn integer(value: Option<i64>, node: Node<'_>) -> Result<i64, Stop> {
    value.ok_or_else(|| {
        Stop::new(
            Code::Overflow,
            node.span(),
            format!("this does not fit in 64 signed bits: the most is {}", i64::MAX),
        )
    })
}

/// The value of `node`, which is `left op right`, as an affine expression.
pub(crate) fn arithmetic(node: Node<'_>, op: BinaryOp, left: Expr, right: Expr) -> Result<Expr, Stop> {
    let value = match op {
        BinaryOp::Add => Expr::binary(Op::Add, left, right),
        BinaryOp::Sub => left.minus(right),
        BinaryOp::Mul => Expr::affine(Op::Mul, left, right),
        BinaryOp::FloorDiv => Expr::affine(Op::FloorDiv, left, right),
        BinaryOp::CeilDiv => Expr::affine(Op::CeilDiv, left, right),
        BinaryOp::Mod => Expr::affine(Op::Mod, left, right),
        _ => return Err(foreign_operator(node, op)),
    };
    value.map_err(|error| refused(&error, node))
}

#[cold]
fn refused(error: &affine::Error, node: Node<'_>) -> Stop {
    let place = match (error, node.kind()) {
        (affine::Error::BadDivisor(_) | affine::Error::DimInDivisor, Kind::Binary(_, _, divisor)) => divisor,
        _ => node,
    };
    Diagnostic::from_error(error, place.span()).into()
}

#[cold]
fn foreign_operator(node: Node<'_>, op: BinaryOp) -> Stop {
    let sign = node.operator_span();
    let (advice, words): (_, &[&str]) = match op {
        BinaryOp::Div => ("write `floordiv` or `ceildiv`", &["floordiv", "ceildiv"]),
        BinaryOp::Rem => ("write `mod`", &["mod"]),
        BinaryOp::Shl => ("multiply by a power of 2", &[]),
        BinaryOp::Shr => ("use `floordiv` by a power of 2", &[]),
        BinaryOp::BitXor => ("write `xor(a, b)`", &[]),
        _ => ("use `mod` or `xor(a, b)`", &[]),
    };
    let message = format!("an affine expression has no `{}`: {advice}", op.spelling());
    let mut diagnostic = Diagnostic::new(Code::Syntax, sign, message);
    let pad = |touches: bool| if touches { " " } else { "" };
    let before = pad(node.children().any(|operand| operand.span().end == sign.start));
    let after = pad(node.children().any(|operand| operand.span().start == sign.end));
    for word in words {
        let mut fix = change_to(sign, word);
        fix.edits.iter_mut().for_each(|edit| edit.text = format!("{before}{word}{after}"));
        diagnostic.fixes.push(fix);
    }
    diagnostic.into()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> String {
        match read_mlir(text) {
            Ok(MapOrSet::Map(map)) => map.to_string(),
            Ok(MapOrSet::Set(set)) => set.to_string(),
            Err(diagnostic) => format!("{} at `{}`", diagnostic.code.name(), &text[diagnostic.span.range()]),
        }
    }

    #[test]
    fn takes_what_mlir_takes() {
        for (text, value) in [
            ("affine_map<(mod) -> (mod mod 2)>", "affine_map<(mod) -> (mod mod 2)>"),
            (
                "(a.b)[s$] -> (-a.b mod 4 + s$ * 0x10, 010)",
                "affine_map<(a.b)[s$] -> ((-a.b) mod 4 + s$ * 16, 10)>",
            ),
            ("affine_map<(i, j)[] -> ((i - i) * j) // why\n>", "affine_map<(i, j) -> (0)>"),
            ("affine_set<(i) : (i > = 1, i <= 4)>", "affine_set<(i) : (i - 1 >= 0, -i + 4 >= 0)>"),
            ("(i) : ()", "affine_set<(i) : ()>"),
        ] {
            assert_eq!(read(text), value);
        }
    }

    #[test]
    fn refuses_what_mlir_refuses_at_its_place() {
        for (text, finding) in [
            ("(i, i) -> ()", "duplicate-name at `i`"),
            ("(i) -> (i,)", "syntax at `)`"),
            ("(i) -> (+i)", "syntax at `+`"),
            ("(i) -> (j)", "undefined-name at `j`"),
            ("(i) -> (1 + i * i)", "not-affine at `i * i`"),
            ("(i) -> (i mod (2 - 2))", "bad-divisor at `(2 - 2)`"),
            ("(i) -> (i / 2)", "syntax at `/`"),
            ("(i) -> (min(i, 2))", "syntax at `min`"),
            ("(i) -> (9223372036854775808)", "overflow at `9223372036854775808`"),
            ("affine_set<(i) : (i < 4)>", "syntax at `<`"),
            ("affine_map<(i) -> (i)", "syntax at `<`"),
        ] {
            assert_eq!(read(text), finding, "{text}");
        }
    }
}
