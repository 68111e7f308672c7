//! Refactorings of one op: compose its chain, simplify it with the loops' ranges, drop unused operands.
//!
//! MLIR refuses a loop's index as a symbol, and a dim as a factor or divisor. A rewrite that would need
//! either is not offered.

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::pace::quick;
use crate::affine::{Expr, Map, Set, Space};
use crate::ide::Request;
use crate::semantics::diagnostic::Fix;
use crate::semantics::literal::read_mlir;
use crate::semantics::mlir_file::{Analysis, Ir, Numbering, variables};
use crate::syntax::mlir_file::{
    Applied, Body, Bound, Combine, Kind, MapText, OpRef, Reading, Subscripts, Token, ValueId,
};
use crate::text::{Span, TextEdit};

pub(super) fn at(ir: &Ir, offset: usize, request: &Request) -> Vec<Fix> {
    let has_maps = |kind| is_index_op(kind) || kind.applies_its_maps();
    let is_worth_it = ir.file.pages.line_at(offset).is_some_and(|line| has_maps(line.statement().op.kind()));
    let Some(body) = is_worth_it.then(|| Body::around(&ir.file, offset)).flatten() else { return Vec::new() };
    let Some(op) = body.op_at(offset) else { return Vec::new() };
    let mut rewriter = Rewriter { analysis: ir.analysis(&body, quick(request)), op, reading: body.read(op) };
    let mut expressible = ir.analysis(&body, quick(request));
    expressible.stays_expressible = true;
    let maps = maps_of(&rewriter.reading);
    let actions = [
        ("Compose the chain into one `affine.apply`", rewriter.compose(expressible).unwrap_or_default()),
        ("Simplify with the known ranges", maps.iter().filter_map(|map| rewriter.simplify(map)).collect()),
        ("Drop unused dims and symbols", maps.iter().filter_map(|map| rewriter.drop_unused(map)).collect()),
    ];
    let offered = actions.into_iter().filter(|(_, edits)| rewriter.reading.is_whole() && !edits.is_empty());
    offered.map(|(title, edits)| Fix::on_request(title, edits)).collect()
}

/// Whether an op does nothing but compute integers from its operands.
fn is_index_op(kind: Kind) -> bool {
    matches!(kind, Kind::Apply(_) | Kind::Binary(_) | Kind::Linearize | Kind::Delinearize)
}

fn maps_of<'a>(reading: &Reading<'a>) -> Vec<Applied<'a>> {
    match reading.kind {
        Kind::Apply(_) | Kind::AffineIf => Vec::from_iter(reading.applied()),
        Kind::AffineFor => {
            let bounds = reading.loops().into_iter().flatten().flat_map(|own| [own.lower, own.upper]);
            bounds
                .filter_map(|bound| if let Bound::Map(applied, _) = bound { Some(applied) } else { None })
                .collect()
        }
        Kind::Access(access) => match reading.accessed(access).map(|accessed| accessed.subscripts) {
            Some(Subscripts::Map(applied)) => vec![applied],
            _ => Vec::new(),
        },
        _ => Vec::new(),
    }
}

struct Rewriter<'b, 'a> {
    analysis: Analysis<'b, 'a>,
    op: OpRef,
    reading: Reading<'a>,
}

impl Rewriter<'_, '_> {
    fn compose(&mut self, mut expressible: Analysis) -> Option<Vec<TextEdit>> {
        let body = self.analysis.body;
        let result = body.results(self.op).exactly_one().ok()?;
        let is_index = self.reading.result_type_name().is_none_or(|name| name == "index");
        let expr = Some(expressible.expr(result))
            .filter(|expr| is_index && *expr != expressible.variables.leaf(result))?;
        let mut operands = self
            .reading
            .operands
            .iter()
            .map(|&operand| (expressible.expr(operand), expressible.variables.leaf(operand)));
        if !is_index_op(self.reading.kind)
            || !operands.any(|(expr, leaf)| expr != leaf && expr.as_const().is_none())
        {
            return None;
        }
        let values = |exprs: &[Expr]| {
            variables(exprs)
                .iter()
                .map(|leaf| expressible.variables.value_behind(leaf))
                .collect::<Option<Vec<_>>>()
        };
        let context = self
            .analysis
            .context_of_operands(&values(std::slice::from_ref(&expr))?, body.parent_region(self.op));
        let exprs = self.analysis.simplified(&[expr], &context);
        let (dims, symbols) =
            Numbering::of(&exprs).inputs().cloned().partition(|leaf| self.may_be_a_dim_only(leaf));
        let numbering = Numbering { dims, symbols };
        let edit = self.apply_op("affine.apply", &numbering.map(&exprs)?.to_string(), &numbering)?;
        Some([edit].into_iter().chain(self.dead_ops(&values(&exprs)?)).collect())
    }

