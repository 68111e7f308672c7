//! The accesses inside one op, as statements of the model in `crate::accesses`.
//!
//! A question is about two runs of that op's region, which is its *scope*. Every variable gets one of three parts. Take
//! the loop over `%j` in
//!
//! ```text
//! for %i in 0..%n:
//!   for %j in 0..8:
//!     %x = load %index[%j]
//!     for %k in 0..4:
//!       store %a[%i, %x + %k]
//! ```
//!
//! `%j` and `%k` are dims, and `%j` is the time. `%x` is a symbol: each run has its own, and since its values are not
//! known the store is not exact. `%i` and `%n` are params: both runs see the same.

use std::rc::Rc;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::examiner::Examiner;
use super::leaves::{Freedom, freedom, is_defined_in, may_change, why_not_known};
use super::origins::{Origin, Sharing, origins, own_origin, sharing};
use super::surroundings::Surroundings;
use super::touches::{OpMemory, Touch, memory_of, ops_inside};
use crate::accesses::{Access, Effect, Statement};
use crate::affine::{Constraint, Expr, Param, Point, Set, Space};
use crate::semantics::mlir_file::analysis::Analysis;
use crate::semantics::mlir_file::kernel::kernel_around;
use crate::semantics::mlir_file::numbering::{Numbering, variables};
use crate::semantics::mlir_file::overlap::may_overlap;
use crate::semantics::mlir_file::problem::exprs_of;
use crate::semantics::mlir_file::views::{self, Element};
use crate::syntax::mlir_file::{Body, Effects, Kind, OpRef, ValueId};

/// Why a question about a loop has no answer, with the op that stands in the way.
#[derive(Clone)]
pub(crate) struct Doubt {
    pub(crate) reason: String,
    pub(crate) op: Option<OpRef>,
}

/// An op whose runs are compared.
#[derive(Clone)]
pub(super) struct Scope {
    pub(super) op: OpRef,
    /// The variables that tell two runs apart. They are the first levels of every time.
    pub(super) levels: Vec<Expr>,
    /// Other variables that stand for one of the levels.
    pub(super) aliases: Vec<(Expr, Expr)>,
    pub(super) supposing: Vec<Constraint>,
    pub(super) is_threads: bool,
}

impl Scope {
    pub(super) fn of_loops(op: OpRef, levels: Vec<Expr>) -> Scope {
        Scope { op, levels, aliases: Vec::new(), supposing: Vec::new(), is_threads: false }
    }
}

/// What the ops in a scope do to memory.
#[derive(Default)]
pub(super) struct ScopeEffects {
    pub(super) touches: Vec<Touch>,
    pub(super) barriers: Vec<OpRef>,
    /// The ops that may touch any memory.
    pub(super) hidden: Vec<OpRef>,
    pub(super) has_unread_line: bool,
    /// What the `cf.assert`s before the scope promise.
    asserted: Vec<Constraint>,
    /// If so, the lists are empty.
    is_past_budget: bool,
}

impl ScopeEffects {
    pub(super) fn of(examiner: &mut Examiner, scope: OpRef) -> ScopeEffects {
        let (body, mut contents) = (examiner.analysis.body, ScopeEffects::default());
        let (span, unread) = (body.span(scope), examiner.unread.get_or_init(|| body.unread_lines()));
        contents.has_unread_line = unread
            .get(unread.partition_point(|own| own.start < span.start))
            .is_some_and(|own| own.start < span.end);
        contents.asserted = examiner.asserted_before(scope).0;
        let shared_outs =
            if body.kind(scope) == Kind::Forall { body.entry_arguments(scope) } else { Vec::new() };
        for op in ops_inside(body, scope) {
            let Some(looks) = examiner.looks.checked_sub(1) else {
                return ScopeEffects { is_past_budget: true, ..ScopeEffects::default() };
            };
            examiner.looks = looks;
            let slices_an_output = || body.operands(op).first().is_some_and(|own| shared_outs.contains(own));
            if body.op(op).id.effects() == Effects::None
                && !(matches!(body.kind(op), Kind::View(_)) && slices_an_output())
            {
                continue;
            }
            let analysis = &mut examiner.analysis;
            match &*examiner.memory.entry(op).or_insert_with(|| Rc::new(memory_of(analysis, op))).clone() {
                OpMemory::Barrier => contents.barriers.push(op),
                OpMemory::Hidden => contents.hidden.push(op),
                OpMemory::Touches(touches) => {
                    let matters = |touch: &&Touch| !touch.is_tensor || shared_outs.contains(&touch.root);
                    contents
                        .touches
                        .extend(touches.iter().filter(matters).map(|touch| as_shared(body, touch)));
                }
            }
        }
        contents
    }
}

