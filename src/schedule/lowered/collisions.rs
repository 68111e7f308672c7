//! Two iterations of one stage that meet at an element and leave a wrong value there.
//!
//! The stage becomes a statement of [`crate::accesses`], whose time is the loops around its store. The two iterations
//! differ only in the *free* loops, which stem from the variables under suspicion. All other loops fix a *row*.
//!
//! Take `f(x) += 1` over 6 values, with `split(x, xo, xi, 4, ShiftInwardsAndBlend)` and then `split(xo, a, b, 3, RoundUp)`.
//! The tile `xo = 1` is shifted back to `2..6`, and its blend masks 2 and 3, which `xo = 0` has done. Rounding up adds
//! `xo = 2`, which is shifted to `2..6` too. So `b = 1, xi = 2` and `b = 2, xi = 2` both add 1 to `f(4)`.

use itertools::Itertools;

use super::conditions::{Solution, all_of, any_of};
use super::variant::{Store, Variant};
use crate::accesses::{Access, Dependence, Effect, Pairs, Side, Statement, Witness, is_before};
use crate::affine::{Constraint, Expr, Point, Set, Space};
use crate::schedule::definition::Definition;
use crate::schedule::index::{Index, VarId, VarKind};
use crate::schedule::nest::{InstanceId, LoopId};
use crate::schedule::{Buffer, LoopKind};
use crate::solve::{Answer, Solver, Unknown};

/// How many harmful stores are tried that a later store turns out to mend, and how many later stores for each.
const MAX_TRIES: usize = 32;

/// The iterations of one stage. Each search gives the message of a fault, or `None` if it proves that there is none.
pub(super) struct Iterations<'a> {
    variant: &'a Variant,
    solver: &'a Solver,
    instance: InstanceId,
    definition: &'a Definition,
    store: Store,
    /// The elements of its own func that the stage reads, apart from the one that it stores to.
    own_reads: Vec<Vec<Index>>,
    /// The statement's dims and its levels of time: the loops around the store, outermost first.
    loops: Vec<LoopId>,
    /// The statement's symbols: the loaded values in its indices.
    data: Vec<VarId>,
    /// The levels of the free loops.
    free: Vec<usize>,
    /// The conditions under which an iteration reaches its store, at an element that the outputs need.
    runs: Vec<Index>,
}

impl<'a> Iterations<'a> {
    /// `roots` has one bit for each of the stage's variables whose loops are free.
    pub(super) fn new(variant: &'a Variant, instance: InstanceId, roots: u64, solver: &'a Solver) -> Self {
        let own = &variant.nest.instances[instance];
        let (plan, definition) = (variant.schedule.loops(own.stage), variant.pipeline.definition(own.stage));
        let (store, func) = (variant.store_with_data(instance), Buffer::Func(own.stage.func));
        let reads = definition.reads_of(func).map(|read| &read.index).unique();
        let own_reads = reads
            .filter(|read| **read != definition.site)
            .map(|read| read.iter().map(|index| variant.at_loops(&store, index)).collect_vec())
            .collect_vec();
        let domain = variant.iterations(instance).and(store.store_conditions.iter().map(|(own, _)| own));
        let mut runs = domain.constraints().filter(Index::is_known).collect_vec();
        for (dimension, range) in variant.needed(func, own.stage.stage).iter().flatten().enumerate() {
            if range.is_known() && (definition.is_pure_in(dimension) || own_reads.is_empty()) {
                runs.extend([&store.site[dimension] - &range.min, &range.max - &store.site[dimension]]);
            }
        }
        let loops = domain.loops.iter().rev().map(|(id, _)| *id).collect_vec();
        let slots = (loops.len() - own.loops.len()..).zip(plan.slots.iter().rev());
        let free =
            slots.filter(|(_, slot)| plan.vars[slot.var].roots & roots != 0).map(|(at, _)| at).collect();
        let vars = own_reads.iter().flatten().chain(&store.site).flat_map(Index::vars);
        let data = vars.filter(|var| VarKind::of(*var).is_data()).sorted().dedup().collect();
        Iterations { variant, solver, instance, definition, store, own_reads, loops, data, free, runs }
    }

