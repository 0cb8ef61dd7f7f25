//! Parses the usual TensorProto without a job, which would be most of the time of a small one.

use crate::base::encoding::Encoded;
use crate::formats::tensor_proto::Plain;
use std::cell::RefCell;
use wasm_bindgen::prelude::*;

thread_local! {
    static REPLY: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) };
}

/// Gives the address of an encoded `Option<Plain>`, which lasts until the next call.
#[wasm_bindgen]
pub fn parse_plain(head: &[u8], size: f64) -> *const u8 {
    REPLY.with_borrow_mut(|reply| {
        reply.clear();
        Plain::parse(head, size as u64).encode(reply);
        reply.as_ptr()
    })
}
