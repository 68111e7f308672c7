//! Bases while they are put together, from the least significant bit of each dim of the tensor on.

use super::Level;

#[derive(Clone)]
pub(super) struct Bases {
    /// By [`Level`]; a shared encoding has its offset in the register's place. An image has an index for each dim.
    pub(super) of_level: [Vec<Vec<i64>>; 4],
    /// How many bits of each dim are reached.
    pub(super) bits: Vec<u32>,
}

impl Bases {
    pub(super) fn new(rank: usize) -> Bases {
        Bases { of_level: Default::default(), bits: vec![0; rank] }
    }

    /// As they are written in `#ttg.linear`.
    pub(super) fn listed(of_level: [Vec<Vec<i64>>; 4], rank: usize) -> Bases {
        let reached = |dim: usize| of_level.iter().flatten().fold(0, |all, image| all | image[dim]);
        Bases { bits: (0..rank).map(|dim| i64::BITS - reached(dim).leading_zeros()).collect(), of_level }
    }

    /// Lets `count` more of a level count along a dim, above all that is there. `count` is a power of two, or 0 for 1.
    pub(super) fn along(&mut self, level: Level, dim: usize, count: i64) -> &mut Bases {
        for _ in 0..count.max(1).ilog2() {
            let mut image = vec![0; self.bits.len()];
            // No tensor has that many bits, so `cut_to` would clear this one.
            image[dim] = if self.bits[dim] < 62 { 1 << self.bits[dim] } else { 0 };
            self.of_level[level as usize].push(image);
            self.bits[dim] += 1;
        }
        self
    }

    /// [`Bases::along`] each dim of `order` in turn, except that those along `copied` hold the same elements.
    pub(super) fn across(
        &mut self,
        level: Level,
        counts: &[i64],
        order: &[usize],
        copied: Option<usize>,
    ) -> &mut Bases {
        for &dim in order {
            if copied == Some(dim) {
                let zero = vec![0; self.bits.len()];
                self.of_level[level as usize].extend(std::iter::repeat_n(zero, counts[dim].ilog2() as usize));
            } else {
                self.along(level, dim, counts[dim]);
            }
        }
        self
    }

    /// Repeats the tile in further registers until it covers the shape, first along the first dim of `order`.
    pub(super) fn grow_to(&mut self, shape: &[i64], order: impl IntoIterator<Item = usize>) -> &mut Bases {
        for dim in order {
            self.along(Level::Register, dim, shape[dim].unbounded_shr(self.bits[dim]));
        }
        self
    }

    /// What lies beyond the shape holds copies instead.
    pub(super) fn cut_to(&mut self, shape: &[i64]) -> &mut Bases {
        for image in self.of_level.iter_mut().flatten() {
            image.iter_mut().zip(shape).for_each(|(index, extent)| *index &= extent - 1);
        }
        self.bits.iter_mut().zip(shape).for_each(|(bits, extent)| *bits = extent.ilog2().min(*bits));
        self
    }

    pub(super) fn drop_copied_registers(&mut self) {
        self.of_level[Level::Register as usize].retain(|image| !is_zero(image));
    }

    /// Puts the bases of `outer` above these.
    pub(super) fn then(&mut self, outer: &Bases) {
        for (own, images) in self.of_level.iter_mut().zip(&outer.of_level) {
            let raised =
                |image: &Vec<i64>| image.iter().zip(&self.bits).map(|(index, bits)| index << bits).collect();
            own.extend(images.iter().map(raised));
        }
        self.bits.iter_mut().zip(&outer.bits).for_each(|(bits, more)| *bits += more);
    }
}

pub(super) fn is_zero(image: &[i64]) -> bool {
    image.iter().all(|index| *index == 0)
}
