//! Threads, interruption and progress for one call into the core.
//!
//! rayon's global pool hangs in a forked child, so pools are owned here, and belong to the process
//! that made them. A call has its pool to itself: stopping one call never waits for another.

use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError, mpsc};
use std::time::{Duration, Instant};

use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::{Error, Result};

const POLL_EVERY: Duration = Duration::from_millis(50);
/// Handing a job to a pool takes about as long as this many simple steps...
const LEAST_HANDED_WORK: usize = 100_000;
/// ...and calling helpers to one as long as this many.
const LEAST_HELPED_WORK: usize = 40_000;
/// Going to sleep and being woken takes about this long, so a shorter wait is spent awake.
const WAKING: Duration = Duration::from_micros(60);

static IDLE_POOLS: Mutex<Vec<(u32, ThreadPool)>> = Mutex::new(Vec::new());

/// Told how many units of work are done; answers whether to stop.
pub type Poll<'a> = &'a (dyn Fn(usize) -> bool + Sync);

/// What the calling thread does while a job runs.
#[derive(Clone, Copy, PartialEq)]
pub enum Caller {
    /// It only polls, and the job runs in the pool, where it may use rayon as it likes.
    Waits,
    /// It runs the job, and the pool helps with each [`Context::map`], which must then be the job's
    /// only use of threads. That spares two of three wakings, which short jobs notice.
    Works,
}

/// The threads lent to one call. Make and drop it while no other thread can fork.
pub struct Workers {
    pool: Option<ThreadPool>,
    caller: Caller,
}

impl Workers {
    /// `work` is a rough count of steps. Where threads cannot be had, the job runs inline.
    pub fn new(threads: usize, work: usize, caller: Caller) -> Self {
        let (pooled, least_work) = match caller {
            Caller::Waits => (threads, LEAST_HANDED_WORK),
            Caller::Works => (threads.saturating_sub(1), LEAST_HELPED_WORK),
        };
        let is_shared = threads > 1 && work >= least_work;
        Self { pool: is_shared.then(|| Self::borrow_pool(pooled)).flatten(), caller }
    }

    fn borrow_pool(threads: usize) -> Option<ThreadPool> {
        let mut idle = IDLE_POOLS.lock().unwrap_or_else(PoisonError::into_inner);
        let process = std::process::id();
        let fits = |(owner, pool): &(u32, ThreadPool)| {
            *owner == process && pool.current_num_threads() == threads
        };
        match idle.iter().position(fits) {
            Some(at) => Some(idle.swap_remove(at).1),
            None => ThreadPoolBuilder::new().num_threads(threads).build().ok(),
        }
    }

    /// Runs `job`, calling `poll` on this thread about twenty times a second.
    pub fn run<T: Send>(
        &self,
        poll: Poll,
        job: impl FnOnce(&Context) -> Result<T> + Send,
    ) -> Result<T> {
        let (Some(pool), Caller::Waits) = (&self.pool, self.caller) else {
            let helpers = self.pool.as_ref();
            let threads = 1 + helpers.map_or(0, ThreadPool::current_num_threads);
            return job(&Context {
                threads,
                helpers,
                inline_poll: Some(poll),
                ..Context::serial()
            });
        };
        let context = &Context { threads: pool.current_num_threads(), ..Context::serial() };
        let (sender, receiver) = mpsc::channel();
        let outcome = pool.in_place_scope(|scope| {
            scope.spawn(move |_| drop(sender.send(job(context))));
            context.wait_for(&receiver, poll)
        });
        outcome.expect("a job that panics does so through its scope")
    }
}

impl Drop for Workers {
    fn drop(&mut self) {
        if let Some(pool) = self.pool.take() {
            let mut idle = IDLE_POOLS.lock().unwrap_or_else(PoisonError::into_inner);
            idle.push((std::process::id(), pool));
        }
    }
}

/// What a running job knows of its surroundings.
pub struct Context<'a> {
    threads: usize,
    /// See [`Caller::Works`].
    helpers: Option<&'a ThreadPool>,
    stopped: AtomicBool,
    done: AtomicUsize,
    /// Threads working through a [`Self::map`].
    mapping: AtomicUsize,
    /// A job that runs on the calling thread has no other to poll for it.
    inline_poll: Option<Poll<'a>>,
    started: Instant,
    polled_at_tick: AtomicU64,
}

