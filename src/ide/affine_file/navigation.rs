//! Definitions, references and renaming.

use itertools::Itertools;
use ropey::Rope;
use rustc_hash::FxHashSet;

use super::cursor::Cursor;
use crate::ide::Occurrences;
use crate::semantics::affine_file::{Binding, Model, Value, methods};
use crate::semantics::halide::Location;
use crate::syntax::affine_file::{File, Kind, Literal, Name, Node, Unit, is_name_char};
use crate::text::{Span, TextEdit, apply};

/// What a name stands for.
#[derive(Clone, Copy)]
pub(super) enum Referent<'a> {
    /// The unit that defines it.
    Alias(usize),
    /// A name without `#`, or an imported one.
    Bare(&'a Binding),
    /// A dim or symbol of a literal in the unit `index`.
    Input { index: usize, literal: Literal<'a>, declaration: Name<'a> },
}

impl<'a> Referent<'a> {
    pub(super) fn at(cursor: Cursor<'a>) -> Option<Referent<'a>> {
        let (model, word) = (cursor.model, cursor.word()?);
        if cursor.defined_alias().is_some() {
            return Some(Referent::Alias(cursor.index));
        }
        if word.text.starts_with('#') {
            return model
                .alias(word.text)
                .map(Referent::Alias)
                .or_else(|| model.binding(word.text).map(Referent::Bare));
        }
        if let Some(literal) = literal_at(cursor.unit, word.span)
            && let Some(declaration) = inputs(literal).find(|input| input.text == word.text)
            && mentions(literal, word.text).contains(&word.span)
        {
            return Some(Referent::Input { index: cursor.index, literal, declaration });
        }
        let name = word.before_dot();
        let binding = model.binding(name.text)?;
        let mut is_it = model.unit_of_item(binding.item) == cursor.index && binding.span == name.span;
        cursor.unit.visit_free_names(|free| is_it |= free.span == name.span);
        is_it.then_some(Referent::Bare(binding))
    }

    pub(super) fn occurrences(self, model: &Model) -> Occurrences {
        let (definition, uses) = match self {
            Referent::Alias(index) => {
                let name = model.alias_name(index);
                let first = name.filter(|name| model.alias(name.text) == Some(index));
                (
                    name.map(|name| (index, name.span)),
                    first.iter().flat_map(|name| model.uses_of(name.text)).collect_vec(),
                )
            }
            Referent::Bare(binding) => {
                (Some((model.unit_of_item(binding.item), binding.span)), bare_uses(model, &binding.name))
            }
            Referent::Input { index, literal, declaration } => (
                Some((index, declaration.span)),
                mentions(literal, declaration.text).map(|span| (index, span)).collect(),
            ),
        };
        let place = |(index, span)| model.place(index, span);
        let uses =
            uses.into_iter().filter(|used| Some(*used) != definition).map(place).sorted().dedup().collect();
        Occurrences { definition: definition.map(place), uses }
    }

    pub(super) fn rename(self, model: &Model, new_name: &str) -> Result<Vec<TextEdit>, String> {
        let has_hash = matches!(self, Referent::Alias(_))
            || matches!(self, Referent::Bare(own) if own.name.starts_with('#'));
        let new_name =
            if has_hash && !new_name.starts_with('#') { &format!("#{new_name}") } else { new_name };
        match self {
            Referent::Alias(index) => {
                check_alias(model, model.alias_name(index).map_or("", |own| own.text), new_name)?
            }
            Referent::Bare(imported) if has_hash => check_alias(model, &imported.name, new_name)?,
            Referent::Bare(binding) => check_bare(model, binding, new_name)?,
            Referent::Input { literal, declaration, .. } => check_input(literal, declaration, new_name)?,
        }
        let Occurrences { definition, uses } = self.occurrences(model);
        renaming(model, definition.into_iter().chain(uses).sorted(), new_name)
    }
}

/// `mentions` are those of one loop variable.
pub(super) fn rename_loop(model: &Model, mentions: &[Span], name: &str) -> Result<Vec<TextEdit>, String> {
    check_spelling(name)?;
    let (program, own) = (model.program(), FxHashSet::from_iter(mentions));
    let is_other = |other: &Location| program.text(*other) == name && !own.contains(&model.locate(*other));
    let is_taken = model.binding(name).is_some() || name == "outermost" || !bare_uses(model, name).is_empty();
    if is_taken || program.loop_mentions.iter().any(is_other) {
        return Err(format!("`{name}` is already in use"));
    }
    renaming(model, mentions.iter().copied(), name)
}

/// No word is reserved, but some change how the signs around them are read: `cast < 3`, `(int) - 1`.
fn renaming(
    model: &Model,
    mentions: impl Iterator<Item = Span>,
    name: &str,
) -> Result<Vec<TextEdit>, String> {
    let edits = mentions.map(|span| TextEdit::replace(span, name)).collect_vec();
    let text: String = model.units().map(|placed| placed.unit.text()).collect();
    let renamed = File::parse(&apply(&Rope::from(text), &edits));
    let mut pairs = model.units().zip_longest(renamed.units());
    if pairs.all(|pair| pair.both().is_some_and(|(old, new)| old.unit.is_built_as(new.unit))) {
        return Ok(edits);
    }
    Err(format!("with the name `{name}`, a statement would be read in another way"))
}

fn bare_uses(model: &Model, name: &str) -> Vec<(usize, Span)> {
    let mut uses = model.uses_of(name).collect_vec();
    for &index in model.item_units() {
        model
            .unit(index)
            .visit_free_names(|free| uses.extend((free.text == name).then_some((index, free.span))));
    }
    let loops: FxHashSet<Span> = model.program().loop_mentions.iter().map(|&own| model.locate(own)).collect();
    // Above its definition, a name such as `s0` is still the built-in one.
    let hides_built_in = model.binding(name).filter(|_| Value::built_in(name).is_some());
    let first = hides_built_in.map_or(0, |binding| model.unit_of_item(binding.item));
    uses.retain(|&(index, span)| index >= first && !loops.contains(&model.place(index, span)));
    uses
}

fn literal_at(unit: &Unit, span: Span) -> Option<Literal<'_>> {
    unit.path_to(span.start as usize).into_iter().find_map(|node| match node.kind() {
        Kind::Literal(literal) => Some(literal),
        _ => None,
    })
}

