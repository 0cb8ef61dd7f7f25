//! JSON, parsed by the host in WebAssembly, where a parser of our own would only add to the download.

use crate::base::error::{Result, ensure, error};
use crate::base::limits::{MAX_JSON_BYTES, MAX_JSON_VALUES, MAX_NESTING};

pub enum Json {
    Number(f64),
    Text(String),
    List(Vec<Json>),
    /// In the order of the text, except that JavaScript puts keys like "7" first.
    Object(Vec<(String, Json)>),
    Other,
}

pub fn check_length(length: u64) -> Result<()> {
    ensure!(
        length <= MAX_JSON_BYTES,
        TooLarge,
        "Its JSON of {length} bytes exceeds the limit of {MAX_JSON_BYTES}."
    );
    Ok(())
}

/// Counts the members of all objects. Refuses text that would take a parser too much memory or stack.
fn survey(bytes: &[u8]) -> Result<usize> {
    let (mut members, mut values, mut depth, mut is_quoted, mut is_escaped) = (0, 0, 0usize, false, false);
    for &byte in bytes {
        match byte {
            _ if is_escaped => is_escaped = false,
            b'"' => is_quoted = !is_quoted,
            _ if is_quoted => is_escaped = byte == b'\\',
            b':' => members += 1,
            b',' => values += 1,
            b'{' | b'[' => (depth, values) = (depth + 1, values + 1),
            b'}' | b']' => depth = depth.saturating_sub(1),
            _ => {}
        }
        ensure!(
            depth <= MAX_NESTING,
            Malformed,
            "Its JSON is nested deeper than the limit of {MAX_NESTING}."
        );
    }
    ensure!(values <= MAX_JSON_VALUES, TooLarge, "Its JSON exceeds the limit of {MAX_JSON_VALUES} values.");
    Ok(members)
}

impl Json {
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let members = survey(bytes)?;
        let json = str::from_utf8(bytes).ok().and_then(parse);
        let json = json.ok_or_else(|| error!(Malformed, "Its JSON cannot be parsed. Get the file again."))?;
        // A parser keeps only the last of two equal keys.
        ensure!(json.count_members() == members, Malformed, "Its JSON has the same key twice in one object.");
        Ok(json)
    }

    fn count_members(&self) -> usize {
        let values = self.members().iter().map(|(_, value)| 1 + value.count_members());
        values.chain(self.items().into_iter().flatten().map(Self::count_members)).sum()
    }

    /// None unless it is an object.
    pub fn members(&self) -> &[(String, Json)] {
        if let Self::Object(members) = self { members } else { &[] }
    }

    pub fn get(&self, key: &str) -> &Json {
        self.members().iter().find(|member| member.0 == key).map_or(&Self::Other, |member| &member.1)
    }

    pub fn items(&self) -> Option<&[Json]> {
        if let Self::List(items) = self { Some(items) } else { None }
    }

    pub fn text(&self) -> Option<&str> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }

    /// A whole number below 2^53. A larger one may have been rounded.
    pub fn size(&self) -> Option<u64> {
        let Self::Number(number) = *self else { return None };
        Some(number as u64).filter(|&size| size as f64 == number && size < 1 << 53)
    }

    pub fn sizes(&self) -> Option<Vec<u64>> {
        self.items()?.iter().map(Self::size).collect()
    }
}

#[cfg(target_arch = "wasm32")]
fn parse(text: &str) -> Option<Json> {
    use js_sys::{Array, Object};
    use wasm_bindgen::{JsCast, JsValue};

    fn convert(value: JsValue) -> Json {
        if !value.is_object() {
            return value
                .as_f64()
                .map(Json::Number)
                .or_else(|| value.as_string().map(Json::Text))
                .unwrap_or(Json::Other);
        }
        if Array::is_array(&value) {
            return Json::List(value.unchecked_ref::<Array>().iter().map(convert).collect());
        }
        let member = |pair: JsValue| {
            let pair: Array = pair.unchecked_into();
            (pair.get(0).as_string().unwrap_or_default(), convert(pair.get(1)))
        };
        Json::Object(Object::entries(value.unchecked_ref::<Object>()).iter().map(member).collect())
    }
    js_sys::JSON::parse(text).ok().map(convert)
}

#[cfg(not(target_arch = "wasm32"))]
fn parse(text: &str) -> Option<Json> {
    use serde_json::Value;

    fn convert(value: Value) -> Json {
        match value {
            Value::Number(number) => number.as_f64().map_or(Json::Other, Json::Number),
            Value::String(text) => Json::Text(text),
            Value::Array(items) => Json::List(items.into_iter().map(convert).collect()),
            Value::Object(members) => {
                Json::Object(members.into_iter().map(|(key, value)| (key, convert(value))).collect())
            }
            _ => Json::Other,
        }
    }
    serde_json::from_str(text).ok().map(convert)
}
