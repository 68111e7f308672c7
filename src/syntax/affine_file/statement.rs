//! The grammar of statements, and what is kept of one that is broken or is C++ we do not follow.

use super::builder::{self, Parsed, ParserInput, Siblings, TokenReader};
use super::expression::{arguments, bracketed, expression, is_scalar_type, path, types};
use super::lexer::{Lexeme, Token, starts_literal};
use super::literal::LoneLiteral;
use super::opening::{KEYWORDS, Opening, assignment, is_control};
use super::scanner::UnitExtent;
use super::tree::{NO_NODE, NodeId, Stored, Tag};
use super::unit::{AssignOp, Form, SyntaxError, Unit};
use crate::text::Span;

/// Parses the unit that the scanner found at the start of `text`.
pub(super) fn parse(text: &str, lexemes: &[Lexeme], extent: &UnitExtent) -> Unit {
    let text = text.get(..extent.len).unwrap_or(text);
    let source =
        StatementTokens { text, lexemes, opening: extent.opening, has_semicolon: extent.has_semicolon };
    let Some((first, last)) = lexemes.first().zip(lexemes.last()) else {
        return source.with_names(Form::Empty, Span::empty_at(text.len()), &[]);
    };
    let span = first.span.cover(last.span);
    match extent.opening {
        Opening::Label => return source.with_names(Form::Empty, span, &[]),
        Opening::Certain(form @ Form::OpenScope) | Opening::Likely(form @ Form::Close) => {
            return source.with_names(form, span, &[]);
        }
        _ if source.is_plainly_foreign() => return source.foreign(span),
        _ => {}
    }
    match builder::parse(text, lexemes, |input| statement(input, &source)) {
        Ok((nodes, (form, parts))) => {
            Unit { text: text.into(), nodes: nodes.into(), form, first_part: parts.first, span, error: None }
        }
        Err(error) if !error.is_limit && source.may_be_foreign() => source.foreign(span),
        Err(error) => {
            let (form, error) = (source.intended_form(), source.unwrapped_map().unwrap_or(error));
            Unit {
                error: Some(Box::new(error)),
                ..source.with_names(form, span, &source.intended_names(form))
            }
        }
    }
}

fn statement(input: &mut ParserInput<'_, '_>, source: &StatementTokens<'_>) -> Parsed<(Form, Siblings)> {
    let form = match source.opening.form() {
        None | Some(Form::Define(_) | Form::Chain) => return definition_or_chain(input, source),
        Some(form) => form,
    };
    let first = input.operand_start("a statement")?;
    if !matches!(form, Form::Bind | Form::Declare) {
        input.skip();
    }
    let parts = match form {
        Form::Bind => {
            if first.span.end == first.span.start + 1 {
                return input.builder().fail(SyntaxError::new(first.span, "expected a name after `#`"));
            }
            let name = input.take(Tag::Word, first);
            input.expect(Token::Assign, "`=`")?;
            let value = expression(input)?;
            input.builder().siblings([name, value])
        }
        Form::Import => import(input)?,
        Form::Param => declarators(input, Siblings::NONE, false)?,
        Form::Declare => declaration(input)?,
        Form::Input | Form::Output | Form::Rdom => buffer(input, form)?,
        Form::OpenSchedule => {
            let name = input.word("the schedule's name")?;
            input.expect(Token::OpenBrace, "`{`")?;
            input.builder().siblings([name])
        }
        _ => {
            let value = expression(input)?;
            if let Some(sign) = input.eat(Token::Assign) {
                return input
                    .builder()
                    .fail(SyntaxError::new(sign, "`=` defines: compare with `==`").replaced_by("=="));
            }
            input.builder().siblings([value])
        }
    };
    Ok((form, parts))
}

/// What follows `import`: the path, and then a declarator for each name.
fn import(input: &mut ParserInput<'_, '_>) -> Parsed<Siblings> {
    let mut names = Vec::new();
    while names.is_empty() || input.eat(Token::Comma).is_some() {
        let is_from = input.ahead(0).is_some_and(|next| input.text_of(next.span) == "from")
            && input.ahead(1).is_some_and(|next| next.token == Token::Str);
        let name = match input.ahead(0) {
            Some(next)
                if !is_from
                    && (next.token.is_name() || next.token == Token::Alias && next.span.len() > 1) =>
            {
                next
            }
            _ => return input.expected("a `#name` or a param to import"),
        };
        let word = input.take(Tag::Word, name);
        let word = input.builder().siblings([word]);
        names.push(input.finish(Tag::Group, name.span.start, word));
    }
    if input.ahead(0).is_none_or(|next| input.text_of(next.span) != "from") {
        return input.expected("`,` or `from`");
    }
    input.skip();
    let path = input.expect(Token::Str, "a path in quotes")?;
    let path = input.builder().leaf(Tag::Str, path);
    let mut parts = input.builder().siblings([path]);
    names.into_iter().for_each(|name| input.builder().push(&mut parts, name));
    Ok(parts)
}

