//! Changes one field of a message and corrects the lengths around it. Nearly every plain change of
//! length would be refused by the scanner, and never reach what lies behind it.

use fastrand::Rng;
use libfuzzer_sys::fuzzer_mutate;
use onnx_tensors::internals::base::field::{self, Value};
use std::ops::Range;

fn varint(mut value: u64) -> Vec<u8> {
    let mut bytes = Vec::new();
    while value >= 0x80 {
        bytes.push(value as u8 | 0x80);
        value >>= 7;
    }
    bytes.push(value as u8);
    bytes
}

fn fields(message: &[u8]) -> Option<Vec<(field::Header, Range<usize>)>> {
    let (mut found, mut start) = (Vec::new(), 0);
    while start < message.len() {
        let header = field::header(&message[start..]).ok()?;
        let end = (start + header.length).checked_add(header.body_length() as usize)?;
        found.push((header, start..end));
        start = end;
    }
    (start == message.len() && start > 0).then_some(found)
}

fn edge_number(random: &mut Rng) -> u64 {
    match random.u8(..4) {
        0 => (1u64 << random.u32(..64)).wrapping_add_signed(random.i64(-1..=1)),
        1 => random.i64(-4..3) as u64,
        _ => random.u64(..34),
    }
}

fn changed(message: &[u8], random: &mut Rng) -> Vec<u8> {
    let Some(fields) = fields(message) else {
        let mut bytes = [message, &[0; 16]].concat();
        let length = fuzzer_mutate(&mut bytes, message.len(), message.len() + 16);
        return bytes[..length].to_vec();
    };
    // The longer of two picks, since the graph is one field among several short ones.
    let picks = [(); 2].map(|()| fields[random.usize(..fields.len())].clone());
    let (header, range) = picks.into_iter().max_by_key(|(_, range)| range.len()).unwrap();
    let (field, key) = (&message[range.clone()], u64::from(header.number) << 3);
    let replacement = match (random.u8(..16), header.value) {
        (0, _) => Vec::new(),
        (1, _) => field.repeat(2),
        (2, _) => [field, &varint(random.u64(1..16) << 3), &varint(edge_number(random))].concat(),
        (_, Value::Delimited(_)) => {
            let body = changed(&field[header.length..], random);
            [varint(key | 2), varint(body.len() as u64), body].concat()
        }
        _ => [varint(key), varint(edge_number(random))].concat(),
    };
    [&message[..range.start], &replacement, &message[range.end..]].concat()
}

pub fn mutate(data: &mut [u8], size: usize, max_size: usize, seed: u32) -> usize {
    let mut random = Rng::with_seed(seed.into());
    if random.u8(..3) > 0 {
        let result = changed(&data[..size], &mut random);
        if result.len() <= max_size {
            data[..result.len()].copy_from_slice(&result);
            return result.len();
        }
    }
    fuzzer_mutate(data, size, max_size)
}
