//! References and renaming, over every file of the workspace that shares the name.

use std::sync::Arc;

use itertools::Itertools;
use tower_lsp::jsonrpc::Result;
use tower_lsp::lsp_types::{Location, TextDocumentPositionParams, Url, WorkspaceEdit};

use super::actions::{edit_of_files, refusal};
use crate::ide::MAX_FILE_BYTES;
use crate::ide::across::SharedName;
use crate::server::pool::off_thread;
use crate::server::session::{Context, Session};
use crate::server::snapshot::Snapshot;
use crate::server::uris::path_of;
use crate::server::workspace;

/// A file, and the offset of a mention of the name in it.
type Mention = (Arc<Snapshot>, usize);

/// The file that defines the name at `place`, and then those that import it.
async fn sharers(session: &Arc<Session>, place: TextDocumentPositionParams) -> Result<Vec<Mention>> {
    let here = move |Context { file, .. }: &Context| {
        let offset = file.positions().offset(place.position);
        let shared = path_of(&file.uri).and_then(|path| SharedName::at(&file.document, &path, offset));
        Some((file.clone(), offset, shared))
    };
    let Some((own, offset, shared)) = session.read(place.text_document.uri, here).await? else {
        return Ok(Vec::new());
    };
    let Some(shared) = shared else { return Ok(vec![(own, offset)]) };
    let (open, encoding) = (session.documents.clone(), session.abilities().encoding);
    workspace::reading::query(session, move |index, _| {
        let definer = Url::from_file_path(shared.file.as_path()).ok();
        let uris =
            definer.into_iter().chain([own.uri.clone()]).chain(index.importers_of(&shared.file).cloned());
        let mention = |uri: Url| {
            let saved = || Snapshot::from_disk(uri.clone(), encoding, MAX_FILE_BYTES).map(Arc::new);
            let file = open.get(&uri).map(|file| file.latest()).or_else(saved)?;
            let place = shared.place_in(&file.document, &path_of(&uri)?)?;
            Some((file, place.range().start))
        };
        uris.unique_by(path_of).filter_map(mention).collect()
    })
    .await
}

pub(in crate::server) async fn references(
    session: &Arc<Session>,
    place: TextDocumentPositionParams,
    with_definition: bool,
) -> Result<Option<Vec<Location>>> {
    let files = sharers(session, place).await?;
    off_thread(move |_| {
        let in_file = |(position, (file, offset)): (usize, &Mention)| {
            let found = file.document.occurrences(*offset)?;
            // In an importer, the name in the `import` is one more reference.
            let spans =
                found.definition.filter(|_| with_definition || position > 0).into_iter().chain(found.uses);
            Some(spans.map(|span| file.location(span)).collect_vec())
        };
        files.iter().enumerate().filter_map(in_file).reduce(|all, more| [all, more].concat())
    })
    .await
}

/// One file that cannot take the new name refuses it for all.
pub(in crate::server) async fn rename(
    session: &Arc<Session>,
    place: TextDocumentPositionParams,
    new_name: String,
) -> Result<Option<WorkspaceEdit>> {
    let (files, abilities) = (sharers(session, place).await?, session.abilities());
    off_thread(move |_| {
        let in_file = |(file, offset): &Mention| match file.document.rename(*offset, &new_name) {
            Ok(edits) => Ok((file.clone(), edits)),
            Err(reason) if files.len() == 1 => Err(refusal(reason)),
            Err(reason) => Err(refusal(format!(
                "in {}: {reason}",
                file.uri.path().rsplit('/').next().unwrap_or_default()
            ))),
        };
        let edits: Vec<_> = files.iter().map(in_file).try_collect()?;
        let edits = edits.iter().map(|(file, edits)| (&**file, &edits[..]));
        Ok((!files.is_empty()).then(|| edit_of_files(abilities, edits)))
    })
    .await?
}
