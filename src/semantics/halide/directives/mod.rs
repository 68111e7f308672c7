//! The one table of directives. Reading a chain, completion, signature help, hover and the reference page all use it.

mod effects;
mod entry;
mod invocation;

use effects::{mark, marks};
use entry::Behaviour;
pub(crate) use entry::{Applied, Concern, Entry, Parameter};
pub(crate) use invocation::Target;
use invocation::{Done, Invocation};

use crate::affine::Expr;
use crate::schedule::{Directive, LoopKind, Site, Storing, Tail};

type Overloads = &'static [&'static str];

/// A directive that stands for primitive ones.
const fn entry(
    name: &'static str,
    overloads: Overloads,
    documentation: &'static str,
    expand: fn(&mut Invocation<'_>) -> Done<Vec<Directive>>,
) -> Entry {
    Entry {
        name,
        overloads,
        takes_tail: false,
        concern: Concern::Loops,
        documentation,
        effect: Behaviour::Expand(expand),
    }
}

/// A directive that acts on the schedule itself.
const fn action(
    name: &'static str,
    overloads: Overloads,
    documentation: &'static str,
    run: fn(&mut Invocation<'_>) -> Done,
) -> Entry {
    Entry {
        name,
        overloads,
        takes_tail: false,
        concern: Concern::Loops,
        documentation,
        effect: Behaviour::Run(run),
    }
}

const fn with_tail(entry: Entry) -> Entry {
    Entry { takes_tail: true, ..entry }
}

const fn of_computation(entry: Entry) -> Entry {
    Entry { concern: Concern::Computation, ..entry }
}

const fn of_storage(entry: Entry) -> Entry {
    Entry { concern: Concern::Storage, ..entry }
}

const fn as_hint(entry: Entry) -> Entry {
    Entry { concern: Concern::Hint, ..entry }
}

const fn hint(name: &'static str, documentation: &'static str) -> Entry {
    as_hint(action(name, &["..."], documentation, |_| Ok(())))
}

const SITES: Overloads = &["func, its_var", "level"];
const MARKS: Overloads = &["var", "var, factor"];
const AXES: Overloads = &["x", "x, y", "x, y, z"];

#[rustfmt::skip]
pub(crate) const DIRECTIVES: &[Entry] = &[
    with_tail(entry("split", &["old, outer, inner, factor"],
        "Replaces a loop by two, of which the inner has `factor` trips. The tail strategy says what happens when the factor does not divide the extent.",
        |a| Ok(vec![Directive::Split { old: a.name(0)?, outer: a.name(1)?, inner: a.name(2)?, factor: a.size(3)?, tail: a.tail() }]))),
    entry("fuse", &["inner_loop, outer_loop, fused"], "Replaces two loops by one over their product. It takes the place and the kind of `inner_loop`.",
        |a| Ok(vec![Directive::Fuse { inner: a.name(0)?, outer: a.name(1)?, fused: a.name(2)? }])),
    entry("rename", &["old, new"], "Gives a loop another name.", |a| Ok(vec![Directive::Rename { old: a.name(0)?, new: a.name(1)? }])),
    entry("reorder", &["innermost, ..."], "Permutes the named loops among the places that they hold, innermost first. Others stay put.",
        |a| Ok(vec![Directive::Reorder(a.names(0..a.len())?)])),
    with_tail(entry("tile",
        &["x, y, xi, yi, x_factor, y_factor", "x, y, xo, yo, xi, yi, x_factor, y_factor", "{olds}, {inners}, {factors}", "{olds}, {outers}, {inners}, {factors}"],
        "Splits several loops, and moves the inner halves inside the outer ones. Without names of their own, the outer halves keep the old ones.",
        |a| Ok(effects::tile(a, 2, true)?.0))),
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
        "Tiles one to three loops, and runs the outer halves as blocks and the inner ones as threads.", effects::gpu_tile)),
    entry("gpu", &["x, thread_x", "x, y, thread_x, thread_y", "x, y, z, thread_x, thread_y, thread_z"],
        "Runs the first half of these loops as blocks, and the second half as threads.", effects::gpu),
    entry("gpu_single_thread", &[""], "Runs the whole stage in one thread of a GPU.", effects::gpu_single_thread),
    action("hexagon", &["", "var"], "Runs the stage, or one loop of it, on a Hexagon DSP. The loops stay as they are.", |a| effects::of_loops(a, a.len())),
    action("update", &["", "index"], "The stage of an update, counted from 0. The rest of the chain schedules it.", effects::update),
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
    of_storage(entry("reorder_storage", &["innermost, next, ...", "{dimensions}"], "Lays the dimensions out in this order in memory. It changes strides, and no loop.",
        effects::reorder_storage)),
    of_computation(entry("compute_inline", &[""], "Computes the func anew wherever it is read. This is the default.", |_| Ok(vec![Directive::Compute(Site::Inline)]))),
    of_computation(entry("compute_root", &[""], "Computes all of the func once, before any func that reads it.", |_| Ok(vec![Directive::Compute(Site::Root)]))),
    of_computation(entry("compute_at", SITES, "Computes what one iteration of that loop needs, at the top of its body.", |a| Ok(vec![Directive::Compute(a.site()?)]))),
    of_storage(entry("store_root", &[""], "Keeps one buffer for the whole run. Serial loops around the compute level then reuse earlier values.",
        |_| Ok(vec![Directive::Store(Site::Root)]))),
    of_storage(entry("store_at", SITES, "Keeps one buffer for each iteration of that loop. Serial loops down to the compute level then reuse earlier values.",
        |a| Ok(vec![Directive::Store(a.site()?)]))),
    of_storage(entry("fold_storage", &["var, size", "var, size, forward"], "Stores a dimension modulo `size`, which has to hold the values that are live at once.",
        |a| Ok(vec![Directive::FoldStorage { var: a.name(0)?, factor: a.size(1)? }]))),
    of_storage(action("hoist_storage", SITES, "Allocates in that loop, as much as any iteration of those inside it needs. Unlike `store_at`, it reuses no value.",
        |a| a.store(Storing::Hoist(a.site()?)))),
    of_storage(action("hoist_storage_root", &[""], "Allocates once, as much as any iteration needs. Unlike `store_root`, it reuses no value.",
        |a| a.store(Storing::Hoist(Site::Root)))),
    of_storage(action("store_in", &["memory"], "Chooses the kind of memory, such as `Stack`, `Heap`, `GPUShared` or `Register`. Registers need a constant size.",
        effects::store_in)),
    of_storage(action("align_storage", &["var, modulus"], "Pads a dimension in memory to a multiple of `modulus`. Nothing more is computed.",
        |a| a.store(Storing::Align(a.name(0)?, a.size(1)?)))),
    of_storage(action("bound_storage", &["var, extent"], "Allocates exactly this extent of a dimension, which has to hold all that is computed.",
        |a| a.store(Storing::Bound(a.name(0)?, a.size(1)?)))),
    of_storage(action("ring_buffer", &["count"], "Allocates that many buffers, which the iterations use in turn. It needs a `hoist_storage` outside the store level.",
        |a| a.store(Storing::RingBuffer(a.size(0)?)))),
    of_computation(action("async", &[""], "Computes the func in a thread of its own, beside its consumers.", |a| a.store(Storing::Async))),
    of_storage(action("memoize", &["", "key"], "Keeps the func's values for later runs with the same params. It has to be stored where it is computed.",
        |a| a.store(Storing::Memoize))),
    action("in", &["", "func", "{funcs}"], "A new func that copies this one, and that the named funcs read instead; with none named, all do. The rest of the chain schedules the copy.",
        |a| effects::wrap(a, false)),
    action("clone_in", &["func", "{funcs}"], "A new func with this one's definitions, which the named funcs read instead. The rest of the chain schedules the clone.",
        |a| effects::wrap(a, true)),
    action("rfactor", &["var, slice", "{pairs}"],
        "Moves the update into a new func with one slice for each value of `var`, and leaves a stage that merges the slices. The rest of the chain schedules the new func.",
        effects::rfactor),
    action("specialize", &["condition"], "Gives the stage other loops where a condition on params and sizes holds. They start as a copy of its loops so far, and the rest of the chain schedules them.",
        effects::specialize),
    action("specialize_fail", &["message"], "Stops the pipeline where none of the stage's specializations holds.", effects::specialize),
    action("compute_with", &["func, its_var", "func, its_var, alignment", "level", "level, alignment"],
        "Shares the loops from the outermost down to that one with a stage of another func, which neither reads this one nor is read by it.", effects::compute_with),
    action("prefetch", &["buffer, at, from", "buffer, at, from, distance", "buffer, at, from, distance, strategy"],
        "In each iteration of `at`, fetches what is read `distance` iterations of `from` later. `from` is `at` or a loop around it.", effects::prefetch),
    action("partition", &["var, policy"], "Says whether Halide peels the tail of a loop: `Auto`, `Never` or `Always`. The nest is shown unpeeled.", effects::partition),
    action("never_partition", &["var, ..."], "Keeps the tails of these loops unpeeled.", |a| effects::of_loops(a, a.len())),
    action("never_partition_all", &[""], "Keeps every tail unpeeled.", |a| effects::of_loops(a, 0)),
    action("always_partition", &["var, ..."], "Peels the tails of these loops.", |a| effects::always_partition(a, a.len())),
    action("always_partition_all", &[""], "Peels every tail.", |a| effects::always_partition(a, 0)),
    as_hint(action("set_estimate", &["var, min, extent"], "Gives a dimension's usual range. Costs use it where the size is unknown; verdicts never do.", effects::estimates)),
    as_hint(action("set_estimates", &["{bounds}"], "As `set_estimate`, with a minimum and an extent for each dimension.", effects::estimates)),
    hint("set_host_alignment", "States the alignment of a buffer."),
    hint("no_profiling", "Leaves the func out of profiles."),
    hint("trace_loads", "Logs loads."),
    hint("trace_stores", "Logs stores."),
    hint("trace_realizations", "Logs allocations."),
    hint("debug_to_file", "Writes the func's values to a file."),
    hint("add_trace_tag", "Adds text to the log."),
    hint("print_loop_nest", "Prints the loop nest, as `affine-ls lower` does."),
];