/// Only an insertion in the `scf.forall.in_parallel` writes a shared output. Any other op may read the part that it names.
fn as_shared(body: &Body, touch: &Touch) -> Touch {
    let is_last = |op: OpRef| body.op(op).block.is_some_and(|block| body.block(block).last == Some(op));
    let is_parallel =
        body.kind(touch.op) == Kind::InsertSlice && body.ancestors(touch.op).nth(1).is_some_and(is_last);
    match touch.is_tensor && !is_parallel {
        true => Touch { effect: Effect::Read, is_exact: false, ..touch.clone() },
        false => touch.clone(),
    }
}

/// What a statement stands for.
pub(super) struct Source {
    pub(super) touch: Touch,
    /// The body's variables for the statement's dims and symbols.
    numbering: Numbering,
    /// The loops, outermost first, and the constraints under which it runs.
    pub(super) around: Surroundings,
    /// Why it is not exact.
    pub(super) doubt: Option<String>,
}

pub(super) struct Model {
    pub(super) scope: Scope,
    pub(super) statements: Vec<Statement>,
    pub(super) sources: Vec<Source>,
    params: FxHashMap<Expr, Expr>,
    /// Set if the scope may have a dependence that the statements do not show.
    pub(super) doubt: Option<Doubt>,
}

impl Model {
    /// `later_time` gives the levels that follow those of the scope.
    pub(super) fn new(
        analysis: &mut Analysis,
        mut scope: Scope,
        contents: &ScopeEffects,
        later_time: &dyn Fn(OpRef) -> Vec<Expr>,
    ) -> Model {
        let body = analysis.body;
        let doubt = contents.hidden.first().map(|&op| Doubt {
            reason: format!("what `{}` does to memory is not known", body.read(op).name()),
            op: Some(op),
        });
        let reasons = [
            (contents.is_past_budget, "the function has too many nested ops"),
            (contents.has_unread_line, "a line in it could not be read"),
        ];
        let doubt = doubt.or_else(|| {
            reasons
                .iter()
                .find(|(holds, _)| *holds)
                .map(|(_, reason)| Doubt { reason: (*reason).into(), op: None })
        });
        scope.supposing.extend_from_slice(&contents.asserted);
        let mut model =
            Model { scope, statements: Vec::new(), sources: Vec::new(), params: FxHashMap::default(), doubt };
        for (buffer, touches) in model.buffers(analysis, &contents.touches).into_iter().enumerate() {
            let is_linear = touches.iter().any(|touch| matches!(touch.element, Some(Element::Linear(_))))
                || !touches[0].is_tensor && repeats_elements(analysis, touches[0].root);
            for touch in touches {
                let element = touch.element.as_ref().and_then(|element| match is_linear {
                    true => views::linear(analysis, touch.root, element).map(Element::Linear),
                    false => Some(element.clone()),
                });
                if model
                    .add(analysis, Touch { element, ..touch.clone() }, buffer, later_time(touch.op))
                    .is_none()
                {
                    model.doubt.get_or_insert(Doubt {
                        reason: "an index is too large to check".into(),
                        op: Some(touch.op),
                    });
                }
            }
        }
        let is_of_own_kernel =
            |barrier: &&OpRef| kernel_around(body, **barrier) == kernel_around(body, model.scope.op);
        if let Some(&op) = contents.barriers.iter().find(is_of_own_kernel)
            && !model.scope.is_threads
            && !model.statements.is_empty()
        {
            let reason = "a barrier lets threads pass data to each other between its iterations".into();
            model.doubt.get_or_insert(Doubt { reason, op: Some(op) });
        }
        model
    }

