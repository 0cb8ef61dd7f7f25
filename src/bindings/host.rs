//! The JavaScript side of [`Host`].

use crate::base::error::{Result, ensure};
use crate::base::job::{Host, Slot};
use wasm_bindgen::prelude::*;

#[wasm_bindgen]
extern "C" {
    /// Its methods return false instead of throwing, which would skip Rust's destructors.
    #[wasm_bindgen(typescript_type = "import('../../js/engine/host.js').Host")]
    pub type JsHost;

    #[wasm_bindgen(method, js_name = read)]
    fn js_read(this: &JsHost, slot: u32, offset: f64, into: &mut [u8]) -> bool;
    #[wasm_bindgen(method, js_name = write)]
    fn js_write(this: &JsHost, output: u32, offset: f64, bytes: &[u8]) -> bool;
    #[wasm_bindgen(method, js_name = copy)]
    fn js_copy(this: &JsHost, slot: u32, offset: f64, length: f64, output_offset: f64) -> bool;
    #[wasm_bindgen(method, js_name = copyWords)]
    fn js_copy_words(
        this: &JsHost,
        slot: u32,
        offset: f64,
        stride: u32,
        count: u32,
        output_offset: f64,
    ) -> bool;
}

fn check(succeeded: bool) -> Result<()> {
    ensure!(succeeded, InvalidArgument, "The bytes or the out array were detached or shrunk while in use.");
    Ok(())
}

impl Host for JsHost {
    fn read(&self, slot: Slot, offset: u64, into: &mut [u8]) -> Result<()> {
        check(self.js_read(slot, offset as f64, into))
    }

    fn write(&self, output: u32, offset: u64, bytes: &[u8]) -> Result<()> {
        check(self.js_write(output, offset as f64, bytes))
    }

    fn copy(&self, slot: Slot, offset: u64, length: u64, output_offset: u64) -> Result<()> {
        check(self.js_copy(slot, offset as f64, length as f64, output_offset as f64))
    }

    fn copy_words(&self, slot: Slot, offset: u64, stride: u64, count: u64, output_offset: u64) -> Result<()> {
        check(self.js_copy_words(slot, offset as f64, stride as u32, count as u32, output_offset as f64))
    }
}
