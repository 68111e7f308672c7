//! Runs the C++ in a `.affine` file, among the names that the file gives it.

use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::analysis::HostAnalysis;
use super::machine::HostMachine;
use super::options::HostOptions;
use super::project::{Project, SourceFile};
use super::thing::{Handle, HandleRole, Thing};
use crate::affine::Expr;
use crate::schedule::{Name, Tail, Type, Value};
use crate::semantics::halide::{Given, Interpreted, Meaning};
use crate::syntax::host::tree::HostLanguage;

/// `None` unless the text makes one pipeline, and all of it that bears on a func can be followed.
pub(crate) fn interpret_paste(text: &str, given: Given) -> Option<Interpreted> {
    let source = SourceFile::pasted(text.into()).filter(|source| source.module.errors == 0)?;
    let project = Project {
        given: Some(Arc::new(given)),
        ..Project::new(HostLanguage::Cpp, source, &HostOptions::default())
    };
    let analysis = Some(HostAnalysis::new(project)).filter(HostAnalysis::is_whole)?;
    let run = analysis.runs.into_iter().filter(|run| !run.pipelines.is_empty()).exactly_one().ok()?;
    let pipeline = run.pipelines.into_iter().exactly_one().ok().filter(|own| own.is_closed)?;
    let is_in_pipeline =
        |meaning: &Meaning| !matches!(meaning, Meaning::Buffer(buffer) if !pipeline.has(*buffer));
    let names = run.names.into_iter().filter(|(_, meaning)| is_in_pipeline(meaning)).collect();
    Some(Interpreted { program: pipeline.program, reports: run.reports, names })
}

impl<'t> HostMachine<'t> {
    pub(super) fn take_given(&mut self, given: &'t Given) {
        self.recording.continue_from(given.pipeline.clone());
        for tail in Tail::ALL {
            self.define(tail.name(), Thing::Word(tail.name().into()));
        }
        for name in &given.variables {
            self.define(name, Thing::Var(name.clone(), false));
        }
        for name in &given.funcs {
            let func = self.new_handle(Handle { name: Some(name.clone()), ..Handle::default() });
            self.define(name, func);
        }
        for (name, meaning) in &given.names {
            let thing = match meaning {
                // A negative one stays an `Expr`, so that it divides as in the rest of the file.
                Meaning::Size(Expr::Const(number)) if (0..=i32::MAX.into()).contains(number) => {
                    Thing::Int(*number, Type::INDEX)
                }
                Meaning::Size(size) => Thing::Expr(Value::size(size.clone())),
                Meaning::Rdom(rdom) => Thing::Rdom(*rdom),
                Meaning::Buffer(buffer) => {
                    let handle = self.handle_of(*buffer);
                    self.handles[handle].role = HandleRole::Input;
                    Thing::Func(handle)
                }
                _ => continue,
            };
            self.taken_names.insert(name.clone(), 1);
            self.define(name, thing);
        }
    }

    /// What the variables hold at the end. Of two with one name, that of the scope which opened first counts.
    pub(super) fn final_names(&self) -> FxHashMap<Name, Meaning> {
        let meaning = |slot| match self.load(slot) {
            Thing::Int(number, _) => Some(Meaning::Size(Expr::Const(number))),
            Thing::Expr(value) => Some(value.as_size().map_or(Meaning::Values(vec![value]), Meaning::Size)),
            Thing::Rdom(rdom) => Some(Meaning::Rdom(rdom)),
            Thing::Func(handle) => self.handles[handle].buffer.map(Meaning::Buffer),
            _ => None,
        };
        let variables = self.scopes.iter().rev().flat_map(|scope| &scope.names);
        variables.filter_map(|(name, slot)| Some((Name::from(*name), meaning(*slot)?))).collect()
    }
}
