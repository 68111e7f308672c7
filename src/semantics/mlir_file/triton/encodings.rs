//! The encodings of a file, behind aliases or in place, and the shapes that use them.

use std::cell::{Cell, RefCell};
use std::ops::Range;
use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::gpu::triton::{Encoding, Placement};
use crate::semantics::triton::{NoEncoding, encoding};
use crate::syntax::mlir_file::{File, Role};
use crate::syntax::triton::{Attribute, DIALECTS};
use crate::text::Span;

const MAX_ALIAS_DEPTH: usize = 32;
/// Of more encodings in one chunk, the later ones are compared with these only.
const MOST_COMPARED: usize = 64;

pub(crate) type ReadEncoding = Result<Arc<Encoding>, NoEncoding>;

pub(crate) struct Encodings<'a> {
    pub(super) file: &'a File,
    /// By their numbers. `None` for an alias that is no encoding of Triton's.
    of_aliases: RefCell<FxHashMap<usize, Option<ReadEncoding>>>,
    depth: Cell<usize>,
}

/// A type with an encoding.
pub(crate) struct EncodingUse<'a> {
    /// An alias's name, or a whole attribute.
    pub(crate) written: &'a str,
    pub(crate) start: usize,
    pub(crate) shape: &'a [i64],
    pub(crate) of_type: Span,
}

/// The dims that an encoding is about: a buffer may have one more in front, for its stages.
pub(crate) fn used_shape<'s>(encoding: &Encoding, shape: &'s [i64]) -> &'s [i64] {
    if encoding.is_shared() { &shape[shape.len().saturating_sub(encoding.rank())..] } else { shape }
}

impl<'a> Encodings<'a> {
    /// `None` if the file has none.
    pub(crate) fn of(file: &'a File) -> Option<Encodings<'a>> {
        let has_any = file.pages.all().iter().any(|page| page.names_triton());
        has_any.then(|| Encodings { file, of_aliases: RefCell::default(), depth: Cell::new(0) })
    }

    /// What the alias or attribute at `start` stands for; `None` if it is none of Triton's encodings.
    pub(crate) fn written(&self, text: &str, start: usize) -> Option<ReadEncoding> {
        let Some(attribute) = Attribute::read(text, start) else {
            return self.of_alias(self.file.alias(text, start)?.0);
        };
        let parent = |name: &str, span: Span| {
            let known =
                self.file.alias(name, span.range().start).and_then(|(number, _)| self.of_alias(number));
            known.and_then(Result::ok).ok_or_else(|| NoEncoding::Inherited(name.to_owned()))
        };
        // `#ttg.shared_memory` and the like are places, and have no brackets.
        text[attribute.name.len()..].trim_start().starts_with('<').then(|| encoding(&attribute, &parent))
    }

    pub(crate) fn of_alias(&self, number: usize) -> Option<ReadEncoding> {
        if let Some(known) = self.of_aliases.borrow().get(&number) {
            return known.clone();
        }
        let value = &self.file.aliases().get(number)?.value;
        let is_candidate = DIALECTS.iter().any(|dialect| value.starts_with(dialect));
        let line = (is_candidate && self.depth.get() < MAX_ALIAS_DEPTH)
            .then(|| self.file.pages.entry_line(number))??;
        let start = line.start() + line.text().find(&**value)?;
        self.depth.update(|depth| depth + 1);
        // An alias that is its own parent meets this entry.
        self.of_aliases.borrow_mut().insert(number, None);
        let read = self.written(value, start);
        self.depth.update(|depth| depth - 1);
        self.of_aliases.borrow_mut().insert(number, read.clone());
        read
    }

    /// Those in a stretch of the text, or at least one of each spelling there.
    pub(crate) fn uses(&self, within: Range<usize>) -> impl Iterator<Item = EncodingUse<'a>> {
        let pages = &self.file.pages;
        let near = pages.all().iter().enumerate().skip(pages.page_at(within.start));
        let near = near
            .map(|(number, page)| (pages.base(number), page))
            .take_while(move |(base, _)| *base < within.end);
        let all = near.flat_map(|(base, page)| {
            page.encoded_types().iter().filter_map(move |found| {
                let place = found.encoding.clone()?;
                let of_type = Span::from(found.whole.clone()).shifted(base);
                Some(EncodingUse {
                    start: base + place.start,
                    written: &page.text[place],
                    shape: &found.shape,
                    of_type,
                })
            })
        });
        all.filter(move |one| within.contains(&one.start))
    }

    /// The shapes on which an alias is used directly, in the order of the text.
    pub(crate) fn shapes_of(&self, number: usize) -> Vec<Vec<i64>> {
        let (pages, aliases) = (&self.file.pages, self.file.aliases());
        let (Some(Ok(encoding)), Some(line), Some(alias)) =
            (self.of_alias(number), pages.entry_line(number), aliases.get(number))
        else {
            return Vec::new();
        };
        let end = pages.entry_line(aliases.chunk(number).end).map_or(usize::MAX, |marker| marker.start());
        let is_own = |one: &EncodingUse| {
            *one.written == *alias.name
                && self.file.alias(one.written, one.start).is_some_and(|(meant, _)| meant == number)
        };
        self.uses(line.start()..end)
            .filter(is_own)
            .map(|one| used_shape(&encoding, one.shape).to_vec())
            .unique()
            .collect()
    }

    /// The valid ones of the chunk around the place before entry `before`, with their numbers.
    pub(crate) fn aliases_around(&self, before: usize) -> Vec<(usize, Arc<Encoding>)> {
        let valid = self
            .file
            .aliases()
            .chunk(before)
            .filter_map(|number| Some((number, self.of_alias(number)?.ok()?)));
        valid.take(MOST_COMPARED).collect()
    }

    /// The aliases around an offset that give the same placement on its shape.
    pub(crate) fn aliases_placing(&self, placement: &Placement, offset: usize) -> Vec<usize> {
        let around = self.aliases_around(self.file.pages.entries_before(offset)).into_iter();
        around
            .filter(|(_, other)| other.on(&placement.shape()).as_ref() == Ok(placement))
            .map(|(number, _)| number)
            .collect()
    }

    /// The name of an alias, and where it is defined.
    pub(crate) fn name(&self, number: usize) -> Option<(&'a str, Span)> {
        let name = self.file.pages.entry_line(number)?.names().find(|name| name.role == Role::AliasName)?;
        Some((name.text, name.span()))
    }
}
