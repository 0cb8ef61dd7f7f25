//! Opens a model, and hands its tensors to JavaScript a batch at a step. Making the objects of a
//! large catalog takes longer than finding it did, and an abort must not wait for that.

use super::jobs::AnyJob;
use super::to_js;
use crate::base::error::Result;
use crate::base::job::{Host, Job, Needs, Progress};
use crate::model::catalog::{Catalog, Entry, Open};
use wasm_bindgen::JsValue;

const BATCH: usize = 1000;

pub struct Listing {
    open: Option<Open>,
    /// One more than the total of `open`, for the handing over.
    total: u64,
    catalog: Catalog,
    waiting: std::vec::IntoIter<Entry>,
    listed: js_sys::Array,
}

impl Listing {
    pub fn new(size: u64) -> Self {
        let (catalog, waiting, listed) = Default::default();
        Self { open: Some(Open::new(size)), total: 0, catalog, waiting, listed }
    }
}

impl AnyJob for Listing {
    fn plan(&self, needs: &mut Needs) {
        self.open.iter().for_each(|open| Job::plan(open, needs));
    }

    fn step(&mut self, host: &dyn Host) -> Result<Progress> {
        let Some(open) = &mut self.open else {
            for entry in self.waiting.by_ref().take(BATCH) {
                self.listed.push(&to_js(&entry));
            }
            return Ok(Progress { done: self.total - u64::from(self.waiting.len() > 0), total: self.total });
        };
        let progress = Job::step(open, host)?;
        if let Some(open) = self.open.take_if(|_| progress.is_finished()) {
            self.catalog = Job::finish(open, host)?;
            self.waiting = std::mem::take(&mut self.catalog.tensors).into_iter();
        }
        self.total = progress.total + 1;
        Ok(Progress { total: self.total, ..progress })
    }

    fn finish(self: Box<Self>, _: &dyn Host) -> Result<JsValue> {
        let catalog = to_js(&self.catalog);
        // Setting a property of a plain object cannot fail.
        let _ = js_sys::Reflect::set(&catalog, &"tensors".into(), &self.listed);
        Ok(catalog)
    }
}
