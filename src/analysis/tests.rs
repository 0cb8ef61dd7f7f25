//! What each analysis gives for tensors small enough to work out by hand.

use super::alignment::Alignment;
use super::by_axis::StatsByAxis;
use super::distance::{Figures, distance};
use super::histogram::Histogram;
use super::non_finite;
use super::stats::{Stats, stats};
use super::sweep::{Sink, sweep};
use crate::base::dtype::DType;
use crate::base::error::{Code, Result};
use crate::base::host::{FileId, Host};
use crate::base::task::block_on;
use crate::decode::selection::{Selection, SlicePart};
use crate::decode::weight::{Entries, Origin, Weight};
use crate::native::NativeHost;

fn dense<T: bytemuck::Pod>(host: &dyn Host, dtype: DType, values: &[T]) -> Weight {
    Weight::plain(dtype, Origin::Dense(host.store(bytemuck::cast_slice(values)).unwrap().at(0)))
}

fn floats(host: &dyn Host, values: &[f32]) -> Weight {
    dense(host, DType::Float32, values)
}

fn float64s(host: &NativeHost, array: FileId) -> Vec<f64> {
    bytemuck::pod_collect_to_vec(&host.take(array))
}

fn stats_of(host: &NativeHost, weight: &Weight, selection: &Selection) -> Result<Stats> {
    block_on(host, async |task| stats(task, weight, selection).await)
}

fn feed(host: &NativeHost, values: &[f32], shape: &[u64], sink: &mut dyn Sink) {
    let weight = floats(host, values);
    block_on(host, async |task| sweep(task, &weight, &Selection::whole(shape), sink).await).unwrap()
}

fn figures(reference: &[f32], candidate: &[f32], alignment: Alignment) -> Figures {
    let host = NativeHost::default();
    let (reference, candidate) = (floats(&host, reference), floats(&host, candidate));
    block_on(&host, async |task| distance(task, [&reference, &candidate], alignment).await).unwrap()
}

fn assert_close(found: f64, expected: f64) {
    assert!((found - expected).abs() <= 1e-6 * expected.abs(), "{found} is not {expected}");
}

#[test]
fn statistics_count_every_value_and_measure_the_finite_ones() {
    let host = NativeHost::default();
    let weight = floats(&host, &[f32::NAN, 2.0, -0.0, f32::INFINITY, 4.0, 6.0]);
    let found = stats_of(&host, &weight, &Selection::whole(&[6])).unwrap();
    assert_eq!((found.count, found.zeros, found.nans, found.infinities), (6, 1, 1, 1));
    assert_eq!(
        (found.min, found.min_index, found.max, found.max_index),
        (Some(0.0), Some(2), Some(6.0), Some(5))
    );
    assert_close(found.mean.unwrap(), 3.0);
    assert_close(found.std.unwrap(), 5f64.sqrt());
}

#[test]
fn without_a_finite_value_there_are_no_figures() {
    let host = NativeHost::default();
    let found = stats_of(&host, &floats(&host, &[f32::NAN]), &Selection::whole(&[1])).unwrap();
    assert_eq!((found.min, found.mean, found.std, found.max_index), (None, None, None, None));
}

#[test]
fn a_slice_is_measured_alone() {
    let host = NativeHost::default();
    let second_row = Selection::new(&[2, 2], &[SlicePart::Index(1)]).unwrap();
    let found = stats_of(&host, &floats(&host, &[100.0, 200.0, 3.0, 1.0]), &second_row).unwrap();
    assert_eq!((found.count, found.min, found.max), (2, Some(1.0), Some(3.0)));
}

#[test]
fn integers_that_float64_cannot_tell_apart_have_the_right_extremes() {
    let host = NativeHost::default();
    let weight = dense(&host, DType::Int64, &[1i64 << 53, (1 << 53) + 1, 1 << 53]);
    let found = stats_of(&host, &weight, &Selection::whole(&[3])).unwrap();
    assert_eq!((found.min_index, found.max_index), (Some(0), Some(1)));
}

