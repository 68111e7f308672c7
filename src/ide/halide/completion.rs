//! Completion and signature help in chains of directives and in definitions. What is being typed seldom parses, so this
//! reads tokens.

use itertools::Itertools;

use super::hover;
use super::spot::{Spot, kind_of};
use crate::ide::{Completion, Signature, TokenKind};
use crate::schedule::{Buffer, LoopKind, StageId, Tail};
use crate::semantics::halide::directives::{self, DIRECTIVES, Entry, Parameter};
use crate::semantics::halide::{Item, Meaning, Program, builtins};
use crate::syntax::affine_file::{File, Form, Lexeme, Token};
use crate::text::Span;

/// These rank first, in this order. The other directives follow in the order of their table.
const COMMON_DIRECTIVES: &[&str] = &[
    "split",
    "compute_at",
    "vectorize",
    "compute_root",
    "reorder",
    "tile",
    "parallel",
    "unroll",
    "update",
    "store_at",
    "fuse",
];

/// What tells the overloads of a directive apart.
#[derive(Clone, Copy, PartialEq, Eq)]
enum ArgumentKind {
    Name,
    Size,
    Tail,
    List,
}

impl ArgumentKind {
    fn of_parameter(name: &str) -> ArgumentKind {
        match name {
            "tail" => ArgumentKind::Tail,
            _ if name.starts_with('{') => ArgumentKind::List,
            _ if Parameter::named(name) == Parameter::Size => ArgumentKind::Size,
            _ => ArgumentKind::Name,
        }
    }
}

/// A statement up to the word that is being typed.
#[derive(Clone, Copy)]
pub(in crate::ide) struct Typed<'a> {
    pub(in crate::ide) spot: Spot<'a>,
    pub(in crate::ide) before: &'a [Lexeme],
    /// For each `(` that is open, outermost first: its position in `before`, and the commas since.
    pub(in crate::ide) open: &'a [(usize, usize)],
    /// What there is of the word that is being typed.
    pub(in crate::ide) word: &'a str,
    pub(in crate::ide) replaces: Span,
}

