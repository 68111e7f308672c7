//! The threads on which requests are worked out. Diagnostics have threads of their own.
//!
//! Requests take turns, a few at a time. One that outlasts its turn goes on beside the next, so a hard proof holds up
//! no other request, while a burst of easy ones needs no more threads than one does.

use std::thread;
use std::time::Duration;

use tokio::sync::{Semaphore, oneshot};
use tower_lsp::jsonrpc::{Error, Result};

use crate::ide::STACK_BYTES;
use crate::solve::Cancel;

/// The threads that are kept between requests. Each keeps a heap, and tokio's pool slowly fills to its limit.
pub(super) const POOL: usize = 4;
/// The most further threads, each for one request, while those are busy.
const MOST_EXTRA: usize = 256;
const TURN: Duration = Duration::from_millis(5);

static TURNS: Semaphore = Semaphore::const_new(POOL);
static POOLED: Semaphore = Semaphore::const_new(POOL);
static EXTRA: Semaphore = Semaphore::const_new(MOST_EXTRA);

/// Runs analysis off the async threads. Dropping the future, as `$/cancelRequest` does, stops the work.
pub(super) async fn off_thread<T: Send + 'static>(
    work: impl FnOnce(Cancel) -> T + Send + 'static,
) -> Result<T> {
    struct CancelOnDrop(Cancel);
    impl Drop for CancelOnDrop {
        fn drop(&mut self) {
            self.0.cancel();
        }
    }
    let turn = TURNS.acquire().await;
    let (place, is_pooled) = tokio::select! {
        biased;
        place = POOLED.acquire() => (place, true),
        place = EXTRA.acquire() => (place, false),
    };
    let (guard, (sender, mut answer)) = (CancelOnDrop(Cancel::default()), oneshot::channel());
    let cancel = guard.0.clone();
    let job = move || {
        let result = work(cancel);
        // The request that this answer lets in should find the place free.
        drop(place);
        let _ = sender.send(result);
    };
    // A panic, or a thread that cannot be started, drops the sender.
    if is_pooled {
        tokio::task::spawn_blocking(job);
    } else {
        let _ = thread::Builder::new().stack_size(STACK_BYTES).spawn(job);
    }
    let in_its_turn = tokio::time::timeout(TURN, &mut answer).await;
    drop(turn);
    match in_its_turn {
        Ok(result) => result,
        Err(_) => answer.await,
    }
    .map_err(|_| Error::internal_error())
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;

    use futures::FutureExt;

    use super::*;

    #[tokio::test]
    async fn dropping_a_request_stops_its_work() {
        let (stopped, has_stopped) = mpsc::channel();
        let work = off_thread(move |cancel| {
            while !cancel.is_cancelled() {
                std::thread::yield_now();
            }
            stopped.send(()).unwrap();
        });
        assert!(work.now_or_never().is_none());
        assert_eq!(has_stopped.recv_timeout(std::time::Duration::from_secs(60)), Ok(()));
    }

    #[tokio::test]
    async fn a_panic_in_analysis_is_an_internal_error() {
        assert_eq!(off_thread::<()>(|_| panic!("a bug")).await, Err(Error::internal_error()));
    }
}
