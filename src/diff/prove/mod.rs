//! Proofs for dynamic and large shapes, whose work does not grow with the sizes.
//!
//! 1. `extract` writes each side's indices, bounds and conditions as formulas of its loops and the params.
//! 2. `hazards` finds the params at which BEFORE is undefined, and shows that AFTER is defined at all others.
//! 3. `dataflow` says which write each read sees.
//! 4. `matching` shows that the outputs are then computed by the same formulas.
//!
//! A failed proof shows no difference. It suggests sizes to run at, or, where the sizes are static and too large to
//! run, elements to evaluate (`element`).

mod cases;
mod dataflow;
mod element;
mod extract;
mod hazards;
mod matching;
mod nest;
mod params;
mod reroll;

use itertools::Itertools;

use self::dataflow::Dataflow;
use self::element::Evaluation;
use self::extract::extract;
use self::hazards::Offence;
use self::matching::{Matching, NoMatch};
use self::nest::{HazardKind, Node, NodeId, ROOT, Variable};
pub(super) use self::params::Parameter;
use self::params::Params;
use super::history::History;
use super::inputs::Inputs;
use super::outcome::{AFTER, BEFORE, Fault, Obstacle, Symptom};
use super::pair::ProgramPair;
use super::program::Origin;
use super::run::wrong_element;
use crate::solve::{
    Answer, Cancel, Conjunction, Fact, Linear, Relation, Solver, Unknown, VARIABLES, Workspace,
};
use crate::text::Span;

/// About two seconds.
const PROOF_STEPS: u64 = 120_000_000;
const MOST_ELEMENTS_TRIED: usize = 24;

pub(super) enum Proof {
    /// AFTER is right at all params at which BEFORE is defined. `is_defined` says that there are such params, all
    /// positive, and that BEFORE reads nothing uninitialized there.
    Holds {
        is_defined: bool,
    },
    /// With values of the params at which a run may show why.
    Fails(Obstacle, Vec<(Parameter, i128)>),
    /// For static sizes only, as is the next.
    Differs(Inputs, Symptom),
    Undefined(Fault),
}

/// A set of elements of an output, the reads of it at the end of each side, and whether it may be left uninitialized.
type Claim = (Conjunction, [NodeId; 2], bool);

struct Attempt<'a, 'w> {
    pair: &'a ProgramPair<'a>,
    space: &'a mut Workspace<'w>,
    params: Params,
    flows: [Dataflow; 2],
    /// Inputs that differ only in their data, if the sizes are static.
    samples: &'a [Inputs],
}

/// `samples` is used where the program has no params.
pub(super) fn prove(pair: &ProgramPair, samples: &[Inputs], cancel: &Cancel) -> Proof {
    let proof =
        Solver::default().with_budget(PROOF_STEPS).cancelled_by(cancel.clone()).with_workspace(|space| {
            let mut params = Params::new(pair.sides[BEFORE], space)?;
            let before = extract(pair, BEFORE, space, &mut params, &[])?;
            let excluded =
                if params.all.is_empty() { Vec::new() } else { hazards::undefined_params(&before, space)? };
            let flows = [before, extract(pair, AFTER, space, &mut params, &excluded)?].map(Dataflow::new);
            Ok(Attempt { pair, space, params, flows, samples }.prove(&excluded)?)
        });
    proof.unwrap_or_else(|obstacle| Proof::Fails(obstacle, Vec::new()))
}

/// For static sizes: an access of BEFORE that surely leaves its buffer, or races.
pub(super) fn sure_fault(pair: &ProgramPair, cancel: &Cancel) -> Option<Fault> {
    Solver::default().cancelled_by(cancel.clone()).with_workspace(|space| {
        let mut params = Params::new(pair.sides[BEFORE], space).ok()?;
        let nest = extract(pair, BEFORE, space, &mut params, &[]).ok()?;
        let offence = hazards::offence(&nest, space, &[], |hazard| hazard.is_certain).ok()?;
        let offence = offence.or_else(|| hazards::race(&nest, pair.sides[BEFORE], space, &[]).ok()?)?;
        offence.doubt.is_none().then_some(offence.fault)
    })
}

impl Attempt<'_, '_> {
    fn is_static(&self) -> bool {
        self.params.all.is_empty()
    }

    fn fails(&self, obstacle: Obstacle, point: &[i128]) -> Proof {
        Proof::Fails(obstacle, self.params.all.iter().cloned().zip(point.iter().copied()).collect())
    }

