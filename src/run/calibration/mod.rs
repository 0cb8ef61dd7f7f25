//! Rounds weights so that each layer's result changes least on real inputs, and prepares the trials that show how much
//! the outputs depend on each weight. `write/calibrated.rs` uses what comes of both.

pub mod factor;
pub mod gptq;
pub mod layers;
pub mod moments;
pub mod padding;
pub mod trials;
mod triangle;

#[cfg(test)]
mod tests;
