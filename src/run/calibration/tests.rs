//! The quick ways against the textbook's, in float64.

use super::factor::{factorize, feedback_start};
use super::gptq::{Panel, round_panels};
use super::moments::{self, Moments};
use crate::base::dtype::DType;
use crate::base::host::Host;
use crate::base::task::block_on;
use crate::kernels::panels::{Row, WIDTH};
use crate::kernels::quantize::BLOCK;
use crate::native::NativeHost;
use crate::run::measure::Numbers;
use bytemuck::{cast_slice, pod_collect_to_vec};
use fastrand::Rng;

const CHANNELS: usize = 96;
const ROWS: usize = 600;

/// Each channel follows its neighbour, and they differ in size.
fn correlated_rows(rng: &mut Rng) -> Vec<f32> {
    let mut last = 0.0;
    let mut next = |channel: usize| {
        last = 0.8 * last + rng.f32() - 0.5;
        last * (1 + channel % 7) as f32
    };
    (0..ROWS * CHANNELS).map(|index| next(index % CHANNELS)).collect()
}

/// Gauss-Jordan, without pivoting.
fn inverse(mut matrix: Vec<Vec<f64>>) -> Vec<Vec<f64>> {
    for k in 0..matrix.len() {
        let pivot = std::mem::replace(&mut matrix[k][k], 1.0);
        matrix[k].iter_mut().for_each(|value| *value /= pivot);
        let pivot_row = matrix[k].clone();
        for (_, row) in matrix.iter_mut().enumerate().filter(|&(i, _)| i != k) {
            let factor = std::mem::take(&mut row[k]);
            row.iter_mut().zip(&pivot_row).for_each(|(value, other)| *value -= factor * other);
        }
    }
    matrix
}

/// Optimal brain quantization of one column, from which the paper derives GPTQ.
fn textbook_codes(mut inverse: Vec<Vec<f64>>, order: &[usize], panel: &Panel, column: usize) -> Vec<f32> {
    let mut values: Vec<f64> = panel.values.iter().map(|row| row[column].into()).collect();
    let mut codes = vec![0.0; CHANNELS];
    for &k in order.iter().rev() {
        let levels = panel.levels[k / BLOCK];
        let (scale, zero_point) = (f64::from(levels.scales[column]), f64::from(levels.zero_points[column]));
        let code = ((values[k] / scale).round() + zero_point).clamp(0.0, 15.0);
        let (error, own) = (values[k] - (code - zero_point) * scale, inverse[k].clone());
        for (i, row) in inverse.iter_mut().enumerate() {
            values[i] -= error * own[i] / own[k];
            row.iter_mut().zip(&own).for_each(|(value, other)| *value -= own[i] * other / own[k]);
        }
        codes[k] = code as f32;
    }
    codes
}

#[test]
fn gives_the_codes_of_the_textbook_method() {
    let (mut rng, native) = (Rng::with_seed(1), NativeHost::default());
    let (host, rows): (&dyn Host, _) = (&native, correlated_rows(&mut rng));
    let values = Numbers {
        dtype: DType::Float32,
        data: host.store(cast_slice(&rows)).unwrap(),
        shape: vec![ROWS as u64, CHANNELS as u64],
    };
    let mut moments =
        Moments { sums: host.create(moments::byte_length(CHANNELS)).unwrap(), channels: CHANNELS, rows: 0 };
    moments.rows = block_on(host, async |task| moments.add(task, &values).await).unwrap();
    let factor = block_on(host, async |task| factorize(task, &moments).await).unwrap().unwrap();
    let feedback: Vec<Row> = pod_collect_to_vec(&native.take(factor.feedback.unwrap()));
    assert_eq!(feedback.len(), feedback_start(CHANNELS, CHANNELS / WIDTH));

    let mut panels = [Panel::new(CHANNELS)];
    panels[0].values.as_flattened_mut().fill_with(|| rng.f32() - 0.5);
    panels[0].search_levels(&factor.importance, DType::Float16, true);
    round_panels(&mut panels, &factor.order, Some(&feedback));

    let moment =
        |i: usize, j: usize| rows.chunks(CHANNELS).map(|row| f64::from(row[i] * row[j])).sum::<f64>();
    let diagonal = (0..CHANNELS).map(|i| moment(i, i) as f32).collect();
    let (diagonal, unit) = super::factor::damped(&moments, diagonal).unwrap();
    let damped =
        |i: usize, j: usize| if i == j { diagonal[i].into() } else { moment(i, j) / f64::from(unit) };
    let inverse = inverse((0..CHANNELS).map(|i| (0..CHANNELS).map(|j| damped(i, j)).collect()).collect());
    for column in 0..WIDTH {
        let found: Vec<f32> = panels[0].codes.iter().map(|row| row[column]).collect();
        assert_eq!(found, textbook_codes(inverse.clone(), &factor.order, &panels[0], column));
    }
}
