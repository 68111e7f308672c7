//! Proofs for dynamic and large shapes, whose work does not grow with the sizes.
//!
//! 1. `extract` writes each side's indices, bounds and conditions as formulas of its loops and the params.
//! 2. `undefined` finds the params at which BEFORE is undefined, and shows that AFTER is defined at all others.
//! 3. `dataflow` says which write each read sees.
//! 4. `matching` shows that the outputs are then computed by the same formulas, if need be after `sums` has
//!    taken the order out of them.
//!
//! A failed proof shows no difference. It suggests sizes to run at, or, where the sizes are static and too large to
//! run, elements to evaluate (`suspects`, `element`).

mod cases;
mod dataflow;
mod element;
mod extract;
mod loops;
mod matching;
mod nest;
mod params;
mod reroll;
mod roll_up;
mod sums;
mod suspects;
mod undefined;

use self::dataflow::Dataflow;
use self::extract::extract;
use self::matching::{Claim, Matching, NoMatch};
use self::nest::{HazardKind, Node, NodeId, ROOT, Variable};
pub(super) use self::params::Parameter;
use self::params::Params;
use self::suspects::ElementSearch;
use self::undefined::Offence;
use super::inputs::Inputs;
use super::outcome::{AFTER, BEFORE, Fault, Obstacle, Symptom};
use super::pair::ProgramPair;
use super::program::{BufferId, Origin};
use crate::solve::{Answer, Cancel, Conjunction, Fact, Relation, Solver, VARIABLES, Workspace};
use crate::text::Span;

/// About two seconds.
const PROOF_STEPS: u64 = 120_000_000;

pub(super) enum Proof {
    /// AFTER is right at all params at which BEFORE is defined. `is_defined` says that there are such params, all
    /// positive, and that BEFORE reads nothing uninitialized there.
    Holds {
        is_defined: bool,
        is_rounded_otherwise: bool,
    },
    /// With values of the params at which a run may show why.
    Fails(Obstacle, Vec<(Parameter, i128)>),
    /// For static sizes only, as is the next.
    Differs(Inputs, Symptom),
    Undefined(Fault),
}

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
                if params.all.is_empty() { Vec::new() } else { undefined::undefined_params(&before, space)? };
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
        let offence = undefined::offence(&nest, space, &[], |hazard| hazard.is_certain).ok()?;
        let offence = offence.or_else(|| undefined::race(&nest, pair.sides[BEFORE], space, &[]).ok()?)?;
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
            let mut offence = undefined::offence(nest, self.space, excluded, matters)?;
            if offence.is_none() && must_be_defined {
                offence = undefined::race(nest, self.pair.sides[side], self.space, excluded)?;
            }
            if let Some(offence) = offence {
                return Ok(self.offended(side, offence));
            }
        }
        let claims = match self.claims(excluded)? {
            Ok(claims) => claims,
            Err(failed) => return Ok(failed),
        };
        let (obstacle, point) = match self.matched(&claims, excluded) {
            Ok(uses_poison) => return self.holds(excluded, uses_poison, false),
            Err(NoMatch::Unknown(why)) => (why.into(), vec![0; VARIABLES]),
            Err(NoMatch::Parted { point, sites }) => {
                let what =
                    "no proof was found that the two sides compute with the same values in the same order";
                (Obstacle { place: sites[AFTER].map(|site| (AFTER, site)), what: what.into() }, point)
            }
        };
        if let Ok(Some(proof)) = self.prove_in_any_order(excluded) {
            return Ok(proof);
        }
        let mut search = ElementSearch {
            pair: self.pair,
            space: self.space,
            flows: &mut self.flows,
            samples: self.samples,
        };
        Ok(match is_static.then(|| search.wrong_element(&claims, &point)) {
            Some(Ok(Some((inputs, symptom)))) => Proof::Differs(inputs, symptom),
            _ => self.fails(obstacle, &point),
        })
    }

    fn matched(&mut self, claims: &[Claim], excluded: &[Conjunction]) -> Result<bool, NoMatch> {
        let mut attempt = |is_thorough| {
            Matching::new(&mut self.flows, self.space, self.params.all.len(), (excluded, is_thorough))
                .prove(claims)
        };
        match attempt(false) {
            Err(NoMatch::Parted { .. }) if !excluded.is_empty() => attempt(true),
            matched => matched,
        }
    }

    fn prove_in_any_order(&mut self, excluded: &[Conjunction]) -> Answer<Option<Proof>> {
        let [mut before, mut after] = self.flows.each_ref().map(|flow| flow.nest.clone());
        let (ours, theirs) =
            (sums::unorder_sums(&mut before, self.space)?, sums::unorder_sums(&mut after, self.space)?);
        if ours.is_empty() || !ours.iter().map(|terms| terms.1).eq(theirs.iter().map(|terms| terms.1)) {
            return Ok(None);
        }
        let ordered = std::mem::replace(&mut self.flows, [before, after].map(Dataflow::new));
        let mut prove = || {
            let Ok(mut claims) = self.claims(excluded)? else { return Ok(None) };
            for (old, new) in ours.iter().zip(&theirs) {
                claims.push((Conjunction::default(), self.last_reads([old.0, new.0], old.1)?, false));
            }
            Answer::Ok(self.matched(&claims, excluded).ok())
        };
        let matched = prove();
        self.flows = ordered;
        matched?
            .map(|uses_poison| self.holds(excluded, uses_poison, ours.iter().any(|terms| terms.2)))
            .transpose()
    }

    fn holds(
        &mut self,
        excluded: &[Conjunction],
        uses_poison: bool,
        is_rounded_otherwise: bool,
    ) -> Answer<Proof> {
        Ok(Proof::Holds { is_defined: !uses_poison && self.is_ever_defined(excluded)?, is_rounded_otherwise })
    }

    /// Reads of any element of a buffer, at the end of each side.
    fn last_reads(&mut self, buffers: [BufferId; 2], rank: usize) -> Answer<[NodeId; 2]> {
        let at = (0..rank).map(|dim| Variable::Element(dim).linear()).collect::<Answer<Vec<_>>>()?;
        Ok([BEFORE, AFTER].map(|side| {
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
        }))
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
            && undefined::race(nest, self.pair.sides[BEFORE], self.space, excluded)?.is_none())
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
            let nodes = self.last_reads(buffers, sizes.len())?;
            claims.push((
                set,
                nodes,
                self.pair.sides[BEFORE].buffers[buffers[BEFORE]].origin == Origin::Local,
            ));
        }
        Ok(Ok(claims))
    }
}
