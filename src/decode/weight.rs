//! The description of how stored bytes become real values. Finding makes it and decoding follows
//! it; neither knows anything else of the other.

use super::grid::Grid;
use crate::base::dtype::DType;
use crate::base::encoding::Encoded;
use crate::base::host::Address;
use crate::kernels::{Format, Operation};

#[derive(Clone, Copy, Debug, PartialEq, Encoded)]
pub enum Origin {
    /// The same float32 everywhere.
    Constant(f32),
    /// A tensor of the catalog, which must be loaded before it can be decoded.
    Tensor {
        id: usize,
        nnz: Option<u64>,
    },
    /// In the raw layout.
    Dense(Address),
    Sparse(Entries),
}

/// A sparse tensor's values, and their ascending positions as `u64`. The host holds both whole.
#[derive(Clone, Copy, Debug, PartialEq, Encoded)]
pub struct Entries {
    pub values: Address,
    pub positions: Address,
    pub nnz: u64,
}

/// Rows of `length` elements that are stored `stride` elements apart.
#[derive(Clone, Copy, Debug, PartialEq, Encoded)]
pub struct Padding {
    pub length: u64,
    pub stride: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Encoded)]
pub struct Codes {
    pub format: Format,
    pub origin: Origin,
    pub padding: Option<Padding>,
}

/// A scale or a zero point. Its values are a weight too, so a scale can itself be quantized.
#[derive(Clone, Debug, PartialEq, Encoded)]
pub struct Parameter {
    pub values: Weight,
    pub grid: Grid,
}

/// What a graph does to each value, beyond one zero point and one scale.
#[derive(Clone, Debug, PartialEq, Encoded)]
pub enum Step {
    /// The operand has a value for each element.
    Combine(Operation, Weight),
    Cast(DType),
    /// The values are these, which were worked out when the model was opened.
    Replace(Vec<f32>),
}

/// `real = float32(code - zero) * scale`, and then each of the steps.
#[derive(Clone, Debug, PartialEq, Encoded)]
pub struct Weight {
    pub codes: Codes,
    pub zero: Option<Box<Parameter>>,
    pub scale: Option<Box<Parameter>>,
    /// MatMulNBits' `g_idx`: for each place in a line of the grid, which of its groups to use.
    pub groups: Option<Codes>,
    pub steps: Vec<Step>,
}

impl Codes {
    /// Reads the same bytes as `dtype`, in rows of `length` elements every `stride`.
    pub fn read_as(self, dtype: DType, length: u64, stride: u64) -> Self {
        Self {
            format: Format::Plain(dtype),
            padding: (length != stride).then_some(Padding { length, stride }),
            ..self
        }
    }

    pub fn nnz(self) -> Option<u64> {
        match self.origin {
            Origin::Tensor { nnz, .. } => nnz,
            Origin::Sparse(entries) => Some(entries.nnz),
            _ => None,
        }
    }

    pub fn is_sparse(self) -> bool {
        self.nnz().is_some()
    }
}

impl Parameter {
    pub fn single(values: Weight) -> Self {
        Self { values, grid: Grid::WHOLE }
    }

    /// A weight that has, for each element, this parameter's value there: ones, scaled by it.
    pub fn per_element(self) -> Weight {
        if self.values.as_constant().is_some() {
            return self.values;
        }
        Weight::linear(Weight::constant(1.0).codes, None, self)
    }
}

impl Weight {
    pub fn plain(dtype: DType, origin: Origin) -> Self {
        Self::of(Codes { format: Format::Plain(dtype), origin, padding: None })
    }

    pub fn of(codes: Codes) -> Self {
        Self { codes, zero: None, scale: None, groups: None, steps: Vec::new() }
    }

    pub fn constant(value: f32) -> Self {
        Self::plain(DType::Float32, Origin::Constant(value))
    }

    pub fn linear(codes: Codes, zero: Option<Parameter>, scale: Parameter) -> Self {
        Self { zero: zero.map(Box::new), scale: Some(Box::new(scale)), ..Self::of(codes) }
    }

    /// This weight with `operation` applied to each value. Where it can be, the parameter becomes its
    /// zero point or scale, which are much faster than a step.
    pub fn then(mut self, operation: Operation, parameter: Parameter) -> Self {
        match operation {
            Operation::Subtract if self.is_plain() => self.zero = Some(Box::new(parameter)),
            Operation::Multiply if self.scale.is_none() && self.steps.is_empty() => {
                self.scale = Some(Box::new(parameter))
            }
            _ => self.steps.push(Step::Combine(operation, parameter.per_element())),
        }
        self
    }

    /// Whether its real values are its stored ones.
    pub fn is_plain(&self) -> bool {
        !matches!(self.codes.format, Format::Blocks(_))
            && self.zero.is_none()
            && self.scale.is_none()
            && self.steps.is_empty()
    }

    /// The value that it has everywhere, if no tensor need be read to know it.
    pub fn as_constant(&self) -> Option<f32> {
        match self.codes.origin {
            Origin::Constant(value) if self.is_plain() => Some(value),
            _ => None,
        }
    }

    /// Whether every value is known to be an integer of at most 16 bits.
    pub fn is_small_integer(&self) -> bool {
        let dtype = self.codes.format.storage();
        match self.codes.origin {
            Origin::Constant(value) => self.is_plain() && value == f32::from(value as i16),
            _ => self.is_plain() && dtype.is_integer() && dtype.bits() <= 16,
        }
    }

    /// Whether float32 would lose some of its values.
    pub fn is_wide(&self) -> bool {
        self.is_plain() && self.codes.format.storage().is_wide()
    }

    /// Whether a code means the same at every position.
    pub fn is_uniform(&self) -> bool {
        self.codes.padding.is_none()
            && [&self.zero, &self.scale].into_iter().flatten().all(|p| p.grid == Grid::WHOLE)
            && self.steps.iter().all(|step| match step {
                Step::Combine(_, operand) => operand.is_uniform(),
                Step::Cast(_) => true,
                Step::Replace(_) => false,
            })
    }

    /// A complex weight as real and imaginary parts in turn, and how many numbers an element then
    /// is. The positions of a sparse one count whole elements, so it cannot be split.
    pub fn split_complex(&self) -> (Self, u64) {
        match (self.codes.format.storage().complex_part(), self.codes.origin) {
            (Some(part), origin @ Origin::Dense(_)) => (Self::plain(part, origin), 2),
            _ => (self.clone(), 1),
        }
    }

    /// Calls `visit` on the origin of its codes, and then on those of its parameters.
    pub fn visit_origins(&mut self, visit: &mut dyn FnMut(&mut Origin)) {
        for codes in [Some(&mut self.codes), self.groups.as_mut()].into_iter().flatten() {
            visit(&mut codes.origin);
        }
        for parameter in [&mut self.zero, &mut self.scale].into_iter().flatten() {
            parameter.values.visit_origins(visit);
        }
        for step in &mut self.steps {
            if let Step::Combine(_, operand) = step {
                operand.visit_origins(visit);
            }
        }
    }

    /// The tensors of the catalog that it reads, that of its codes first.
    pub fn tensors(&self) -> Vec<usize> {
        let mut ids = Vec::new();
        self.clone().visit_origins(&mut |origin| match *origin {
            Origin::Tensor { id, .. } if !ids.contains(&id) => ids.push(id),
            _ => {}
        });
        ids
    }
}
