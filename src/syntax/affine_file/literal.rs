//! The grammar of `affine_map<...>` and `affine_set<...>`, for both kinds of file.

use chumsky::pratt::{infix, left};
use chumsky::prelude::{Parser, custom};
use chumsky::select;

use super::builder::{self, Folding, Parsed, ParserInput, Siblings, TokenReader};
use super::lexer::{Lexeme, Token, Tokens};
use super::tree::{BinaryOp, Node, NodeId, Stored, Tag, Tree, UnaryOp};
use super::unit::SyntaxError;
use crate::text::Span;

/// A literal that was parsed on its own, outside any statement.
pub(crate) struct LoneLiteral<'a> {
    text: &'a str,
    nodes: Vec<Stored>,
    root: NodeId,
}

impl<'a> LoneLiteral<'a> {
    /// Reads `affine_map<...>`, `affine_set<...>`, or what stands between the angle brackets of either.
    pub(crate) fn parse(text: &'a str) -> Result<Self, SyntaxError> {
        let is_bare = !text.trim_start().starts_with("affine_");
        let tokens = if is_bare { Tokens::of_bare_literal(text) } else { Tokens::new(text) };
        let mut lexemes = Vec::with_capacity(text.len() / 2);
        lexemes.extend(tokens.filter(|lexeme| !lexeme.token.is_trivia()));
        let (nodes, root) = builder::parse(text, &lexemes, |input| {
            let first = input.operand_start("a map")?;
            let root = if is_bare { contents(input, first.span.start, None) } else { literal(input, first) }?;
            if input.ahead(0).is_some() { input.expected("the end of the map") } else { Ok(root) }
        })?;
        Ok(Self { text, nodes, root })
    }

    pub(crate) fn root(&self) -> Option<Node<'_>> {
        Tree { text: self.text, nodes: &self.nodes }.node(self.root)
    }
}

/// `keyword` is the next token: `affine_map` or `affine_set`.
pub(super) fn literal(input: &mut ParserInput<'_, '_>, keyword: Lexeme) -> Parsed {
    let tag = if input.text_of(keyword.span) == "affine_set" { Tag::Set } else { Tag::Map };
    input.skip();
    let open = input.expect(Token::OpenAngle, "`<`")?;
    contents(input, keyword.span.start, Some((tag, open)))
}

/// `wrapper` is the kind of literal and its `<`, unless it is bare.
fn contents(input: &mut ParserInput<'_, '_>, start: u32, wrapper: Option<(Tag, Span)>) -> Parsed {
    let open = input.expect(Token::OpenParen, "`(` and the dims, as in `(d0, d1)`")?;
    let dims = group(input, open, Token::CloseParen, |input| input.word("the name of a dim"))?;
    let symbols = match input.eat(Token::OpenSquare) {
        Some(open) => group(input, open, Token::CloseSquare, |input| input.word("the name of a symbol"))?,
        None => input.absent(),
    };
    let tag = wrapper.map_or(if input.at(Token::Colon) { Tag::Set } else { Tag::Map }, |(tag, _)| tag);
    let body = if tag == Tag::Set {
        input.expect(Token::Colon, "`:` and the constraints")?;
        let open = input.expect(Token::OpenParen, "`(` around the constraints")?;
        group(input, open, Token::CloseParen, constraint)?
    } else {
        input.expect(Token::Arrow, "`->` and the results")?;
        let open = input.expect(Token::OpenParen, "`(` around the results")?;
        group(input, open, Token::CloseParen, sum)?
    };
    if let Some((_, open)) = wrapper {
        input.close(open, Token::CloseAngle, false)?;
    }
    let parts = input.builder().siblings([dims, symbols, body]);
    Ok(input.finish(tag, start, parts))
}

fn group<'a>(
    input: &mut ParserInput<'a, '_>,
    open: Span,
    closer: Token,
    item: fn(&mut ParserInput<'a, '_>) -> Parsed,
) -> Parsed {
    let items = input.list(Siblings::NONE, open, closer, item)?;
    Ok(input.finish(Tag::Group, open.start, items))
}

fn constraint(input: &mut ParserInput<'_, '_>) -> Parsed {
    let left = sum(input)?;
    let sign = input.operand_start("`>=`, `<=` or `==`")?;
    // MLIR reads `>=` as two tokens, and so allows a space between them.
    let is_split = input.ahead(1).is_some_and(|next| next.token == Token::Assign);
    let op = match (sign.token, is_split) {
        (Token::Ge, false) | (Token::Gt, true) => BinaryOp::Ge,
        (Token::Le, false) | (Token::Lt, true) => BinaryOp::Le,
        (Token::Eq, false) | (Token::Assign, true) => BinaryOp::Eq,
        (Token::Lt, _) => return refuse(input, sign, "a set has no `<`: write `a <= b - 1`"),
        (Token::Gt, _) => return refuse(input, sign, "a set has no `>`: write `a >= b + 1`"),
        (Token::Ne, _) => {
            return refuse(input, sign, "a set has no `!=`: its constraints are `>=`, `<=` and `==`");
        }
        _ => return input.expected("`>=`, `<=` or `==`"),
    };
    input.skip();
    input.eat(Token::Assign);
    let right = sum(input)?;
    match input.ahead(0) {
        Some(next) if matches!(next.token, Token::Le | Token::Ge | Token::Lt | Token::Eq) => {
            refuse(input, next, "comparisons cannot be chained: write `a <= b, b <= c`")
        }
        Some(next) if next.token == Token::AndAnd => refuse(input, next, "constraints are joined by `,`"),
        _ => Ok(input.builder().join(Tag::Binary(op), [left, right])),
    }
}

