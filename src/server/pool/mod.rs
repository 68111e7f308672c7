//! The threads on which all analysis runs: at most 16, however many files are open.
//!
//! A bounded pool could fill up with hard proofs, so it takes threads back. Analysis reads an immutable version of a
//! file, so a *job* can be cancelled and started again later, and what it had finished is still cached.
//!
//! A job's *rank* says how long it has been seen to take: 0 up to 0.1 s, 1 up to 0.4 s, 2 up to 1.6 s, and so on. The
//! waiting job of the lowest rank starts first. If it finds no thread, the running job of the highest rank is *evicted*.
//!
//! Say that 16 hovers have been proving for 2 s, and a 17th arrives. It has rank 0, so one of the 16 is cancelled and
//! waits with rank 3. That one starts again once fewer than 8 jobs run, which leaves threads free for the next
//! keystroke. Only a job of a lower rank evicts another, so every job ends.

mod queue;
#[cfg(test)]
mod tests;

use std::io::{self, Write};
use std::panic::{self, AssertUnwindSafe};
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, LazyLock, Once};
use std::thread;
use std::time::Instant;

use parking_lot::{Condvar, Mutex};
pub(super) use queue::{Job, Lane, Ticket};
use queue::{Queue, Started, TURN};
use tokio::sync::oneshot;
use tower_lsp::jsonrpc::{Error, Result};

use crate::ide::STACK_BYTES;
use crate::solve::Cancel;

static POOL: LazyLock<Arc<Pool>> = LazyLock::new(Arc::default);

pub(super) fn submit(job: Job) {
    POOL.submit(job);
}

/// Works out the answer to a request. Dropping the future, as `$/cancelRequest` does, stops the work.
pub(super) async fn off_thread<T: Send + 'static>(
    mut work: impl FnMut(Cancel) -> T + Send + 'static,
) -> Result<T> {
    struct StopOnDrop(Ticket);
    impl Drop for StopOnDrop {
        fn drop(&mut self) {
            self.0.stop();
        }
    }
    let (guard, (sender, answer)) = (StopOnDrop(Ticket::default()), oneshot::channel());
    let mut sender = Some(sender);
    submit(Job::new(&guard.0, move |cancel| {
        let result = work(cancel.clone());
        if let Some(sender) = sender.take_if(|_| !cancel.is_cancelled()) {
            let _ = sender.send(result);
        }
        sender.is_none()
    }));
    // A panic drops the sender.
    answer.await.map_err(|_| Error::internal_error())
}

#[derive(Default)]
struct Pool {
    state: Mutex<PoolState>,
    /// Wakes the clock thread when a job is left waiting.
    is_congested: Condvar,
}

#[derive(Default)]
struct PoolState {
    queue: Queue,
    /// The thread that finished last is on top. Each thread keeps a heap, so using few saves memory.
    idle: Vec<Sender<Started>>,
    has_clock: bool,
}

impl Pool {
    fn submit(self: &Arc<Pool>, job: Job) {
        let mut state = self.state.lock();
        let stopped = state.queue.remove_stopped();
        state.queue.push(job);
        self.start_jobs(&mut state);
        // They may hold the last reference to a large file, which takes a while to free.
        drop(state);
        drop(stopped);
    }

    fn start_jobs(self: &Arc<Pool>, state: &mut PoolState) {
        let now = Instant::now();
        while let Some(place) = state.queue.next(now)
            && let Some(thread) = state.idle.pop().or_else(|| self.spawn_worker())
            && let Some(started) = state.queue.start(place, now)
        {
            let _ = thread.send(started);
        }
        if state.queue.has_waiting() {
            state.has_clock = state.has_clock || self.spawn_clock();
            self.is_congested.notify_one();
        }
    }

    /// If the system has no thread to give, the job waits for one of those that we have, or for the next try.
    fn spawn_worker(self: &Arc<Pool>) -> Option<Sender<Started>> {
        let (sender, jobs) = mpsc::channel();
        let (pool, own) = (self.clone(), sender.clone());
        let thread = thread::Builder::new().stack_size(STACK_BYTES).spawn(move || pool.work(&jobs, &own));
        static COMPLAINT: Once = Once::new();
        let complain = |error: &io::Error| {
            COMPLAINT
                .call_once(|| _ = writeln!(io::stderr(), "work waits, as no thread could start: {error}"));
        };
        thread.inspect_err(complain).ok().map(|_| sender)
    }

    fn work(self: &Arc<Pool>, jobs: &Receiver<Started>, own: &Sender<Started>) {
        for Started { id, mut job, cancel } in jobs {
            // The panic hook has logged a panic, and another try would end the same way.
            let is_done = panic::catch_unwind(AssertUnwindSafe(|| job.run(&cancel))).unwrap_or(true);
            let unfinished = (!is_done && !job.is_stopped()).then_some(job);
            let mut state = self.state.lock();
            state.queue.finish(id, unfinished, Instant::now());
            state.idle.push(own.clone());
            self.start_jobs(&mut state);
        }
    }

    /// Turns end and ranks rise with time alone, so while jobs wait, one thread looks again after each turn.
    fn spawn_clock(self: &Arc<Pool>) -> bool {
        let pool = self.clone();
        let tick = move || {
            loop {
                thread::sleep(TURN);
                let mut state = pool.state.lock();
                pool.start_jobs(&mut state);
                pool.is_congested.wait_while(&mut state, |state| !state.queue.has_waiting());
            }
        };
        thread::Builder::new().spawn(tick).is_ok()
    }
}
