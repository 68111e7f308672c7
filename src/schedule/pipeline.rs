//! The algorithm: inputs, reduction domains and funcs.

use rustc_hash::{FxHashMap, FxHashSet};

use super::definition::Definition;
use super::index::{Index, Interval};
use super::value::{Form, ends};
use super::{Buffer, FuncId, InputId, Name, RdomId, StageId, Type, Value};
use crate::affine::{self, Expr, Param};

/// The indices of one dimension.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Extent {
    /// The first index.
    pub min: Expr,
    /// How many there are.
    pub extent: Expr,
}

impl Extent {
    pub(super) fn interval(&self) -> Interval {
        Interval::with_extent(&Index::from_expr(&self.min), &Index::from_expr(&self.extent))
    }
}

/// A buffer that the pipeline is given.
#[derive(Clone, Debug)]
pub struct Input {
    /// What messages call it.
    pub name: Name,
    /// `None` until a shape, a declaration or a read says.
    pub dimensions: Option<usize>,
    /// With `None`, reads of it are not checked.
    pub shape: Option<Vec<Extent>>,
    /// The type of what it holds.
    pub element: Type,
}

#[derive(Clone, Debug)]
pub(crate) struct Rdom {
    pub(crate) name: Name,
    pub(crate) extents: Vec<Extent>,
    pub(super) conditions: Vec<Value>,
    /// Empty unless its variables have names of their own, as those of `rfactor` have.
    pub(super) names: Vec<Name>,
    pub(super) is_used: bool,
}