    fn offended(&self, side: usize, Offence { point, fault, doubt }: Offence) -> Proof {
        match (doubt, self.samples.first().filter(|_| self.is_static())) {
            (None, Some(_)) if side == BEFORE => Proof::Undefined(fault),
            (None, Some(inputs)) => Proof::Differs(inputs.clone(), Symptom::Fault(fault)),
            _ => self.fails(
                Obstacle::at(
                    side,
                    fault.site,
                    doubt.unwrap_or("at some sizes, an access may race or leave its buffer"),
                ),
                &point,
            ),
        }
    }

    fn prove(&mut self, excluded: &[Conjunction]) -> Answer<Proof> {
        let is_static = self.is_static();
        for side in [BEFORE, AFTER] {
            let (nest, must_be_defined) = (&self.flows[side].nest, side == AFTER || is_static);
            let matters =
                |hazard: &nest::Hazard| must_be_defined || matches!(hazard.kind, HazardKind::Unmodelled(_));
            let mut offence = hazards::offence(nest, self.space, excluded, matters)?;
            if offence.is_none() && must_be_defined {
                offence = hazards::race(nest, self.pair.sides[side], self.space, excluded)?;
            }
            if let Some(offence) = offence {
                return Ok(self.offended(side, offence));
            }
        }
        let claims = match self.claims(excluded)? {
            Ok(claims) => claims,
            Err(failed) => return Ok(failed),
        };
        let params = self.params.all.len();
        let mut matched =
            Matching::new(self.pair, &mut self.flows, self.space, params, (excluded, false)).prove(&claims);
        if matches!(matched, Err(NoMatch::Parted { .. })) && !excluded.is_empty() {
            matched = Matching::new(self.pair, &mut self.flows, self.space, params, (excluded, true))
                .prove(&claims);
        }
        let (obstacle, point) = match matched {
            Ok(uses_poison) => {
                return Ok(Proof::Holds { is_defined: !uses_poison && self.is_ever_defined(excluded)? });
            }
            Err(NoMatch::Unknown(why)) => (why.into(), vec![0; VARIABLES]),
            Err(NoMatch::Parted { point, sites }) => {
                let what =
                    "no proof was found that the two sides compute with the same values in the same order";
                (Obstacle { place: sites[AFTER].map(|site| (AFTER, site)), what: what.into() }, point)
            }
        };
        let found = if is_static { self.wrong_element(&claims, &point).ok().flatten() } else { None };
        Ok(found.unwrap_or_else(|| self.fails(obstacle, &point)))
    }

    fn is_ever_defined(&mut self, excluded: &[Conjunction]) -> Answer<bool> {
        let positive = (0..self.params.all.len()).map(|at| Fact::at_least(&Variable::Param(at).linear()?, 1));
        let Some(positive) =
            self.space.and(&Conjunction::default(), positive.collect::<Answer<Vec<_>>>()?)?
        else {
            return Ok(false);
        };
        let nest = &self.flows[BEFORE].nest;
        Ok(self.space.point_outside(&positive, excluded)?.is_some()
            && hazards::race(nest, self.pair.sides[BEFORE], self.space, excluded)?.is_none())
    }

    fn claims(&mut self, excluded: &[Conjunction]) -> Answer<Result<Vec<Claim>, Proof>> {
        let mut claims = Vec::new();
        for &buffers in &self.pair.outputs {
            let [Some(sizes), Some(others)] =
                [BEFORE, AFTER].map(|side| self.flows[side].nest.sizes[buffers[side]].clone())
            else {
                return Ok(Err(self.fails(Obstacle::new("a result is returned under a condition"), &[])));
            };
            let at =
                (0..sizes.len()).map(|dim| Variable::Element(dim).linear()).collect::<Answer<Vec<_>>>()?;
            let mut facts = Vec::new();
            for ((index, size), other) in at.iter().zip(&sizes).zip(&others) {
                for apart in self
                    .space
                    .where_not(&Conjunction::default(), &Fact(size.minus(other)?, Relation::Zero))?
                {
                    if let Some(point) = self.space.point_outside(&apart, excluded)? {
                        return Ok(Err(self.fails(Obstacle::new("a result may have another shape"), &point)));
                    }
                }
                facts.extend([Fact::at_least(index, 0)?, Fact::at_most(&index.minus(size)?, -1)?]);
            }
            let Some(set) = self.space.and(&Conjunction::default(), facts)? else { continue };
            let nodes = [BEFORE, AFTER].map(|side| {
                let nest = &mut self.flows[side].nest;
                let position = nest.scopes[ROOT].items.len();
                nest.nodes.push(Node::Read {
                    buffer: buffers[side],
                    at: at.clone(),
                    scope: ROOT,
                    position,
                    site: Span::default(),
                });
                nest.nodes.len() - 1
            });
            claims.push((
                set,
                nodes,
                self.pair.sides[BEFORE].buffers[buffers[BEFORE]].origin == Origin::Local,
            ));
        }
        Ok(Ok(claims))
    }

