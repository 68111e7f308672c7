//! The code blocks that hovers begin with.

use itertools::Itertools;

use crate::ide::markdown;
use crate::schedule::Buffer;
use crate::semantics::halide::Program;

/// The statement that defines a name, as written.
pub(super) fn definition(program: &Program, name: &str) -> Option<String> {
    let unit = &program.items[program.symbol(name)?.location.item].unit;
    Some(code_block(unit.name_at(unit.span()).text))
}

/// A longer text is cut off; `lower` prints all of a nest.
pub(super) fn code_block(text: &str) -> String {
    const MOST_LINES: usize = 60;
    const MOST_CHARS: usize = 240;
    let cut = |line: &str| crate::text::shortened(line, MOST_CHARS);
    let mut lines = text.split(['\n', '\r']).filter(|line| !line.is_empty());
    let shown = lines.by_ref().take(MOST_LINES).map(cut).join("\n");
    markdown::block("affine", &format!("{shown}{}", if lines.next().is_some() { "\n..." } else { "" }))
}

pub(super) fn buffer_head(program: &Program, buffer: Buffer) -> Option<String> {
    match buffer {
        Buffer::Input(_) => definition(program, program.pipeline.name(buffer)),
        Buffer::Func(func) => {
            let own = &program.pipeline.funcs[func];
            Some(code_block(&format!("{}({})", own.name, own.arguments.join(", "))))
        }
    }
}