#[test]
fn the_zeros_of_a_vast_sparse_tensor_are_counted_without_being_visited() {
    let host = NativeHost::default();
    let store = |bytes: &[u8]| (&host as &dyn Host).store(bytes).unwrap().at(0);
    let entries =
        Entries { values: store(&5f32.to_le_bytes()), positions: store(&7u64.to_le_bytes()), nnz: 1 };
    let weight = Weight::plain(DType::Float32, Origin::Sparse(entries));
    let found = stats_of(&host, &weight, &Selection::whole(&[1 << 50])).unwrap();
    assert_eq!((found.zeros, found.max, found.max_index), ((1 << 50) - 1, Some(5.0), Some(7)));
}

#[test]
fn strings_have_no_statistics() {
    let host = NativeHost::default();
    let refusal = stats_of(&host, &dense(&host, DType::String, &[0u64]), &Selection::whole(&[1]));
    assert_eq!(refusal.unwrap_err().code, Code::Unsupported);
}

#[test]
fn a_bin_has_its_lower_edge_and_the_last_one_the_maximum_too() {
    let (host, mut histogram) = (NativeHost::default(), Histogram::new(3, 0.0, 3.0).unwrap());
    feed(&host, &[0.0, 0.9, 1.0, 2.0, 3.0, f32::NAN], &[6], &mut histogram);
    assert_eq!(float64s(&host, histogram.finish(&host).unwrap()), [2.0, 1.0, 2.0]);
}

#[test]
fn each_index_of_an_axis_has_its_own_statistics() {
    let by_axis = |axis| {
        let (host, mut sink) = (NativeHost::default(), StatsByAxis::new(&[2, 3], axis).unwrap());
        feed(&host, &[1.0, 2.0, 3.0, 5.0, 8.0, 11.0], &[2, 3], &mut sink);
        let arrays = sink.finish(&host).unwrap();
        (float64s(&host, arrays.min), float64s(&host, arrays.mean))
    };
    assert_eq!(by_axis(0), (vec![1.0, 5.0], vec![2.0, 8.0]));
    assert_eq!(by_axis(-1), (vec![1.0, 2.0, 3.0], vec![3.0, 5.0, 7.0]));
    assert!(StatsByAxis::new(&[2, 3], 2).is_err());
}

#[test]
fn the_scan_tells_nan_from_what_only_float16_cannot_hold() {
    let host = NativeHost::default();
    let weight = floats(&host, &[65519.0, -65520.0, f32::INFINITY, f32::NAN]);
    let scan = block_on(&host, async |task| non_finite::scan(task, &weight, 4, false).await).unwrap();
    assert_eq!((scan.overflows.count, scan.overflows.first), (1, Some(1)));
    assert_eq!((scan.non_finite.count, scan.non_finite.first, scan.nans), (2, Some(2), 1));
}

#[test]
fn a_distance_leaves_out_what_is_not_finite_and_counts_it() {
    let found = figures(&[3.0, 4.0, f32::NAN, 1.0], &[3.0, 4.5, f32::NAN, f32::INFINITY], Alignment::flat(4));
    assert_eq!((found.max_abs_error, found.non_finite_mismatches), (0.5, 1));
    assert_close(found.sqnr_db, 20.0);
    assert_close(found.cosine, 27.0 / (5.0 * 29.25f64.sqrt()));
}

#[test]
fn a_transposed_candidate_is_equal_only_when_it_is_read_as_such() {
    let square = Selection::whole(&[2, 2]);
    let sqnr = |transposed| {
        let alignment = Alignment::new([&square, &square], transposed).unwrap();
        figures(&[1.0, 2.0, 3.0, 4.0], &[1.0, 3.0, 2.0, 4.0], alignment).sqnr_db
    };
    assert_eq!(sqnr(true), f64::INFINITY);
    assert_close(sqnr(false), 10.0 * 15f64.log10());
}
