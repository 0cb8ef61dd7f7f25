//! The host of the Rust API, which reads its files directly.

use crate::base::error::{Error, Result, error, too_large};
use crate::base::host::{Address, File, FileId, Host, Wait};
use std::cell::RefCell;
use std::io::{self, Read};
use std::task::Poll;

/// Anything that reads at an offset.
pub trait ReadAt {
    /// Its length in bytes.
    fn size(&self) -> io::Result<u64>;
    /// Fills all of `into`. The range lies within the size.
    fn read_at(&self, offset: u64, into: &mut [u8]) -> io::Result<()>;
}

impl ReadAt for [u8] {
    fn size(&self) -> io::Result<u64> {
        Ok(self.len() as u64)
    }

    fn read_at(&self, offset: u64, into: &mut [u8]) -> io::Result<()> {
        usize::try_from(offset).ok().and_then(|start| self.get(start..)).unwrap_or_default().read_exact(into)
    }
}

impl ReadAt for Vec<u8> {
    fn size(&self) -> io::Result<u64> {
        self[..].size()
    }

    fn read_at(&self, offset: u64, into: &mut [u8]) -> io::Result<()> {
        self[..].read_at(offset, into)
    }
}

impl ReadAt for std::fs::File {
    fn size(&self) -> io::Result<u64> {
        Ok(self.metadata()?.len())
    }

    #[cfg(unix)]
    fn read_at(&self, offset: u64, into: &mut [u8]) -> io::Result<()> {
        std::os::unix::fs::FileExt::read_exact_at(self, into, offset)
    }

    #[cfg(not(unix))]
    fn read_at(&self, offset: u64, into: &mut [u8]) -> io::Result<()> {
        use std::io::{Seek, SeekFrom};
        // Threads that share a file share its position too.
        static SEEKING: std::sync::Mutex<()> = std::sync::Mutex::new(());
        let (_guard, mut file) = (SEEKING.lock(), self);
        file.seek(SeekFrom::Start(offset))?;
        file.read_exact(into)
    }
}

impl<T: ReadAt + ?Sized> ReadAt for &T {
    fn size(&self) -> io::Result<u64> {
        T::size(self)
    }

    fn read_at(&self, offset: u64, into: &mut [u8]) -> io::Result<()> {
        T::read_at(self, offset, into)
    }
}

/// Opens a side file by its location.
pub type SideFiles<'a> = dyn Fn(&str) -> io::Result<Box<dyn ReadAt + 'a>> + 'a;

pub fn unreadable(cause: io::Error) -> Error {
    error!(Io, "Cannot read the file: {cause}")
}

enum Held<'call, 'a> {
    File(Box<dyn ReadAt + 'call>, Option<&'call SideFiles<'a>>),
    Array(Vec<u8>),
}

/// The files and arrays of one call.
#[derive(Default)]
pub struct NativeHost<'call, 'a>(RefCell<Vec<Held<'call, 'a>>>);

impl<'call, 'a> NativeHost<'call, 'a> {
    fn push(&self, held: Held<'call, 'a>) -> FileId {
        self.0.borrow_mut().push(held);
        FileId(self.0.borrow().len() as u32 - 1)
    }

    pub fn add(
        &self,
        source: Box<dyn ReadAt + 'call>,
        side_files: Option<&'call SideFiles<'a>>,
    ) -> io::Result<File> {
        let size = source.size()?;
        Ok(File { id: self.push(Held::File(source, side_files)), size, is_page: false })
    }

    pub fn take(&self, array: FileId) -> Vec<u8> {
        match &mut self.0.borrow_mut()[array.0 as usize] {
            Held::Array(bytes) => std::mem::take(bytes),
            Held::File(..) => unreachable!(),
        }
    }

    #[cfg(not(target_arch = "wasm32"))]
    fn inflate(&self, gzip: FileId, to: FileId, is_whole: bool) -> Result<()> {
        let (gzip, mut bytes) = (self.take(gzip), self.take(to));
        let mut decoder = flate2::bufread::GzDecoder::new(&gzip[..]);
        // Reading on at the end checks the checksum.
        let is_sound =
            decoder.read_exact(&mut bytes).is_ok() && (!is_whole || matches!(decoder.read(&mut [0]), Ok(0)));
        self.0.borrow_mut()[to.0 as usize] = Held::Array(bytes);
        is_sound
            .then_some(())
            .ok_or_else(|| error!(Malformed, "Its compressed data is damaged."; "Get the file again."))
    }

    fn open(&self, model: FileId, location: &str) -> io::Result<File> {
        let Held::File(_, Some(side_files)) = self.0.borrow()[model.0 as usize] else {
            return Err(io::Error::other("no side files were given"));
        };
        self.add(side_files(location)?, None)
    }
}

impl Host for NativeHost<'_, '_> {
    fn read(&self, from: Address, into: &mut [u8]) -> Result<()> {
        match &self.0.borrow()[from.file.0 as usize] {
            Held::File(source, _) => source.read_at(from.offset, into).map_err(unreadable),
            Held::Array(bytes) => bytes
                .read_at(from.offset, into)
                .map_err(|_| error!(Internal, "An array was read past its end.")),
        }
    }

    fn write(&self, to: Address, bytes: &[u8]) -> Result<()> {
        let Held::Array(array) = &mut self.0.borrow_mut()[to.file.0 as usize] else { unreachable!() };
        array[to.offset as usize..][..bytes.len()].copy_from_slice(bytes);
        Ok(())
    }

    fn copy(&self, from: Address, length: u64, to: Address) -> Result<()> {
        self.write(to, &(self as &dyn Host).bytes(from.range(length))?)
    }

    fn create(&self, length: u64) -> Result<FileId> {
        let array = usize::try_from(length).ok().and_then(|length| bytemuck::try_zeroed_vec(length).ok());
        Ok(self.push(Held::Array(array.ok_or_else(|| too_large(length))?)))
    }

    fn free_arrays(&self) {
        // Arrays come after the files, but for a side file that was opened in between.
        let mut held = self.0.borrow_mut();
        while let Some(Held::Array(_)) = held.last() {
            held.pop();
        }
    }

    fn is_resident(&self, _: FileId) -> bool {
        true
    }

    fn is_all_resident(&self) -> bool {
        true
    }

    fn takes_turns(&self) -> bool {
        false
    }

    fn poll(&self, wait: &mut Option<Wait>) -> Poll<Result<File>> {
        Poll::Ready(match wait {
            Some(Wait::Open { model, location }) => self
                .open(*model, location)
                .map_err(|cause| error!(ExternalData, "Cannot open it: {cause}").in_side_file(location)),
            #[cfg(not(target_arch = "wasm32"))]
            &mut Some(Wait::Inflate { gzip, to, is_whole }) => {
                self.inflate(gzip, to, is_whole).map(|()| File::default())
            }
            _ => Ok(File::default()),
        })
    }
}
