//! The one table of directives. Reading a chain, completion, signature help, hover and the reference page all use it.

use itertools::{Itertools, izip};

use super::arguments::Arguments;
use super::reader::Read;
use crate::affine::Expr;
use crate::schedule::{Directive, LoopKind, LoopName, Site, Tagged, Tail};
use crate::semantics::diagnostic::Code;
use crate::semantics::literal::Stop;

pub(crate) struct Entry {
    pub(crate) name: &'static str,
    /// The parameters of each overload. A last `...` repeats the one before it, and `{}` marks a list. One that ends in a
    /// factor also takes a tail strategy, if the entry does.
    overloads: &'static [&'static str],
    pub(crate) takes_tail: bool,
    pub(crate) documentation: &'static str,
    pub(super) effect: Effect,
}

#[derive(Clone, Copy)]
pub(super) enum Effect {
    Apply(fn(&mut Arguments<'_, '_>) -> Read<Vec<Directive>>),
    SelectUpdate,
    /// It leaves the order of work alone.
    Nothing,
}

const fn entry(
    name: &'static str,
    overloads: &'static [&'static str],
    documentation: &'static str,
    expand: fn(&mut Arguments<'_, '_>) -> Read<Vec<Directive>>,
) -> Entry {
    Entry { name, overloads, takes_tail: false, documentation, effect: Effect::Apply(expand) }
}

const fn with_tail(entry: Entry) -> Entry {
    Entry { takes_tail: true, ..entry }
}

const fn hint(name: &'static str, documentation: &'static str) -> Entry {
    Entry { name, overloads: &["..."], takes_tail: false, documentation, effect: Effect::Nothing }
}

const MARKS: &[&str] = &["var", "var, factor"];
const AXES: &[&str] = &["x", "x, y", "x, y, z"];

