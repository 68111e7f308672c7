//! Text as tokens, with its aliases written in and its locations left out.
//!
//! A [`Word`] is a token with its place, and a [`Run`] is a stretch of them that is searched only outside brackets. In the
//! run `%a[%i, %j] : memref<4x4xf32>`, `after(":")` is the type, and `list()` has one part, since the comma is in brackets.

use std::cell::RefCell;
use std::rc::Rc;

use smallvec::SmallVec;

use super::file::File;
use super::ids::{Occurrence, OpRef, ValueId};
use super::lexer::{self, Scanner, Token};
use crate::text::Span;

/// Aliases are written in until an op has this many tokens.
const MAX_EXPANDED_TOKENS: usize = 1 << 14;
/// A larger alias is opaque, since every op that uses it would pay for its size.
const MAX_ALIAS_TOKENS: usize = 512;
const MAX_ALIAS_BYTES: usize = 8 * 1024;
/// What a pair of brackets holds is skipped past this many tokens: a `dense<[...]>` may have millions.
const MAX_GROUP_TOKENS: usize = 1 << 14;
/// An op of more tokens outside such brackets is not whole.
const MAX_TOKENS: usize = 1 << 17;
/// A guess that spares most ops a second allocation, and lets the short ones have a small one.
const BYTES_PER_TOKEN: usize = 3;
const MOST_RESERVED_TOKENS: usize = 96;
/// How far aliases of aliases are followed.
const MAX_ALIAS_DEPTH: usize = 16;

#[derive(Debug, Clone, Copy)]
pub(crate) struct Word<'a> {
    pub(crate) token: Token,
    pub(crate) text: &'a str,
    /// For what an alias stands for, the place of the alias's name.
    pub(crate) span: Span,
    pub(crate) value: Option<ValueId>,
    /// How many words it covers: for an opening bracket, up to and with the closing one.
    covers: u32,
    pub(crate) is_from_alias: bool,
}

/// A run of words in which brackets are whole.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Run<'r, 'a>(pub(super) &'r [Word<'a>]);

impl<'r, 'a> Run<'r, 'a> {
    pub(crate) fn words(self) -> &'r [Word<'a>] {
        self.0
    }

    pub(crate) fn first(self) -> Option<&'r Word<'a>> {
        self.0.first()
    }

    pub(crate) fn span(self) -> Option<Span> {
        Some(self.0.first()?.span.cover(self.0.last()?.span))
    }

    fn starts(self) -> impl Iterator<Item = usize> {
        let next = move |&at: &usize| Some(at + self.0.get(at)?.covers as usize);
        std::iter::successors(Some(0), next).take_while(move |&at| at < self.0.len())
    }

    /// Each word outside brackets, and each pair of brackets with what it holds.
    pub(crate) fn items(self) -> impl Iterator<Item = Run<'r, 'a>> {
        self.starts().map(move |at| Run(&self.0[at..self.0.len().min(at + self.0[at].covers as usize)]))
    }

    /// What the brackets that start the run hold.
    pub(crate) fn inside(self) -> Run<'r, 'a> {
        let end = self.first().map_or(0, |word| word.covers as usize - 1);
        Run(self.0.get(1..end).unwrap_or_default())
    }

    pub(crate) fn is(self, token: Token) -> bool {
        self.first().is_some_and(|word| word.token == token)
    }

    pub(crate) fn is_word(self, text: &str) -> bool {
        self.first().is_some_and(|word| word.text == text)
    }

    /// The insides of the brackets of one kind.
    pub(crate) fn groups(self, open: Token) -> impl Iterator<Item = Run<'r, 'a>> {
        self.items().filter(move |item| item.is(open)).map(Run::inside)
    }

    /// What comes before and after the first word outside brackets that `matches`.
    pub(crate) fn split_at(self, matches: impl Fn(&Word) -> bool) -> Option<(Run<'r, 'a>, Run<'r, 'a>)> {
        let at = self.starts().find(|&at| matches(&self.0[at]))?;
        Some((Run(&self.0[..at]), Run(self.0.get(at + self.0[at].covers as usize..).unwrap_or_default())))
    }

    pub(crate) fn after(self, text: &str) -> Option<Run<'r, 'a>> {
        self.split_at(|word| word.text == text).map(|(_, after)| after)
    }

    pub(crate) fn before(self, text: &str) -> Run<'r, 'a> {
        self.split_at(|word| word.text == text).map_or(self, |(before, _)| before)
    }

    /// The parts between commas.
    pub(crate) fn list(self) -> impl Iterator<Item = Run<'r, 'a>> {
        let mut rest = Some(self).filter(|run| !run.0.is_empty());
        std::iter::from_fn(move || {
            let run = rest.take()?;
            let Some((part, after)) = run.split_at(|word| word.token == Token::Comma) else {
                return Some(run);
            };
            rest = Some(after);
            Some(part)
        })
    }

    /// The value of `key = ...`, at any depth.
    pub(crate) fn attribute(self, key: &str) -> Option<Run<'r, 'a>> {
        let is_key = |pair: &[Word]| pair[1].token == Token::Equals && pair[0].text.trim_matches('"') == key;
        let rest = Run(&self.0[self.0.windows(2).position(is_key)? + 2..]);
        let end = rest.split_at(|word| word.token == Token::Comma || word.token.is_closer());
        Some(end.map_or(rest, |(value, _)| value))
    }

    pub(crate) fn integer(self) -> Option<i64> {
        self.first().filter(|word| word.token == Token::Integer).and_then(|word| lexer::integer(word.text))
    }

    /// The numbers in `[1, 2]` or `array<i64: 1, 2>`.
    pub(crate) fn integers(self) -> Option<Vec<i64>> {
        let group = self.items().find(|item| item.is(Token::OpenSquare) || item.is(Token::OpenAngle))?;
        let inside = group.inside();
        let is_array = group.is(Token::OpenAngle) && inside.is(Token::Word);
        let numbers = if is_array { inside.after(":").unwrap_or_default() } else { inside };
        if numbers.is(Token::OpenSquare) { numbers.inside() } else { numbers }
            .list()
            .map(Run::integer)
            .collect()
    }

    pub(crate) fn values(self) -> impl Iterator<Item = ValueId> {
        self.0.iter().filter_map(|word| word.value)
    }

    /// The words, spaced as MLIR prints a type.
    pub(crate) fn printed(self) -> String {
        let mut text = String::with_capacity(self.0.iter().map(|word| word.text.len() + 1).sum());
        for word in self.0 {
            if word.token == Token::Shaped {
                text.extend(word.text.split(' '));
            } else {
                text.push_str(word.text);
            }
            if matches!(word.token, Token::Comma | Token::Colon) {
                text.push(' ');
            }
        }
        text
    }
}