    /// Elements worth a look: one of each part of the output that has its own last write, and those that the failed
    /// proof's iteration names.
    fn suspects(&mut self, (set, nodes, _): &Claim, rank: usize, failure: &[i128]) -> Answer<Vec<Vec<i128>>> {
        let first = Variable::Element(0).id()?;
        let [ours, theirs] = [
            self.flows[BEFORE].sources(self.space, nodes[BEFORE])?,
            self.flows[AFTER].sources(self.space, nodes[AFTER])?,
        ];
        let mut points = Vec::new();
        for (a, b) in
            ours.iter().cartesian_product(theirs.iter()).filter(|(a, b)| a.write.or(b.write).is_some())
        {
            let Some(part) = self.space.meet(&a.set, &b.set)? else { continue };
            let Some(part) = self.space.meet(set, &part)? else { continue };
            let Some(point) = self.space.point(&part)? else { continue };
            // On the diagonal a transposed index makes no difference, and at 0 a wrong stride makes none.
            let inner = (0..rank)
                .map(|dim| Fact::at_least(&Linear::atom(first + dim), point[first + dim] + 1 + dim as i128));
            let inner = self.space.and(&part, inner.collect::<Answer<Vec<_>>>()?)?;
            points.push(point);
            points.extend(inner.map(|inner| self.space.point(&inner)).transpose()?.flatten());
        }
        let named =
            failure.iter().copied().filter(|index| *index != 0).chain([0]).unique().take(4).collect_vec();
        for at in std::iter::repeat_n(named, rank.min(3)).multi_cartesian_product() {
            let mut point = vec![0; VARIABLES];
            point[first..first + at.len()].copy_from_slice(&at);
            points.extend((!points.is_empty() && self.space.holds(set, &point)?).then_some(point));
        }
        Ok(points.into_iter().unique().take(MOST_ELEMENTS_TRIED).collect())
    }

    fn wrong_element(&mut self, claims: &[Claim], failure: &[i128]) -> Answer<Option<Proof>> {
        let nodes = self.flows.each_ref().map(|flow| flow.nest.nodes.clone());
        let mut instances_left = element::MOST_INSTANCES;
        for (inputs, claim) in self.samples.iter().cartesian_product(claims) {
            let buffers = [BEFORE, AFTER].map(|side| match self.flows[side].nest.nodes[claim.1[side]] {
                Node::Read { buffer, .. } => buffer,
                _ => 0,
            });
            let buffer = &self.pair.sides[BEFORE].buffers[buffers[BEFORE]];
            for point in self.suspects(claim, buffer.rank, failure)? {
                let mut evaluate = |side: usize| {
                    let (flow, program, point) =
                        (&mut self.flows[side], self.pair.sides[side], point.clone());
                    let (history, known) = (History::default(), Default::default());
                    let mut evaluation = Evaluation {
                        nodes: &nodes[side],
                        instances_left: &mut instances_left,
                        flow,
                        space: self.space,
                        program,
                        inputs,
                        point,
                        history,
                        known,
                    };
                    Answer::Ok((evaluation.value(claim.1[side])?, evaluation.history))
                };
                let ((old, old_history), (new, new_history)) = (evaluate(BEFORE)?, evaluate(AFTER)?);
                if old.0.differs_from(new.0, buffer.element) || (!old.0.is_poison() && new.0.is_poison()) {
                    let at = point[Variable::Element(0).id()?..][..buffer.rank]
                        .iter()
                        .map(|index| i64::try_from(*index));
                    let at = at.try_collect().map_err(|_| Unknown::TooLarge)?;
                    let wrong = wrong_element(
                        self.pair,
                        buffers,
                        at,
                        [old, new],
                        [Some(&old_history), Some(&new_history)],
                    );
                    return Ok(Some(Proof::Differs(inputs.clone(), Symptom::Element(wrong))));
                }
            }
        }
        Ok(None)
    }
}
