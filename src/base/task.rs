//! Runs jobs one after another, as ordinary `async` code.
//!
//! There is no executor. A task is suspended only while its host fetches something or gives other work a
//! turn, and the host polls it again when that is over.

use super::error::Result;
use super::host::{Address, File, FileRange, Host, Wait};
use super::job::{Job, Needs};
use std::cell::RefCell;
use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::task::{Context, Poll, Waker};

/// A longer copy goes straight to its target, in steps of the second length.
const SHORT_COPY_BYTES: u64 = 1 << 20;
const COPY_STEP_BYTES: u64 = 16 << 20;

/// One call on a host.
pub struct Call<'a> {
    host: &'a dyn Host,
    expected: RefCell<Vec<FileRange>>,
}

impl<'a> Call<'a> {
    pub fn new(host: &'a dyn Host) -> Self {
        Self { host, expected: RefCell::default() }
    }

    pub fn task(&self) -> Task<'_> {
        Task { call: self, from: 0.0, to: 1.0 }
    }
}

/// A call, or the part of it that takes its progress from `from` to `to`.
#[derive(Clone, Copy)]
pub struct Task<'a> {
    call: &'a Call<'a>,
    from: f32,
    to: f32,
}

impl<'a> Task<'a> {
    pub fn host(self) -> &'a dyn Host {
        self.call.host
    }

    pub fn part(self, from: f32, to: f32) -> Self {
        let width = self.to - self.from;
        Self { from: self.from + from * width, to: self.from + to * width, ..self }
    }

    /// The next `size` of `total` units of work, of which `done` are done.
    pub fn next_part(self, done: &mut u64, size: u64, total: u64) -> Self {
        let from = std::mem::replace(done, done.saturating_add(size));
        self.part(from as f32 / total as f32, *done as f32 / total as f32)
    }

    /// Says that a range will be read, after those that were expected before it.
    pub fn expect(self, range: FileRange) {
        if range.length() > 0 && !self.host().is_resident(range.file) {
            self.call.expected.borrow_mut().push(range);
        }
    }

    pub async fn wait(self, wait: Wait) -> Result<File> {
        let mut wait = Some(wait);
        poll_fn(|_| self.host().poll(&mut wait)).await
    }

    /// Makes what `needs` lists readable, until the next fetch.
    pub async fn fetch(self, needs: Needs) -> Result<()> {
        if self.host().takes_turns() {
            let (ranges, expected) = (needs.ranges(), self.call.expected.take());
            self.wait(Wait::Fetch { ranges, expected, guesses: needs.guesses, done: self.from.into() })
                .await?;
        }
        Ok(())
    }

    /// Reports progress and lets the caller abort, between stretches of work that read nothing.
    pub async fn pause(self) -> Result<()> {
        self.fetch(Needs::default()).await
    }

    /// The bytes of a short range.
    pub async fn read(self, range: FileRange) -> Result<Vec<u8>> {
        self.fetch(Needs::of(range)).await?;
        self.host().bytes(range)
    }

    pub async fn copy(self, range: FileRange, to: Address) -> Result<()> {
        let (host, total, mut done) = (self.host(), range.length(), 0);
        while done < total {
            let piece = range.address().plus(done).range(COPY_STEP_BYTES.min(total - done));
            let (to, task) = (to.plus(done), self.next_part(&mut done, piece.length(), total));
            if total <= SHORT_COPY_BYTES || host.is_resident(range.file) {
                task.fetch(Needs::of(piece)).await?;
                host.copy(piece.address(), piece.length(), to)?;
            } else {
                task.wait(Wait::Copy { range: piece, to, done: task.from.into() }).await?;
            }
        }
        Ok(())
    }

    /// The same bytes where they can be read at any time. Those in memory are borrowed.
    pub async fn hold(self, range: FileRange) -> Result<FileRange> {
        if self.host().is_resident(range.file) {
            return Ok(range);
        }
        let to = self.host().create(range.length())?.at(0);
        self.copy(range, to).await.map(|()| to.range(range.length()))
    }

    pub async fn run(self, job: &mut dyn Job) -> Result<()> {
        let mut done = 0.0;
        loop {
            let mut needs = Needs::default();
            if !self.host().is_all_resident() {
                job.plan(&mut needs);
            }
            self.part(done, 1.0).fetch(needs).await?;
            let progress = job.step(self.host())?;
            if progress.is_finished() {
                return Ok(());
            }
            done = progress.done as f32 / progress.total as f32;
        }
    }
}

pub fn poll<T>(work: Pin<&mut (impl Future<Output = T> + ?Sized)>) -> Poll<T> {
    work.poll(&mut Context::from_waker(Waker::noop()))
}

/// Does work on a host that never keeps it waiting.
pub fn block_on<T>(host: &dyn Host, work: impl AsyncFnOnce(Task) -> T) -> T {
    let call = Call::new(host);
    match poll(pin!(work(call.task()))) {
        Poll::Ready(result) => result,
        Poll::Pending => unreachable!(),
    }
}
