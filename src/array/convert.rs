//! Stores a caller's numbers as another dtype.

use crate::base::dtype::DType;
use crate::base::error::Result;
use crate::base::host::{FileId, Host};
use crate::base::job::at_least;
use crate::decode::writer::Writer;
use crate::kernels::scalar::{self, Number};
use crate::kernels::{self, Format};

const WINDOW: u64 = 8 << 10;

/// The float64 nearest to `value` whose last bit is odd unless it is exact. Rounding that to a
/// narrower float gives what rounding `value` itself would.
fn round_to_odd(value: i128) -> f64 {
    let magnitude = value.unsigned_abs() as u64;
    let dropped = (1u64 << (u64::BITS - magnitude.leading_zeros()).saturating_sub(f64::MANTISSA_DIGITS)) - 1;
    let odd = (magnitude & !dropped | ((magnitude & dropped) + dropped) & (dropped + 1)) as f64;
    if value < 0 { -odd } else { odd }
}

fn integer_code(value: i128, dtype: DType) -> Option<u64> {
    let range = match dtype {
        DType::Bool => 0..2,
        _ if dtype.is_signed_integer() => -1 << (dtype.bits() - 1)..1 << (dtype.bits() - 1),
        _ => 0..1 << dtype.bits(),
    };
    range.contains(&value).then_some(value as u64)
}

/// The bits that store `number`, or `None` if the dtype, which is not float32, has no way to.
fn code_of(number: Number, dtype: DType) -> Option<u64> {
    let float = |value: f64| dtype.minifloat()?.encode(value).map(u64::from);
    match number {
        _ if dtype == DType::Float64 => Some(number.to_f64().to_bits()),
        Number::Float(value) if dtype.is_float() => float(value),
        Number::Integer(value) if dtype.is_float() => float(round_to_odd(value)),
        _ => integer_code(number.to_integer()?, dtype),
    }
}

/// Stores `count` numbers of type `from` as `to`, in a new array. Stops at the first that `to` cannot
/// hold, and gives its index too.
pub fn convert(
    host: &dyn Host,
    numbers: FileId,
    count: u64,
    from: DType,
    to: DType,
) -> Result<(FileId, Option<u64>)> {
    let part = to.complex_part().unwrap_or(to);
    let out = host.create(part.byte_length(count))?;
    let (mut window, mut codes, mut writer) = (Vec::new(), Vec::new(), Writer::new(out.at(0)));
    let mut floats = Vec::new();
    for start in (0..count).step_by(WINDOW as usize) {
        let length = WINDOW.min(count - start);
        let bytes = at_least(&mut window, from.byte_length(length) as usize);
        host.read(numbers.at(from.byte_length(start)), bytes)?;
        if part == DType::Float32 {
            // What decoding does anyway, and any number fits.
            let floats = at_least(&mut floats, length as usize);
            kernels::decode(Format::Plain(from), bytes, 0, floats);
            host.write(out.at(4 * start), bytemuck::cast_slice(floats))?;
            continue;
        }
        let codes = at_least(&mut codes, length as usize);
        for (i, code) in codes.iter_mut().enumerate() {
            match code_of(scalar::number(from, bytes, i), part) {
                Some(stored) => *code = stored,
                None => return Ok((out, Some(start + i as u64))),
            }
        }
        writer.push_codes(part.bits(), codes);
        writer.flush(host)?;
    }
    writer.close(host).map(|()| (out, None))
}
