//! Lists the tensors of one file.

use super::add_properties;
use super::json::{self, Json};
use crate::base::dtype::DType::{self, *};
use crate::base::error::{Result, ensure, error};
use crate::base::host::File;
use crate::base::limits::MAX_NAME_BYTES;
use crate::base::sort;
use crate::base::task::Task;
use crate::base::text::{list, shortened};
use crate::catalog::entry::{Entry, Place, Storage};
use crate::formats::checkpoint::Checkpoint;

const LENGTH_BYTES: u64 = 8;
const METADATA: &str = "__metadata__";

fn dtype_named(name: &str) -> Option<DType> {
    Some(match name {
        "F32" => Float32,
        "F16" => Float16,
        "BF16" => Bfloat16,
        "F64" => Float64,
        "C64" => Complex64,
        "BOOL" => Bool,
        "I8" => Int8,
        "U8" => Uint8,
        "I16" => Int16,
        "U16" => Uint16,
        "I32" => Int32,
        "U32" => Uint32,
        "I64" => Int64,
        "U64" => Uint64,
        "F8_E4M3" => Float8E4M3Fn,
        "F8_E4M3FNUZ" => Float8E4M3Fnuz,
        "F8_E5M2" => Float8E5M2,
        "F8_E5M2FNUZ" => Float8E5M2Fnuz,
        "F8_E8M0" => Float8E8M0,
        "F6_E2M3" => Float6E2M3,
        "F6_E3M2" => Float6E3M2,
        "F4" => Float4E2M1,
        _ => return None,
    })
}

/// The length of the header, if a file that starts with `head` looks as if it had one.
pub fn length_in(head: &[u8]) -> Option<u64> {
    let (&length, text) = head.split_first_chunk()?;
    Some(u64::from_le_bytes(length))
        .filter(|length| length >> 32 == 0 && text.trim_ascii_start().starts_with(b"{"))
}

/// Adds the tensors of a file in the order of their data. A shard has a `location`.
pub async fn read(
    task: Task<'_>,
    checkpoint: &mut Checkpoint,
    file: File,
    length: u64,
    location: Option<&str>,
) -> Result<()> {
    let base = LENGTH_BYTES + length;
    json::check_length(length)?;
    check_size(file, base)?;
    let header = Json::parse(&task.read(file.id.at(LENGTH_BYTES).range(length)).await?)
        .map_err(|error| error.within("The safetensors header is unusable").at(LENGTH_BYTES))?;
    add_properties(checkpoint, header.get(METADATA));
    let mut end = base;
    for DataOffsets { start, stop, index } in offsets(&header)? {
        let (name, tensor) = &header.members()[index];
        let offset = base + start;
        // The format allows no gap either. One may mean that all the data lies elsewhere.
        if offset != end {
            let fault = if offset < end { "overlaps" } else { "leaves a gap after" };
            let error = error!(Malformed, "Its data {fault} what comes before it, which ends at byte {end}.");
            return Err(error.in_tensor(name).at(offset).counts(end, offset));
        }
        end = base + stop;
        let mut entry = Entry::named(name, location);
        entry.info.problem = describe(&mut entry, tensor, offset, stop - start).err();
        checkpoint.add(task, entry).await?;
    }
    check_size(file, end)?;
    if file.size > end {
        let error = error!(Malformed, "The file goes on after the data of its last tensor.");
        return Err(error.at(end).counts(end, file.size));
    }
    Ok(())
}

fn check_size(File { size, .. }: File, end: u64) -> Result<()> {
    if end <= size {
        return Ok(());
    }
    let error =
        error!(Truncated, "This safetensors file has {size} bytes, but needs {end}."; "Get the whole file.");
    Err(error.at(size).counts(end, size))
}

/// Where a tensor's data starts and ends, and its index in the header.
#[derive(Clone, Copy)]
struct DataOffsets {
    start: u64,
    stop: u64,
    index: usize,
}

/// In ascending order.
fn offsets(header: &Json) -> Result<Vec<DataOffsets>> {
    let mut offsets = Vec::new();
    for (index, (name, tensor)) in (0..).zip(header.members()).filter(|(_, member)| member.0 != METADATA) {
        ensure!(
            name.len() as u64 <= MAX_NAME_BYTES,
            TooLarge,
            "A name exceeds the limit of {MAX_NAME_BYTES} bytes."
        );
        match tensor.get("data_offsets").sizes().as_deref() {
            Some(&[start, stop]) if start <= stop => offsets.push(DataOffsets { start, stop, index }),
            _ => {
                let error =
                    error!(Malformed, "Its data_offsets are not two ascending whole numbers below 2^53.");
                return Err(error.in_tensor(name).at(LENGTH_BYTES));
            }
        }
    }
    Ok(sort::sorted(&offsets, |span| (span.start, span.stop)))
}

/// Fills in as much as is sound of a tensor with `length` bytes at `offset`.
fn describe(entry: &mut Entry, tensor: &Json, offset: u64, length: u64) -> Result<()> {
    let (name, shape) = (tensor.get("dtype").text(), tensor.get("shape").sizes());
    entry.info.dtype = name.and_then(dtype_named);
    let shape =
        shape.ok_or_else(|| error!(InvalidShape, "Its shape is not a list of whole numbers below 2^53."))?;
    let count = entry.set_shape(&shape)?;
    let dtype = entry.info.dtype.ok_or_else(|| match name {
        Some(name) => error!(Unsupported, "The dtype \"{}\" is unknown.", shortened(name.as_bytes())),
        None => error!(InvalidDtype, "The data type is missing."; "Export the file again."),
    })?;
    let needed = dtype.byte_length(count);
    if needed != length {
        let error =
            error!(SizeMismatch, "It has {length} bytes, but {dtype} {} needs {needed}.", list(&shape));
        return Err(error.at(offset).counts(needed, length));
    }
    entry.storage = Some(Storage::dense(dtype, shape, Place::raw(entry.info.location.clone(), offset)));
    entry.info.byte_length = length;
    Ok(())
}
