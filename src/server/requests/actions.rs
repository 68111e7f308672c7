//! The requests that give edits.

use itertools::Itertools;
use serde_json::json;
use tower_lsp::jsonrpc::{Error, ErrorCode};
use tower_lsp::lsp_types::{self as lsp, CodeAction, CodeActionKind, CodeActionParams, WorkspaceEdit};

use crate::ide::findings::{fix_all, safe_fix, with_levels};
use crate::ide::{Effort, FileKind};
use crate::semantics::diagnostic::{Diagnostic, Fix};
use crate::server::capabilities::Abilities;
use crate::server::publish::to_protocol;
use crate::server::session::Context;
use crate::server::snapshot::Snapshot;
use crate::syntax::affine_file;
use crate::text::TextEdit;

pub(in crate::server) const FIX_ALL: CodeActionKind = CodeActionKind::new("source.fixAll.affine-ls");

/// The command that applies the edit in its argument, for clients whose code actions cannot hold one.
pub(in crate::server) const APPLY_ACTION: &str = "affine-ls.applyAction";

/// The most diagnostics in a selection whose fixes are offered one by one.
const MAX_FIXED_DIAGNOSTICS: usize = 50;

const REFACTORINGS: [CodeActionKind; 3] =
    [CodeActionKind::REFACTOR_EXTRACT, CodeActionKind::REFACTOR_INLINE, CodeActionKind::REFACTOR_REWRITE];

/// The protocol's `RequestFailed`.
const REQUEST_FAILED: ErrorCode = ErrorCode::ServerError(-32803);

pub(in crate::server) fn asks_for_fix_all(params: &CodeActionParams) -> bool {
    params.context.only.is_some() && is_wanted(params, &FIX_ALL)
}

fn is_wanted(params: &CodeActionParams, kind: &CodeActionKind) -> bool {
    let includes = |wanted: &CodeActionKind| {
        let rest = kind.as_str().strip_prefix(wanted.as_str());
        wanted.as_str().is_empty() || rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
    };
    params.context.only.as_ref().is_none_or(|only| only.iter().any(includes))
}

pub(in crate::server) fn offer(
    context: &Context,
    params: &CodeActionParams,
    effort: Effort,
) -> lsp::CodeActionResponse {
    let Context { file, request, .. } = context;
    let span = file.positions().span(params.range);
    let found = with_levels(file.document.diagnostics(effort, request).diagnostics, &request.settings);
    let here = found.iter().filter(|one| one.span.meets(span) && !one.fixes.is_empty());
    let mut actions = Vec::new();
    if is_wanted(params, &CodeActionKind::QUICKFIX) {
        actions.extend(here.clone().take(MAX_FIXED_DIAGNOSTICS).flat_map(|one| quick_fixes(context, one)));
    }
    if REFACTORINGS.iter().any(|kind| is_wanted(params, kind)) {
        let refactorings = file.document.refactorings(span, request);
        let wanted = refactorings.iter().filter(|fix| is_wanted(params, &refactoring_kind(fix)));
        actions.extend(wanted.map(|fix| action(context, fix, refactoring_kind(fix))));
    }
    let is_one_of_several = || {
        here.clone().any(|one| safe_fix(one).is_some()) && found.iter().filter_map(safe_fix).nth(1).is_some()
    };
    let unasked = params.context.only.is_none() && context.abilities.resolves_edits && is_one_of_several();
    let fix_all = CodeAction {
        title: "Fix all that keeps the file's meaning".into(),
        kind: Some(FIX_ALL),
        ..Default::default()
    };
    if asks_for_fix_all(params) {
        actions.extend(fix_all_edit(context).map(|edit| CodeAction { edit: Some(edit), ..fix_all }));
    } else if unasked {
        actions.push(CodeAction { data: Some(json!(file.uri)), ..fix_all });
    }
    // A diagnostic's fix and a refactoring may make one edit under two titles. The fix comes first, and stays.
    let distinct = actions
        .into_iter()
        .unique_by(|action| (action.kind == Some(FIX_ALL), json!(action.edit).to_string()));
    if context.abilities.takes_action_literals {
        distinct.map(Into::into).collect()
    } else {
        distinct.filter_map(as_command).map(Into::into).collect()
    }
}

/// Editors sort refactorings into menus named after these verbs, so the verb of the title decides.
fn refactoring_kind(fix: &Fix) -> CodeActionKind {
    match fix.title.split(' ').next() {
        Some("Extract") => CodeActionKind::REFACTOR_EXTRACT,
        Some("Inline") => CodeActionKind::REFACTOR_INLINE,
        _ => CodeActionKind::REFACTOR_REWRITE,
    }
}

fn as_command(action: CodeAction) -> Option<lsp::Command> {
    Some(lsp::Command::new(action.title, APPLY_ACTION.into(), Some(vec![json!(action.edit?)])))
}

/// A diagnostic lists its best fix first.
fn quick_fixes(context: &Context, diagnostic: &Diagnostic) -> Vec<CodeAction> {
    let quick_fix = |(rank, fix)| CodeAction {
        diagnostics: Some(vec![to_protocol(&context.file, diagnostic)]),
        is_preferred: Some(rank == 0),
        ..action(context, fix, CodeActionKind::QUICKFIX)
    };
    diagnostic.fixes.iter().enumerate().map(quick_fix).collect()
}

fn action(context: &Context, fix: &Fix, kind: CodeActionKind) -> CodeAction {
    let edit = Some(workspace_edit(context, &fix.edits));
    CodeAction { title: fix.title.clone(), kind: Some(kind), edit, ..Default::default() }
}

pub(in crate::server) fn fix_all_edit(context: &Context) -> Option<WorkspaceEdit> {
    let document = &context.file.document;
    let (fixed, count) = fix_all(document, &context.request);
    let edit = || TextEdit::between(&document.text().to_string(), &fixed.text().to_string());
    (count > 0).then(|| workspace_edit(context, &[edit()]))
}

pub(in crate::server) fn format(context: &Context) -> Option<Vec<lsp::TextEdit>> {
    let file = &context.file;
    let edits = || affine_file::format(&file.document.text().to_string());
    (file.kind == FileKind::Affine).then(|| file.positions().edits(&edits()))
}

pub(in crate::server) fn refusal(reason: String) -> Error {
    Error { code: REQUEST_FAILED, message: reason.into(), data: None }
}

fn workspace_edit(context: &Context, edits: &[TextEdit]) -> WorkspaceEdit {
    edit_of_files(context.abilities, [(&*context.file, edits)].into_iter())
}

/// Names the versions that it was made for, where the client can check those.
pub(super) fn edit_of_files<'a>(
    abilities: Abilities,
    files: impl Iterator<Item = (&'a Snapshot, &'a [TextEdit])>,
) -> WorkspaceEdit {
    let files = files.map(|(file, edits)| (file.uri.clone(), file.version, file.positions().edits(edits)));
    if !abilities.versions_edits {
        return WorkspaceEdit::new(files.map(|(uri, _, edits)| (uri, edits)).collect());
    }
    let changes = files.map(|(uri, version, edits)| lsp::TextDocumentEdit {
        text_document: lsp::OptionalVersionedTextDocumentIdentifier { uri, version },
        edits: edits.into_iter().map(lsp::OneOf::Left).collect(),
    });
    WorkspaceEdit {
        document_changes: Some(lsp::DocumentChanges::Edits(changes.collect())),
        ..Default::default()
    }
}