    fn expr(&self, index: &Index) -> Answer<Expr> {
        let symbol = |var| self.data.iter().position(|own| *own == var).map(Expr::symbol);
        let dim = |var| self.loops.iter().position(|own| *own == var).map(Expr::dim);
        index.to_expr(&|var| dim(var).or_else(|| symbol(var))).ok_or(Unknown::NoClosedForm)
    }

    fn exprs(&self, indices: &[Index]) -> Answer<Vec<Expr>> {
        indices.iter().map(|index| self.expr(index)).collect()
    }

    fn condition(&self, condition: &Index) -> Answer<[Constraint; 1]> {
        Ok([Constraint::non_negative(self.expr(condition)?)])
    }

    /// The stage as a statement whose one access is a write to `element`.
    fn writing(&self, element: &[Index]) -> Answer<Statement> {
        let runs = self.exprs(&self.runs)?.into_iter().map(Constraint::non_negative);
        Ok(Statement {
            domain: Set::universe(Space::new(self.loops.len(), self.data.len())?).and(runs)?,
            time: (0..self.loops.len()).map(Expr::dim).collect(),
            accesses: vec![self.access(Effect::Write, element)],
        })
    }

    /// An element that no affine expression describes could be any element.
    fn access(&self, effect: Effect, element: &[Index]) -> Access {
        let element = self.exprs(element);
        Access { buffer: 0, effect, is_exact: element.is_ok(), element: element.unwrap_or_default() }
    }

