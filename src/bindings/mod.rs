//! The boundary to JavaScript: three calls, which carry the requests of four tables, and one shortcut. No rule
//! lives here.

#[cfg(target_arch = "wasm32")]
mod allocator;
#[cfg(target_arch = "wasm32")]
mod host;
#[cfg(target_arch = "wasm32")]
mod jobs;
#[cfg(target_arch = "wasm32")]
mod plain;
mod protocol;
mod reads;
#[cfg(feature = "models")]
mod requests;
#[cfg(feature = "run")]
mod run_requests;
mod tensor_requests;
#[cfg(test)]
mod tests;
#[cfg(all(test, feature = "models", not(target_arch = "wasm32")))]
mod typescript;
#[cfg(feature = "write")]
mod write_requests;

use crate::base::encoding::Encoded;
use crate::base::task::Task;

/// Which of the package's three modules this build is.
const LEVEL: u32 = cfg!(feature = "models") as u32 + cfg!(feature = "run") as u32;

/// A request starts with the number of its table.
fn serve<'a>(task: Task<'a>, mut request: &'a [u8], out: &'a mut Vec<u8>) -> protocol::Serving<'a> {
    match u32::decode(&mut request) {
        tensor_requests::TABLE => tensor_requests::serve(task, request, out),
        #[cfg(feature = "models")]
        requests::TABLE => requests::serve(task, request, out),
        #[cfg(feature = "write")]
        write_requests::TABLE => write_requests::serve(task, request, out),
        #[cfg(feature = "run")]
        run_requests::TABLE => run_requests::serve(task, request, out),
        _ => unreachable!(),
    }
}
