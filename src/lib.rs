//! Opens ONNX models of any size, and gives the real values of their tensors: dense, sparse or quantized.
//!
//! ```no_run
//! let model = onnx_tensors::Model::open_path("model.onnx")?;
//! for (id, tensor) in model.tensors().iter().enumerate() {
//!     println!("{}: {:?}", tensor.name, model.stats(id)?.mean);
//! }
//! # Ok::<(), onnx_tensors::Error>(())
//! ```
//!
//! The same code is the core of the `onnx-tensors` npm package. `docs/architecture.md` follows one
//! tensor through it.

#![cfg_attr(not(feature = "internals"), deny(missing_docs))]
#![cfg_attr(not(feature = "models"), allow(dead_code, reason = "the linker drops what only models need"))]

#[cfg(not(any(feature = "models", target_arch = "wasm32")))]
compile_error!("Only the WebAssembly module for tensors is built without the feature `models`.");

mod analysis;
mod array;
mod base;
#[cfg_attr(not(target_arch = "wasm32"), allow(dead_code, reason = "only WebAssembly has callers for these"))]
mod bindings;
mod catalog;
mod compare;
mod decode;
mod formats;
mod kernels;
mod load;
mod model;
mod native;
#[cfg(feature = "run")]
mod run;
mod validate;
#[cfg(feature = "write")]
mod write;

pub use analysis::distance::Figures;
pub use analysis::stats::Stats;
pub use base::dtype::DType;
pub use base::error::{Code, Error, Facts, Result};
pub use catalog::info::{Granularity, Producer, QuantizationInfo, Role, TensorInfo, TensorOrigin};
pub use compare::pair::Pair;
pub use compare::summary::Summary;
pub use compare::verdict::{Finding, FindingKind, Outcome, Verdict};
pub use compare::{Comparison, MatchedBy, Measured};
pub use load::files::SideFile;
pub use model::Model;
pub use native::ReadAt;
pub use validate::{Diagnostic, Warning};

/// For the fuzzers. Nothing here is promised to stay.
#[cfg(feature = "internals")]
#[doc(hidden)]
pub mod internals {
    macro_rules! expose {
        ($($module:ident)*) => { $(pub mod $module { pub use crate::$module::*; })* };
    }

    expose!(analysis base catalog compare decode formats load validate);
    #[cfg(feature = "write")]
    expose!(write);
}
