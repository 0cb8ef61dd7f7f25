//! Rounds a weight to 4 bits as a [`Factor`] plans it. Each output channel is a column of a panel here.

use super::factor::{Factor, feedback_start};
use super::layers::Layer;
use super::triangle::tiles_of;
use crate::base::dtype::DType;
use crate::base::error::Result;
use crate::base::host::{File, Host};
use crate::base::task::Task;
use crate::kernels::panels::{Chosen, Levels, Row, Tile, WIDTH, add_products, round_rows, search_levels};
use crate::kernels::quantize::{self, BLOCK};
use crate::kernels::{self, Format};
use crate::write::blocks::Matrix;
use crate::write::calibrated::CalibratedWeight;
use crate::write::candidate::Rounded;
use crate::write::values::{Floats, split};
use bytemuck::{cast_slice, cast_slice_mut, zeroed_vec};
use std::array::from_fn;
use std::ops::Range;

/// The panels that are rounded side by side, so that each panel of feedback is read once for all.
const PANELS: usize = 8;
/// How far values may end from their originals, in steps: as a root mean square, and at most. Plain rounding has 0.29
/// and 0.5. A comparison takes up to 0.87 and 16 for rounding.
const MOST_RMS_STEPS: f32 = 0.8;
const MOST_STEPS: f32 = 14.0;

/// Eight lines of a matrix.
#[derive(Clone)]
pub struct Panel {
    /// These two are by channel.
    pub values: Vec<Row>,
    pub codes: Vec<Row>,
    /// By block.
    pub levels: Vec<Levels>,
    /// By place in the order.
    errors: Vec<Row>,
}

impl Panel {
    pub fn new(size: usize) -> Self {
        let rows = || zeroed_vec(size);
        Self { values: rows(), codes: rows(), levels: vec![Levels::default(); size / BLOCK], errors: rows() }
    }

    pub fn search_levels(&mut self, importance: &[f32], scale_dtype: DType, has_zero_points: bool) {
        let blocks = self.values.as_chunks().0.iter().zip(importance.as_chunks().0);
        for (levels, (block, importance)) in self.levels.iter_mut().zip(blocks) {
            *levels = search_levels::<Chosen>(block, importance, has_zero_points);
            // The codes must suit the scales as they are stored.
            if scale_dtype == DType::Float16 {
                let mut halves = [0; WIDTH];
                quantize::to_float16(&levels.scales, &mut halves);
                kernels::decode(Format::Plain(DType::Float16), cast_slice(&halves), 0, &mut levels.scales);
            }
        }
    }

    /// Whether making up for errors has taken the values so far that they would no longer count as rounded.
    fn has_strayed(&self) -> bool {
        let squares = |values: &[f32]| kernels::lanes::total(kernels::summarize(values, 0.0).squares);
        let (errors, steps): (_, Vec<f32>) =
            (self.errors.as_flattened(), self.levels.iter().flat_map(|levels| levels.scales).collect());
        let is_near = squares(errors) <= f64::from(MOST_RMS_STEPS.powi(2)) * BLOCK as f64 * squares(&steps)
            && kernels::largest_magnitude(errors) <= MOST_STEPS * kernels::largest_magnitude(&steps);
        !is_near
    }
}

/// Without `feedback`, each value gets its nearest code.
pub fn round_panels(panels: &mut [Panel], order: &[usize], feedback: Option<&[Row]>) {
    for (index, channels) in order.as_chunks::<WIDTH>().0.iter().enumerate().rev() {
        let range = feedback_start(order.len(), index)..feedback_start(order.len(), index + 1);
        let (own, later) = feedback.map_or((&[[0.0; WIDTH]; WIDTH], &[][..]), |feedback| {
            feedback[range].split_first_chunk().expect("a panel has a tile")
        });
        for Panel { values, codes, levels, errors } in &mut *panels {
            let (mut shifts, mut rows) = (Tile::default(), from_fn(|i| values[channels[i]]));
            add_products::<Chosen>(later, &errors[WIDTH * (index + 1)..], &mut shifts);
            round_rows::<Chosen>(&mut rows, &mut shifts, from_fn(|i| &levels[channels[i] / BLOCK]), own);
            tiles_of(errors)[index] = rows;
            channels.iter().zip(shifts).for_each(|(&channel, row)| codes[channel] = row);
        }
    }
}

