//! A few hundred of a tensor's values, which tell it from others through quantization noise.
//!
//! They are a 16 by 16 block from the middle, which one short read gives, and which lies in the same place
//! when the tensor is transposed. The edges would do less well: that is where padding is.

use super::conversion::{self, Conversion};
use super::piece::{Cut, Piece};
use super::profile::Profile;
use super::shapes::{Fit, fit, squeezed};
use crate::analysis::alignment::Rearrangement;
use crate::base::collect::CollectVec;
use crate::base::dims;
use crate::base::error::{Result, survivable};
use crate::base::job::Needs;
use crate::base::task::Task;
use crate::base::text::mix;
use crate::decode::gather::gather;
use crate::decode::read::{Form, read};
use crate::decode::reader::Reader;
use crate::decode::selection::{Selection, SlicePart, offset_of};
use crate::decode::tiles::Tiles;
use crate::kernels::{self, lanes};
use crate::load::values::{Access, Loader, Values};

const SIDE: u64 = 16;
const AREA: u64 = SIDE * SIDE;
/// The most values to decode for one.
const MOST_READ: u64 = SIDE << 12;
/// The most that the fingerprints of two matrices may differ. It is 3 dB.
const LOOSE: f64 = 0.5;

/// A piece that may need a partner.
pub struct Probe {
    pub piece: Piece,
    pub print: Fingerprint,
}

/// A tensor, what is done to it, and the pieces of it to take fingerprints of.
pub struct Wanted<'a> {
    pub tensor: usize,
    pub conversion: Option<&'a Conversion>,
    pub cuts: &'a [Option<Cut>],
}

impl<'a> Wanted<'a> {
    pub fn whole(tensor: usize, profiles: &'a [Profile]) -> Self {
        Self { tensor, conversion: profiles[tensor].conversion.as_deref(), cuts: &[None] }
    }

    pub fn piece(piece: &'a Piece, profiles: &'a [Profile]) -> Self {
        Self { cuts: std::slice::from_ref(&piece.cut), ..Self::whole(piece.tensor, profiles) }
    }
}

/// A probe for each of these pieces that can be read as numbers. All are announced first, so that their requests do
/// not wait for each other.
pub async fn probe(task: Task<'_>, loader: &mut Loader, wanted: &[Wanted<'_>]) -> Result<Vec<Probe>> {
    let (host, mut probes) = (task.host(), Vec::new());
    for each in
        wanted.iter().filter(|each| wanted.len() > 1 && each.conversion.is_none() && !host.is_all_resident())
    {
        if Loader::share(&loader.catalog.entry(host, each.tensor)?) == 0.0
            && let Ok(values) =
                survivable(conversion::load(task, loader, each.tensor, None, Access::Slice).await)?
        {
            each.cuts.iter().try_for_each(|&cut| {
                Fingerprint::expect(task, &values, Piece { tensor: each.tensor, cut })
            })?;
        }
        host.free_arrays();
    }
    for &Wanted { tensor, conversion, cuts } in wanted {
        if let Ok(values) =
            survivable(conversion::load(task, loader, tensor, conversion, Access::Slice).await)?
        {
            let rearrangement = conversion.and_then(|conversion| conversion.rearrangement.as_ref());
            for piece in cuts.iter().map(|&cut| Piece { tensor, cut }) {
                let print = survivable(Fingerprint::take(task, &values, piece, rearrangement).await)?;
                probes.extend(print.ok().map(|print| Probe { piece, print }));
            }
        }
        host.free_arrays();
    }
    Ok(probes)
}

/// The same for whole tensors.
pub async fn probe_whole(
    task: Task<'_>,
    loader: &mut Loader,
    tensors: &[Profile],
    ids: &[usize],
) -> Result<Vec<Probe>> {
    probe(task, loader, &ids.iter().map(|&id| Wanted::whole(id, tensors)).collect_vec()).await
}

#[derive(Clone)]
pub struct Fingerprint {
    /// Of what it stands for: a tensor, or a cut of one.
    pub shape: Vec<u64>,
    /// With the shorter of the last two axes first. What is not finite is 0.
    values: Vec<f32>,
    /// The same with those axes swapped, if they are equally long.
    turned: Vec<f32>,
    /// The sum of the squared distances from the mean.
    energy: f64,
    /// Whether all the values are equal, so that it could be of nearly any tensor.
    pub is_flat: bool,
}

