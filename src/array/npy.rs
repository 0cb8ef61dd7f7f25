//! The header of a NumPy `.npy` file.

use crate::base::dtype::DType;
use crate::base::text::joined;

const ALIGNMENT: usize = 64;
const MAGIC_AND_VERSION: &[u8] = b"\x93NUMPY\x01\x00";

/// The type in which NumPy gets a dtype: itself where NumPy has it, and else its carrier.
pub fn numpy_dtype(dtype: DType) -> DType {
    let is_native = matches!(dtype, DType::Float16 | DType::Bool) || dtype.complex_part().is_some();
    if is_native { dtype } else { dtype.carrier() }
}

/// `characters` is the length of the longest string, in code points.
pub fn header(dtype: DType, shape: &[u64], characters: u32) -> Vec<u8> {
    let dtype = numpy_dtype(dtype);
    let (kind, size) = match dtype {
        DType::String => ('U', characters.max(1).into()),
        DType::Bool => ('b', 1),
        _ if dtype.complex_part().is_some() => ('c', dtype.bits() / 8),
        _ if dtype.is_float() => ('f', dtype.bits() / 8),
        _ => (if dtype.is_signed_integer() { 'i' } else { 'u' }, dtype.bits() / 8),
    };
    let order = if dtype.bits() == 8 { '|' } else { '<' };
    let (sizes, comma) = (joined(shape), if shape.len() == 1 { "," } else { "" });
    let text =
        format!("{{'descr': '{order}{kind}{size}', 'fortran_order': False, 'shape': ({sizes}{comma}), }}");

    let start = MAGIC_AND_VERSION.len() + 2;
    let end = (start + text.len() + 1).next_multiple_of(ALIGNMENT);
    let mut bytes = [MAGIC_AND_VERSION, &((end - start) as u16).to_le_bytes(), text.as_bytes()].concat();
    bytes.resize(end - 1, b' ');
    bytes.push(b'\n');
    bytes
}
