//! The boundary to JavaScript: three calls, which carry the requests of one table. No rule lives here.

#[cfg(target_arch = "wasm32")]
mod allocator;
#[cfg(target_arch = "wasm32")]
mod host;
#[cfg(target_arch = "wasm32")]
mod jobs;
mod protocol;
mod reads;
#[cfg_attr(feature = "write", allow(dead_code, reason = "the other module serves these"))]
mod requests;
#[cfg(test)]
mod tests;
#[cfg(all(test, not(target_arch = "wasm32")))]
mod typescript;
#[cfg(feature = "write")]
mod write_requests;