#[rustfmt::skip]
pub(crate) const DIRECTIVES: &[Entry] = &[
    with_tail(entry("split", &["old, outer, inner, factor"],
        "Replaces a loop by two, of which the inner has `factor` trips. The tail strategy says what happens when the factor does not divide the extent.",
        |a| Ok(vec![Directive::Split { old: a.name(0)?, outer: a.name(1)?, inner: a.name(2)?, factor: a.size(3)?, tail: a.tail() }]))),
    entry("fuse", &["inner, outer, fused"], "Replaces two loops by one over their product. It takes the place and the kind of `inner`.",
        |a| Ok(vec![Directive::Fuse { inner: a.name(0)?, outer: a.name(1)?, fused: a.name(2)? }])),
    entry("rename", &["old, new"], "Gives a loop another name.", |a| Ok(vec![Directive::Rename { old: a.name(0)?, new: a.name(1)? }])),
    entry("reorder", &["innermost, ..."], "Permutes the named loops among the places that they hold, innermost first. Others stay put.",
        |a| Ok(vec![Directive::Reorder(a.names(0..a.len())?)])),
    with_tail(entry("tile",
        &["x, y, xi, yi, x_factor, y_factor", "x, y, xo, yo, xi, yi, x_factor, y_factor", "{olds}, {inners}, {factors}", "{olds}, {outers}, {inners}, {factors}"],
        "Splits several loops, and moves the inner halves inside the outer ones. Without names of their own, the outer halves keep the old ones.",
        |a| Ok(tile(a, 2, true)?.0))),
    entry("serial", &["var"], "Runs a loop in order, as loops do at first.", |a| mark(a, LoopKind::Serial)),
    with_tail(entry("parallel", MARKS, "Runs a loop on several threads. With a factor it is split first, and the outer half is parallel.", |a| mark(a, LoopKind::Parallel))),
    with_tail(entry("vectorize", MARKS, "Runs a loop of constant extent as the lanes of a vector. With a factor it is split first, and `var` then names the outer half.",
        |a| mark(a, LoopKind::Vectorized))),
    with_tail(entry("unroll", MARKS, "Writes out a loop of constant extent. With a factor it is split first, and `var` then names the outer half.", |a| mark(a, LoopKind::Unrolled))),
    entry("gpu_blocks", AXES, "Runs one to three loops as the blocks of a GPU kernel.", |a| Ok(marks(a.names(0..a.len())?, LoopKind::GpuBlock))),
    entry("gpu_threads", AXES, "Runs one to three loops as the threads of a GPU block.", |a| Ok(marks(a.names(0..a.len())?, LoopKind::GpuThread))),
    entry("gpu_lanes", &["x"], "Runs a loop as the lanes of a GPU warp.", |a| mark(a, LoopKind::GpuLane)),
    with_tail(entry("gpu_tile",
        &["x, tx, x_factor", "x, bx, tx, x_factor", "x, y, tx, ty, x_factor, y_factor", "x, y, bx, by, tx, ty, x_factor, y_factor",
          "x, y, z, tx, ty, tz, x_factor, y_factor, z_factor", "x, y, z, bx, by, bz, tx, ty, tz, x_factor, y_factor, z_factor"],
        "Tiles one to three loops, and runs the outer halves as blocks and the inner ones as threads.", gpu_tile)),
    Entry { name: "update", overloads: &["", "index"], takes_tail: false, effect: Effect::SelectUpdate,
        documentation: "The stage of an update, counted from 0. The rest of the chain schedules it." },
    entry("unscheduled", &[""], "Says that a stage is meant to keep its default loops.", |_| Ok(vec![Directive::Unscheduled])),
    entry("allow_race_conditions", &[""], "Lets later directives run iterations at once that may touch the same element.", |_| Ok(vec![Directive::AllowRaceConditions])),
    entry("atomic", &["", "skip_check"], "Makes the update atomic, so that a commutative and associative one may run in parallel. With `true`, any may.",
        |a| Ok(vec![Directive::Atomic { skips_check: a.flag(0) }])),
    entry("bound", &["var, min, extent"], "Computes exactly this range of a dimension, which has to hold all that is needed. Its extent then counts as a constant.",
        |a| Ok(vec![Directive::Bound { var: a.name(0)?, min: Some(a.size(1)?.value), extent: a.size(2)? }])),
    entry("bound_extent", &["var, extent"], "As `bound`, but the range starts where it is needed.",
        |a| Ok(vec![Directive::Bound { var: a.name(0)?, min: None, extent: a.size(1)? }])),
    entry("align_bounds", &["var, modulus", "var, modulus, remainder"], "Rounds both ends of a dimension outwards to multiples of `modulus`.", |a| {
        let remainder = if a.len() > 2 { a.size(2)?.value } else { Expr::Const(0) };
        Ok(vec![Directive::AlignBounds { var: a.name(0)?, modulus: a.size(1)?, remainder }])
    }),
    entry("align_extent", &["var, modulus"], "Rounds the extent of a dimension up to a multiple of `modulus`.",
        |a| Ok(vec![Directive::AlignExtent { var: a.name(0)?, modulus: a.size(1)? }])),
    entry("reorder_storage", &["innermost, next, ...", "{dimensions}"], "Lays the dimensions out in this order in memory. It changes strides, and no loop.", |a| {
        let names = a.names(0..a.len())?;
        if names.len() < 2 { Err(Stop::new(Code::Arity, a.span(), "`reorder_storage` takes at least two dimensions")) } else { Ok(vec![Directive::ReorderStorage(names)]) }
    }),
    entry("compute_inline", &[""], "Computes the func anew wherever it is read. This is the default.", |_| Ok(vec![Directive::Compute(Site::Inline)])),
    entry("compute_root", &[""], "Computes all of the func once, before any func that reads it.", |_| Ok(vec![Directive::Compute(Site::Root)])),
    entry("compute_at", &["func, var"], "Computes what one iteration of that loop needs, at the top of its body.", |a| Ok(vec![Directive::Compute(a.site()?)])),
    entry("store_root", &[""], "Keeps one buffer for the whole run. Serial loops around the compute level then reuse earlier values.", |_| Ok(vec![Directive::Store(Site::Root)])),
    entry("store_at", &["func, var"], "Keeps one buffer for each iteration of that loop. Serial loops down to the compute level then reuse earlier values.",
        |a| Ok(vec![Directive::Store(a.site()?)])),
    entry("fold_storage", &["var, size", "var, size, forward"], "Stores a dimension modulo `size`, which has to hold the values that are live at once.",
        |a| Ok(vec![Directive::FoldStorage { var: a.name(0)?, factor: a.size(1)? }])),
    hint("store_in", "Chooses the kind of memory."),
    hint("prefetch", "Fetches a buffer ahead of its use."),
    hint("align_storage", "Pads a dimension in memory. The sizes shown here leave the padding out."),
    hint("bound_storage", "Fixes the allocated extent of a dimension. The sizes shown here do not follow it."),
    hint("hoist_storage", "Allocates further out, without reusing values."),
    hint("hoist_storage_root", "Allocates once, without reusing values."),
    hint("partition", "Says whether a loop's tail is peeled."),
    hint("never_partition", "Keeps the tails of these loops unpeeled."),
    hint("never_partition_all", "Keeps every tail unpeeled."),
    hint("always_partition", "Peels the tails of these loops."),
    hint("always_partition_all", "Peels every tail."),
    hint("set_estimate", "Gives the autoscheduler the size of a dimension."),
    hint("set_estimates", "Gives the autoscheduler the sizes of all dimensions."),
    hint("set_host_alignment", "States the alignment of a buffer."),
    hint("no_profiling", "Leaves the func out of profiles."),
    hint("trace_loads", "Logs loads."),
    hint("trace_stores", "Logs stores."),
    hint("trace_realizations", "Logs allocations."),
    hint("add_trace_tag", "Adds text to the log."),
    hint("print_loop_nest", "Prints the loop nest, as `affine-ls lower` does."),
];

