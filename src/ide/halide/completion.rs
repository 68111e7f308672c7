//! Completion and signature help in chains of directives and in definitions. What is being typed seldom parses, so this
//! reads tokens.

use itertools::Itertools;

use super::{Spot, hover};
use crate::ide::{Completion, Signature, TokenKind};
use crate::schedule::{Buffer, LoopKind, StageId, Tail};
use crate::semantics::halide::directives::{self, DIRECTIVES, Entry};
use crate::semantics::halide::{Item, Meaning, Program, builtins};
use crate::syntax::affine_file::{File, Form, Lexeme, Token};
use crate::text::Span;

/// A statement up to the word that is being typed.
#[derive(Clone, Copy)]
pub(in crate::ide) struct Typed<'a> {
    pub(in crate::ide) spot: Spot<'a>,
    pub(in crate::ide) before: &'a [Lexeme],
    /// For each `(` that is open, outermost first: its position in `before`, and the commas since.
    pub(in crate::ide) open: &'a [(usize, usize)],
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
        Completion {
            label: label.into(),
            kind,
            detail: detail.into(),
            markdown: markdown.into(),
            replaces: self.replaces,
        }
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
        above.map(move |symbol| {
            self.offer(&symbol.name, super::kind_of(&symbol.meaning), symbol.meaning.noun(), "")
        })
    }

    fn loops(self, program: &Program, schedule: usize, stage: StageId) -> Vec<Completion> {
        let loops = program.schedules[schedule]
            .schedule
            .loops(stage)
            .visible()
            .filter(|(name, _)| crate::semantics::halide::is_writable(name));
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
        let chain = format!("{}.store_in()", &spot.unit().text()[..dot.span.start as usize]);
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
        Some(self.loops(&program, call.schedule, call.stage))
    }

    fn in_directive(self, entry: &Entry, bracket: usize, commas: usize) -> Vec<Completion> {
        let (program, parameters) = (
            self.spot.program,
            entry
                .overloads()
                .filter_map(|own| own.get(commas).or(own.last().filter(|last| **last == "...")).copied())
                .collect_vec(),
        );
        let takes = |words: &[&str]| {
            parameters.iter().any(|parameter| words.iter().any(|word| parameter.contains(word)))
        };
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
            _ if takes(&["func"]) => {
                found.extend(self.symbols(|meaning| matches!(meaning, Meaning::Buffer(Buffer::Func(_)))))
            }
            Some(&Meaning::Buffer(Buffer::Func(func))) if entry.name.ends_with("_at") => {
                let stages =
                    (0..program.pipeline.funcs[func].stages.len()).map(|stage| StageId { func, stage });
                found.extend(
                    stages
                        .flat_map(|stage| self.loops(program, self.spot.schedule(), stage))
                        .unique_by(|own| own.label.clone()),
                );
            }
            _ if parameters.iter().any(|own| {
                ["old", "var", "x", "y", "z", "innermost", "next", "...", "{olds}", "{dimensions}"]
                    .contains(own)
            }) || (entry.name == "fuse" && commas < 2) =>
            {
                found.extend(self.loops_before(bracket).unwrap_or_default());
            }
            _ => {}
        }
        found.extend(
            self.symbols(|meaning| matches!(meaning, Meaning::Size(_)))
                .filter(|_| takes(&["factor", "min", "extent", "modulus", "size"])),
        );
        found.extend(tails.into_iter().filter(|_| takes(&["tail"])));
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
        typed.offer(
            entry.name,
            TokenKind::Method,
            &entry.signatures().next().unwrap_or_default(),
            &hover::documentation(entry),
        )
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
    let of_bracket = |&(bracket, commas): &(usize, usize)| {
        let name = typed.text(bracket.checked_sub(1)?);
        let is_method = typed.text(bracket.wrapping_sub(2)) == ".";
        let (overloads, markdown): (Vec<Vec<String>>, _) = match typed.meaning(bracket - 1) {
            _ if is_method => {
                let entry = directives::find(name)?;
                (
                    entry.overloads().map(|own| own.into_iter().map_into().collect()).collect(),
                    entry.documentation,
                )
            }
            Some(Meaning::Buffer(Buffer::Func(func))) => (
                vec![
                    typed.spot.program.pipeline.funcs[*func]
                        .arguments
                        .iter()
                        .map(|own| own.to_string())
                        .collect(),
                ],
                "",
            ),
            Some(_) => return None,
            None => builtins::find(name).map(|builtin| {
                (vec![builtin.parameters.split(", ").map_into().collect()], builtin.documentation)
            })?,
        };
        let has_list = typed
            .before
            .get(bracket + 1)
            .is_some_and(|first| matches!(first.token, Token::OpenBrace | Token::OpenSquare));
        let fits = |own: &Vec<String>| own.len() > commas && own[0].starts_with('{') == has_list;
        let active_overload = overloads.iter().position(fits).unwrap_or(0);
        let active_parameter =
            commas.min(overloads[active_overload].iter().position(|own| own == "...").unwrap_or(usize::MAX));
        let overloads =
            overloads.into_iter().map(|own| (format!("{name}({})", own.join(", ")), own)).collect();
        Some(Signature { overloads, markdown: markdown.into(), active_overload, active_parameter })
    };
    typed
        .open
        .iter()
        .rev()
        .find_map(of_bracket)
        .filter(|_| matches!(typed.spot.unit().form(), Form::Chain | Form::Define(_)))
}
