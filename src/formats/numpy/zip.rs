//! Finds the `.npy` files of a ZIP archive, by the directory at its end.

use super::unpack::Deflated;
use crate::base::collect::CollectVec;
use crate::base::error::{Error, Result, ensure, error};
use crate::base::host::{File, FileRange};
use crate::base::limits::{MAX_METADATA_BYTES, check_tensor_count};
use crate::base::sort;
use crate::base::task::Task;
use crate::base::text::lossy;
use crate::formats::fields::Fields;
use crate::formats::signatures::other_zip;

pub const MEMBER: &[u8] = b"PK\x03\x04";
pub const END: &[u8] = b"PK\x05\x06";
const LISTED: &[u8] = b"PK\x01\x02";
const END_64: &[u8] = b"PK\x06\x06";
const LOCATOR_64: &[u8] = b"PK\x06\x07";

/// The records that end an archive, and the longest comment.
const TAIL_BYTES: u64 = 56 + 20 + 22 + 0xffff;
/// Past a member's name, this nearly always holds the header of its array.
const HEAD_BYTES: u64 = 1280;
/// Deflate cannot do better.
const BEST_RATIO: u64 = 1032;

pub struct Member {
    /// Without `.npy`.
    pub name: String,
    /// From its own header to the next member's.
    room: FileRange,
    is_encrypted: bool,
    method: u64,
    crc: u32,
    stored_size: u64,
    size: u64,
}

fn damaged() -> Error {
    error!(Malformed, "The ZIP archive is damaged."; "Get the file again.")
}

/// In the order of the directory.
pub async fn arrays(task: Task<'_>, file: File) -> Result<Vec<Member>> {
    let tail_start = file.size.saturating_sub(TAIL_BYTES);
    let tail = task.read(file.id.at(tail_start).range(file.size - tail_start)).await?;
    let end = tail.windows(22).rposition(|record| record.starts_with(END)).ok_or_else(|| {
        error!(Truncated, "The ZIP archive lacks its end."; "Get the whole file.").at(file.size)
    })?;
    let directory = directory(file, &tail, tail_start, end).map_err(|_| damaged())?;
    ensure!(
        directory.length() <= MAX_METADATA_BYTES,
        TooLarge,
        "Its directory exceeds the limit of {MAX_METADATA_BYTES} bytes."
    );
    let bytes = task.read(directory).await?;
    let (mut fields, mut members) = (Fields { rest: &bytes }, Vec::new());
    while !fields.rest.is_empty() {
        members.extend(Member::listed(&mut fields, directory).map_err(|_| damaged().at(directory.start))?);
        check_tensor_count(members.len())?;
    }
    if members.is_empty() && !bytes.is_empty() {
        return Err(other_zip());
    }
    // Members that overlap could make a small file inflate to any size.
    let starts: Vec<u64> = members.iter().map(|member| member.room.start).collect_vec();
    let starts = sort::sorted(&starts, |&start| (start, 0));
    for Member { room, .. } in &mut members {
        room.end = *starts.get(starts.partition_point(|&start| start < room.start) + 1).unwrap_or(&room.end);
    }
    Ok(members)
}

/// `end` is where the end record starts in the `tail`.
fn directory(file: File, tail: &[u8], tail_start: u64, end: usize) -> Result<FileRange> {
    let (mut fields, mut width) = (Fields { rest: &tail[end + 12..] }, 4);
    if let Some(locator) = end.checked_sub(20).and_then(|start| tail[start..].strip_prefix(LOCATOR_64)) {
        fields = Fields { rest: tail };
        fields.bytes(Fields { rest: &locator[4..] }.number(8)?.wrapping_sub(tail_start))?;
        fields.bytes(40)?.strip_prefix(END_64).ok_or_else(damaged)?;
        width = 8;
    }
    let (length, start) = (fields.number(width)?, fields.number(width)?);
    (start.saturating_add(length) <= file.size).then(|| file.id.at(start).range(length)).ok_or_else(damaged)
}

impl Member {
    /// The next record of the directory, if it is of an array.
    fn listed(fields: &mut Fields, directory: FileRange) -> Result<Option<Self>> {
        fields.bytes(8)?.strip_prefix(LISTED).ok_or_else(damaged)?;
        let (flags, method, _time, crc) =
            (fields.number(2)?, fields.number(2)?, fields.bytes(4)?, fields.number(4)?);
        let (mut stored_size, mut size) = (fields.number(4)?, fields.number(4)?);
        let (name_length, extra_length, comment_length) =
            (fields.number(2)?, fields.number(2)?, fields.number(2)?);
        let (_attributes, mut start) = (fields.bytes(8)?, fields.number(4)?);
        let (name, mut extras) = (fields.bytes(name_length)?, Fields { rest: fields.bytes(extra_length)? });
        fields.bytes(comment_length)?;
        while let (Ok(id), Ok(length)) = (extras.number(2), extras.number(2)) {
            let mut extra = Fields { rest: extras.bytes(length)? };
            // ZIP64 gives, in this order, those numbers that did not fit.
            for number in [&mut size, &mut stored_size, &mut start] {
                if id == 1 && *number == u64::from(u32::MAX) {
                    *number = extra.number(8)?;
                }
            }
        }
        if start > directory.start {
            return Err(damaged());
        }
        // macOS adds a namesake of each file, for its attributes.
        Ok(name.strip_suffix(b".npy").filter(|name| !name.starts_with(b"__MACOSX/")).map(|name| Self {
            name: lossy(name),
            room: FileRange { start, end: directory.start, ..directory },
            is_encrypted: flags & 1 == 1,
            method,
            crc: crc as u32,
            stored_size,
            size,
        }))
    }

    /// Its own header, and the start of its data.
    pub fn head(&self) -> FileRange {
        self.room.address().range(self.room.length().min(self.name.len() as u64 + HEAD_BYTES))
    }

    /// Where its data is, given the bytes of its [`Self::head`].
    pub fn data(&self, head: &[u8]) -> Result<(FileRange, Option<Deflated>)> {
        ensure!(!self.is_encrypted, Unsupported, "It is encrypted.");
        let method = self.method;
        ensure!(
            matches!(method, 0 | 8),
            Unsupported,
            "It is compressed by ZIP's method {method}. Only deflate is read."
        );
        let deflated = (method == 8).then_some(Deflated { size: self.size, crc: self.crc });
        let damaged = || damaged().at(self.room.start);
        let mut lengths =
            Fields { rest: head.get(26..30).filter(|_| head.starts_with(MEMBER)).ok_or_else(damaged)? };
        let start = self.room.address().plus(30 + lengths.number(2)? + lengths.number(2)?);
        let fits = start.offset.saturating_add(self.stored_size) <= self.room.end;
        if !fits || self.size / BEST_RATIO > self.stored_size {
            return Err(damaged());
        }
        Ok((start.range(self.stored_size), deflated))
    }
}
