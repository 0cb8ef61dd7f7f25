//! Unpacks the inlined WebAssembly, as a small module of its own: JavaScript that runs only once takes twice
//! as long. It reads what `wasm-tool compress` writes and nothing else, which is a raw LZMA stream
//! with lc = 1, lp = 0 and pb = 0, of a module that is split into [`streams`]. The names are those of
//! LZMA's specification.
#![no_std]

mod streams;

use streams::{HEADER_BYTES, MAIN, Mover, STREAMS};

#[panic_handler]
fn trap(_: &core::panic::PanicInfo) -> ! {
    core::arch::wasm32::unreachable()
}

// Each bit is coded with an adaptive probability of being 0, in units of 1/2048. Where each group starts:
const IS_MATCH: usize = 0;
const IS_REP: usize = 12;
const IS_REP0_LONG: usize = 24;
const WHICH_REP: usize = 36;
const LOW_BITS: usize = 72;
const SLOTS: usize = 256;
const LENGTHS: usize = 512;
const REP_LENGTHS: usize = 1024;
const LITERALS: usize = 1536;

struct RangeDecoder<'a> {
    input: core::slice::Iter<'a, u8>,
    range: u32,
    code: u32,
    probabilities: [u16; 4096],
}

impl RangeDecoder<'_> {
    #[inline(always)]
    fn shift_in(&mut self) {
        self.code = self.code << 8 | u32::from(*self.input.next().unwrap_or(&0));
    }

    /// Splits the range at `bound`, and says which side the code is on.
    #[inline(always)]
    fn split(&mut self, bound: u32, rest: u32) -> usize {
        let bit = self.code >= bound;
        // No branch: the processor could not predict it.
        let mask = u32::from(bit).wrapping_neg();
        self.code -= bound & mask;
        self.range = (rest & mask) | (bound & !mask);
        if self.range < 1 << 24 {
            self.range <<= 8;
            self.shift_in();
        }
        usize::from(bit)
    }

    #[inline(always)]
    fn bit(&mut self, index: usize) -> usize {
        let index = index % self.probabilities.len();
        let probability = self.probabilities[index];
        let bound = (self.range >> 11) * u32::from(probability);
        let bit = self.split(bound, self.range - bound);
        // A 32nd of the way to 2048 after a 0, and to 0 after a 1, where the 31 makes the shift round toward zero.
        let target = 2048 - (2048 - 31) * bit as i32;
        self.probabilities[index] =
            (i32::from(probability) + ((target - i32::from(probability)) >> 5)) as u16;
        bit
    }

    #[inline(always)]
    fn flag(&mut self, index: usize) -> bool {
        self.bit(index) == 1
    }

    /// Bits that are as likely 0 as 1.
    fn direct(&mut self, count: usize) -> usize {
        (0..count).fold(0, |value, _| value << 1 | self.split(self.range >> 1, self.range >> 1))
    }

    /// A number, highest bit first. The bits so far select the next one's probability.
    #[inline(never)]
    fn tree(&mut self, offset: usize, bits: usize) -> usize {
        (0..bits).fold(1, |node, _| node << 1 | self.bit(offset.wrapping_add(node))) - (1 << bits)
    }

    /// The same, lowest bit first.
    fn reverse_tree(&mut self, offset: usize, bits: usize) -> usize {
        self.tree(offset, bits).reverse_bits() >> (usize::BITS as usize - bits)
    }

    /// A byte just after a match. Until the two differ, the byte that would have extended the match predicts it.
    #[inline(never)]
    fn matched_literal(&mut self, offset: usize, predicted: u8) -> usize {
        let mut agrees = true;
        let node = (0..8).rev().fold(1, |node, shift| {
            let expected = usize::from(predicted >> shift & 1);
            let bit = self.bit(offset + node + if agrees { (1 + expected) << 8 } else { 0 });
            agrees &= bit == expected;
            node << 1 | bit
        });
        node - 256
    }

    /// The length of a match: 2 to 9, 10 to 17, or 18 to 273.
    fn length(&mut self, offset: usize) -> usize {
        if !self.flag(offset) {
            2 + self.tree(offset + 8, 3)
        } else if !self.flag(offset + 1) {
            10 + self.tree(offset + 16, 3)
        } else {
            18 + self.tree(offset + 256, 8)
        }
    }

    /// How far back a match starts, less one. A slot gives its two highest bits and the number of the others.
    fn distance(&mut self, length: usize) -> usize {
        let slot = self.tree(SLOTS + ((length - 2).min(3) << 6), 6);
        if slot < 4 {
            return slot;
        }
        let bits = slot / 2 - 1;
        let base = (2 | slot & 1) << bits;
        if slot < 14 {
            base + self.reverse_tree(LOW_BITS + base, bits)
        } else {
            base + (self.direct(bits - 4) << 4) + self.reverse_tree(LOW_BITS + 128, 4)
        }
    }
}

/// What carries over from one literal or match to the next.
struct History {
    /// The last four distances, newest first. A "rep" is a match at one of them.
    recent: [usize; 4],
    /// Stands for the kinds of the last few items. It is below 7 after a literal.
    state: usize,
}

