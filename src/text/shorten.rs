//! A user's text, cut down to fit a message, a hint or an outline. None of it is read beyond the cut.

use itertools::Itertools;

/// At most that many characters, and `...` if there were more.
pub(crate) fn shortened(text: &str, most_chars: usize) -> String {
    first_chars(text.chars(), most_chars)
}

/// As [`shortened`], after each run of blanks and line ends has become one space.
pub(crate) fn one_line(text: &str, most_chars: usize) -> String {
    let spaced = text.trim().chars().map(|c| if c.is_whitespace() { ' ' } else { c });
    first_chars(spaced.dedup_by(|a, b| (*a, *b) == (' ', ' ')), most_chars)
}

fn first_chars(mut chars: impl Iterator<Item = char>, most: usize) -> String {
    let kept: String = chars.by_ref().take(most).collect();
    if chars.next().is_some() { kept + "..." } else { kept }
}

#[test]
fn the_cut_counts_characters_and_comes_after_the_blanks_are_merged() {
    assert_eq!([shortened("größe", 5), shortened("größe", 3)], ["größe", "grö..."]);
    assert_eq!([one_line(" a +\r\n\t b\n", 5), one_line("a   +   b", 3)], ["a + b", "a +..."]);
}
