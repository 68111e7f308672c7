//! A canvas that grows downwards. It has a background of its own, so it is legible on any theme.

use std::collections::BTreeMap;
use std::fmt::Write;

use crate::text::shortened;

/// The width of a character in a label.
const CHAR_WIDTH: i64 = 7;
pub(super) const LABEL_HEIGHT: i64 = 11;
pub(super) const LINE_HEIGHT: i64 = 17;
pub(super) const MARGIN: i64 = 12;

/// The number of colours in the ramp.
const SHADES: usize = 32;

/// Longer lines are wrapped, and longer titles cut.
const MAX_LINE_CHARS: usize = 90;

const STYLE: &str = "\
text{font:11px ui-monospace,Menlo,Consolas,'DejaVu Sans Mono',monospace;fill:#444c56;white-space:pre}\
.t{font-weight:bold}.m{text-anchor:middle}.e{text-anchor:end}.c text{fill:#14181c;text-anchor:middle}\
.b{fill:#fff;stroke:#d0d7de}.o{fill:none;stroke:#14181c;stroke-width:1.5}\
@media(prefers-color-scheme:dark){text{fill:#c9d1d9}.b{fill:#22272e;stroke:#444c56}}";

const HATCH: &str = r##"<pattern id="h" width="5" height="5" patternUnits="userSpaceOnUse" patternTransform="rotate(45)"><path d="M1 0v5" stroke="#14181c" stroke-opacity=".4"/></pattern>"##;

#[derive(Clone, Copy)]
pub(super) struct Rect {
    pub(super) x: i64,
    pub(super) y: i64,
    pub(super) width: i64,
    pub(super) height: i64,
}

impl Rect {
    pub(super) fn middle(self) -> (i64, i64) {
        (self.x + self.width / 2, self.y + self.height / 2)
    }

    fn path(self) -> String {
        format!("M{} {}h{}v{}h-{}z", self.x, self.y, self.width, self.height, self.width)
    }
}

#[derive(Clone, Copy)]
pub(super) enum Anchor {
    Start,
    Middle,
    End,
}

pub(super) struct Canvas {
    body: String,
    width: i64,
    /// Where the next thing goes.
    pub(super) bottom: i64,
}

impl Canvas {
    pub(super) fn new(title: &str) -> Canvas {
        let shown = shortened(title, MAX_LINE_CHARS);
        let bottom = MARGIN + LINE_HEIGHT;
        let body = format!(r#"<text class="t" x="{MARGIN}" y="{}">{}</text>"#, bottom - 5, escaped(&shown));
        Canvas { body, width: MARGIN + text_width(&shown), bottom }
    }

    pub(super) fn caption(&mut self, text: &str) {
        let mut lines = vec![String::new()];
        for word in text.split(' ') {
            match lines.last_mut() {
                Some(line) if line.is_empty() => line.push_str(word),
                Some(line) if line.len() + word.len() < MAX_LINE_CHARS => *line += &format!(" {word}"),
                _ => lines.push(word.into()),
            }
        }
        for line in lines {
            self.bottom += LINE_HEIGHT;
            self.text(MARGIN, self.bottom - 5, Anchor::Start, &line);
        }
    }

    /// `y` is the baseline.
    pub(super) fn text(&mut self, x: i64, y: i64, anchor: Anchor, text: &str) {
        let (class, reach) = match anchor {
            Anchor::Start => ("", text_width(text)),
            Anchor::Middle => (r#" class="m""#, text_width(text) / 2),
            Anchor::End => (r#" class="e""#, 0),
        };
        self.width = self.width.max(x + reach);
        let _ = write!(self.body, r#"<text{class} x="{x}" y="{y}">{}</text>"#, escaped(text));
    }

    /// Fills rectangles with shades of the ramp. A lower shade covers a higher one.
    pub(super) fn fill(&mut self, cells: impl IntoIterator<Item = (Rect, usize)>, has_borders: bool) {
        let mut paths = BTreeMap::<usize, String>::new();
        for (rect, shade) in cells {
            self.width = self.width.max(rect.x + rect.width);
            *paths.entry(shade).or_default() += &rect.path();
        }
        let borders = if has_borders { r##" stroke="#fff" stroke-width=".6""## } else { "" };
        let _ = write!(self.body, r#"<g shape-rendering="crispEdges"{borders}>"#);
        for (shade, path) in paths.into_iter().rev() {
            let _ = write!(self.body, r#"<path fill="{}" d="{path}"/>"#, colour(shade));
        }
        self.body += "</g>";
    }

    /// Writes into the middle of each rectangle that has the room.
    pub(super) fn label(&mut self, cells: impl IntoIterator<Item = (Rect, String)>) {
        self.body += r#"<g class="c">"#;
        for (rect, label) in cells {
            if text_width(&label) <= rect.width && rect.height >= LABEL_HEIGHT {
                let (x, y) = rect.middle();
                self.text(x, y + 4, Anchor::Start, &label);
            }
        }
        self.body += "</g>";
    }

    pub(super) fn outline(&mut self, rects: impl IntoIterator<Item = Rect>) {
        self.path(r#"class="o""#, rects);
    }

    pub(super) fn hatch(&mut self, rects: impl IntoIterator<Item = Rect>) {
        self.path(r#"fill="url(#h)""#, rects);
    }

    fn path(&mut self, style: &str, rects: impl IntoIterator<Item = Rect>) {
        let data: String = rects.into_iter().map(Rect::path).collect();
        let _ = write!(self.body, r#"<path {style} d="{data}"/>"#);
    }

    pub(super) fn finish(self) -> String {
        let (width, height, body) = (self.width + MARGIN, self.bottom + MARGIN, self.body);
        let size = format!(r#"width="{width}" height="{height}" viewBox="0 0 {width} {height}""#);
        let panel = format!(
            r#"<rect class="b" x=".5" y=".5" width="{}" height="{}" rx="6"/>"#,
            width - 1,
            height - 1
        );
        format!(
            "<svg xmlns=\"http://www.w3.org/2000/svg\" {size}><style>{STYLE}</style>{HATCH}{panel}{body}</svg>\n"
        )
    }
}

pub(super) fn text_width(text: &str) -> i64 {
    CHAR_WIDTH * text.chars().count() as i64
}

/// The shade of the thing at `rank` among `count`.
pub(super) fn shade(rank: usize, count: usize) -> usize {
    rank * (SHADES - 1) / count.saturating_sub(1).max(1)
}

/// A shade for one of many threads, far from those of its neighbours.
pub(super) fn scattered_shade(thread: i64) -> usize {
    let (lane, warp) = (thread.rem_euclid(32) as usize, thread.div_euclid(32).rem_euclid(32) as usize);
    (lane * 13 + warp * 7) % SHADES
}

/// From blue through green and yellow to red, all light enough for dark labels.
fn colour(shade: usize) -> String {
    format!("hsl({},72%,74%)", 240 - 240 * shade.min(SHADES - 1) / (SHADES - 1))
}

/// XML has no way to write most control characters, nor U+FFFE and U+FFFF.
fn escaped(text: &str) -> String {
    let legal = text.replace(|c: char| c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}'), "\u{fffd}");
    legal.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}
