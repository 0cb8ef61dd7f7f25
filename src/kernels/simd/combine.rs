//! Arithmetic between two arrays.

use crate::kernels::{Operation, scalar};
use bytemuck::cast;
use core::arch::wasm32::*;

pub fn combine(operation: Operation, values: &mut [f32], operands: &[f32]) {
    let ((vectors, tail), (others, other_tail)) = (values.as_chunks_mut::<4>(), operands.as_chunks::<4>());
    for (vector, other) in vectors.iter_mut().zip(others) {
        let (a, b): (v128, v128) = (cast(*vector), cast(*other));
        *vector = cast(match operation {
            Operation::Add => f32x4_add(a, b),
            Operation::Subtract => f32x4_sub(a, b),
            Operation::Multiply => f32x4_mul(a, b),
            Operation::Divide => f32x4_div(a, b),
            Operation::AtLeast => f32x4_pmax(a, b),
            Operation::AtMost => f32x4_pmin(a, b),
            Operation::RoundAndAdd => f32x4_add(f32x4_nearest(a), b),
        });
    }
    scalar::combine(operation, tail, other_tail);
}
