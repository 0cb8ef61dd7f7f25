//! The inner loops of calibration. They take matrices in panels: strips of 8 columns, stored row by row.
//!
//! Each is written once, on [`Lanes`]. Its scalar twin is the same code on plain floats, and `tests.rs` compares
//! the two bit for bit.

mod lanes;
#[cfg(all(test, target_arch = "wasm32"))]
mod tests;

use super::quantize::{BLOCK, PEAK_CODES, SMALLEST};
pub use lanes::Chosen;
use lanes::Lanes;

pub const WIDTH: usize = 8;
pub type Row = [f32; WIDTH];
pub type Tile = [Row; WIDTH];

/// Over how many steps the search tries to spread a block's range. Beyond 15, its ends are clipped.
const SPANS: [f32; 8] = [14.0, 14.5, 15.0, 15.5, 16.0, 16.5, 17.0, 17.5];
const HIGHEST_CODE: f32 = 15.0;
const MIDDLE_CODE: f32 = 8.0;

/// `sums += leftᵀ · right`, over as many rows as both have.
#[inline(never)]
pub fn add_products<L: Lanes>(left: &[Row], right: &[Row], sums: &mut Tile) {
    // Four rows of sums are all that the registers hold.
    for (half, sums) in sums.as_chunks_mut::<4>().0.iter_mut().enumerate() {
        let [mut a, mut b, mut c, mut d] = [L::splat(0.0); 4];
        for (left, right) in left.iter().zip(right) {
            let (factors, right) = (&left.as_chunks::<4>().0[half & 1], L::of(right));
            a = a + L::splat(factors[0]) * right;
            b = b + L::splat(factors[1]) * right;
            c = c + L::splat(factors[2]) * right;
            d = d + L::splat(factors[3]) * right;
        }
        for (sum, products) in sums.iter_mut().zip([a, b, c, d]) {
            *sum = (L::of(sum) + products).row();
        }
    }
}

/// A step of Cholesky's factorization: replaces `tile` by X, where `upperᵀ · X = tile - known`.
pub fn solve<L: Lanes>(upper: &Tile, known: &Tile, tile: &mut Tile) {
    for i in 0..WIDTH {
        let mut rest = L::of(&tile[i]) - L::of(&known[i]);
        for k in 0..i {
            rest = rest - L::splat(upper[k][i]) * L::of(&tile[k]);
        }
        tile[i] = (rest / L::splat(upper[i][i])).row();
    }
}

/// What the codes of 8 blocks stand for: `(code - zero_point) * scale`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Levels {
    pub scales: Row,
    pub zero_points: Row,
}

#[inline(always)]
fn reciprocal<L: Lanes>(values: L) -> L {
    L::if_greater(
        values.max(L::splat(0.0) - values),
        L::splat(SMALLEST),
        L::splat(1.0) / values,
        L::splat(0.0),
    )
}

#[inline(always)]
fn clamp<L: Lanes>(code: L) -> L {
    code.max(L::splat(0.0)).min(L::splat(HIGHEST_CODE))
}

/// For each column, the levels with the least squared error, where each row counts by its `importance`.
pub fn search_levels<L: Lanes>(
    block: &[Row; BLOCK],
    importance: &[f32; BLOCK],
    has_zero_points: bool,
) -> Levels {
    let zero = L::splat(0.0);
    let (mut low, mut high) = (zero, zero);
    for row in block {
        (low, high) = (low.min(L::of(row)), high.max(L::of(row)));
    }
    // Values count in this unit, so that no square overflows or vanishes.
    let unit = if has_zero_points { high - low } else { L::if_greater(zero - low, high, low, high) };
    let (per_unit, mut values) = (reciprocal(unit), [zero; BLOCK]);
    values.iter_mut().zip(block).for_each(|(value, row)| *value = L::of(row) * per_unit);
    let centre = (low + high) * per_unit * L::splat(0.5);
    let (mut explained, mut scale, mut zero_point) = (zero, zero, L::splat(MIDDLE_CODE));
    for &steps in if has_zero_points { &SPANS[..] } else { &PEAK_CODES[..] } {
        let steps = L::splat(steps);
        let offset = match has_zero_points {
            true => clamp((L::splat(HIGHEST_CODE / 2.0) - centre * steps).nearest()),
            false => L::splat(MIDDLE_CODE),
        };
        let (lowest, highest) = (zero - offset, L::splat(HIGHEST_CODE) - offset);
        let (mut products, mut squares) = (zero, zero);
        for (&value, &importance) in values.iter().zip(importance) {
            let code = (value * steps).nearest().max(lowest).min(highest);
            let weighted = code * L::splat(importance);
            (products, squares) = (products + weighted * value, squares + weighted * code);
        }
        let fitted = products / squares;
        let gain = fitted * products;
        scale = L::if_greater(gain, explained, fitted, scale);
        zero_point = L::if_greater(gain, explained, offset, zero_point);
        explained = explained.max(gain);
    }
    Levels { scales: (scale * unit).row(), zero_points: zero_point.row() }
}

/// Rounds 8 rows, the last first. Each is moved by its row of `shifts` before that, and its error then shifts each
/// row `i` before it by `feedback[row][i]` times as much. `rows` become their errors, and `shifts` their codes.
pub fn round_rows<L: Lanes>(rows: &mut Tile, shifts: &mut Tile, levels: [&Levels; WIDTH], feedback: &Tile) {
    for row in (0..WIDTH).rev() {
        let (value, scale, zero_point) =
            (L::of(&rows[row]), L::of(&levels[row].scales), L::of(&levels[row].zero_points));
        let code = clamp(((value + L::of(&shifts[row])) * reciprocal(scale)).nearest() + zero_point);
        let error = value - (code - zero_point) * scale;
        for i in 0..row {
            shifts[i] = (L::of(&shifts[i]) + L::splat(feedback[row][i]) * error).row();
        }
        (rows[row], shifts[row]) = (error.row(), code.row());
    }
}
