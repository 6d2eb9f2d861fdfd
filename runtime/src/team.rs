//! A persistent team of threads that all run one job.
//!
//! Member `n` always runs on the same thread, so a gang finds its data in that core's cache. Between jobs the threads
//! spin for a moment, which makes back-to-back launches cheap, and then sleep.
//!
//! A [`Crew`] does the runtime's own chores with such a team, on cores that the program's threads may be using too.

use std::sync::atomic::{AtomicPtr, AtomicU64, AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock, Once};
use std::thread::Thread;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::error::{self, Error, Result};

/// Private arrays of a gang live on its thread's stack.
const STACK: usize = 256 << 20;
const SPINS: u32 = 500;
const SLEEP_AFTER: Duration = Duration::from_millis(5);

/// A job gets the number of its member and the number of members.
type Job<'a> = &'a (dyn Fn(usize, usize) + Sync);

struct Round<'a> {
    job: Job<'a>,
    members: usize,
    running: AtomicUsize,
}

/// Where one thread finds its next round; on a cache line of its own.
#[repr(align(128))]
#[derive(Default)]
struct Mailbox(AtomicPtr<Round<'static>>);

struct Helpers {
    threads: Vec<(Thread, Arc<Mailbox>)>,
    /// The value of [`FORKS`] when they were spawned.
    forks: u64,
}

/// A child process has none of its parent's threads.
static FORKS: AtomicU64 = AtomicU64::new(0);

pub struct Team(Mutex<Helpers>);

impl Team {
    pub const fn new() -> Self {
        Self(Mutex::new(Helpers { threads: Vec::new(), forks: 0 }))
    }

    /// Runs `job` on `members` threads, the caller among them; on the caller alone if the team is busy.
    pub fn run(&self, members: usize, job: Job) -> Result {
        self.run_unless_excused(members, job, |_| false)
    }

    /// When the caller has done its part, `excuse` may take the round back from a member that has not started.
    fn run_unless_excused(&self, members: usize, job: Job, excuse: fn(&Mailbox) -> bool) -> Result {
        let Some(mut helpers) = (members > 1).then(|| self.0.try_lock()).flatten() else {
            job(0, 1);
            return Ok(());
        };
        helpers.grow(members - 1)?;
        let round = Round { job, members, running: AtomicUsize::new(members - 1) };
        for (thread, mailbox) in &helpers.threads[..members - 1] {
            mailbox.0.store(std::ptr::from_ref(&round).cast_mut().cast(), Ordering::Release);
            thread.unpark();
        }
        job(0, members);
        let excused = helpers.threads[..members - 1].iter().filter(|(_, mailbox)| excuse(mailbox)).count();
        let nap = || std::thread::sleep(Duration::from_micros(20));
        spin_until(|| round.running.load(Ordering::Acquire) == excused, nap);
        Ok(())
    }
}

/// Threads that take tasks from one list, so that none waits for a thread which has no core.
pub struct Crew(Team);

impl Crew {
    pub const fn new() -> Self {
        Self(Team::new())
    }

    /// Runs `job` on each task, in no order.
    pub fn each<T>(&self, tasks: impl ExactSizeIterator<Item = T> + Send, job: impl Fn(T) + Sync) {
        /// On 16 cores, 14 threads did a deep copy in four fifths of the time that 8 took.
        static THREADS: LazyLock<usize> = LazyLock::new(|| available_cores().min(14));
        let (members, tasks) = (tasks.len().min(*THREADS), Mutex::new(tasks));
        let work = |_, _| std::iter::from_fn(|| tasks.lock().next()).for_each(&job);
        if self.0.run_unless_excused(members, &work, |mailbox| !mailbox.take().is_null()).is_err() {
            work(0, 1);
        }
    }
}

impl Mailbox {
    fn take(&self) -> *const Round<'static> {
        self.0.swap(std::ptr::null_mut(), Ordering::Acquire)
    }
}

impl Helpers {
    fn grow(&mut self, count: usize) -> Result {
        static WATCH_FORKS: Once = Once::new();
        extern "C" fn forked() {
            FORKS.fetch_add(1, Ordering::Relaxed);
        }
        // SAFETY: the handler only counts.
        WATCH_FORKS.call_once(|| _ = unsafe { libc::pthread_atfork(None, None, Some(forked)) });
        let forks = FORKS.load(Ordering::Relaxed);
        if std::mem::replace(&mut self.forks, forks) != forks {
            self.threads.clear();
        }
        while self.threads.len() < count {
            let (member, mailbox) = (self.threads.len() + 1, Arc::new(Mailbox::default()));
            let theirs = mailbox.clone();
            let builder = std::thread::Builder::new().name(format!("accc-{member}")).stack_size(STACK);
            let handle = builder.spawn(move || serve(member, &theirs)).map_err(|cause| {
                Error::new(format!("cannot start thread {member}: {cause}")).help("lower ACC_NUM_CORES")
            })?;
            self.threads.push((handle.thread().clone(), mailbox));
        }
        Ok(())
    }
}

fn serve(member: usize, mailbox: &Mailbox) {
    loop {
        spin_until(|| !mailbox.0.load(Ordering::Relaxed).is_null(), std::thread::park);
        // SAFETY: whoever takes a round from a mailbox is waited for until it lowers `running`, the last that is touched here.
        let Some(round) = (unsafe { mailbox.take().as_ref() }) else { continue };
        error::boundary(|| {
            (round.job)(member, round.members);
            Ok(())
        });
        round.running.fetch_sub(1, Ordering::Release);
    }
}

fn spin_until(ready: impl Fn() -> bool, sleep: impl Fn()) {
    for _ in 0..SPINS {
        if ready() {
            return;
        }
        std::hint::spin_loop();
    }
    let start = Instant::now();
    while !ready() {
        if start.elapsed() < SLEEP_AFTER { std::thread::yield_now() } else { sleep() }
    }
}

/// The number of cores that this process may use.
pub fn available_cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_crew_does_each_task_once_however_late_its_members_come() {
        let (crew, sum) = (Crew::new(), AtomicUsize::new(0));
        for round in 1..=20_000 {
            crew.each(1..4usize, |task| _ = sum.fetch_add(task, Ordering::Relaxed));
            assert_eq!(sum.load(Ordering::Relaxed), 6 * round);
        }
    }
}
