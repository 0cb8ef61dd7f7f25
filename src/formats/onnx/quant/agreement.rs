//! Decides what follows when several consumers each say how a weight is quantized.
//!
//! The first one describes the weight. What differs in layout is refused at once. Parameters that are
//! stored apart are compared by value when the weight is read.

use super::finding::Reading;
use crate::base::dims;
use crate::base::encoding::Encoded;
use crate::base::error::{Result, error};
use crate::base::text::Interner;
use crate::catalog::entry::{PendingCheck, STORED_HINT};
use crate::decode::grid::Grid;
use crate::decode::weight::{Parameter, Weight};
use crate::formats::onnx::graph::Node;

#[derive(Default)]
pub struct Agreement<'a> {
    first: Option<(&'a Node<'a>, Box<Reading>)>,
    seen: Interner,
    /// Whether some consumer sees only a part of the weight, so that differing is no contradiction.
    is_partial: bool,
}

impl<'a> Agreement<'a> {
    pub fn add(&mut self, node: &'a Node<'a>, mut rival: Box<Reading>, is_partial: bool) -> Result<()> {
        self.is_partial |= is_partial;
        let Some((first_node, reading)) = &mut self.first else {
            self.first = Some((node, rival));
            return Ok(());
        };
        reading.zero_ids.extend(&rival.zero_ids);
        reading.checks.append(&mut rival.checks);
        let is_partial = self.is_partial;
        let disagreement = |what: &str| {
            let how = format!("{} and {} differ in {what}", first_node.describe(), node.describe());
            if is_partial {
                error!(Unsupported, "Its parts are quantized apart, which is not supported: {how}.")
            } else {
                error!(InvalidQuantization, "Its real values are ambiguous: {how}.")
            }
        };
        let mut check = |sides: [Weight; 2], count, what| {
            let error = disagreement(what).hint(STORED_HINT);
            reading.checks.push(PendingCheck { sides: sides.into(), count, error })
        };
        let (mine, theirs, count) = (&reading.weight, &rival.weight, dims::count(&reading.shape));
        if reading.shape != rival.shape
            || mine.codes != theirs.codes
            || mine.groups.is_some() != theirs.groups.is_some()
        {
            return Err(disagreement("how its codes are packed"));
        }
        if mine == theirs || !self.seen.insert(&theirs.to_bytes()) {
            return Ok(());
        }
        if mine.steps != theirs.steps {
            check([mine.clone(), theirs.clone()], count, "the values that they compute");
            return Ok(());
        }
        for (what, parameters) in
            [("scale", [&mine.scale, &theirs.scale]), ("zero point", [&mine.zero, &theirs.zero])]
        {
            let parameters =
                parameters.map(|p| p.as_deref().cloned().unwrap_or(Parameter::single(Weight::constant(0.0))));
            let grid = match [parameters[0].grid, parameters[1].grid] {
                [Grid::WHOLE, grid] | [grid, Grid::WHOLE] => grid,
                [grid, other] if grid == other => grid,
                _ => return Err(disagreement("axis or block size")),
            };
            if parameters[0] != parameters[1] {
                let sides = parameters.map(|parameter| {
                    if parameter.grid == grid { parameter.values } else { parameter.per_element() }
                });
                check(sides, grid.count(count), what);
            }
        }
        if let Some((mine, theirs)) = mine.groups.zip(theirs.groups).filter(|(mine, theirs)| mine != theirs) {
            check([mine, theirs].map(Weight::of), reading.shape[1], "g_idx");
        }
        Ok(())
    }

    pub fn finish(self) -> Option<Box<Reading>> {
        self.first.map(|(_, reading)| reading)
    }
}
