//! Calls on tensors that finish at once.

use super::host::JsHost;
use super::{Returned, sizes, to_js};
use crate::array::convert;
use crate::array::indices;
use crate::array::npy;
use crate::array::sparsify;
use crate::array::transpose::Transposition;
use crate::base::dims;
use crate::base::dtype::DType;
use crate::base::job::Job;
use crate::decode::weight::{Origin, Weight};
use crate::formats::onnx::quant::given::Given;
use crate::formats::onnx::tensor::encode;
use crate::formats::onnx::tensor::external;
use crate::formats::onnx::tensor::sparse;
use crate::formats::onnx::tensor::standalone::{Body, Declared};
use crate::formats::onnx::wire::open::{Scan, stand_in};
use crate::formats::onnx::wire::schema::Message;
use crate::model::pairing;
use crate::model::storage::{Storage, seal, unseal};
use wasm_bindgen::prelude::*;

/// The name, width, carrier and NumPy type of each dtype, in the order of their ids.
#[wasm_bindgen]
pub fn dtypes() -> JsValue {
    to_js(
        &DType::ALL
            .map(|dtype| (dtype.name(), dtype.bits() as u32, dtype.carrier(), npy::numpy_dtype(dtype)))
            .as_slice(),
    )
}

/// Parses the message of `size` bytes in slot 0, into its name and its [`Storage`].
#[wasm_bindgen]
pub fn parse(host: &JsHost, size: f64, is_sparse: bool) -> Returned<JsValue> {
    let kind = if is_sparse { Message::Sparse } else { Message::Tensor };
    let Declared { name, body, .. } = Declared::lone(Scan::new(kind, size as u64).run(host)?)?;
    let mut body = body.map_err(|error| error.in_tensor(&name))?;
    // The caller has the bytes, and borrows them.
    if let Body::Dense(dense) = &mut body {
        dense.tiny.take_if(|_| matches!(dense.place, crate::formats::onnx::tensor::header::Place::Inline(_)));
    }
    Ok(to_js(&(name, Storage::from(body))))
}

/// The weight of a tensor in slot 0. A negative `nnz` means that it is dense.
#[wasm_bindgen(js_name = storedWeight)]
pub fn stored_weight(dtype: i32, nnz: f64) -> Returned<Vec<u8>> {
    let origin = if nnz < 0.0 { Origin::Dense(0) } else { Origin::Sparse { slot: 0, nnz: nnz as u64 } };
    Ok(seal(&Weight::plain(DType::from_id(dtype)?, origin)).into_vec())
}

/// `zero_dtype` is 0 without zero points.
#[wasm_bindgen(js_name = givenWeight)]
pub fn given_weight(
    dtype: i32,
    shape: &[f64],
    scales: f64,
    zero_dtype: i32,
    zeros: f64,
    axis: Option<f64>,
    block_size: f64,
) -> Returned<Vec<u8>> {
    let zeros = DType::from_id(zero_dtype).ok().map(|dtype| (dtype, zeros as u64));
    let given = Given {
        scales: scales as u64,
        zeros,
        axis: axis.map(|axis| axis as i64),
        block_size: block_size as u64,
    };
    Ok(seal(&given.weight(DType::from_id(dtype)?, &sizes(shape))?).into_vec())
}

#[wasm_bindgen(js_name = requireReal)]
pub fn require_real(dtype: i32) -> Returned<()> {
    Ok(DType::from_id(dtype)?.require_real()?)
}

#[wasm_bindgen(js_name = checkRank)]
pub fn check_rank(rank: usize) -> Returned<()> {
    Ok(dims::check_rank(rank)?)
}

/// Checks that `found` is the number of bytes, or else of array entries, that the shape needs.
#[wasm_bindgen(js_name = checkLength)]
pub fn check_length(dtype: i32, shape: &[f64], found: f64, in_bytes: bool) -> Returned<()> {
    Ok(dims::check_length(DType::from_id(dtype)?, &sizes(shape), found as u64, in_bytes)?)
}

