//! What the client can do, and what we tell it that we can.

use serde_json::{Value, json};
use tower_lsp::lsp_types::{self as lsp, CodeActionKind, OneOf};

use super::positions::Encoding;
use super::requests::{APPLY_ACTION, FIX_ALL, token_legend};

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Abilities {
    pub(super) encoding: Encoding,
    pub(super) markdown_in_hovers: bool,
    pub(super) markdown_in_completions: bool,
    pub(super) markdown_in_signatures: bool,
    pub(super) expands_snippets: bool,
    /// Whether a signature's parameter may be given by its offsets in the label, and not only by its text.
    pub(super) takes_label_offsets: bool,
    /// Whether a code action may hold an edit. Otherwise it has to be a command.
    pub(super) takes_action_literals: bool,
    pub(super) prepares_renames: bool,
    /// Whether an edit may name the version of the file that it was made for.
    pub(super) versions_edits: bool,
    /// Whether a code action may leave its edit to `codeAction/resolve`.
    pub(super) resolves_edits: bool,
    pub(super) nests_symbols: bool,
    pub(super) shows_progress: bool,
    pub(super) watches_files: bool,
    pub(super) gives_settings: bool,
    pub(super) refreshes_hints: bool,
}

/// Rewrites the parameters of `initialize` so that lsp-types can read them. It refuses a value that it does not know,
/// such as a new kind of fold, where the protocol says to ignore it. The capabilities pass as plain JSON instead.
pub(super) fn tolerant_initialize(params: &Value) -> Value {
    let uri = |value: &Value| value.as_str().and_then(|text| lsp::Url::parse(text).ok());
    let folders = params["workspaceFolders"].as_array().into_iter().flatten();
    let folders = folders.filter_map(|folder| Some(json!({"uri": uri(&folder["uri"])?, "name": ""})));
    json!({
        "capabilities": {"experimental": params["capabilities"]},
        "initializationOptions": params["initializationOptions"],
        "rootUri": uri(&params["rootUri"]),
        "workspaceFolders": folders.collect::<Vec<_>>(),
    })
}

impl Abilities {
    /// Reads the capabilities where [`tolerant_initialize`] has put them.
    pub(super) fn of(client: &lsp::ClientCapabilities) -> Abilities {
        let client = client.experimental.as_ref().unwrap_or(&Value::Null);
        let (workspace, document) = (&client["workspace"], &client["textDocument"]);
        let completion = &document["completion"]["completionItem"];
        let signature = &document["signatureHelp"]["signatureInformation"];
        let (actions, edits) = (&document["codeAction"], &workspace["workspaceEdit"]);
        let lists =
            |list: &Value, item: &str| list.as_array().is_some_and(|all| all.iter().any(|one| one == item));
        let encodings: Vec<_> =
            serde_json::from_value(client["general"]["positionEncodings"].clone()).unwrap_or_default();
        let hover_formats = &document["hover"]["contentFormat"];
        Abilities {
            encoding: Encoding::choose(&encodings),
            // In the protocol's first version, before formats could be announced, hovers were Markdown.
            markdown_in_hovers: hover_formats.is_null() || lists(hover_formats, "markdown"),
            markdown_in_completions: lists(&completion["documentationFormat"], "markdown"),
            markdown_in_signatures: lists(&signature["documentationFormat"], "markdown"),
            expands_snippets: completion["snippetSupport"] == true,
            takes_label_offsets: signature["parameterInformation"]["labelOffsetSupport"] == true,
            takes_action_literals: actions["codeActionLiteralSupport"].is_object(),
            prepares_renames: document["rename"]["prepareSupport"] == true,
            // Neovim takes `documentChanges` but announces only `resourceOperations`, which imply them.
            versions_edits: edits["documentChanges"] == true || edits["resourceOperations"].is_array(),
            resolves_edits: lists(&actions["resolveSupport"]["properties"], "edit"),
            nests_symbols: document["documentSymbol"]["hierarchicalDocumentSymbolSupport"] == true,
            shows_progress: client["window"]["workDoneProgress"] == true,
            watches_files: workspace["didChangeWatchedFiles"]["dynamicRegistration"] == true,
            gives_settings: workspace["configuration"] == true,
            refreshes_hints: workspace["inlayHint"]["refreshSupport"] == true,
        }
    }
}

/// Diagnostics are pushed and not offered for pulling, since clients would show both.
pub(super) fn ours(client: Abilities) -> lsp::ServerCapabilities {
    let characters = |all: &str| Some(all.chars().map(String::from).collect());
    let sync = lsp::TextDocumentSyncOptions {
        open_close: Some(true),
        change: Some(lsp::TextDocumentSyncKind::INCREMENTAL),
        ..Default::default()
    };
    let actions = lsp::CodeActionOptions {
        code_action_kinds: Some(vec![
            CodeActionKind::QUICKFIX,
            CodeActionKind::REFACTOR,
            CodeActionKind::REFACTOR_EXTRACT,
            CodeActionKind::REFACTOR_INLINE,
            CodeActionKind::REFACTOR_REWRITE,
            FIX_ALL,
        ]),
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
        position_encoding: Some(client.encoding.kind()),
        text_document_sync: Some(sync.into()),
        hover_provider: Some(true.into()),
        completion_provider: Some(lsp::CompletionOptions {
            trigger_characters: characters(".#:%@\"/"),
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
        code_action_provider: Some(if client.takes_action_literals { actions.into() } else { true.into() }),
        execute_command_provider: (!client.takes_action_literals).then(|| lsp::ExecuteCommandOptions {
            commands: vec![APPLY_ACTION.into()],
            ..Default::default()
        }),
        document_formatting_provider: Some(OneOf::Left(true)),
        rename_provider: Some(if client.prepares_renames { OneOf::Right(rename) } else { OneOf::Left(true) }),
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