/// How many indices of each axis to take.
fn window(shape: &[u64]) -> Vec<u64> {
    let sizes = squeezed(shape);
    let (mut counts, mut room) = (Vec::new(), AREA);
    for &size in shape.iter().rev() {
        // The last axis leaves room for the one before it.
        let is_last = room == AREA && sizes.len() > 1 && size > 1;
        let most = if is_last { AREA / sizes[sizes.len() - 2].clamp(1, SIDE) } else { room };
        counts.push(size.min(most.max(1)));
        room /= size.clamp(1, most.max(1));
    }
    counts.reverse();
    counts
}

fn transposed(values: &[f32], rows: usize, columns: usize) -> Vec<f32> {
    let mut turned = vec![0f32; values.len()];
    for (from, to) in values.chunks(rows * columns).zip(turned.chunks_mut(rows * columns)) {
        kernels::transpose(bytemuck::cast_slice(from), rows, columns, bytemuck::cast_slice_mut(to));
    }
    turned
}

/// Where a fingerprint's values lie.
struct Site {
    /// Of the tensor, or of its cut.
    shape: Vec<u64>,
    counts: Vec<u64>,
    selection: Selection,
    /// The wanted values of a row start at `skipped`, in rows of `stride`.
    skipped: u64,
    stride: u64,
}

impl Site {
    fn new(whole: &[u64], piece: Piece, is_spread: bool) -> Result<Self> {
        let (starts, shape) = piece.bounds(whole);
        let counts = window(&shape);
        let part = |axis: usize| {
            let step = if is_spread { shape[axis] / counts[axis].max(1) } else { 1 }.max(1);
            let start = starts[axis] + shape[axis].saturating_sub(counts[axis] * step).div_ceil(2);
            let stop = start + counts[axis].saturating_sub(1) * step + 1;
            SlicePart::Range { start: start as i64, stop: stop as i64, step }
        };
        let mut slice = (0..shape.len()).map(part).collect_vec();
        let (mut skipped, mut stride) = (0, counts.last().map_or(1, |&count| count.max(1)));
        // Short rows are read whole, which is one request instead of one for each.
        if let (Some(&length), Some(&SlicePart::Range { start, step: 1, .. })) = (whole.last(), slice.last())
            && (dims::count(&counts) / stride).saturating_mul(length) <= MOST_READ
        {
            (skipped, stride) = (start as u64, length);
            slice.pop();
        }
        Ok(Self { selection: Selection::new(whole, &slice)?, shape, counts, skipped, stride })
    }
}

impl Fingerprint {
    /// Says what `take` will read.
    fn expect(task: Task, values: &Values, piece: Piece) -> Result<()> {
        let (tiles, reader) =
            (Tiles::of(&Site::new(&values.shape, piece, false)?.selection), Reader::new(&values.weight));
        let mut needs = Needs::default();
        tiles.step(0, tiles.total).for_each(|tile| reader.needs(tile.start, tile.span, &mut needs));
        needs.ranges().into_iter().for_each(|range| task.expect(range));
        Ok(())
    }

    async fn take(
        task: Task<'_>,
        values: &Values,
        piece: Piece,
        rearrangement: Option<&Rearrangement>,
    ) -> Result<Self> {
        let (whole, mut is_spread) = (rearrangement.map_or(&values.shape, |new| &new.shape), false);
        loop {
            let Site { shape, counts, selection, skipped, stride } = Site::new(whole, piece, is_spread)?;
            let (mut sample, width) =
                (vec![0f32; dims::count(&counts) as usize], counts.last().map_or(1, |&count| count.max(1)));
            let place = |i: u64| i / width * stride + skipped + i % width;
            if let Some(stored) = rearrangement.map(Rearrangement::strides) {
                let (start, strides) = selection.layout();
                let position = |i| offset_of(&stored, start + offset_of(&strides, place(i))) as i64;
                let positions = (0..sample.len() as u64).map(position).collect_vec();
                let array =
                    gather(task, &values.weight, &[dims::count(whole)], (0, &positions), None).await?;
                task.host().read(array.at(0), bytemuck::cast_slice_mut(&mut sample))?;
            } else {
                let array = read(task, &values.weight, &selection, 0..MOST_READ, Form::Float32, None).await?;
                for (row, into) in (0..).zip(sample.chunks_mut(width as usize)) {
                    task.host().read(array.at(4 * place(row * width)), bytemuck::cast_slice_mut(into))?;
                }
            }
            let print = Self::new(shape, &squeezed(&counts), sample);
            // A pruned block says nothing. Values from all over may.
            if !print.is_flat || is_spread || counts == print.shape {
                return Ok(print);
            }
            is_spread = true;
        }
    }

