//! What `scripts/wasm/` runs on a compiled module.

#[path = "../../unpack/src/streams.rs"]
mod streams;

use lzma_rust2::{LzmaOptions, LzmaWriter};
use std::{env, error::Error, fs, io::Write};
use streams::{HEADER_BYTES, MAIN, STREAMS, is_load_or_store, operand_stream};
use wasm_bindgen_cli_support::Bindgen;
use wasmparser::{Parser, Payload};

type Outcome = Result<(), Box<dyn Error>>;

fn main() -> Outcome {
    let arguments: Vec<String> = env::args().skip(1).collect();
    let [command, input, output] = arguments.as_slice() else {
        return Err("Usage: wasm-tool bind|bind-tests|compress INPUT OUTPUT".into());
    };
    let mut bindgen = Bindgen::new();
    bindgen.input_path(input).out_name("bound").remove_producers_section(true);
    match command.as_str() {
        "bind" => {
            bindgen.no_modules(true)?.typescript(true).omit_default_module_path(true).generate(output)?
        }
        // Tests are plain exports of their module, whose `main` must not run.
        "bind-tests" => {
            bindgen.nodejs(true)?.debug(true).export_wasm(true).emit_start(false).generate(output)?
        }
        "compress" => compress(input, output)?,
        _ => return Err(format!("Unknown command: {command}").into()),
    }
    Ok(())
}

/// The form that [`streams`] describes. What is no module has no code, and stays whole.
fn split(module: &[u8]) -> Option<Vec<u8>> {
    let code = Parser::new(0).parse_all(module).map_while(Result::ok).find_map(|payload| match payload {
        Payload::CodeSectionStart { range, .. } => Some(range),
        _ => None,
    });
    let code = code.unwrap_or_default();
    let mut streams: [Vec<u8>; STREAMS] = Default::default();
    streams[MAIN].extend(&module[..code.start]);
    let mut rest = module[code.start..].iter();
    while module.len() - rest.len() < code.end {
        let mut take = |stream: usize| rest.next().copied().inspect(|&byte| streams[stream].push(byte));
        let opcode = take(MAIN)?;
        if is_load_or_store(opcode) {
            take(MAIN)?;
        }
        if let Some(stream) = operand_stream(opcode) {
            while take(stream)? >= 0x80 {}
        }
    }
    streams[MAIN].extend(rest);
    let starts =
        (0..STREAMS).map(|stream| HEADER_BYTES + streams[..stream].iter().map(Vec::len).sum::<usize>());
    let header =
        [code.start, code.end].into_iter().chain(starts).flat_map(|number| (number as u32).to_le_bytes());
    Some(header.chain(streams.concat()).collect())
}

/// A raw LZMA stream, with the three parameters that `tools/unpack` assumes.
fn compress(input: &str, output: &str) -> Outcome {
    let options = LzmaOptions { lc: 3, lp: 0, pb: 0, nice_len: 273, ..LzmaOptions::with_preset(6) };
    let mut writer = LzmaWriter::new_no_header(Vec::new(), &options, false)?;
    writer.write_all(&split(&fs::read(input)?).ok_or("The module ends with its code.")?)?;
    Ok(fs::write(output, writer.finish()?)?)
}
