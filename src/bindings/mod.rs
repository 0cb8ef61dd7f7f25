//! The boundary to JavaScript: three calls, which carry the requests of one table. No rule lives here.

#[cfg(target_arch = "wasm32")]
mod host;
#[cfg(target_arch = "wasm32")]
mod jobs;
mod protocol;
mod reads;
mod requests;
#[cfg(test)]
mod tests;
#[cfg(all(test, not(target_arch = "wasm32")))]
mod typescript;