/// What follows `input`, `output` or `rdom`.
fn buffer(input: &mut ParserInput<'_, '_>, form: Form) -> Parsed<Siblings> {
    let name = input.word("a name")?;
    let shape = if input.at(Token::OpenParen) || form == Form::Rdom {
        let start = input.ahead(0).map_or(0, |open| open.span.start);
        let sizes = arguments(input, Siblings::NONE)?;
        input.finish(Tag::Group, start, sizes)
    } else {
        input.absent()
    };
    let has_type = form == Form::Input && input.eat(Token::Colon).is_some();
    let element = if has_type { input.word("an element type, such as `uint8`")? } else { input.absent() };
    Ok(input.builder().siblings([name, shape, element]))
}

fn definition_or_chain(
    input: &mut ParserInput<'_, '_>,
    source: &StatementTokens<'_>,
) -> Parsed<(Form, Siblings)> {
    let first = input.operand_start("a statement")?;
    if !first.token.is_name()
        && !matches!(first.token, Token::Alias | Token::Int | Token::OpenParen | Token::OpenSquare)
    {
        return input.expected("a statement");
    }
    let target = expression(input)?;
    let tag = input.builder().tag_of(target);
    let is_about_funcs = first.token.is_name() && !starts_literal(source.word(0));
    if let Some(op) = input.ahead(0).and_then(|next| assignment(next.token)).filter(|_| is_about_funcs) {
        input.skip();
        if tag == Tag::Name && (source.token(2) == Some(Token::Alias) || starts_literal(source.word(2))) {
            let alias = format!("#{}", source.word(0));
            let error = SyntaxError::new(
                first.span,
                format!("the name of a map or set starts with `#`: write `{alias}`"),
            );
            return input.builder().fail(error.replaced_by(&alias));
        }
        let value = expression(input)?;
        return Ok((Form::Define(op), input.builder().siblings([target, value])));
    }
    match tag {
        Tag::Name if input.ahead(0).is_some() => {
            input.builder().fail(not_a_keyword(first.span, source.word(0)))
        }
        Tag::Alias => input.expected("`=`"),
        Tag::Field if first.token == Token::Alias && input.at(Token::Assign) => {
            let span = input.since(first.span.start);
            input.builder().fail(SyntaxError::new(span, "a name has only letters, digits, `_` and `$`"))
        }
        Tag::Call | Tag::Name if is_about_funcs => input.expected("`=`"),
        Tag::Field if is_about_funcs => input.expected("`(`"),
        Tag::Method if is_about_funcs => Ok((Form::Chain, input.builder().siblings([target]))),
        _ if input.ahead(0).is_some() => input.expected("the end of the statement"),
        _ => {
            let span = input.builder().span_of(target);
            let error = SyntaxError::new(span, "a value on its own does nothing: write `show` before it");
            let shown = format!("show {}", input.text_of(span));
            input.builder().fail(error.replaced_by(&shown))
        }
    }
}

fn not_a_keyword(span: Span, word: &str) -> SyntaxError {
    let distance = |keyword: &&str| strsim::damerau_levenshtein(&word.to_lowercase(), keyword);
    let keywords = KEYWORDS.iter().map(|&(keyword, _)| keyword).filter(|_| word.len() < 12);
    match keywords.min_by_key(distance).filter(|keyword| distance(keyword) <= 1 + keyword.len() / 5) {
        Some(keyword) => {
            SyntaxError::new(span, format!("no statement starts with `{word}`: did you mean `{keyword}`?"))
                .replaced_by(keyword)
        }
        None => SyntaxError::new(
            span,
            "expected a statement: `#name = ...`, `show`, `assert`, `param`, `assume`, `import`, `input`, `output`, \
             `rdom`, `schedule`, a func or a directive",
        ),
    }
}

fn is_qualifier(word: &str) -> bool {
    matches!(word, "const" | "constexpr" | "static" | "inline")
}

