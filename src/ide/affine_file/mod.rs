//! Editor features for `.affine` files.

mod actions;
mod completion;
mod hover;
mod navigation;
mod outline;
#[cfg(test)]
mod reference;
mod signature;
mod starters;
#[cfg(test)]
mod tests;
mod typing;

use std::io::Write;
use std::sync::Arc;

use ropey::Rope;

use super::halide::{self, Spot};
use super::unanalysed::Unanalysed;
use super::{
    Completion, Document, Effort, Failure, Findings, Hover, InlayHint, Language, LoweringForm,
    MAX_FILE_BYTES, Occurrences, PlacedMap, Request, Shown, Signature, Symbol, TokenKind, View,
};
use crate::semantics::affine_file::{Model, Script, Session, Value, Wanted, quoted};
use crate::semantics::diagnostic::{Diagnostic, Fix};
use crate::solve::Solver;
use crate::syntax::affine_file::{Form, Kind, Name, Node, Statement, Unit};
use crate::text::{Span, TextEdit};

pub(super) struct ScriptDocument {
    text: Rope,
    script: Script,
}

/// A place in a file, by its statement.
#[derive(Clone, Copy)]
struct Cursor<'a> {
    model: &'a Model,
    index: usize,
    unit: &'a Unit,
    /// From the start of the unit.
    offset: usize,
}

impl<'a> Cursor<'a> {
    fn place(self, span: Span) -> Span {
        self.model.place(self.index, span)
    }

    /// The same place, if it is in a statement that funcs and schedules are made of.
    fn spot(self, solver: &'a Solver) -> Option<Spot<'a>> {
        Some(Spot {
            program: self.model.program(),
            solver,
            item: self.model.item_of_unit(self.index)?,
            offset: self.offset,
        })
    }

    /// Every mention of the loop variable at the cursor.
    fn loop_mentions(self) -> Option<Vec<Span>> {
        let mentions = self.spot(&Solver::default())?.loop_mentions()?;
        Some(mentions.into_iter().map(|mention| self.model.locate(mention)).collect())
    }

    /// The expressions around the cursor, outermost first.
    fn path(self) -> Vec<Node<'a>> {
        self.unit.path_to(self.offset)
    }

    /// The `#name` that the cursor is on, in its definition.
    fn defined_alias(self) -> Option<Name<'a>> {
        self.model.alias_name(self.index).filter(|name| name.span.touches(self.offset))
    }

    /// The first word of a `show` or `assert`, if the cursor is on it.
    fn keyword(self) -> Option<Span> {
        let first = self.unit.tokens().next_significant()?.span;
        (matches!(self.unit.form(), Form::Show | Form::Assert) && first.touches(self.offset)).then_some(first)
    }
}

pub(super) fn read(text: &str) -> Document {
    Arc::new(ScriptDocument { text: Rope::from_str(text), script: Script::new(text) })
}

impl ScriptDocument {
    fn session(&self, request: &Request) -> Session<'_> {
        self.script.model().session(Effort::Full, &request.cancel)
    }

    fn cursor(&self, offset: usize) -> Option<Cursor<'_>> {
        let (model, index) = (self.script.model(), self.script.file().index_at(offset)?);
        Some(Cursor {
            model,
            index,
            unit: model.unit(index),
            offset: offset - model.place(index, Span::default()).start as usize,
        })
    }

    /// The units that meet a span.
    fn indices(&self, span: Span) -> std::ops::Range<usize> {
        let index_at = |offset: u32| self.script.file().index_at(offset as usize);
        index_at(span.start).unwrap_or(0)..index_at(span.end).map_or(0, |last| last + 1)
    }
}

impl Language for ScriptDocument {
    fn text(&self) -> &Rope {
        &self.text
    }

    fn edited(&self, edit: &TextEdit) -> Document {
        let text = edit.applied_to(&self.text);
        if text.len_bytes() > MAX_FILE_BYTES {
            return Unanalysed::document(text, read);
        }
        Arc::new(ScriptDocument { script: self.script.edited(edit, &text), text })
    }

    fn diagnostics(&self, effort: Effort, request: &Request) -> Findings {
        let wanted = Wanted { only_errors: false, most_per_code: request.most_per_code };
        self.script.model().session(effort, &request.cancel).findings(wanted)
    }

    fn errors(&self, request: &Request) -> Vec<Diagnostic> {
        self.session(request).findings(Wanted { only_errors: true, most_per_code: None }).diagnostics
    }

    fn shown(&self, request: &Request) -> Vec<Shown> {
        let session = self.session(request);
        let model = session.model;
        let shows = (0..model.units().len()).filter(|&index| model.unit(index).form() == Form::Show);
        let shown = |index: usize| {
            let value = session.shown(index)?;
            let note =
                if let Ok(Value::Unknown(Some(reason))) = &value { Some(reason.to_string()) } else { None };
            Some(Shown {
                span: model.place(index, model.unit(index).span()),
                value: value.map(Value::to_string),
                note,
            })
        };
        shows.filter_map(shown).collect()
    }

    fn hover(&self, offset: usize, request: &Request) -> Option<Hover> {
        hover::hover(self.cursor(offset)?, &self.session(request))
    }

    fn refactorings(&self, span: Span, request: &Request) -> Vec<Fix> {
        // A selection of whole lines starts in the indentation, and stands for the statement.
        let start = self.cursor(span.start as usize).map(|cursor| {
            let statement = cursor.unit.span().range().start;
            if span.len() + cursor.offset > statement {
                Cursor { offset: cursor.offset.max(statement), ..cursor }
            } else {
                cursor
            }
        });
        let (Some(cursor), session) = (start, self.session(request)) else { return Vec::new() };
        let changes = cursor.spot(session.solver()).map(halide::refactorings).unwrap_or_default();
        actions::refactorings(cursor, span, &session)
            .into_iter()
            .chain(changes.iter().map(|change| cursor.model.fix(change)))
            .collect()
    }