impl<'a> Typed<'a> {
    fn text(self, position: usize) -> &'a str {
        self.before.get(position).map_or("", |lexeme| self.spot.unit().name_at(lexeme.span).text)
    }

    fn meaning(self, position: usize) -> Option<&'a Meaning> {
        self.spot.program.symbol(self.text(position)).map(|symbol| &symbol.meaning)
    }

    fn offer(self, label: &str, kind: TokenKind, detail: &str, markdown: &str) -> Completion {
        Completion { markdown: markdown.into(), ..Completion::new(label, kind, detail, self.replaces) }
    }

    /// The overloads of the directive, func, input or built-in function before a bracket, and its documentation.
    fn call_parameters(self, bracket: usize) -> Option<(Vec<Vec<String>>, String)> {
        let (name, program) = (self.text(bracket - 1), self.spot.program);
        if self.text(bracket.wrapping_sub(2)) == "." {
            return directives::find(name).map(|entry| (overloads_of(entry), entry.documentation.into()));
        }
        let (parameters, markdown) = match self.meaning(bracket - 1) {
            Some(Meaning::Buffer(Buffer::Func(func))) => (
                program.pipeline.funcs[*func].arguments.iter().map(|own| own.to_string()).collect(),
                String::new(),
            ),
            Some(Meaning::Buffer(Buffer::Input(input)) | Meaning::Bordered(Buffer::Input(input), _)) => {
                let indices = match program.pipeline.inputs[*input].dimensions {
                    Some(count) => (0..count).map(axis).collect(),
                    None => vec![axis(0), "...".to_owned()],
                };
                (indices, super::blocks::definition(program, name)?)
            }
            Some(_) => return None,
            None => {
                let builtin = builtins::find(name)?;
                (builtin.parameters.split(", ").map_into().collect(), builtin.documentation.into())
            }
        };
        Some((vec![parameters], markdown))
    }

    /// What each argument after a bracket looks like, up to the one that is being typed. `None` where it is too early to say.
    fn arguments(self, bracket: usize) -> Vec<Option<ArgumentKind>> {
        let (mut starts, mut depth) = (vec![bracket + 1], 0usize);
        for (position, lexeme) in self.before.iter().enumerate().skip(bracket + 1) {
            let token = lexeme.token;
            depth = (depth + usize::from(token.is_opening())).saturating_sub(usize::from(token.is_closing()));
            starts.extend((token == Token::Comma && depth == 0).then_some(position + 1));
        }
        let is_tail = |name: &str| name == "TailStrategy" || Tail::ALL.iter().any(|tail| tail.name() == name);
        let kind = |start: usize| {
            let Some(first) = self.before.get(start) else {
                let sizes =
                    self.symbols(|meaning| matches!(meaning, Meaning::Size(_))).map(|size| size.label);
                let mut others = sizes.chain(Tail::ALL.map(|tail| tail.name().to_owned()));
                let may_be_other =
                    "TailStrategy".starts_with(self.word) || others.any(|name| name.starts_with(self.word));
                return (!may_be_other).then_some(ArgumentKind::Name);
            };
            Some(match (first.token, self.meaning(start)) {
                (Token::OpenBrace | Token::OpenSquare, _) => ArgumentKind::List,
                _ if is_tail(self.text(start)) => ArgumentKind::Tail,
                (_, Some(Meaning::Size(_) | Meaning::Values(_))) => ArgumentKind::Size,
                (Token::Name, _) if !matches!(self.text(start + 1), "(" | "<") => ArgumentKind::Name,
                _ => ArgumentKind::Size,
            })
        };
        starts.into_iter().map(kind).collect()
    }

    /// The overloads with room for the arguments so far, and of those the ones whose parameters suit the most.
    ///
    /// In `tile(j, i, jo, io, ji, ii, ` both overloads have a seventh parameter, but `ji` and `ii` are no factors.
    fn fitting(self, overloads: &[Vec<String>], bracket: usize) -> Vec<usize> {
        let arguments = self.arguments(bracket);
        let misfits = |parameters: &Vec<String>| {
            let misfit = |(position, argument): (usize, &Option<ArgumentKind>)| {
                let wanted = ArgumentKind::of_parameter(parameter_at(parameters, position)?);
                Some(usize::from(argument.is_some_and(|given| given != wanted)))
            };
            arguments.iter().enumerate().map(misfit).sum::<Option<usize>>()
        };
        let with_room =
            overloads.iter().enumerate().filter_map(|(number, own)| Some((number, misfits(own)?)));
        with_room.min_set_by_key(|&(_, misfits)| misfits).into_iter().map(|(number, _)| number).collect()
    }

    /// Whether the cursor is among the variables in `f(x, y) = ...`, which the first definition of `f` introduces.
    fn is_naming_variables(self) -> bool {
        let is_defined = self.spot.program.symbol(self.text(0)).is_some_and(|symbol| {
            symbol.location.item < self.spot.item && matches!(symbol.meaning, Meaning::Buffer(_))
        });
        !is_defined && self.before.iter().all(|lexeme| !lexeme.token.is_assignment())
    }

    /// The directive whose arguments are being typed, its bracket, and the commas since.
    fn directive(self) -> Option<(&'static Entry, usize, usize)> {
        let &(bracket, commas) = self.open.first().filter(|_| self.spot.unit().form() == Form::Chain)?;
        Some((directives::find(self.text(bracket.checked_sub(1)?))?, bracket, commas))
    }

    fn symbols(self, is_wanted: impl Fn(&Meaning) -> bool) -> impl Iterator<Item = Completion> {
        let above = self
            .spot
            .program
            .symbols
            .iter()
            .filter(move |symbol| symbol.location.item <= self.spot.item && is_wanted(&symbol.meaning));
        above.map(move |symbol| self.offer(&symbol.name, kind_of(&symbol.meaning), symbol.meaning.noun(), ""))
    }

    fn loops(self, program: &Program, schedule: usize, stage: StageId, branch: usize) -> Vec<Completion> {
        let loops = program.schedules[schedule].schedule.loops_in(stage, branch).writable();
        let detail = |kind: LoopKind| {
            format!(
                "{} loop of {}",
                if kind == LoopKind::Serial { "serial" } else { kind.name() },
                program.pipeline.stage_name(stage)
            )
        };
        loops.map(|(name, kind)| self.offer(name, TokenKind::Loop, &detail(kind), "")).collect()
    }

    /// The loops that exist just before the directive whose bracket is at that position.
    fn loops_before(self, bracket: usize) -> Option<Vec<Completion>> {
        let (spot, dot) = (self.spot, self.before.get(bracket.checked_sub(2)?)?);
        // A directive that changes nothing ends the chain, so that its call tells the stage.
        let chain = format!("{}.no_profiling()", &spot.unit().text()[..dot.span.start as usize]);
        let unit = File::parse(&chain).units().next()?.unit.clone();
        let items = spot.program.items[..spot.item]
            .iter()
            .cloned()
            .chain([Item { unit, block: spot.program.items[spot.item].block }]);
        let size = |name: &str| {
            if let Meaning::Size(size) = &spot.program.symbol(name)?.meaning {
                Some(size.clone())
            } else {
                None
            }
        };
        let program = Program::new(items.collect(), &size);
        let call = program.calls.last().filter(|call| call.item == spot.item)?;
        Some(self.loops(&program, call.schedule, call.stage, call.branch))
    }

    fn in_directive(self, entry: &Entry, bracket: usize, commas: usize) -> Vec<Completion> {
        let (program, overloads) = (self.spot.program, overloads_of(entry));
        let fitting = self.fitting(&overloads, bracket).into_iter();
        let parameters = fitting.filter_map(|number| parameter_at(&overloads[number], commas)).collect_vec();
        let takes = |kind: Parameter| parameters.iter().any(|own| Parameter::named(own) == kind);
        let tails = Tail::ALL.map(|tail| {
            self.offer(
                tail.name(),
                TokenKind::Constant,
                "tail strategy",
                directives::tail_documentation(tail),
            )
        });
        if self.before.last().is_some_and(|last| last.token == Token::ColonColon)
            || self.text(self.before.len().wrapping_sub(2)) == "TailStrategy"
        {
            return tails.into();
        }
        let mut found = Vec::new();
        match self.meaning(bracket + 1) {
            _ if takes(Parameter::Func) => {
                found.extend(self.symbols(|meaning| matches!(meaning, Meaning::Buffer(Buffer::Func(_)))))
            }
            Some(&Meaning::Buffer(Buffer::Func(func))) if takes(Parameter::OtherLoop) => {
                let stages =
                    (0..program.pipeline.funcs[func].stages.len()).map(|stage| StageId { func, stage });
                found.extend(
                    stages
                        .flat_map(|stage| self.loops(program, self.spot.schedule(), stage, 0))
                        .unique_by(|own| own.label.clone()),
                );
            }
            _ if takes(Parameter::Loop) => {
                found.extend(self.loops_before(bracket).unwrap_or_default());
            }
            _ => {}
        }
        found.extend(
            self.symbols(|meaning| matches!(meaning, Meaning::Size(_))).filter(|_| takes(Parameter::Size)),
        );
        found.extend(tails.into_iter().filter(|_| takes(Parameter::Tail)));
        found
    }

    /// After `r.`, `src.` or `src.dim(0).`.
    fn members(self, dot: usize) -> Vec<Completion> {
        let names: &[&str] = match self.meaning(dot.wrapping_sub(1)) {
            Some(Meaning::Rdom(_)) if dot == 1 => &["where"],
            Some(Meaning::Rdom(rdom)) => {
                &["x", "y", "z", "w"][..self.spot.program.pipeline.rdoms[*rdom].extents.len().min(4)]
            }
            Some(Meaning::Buffer(_)) => &["width", "height", "channels", "dim"],
            _ => &["extent", "min", "max"],
        };
        names
            .iter()
            .map(|name| {
                self.offer(name, if name.len() == 1 { TokenKind::Loop } else { TokenKind::Method }, "", "")
            })
            .collect()
    }

    fn in_definition(self) -> Vec<Completion> {
        let left = self.before.iter().take_while(|lexeme| !lexeme.token.is_assignment()).enumerate().skip(2);
        let variables = left.filter(|(at, lexeme)| {
            lexeme.token == Token::Name && self.meaning(*at).is_none() && self.text(at - 1) != "."
        });
        let variables = variables.map(|(at, _)| self.offer(self.text(at), TokenKind::Loop, "variable", ""));
        let builtins = builtins::BUILTINS.iter().flat_map(|builtin| {
            builtin.names.iter().map(move |name| {
                self.offer(
                    name,
                    TokenKind::Method,
                    &format!("{name}({})", builtin.parameters),
                    builtin.documentation,
                )
            })
        });
        let symbols = self.symbols(|meaning| !matches!(meaning, Meaning::Schedule(_) | Meaning::Broken));
        variables.chain(symbols).chain(builtins).unique_by(|own| own.label.clone()).collect()
    }
}

