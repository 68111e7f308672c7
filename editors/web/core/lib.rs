//! The core's features for the playground's worker. Answers are JSON, in the shapes of `src/protocol.ts`, and offsets
//! count UTF-16 units, as JavaScript does.

use affine_ls::internals::findings::capped;
use affine_ls::internals::{
    Diagnostic, DiffQuery, Document, Effort, FileKind, Fix, LoweringForm, Request, Span, TextEdit, diff,
    format, open, pictures,
};
use serde_json::{Value, json};
use wasm_bindgen::prelude::*;

/// The latest version of one editor's text.
#[wasm_bindgen]
pub struct Source(Document);

#[wasm_bindgen]
impl Source {
    #[wasm_bindgen(constructor)]
    pub fn new(language: &str, text: &str) -> Source {
        Source(open(FileKind::named(language).unwrap_or(FileKind::Affine), text))
    }

    /// Applied as an edit, so that what it leaves alone is not proved again.
    pub fn update(&mut self, text: &str) {
        if self.0.text() != text {
            self.0 = self.0.edited(&TextEdit::between(&self.0.text().to_string(), text));
        }
    }

    pub fn diagnostics(&self, with_proofs: bool) -> String {
        let request = Request::default();
        let found = self.0.diagnostics(if with_proofs { Effort::Full } else { Effort::Quick }, &request);
        let kept = capped(found.diagnostics, &found.omitted, request.settings.max_findings_per_code);
        let findings: Value = kept.iter().map(|diagnostic| self.finding(diagnostic)).collect();
        json!({"findings": findings, "isComplete": with_proofs || found.complete}).to_string()
    }

    pub fn hints(&self) -> String {
        let hints = self.0.inlay_hints(Span::new(0, self.0.text().len_bytes()), &Request::default());
        let hints = hints.iter().map(|hint| json!({"at": self.units(hint.offset), "label": hint.label}));
        hints.collect::<Value>().to_string()
    }

    pub fn hover(&self, at: usize) -> String {
        let hover = self.0.hover(self.bytes(at), &Request::default());
        json!(hover.map(|hover| self.placed(hover.span, json!({"markdown": hover.markdown})))).to_string()
    }

    pub fn completions(&self, at: usize) -> String {
        let all = self.0.completions(self.bytes(at), &Request::default()).into_iter().map(|one| {
            let fields =
                json!({"label": one.label, "detail": one.detail, "markdown": one.markdown, "snippet": one.snippet});
            self.placed(one.replaces, fields)
        });
        all.collect::<Value>().to_string()
    }

    pub fn refactorings(&self, from: usize, to: usize) -> String {
        let fixes = self.0.refactorings(Span::new(self.bytes(from), self.bytes(to)), &Request::default());
        fixes.iter().map(|fix| self.fix(fix)).collect::<Value>().to_string()
    }

    /// `kind` is `nest`, `steps` or `picture`.
    pub fn view(&self, kind: &str, at: usize) -> String {
        let (offset, request) = (self.bytes(at), Request::default());
        let view = match kind {
            "nest" => self.0.lowering(offset, LoweringForm::Nest, &request),
            "steps" => self.0.lowering(offset, LoweringForm::Steps, &request),
            _ => self.0.map_at(offset, &request).map(|map| pictures::view(&map, &request.cancel)),
        };
        json!(view).to_string()
    }

    pub fn compare(&self, after: &str) -> String {
        json!(diff(&self.0.text().to_string(), after, &DiffQuery::default(), &Request::default())).to_string()
    }

    pub fn format(&self) -> String {
        self.edits(&format(&self.0.text().to_string())).to_string()
    }
}

impl Source {
    fn bytes(&self, units: usize) -> usize {
        let text = self.0.text();
        text.char_to_byte(text.utf16_cu_to_char(units.min(text.len_utf16_cu())))
    }

    fn units(&self, bytes: usize) -> usize {
        let text = self.0.text();
        text.char_to_utf16_cu(text.byte_to_char(bytes.min(text.len_bytes())))
    }

    fn placed(&self, span: Span, mut fields: Value) -> Value {
        fields["from"] = self.units(span.start as usize).into();
        fields["to"] = self.units(span.end as usize).into();
        fields
    }

    fn finding(&self, diagnostic: &Diagnostic) -> Value {
        let Diagnostic { severity, code, message, .. } = diagnostic;
        let fixes: Value = diagnostic.fixes.iter().map(|fix| self.fix(fix)).collect();
        let fields =
            json!({"severity": severity.name(), "code": code.name(), "message": message, "fixes": fixes});
        self.placed(diagnostic.span, fields)
    }

    fn fix(&self, fix: &Fix) -> Value {
        json!({"title": fix.title, "edits": self.edits(&fix.edits)})
    }

    fn edits(&self, edits: &[TextEdit]) -> Value {
        edits.iter().map(|edit| self.placed(edit.span, json!({"insert": edit.text}))).collect()
    }
}
