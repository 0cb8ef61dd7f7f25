//! A host that panics where the JavaScript one would fail: outside a file, an array or the plan.

use onnx_tensors::internals::base::error::{Result, too_large};
use onnx_tensors::internals::base::host::{Address, File, FileId, FileRange, Host, Wait};
use onnx_tensors::internals::base::task::{Task, block_on};
use std::cell::RefCell;
use std::io::Read;
use std::task::Poll;

const MAX_ARRAY_BYTES: u64 = 16 << 20;
const MODEL: FileId = FileId(0);

/// Its one file is not resident, and stands in for its own side files.
pub struct StrictHost {
    arrays: RefCell<Vec<Vec<u8>>>,
    plan: RefCell<Vec<FileRange>>,
}

impl StrictHost {
    /// Does work on a file.
    pub fn run<T>(file: &[u8], work: impl AsyncFnOnce(Task, File) -> T) -> T {
        let host = Self { arrays: RefCell::new(vec![file.to_vec()]), plan: RefCell::default() };
        block_on(&host, async |task| work(task, host.file()).await)
    }

    fn file(&self) -> File {
        File { id: MODEL, size: self.arrays.borrow()[0].len() as u64, is_page: false }
    }

    fn bytes(&self, range: FileRange) -> Vec<u8> {
        self.arrays.borrow()[range.file.0 as usize][range.start as usize..range.end as usize].to_vec()
    }

    fn planned(&self, from: Address, length: u64) -> Vec<u8> {
        let range = from.range(length);
        let covers = |planned: &FileRange| {
            planned.file == MODEL && planned.start <= range.start && range.end <= planned.end
        };
        assert!(
            length == 0 || from.file != MODEL || self.plan.borrow().iter().any(covers),
            "{range:?} was not planned"
        );
        if length == 0 { Vec::new() } else { self.bytes(range) }
    }
}

impl Host for StrictHost {
    fn read(&self, from: Address, into: &mut [u8]) -> Result<()> {
        into.copy_from_slice(&self.planned(from, into.len() as u64));
        Ok(())
    }

    fn write(&self, to: Address, bytes: &[u8]) -> Result<()> {
        assert_ne!(to.file, MODEL, "a caller's input was changed");
        self.arrays.borrow_mut()[to.file.0 as usize][to.offset as usize..][..bytes.len()]
            .copy_from_slice(bytes);
        Ok(())
    }

    fn copy(&self, from: Address, length: u64, to: Address) -> Result<()> {
        self.write(to, &self.planned(from, length))
    }

    fn create(&self, length: u64) -> Result<FileId> {
        if length > MAX_ARRAY_BYTES {
            return Err(too_large(length));
        }
        let mut arrays = self.arrays.borrow_mut();
        arrays.push(vec![0; length as usize]);
        Ok(FileId(arrays.len() as u32 - 1))
    }

    // Every call of a run shares this host, so the catalog is among the arrays.
    fn free_arrays(&self) {}

    fn is_resident(&self, file: FileId) -> bool {
        file != MODEL
    }

    fn is_all_resident(&self) -> bool {
        false
    }

    fn takes_turns(&self) -> bool {
        true
    }

    fn poll(&self, wait: &mut Option<Wait>) -> Poll<Result<File>> {
        match wait.take() {
            Some(Wait::Fetch { ranges, expected, guesses, done }) => {
                let is_inside = |range: &FileRange| range.file != MODEL || range.end <= self.file().size;
                assert!(
                    ranges.iter().chain(&expected).chain(&guesses).all(is_inside),
                    "planned past the end"
                );
                assert!((0.0..=1.001).contains(&done), "the progress is {done}");
                self.plan.replace(ranges);
            }
            Some(Wait::Copy { range, to, .. }) => self.write(to, &self.bytes(range))?,
            // Damage is let through, which reaches more of what reads the result.
            Some(Wait::Inflate { gzip, to, .. }) => {
                let gzip = self.arrays.borrow()[gzip.0 as usize].clone();
                _ = flate2::bufread::GzDecoder::new(&gzip[..])
                    .read_exact(&mut self.arrays.borrow_mut()[to.0 as usize]);
            }
            _ => {}
        }
        Poll::Ready(Ok(self.file()))
    }
}