/// `None` where funcs have nothing to say.
pub(in crate::ide) fn completions(typed: Typed<'_>) -> Option<Vec<Completion>> {
    let last = typed.before.len().checked_sub(1)?;
    let (form, follows_dot) = (typed.spot.unit().form(), typed.before[last].token == Token::Dot);
    let is_scheduled =
        form == Form::Chain && matches!(typed.meaning(0), Some(Meaning::Buffer(Buffer::Func(_))));
    let directive = |entry: &Entry| {
        let signature = entry.signatures().next().unwrap_or_default();
        Completion {
            rank: COMMON_DIRECTIVES.iter().take_while(|name| **name != entry.name).count(),
            ..typed.offer(entry.name, TokenKind::Method, &signature, &hover::documentation(entry))
        }
    };
    Some(match (form, typed.directive()) {
        _ if is_scheduled && follows_dot && typed.open.is_empty() => {
            DIRECTIVES.iter().map(directive).collect()
        }
        (_, Some((entry, bracket, commas)))
            if !follows_dot || typed.text(last.wrapping_sub(1)) == "TailStrategy" =>
        {
            typed.in_directive(entry, bracket, commas)
        }
        (Form::Chain | Form::Define(_) | Form::Rdom | Form::Output | Form::Input, _) if follows_dot => {
            typed.members(last)
        }
        (Form::Define(_), _) if typed.is_naming_variables() => Vec::new(),
        (Form::Chain | Form::Define(_), _) => typed.in_definition(),
        (Form::Output, _) if last == 0 => {
            typed.symbols(|meaning| matches!(meaning, Meaning::Buffer(Buffer::Func(_)))).collect()
        }
        (Form::Input, _) if typed.before[last].token == Token::Colon => {
            builtins::TYPES.map(|name| typed.offer(name, TokenKind::Constant, "type", "")).into()
        }
        (Form::Input | Form::Output | Form::Rdom, _) if !typed.open.is_empty() => {
            typed.symbols(|meaning| matches!(meaning, Meaning::Size(_))).collect()
        }
        (Form::Input | Form::Output | Form::Rdom | Form::OpenSchedule, _) => Vec::new(),
        _ => return None,
    })
}