/// Columns past the last line are zeros.
fn read_lines(
    host: &dyn Host,
    floats: &mut Floats,
    matrix: Matrix,
    lines: Range<u64>,
    panels: &mut [Panel],
) -> Result<()> {
    if matrix.is_transposed {
        let mut strip = [Row::default(); PANELS];
        for channel in 0..matrix.length {
            let stored = &mut strip.as_flattened_mut()[..(lines.end - lines.start) as usize];
            floats.read(host, channel * matrix.lines + lines.start, stored)?;
            panels.iter_mut().zip(strip).for_each(|(panel, row)| panel.values[channel as usize] = row);
        }
        return Ok(());
    }
    let length = matrix.length as usize;
    let mut rows = vec![0.0; WIDTH * length];
    for (panel, lines) in panels.iter_mut().zip(split(lines, WIDTH as u64)) {
        let (stored, rest) = rows.split_at_mut((lines.end - lines.start) as usize * length);
        floats.read(host, lines.start * matrix.length, stored)?;
        rest.fill(0.0);
        kernels::transpose(cast_slice(&rows), WIDTH, length, cast_slice_mut(&mut panel.values[..length]));
    }
    Ok(())
}

/// Two to a byte, the first in its low half.
fn pack(low: f32, high: f32) -> u8 {
    // The sum has its whole number in its lowest bits, which is quicker than a checked conversion.
    (low + 16.0 * high + (1 << 23) as f32).to_bits() as u8
}

fn write_line(host: &dyn Host, to: Rounded, matrix: Matrix, line: u64, panel: &Panel) -> Result<()> {
    let column = line as usize % WIDTH;
    let pairs = panel.codes.as_chunks().0.iter();
    let codes: Vec<u8> = pairs.map(|[low, high]| pack(low[column], high[column])).collect();
    host.write(to.codes.at(line * matrix.code_bytes_per_line()), &codes)?;

    let scales: Vec<f32> = panel.levels.iter().map(|levels| levels.scales[column]).collect();
    let mut halves = vec![0; scales.len()];
    quantize::to_float16(&scales, &mut halves);
    let bytes = if matrix.scale_dtype == DType::Float16 { cast_slice(&halves) } else { cast_slice(&scales) };
    host.write(to.scales.at(line * matrix.scale_bytes_per_line()), bytes)?;

    let Some(array) = to.zero_points else { return Ok(()) };
    let zero_point = |levels: Option<&Levels>| levels.map_or(8.0, |levels| levels.zero_points[column]);
    let pairs = panel.levels.chunks(2).map(|pair| pack(zero_point(pair.first()), zero_point(pair.get(1))));
    host.write(array.at(line * matrix.zero_point_bytes_per_line()), &pairs.collect::<Vec<_>>())
}

pub async fn round(task: Task<'_>, model: File, layer: Layer, factor: &Factor) -> Result<CalibratedWeight> {
    let (host, start, size) = (task.host(), task.part(0.0, 0.0), factor.order.len());
    let Layer { ids, data, dtype, matrix, has_zero_points } = layer;
    let mut floats = Floats::new(start.hold(data.locate(start, model).await?).await?.address(), dtype);
    let digest = floats.digest(start, matrix.lines, matrix.length, matrix.is_transposed).await?;
    let mut feedback: Vec<Row> =
        zeroed_vec(factor.feedback.map_or(0, |_| feedback_start(size, size / WIDTH)));
    factor.feedback.map(|array| host.read(array.at(0), cast_slice_mut(&mut feedback))).transpose()?;
    let create = |bytes_per_line: u64| host.create(matrix.lines * bytes_per_line);
    let rounded = Rounded {
        codes: create(matrix.code_bytes_per_line())?,
        scales: create(matrix.scale_bytes_per_line())?,
        zero_points: has_zero_points.then(|| create(matrix.zero_point_bytes_per_line())).transpose()?,
    };

    let (mut panels, mut done) = (vec![Panel::new(size); PANELS.min(matrix.lines.div_ceil(8) as usize)], 0);
    for lines in split(0..matrix.lines, (PANELS * WIDTH) as u64) {
        let count = lines.end - lines.start;
        task.next_part(&mut done, count, matrix.lines).pause().await?;
        let panels = &mut panels[..(count as usize).div_ceil(WIDTH)];
        read_lines(host, &mut floats, matrix, lines.clone(), panels)?;
        for panel in &mut *panels {
            panel.search_levels(&factor.importance, matrix.scale_dtype, has_zero_points);
        }
        round_panels(panels, &factor.order, factor.feedback.map(|_| &feedback[..]));
        for panel in panels.iter_mut().filter(|panel| panel.has_strayed()) {
            panel.search_levels(&vec![1.0; size], matrix.scale_dtype, has_zero_points);
            round_panels(std::slice::from_mut(panel), &factor.order, None);
        }
        for (index, line) in lines.enumerate() {
            write_line(host, rounded, matrix, line, &panels[index / WIDTH])?;
        }
    }
    Ok(CalibratedWeight { ids, digest, scale_dtype: matrix.scale_dtype, rounded, gain: factor.gain })
}
