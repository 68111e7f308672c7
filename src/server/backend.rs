//! The protocol's methods. Each changes the session, or takes its snapshot, before it awaits anything.

use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};
use tower_lsp::jsonrpc::{Error, Result};
use tower_lsp::lsp_types::request::{GotoDeclarationParams, GotoImplementationParams};
use tower_lsp::lsp_types::*;
use tower_lsp::{Client, LanguageServer};

use super::capabilities::{self, Abilities};
use super::requests::{across, actions, assistance, comparison, navigation, structure};
use super::session::{Context, SECTION, Session};
use super::snapshot::Snapshot;
use super::uris::file_path;
use super::uris::path_of;
use super::{publish, workspace};
use crate::ide::{Effort, View};

/// How long code actions wait for proofs before they make do with what is known.
const PATIENCE_FOR_PROOFS: Duration = Duration::from_millis(150);

pub(super) struct Backend(Arc<Session>);

impl Backend {
    pub(super) fn new(client: Client) -> Backend {
        Backend(Arc::new(Session::new(client)))
    }

    pub(super) async fn view(&self, params: assistance::ViewParams) -> Result<Option<View>> {
        self.at(params.place, move |context, offset| assistance::view(context, offset, params.kind)).await
    }

    pub(super) async fn print_as(&self, params: assistance::PrintAsParams) -> Result<Option<String>> {
        let print = move |Context { file, request, .. }: &Context, offset| {
            file.document.printed_as(offset, params.notation, request)
        };
        self.at(params.place, print).await?.transpose().map_err(actions::refusal)
    }

    pub(super) async fn target(&self, params: assistance::FileParams) -> Result<Option<String>> {
        self.0.read(params.text_document.uri, |context| context.file.document.target()).await
    }

    pub(super) async fn compare(
        &self,
        params: comparison::CompareParams,
    ) -> Result<Vec<comparison::PlacedRow>> {
        let rows = self
            .0
            .read(params.text_document.uri, move |context| comparison::compare(context, &params.before));
        rows.await?.ok_or_else(|| Error::invalid_params("only a `.mlir` file can be compared"))
    }

    pub(super) async fn origins(&self, place: TextDocumentPositionParams) -> Result<Vec<Location>> {
        Ok(self.at(place, navigation::origins).await?.unwrap_or_default())
    }

    pub(super) async fn equal_maps(
        &self,
        params: navigation::EqualMapsParams,
    ) -> Result<Option<Vec<Location>>> {
        let found = self.places_of_map(params.place, params.others_only).await?;
        Ok(if params.others_only { found } else { Some(found.unwrap_or_default()) })
    }

    /// Where the workspace has the map at `place`, or `None` if no map is there.
    async fn places_of_map(
        &self,
        place: TextDocumentPositionParams,
        others_only: bool,
    ) -> Result<Option<Vec<Location>>> {
        let Some((map, own)) = self.at(place, navigation::map_and_its_place).await? else { return Ok(None) };
        let mut found =
            workspace::reading::query(&self.0, move |index, cancel| index.equal_maps(&map, cancel)).await?;
        found.retain(|place| !others_only || own.as_ref() != Some(place));
        Ok(Some(found))
    }

    async fn at<T: Send + 'static>(
        &self,
        place: TextDocumentPositionParams,
        answer: impl Fn(&Context, usize) -> Option<T> + Send + 'static,
    ) -> Result<Option<T>> {
        let answer =
            move |context: &Context| answer(context, context.file.positions().offset(place.position));
        self.0.read(place.text_document.uri, answer).await
    }
}

#[tower_lsp::async_trait]
impl LanguageServer for Backend {
    async fn initialize(&self, params: InitializeParams) -> Result<InitializeResult> {
        let abilities = *self.0.abilities.get_or_init(|| Abilities::of(&params.capabilities));
        let folders = params.workspace_folders.unwrap_or_default().into_iter().map(|folder| folder.uri);
        self.0.change_roots(folders.chain(params.root_uri).filter_map(|uri| file_path(&uri)), &[]);
        self.0.configure(&params.initialization_options.unwrap_or_default());
        let version = Some(env!("CARGO_PKG_VERSION").into());
        let server_info = Some(ServerInfo { name: "affine-ls".into(), version });
        Ok(InitializeResult { capabilities: capabilities::ours(abilities), server_info })
    }

