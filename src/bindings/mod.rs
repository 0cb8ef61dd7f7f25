//! The functions that `js/` calls. They convert arguments and forward; no rule lives here.
//!
//! Sizes and offsets cross as JavaScript numbers, which `js/` has checked to be whole.

mod host;
mod jobs;
mod listing;
mod shapes;
mod tensors;

use crate::base::error::Error;
use serde::Serialize;
use wasm_bindgen::prelude::*;

type Returned<T> = Result<T, JsValue>;

#[wasm_bindgen(start)]
fn start() {
    console_error_panic_hook::set_once();
}

/// An error is thrown as a plain object, which `js/engine/engine.ts` makes a `TensorError` of.
impl From<Error> for JsValue {
    fn from(error: Error) -> Self {
        to_js(&error)
    }
}

fn to_js(value: &impl Serialize) -> JsValue {
    serde_wasm_bindgen::to_value(value).unwrap_or_else(JsValue::from)
}

fn sizes(numbers: &[f64]) -> Vec<u64> {
    numbers.iter().map(|&number| number as u64).collect()
}
