//! The three calls, and the table of the jobs that are waiting.

use super::host::{Arrays, JsHost};
use super::protocol::{Answer, Reply};
use super::serve;
use crate::base::encoding::Encoded;
use crate::base::task::{Call, poll};
use std::cell::{Cell, RefCell};
use std::pin::Pin;
use std::rc::Rc;
use wasm_bindgen::prelude::*;

struct Running {
    host: Rc<JsHost>,
    work: Pin<Box<dyn Future<Output = ()>>>,
}

thread_local! {
    static JOBS: RefCell<Vec<Option<Running>>> = const { RefCell::new(Vec::new()) };
}

/// A panic throws an `Error`. That tells it from a lack of memory, which only traps.
#[wasm_bindgen(start)]
fn report_panics() {
    std::panic::set_hook(Box::new(|info| wasm_bindgen::throw_str(&info.to_string())));
}

/// What a release calls instead of making a panic's message: see `tools/wasm-tool/src/panics.rs`.
#[wasm_bindgen]
pub fn throw_panic() {
    wasm_bindgen::throw_str("a failed check, which a build with QUICK_BUILD=1 names")
}

/// Says which requests the module serves.
#[wasm_bindgen]
pub fn level() -> u32 {
    super::LEVEL
}

fn advance(mut running: Running) {
    if poll(running.work.as_mut()).is_pending() {
        let job = running.host.job.unwrap_or_default();
        JOBS.with_borrow_mut(|jobs| jobs[job] = Some(running));
    }
}

fn take(job: usize) -> Option<Running> {
    JOBS.with_borrow_mut(|jobs| jobs.get_mut(job)?.take())
}

/// Serves an encoded request until it is done or has to wait. Either way the host gets a [`Reply`]. No export
/// returns one, since Node 20 can crash when optimized code calls an export that returns an object.
#[wasm_bindgen]
pub fn start(arrays: Arrays, request: Vec<u8>, can_wait: bool) {
    let free_place = |jobs: &mut Vec<Option<Running>>| {
        jobs.iter().position(Option::is_none).unwrap_or_else(|| {
            jobs.push(None);
            jobs.len() - 1
        })
    };
    let job = can_wait.then(|| JOBS.with_borrow_mut(free_place));
    let host = Rc::new(JsHost { arrays, job, answer: Cell::default() });
    let shared = host.clone();
    let work = Box::pin(async move {
        let (call, mut reply) = (Call::new(&*shared), Reply::Done.to_bytes());
        if let Err(error) = serve(call.task(), &request, &mut reply).await {
            reply = Reply::Failed(error).to_bytes();
        }
        shared.arrays.take_reply(&reply);
    });
    advance(Running { host, work })
}

/// Goes on with a job, given an encoded [`Answer`] to what it waits for.
#[wasm_bindgen]
pub fn resume(job: usize, answer: &[u8]) {
    let running = take(job).expect("only a job that waits is resumed");
    running.host.answer.set(Some(Answer::from_bytes(answer)));
    advance(running)
}

/// Frees a job that waits.
#[wasm_bindgen]
pub fn cancel(job: usize) {
    take(job);
}
