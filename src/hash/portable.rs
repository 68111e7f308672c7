//! A fast hash of any [`Hash`] value that is the same on 32-bit and 64-bit targets.
//!
//! Hashes decide the order of terms, and with it how an answer is printed. `FxHasher` works in machine words,
//! so WebAssembly would print other answers. This is the function that it computes on a 64-bit machine.

use std::hash::{Hash, Hasher};

/// The value must hold no slice of integers: the standard library hashes those as the bytes in memory.
pub(crate) fn portable_hash(value: impl Hash) -> u64 {
    let mut hasher = PortableHasher(0);
    value.hash(&mut hasher);
    hasher.finish()
}

struct PortableHasher(u64);

impl Hasher for PortableHasher {
    #[inline]
    fn write_u64(&mut self, word: u64) {
        self.0 = self.0.wrapping_add(word).wrapping_mul(0xf135_7aea_2e62_a9c5);
    }

    fn write_u8(&mut self, value: u8) {
        self.write_u64(value.into());
    }

    fn write_u16(&mut self, value: u16) {
        self.write_u64(value.into());
    }

    fn write_u32(&mut self, value: u32) {
        self.write_u64(value.into());
    }

    fn write_u128(&mut self, value: u128) {
        self.write_u64(value as u64);
        self.write_u64((value >> 64) as u64);
    }

    fn write_usize(&mut self, value: usize) {
        self.write_u64(value as u64);
    }

    fn write_isize(&mut self, value: isize) {
        self.write_i64(value as i64);
    }

    /// Folds the bytes into two words, 16 at a time, and multiplies those.
    fn write(&mut self, bytes: &[u8]) {
        let word = |bytes: &[u8]| bytes.iter().rev().fold(0, |word, byte| word << 8 | u64::from(*byte));
        let (mut first, mut second) = (0x243f_6a88_85a3_08d3, 0x1319_8a2e_0370_7344);
        let length = bytes.len();
        for block in bytes[..length.saturating_sub(1)].chunks_exact(16) {
            let mixed = folded_product(first ^ word(&block[..8]), 0xa409_3822_299f_31d0 ^ word(&block[8..]));
            (first, second) = (second, mixed);
        }
        let tail = &bytes[length.saturating_sub(16)..];
        let (front, back) = match tail.len() {
            0 => (0, 0),
            1..4 => (word(&tail[..1]), word(&[tail[length / 2], tail[length - 1]])),
            4..8 => (word(&tail[..4]), word(&tail[length - 4..])),
            all => (word(&tail[..8]), word(&tail[all - 8..])),
        };
        self.write_u64(folded_product(first ^ front, second ^ back) ^ length as u64);
    }

    fn finish(&self) -> u64 {
        self.0.rotate_left(26)
    }
}

/// The two halves of the 128-bit product, combined.
fn folded_product(a: u64, b: u64) -> u64 {
    let product = u128::from(a) * u128::from(b);
    product as u64 ^ (product >> 64) as u64
}

#[cfg(all(test, target_pointer_width = "64"))]
#[test]
fn it_is_the_fx_hash_of_a_64_bit_machine() {
    use std::hash::BuildHasher;
    for length in 0..50 {
        let name: String = ('0'..).take(length).collect();
        let value = (name, Some(length), -3_i128, 7_u32, -1_isize, true);
        assert_eq!(portable_hash(&value), rustc_hash::FxBuildHasher.hash_one(&value), "{length}");
    }
}
