//! Editor features for `.affine` files.

mod actions;
mod completion;
mod cursor;
mod hover;
mod imports;
mod navigation;
mod outline;
#[cfg(feature = "host")]
mod pasted;
#[cfg(test)]
mod reference;
mod signature;
mod starters;
#[cfg(test)]
mod tests;
mod typing;

use std::io::Write;
use std::sync::{Arc, OnceLock};

use cursor::Cursor;
use ropey::Rope;

use super::gpu;
use super::halide::{self, Spot};
use super::unanalysed::Unanalysed;
use super::{
    Completion, Document, Effort, Export, Failure, Findings, Hover, ImportSpot, InlayHint, Language,
    LoweringForm, MAX_FILE_BYTES, Occurrences, OtherFiles, OutputNotation, PlacedMap, Request, Shown,
    Signature, Symbol, TokenKind, View, WrittenImport,
};
use crate::semantics::affine_file::{AffineFile, Inquiry, Value, Wanted, WarpAccess, quoted};
use crate::semantics::diagnostic::{Diagnostic, Fix};
use crate::semantics::literal::MapOrSet;
use crate::syntax::affine_file::{Form, Kind, Name, Statement};
use crate::text::{FilePath, Span, TextEdit};

pub(super) struct AffineDocument {
    text: Rope,
    file: AffineFile,
    pasted: OnceLock<Option<Document>>,
}

pub(super) fn read(text: &str) -> Document {
    Arc::new(AffineDocument {
        pasted: OnceLock::new(),
        text: Rope::from_str(text),
        file: AffineFile::new(text),
    })
}

impl AffineDocument {
    #[cfg(not(feature = "host"))]
    fn pasted(&self) -> Option<&Document> {
        self.pasted.get_or_init(|| None).as_ref()
    }

    #[cfg(feature = "host")]
    fn pasted(&self) -> Option<&Document> {
        let (model, wanted) = (self.file.model(), Wanted { only_errors: false, most_per_code: Some(1) });
        let findings = || model.inquiry(Effort::Quick, &Default::default()).findings(wanted).diagnostics;
        self.pasted.get_or_init(|| pasted::interpreted(&self.text, model, findings)).as_ref()
    }

    fn inquiry(&self, request: &Request) -> Inquiry<'_> {
        self.file.model().inquiry(Effort::Full, &request.cancel)
    }

    fn cursor(&self, offset: usize) -> Option<Cursor<'_>> {
        let (model, index) = (self.file.model(), self.file.syntax().index_at(offset)?);
        Some(Cursor {
            model,
            index,
            unit: model.unit(index),
            offset: offset - model.place(index, Span::default()).start as usize,
        })
    }

    /// The units that meet a span.
    fn indices(&self, span: Span) -> std::ops::Range<usize> {
        let index_at = |offset: u32| self.file.syntax().index_at(offset as usize);
        index_at(span.start).unwrap_or(0)..index_at(span.end).map_or(0, |last| last + 1)
    }
}

impl Language for AffineDocument {
    fn text(&self) -> &Rope {
        &self.text
    }

    fn edited(&self, edit: &TextEdit) -> Document {
        let text = edit.applied_to(&self.text);
        if text.len_bytes() > MAX_FILE_BYTES {
            return Unanalysed::document(text, read);
        }
        Arc::new(AffineDocument { pasted: OnceLock::new(), file: self.file.edited(edit, &text), text })
    }

    fn linked(&self, own: &FilePath, others: &mut dyn OtherFiles) -> Option<Document> {
        let file = self.file.with_imports(imports::snapshot(self.file.syntax(), own, others))?;
        Some(Arc::new(AffineDocument { pasted: OnceLock::new(), text: self.text.clone(), file }))
    }

    fn imports(&self) -> Vec<WrittenImport> {
        imports::written(self.file.syntax())
    }

    fn import_spot(&self, offset: usize) -> Option<ImportSpot> {
        imports::spot(self.cursor(offset)?)
    }

    fn export(&self, name: &str) -> Result<Arc<Export>, String> {
        self.file.export(name)
    }

    fn exported_at(&self, name: &str) -> Option<Span> {
        let model = self.file.model();
        let is_own = model
            .binding(name)
            .is_none_or(|own| own.imported.is_none() && outline::kind_of(own) == TokenKind::Param);
        model.definition(name).filter(|_| is_own).map(|(index, span)| model.place(index, span))
    }

