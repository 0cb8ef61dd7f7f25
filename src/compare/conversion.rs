//! What an exporter did to a tensor, in a form that we can do too.

use crate::analysis::alignment::Rearrangement;
use crate::analysis::by_axis::StatsByAxis;
use crate::analysis::stats::{Stats, stats};
use crate::analysis::sweep::sweep;
use crate::base::collect::CollectVec;
use crate::base::dims;
use crate::base::dtype::DType;
use crate::base::encoding::Encoded;
use crate::base::error::Result;
use crate::base::task::Task;
use crate::decode::grid::Grid;
use crate::decode::read::{Form, read};
use crate::decode::selection::Selection;
use crate::decode::weight::{Origin, Parameter, Weight};
use crate::kernels::Operation;
use crate::load::values::{Access, Loader, Values};

#[derive(Clone, Debug, Default, Encoded)]
pub struct Conversion {
    /// As users see it, such as "batch norm folded in".
    pub names: Vec<String>,
    pub arithmetic: Option<Arithmetic>,
    /// It comes after the arithmetic.
    pub rearrangement: Option<Rearrangement>,
}

/// Axes are those of the stored tensor.
#[derive(Clone, Copy, Debug, Encoded)]
pub enum Arithmetic {
    /// Each index of the axis is multiplied by the norm's factor.
    FoldIntoKernel {
        norm: BatchNorm,
        axis: usize,
    },
    /// The values are what the norm makes of the layer's bias, or of zeros if the layer has none.
    FoldIntoBias {
        norm: BatchNorm,
        layer_bias: Option<usize>,
    },
    /// The values at each index of the axis, or all of them, are scaled to the length that `lengths` has there.
    Normalize {
        lengths: usize,
        axis: Option<usize>,
    },
    AddOne,
}

/// The ids of a batch norm's vectors, which are equally long.
#[derive(Clone, Copy, Debug, Encoded)]
pub struct BatchNorm {
    pub gain: Option<usize>,
    pub bias: Option<usize>,
    pub mean: usize,
    pub variance: usize,
    pub epsilon: f32,
    /// A checkpoint does not state it.
    pub is_epsilon_known: bool,
}

impl Arithmetic {
    pub fn norm(&mut self) -> Option<&mut BatchNorm> {
        match self {
            Self::FoldIntoKernel { norm, .. } | Self::FoldIntoBias { norm, .. } => Some(norm),
            Self::Normalize { .. } | Self::AddOne => None,
        }
    }

    /// The other tensors that go into the result.
    pub fn inputs(self) -> Vec<usize> {
        match self {
            Self::FoldIntoKernel { norm, .. } => {
                [norm.gain, Some(norm.variance)].into_iter().flatten().collect_vec()
            }
            Self::FoldIntoBias { norm, .. } => {
                [norm.bias, Some(norm.mean)].into_iter().flatten().collect_vec()
            }
            Self::Normalize { lengths, .. } => vec![lengths],
            Self::AddOne => Vec::new(),
        }
    }

    async fn apply(self, task: Task<'_>, loader: &mut Loader, values: &Values) -> Result<Weight> {
        let array = |numbers: Vec<f64>| {
            let narrow: Vec<f32> = numbers.into_iter().map(|number| number as f32).collect_vec();
            let array = task.host().store(bytemuck::cast_slice(&narrow));
            array.map(|array| Weight::plain(DType::Float32, Origin::Dense(array.at(0))))
        };
        let (factors, axis) = match self {
            Self::FoldIntoKernel { norm, axis } => (norm.factors(task, loader).await?, Some(axis)),
            Self::Normalize { lengths, axis } => {
                let lengths = vector(task, loader, lengths).await?;
                (normalizing_factors(task, values, &lengths, axis).await?, axis)
            }
            Self::AddOne => {
                return Ok(values
                    .weight
                    .clone()
                    .then(Operation::Add, Parameter::single(Weight::constant(1.0))));
            }
            Self::FoldIntoBias { norm, layer_bias } => {
                return array(norm.biases(task, loader, layer_bias).await?);
            }
        };
        let grid = axis.map_or(Grid::WHOLE, |axis| Grid::per_axis(&values.shape, axis));
        Ok(values.weight.clone().then(Operation::Multiply, Parameter { values: array(factors)?, grid }))
    }
}