/// Halide's other methods of funcs and stages.
pub(crate) const UNSUPPORTED: &[&str] = &[
    "in",
    "clone_in",
    "specialize",
    "specialize_fail",
    "rfactor",
    "compute_with",
    "async",
    "ring_buffer",
    "memoize",
    "gpu",
    "gpu_single_thread",
    "hexagon",
    "copy_to_host",
    "copy_to_device",
    "define_extern",
    "debug_to_file",
    "eager_inline",
    "purify",
    "realize",
    "compile_jit",
    "compile_to_file",
    "compile_to_lowered_stmt",
    "compile_to_static_library",
    "output_buffer",
    "infer_input_bounds",
    "estimate",
];

pub(crate) fn find(name: &str) -> Option<&'static Entry> {
    DIRECTIVES.iter().find(|entry| entry.name == name)
}

impl Entry {
    /// The parameters of each overload, with `tail` where one may follow.
    pub(crate) fn overloads(&self) -> impl Iterator<Item = Vec<&'static str>> {
        self.overloads.iter().map(|overload| {
            let tail = (self.takes_tail && overload.contains("factor")).then_some("tail");
            overload.split(", ").filter(|name| !name.is_empty()).chain(tail).collect()
        })
    }

    pub(crate) fn signatures(&self) -> impl Iterator<Item = String> {
        self.overloads().map(|parameters| format!("{}({})", self.name, parameters.join(", ")))
    }

    /// Whether some overload takes that many arguments before a tail strategy, starting with a list or not.
    pub(super) fn takes(&self, count: usize, starts_with_list: bool, has_tail: bool) -> bool {
        self.overloads.iter().any(|overload| {
            let own = overload.split(", ").filter(|name| !name.is_empty()).count();
            let is_open = overload.ends_with("...");
            (if is_open {
                count + 1 >= own
            } else {
                count == own && overload.starts_with('{') == starts_with_list
            }) && (!has_tail || overload.contains("factor"))
        })
    }

    pub(crate) fn is_hint(&self) -> bool {
        matches!(self.effect, Effect::Nothing)
    }
}

