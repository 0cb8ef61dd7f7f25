//! The 28 element types, and the facts about each.

use crate::base::encoding::Encoded;
use crate::base::error::{Result, ensure, error};
use crate::base::minifloat::{Minifloat, Specials};

/// Declares the enum, in the order of ONNX's ids, beside each name and width.
macro_rules! dtypes {
    ($($variant:ident $name:literal $bits:literal,)*) => {
        /// An element type of ONNX.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Encoded)]
        #[encoded(lowercase)]
        #[non_exhaustive]
        pub enum DType { $(#[doc = $name] $variant,)* }

        impl DType {
            pub(crate) const ALL: [DType; 28] = [$(DType::$variant,)*];
            const BITS: [u8; 28] = [$($bits,)*];
        }
    };
}

dtypes! {
    Float32 "float32" 32,
    Uint8 "uint8" 8,
    Int8 "int8" 8,
    Uint16 "uint16" 16,
    Int16 "int16" 16,
    Int32 "int32" 32,
    Int64 "int64" 64,
    String "string" 64,
    Bool "bool" 8,
    Float16 "float16" 16,
    Float64 "float64" 64,
    Uint32 "uint32" 32,
    Uint64 "uint64" 64,
    Complex64 "complex64" 64,
    Complex128 "complex128" 128,
    Bfloat16 "bfloat16" 16,
    Float8E4M3Fn "float8e4m3fn" 8,
    Float8E4M3Fnuz "float8e4m3fnuz" 8,
    Float8E5M2 "float8e5m2" 8,
    Float8E5M2Fnuz "float8e5m2fnuz" 8,
    Uint4 "uint4" 4,
    Int4 "int4" 4,
    Float4E2M1 "float4e2m1" 4,
    Float8E8M0 "float8e8m0" 8,
    Uint2 "uint2" 2,
    Int2 "int2" 2,
    Float6E2M3 "float6e2m3" 6,
    Float6E3M2 "float6e3m2" 6,
}

use DType::*;

impl DType {
    pub(crate) fn from_id(id: i32) -> Result<Self> {
        ensure!(id != 0, InvalidDtype, "The data type is missing."; "Export the file again.");
        Self::ALL.get((id as usize).wrapping_sub(1)).copied().ok_or_else(|| {
            error!(
                Unsupported,
                "Data type {id} is none of the known 1 to 28. A newer onnx-tensors may read it."
            )
        })
    }

    pub(crate) fn id(self) -> u8 {
        self as u8 + 1
    }

    /// The width of an element in the raw layout. A string's element is a handle: the offset and
    /// the length of its text, as two `u32`. Strings then slice and scatter like numbers.
    pub(crate) fn bits(self) -> u64 {
        Self::BITS[self as usize].into()
    }

    /// The size of `count` elements in the raw layout, or `u64::MAX` if that overflows.
    #[inline(always)]
    pub(crate) fn byte_length(self, count: u64) -> u64 {
        (count / 8).saturating_mul(self.bits()).saturating_add((count % 8 * self.bits()).div_ceil(8))
    }

    pub(crate) fn minifloat(self) -> Option<Minifloat> {
        let (exponent_bits, mantissa_bits, bias, specials) = match self {
            Float16 => (5, 10, 15, Specials::Ieee),
            Bfloat16 => (8, 7, 127, Specials::Ieee),
            Float8E4M3Fn => (4, 3, 7, Specials::TopNan),
            Float8E4M3Fnuz => (4, 3, 8, Specials::ZeroNan),
            Float8E5M2 => (5, 2, 15, Specials::Ieee),
            Float8E5M2Fnuz => (5, 2, 16, Specials::ZeroNan),
            Float8E8M0 => (8, 0, 127, Specials::TopNan),
            Float6E2M3 => (2, 3, 1, Specials::None),
            Float6E3M2 => (3, 2, 3, Specials::None),
            Float4E2M1 => (2, 1, 1, Specials::None),
            _ => return None,
        };
        Some(Minifloat { exponent_bits, mantissa_bits, bias, specials })
    }

    pub(crate) fn is_float(self) -> bool {
        matches!(self, Float32 | Float64) || self.minifloat().is_some()
    }

    pub(crate) fn is_signed_integer(self) -> bool {
        matches!(self, Int2 | Int4 | Int8 | Int16 | Int32 | Int64)
    }

    pub(crate) fn is_integer(self) -> bool {
        self.is_signed_integer() || matches!(self, Uint2 | Uint4 | Uint8 | Uint16 | Uint32 | Uint64)
    }

    /// Whether it has values that float32 cannot hold.
    pub(crate) fn is_wide(self) -> bool {
        matches!(self, Float64 | Int32 | Uint32 | Int64 | Uint64)
    }

    /// The type of each half of a complex number.
    pub(crate) fn complex_part(self) -> Option<DType> {
        match self {
            Complex64 => Some(Float32),
            Complex128 => Some(Float64),
            _ => None,
        }
    }

    /// Fails for types whose elements are not single numbers.
    pub(crate) fn require_real(self) -> Result<()> {
        let is_real = self != String && self.complex_part().is_none();
        ensure!(
            is_real,
            Unsupported,
            "{self} elements are not real numbers."; "Read the stored values instead."
        );
        Ok(())
    }

    /// The narrowest type with a JavaScript array of its own that holds every value.
    pub(crate) fn carrier(self) -> DType {
        match self {
            Int2 | Int4 => Int8,
            Uint2 | Uint4 | Bool => Uint8,
            _ if self.minifloat().is_some() => Float32,
            _ => self.complex_part().unwrap_or(self),
        }
    }
}

impl std::fmt::Display for DType {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str(self.name())
    }
}