impl BatchNorm {
    /// `gain / sqrt(variance + epsilon)`
    async fn factors(self, task: Task<'_>, loader: &mut Loader) -> Result<Vec<f64>> {
        let variances = vector(task, loader, self.variance).await?;
        let gains = vector_or(task, loader, self.gain, 1.0, variances.len()).await?;
        Ok(gains
            .iter()
            .zip(variances)
            .map(|(gain, variance)| gain / (variance + f64::from(self.epsilon)).sqrt())
            .collect_vec())
    }

    /// `(layer_bias - mean) * factor + bias`
    async fn biases(
        self,
        task: Task<'_>,
        loader: &mut Loader,
        layer_bias: Option<usize>,
    ) -> Result<Vec<f64>> {
        let (factors, means) = (self.factors(task, loader).await?, vector(task, loader, self.mean).await?);
        let before = vector_or(task, loader, layer_bias, 0.0, means.len()).await?;
        let after = vector_or(task, loader, self.bias, 0.0, means.len()).await?;
        Ok((0..means.len()).map(|i| (before[i] - means[i]) * factors[i] + after[i]).collect_vec())
    }
}

async fn normalizing_factors(
    task: Task<'_>,
    values: &Values,
    lengths: &[f64],
    axis: Option<usize>,
) -> Result<Vec<f64>> {
    let count = dims::count(&values.shape);
    let shape = if axis.is_some() { values.shape.clone() } else { vec![1, count] };
    let mut sink = StatsByAxis::new(&shape, axis.unwrap_or(0) as i64)?;
    sweep(task, &values.weight, &Selection::whole(&shape), &mut sink).await?;
    let (figures, mut means, mut deviations) =
        (sink.finish(task.host())?, lengths.to_vec(), lengths.to_vec());
    task.host().read(figures.mean.at(0), bytemuck::cast_slice_mut(&mut means))?;
    task.host().read(figures.std.at(0), bytemuck::cast_slice_mut(&mut deviations))?;
    let each = count as f64 / lengths.len() as f64;
    let length_now = |i: usize| (each * (means[i] * means[i] + deviations[i] * deviations[i])).sqrt();
    Ok((0..lengths.len()).map(|i| lengths[i] / length_now(i)).collect_vec())
}

async fn stored(task: Task<'_>, loader: &mut Loader, id: usize, access: Access) -> Result<Values> {
    let entry = loader.catalog.entry(task.host(), id)?;
    loader.values(task, id, &entry, false, access).await.map_err(|error| error.in_tensor(&entry.info.name))
}

async fn vector(task: Task<'_>, loader: &mut Loader, id: usize) -> Result<Vec<f64>> {
    let Values { weight, shape, .. } = stored(task, loader, id, Access::Slice).await?;
    let array = read(task, &weight, &Selection::whole(&shape), 0..u64::MAX, Form::Float32, None).await?;
    let mut numbers = vec![0f32; dims::count(&shape) as usize];
    task.host().read(array.at(0), bytemuck::cast_slice_mut(&mut numbers))?;
    Ok(numbers.into_iter().map(f64::from).collect_vec())
}

async fn vector_or(
    task: Task<'_>,
    loader: &mut Loader,
    id: Option<usize>,
    fill: f64,
    count: usize,
) -> Result<Vec<f64>> {
    match id {
        Some(id) => vector(task, loader, id).await,
        None => Ok(vec![fill; count]),
    }
}

/// The statistics of a tensor's real values after a conversion.
pub async fn stats_of(
    task: Task<'_>,
    loader: &mut Loader,
    id: usize,
    conversion: Option<&Conversion>,
) -> Result<Stats> {
    let Values { weight, shape, .. } = load(task, loader, id, conversion, Access::Slice).await?;
    stats(task.part(1.0, 1.0), &weight, &Selection::whole(&shape)).await
}

/// A tensor's real values after a conversion's arithmetic, in their stored order. It leaves arrays with the host,
/// for the caller to free.
pub async fn load(
    task: Task<'_>,
    loader: &mut Loader,
    id: usize,
    conversion: Option<&Conversion>,
    access: Access,
) -> Result<Values> {
    let task = task.part(0.0, 0.0);
    let mut values = stored(task, loader, id, access).await?;
    if let Some(arithmetic) = conversion.and_then(|conversion| conversion.arithmetic) {
        values.weight = arithmetic.apply(task, loader, &values).await?;
    }
    Ok(values)
}