    /// The touches of each buffer that two runs share and one writes. Notes a doubt if two of the buffers may overlap.
    fn buffers<'t>(&mut self, analysis: &mut Analysis, touches: &'t [Touch]) -> Vec<Vec<&'t Touch>> {
        let body = analysis.body;
        let mut buffers: Vec<Vec<&Touch>> = Vec::new();
        let (mut keys, mut positions) = (FxHashMap::default(), FxHashMap::default());
        for touch in touches {
            let key = *keys.entry(touch.root).or_insert_with(|| {
                own_origin(body, touch.root).filter(|_| !touch.is_tensor).unwrap_or(Origin::Value(touch.root))
            });
            let position = *positions.entry(key).or_insert(buffers.len());
            buffers.resize_with(buffers.len().max(position + 1), Vec::new);
            buffers[position].push(touch);
        }
        let writes = |touches: &[&Touch]| touches.iter().any(|touch| touch.effect == Effect::Write);
        // For each origin, the first touch of the first buffer in it, and whether any buffer in it is written.
        let mut users: FxHashMap<Origin, (&Touch, bool)> = FxHashMap::default();
        buffers.retain(|touches| {
            let (first, is_written) = (touches[0], writes(touches));
            if first.is_tensor {
                return is_written;
            }
            let mut doubt =
                |reason: String| _ = self.doubt.get_or_insert(Doubt { reason, op: Some(first.op) });
            let name = body.name(first.root);
            let Some(mut origins) = origins(body, first.root) else {
                doubt(format!("which buffer `{name}` is cannot be told"));
                return false;
            };
            origins.retain(|origin| is_shared(body, &self.scope, *origin));
            for &origin in &origins {
                let (other, is_any_written) = users.entry(origin).or_insert((first, false));
                *is_any_written |= is_written;
                if other.root != first.root && *is_any_written {
                    doubt(format!("`{name}` and `{}` may be the same memory", body.name(other.root)));
                }
            }
            let is_fixed = !is_defined_in(body, first.root, self.scope.op)
                || is_same_in_each_run(analysis, &self.scope, first.root);
            if !is_fixed && is_written && !origins.is_empty() {
                doubt(format!("which memory `{name}` is in each run is not followed"));
            }
            is_fixed && is_written && !origins.is_empty()
        });
        buffers
    }

    fn add(
        &mut self,
        analysis: &mut Analysis,
        touch: Touch,
        buffer: usize,
        later_time: Vec<Expr>,
    ) -> Option<()> {
        let scope = &self.scope;
        let element = touch.element.as_ref().map_or(&[][..], Element::exprs);
        let (time, provided) =
            ([&scope.levels[..], &later_time].concat(), [&touch.lanes[..], &scope.supposing].concat());
        let around = Surroundings::of(analysis, touch.op, &provided, &[element, &time].concat());
        let constraints = around.all();
        let mut numbering = Numbering { dims: scope.levels.clone(), symbols: Vec::new() };
        let alias =
            |variable: &Expr| scope.aliases.iter().find(|(own, _)| own == variable).map(|(_, level)| level);
        for variable in Numbering::of(exprs_of(&constraints).chain(element).chain(&time)).inputs() {
            if scope.levels.contains(variable)
                || alias(variable).is_some()
                || self.params.contains_key(variable)
            {
                continue;
            }
            match (may_change(analysis, variable, scope.op, scope.is_threads), variable.has_dims()) {
                (true, true) => numbering.dims.push(variable.clone()),
                (true, false) => numbering.symbols.push(variable.clone()),
                (false, _) => {
                    _ = self.params.insert(variable.clone(), Expr::Param(Param::signed(variable.to_string())))
                }
            }
        }
        let local = |expr: &Expr| {
            expr.rewrite(&mut |part| {
                let part = alias(part).unwrap_or(part);
                let among = |list: &[Expr]| list.iter().position(|variable| variable == part);
                let own = among(&numbering.dims)
                    .map(Expr::dim)
                    .or_else(|| among(&numbering.symbols).map(Expr::symbol));
                own.or_else(|| self.params.get(part).cloned())
            })
        };
        let all = |exprs: &[Expr]| exprs.iter().map(local).collect::<Result<Vec<_>, _>>().ok();
        let domain = constraints.iter().map(|own| own.rewritten(local)).try_collect().ok()?;
        let domain =
            Set::new(Space::new(numbering.dims.len(), numbering.symbols.len()).ok()?, domain).ok()?;
        let doubt = inexactness(analysis, scope, &touch, &numbering);
        let access =
            Access { buffer, effect: touch.effect, element: all(element)?, is_exact: doubt.is_none() };
        self.statements.push(Statement { domain, time: all(&time)?, accesses: vec![access] });
        self.sources.push(Source { touch, numbering, around, doubt });
        Some(())
    }

    pub(super) fn is_param(&self, variable: &Expr) -> bool {
        self.params.contains_key(variable)
    }

    /// An expression over the body's variables, with the values of an instance of a statement written in.
    pub(super) fn at(&self, statement: usize, instance: &Point, expr: &Expr) -> Option<Expr> {
        let numbering = &self.sources[statement].numbering;
        let values =
            numbering.dims.iter().zip(&instance.dims).chain(numbering.symbols.iter().zip(&instance.symbols));
        let value = &mut |part: &Expr| {
            let part =
                self.scope.aliases.iter().find(|(own, _)| own == part).map_or(part, |(_, level)| level);
            let own = values.clone().find(|(variable, _)| *variable == part).map(|(_, value)| *value);
            own.or_else(|| instance.value_of(self.params.get(part)?)).map(Expr::Const)
        };
        expr.rewrite(value).ok()
    }
}

