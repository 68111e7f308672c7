//! Which job starts next, and which gives up its thread. Time is an argument here, and no thread is started.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::solve::Cancel;

pub(super) const MOST_THREADS: usize = 16;
/// A job of rank 1 or more starts only while fewer jobs than this run.
pub(super) const MOST_THREADS_FOR_SLOW_JOBS: usize = 8;

/// At most [`TURNS`] jobs start within one turn unless they end in it, so a burst of easy ones needs few threads.
pub(super) const TURN: Duration = Duration::from_millis(5);
pub(super) const TURNS: usize = 4;

/// The longest that a job of rank 0 takes. Each further rank allows four times as long.
const FIRST_RANK: Duration = Duration::from_millis(100);

/// Lets the owner of some work stop it for good, whether it waits or runs.
#[derive(Clone, Default)]
pub(in crate::server) struct Ticket {
    stopped: Cancel,
    /// The flag of each run so far. An eviction raises only that of its own.
    runs: Arc<Mutex<Vec<Cancel>>>,
}

impl Ticket {
    pub(in crate::server) fn stop(&self) {
        self.stopped.cancel();
        self.runs.lock().iter().for_each(Cancel::cancel);
    }

    fn begin_run(&self) -> Cancel {
        let mut runs = self.runs.lock();
        let run = if self.stopped.is_cancelled() { self.stopped.clone() } else { Cancel::default() };
        runs.push(run.clone());
        run
    }
}

/// Jobs of one lane never run at once. So a burst of edits to a large file takes one thread, and not all of them.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::server) struct Lane(u64);

impl Default for Lane {
    /// A lane that differs from every other.
    fn default() -> Lane {
        static COUNT: AtomicU64 = AtomicU64::new(0);
        Lane(COUNT.fetch_add(1, Ordering::Relaxed))
    }
}

pub(in crate::server) struct Job {
    work: Box<dyn FnMut(&Cancel) -> bool + Send>,
    ticket: Ticket,
    lane: Option<Lane>,
    rank: u32,
}

impl Job {
    /// `work` gives whether it is done. If it was cancelled before that, it is called again unless `ticket` is stopped.
    pub(in crate::server) fn new(ticket: &Ticket, work: impl FnMut(&Cancel) -> bool + Send + 'static) -> Job {
        Job { work: Box::new(work), ticket: ticket.clone(), lane: None, rank: 0 }
    }

    pub(in crate::server) fn in_lane(self, lane: Lane) -> Job {
        Job { lane: Some(lane), ..self }
    }

    /// For work that is expected to be slow, and that nobody is waiting for.
    pub(in crate::server) fn in_background(self) -> Job {
        Job { rank: 1, ..self }
    }

    pub(super) fn run(&mut self, cancel: &Cancel) -> bool {
        !cancel.is_cancelled() && (self.work)(cancel)
    }

    pub(super) fn is_stopped(&self) -> bool {
        self.ticket.stopped.is_cancelled()
    }
}

/// A job on its way to a thread.
pub(super) struct Started {
    pub(super) id: u64,
    pub(super) job: Job,
    pub(super) cancel: Cancel,
}

struct Running {
    id: u64,
    lane: Option<Lane>,
    first_rank: u32,
    since: Instant,
    cancel: Cancel,
    evicted_at: Option<Instant>,
}

impl Running {
    fn rank(&self, now: Instant) -> u32 {
        let spans = (now - self.since).as_millis() / FIRST_RANK.as_millis();
        spans.checked_ilog(4).map_or(0, |log| log + 1).max(self.first_rank)
    }

    /// One that ignores its eviction, as the parser does, counts again after a while, so that another is evicted.
    fn is_leaving(&self, now: Instant) -> bool {
        self.evicted_at.is_some_and(|at| now - at < 4 * TURN)
    }
}

/// The lowest rank comes first, and within a rank the newest job: that is the one which the user is looking at.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Position {
    rank: u32,
    id: Reverse<u64>,
}

#[derive(Default)]
pub(super) struct Queue {
    waiting: BTreeMap<Position, Job>,
    running: Vec<Running>,
    last_id: u64,
}

impl Queue {
    pub(super) fn push(&mut self, job: Job) {
        self.last_id += 1;
        self.waiting.insert(Position { rank: job.rank, id: Reverse(self.last_id) }, job);
    }

    pub(super) fn has_waiting(&self) -> bool {
        !self.waiting.is_empty()
    }

    pub(super) fn remove_stopped(&mut self) -> Vec<Job> {
        self.waiting.extract_if(.., |_, job| job.is_stopped()).map(|(_, job)| job).collect()
    }

    /// The job that may start now. If the first in line lacks only a thread, this evicts a slower job for it.
    pub(super) fn next(&mut self, now: Instant) -> Option<Position> {
        let is_free = |lane| self.running.iter().all(|other| other.lane != Some(lane));
        let (&position, _) = self.waiting.iter().find(|(_, job)| job.lane.is_none_or(is_free))?;
        let most = if position.rank == 0 { MOST_THREADS } else { MOST_THREADS_FOR_SLOW_JOBS };
        if self.running.len() < most {
            let in_their_turn = self.running.iter().filter(|job| now - job.since < TURN);
            return (in_their_turn.count() < TURNS).then_some(position);
        }
        if self.running.iter().filter(|job| !job.is_leaving(now)).count() >= most {
            let slower = self
                .running
                .iter_mut()
                .filter(|job| job.evicted_at.is_none() && job.rank(now) > position.rank);
            // Of equal ranks, the one that started last loses the least.
            let slowest = slower.max_by_key(|job| (job.rank(now), job.since))?;
            slowest.evicted_at = Some(now);
            slowest.cancel.cancel();
        }
        None
    }

    pub(super) fn start(&mut self, position: Position, now: Instant) -> Option<Started> {
        let job = self.waiting.remove(&position)?;
        let (id, cancel) = (position.id.0, job.ticket.begin_run());
        let (lane, first_rank) = (job.lane, job.rank);
        self.running.push(Running {
            id,
            lane,
            first_rank,
            since: now,
            cancel: cancel.clone(),
            evicted_at: None,
        });
        Some(Started { id, job, cancel })
    }

    /// Frees a job's place. An unfinished job waits again, with the rank that it has reached.
    pub(super) fn finish(&mut self, id: u64, unfinished: Option<Job>, now: Instant) {
        let ended = self.running.extract_if(.., |job| job.id == id).next();
        if let Some((ended, job)) = ended.zip(unfinished) {
            self.push(Job { rank: ended.rank(now), ..job });
        }
    }
}