    fn new(shape: Vec<u64>, counts: &[u64], mut values: Vec<f32>) -> Self {
        values.iter_mut().for_each(|value| *value = if value.is_finite() { *value + 0.0 } else { 0.0 });
        let mut turned = Vec::new();
        if let ([.., rows, columns], [.., height, width], false) =
            (&squeezed(&shape)[..], counts, values.is_empty())
            && rows >= columns
        {
            turned = transposed(&values, *height as usize, *width as usize);
            if rows > columns {
                values = std::mem::take(&mut turned);
            }
        }
        let summary = kernels::summarize(&values, 0.0);
        let (sum, squares, (min, max)) =
            (lanes::total(summary.sum), lanes::total(summary.squares), summary.extremes());
        // A little of the mean counts too, so that a constant is close to its own rounding.
        let energy = squares - 0.9999 * sum * sum / values.len().max(1) as f64;
        Self { shape, values, turned, energy, is_flat: min >= max }
    }

    /// The squared difference as a share of the energy. `is_turned` matters only if the two are square.
    pub fn distance_as(&self, other: &Self, is_turned: bool) -> f64 {
        let theirs = match fit(&self.shape, &other.shape) {
            None => return f64::INFINITY,
            Some(Fit::Square) if is_turned && !other.turned.is_empty() => &other.turned,
            Some(_) => &other.values,
        };
        let error = lanes::total(kernels::accumulate(&self.values, theirs).error);
        if error == 0.0 { 0.0 } else { error / lanes::lesser(self.energy, other.energy) }
    }

    /// The same, whichever way round is closer.
    pub fn distance(&self, other: &Self) -> f64 {
        let straight = self.distance_as(other, false);
        if other.turned.is_empty() {
            straight
        } else {
            lanes::lesser(straight, self.distance_as(other, true))
        }
    }

    /// Whether a square pair is transposed, if its values clearly say.
    pub fn is_turned(&self, other: &Self) -> Option<bool> {
        let [straight, turned] = [false, true].map(|is_turned| self.distance_as(other, is_turned));
        let (near, far) = (lanes::lesser(straight, turned), lanes::greater(straight, turned));
        (near < far / 2.0 && near <= self.tolerance()).then_some(turned < straight)
    }

    /// Whether its values are whole numbers or halves, as those of a grid of positions are.
    pub fn is_grid(&self) -> bool {
        self.values.iter().all(|value| (2.0 * value).fract() == 0.0)
    }

    /// The largest distance that is no accident. Few values agree by chance, and the gains and biases of
    /// different layers resemble each other.
    pub fn tolerance(&self) -> f64 {
        match self.values.len() {
            ..4 => 1e-5,
            4..8 => 1e-3,
            8..16 => 0.03,
            64.. if squeezed(&self.shape).len() > 1 => LOOSE,
            _ => 0.1,
        }
    }

    /// The same for equal fingerprints, either way round. From `band` 1 on it is 16 signs of differences
    /// between values, which noise of 20 dB leaves alone more often than not.
    pub fn key(&self, band: u64) -> u64 {
        let value = |i: usize| self.values[i] + self.turned.get(i).copied().unwrap_or(0.0);
        let count = self.values.len();
        if band == 0 || count == 0 {
            return (0..count).fold(0, |key, i| mix(key, value(i).to_bits().into()));
        }
        (0..16).fold(0, |key, bit| {
            let places = mix(mix(band, bit), 1).to_le_bytes().map(|byte| (usize::from(byte) * count) >> 8);
            2 * key + u64::from(value(places[0]) + value(places[1]) > value(places[2]) + value(places[3]))
        })
    }
}
