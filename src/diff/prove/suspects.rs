//! After a failed proof about large static shapes: which elements to evaluate in search of a real difference.

use itertools::Itertools;

use super::dataflow::Dataflow;
use super::element::{Evaluation, MOST_INSTANCES};
use super::matching::Claim;
use super::nest::{Node, Variable};
use crate::diff::history::History;
use crate::diff::inputs::Inputs;
use crate::diff::outcome::{AFTER, BEFORE, Symptom};
use crate::diff::pair::ProgramPair;
use crate::diff::run::wrong_element;
use crate::solve::{Answer, Fact, Linear, Unknown, VARIABLES, Workspace};

const MOST_ELEMENTS_TRIED: usize = 24;

pub(super) struct ElementSearch<'s, 'w> {
    pub(super) pair: &'s ProgramPair<'s>,
    pub(super) space: &'s mut Workspace<'w>,
    pub(super) flows: &'s mut [Dataflow; 2],
    /// Inputs that differ only in their data.
    pub(super) samples: &'s [Inputs],
}

impl ElementSearch<'_, '_> {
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

    pub(super) fn wrong_element(
        &mut self,
        claims: &[Claim],
        failure: &[i128],
    ) -> Answer<Option<(Inputs, Symptom)>> {
        let nodes = self.flows.each_ref().map(|flow| flow.nest.nodes.clone());
        let mut instances_left = MOST_INSTANCES;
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
                    return Ok(Some((inputs.clone(), Symptom::Element(wrong))));
                }
            }
        }
        Ok(None)
    }
}
