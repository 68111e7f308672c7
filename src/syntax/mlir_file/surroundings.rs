//! How much of a file has to be read to answer a question about one place.

use rustc_hash::FxHashMap;

use super::body::Body;
use super::file::File;
use super::ops::Kind;
use super::pages::Line;
use super::statement::StatementKind;

impl<'a> Body<'a> {
    /// The smallest body that holds all that the statement at `offset` can see.
    pub(crate) fn around(file: &'a File, offset: usize) -> Option<Body<'a>> {
        let place = file.pages.line_at(offset)?.place;
        let body = Body::new(file, [file.pages.unit(place)]);
        Some(if body.is_in_whole_function(offset) {
            body
        } else {
            Body::new(file, [file.pages.chunk(place)])
        })
    }

    /// As [`Body::around`]; at a tensor or memref, also with the functions that its own calls, directly or not.
    pub(crate) fn with_callees(file: &'a File, offset: usize) -> Option<Body<'a>> {
        let body = Body::around(file, offset)?;
        let (pages, place) = (&file.pages, file.pages.line_at(offset)?.place);
        if body.ops().all(|op| body.kind(op) != Kind::Call)
            || body.statement_count() > pages.lines(pages.unit(place)).count()
            || body.occurrence_at(offset).is_some_and(|one| !body.is_buffer(one.value))
        {
            return Some(body);
        }
        let symbol = |line: Line<'a>| line.names().find_map(|name| name.symbol());
        let heads = pages
            .lines(pages.chunk(place))
            .filter(|l| l.kind() == StatementKind::Op && l.statement().starts_unit());
        let mut functions: FxHashMap<_, _> =
            heads.filter_map(|line| Some((symbol(line)?, line.place))).collect();
        let (mut units, mut next) = (vec![pages.unit(place)], 0);
        while let Some(unit) = units.get(next).cloned() {
            let calls = pages.lines(unit).filter(|line| line.statement().op.kind() == Kind::Call);
            units.extend(
                calls.filter_map(|call| functions.remove(symbol(call)?)).map(|head| pages.unit(head)),
            );
            next += 1;
        }
        units.sort_by_key(|unit| unit.start);
        units.dedup();
        Some(Body::new(file, units))
    }

    /// Whether the body has all of the function around `offset`. It does not if another function is nested in that one, since
    /// each function starts a unit.
    fn is_in_whole_function(&self, offset: usize) -> bool {
        let is_closed =
            |op| self.statements(op).last().is_some_and(|(line, _)| !line.statement().opens_region);
        let mut around = self.op_at(offset).into_iter().flat_map(|op| self.ancestors(op));
        around.any(|op| self.kind(op) == Kind::Function && is_closed(op))
    }
}
