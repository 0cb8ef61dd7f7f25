//! Makes entries of the tensors that a header lists.

use super::header::{Header, TensorRecord};
use crate::base::collect::CollectVec;
use crate::base::dims;
use crate::base::dtype::DType::*;
use crate::base::error::{Result, ensure, error};
use crate::base::sort;
use crate::base::task::Task;
use crate::base::text::{self, ByName};
use crate::catalog::entry::{Entry, Place, Quantized, Storage};
use crate::catalog::info::{Granularity, QuantizationInfo, Role};
use crate::decode::grid::Grid;
use crate::decode::weight::{Codes, Origin, Parameter, Weight};
use crate::formats::checkpoint::Checkpoint;
use crate::kernels::Format;
use crate::kernels::ggml::BlockType;

const DEFAULT_ALIGNMENT: u64 = 32;

fn format_of(type_id: u32) -> Result<Format> {
    let dtype = match type_id {
        0 => Float32,
        1 => Float16,
        24 => Int8,
        25 => Int16,
        26 => Int32,
        27 => Int64,
        28 => Float64,
        30 => Bfloat16,
        43 => Float8E4M3Fn,
        _ => {
            let kind = BlockType::ALL.iter().find(|kind| kind.layout().id == type_id);
            return kind.map(|&kind| Format::Blocks(kind)).ok_or_else(|| {
                error!(
                    Unsupported,
                    "Its ggml type {type_id} is unknown. It may be retired, new, or of a fork of llama.cpp."
                )
            });
        }
    };
    Ok(Format::Plain(dtype))
}

/// Where the tensors of one file lie.
struct Data {
    start: u64,
    file_size: u64,
    alignment: u64,
    /// Of the tensors that have elements, in ascending order.
    offsets: Vec<u64>,
}

/// A later part of a split model has a `location`.
pub async fn list(
    task: Task<'_>,
    checkpoint: &mut Checkpoint,
    header: &Header,
    location: Option<&str>,
) -> Result<()> {
    let alignment =
        header.text("general.alignment").map_or(DEFAULT_ALIGNMENT, |text| text.parse().unwrap_or(0));
    ensure!(
        (1..1 << 32).contains(&alignment),
        Malformed,
        "Its general.alignment is no positive 32-bit integer."
    );
    let filled = header.tensors.iter().filter(|record| dims::count(&record.shape) > 0);
    let offsets: Vec<u64> = filled.map(|record| record.offset).collect_vec();
    let offsets = sort::sorted(&offsets, |&offset| (offset, 0));
    let start = header.end.next_multiple_of(alignment);
    let data = Data { start, file_size: header.file.size, alignment, offsets };
    for record in &header.tensors {
        let mut entry = Entry::named(&record.name, location);
        // The converter computes the frequencies of rotary embeddings, and stores them among the weights.
        entry.info.role = if record.name.starts_with("rope_") { Role::Constant } else { Role::Weight };
        entry.info.problem = describe(&mut entry, checkpoint.entries.len(), record, &data).err();
        checkpoint.add(task, entry).await?;
    }
    Ok(())
}

/// Fills in as much as is sound. Blocks are stored as uint8, with the bytes of each row along the last axis.
fn describe(entry: &mut Entry, id: usize, record: &TensorRecord, data: &Data) -> Result<()> {
    entry.set_shape(&record.shape)?;
    let (info, mut shape) = (&mut entry.info, record.shape.clone());
    let format = format_of(record.type_id)?;
    let dtype = format.storage();
    if let Format::Blocks(kind) = format {
        let (layout, elements) = (kind.layout(), kind.layout().elements as u64);
        let Some(row) = shape.last_mut().filter(|row| row.is_multiple_of(elements)) else {
            let shape = text::list(&record.shape);
            return Err(error!(InvalidShape, "The rows of {shape} are no whole blocks of {elements}."));
        };
        *row = (*row / elements).saturating_mul(layout.bytes as u64);
        info.shape = dims::to_stored(&shape);
        info.logical_shape = Some(record.shape.clone());
        info.quantization = Some(Box::new(QuantizationInfo {
            granularity: Granularity::Block,
            axis: Some(shape.len() - 1),
            block_size: Some(elements),
            ..quantization(layout.name, layout.bits)
        }));
    } else if dtype.is_integer() {
        info.role = Role::Constant;
    }
    info.dtype = Some(dtype);
    let length = dtype.byte_length(dims::count(&shape));
    let offset = data.locate(record.offset, length, format)?;
    info.byte_length = length;
    entry.storage = Some(Storage::dense(dtype, shape, Place::raw(info.location.clone(), offset)));
    if info.quantization.is_some() {
        let weight = Weight::of(Codes { format, origin: Origin::Tensor { id, nnz: None }, padding: None });
        entry.quantized = Some(Box::new(Quantized { weight, checks: Vec::new() }));
    }
    Ok(())
}

