//! What one run leaves behind.

use std::sync::OnceLock;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::schedule::{Buffer, Extent, FuncId, Name};
use crate::semantics::halide::{Meaning, Program, Report};
use crate::text::Span;

#[derive(Default)]
pub(crate) struct RunRecord {
    pub(crate) pipelines: Vec<HostPipeline>,
    /// What was found without lowering.
    pub(super) reports: Vec<Report>,
    /// What the names of the file stood for, in the order of the text.
    pub(crate) mentions: Vec<(Span, Mention)>,
    /// The class or function that the run started at. It is empty for the top level of a file.
    pub(crate) entry: Span,
    /// The machine's count of steps when the last pipeline was recorded.
    pub(super) last_pipeline_at: u64,
    /// A size is a param here, though Halide may see a constant, or know how it relates to others.
    pub(super) has_unfollowed_sizes: bool,
    /// A type that the build has to give was made up.
    pub(super) has_assumed_types: bool,
    /// The parameters that its generators have, such as `levels` and `input.type`.
    pub(super) params: FxHashSet<String>,
    /// For the C++ in a `.affine` file: what its variables hold at the end.
    pub(super) names: FxHashMap<Name, Meaning>,
}

pub(crate) struct HostPipeline {
    /// The generator's, or else that of the first output.
    pub(crate) name: String,
    /// The call that lowers it, or the name of the generator.
    pub(crate) span: Span,
    pub(crate) program: Program,
    /// Whether all that reads its funcs is known. Otherwise, lowering it proves nothing.
    pub(crate) is_closed: bool,
    pub(super) outputs: Vec<(FuncId, Option<Vec<Extent>>)>,
    pub(super) reached: OnceLock<FxHashSet<Buffer>>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Mention {
    Buffer(Buffer),
    Loop(Name),
    Builtin(&'static str),
}

impl RunRecord {
    /// Of the suitable pipelines that have the buffer, the first that uses it, or else the first.
    pub(crate) fn pipeline_with(
        &self,
        buffer: Buffer,
        is_suitable: impl Fn(&HostPipeline) -> bool,
    ) -> Option<&HostPipeline> {
        let suitable = || self.pipelines.iter().filter(|own| own.has(buffer) && is_suitable(own));
        suitable().find(|own| own.reaches(buffer)).or_else(|| suitable().next())
    }
}

impl HostPipeline {
    /// Whether an output is the buffer, or reads it through any number of funcs.
    pub(crate) fn reaches(&self, buffer: Buffer) -> bool {
        let reached = self.reached.get_or_init(|| {
            let mut pending: Vec<Buffer> = self.outputs.iter().map(|(func, _)| Buffer::Func(*func)).collect();
            let mut reached = FxHashSet::default();
            while let Some(next) = pending.pop() {
                if let (true, Buffer::Func(func)) = (reached.insert(next), next) {
                    pending.extend(
                        self.program.pipeline.funcs[func]
                            .stages
                            .iter()
                            .flat_map(|stage| &stage.reads)
                            .map(|read| read.buffer),
                    );
                }
            }
            reached
        });
        reached.contains(&buffer)
    }

    /// Whether the buffer was there when the pipeline was recorded.
    pub(crate) fn has(&self, buffer: Buffer) -> bool {
        match buffer {
            Buffer::Input(input) => input < self.program.pipeline.inputs.len(),
            Buffer::Func(func) => func < self.program.pipeline.funcs.len(),
        }
    }
}