/// The C++ types whose declarations mean something here.
fn is_known_type(name: &str) -> bool {
    is_scalar_type(name)
        || matches!(name, "Var" | "RVar" | "VarOrRVar" | "Func" | "Expr" | "Tuple" | "RDom" | "auto")
        || matches!(name, "Input" | "Output" | "Param" | "ImageParam" | "Buffer")
        || matches!(name, "GeneratorParam" | "GeneratorInput" | "GeneratorOutput")
}

fn declaration(input: &mut ParserInput<'_, '_>) -> Parsed<Siblings> {
    let word_ahead = |input: &mut ParserInput<'_, '_>, count| input.ahead(count).map(|next| next.span);
    while let Some((word, next)) = word_ahead(input, 0).zip(word_ahead(input, 1)) {
        let (word, next) = (input.text_of(word), input.text_of(next));
        let is_adjective = is_qualifier(word) || (is_scalar_type(word) && is_scalar_type(next));
        if !is_adjective {
            break;
        }
        input.skip();
    }
    let ty = path(input)?;
    let span = input.builder().span_of(ty);
    let name = input.text_of(span);
    if !is_known_type(name) {
        return input.builder().fail(not_a_keyword(span, name));
    }
    let types = types(input)?;
    let head = input.builder().siblings([ty, types]);
    declarators(input, head, true)
}

fn declarators(
    input: &mut ParserInput<'_, '_>,
    mut parts: Siblings,
    may_construct: bool,
) -> Parsed<Siblings> {
    loop {
        let name = input.word("a name")?;
        let start = input.builder().span_of(name).start;
        let mut declarator = input.builder().siblings([name]);
        if input.eat(Token::Assign).is_some() {
            let value = expression(input)?;
            input.builder().push(&mut declarator, value);
        } else if may_construct && (input.at(Token::OpenParen) || input.at(Token::OpenBrace)) {
            let items = bracketed(input, Siblings::NONE)?;
            let group = input.finish(Tag::Group, start, items);
            input.builder().push(&mut declarator, group);
        }
        let declarator = input.finish(Tag::Group, start, declarator);
        input.builder().push(&mut parts, declarator);
        if input.eat(Token::Comma).is_none() {
            return Ok(parts);
        }
    }
}

/// A statement's tokens, for what can be told without a tree.
struct StatementTokens<'a> {
    text: &'a str,
    lexemes: &'a [Lexeme],
    opening: Opening,
    has_semicolon: bool,
}

