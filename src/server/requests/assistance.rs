//! The requests that explain a place, or help to write it.

use serde::Deserialize;
use tower_lsp::lsp_types::{self as lsp, CompletionItemKind, Documentation};

use crate::ide::{self, LoweringForm, TokenKind, View, pictures};
use crate::server::session::Context;
use crate::server::uris::path_of;

/// VS Code cuts Markdown at 100,000 characters, and a cut picture shows as base64.
const MAX_HOVER_BYTES: usize = 99_000;

pub(in crate::server) fn hover(context: &Context, offset: usize) -> Option<lsp::Hover> {
    let Context { file, request, .. } = context;
    let ide::Hover { span, markdown: mut text } = file.document.hover(offset, request)?;
    if request.settings.pictures
        && context.abilities.markdown_in_hovers
        && let Some(map) = file.document.map_at(offset, request)
        && let Some(image) = pictures::for_hover(&map, &request.cancel)
        && text.len() + image.len() < MAX_HOVER_BYTES
    {
        pictures::insert_into_hover(&mut text, &image);
    }
    Some(lsp::Hover {
        contents: lsp::HoverContents::Markup(markup(context.abilities.markdown_in_hovers, text)),
        range: Some(file.positions().range(span)),
    })
}

/// Our Markdown is light enough to be read as plain text.
fn markup(is_markdown: bool, value: String) -> lsp::MarkupContent {
    let kind = if is_markdown { lsp::MarkupKind::Markdown } else { lsp::MarkupKind::PlainText };
    lsp::MarkupContent { kind, value }
}

fn documentation(is_markdown: bool, text: String) -> Option<Documentation> {
    match text {
        text if text.is_empty() => None,
        text if is_markdown => Some(Documentation::MarkupContent(markup(true, text))),
        text => Some(Documentation::String(text)),
    }
}

pub(in crate::server) fn completion(context: &Context, offset: usize) -> Option<lsp::CompletionResponse> {
    let Context { file, request, abilities, .. } = context;
    let item = |(order, completion): (usize, ide::Completion)| {
        let ide::Completion { label, kind, detail, markdown, replaces, snippet, .. } = completion;
        let inserted = snippet.map_or_else(|| label.clone(), String::from);
        lsp::CompletionItem {
            kind: Some(if snippet.is_some() { CompletionItemKind::SNIPPET } else { completion_kind(kind) }),
            detail: Some(detail).filter(|detail| !detail.is_empty()),
            documentation: documentation(abilities.markdown_in_completions, markdown),
            sort_text: Some(format!("{order:06}")),
            text_edit: Some(lsp::TextEdit::new(file.positions().range(replaces), inserted).into()),
            insert_text_format: snippet.map(|_| lsp::InsertTextFormat::SNIPPET),
            label,
            ..Default::default()
        }
    };
    let imported = path_of(&file.uri)
        .and_then(|path| ide::across::completions(&file.document, &path, offset, &context.others));
    let all = imported.unwrap_or_else(|| file.document.completions(offset, request)).into_iter();
    let usable = all.filter(|completion| completion.snippet.is_none() || abilities.expands_snippets);
    // The editor has to ask again after each letter: once `#tile` is whole the list is empty, and Enter is a new line.
    Some(lsp::CompletionList { is_incomplete: true, items: usable.enumerate().map(item).collect() }.into())
}

fn completion_kind(kind: TokenKind) -> CompletionItemKind {
    match kind {
        TokenKind::Keyword => CompletionItemKind::KEYWORD,
        TokenKind::Alias | TokenKind::Dim | TokenKind::Loop => CompletionItemKind::VARIABLE,
        TokenKind::Symbol => CompletionItemKind::TYPE_PARAMETER,
        TokenKind::Param => CompletionItemKind::CONSTANT,
        TokenKind::Buffer => CompletionItemKind::FIELD,
        TokenKind::Func => CompletionItemKind::FUNCTION,
        TokenKind::Method => CompletionItemKind::METHOD,
        TokenKind::Schedule => CompletionItemKind::MODULE,
        TokenKind::Constant => CompletionItemKind::ENUM_MEMBER,
    }
}

pub(in crate::server) fn signature(context: &Context, offset: usize) -> Option<lsp::SignatureHelp> {
    let signature = context.file.document.signature(offset, &context.request)?;
    let overload = |(label, parameters): (String, Vec<String>)| lsp::SignatureInformation {
        parameters: Some(parameter_labels(context, &label, &parameters)),
        label,
        documentation: documentation(context.abilities.markdown_in_signatures, signature.markdown.clone()),
        active_parameter: None,
    };
    Some(lsp::SignatureHelp {
        signatures: signature.overloads.iter().cloned().map(overload).collect(),
        active_signature: Some(signature.active_overload as u32),
        active_parameter: Some(signature.active_parameter as u32),
    })
}

/// By offsets where the client takes them, since a parameter such as `x` also occurs inside others.
fn parameter_labels(context: &Context, label: &str, parameters: &[String]) -> Vec<lsp::ParameterInformation> {
    let units = |end: usize| label[..end].encode_utf16().count() as u32;
    let mut done = label.find('(').unwrap_or(0);
    let mut place = |parameter: &String| {
        let start = done + label[done..].find(parameter.as_str())?;
        done = start + parameter.len();
        context
            .abilities
            .takes_label_offsets
            .then(|| lsp::ParameterLabel::LabelOffsets([units(start), units(done)]))
    };
    let labels = parameters
        .iter()
        .map(|name| place(name).unwrap_or_else(|| lsp::ParameterLabel::Simple(name.clone())));
    labels.map(|label| lsp::ParameterInformation { label, documentation: None }).collect()
}

pub(in crate::server) fn inlay_hints(context: &Context, range: lsp::Range) -> Option<Vec<lsp::InlayHint>> {
    let Context { file, request, .. } = context;
    if !request.settings.inlay_hints {
        return Some(Vec::new());
    }
    let hint = |hint: ide::InlayHint| lsp::InlayHint {
        position: file.positions().position(hint.offset),
        label: hint.label.into(),
        padding_left: Some(true),
        padding_right: None,
        kind: None,
        text_edits: None,
        tooltip: None,
        data: None,
    };
    Some(file.document.inlay_hints(file.positions().span(range), request).into_iter().map(hint).collect())
}

/// The parameters of `affine-ls/target`.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(in crate::server) struct FileParams {
    pub(in crate::server) text_document: lsp::TextDocumentIdentifier,
}

/// The parameters of `affine-ls/view`.
#[derive(Deserialize)]
pub(in crate::server) struct ViewParams {
    #[serde(flatten)]
    pub(in crate::server) place: lsp::TextDocumentPositionParams,
    pub(in crate::server) kind: ViewKind,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(in crate::server) enum ViewKind {
    Nest,
    Steps,
    Picture,
}

pub(in crate::server) fn view(context: &Context, offset: usize, kind: ViewKind) -> Option<View> {
    let (document, request) = (&context.file.document, &context.request);
    match kind {
        ViewKind::Nest => document.lowering(offset, LoweringForm::Nest, request),
        ViewKind::Steps => document.lowering(offset, LoweringForm::Steps, request),
        ViewKind::Picture => Some(pictures::view(&document.map_at(offset, request)?, &request.cancel)),
    }
}

/// The parameters of `affine-ls/printAs`.
#[derive(Deserialize)]
pub(in crate::server) struct PrintAsParams {
    #[serde(flatten)]
    pub(in crate::server) place: lsp::TextDocumentPositionParams,
    pub(in crate::server) notation: ide::OutputNotation,
}
