//! Memrefs, tensors and vectors, each as a formula that leads from its indices to an element of a buffer.

use std::sync::Arc;

use super::builder::{Builder, Lowered, MALFORMED, Nesting, TRUE, Typed};
use crate::affine::Expr;
use crate::diff::{Action, BufferId, Operand, Origin, Purpose, Requirement, Scalar};
use crate::syntax::mlir_file::Container;

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Elements {
    Buffer(BufferId),
    /// All are this number.
    Splat(Operand),
    /// True where each index is below its limit, as in a mask.
    Below(Vec<Expr>),
    /// Each is its one index, as in `vector.step`.
    Index,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Array {
    pub(super) container: Container,
    pub(super) element: Scalar,
    pub(super) sizes: Vec<Expr>,
    pub(super) elements: Elements,
    /// The indices into `elements`, in which dim `k` is the array's own index `k`.
    pub(super) path: Vec<Expr>,
    /// Whether it is all of its buffer. A tensor that is whole is the buffer's only name, so its last user may write it.
    pub(super) is_whole: bool,
    /// The name of a view whose accesses have to stay within its own sizes.
    pub(super) checked_as: Option<Arc<str>>,
}

/// What an SSA value stands for.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Held {
    Number(Typed),
    Array(Array),
}

pub(super) fn own_indices(rank: usize) -> Vec<Expr> {
    (0..rank).map(Expr::dim).collect()
}

impl Array {
    pub(super) fn new(container: Container, element: Scalar, sizes: Vec<Expr>, elements: Elements) -> Array {
        let is_whole = matches!(elements, Elements::Buffer(_));
        Array {
            container,
            element,
            path: own_indices(sizes.len()),
            sizes,
            elements,
            is_whole,
            checked_as: None,
        }
    }

    pub(super) fn rank(&self) -> usize {
        self.sizes.len()
    }

    pub(super) fn buffer(&self) -> Option<BufferId> {
        if let Elements::Buffer(buffer) = self.elements { Some(buffer) } else { None }
    }

    /// The same elements, for one who may not write them.
    pub(super) fn borrowed(self) -> Array {
        Array { is_whole: self.is_whole && self.container == Container::Memref, ..self }
    }

    pub(super) fn path_at(&self, at: &[Expr]) -> Lowered<Vec<Expr>> {
        if at.len() != self.rank() {
            return Err(MALFORMED);
        }
        self.path.iter().map(|index| Ok(index.substitute(at, &[])?)).collect()
    }

    /// An array of these sizes, whose element at dims `d0, d1, ...` is this one's at `at`.
    pub(super) fn view(&self, sizes: Vec<Expr>, at: &[Expr]) -> Lowered<Array> {
        Ok(Array { sizes, path: self.path_at(at)?, is_whole: false, checked_as: None, ..self.clone() })
    }
}

impl Builder {
    pub(super) fn allocate(
        &mut self,
        name: &str,
        container: Container,
        element: Scalar,
        sizes: &[Expr],
    ) -> Lowered<Array> {
        let purpose = if container == Container::Memref { Purpose::Written } else { Purpose::Value };
        let buffer = self.buffer(name, element, sizes.len(), Origin::Local, purpose);
        let action = Action::Allocate { buffer, sizes: self.indices(sizes)? };
        self.push(action);
        self.row_major.insert(buffer, sizes.to_vec());
        Ok(Array::new(container, element, sizes.to_vec(), Elements::Buffer(buffer)))
    }

    /// For an access whose indices may lie outside the array.
    pub(super) fn check(&mut self, array: &Array, at: &[Expr]) -> Lowered<()> {
        if let Some(name) = array.checked_as.clone().filter(|_| at.len() == array.rank()) {
            let requirement =
                Requirement::InView { name, at: self.indices(at)?, sizes: self.indices(&array.sizes)? };
            self.push(Action::Require(requirement));
        }
        Ok(())
    }

    pub(super) fn load(&mut self, array: &Array, at: &[Expr]) -> Lowered<Typed> {
        let path = array.path_at(at)?;
        let operand = match &array.elements {
            Elements::Splat(number) => *number,
            Elements::Index => self.index(path.first().ok_or(MALFORMED)?)?,
            Elements::Below(limits) => {
                let mut all = TRUE;
                for (index, limit) in path.iter().zip(limits) {
                    let is_below = self.is_less(index, limit)?;
                    all = self.and(all, is_below);
                }
                all.0
            }
            &Elements::Buffer(buffer) => {
                let (at, to) = (self.indices(&path)?, self.register());
                self.push(Action::Load { to, buffer, at });
                Operand::Register(to)
            }
        };
        Ok(Typed(operand, array.element))
    }

    pub(super) fn store(&mut self, value: Typed, array: &Array, at: &[Expr]) -> Lowered<()> {
        let buffer = array.buffer().filter(|_| value.1 == array.element).ok_or(MALFORMED)?;
        let at = self.indices(&array.path_at(at)?)?;
        self.push(Action::Store { value: value.0, buffer, at });
        Ok(())
    }

    pub(super) fn copy_into(&mut self, from: &Array, to: &Array) -> Lowered<()> {
        from.sizes.iter().zip(&to.sizes).try_for_each(|(a, b)| self.require_same(a, b))?;
        if (&from.elements, &from.path) == (&to.elements, &to.path) {
            return Ok(());
        }
        // `memref.copy` has no order, so two views of one buffer that overlap race.
        let is_carried = |array: &Array| {
            array.buffer().is_some_and(|it| self.program.buffers[it].purpose == Purpose::Value)
        };
        let may_overlap = [from.container, to.container] == [Container::Memref; 2]
            && (from.elements == to.elements
                || (is_carried(from) || is_carried(to)) && !(from.is_whole && to.is_whole));
        let bounds = |size| ([Operand::Constant(0), size, Operand::Constant(1)], may_overlap);
        let loops: Vec<_> = self.indices(&from.sizes)?.into_iter().map(bounds).collect();
        self.loops(&loops, |this, at| {
            let value = this.load(from, at)?;
            this.store(value, to, at)
        })
    }

    /// A whole array of its own.
    pub(super) fn copy(&mut self, name: &str, from: &Array, container: Container) -> Lowered<Array> {
        let to = self.allocate(name, container, from.element, &from.sizes)?;
        self.copy_into(from, &to)?;
        Ok(to)
    }
}
