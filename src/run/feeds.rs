//! Makes the inputs that a caller left out: those that follow from the others, or made-up ones.

use super::measure::Numbers;
use super::sizes::Input;
use crate::array::convert::convert;
use crate::base::dims;
use crate::base::dtype::DType;
use crate::base::encoding::Encoded;
use crate::base::error::{Result, ensure, error};
use crate::base::host::Host;
use crate::base::shape::Dim;
use crate::base::text::{hash, list, mix, shortened};
use crate::write::values::scramble;

/// The values of one input that is made.
const MAX_VALUES: u64 = 1 << 25;
/// Sizes for the axes that nothing fixes.
const TOKENS: u64 = 16;
const IMAGE_SIDE: u64 = 224;
const SAMPLING_RATE: u64 = 16_000;
/// Whisper takes no other.
const SPECTROGRAM_FRAMES: u64 = 3000;
/// So few floats are settings, such as a speed, and those are positive.
const MOST_SETTINGS: u64 = 4;

#[derive(Encoded)]
pub struct GivenFeed {
    pub name: String,
    pub shape: Vec<u64>,
}

#[derive(Encoded)]
pub struct NamedSize {
    pub name: String,
    pub size: u64,
}

#[derive(Encoded)]
pub struct Feed {
    pub name: String,
    pub value: Numbers,
}

/// What an input is for, by the names that exporters give.
#[derive(Clone, Copy, PartialEq)]
enum Purpose {
    Mask,
    TypeIds,
    Positions,
    Cache,
    /// Says whether a merged decoder has a cache.
    CacheSwitch,
    /// All else, which only the caller knows.
    Content,
}

fn purpose(input: &Input) -> Purpose {
    let name = input.name.to_ascii_lowercase();
    let is_float_3d_or_more = dtype_of(input).is_some_and(DType::is_float) && dims_of(input).len() > 2;
    match &name[..] {
        // A float mask with more axes is added to the scores, and depends on the model.
        _ if is_float_3d_or_more && name.ends_with("mask") => Purpose::Content,
        "mask" | "input_mask" | "pixel_mask" => Purpose::Mask,
        _ if name.ends_with("attention_mask") => Purpose::Mask,
        "token_type_ids" | "segment_ids" => Purpose::TypeIds,
        "position_ids" | "cache_position" => Purpose::Positions,
        "use_cache_branch" => Purpose::CacheSwitch,
        _ if is_float_3d_or_more && name.starts_with("past") && !name.ends_with("_values") => Purpose::Cache,
        _ => Purpose::Content,
    }
}

fn dtype_of(input: &Input) -> Option<DType> {
    input.r#type.as_ref().map(|kind| kind.dtype)
}

fn dims_of(input: &Input) -> &[Dim] {
    input.r#type.as_ref().and_then(|kind| kind.shape.0.as_deref()).unwrap_or_default()
}

fn has_word(dim: &Dim, word: &str) -> bool {
    dim.name.as_ref().is_some_and(|name| name.to_ascii_lowercase().contains(word))
}

/// The axis along which a cache grows.
fn past_axis(cache: &Input) -> Option<usize> {
    let dims = dims_of(cache);
    let named = dims.iter().position(|dim| has_word(dim, "past") || has_word(dim, "seq"));
    named.or(Some(dims.len() - 2)).filter(|&axis| dims[axis].size.is_none())
}

/// The sizes that the inputs so far have settled.
#[derive(Default)]
struct Settled {
    named: Vec<NamedSize>,
    batch: Option<u64>,
    /// The shape of the first content that has two axes or more, which is that of the token ids.
    content: Option<Vec<u64>>,
    /// The tokens in the cache.
    past: u64,
}

impl Settled {
    fn note(&mut self, input: &Input, shape: &[u64]) {
        for (dim, &size) in dims_of(input).iter().zip(shape) {
            let name = dim.name.clone().filter(|name| name != "?" && self.size_of(dim).is_none());
            self.named.extend(name.map(|name| NamedSize { name, size }));
        }
        match purpose(input) {
            Purpose::Cache if !input.name.contains("encoder") => {
                self.past = past_axis(input).and_then(|axis| shape.get(axis).copied()).unwrap_or(self.past);
            }
            Purpose::Content if shape.len() > 1 && (self.content.is_none() || input.name == "input_ids") => {
                (self.batch, self.content) = (Some(shape[0]), Some(shape.to_vec()));
            }
            _ => {}
        }
    }

    fn size_of(&self, dim: &Dim) -> Option<u64> {
        let named = || self.named.iter().find(|named| Some(&named.name) == dim.name.as_ref());
        dim.size.map(|size| size as u64).or_else(|| Some(named()?.size))
    }

    fn tokens(&self) -> Option<u64> {
        Some(self.content.as_ref()?[1])
    }

    /// The size of an axis that neither the type nor a name fixes.
    fn free_size(&self, input: &Input, axis: usize) -> Option<u64> {
        let (dims, purpose) = (dims_of(input), purpose(input));
        let (dim, rank, is_last) = (&dims[axis], dims.len(), axis + 1 == dims.len());
        let is_batch =
            has_word(dim, "batch") || axis == 0 && rank > 1 && !dims.iter().any(|dim| has_word(dim, "batch"));
        match purpose {
            _ if is_batch => Some(self.batch.unwrap_or(1)),
            Purpose::Cache => (past_axis(input) == Some(axis)).then_some(0),
            Purpose::CacheSwitch => Some(1),
            Purpose::Mask if is_last && rank <= 2 => Some(self.past + self.tokens()?),
            // A mask of pixels has the last axes of its image.
            Purpose::Mask if input.name == "pixel_mask" => {
                self.content.as_ref()?.iter().rev().nth(rank - 1 - axis).copied()
            }
            Purpose::Mask | Purpose::TypeIds | Purpose::Positions => self.tokens(),
            Purpose::Content => Some(match &input.name[..] {
                "input_values" | "audio" | "waveform" if is_last => SAMPLING_RATE,
                "input_features" if is_last => SPECTROGRAM_FRAMES,
                _ if has_word(dim, "channel") => 3,
                _ if rank == 4 && !input.name.ends_with("mask") => {
                    let has_channels_last = dims[3].size.is_some_and(|size| size <= 4.0);
                    if axis == 1 && !has_channels_last { 3 } else { IMAGE_SIDE }
                }
                _ => TOKENS,
            }),
        }
    }

