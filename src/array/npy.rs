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

/// NumPy's letter for the kind of a dtype that it has, such as `f` in `<f4`.
pub fn kind_of(dtype: DType) -> u8 {
    match dtype {
        DType::String => b'U',
        DType::Bool => b'b',
        _ if dtype.complex_part().is_some() => b'c',
        _ if dtype.is_float() => b'f',
        _ if dtype.is_signed_integer() => b'i',
        _ => b'u',
    }
}

/// `characters` is the length of the longest string, in code points.
pub fn header(dtype: DType, shape: &[u64], characters: u32) -> Vec<u8> {
    let dtype = numpy_dtype(dtype);
    let kind = char::from(kind_of(dtype));
    let size = if dtype == DType::String { characters.max(1).into() } else { dtype.bits() / 8 };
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