/// What a tail strategy does, in a few words.
pub(crate) fn tail_documentation(tail: Tail) -> &'static str {
    match tail {
        Tail::Auto => {
            "`ShiftInwards` in a pure definition, `RoundUp` in an update, and `GuardWithIf` where those are not safe."
        }
        Tail::RoundUp => "Computes whole tiles, past the end. Inputs and outputs have to be that large.",
        Tail::GuardWithIf | Tail::Predicate => "Skips the iterations past the end. It is always legal.",
        Tail::PredicateLoads => "Past the end, skips the loads and stores junk.",
        Tail::PredicateStores => "Past the end, loads but does not store.",
        Tail::ShiftInwards => {
            "Moves the last tile back to end at the end, and computes the overlap twice. It needs one whole tile."
        }
        Tail::ShiftInwardsAndBlend => {
            "As `ShiftInwards`, but keeps the old values in the overlap, so it suits updates."
        }
        Tail::RoundUpAndBlend => "As `RoundUp`, but stores the old values back past the end.",
    }
}

fn marks(names: Vec<LoopName>, kind: LoopKind) -> Vec<Directive> {
    names.into_iter().map(|name| Directive::Mark(name, kind)).collect()
}

fn mark(arguments: &mut Arguments<'_, '_>, kind: LoopKind) -> Read<Vec<Directive>> {
    let var = arguments.name(0)?;
    if arguments.len() == 1 {
        return Ok(vec![Directive::Mark(var, kind)]);
    }
    let inner = arguments.fresh_name(&var);
    let marked = if kind == LoopKind::Parallel { var.clone() } else { inner.clone() };
    let split = Directive::Split {
        old: var.clone(),
        outer: var,
        inner,
        factor: arguments.size(1)?,
        tail: arguments.tail(),
    };
    Ok(vec![split, Directive::Mark(marked, kind)])
}

/// The directives, and the names of the outer and inner halves.
fn tile(
    arguments: &mut Arguments<'_, '_>,
    width: usize,
    reorders: bool,
) -> Read<(Vec<Directive>, [Vec<LoopName>; 2])> {
    let width = if arguments.starts_with_list() { 1 } else { width };
    let groups = arguments.len() / width;
    let mut group = |position: usize| arguments.names(position * width..(position + 1) * width);
    let (olds, outers, inners) = (group(0)?, group(groups - 3)?, group(groups - 2)?);
    let factors: Vec<Tagged<Expr>> = arguments.sizes((groups - 1) * width..groups * width)?;
    let tails = arguments.tails(olds.len());
    if ![outers.len(), inners.len(), factors.len(), tails.len()].iter().all(|length| *length == olds.len()) {
        return Err(Stop::new(
            Code::Arity,
            arguments.span(),
            "the lists of a `tile` have different lengths; give each loop its names and its factor",
        ));
    }
    let splits = izip!(olds, outers.clone(), inners.clone(), factors, tails);
    let mut directives = splits
        .map(|(old, outer, inner, factor, tail)| Directive::Split { old, outer, inner, factor, tail })
        .collect_vec();
    directives.extend(reorders.then(|| Directive::Reorder([&inners[..], &outers].concat())));
    Ok((directives, [outers, inners]))
}

fn gpu_tile(arguments: &mut Arguments<'_, '_>) -> Read<Vec<Directive>> {
    let width = match arguments.len() {
        ..=4 => 1,
        5..=8 => 2,
        _ => 3,
    };
    let (directives, [blocks, threads]) = tile(arguments, width, width > 1)?;
    Ok([directives, marks(blocks, LoopKind::GpuBlock), marks(threads, LoopKind::GpuThread)].concat())
}
