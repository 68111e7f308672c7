//! Labels that give the order of a list's items and, unlike their indices, outlive an edit elsewhere in the list.

use std::ops::Range;

/// Tests run out of room between two ranks at once.
const WIDEST_GAP: u64 = if cfg!(test) { 4 } else { 1 << 48 };

/// An item has a higher rank than all before it. No answer depends on the number.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Rank(u64);

impl Rank {
    /// No item has either of these.
    pub(crate) const START: Rank = Rank(0);
    pub(crate) const END: Rank = Rank(u64::MAX);
    pub(crate) const ALL: Range<Rank> = Rank::START..Rank::END;

    pub(crate) fn next(self) -> Rank {
        Rank(self.0.saturating_add(1))
    }

    /// Ranks for `count` items that replace a range of a list of `len`.
    ///
    /// Where there is no room, neighbours get new ranks too: this gives the range with those, and the ranks of all that
    /// then stand in its place. The more it takes in, the more room it asks for, so that it seldom has to.
    pub(crate) fn assign(
        replaced: Range<usize>,
        count: usize,
        len: usize,
        rank_at: impl Fn(usize) -> Rank,
    ) -> (Range<usize>, Vec<Rank>) {
        if count == replaced.len() {
            return (replaced.clone(), replaced.map(rank_at).collect());
        }
        let mut margin = 0;
        loop {
            let range = replaced.start.saturating_sub(margin)..len.min(replaced.end + margin);
            let low = range.start.checked_sub(1).map_or(Rank::START, &rank_at).0;
            let high = if range.end < len { rank_at(range.end) } else { Rank::END }.0;
            let neighbours = (range.len() - replaced.len()) as u64;
            let total = count as u64 + neighbours;
            let gap = (high - low) / (total + 1);
            if gap > neighbours {
                return (range, (1..=total).map(|step| Rank(low + step * gap.min(WIDEST_GAP))).collect());
            }
            margin = 2 * margin + 1;
        }
    }
}

#[test]
fn ranks_stay_in_order() {
    let (mut random, mut ranks) = (fastrand::Rng::with_seed(1), Vec::new());
    for _ in 0..500 {
        let start = random.usize(..=ranks.len().min(9));
        let (replaced, count) = (start..ranks.len().min(start + random.usize(..3)), random.usize(..4));
        let expected = ranks.len() - replaced.len() + count;
        let (range, new) = Rank::assign(replaced, count, ranks.len(), |index| ranks[index]);
        ranks.splice(range, new);
        assert!(ranks.len() == expected && ranks.is_sorted_by(|a, b| a < b) && !ranks.contains(&Rank::START));
    }
}