    fn may_be_a_dim_only(&self, leaf: &Expr) -> bool {
        let owner =
            self.analysis.variables.value_behind(leaf).and_then(|value| self.analysis.body.owner(value));
        let kind = owner.map(|op| self.analysis.body.kind(op));
        leaf.has_dims()
            || matches!(
                kind,
                Some(Kind::Apply(Combine::Only) | Kind::Linearize | Kind::Delinearize | Kind::AffineFor)
            )
    }

    /// Removes the links of the chain that nothing uses once the op has only these operands.
    fn dead_ops(&self, kept: &[ValueId]) -> Vec<TextEdit> {
        let body = self.analysis.body;
        let uses = body
            .occurrences()
            .iter()
            .filter(|one| !one.defines)
            .map(|one| one.value)
            .chain(kept.iter().copied());
        let (mut uses, undefined) = (uses.counts(), body.undefined_names());
        let (mut released, mut edits) = (self.reading.operands.to_vec(), Vec::new());
        while let Some(value) = released.pop() {
            uses.entry(value).and_modify(|count| *count = count.saturating_sub(1));
            let link = body.defining_op(value).filter(|&op| {
                op < self.op && (is_index_op(body.kind(op)) || body.kind(op) == Kind::Constant)
            });
            let is_dead = |result| {
                uses.get(&result).is_none_or(|&n| n == 0) && !undefined.contains(body.value(result).name)
            };
            if let Some(op) = link.filter(|&op| body.results(op).all(is_dead)) {
                released.extend(body.operands(op));
                edits.push(TextEdit::delete(body.file.pages.removal(body.head(op))));
            }
        }
        edits
    }

    fn simplify(&mut self, applied: &Applied) -> Option<TextEdit> {
        let written = self.analysis.apply_as_written(applied)?;
        let context =
            self.analysis.context_of_operands(&applied.operands, self.analysis.body.parent_region(self.op));
        let simple = self.analysis.simplified(&written, &context);
        let cost = |exprs: &[Expr]| exprs.iter().map(Expr::cost).sum::<crate::affine::Cost>();
        (cost(&simple) < cost(&written)).then(|| self.with_results(applied, &simple))?
    }

    fn drop_unused(&mut self, applied: &Applied) -> Option<TextEdit> {
        if matches!(applied.map, MapText::Subscripts(_)) {
            return None;
        }
        let Some(constraints) = self.analysis.constraints_as_written(applied) else {
            let results = self.analysis.apply_as_written(applied)?;
            let drops = self.inputs(applied, &results)?.1.inputs() < applied.operands.len();
            return drops.then(|| self.with_results(applied, &results))?;
        };
        let (numbering, space) =
            self.inputs(applied, &constraints.iter().map(|c| c.expr.clone()).collect_vec())?;
        let drops = space.inputs() < applied.operands.len();
        let set =
            Set::new(space, numbering.set(&constraints)?.constraints().to_vec()).ok().filter(|_| drops)?;
        self.with_literal(applied, &set.to_string(), &numbering)
    }

    /// The operands that `exprs` need, each still a dim or a symbol and under its old name.
    fn inputs(&mut self, applied: &Applied, exprs: &[Expr]) -> Option<(Numbering, Space)> {
        let literal = self.analysis.literal(&applied.map)?;
        let old = literal.map().map(Map::space).or(literal.set().map(Set::space))?;
        // In the generic form only the map is replaced, and the list of operands stays. `affine.apply` alone is written anew.
        let keeps_all = self.reading.is_generic() && !matches!(self.reading.kind, Kind::Apply(_));
        let (used, mut seen) = (variables(exprs), FxHashSet::default());
        let leaves = applied.operands.iter().map(|&value| self.analysis.variables.leaf(value)).enumerate();
        let kept = leaves.filter(|(at, leaf)| {
            keeps_all || used.contains(leaf) && seen.insert((*at < old.dims(), leaf.clone()))
        });
        let (dims, symbols): (Vec<_>, Vec<_>) = kept.partition(|(at, _)| *at < old.dims());
        let names = |list: &[(usize, Expr)]| list.iter().map(|(at, _)| old.own_name(*at)).collect_vec();
        let space = Space::named(&names(&dims), &names(&symbols)).ok()?;
        let [dims, symbols] = [dims, symbols].map(|list| list.into_iter().map(|(_, leaf)| leaf).collect());
        Some((Numbering { dims, symbols }, space))
    }