    fn diagnostics(&self, effort: Effort, request: &Request) -> Findings {
        if let Some(pasted) = self.pasted() {
            return pasted.diagnostics(effort, request);
        }
        let wanted = Wanted { only_errors: false, most_per_code: request.most_per_code };
        self.file.model().inquiry(effort, &request.cancel).findings(wanted)
    }

    fn errors(&self, request: &Request) -> Vec<Diagnostic> {
        if let Some(pasted) = self.pasted() {
            return pasted.errors(request);
        }
        self.inquiry(request).findings(Wanted { only_errors: true, most_per_code: None }).diagnostics
    }

    fn shown(&self, request: &Request) -> Vec<Shown> {
        let inquiry = self.inquiry(request);
        let model = inquiry.model;
        let shows = (0..model.units().len()).filter(|&index| model.unit(index).form() == Form::Show);
        let shown = |index: usize| {
            let value = inquiry.shown(index)?;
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
        if let Some(pasted) = self.pasted() {
            return pasted.hover(offset, request);
        }
        hover::hover(self.cursor(offset)?, &self.inquiry(request))
    }

    fn refactorings(&self, span: Span, request: &Request) -> Vec<Fix> {
        if let Some(pasted) = self.pasted() {
            return pasted.refactorings(span, request);
        }
        // A selection of whole lines starts in the indentation, and stands for the statement.
        let start = self.cursor(span.start as usize).map(|cursor| {
            let statement = cursor.unit.span().range().start;
            if span.len() + cursor.offset > statement {
                Cursor { offset: cursor.offset.max(statement), ..cursor }
            } else {
                cursor
            }
        });
        let (Some(cursor), inquiry) = (start, self.inquiry(request)) else { return Vec::new() };
        let changes = cursor.spot(inquiry.solver()).map(halide::refactorings).unwrap_or_default();
        actions::refactorings(cursor, span, &inquiry)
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
        navigation::Referent::at(self.cursor(offset)?).map(|target| target.occurrences(self.file.model()))
    }

    fn rename(&self, offset: usize, new_name: &str) -> Result<Vec<TextEdit>, String> {
        if let Some(mentions) = self.cursor(offset).and_then(Cursor::loop_mentions) {
            return navigation::rename_loop(self.file.model(), &mentions, new_name.trim());
        }
        let target = self.cursor(offset).and_then(navigation::Referent::at);
        target.ok_or("there is no name of this file's own here")?.rename(self.file.model(), new_name.trim())
    }

    fn symbols(&self) -> Vec<Symbol> {
        outline::symbols(self.file.model())
    }

    fn inlay_hints(&self, span: Span, request: &Request) -> Vec<InlayHint> {
        if let Some(pasted) = self.pasted() {
            return pasted.inlay_hints(span, request);
        }
        let inquiry = self.inquiry(request);
        let hint = |index: usize| {
            let Statement::Show(written) = inquiry.model.unit(index).statement() else { return None };
            let label = match inquiry.value(index)?.as_ref().ok()? {
                Value::Unknown(Some(reason)) => format!("unknown: {reason}"),
                value => value.to_string(),
            };
            let offset = inquiry.model.place(index, written.span()).end as usize;
            (label != written.text()).then(|| InlayHint { offset, label: format!("= {}", quoted(label)) })
        };
        let model = inquiry.model;
        let extents = |index: usize| {
            let hints = model
                .item_of_unit(index)
                .map(|item| halide::inlay_hints(model.program(), item, inquiry.solver()));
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
        outline::folds(self.file.model())
    }

    fn selections(&self, offset: usize) -> Vec<Span> {
        self.cursor(offset).map(outline::selections).unwrap_or_default()
    }

    fn tokens(&self) -> Vec<(Span, TokenKind)> {
        outline::tokens(self.file.model())
    }

    fn maps(&self, request: &Request) -> Vec<PlacedMap> {
        let inquiry = self.inquiry(request);
        let named = |(index, name): (usize, Name<'_>)| {
            placed_map(
                inquiry.value(index)?.as_ref().ok()?,
                inquiry.model.place(index, name.span),
                Some(name),
            )
        };
        inquiry.model.aliases_before(inquiry.model.units().len()).filter_map(named).collect()
    }

    fn map_at(&self, offset: usize, request: &Request) -> Option<PlacedMap> {
        if let Some(pasted) = self.pasted() {
            return pasted.map_at(offset, request);
        }
        let (cursor, inquiry) = (self.cursor(offset)?, self.inquiry(request));
        if let Some((stage, schedule)) = cursor.spot(inquiry.solver()).and_then(Spot::stage) {
            let (program, word) = (cursor.model.program(), cursor.word()?);
            let (map, name) =
                (program.lowered(schedule).iteration_map(stage)?, Some(program.pipeline.stage_name(stage)));
            return Some(PlacedMap {
                span: cursor.place(word.span),
                name,
                map,
                is_stage: true,
                widths: None,
            });
        }
        let name = cursor.defined_alias();
        if let Some(span) = name.map(|name| name.span).or_else(|| cursor.keyword()) {
            return placed_map(inquiry.value(cursor.index)?.as_ref().ok()?, cursor.place(span), name);
        }
        if let Some(name) = cursor.word().filter(|_| cursor.unit.form() == Form::Import) {
            return placed_map(&inquiry.alias_value(name.text)?, cursor.place(name.span), Some(name));
        }
        let node = hover::subject(cursor)?;
        if let Some(WarpAccess { map, widths, is_shared: true }) = inquiry.access(cursor.index, node) {
            let (span, name) = (cursor.place(node.span()), Some(node.text().to_owned()));
            return Some(PlacedMap {
                span,
                name,
                map: (*map).clone(),
                is_stage: false,
                widths: Some(widths),
            });
        }
        let name = if let Kind::Alias(name) = node.kind() { Some(name) } else { None };
        placed_map(&inquiry.value_of(cursor.index, node)?, cursor.place(node.span()), name)
    }

    /// Sets too, and with the file's assumptions.
    fn printed_as(
        &self,
        offset: usize,
        notation: OutputNotation,
        request: &Request,
    ) -> Option<Result<String, String>> {
        let (cursor, inquiry) = (self.cursor(offset)?, self.inquiry(request));
        let whole = || inquiry.value(cursor.index)?.clone().ok();
        let value =
            match hover::subject(cursor).map_or_else(whole, |node| inquiry.value_of(cursor.index, node)) {
                Some(Value::Layout(own)) if notation == OutputNotation::Cute => {
                    return Some(Ok(own.layout.to_string()));
                }
                Some(Value::Set(set)) => MapOrSet::Set((*set).clone()),
                _ => MapOrSet::Map(self.map_at(offset, request)?.map),
            };
        Some(notation.print(&value, inquiry.solver()))
    }

    fn lowering(&self, offset: usize, form: LoweringForm, request: &Request) -> Option<View> {
        if let Some(pasted) = self.pasted() {
            return pasted.lowering(offset, form, request);
        }
        let model = self.file.model();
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
        request: &Request,
    ) -> Result<(), Failure> {
        if let Some(pasted) = self.pasted() {
            return pasted.lower(schedule, form, out, request);
        }
        halide::lower(self.file.model().program(), schedule, form, out)
    }

    fn completions(&self, offset: usize, request: &Request) -> Vec<Completion> {
        match self.cursor(offset) {
            Some(cursor) => completion::completions(cursor, &self.inquiry(request)),
            None => {
                let nothing = Span::empty_at(offset);
                starters::keywords(nothing).chain(starters::snippets(nothing)).collect()
            }
        }
    }

    fn signature(&self, offset: usize, request: &Request) -> Option<Signature> {
        signature::signature(self.cursor(offset)?, &self.inquiry(request))
    }
}

fn placed_map(value: &Value, span: Span, name: Option<Name<'_>>) -> Option<PlacedMap> {
    if let Value::Object(stage) = value {
        return Some(PlacedMap {
            span,
            name: Some(stage.to_string()),
            map: stage.iteration_map().ok()?.ok()?,
            is_stage: true,
            widths: None,
        });
    }
    let map = match value {
        Value::Map(map) => (**map).clone(),
        Value::Layout(value) => (*value.map).clone(),
        Value::Encoding(encoding) => gpu::own_tile(encoding)?.to_map().ok()?,
        _ => return None,
    };
    Some(PlacedMap { span, name: name.map(|name| name.text.to_owned()), map, is_stage: false, widths: None })
}
