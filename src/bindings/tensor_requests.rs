//! What JavaScript can ask for about tensors in memory. After a change, run `npm run generate`.

use super::protocol::requests;
use super::reads::{self, Target};
use crate::analysis::histogram::Histogram;
use crate::analysis::stats::Stats;
use crate::array::sparsify::{NonZeros, sparsify};
use crate::array::transpose::Transposition;
use crate::array::{convert, indices, npy};
use crate::base::dims;
use crate::base::dtype::DType;
use crate::base::error::Error;
use crate::base::host::{File, FileId};
use crate::base::shape::{Shape, TensorType};
use crate::catalog::feeds::{self, Feed};
use crate::decode::read::Form;
use crate::decode::selection::{Selection, SlicePart};
use crate::formats::tensor_proto::encode;
use crate::load::stored::{self, StoredTensor};

type Sizes = Vec<u64>;
type Slice = Vec<SlicePart>;

pub const TABLE: u32 = 0;

requests! { task, host;
    // Values, of a caller's array or of a model's tensor.
    read_values(target: Target, slice: Slice, first: u64, count: u64, form: Form, out: Option<FileId>) -> FileId =
        reads::read(task, target, &slice, first..first.saturating_add(count), form, out).await?;
    stats(target: Target, slice: Slice, bins: Option<u64>) -> (Stats, Option<FileId>) =
        reads::stats(task, target, &slice, bins).await?;
    check_target(target: Target) -> () = target.select(task, &[]).await?.0.weight.codes.format.storage().require_real()?;
    check_bins(bins: u64) -> () = Histogram::check(bins)?;
    slice_shape(shape: Sizes, slice: Slice) -> Sizes = Selection::new(&shape, &slice)?.shape();

    // Tensors in memory.
    parse(message: File, is_sparse: bool) -> (String, StoredTensor) = stored::parse(task, message, is_sparse).await?;
    check_length(dtype: DType, shape: Sizes, found: u64, in_bytes: bool) -> () =
        dims::check_length(dtype, &shape, found, in_bytes)?;
    convert(numbers: FileId, count: u64, dtype: DType, wanted: DType) -> (FileId, Option<u64>) =
        convert::convert(host, numbers, count, dtype, wanted)?;
    move_channels(data: FileId, shape: Sizes, rank: usize, width: u64, to_last: bool) -> FileId =
        Transposition::of_channels(&shape, rank, to_last)?.run(host, data, width)?;
    sparsify(data: FileId, dtype: DType, count: u64) -> NonZeros = sparsify(host, data, dtype, count)?;
    check_sparse(shape: Sizes, values_shape: Sizes, dtype: DType, indices_shape: Sizes) -> () =
        indices::check_parts(&shape, &values_shape, Some((dtype, &indices_shape)))?;
    linearize(shape: Sizes, data: FileId, dtype: DType, indices_shape: Sizes) -> FileId =
        indices::linearize(task, &shape, data.at(0), dtype, &indices_shape).await?;
    coordinates(positions: FileId, nnz: u64, shape: Sizes) -> FileId = indices::coordinates(host, positions, nnz, &shape)?;

    // The framing of files.
    tensor_head(name: String, dtype: DType, shape: Sizes) -> Vec<u8> = encode::tensor_head(&name, dtype, &shape);
    string_fields(handles: FileId, count: u64, text: FileId) -> FileId = encode::string_fields(host, handles, count, text)?;
    sparse_frame(shape: Sizes, values_length: u64, indices_length: u64) -> Vec<Vec<u8>> =
        encode::sparse_frame(&shape, values_length, indices_length);
    length_prefix(length: u64) -> Vec<u8> = encode::length_prefix(0, length);
    read_length_prefix(head: Vec<u8>) -> Option<(u64, usize)> = encode::read_length_prefix(&head)?;
    npy_header(dtype: DType, shape: Sizes, characters: u32) -> Vec<u8> = npy::header(dtype, &shape, characters);

    // Shapes and types.
    check_rank(rank: usize) -> () = dims::check_rank(rank)?;
    decode_shape(bytes: Vec<u8>, is_tensorflow: bool) -> Shape =
        if is_tensorflow { Shape::decode_tensorflow(&bytes) } else { Shape::decode_onnx(&bytes) }?;
    encode_shape(shape: Shape, is_tensorflow: bool) -> Vec<u8> =
        if is_tensorflow { shape.encode_tensorflow() } else { shape.encode_onnx()? };
    merge_shapes(shape: Shape, other: Shape) -> Shape = shape.merge(&other)?;
    broadcast_shapes(shape: Shape, other: Shape) -> Shape = shape.broadcast(&other)?;
    shape_text(shape: Shape) -> String = shape.to_string();
    decode_type(bytes: Vec<u8>) -> TensorType = TensorType::parse(&bytes)?;
    encode_type(kind: TensorType) -> Vec<u8> = kind.serialize();
    check_feeds(given: Vec<Feed>) -> Vec<Error> = feeds::check(&given);
}
