//! Types, as far as indices depend on them.

use smallvec::SmallVec;

use super::lexer::Token;
use super::reading::Reading;
use super::words::{Run, Word};
use crate::affine::MAX_RANK;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Container {
    Memref,
    Tensor,
    Vector,
}

/// `None` is `?`.
pub(crate) type Sizes = SmallVec<[Option<i64>; 4]>;

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Layout<'a> {
    RowMajor,
    Strided {
        offset: Option<i64>,
        strides: Sizes,
    },
    /// The text of a map literal.
    Map(&'a str),
    /// A dialect's attribute, which may be a layout or a memory space.
    Unknown,
}

/// A ranked memref, tensor or vector type.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Shaped<'a> {
    pub(crate) container: Container,
    pub(crate) sizes: Sizes,
    pub(crate) layout: Layout<'a>,
    pub(crate) holds_vectors: bool,
    /// The first token of the element type: `f32`, or `vector<4x8x`.
    pub(crate) element: &'a str,
}

impl<'a> Shaped<'a> {
    pub(super) fn new(run: Run<'_, 'a>) -> Option<Shaped<'a>> {
        let run = bound_tensor(run).unwrap_or(run);
        let (name, sizes) = run.first().filter(|word| word.token == Token::Shaped)?.text.split_once('<')?;
        let container = match name {
            "memref" => Container::Memref,
            "tensor" => Container::Tensor,
            _ => Container::Vector,
        };
        let mut parts = run.inside().list();
        let is_ranked =
            !sizes.contains('*') && sizes.bytes().filter(|&byte| byte == b'x').count() <= MAX_RANK;
        // Anything but a type here is more of the sizes, after a tab or a line break.
        let is_type = |word: &&Word| matches!(word.token, Token::Word | Token::Type | Token::Shaped);
        let element = parts.next()?.first().filter(|word| is_ranked && is_type(word))?;
        let layout = parts.next().filter(|_| container == Container::Memref).map_or(Layout::RowMajor, layout);
        let sizes = sizes_in(sizes);
        let holds_vectors = element.text.starts_with("vector<");
        Some(Shaped { container, sizes, layout, holds_vectors, element: element.text })
    }

    pub(crate) fn rank(&self) -> usize {
        self.sizes.len()
    }
}

/// The sizes in `4x?x[8]x`. A scalable one, as `[8]`, is not known.
fn sizes_in(text: &str) -> Sizes {
    let (mut sizes, mut size) = (Sizes::new(), Some(0_i64));
    for byte in text.bytes() {
        match byte {
            b'x' => sizes.push(size.replace(0)),
            b'0'..=b'9' => {
                size = size.and_then(|high| high.checked_mul(10)?.checked_add((byte - b'0').into()))
            }
            b' ' => {}
            _ => size = None,
        }
    }
    sizes
}

/// The tensor type in IREE's `!flow.dispatch.tensor<readonly:tensor<4xf32>>`, or in the brackets of that.
fn bound_tensor<'r, 'a>(run: Run<'r, 'a>) -> Option<Run<'r, 'a>> {
    let brackets =
        run.items().take(2).find(|item| item.is(Token::OpenAngle)).filter(|_| !run.is(Token::Shaped))?;
    let (access, tensor) = brackets.inside().split_at(|word| word.token == Token::Colon)?;
    ["readonly", "writeonly", "readwrite"].iter().any(|word| access.is_word(word)).then_some(tensor)
}

fn layout<'a>(run: Run<'_, 'a>) -> Layout<'a> {
    let strided = || {
        let inside = run.groups(Token::OpenAngle).next()?;
        let strides = inside.groups(Token::OpenSquare).next()?.list().map(Run::integer).collect();
        Some(Layout::Strided { offset: inside.after(":").map_or(Some(0), Run::integer), strides })
    };
    match run.first() {
        Some(word) if word.token == Token::Literal => Layout::Map(word.text),
        Some(word) if word.text == "strided" => strided().unwrap_or(Layout::Unknown),
        Some(word) if word.token == Token::Attribute && !word.text.contains("space") => Layout::Unknown,
        _ => Layout::RowMajor,
    }
}

/// The type that starts a run.
pub(super) fn leading<'r, 'a>(run: Run<'r, 'a>) -> Run<'r, 'a> {
    let first = run.first().map(|word| word.span.start);
    let is_next = |word: &Word| {
        Some(word.span.start) != first && word.token != Token::OpenAngle || word.token == Token::OpenBrace
    };
    run.split_at(is_next).map_or(run, |(before, _)| before)
}

/// The types of `a, b` or `(a, b)`.
pub(super) fn type_list<'r, 'a>(run: Run<'r, 'a>) -> impl Iterator<Item = Run<'r, 'a>> {
    if run.is(Token::OpenParen) { run.inside() } else { run }.list().map(leading)
}

impl<'a> Reading<'a> {
    /// The shaped types after the `:`, in order.
    pub(crate) fn shaped_types(&self) -> impl Iterator<Item = Option<Shaped<'a>>> {
        let items = self.rest().after(":").unwrap_or_default().items();
        let flat =
            items.flat_map(|item| if item.is(Token::OpenParen) { item.inside() } else { item }.items());
        flat.map(|item| bound_tensor(item).unwrap_or(item))
            .filter(|item| item.is(Token::Shaped))
            .map(Shaped::new)
    }

    /// The first and the last of them: a view's source and result.
    pub(crate) fn source_and_result(&self) -> (Option<Shaped<'a>>, Option<Shaped<'a>>) {
        let mut types = self.shaped_types();
        let source = types.next().flatten();
        let result = types.last().unwrap_or_else(|| source.clone());
        (source, result)
    }

    /// The types of the generic form's operands.
    pub(super) fn operand_types(&self) -> impl Iterator<Item = Run<'_, 'a>> {
        type_list(self.rest().after(":").unwrap_or_default())
    }

    /// The name of a type after the `:`, where most ops list those of their operands.
    pub(crate) fn operand_type_name(&self, position: usize) -> Option<&'a str> {
        self.operand_types().nth(position)?.first().map(|word| word.text)
    }

    /// The name of the one result's type.
    pub(crate) fn result_type_name(&self) -> Option<&'a str> {
        self.result_type(0, 1)?.first().map(|word| word.text)
    }

    /// The types in `ins(...)` and `outs(...)`.
    pub(super) fn listed_types(&self) -> impl Iterator<Item = Run<'_, 'a>> {
        let lists = ["ins", "outs"].into_iter().filter_map(|key| self.rest().after(key)?.inside().after(":"));
        lists.flat_map(Run::list)
    }

    /// Custom forms end in their result types, nearly always; so for an unknown op this is a guess.
    pub(super) fn result_type(&self, position: usize, results: usize) -> Option<Run<'_, 'a>> {
        let types = self.rest().after(":");
        let converted = types.and_then(|types| types.after("to").or_else(|| types.after("into")));
        let returned = || types.and_then(|types| types.after("->")).or_else(|| self.rest().after("->"));
        if let Some(list) = converted.or_else(returned) {
            return type_list(list).nth(position);
        }
        let outs = || self.rest().after("outs")?.inside().after(":");
        let list: SmallVec<[Run; 4]> = type_list(types.or_else(outs)?).collect();
        list.get(list.len().checked_sub(results)? + position).copied()
    }
}
