//! Tests of the library alone: pipelines are built by hand, and answers are compared as values.

use std::collections::BTreeSet;

use super::{
    Buffer, Directive, Extent, FindingKind, FuncId, Input, LoopKind, LoopName, Lowered, Operator, Pipeline,
    Schedule, Site, StageId, Tagged, Tail, Type, Value,
};
use crate::affine::Expr;
use crate::solve::Solver;

const SOURCE: Buffer = Buffer::Input(0);

fn named(name: &str) -> LoopName {
    LoopName { name: name.into(), is_rvar: None, tag: 0 }
}

fn split(old: &str, [outer, inner]: [&str; 2], factor: i64, tail: Tail) -> Directive {
    let (factor, tail) = (Tagged { value: Expr::Const(factor), tag: 0 }, Tagged { value: tail, tag: 0 });
    Directive::Split { old: named(old), outer: named(outer), inner: named(inner), factor, tail }
}

fn apply(operator: Operator, a: Value, b: Value) -> Value {
    Value::apply(operator, vec![a, b]).unwrap()
}

fn extent(size: i64) -> Vec<Extent> {
    vec![Extent { min: Expr::Const(0), extent: Expr::Const(size) }]
}

/// A pipeline of one dimension with one input, and a schedule that grows with it.
struct Bench {
    pipeline: Pipeline,
    schedule: Schedule,
}

impl Bench {
    fn new() -> Bench {
        let mut pipeline = Pipeline::default();
        pipeline.add_input(Input {
            name: "src".into(),
            dimensions: Some(1),
            shape: None,
            element: Type::INDEX,
        });
        Bench { schedule: Schedule::new(&pipeline), pipeline }
    }

    /// `name(x)` is the sum of `source(x + offset)` over the offsets.
    fn stencil(&mut self, name: &str, source: Buffer, offsets: &[i64]) -> FuncId {
        let reads = offsets.iter().map(|offset| {
            self.pipeline
                .read(source, 0, vec![apply(Operator::Add, Value::var("x"), Value::int(*offset))], 0)
                .unwrap()
        });
        let sum = reads.reduce(|a, b| apply(Operator::Add, a, b)).unwrap();
        self.pipeline.define(name, vec![Value::var("x")], vec![sum]).unwrap()
    }

    fn direct(&mut self, func: FuncId, stage: usize, directives: &[Directive]) {
        for directive in directives {
            self.schedule.apply_in(&self.pipeline, (StageId { func, stage }, 0), 0, directive).unwrap();
        }
    }

    fn lowered(&mut self, output: FuncId, size: i64) -> Lowered {
        self.pipeline.want(output, Some(extent(size)));
        Lowered::new(self.pipeline.clone().into(), self.schedule.clone().into())
    }
}

fn stores_of(lowered: &Lowered, wanted: FuncId) -> Vec<Vec<i64>> {
    let mut found = Vec::new();
    let note = |func, site: &[i64]| {
        found.extend((func == wanted).then(|| site.to_vec()));
        Ok(())
    };
    lowered.stores(note).unwrap();
    found
}

fn kinds(lowered: &Lowered) -> Vec<FindingKind> {
    lowered.findings(&Solver::default()).iter().map(|finding| finding.kind).collect()
}

fn span(lowered: &Lowered, buffer: Buffer) -> std::ops::Range<i64> {
    let region = lowered.region(buffer, &Solver::default()).unwrap();
    let [start, end] =
        [&region[0].start, &region[0].end].map(|end| end.as_ref().and_then(Expr::as_const).unwrap());
    start..end
}

#[test]
fn a_region_is_the_hull_of_the_stores_and_leaving_the_output_is_found() {
    let mut rng = fastrand::Rng::with_seed(7);
    let tails = [Tail::RoundUp, Tail::GuardWithIf, Tail::ShiftInwards];
    for _ in 0..150 {
        let (mut bench, size) = (Bench::new(), rng.i64(1..20));
        let f = bench.stencil("f", SOURCE, &[0]);
        let first = split("x", ["a", "b"], rng.i64(1..6), tails[rng.usize(..3)]);
        bench.direct(f, 0, &[first, split("a", ["c", "d"], rng.i64(1..4), tails[rng.usize(..3)])]);
        let lowered = bench.lowered(f, size);
        let stored: BTreeSet<i64> = stores_of(&lowered, f).concat().into_iter().collect();
        let hull = *stored.first().unwrap()..stored.last().unwrap() + 1;
        assert!((0..size).all(|x| stored.contains(&x)));
        assert_eq!(span(&lowered, Buffer::Func(f)), hull);
        assert_eq!(kinds(&lowered).contains(&FindingKind::OutOfBounds), hull != (0..size));
    }
}

