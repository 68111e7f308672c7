//! Work of which only the latest matters.

use std::io::{self, Write};
use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::thread;

use parking_lot::Mutex;

use crate::ide::STACK_BYTES;

type Waiting = Arc<Mutex<Option<Box<dyn FnOnce() + Send>>>>;

/// Runs one job at a time. A job that is still waiting gives way to a newer one.
///
/// It has a thread of its own, from its first job until its last clone is dropped. So no other work holds it up, and
/// what its jobs allocate stays in one heap, where a pool would spread it over a growing number.
#[derive(Clone, Default)]
pub(super) struct Lane {
    waiting: Waiting,
    bell: Arc<Mutex<Option<SyncSender<()>>>>,
}

impl Lane {
    pub(super) fn submit(&self, job: impl FnOnce() + Send + 'static) {
        *self.waiting.lock() = Some(Box::new(job));
        let mut bell = self.bell.lock();
        if bell.is_none() {
            let (sender, rings) = mpsc::sync_channel(1);
            let waiting = self.waiting.clone();
            let thread = thread::Builder::new().stack_size(STACK_BYTES).spawn(move || work(&rings, &waiting));
            let failed = |error: &io::Error| {
                let _ = writeln!(
                    io::stderr(),
                    "diagnostics wait for the next edit, as no thread could start: {error}"
                );
            };
            *bell = thread.inspect_err(failed).ok().map(|_| sender);
        }
        // A ring that is not yet heard will do for this job too.
        let _ = bell.as_ref().map(|bell| bell.try_send(()));
    }
}

fn work(rings: &Receiver<()>, waiting: &Waiting) {
    for job in rings.iter().filter_map(|()| waiting.lock().take()) {
        // The panic hook has logged it, and the next job deserves its turn.
        let _ = panic::catch_unwind(AssertUnwindSafe(job));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_latest_waiting_job_runs_even_after_a_panic() {
        let lane = Lane::default();
        let (report, reports) = mpsc::channel();
        let (release, released) = mpsc::channel();
        let first = report.clone();
        lane.submit(move || {
            first.send(0).unwrap();
            released.recv().unwrap();
            panic!("a bug");
        });
        assert_eq!(reports.recv(), Ok(0));
        for number in 1..=3 {
            let report = report.clone();
            lane.submit(move || report.send(number).unwrap());
        }
        drop(report);
        release.send(()).unwrap();
        assert_eq!(reports.iter().collect::<Vec<_>>(), [3]);
    }
}
