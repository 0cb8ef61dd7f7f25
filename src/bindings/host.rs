//! The JavaScript side of [`Host`].

use super::protocol::{Answer, Reply};
use crate::base::encoding::Encoded;
use crate::base::error::{Error, Result, error};
use crate::base::host::{Address, File, FileId, Host, Wait};
use std::cell::Cell;
use std::task::Poll;
use wasm_bindgen::prelude::*;

#[wasm_bindgen]
extern "C" {
    /// Its methods never throw, which would skip Rust's destructors. After one has failed, `failure` says why.
    #[wasm_bindgen(typescript_type = "import('../../js/engine/host.js').Host")]
    pub type Arrays;

    #[wasm_bindgen(method)]
    fn read(this: &Arrays, file: u32, offset: f64, into: &mut [u8]) -> bool;
    #[wasm_bindgen(method)]
    fn write(this: &Arrays, file: u32, offset: f64, bytes: &[u8]) -> bool;
    #[wasm_bindgen(method)]
    fn copy(this: &Arrays, file: u32, offset: f64, length: f64, to: u32, to_offset: f64) -> bool;
    #[wasm_bindgen(method, js_name = copyWords)]
    fn copy_words(
        this: &Arrays,
        file: u32,
        offset: f64,
        stride: u32,
        count: u32,
        to: u32,
        to_offset: f64,
    ) -> bool;
    /// Negative if it fails.
    #[wasm_bindgen(method)]
    fn create(this: &Arrays, length: f64) -> i32;
    #[wasm_bindgen(method, js_name = freeArrays)]
    fn free_arrays(this: &Arrays);
    #[wasm_bindgen(method, js_name = isResident)]
    fn is_resident(this: &Arrays, file: u32) -> bool;
    #[wasm_bindgen(method, getter, js_name = hasFiles)]
    fn has_files(this: &Arrays) -> bool;
    #[wasm_bindgen(method)]
    fn failure(this: &Arrays) -> Vec<u8>;
    /// Takes an encoded [`Reply`].
    #[wasm_bindgen(method, js_name = takeReply)]
    pub fn take_reply(this: &Arrays, reply: &[u8]);
}

pub struct JsHost {
    pub arrays: Arrays,
    /// `None` if the caller cannot wait.
    pub job: Option<usize>,
    pub answer: Cell<Option<Answer>>,
}

impl JsHost {
    fn check(&self, succeeded: bool) -> Result<()> {
        if succeeded { Ok(()) } else { Err(Error::from_bytes(&self.arrays.failure())) }
    }
}

impl Host for JsHost {
    fn read(&self, from: Address, into: &mut [u8]) -> Result<()> {
        self.check(self.arrays.read(from.file.0, from.offset as f64, into))
    }

    fn write(&self, to: Address, bytes: &[u8]) -> Result<()> {
        self.check(self.arrays.write(to.file.0, to.offset as f64, bytes))
    }

    fn copy(&self, from: Address, length: u64, to: Address) -> Result<()> {
        self.check(self.arrays.copy(
            from.file.0,
            from.offset as f64,
            length as f64,
            to.file.0,
            to.offset as f64,
        ))
    }

    fn copy_words(&self, from: Address, stride: u64, count: u64, to: Address) -> Result<()> {
        self.check(self.arrays.copy_words(
            from.file.0,
            from.offset as f64,
            stride as u32,
            count as u32,
            to.file.0,
            to.offset as f64,
        ))
    }

    fn create(&self, length: u64) -> Result<FileId> {
        let id = self.arrays.create(length as f64);
        self.check(id >= 0).map(|()| FileId(id as u32))
    }

    fn free_arrays(&self) {
        self.arrays.free_arrays();
    }

    fn is_resident(&self, file: FileId) -> bool {
        self.arrays.is_resident(file.0)
    }

    fn is_all_resident(&self) -> bool {
        self.job.is_none() || !self.arrays.has_files()
    }

    fn takes_turns(&self) -> bool {
        self.job.is_some()
    }

    fn poll(&self, wait: &mut Option<Wait>) -> Poll<Result<File>> {
        Poll::Ready(match (wait.take(), self.job, self.answer.take()) {
            (Some(wait), Some(job), _) => {
                self.arrays.take_reply(&Reply::Waiting { job, wait }.to_bytes());
                return Poll::Pending;
            }
            (_, _, Some(Answer::Ready)) => Ok(File::default()),
            (_, _, Some(Answer::Opened(file))) => Ok(file),
            (_, _, Some(Answer::Failed(error))) => Err(error),
            _ => Err(error!(Internal, "A call that cannot wait had to.")),
        })
    }
}
