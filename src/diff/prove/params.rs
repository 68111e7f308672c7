//! The unknown integers that a proof holds for: dynamic sizes, and arguments that steer the program.

use super::nest::Variable;
use crate::diff::program::Program;
use crate::diff::scalar::Scalar;
use crate::solve::{Answer, Interval, Linear, Workspace};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(in crate::diff) enum Parameter {
    Size {
        argument: usize,
        dim: usize,
    },
    /// An element as the function finds it. An integer argument is the one element of a buffer of rank 0.
    Element {
        argument: usize,
        at: Vec<i128>,
    },
}

pub(super) struct Params {
    pub(super) all: Vec<Parameter>,
    /// The sizes of each argument.
    pub(super) shapes: Vec<Vec<Linear>>,
}

impl Params {
    pub(super) fn new(before: &Program, space: &mut Workspace) -> Answer<Params> {
        let mut params = Params { all: Vec::new(), shapes: Vec::new() };
        for (argument, own) in before.arguments.iter().enumerate() {
            let shape = own.sizes.iter().enumerate().map(|(dim, size)| match size {
                Some(size) => Ok(Linear::constant((*size).into())),
                None => params.variable(space, Parameter::Size { argument, dim }, Interval::at_least(0)),
            });
            let shape = shape.collect::<Answer<_>>()?;
            params.shapes.push(shape);
        }
        Ok(params)
    }

    pub(super) fn of_element(
        &mut self,
        space: &mut Workspace,
        argument: usize,
        at: Vec<i128>,
        element: Scalar,
    ) -> Answer<Linear> {
        let half = 1 << (element.bits() - 1);
        let range = if element.bits() < 32 { Interval::between(-half, half - 1) } else { Interval::ALL };
        self.variable(space, Parameter::Element { argument, at }, range)
    }

    fn variable(&mut self, space: &mut Workspace, parameter: Parameter, range: Interval) -> Answer<Linear> {
        let at = self.all.iter().position(|known| *known == parameter).unwrap_or(self.all.len());
        let id = Variable::Param(at).id()?;
        if at == self.all.len() {
            self.all.push(parameter);
            space.restrict(id, range);
        }
        Ok(Linear::atom(id))
    }
}
