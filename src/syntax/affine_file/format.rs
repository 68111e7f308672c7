//! The formatter. It changes only the blank space between tokens, and keeps the author's line breaks.
//!
//! Pasted C++, GPU layouts and broken statements keep their spacing.

use itertools::Itertools;

use super::tree::Tag;
use super::{File, Form, Lexeme, Token, Unit};
use crate::text::{Span, TextEdit, count_line_ends, line_end};

const INDENT: &str = "  ";

/// Deeper nesting is not indented further, so the output stays in proportion to the input.
const MAX_INDENT: usize = 32;

/// The edits that format `text`, in order. There are none if they would change how it is read.
pub fn format(text: &str) -> Vec<TextEdit> {
    let file = File::parse(text);
    let line_end = line_end(text.bytes());
    let start = text.len() - text.trim_start_matches('\u{feff}').len();
    let output = text[..start].to_owned();
    let mut formatter = Formatter {
        text,
        line_end,
        output,
        edits: Vec::new(),
        done: start,
        previous: None,
        blocks: 0,
        indent: 0,
    };
    for placed in file.units() {
        formatter.unit(placed.unit, placed.start());
    }
    formatter.put_gap(text.len(), if formatter.previous.is_some() { line_end } else { "" });
    if reads_alike(&file, &File::parse(&formatter.output)) { formatter.edits } else { Vec::new() }
}

fn reads_alike(before: &File, after: &File) -> bool {
    fn tokens(unit: &Unit) -> impl Iterator<Item = (Token, &str)> {
        let tokens = unit.tokens().filter(|lexeme| lexeme.token != Token::Newline);
        tokens.map(|lexeme| (lexeme.token, spelling(unit, lexeme)))
    }
    let [before, after] = [before, after]
        .map(|file| file.units().map(|placed| placed.unit).filter(|unit| tokens(unit).next().is_some()));
    before
        .zip_longest(after)
        .all(|pair| pair.both().is_some_and(|(a, b)| a.is_built_as(b) && tokens(a).eq(tokens(b))))
}

/// Blank space at the end of a comment is not part of it.
fn spelling(unit: &Unit, lexeme: Lexeme) -> &str {
    let text = unit.name_at(lexeme.span).text;
    if lexeme.token == Token::LineComment { text.trim_end_matches([' ', '\t']) } else { text }
}

/// What a token does where it stands.
#[derive(Clone, Copy, PartialEq, Eq)]
enum SpacingRole {
    Keyword,
    Operand,
    Prefix,
    Infix,
    /// `.`, `::` and `..`, which take no space.
    Joiner,
    Opening,
    Closing,
    Separator,
    Comment,
}

struct Formatter<'a> {
    text: &'a str,
    line_end: &'a str,
    output: String,
    edits: Vec<TextEdit>,
    /// The end of the last token.
    done: usize,
    previous: Option<SpacingRole>,
    /// How many `schedule` blocks and C++ scopes are open.
    blocks: usize,
    /// The level of the current line.
    indent: usize,
}

