use super::OpenModel;
use super::files::side_files;
use super::values::{Access, Loader};
use crate::base::dtype::DType;
use crate::base::error::{Code, Result};
use crate::base::task::block_on;
use crate::catalog::CatalogWriter;
use crate::catalog::entry::{Entry, Place, Quantized, SparseStorage, Storage};
use crate::catalog::header::Header;
use crate::decode::read::{Form, read};
use crate::decode::selection::Selection;
use crate::decode::weight::{Origin, Parameter, Weight};
use crate::native::{NativeHost, ReadAt, SideFiles};
use std::cell::Cell;
use std::io;

/// A tensor of two uint8 values.
fn pair(name: &str, place: Place) -> Entry {
    let mut entry = Entry { storage: Some(Storage::dense(DType::Uint8, vec![2], place)), ..Entry::default() };
    (entry.info.name, entry.info.shape) = (name.into(), vec![2]);
    entry
}

fn in_side_file(location: &str, offset: u64) -> Place {
    Place::raw(Some(location.into()), offset)
}

struct Outcome {
    values: Vec<Result<Vec<f32>>>,
    /// How often a side file was opened for all those reads.
    opened: usize,
    unusable: Vec<String>,
}

/// Reads every tensor in one call. The model's file holds 0, 1, 2, 3, and the side file `data` 10, 11, 12, 13.
fn load(entries: &[Entry]) -> Outcome {
    let opened = Cell::new(0);
    let open_side_file: &SideFiles = &|location| -> io::Result<Box<dyn ReadAt>> {
        opened.set(opened.get() + 1);
        match location {
            "data" => Ok(Box::new(vec![10, 11, 12, 13])),
            "pointer" => Ok(Box::new(b"version https://git-lfs.github.com/spec/v1".to_vec())),
            _ => Err(io::ErrorKind::NotFound.into()),
        }
    };
    let (host, mut writer) = (NativeHost::default(), CatalogWriter::default());
    let file = host.add(Box::new(vec![0, 1, 2, 3]), Some(open_side_file)).unwrap();
    entries.iter().for_each(|entry| _ = writer.push(entry));
    let model = OpenModel { file, catalog: writer.finish(&host, Header::default()).unwrap().catalog };
    let mut loader = Loader::new(model);
    let values = entries.iter().enumerate().map(|(id, entry)| {
        block_on(&host, async |task| {
            let values = loader.values(task, id, entry, false, Access::Whole).await?;
            let whole = Selection::whole(&values.shape);
            let array = read(task, &values.weight, &whole, 0..u64::MAX, Form::Float32, None).await?;
            Ok(bytemuck::pod_collect_to_vec(&host.take(array)))
        })
    });
    let (values, opened) = (values.collect(), opened.get());
    let checked = block_on(&host, async |task| side_files(task, model).await).unwrap();
    let unusable = checked.into_iter().filter(|file| file.problem.is_some()).map(|file| file.location);
    Outcome { values, opened, unusable: unusable.collect() }
}

#[test]
fn data_is_found_in_every_place_and_a_side_file_is_opened_once() {
    let places =
        [Place::raw(None, 1), Place::Catalog(vec![7, 8]), in_side_file("data", 0), in_side_file("data", 2)];
    let Outcome { values, opened, unusable } = load(&places.map(|place| pair("", place)));
    let values: Vec<_> = values.into_iter().map(Result::unwrap).collect();
    assert_eq!(values, [[1.0, 2.0], [7.0, 8.0], [10.0, 11.0], [12.0, 13.0]]);
    assert_eq!((opened, unusable.len()), (1, 0));
}

#[test]
fn a_short_side_file_breaks_only_the_tensors_past_its_end() {
    let outcome = load(&[pair("", in_side_file("data", 3)), pair("", in_side_file("data", 0))]);
    let error = outcome.values[0].as_ref().unwrap_err();
    assert_eq!((error.code, error.expected, error.found), (Code::ExternalData, Some(5), Some(4)));
    assert!(outcome.values[1].is_ok());
    assert_eq!(outcome.unusable, ["data"]);
}

#[test]
fn a_stand_in_or_a_file_of_another_size_is_not_read() {
    let resized = Place::SideFile { location: "data".into(), offset: 0, file_size: Some(5) };
    let outcome = load(&[pair("", in_side_file("pointer", 0)), pair("", resized)]);
    assert!(outcome.values[0].as_ref().unwrap_err().message.contains("Git LFS pointer"));
    assert_eq!(outcome.values[1].as_ref().unwrap_err().expected, Some(5));
}

#[test]
fn a_weight_loads_its_scale_and_names_one_that_is_missing() {
    let with_scale = |location| {
        let stored = |id| Weight::plain(DType::Uint8, Origin::Tensor { id, nnz: None });
        let weight = Weight::linear(stored(0).codes, None, Parameter::single(stored(1)));
        let quantized = Some(Box::new(Quantized { weight, checks: Vec::new() }));
        let codes = Entry { quantized, ..pair("w", Place::raw(None, 2)) };
        load(&[codes, pair("s", in_side_file(location, 0))]).values.remove(0)
    };
    assert_eq!(with_scale("data").unwrap(), [20.0, 30.0]);
    assert!(with_scale("missing").unwrap_err().message.starts_with("In its parameter \"s\""));
}

#[test]
fn sparse_indices_are_checked_before_they_are_used() {
    let with_indices = |indices: [u8; 2]| {
        let mut entry = pair("", Place::raw(None, 2));
        let indices = Some(Storage::dense(DType::Int8, vec![2], Place::Catalog(indices.into())).values);
        entry.storage.as_mut().unwrap().sparse =
            Some(Box::new(SparseStorage { shape: vec![4], indices, kept: Vec::new() }));
        (entry.info.shape, entry.info.nnz) = (vec![4], Some(2));
        load(&[entry]).values.remove(0).map_err(|error| error.code)
    };
    assert_eq!(with_indices([0, 3]), Ok(vec![2.0, 0.0, 0.0, 3.0]));
    assert_eq!(with_indices([3, 0]), Err(Code::InvalidSparse));
    assert_eq!(with_indices([0, 4]), Err(Code::InvalidSparse));
}