impl Context<'_> {
    /// One thread, never interrupted.
    pub fn serial() -> Self {
        Self {
            threads: 1,
            helpers: None,
            stopped: AtomicBool::new(false),
            done: AtomicUsize::new(0),
            mapping: AtomicUsize::new(0),
            inline_poll: None,
            started: Instant::now(),
            polled_at_tick: AtomicU64::new(0),
        }
    }

    /// rayon may be called directly only when this is more than one, in a job whose caller
    /// [`Caller::Waits`]. Anywhere else it would reach the global pool.
    pub fn threads(&self) -> usize {
        self.threads
    }

    /// Whether dividing work further could keep another thread busy. It depends on timing, so no
    /// result may depend on it.
    pub fn has_spare_threads(&self) -> bool {
        self.threads > 1 && self.mapping.load(Relaxed) < self.threads
    }

    /// Fails once the user has asked to stop, or memory has run out. It may read the clock, so
    /// call it every few thousand steps, not every step.
    pub fn check(&self) -> Result<()> {
        crate::allocator::check()?;
        if let Some(poll) = self.inline_poll.filter(|_| rayon::current_thread_index().is_none()) {
            let tick = (self.started.elapsed().as_millis() / POLL_EVERY.as_millis()) as u64;
            if self.polled_at_tick.swap(tick, Relaxed) != tick {
                self.ask(poll);
            }
        }
        if self.stopped.load(Relaxed) { Err(Error::Interrupted) } else { Ok(()) }
    }

    /// Moves the progress bar on.
    pub fn advance(&self, units: usize) {
        self.done.fetch_add(units, Relaxed);
    }

    /// Applies `work` to each item, on all threads, and gives the results in order. Items are
    /// handed out one at a time, so at most one per thread is under way, with that thread's state.
    pub fn map_with<I: Send, S: Default, T: Send>(
        &self,
        items: impl IntoIterator<Item = I, IntoIter: Send>,
        work: impl Fn(&mut S, I) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let queue = Mutex::new(items.into_iter().enumerate());
        let next = || queue.lock().unwrap_or_else(PoisonError::into_inner).next();
        let drain = |_| -> Result<Vec<(usize, T)>> {
            let (mut state, mut results) = (S::default(), Vec::new());
            while let Some((at, item)) = next() {
                match self.check().and_then(|()| work(&mut state, item)) {
                    Ok(result) => results.push((at, result)),
                    Err(error) => {
                        while next().is_some() {}
                        return Err(error);
                    }
                }
            }
            Ok(results)
        };
        let counted = |thread| {
            self.mapping.fetch_add(1, Relaxed);
            let share = drain(thread);
            self.mapping.fetch_sub(1, Relaxed);
            share
        };
        let shares: Result<Vec<_>> = match (self.threads, self.helpers) {
            (1, _) => (0..1).map(drain).collect(),
            (_, Some(helpers)) => self.beside(helpers, counted).into_iter().collect(),
            (threads, None) => (0..threads).into_par_iter().with_max_len(1).map(counted).collect(),
        };
        let mut results: Vec<_> = shares?.into_iter().flatten().collect();
        results.sort_by_key(|(at, _)| *at);
        Ok(results.into_iter().map(|(_, result)| result).collect())
    }

    /// [`Self::map_with`] for work that keeps no state.
    pub fn map<I: Send, T: Send>(
        &self,
        items: impl IntoIterator<Item = I, IntoIter: Send>,
        work: impl Fn(I) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        self.map_with(items, |(): &mut (), item| work(item))
    }

    /// Runs `work` once on this thread and once for each of the helpers.
    fn beside<T: Send>(&self, helpers: &ThreadPool, work: impl Fn(usize) -> T + Sync) -> Vec<T> {
        let ((sender, receiver), poll) = (mpsc::channel(), self.inline_poll.unwrap_or(&|_| false));
        let (mut results, work) = (Vec::new(), &work);
        helpers.in_place_scope(|scope| {
            for (helper, sender) in (1..).zip(vec![sender; self.threads - 1]) {
                scope.spawn(move |_| drop(sender.send(work(helper))));
            }
            results.push(work(0));
            let finished = Instant::now();
            while results.len() < self.threads && finished.elapsed() < WAKING {
                results.extend(receiver.try_recv());
            }
            let missing = self.threads - results.len();
            results.extend((0..missing).map_while(|_| self.wait_for(&receiver, poll)));
        });
        results
    }

    /// Polls until a message comes. `None` if its sender panicked, which its scope then reports.
    fn wait_for<T>(&self, receiver: &mpsc::Receiver<T>, poll: Poll) -> Option<T> {
        loop {
            match receiver.recv_timeout(POLL_EVERY) {
                Err(mpsc::RecvTimeoutError::Timeout) => self.ask(poll),
                outcome => return outcome.ok(),
            }
        }
    }

    fn ask(&self, poll: Poll) {
        if !self.stopped.load(Relaxed) && poll(self.done.load(Relaxed)) {
            self.stopped.store(true, Relaxed);
        }
    }
}