impl Formatter<'_> {
    fn unit(&mut self, unit: &Unit, base: usize) {
        let is_verbatim = unit.error().is_some()
            || matches!(unit.form(), Form::Foreign | Form::Declare | Form::OpenScope | Form::Empty);
        let spans_lines = unit.name_at(unit.span()).text.contains(['\r', '\n']);
        let mut roles = Roles::new(unit);
        // For each offset, whether it is inside a layout or an encoding, which stays as its library printed it.
        let mut is_pasted = vec![false; unit.text().len()];
        for node in
            unit.nodes.iter().filter(|node| matches!(node.tag, Tag::Layout | Tag::Swizzled | Tag::Encoding))
        {
            is_pasted[node.span.range()][1..].fill(true);
        }
        // For each open bracket, the level of the line that it is on.
        let mut brackets = Vec::new();
        for lexeme in unit.tokens().filter(|lexeme| lexeme.token != Token::Newline) {
            let has_begun = roles.last.is_some();
            let role = roles.of(lexeme);
            if unit.form() == Form::Close && lexeme.token == Token::CloseBrace {
                self.blocks = self.blocks.saturating_sub(1);
            }
            let is_inside = has_begun && lexeme.span.start < unit.span().end;
            let level = match brackets.last() {
                Some(&level) => level + usize::from(role != SpacingRole::Closing),
                None => self.blocks + usize::from(is_inside && lexeme.token != Token::OpenBrace),
            };
            let start = base + lexeme.span.start as usize;
            let gap = if is_verbatim && role != SpacingRole::Comment && (has_begun || spans_lines)
                || is_verbatim && is_inside
                || is_pasted[lexeme.span.start as usize]
            {
                self.text[self.done..start].to_owned()
            } else {
                self.gap(start, role, has_begun, level)
            };
            self.put_gap(start, &gap);
            self.output += spelling(unit, lexeme);
            self.done = start + spelling(unit, lexeme).len();
            self.previous = Some(role);
            match role {
                SpacingRole::Opening => brackets.push(self.indent),
                SpacingRole::Closing => _ = brackets.pop(),
                _ => {}
            }
        }
        self.blocks +=
            usize::from(matches!(unit.form(), Form::OpenSchedule | Form::OpenScope) && roles.has_brace);
    }

    /// What belongs between the last token and the one at `start`.
    fn gap(&mut self, start: usize, role: SpacingRole, has_begun: bool, level: usize) -> String {
        let written = &self.text[self.done..start];
        let Some(previous) = self.previous else { return String::new() };
        let line_ends = count_line_ends(written);
        if line_ends > 0 {
            self.indent = level.min(MAX_INDENT);
            return self.line_end.repeat(line_ends.min(2)) + &INDENT.repeat(self.indent);
        }
        // Comments at the ends of lines are often aligned.
        if self.text[start..].starts_with("//")
            && !written.is_empty()
            && written.bytes().all(|byte| byte == b' ')
        {
            return written.to_owned();
        }
        let is_spaced = self.text[start..].starts_with("//") || !has_begun && role != SpacingRole::Separator;
        if is_spaced || takes_space(previous, role) { " ".into() } else { String::new() }
    }

    fn put_gap(&mut self, end: usize, gap: &str) {
        if self.text[self.done..end] != *gap {
            self.edits.push(TextEdit::replace(Span::new(self.done, end), gap));
        }
        self.output += gap;
    }
}

fn takes_space(before: SpacingRole, after: SpacingRole) -> bool {
    match (before, after) {
        (SpacingRole::Opening | SpacingRole::Prefix, _)
        | (_, SpacingRole::Closing | SpacingRole::Separator) => false,
        (SpacingRole::Keyword | SpacingRole::Infix | SpacingRole::Separator | SpacingRole::Comment, _)
        | (_, SpacingRole::Infix | SpacingRole::Comment) => true,
        (SpacingRole::Joiner, _) | (_, SpacingRole::Joiner | SpacingRole::Opening) => false,
        _ => true,
    }
}

/// Tells the role of each token of a statement, from the left.
struct Roles {
    form: Form,
    /// Where the tree has a prefix operator, sorted: after a cast, tokens alone cannot tell.
    prefixes: Vec<u32>,
    last: Option<(SpacingRole, Token)>,
    has_brace: bool,
}

impl Roles {
    fn new(unit: &Unit) -> Roles {
        let prefixes = unit.nodes.iter().filter(|node| matches!(node.tag, Tag::Unary(_)));
        let prefixes = prefixes.map(|node| node.span.start).sorted().collect();
        Roles { form: unit.form(), prefixes, last: None, has_brace: false }
    }

    fn of(&mut self, Lexeme { token, span }: Lexeme) -> SpacingRole {
        let after_operand = matches!(self.last, Some((SpacingRole::Operand | SpacingRole::Closing, _)));
        let has_keyword = super::KEYWORDS.iter().any(|(_, form)| *form == self.form);
        self.has_brace |= token == Token::OpenBrace;
        let role = match token {
            Token::LineComment | Token::BlockComment => return SpacingRole::Comment,
            _ if has_keyword && self.last.is_none() => SpacingRole::Keyword,
            Token::OpenBrace if matches!(self.form, Form::OpenSchedule | Form::OpenScope) => {
                SpacingRole::Infix
            }
            Token::Comma | Token::Semicolon => SpacingRole::Separator,
            Token::Colon if self.form == Form::Input => SpacingRole::Separator,
            Token::Dot | Token::DotDot | Token::ColonColon => SpacingRole::Joiner,
            Token::Bang | Token::Tilde => SpacingRole::Prefix,
            Token::Minus | Token::Plus
                if !after_operand || self.prefixes.binary_search(&span.start).is_ok() =>
            {
                SpacingRole::Prefix
            }
            _ if token.is_infix() || (token.is_word_operator() && after_operand) => SpacingRole::Infix,
            _ if token.is_opening() => SpacingRole::Opening,
            _ if token.is_closing() => SpacingRole::Closing,
            _ => SpacingRole::Operand,
        };
        self.last = Some((role, token));
        role
    }
}