/// Decodes the literal or match at `end`, and gives its length. An engine optimizes a function that is called
/// often, but not a loop that is under way.
#[inline(never)]
fn item(
    decoder: &mut RangeDecoder,
    History { recent, state }: &mut History,
    output: &mut [u8],
    end: usize,
) -> usize {
    if !decoder.flag(IS_MATCH + *state) {
        let offset = LITERALS + if end == 0 { 0 } else { usize::from(output[end - 1] >> 7) * 768 };
        let byte = if *state < 7 {
            decoder.tree(offset, 8)
        } else {
            decoder.matched_literal(offset, output[end - recent[0] - 1])
        };
        output[end] = byte as u8;
        *state = state.saturating_sub(if *state < 10 { 3 } else { 6 });
        return 1;
    }
    let (length, distance, age);
    if decoder.flag(IS_REP + *state) {
        age = (0..3).take_while(|age| decoder.flag(WHICH_REP + 12 * age + *state)).count();
        let is_one_byte = age == 0 && !decoder.flag(IS_REP0_LONG + *state);
        length = if is_one_byte { 1 } else { decoder.length(REP_LENGTHS) };
        distance = recent[age];
        *state = if *state >= 7 { 11 } else { 8 + usize::from(is_one_byte) };
    } else {
        age = 3;
        length = decoder.length(LENGTHS);
        distance = decoder.distance(length);
        *state = if *state >= 7 { 10 } else { 7 };
    }
    for older in (0..age).rev() {
        recent[older + 1] = recent[older];
    }
    recent[0] = distance;
    for position in end..end + length {
        output[position] = output[position - distance - 1];
    }
    length
}

fn decompress(input: &[u8], output: &mut [u8]) {
    let mut decoder =
        RangeDecoder { input: input.iter(), range: u32::MAX, code: 0, probabilities: [1024; _] };
    (0..5).for_each(|_| decoder.shift_in());
    let (mut history, mut end) = (History { recent: [0; 4], state: 0 }, 0);
    // The first word is the length.
    while end < 4 || end < u32::from_le_bytes(output.as_chunks().0[0]) as usize {
        end += item(&mut decoder, &mut history, output, end);
    }
}

/// Where each stream is read, and the module written. It trusts its input, which the build made.
struct Joiner {
    next: [*const u8; STREAMS],
    end: *mut u8,
}

impl Mover for Joiner {
    #[inline(always)]
    fn byte(&mut self, stream: usize) -> u8 {
        let next = &mut self.next[stream];
        // SAFETY: the streams hold the bytes of the module, which has room for them, and no more are asked for.
        unsafe {
            let byte = **next;
            *self.end = byte;
            (*next, self.end) = (next.add(1), self.end.add(1));
            byte
        }
    }
}

impl Joiner {
    /// The size comes first but is known last, so the function is then moved up to make room for it.
    #[inline(never)]
    fn sized_function(&mut self) {
        let start = self.end;
        self.function();
        let size = self.end.addr() - start.addr();
        let length = (size | 1).ilog2() as usize / 7 + 1;
        // SAFETY: the module has room for each function and its size.
        unsafe {
            start.copy_to(start.add(length), size);
            for i in 0..length {
                *start.add(i) = (size >> (7 * i)) as u8 & 0x7f | if i + 1 < length { 0x80 } else { 0 };
            }
            self.end = self.end.add(length);
        }
    }
}

fn join(split: &[u8], module: &mut [u8]) {
    let header =
        |index: usize| split.as_chunks().0.get(index).map_or(0, |&word| u32::from_le_bytes(word) as usize);
    let next = core::array::from_fn(|stream| split.as_ptr().wrapping_add(header(3 + stream)));
    let whole = module.as_mut_ptr_range();
    let mut joiner = Joiner { next, end: whole.start };
    joiner.bytes(MAIN, header(1));
    (0..header(2)).for_each(|_| joiner.sized_function());
    joiner.bytes(MAIN, whole.end.addr() - joiner.end.addr());
}

/// Decodes in place. The padding becomes zeros, which nothing reads.
fn from_base64(text: &mut [u8]) {
    let mut sextets = [0u8; 256];
    for (value, &digit) in (0..).zip(b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/") {
        sextets[usize::from(digit)] = value;
    }
    for group in 0..text.len() / 4 {
        let [a, b, c, d] = text.as_chunks::<4>().0[group];
        let [a, b, c, d] =
            [sextets[a as usize], sextets[b as usize], sextets[c as usize], sextets[d as usize]];
        text.as_chunks_mut().0[group] = [a << 2 | b >> 4, b << 4 | c >> 2, c << 6 | d];
    }
}

/// Unpacks `packed` digits of base64 at `start` into the `unpacked` bytes that follow them. As many again, and a page, are
/// needed behind those.
///
/// # Safety
/// All of them must lie in memory that the caller has added to the module's own.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn unpack(start: *mut u8, packed: usize, unpacked: usize) {
    // SAFETY: as the caller promises.
    let memory = unsafe { core::slice::from_raw_parts_mut(start, packed + 2 * unpacked + HEADER_BYTES) };
    let (input, rest) = memory.split_at_mut(packed);
    let (module, split) = rest.split_at_mut(unpacked);
    from_base64(input);
    decompress(input, split);
    join(split, module);
}
