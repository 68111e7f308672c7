//! Signature help: the overloads of the call that is being typed, and the parameter at the cursor.

use itertools::Itertools;

use super::cursor::Cursor;
use super::typing::Typing;
use crate::ide::{Signature, halide};
use crate::semantics::affine_file::{Inquiry, methods};
use crate::syntax::affine_file::Token;

pub(super) fn signature(cursor: Cursor<'_>, inquiry: &Inquiry<'_>) -> Option<Signature> {
    let typing = Typing::new(cursor);
    if let Some(found) = typing.of_funcs(inquiry, halide::signature) {
        return Some(found);
    }
    let (open, (_, method)) = typing.open_brackets().into_iter().rev().find_map(|open| {
        let name = open.at.checked_sub(1).filter(|_| typing.token(open.at) == Some(Token::OpenParen))?;
        let dot = name.checked_sub(1).filter(|&dot| typing.token(dot) == Some(Token::Dot));
        let receiver = dot.map(|dot| typing.receiver(dot, inquiry));
        Some((open, methods::find(receiver.as_ref(), typing.text(name))?))
    })?;
    let overloads = method.signatures().zip(method.overloads()).map(|(signature, parameters)| {
        (format!("{signature} -> {}", method.gives), parameters.map(str::to_owned).collect_vec())
    });
    let overloads = overloads.collect_vec();
    let fits = |(_, parameters): &(String, Vec<String>)| parameters.len() > open.commas;
    let active_overload = overloads.iter().position(fits).unwrap_or(overloads.len().saturating_sub(1));
    let repeats = overloads
        .get(active_overload)
        .and_then(|(_, parameters)| parameters.iter().position(|name| name == "..."));
    let active_parameter = open.commas.min(repeats.unwrap_or(usize::MAX));
    Some(Signature { overloads, markdown: method.documentation.into(), active_overload, active_parameter })
}