#[cfg(test)]
mod tests {
    use expect_test::expect;

    use super::*;

    fn formatted(text: &str) -> String {
        let mut result = text.to_owned();
        for edit in format(text).iter().rev() {
            result.replace_range(edit.span.range(), &edit.text);
        }
        result
    }

    const UNTIDY: &str = "

param   T=32,W
/// Tiles.   
  #t=affine_map< (i,j)[ s ]->(i floordiv(T),- j mod T+s*-2) >.on( [ 0 .. 4,W , 1.. ] )   // kept apart
#s = affine_set<(i):(i>=0,i-3==0)>



show-1;show!#t . isInjective( )&&true//close
input src(W,4) : uint8
f(x,y)=select(x<2,(float)-src(x,y),cast < float >(/* half */.5f))
mod(x)+=x>1?2:3
schedule a{
f.tile({x,y},
{4,4},TailStrategy :: RoundUp
)
      // inner
.parallel(y);
      }
  Var   x , y;
#broken = (1 +*  2)
show   2";

    #[test]
    fn formats_every_kind_of_statement() {
        expect![[r#"
            param T = 32, W
            /// Tiles.
            #t = affine_map<(i, j)[s] -> (i floordiv (T), -j mod T + s * -2)>.on([0..4, W, 1..])   // kept apart
            #s = affine_set<(i) : (i >= 0, i - 3 == 0)>

            show -1; show !#t.isInjective() && true //close
            input src(W, 4): uint8
            f(x, y) = select(x < 2, (float) -src(x, y), cast<float>(/* half */ .5f))
            mod(x) += x > 1 ? 2 : 3
            schedule a {
              f.tile({x, y},
                {4, 4}, TailStrategy::RoundUp
              )
                // inner
                .parallel(y);
            }
            Var   x , y;
            #broken = (1 +*  2)
            show 2
        "#]].assert_eq(&formatted(UNTIDY));
    }

    #[test]
    fn keeps_line_ends_and_a_byte_order_mark() {
        for end in ["\r\n", "\r"] {
            let saved = |text: &str| format!("\u{feff}{}", text.replace('\n', end));
            assert_eq!(formatted(&saved(UNTIDY)), saved(&formatted(UNTIDY)));
        }
        assert_eq!(formatted(" \n\n"), "");
        assert_eq!(formatted("\nshow 1\r\nshow (1 +*\n2)"), "show 1\r\nshow (1 +*\n2)\r\n");
    }

    /// Blank space within lines has no say in the result, unless the statement is broken.
    #[test]
    fn spacing_is_canonical() {
        let tidy: String = formatted(UNTIDY)
            .lines()
            .filter(|line| !line.contains(['/', ';']) && !line.contains("broken"))
            .map(|line| format!("{line}\n"))
            .collect();
        let tidy = formatted(&tidy);
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..200 {
            let pad = |c| {
                if matches!(c, ' ' | '(' | '[' | ',' | '\n') {
                    format!("{c}{}", ["", " ", "\t "][random.usize(..3)])
                } else {
                    String::from(c)
                }
            };
            assert_eq!(formatted(&tidy.chars().map(pad).collect::<String>()), tidy);
        }
    }

    #[test]
    fn any_text_keeps_its_tokens_and_is_formatted_once_and_for_all() {
        let mut random = fastrand::Rng::with_seed(2);
        let mut changed = 0;
        for _ in 0..2000 {
            let mut text = UNTIDY.to_owned();
            for _ in 0..random.usize(1..6) {
                let (at, from) = (random.usize(..text.len()), random.usize(..UNTIDY.len() - 8));
                text.replace_range(
                    at..text.len().min(at + random.usize(..4)),
                    &UNTIDY[from..from + random.usize(..8)],
                );
            }
            let once = formatted(&text);
            let solid = |text: &str| text.split_whitespace().collect::<String>();
            assert_eq!(solid(&once), solid(&text));
            assert!(reads_alike(&File::parse(&text), &File::parse(&once)), "{text}");
            assert_eq!(formatted(&once), once, "{text}");
            changed += usize::from(once != text);
        }
        assert!(changed > 1950, "the formatter gave up on {} texts", 2000 - changed);
    }
}
