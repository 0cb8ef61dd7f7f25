//! The Rust API, on models that are written here byte by byte.

use onnx_tensors::{Code, MatchedBy, Model, Warning};
use std::io;

/// A length-delimited field of fewer than 128 bytes.
fn field(number: u8, parts: &[&[u8]]) -> Vec<u8> {
    let body = parts.concat();
    [&[number << 3 | 2, u8::try_from(body.len()).unwrap()], &body[..]].concat()
}

fn floats(values: &[f32]) -> Vec<u8> {
    field(9, &[&values.iter().flat_map(|value| value.to_le_bytes()).collect::<Vec<_>>()])
}

/// An initializer. `head` holds its dims and its dtype.
fn tensor(name: &str, head: &[u8], data: &[u8]) -> Vec<u8> {
    field(5, &[head, &field(8, &[name.as_bytes()]), data])
}

fn model(graph: &[&[u8]]) -> Vec<u8> {
    [&[8, 10], &field(7, graph)[..]].concat()
}

/// `w` is int8 [2, -4, 6], with a scale of 0.5.
fn quantized() -> Vec<u8> {
    let node = field(
        1,
        &[&field(1, &[b"w"]), &field(1, &[b"s"]), &field(2, &[b"y"]), &field(4, &[b"DequantizeLinear"])],
    );
    model(&[
        &node,
        &tensor("w", &[8, 3, 16, 3], &field(9, &[&[2, 252, 6]])),
        &tensor("s", &[16, 1], &floats(&[0.5])),
    ])
}

#[test]
fn gives_real_values_and_their_statistics() {
    let model = Model::open(quantized()).unwrap();
    assert_eq!(model.tensors()[0].name, "w");
    assert_eq!(model.read_f32(0).unwrap(), [1.0, -2.0, 3.0]);
    let stats = model.stats(0).unwrap();
    assert_eq!(
        (stats.min, stats.min_index, stats.max, stats.max_index),
        (Some(-2.0), Some(1), Some(3.0), Some(2))
    );
    assert_eq!(model.stats(2).unwrap_err().code, Code::NotFound);
}

#[test]
fn threads_can_share_a_file() {
    let path = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join("shared.onnx");
    std::fs::write(&path, quantized()).unwrap();
    let file = std::fs::File::open(path).unwrap();
    let read = || (0..2000).all(|_| Model::open(&file).unwrap().read_f32(0).unwrap() == [1.0, -2.0, 3.0]);
    std::thread::scope(|scope| {
        let other = scope.spawn(read);
        assert!(read() && other.join().unwrap());
    });
}

#[test]
fn validates_and_compares() {
    let bytes = model(&[&tensor("w", &[8, 3, 16, 1], &floats(&[1.0, -2.5, f32::NAN]))]);
    let reference = Model::open(&bytes[..]).unwrap();
    let found = reference.validate(true).unwrap();
    assert_eq!((found.len(), found[0].warning, found[0].index), (1, Some(Warning::NonFinite), Some(2)));
    let pair = &reference.compare(&Model::open(quantized()).unwrap()).unwrap().pairs[0];
    assert_eq!(
        (pair.matched_by, pair.figures.max_abs_error, pair.figures.non_finite_mismatches),
        (MatchedBy::Name, 0.5, 1)
    );
}

#[test]
fn reads_side_files_and_names_one_that_is_missing() {
    let external =
        [field(13, &[&field(1, &[b"location"]), &field(2, &[b"w.bin"])]), vec![14 << 3, 1]].concat();
    let bytes = model(&[&tensor("w", &[8, 1, 16, 1], &external)]);
    let model = Model::open_with_side_files(&bytes, |location| match location {
        "w.bin" => Ok(7f32.to_le_bytes().to_vec()),
        _ => Err(io::ErrorKind::NotFound.into()),
    });
    assert_eq!(model.unwrap().read_f32(0).unwrap(), [7.0]);
    let error: Box<dyn std::error::Error> = Model::open(&bytes).unwrap().read_f32(0).unwrap_err().into();
    assert!(error.to_string().starts_with(r#"Tensor "w": Side file "w.bin":"#), "{error}");
}