impl StatementTokens<'_> {
    fn word(&self, index: usize) -> &str {
        self.lexemes.get(index).and_then(|lexeme| self.text.get(lexeme.span.range())).unwrap_or_default()
    }

    fn token(&self, index: usize) -> Option<Token> {
        self.lexemes.get(index).map(|lexeme| lexeme.token)
    }

    fn is_plainly_foreign(&self) -> bool {
        let is_cpp_word = matches!(self.word(0), "using" | "typedef" | "template" | "return" | "std")
            || self.word(0).starts_with("HALIDE_");
        matches!(self.opening, Opening::Control | Opening::Preprocessor)
            || (is_cpp_word && matches!(self.opening.form(), None | Some(Form::Declare)))
    }

    /// Whether a statement that does not parse is likelier to be good C++ than a mistake.
    fn may_be_foreign(&self) -> bool {
        let count = |test: fn(Token) -> bool| self.lexemes.iter().filter(|lexeme| test(lexeme.token)).count();
        let is_damaged = count(Token::is_opening) != count(Token::is_closing)
            || count(|token| matches!(token, Token::Unknown | Token::UnclosedComment | Token::Alias)) > 0;
        if !self.has_semicolon || is_damaged || (0..self.lexemes.len()).any(|i| starts_literal(self.word(i)))
        {
            return false;
        }
        let has_cpp_sign = self.lexemes.windows(2).any(|pair| {
            matches!(
                (pair[0].token, pair[1].token),
                (Token::Arrow, _)
                    | (Token::Plus, Token::Plus)
                    | (Token::OpenSquare, Token::Amp | Token::Assign)
                    | (Token::OpenParen | Token::Comma | Token::Assign, Token::Amp | Token::Star)
                    | (Token::ColonColon | Token::Gt, _)
                    | (Token::Name, Token::OpenBrace)
            )
        });
        match self.opening.form() {
            None => self
                .token(0)
                .is_some_and(|first| first.is_name() || matches!(first, Token::Star | Token::Plus)),
            // A type that we lack, or an array, pointer or reference.
            Some(Form::Declare) => {
                let first_type =
                    (0..).map(|i| self.word(i)).find(|word| !is_qualifier(word)).unwrap_or_default();
                let mut before_value = self.lexemes.iter().take_while(|lexeme| lexeme.token != Token::Assign);
                let is_indirect =
                    |lexeme: &Lexeme| matches!(lexeme.token, Token::OpenSquare | Token::Amp | Token::Star);
                has_cpp_sign || !is_known_type(first_type) || before_value.any(is_indirect)
            }
            Some(Form::Define(_) | Form::Chain) => has_cpp_sign,
            Some(_) => false,
        }
    }

    fn foreign(&self, span: Span) -> Unit {
        let may_declare = !is_control(self.word(0)) && !matches!(self.word(0), "return" | "using");
        let names = if may_declare { self.declared_names() } else { Vec::new() };
        self.with_names(Form::Foreign, span, &names)
    }

    /// The mistake of `#m = (d0) -> (d0)`, which is how a map is printed in some of MLIR's ops.
    fn unwrapped_map(&self) -> Option<SyntaxError> {
        let start = match self.opening.form()? {
            Form::Bind => 2,
            Form::Show | Form::Assert => 1,
            _ => return None,
        };
        let has = |token| self.lexemes.iter().any(|lexeme| lexeme.token == token);
        let span = self.lexemes.get(start)?.span.cover(self.lexemes.last()?.span);
        let error = SyntaxError::new(span, "a map is written `affine_map<(d0) -> (d0)>`");
        let bare = self.text.get(span.range())?.trim_start_matches("affine_map").trim_start();
        (has(Token::Arrow) && !has(Token::OpenAngle)).then(|| match LoneLiteral::parse(bare) {
            Ok(_) => error.replaced_by(&format!("affine_map<{bare}>")),
            Err(_) => error,
        })
    }

    fn intended_form(&self) -> Form {
        match (self.opening.form(), self.token(0), self.token(1)) {
            (Some(form), ..) => form,
            (_, Some(Token::Alias), next)
                if next != Some(Token::Dot) || self.token(3) == Some(Token::Assign) =>
            {
                Form::Bind
            }
            (_, Some(Token::Name), Some(Token::OpenParen)) => Form::Define(AssignOp::Set),
            _ => Form::Empty,
        }
    }

    fn intended_names(&self, form: Form) -> Vec<Span> {
        let index = match form {
            Form::Param | Form::Declare => return self.declared_names(),
            Form::Import => {
                let before_path = (1..self.lexemes.len()).take_while(|&at| self.word(at) != "from");
                let names = before_path
                    .map(|at| self.lexemes[at])
                    .filter(|name| name.token.is_name() || name.token == Token::Alias);
                return names.map(|name| name.span).collect();
            }
            Form::Bind | Form::Define(_) | Form::Chain => 0,
            Form::Input | Form::Output | Form::Rdom | Form::OpenSchedule => 1,
            _ => return Vec::new(),
        };
        let name = self.lexemes.get(index).filter(|name| name.token.is_name() || name.token == Token::Alias);
        name.map(|name| name.span).into_iter().collect()
    }

    /// The names that stand where a declarator's would: outside brackets and values, after a type or a comma.
    fn declared_names(&self) -> Vec<Span> {
        use Token::*;
        let (mut names, mut depth, mut in_value) = (Vec::new(), 0usize, false);
        for (index, pair) in self.lexemes.windows(2).enumerate() {
            let (before, name) = (pair[0].token, pair[1]);
            depth =
                (depth + usize::from(before.is_opening())).saturating_sub(usize::from(before.is_closing()));
            if depth > 0 {
                continue;
            }
            in_value = before == Assign || (in_value && before != Comma);
            let follows_type = matches!(before, Name | CloseAngle | Gt | Shr | Star | Amp | Comma);
            let is_last_word = self.opening.form() == Some(Form::Param)
                || !matches!(
                    self.token(index + 2),
                    Some(Name | ColonColon | OpenAngle | Lt | Gt | Shr | Star | Amp | Dot)
                );
            if !in_value && follows_type && name.token.is_name() && is_last_word {
                names.push(name.span);
            }
        }
        names
    }

    fn with_names(&self, form: Form, span: Span, names: &[Span]) -> Unit {
        let stored = |(index, &span): (usize, &Span)| {
            let next_sibling = if index + 1 < names.len() { index as NodeId + 1 } else { NO_NODE };
            Stored { tag: Tag::Word, depth: 1, span, first_child: NO_NODE, next_sibling }
        };
        let nodes = names.iter().enumerate().map(stored).collect();
        Unit { text: self.text.into(), nodes, form, first_part: 0, span, error: None }
    }
}
