//! Whether every element of a view lies in the buffer behind it.

use rustc_hash::FxHashSet;

use super::examiner::Examiner;
use super::footprint;
use super::limits::{Containment, all_hold, element_count, own_limits, root_limits};
use super::origins::sources;
use super::strides::bits_of;
use crate::affine::Expr;
use crate::semantics::mlir_file::analysis::{Analysis, MAX_CHAIN};
use crate::syntax::mlir_file::{Body, Kind, OpRef, ValueId, ViewKind};
use crate::text::Span;

/// How many choices among views are looked through, one behind the other.
const MAX_CHOICES: usize = 4;

pub(super) fn containment(examiner: &mut Examiner, buffer: ValueId) -> Containment {
    through_choices(examiner, buffer, MAX_CHOICES)
}

fn through_choices(examiner: &mut Examiner, buffer: ValueId, choices: usize) -> Containment {
    let body = examiner.analysis.body;
    let (mut views, mut value) = (Vec::new(), buffer);
    let mut behind = loop {
        if let Some(&known) = examiner.containment.get(&value) {
            break known;
        }
        let op = body.defining_op(value).filter(|&op| matches!(body.kind(op), Kind::View(_)));
        let Some(source) =
            op.map_or_else(|| body.unchanged_from(value), |op| body.operands(op).first().copied())
        else {
            let own = of_root(examiner, value, choices);
            break *examiner.containment.entry(value).or_insert(own);
        };
        if views.len() >= MAX_CHAIN {
            return Containment::NotFollowed;
        }
        views.push((value, op, source));
        value = source;
    };
    for (view, op, source) in views.into_iter().rev() {
        let analysis = &mut examiner.analysis;
        match op.map(|op| (op, body.kind(op))) {
            Some((op, Kind::View(ViewKind::Slice))) => {
                let limits =
                    footprint::of_slice(analysis, &body.read(op)).and_then(|own| own_limits(analysis, &own));
                if !limits.is_some_and(|limits| all_hold(analysis, op, &limits)) {
                    behind = behind.max(Containment::SliceMayLeave);
                }
            }
            // It counts from the start of the allocation, whatever view its source is.
            Some((op, Kind::View(ViewKind::Reinterpret))) => {
                let whole = analysis
                    .shape(view)
                    .and_then(|shape| footprint::whole(analysis, view, shape, Span::default()));
                let limits = whole.and_then(|whole| root_limits(analysis, op, &whole).limits);
                let is_inside = limits.is_some_and(|limits| all_hold(analysis, op, &limits));
                behind = if is_inside { Containment::Proved } else { Containment::CastMayLeave };
            }
            Some((op, Kind::View(kind @ (ViewKind::Same | ViewKind::Expand | ViewKind::Reshape))))
                if grows(analysis, op, kind, [source, view]) == Some(true) =>
            {
                behind = behind.max(Containment::CastMayLeave);
            }
            _ => {}
        }
        examiner.containment.insert(view, behind);
    }
    behind
}

/// Whether a cast or a reshape may claim more elements than its source has. `None` if one of them has no rank.
fn grows(analysis: &mut Analysis, op: OpRef, kind: ViewKind, buffers: [ValueId; 2]) -> Option<bool> {
    let [old, new] = buffers.map(|own| {
        let sizes = analysis.shape(own).and_then(|shape| analysis.sizes(own, &shape))?;
        Some(if kind == ViewKind::Same { sizes } else { vec![element_count(sizes)?] })
    });
    let region = analysis.body.parent_region(op);
    let fits = |(old, new): (&Expr, &Expr)| {
        old == new || old.minus(new).is_ok_and(|room| analysis.is_at_least(&room, 0, region))
    };
    Some(!old?.iter().zip(&new?).all(fits))
}

/// For a value at which a chain of views ends.
fn of_root(examiner: &mut Examiner, root: ValueId, choices: usize) -> Containment {
    let body = examiner.analysis.body;
    let is_bytes = body
        .defining_op(root)
        .filter(|&op| body.kind(op) == Kind::Opaque && body.read(op).name() == "memref.view");
    let behind = match is_bytes {
        Some(op) if has_its_bytes(&mut examiner.analysis, op, root) != Some(true) => {
            return Containment::NotFollowed;
        }
        Some(op) => Some(Vec::from_iter(body.operands(op).first().copied())),
        None => chosen_among(body, root),
    };
    let is_proved = |own| choices > 0 && through_choices(examiner, own, choices - 1) == Containment::Proved;
    if behind.is_some_and(|all| all.into_iter().all(is_proved)) {
        Containment::Proved
    } else {
        Containment::NotFollowed
    }
}

/// The buffers that a `select`, a branch or a loop may give as this one. `None` if there are too many.
fn chosen_among(body: &Body, root: ValueId) -> Option<Vec<ValueId>> {
    use Kind::{AffineFor, AffineIf, For, If, Select};
    let chooses = |value| {
        body.owner(value).is_some_and(|op| matches!(body.kind(op), Select | If | AffineIf | For | AffineFor))
    };
    let (mut pending, mut seen, mut found) = (vec![root], FxHashSet::from_iter([root]), Vec::new());
    while let Some(value) = pending.pop() {
        if chooses(value) {
            pending.extend(sources(body, value).into_iter().filter(|own| seen.insert(*own)));
        } else if value != root {
            found.push(value);
        }
        if seen.len() > MAX_CHAIN {
            return None;
        }
    }
    Some(found)
}

/// Whether a `memref.view` ends within its buffer of bytes.
fn has_its_bytes(analysis: &mut Analysis, op: OpRef, view: ValueId) -> Option<bool> {
    let [bytes, shift, ref dynamic @ ..] = analysis.body.operands(op)[..] else { return None };
    let (shape, mut dynamic) = (analysis.shape(view)?, analysis.exprs_of(dynamic).into_iter());
    let sizes = shape
        .sizes
        .iter()
        .map(|size| size.map(Expr::Const).or_else(|| dynamic.next()))
        .collect::<Option<_>>()?;
    let (shift, whole) = (analysis.expr(shift), analysis.shape(bytes)?);
    let length = element_count(sizes)?.times((bits_of(shape.element)? + 7) / 8).ok()?;
    let room = analysis.size(bytes, &whole, 0)?.minus(&shift).ok()?.minus(length).ok()?;
    let region = analysis.body.parent_region(op);
    Some([shift, room].iter().all(|own| analysis.is_at_least(own, 0, region)))
}
