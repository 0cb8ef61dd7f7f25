//! A module's code compresses a tenth better with each kind of operand in a stream of its own, apart from the
//! opcodes, and without the sizes of its functions. `wasm-tool` splits it by these rules, and the unpacker joins
//! it by the same.
//!
//! The split form starts with little-endian `u32`: its own length, where the first function starts, the number of
//! functions, and where each stream starts. The main stream has the opcodes, and all that is not a function.

pub const MAIN: usize = 0;
const LOCALS: usize = 1;
const CONSTANTS: usize = 2;
const OFFSETS: usize = 3;
const CALLEES: usize = 4;
const LABELS: usize = 5;
const RARE: usize = 6;
pub const STREAMS: usize = 7;
pub const HEADER_BYTES: usize = 4 * (3 + STREAMS);

/// Moves bytes from a module to the streams, or back.
pub trait Mover {
    /// Moves the next byte, which belongs in this stream, and gives it.
    fn byte(&mut self, stream: usize) -> u8;

    #[inline(never)]
    fn bytes(&mut self, stream: usize, count: usize) {
        for _ in 0..count {
            self.byte(stream);
        }
    }

    /// Moves a LEB128 number, and gives it if it is unsigned and fits.
    fn number(&mut self, stream: usize) -> u32 {
        let (mut number, mut shift) = (0, 0);
        loop {
            let byte = self.byte(stream);
            number |= u32::from(byte & 0x7f).wrapping_shl(shift);
            shift += 7;
            if byte < 0x80 {
                return number;
            }
        }
    }

    /// Moves all of a function but its size.
    fn function(&mut self) {
        // A count and a type for each run of locals.
        for _ in 0..2 * self.number(RARE) {
            self.number(RARE);
        }
        let mut depth = 1;
        while depth > 0 {
            let opcode = self.byte(MAIN);
            let stream = match opcode {
                0x20..=0x22 => LOCALS,
                0x41 => CONSTANTS,
                0x10 => CALLEES,
                0x0c | 0x0d => LABELS,
                // Loads and stores. Their alignment nearly always follows from the opcode.
                0x28..=0x3e => {
                    self.byte(MAIN);
                    OFFSETS
                }
                // block, loop and if
                0x02..=0x04 => {
                    depth += 1;
                    MAIN
                }
                // end
                0x0b => {
                    depth -= 1;
                    continue;
                }
                // Arithmetic, which has no operands.
                0x45..=0xc4 => continue,
                _ => {
                    self.rare_operands(opcode);
                    continue;
                }
            };
            while self.byte(stream) >= 0x80 {}
        }
    }

    #[inline(never)]
    fn rare_operands(&mut self, opcode: u8) {
        let long_opcode = if opcode >= 0xfc { self.number(MAIN) } else { 0 };
        let (numbers, stream, bytes) = match (opcode, long_opcode) {
            // br_table
            (0x0e, _) => (self.number(LABELS) + 1, LABELS, 0),
            // Globals, tables, the memory's size, i64.const and references.
            (0x23..=0x26 | 0x3f | 0x40 | 0x42 | 0xd0 | 0xd2, _) | (0xfc, 9 | 11 | 13 | 15..=17) => {
                (1, RARE, 0)
            }
            // call_indirect, select with a type, and copies in bulk.
            (0x11 | 0x1c, _) | (0xfc, 8 | 10 | 12 | 14) => (2, MAIN, 0),
            // f32.const and f64.const
            (0x43, _) => (0, MAIN, 4),
            (0x44, _) => (0, MAIN, 8),
            // SIMD: constants and shuffles, the index of a lane, and loads and stores without and with one.
            (0xfd, 12 | 13) => (0, MAIN, 16),
            (0xfd, 21..=34) => (0, MAIN, 1),
            (0xfd, 0..=11 | 84..=93) => {
                self.byte(MAIN);
                (1, OFFSETS, usize::from(matches!(long_opcode, 84..=91)))
            }
            _ => (0, MAIN, 0),
        };
        for _ in 0..numbers {
            self.number(stream);
        }
        self.bytes(RARE, bytes);
    }
}
