//! Triton's types in `.mlir` text: `tensor<64x32xf16, #blocked>` and `!ttg.memdesc<2x64x32xf16, #shared, #smem>`.

use std::ops::Range;
use std::sync::OnceLock;

use itertools::Itertools;

use super::{Page, Reading, Scanner, Token};
use crate::syntax::triton::DIALECTS;

/// A longer type is not read.
const MAX_TYPE_BYTES: usize = 8 * 1024;

/// A tensor or a buffer of static shape. Its ranges are in the text that it was read from.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct TritonType {
    /// For a part of a buffer, that of the whole, which the encoding is about.
    pub(crate) shape: Vec<i64>,
    pub(crate) element: Range<usize>,
    pub(crate) encoding: Option<Range<usize>>,
    pub(crate) whole: Range<usize>,
}

impl TritonType {
    /// Those of a text, outside its comments and strings.
    pub(crate) fn all_in(text: &str) -> impl Iterator<Item = TritonType> {
        let mut scanner = Scanner::new(text);
        std::iter::from_fn(move || {
            loop {
                let is_start = match scanner.next()? {
                    Token::Shaped => scanner.slice().starts_with("tensor"),
                    Token::Type => scanner.slice().ends_with(".memdesc"),
                    _ => false,
                };
                if let Some(found) = is_start.then(|| TritonType::at(text, scanner.start())).flatten() {
                    return Some(found);
                }
            }
        })
    }

    fn at(text: &str, start: usize) -> Option<TritonType> {
        let (parts, end) = parameters(text, start)?;
        let (first, rest) = parts.split_first()?;
        let (own, element) = sizes(&text[first.clone()]);
        let element = first.end - element.len()..first.end;
        let is_type = text[element.clone()].starts_with(|c: char| c.is_ascii_alphabetic() || c == '!');
        let allocation = rest.last().map(|last| sizes(&format!("{}x", &text[last.clone()])).0);
        let shape = allocation.filter(|whole| !whole.is_empty()).unwrap_or(own);
        let encoding = rest.first().filter(|part| text[(*part).clone()].starts_with('#')).cloned();
        is_type.then_some(TritonType { shape, element, encoding, whole: start..end })
    }
}

/// The places of what stands between the commas in the first angle brackets, and the end of those.
fn parameters(text: &str, start: usize) -> Option<(Vec<Range<usize>>, usize)> {
    let (mut parts, mut depth, mut from) = (Vec::new(), 0usize, start);
    for (at, byte) in text.bytes().enumerate().skip(start).take(MAX_TYPE_BYTES) {
        if depth == 1 && matches!(byte, b',' | b'>') {
            let part = text[from..at].trim_start();
            parts.push(at - part.len()..at - part.len() + part.trim_end().len());
            from = at + 1;
        }
        match byte {
            b'<' if depth == 0 => (depth, from) = (1, at + 1),
            b'>' if depth == 1 => return Some((parts, at + 1)),
            b'<' | b'[' | b'{' | b'(' => depth += 1,
            b'>' | b']' | b'}' | b')' => depth = depth.checked_sub(1).filter(|left| *left > 0)?,
            _ => {}
        }
    }
    None
}

/// `[64, 32]` and `f16` of `64x32xf16`.
fn sizes(mut text: &str) -> (Vec<i64>, &str) {
    let mut sizes = Vec::new();
    while let Some((size, rest)) = text.split_once('x')
        && let Ok(size) = size.trim().parse()
    {
        sizes.push(size);
        text = rest.trim_start();
    }
    (sizes, text)
}

/// What a page has of Triton's encodings.
#[derive(Debug, Default)]
pub(crate) struct PageEncodings {
    is_named: OnceLock<bool>,
    types: OnceLock<Vec<TritonType>>,
}

/// It is worked out from the page's text on demand, and so tells no two pages apart.
impl PartialEq for PageEncodings {
    fn eq(&self, _: &PageEncodings) -> bool {
        true
    }
}

impl Eq for PageEncodings {}

impl Page {
    /// Whether an attribute of Triton's is written out on it.
    pub(crate) fn names_triton(&self) -> bool {
        let is_one = |at: usize| DIALECTS.iter().any(|dialect| self.text[at..].starts_with(dialect));
        *self
            .encodings
            .is_named
            .get_or_init(|| memchr::memmem::find_iter(self.text.as_bytes(), "#t").any(is_one))
    }

    /// The types that have an encoding. Of those that are spelled alike, with no alias defined between, only the first.
    pub(crate) fn encoded_types(&self) -> &[TritonType] {
        self.encodings.types.get_or_init(|| {
            let key = |found: &TritonType| {
                (
                    self.entries.partition_point(|(start, _)| *start < found.whole.start),
                    &self.text[found.whole.clone()],
                )
            };
            TritonType::all_in(&self.text).filter(|found| found.encoding.is_some()).unique_by(key).collect()
        })
    }
}

impl Reading<'_> {
    /// What follows the op's last `:` outside brackets, with the aliases written in.
    pub(crate) fn signature(&self) -> String {
        let last = std::iter::successors(self.rest().after(":"), |run| run.after(":")).last();
        last.unwrap_or_default().words().iter().map(|word| word.text).join(" ")
    }
}