/// What one use of an alias stands for.
type Expansion<'a> = SmallVec<[Word<'a>; 8]>;

/// Turns text into words.
pub(super) struct Words<'a> {
    file: &'a File,
    pub(super) words: Vec<Word<'a>>,
    open: SmallVec<[usize; 8]>,
    is_cut_short: bool,
}

impl<'a> Words<'a> {
    pub(super) fn new(file: &'a File) -> Words<'a> {
        Words { file, words: Vec::new(), open: SmallVec::new(), is_cut_short: false }
    }

    pub(super) fn run(&self) -> Run<'_, 'a> {
        Run(&self.words)
    }

    /// Whether every bracket is closed.
    pub(super) fn is_whole(&self) -> bool {
        self.open.is_empty() && !self.is_cut_short
    }

    /// Adds the text that starts at `start`, up to the first token outside brackets that `ends` it.
    pub(super) fn add(
        &mut self,
        text: &'a str,
        start: usize,
        values: &[Occurrence],
        ends: fn(Token) -> bool,
    ) {
        let (mut scanner, mut values) = (Scanner::new(text), values.iter());
        self.words.reserve((text.len() / BYTES_PER_TOKEN).min(MOST_RESERVED_TOKENS));
        while let Some(token) = scanner.next_solid() {
            let text = scanner.slice();
            let span = Span::new(0, text.len()).shifted(start + scanner.start());
            if self.open.is_empty() && ends(token) {
                return;
            }
            match token {
                Token::Word if text == "loc" && scanner.rest().starts_with('(') => skip_group(&mut scanner),
                Token::Colon if let Some(length) = line_and_column(scanner.rest()) => {
                    self.drop_glued_to(span);
                    scanner.skip_bytes(length);
                }
                Token::Attribute | Token::Type if !text.contains('.') => {
                    let before = self.file.pages.entries_before(span.start as usize);
                    self.add_alias(
                        Word { token, text, span, value: None, covers: 1, is_from_alias: false },
                        before,
                    );
                }
                _ => {
                    let found = if token == Token::Value { values.find(|o| o.span == span) } else { None };
                    let value = found.map(|occurrence| occurrence.value);
                    self.push(Word { token, text, span, value, covers: 1, is_from_alias: false });
                }
            }
            if self.open.first().is_some_and(|&opener| self.words.len() - opener > MAX_GROUP_TOKENS) {
                self.skip_outermost_group(&mut scanner, start);
            }
            if self.words.len() > MAX_TOKENS {
                self.is_cut_short = true;
                return;
            }
        }
    }

    /// Reads on to the end of the outermost open brackets, and leaves one meaningless word between them.
    fn skip_outermost_group(&mut self, scanner: &mut Scanner<'a>, start: usize) {
        let (opener, mut depth) = (self.open[0], self.open.len());
        self.open.truncate(1);
        self.words.truncate(opener + 1);
        let filler = Word { token: Token::Other, text: "...", value: None, ..self.words[opener] };
        self.push(filler);
        while let Some(token) = scanner.next() {
            depth = depth + usize::from(token.closer().is_some()) - usize::from(token.is_closer());
            if depth == 0 {
                let span = Span::new(0, scanner.slice().len()).shifted(start + scanner.start());
                return self.push(Word { token, text: scanner.slice(), span, ..filler });
            }
        }
    }

    /// Drops the last words, as far as no space parts them from `span`: the path of `dir/a.mlir:3:10`.
    fn drop_glued_to(&mut self, mut span: Span) {
        let is_bracket = |token: Token| token.closer().is_some() || token.is_closer();
        while let Some(word) =
            self.words.pop_if(|word| word.span.end == span.start && !is_bracket(word.token))
        {
            span = word.span;
        }
    }

    fn add_alias(&mut self, name: Word<'a>, before: usize) {
        let mut expansion = Expansion::new();
        if self.words.len() < MAX_EXPANDED_TOKENS && self.expand(name, before, 0, &mut expansion).is_some() {
            expansion.into_iter().for_each(|word| self.push(word));
        } else {
            self.push(Word { is_from_alias: true, ..name });
        }
    }

    /// `None` if the alias is past a limit.
    fn expand(&self, name: Word<'a>, before: usize, depth: usize, into: &mut Expansion<'a>) -> Option<()> {
        let word = |token, text| Word { token, text, is_from_alias: true, ..name };
        // Each alias has to add a word, or the limit on words would not bound the work.
        let known =
            self.file.aliases().visible(name.text, before).filter(|(_, alias)| !alias.value.is_empty());
        match known {
            None => into.push(name),
            Some((_, alias)) if alias.is_literal => into.push(word(Token::Literal, &alias.value)),
            Some((_, alias)) if depth >= MAX_ALIAS_DEPTH || alias.value.len() > MAX_ALIAS_BYTES => {
                into.push(word(name.token, name.text));
            }
            Some((number, alias)) => {
                let mut scanner = Scanner::new(&alias.value);
                while let Some(token) = scanner.next_solid() {
                    match token {
                        _ if into.len() >= MAX_ALIAS_TOKENS => return None,
                        Token::Attribute | Token::Type => {
                            self.expand(word(token, scanner.slice()), number, depth + 1, into)?;
                        }
                        _ => into.push(word(token, scanner.slice())),
                    }
                }
            }
        }
        Some(())
    }

    #[inline(always)]
    fn push(&mut self, word: Word<'a>) {
        if word.token.closer().is_some() {
            self.open.push(self.words.len());
        } else if let Some(&opener) = self.open.last()
            && self.words[opener].token.closer() == Some(word.token)
        {
            self.words[opener].covers = (self.words.len() - opener + 1) as u32;
            self.open.pop();
        }
        self.words.push(word);
    }
}

/// The length of the `3:10` that starts a text, as it ends a location of `--mlir-pretty-debuginfo`.
fn line_and_column(text: &str) -> Option<usize> {
    let digits =
        |text: &str| Some(text.bytes().take_while(u8::is_ascii_digit).count()).filter(|&count| count > 0);
    let line = digits(text)?;
    Some(line + 1 + digits(text[line..].strip_prefix(':')?)?)
}

fn skip_group(scanner: &mut Scanner) {
    let mut depth = 0_usize;
    for token in scanner {
        match token {
            Token::OpenParen => depth += 1,
            Token::CloseParen if depth <= 1 => return,
            Token::CloseParen => depth -= 1,
            _ => {}
        }
    }
}

/// The words of the ops that were read last. Each use of a view reads the op that defines it, which is mostly near.
#[derive(Default)]
pub(super) struct RecentWords<'a>(RefCell<Vec<Slot<'a>>>);

type Slot<'a> = Option<(OpRef, Rc<Words<'a>>)>;

impl<'a> RecentWords<'a> {
    const OPS: usize = 256;
    const MOST_WORDS: usize = 1024;

    pub(super) fn of(&self, op: OpRef, read: impl FnOnce() -> Words<'a>) -> Rc<Words<'a>> {
        let (mut slots, slot) = (self.0.borrow_mut(), op.number() % Self::OPS);
        if slots.len() <= slot {
            slots.resize(slot + 1, None);
        }
        if let Some((_, words)) = slots[slot].as_ref().filter(|(own, _)| *own == op) {
            return words.clone();
        }
        let words = Rc::new(read());
        slots[slot] = (words.words.len() <= Self::MOST_WORDS).then(|| (op, words.clone()));
        words
    }
}
