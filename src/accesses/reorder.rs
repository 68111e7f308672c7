//! Which loops of a perfect nest may change places, and which may be tiled together.
//!
//! The first levels of every statement's time are the nest's loops. A dependence *goes back* along a loop if its later
//! instance has the smaller value there. In `a[i + 1, j] = a[i, j + 2]`, the instance `(0, 2)` writes what `(1, 0)` reads:
//! forwards along `i` and back along `j`. With `j` outermost the read would come first, so the two may not be swapped.
//! Nor may they be tiled, which runs the loops of a band in every order.

use std::ops::Range;

use itertools::Itertools;

use super::pairs::Side;
use super::search::{Conflict, Relation, Search};

pub(crate) struct Reorderings {
    /// For each two loops, the outer first, the dependence that swapping them would reverse.
    pub(crate) swaps: Vec<([usize; 2], Conflict)>,
    /// The longest runs of two or more loops that are proved safe to tile together.
    pub(crate) bands: Vec<Range<usize>>,
}

impl Search<'_> {
    /// A dependence between two iterations of the loop at `level`, in one iteration of the loops before it.
    pub(crate) fn carried_at(&self, level: usize) -> Conflict {
        self.first(&Relation {
            equal_at: &(0..level).collect_vec(),
            apart_at: Some(level),
            narrowed: &|pairs, _| pairs.where_pair([pairs.runs_earlier(Side::First, &[level])?]).map(Some),
        })
    }

    pub(crate) fn reorderings(&self, depth: usize) -> Reorderings {
        let loops = (0..depth).tuple_combinations().map(|(outer, inner)| [outer, inner]);
        let going_back =
            loops.map(|loops| (loops, self.reversed(loops[0], &loops[..1], &loops[1..]))).collect_vec();
        let can_tile = |band: &Range<usize>| {
            let mut inside =
                going_back.iter().filter(|(loops, _)| loops.iter().all(|own| band.contains(own)));
            inside.all(|(_, conflict)| matches!(conflict, Conflict::Absent))
        };
        let swap = |&([outer, inner], ref conflict): &([usize; 2], Conflict)| {
            if can_tile(&(outer..inner + 1)) || matches!(conflict, Conflict::Found(..)) {
                return ([outer, inner], conflict.clone());
            }
            let written = (outer..=inner).collect_vec();
            let mut swapped = written.clone();
            swapped.swap(0, inner - outer);
            ([outer, inner], self.reversed(outer, &written, &swapped))
        };
        let longest =
            (0..depth).filter_map(|start| (start + 2..=depth).map(|end| start..end).rfind(can_tile));
        let bands = longest.dedup_by(|a, b| a.end == b.end).collect();
        Reorderings { swaps: going_back.iter().map(swap).collect(), bands }
    }

    /// A dependence whose instances agree on the first `shared` loops, and which `old` and `new` order differently.
    fn reversed(&self, shared: usize, old: &[usize], new: &[usize]) -> Conflict {
        self.first(&Relation {
            equal_at: &(0..shared).collect_vec(),
            apart_at: old.iter().exactly_one().ok().copied(),
            narrowed: &|pairs, _| {
                let order = [pairs.runs_earlier(Side::First, old)?, pairs.runs_earlier(Side::Second, new)?];
                pairs.where_pair(order).map(Some)
            },
        })
    }
}
