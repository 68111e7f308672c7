//! Values that cross from one block to another: what a loop carries, a branch yields, or a block takes.

use super::arrays::{Array, Elements, Held};
use super::builder::{Builder, Lowered, MALFORMED, Nesting, expr_of, unsupported};
use crate::diff::{Action, BufferId, Origin, Purpose, Scalar, Statement};
use crate::syntax::mlir_file::Container;

pub(super) enum Carrier {
    Cell(BufferId),
    /// A tensor or vector, which each new value is copied into.
    Array(Array),
    /// A memref that is the same every time.
    Fixed(Array),
    /// A buffer that is bound to another one each time, with a cell for each size.
    Bound {
        slot: BufferId,
        container: Container,
        sizes: Vec<BufferId>,
    },
}

/// The carriers of a place that several blocks lead to. The first values that arrive decide what they are.
#[derive(Default)]
pub(super) struct Joint {
    carriers: Option<Vec<Carrier>>,
    /// Allocates the carriers, and has to come before all blocks that lead here.
    pub(super) prologue: Vec<Statement>,
}

impl Builder {
    /// An empty carrier for values like this one.
    pub(super) fn carrier(&mut self, like: &Held) -> Lowered<Carrier> {
        Ok(match like {
            Held::Number(number) => Carrier::Cell(self.cell(number.1, Purpose::Value)),
            Held::Array(like)
                if like.container != Container::Memref
                    && like.sizes.iter().all(|it| it.as_const().is_some()) =>
            {
                Carrier::Array(self.allocate("a carried value", like.container, like.element, &like.sizes)?)
            }
            Held::Array(like) => Carrier::Bound {
                slot: self.buffer(
                    "a carried buffer",
                    like.element,
                    like.rank(),
                    Origin::Local,
                    Purpose::Value,
                ),
                container: like.container,
                sizes: like.sizes.iter().map(|_| self.cell(Scalar::Index, Purpose::Value)).collect(),
            },
        })
    }

    pub(super) fn carried(&mut self, carrier: &Carrier) -> Lowered<Held> {
        Ok(match carrier {
            Carrier::Cell(cell) => Held::Number(self.load_cell(*cell)),
            Carrier::Array(array) | Carrier::Fixed(array) => Held::Array(array.clone()),
            Carrier::Bound { slot, container, sizes } => {
                let sizes =
                    sizes.iter().map(|size| expr_of(self.load_cell(*size).0)).collect::<Lowered<_>>()?;
                Held::Array(Array::new(
                    *container,
                    self.program.buffers[*slot].element,
                    sizes,
                    Elements::Buffer(*slot),
                ))
            }
        })
    }

    /// Sets all carriers at once, so that one may get what another held.
    pub(super) fn assign(&mut self, carriers: &[Carrier], values: &[Held]) -> Lowered<()> {
        if carriers.len() != values.len() {
            return Err(MALFORMED);
        }
        let is_overwritten = |array: &Array| {
            carriers.iter().any(|it| matches!(it, Carrier::Array(own) if own.elements == array.elements))
        };
        let (mut copies, mut bindings) = (Vec::new(), Vec::new());
        for pair in carriers.iter().zip(values) {
            match pair {
                (Carrier::Cell(cell), Held::Number(number))
                    if number.1 == self.program.buffers[*cell].element =>
                {
                    self.store_cell(*cell, number.0);
                }
                (Carrier::Array(own) | Carrier::Fixed(own), Held::Array(array)) if own == array => {}
                (Carrier::Array(own), Held::Array(array)) => {
                    if own.sizes != array.sizes {
                        return Err(unsupported("a tensor may have other sizes each time it is passed on"));
                    }
                    let saved =
                        is_overwritten(array).then(|| self.copy("a carried value", array, array.container));
                    copies.push((saved.transpose()?.unwrap_or_else(|| array.clone()), own));
                }
                (Carrier::Bound { slot, container, sizes }, Held::Array(array))
                    if sizes.len() == array.rank() =>
                {
                    let array = match container {
                        Container::Memref if !array.is_whole => {
                            return Err(unsupported("a view of a memref is passed between blocks"));
                        }
                        Container::Memref => array.clone(),
                        _ => self.copy("a carried value", array, *container)?,
                    };
                    for (cell, size) in sizes.iter().zip(self.indices(&array.sizes)?) {
                        self.store_cell(*cell, size);
                    }
                    let bound = array.buffer().ok_or(MALFORMED)?;
                    self.program.buffers[bound].may_change = true;
                    if self.on_stack.contains(&bound) {
                        self.on_stack.push(*slot);
                    }
                    if self.read_only.contains(&bound) {
                        self.bad_write.get_or_insert(self.site);
                    }
                    bindings.push((*slot, bound));
                }
                _ => return Err(MALFORMED),
            }
        }
        copies.iter().try_for_each(|(from, to)| self.copy_into(from, to))?;
        if !bindings.is_empty() {
            self.push(Action::Bind(bindings));
        }
        Ok(())
    }
}

impl Joint {
    pub(super) fn arrive(&mut self, builder: &mut Builder, values: &[Held]) -> Lowered<()> {
        if self.carriers.is_none() {
            let (prologue, carriers) =
                builder.block(|builder| values.iter().map(|it| builder.carrier(it)).collect())?;
            (self.prologue, self.carriers) = (prologue, Some(carriers));
        }
        builder.assign(self.carriers.as_deref().unwrap_or_default(), values)
    }

    /// What arrived last.
    pub(super) fn values(&self, builder: &mut Builder) -> Lowered<Vec<Held>> {
        self.carriers.iter().flatten().map(|carrier| builder.carried(carrier)).collect()
    }
}
