//! Cuts a selection into tiles: stretches of the tensor that are decoded in one go, from which the
//! selected elements are then picked. Decoding a few unwanted elements costs less than another read.

use super::WINDOW;
use super::selection::{Selection, Stride, offset_of};

/// The most unwanted elements to decode between two wanted ones.
pub const MAX_GAP: u64 = 256;
/// A run this long is worth a tile of its own, which needs no picking.
const LONG_RUN: u64 = 256;
/// The fewest elements that are worth a call to the host.
const SHORTEST_COPY: u64 = 32;
/// About how many elements one step of a job covers.
pub const STEP_ELEMENTS: u64 = 2 << 20;
/// The least and, for the gap before it, the most that a tile counts towards a step.
pub const TILE_COST: u64 = 64;
pub const GAP_COST: u64 = 8 << 10;

#[derive(Clone, Copy)]
pub struct Tile<'a> {
    /// Where its first element lands in the selection, and how many land.
    pub position: u64,
    pub count: usize,
    /// The stretch of the tensor.
    pub start: u64,
    pub span: usize,
    /// The elements to pick, counted from `picks[0]`. Empty if all are wanted.
    pub picks: &'a [u32],
    /// Above 1 where the elements are evenly spaced. Tiles [`Tiles::for_copying`] then have no `picks`.
    pub stride: u64,
}

impl Tile<'_> {
    /// Consecutive elements.
    pub fn run(start: u64, count: usize) -> Self {
        Self { position: start, count, start, span: count, picks: &[], stride: 1 }
    }

    /// The position in the selection that follows it.
    pub fn end(self) -> u64 {
        self.position + self.count as u64
    }
}

pub struct Tiles {
    pub total: u64,
    offset: u64,
    /// The elements of the innermost axes, which no tile divides except at a job's two ends.
    block: u64,
    /// The axes around those, innermost first. A tile takes up to `repeats` blocks along the first.
    outer: Vec<Stride>,
    repeats: u64,
    picks: Vec<u32>,
}

impl Tiles {
    pub fn of(selection: &Selection) -> Self {
        let (offset, strides) = selection.layout();
        Self::new(offset, &strides)
    }

    /// `strides` run from the last axis to the first.
    pub fn new(offset: u64, strides: &[Stride]) -> Self {
        let mut tiles = Self::collapsed(offset, strides);
        match tiles.outer[..] {
            [Stride { stride: 1, .. }] | [Stride { stride: 1, count: LONG_RUN.., .. }, ..] => {
                tiles.repeats = WINDOW
            }
            _ => tiles.choose_picks(),
        }
        tiles
    }

    /// For elements that are copied as they are, past the window: each tile is a run along the
    /// innermost axis, of at most `widest_stride`. `None` if the runs are too short to pay.
    pub fn for_copying(selection: &Selection, widest_stride: u64) -> Option<Self> {
        let (offset, strides) = selection.layout();
        let tiles = Self::collapsed(offset, &strides);
        let Stride { count, stride } = tiles.outer[0];
        let pays = stride <= widest_stride && (count >= SHORTEST_COPY || tiles.outer.len() == 1);
        pays.then(|| Self { repeats: STEP_ELEMENTS / stride, ..tiles })
    }

    /// Without the axes of one element, and with those that continue each other joined.
    fn collapsed(offset: u64, strides: &[Stride]) -> Self {
        let total = strides.iter().fold(1u64, |total, axis| total.saturating_mul(axis.count));
        let mut outer: Vec<Stride> = Vec::new();
        for &axis in strides.iter().filter(|axis| total > 0 && axis.count > 1) {
            match outer.last_mut() {
                Some(inner) if inner.count.checked_mul(inner.stride) == Some(axis.stride) => {
                    inner.count *= axis.count
                }
                _ => outer.push(axis),
            }
        }
        if outer.is_empty() {
            outer.push(Stride { count: 1, stride: 1 });
        }
        Self { total, offset, block: 1, outer, repeats: 1, picks: Vec::new() }
    }

    /// Takes in axes, from the innermost, for as long as they fit a window without large gaps.
    fn choose_picks(&mut self) {
        let mut span = 1;
        self.picks.push(0);
        loop {
            let Stride { count, stride } = self.outer[0];
            // The outer axes of a rearranged tensor can step back into what the inner ones span.
            let is_far = stride.checked_sub(span).is_none_or(|gap| gap > MAX_GAP);
            self.repeats = if is_far { 1 } else { count.min((WINDOW - span) / stride + 1) };
            for i in self.block..self.block * self.repeats {
                self.picks.push(self.picks[(i - self.block) as usize] + stride as u32);
            }
            if self.repeats < count || self.outer.len() == 1 {
                return;
            }
            (self.block, span) = (self.block * count, span + (count - 1) * stride);
            self.outer.remove(0);
        }
    }

    /// The tile that starts at `position` of the selection and ends by `end`.
    pub fn at(&self, position: u64, end: u64) -> Tile<'_> {
        let (block, within) = (position / self.block, position % self.block);
        let blocks = self.repeats.min(self.outer[0].count - block % self.outer[0].count);
        let count = (blocks * self.block - within).min(end - position) as usize;
        let start = self.offset + offset_of(&self.outer, block);
        let Some(picks) = self.picks.get(within as usize..within as usize + count) else {
            let stride = self.outer[0].stride;
            return Tile {
                position,
                count,
                start,
                span: (count - 1) * stride as usize + 1,
                picks: &[],
                stride,
            };
        };
        let span = (picks[count - 1] - picks[0]) as usize + 1;
        Tile {
            position,
            count,
            start: start + u64::from(picks[0]),
            span,
            picks: if span == count { &[] } else { picks },
            stride: if self.block == 1 { self.outer[0].stride } else { 1 },
        }
    }

    /// Every tile of a selection that is not empty.
    pub fn all(&self) -> impl Iterator<Item = Tile<'_>> {
        self.between(0, self.total)
    }

    /// The tiles from one position of the selection up to a later one.
    pub fn between(&self, start: u64, end: u64) -> impl Iterator<Item = Tile<'_>> {
        std::iter::successors(Some(self.at(start, end)), move |tile| {
            (tile.end() < end).then(|| self.at(tile.end(), end))
        })
    }

    /// The tiles of one step, from `position` on.
    pub fn step(&self, mut position: u64, end: u64) -> impl Iterator<Item = Tile<'_>> {
        let (mut cost, mut reached) = (0, u64::MAX);
        std::iter::from_fn(move || {
            let tile = (position < end && cost < STEP_ELEMENTS).then(|| self.at(position, end))?;
            // Near ranges are fetched with the gaps between them, so those count too.
            cost += (tile.span as u64 + tile.start.saturating_sub(reached).min(GAP_COST)).max(TILE_COST);
            (position, reached) = (position + tile.count as u64, tile.start + tile.span as u64);
            Some(tile)
        })
    }
}

/// Copies `source[pick - picks[0]]` for each pick.
#[inline]
pub fn pick<T: Copy>(source: &[T], picks: &[u32], target: &mut [T]) {
    let first = picks.first().copied().unwrap_or(0);
    let element = |pick: u32| source[(pick - first) as usize];
    // Four at a time, since a build for size unrolls no loop.
    let ((targets, last_targets), (fours, last_picks)) =
        (target[..picks.len()].as_chunks_mut(), picks.as_chunks());
    for (target, &[a, b, c, d]) in targets.iter_mut().zip(fours) {
        *target = [element(a), element(b), element(c), element(d)];
    }
    last_targets.iter_mut().zip(last_picks).for_each(|(target, &pick)| *target = element(pick));
}