    fn with_results(&mut self, applied: &Applied, results: &[Expr]) -> Option<TextEdit> {
        let (numbering, space) = self.inputs(applied, results)?;
        let map = Map::new(space, numbering.map(results)?.results().to_vec()).ok()?;
        if !matches!(applied.map, MapText::Subscripts(_)) {
            return self.with_literal(applied, &map.to_string(), &numbering);
        }
        read_mlir(&map.to_string()).ok()?;
        let dims = numbering.dims.iter().map(|leaf| self.analysis.variables.name(leaf)).collect_vec();
        let symbols = numbering
            .symbols
            .iter()
            .map(|leaf| format!("symbol({})", self.analysis.variables.name(leaf)))
            .collect_vec();
        let subscripts = map.results().iter().map(|result| result.named(&dims, &symbols)).join(", ");
        Some(TextEdit::replace(applied.span, format!("[{subscripts}]")))
    }

    fn with_literal(&self, applied: &Applied, literal: &str, numbering: &Numbering) -> Option<TextEdit> {
        if matches!(self.reading.kind, Kind::Apply(_)) {
            return self.apply_op(self.reading.name(), literal, numbering);
        }
        read_mlir(literal).ok()?;
        let operands = if self.reading.is_generic() { String::new() } else { self.operand_lists(numbering) };
        Some(TextEdit::replace(applied.span, format!("{literal}{operands}")))
    }

    fn operand_lists(&self, numbering: &Numbering) -> String {
        let (dims, symbols) = (
            self.analysis.variables.show_list(&numbering.dims),
            self.analysis.variables.show_list(&numbering.symbols),
        );
        if symbols.is_empty() { format!("({dims})") } else { format!("({dims})[{symbols}]") }
    }

    /// Writes the op anew, in the form that it has, as `name` with this map.
    fn apply_op(&self, name: &str, literal: &str, numbering: &Numbering) -> Option<TextEdit> {
        read_mlir(literal).ok()?;
        if self.would_be_a_dim_in_place_of_a_symbol(numbering) {
            return None;
        }
        let (rest, is_generic) = (self.reading.rest(), self.reading.is_generic());
        let applied =
            self.reading.applied().filter(|_| !is_generic && matches!(self.reading.kind, Kind::Apply(_)));
        let has_attributes = rest.groups(Token::OpenBrace).next().is_some();
        let end: Span = applied.map(|applied| applied.span).or(rest.span().filter(|_| !has_attributes))?;
        let text = if is_generic {
            let operands = numbering.inputs().map(|leaf| self.analysis.variables.name(leaf)).join(", ");
            let types = numbering.inputs().map(|_| "index").join(", ");
            format!("\"{name}\"({operands}) <{{map = {literal}}}> : ({types}) -> index")
        } else {
            format!("{name} {literal}{}", self.operand_lists(numbering))
        };
        Some(TextEdit::replace(self.reading.name_span().cover(end), text))
    }

    /// Whether the rewritten op would depend on an affine loop while a later `affine.apply` takes its result as a symbol, which MLIR refuses.
    fn would_be_a_dim_in_place_of_a_symbol(&self, numbering: &Numbering) -> bool {
        let body = self.analysis.body;
        let is_affine_loop = |leaf: &Expr| {
            let owner = self.analysis.variables.value_behind(leaf).and_then(|value| body.owner(value));
            self.may_be_a_dim_only(leaf)
                && owner.is_some_and(|op| !matches!(body.kind(op), Kind::For | Kind::Forall | Kind::Parallel))
        };
        if !numbering.inputs().any(is_affine_loop) {
            return false;
        }
        let mut dims: FxHashSet<ValueId> = body.results(self.op).collect();
        for op in body.ops().filter(|&op| op > self.op && is_index_op(body.kind(op))) {
            let Some(last) = body.operands(op).iter().rposition(|operand| dims.contains(operand)) else {
                continue;
            };
            if body.kind(op) == Kind::Apply(Combine::Only)
                && body.read(op).applied().is_none_or(|applied| last >= self.dim_count(&applied))
            {
                return true;
            }
            if !matches!(body.kind(op), Kind::Binary(_)) {
                dims.extend(body.results(op));
            }
        }
        false
    }

    fn dim_count(&self, applied: &Applied) -> usize {
        let of_map =
            || if let MapText::Literal(text) = applied.map { self.analysis.dims_of(text) } else { None };
        applied.dims.or_else(of_map).unwrap_or(0)
    }
}
