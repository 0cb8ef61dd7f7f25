//! Takes the messages and source locations of panics out of a release, where they are 4% of the download. Every
//! check stays, and a failed one still throws. Stable Rust has no flag for this.

use walrus::{ConstExpr, DataKind, Module, ir::Value};

/// The export of `src/bindings/jobs.rs` that throws.
const THROW: &str = "throw_panic";

/// Whether it is one of the functions of `core` that a failed check calls.
fn starts_panic(name: &str) -> bool {
    let mut segments = name.split("::");
    segments.next().is_some_and(|first| first == "core" || first.starts_with("core["))
        && segments.any(|segment| segment == "panicking" || segment.contains("_fail"))
}

/// Has those functions ignore their arguments. wasm-opt then drops the code that passes them.
pub fn strip(module: &mut Module) -> Result<(), Box<dyn std::error::Error>> {
    let throw = module.exports.get_func(THROW)?;
    for function in
        module.funcs.iter_mut().filter(|function| function.name.as_deref().is_some_and(starts_panic))
    {
        let mut body = function.kind.unwrap_local_mut().builder_mut().func_body();
        body.instrs_mut().clear();
        body.call(throw).unreachable();
    }
    for id in module.data.iter().map(|data| data.id()).collect::<Vec<_>>() {
        let data = module.data.get_mut(id);
        if let DataKind::Active { offset: ConstExpr::Value(Value::I32(address)), .. } = data.kind {
            clear_locations(&mut data.value, address as usize);
        }
    }
    Ok(())
}

/// A `Location` is four words: the address and length of a path, a line and a column. `address` is that of `data`.
fn clear_locations(data: &mut [u8], address: usize) {
    let original = data.to_vec();
    let word = |at: usize| u32::from_le_bytes(original[at..][..4].try_into().unwrap()) as usize;
    for at in (0..data.len().saturating_sub(15)).step_by(4) {
        let Some(start) = word(at).checked_sub(address) else { continue };
        let path = start..start + word(at + 4) + 1;
        if original.get(path.clone()).is_some_and(is_source_path) {
            data[path].fill(0);
            data[at..at + 16].fill(0);
        }
    }
}

fn is_source_path(bytes: &[u8]) -> bool {
    bytes.strip_suffix(b".rs\0").is_some_and(|stem| stem.iter().all(u8::is_ascii_graphic))
}