    /// The pairs in one row whose first meets one condition, and whose second the other.
    fn in_row<'s>(&self, statement: &'s Statement, [first, second]: [&Index; 2]) -> Answer<Pairs<'s>> {
        let row = (0..self.loops.len()).filter(|level| !self.free.contains(level)).collect_vec();
        let pairs = Pairs::new(statement, statement, &row)?;
        pairs
            .where_instance(Side::First, &self.condition(first)?)?
            .where_instance(Side::Second, &self.condition(second)?)
    }

    /// As `in_row`, where `earlier` runs before the other side.
    fn ordered<'s>(
        &self,
        statement: &'s Statement,
        earlier: Side,
        conditions: [&Index; 2],
    ) -> Answer<Pairs<'s>> {
        let pairs = self.in_row(statement, conditions)?;
        pairs.where_pair([pairs.runs_earlier(earlier, &self.free)?])
    }

    /// The condition that the two are not lanes of one vector.
    fn in_other_vectors(&self, pairs: &Pairs) -> Answer<Constraint> {
        let is_scalar =
            |level: &usize| self.variant.nest.loops[self.loops[*level]].kind != LoopKind::Vectorized;
        pairs.differ_at(&self.free.iter().copied().filter(is_scalar).collect_vec())
    }

    fn find(&self, pairs: &Pairs) -> Answer<Option<Witness>> {
        match pairs.dependence(self.solver)? {
            Dependence::Absent => Ok(None),
            Dependence::Found(witness) => Ok(Some(witness)),
            Dependence::Possible => Err(Unknown::NoClosedForm),
        }
    }

    /// The condition that no blend masks the iteration.
    fn is_unmasked(&self) -> Index {
        all_of(self.store.blends.iter().map(|(mask, _)| mask.clone()))
    }

    /// The condition that the iteration stores what it has made from a load that `PredicateLoads` skipped.
    fn is_junk(&self) -> Index {
        let spoils = |(condition, position): &(Index, usize)| {
            let blends = self.store.blends.iter().filter(|(_, blend)| blend < position);
            let loads_old = any_of(blends.map(|(mask, _)| mask.not()));
            let loads_new =
                if self.definition.reads.is_empty() { Index::from(-1) } else { self.is_unmasked() };
            condition.not().min(loads_old.max(loads_new))
        };
        any_of(self.store.load_conditions.iter().map(spoils))
    }

    /// Looks for a good value that junk overwrites.
    pub(super) fn junk(&self) -> Answer<Option<String>> {
        let (statement, junk) = (self.writing(&self.store.site)?, self.is_junk());
        let good = self.is_unmasked().min(junk.not());
        let harms = self.ordered(&statement, Side::First, [&good, &junk])?;
        let witness = if self.definition.combination.overwrites() {
            self.unmended(&harms, &self.ordered(&statement, Side::Second, [&good, &Index::default()])?)?
        } else {
            self.find(&harms)?
        };
        Ok(witness.map(|witness| {
            let [element, first, second, sizes] = self.texts(&witness);
            format!(
                "{element} is computed at {first}, then overwritten with junk at {second}, where `PredicateLoads` skips the loads but not the store{sizes}"
            )
        }))
    }

    /// Looks for two iterations with the same values of the stage's variables.
    pub(super) fn twice(&self) -> Answer<Option<String>> {
        let statement = self.writing(&self.store.variables)?;
        let pairs = self.ordered(&statement, Side::First, [&self.is_unmasked(); 2])?;
        // Without a vector among the free loops, their order already says so, and saying it twice doubles the search.
        let has_lanes = self
            .free
            .iter()
            .any(|level| self.variant.nest.loops[self.loops[*level]].kind == LoopKind::Vectorized);
        let pairs = if has_lanes { pairs.where_pair([self.in_other_vectors(&pairs)?])? } else { pairs };
        Ok(self.find(&pairs)?.map(|witness| {
            let [element, first, second, sizes] = self.texts(&witness);
            format!(
                "{element} is updated twice, at {first} and again at {second}: rounding up runs the shifted last tile again{sizes}"
            )
        }))
    }

    /// Looks for a masked lane that stores the old value over the new one of another lane.
    pub(super) fn masked_lane(&self) -> Answer<Option<String>> {
        let (statement, unmasked) = (self.writing(&self.store.site)?, self.is_unmasked());
        let harms = self.ordered(&statement, Side::First, [&unmasked, &unmasked.not()])?;
        let harms = harms.where_pair([self.in_other_vectors(&harms)?.negated()?])?;
        let mends = self.in_row(&statement, [&unmasked, &Index::default()])?;
        let is_safe = self.in_other_vectors(&mends)?.or(&mends.runs_earlier(Side::Second, &self.free)?)?;
        Ok(self.unmended(&harms, &mends.where_pair([is_safe])?)?.map(|witness| {
            let [element, first, second, sizes] = self.texts(&witness);
            format!(
                "{element} loses its value: the lane at {first} computes it, and the masked lane at {second} of the same vector stores the old value back{sizes}"
            )
        }))
    }

    /// Looks for two dependent iterations that the schedule runs in another order than the definition does.
    pub(super) fn swapped(&self) -> Answer<Option<String>> {
        let (definition, mut statement) = (self.definition, self.writing(&self.store.site)?);
        statement.accesses.extend(self.own_reads.iter().map(|read| self.access(Effect::Read, read)));
        // Under a `where` that reads the func, only the values could tell which iterations run.
        statement.accesses.iter_mut().for_each(|access| access.is_exact &= !definition.guards_itself);
        let defined_time =
            definition.reductions().rev().map(|var| self.store.variables[var].clone()).collect_vec();
        let (time, any) = (self.exprs(&defined_time)?, Index::default());
        let pairs = self.ordered(&statement, Side::First, [&self.is_unmasked(); 2])?;
        let swaps = pairs
            .where_pair([is_before(&pairs.of(Side::Second, &time)?, &pairs.of(Side::First, &time)?)?])?;
        let witness = if definition.combination.overwrites() && !definition.guards_itself {
            self.unmended(&swaps, &self.ordered(&statement, Side::Second, [&any; 2])?)?
        } else {
            self.find(&swaps)?
        };
        let Some(Witness { instances, accesses, .. }) = witness else { return Ok(None) };
        let instances = instances.map(|instance| self.assignment(instance));
        let [early, late] = instances.each_ref().map(|instance| {
            let names = definition.reductions().rev().map(|var| &definition.variables[var].name);
            let values = names.zip(instance.at(&defined_time));
            values.map(|(name, value)| format!("{name} = {}", value.size_text())).join(", ")
        });
        // What changes is the element that the reading side stores to.
        let reader = &instances[usize::from(statement.accesses[accesses[1]].effect == Effect::Read)];
        Ok(Some(format!(
            "{} changes: `{early}` now runs before `{late}`, and the update depends on their order{}",
            self.stored_element(reader),
            reader.sizes_text()
        )))
    }

    /// A pair of `harms` whose harm lasts to the end of the stage.
    ///
    /// In `harms`, the second store spoils what the first has left. In `mends`, the first puts right what the second spoils.
    fn unmended(&self, harms: &Pairs, mends: &Pairs) -> Answer<Option<Witness>> {
        let mut untried = harms.clone();
        for _ in 0..MAX_TRIES {
            let Some(witness) = self.find(&untried)? else { return Ok(None) };
            let harm = &witness.instances[1];
            if !self.is_mended(harms, mends.pinned(Side::Second, harm)?)? {
                return Ok(Some(witness));
            }
            // Only a later store at this element can still do harm, and a store that is mended is mended in every row.
            let moves = |index: &Index| self.free.iter().any(|level| index.mentions(self.loops[*level]));
            let site = untried.of(Side::First, &self.exprs(&self.store.site)?)?;
            let same = self
                .store
                .site
                .iter()
                .positions(moves)
                .map(|at| Constraint::equal(&site[at], &witness.element[at]));
            let is_elsewhere = Constraint::all(&same.try_collect::<_, Vec<_>, _>()?)?.negated()?;
            let harm_time = self.free.iter().map(|level| Expr::Const(harm.dims[*level])).collect_vec();
            let is_later = is_before(&harm_time, &untried.time(Side::Second, &self.free)?)?;
            untried = untried.where_pair([is_elsewhere.or(&is_later)?])?;
        }
        Err(Unknown::Budget)
    }

    /// Whether the first store of some pair of `mends` is not spoilt in its turn.
    fn is_mended(&self, harms: &Pairs, mut mends: Pairs) -> Answer<bool> {
        for _ in 0..MAX_TRIES {
            let Some(Witness { instances: [mend, _], .. }) = self.find(&mends)? else { return Ok(false) };
            let mend = Point { symbols: Vec::new(), ..mend };
            if self.find(&harms.pinned(Side::First, &mend)?)?.is_none() {
                return Ok(true);
            }
            let same = self.free.iter().map(|level| Constraint::equal(&Expr::dim(*level), mend.dims[*level]));
            let is_another = Constraint::all(&same.try_collect::<_, Vec<_>, _>()?)?.negated()?;
            mends = mends.where_instance(Side::First, &[is_another])?;
        }
        Err(Unknown::Budget)
    }

    fn assignment(&self, Point { dims, symbols, params }: Point) -> Solution {
        let vars = self.loops.iter().chain(&self.data).copied();
        Solution { vars: vars.zip(dims.into_iter().chain(symbols)).collect(), params }
    }

    fn stored_element(&self, iteration: &Solution) -> String {
        let func = Buffer::Func(self.variant.nest.instances[self.instance].stage.func);
        self.variant.element_text(func, &iteration.at(&self.store.site))
    }

    /// For a message: the element, the two iterations, and the remark on sizes.
    fn texts(&self, witness: &Witness) -> [String; 4] {
        let [first, second] = witness.instances.clone().map(|instance| self.assignment(instance));
        let loops =
            |own: &Solution| self.variant.iteration_text(self.instance, &|id| own.var(id).to_string());
        [self.stored_element(&first), loops(&first), loops(&second), first.sizes_text()]
    }
}
