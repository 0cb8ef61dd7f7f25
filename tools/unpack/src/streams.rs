//! A module's code compresses 7% better with each kind of operand in a stream of its own, apart from the opcodes.
//! `wasm-tool` splits it by these rules, and the unpacker joins it by the same. They need not parse the code
//! exactly: a byte that is mistaken for an opcode is restored all the same.
//!
//! The split form starts with a header of little-endian `u32`: where the code starts and ends in the module, and
//! where each stream starts. The main stream has the opcodes, and all that comes before and after the code.

pub const MAIN: usize = 0;
pub const STREAMS: usize = 6;
pub const HEADER_BYTES: usize = 4 * (2 + STREAMS);

/// Whether an alignment follows the opcode. It nearly always is the natural one, so it stays in the main stream.
#[inline(always)]
pub fn is_load_or_store(opcode: u8) -> bool {
    matches!(opcode, 0x28..=0x3e)
}

/// The stream of the LEB128 number that follows an opcode, or its alignment.
#[inline(always)]
pub fn operand_stream(opcode: u8) -> Option<usize> {
    match opcode {
        0x20..=0x22 => Some(1),           // A local
        0x41 => Some(2),                  // i32.const
        0x28..=0x3e => Some(3),           // An offset in memory
        0x10 => Some(4),                  // A function to call
        0x0c | 0x0d => Some(5),           // A label to branch to
        0x42 | 0xfc | 0xfd => Some(MAIN), // i64.const, and the rest of a long opcode
        _ => None,
    }
}
