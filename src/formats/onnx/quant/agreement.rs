//! Decides what follows when several consumers each say how a weight is quantized.
//!
//! The first one describes the weight. What differs in layout is refused at once; parameters that
//! are stored apart become doubts, to be settled by their values when the weight is read.

use super::{Doubt, Finding, Found, Quantization};
use crate::base::dims;
use crate::base::error::{Result, error};
use crate::base::text::Interner;
use crate::decode::grid::Grid;
use crate::decode::weight::{Parameter, Weight};
use crate::formats::onnx::graph::{Graph, NodeId};
use crate::model::storage::seal;

pub fn reconcile(graph: &Graph, readings: Vec<(NodeId, Found)>) -> Result<Finding> {
    let mut readings = readings.into_iter();
    let Some((first_node, found)) = readings.next() else { return Ok(Finding::Plain) };
    let (mut doubts, mut seen) = (Vec::new(), Interner::default());
    for (node, rival) in readings {
        let ambiguous = |what: &str| {
            let (first, second) = (graph.nodes[first_node].describe(), graph.nodes[node].describe());
            error!(
                InvalidQuantization,
                "Its real values are ambiguous: {first} and {second} differ in {what}. The stored values can still be read."
            )
        };
        let (mine, theirs) = (&found.weight, &rival.weight);
        if found.shape != rival.shape
            || mine.codes != theirs.codes
            || mine.groups.is_some() != theirs.groups.is_some()
        {
            return Err(ambiguous("how its codes are packed"));
        }
        if mine == theirs || !seen.insert(&seal(theirs)) {
            continue;
        }
        for (what, parameters) in
            [("scale", [&mine.scale, &theirs.scale]), ("zero point", [&mine.zero, &theirs.zero])]
        {
            let parameters =
                parameters.map(|p| p.as_deref().cloned().unwrap_or(Parameter::single(Weight::constant(0.0))));
            let grid = match [parameters[0].grid, parameters[1].grid] {
                [Grid::WHOLE, grid] | [grid, Grid::WHOLE] => grid,
                [grid, other] if grid == other => grid,
                _ => return Err(ambiguous("axis or block size")),
            };
            if parameters[0] != parameters[1] {
                let sides = parameters.map(|parameter| {
                    if parameter.grid == grid { parameter.values } else { repeated(parameter) }
                });
                doubts.push(Doubt {
                    sides,
                    count: grid.count(dims::count(&found.shape)),
                    error: ambiguous(what),
                });
            }
        }
        if let Some((mine, theirs)) = mine.groups.zip(theirs.groups).filter(|(mine, theirs)| mine != theirs) {
            doubts.push(Doubt {
                sides: [mine, theirs].map(Weight::of),
                count: found.shape[1],
                error: ambiguous("g_idx"),
            });
        }
    }
    Ok(Finding::Quantized(Box::new(Quantization { found, doubts })))
}

/// A single value as a weight of any length: ones, scaled by it.
fn repeated(single: Parameter) -> Weight {
    Weight::linear(Weight::constant(1.0).codes, None, single)
}
