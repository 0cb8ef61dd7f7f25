//! How a model names a side file.

use crate::base::error::{Result, ensure, error};
use crate::base::text::{lossy, shortened};

/// Longer than any file system allows.
const MAX_LOCATION_BYTES: usize = 4096;

/// The one spelling of a location, which is refused if it leaves the model's folder.
pub fn normalize(location: &[u8]) -> Result<String> {
    ensure!(
        location.len() <= MAX_LOCATION_BYTES,
        ExternalData,
        "The external location is longer than the limit of {MAX_LOCATION_BYTES} bytes."
    );
    let refuse = |why: &str| {
        let location = shortened(location);
        error!(
            ExternalData,
            "The external location \"{location}\" {why}. It must name a file in the model's folder."
        )
    };
    match location {
        [b'/' | b'\\', ..] => return Err(refuse("is an absolute path")),
        [drive, b':', ..] if drive.is_ascii_alphabetic() => return Err(refuse("starts with a drive letter")),
        _ if location.contains(&0) => return Err(refuse("holds a NUL")),
        _ => {}
    }
    let mut parts: Vec<&[u8]> = Vec::new();
    for part in location.split(|byte| matches!(byte, b'/' | b'\\')) {
        match part {
            b"" | b"." => {}
            b".." => drop(parts.pop().ok_or_else(|| refuse("leads out of the folder"))?),
            _ => parts.push(part),
        }
    }
    if parts.is_empty() {
        return Err(refuse("is empty"));
    }
    Ok(lossy(&parts.join(&b'/')))
}
