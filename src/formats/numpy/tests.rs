//! `tests/node/numpy.test.mjs` covers the format. This covers inflating, which the Rust API does by itself.

use crate::{Code, Model};
use std::io::Write;

/// An archive with the compressed array 0, 1, ..., 999, whose checksum is off by `crc_error`.
fn archive(crc_error: u32) -> Vec<u8> {
    let header = crate::array::npy::header(crate::DType::Uint16, &[1000], 0);
    let file: Vec<u8> = header.into_iter().chain((0..1000).flat_map(u16::to_le_bytes)).collect();
    let (mut encoder, mut crc) =
        (flate2::write::DeflateEncoder::new(Vec::new(), Default::default()), flate2::Crc::new());
    encoder.write_all(&file).unwrap();
    crc.update(&file);
    let data = encoder.finish().unwrap();
    let words = |words: &[u32]| -> Vec<u8> { words.iter().flat_map(|word| word.to_le_bytes()).collect() };
    let sizes = words(&[0, crc.sum() ^ crc_error, data.len() as u32, file.len() as u32, 5]);
    let member = [b"PK\x03\x04\0\0\0\0\x08\0", &sizes[..], b"a.npy", &data].concat();
    let listed = [b"PK\x01\x02\0\0\0\0\0\0\x08\0", &sizes[..], &[0; 14], b"a.npy"].concat();
    let end = words(&[0, 0x10001, listed.len() as u32, member.len() as u32]);
    [&member[..], &listed, b"PK\x05\x06", &end, &[0; 2]].concat()
}

#[test]
fn a_compressed_array_is_inflated_and_checked() {
    let read = |crc_error| Model::open(archive(crc_error)).unwrap().read_f32(0).map_err(|error| error.code);
    assert_eq!(read(0), Ok((0..1000u16).map(f32::from).collect()));
    assert_eq!(read(1), Err(Code::Malformed));
}
