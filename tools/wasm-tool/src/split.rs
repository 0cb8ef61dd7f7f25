//! Brings a module into the form that [`crate::streams`] describes.

use crate::streams::{HEADER_BYTES, MAIN, Mover, STREAMS};
use std::ops::Range;
use wasmparser::{Parser, Payload};

struct Splitter<'a> {
    rest: &'a [u8],
    streams: [Vec<u8>; STREAMS],
}

impl Mover for Splitter<'_> {
    fn byte(&mut self, stream: usize) -> u8 {
        let &byte = self.rest.split_off_first().expect("streams.rs knows every opcode's operands");
        self.streams[stream].push(byte);
        byte
    }
}

fn leb128_length(number: usize) -> usize {
    number.ilog2() as usize / 7 + 1
}

/// What is no module has no functions, and stays whole.
pub fn split(module: &[u8]) -> Vec<u8> {
    let payloads = Parser::new(0).parse_all(module).map_while(Result::ok);
    let functions: Vec<Range<usize>> = payloads
        .filter_map(
            |payload| if let Payload::CodeSectionEntry(body) = payload { Some(body.range()) } else { None },
        )
        .collect();
    let first = functions.first().map_or(0, |body| body.start - leb128_length(body.len()));
    let mut splitter = Splitter { rest: module, streams: Default::default() };
    splitter.bytes(MAIN, first);
    for body in &functions {
        splitter.rest = &splitter.rest[leb128_length(body.len())..];
        let start = module.len() - splitter.rest.len();
        splitter.function();
        assert_eq!(start..module.len() - splitter.rest.len(), *body, "streams.rs misreads a function");
    }
    let Splitter { rest, mut streams } = splitter;
    streams[MAIN].extend(rest);
    let start = |stream| HEADER_BYTES + streams[..stream].concat().len();
    let header = [start(STREAMS), first, functions.len()].into_iter().chain((0..STREAMS).map(start));
    header.flat_map(|number| (number as u32).to_le_bytes()).chain(streams.concat()).collect()
}
