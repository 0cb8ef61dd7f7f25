//! Chooses the windows through which the scanner sees a file, and guesses at those to come.

use super::strides::Strides;

/// A window starts this small after each weight, and grows while metadata continues.
const FIRST_WINDOW: u64 = crate::formats::HEAD_BYTES;
const LARGEST_WINDOW: u64 = 1 << 20;
/// How many times as long as the metadata since the last weight the next window is.
const GROWTH: u64 = 6;
/// The nodes come first, and are taken to fill this share of the file.
const NODES_SHARE: u64 = 64;
/// With the window itself, these fill a browser's six connections to one host.
const GUESSES: usize = 5;
/// Some predictions have been guessed at already.
const PREDICTIONS: usize = 12;
const REMEMBERED_GUESSES: usize = 64;
/// A guess starts this far before the predicted offset.
const MARGIN: u64 = 4 << 10;
/// A guess is of use if this much of it lies ahead.
const LEAST_REST: u64 = 1 << 10;
/// Guessing stops once wrong guesses amount to this share of the file.
const WASTE_SHARE: u64 = 32;
pub const GUESS_BYTES: u64 = FIRST_WINDOW;

#[derive(Default)]
pub struct Windows {
    size: u64,
    /// Of the next window.
    pub length: u64,
    /// Where the last weight ended.
    weight_end: u64,
    strides: Strides,
    /// Where each guess starts. Those from `first_new` on go with the next window.
    guesses: Vec<u64>,
    first_new: usize,
    wasted: u64,
}

impl Windows {
    pub fn new(size: u64) -> Self {
        Self { size, length: FIRST_WINDOW, ..Self::default() }
    }

    pub fn new_guesses(&self) -> &[u64] {
        &self.guesses[self.first_new..]
    }

    /// How much is known from `offset` on, by a guess.
    fn guessed(&self, offset: u64) -> Option<u64> {
        let holds = |&&start: &&u64| start <= offset && offset + LEAST_REST <= start + GUESS_BYTES;
        self.guesses.iter().find(holds).map(|start| start + GUESS_BYTES - offset)
    }

    /// The scanner has come to `position`, after a window that ended at `window_end`.
    pub fn advance(&mut self, window_end: u64, position: u64) {
        if position >= window_end + FIRST_WINDOW {
            self.strides.push(position - self.weight_end);
            self.weight_end = position;
        }
        if self.guesses.len() > REMEMBERED_GUESSES {
            self.guesses.drain(..GUESSES);
        }
        self.first_new = self.guesses.len();
        // A window that reached past a right guess would cost the round trip that the guess was to save.
        if let Some(rest) = self.guessed(position) {
            self.length = rest;
            self.wasted = self.wasted.saturating_sub(GUESS_BYTES);
            return;
        }
        let nodes = if self.size <= LARGEST_WINDOW { self.size } else { self.size / NODES_SHARE };
        let least = if self.weight_end == 0 { nodes } else { 0 };
        let grown = position.saturating_sub(self.weight_end).saturating_mul(GROWTH);
        self.length = grown.max(least).clamp(FIRST_WINDOW, LARGEST_WINDOW);
        for offset in self.strides.predict(self.weight_end).take(PREDICTIONS) {
            if self.new_guesses().len() == GUESSES || self.wasted > self.size / WASTE_SHARE {
                break;
            }
            if offset >= position + self.length + MARGIN
                && offset < self.size
                && self.guessed(offset).is_none()
            {
                self.guesses.push(offset - MARGIN);
                self.wasted += GUESS_BYTES;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Scans weights of these sizes, each after 100 bytes of metadata. Gives the round trips and the bytes fetched.
    fn scan(weights: &[u64]) -> (usize, u64) {
        let mut windows = Windows::new(weights.iter().map(|weight| 100 + weight).sum());
        let (mut position, mut trips, mut fetched) = (0, 0, Vec::<(u64, u64)>::new());
        for weight in weights {
            let end = position + windows.length;
            if !fetched.iter().any(|range| range.0 <= position && end <= range.1) {
                trips += 1;
                fetched.push((position, end));
            }
            fetched.extend(windows.new_guesses().iter().map(|&start| (start, start + GUESS_BYTES)));
            position += 100 + weight;
            windows.advance(end, position);
        }
        (trips, fetched.iter().map(|(start, end)| end - start).sum())
    }

    #[test]
    fn repeated_layers_take_a_round_trip_for_several_weights() {
        let layer = [600_000, 600_000, 600_000, 600_000, 2_400_000, 2_400_000];
        let (trips, _) = scan(&layer.repeat(20));
        assert!(trips <= 120 / 3, "{trips} round trips for 120 weights");
    }

    #[test]
    fn wrong_guesses_stay_a_small_share_of_the_file() {
        let weights: Vec<u64> = (0..200).map(|i| 100_000 + i * i * 7919 % 300_000).collect();
        let ((trips, bytes), size) = (scan(&weights), weights.iter().sum::<u64>());
        assert!(bytes <= 200 * FIRST_WINDOW + size / 30, "{bytes} bytes of {size} in {trips} round trips");
    }

    #[test]
    fn the_second_window_holds_all_of_a_small_file_of_metadata() {
        let mut windows = Windows::new(1_000_000);
        windows.advance(FIRST_WINDOW, FIRST_WINDOW - 50);
        assert_eq!(windows.length, 1_000_000);
    }
}
