//! What is decided about running a model. The running itself is the caller's onnxruntime's, and `js/run/` drives it.

pub mod additions;
pub mod calibration;
pub mod catalog;
pub mod culprit;
pub mod feeds;
pub mod flow;
mod masks;
pub mod measure;
pub mod pairing;
pub mod sizes;
mod types;