/// Whether two runs of a scope see the same memory there. What is allocated inside is each run's own.
fn is_shared(body: &Body, scope: &Scope, origin: Origin) -> bool {
    let Origin::Value(value) = origin else { return true };
    let allocates = |op| match body.kind(op) {
        Kind::Launch => op != scope.op,
        kind => kind == Kind::Allocate || body.read(op).name() == "gpu.alloc",
    };
    match sharing(body, value) {
        Sharing::Thread if scope.is_threads => false,
        Sharing::Block if scope.is_threads => true,
        _ => !(is_defined_in(body, value, scope.op) && body.owner(value).is_some_and(allocates)),
    }
}

pub(super) fn repeats_elements(analysis: &mut Analysis, buffer: ValueId) -> bool {
    analysis.shape(buffer).is_some_and(|shape| may_overlap(&shape, |text| analysis.literal_of(text)))
}

/// Whether a buffer that the scope defines is the same memory in each of its runs, as a global is.
fn is_same_in_each_run(analysis: &mut Analysis, scope: &Scope, buffer: ValueId) -> bool {
    let body = analysis.body;
    match (own_origin(body, buffer), body.defining_op(buffer)) {
        (Some(Origin::Value(_)), Some(op)) if body.kind(op) != Kind::Allocate => {
            let inputs = variables(&analysis.exprs_of(&body.operands(op)));
            !body.read(op).name().ends_with("call")
                && inputs.iter().all(|own| !may_change(analysis, own, scope.op, scope.is_threads))
        }
        (origin, _) => origin.is_some(),
    }
}

/// Why a statement may cover more than the op really touches.
fn inexactness(
    analysis: &mut Analysis,
    scope: &Scope,
    touch: &Touch,
    numbering: &Numbering,
) -> Option<String> {
    let body = analysis.body;
    if touch.element.is_none() {
        return Some(format!("which elements `{}` touches is not known", body.read(touch.op).name()));
    }
    if !touch.is_exact {
        let why = if touch.is_tensor {
            "a part of the output is taken that may not be read"
        } else {
            "a mask is not read"
        };
        return Some(why.into());
    }
    if let Some(variable) = numbering.symbols.first() {
        return Some(why_not_known(analysis, variable));
    }
    for op in body.ancestors(touch.op).take_while(|&op| op != scope.op) {
        let region = body.parent_region(op)?;
        let (owner, frame) = (body.region(region).op, analysis.frame(region));
        let is_computed = |own: &Expr| freedom(analysis, own) == Freedom::Computed;
        // The bounds of the scope's own loops may be any values: both runs see the same.
        let is_read = frame.is_exact || owner == scope.op && !frame.loops.is_empty();
        // The iterations of an `scf.forall` in a kernel are spread over its threads.
        if !is_read
            || body.op(op).block.is_some_and(|block| !body.is_entry(block))
            || scope.is_threads && body.kind(owner) == Kind::Forall
            || variables(exprs_of(&frame.constraints)).iter().any(is_computed)
        {
            return Some("it runs under a condition, or in a region, that is not read".into());
        }
    }
    None
}
