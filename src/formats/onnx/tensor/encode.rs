//! The protobuf framing around a tensor's data. The data itself stays with the caller, who joins
//! the pieces, so that encoding a large tensor takes no memory here.

use crate::base::dims;
use crate::base::dtype::DType;
use crate::base::error::{Error, Result};
use crate::base::field::{self, Fault};
use crate::base::host::{FileId, Host};
use crate::base::job::at_least;
use crate::formats::onnx::proto::{SparseTensorProto, TensorProto};
use crate::formats::onnx::wire::schema::data;
use prost::Message;
use prost::encoding::WireType;

/// What precedes `length` bytes in field `number`, or in a delimited stream if `number` is 0.
pub fn length_prefix(number: u32, length: u64) -> Vec<u8> {
    let mut bytes = Vec::new();
    if number > 0 {
        field::push_key(number, WireType::LengthDelimited, &mut bytes);
    }
    field::push_varint(length, &mut bytes);
    bytes
}

/// A TensorProto up to the first byte of its `raw_data`, or up to its first string field.
pub fn tensor_head(name: &str, dtype: DType, shape: &[u64]) -> Vec<u8> {
    let name = (!name.is_empty()).then(|| name.to_owned().into());
    let (dims, data_type) = (dims::to_stored(shape), Some(dtype.id().into()));
    let mut bytes = TensorProto { dims, data_type, name, ..Default::default() }.encode_to_vec();
    if dtype != DType::String {
        bytes.extend(length_prefix(data::RAW, dtype.byte_length(dims::count(shape))));
    }
    bytes
}

/// The `string_data` fields for `count` handles into `text`.
pub fn string_fields(host: &dyn Host, handles: FileId, count: u64, text: FileId) -> Result<FileId> {
    let mut buffer = Vec::<[u32; 2]>::new();
    let mut walk = |out: Option<FileId>| {
        let mut written = 0;
        for start in (0..count).step_by(4096) {
            let batch = at_least(&mut buffer, (count - start).min(4096) as usize);
            host.read(handles.at(start * 8), bytemuck::cast_slice_mut(batch))?;
            for &mut [offset, length] in batch {
                let prefix = length_prefix(data::STRING, length.into());
                if let Some(out) = out {
                    host.write(out.at(written), &prefix)?;
                    host.copy(text.at(offset.into()), length.into(), out.at(written + prefix.len() as u64))?;
                }
                written += prefix.len() as u64 + u64::from(length);
            }
        }
        Ok(written)
    };
    // The first walk only measures.
    let out = host.create(walk(None)?)?;
    walk(Some(out)).map(|_| out)
}

/// What goes before a SparseTensorProto's values, before its indices, and after them.
pub fn sparse_frame(shape: &[u64], values_length: u64, indices_length: u64) -> Vec<Vec<u8>> {
    let dims = SparseTensorProto { dims: dims::to_stored(shape), ..Default::default() };
    vec![length_prefix(1, values_length), length_prefix(2, indices_length), dims.encode_to_vec()]
}

/// The length in front of a delimited message, and that length's own size. `None` if `head` is too
/// short to tell and more may follow.
pub fn read_length_prefix(head: &[u8]) -> Result<Option<(u64, usize)>> {
    match field::varint(head) {
        Err(Fault::Short) => Ok(None),
        other => other.map(Some).map_err(Error::from),
    }
}
