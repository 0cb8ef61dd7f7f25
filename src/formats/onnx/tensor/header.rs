//! Validates a dense tensor from its metadata, and says where its data lies.

use super::external::External;
use super::unpack::{self, TypedField};
use crate::base::collect::CollectVec;
use crate::base::dims;
use crate::base::dtype::DType;
use crate::base::error::{Error, Result, ensure, error};
use crate::base::field::MAX_VARINT_BYTES;
use crate::base::text::{list, lossy};
use crate::formats::onnx::proto::{AttributeProto, TensorProto};
use crate::formats::onnx::wire::fragment::{DataField, Fragment, Notes, Span};
use crate::formats::onnx::wire::schema::{Encoding, data};

#[derive(Clone)]
pub enum DataLocation {
    /// In the raw layout, at this offset of the model's own file.
    Inline(u64),
    /// In the raw layout, in a side file.
    External { location: String, offset: u64 },
    /// In fields that must be unpacked.
    Fields(TypedField),
    /// Nowhere but in [`Dense::tiny`].
    Skeleton,
}

/// A dense tensor whose metadata is sound.
#[derive(Clone)]
pub struct Dense {
    pub dtype: DType,
    pub shape: Vec<u64>,
    pub place: DataLocation,
    /// All of the data in the raw layout, if there is very little.
    pub tiny: Option<Vec<u8>>,
    /// The size in the raw layout; for strings, that of their text.
    pub byte_length: u64,
    pub kept: Vec<Span>,
}

/// The field that holds a dtype outside `raw_data`.
fn typed_field(dtype: DType) -> u32 {
    match dtype {
        DType::Float32 | DType::Complex64 => data::FLOAT,
        DType::Float64 | DType::Complex128 => data::DOUBLE,
        DType::Int64 => data::INT64,
        DType::Uint32 | DType::Uint64 => data::UINT64,
        DType::String => data::STRING,
        _ => data::INT32,
    }
}

fn field_name(field: u32) -> &'static str {
    match field {
        data::FLOAT => "float_data",
        data::INT32 => "int32_data",
        data::STRING => "string_data",
        data::INT64 => "int64_data",
        data::DOUBLE => "double_data",
        data::UINT64 => "uint64_data",
        _ => "raw_data",
    }
}

impl Dense {
    pub fn count(&self) -> u64 {
        dims::count(&self.shape)
    }

    pub fn from_proto(proto: &TensorProto, all: &[Fragment]) -> Result<Self> {
        let notes = Notes { all, indices: &proto.fragment };
        Self::validate(proto, notes).map_err(|error| error.at(notes.offset()))
    }

    fn validate(proto: &TensorProto, notes: Notes) -> Result<Self> {
        let dtype = DType::from_id(proto.data_type())?;
        ensure!(proto.segment.is_none(), Unsupported, "The tensor is split into segments."; "Save it whole.");
        let mut dense = Self::blank(dtype, dims::from_stored(&proto.dims)?);
        dense.kept = notes.kept().collect_vec();

        let data_fields = notes.data_fields();
        for DataField { field, .. } in data_fields.iter() {
            let (name, proper) = (field_name(*field), field_name(typed_field(dtype)));
            let fits = *field == typed_field(dtype) || *field == data::RAW && dtype != DType::String;
            ensure!(
                fits,
                InvalidData,
                "Its {dtype} data is in {name}, which cannot hold it. Write it to {proper}."
            );
        }
        if let [first, second, ..] = &data_fields[..] {
            let (first, second) = (field_name(first.field), field_name(second.field));
            return Err(error!(InvalidData, "Both {first} and {second} hold data. Only one may."));
        }
        if proto.data_location() == 1 {
            // Like both reference readers, prefer the side file to any inline data left behind.
            dense.locate_external(External::parse(&proto.external_data)?)?;
        } else {
            dense.locate(data_fields.first(), notes)?;
        }
        dense.shape.iter().try_for_each(|&size| dims::check_exact(size))?;
        Ok(dense)
    }

    /// The tensor that a Constant spells as `value_float`, `value_ints` or the like.
    pub fn from_literal(name: &[u8], attribute: &AttributeProto, all: &[Fragment]) -> Option<Result<Self>> {
        let notes = Notes { all, indices: &attribute.fragment };
        let field = match name {
            b"value_float" => data::ATTRIBUTE_FLOAT,
            b"value_int" => data::ATTRIBUTE_INT,
            b"value_string" => data::ATTRIBUTE_STRING,
            b"value_floats" => data::ATTRIBUTE_FLOATS,
            b"value_ints" => data::ATTRIBUTE_INTS,
            b"value_strings" => data::ATTRIBUTE_STRINGS,
            b"value" | b"sparse_value" => data::ATTRIBUTE_TENSOR,
            _ => return None,
        };
        // An absent field reads as 0 or as empty, which is wrong if the value is in another one.
        let mut filled = notes.data_fields().iter().map(|stored| stored.field).collect_vec();
        filled.extend(attribute.f.map(|_| data::ATTRIBUTE_FLOAT));
        filled.extend(attribute.i.map(|_| data::ATTRIBUTE_INT));
        let has_tensor =
            attribute.t.is_some() || attribute.sparse_tensor.is_some() || !attribute.tensors.is_empty();
        let is_misplaced = !filled.contains(&field) && (has_tensor || !filled.is_empty());
        let scalar =
            |dtype, bytes: &[u8]| Ok(Self { tiny: Some(bytes.to_vec()), ..Self::blank(dtype, Vec::new()) });
        Some(match field {
            _ if is_misplaced || field == data::ATTRIBUTE_TENSOR => Err(error!(
                InvalidData,
                "The Constant's attribute {} does not hold the kind of value that its name says. Export the file again.",
                lossy(name)
            )
            .at(notes.offset())),
            data::ATTRIBUTE_FLOAT => scalar(DType::Float32, &attribute.f().to_le_bytes()),
            data::ATTRIBUTE_INT => scalar(DType::Int64, &attribute.i().to_le_bytes()),
            data::ATTRIBUTE_STRING => Ok(Self::one_string(notes)),
            _ => Self::from_list(notes, field),
        })
    }

