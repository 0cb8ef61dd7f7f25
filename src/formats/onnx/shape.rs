//! Shapes and tensor types in the ONNX and TensorFlow wire formats.

use crate::base::collect::CollectVec;
use crate::base::dims::{check_exact, check_rank};
use crate::base::dtype::DType;
use crate::base::error::{Result, ensure, error};
use crate::base::shape::{Dim, Shape, TensorType};
use crate::base::text::lossy;
use crate::formats::onnx::proto::tensor_shape_proto::{Dimension, dimension::Value};
use crate::formats::onnx::proto::{TensorShapeProto, tensorflow, type_proto};
use crate::formats::onnx::wire::scanner::Scanner;
use crate::formats::onnx::wire::schema::Message as Kind;
use prost::Message;

fn label(bytes: &[u8]) -> Option<String> {
    (!bytes.is_empty()).then(|| lossy(bytes))
}

/// Exporters write -1 for an unknown size.
fn size(value: i64) -> Result<Option<f64>> {
    u64::try_from(value).ok().map(|size| check_exact(size).map(|()| size as f64)).transpose()
}

impl Shape {
    fn from_onnx(proto: &TensorShapeProto) -> Result<Self> {
        check_rank(proto.dim.len())?;
        let mut dims = Vec::new();
        for dim in &proto.dim {
            let (size, name) = match &dim.value {
                Some(Value::DimValue(value)) => (size(*value)?, None),
                Some(Value::DimParam(name)) => (None, label(name)),
                None => (None, None),
            };
            dims.push(Dim { size, name, denotation: label(dim.denotation()) });
        }
        Ok(Self(Some(dims)))
    }

    /// ONNX has room for a size or a name. The size wins.
    fn to_onnx(&self) -> Option<TensorShapeProto> {
        let dimension = |dim: &Dim| Dimension {
            value: (dim.size.map(|size| Value::DimValue(size as i64)))
                .or_else(|| dim.name.clone().map(|name| Value::DimParam(name.into()))),
            denotation: dim.denotation.clone().map(Into::into),
        };
        Some(TensorShapeProto { dim: self.0.as_ref()?.iter().map(dimension).collect_vec() })
    }

    pub fn decode_onnx(bytes: &[u8]) -> Result<Self> {
        Self::from_onnx(&Scanner::scan_all(Kind::Shape, bytes)?.decode()?)
    }

    pub fn encode_onnx(&self) -> Result<Vec<u8>> {
        self.to_onnx().map(|proto| proto.encode_to_vec()).ok_or_else(|| {
            error!(
                InvalidShape,
                "An ONNX shape cannot have an unknown rank. Encode a TensorType that holds it."
            )
        })
    }

    pub fn decode_tensorflow(bytes: &[u8]) -> Result<Self> {
        let proto: tensorflow::TensorShapeProto =
            Scanner::scan_all(Kind::TensorFlowShape, bytes)?.decode()?;
        let rank = proto.dim.len();
        if proto.unknown_rank {
            ensure!(rank == 0, InvalidShape, "The shape has an unknown rank, and yet {rank} dimensions.");
            return Ok(Self(None));
        }
        check_rank(rank)?;
        let mut dims = Vec::new();
        for (axis, dim) in proto.dim.iter().enumerate() {
            ensure!(
                dim.size >= -1,
                InvalidShape,
                "Axis {axis} has the size {}. Only -1 means unknown.",
                dim.size
            );
            dims.push(Dim { size: size(dim.size)?, name: label(&dim.name), denotation: None });
        }
        Ok(Self(Some(dims)))
    }

    pub fn encode_tensorflow(&self) -> Vec<u8> {
        let dimension = |dim: &Dim| tensorflow::tensor_shape_proto::Dim {
            size: dim.size.map_or(-1, |size| size as i64),
            name: dim.name.clone().unwrap_or_default().into(),
        };
        let dim = self.0.iter().flatten().map(dimension).collect_vec();
        tensorflow::TensorShapeProto { dim, unknown_rank: self.0.is_none() }.encode_to_vec()
    }
}

impl TensorType {
    pub fn from_proto(proto: &type_proto::Tensor) -> Result<Self> {
        let dtype = DType::from_id(proto.elem_type())?;
        Ok(Self { dtype, shape: proto.shape.as_ref().map_or(Ok(Shape(None)), Shape::from_onnx)? })
    }

    pub fn parse(bytes: &[u8]) -> Result<Self> {
        Self::from_proto(&Scanner::scan_all(Kind::TensorType, bytes)?.decode()?)
    }

    pub fn serialize(&self) -> Vec<u8> {
        type_proto::Tensor { elem_type: Some(self.dtype.id().into()), shape: self.shape.to_onnx() }
            .encode_to_vec()
    }
}
