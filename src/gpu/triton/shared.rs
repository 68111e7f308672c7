//! The element at each offset of one block's shared memory, for each shared encoding.

use super::Level::Register as Offset;
use super::bases::Bases;
use super::distributed::positions;
use super::{Fault, NvmmaShared, SwizzledShared};

/// The most elements that the TMA copies along one dim.
const MAX_BOX: i64 = 256;
const CORE_ROWS: i64 = 8;

impl SwizzledShared {
    pub(super) fn bases(&self, shape: &[i64]) -> Bases {
        let order = positions(&self.order);
        let mut bases = Bases::new(shape.len());
        bases.across(Offset, shape, &order, None);
        if let [column, row, ..] = order[..] {
            for image in &mut bases.of_level[Offset as usize] {
                image[column] ^= self.displacement(image[row]) % shape[column];
            }
        }
        bases
    }

    /// What the columns of a row are xored with.
    fn displacement(&self, row: i64) -> i64 {
        let phases = row / self.per_phase;
        let round = if self.is_rotating { phases / self.max_phase } else { 0 };
        self.vector * ((phases ^ round) % self.max_phase)
    }
}

impl NvmmaShared {
    /// The buffer is a row of boxes. Each is as wide as the swizzle, and is swizzled as a matrix of its own.
    pub(super) fn bases(&self, shape: &[i64]) -> Result<Bases, Fault> {
        let rank = shape.len();
        // The contiguous dim comes first.
        let mut order: Vec<usize> = (0..rank).rev().collect();
        order.rotate_right(usize::from(self.is_transposed));
        let (column, packing) = (order[0], if self.is_fp4_padded { 2 } else { 1 });
        let mut sides: Vec<i64> = shape.iter().map(|extent| *extent.min(&MAX_BOX)).collect();
        sides[column] = sides[column].min(MAX_BOX / packing);
        let mut bases = Bases::new(rank);
        if self.swizzle_bytes == 0 {
            bases.across(Offset, &sides, &order, None).grow_to(shape, order.clone());
            return Ok(bases);
        }
        if rank > 2 && self.is_transposed {
            return Err(Fault::NotModelled("a transposed `nvmma_shared` is known only for a matrix".into()));
        }
        let width = 8 * self.swizzle_bytes / self.element_bits / packing;
        let rows = order[1..].iter().map(|&dim| sides[dim]).fold(1, i64::saturating_mul);
        if shape[column] < width || rows < CORE_ROWS {
            let message = format!(
                "a swizzle of {} bytes needs {CORE_ROWS} rows of {width} contiguous elements, but the shape has {rows} of {}",
                self.swizzle_bytes, shape[column]
            );
            return Err(Fault::Invalid { field: None, message });
        }
        sides[column] = width;
        let offsets = &mut bases.across(Offset, &sides, &order, None).of_level[Offset as usize];
        let swizzle = SwizzledShared {
            vector: 128 / self.element_bits / packing,
            per_phase: 128 / self.swizzle_bytes,
            max_phase: self.swizzle_bytes / 16,
            order: Vec::new(),
            is_rotating: false,
        };
        for (image, row) in offsets.iter_mut().skip(width.ilog2() as usize).zip([1, 2, 4]) {
            image[column] = swizzle.displacement(row);
        }
        if self.is_fp4_padded {
            if self.element_bits != 8 {
                return Err(Fault::NotModelled("`fp4Padded` is known only for elements of 8 bits".into()));
            }
            // Every 8 bytes are followed by 8 of padding.
            offsets.insert(3, vec![0; rank]);
        }
        bases.grow_to(shape, 0..rank);
        Ok(bases)
    }
}
