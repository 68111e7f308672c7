//! Telling the client how far indexing has come.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use tower_lsp::Client;
use tower_lsp::lsp_types::notification::Progress;
use tower_lsp::lsp_types::request::WorkDoneProgressCreate;
use tower_lsp::lsp_types::{self as lsp, WorkDoneProgress};

const PROGRESS_INTERVAL: Duration = Duration::from_millis(200);

/// Reports until the sender of `finished` is dropped.
pub(super) async fn report(
    client: Client,
    done: Arc<AtomicUsize>,
    total: usize,
    mut finished: tokio::sync::oneshot::Receiver<()>,
) {
    let token = lsp::ProgressToken::String(format!("index-{}", client.next_request_id()));
    let created = client
        .send_request::<WorkDoneProgressCreate>(lsp::WorkDoneProgressCreateParams { token: token.clone() });
    if created.await.is_err() {
        return;
    }
    let send = |step| {
        let params =
            lsp::ProgressParams { token: token.clone(), value: lsp::ProgressParamsValue::WorkDone(step) };
        client.send_notification::<Progress>(params)
    };
    let title = "Indexing affine maps".into();
    send(WorkDoneProgress::Begin(lsp::WorkDoneProgressBegin {
        title,
        percentage: Some(0),
        ..Default::default()
    }))
    .await;
    while tokio::time::timeout(PROGRESS_INTERVAL, &mut finished).await.is_err() {
        let done = done.load(Relaxed);
        let (message, percentage) =
            (Some(format!("{done}/{total} files")), Some((100 * done / total) as u32));
        send(WorkDoneProgress::Report(lsp::WorkDoneProgressReport {
            message,
            percentage,
            cancellable: None,
        }))
        .await;
    }
    send(WorkDoneProgress::End(Default::default())).await;
}