    fn occurrences(&self, offset: usize) -> Option<Occurrences> {
        if let Some(mentions) = self.cursor(offset)?.loop_mentions() {
            return Some(Occurrences {
                definition: mentions.first().copied(),
                uses: mentions.into_iter().skip(1).collect(),
            });
        }
        navigation::Target::at(self.cursor(offset)?).map(|target| target.occurrences(self.script.model()))
    }

    fn rename(&self, offset: usize, new_name: &str) -> Result<Vec<TextEdit>, String> {
        if let Some(mentions) = self.cursor(offset).and_then(Cursor::loop_mentions) {
            return navigation::rename_loop(self.script.model(), &mentions, new_name.trim());
        }
        let target = self.cursor(offset).and_then(navigation::Target::at);
        target.ok_or("there is no name of this file's own here")?.rename(self.script.model(), new_name.trim())
    }

    fn symbols(&self) -> Vec<Symbol> {
        outline::symbols(self.script.model())
    }

    fn inlay_hints(&self, span: Span, request: &Request) -> Vec<InlayHint> {
        let session = self.session(request);
        let hint = |index: usize| {
            let Statement::Show(written) = session.model.unit(index).statement() else { return None };
            let label = match session.value(index)?.as_ref().ok()? {
                Value::Unknown(Some(reason)) => format!("unknown: {reason}"),
                value => value.to_string(),
            };
            let offset = session.model.place(index, written.span()).end as usize;
            (label != written.text()).then(|| InlayHint { offset, label: format!("= {}", quoted(label)) })
        };
        let model = session.model;
        let extents = |index: usize| {
            let hints = model
                .item_of_unit(index)
                .map(|item| halide::inlay_hints(model.program(), item, session.solver()));
            hints.into_iter().flatten().map(move |(end, label)| InlayHint {
                offset: model.place(index, Span::empty_at(end)).range().start,
                label,
            })
        };
        self.indices(span)
            .flat_map(|index| extents(index).chain(hint(index)))
            .filter(|hint| span.touches(hint.offset))
            .collect()
    }

    fn folds(&self) -> Vec<Span> {
        outline::folds(self.script.model())
    }

    fn selections(&self, offset: usize) -> Vec<Span> {
        self.cursor(offset).map(outline::selections).unwrap_or_default()
    }

    fn tokens(&self) -> Vec<(Span, TokenKind)> {
        outline::tokens(self.script.model())
    }

    fn maps(&self, request: &Request) -> Vec<PlacedMap> {
        let session = self.session(request);
        let named = |(index, name): (usize, Name<'_>)| {
            placed_map(
                session.value(index)?.as_ref().ok()?,
                session.model.place(index, name.span),
                Some(name),
            )
        };
        session.model.aliases_before(session.model.units().len()).filter_map(named).collect()
    }

    fn map_at(&self, offset: usize, request: &Request) -> Option<PlacedMap> {
        let (cursor, session) = (self.cursor(offset)?, self.session(request));
        if let Some((stage, schedule)) = cursor.spot(session.solver()).and_then(Spot::stage) {
            let (program, word) = (cursor.model.program(), cursor.word()?);
            let (map, name) =
                (program.lowered(schedule).iteration_map(stage)?, Some(program.pipeline.stage_name(stage)));
            return Some(PlacedMap { span: cursor.place(word.span), name, map, is_stage: true });
        }
        let name = cursor.defined_alias();
        if let Some(span) = name.map(|name| name.span).or_else(|| cursor.keyword()) {
            return placed_map(session.value(cursor.index)?.as_ref().ok()?, cursor.place(span), name);
        }
        let node = hover::subject(cursor)?;
        let name = if let Kind::Alias(name) = node.kind() { Some(name) } else { None };
        placed_map(&session.value_of(cursor.index, node)?, cursor.place(node.span()), name)
    }

    fn lowering(&self, offset: usize, form: LoweringForm, _: &Request) -> Option<View> {
        let model = self.script.model();
        halide::view(
            model.program(),
            self.cursor(offset).and_then(|cursor| model.item_of_unit(cursor.index)),
            form,
        )
    }

    fn lower(
        &self,
        schedule: Option<&str>,
        form: LoweringForm,
        out: &mut dyn Write,
        _: &Request,
    ) -> Result<(), Failure> {
        halide::lower(self.script.model().program(), schedule, form, out)
    }

    fn completions(&self, offset: usize, request: &Request) -> Vec<Completion> {
        match self.cursor(offset) {
            Some(cursor) => completion::completions(cursor, &self.session(request)),
            None => {
                let nothing = Span::empty_at(offset);
                starters::keywords(nothing).chain(starters::snippets(nothing)).collect()
            }
        }
    }

    fn signature(&self, offset: usize, request: &Request) -> Option<Signature> {
        signature::signature(self.cursor(offset)?, &self.session(request))
    }
}

fn placed_map(value: &Value, span: Span, name: Option<Name<'_>>) -> Option<PlacedMap> {
    if let Value::Object(stage) = value {
        return Some(PlacedMap {
            span,
            name: Some(stage.to_string()),
            map: stage.iteration_map().ok()?.ok()?,
            is_stage: true,
        });
    }
    let Value::Map(map) = value else { return None };
    Some(PlacedMap {
        span,
        name: name.map(|name| name.text.to_owned()),
        map: (**map).clone(),
        is_stage: false,
    })
}
