use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use futures::FutureExt;

use super::queue::{MOST_THREADS, MOST_THREADS_FOR_SLOW_JOBS, TURNS};
use super::*;

const PATIENCE: Duration = Duration::from_secs(60);

fn job() -> Job {
    Job::new(&Ticket::default(), |_| true)
}

/// A queue under a clock that the test moves.
struct Simulation {
    queue: Queue,
    now: Instant,
}

impl Simulation {
    fn with(jobs: impl IntoIterator<Item = Job>) -> Simulation {
        let mut queue = Queue::default();
        jobs.into_iter().for_each(|job| queue.push(job));
        Simulation { queue, now: Instant::now() }
    }

    /// The jobs that start within so many turns.
    fn run(&mut self, turns: usize) -> Vec<Started> {
        let mut started = Vec::new();
        for _ in 0..turns {
            self.now += TURN;
            while let Some(position) = self.queue.next(self.now) {
                started.extend(self.queue.start(position, self.now));
            }
        }
        started
    }
}

#[test]
fn the_newest_jobs_start_first_and_a_few_in_each_turn() {
    let mut simulation = Simulation::with((0..100).map(|_| job()));
    assert_eq!(simulation.run(1).iter().map(|job| job.id).collect::<Vec<_>>(), [100, 99, 98, 97]);
    assert_eq!(simulation.run(10).len(), MOST_THREADS - TURNS);
}

#[test]
fn slow_jobs_leave_threads_free_and_do_not_evict_their_equals() {
    let mut simulation = Simulation::with((0..100).map(|_| job().in_background()));
    let slow = simulation.run(70);
    assert_eq!(slow.len(), MOST_THREADS_FOR_SLOW_JOBS);
    assert!(slow.iter().all(|job| !job.cancel.is_cancelled()));
    simulation.queue.push(job());
    assert_eq!(simulation.run(1).len(), 1);
}

#[test]
fn a_new_job_evicts_one_slow_job_which_then_waits_for_room() {
    let mut simulation = Simulation::with((0..MOST_THREADS).map(|_| job()));
    let mut hard = simulation.run(400);
    simulation.queue.push(job());
    assert!(simulation.run(2).is_empty());
    let mut evicted: Vec<_> = hard.extract_if(.., |job| job.cancel.is_cancelled()).collect();
    assert_eq!(evicted.len(), 1);
    let Started { id, job, .. } = evicted.remove(0);
    simulation.queue.finish(id, Some(job), simulation.now);
    let cheap = simulation.run(10);
    assert_eq!(cheap.iter().map(|job| job.id).collect::<Vec<_>>(), [MOST_THREADS as u64 + 1]);
    for ended in hard.iter().chain(&cheap).skip(MOST_THREADS_FOR_SLOW_JOBS - 1) {
        assert!(simulation.run(1).is_empty());
        simulation.queue.finish(ended.id, None, simulation.now);
    }
    assert!(matches!(&simulation.run(1)[..], [again] if !again.cancel.is_cancelled()));
}

#[test]
fn a_lane_runs_one_job_at_a_time_and_a_stopped_job_never() {
    let (lane, ticket) = (Lane::default(), Ticket::default());
    let mut simulation =
        Simulation::with([job().in_lane(lane), Job::new(&ticket, |_| true), job().in_lane(lane)]);
    ticket.stop();
    assert_eq!(simulation.queue.remove_stopped().len(), 1);
    let first = simulation.run(5);
    assert_eq!(first.len(), 1);
    simulation.queue.finish(first[0].id, None, simulation.now);
    assert_eq!(simulation.run(1).len(), 1);
}

#[test]
fn a_cheap_job_passes_endless_ones_and_all_of_them_end() {
    let (pool, may_end) = (Arc::new(Pool::default()), Arc::new(AtomicBool::new(false)));
    let (begin, begun) = mpsc::channel();
    let (end, ended) = mpsc::channel();
    for _ in 0..2 * MOST_THREADS {
        let (mut begin, end, may_end) = (Some(begin.clone()), end.clone(), may_end.clone());
        pool.submit(Job::new(&Ticket::default(), move |cancel| {
            begin.take().inspect(|begin| begin.send(()).unwrap());
            while !may_end.load(Ordering::Relaxed) {
                if cancel.is_cancelled() {
                    return false;
                }
                thread::sleep(TURN);
            }
            end.send(()).is_ok()
        }));
    }
    (0..2 * MOST_THREADS).for_each(|_| begun.recv_timeout(PATIENCE).unwrap());
    pool.submit(Job::new(&Ticket::default(), move |_| !may_end.swap(true, Ordering::Relaxed)));
    (0..2 * MOST_THREADS).for_each(|_| ended.recv_timeout(PATIENCE).unwrap());
    assert!(pool.state.lock().idle.len() <= MOST_THREADS);
}

#[tokio::test]
async fn dropping_a_request_stops_its_work() {
    let (report, reports) = mpsc::channel();
    let mut work = Box::pin(off_thread(move |cancel| {
        report.send("begun").unwrap();
        while !cancel.is_cancelled() {
            thread::yield_now();
        }
        report.send("stopped").unwrap();
    }));
    assert!((&mut work).now_or_never().is_none());
    assert_eq!(reports.recv_timeout(PATIENCE), Ok("begun"));
    drop(work);
    assert_eq!(reports.iter().collect::<Vec<_>>(), ["stopped"]);
}

#[tokio::test]
async fn a_panic_in_analysis_is_an_internal_error() {
    assert_eq!(off_thread::<()>(|_| panic!("a bug")).await, Err(Error::internal_error()));
}
