//! Decodes any bytes as shapes and types, encodes them again, and combines them.
#![no_main]

use libfuzzer_sys::{fuzz_mutator, fuzz_target};
use onnx_tensors::internals::base::shape::{Shape, TensorType};
use onnx_tensors::internals::catalog::feeds::{Feed, check};
use onnx_tensors_fuzz::mutate::mutate;

fn sizes(shape: &Shape) -> Option<Vec<Option<f64>>> {
    Some(shape.0.as_ref()?.iter().map(|dim| dim.size).collect())
}

fn decode(bytes: &[u8], shapes: &mut Vec<Shape>) {
    if let Ok(shape) = Shape::decode_onnx(bytes) {
        assert_eq!(Shape::decode_onnx(&shape.encode_onnx().unwrap()).unwrap(), shape);
        shapes.push(shape);
    }
    if let Ok(shape) = Shape::decode_tensorflow(bytes) {
        assert_eq!(Shape::decode_tensorflow(&shape.encode_tensorflow()).unwrap(), shape);
        shapes.push(shape);
    }
    if let Ok(kind) = TensorType::parse(bytes) {
        let again = TensorType::parse(&kind.serialize()).unwrap();
        assert_eq!((again.dtype, &again.shape), (kind.dtype, &kind.shape));
        let shape = sizes(&kind.shape).into_iter().flatten().map(|size| size.unwrap_or(3.0) as u64).collect();
        let feed = Feed {
            name: "x".into(),
            subject: "The input".into(),
            expected: again,
            dtype: kind.dtype.name().into(),
            shape,
        };
        assert!(check(&[feed]).is_empty(), "a feed that fits was refused");
        shapes.push(kind.shape);
    }
}

fuzz_target!(|bytes: &[u8]| {
    // The first byte says where the rest is cut in two, which gives shapes that differ.
    let (mut shapes, rest) = (Vec::new(), bytes.get(1..).unwrap_or_default());
    let (first, second) = rest.split_at(rest.len().min(bytes.first().map_or(0, |&cut| cut.into())));
    [bytes, first, second].iter().for_each(|piece| decode(piece, &mut shapes));
    for (i, a) in shapes.iter().enumerate() {
        assert_eq!(&a.merge(a).unwrap(), a);
        assert!(a.to_string().starts_with('['));
        for (b, combine) in shapes[..i].iter().flat_map(|b| [Shape::merge, Shape::broadcast].map(|f| (b, f)))
        {
            let [one_way, other_way] =
                [combine(a, b), combine(b, a)].map(|shape| shape.ok().map(|shape| sizes(&shape)));
            assert_eq!(one_way, other_way);
        }
    }
});

fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    mutate(data, size, max_size, seed)
});
