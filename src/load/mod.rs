//! Makes the tensors of a catalog readable: opens side files, unpacks fields, checks sparse indices, and
//! gives each [`crate::decode::weight::Weight`] the addresses of its bytes.

pub mod files;
pub mod stored;
#[cfg(all(test, not(target_arch = "wasm32")))]
mod tests;
pub mod values;

use crate::base::encoding::Encoded;
use crate::base::host::File;
use crate::catalog::Catalog;

/// All that a call needs of a model.
#[derive(Clone, Copy, Encoded)]
pub struct OpenModel {
    pub file: File,
    pub catalog: Catalog,
}
