//! The statement, the expressions and the word at a place in a file.

use crate::ide::halide::Spot;
use crate::semantics::affine_file::Model;
use crate::solve::Solver;
use crate::syntax::affine_file::{Form, Name, Node, Token, Unit};
use crate::text::Span;

/// A place in a file, by its statement.
#[derive(Clone, Copy)]
pub(super) struct Cursor<'a> {
    pub(super) model: &'a Model,
    pub(super) index: usize,
    pub(super) unit: &'a Unit,
    /// From the start of the unit.
    pub(super) offset: usize,
}

impl<'a> Cursor<'a> {
    pub(super) fn place(self, span: Span) -> Span {
        self.model.place(self.index, span)
    }

    /// The same place, if it is in a statement that funcs and schedules are made of.
    pub(super) fn spot(self, solver: &'a Solver) -> Option<Spot<'a>> {
        Some(Spot {
            program: self.model.program(),
            solver,
            item: self.model.item_of_unit(self.index)?,
            offset: self.offset,
        })
    }

    /// Every mention of the loop variable at the cursor.
    pub(super) fn loop_mentions(self) -> Option<Vec<Span>> {
        let mentions = self.spot(&Solver::default())?.loop_mentions()?;
        Some(mentions.into_iter().map(|mention| self.model.locate(mention)).collect())
    }

    /// The expressions around the cursor, outermost first.
    pub(super) fn path(self) -> Vec<Node<'a>> {
        self.unit.path_to(self.offset)
    }

    /// The `#name` that the cursor is on, in its definition.
    pub(super) fn defined_alias(self) -> Option<Name<'a>> {
        self.model.alias_name(self.index).filter(|name| name.span.touches(self.offset))
    }

    /// The first word of a `show` or `assert`, if the cursor is on it.
    pub(super) fn keyword(self) -> Option<Span> {
        let first = self.unit.tokens().next_significant()?.span;
        (matches!(self.unit.form(), Form::Show | Form::Assert) && first.touches(self.offset)).then_some(first)
    }

    /// A param inside `python("...")` and its like.
    fn name_in_string(self) -> Option<Name<'a>> {
        self.path().last()?.string()?;
        let mut found = None;
        self.unit.visit_free_names(|name| {
            found = found.or(Some(name).filter(|name| name.span.touches(self.offset)))
        });
        found
    }

    /// The name or `#name` that the cursor touches.
    pub(super) fn word(self) -> Option<Name<'a>> {
        let before = self.unit.tokens().take_while(|lexeme| lexeme.span.start as usize <= self.offset);
        let words = before.filter(|lexeme| lexeme.token.is_name() || lexeme.token == Token::Alias);
        let word = words
            .last()
            .filter(|word| word.span.touches(self.offset))
            .map(|word| self.unit.name_at(word.span));
        word.or_else(|| self.name_in_string())
    }
}
