//! Directives. They go through the one table of `semantics::halide`, in the order of the program.
//!
//! Halide lets a func be placed before it or its consumer is defined, and at a `LoopLevel` that is set later. Such a call
//! is *pending* until then.

use super::operands::Followed;
use crate::schedule::{Buffer, LoopName, Site, Value};
use crate::semantics::diagnostic::Code;
use crate::semantics::halide::WrittenCall;
use crate::semantics::halide::directives::{self, Concern, Entry, Target};
use crate::semantics::halide::operand::{Argument, Operand};
use crate::semantics::host::machine::{HostMachine, Pending, REPORTED};
use crate::semantics::host::thing::*;
use crate::syntax::host::tree::TermKind;
use crate::text::Span;

const MAX_CALLS: usize = 20_000;

/// The keywords of Halide's Python directives. Each directive has its own in this order, but for `fuse`.
const KEYWORDS: &str = "f stage func image loop_level old old_name new_name previous x y z dim var rvar r v at from xo yo outers \
    bx by bz block_x block_y block_z outer inner inners xi yi tx ty tz thread_x thread_y thread_z fused min extent modulus remainder \
    alignment factor factors xfactor yfactor x_size y_size z_size task_size offset tail";

fn in_order_of_parameters<'t>(call: &LibraryCall<'_, 't>) -> Vec<Passed<'t>> {
    let keywords = if call.name == "fuse" { "inner outer fused" } else { KEYWORDS };
    let position = |keyword: &str| {
        keywords.split_ascii_whitespace().position(|own| own == keyword).unwrap_or(usize::MAX)
    };
    let mut arguments = call.arguments.to_vec();
    arguments.sort_by_key(|own| own.keyword.as_deref().map(position));
    arguments
}

