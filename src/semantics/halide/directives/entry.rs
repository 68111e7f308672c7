//! One row of the table of directives: the ways to call it, and what a call does.

use itertools::Itertools;

use super::invocation::{Done, Invocation, Target};
use crate::affine::counted;
use crate::schedule::{Directive, Finding, Pipeline, Schedule, Tagged, Tail};
use crate::semantics::diagnostic::Code;
use crate::semantics::halide::operand::{Argument, Refusal};

/// The members of Halide's `DeviceAPI`. One may follow the arguments of a GPU directive, and changes no loop.
const DEVICES: &[&str] = &[
    "None",
    "Host",
    "Default_GPU",
    "CUDA",
    "OpenCL",
    "Metal",
    "Hexagon",
    "HexagonDma",
    "D3D12Compute",
    "Vulkan",
    "WebGPU",
];

pub(crate) struct Entry {
    pub(crate) name: &'static str,
    /// The parameters of each overload. A last `...` repeats the one before it, and `{}` marks a list. One that has a
    /// factor also takes a tail strategy, if the entry does.
    pub(super) overloads: &'static [&'static str],
    pub(crate) takes_tail: bool,
    pub(crate) concern: Concern,
    pub(crate) documentation: &'static str,
    pub(super) effect: Behaviour,
}

/// What a directive is about.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Concern {
    Loops,
    /// Where the func is computed.
    Computation,
    /// Where and how it is stored.
    Storage,
    /// Nothing that is checked, so its arguments need not be understood.
    Hint,
}

#[derive(Clone, Copy)]
pub(super) enum Behaviour {
    /// It stands for these primitive directives.
    Expand(fn(&mut Invocation<'_>) -> Done<Vec<Directive>>),
    Run(fn(&mut Invocation<'_>) -> Done),
}

/// What kind of argument a parameter takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Parameter {
    /// A loop that the stage has.
    Loop,
    NewLoop,
    /// A loop of the func that the argument before it names.
    OtherLoop,
    Size,
    Func,
    Level,
    Tail,
    /// Any other enumerator.
    Word,
    Flag,
    Condition,
    Text,
}

impl Parameter {
    /// The names of parameters in the table are a small vocabulary, and this is all of it.
    pub(crate) fn named(name: &str) -> Parameter {
        match name.trim_matches(['{', '}']) {
            "outer" | "inner" | "fused" | "new" | "xo" | "yo" | "xi" | "yi" | "outers" | "inners" | "bx"
            | "by" | "bz" | "tx" | "ty" | "tz" | "slice" => Parameter::NewLoop,
            "its_var" => Parameter::OtherLoop,
            "factor" | "factors" | "x_factor" | "y_factor" | "z_factor" | "min" | "extent" | "modulus"
            | "remainder" | "size" | "index" | "count" | "distance" | "bounds" => Parameter::Size,
            "func" | "funcs" | "buffer" => Parameter::Func,
            "level" => Parameter::Level,
            "tail" => Parameter::Tail,
            "memory" | "policy" | "strategy" | "alignment" => Parameter::Word,
            "skip_check" | "forward" => Parameter::Flag,
            "condition" => Parameter::Condition,
            "message" | "key" => Parameter::Text,
            _ => Parameter::Loop,
        }
    }
}

pub(crate) struct Applied {
    /// What the call gives. That is what it was called on, but for `update`, `specialize`, `in`, `clone_in` and `rfactor`.
    pub(crate) next: Target,
    /// After an illegal one, nothing is known of the func's schedule.
    pub(crate) findings: Vec<Finding>,
}

impl Entry {
    /// The parameters of each overload, with `tail` where one may follow.
    pub(crate) fn overloads(&self) -> impl Iterator<Item = Vec<&'static str>> {
        self.overloads.iter().map(|overload| {
            let tail = (self.takes_tail && overload.contains("factor")).then_some("tail");
            overload.split(", ").filter(|name| !name.is_empty()).chain(tail).collect()
        })
    }

    pub(crate) fn signatures(&self) -> impl Iterator<Item = String> {
        self.overloads().map(|parameters| format!("{}({})", self.name, parameters.join(", ")))
    }

    /// The parameters of the overload that takes that many arguments before a tail strategy, starting with a list or not.
    pub(crate) fn parameters(
        &self,
        count: usize,
        starts_with_list: bool,
        has_tail: bool,
    ) -> Option<Vec<Parameter>> {
        self.overloads.iter().find_map(|overload| {
            let names = overload.split(", ").filter(|name| !name.is_empty() && *name != "...").collect_vec();
            let fits = if overload.ends_with("...") {
                count >= names.len()
            } else {
                count == names.len() && overload.starts_with('{') == starts_with_list
            };
            let kind = |position| {
                names.get(position).or(names.last()).map_or(Parameter::Text, |name| Parameter::named(name))
            };
            (fits && (!has_tail || overload.contains("factor"))).then(|| (0..count).map(kind).collect())
        })
    }

    pub(crate) fn is_hint(&self) -> bool {
        self.concern == Concern::Hint
    }

    pub(crate) fn misfit(&self, count: usize) -> String {
        let given = if count == 1 {
            "this argument".to_owned()
        } else {
            format!("these {}", counted(count, "argument"))
        };
        format!("`{}` does not take {given}: write `{}`", self.name, self.signatures().format("` or `"))
    }

    /// Findings refer to the call by `number`, and refusals by `tag`. Some directives add a func to the pipeline.
    pub(crate) fn apply(
        &self,
        pipeline: &mut Pipeline,
        schedule: &mut Schedule,
        target: Target,
        number: usize,
        given: &[Argument],
        tag: usize,
    ) -> Done<Applied> {
        let is_device = |last: &Argument| last.word().is_some_and(|word| DEVICES.contains(&word));
        let mut arguments =
            given.split_last().filter(|(last, _)| is_device(last)).map_or(given, |(_, rest)| rest);
        let mut tails = vec![Tagged { value: Tail::Auto, tag }];
        let is_tail =
            |last: &Argument| self.takes_tail && last.elements().iter().any(|own| own.word().is_some());
        let written = arguments.split_last().filter(|(last, _)| is_tail(last));
        if let Some((last, rest)) = written {
            (arguments, tails) = (rest, last.elements().iter().map(tail).try_collect()?);
        }
        let starts_with_list = arguments.first().is_some_and(Argument::is_list);
        if self.parameters(arguments.len(), starts_with_list, written.is_some()).is_none() && !self.is_hint()
        {
            return Err(Refusal::new(Code::Arity, tag, self.misfit(given.len())));
        }
        target.stage_id().into_iter().for_each(|stage| schedule.cover(pipeline, stage));
        let (findings, implicit) = Default::default();
        let mut call = Invocation {
            pipeline,
            schedule,
            name: self.name,
            target,
            number,
            arguments,
            tails,
            tag,
            findings,
            implicit,
        };
        match self.effect {
            Behaviour::Expand(expand) => expand(&mut call).and_then(|directives| call.apply(&directives))?,
            Behaviour::Run(run) => run(&mut call)?,
        }
        Ok(Applied { next: call.target, findings: call.findings })
    }
}

fn tail(argument: &Argument) -> Done<Tagged<Tail>> {
    let value = Tail::ALL.into_iter().find(|tail| argument.word() == Some(tail.name())).ok_or_else(|| {
        let message =
            format!("this is not a tail strategy; write one of `{}`", Tail::ALL.map(Tail::name).join("`, `"));
        Refusal::new(Code::UndefinedName, argument.tag, message)
    })?;
    Ok(Tagged { value, tag: argument.tag })
}
