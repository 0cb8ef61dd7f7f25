//! What `scripts/wasm/` runs on a compiled module.

mod panics;
mod split;
#[path = "../../unpack/src/streams.rs"]
mod streams;

use lzma_rust2::{LzmaOptions, LzmaWriter};
use std::{env, error::Error, fs, io::Write};
use wasm_bindgen_cli_support::Bindgen;

type Outcome = Result<(), Box<dyn Error>>;

fn main() -> Outcome {
    let arguments: Vec<String> = env::args().skip(1).collect();
    let [command, input, output] = arguments.as_slice() else {
        return Err("Usage: wasm-tool bind|bind-release|bind-tests|compress INPUT OUTPUT".into());
    };
    let mut bindgen = Bindgen::new();
    bindgen.input_path(input).out_name("bound").remove_producers_section(true);
    match command.as_str() {
        "bind" | "bind-release" => {
            let mut bound = bindgen
                .no_modules(true)?
                .typescript(true)
                .omit_default_module_path(true)
                .generate_output()?;
            if command == "bind-release" {
                panics::strip(bound.wasm_mut())?;
            }
            bound.emit(output)?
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

/// A raw LZMA stream, with the three parameters that `tools/unpack` assumes.
fn compress(input: &str, output: &str) -> Outcome {
    let options = LzmaOptions { lc: 1, lp: 0, pb: 0, nice_len: 273, ..LzmaOptions::with_preset(6) };
    let mut writer = LzmaWriter::new_no_header(Vec::new(), &options, false)?;
    writer.write_all(&split::split(&fs::read(input)?))?;
    Ok(fs::write(output, writer.finish()?)?)
}
