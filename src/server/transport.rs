//! Drives tower-lsp's service over standard input and output.
//!
//! The thread that reads a message also runs its handler up to the first `.await`. So edits apply, and requests take
//! their snapshots, in the order received and with no change of thread. It never writes, so it keeps reading while the
//! client is too busy to do so.

use std::io::{self, BufReader};
use std::panic::AssertUnwindSafe;
use std::time::Duration;

use futures::future::{self, BoxFuture};
use futures::{FutureExt, SinkExt, StreamExt};
use serde_json::Value;
use tokio::runtime::Runtime;
use tokio::sync::mpsc;
use tower_lsp::jsonrpc::{Error, Id, Request, Response};
use tower_lsp::{ClientSocket, LanguageServer, LspService};
use tower_service::Service;

use super::capabilities::tolerant_initialize;
use super::frames::{self, Message};

/// How long answers that are still being worked out may keep the process alive once its input has ended.
const LAST_ANSWERS: Duration = Duration::from_millis(500);

/// How a session ended.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Ending {
    AfterShutdown,
    Abrupt,
}

/// Serves until `exit` or the end of the input.
pub(super) fn run<S: LanguageServer>(
    runtime: &Runtime,
    mut service: LspService<S>,
    socket: ClientSocket,
) -> Ending {
    let _context = runtime.enter();
    let (our_calls, mut replies) = socket.split();
    runtime.spawn(our_calls.for_each(|call| async { frames::write(&without_null_params(call)) }));

    // Each unwritten answer holds a sender, so the channel closes when the last one is out.
    let (unanswered, mut all_answered) = mpsc::channel::<()>(1);
    let mut input = BufReader::with_capacity(1 << 16, io::stdin().lock());
    let mut ending = Ending::Abrupt;
    while let Some(message) = frames::read(&mut input) {
        let mut answer = match message {
            Message::Call(call) if call.method() == "exit" => break,
            // `shutdown` without an id is invalid, but tower-lsp would obey it.
            Message::Call(call) if call.method() == "shutdown" && call.id().is_none() => continue,
            Message::Call(call) => {
                let is_shutdown = call.method() == "shutdown";
                let mut answer = start(&mut service, tolerant(call));
                if is_shutdown && let Some(response) = (&mut answer).now_or_never() {
                    if response.as_ref().is_some_and(Response::is_ok) {
                        ending = Ending::AfterShutdown;
                    }
                    answer = future::ready(response).boxed();
                }
                answer
            }
            Message::Reply(reply) => {
                let _ = replies.send(reply).now_or_never();
                continue;
            }
            Message::Refused(response) => future::ready(Some(response)).boxed(),
        };
        let answer = match (&mut answer).now_or_never() {
            Some(None) => continue,
            Some(ready) => future::ready(ready).boxed(),
            None => answer,
        };
        let unanswered = unanswered.clone();
        runtime.spawn(async move {
            if let Some(response) = answer.await {
                frames::write(&response);
            }
            drop(unanswered);
        });
    }
    drop(unanswered);
    let _ = runtime.block_on(tokio::time::timeout(LAST_ANSWERS, all_answered.recv()));
    ending
}

/// Hands a call to the service. A request always gets an answer, also when its handler panics.
fn start<S: LanguageServer>(
    service: &mut LspService<S>,
    call: Request,
) -> BoxFuture<'static, Option<Response>> {
    let id = call.id().cloned();
    let refuse = |id: Option<Id>, error| Some(Response::from_error(id?, error));
    AssertUnwindSafe(service.call(call))
        .catch_unwind()
        .map(move |outcome| match outcome {
            // tower-lsp leaves an unknown `$/` request unanswered.
            Ok(Ok(response)) => response.or_else(|| refuse(id, Error::method_not_found())),
            Ok(Err(_)) | Err(_) => refuse(id, Error::internal_error()),
        })
        .boxed()
}

fn tolerant(call: Request) -> Request {
    match (call.method(), call.id(), call.params()) {
        ("initialize", Some(id), Some(params)) if params.is_object() => {
            Request::build("initialize").id(id.clone()).params(tolerant_initialize(params)).finish()
        }
        _ => call,
    }
}

/// JSON-RPC forbids `"params": null`, which tower-lsp writes for a request without parameters.
fn without_null_params(call: Request) -> Request {
    match (call.params(), call.id()) {
        (Some(Value::Null), Some(id)) => Request::build(call.method().to_owned()).id(id.clone()).finish(),
        _ => call,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use tower_lsp::jsonrpc::Result;
    use tower_lsp::lsp_types::{InitializeParams, InitializeResult};

    use super::*;

    struct Buggy;

    #[tower_lsp::async_trait]
    impl LanguageServer for Buggy {
        async fn initialize(&self, params: InitializeParams) -> Result<InitializeResult> {
            assert!(params.process_id.is_none(), "a bug");
            Ok(InitializeResult::default())
        }

        async fn shutdown(&self) -> Result<()> {
            Ok(())
        }
    }

    #[test]
    fn a_panic_in_a_handler_costs_one_request() {
        let (mut service, _socket) = LspService::new(|_| Buggy);
        let mut initialize = |id: i64, process: Option<u32>| {
            let call =
                Request::build("initialize").id(id).params(json!({"capabilities": {}, "processId": process}));
            start(&mut service, call.finish()).now_or_never().flatten().unwrap()
        };
        assert_eq!(initialize(1, Some(7)).error(), Some(&Error::internal_error()));
        assert!(initialize(2, None).is_ok());
    }
}
