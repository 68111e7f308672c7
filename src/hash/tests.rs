use std::cell::Cell;
use std::rc::Rc;

use super::*;

enum Toy {
    Var(&'static str),
    Sum(Rc<Toy>, Rc<Toy>),
    Let(Rc<Toy>, Rc<Toy>),
    Mark(Rc<Toy>),
    Peek(Rc<Toy>, Cell<Option<u64>>),
}

impl Structural for Toy {
    fn kind(&self) -> &'static str {
        match self {
            Toy::Var(_) => "var",
            Toy::Sum(..) => "sum",
            Toy::Let(..) => "let",
            Toy::Mark(_) => "mark",
            Toy::Peek(..) => "peek",
        }
    }

    fn identity(&self) -> Option<Identity> {
        Some(Identity::of(self))
    }

    fn describe<'a>(&'a self, reducer: &mut Reducer<'a, '_>) {
        match self {
            Toy::Var(name) => reducer.free_var(name),
            Toy::Sum(a, b) => {
                reducer.child(&**a);
                reducer.child(&**b);
            }
            Toy::Let(variable, body) => {
                reducer.binding(&**variable);
                reducer.child(&**body);
            }
            Toy::Mark(inner) => {
                reducer.mark_graph_node();
                reducer.child(&**inner);
            }
            Toy::Peek(other, seen) => seen.set(reducer.lookup(&**other)),
        }
    }
}

fn var(name: &'static str) -> Rc<Toy> {
    Rc::new(Toy::Var(name))
}

fn sum(a: &Rc<Toy>, b: &Rc<Toy>) -> Rc<Toy> {
    Rc::new(Toy::Sum(a.clone(), b.clone()))
}

/// Whether they are equal without and with `map_free_vars`; hashes have to say the same.
fn equal(a: &Toy, b: &Toy) -> [bool; 2] {
    [false, true].map(|flag| {
        let equal = structurally_equal(a, b, flag);
        assert_eq!(structural_hash(a, flag) == structural_hash(b, flag), equal);
        equal
    })
}

#[test]
fn free_variables_count_by_identity_or_by_first_use() {
    let (x, y) = (var("x"), var("y"));
    assert_eq!(equal(&sum(&x, &y), &sum(&x, &y)), [true, true]);
    assert_eq!(equal(&sum(&x, &y), &sum(&y, &x)), [false, true]);
    assert_eq!(equal(&sum(&x, &x), &sum(&x, &y)), [false, false]);
    assert_eq!(equal(&Toy::Let(x.clone(), sum(&x, &x)), &Toy::Let(y.clone(), sum(&y, &y))), [true, true]);
}

#[test]
fn sharing_counts_only_for_graph_nodes() {
    let x = var("x");
    let shared = sum(&x, &x);
    assert_eq!(equal(&sum(&shared, &shared), &sum(&sum(&x, &x), &sum(&x, &x))), [true, true]);
    let mark = || Rc::new(Toy::Mark(x.clone()));
    let once = mark();
    assert_eq!(equal(&sum(&once, &once), &sum(&mark(), &mark())), [false, false]);
}

#[test]
fn lookup_finds_only_finished_nodes() {
    let x = var("x");
    let seen = |after: bool| {
        let peek = Rc::new(Toy::Peek(x.clone(), Cell::new(None)));
        structural_hash(&*if after { sum(&x, &peek) } else { sum(&peek, &x) }, false);
        if let Toy::Peek(_, seen) = &*peek { seen.get() } else { None }
    };
    assert_eq!(seen(true), Some(structural_hash(&*x, false)));
    assert_eq!(seen(false), None);
}

#[test]
fn depth_costs_no_stack() {
    let mut chain = vec![var("x")];
    for i in 0..200_000 {
        chain.push(sum(&chain[i], &chain[i]));
    }
    assert_eq!(equal(&chain[200_000], &chain[199_999]), [false, false]);
    while chain.pop().is_some() {}
}
