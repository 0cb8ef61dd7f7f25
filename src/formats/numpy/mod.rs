//! NumPy: a `.npy` file is a header and one array, and an `.npz` is a ZIP archive of such files.

mod header;
#[cfg(all(test, not(target_arch = "wasm32")))]
mod tests;
mod unpack;
mod zip;

pub use unpack::unpack;

use super::checkpoint::Checkpoint;
use super::{Input, roles};
use crate::base::encoding::Encoded;
use crate::base::error::{Result, ensure, error, survivable};
use crate::base::host::FileRange;
use crate::base::job::Needs;
use crate::base::limits::MAX_UNPACKED_BYTES;
use crate::base::task::Task;
use crate::catalog::Opened;
use crate::catalog::entry::{Entry, Place, Storage};
use crate::catalog::header::FileFormat;
use header::Header;
use unpack::{Deflated, Packing};

/// The headers of this many members are fetched together.
const MEMBERS_PER_STEP: usize = 256;
/// NumPy's headers take 128 bytes, unless a shape has very many axes.
const USUAL_HEADER_BYTES: u64 = 256;

pub fn recognizes_npy(head: &[u8]) -> bool {
    head.starts_with(header::MAGIC)
}

pub fn recognizes_npz(head: &[u8]) -> bool {
    head.starts_with(zip::END) || head.starts_with(zip::MEMBER) && head.windows(4).any(|text| text == b".npy")
}

pub async fn open_npy(task: Task<'_>, input: &Input<'_>) -> Result<Opened> {
    let (mut entry, range) = (Entry::default(), input.file.id.at(0).range(input.file.size));
    let header = Header::parse(&input.head)?;
    entry.info.problem = describe(&mut entry, &header, range, None).err();
    let mut checkpoint = Checkpoint::default();
    checkpoint.entries.push(entry);
    finish(task, checkpoint, FileFormat::Npy).await
}

pub async fn open_npz(task: Task<'_>, input: &Input<'_>) -> Result<Opened> {
    let (mut checkpoint, mut done) = (Checkpoint::default(), 0);
    let members = zip::arrays(task.part(0.0, 0.0), input.file).await?;
    for members_of_step in members.chunks(MEMBERS_PER_STEP) {
        let task =
            task.next_part(&mut done, members_of_step.len() as u64, members.len() as u64 + 1).part(0.0, 0.0);
        let (mut needs, mut heads) = (Needs::default(), Vec::new());
        members_of_step.iter().for_each(|member| needs.add(member.head().address(), member.head().length()));
        task.fetch(needs).await?;
        for member in members_of_step {
            heads.push(task.host().bytes(member.head())?);
        }
        for (member, head) in members_of_step.iter().zip(heads) {
            let mut entry = Entry::named(&member.name, None);
            entry.info.problem = survivable(describe_member(task, &mut entry, member, &head).await)?.err();
            checkpoint.add(task, entry).await?;
            task.host().free_arrays();
        }
    }
    finish(task, checkpoint, FileFormat::Npz).await
}

async fn finish(task: Task<'_>, mut checkpoint: Checkpoint, format: FileFormat) -> Result<Opened> {
    roles::assign(&mut checkpoint.entries);
    checkpoint.finish(task.part(1.0, 1.0), format).await
}

async fn describe_member(task: Task<'_>, entry: &mut Entry, member: &zip::Member, head: &[u8]) -> Result<()> {
    let (range, deflated) = member.data(head)?;
    let mut wanted = USUAL_HEADER_BYTES;
    loop {
        // Deflate takes at most two bytes for one, after a table of codes.
        let length = range.length().min(if deflated.is_some() { 2 * wanted + 512 } else { wanted });
        let mut start = match head.get((range.start - member.head().start) as usize..) {
            Some(rest) if rest.len() as u64 >= length => rest[..length as usize].to_vec(),
            _ => task.read(range.address().range(length)).await?,
        };
        if let Some(deflated) = deflated {
            let compressed = task.host().store(&start)?.at(0).range(length);
            start =
                task.host().bytes(deflated.inflate(task, compressed, wanted.min(deflated.size)).await?)?;
        }
        match Header::length(&start)? {
            length if length > wanted => wanted = length,
            _ => return describe(entry, &Header::parse(&start)?, range, deflated),
        }
    }
}

/// Fills in as much as is sound of the `.npy` file in `range`.
fn describe(entry: &mut Entry, header: &Header, range: FileRange, deflated: Option<Deflated>) -> Result<()> {
    let count = entry.set_shape(&header.shape)?;
    let element = header.element()?;
    entry.info.dtype = Some(element.dtype);
    let (length, size) =
        (count.saturating_mul(element.bytes), deflated.map_or(range.length(), |deflated| deflated.size));
    let end = length.saturating_add(header.length);
    // More may follow: NumPy appends an array to a file that is open, and reads back the first.
    if end > size {
        let error =
            error!(Truncated, "Its .npy file has {size} bytes, but needs {end}."; "Get the whole file.");
        return Err(error.at(range.start).counts(end, size));
    }
    let is_column_major = header.is_column_major && count > 0 && !header.shape.contains(&count);
    let packing = Packing { deflated, offset: header.length, element, is_column_major };
    let place = if packing.is_raw() {
        Place::File { offset: range.start + header.length }
    } else {
        ensure!(
            size <= MAX_UNPACKED_BYTES,
            TooLarge,
            "It must be unpacked whole, and its {size} bytes exceed the limit of {MAX_UNPACKED_BYTES}."; "Save it uncompressed, little-endian and in C order."
        );
        Place::Encoded { format: FileFormat::Npy, span: (range.start, range.end), notes: packing.to_bytes() }
    };
    entry.storage = Some(Storage::dense(element.dtype, header.shape.clone(), place));
    entry.info.byte_length = length;
    Ok(())
}