    /// The `floats` or `ints` of an attribute, if it has any.
    pub fn from_numbers(attribute: &AttributeProto, all: &[Fragment]) -> Option<Result<Self>> {
        let notes = Notes { all, indices: &attribute.fragment };
        let stored =
            notes.data_field(data::ATTRIBUTE_FLOATS).or_else(|| notes.data_field(data::ATTRIBUTE_INTS))?;
        Some(Self::from_list(notes, stored.field))
    }

    fn from_list(notes: Notes, field: u32) -> Result<Self> {
        let dtype = match field {
            data::ATTRIBUTE_FLOATS => DType::Float32,
            data::ATTRIBUTE_INTS => DType::Int64,
            _ => DType::String,
        };
        let stored = notes.data_field(field);
        let mut dense = Self::blank(dtype, vec![stored.as_ref().map_or(0, |stored| stored.entries)]);
        dense.locate(stored.as_ref(), notes).map(|()| dense)
    }

    fn one_string(notes: Notes) -> Self {
        let field = data::ATTRIBUTE_STRING;
        let fields = TypedField { field, encoding: Encoding::Raw, spans: notes.spans() };
        let byte_length = notes.data_field(field).map_or(0, |stored| stored.bytes);
        Self { place: DataLocation::Fields(fields), byte_length, ..Self::blank(DType::String, Vec::new()) }
    }

    fn blank(dtype: DType, shape: Vec<u64>) -> Self {
        let byte_length = dtype.byte_length(dims::count(&shape));
        Self { dtype, shape, place: DataLocation::Skeleton, tiny: None, byte_length, kept: Vec::new() }
    }

    fn locate_external(&mut self, external: External) -> Result<()> {
        ensure!(
            self.dtype != DType::String,
            InvalidData,
            "Strings cannot be external data."; "Save them inline."
        );
        if external.length != 0 && external.length != self.byte_length {
            return Err(size_mismatch(self.dtype, &self.shape, "bytes", self.byte_length, external.length));
        }
        self.place = DataLocation::External { location: external.location, offset: external.offset };
        Ok(())
    }

    fn locate(&mut self, stored: Option<&DataField>, notes: Notes) -> Result<()> {
        let nothing = DataField::new(data::RAW, Encoding::Raw);
        let stored = stored.unwrap_or(&nothing);
        let (unit, expected, least, most) = match stored.encoding {
            Encoding::Raw if self.dtype != DType::String => {
                ("bytes", self.byte_length, stored.bytes, stored.bytes)
            }
            _ => {
                let least = stored.entries + stored.uncounted_bytes.div_ceil(MAX_VARINT_BYTES as u64);
                let expected = unpack::entries_for(self.dtype, self.count());
                ("entries", expected, least, stored.entries + stored.uncounted_bytes)
            }
        };
        if !(least..=most).contains(&expected) {
            let bound = match expected < least {
                _ if least == most => "",
                true => " or more",
                false => " or fewer",
            };
            let found = expected.clamp(least, most);
            return Err(size_mismatch(self.dtype, &self.shape, &format!("{unit}{bound}"), expected, found));
        }
        let &DataField { field, encoding, .. } = stored;
        let fields = || DataLocation::Fields(TypedField { field, encoding, spans: notes.spans() });
        (self.place, self.tiny) = match encoding {
            Encoding::Strings => (fields(), None),
            Encoding::Varints => (fields(), stored.tiny().map(|run| unpack::tiny_varints(self.dtype, run))),
            _ if stored.pieces > 1 => (fields(), stored.tiny().map(Vec::from)),
            _ => (DataLocation::Inline(stored.offset), stored.tiny().map(Vec::from)),
        };
        if self.dtype == DType::String {
            self.byte_length = stored.bytes;
        }
        Ok(())
    }
}

pub fn size_mismatch(dtype: DType, shape: &[u64], unit: &str, expected: u64, found: u64) -> Error {
    let shape = list(shape);
    error!(
        SizeMismatch,
        "It has {found} {unit}, but {dtype} {shape} needs {expected}."; "Export the file again."
    )
    .counts(expected, found)
}
