//! Triton's attributes, as they stand in both kinds of file: `#ttg.slice<{dim = 0, parent = #blocked}>`.

use logos::Logos;

use crate::text::{Span, shortened};

/// The names that Triton's GPU dialects have had.
pub(crate) const DIALECTS: &[&str] = &["#ttg", "#ttng", "#triton_gpu", "#triton_nvidia_gpu"];
const MAX_NESTING: usize = 64;

#[derive(Clone, Debug)]
pub(crate) struct Attribute<'a> {
    /// With its dialect: `#ttg.blocked`.
    pub(crate) name: &'a str,
    pub(crate) name_span: Span,
    /// Empty if there are no angle brackets. The error is a place and what was expected there.
    pub(crate) fields: Result<Vec<Field<'a>>, (Span, String)>,
}

#[derive(Clone, Debug)]
pub(crate) struct Field<'a> {
    pub(crate) name: &'a str,
    /// Of the name and the value.
    pub(crate) span: Span,
    pub(crate) value: FieldValue<'a>,
}

#[derive(Clone, Debug)]
pub(crate) enum FieldValue<'a> {
    Integer(i64),
    Bool(bool),
    List(Vec<FieldValue<'a>>),
    Alias(&'a str, Span),
    Attribute(Attribute<'a>),
}

impl<'a> Attribute<'a> {
    /// The one that `text` starts with, if it is Triton's. `start` is where the text stands, for the spans.
    pub(crate) fn read(text: &'a str, start: usize) -> Option<Attribute<'a>> {
        let mut reader = AttributeReader { lexer: Token::lexer(text), start, next: None };
        reader.advance();
        reader.attribute(0)
    }

    /// Without its dialect: `blocked`.
    pub(crate) fn kind(&self) -> &'a str {
        self.name.split_once('.').map_or(self.name, |(_, kind)| kind)
    }
}

#[derive(Logos, Clone, Copy, Debug, PartialEq, Eq)]
#[logos(skip r"\s+")]
#[logos(skip(r"//[^\r\n]*", allow_greedy = true))]
enum Token {
    #[regex(r"#[\w$.\-]+")]
    HashName,
    #[regex(r"[A-Za-z_]\w*")]
    Word,
    #[regex(r"-?[0-9]+")]
    Integer,
    /// One character of any other kind.
    Sign,
}

struct AttributeReader<'a> {
    lexer: logos::Lexer<'a, Token>,
    start: usize,
    next: Option<Token>,
}

type Read<T> = Result<T, (Span, String)>;

impl<'a> AttributeReader<'a> {
    /// Gives the text and the place of the token that it leaves.
    fn advance(&mut self) -> (&'a str, Span) {
        let left = (self.text(), self.span());
        self.next = self.lexer.next().map(|token| token.unwrap_or(Token::Sign));
        left
    }

    fn text(&self) -> &'a str {
        self.lexer.source().get(self.lexer.span()).unwrap_or_default()
    }

    fn span(&self) -> Span {
        Span::new(self.start + self.lexer.span().start, self.start + self.lexer.span().end)
    }

    fn eat(&mut self, sign: &str) -> Option<Span> {
        (self.next == Some(Token::Sign) && self.text() == sign).then(|| self.advance().1)
    }

    fn expect(&mut self, sign: &str) -> Read<Span> {
        self.eat(sign).map_or_else(|| self.expected(&format!("`{sign}`")), Ok)
    }

    fn expected<T>(&self, what: &str) -> Read<T> {
        let found = self.next.map_or("the end".to_owned(), |_| format!("`{}`", shortened(self.text(), 40)));
        Err((self.span(), format!("expected {what}, found {found}")))
    }

    fn attribute(&mut self, depth: usize) -> Option<Attribute<'a>> {
        let (dialect, _) = self.text().split_once('.').filter(|_| self.next == Some(Token::HashName))?;
        DIALECTS.contains(&dialect).then(|| {
            let (name, name_span) = self.advance();
            let before = (self.lexer.clone(), self.next);
            let fields = self.fields(depth);
            // A parent that is not known may have a grammar of its own, and the fields after it still count.
            if fields.is_err() {
                (self.lexer, self.next) = before;
                self.skip_brackets();
            }
            Attribute { name, name_span, fields }
        })
    }

    /// From a `<` to the `>` that closes it.
    fn skip_brackets(&mut self) {
        let mut open = 0usize;
        while self.next.is_some() {
            match self.advance().0 {
                "<" => open += 1,
                ">" if open <= 1 => return,
                ">" => open -= 1,
                _ => {}
            }
        }
    }

    fn fields(&mut self, depth: usize) -> Read<Vec<Field<'a>>> {
        if self.eat("<").is_none() {
            return Ok(Vec::new());
        }
        self.expect("{")?;
        let (fields, _) = self.separated("}", |reader| {
            if reader.next != Some(Token::Word) {
                return reader.expected("the name of a field");
            }
            let (name, Span { start, .. }) = reader.advance();
            reader.expect("=")?;
            let (value, Span { end, .. }) = reader.value(depth + 1)?;
            Ok(Field { name, span: Span { start, end }, value })
        })?;
        self.expect(">")?;
        Ok(fields)
    }

    /// With the place of the closing sign.
    fn separated<T>(&mut self, closer: &str, item: impl Fn(&mut Self) -> Read<T>) -> Read<(Vec<T>, Span)> {
        let mut items = Vec::new();
        loop {
            if let Some(close) = self.eat(closer) {
                return Ok((items, close));
            }
            if !items.is_empty() && self.eat(",").is_none() {
                return self.expected(&format!("`,` or `{closer}`"));
            }
            items.push(item(self)?);
        }
    }

    /// With a place that ends it, or names it if it is an attribute.
    fn value(&mut self, depth: usize) -> Read<(FieldValue<'a>, Span)> {
        if depth > MAX_NESTING {
            return Err((self.span(), format!("this is nested more than {MAX_NESTING} levels deep")));
        }
        if self.eat("[").is_some() {
            let (items, close) = self.separated("]", |reader| Ok(reader.value(depth + 1)?.0))?;
            return Ok((FieldValue::List(items), close));
        }
        if let Some(attribute) = self.attribute(depth) {
            let span = attribute.name_span;
            return Ok((FieldValue::Attribute(attribute), span));
        }
        let value = match (self.next, self.text()) {
            (Some(Token::HashName), name) => FieldValue::Alias(name, self.span()),
            (Some(Token::Word), word @ ("true" | "false")) => FieldValue::Bool(word == "true"),
            (Some(Token::Integer), digits) => {
                FieldValue::Integer(digits.parse().or_else(|_| self.expected("an integer of 64 bits"))?)
            }
            _ => return self.expected("a number, a list, `true`, `false` or an encoding"),
        };
        let (_, span) = self.advance();
        // MLIR allows `4 : i32`.
        if matches!(value, FieldValue::Integer(_)) && self.eat(":").is_some() {
            self.advance();
        }
        Ok((value, span))
    }
}
