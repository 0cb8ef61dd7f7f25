//! The one encoding, for what crosses to JavaScript and for what a host keeps between calls.
//!
//! Fields follow each other without tags: integers as varints, floats as eight bytes, lists and text
//! after their length. The bytes never outlive the process and never come from a file, so the format is
//! free to change and decoding does not fail.

use super::field::{push_varint, varint};
#[cfg(test)]
use super::typescript::{Declarations, Type};
use std::marker::PhantomData;

pub use onnx_tensors_derive::Encoded;

pub trait Encoded: Sized {
    fn encode(&self, out: &mut Vec<u8>);
    fn decode(input: &mut &[u8]) -> Self;
    #[cfg(test)]
    fn typescript(declarations: &mut Declarations) -> Type;

    fn to_bytes(&self) -> Vec<u8> {
        let mut out = Vec::with_capacity(64);
        self.encode(&mut out);
        out
    }

    fn from_bytes(mut bytes: &[u8]) -> Self {
        Self::decode(&mut bytes)
    }
}

/// Implements [`Encoded`] from two expressions and the name of the method that does it in TypeScript.
macro_rules! primitive {
    ($type:ty, $typescript:literal $method:literal, |$value:ident, $out:ident| $encode:expr, |$input:ident| $decode:expr) => {
        impl Encoded for $type {
            #[inline(never)]
            fn encode(&self, $out: &mut Vec<u8>) {
                let $value = self;
                $encode
            }

            #[inline(never)]
            fn decode($input: &mut &[u8]) -> Self {
                $decode
            }

            #[cfg(test)]
            fn typescript(_: &mut Declarations) -> Type {
                Type::primitive($typescript, $method)
            }
        }
    };
}

fn take<'a>(input: &mut &'a [u8], length: usize) -> &'a [u8] {
    let taken;
    (taken, *input) = input.split_at(length);
    taken
}

fn encode_bytes(bytes: &[u8], out: &mut Vec<u8>) {
    bytes.len().encode(out);
    out.extend_from_slice(bytes);
}

fn decode_bytes<'a>(input: &mut &'a [u8]) -> &'a [u8] {
    let length = usize::decode(input);
    take(input, length)
}

primitive!(u64, "number" "unsigned", |value, out| push_varint(*value, out), |input| {
    let (value, length) = varint(input).unwrap_or_default();
    take(input, length);
    value
});
primitive!(u32, "number" "unsigned", |value, out| push_varint((*value).into(), out), |input| u64::decode(input) as u32);
primitive!(usize, "number" "unsigned", |value, out| push_varint(*value as u64, out), |input| u64::decode(input) as usize);
primitive!(bool, "boolean" "flag", |value, out| push_varint((*value).into(), out), |input| u64::decode(input) != 0);
// A sign and a magnitude: zigzag would lose the sign of a JavaScript number past 2^53.
primitive!(i64, "number" "signed", |value, out| (*value < 0, value.unsigned_abs()).encode(out), |input| {
    let (is_negative, magnitude) = <(bool, u64)>::decode(input);
    if is_negative { 0i64.saturating_sub_unsigned(magnitude) } else { 0i64.saturating_add_unsigned(magnitude) }
});
primitive!(f64, "number" "float", |value, out| out.extend_from_slice(&value.to_le_bytes()), |input| {
    bytemuck::pod_read_unaligned(take(input, 8))
});
primitive!(f32, "number" "float", |value, out| f64::from(*value).encode(out), |input| f64::decode(input) as f32);
primitive!(String, "string" "text", |value, out| encode_bytes(value.as_bytes(), out), |input| {
    super::text::lossy(decode_bytes(input))
});
primitive!(Vec<u8>, "Uint8Array" "bytes", |value, out| encode_bytes(value, out), |input| decode_bytes(input).to_vec());
primitive!((), "undefined" "nothing", |_value, _out| (), |_input| ());

impl<T: Encoded> Encoded for Vec<T> {
    fn encode(&self, out: &mut Vec<u8>) {
        self.len().encode(out);
        for item in self {
            item.encode(out);
        }
    }

    fn decode(input: &mut &[u8]) -> Self {
        let length = usize::decode(input);
        let mut items = Vec::with_capacity(length);
        while items.len() < length {
            items.push(T::decode(input));
        }
        items
    }

    #[cfg(test)]
    fn typescript(declarations: &mut Declarations) -> Type {
        T::typescript(declarations).list()
    }
}

impl<T: Encoded> Encoded for Option<T> {
    fn encode(&self, out: &mut Vec<u8>) {
        self.is_some().encode(out);
        if let Some(value) = self {
            value.encode(out);
        }
    }

    fn decode(input: &mut &[u8]) -> Self {
        bool::decode(input).then(|| T::decode(input))
    }

    #[cfg(test)]
    fn typescript(declarations: &mut Declarations) -> Type {
        T::typescript(declarations).optional()
    }
}

impl<T: Encoded> Encoded for Box<T> {
    fn encode(&self, out: &mut Vec<u8>) {
        T::encode(self, out);
    }

    fn decode(input: &mut &[u8]) -> Self {
        Box::new(T::decode(input))
    }

    #[cfg(test)]
    fn typescript(declarations: &mut Declarations) -> Type {
        T::typescript(declarations)
    }
}

impl<A: Encoded, B: Encoded> Encoded for (A, B) {
    fn encode(&self, out: &mut Vec<u8>) {
        self.0.encode(out);
        self.1.encode(out);
    }

    fn decode(input: &mut &[u8]) -> Self {
        (A::decode(input), B::decode(input))
    }

    #[cfg(test)]
    fn typescript(declarations: &mut Declarations) -> Type {
        Type::pair(A::typescript(declarations), B::typescript(declarations))
    }
}

impl<T: Encoded, E: Encoded> Encoded for Result<T, E> {
    fn encode(&self, out: &mut Vec<u8>) {
        self.is_ok().encode(out);
        match self {
            Ok(value) => value.encode(out),
            Err(error) => error.encode(out),
        }
    }

    fn decode(input: &mut &[u8]) -> Self {
        if bool::decode(input) { Ok(T::decode(input)) } else { Err(E::decode(input)) }
    }

    #[cfg(test)]
    fn typescript(_: &mut Declarations) -> Type {
        Type::hidden()
    }
}

/// A value that is held, and handed back, by someone who does not look inside.
#[derive(Clone, Debug)]
pub struct Opaque<T>(Vec<u8>, PhantomData<T>);

impl<T: Encoded> Opaque<T> {
    pub fn new(value: &T) -> Self {
        Self(value.to_bytes(), PhantomData)
    }

    pub fn get(&self) -> T {
        T::from_bytes(&self.0)
    }
}

impl<T> Encoded for Opaque<T> {
    fn encode(&self, out: &mut Vec<u8>) {
        self.0.encode(out);
    }

    fn decode(input: &mut &[u8]) -> Self {
        Self(Encoded::decode(input), PhantomData)
    }

    #[cfg(test)]
    fn typescript(declarations: &mut Declarations) -> Type {
        Vec::<u8>::typescript(declarations)
    }
}

pub(crate) use primitive;
