use super::scanner::{Scanner, Skeleton};
use super::schema::{Message, data};
use super::sniff::mistaken_format;
use crate::base::dtype::DType;
use crate::base::error::Code;
use crate::base::limits::MAX_NESTING;
use crate::formats::onnx::proto::{ModelProto, TensorProto};
use crate::formats::onnx::testing::{ModelBuilder, field, int, tensor};

const WEIGHT: [u8; 5000] = [0xab; 5000];

fn model() -> Vec<u8> {
    let mut model = ModelBuilder::default();
    let (weight, shape) = (model.tensor(DType::Uint8, &[5000], &WEIGHT), model.integers(&[50, 100]));
    model.node("Reshape", &[&weight, &shape], &[("allowzero", 1)]);
    model.finish()
}

fn fault(kind: Message, bytes: &[u8]) -> Option<Code> {
    Scanner::scan_all(kind, bytes).err().map(|error| error.0.code)
}

/// Scans with the smallest windows that are at least `length` long. Also gives how many bytes they held.
fn scan_in_windows(bytes: &[u8], length: u64) -> (Skeleton, u64) {
    let (mut scanner, mut seen) = (Scanner::new(Message::Model, bytes.len() as u64), 0);
    loop {
        let start = scanner.position;
        let end = (start + length.max(scanner.wanted)).min(bytes.len() as u64);
        seen += end - start;
        if scanner.feed(start, &bytes[start as usize..end as usize]).unwrap() {
            return (scanner.into_skeleton(), seen);
        }
    }
}

#[test]
fn leaves_weights_out_and_notes_where_they_lie() {
    let bytes = model();
    let mut skeleton = Scanner::scan_all(Message::Model, &bytes).unwrap();
    assert!(skeleton.bytes.len() < 200);
    let graph = skeleton.decode::<ModelProto>().unwrap().graph.unwrap();
    assert_eq!((graph.node[0].op_type(), &graph.initializer[0].dims[..]), (&b"Reshape"[..], &[5000][..]));
    let [weight, shape] =
        [0, 1].map(|i| &skeleton.fragments[graph.initializer[i].fragment[0] as usize].data_fields[0]);
    assert_eq!(bytes[weight.offset as usize..][..weight.bytes as usize], WEIGHT);
    assert_eq!((weight.tiny(), shape.tiny()), (None, Some(bytemuck::cast_slice(&[50i64, 100]))));
}

#[test]
fn gives_the_same_skeleton_for_any_window() {
    let bytes = [model(), field(2, "p".repeat(700))].concat();
    let whole = Scanner::scan_all(Message::Model, &bytes).unwrap();
    for length in 1..800 {
        assert_eq!(scan_in_windows(&bytes, length).0.bytes, whole.bytes, "windows of {length}");
    }
}

#[test]
fn steps_over_a_weight_without_seeing_it() {
    let bytes =
        [int(1, 10), field(7, field(5, tensor("w", DType::Uint8, &[1 << 20], &vec![0; 1 << 20])))].concat();
    assert!(scan_in_windows(&bytes, 1024).1 <= 2048);
}

#[test]
fn skips_unknown_fields_groups_and_wrong_wire_types() {
    let group = [&[0x9b, 0x06][..], &int(2, 7), &[0x9c, 0x06]].concat();
    let padded_type = vec![0x10, 0x81, 0x80, 0x00];
    let bytes = [field(1, [2, 3]), int(1, 4), padded_type, group, field(2, "text"), int(99, 1)].concat();
    let proto: TensorProto = Scanner::scan_all(Message::Tensor, &bytes).unwrap().decode().unwrap();
    assert_eq!((proto.data_type(), proto.dims), (1, vec![2, 3, 4]));
}

#[test]
fn counts_entries_over_packed_and_single_fields() {
    let bytes =
        [field(data::INT64, [1, 0x80, 0x01]), int(data::INT64, -1), field(data::FLOAT, [0; 12])].concat();
    let skeleton = Scanner::scan_all(Message::Tensor, &bytes).unwrap();
    let counts: Vec<_> =
        skeleton.fragments[0].data_fields.iter().map(|data| (data.field, data.entries)).collect();
    assert_eq!(counts, [(data::INT64, 3), (data::FLOAT, 3)]);
}

#[test]
fn a_cut_file_is_truncated_and_an_overrun_inside_it_is_malformed() {
    let bytes = model();
    for length in 3..bytes.len() {
        assert_eq!(fault(Message::Model, &bytes[..length]), Some(Code::Truncated), "{length} bytes");
    }
    assert_eq!(
        fault(Message::Model, &[field(7, [0x2a, 9, 0]), field(2, [0; 20])].concat()),
        Some(Code::Malformed)
    );
}

#[test]
fn nests_up_to_the_limit() {
    let nested = |depth| (0..depth).fold(Vec::new(), |inner, _| field(5, inner));
    assert_eq!(fault(Message::Sequence, &nested(MAX_NESTING)), None);
    assert_eq!(fault(Message::Sequence, &nested(MAX_NESTING + 1)), Some(Code::Malformed));
}

#[test]
fn tells_a_sequence_from_a_tensor_with_packed_dims() {
    let is_sequence = |fields: &[Vec<u8>]| {
        let bytes = fields.concat();
        let mut scanner = Scanner::new(Message::Opaque, bytes.len() as u64);
        scanner.feed(0, &bytes).unwrap();
        scanner.signs.is_sequence()
    };
    assert!(is_sequence(&[field(1, "frames"), int(2, 1), field(3, [])]));
    assert!(is_sequence(&[field(1, "frames"), int(2, 1)]));
    assert!(!is_sequence(&[field(1, [2, 0]), int(2, 1)]));
    assert!(!is_sequence(&[field(1, [64]), int(2, 1), field(data::FLOAT, [0; 256])]));
    assert!(!is_sequence(&[field(1, [64]), int(2, 3), field(data::INT32, [1; 64])]));
    assert!(!is_sequence(&[field(1, [64]), int(2, 2), field(data::RAW, [1; 64])]));
}

#[test]
fn the_start_of_a_model_is_not_mistaken_for_anything_else() {
    let bytes = model();
    assert!((1..256).all(|length| mistaken_format(&bytes[..length]).is_none()));
    assert_eq!(mistaken_format(&WEIGHT[..256]).map(|error| error.0.code), Some(Code::Malformed));
}
