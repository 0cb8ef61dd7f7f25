//! Shapes and tensor types. A shape crosses as an array of dims, or as nothing for an unknown rank.

use super::{Returned, sizes, to_js};
use crate::base::dtype::DType;
use crate::formats::onnx::shape::check::{Checker, Feed};
use crate::formats::onnx::shape::wire::TensorType;
use crate::formats::onnx::shape::{Dim, Shape};
use wasm_bindgen::prelude::*;

/// Read by hand: serde's deserializer would bring float formatting along, a tenth of the module.
fn shape_of(dims: JsValue) -> Shape {
    let dim_of = |dim: JsValue| {
        let field = |name: &str| js_sys::Reflect::get(&dim, &name.into()).unwrap_or_default();
        Dim {
            size: field("size").as_f64(),
            name: field("name").as_string(),
            denotation: field("denotation").as_string(),
        }
    };
    Shape(dims.is_object().then(|| dims.unchecked_into::<js_sys::Array>().iter().map(dim_of).collect()))
}

#[wasm_bindgen(js_name = decodeShape)]
pub fn decode_shape(bytes: &[u8], is_tensorflow: bool) -> Returned<JsValue> {
    Ok(to_js(&if is_tensorflow { Shape::decode_tensorflow(bytes) } else { Shape::decode_onnx(bytes) }?))
}

#[wasm_bindgen(js_name = encodeShape)]
pub fn encode_shape(shape: JsValue, is_tensorflow: bool) -> Returned<Vec<u8>> {
    let shape = shape_of(shape);
    Ok(if is_tensorflow { shape.encode_tensorflow() } else { shape.encode_onnx()? })
}

#[wasm_bindgen(js_name = mergeShapes)]
pub fn merge_shapes(shape: JsValue, other: JsValue) -> Returned<JsValue> {
    Ok(to_js(&shape_of(shape).merge(&shape_of(other))?))
}

#[wasm_bindgen(js_name = broadcastShapes)]
pub fn broadcast_shapes(shape: JsValue, other: JsValue) -> Returned<JsValue> {
    Ok(to_js(&shape_of(shape).broadcast(&shape_of(other))?))
}

#[wasm_bindgen(js_name = shapeText)]
pub fn shape_text(shape: JsValue) -> String {
    shape_of(shape).to_string()
}

#[wasm_bindgen(js_name = decodeType)]
pub fn decode_type(bytes: &[u8]) -> Returned<JsValue> {
    Ok(to_js(&TensorType::decode(bytes)?))
}

#[wasm_bindgen(js_name = encodeType)]
pub fn encode_type(dtype: i32, shape: JsValue) -> Returned<Vec<u8>> {
    Ok(TensorType { dtype: DType::from_id(dtype)?, shape: shape_of(shape) }.encode())
}

/// Each check is a name, how to speak of it, the expected dtype and shape, and those that came.
#[wasm_bindgen(js_name = checkFeeds)]
pub fn check_feeds(checks: js_sys::Array) -> Returned<JsValue> {
    let mut checker = Checker::default();
    for check in checks {
        let check: js_sys::Array = check.unchecked_into();
        let text = |index| check.get(index).as_string().unwrap_or_default();
        let dtype = DType::from_id(check.get(2).as_f64().unwrap_or_default() as i32)?;
        let feed = Feed { dtype: text(4), shape: sizes(&js_sys::Float64Array::new(&check.get(5)).to_vec()) };
        checker.check(&text(0), &text(1), &TensorType { dtype, shape: shape_of(check.get(3)) }, &feed);
    }
    Ok(to_js(&checker.problems))
}