impl Rdom {
    pub(crate) fn variable_name(&self, dimension: usize) -> Name {
        match ["x", "y", "z", "w"].get(dimension) {
            _ if let Some(name) = self.names.get(dimension) => name.clone(),
            _ if self.extents.len() == 1 => self.name.clone(),
            Some(letter) => format!("{}.{letter}", self.name).into(),
            None => format!("{}[{dimension}]", self.name).into(),
        }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Func {
    pub(crate) name: Name,
    /// What Halide calls it, if that is not `name`: a C++ `Func blur;` is `f` and a number.
    pub(crate) halide_name: Option<Name>,
    pub(crate) arguments: Vec<Name>,
    pub(crate) stages: Vec<Definition>,
    /// It stands for an inline reduction such as `sum(...)`.
    pub(crate) is_anonymous: bool,
    /// A directive made it, so only the schedule of that directive uses it.
    pub(crate) is_derived: bool,
    pub(crate) is_read: bool,
    pub(crate) is_wanted: bool,
    /// It is no output unless it is wanted, even if nothing reads it.
    is_spare: bool,
    pub(crate) shape: Option<Vec<Extent>>,
}

impl Func {
    pub(super) fn new(name: Name, arguments: Vec<Name>, stages: Vec<Definition>) -> Func {
        let [is_anonymous, is_derived, is_read, is_wanted, is_spare] = [false; 5];
        Func {
            name,
            arguments,
            stages,
            is_anonymous,
            is_derived,
            is_read,
            is_wanted,
            is_spare,
            halide_name: None,
            shape: None,
        }
    }

    pub(crate) fn is_output(&self) -> bool {
        self.is_wanted || !(self.is_read || self.is_anonymous || self.is_spare)
    }
}

/// Funcs and what they read. A func cannot change once another reads it, so reads form no cycle.
#[derive(Clone, Debug, Default)]
pub struct Pipeline {
    pub(crate) inputs: Vec<Input>,
    pub(crate) rdoms: Vec<Rdom>,
    pub(crate) funcs: Vec<Func>,
    pub(super) unknowns: usize,
    pub(super) doubted: FxHashSet<Buffer>,
    /// What Halide knows of the measures of buffers while it compiles.
    pub(super) constraints: Vec<(Param, Expr)>,
    pub(super) estimates: FxHashMap<Param, i64>,
}

impl Pipeline {
    /// Adds a buffer for funcs to read.
    pub fn add_input(&mut self, input: Input) -> InputId {
        self.inputs.push(input);
        self.inputs.len() - 1
    }

    /// Adds a reduction domain, whose first extent is that of its innermost variable.
    pub fn add_rdom(&mut self, name: &str, extents: Vec<Extent>) -> RdomId {
        self.rdoms.push(Rdom {
            name: name.into(),
            extents,
            conditions: Vec::new(),
            names: Vec::new(),
            is_used: false,
        });
        self.rdoms.len() - 1
    }

    /// Halide's `where`. Gives `false`, and does nothing, once an update has used the domain.
    pub fn restrict(&mut self, rdom: RdomId, condition: Value) -> bool {
        let rdom = &mut self.rdoms[rdom];
        if !rdom.is_used {
            rdom.conditions.push(condition);
        }
        !rdom.is_used
    }

    /// Says that something which is not in the pipeline may read or update the buffer, so that its region is not known.
    pub(crate) fn doubt(&mut self, buffer: Buffer) {
        self.doubted.insert(buffer);
    }

    pub(crate) fn is_doubted(&self, buffer: Buffer) -> bool {
        self.doubted.contains(&buffer)
    }

    /// Makes the func an output, of that shape if one is given.
    pub fn want(&mut self, func: FuncId, shape: Option<Vec<Extent>>) {
        self.funcs[func].is_wanted = true;
        self.funcs[func].shape = shape;
    }

    /// From now on, a func that is already defined is an output only if it is wanted. Those that none reaches are left out.
    #[cfg(feature = "host")]
    pub(crate) fn name_outputs(&mut self) {
        self.funcs.iter_mut().for_each(|func| func.is_spare = true);
    }

    /// Adds a func that a directive makes. What it reads does not count as read, since other schedules lack it.
    pub(super) fn add_derived(
        &mut self,
        name: Name,
        arguments: Vec<Name>,
        stages: Vec<Definition>,
    ) -> FuncId {
        self.funcs.push(Func {
            is_derived: true,
            is_spare: true,
            is_read: true,
            ..Func::new(name, arguments, stages)
        });
        self.funcs.len() - 1
    }

    /// One element of the tuple at `indices`. The caller checks their number against [`Pipeline::dimensions`].
    pub fn read(
        &mut self,
        buffer: Buffer,
        element: usize,
        indices: Vec<Value>,
        tag: usize,
    ) -> affine::Result<Value> {
        let (ty, ends) = match buffer {
            Buffer::Input(input) => {
                let input = &mut self.inputs[input];
                input.dimensions.get_or_insert(indices.len());
                (input.element, ends::of_type(input.element))
            }
            Buffer::Func(func) => {
                let stages = &self.funcs[func].stages;
                match stages[0].values.get(element) {
                    Some(value) if stages.len() == 1 => (value.ty(), value.0.ends),
                    Some(value) => (value.ty(), ends::of_type(value.ty())),
                    None => (Type::INDEX, ends::of_type(Type::INDEX)),
                }
            }
        };
        Value::node(Form::Read { buffer, element, tag }, indices, ty, ends)
    }

    /// What the input or func is called.
    pub fn name(&self, buffer: Buffer) -> &Name {
        match buffer {
            Buffer::Input(input) => &self.inputs[input].name,
            Buffer::Func(func) => &self.funcs[func].name,
        }
    }

    /// `None` for an input that has no shape and was never read.
    pub fn dimensions(&self, buffer: Buffer) -> Option<usize> {
        match buffer {
            Buffer::Input(input) => self.inputs[input].dimensions,
            Buffer::Func(func) => Some(self.funcs[func].arguments.len()),
        }
    }

    #[cfg(feature = "host")]
    pub(crate) fn first_value(&self, func: FuncId) -> Option<Value> {
        self.funcs[func].stages.first()?.values.first().cloned()
    }

    /// How many values the func has at each point.
    pub fn elements(&self, func: FuncId) -> usize {
        self.funcs[func].stages[0].values.len()
    }

    /// The type of each of those values.
    pub(crate) fn types(&self, func: FuncId) -> Vec<Type> {
        self.funcs[func].stages[0].values.iter().map(Value::ty).collect()
    }

    /// `f`, or `f.update(0)`.
    pub fn stage_name(&self, stage: StageId) -> String {
        let name = &self.funcs[stage.func].name;
        stage
            .stage
            .checked_sub(1)
            .map_or_else(|| name.to_string(), |update| format!("{name}.update({update})"))
    }

    pub(crate) fn definition(&self, stage: StageId) -> &Definition {
        &self.funcs[stage.func].stages[stage.stage]
    }

    pub(crate) fn shape(&self, buffer: Buffer) -> Option<&[Extent]> {
        match buffer {
            Buffer::Input(input) => self.inputs[input].shape.as_deref(),
            Buffer::Func(func) => self.funcs[func].shape.as_deref(),
        }
    }

    pub(crate) fn outputs(&self) -> impl Iterator<Item = FuncId> {
        (0..self.funcs.len()).filter(|func| self.funcs[*func].is_output())
    }

    /// The other funcs that a func reads, in order of first use and with repeats.
    pub(super) fn producers(&self, func: FuncId) -> impl Iterator<Item = FuncId> {
        let reads = self.funcs[func].stages.iter().flat_map(|stage| &stage.reads);
        reads.filter_map(move |read| match read.buffer {
            Buffer::Func(producer) if producer != func => Some(producer),
            _ => None,
        })
    }

    /// The order in which Halide runs funcs: depth first from the outputs, with producers taken by name.
    ///
    /// `members` gives the funcs that are computed together with one, itself among them. They come one after the other.
    pub(super) fn realization_order(&self, members: &dyn Fn(FuncId) -> Vec<FuncId>) -> Vec<FuncId> {
        let stem = |func: &FuncId| {
            let own = &self.funcs[*func];
            let name = own.halide_name.as_ref().unwrap_or(&own.name).split('$').next().unwrap_or_default();
            name.trim_end_matches(|c: char| c.is_ascii_digit())
        };
        let (mut order, mut seen) = (Vec::new(), vec![false; self.funcs.len()]);
        let mut pending: Vec<(FuncId, bool)> = self.outputs().map(|func| (func, false)).collect();
        pending.reverse();
        while let Some((func, is_ready)) = pending.pop() {
            if is_ready {
                order.push(func);
            } else if !seen[func] {
                let group = members(func);
                group.iter().for_each(|member| seen[*member] = true);
                let mut producers: Vec<FuncId> =
                    group.iter().flat_map(|member| self.producers(*member)).collect();
                producers.sort_by_key(stem);
                pending.extend(group.into_iter().rev().map(|member| (member, true)));
                pending.extend(producers.into_iter().rev().map(|producer| (producer, false)));
            }
        }
        order
    }
}
