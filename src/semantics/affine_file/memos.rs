//! A memo for each unit of a file, in pages that match the file's own and that versions share.

use std::ops::Index;
use std::sync::{Arc, OnceLock};

use itertools::{EitherOrBoth, Itertools};
use rustc_hash::FxHashMap;

use super::memo::{Memo, is_free_standing};
use crate::semantics::allow::Codes;
use crate::semantics::diagnostic::Code;
use crate::syntax::affine_file::{self, File, Rank};

#[derive(Clone, Default)]
pub(super) struct Memos {
    file: Arc<File>,
    pages: Vec<Arc<MemoPage>>,
}

#[derive(Clone)]
pub(super) struct MemoPage {
    source: Arc<affine_file::Page>,
    pub(super) slots: Vec<MemoSlot>,
    /// The positions of the statements that belong to the globals.
    pub(super) items: Vec<usize>,
    /// What its comments silence in the whole file.
    pub(super) allowed: Codes,
    pub(super) sees_structure: bool,
    /// Whether a comment on it may be a division. That depends on names which no memo counts among its uses.
    pub(super) has_divisions: bool,
    pub(super) summary: OnceLock<PageSummary>,
}

#[derive(Clone)]
pub(super) struct MemoSlot {
    pub(super) memo: Arc<Memo>,
    pub(super) status: NameStatus,
}

/// What the rest of the file makes of the `#name`s in a statement.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct NameStatus {
    pub(super) is_used: bool,
    pub(super) is_redefinition: bool,
    pub(super) has_unresolved_alias: bool,
}

/// What a pass has found on a page whose statements are all settled, so that the next can skip most of them, or all.
#[derive(Clone, Default)]
pub(super) struct PageSummary {
    /// The positions of the statements that have findings, or belong to the globals.
    pub(super) notable: Vec<usize>,
    /// The number of findings of each code, including those that an `allow-file` comment silences.
    pub(super) counts: Vec<(Code, usize)>,
}

/// The statement at one rank in two versions of a file. `old` is `None` for a new one, and `new` for one that is gone.
pub(super) struct Difference<'a> {
    pub(super) rank: Rank,
    pub(super) old: Option<&'a MemoSlot>,
    pub(super) new: Option<&'a MemoSlot>,
}

impl MemoPage {
    fn new(source: &Arc<affine_file::Page>, slots: Vec<MemoSlot>) -> MemoPage {
        let memos = || slots.iter().map(|slot| &slot.memo);
        let allowances = memos().filter_map(|memo| memo.allowances.as_ref());
        MemoPage {
            source: source.clone(),
            items: memos().positions(|memo| !is_free_standing(memo.form)).collect(),
            allowed: allowances.fold(Codes::default(), |all, own| all | own.in_file),
            sees_structure: memos().any(|memo| memo.sees_structure),
            has_divisions: memos().any(|memo| !memo.divisions.is_empty()),
            summary: OnceLock::new(),
            slots,
        }
    }

    fn ranked(&self) -> impl Iterator<Item = (Rank, &MemoSlot)> {
        self.source.ranks().iter().copied().zip(&self.slots)
    }
}

impl Memos {
    /// The memos of another version: these where it has the same units, and else new ones.
    pub(super) fn carried_over(&self, file: &Arc<File>) -> Memos {
        let paired = || {
            let old = self.file.pages().iter().zip(&self.pages);
            old.merge_join_by(file.pages(), |(old, _), new| order(old, new))
        };
        let by_unit: FxHashMap<_, _> = paired()
            .filter(|pair| !pair.as_ref().both().is_some_and(|((old, _), new)| Arc::ptr_eq(old, new)))
            .filter_map(EitherOrBoth::left)
            .flat_map(|(source, page)| source.units().map(|(_, unit)| Arc::as_ptr(unit)).zip(&page.slots))
            .collect();
        let slot = |(_, unit)| match by_unit.get(&Arc::as_ptr(unit)) {
            Some(&slot) => slot.clone(),
            None => MemoSlot { memo: Arc::new(Memo::new(unit)), status: NameStatus::default() },
        };
        let pages = paired().filter_map(|pair| match pair {
            EitherOrBoth::Both((old, page), new) if Arc::ptr_eq(old, new) => Some(page.clone()),
            _ => pair.right().map(|new| Arc::new(MemoPage::new(new, new.units().map(slot).collect()))),
        });
        Memos { pages: pages.collect(), file: file.clone() }
    }

    /// The statements that differ between two versions, in order. The pages that they share are skipped whole.
    pub(super) fn differences_from<'a>(&'a self, old: &'a Memos) -> impl Iterator<Item = Difference<'a>> {
        let with_sources = |memos: &'a Memos| memos.file.pages().iter().zip(&memos.pages);
        let (mut left, mut right) = (Vec::new(), Vec::new());
        for pair in with_sources(old).merge_join_by(with_sources(self), |old, new| order(old.0, new.0)) {
            let (old, new) = pair.map_any(|(_, page)| page, |(_, page)| page).left_and_right();
            if old.map(Arc::as_ptr) != new.map(Arc::as_ptr) {
                left.extend(old);
                right.extend(new);
            }
        }
        let slots = |pages: Vec<&'a Arc<MemoPage>>| pages.into_iter().flat_map(|page| page.ranked());
        slots(left).merge_join_by(slots(right), |old, new| old.0.cmp(&new.0)).filter_map(|pair| {
            let rank = pair.as_ref().into_left().0;
            match pair.map_any(|(_, slot)| slot, |(_, slot)| slot).left_and_right() {
                (Some(old), Some(new)) if Arc::ptr_eq(&old.memo, &new.memo) && old.status == new.status => {
                    None
                }
                (old, new) => Some(Difference { rank, old, new }),
            }
        })
    }

    /// Each page, with the index of its first unit.
    pub(super) fn pages(&self) -> impl Iterator<Item = (usize, &MemoPage)> {
        self.pages
            .iter()
            .scan(0, |next, page| Some((std::mem::replace(next, *next + page.slots.len()), &**page)))
    }

    #[inline]
    pub(super) fn get(&self, index: usize) -> Option<&MemoSlot> {
        let (page, position) = self.file.locate(index);
        self.pages.get(page)?.slots.get(position)
    }

    pub(super) fn status(&self, index: usize) -> NameStatus {
        self.get(index).map(|slot| slot.status).unwrap_or_default()
    }

    /// Replaces a statement's memo by one for the same unit.
    pub(super) fn set(&mut self, index: usize, slot: MemoSlot) {
        let (page, position) = self.file.locate(index);
        unshared(&mut self.pages[page]).slots[position] = slot;
    }

    /// Visits every memo, and drops every summary.
    pub(super) fn revise_all(&mut self, revise: impl Fn(&mut Arc<Memo>)) {
        let slots = self.pages.iter_mut().flat_map(|page| &mut unshared(page).slots);
        slots.for_each(|slot| revise(&mut slot.memo));
    }
}

fn unshared(page: &mut Arc<MemoPage>) -> &mut MemoPage {
    let page = Arc::make_mut(page);
    page.summary.take();
    page
}

fn order(a: &Arc<affine_file::Page>, b: &Arc<affine_file::Page>) -> std::cmp::Ordering {
    if Arc::ptr_eq(a, b) { std::cmp::Ordering::Equal } else { a.ranks().first().cmp(&b.ranks().first()) }
}

impl Index<usize> for Memos {
    type Output = Memo;

    #[inline]
    fn index(&self, index: usize) -> &Memo {
        let (page, position) = self.file.locate(index);
        &self.pages[page].slots[position].memo
    }
}