    fn shape(&self, input: &Input) -> Option<Vec<u64>> {
        if input.r#type.as_ref()?.shape.0.is_none() {
            let is_like_ids = matches!(purpose(input), Purpose::Mask | Purpose::TypeIds | Purpose::Positions);
            return self.content.clone().filter(|_| is_like_ids);
        }
        let sizes = dims_of(input).iter().enumerate();
        sizes.map(|(axis, dim)| self.size_of(dim).or_else(|| self.free_size(input, axis))).collect()
    }

    /// The value at a position of an input. `uniform` is a random number from 0 to 1.
    fn value(&self, input: &Input, purpose: Purpose, shape: &[u64], position: u64, uniform: f64) -> f64 {
        let (name, is_float) = (&input.name[..], dtype_of(input).is_some_and(DType::is_float));
        match purpose {
            Purpose::Mask => 1.0,
            Purpose::TypeIds | Purpose::Cache => 0.0,
            Purpose::Positions => (self.past + position % shape.last().unwrap_or(&1)) as f64,
            Purpose::CacheSwitch => f64::from(self.past > 0),
            Purpose::Content => match input.table_rows {
                Some(rows) => (uniform * rows as f64).floor(),
                _ if name.ends_with("mask") => 0.0,
                _ if is_float && (input.is_positive || dims::count(shape) <= MOST_SETTINGS) => 0.5 + uniform,
                _ if is_float => 2.0 * uniform - 1.0,
                _ if dtype_of(input) == Some(DType::Uint8) => (uniform * 256.0).floor(),
                _ if name.ends_with("lengths") || name.ends_with("length") => {
                    self.tokens().unwrap_or(1) as f64
                }
                _ if name == "sr" || name.ends_with("_rate") => SAMPLING_RATE as f64,
                _ if dims::count(shape) == 1 => 1.0,
                // Any table has two rows.
                _ => (uniform * 2.0).floor(),
            },
        }
    }
}

/// SplitMix64, as a number from 0 to 1.
fn uniform(seed: u64, position: u64) -> f64 {
    let bits = scramble(seed.wrapping_add(position.wrapping_mul(0x9e37_79b9_7f4a_7c15)));
    (bits >> 11) as f64 / (1u64 << 53) as f64
}

/// Makes the inputs that follow from the `given` ones. With a `seed` it makes all that are missing, or fails.
pub fn make(
    host: &dyn Host,
    inputs: &[Input],
    given: &[GivenFeed],
    named: Vec<NamedSize>,
    seed: Option<u64>,
) -> Result<Vec<Feed>> {
    for NamedSize { name, .. } in &named {
        let is_known = inputs.iter().flat_map(dims_of).any(|dim| dim.name.as_ref() == Some(name));
        let name = shortened(name.as_bytes());
        ensure!(is_known, InvalidArgument, "No input has a dimension named \"{name}\".");
    }
    let (mut settled, mut missing, mut made) =
        (Settled { named, ..Settled::default() }, Vec::new(), Vec::new());
    for input in inputs {
        match given.iter().find(|feed| feed.name == input.name) {
            Some(feed) => settled.note(input, &feed.shape),
            None if seed.is_some() || purpose(input) != Purpose::Content => missing.push(input),
            None => {}
        }
    }
    // A mask is as long as the content and the cache together.
    missing.sort_by_key(|input| (purpose(input) != Purpose::Content, purpose(input) != Purpose::Cache));
    for input in missing {
        let name = shortened(input.name.as_bytes());
        let dtype = dtype_of(input).filter(|dtype| dtype.require_real().is_ok());
        let (Some(dtype), Some(shape)) = (dtype, settled.shape(input)) else {
            ensure!(
                seed.is_none(),
                Unsupported,
                "Input \"{name}\" cannot be made up: the model does not show its shape, or it holds no numbers."
            );
            continue;
        };
        let (count, purpose) = (dims::count(&shape), purpose(input));
        ensure!(
            count <= MAX_VALUES,
            TooLarge,
            "Input \"{name}\" would have the shape {}, past the limit of {MAX_VALUES} values.",
            list(&shape)
        );
        settled.note(input, &shape);
        let seed = mix(seed.unwrap_or(0), hash(input.name.as_bytes()));
        let numbers: Vec<f64> =
            (0..count).map(|at| settled.value(input, purpose, &shape, at, uniform(seed, at))).collect();
        let numbers = host.store(bytemuck::cast_slice(&numbers))?;
        let (data, None) = convert(host, numbers, count, DType::Float64, dtype)? else {
            return Err(error!(
                InvalidDtype,
                "Input \"{name}\" is {dtype}, which cannot hold the values that it needs."
            ));
        };
        made.push(Feed { name: input.name.clone(), value: Numbers { dtype, shape, data } });
    }
    Ok(made)
}