fn inputs(literal: Literal<'_>) -> impl Iterator<Item = Name<'_>> {
    literal.dims.chain(literal.symbols).map(Node::as_name)
}

/// Where a literal declares or uses a name.
fn mentions<'a>(literal: Literal<'a>, name: &'a str) -> impl Iterator<Item = Span> {
    let uses = literal.body.flat_map(Node::descendants).filter_map(Node::name);
    inputs(literal).chain(uses).filter(move |mention| mention.text == name).map(|mention| mention.span)
}

fn check_spelling(name: &str) -> Result<(), String> {
    if name.starts_with(|c: char| c.is_alphabetic() || c == '_') && name.chars().all(is_name_char) {
        return Ok(());
    }
    Err(format!(
        "`{name}` is no name: start with a letter or `_`, and go on with letters, digits, `_` and `$`"
    ))
}

fn check_alias(model: &Model, old: &str, name: &str) -> Result<(), String> {
    if name.len() < 2 || !name.chars().skip(1).all(is_name_char) {
        return Err(format!("`{name}` is no name: after the `#`, use letters, digits, `_` and `$`"));
    }
    match model.definition(name) {
        Some(_) if name != old => Err(format!("`{name}` is already defined")),
        _ => Ok(()),
    }
}

fn check_bare(model: &Model, binding: &Binding, name: &str) -> Result<(), String> {
    check_spelling(name)?;
    if name == &*binding.name {
        return Ok(());
    }
    if model.binding(name).is_some() {
        return Err(format!("`{name}` is already defined"));
    }
    if !bare_uses(model, name).is_empty()
        || model.program().loop_mentions.iter().any(|own| model.program().text(*own) == name)
    {
        let is_built_in = Value::built_in(name).is_some() || methods::find(None, name).is_some();
        return Err(format!(
            "`{name}` is already used here{}",
            if is_built_in { ", for the built-in one" } else { "" }
        ));
    }
    let is_shadowed = |&(index, span): &(usize, Span)| {
        let string = model.unit(index).path_to(span.start as usize).last().and_then(|node| node.string());
        literal_at(model.unit(index), span)
            .is_some_and(|literal| inputs(literal).any(|input| input.text == name))
            || string.is_some_and(|string| {
                string.text.split(|letter| !is_name_char(letter)).any(|word| word == name)
            })
    };
    if bare_uses(model, &binding.name).iter().any(is_shadowed) {
        return Err(format!(
            "a map that uses `{}` has a dim or symbol `{name}`, which would hide it",
            binding.name
        ));
    }
    Ok(())
}

fn check_input(literal: Literal<'_>, declaration: Name<'_>, name: &str) -> Result<(), String> {
    check_spelling(&name.replace('.', "_"))?;
    if !name.is_ascii() || name.starts_with('.') {
        return Err(
            "MLIR starts the name of a dim or symbol with a letter or `_`, and allows only ASCII in it"
                .to_owned(),
        );
    }
    if name != declaration.text && mentions(literal, name).next().is_some() {
        return Err(format!("`{name}` is already used in this literal"));
    }
    Ok(())
}
