//! The directives that take more than a line of the table.

use itertools::{Itertools, izip};

use super::invocation::{Done, Invocation, Target, stage};
use crate::affine::{Expr, counted};
use crate::schedule::{
    Alignment, Buffer, Directive, Extent, LoopKind, LoopName, MemoryKind, OUTERMOST, Prefetch, Site, StageId,
    Storing, Tagged, Type, Value,
};
use crate::semantics::diagnostic::Code;
use crate::semantics::halide::operand::{Argument, Operand, Refusal};

type Directives = Done<Vec<Directive>>;

pub(super) fn marks(names: Vec<LoopName>, kind: LoopKind) -> Vec<Directive> {
    names.into_iter().map(|name| Directive::Mark(name, kind)).collect()
}

pub(super) fn mark(call: &mut Invocation<'_>, kind: LoopKind) -> Directives {
    let var = call.name(0)?;
    if call.len() == 1 {
        return Ok(vec![Directive::Mark(var, kind)]);
    }
    let inner = call.fresh_name(&format!("{}.i", var.name), var.tag)?;
    let marked = if kind == LoopKind::Parallel { var.clone() } else { inner.clone() };
    let split =
        Directive::Split { old: var.clone(), outer: var, inner, factor: call.size(1)?, tail: call.tail() };
    Ok(vec![split, Directive::Mark(marked, kind)])
}

