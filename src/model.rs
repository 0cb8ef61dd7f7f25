//! The Rust API.

use crate::analysis::stats::{Stats, stats};
use crate::base::error::Result;
use crate::base::task::{Task, block_on};
use crate::catalog::Catalog;
use crate::catalog::info::TensorInfo;
use crate::compare::{Comparison, Options, compare};
use crate::decode::read::{Form, read};
use crate::decode::selection::Selection;
use crate::formats;
use crate::load::OpenModel;
use crate::load::files::{SideFile, side_files};
use crate::load::values::{Access, Loader, Values};
use crate::native::{NativeHost, ReadAt, SideFiles, unreadable};
use crate::validate::{Diagnostic, validate};
use std::path::Path;
use std::{fs, io};

/// An open model. It holds the metadata, and reads weights from its source when they are asked for.
/// A tensor's id is its position in [`Model::tensors`].
pub struct Model<'a> {
    source: Box<dyn ReadAt + 'a>,
    side_files: Option<Box<SideFiles<'a>>>,
    /// Its entries and their starts.
    catalog: [Vec<u8>; 2],
    tensors: Vec<TensorInfo>,
}

impl<'a> Model<'a> {
    /// Reads a model's structure and steps over its weights. A broken tensor does not stop it.
    pub fn open(source: impl ReadAt + 'a) -> Result<Self> {
        Self::open_boxed(Box::new(source), "", None)
    }

    /// The same for a model with side files. Their locations are relative paths without `..`.
    /// A split GGUF model needs [`Model::open_path`], since its parts are found by its name.
    pub fn open_with_side_files<File: ReadAt + 'a>(
        source: impl ReadAt + 'a,
        open_side_file: impl Fn(&str) -> io::Result<File> + 'a,
    ) -> Result<Self> {
        let side_files: Box<SideFiles> = Box::new(move |location| Ok(Box::new(open_side_file(location)?)));
        Self::open_boxed(Box::new(source), "", Some(side_files))
    }

    /// Opens a file, with the side files in its folder. A link to a file elsewhere is not followed.
    pub fn open_path(path: impl AsRef<Path>) -> Result<Self> {
        let path = std::path::absolute(path).map_err(unreadable)?;
        let file = fs::File::open(&path).map_err(unreadable)?;
        let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let side_files: Box<SideFiles> = Box::new(move |location| {
            let (folder, found) =
                (path.with_file_name("").canonicalize()?, path.with_file_name(location).canonicalize()?);
            if found.starts_with(folder) {
                Ok(Box::new(fs::File::open(found)?))
            } else {
                Err(io::Error::other("it links out of the model's folder"))
            }
        });
        Self::open_boxed(Box::new(file), &name, Some(side_files))
    }

    fn open_boxed(
        source: Box<dyn ReadAt + 'a>,
        name: &str,
        side_files: Option<Box<SideFiles<'a>>>,
    ) -> Result<Self> {
        let host = NativeHost::default();
        let file = host.add(Box::new(&*source), side_files.as_deref()).map_err(unreadable)?;
        let catalog = block_on(&host, async |task| formats::open(task, file, name).await)?.catalog;
        let tensors =
            (0..catalog.count).map(|id| Ok(catalog.entry(&host, id)?.info)).collect::<Result<_>>()?;
        let catalog = [catalog.entries, catalog.starts].map(|array| host.take(array));
        drop(host);
        Ok(Self { source, side_files, catalog, tensors })
    }

    fn add_to<'call>(&'call self, host: &NativeHost<'call, 'a>) -> Result<OpenModel> {
        let file = host.add(Box::new(&*self.source), self.side_files.as_deref()).map_err(unreadable)?;
        let add = |array| host.add(Box::new(array), None).map_err(unreadable).map(|file| file.id);
        let (entries, starts) = (add(&self.catalog[0])?, add(&self.catalog[1])?);
        Ok(OpenModel { file, catalog: Catalog { entries, starts, count: self.tensors.len() } })
    }

    /// Does some work on the real values of a tensor.
    fn with_values<T>(
        &self,
        id: usize,
        work: impl AsyncFnOnce(Task, &NativeHost, Values) -> Result<T>,
    ) -> Result<T> {
        let host = NativeHost::default();
        let mut loader = Loader::new(self.add_to(&host)?);
        let entry = loader.catalog.entry(&host, id)?;
        let result = block_on(&host, async |task| {
            work(task, &host, loader.values(task, id, &entry, false, Access::Whole).await?).await
        });
        result.map_err(|error| error.in_tensor(&entry.info.name))
    }

    /// In file order.
    pub fn tensors(&self) -> &[TensorInfo] {
        &self.tensors
    }

    /// A tensor's real values in row-major order: dequantized where the graph says how.
    pub fn read_f32(&self, id: usize) -> Result<Vec<f32>> {
        self.with_values(id, async |task, host, values| {
            let whole = Selection::whole(&values.shape);
            let array = read(task, &values.weight, &whole, 0..u64::MAX, Form::Float32, None).await?;
            Ok(bytemuck::pod_collect_to_vec(&host.take(array)))
        })
    }

    /// The statistics of a tensor's real values, in flat memory.
    pub fn stats(&self, id: usize) -> Result<Stats> {
        self.with_values(id, async |task, _, values| {
            stats(task, &values.weight, &Selection::whole(&values.shape)).await
        })
    }

    /// Each side file that the model names, and why it cannot be used, if so.
    pub fn side_files(&self) -> Result<Vec<SideFile>> {
        let host = NativeHost::default();
        let model = self.add_to(&host)?;
        block_on(&host, async |task| side_files(task, model).await)
    }

    /// Every problem with every tensor. With `values`, it also reads them all, for NaN, infinity and what
    /// float16 cannot hold.
    pub fn validate(&self, values: bool) -> Result<Vec<Diagnostic>> {
        let host = NativeHost::default();
        let model = self.add_to(&host)?;
        block_on(&host, async |task| validate(task, model, values).await)
    }

    /// Pairs this model's tensors with a candidate's, and measures each pair.
    pub fn compare(&self, candidate: &Self) -> Result<Comparison> {
        let host = NativeHost::default();
        let models = [self.add_to(&host)?, candidate.add_to(&host)?];
        block_on(&host, async |task| compare(task, models, Options::default()).await)
    }
}