impl<'t> HostMachine<'t> {
    /// `None` if the name is no directive.
    pub(super) fn directive(
        &mut self,
        receiver: &Thing<'t>,
        call: &LibraryCall<'_, 't>,
    ) -> Option<Thing<'t>> {
        // Python spells the keywords `in` and `async` with an underscore.
        let Some(entry) = directives::find(call.name.trim_end_matches('_')) else {
            return super::funcs::is_harmless(call.name).then(|| receiver.clone());
        };
        let (handle, _) = self.target_of(receiver)?;
        let arguments = in_order_of_parameters(call);
        let call = &LibraryCall { arguments: &arguments, ..*call };
        self.last_activity = self.steps;
        self.check_extern_directive(handle, call);
        if call.name == "memoize" && self.doubt.is_none() {
            let has_key = !call.arguments.is_empty();
            if std::mem::replace(&mut self.handles[handle].has_eviction_key, has_key) && has_key {
                self.mistake(
                    Code::BadPlacement,
                    call.arguments[0].span,
                    "this func has an eviction key already",
                );
            }
        }
        if self.recording.call_count() + self.pending.len() >= MAX_CALLS {
            self.stop_at_limit(call.span, &format!("the schedule has more than {MAX_CALLS} directives"));
        }
        if let Some(cause) = self.doubt_about(handle).or(self.halt.map(|_| REPORTED)) {
            return Some(if entry.is_hint() {
                receiver.clone()
            } else {
                self.skipped(cause, receiver, entry, call)
            });
        }
        let is_placement = matches!(entry.concern, Concern::Computation | Concern::Storage);
        let is_behind = is_placement
            && self.pending.iter().any(|own| matches!(own.receiver, Thing::Func(other) if other == handle));
        self.steps += self.pending.len() as u64 / 8;
        if (entry.concern != Concern::Loops || call.name == "compute_with")
            && (is_behind || self.waits(receiver, call.arguments))
        {
            let (arguments, spans) = (call.arguments.to_vec(), [call.span, call.name_span, self.statement]);
            self.pending.push(Pending {
                receiver: receiver.clone(),
                name: call.name,
                arguments,
                spans,
                receiver_end: call.receiver_end,
                frame: self.frame,
            });
            return Some(receiver.clone());
        }
        Some(self.apply_directive(receiver, entry, call))
    }

    /// Whether the call has to wait for a definition, or for the end, when a `LoopLevel` can no longer change.
    fn waits(&self, receiver: &Thing<'t>, arguments: &[Passed<'t>]) -> bool {
        arguments.iter().map(|own| &own.thing).chain([receiver]).any(|thing| match thing {
            Thing::Func(handle) => matches!(
                self.handles[*handle],
                Handle { buffer: None, unread_values: None, role: HandleRole::Func | HandleRole::Output, .. }
            ),
            Thing::Level(_) => true,
            _ => false,
        })
    }

    /// Applies the pending calls that wait no longer. `is_final` says that a pipeline is about to be lowered.
    pub(super) fn run_pending(&mut self, is_final: bool) {
        self.steps += self.pending.len() as u64;
        let mut held: Vec<HandleId> = Vec::new();
        for own in std::mem::take(&mut self.pending) {
            let (Some((handle, target)), Some(entry)) =
                (self.target_of(&own.receiver), directives::find(own.name.trim_end_matches('_')))
            else {
                continue;
            };
            if held.contains(&handle)
                || target.is_none()
                || (!is_final && self.waits(&own.receiver, &own.arguments))
            {
                held.push(handle);
                self.pending.push(own);
                continue;
            }
            let [span, name_span, statement] = own.spans;
            let call = LibraryCall {
                name_span,
                receiver_end: own.receiver_end,
                ..LibraryCall::new(own.name, &own.arguments, span)
            };
            let outer = std::mem::replace(&mut self.statement, statement);
            self.within(own.frame, |machine| machine.apply_directive(&own.receiver, entry, &call));
            self.statement = outer;
        }
    }

    fn apply_directive(
        &mut self,
        receiver: &Thing<'t>,
        entry: &'static Entry,
        call: &LibraryCall<'_, 't>,
    ) -> Thing<'t> {
        let Some((handle, target)) = self.target_of(receiver) else { return Thing::Unknown(REPORTED) };
        let own = self.handles[handle].clone();
        let is_input = matches!(own.role, HandleRole::Input | HandleRole::Image);
        let target = match (target, own.unread_values) {
            // As a `Func`, an input is a copy of it, like that of `in()`. One that stands in for a parameter has no known loops.
            _ if is_input && !matches!(entry.name, "in" | "clone_in") => {
                let buffer = self.input_of(handle);
                let has_loops = !self.is_fragment && self.dimension_count(handle).is_some();
                match directives::find("in").filter(|_| !entry.is_hint()) {
                    Some(wrap) if has_loops => {
                        let copy =
                            self.apply_directive(receiver, wrap, &LibraryCall { arguments: &[], ..*call });
                        return self.apply_directive(&copy, entry, call);
                    }
                    Some(_) => self.recording.pipeline.doubt(buffer),
                    None => {}
                }
                return receiver.clone();
            }
            _ if is_input => Ok(Target::of(self.input_of(handle))),
            _ if let Some(cause) =
                own.unread_updates.filter(|_| matches!(entry.name, "update" | "in" | "clone_in")) =>
            {
                Err(cause)
            }
            (Some(target), _) => Ok(target),
            (None, Some(cause)) => Err(cause),
            (None, None) => Err(self.not_yet_defined(handle, call.span, "scheduled")),
        };
        let arguments: Followed<Vec<Argument>> = target
            .and_then(|_| call.arguments.iter().map(|own| self.directive_argument(own, entry)).collect());
        let (target, arguments) = match (target, arguments) {
            (Ok(target), Ok(arguments)) => (target, arguments),
            _ if entry.is_hint() => return receiver.clone(),
            (Err(cause), _) | (_, Err(cause)) => return self.skipped(cause, receiver, entry, call),
        };
        self.steps += 20;
        let written = self.written_call(entry, call);
        match self.recording.directive(entry, target, &arguments, &written) {
            Some(next) if next == target => receiver.clone(),
            Some(next) if next.buffer == target.buffer => Thing::Stage(handle, next),
            Some(next) => {
                let made = self.handle_of(next.buffer);
                if next == Target::of(next.buffer) { Thing::Func(made) } else { Thing::Stage(made, next) }
            }
            None => self.skipped(REPORTED, receiver, entry, call),
        }
    }

    /// Gives up on what the directive could have changed. The rest of its chain is silent.
    fn skipped(
        &mut self,
        cause: CauseId,
        receiver: &Thing<'t>,
        entry: &Entry,
        call: &LibraryCall<'_, 't>,
    ) -> Thing<'t> {
        let is_with_others = matches!(entry.name, "compute_with" | "in" | "clone_in");
        let others = if is_with_others { self.flattened(call.arguments) } else { Vec::new() };
        for thing in others.iter().map(|own| &own.thing).chain([receiver]) {
            match self.target_of(thing) {
                Some((_, Some(Target { buffer: Buffer::Func(func), .. }))) => self.recording.silence(func),
                Some((handle, _)) => self.give_up_on(handle, cause),
                None => {}
            }
        }
        self.blame(cause);
        if matches!(entry.name, "in" | "clone_in" | "rfactor" | "update" | "specialize") {
            Thing::Unknown(cause)
        } else {
            receiver.clone()
        }
    }

    fn written_call(&self, entry: &Entry, call: &LibraryCall<'_, 't>) -> WrittenCall {
        let placed = |span| self.here(span).span;
        let is_word = |own: &&Passed<'t>| matches!(own.thing, Thing::Word(_));
        // A tail strategy can be changed where it is written out, and added after a factor.
        let tail = match call.arguments.iter().find(is_word).map(|own| own.term.map(|term| &term.kind)) {
            Some(Some(TermKind::Member(_, name))) => Some(name.span),
            Some(_) => None,
            None => call
                .arguments
                .last()
                .filter(|_| call.arguments.len() > 1)
                .map(|last| Span::empty_at(last.span.end as usize)),
        };
        let loop_of = |own: &Passed<'t>| {
            if let Thing::Var(name, _) = &own.thing { Some((name.clone(), placed(own.span))) } else { None }
        };
        let is_alone = self.statement.start == call.span.start
            && self.statement.end <= call.span.end + 1
            && !self.is_python();
        let receiver = self.project.files[self.frame.file]
            .text
            .get(call.span.start as usize..call.receiver_end as usize)
            .unwrap_or_default();
        WrittenCall {
            item: self.here(call.span).item,
            name: placed(call.name_span),
            span: placed(Span { start: call.receiver_end, ..call.span }),
            statement: Some(placed(self.statement)).filter(|_| is_alone && !receiver.contains('(')),
            tail: tail.filter(|_| entry.takes_tail).map(placed),
            loops: call.arguments.iter().filter_map(loop_of).collect(),
        }
    }

    fn directive_argument(&mut self, given: &Passed<'t>, entry: &Entry) -> Followed<Argument> {
        let operand = match given.thing {
            // Halide sees a constant where this would see a param, and judges a factor by that.
            Thing::Opaque(cause, _) if entry.name != "specialize" => return Err(cause),
            Thing::Func(handle) => Operand::Buffer(self.named_buffer(handle, given.span)?),
            Thing::Stage(_, target) => Operand::Stage(target.stage_id().ok_or(REPORTED)?),
            Thing::Level(level) => Operand::Level(self.site(level, given.span)?),
            Thing::Expr(ref value)
                if entry.name != "specialize"
                    && value.is_fixed()
                    && !value.ty().is_float()
                    && value.ty().bits() > 1 =>
            {
                Operand::Value(Value::size(self.size(given)?))
            }
            Thing::List(list) => {
                let (items, mut arguments) = (self.passed_items(list, given), Err(REPORTED));
                self.deeper(given.span, |machine| {
                    arguments = items
                        .iter()
                        .map(|item| machine.directive_argument(item, entry))
                        .collect::<Followed<Vec<_>>>();
                    Thing::Nothing
                });
                let arguments = arguments?;
                match &arguments[..] {
                    [Argument { operand: Operand::Buffer(Buffer::Func(_)), .. }, _]
                        if entry.name.ends_with("_at") =>
                    {
                        Operand::Level(self.site_at(&items, given.span)?)
                    }
                    _ => Operand::List(arguments),
                }
            }
            _ => return self.operand(given),
        };
        Ok(Argument { operand, tag: self.tag(given.span) })
    }

    fn named_buffer(&mut self, handle: HandleId, span: Span) -> Followed<Buffer> {
        match self.handles[handle] {
            Handle { buffer: Some(buffer), .. } => Ok(buffer),
            Handle { unread_values: Some(cause), .. } => Err(cause),
            Handle { role: HandleRole::Input | HandleRole::Image, .. } => Ok(self.input_of(handle)),
            _ => Err(self.not_yet_defined(handle, span, "named by a directive")),
        }
    }

    fn site(&mut self, level: SlotId, span: Span) -> Followed<Site> {
        match self.load(level) {
            Thing::Word(word) => Ok(if &*word == "root" { Site::Root } else { Site::Inline }),
            Thing::List(list) => {
                let items = self.passed_items(list, &Passed::new(Thing::Nothing, span));
                self.site_at(&items, span)
            }
            Thing::Nothing if !self.is_fragment => {
                self.mistake(Code::BadPlacement, span, "this `LoopLevel` is never set");
                Err(REPORTED)
            }
            other => Err(self.cause_of(&[other], span)),
        }
    }

    /// The loop of a func that `{f, x}` names.
    fn site_at(&mut self, items: &[Passed<'t>], span: Span) -> Followed<Site> {
        let things: Vec<Thing<'t>> = items.iter().map(|item| item.thing.clone()).collect();
        if let [Passed { thing: Thing::Func(handle), .. }, variable, ..] = items
            && let Buffer::Func(func) = self.named_buffer(*handle, span)?
        {
            let Argument { operand, tag } = self.operand(variable)?;
            match operand {
                Operand::Loop(name, is_rvar) => return Ok(Site::Loop(func, LoopName { name, is_rvar, tag })),
                Operand::Value(value) if let Some((rdom, dimension)) = value.as_rvar() => {
                    let name = self.recording.pipeline.rdoms[rdom].variable_name(dimension);
                    return Ok(Site::Loop(func, LoopName { name, is_rvar: Some(true), tag }));
                }
                _ => {}
            }
        }
        Err(self.cause_of(&things, span))
    }

    pub(super) fn new_level(&mut self, call: &LibraryCall<'_, 't>) -> Option<Thing<'t>> {
        let content = match &call.things()[..] {
            [] if call.name == "LoopLevel" => Thing::Nothing,
            [] => Thing::Word(call.name.into()),
            [same @ (Thing::Level(_) | Thing::Unknown(_))] => return Some(same.clone()),
            things => self.new_list(ListKind::Sequence, things.to_vec()),
        };
        Some(Thing::Level(self.new_slot(content)))
    }

    pub(super) fn level_method(&mut self, level: SlotId, call: &LibraryCall<'_, 't>) -> Option<Thing<'t>> {
        let is = |word| matches!(self.load(level), Thing::Word(own) if &*own == word);
        Some(match (call.name, call.first()) {
            ("set", Some(given)) => {
                let content = if let Thing::Level(other) = given { self.load(*other) } else { given.clone() };
                self.store(level, content);
                Thing::Nothing
            }
            ("lock", None) => Thing::Level(level),
            ("is_root", None) => Thing::Bool(is("root")),
            ("is_inlined", None) => Thing::Bool(is("inlined")),
            ("defined", None) => Thing::Bool(!matches!(self.load(level), Thing::Nothing)),
            _ => return None,
        })
    }

    /// The receiver may be a func. It is taken for one if the method is a directive, and something points to Halide.
    pub(super) fn method_of_unknown(&mut self, cause: CauseId, call: &LibraryCall<'_, 't>) -> Thing<'t> {
        let entry = directives::find(call.name.trim_end_matches('_'));
        if entry.is_some_and(Entry::is_hint) {
            return Thing::Unknown(cause);
        }
        let names_loop = call
            .arguments
            .iter()
            .any(|own| own.thing.is_symbolic() || matches!(own.thing, Thing::Func(_) | Thing::Level(_)));
        let is_halides = names_loop || !self.causes[cause].funcs.is_empty() || call.name.ends_with("_root");
        if entry.is_some() && is_halides {
            self.blame(cause);
            // The consumer that a placement names stays as it is.
            if call.name.ends_with("_at") {
                return Thing::Unknown(cause);
            }
        }
        self.unknown_call(cause, call.arguments)
    }
}