#[wasm_bindgen]
pub fn convert(host: &JsHost, from: i32, to: i32, count: f64) -> Returned<Option<f64>> {
    Ok(convert::convert(DType::from_id(from)?, DType::from_id(to)?, count as u64, host)?
        .map(|index| index as f64))
}

#[wasm_bindgen(js_name = moveChannels)]
pub fn move_channels(host: &JsHost, shape: &[f64], rank: usize, width: u32, to_last: bool) -> Returned<()> {
    Ok(Transposition::of_channels(&sizes(shape), rank, to_last)?.run(width.into(), host)?)
}

#[wasm_bindgen]
pub fn sparsify(host: &JsHost, dtype: i32, count: f64) -> Returned<f64> {
    Ok(sparsify::sparsify(DType::from_id(dtype)?, count as u64, host)? as f64)
}

#[wasm_bindgen(js_name = checkSparseParts)]
pub fn check_sparse_parts(shape: &[f64], values: &[f64], dtype: i32, indices: &[f64]) -> Returned<()> {
    Ok(sparse::check_parts(&sizes(shape), &sizes(values), Some((DType::from_id(dtype)?, &sizes(indices))))?)
}

#[wasm_bindgen]
pub fn coordinates(host: &JsHost, shape: &[f64], nnz: f64) -> Returned<()> {
    Ok(indices::coordinates(&sizes(shape), nnz as u64, host)?)
}

#[wasm_bindgen(js_name = tensorHead)]
pub fn tensor_head(name: &str, dtype: i32, shape: &[f64]) -> Returned<Vec<u8>> {
    Ok(encode::tensor_head(name, DType::from_id(dtype)?, &sizes(shape)))
}

#[wasm_bindgen(js_name = stringFields)]
pub fn string_fields(host: &JsHost, count: f64) -> Returned<f64> {
    Ok(encode::string_fields(count as u64, host)? as f64)
}

#[wasm_bindgen(js_name = sparseFrame)]
pub fn sparse_frame(shape: &[f64], values_length: f64, indices_length: f64) -> js_sys::Array {
    let frame = encode::sparse_frame(&sizes(shape), values_length as u64, indices_length as u64);
    frame.iter().map(|piece| js_sys::Uint8Array::from(&piece[..])).collect()
}

#[wasm_bindgen(js_name = lengthPrefix)]
pub fn length_prefix(length: f64) -> Vec<u8> {
    encode::length_prefix(0, length as u64)
}

/// A record's length and that length's own size, or nothing if `head` is too short to tell.
#[wasm_bindgen(js_name = readLengthPrefix)]
pub fn read_length_prefix(head: &[u8]) -> Returned<Vec<f64>> {
    Ok(encode::read_length_prefix(head)?
        .map_or(Vec::new(), |(length, size)| vec![length as f64, size as f64]))
}

#[wasm_bindgen(js_name = npyHeader)]
pub fn npy_header(dtype: i32, shape: &[f64], characters: u32) -> Returned<Vec<u8>> {
    Ok(npy::header(DType::from_id(dtype)?, &sizes(shape), characters))
}

#[wasm_bindgen(js_name = normalizeLocation)]
pub fn normalize_location(location: &str) -> Option<String> {
    external::normalize(location.as_bytes()).ok()
}

/// Throws if a side file that starts with `head` is not the file itself.
#[wasm_bindgen(js_name = refuseStandIn)]
pub fn refuse_stand_in(head: &[u8], is_served_as_page: bool) -> Returned<()> {
    stand_in(head, is_served_as_page).map_or(Ok(()), |error| Err(error.into()))
}

#[wasm_bindgen]
pub fn pair(reference: &[u8], candidate: &[u8]) -> Returned<JsValue> {
    Ok(to_js(&pairing::pair(&unseal(reference)?, &unseal(candidate)?)))
}