    async fn initialized(&self, _: InitializedParams) {
        tokio::spawn(workspace::reading::refresh(self.0.clone()));
        if self.0.abilities().watches_files {
            // A folder that is moved or deleted gives no event for the files in it. Kind 5 is `Create | Delete`.
            let watchers = json!([
                {"globPattern": "**/*.{affine,mlir,ttir,ttgir,h,hh,hpp,py}"},
                {"globPattern": "**/{.gitignore,.ignore}"},
                {"globPattern": "**/*", "kind": 5},
            ]);
            let registration = Registration {
                id: "files".into(),
                method: "workspace/didChangeWatchedFiles".into(),
                register_options: Some(json!({"watchers": watchers})),
            };
            let session = self.0.clone();
            tokio::spawn(async move {
                if session.client.register_capability(vec![registration]).await.is_ok() {
                    session.workspace.rely_on_watcher();
                }
            });
        }
    }

    async fn shutdown(&self) -> Result<()> {
        self.0.documents.all().iter().for_each(|file| file.publisher.stop());
        Ok(())
    }

    async fn did_open(&self, params: DidOpenTextDocumentParams) {
        let snapshot = Snapshot::opened(params.text_document, self.0.abilities().encoding);
        let file = self.0.documents.open(snapshot);
        self.0.diagnose(&file);
        self.0.follow_change(Some(&file.latest().uri));
    }

    async fn did_change(&self, params: DidChangeTextDocumentParams) {
        if let Some(file) = self.0.documents.get(&params.text_document.uri) {
            file.change(params.text_document.version, params.content_changes);
            self.0.diagnose(&file);
            self.0.follow_change(Some(&params.text_document.uri));
        }
    }

    async fn did_close(&self, params: DidCloseTextDocumentParams) {
        if let Some(file) = self.0.documents.close(&params.text_document.uri) {
            path_of(&params.text_document.uri).inspect(|path| self.0.links.forget(path));
            self.0.follow_change(Some(&params.text_document.uri));
            self.0.workspace.mark_stale();
            let session = self.0.clone();
            publish::withdraw(file.latest().uri.clone(), move |uri| session.documents.get(uri).is_some());
        }
    }

    async fn did_change_configuration(&self, params: DidChangeConfigurationParams) {
        if params.settings != Value::Null {
            self.0.configure(&params.settings);
        } else if self.0.abilities().gives_settings {
            let session = self.0.clone();
            tokio::spawn(async move {
                let item = ConfigurationItem { scope_uri: None, section: Some(SECTION.into()) };
                let answers = session.client.configuration(vec![item]).await.unwrap_or_default();
                answers.iter().for_each(|settings| session.configure(settings));
            });
        }
    }

    async fn did_change_watched_files(&self, _: DidChangeWatchedFilesParams) {
        self.0.follow_change(None);
        self.0.workspace.mark_stale();
    }

    async fn did_change_workspace_folders(&self, params: DidChangeWorkspaceFoldersParams) {
        let paths = |folders: &[WorkspaceFolder]| {
            folders.iter().filter_map(|one| file_path(&one.uri)).collect::<Vec<_>>()
        };
        self.0.change_roots(paths(&params.event.added), &paths(&params.event.removed));
        tokio::spawn(workspace::reading::refresh(self.0.clone()));
    }

    async fn hover(&self, params: HoverParams) -> Result<Option<Hover>> {
        self.at(params.text_document_position_params, assistance::hover).await
    }

    async fn completion(&self, params: CompletionParams) -> Result<Option<CompletionResponse>> {
        self.at(params.text_document_position, assistance::completion).await
    }

    async fn signature_help(&self, params: SignatureHelpParams) -> Result<Option<SignatureHelp>> {
        self.at(params.text_document_position_params, assistance::signature).await
    }

    async fn inlay_hint(&self, params: InlayHintParams) -> Result<Option<Vec<InlayHint>>> {
        self.0
            .read(params.text_document.uri, move |context| assistance::inlay_hints(context, params.range))
            .await
    }

    async fn goto_definition(&self, params: GotoDefinitionParams) -> Result<Option<GotoDefinitionResponse>> {
        Ok(self.at(params.text_document_position_params, navigation::definition).await?.map(Into::into))
    }

    async fn goto_declaration(
        &self,
        params: GotoDeclarationParams,
    ) -> Result<Option<GotoDefinitionResponse>> {
        let origins_or_definition = |context: &Context, offset| {
            navigation::origins(context, offset)
                .or_else(|| Some(vec![navigation::definition(context, offset)?]))
        };
        Ok(self.at(params.text_document_position_params, origins_or_definition).await?.map(Into::into))
    }

