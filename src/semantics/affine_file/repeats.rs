//! The index of a `.affine` file's equal maps: which named ones repeat an earlier one, and which literals could be a name.
//! `equal_maps.rs` explains groups and members, and `regrouping.rs` keeps this current.

use imbl::OrdMap;
use itertools::Itertools;

use super::memo::ValueStamp;
use super::memos::Memos;
use crate::semantics::equal_maps::{GroupPlaces, HoldsMaps, MapGroup, Member, RankedMaps, Sameness};
use crate::syntax::affine_file::Rank;
use crate::text::Span;

/// The groups of equal maps in one version of a file, and how many findings follow from them.
#[derive(Clone, Default)]
pub(super) struct Repeats {
    /// The version that this is for.
    pub(super) model: Option<ValueStamp>,
    /// That version's statements. They hold the keys that keep the groups valid, and show what a later version changed.
    pub(super) memos: Memos,
    pub(super) maps: RankedMaps<Members>,
    /// Where the literals without a name of their own are, as in `show affine_map<...>`.
    pub(super) inline: GroupPlaces,
    /// The `duplicate-map` findings, and then the `equivalent-map` ones.
    pub(super) reported: [RepetitionCounts; 2],
}

/// The groups that the maps of one statement are in. The fields are those of its `Keys`.
#[derive(Clone, PartialEq)]
pub(super) struct Members {
    pub(super) named: Option<Member>,
    pub(super) is_deliberate: bool,
    pub(super) imported: Box<[(Span, Member)]>,
    pub(super) inline: Box<[(Span, Member)]>,
}

/// How many repetitions each statement has and does not silence.
#[derive(Clone, Default)]
pub(super) struct RepetitionCounts {
    pub(super) counts: OrdMap<Rank, usize>,
    pub(super) total: usize,
}

/// Something in the unit `index` that equals the value which the unit `earlier` names.
#[derive(Clone, Copy)]
pub(crate) struct Repetition {
    pub(crate) index: usize,
    /// A literal, or else it is the statement's whole value.
    pub(crate) inline: Option<Span>,
    pub(crate) earlier: usize,
    /// The name, in that unit. An `import` has several.
    pub(crate) original: Span,
    pub(super) sameness: Sameness,
}

impl HoldsMaps for Members {
    fn named(&self) -> Vec<Member> {
        self.imported.iter().map(|&(_, member)| member).chain(self.named).collect()
    }
}

impl Repeats {
    pub(super) fn is_complete(&self) -> bool {
        self.maps.is_complete()
    }

    /// Gives the groups that a named map has left or joined.
    pub(super) fn replace(&mut self, rank: Rank, new: Option<Members>) -> Vec<MapGroup> {
        let old = self.maps.statements.get(&rank);
        if old == new.as_ref() {
            return Vec::new();
        }
        let inline = |members: Option<&Members>| {
            members.iter().flat_map(|members| &members.inline).map(|&(_, member)| member).collect_vec()
        };
        self.inline.replace(rank, &inline(old), &inline(new.as_ref()));
        self.maps.replace(rank, new)
    }
}