fn refuse(input: &mut ParserInput<'_, '_>, found: Lexeme, message: &str) -> Parsed {
    input.builder().fail(SyntaxError::new(found.span, message))
}

pub(super) fn binary(left: NodeId, op: BinaryOp, right: NodeId, folding: &mut Folding<'_, '_>) -> NodeId {
    folding.state().join(Tag::Binary(op), [left, right])
}

pub(super) fn multiplicative(token: Token) -> Option<BinaryOp> {
    Some(match token {
        Token::Star => BinaryOp::Mul,
        Token::FloorDiv => BinaryOp::FloorDiv,
        Token::CeilDiv => BinaryOp::CeilDiv,
        Token::Mod => BinaryOp::Mod,
        Token::Slash => BinaryOp::Div,
        Token::Percent => BinaryOp::Rem,
        _ => return None,
    })
}

fn sum(input: &mut ParserInput<'_, '_>) -> Parsed {
    // C's operators are read so that they can be refused with advice.
    let times = chumsky::primitive::select(|lexeme: Lexeme, _| match lexeme.token {
        Token::Shl => Some(BinaryOp::Shl),
        Token::Shr => Some(BinaryOp::Shr),
        Token::Caret => Some(BinaryOp::BitXor),
        Token::Amp => Some(BinaryOp::BitAnd),
        token => multiplicative(token),
    });
    let plus = select! {
        Lexeme { token: Token::Plus, .. } => BinaryOp::Add,
        Lexeme { token: Token::Minus, .. } => BinaryOp::Sub,
    };
    input.parse(custom(operand).pratt((infix(left(2), times, binary), infix(left(1), plus, binary))))
}

fn operand(input: &mut ParserInput<'_, '_>) -> Parsed {
    const OPERAND: &str = "a dim, a symbol or an integer";
    let first = input.operand_start(OPERAND)?;
    let (tag, inner) = match first.token {
        Token::Int => return integer(input, first),
        token if token.is_name() => {
            let is_call = input.ahead(1).is_some_and(|next| next.token == Token::OpenParen);
            return if is_call { call(input, first) } else { Ok(input.take(Tag::Name, first)) };
        }
        Token::Minus => {
            input.skip();
            (Tag::Unary(UnaryOp::Neg), input.nested(operand)?)
        }
        Token::OpenParen => {
            input.skip();
            let inner = input.nested(sum)?;
            input.close(first.span, Token::CloseParen, false)?;
            (Tag::Paren, inner)
        }
        _ => return input.expected(OPERAND),
    };
    let inner = input.builder().siblings([inner]);
    Ok(input.finish(tag, first.span.start, inner))
}

fn integer(input: &mut ParserInput<'_, '_>, number: Lexeme) -> Parsed {
    let text = input.text_of(number.span);
    let factor =
        input.ahead(1).filter(|next| next.token == Token::Name && next.span.start == number.span.end);
    // `2l` is an integer in C++ alone.
    if factor.is_none() && !text.ends_with(['u', 'U', 'l', 'L']) {
        return Ok(input.take(Tag::Int, number));
    }
    let span = factor.map_or(number.span, |factor| number.span.cover(factor.span));
    let written = input.text_of(span);
    let (digits, name) = written.split_at(text.trim_end_matches(['u', 'U', 'l', 'L']).len());
    let product = format!("{digits} * {name}");
    input.builder().fail(
        SyntaxError::new(span, format!("a product needs its `*`: write `{product}`")).replaced_by(&product),
    )
}

/// `min(a, b)`, or a size: `f.dim(0).extent()`, where `f.dim` is one name, as it would be in MLIR.
fn call(input: &mut ParserInput<'_, '_>, name: Lexeme) -> Parsed {
    let mut parts = [input.take(Tag::Word, name), input.absent()];
    let mut tag = Tag::Call;
    loop {
        let open = input.expect(Token::OpenParen, "`(`")?;
        let head = input.builder().siblings(parts);
        let all = input.nested(|input| input.list(head, open, Token::CloseParen, sum))?;
        let node = input.finish(tag, name.span.start, all);
        if input.eat(Token::Dot).is_none() {
            return Ok(node);
        }
        (tag, parts) = (Tag::Method, [node, input.word("the name of a method")?]);
    }
}