#[test]
fn a_sliding_window_computes_each_element_once() {
    for reach in 1..5 {
        let mut bench = Bench::new();
        let f = bench.stencil("f", SOURCE, &[0]);
        let g = bench.stencil("g", Buffer::Func(f), &[0, reach]);
        bench.direct(f, 0, &[Directive::Compute(Site::Loop(g, named("x")))]);
        assert_eq!(stores_of(&bench.lowered(g, 8), f).len() as i64, 8 * (reach + 1));
        bench.direct(f, 0, &[Directive::Store(Site::Root)]);
        assert_eq!(stores_of(&bench.lowered(g, 8), f).concat(), Vec::from_iter(0..8 + reach));
    }
}

#[test]
fn a_wrapper_belongs_to_the_schedule_that_made_it() {
    let mut bench = Bench::new();
    let f = bench.stencil("f", SOURCE, &[-1, 1]);
    let plain = bench.schedule.clone();
    let copy = bench.schedule.wrap(&mut bench.pipeline, SOURCE, &[], false, [0, 0]).unwrap();
    bench.direct(copy, 0, &[Directive::Compute(Site::Root)]);
    assert_eq!(stores_of(&bench.lowered(f, 4), copy).concat(), Vec::from_iter(-1..5));
    bench.schedule = plain;
    assert!(stores_of(&bench.lowered(f, 4), copy).is_empty());
}

#[test]
fn rfactor_visits_each_term_once_and_reads_no_further() {
    for (terms, factor) in [(21, 8), (16, 4), (3, 5)] {
        let mut bench = Bench::new();
        let (x, rdom) = (vec![Value::var("x")], bench.pipeline.add_rdom("r", extent(terms)));
        let f = bench.pipeline.define("f", x.clone(), vec![Value::int(0)]).unwrap();
        let so_far = bench.pipeline.read(Buffer::Func(f), 0, x.clone(), 0).unwrap();
        let term = bench.pipeline.read(SOURCE, 0, vec![Value::rvar(rdom, 0)], 0).unwrap();
        let update = bench.pipeline.update(f, x, vec![apply(Operator::Add, so_far, term)]).unwrap();
        bench.direct(f, 1, &[split("r", ["ro", "ri"], factor, Tail::Auto)]);
        let partial = bench
            .schedule
            .rfactor(&mut bench.pipeline, (update, 0), &[(named("ro"), named("u"))], [0, 0])
            .unwrap();
        bench.direct(partial, 0, &[Directive::Compute(Site::Root)]);
        bench.direct(partial, 1, &[Directive::Mark(named("u"), LoopKind::Parallel)]);
        let (lowered, slices) = (bench.lowered(f, 1), (terms + factor - 1) / factor);
        assert_eq!(kinds(&lowered), []);
        assert_eq!(span(&lowered, SOURCE), 0..terms);
        assert_eq!(stores_of(&lowered, partial).len() as i64, slices + terms);
        assert_eq!(stores_of(&lowered, f).len() as i64, 1 + slices);
    }
}

#[test]
fn inlined_stencils_share_their_points() {
    let mut bench = Bench::new();
    let f = bench.stencil("f", SOURCE, &[0]);
    let g = bench.stencil("g", Buffer::Func(f), &[0, 1, 2]);
    let h = bench.stencil("h", Buffer::Func(g), &[0, 1, 2]);
    let (lowered, solver) = (bench.lowered(h, 10), Solver::default());
    assert_eq!(lowered.costs(Buffer::Func(f), &solver).points, [Some(5 * 10)]);
    let work = lowered.figures(&solver).0.work.unwrap();
    assert_eq!((work.loads, work.scalar, work.vector), (5 * 10, 8 * 10, 0));
}

#[test]
fn types_are_joined_as_in_halide() {
    let sum = |a, b| apply(Operator::Add, Value::scalar("a", a), Value::scalar("b", b)).ty();
    assert_eq!(sum(Type::UInt(8), Type::UInt(16)), Type::UInt(16));
    assert_eq!(sum(Type::UInt(32), Type::Int(8)), Type::Int(32));
    assert_eq!(sum(Type::Int(64), Type::Float16), Type::Float16);
    assert_eq!(sum(Type::Double, Type::Float), Type::Double);
    assert_eq!(apply(Operator::Add, Value::scalar("a", Type::UInt(8)), Value::int(1)).ty(), Type::UInt(8));
}