fn quantization(scheme: &str, bits: u32) -> QuantizationInfo {
    QuantizationInfo {
        source: "gguf".into(),
        scheme: scheme.into(),
        bits,
        granularity: Granularity::Tensor,
        axis: None,
        block_size: None,
        scale_ids: Vec::new(),
        scale_factor: 1.0,
        zero_point_id: None,
        default_zero_point: 0.0,
    }
}

impl Data {
    /// The offset in the file of `length` bytes at `offset` of the data.
    fn locate(&self, offset: u64, length: u64, format: Format) -> Result<u64> {
        if length == 0 {
            return Ok(0);
        }
        ensure!(offset.is_multiple_of(self.alignment), Malformed, "Its offset {offset} is not aligned.");
        let (start, size) = (self.start.saturating_add(offset), self.file_size);
        if let Some(next) = self.offsets.get(self.offsets.partition_point(|&other| other < offset) + 1) {
            // Forks give some ids to blocks of another size, which only the room for them shows.
            let room = next - offset;
            if room < length || matches!(format, Format::Blocks(_)) && room - length >= self.alignment {
                let error =
                    error!(SizeMismatch, "It has {room} bytes, but its type and shape need {length}.");
                return Err(error.at(start).counts(length, room));
            }
        }
        let end = start.saturating_add(length);
        if end > size {
            let error = error!(Truncated, "The file has {size} bytes, but its data runs to {end}."; "Get the whole file.");
            return Err(error.at(start).counts(end, size));
        }
        Ok(start)
    }
}

/// llama.cpp multiplies `NAME.weight` by `NAME.scale`, which has one value, or one for each expert.
pub fn apply_scales(entries: &mut [Entry]) {
    let mut scale_ids = ByName::default();
    for (id, entry) in entries.iter().enumerate() {
        if let Some(module) = entry.info.name.strip_suffix(".scale") {
            scale_ids.get_or_insert(module.as_bytes(), || id);
        }
    }
    for id in 0..entries.len() {
        let module = entries[id].info.name.strip_suffix(".weight");
        let Some(&scale_id) = module.and_then(|module| scale_ids.get(module.as_bytes())) else { continue };
        let Ok([entry, scale]) = entries.get_disjoint_mut([id, scale_id]) else { continue };
        let Ok(weight) = entry.weight(id, false) else { continue };
        // Beside other types, a longer `scale` is a learned gain, as of Gemma's router.
        let needs_scale =
            matches!(weight.codes.format, Format::Blocks(BlockType::Nvfp4) | Format::Plain(Float8E4M3Fn));
        if needs_scale || scale.info.shape == [1] {
            scale.info.role = Role::Scale;
            entry.info.problem = apply_scale(entry, weight, scale, scale_id).err();
        }
    }
}

fn apply_scale(entry: &mut Entry, weight: Weight, scale: &Entry, scale_id: usize) -> Result<()> {
    let values = scale.weight(scale_id, false).map_err(|error| error.within("In its scale"))?;
    let (shape, count) = (entry.info.real_shape(), dims::count(&scale.info.real_shape()));
    let bits = weight.codes.format.storage().bits() as u32;
    let described = entry.info.quantization.get_or_insert_with(|| Box::new(quantization("linear", bits)));
    let is_per_expert = count != 1;
    ensure!(
        !is_per_expert || matches!(shape[..], [experts, _, _] if experts == count),
        InvalidQuantization,
        "Its scale has {count} values: neither 1, nor one for each expert."
    );
    if is_per_expert && described.axis.is_none() {
        (described.granularity, described.axis) = (Granularity::Axis, Some(0));
    }
    let grid = if is_per_expert { Grid::per_axis(&shape, 0) } else { Grid::WHOLE };
    described.scale_ids.push(scale_id);
    let weight = Weight::linear(weight.codes, None, Parameter { values, grid });
    entry.quantized = Some(Box::new(Quantized { weight, checks: Vec::new() }));
    Ok(())
}