    async fn goto_implementation(
        &self,
        params: GotoImplementationParams,
    ) -> Result<Option<GotoDefinitionResponse>> {
        Ok(Some(
            self.places_of_map(params.text_document_position_params, false).await?.unwrap_or_default().into(),
        ))
    }

    async fn references(&self, params: ReferenceParams) -> Result<Option<Vec<Location>>> {
        across::references(&self.0, params.text_document_position, params.context.include_declaration).await
    }

    async fn document_highlight(
        &self,
        params: DocumentHighlightParams,
    ) -> Result<Option<Vec<DocumentHighlight>>> {
        self.at(params.text_document_position_params, navigation::highlights).await
    }

    async fn prepare_rename(
        &self,
        place: TextDocumentPositionParams,
    ) -> Result<Option<PrepareRenameResponse>> {
        self.at(place, navigation::prepare_rename).await
    }

    async fn rename(&self, params: RenameParams) -> Result<Option<WorkspaceEdit>> {
        let uri = params.text_document_position.text_document.uri.clone();
        self.0
            .unless_changed(&uri, across::rename(&self.0, params.text_document_position, params.new_name))
            .await
    }

    async fn code_action(&self, params: CodeActionParams) -> Result<Option<CodeActionResponse>> {
        let ask = |effort| {
            let params = params.clone();
            self.0.read(params.text_document.uri.clone(), move |context| {
                Some(actions::offer(context, &params, effort))
            })
        };
        let (full, quick) = (ask(Effort::Full), ask(Effort::Quick));
        let best = async {
            if actions::asks_for_fix_all(&params) {
                return full.await;
            }
            match tokio::time::timeout(PATIENCE_FOR_PROOFS, full).await {
                Ok(answer) => answer,
                Err(_) => quick.await,
            }
        };
        self.0.unless_changed(&params.text_document.uri, best).await
    }

    async fn code_action_resolve(&self, mut action: CodeAction) -> Result<CodeAction> {
        if let Some(uri) = action.data.take().and_then(|data| serde_json::from_value::<Url>(data).ok()) {
            action.edit =
                self.0.unless_changed(&uri, self.0.read(uri.clone(), actions::fix_all_edit)).await?;
        }
        Ok(action)
    }

    async fn execute_command(&self, mut params: ExecuteCommandParams) -> Result<Option<Value>> {
        let edit = params.arguments.pop().filter(|_| params.command == actions::APPLY_ACTION);
        let edit = edit.and_then(|edit| serde_json::from_value(edit).ok());
        self.0.client.apply_edit(edit.ok_or_else(|| Error::invalid_params("no such command"))?).await?;
        Ok(None)
    }

    async fn formatting(&self, params: DocumentFormattingParams) -> Result<Option<Vec<TextEdit>>> {
        let uri = params.text_document.uri;
        self.0.unless_changed(&uri, self.0.read(uri.clone(), actions::format)).await
    }

    async fn document_symbol(&self, params: DocumentSymbolParams) -> Result<Option<DocumentSymbolResponse>> {
        self.0.read(params.text_document.uri, structure::symbols).await
    }

    async fn symbol(&self, params: WorkspaceSymbolParams) -> Result<Option<Vec<SymbolInformation>>> {
        workspace::reading::query(&self.0, move |index, _| Some(index.symbols(&params.query))).await
    }

    async fn semantic_tokens_full(
        &self,
        params: SemanticTokensParams,
    ) -> Result<Option<SemanticTokensResult>> {
        self.0.read(params.text_document.uri, |context| Some(structure::tokens(context, None)?.into())).await
    }

    async fn semantic_tokens_range(
        &self,
        params: SemanticTokensRangeParams,
    ) -> Result<Option<SemanticTokensRangeResult>> {
        let answer = move |context: &Context| Some(structure::tokens(context, Some(params.range))?.into());
        self.0.read(params.text_document.uri, answer).await
    }

    async fn folding_range(&self, params: FoldingRangeParams) -> Result<Option<Vec<FoldingRange>>> {
        self.0.read(params.text_document.uri, structure::folds).await
    }

    async fn selection_range(&self, params: SelectionRangeParams) -> Result<Option<Vec<SelectionRange>>> {
        self.0
            .read(params.text_document.uri, move |context| structure::selections(context, &params.positions))
            .await
    }
}
