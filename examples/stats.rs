//! Prints a line for each tensor of a model: its name, and its real minimum and maximum.

use onnx_tensors::Model;
use std::io::{self, Write};
use std::process::ExitCode;

fn print_ranges(path: &std::ffi::OsStr) -> Result<(), Box<dyn std::error::Error>> {
    let model = Model::open_path(path)?;
    for (id, tensor) in model.tensors().iter().enumerate() {
        let range = match model.stats(id).map(|stats| stats.min.zip(stats.max)) {
            Ok(Some((min, max))) => format!("{min}\t{max}"),
            Ok(None) => "no finite values".into(),
            Err(error) => error.message.escape_debug().to_string(),
        };
        writeln!(io::stdout(), "{}\t{range}", tensor.name.escape_debug())?;
    }
    Ok(())
}

fn main() -> ExitCode {
    let path = std::env::args_os().nth(1).ok_or_else(|| "Usage: stats MODEL".into());
    let Err(error) = path.and_then(|path| print_ranges(&path)) else { return ExitCode::SUCCESS };
    eprintln!("{error}");
    ExitCode::from(2)
}
