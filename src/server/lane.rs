//! Work of which only the latest matters.

use std::panic::{self, AssertUnwindSafe};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

type Job = Box<dyn FnOnce() + Send>;

/// Runs one job at a time on the blocking pool. A job that is still waiting gives way to a newer one.
#[derive(Clone, Default)]
pub(super) struct Lane(Arc<Mutex<Queue>>);

#[derive(Default)]
struct Queue {
    is_running: bool,
    waiting: Option<Job>,
}

impl Lane {
    pub(super) fn submit(&self, job: impl FnOnce() + Send + 'static) {
        let mut queue = lock(&self.0);
        queue.waiting = Some(Box::new(job));
        if !std::mem::replace(&mut queue.is_running, true) {
            drop(queue);
            let lane = self.clone();
            tokio::task::spawn_blocking(move || lane.drain());
        }
    }

    fn drain(&self) {
        while let Some(job) = self.take() {
            // The panic hook has logged it, and the next job deserves its turn.
            let _ = panic::catch_unwind(AssertUnwindSafe(job));
        }
    }

    fn take(&self) -> Option<Job> {
        let mut queue = lock(&self.0);
        queue.is_running = queue.waiting.is_some();
        queue.waiting.take()
    }
}

/// A panic costs one request, so a lock outlives the panic of its holder.
pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;

    use super::*;

    #[tokio::test]
    async fn only_the_latest_waiting_job_runs_even_after_a_panic() {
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
