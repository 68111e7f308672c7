//! What the client can do, and what we tell it that we can.

use tower_lsp::lsp_types::{self as lsp, CodeActionKind, OneOf};

use super::positions::Encoding;
use super::requests::{FIX_ALL, token_legend};

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Abilities {
    pub(super) encoding: Encoding,
    pub(super) wants_plain_text: bool,
    pub(super) versions_edits: bool,
    pub(super) resolves_edits: bool,
    pub(super) nests_symbols: bool,
    pub(super) shows_progress: bool,
    pub(super) watches_files: bool,
    pub(super) gives_settings: bool,
    pub(super) refreshes_hints: bool,
}

impl Abilities {
    pub(super) fn of(client: &lsp::ClientCapabilities) -> Abilities {
        let workspace = client.workspace.clone().unwrap_or_default();
        let document = client.text_document.clone().unwrap_or_default();
        let encodings = client.general.as_ref().and_then(|general| general.position_encodings.as_deref());
        let edits = workspace.workspace_edit.unwrap_or_default();
        let resolved = document.code_action.and_then(|actions| actions.resolve_support);
        let formats = document.hover.and_then(|hover| hover.content_format);
        let yes = |flag: Option<bool>| flag == Some(true);
        Abilities {
            encoding: Encoding::choose(encodings.unwrap_or_default()),
            wants_plain_text: formats.is_some_and(|formats| !formats.contains(&lsp::MarkupKind::Markdown)),
            // Resource operations come only among `documentChanges`, and Neovim announces only them.
            versions_edits: yes(edits.document_changes) || edits.resource_operations.is_some(),
            resolves_edits: resolved
                .is_some_and(|support| support.properties.iter().any(|name| name == "edit")),
            nests_symbols: yes(document
                .document_symbol
                .and_then(|it| it.hierarchical_document_symbol_support)),
            shows_progress: yes(client.window.as_ref().and_then(|window| window.work_done_progress)),
            watches_files: yes(workspace.did_change_watched_files.and_then(|it| it.dynamic_registration)),
            gives_settings: yes(workspace.configuration),
            refreshes_hints: yes(workspace.inlay_hint.and_then(|hints| hints.refresh_support)),
        }
    }
}

/// Diagnostics are pushed and not offered for pulling, since clients would show both.
pub(super) fn ours(encoding: Encoding) -> lsp::ServerCapabilities {
    let characters = |all: &str| Some(all.chars().map(String::from).collect());
    let sync = lsp::TextDocumentSyncOptions {
        open_close: Some(true),
        change: Some(lsp::TextDocumentSyncKind::INCREMENTAL),
        ..Default::default()
    };
    let actions = lsp::CodeActionOptions {
        code_action_kinds: Some(vec![CodeActionKind::QUICKFIX, CodeActionKind::REFACTOR, FIX_ALL]),
        resolve_provider: Some(true),
        ..Default::default()
    };
    let tokens = lsp::SemanticTokensOptions {
        legend: token_legend(),
        range: Some(true),
        full: Some(lsp::SemanticTokensFullOptions::Bool(true)),
        ..Default::default()
    };
    let rename =
        lsp::RenameOptions { prepare_provider: Some(true), work_done_progress_options: Default::default() };
    let folders = lsp::WorkspaceFoldersServerCapabilities {
        supported: Some(true),
        change_notifications: Some(OneOf::Left(true)),
    };
    lsp::ServerCapabilities {
        position_encoding: Some(encoding.kind()),
        text_document_sync: Some(sync.into()),
        hover_provider: Some(true.into()),
        completion_provider: Some(lsp::CompletionOptions {
            trigger_characters: characters(".#:%@"),
            ..Default::default()
        }),
        signature_help_provider: Some(lsp::SignatureHelpOptions {
            trigger_characters: characters("(,"),
            ..Default::default()
        }),
        declaration_provider: Some(lsp::DeclarationCapability::Simple(true)),
        definition_provider: Some(OneOf::Left(true)),
        implementation_provider: Some(true.into()),
        references_provider: Some(OneOf::Left(true)),
        document_highlight_provider: Some(OneOf::Left(true)),
        document_symbol_provider: Some(OneOf::Left(true)),
        workspace_symbol_provider: Some(OneOf::Left(true)),
        code_action_provider: Some(actions.into()),
        document_formatting_provider: Some(OneOf::Left(true)),
        rename_provider: Some(OneOf::Right(rename)),
        folding_range_provider: Some(true.into()),
        selection_range_provider: Some(true.into()),
        semantic_tokens_provider: Some(tokens.into()),
        inlay_hint_provider: Some(OneOf::Left(true)),
        workspace: Some(lsp::WorkspaceServerCapabilities {
            workspace_folders: Some(folders),
            file_operations: None,
        }),
        ..Default::default()
    }
}