/// The directives, and the names of the outer and inner halves.
pub(super) fn tile(
    call: &Invocation<'_>,
    width: usize,
    reorders: bool,
) -> Done<(Vec<Directive>, [Vec<LoopName>; 2])> {
    let width = if call.starts_with_list() { 1 } else { width };
    let groups = call.len() / width;
    let group = |position: usize| call.names(position * width..(position + 1) * width);
    let (olds, outers, inners) = (group(0)?, group(groups - 3)?, group(groups - 2)?);
    let factors: Vec<Tagged<Expr>> = call.sizes((groups - 1) * width..groups * width)?;
    let tails = call.tails(olds.len());
    if ![outers.len(), inners.len(), factors.len(), tails.len()].iter().all(|length| *length == olds.len()) {
        return Err(call.refusal(
            Code::Arity,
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

fn kernel(blocks: Vec<LoopName>, threads: Vec<LoopName>) -> Vec<Directive> {
    [marks(blocks, LoopKind::GpuBlock), marks(threads, LoopKind::GpuThread)].concat()
}

pub(super) fn gpu_tile(call: &mut Invocation<'_>) -> Directives {
    let width = match call.len() {
        ..=4 => 1,
        5..=8 => 2,
        _ => 3,
    };
    let (directives, [blocks, threads]) = tile(call, width, width > 1)?;
    Ok([directives, kernel(blocks, threads)].concat())
}

pub(super) fn gpu(call: &mut Invocation<'_>) -> Directives {
    let half = call.len() / 2;
    Ok(kernel(call.names(0..half)?, call.names(half..call.len())?))
}

/// Splits a block and a thread of one trip each off the loop around the stage.
pub(super) fn gpu_single_thread(call: &mut Invocation<'_>) -> Directives {
    let (thread, block) = (call.fresh_name("gpu.thread", call.tag)?, call.fresh_name("gpu.block", call.tag)?);
    let outermost = LoopName { name: OUTERMOST.into(), is_rvar: None, tag: call.tag };
    let split = |inner: &LoopName| Directive::Split {
        old: outermost.clone(),
        outer: outermost.clone(),
        inner: inner.clone(),
        factor: Tagged { value: Expr::Const(1), tag: call.tag },
        tail: call.tail(),
    };
    Ok([vec![split(&thread), split(&block)], kernel(vec![block], vec![thread])].concat())
}

pub(super) fn update(call: &mut Invocation<'_>) -> Done {
    let index = if call.len() == 0 { Some(0) } else { call.size(0)?.value.as_const() };
    let func = &call.pipeline.funcs[call.stage()?.func];
    let stage = index
        .and_then(|index| usize::try_from(index).ok()?.checked_add(1))
        .filter(|stage| *stage < func.stages.len());
    let message = || {
        format!(
            "`{}` has {} above this statement, counted from 0",
            func.name,
            counted(func.stages.len() - 1, "update")
        )
    };
    call.target = Target {
        stage: stage.ok_or_else(|| call.refusal(Code::UnknownLoop, message()))?,
        branch: 0,
        ..call.target
    };
    Ok(())
}

pub(super) fn reorder_storage(call: &mut Invocation<'_>) -> Directives {
    match call.names(0..call.len())? {
        names if names.len() < 2 => {
            Err(call.refusal(Code::Arity, "`reorder_storage` takes at least two dimensions"))
        }
        names => Ok(vec![Directive::ReorderStorage(names)]),
    }
}

/// On an input it says only how a GPU reads that.
pub(super) fn store_in(call: &mut Invocation<'_>) -> Done {
    let (memory, _) =
        MemoryKind::ALL[call.choice(0, "a kind of memory", &MemoryKind::ALL.map(|(_, name)| name))?];
    if call.target.stage_id().is_some() { call.store(Storing::In(memory)) } else { Ok(()) }
}

pub(super) fn wrap(call: &mut Invocation<'_>, is_clone: bool) -> Done {
    let (source, consumers) = (call.target.buffer, call.funcs()?);
    if consumers.is_empty() && call.len() > 0 {
        return Err(
            call.refusal(Code::Arity, format!("`{}` needs at least one func in this list", call.name))
        );
    }
    if call.pipeline.dimensions(source).is_none() {
        let message = format!(
            "`{}` has no shape and is never read, so its dimensions are not known",
            call.pipeline.name(source)
        );
        return Err(call.refusal(Code::UnsupportedDirective, message));
    }
    let made = call.schedule.wrap(call.pipeline, source, &consumers, is_clone, [call.number, call.tag]);
    call.target = call.noted(made).map_or(call.target, |func| Target::of(Buffer::Func(func)));
    Ok(())
}

pub(super) fn rfactor(call: &mut Invocation<'_>) -> Done {
    let names = call.names(0..call.len())?;
    if names.len() % 2 == 1 {
        return Err(call.refusal(Code::Arity, "`rfactor` takes pairs of a reduction loop and a new variable"));
    }
    let kept = names.into_iter().tuples().collect_vec();
    let made = call.schedule.rfactor(call.pipeline, call.branch()?, &kept, [call.number, call.tag]);
    call.target = call.noted(made).map_or(call.target, |func| Target::of(Buffer::Func(func)));
    Ok(())
}

pub(super) fn specialize(call: &mut Invocation<'_>) -> Done {
    let is_failure = call.name == "specialize_fail";
    let condition = match &call.arguments[0] {
        _ if is_failure => None,
        Argument { operand: Operand::Literal(number @ (0 | 1)), .. } => {
            Value::int(*number).cast(Type::Bool).ok()
        }
        other => Some(other.value()?),
    };
    let made = call.schedule.specialize(call.branch()?, condition, call.number);
    call.target.branch = call.noted(made).filter(|_| !is_failure).unwrap_or(call.target.branch);
    Ok(())
}

pub(super) fn compute_with(call: &mut Invocation<'_>) -> Done {
    let (leader, var, rest) = match call.arguments {
        // A level without a stage means the func's last.
        [Argument { operand: Operand::Level(Site::Loop(func, var)), .. }, rest @ ..] => {
            (StageId { func: *func, stage: call.pipeline.funcs[*func].stages.len() - 1 }, var.clone(), rest)
        }
        [leader, var, rest @ ..] => (stage(leader)?, call.loop_name(var)?, rest),
        _ => return Err(call.refusal(Code::BadPlacement, "`compute_with` needs a loop of another func")),
    };
    let alignment = |argument: &Argument| match argument.word() {
        Some("AlignStart") => Ok(Alignment::Start),
        Some("AlignEnd") => Ok(Alignment::End),
        Some("NoAlign" | "Auto") => Ok(Alignment::None),
        _ => Err(Refusal::new(
            Code::Type,
            argument.tag,
            "expected `AlignStart`, `AlignEnd`, `NoAlign` or `Auto`",
        )),
    };
    let given = rest.iter().flat_map(Argument::elements).collect_vec();
    let alignments = match &given[..] {
        [only] => vec![(var.name.clone(), alignment(only)?)],
        pairs => pairs
            .iter()
            .tuples()
            .map(|(name, own)| {
                Ok((
                    name.word()
                        .map_or_else(|| call.loop_name(name).map(|own| own.name), |word| Ok(word.into()))?,
                    alignment(own)?,
                ))
            })
            .collect::<Done<_>>()?,
    };
    let outcome =
        call.schedule.compute_with(call.pipeline, [call.stage()?, leader], &var, alignments, call.number);
    call.noted(outcome);
    Ok(())
}

pub(super) fn prefetch(call: &mut Invocation<'_>) -> Done {
    let Operand::Buffer(buffer) = call.arguments[0].operand else {
        return Err(Refusal::new(Code::Type, call.arguments[0].tag, "expected a func or an input"));
    };
    let distance = if call.len() > 3 { call.size(3)?.value } else { Expr::Const(1) };
    let prefetch =
        Prefetch { buffer, at: call.name(1)?, from: call.name(2)?, distance, directive: call.number };
    call.schedule.prefetch(call.branch()?, prefetch);
    Ok(())
}

/// A directive that changes no answer here, but has to name loops that exist.
pub(super) fn of_loops(call: &mut Invocation<'_>, count: usize) -> Done {
    let (names, (stage, branch)) = (call.names(0..count)?, call.branch()?);
    let outcome = call.schedule.touch(call.pipeline, (stage, branch), call.number, &names);
    call.noted(outcome);
    Ok(())
}

pub(super) fn partition(call: &mut Invocation<'_>) -> Done {
    let policy = call.choice(1, "a policy", &["Always", "Auto", "Never"])?;
    if policy == 0 { always_partition(call, 1) } else { of_loops(call, 1) }
}

pub(super) fn always_partition(call: &mut Invocation<'_>, count: usize) -> Done {
    call.schedule.demand_peeling(call.branch()?, call.number);
    of_loops(call, count)
}

/// An estimate that is not understood is left out, since no verdict rests on it.
pub(super) fn estimates(call: &mut Invocation<'_>) -> Done {
    let buffer = call.target.buffer;
    let (first, sizes) = match (call.name, buffer) {
        ("set_estimates", _) => (Some(0), call.sizes(0..call.len())),
        (_, Buffer::Func(func)) if call.len() == 3 => {
            let position =
                |var: LoopName| call.pipeline.funcs[func].arguments.iter().position(|own| *own == var.name);
            (call.name(0).ok().and_then(position), call.sizes(1..3))
        }
        _ => return Ok(()),
    };
    let extents = sizes
        .into_iter()
        .flatten()
        .tuples()
        .map(|(min, extent)| Extent { min: min.value, extent: extent.value });
    for (dimension, extent) in first.into_iter().flat_map(|first| first..).zip(extents) {
        call.pipeline.estimate(buffer, dimension, extent);
    }
    Ok(())
}
