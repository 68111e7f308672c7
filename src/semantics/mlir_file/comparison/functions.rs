//! Pairs the functions of two files, and compares two functions.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::message::Wording;
use super::reproducer::reproducer;
use super::row::{Comparison, Verdict};
use crate::diff::{self, AFTER, BEFORE, Obstacle, Outcome};
use crate::semantics::mlir_file::Ir;
use crate::semantics::mlir_file::meaning::{
    Function, FunctionRef, Module, Unsupported, lower, named_ops, spelling,
};
use crate::solve::Cancel;

/// What the caller asks for.
#[derive(Clone, Copy)]
pub(crate) struct Wants<'w> {
    /// The name of the only function to compare.
    pub(crate) function: Option<&'w str>,
    pub(crate) reproducer: bool,
    pub(crate) cancel: &'w Cancel,
}

impl Wants<'_> {
    pub(super) fn includes(&self, function: &Function) -> bool {
        self.function.is_none_or(|name| name == function.name || name == function.short_name())
    }
}

/// A row for each function of either file. Namesakes, as in a file of several chunks, are paired in their order.
pub(crate) fn compare_files(files: [&Ir; 2], wants: Wants) -> Vec<Comparison> {
    let modules = files.map(|ir| ir.file.pages.chunks().map(|chunk| Module::new(ir, chunk)).collect_vec());
    let [old, new] = modules.each_ref().map(|modules| {
        let functions =
            modules.iter().flat_map(|module| module.functions().into_iter().map(move |it| (module, it)));
        functions.filter(|(_, function)| wants.includes(function)).collect_vec()
    });
    let mut unpaired: FxHashMap<&str, Vec<usize>> = FxHashMap::default();
    for (position, (_, function)) in new.iter().enumerate().rev() {
        unpaired.entry(&function.name).or_default().push(position);
    }
    let alone = |side: usize, (module, function): &(&Module, Function)| {
        let message = format!("only {} has this function", ["BEFORE", "AFTER"][side]);
        let mut row = Comparison::new(&function.name, Verdict::Unknown, Some(message));
        row.places[side] = Some(module.body.read(function.op).name_span());
        row
    };
    let mut rows = Vec::new();
    for before in old.iter().take_while(|_| !wants.cancel.is_cancelled()) {
        rows.push(match unpaired.get_mut(before.1.name.as_str()).and_then(Vec::pop) {
            Some(after) => {
                let versions =
                    [before, &new[after]].map(|(module, function)| FunctionRef { module, op: function.op });
                compare_versions(&before.1.name, versions, wants)
            }
            None => alone(BEFORE, before),
        });
    }
    rows.extend(unpaired.into_values().flatten().sorted().map(|position| alone(AFTER, &new[position])));
    rows
}

pub(super) fn compare_versions(name: &str, versions: [FunctionRef; 2], wants: Wants) -> Comparison {
    let row = compare_for_all_arguments(name, versions, wants);
    if row.verdict == Verdict::Differs && serves_its_callers(versions, wants) {
        let why = "it is private, and differs only in ways that the functions which call it cannot see";
        return Comparison {
            places: row.places,
            ..Comparison::new(name, Verdict::Unknown, Some(why.into()))
        };
    }
    row
}

/// A pass such as `sccp` may fit a private function to the arguments that it really gets.
fn serves_its_callers([old, new]: [FunctionRef; 2], wants: Wants) -> bool {
    if !old.module.is_private(old.op) {
        return false;
    }
    let calls_it = |caller: &Function| {
        !old.module.is_private(caller.op) && named_ops(old.module, caller.op).contains(&old.op)
    };
    let (callers, others) =
        (old.module.functions().into_iter().filter(calls_it).collect_vec(), new.module.functions());
    let is_kept = |caller: &Function| {
        others.iter().find(|other| other.name == caller.name).is_some_and(|other| {
            let versions = [FunctionRef { op: caller.op, ..old }, FunctionRef { op: other.op, ..new }];
            matches!(
                compare_for_all_arguments(&caller.name, versions, wants).verdict,
                Verdict::Equal | Verdict::Rounding
            )
        })
    };
    !callers.is_empty() && callers.iter().all(is_kept)
}

fn compare_for_all_arguments(name: &str, versions: [FunctionRef; 2], wants: Wants) -> Comparison {
    let obstacle = |side: usize, error: &Unsupported| Obstacle {
        place: error.site.map(|site| (side, site)),
        what: error.why.clone().unwrap_or_default(),
    };
    let [old, new] = versions.map(|version| spelling(version.module, version.op));
    let is_same = old.is_some() && old == new;
    let before = lower(versions[BEFORE].module, versions[BEFORE].op);
    let after = (!is_same && before.is_ok()).then(|| lower(versions[AFTER].module, versions[AFTER].op));
    let outcome = match (&before, &after) {
        (Ok(before), Some(Ok(after))) => diff::compare(before, after, wants.cancel),
        (Ok(before), None) => diff::always_undefined(before, wants.cancel).unwrap_or(Outcome::Equal),
        (Err(_), _) if is_same => Outcome::Equal,
        (Err(error), _) => Outcome::Unknown(obstacle(BEFORE, error), Vec::new()),
        (_, Some(Err(error))) => Outcome::Unknown(obstacle(AFTER, error), Vec::new()),
    };
    let programs = [before.as_ref().ok(), after.as_ref().and_then(|after| after.as_ref().ok())];
    let mut row =
        Wording { files: versions.map(|version| &version.module.ir.file), programs }.row(name, &outcome);
    for (place, version) in row.places.iter_mut().zip(versions) {
        place.get_or_insert_with(|| version.module.body.read(version.op).name_span());
    }
    if let (Outcome::Differs(difference), [Some(before), Some(after)], true) =
        (&outcome, programs, wants.reproducer)
    {
        row.reproducer =
            reproducer(versions, [before, after], difference, row.message.as_deref().unwrap_or_default());
    }
    row
}