pub(in crate::ide) fn signature(typed: Typed<'_>) -> Option<Signature> {
    let form = typed.spot.unit().form();
    let of_bracket = |&(bracket, commas): &(usize, usize)| {
        let name = typed.text(bracket.checked_sub(1)?);
        let (overloads, markdown) = match form {
            Form::Input | Form::Output | Form::Rdom | Form::Declare if bracket == 2 => {
                declaration_parameters(typed.text(0), commas)
                    .map(|(names, text)| (vec![names], text.to_owned()))?
            }
            Form::Chain | Form::Define(_) => typed.call_parameters(bracket)?,
            _ => return None,
        };
        let active_overload = typed.fitting(&overloads, bracket).first().copied().unwrap_or(0);
        let active_parameter =
            commas.min(overloads[active_overload].iter().position(|own| own == "...").unwrap_or(usize::MAX));
        let overloads =
            overloads.into_iter().map(|own| (format!("{name}({})", own.join(", ")), own)).collect();
        Some(Signature { overloads, markdown, active_overload, active_parameter })
    };
    typed.open.iter().rev().find_map(of_bracket)
}

/// The parameters after `input src`, `output f` or `rdom r`, for as many dimensions as are typed, and what they mean.
fn declaration_parameters(keyword: &str, commas: usize) -> Option<(Vec<String>, &'static str)> {
    let (each, meaning): (&[&str], _) = match keyword {
        "input" => (&["size"], "The size of each dimension, innermost first."),
        "output" => (&["size"], "The size that is wanted of each dimension, innermost first."),
        "rdom" | "RDom" => {
            (&["min", "extent"], "A minimum and an extent for each variable, innermost first.")
        }
        _ => return None,
    };
    let dimensions = (0..=(commas / each.len()).max(1)).map(axis);
    let names = dimensions.cartesian_product(each).map(|(axis, what)| format!("{axis}_{what}"));
    Some((names.chain(["...".to_owned()]).collect(), meaning))
}

fn axis(dimension: usize) -> String {
    ["x", "y", "z", "w"].get(dimension).map_or_else(|| format!("dim{dimension}"), |name| (*name).to_owned())
}

/// The parameter that an argument goes to, where a last `...` takes all the rest.
fn parameter_at(parameters: &[String], position: usize) -> Option<&str> {
    parameters.get(position).or(parameters.last().filter(|last| *last == "...")).map(String::as_str)
}

fn overloads_of(entry: &Entry) -> Vec<Vec<String>> {
    entry.overloads().map(|own| own.into_iter().map_into().collect()).collect()
}
