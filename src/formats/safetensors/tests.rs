use crate::{Code, DType, Model, Result, Role};
use std::io;

/// A file whose data is `length` bytes that count up from 0.
fn file(header: &str, length: u8) -> Vec<u8> {
    [&(header.len() as u64).to_le_bytes(), header.as_bytes(), &Vec::from_iter(0..length)].concat()
}

fn tensor(name: &str, dtype: &str, size: u64, start: u64, end: u64) -> String {
    format!(r#""{name}":{{"dtype":"{dtype}","shape":[{size}],"data_offsets":[{start},{end}]}}"#)
}

fn open(tensors: &[String], length: u8) -> Result<Model<'static>> {
    Model::open(file(&format!("{{{}}}", tensors.join(",")), length))
}

fn names(model: &Model) -> Vec<String> {
    model.tensors().iter().map(|info| info.name.clone()).collect()
}

#[test]
fn tensors_are_listed_in_the_order_of_their_data() {
    let model = open(&[tensor("late", "U8", 2, 4, 6), tensor("early", "I16", 2, 0, 4)], 6).unwrap();
    assert_eq!(names(&model), ["early", "late"]);
    assert_eq!(model.tensors()[0].dtype, Some(DType::Int16));
    assert_eq!(model.read_f32(0).unwrap(), [256.0, 770.0]);
    assert_eq!(model.read_f32(1).unwrap(), [4.0, 5.0]);
}

#[test]
fn the_data_must_fill_the_file_exactly() {
    let code = |start, length| {
        let tensors = [tensor("a", "U8", 2, 0, 2), tensor("b", "U8", 2, start, start + 2)];
        open(&tensors, length).err().map(|error| error.code)
    };
    assert_eq!(code(2, 4), None);
    assert_eq!(code(1, 3), Some(Code::Malformed), "an overlap");
    assert_eq!(code(3, 5), Some(Code::Malformed), "a gap");
    assert_eq!(code(2, 5), Some(Code::Malformed), "bytes after the end");
    assert_eq!(code(2, 3), Some(Code::Truncated));
}

#[test]
fn a_wrong_dtype_or_size_breaks_only_its_tensor() {
    let tensors =
        [tensor("new", "F3", 1, 0, 1), tensor("short", "F32", 1, 1, 3), tensor("ok", "U8", 1, 3, 4)];
    let model = open(&tensors, 4).unwrap();
    let code = |id: usize| model.tensors()[id].problem.as_ref().map(|problem| problem.code);
    assert_eq!([0, 1, 2].map(code), [Some(Code::Unsupported), Some(Code::SizeMismatch), None]);
}

#[test]
fn a_name_that_appears_twice_is_refused() {
    let error = open(&[tensor("a", "U8", 1, 0, 1), tensor("a", "U8", 1, 0, 1)], 1).err().unwrap();
    assert!(error.message.contains("same key twice"), "{error}");
}

#[test]
fn codes_beside_a_scale_have_no_real_values() {
    let tensors = [
        tensor("fc.weight", "I8", 4, 0, 4),
        tensor("fc.weight_scale", "F16", 1, 4, 6),
        tensor("norm.scale", "F16", 2, 6, 10),
        tensor("position_ids", "I8", 2, 10, 12),
    ];
    let model = open(&tensors, 12).unwrap();
    let found: Vec<_> = model.tensors().iter().map(|info| (info.role, info.unresolved.is_some())).collect();
    assert_eq!(
        found,
        [(Role::Weight, true), (Role::Scale, false), (Role::Weight, false), (Role::Constant, false)]
    );
}

fn open_shards(weight_map: &str) -> Result<Model<'static>> {
    let index = format!(r#"{{"weight_map":{{{weight_map}}}}}"#).into_bytes();
    Model::open_with_side_files(index, |location| match location {
        "part-2" | "part-10" => Ok(file(&format!("{{{}}}", tensor(&location[5..], "U8", 1, 0, 1)), 1)),
        "picture" => Ok(b"\x89PNG".to_vec()),
        _ => Err(io::ErrorKind::NotFound.into()),
    })
}

#[test]
fn shards_are_read_in_the_order_of_their_numbers() {
    let model = open_shards(r#""10":"part-10","2":"./part-2","lost":"part-2""#).unwrap();
    assert_eq!(names(&model), ["2", "10", "lost"]);
    assert_eq!(model.read_f32(1).unwrap(), [0.0]);
    assert_eq!(model.read_f32(2).unwrap_err().code, Code::ExternalData);
}

#[test]
fn an_unusable_shard_is_named() {
    for location in ["missing", "picture"] {
        let error = open_shards(&format!(r#""a":"{location}""#)).err().unwrap();
        assert_eq!((error.code, error.location.as_deref()), (Code::ExternalData, Some(location)));
    }
    assert!(open_shards(r#""a":"../part-2""#).err().unwrap().message.contains("leads out of the folder"));
}