/// Halide's other methods of funcs and stages.
pub(crate) const UNSUPPORTED: &[&str] = &[
    "copy_to_host",
    "copy_to_device",
    "define_extern",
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

/// What a tail strategy does, in a few words.
pub(crate) fn tail_documentation(tail: Tail) -> &'static str {
    match tail {
        Tail::Auto => {
            "`ShiftInwards` in a pure definition, `RoundUp` in an update, and `GuardWithIf` where those are not safe."
        }
        Tail::RoundUp => {
            "Computes the last tile whole, so it runs past the end of the range. Inputs and outputs have to be that large."
        }
        Tail::GuardWithIf | Tail::Predicate => "Skips the iterations past the end. It is always legal.",
        Tail::PredicateLoads => {
            "Past the end of the range, skips the loads but not the stores, which then write junk."
        }
        Tail::PredicateStores => {
            "Past the end of the range, skips the stores but not the loads. Inputs have to be that large."
        }
        Tail::ShiftInwards => {
            "Starts the last tile earlier, so that it stays in range. It then overlaps the tile before, and the overlap is computed twice. The extent has to be at least the factor."
        }
        Tail::ShiftInwardsAndBlend => {
            "As `ShiftInwards`, but keeps the old values in the overlap, so it suits updates."
        }
        Tail::RoundUpAndBlend => {
            "As `RoundUp`, but past the end of the range it loads the old values and stores them back unchanged."
        }
    }
}
