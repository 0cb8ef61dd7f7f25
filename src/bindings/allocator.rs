//! talc, which is faster and smaller than the standard allocator, over memory that grows in proportion.

use core::arch::wasm32::{memory_grow, memory_size};
use std::alloc::Layout;
use std::ptr::NonNull;
use talc::base::{Talc, binning::Binning};
use talc::{cell::TalcSyncCell, source::Source, wasm::WasmBinning};

const PAGE_BYTES: usize = 1 << 16;

#[global_allocator]
static ALLOCATOR: TalcSyncCell<Growing, WasmBinning> = TalcSyncCell::new_wasm(Growing { end: None });

/// Grows by an eighth. talc's own source adds one page at a time, and an engine spends far longer on each
/// growth than on pages that are never touched.
#[derive(Debug)]
struct Growing {
    end: Option<NonNull<u8>>,
}

// SAFETY: it does not allocate.
unsafe impl Source for Growing {
    fn acquire<B: Binning>(talc: &mut Talc<Self, B>, layout: Layout) -> Result<(), ()> {
        // talc asks again if this was too little for its own records.
        let needed = layout.size() / PAGE_BYTES + 1;
        let grow = |pages| Some((memory_grow::<0>(pages), pages)).filter(|grown| grown.0 != usize::MAX);
        let (first, pages) = grow(needed.max(memory_size::<0>() / 8)).or_else(|| grow(needed)).ok_or(())?;
        // The last byte of all 4 GiB has no address after it.
        let (start, end) = (first * PAGE_BYTES, (first + pages).saturating_mul(PAGE_BYTES));
        // SAFETY: the pages are new, and `extend` is given the end of talc's own heap, which they follow.
        talc.source.end = unsafe {
            match talc.source.end.filter(|old| old.addr().get() == start) {
                Some(old) => Some(talc.extend(old, end as *mut u8)),
                None => talc.claim(start as *mut u8, end - start),
            }
        };
        Ok(())
    }
}
