//! The canonical form, in which most equal expressions are the same value.
//!
//! A *form* ([`Linear`]) is a constant plus multiples of atoms. An *atom* is a variable or an operation that is not
//! linear, such as `a floordiv 4`, whose operands are forms again. The *arena* ([`Terms`]) holds the atoms of one question,
//! each once, so that like terms cancel. A *fact* says that a form is 0, is not 0, or is not negative.
//!
//! With `q` for the atom `i floordiv 4`, `i mod 4` is the form `i - 4 * q`. So `(i floordiv 4) * 4 + i mod 4` adds up to
//! `i`. And with `j` in `0..4`, `(i * 4 + j) floordiv 8` drops `j`, which cannot reach the next multiple of 4, and
//! becomes the atom `i floordiv 2`.
//!
//! Every constructor simplifies with the facts that are known so far, so a form is equal to its source at
//! the points that satisfy them. Choices are made by an atom's structure, never by its place in the arena.

mod division;
mod interval;
pub mod linear;
mod ranges;
mod symbolic;
mod xor;

pub use interval::Interval;
pub use linear::{Id, Linear};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::budget::{Answer, Budget};
use crate::affine::Op;
use crate::hash::portable_hash;

pub type Factors = SmallVec<[Id; 4]>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Atom {
    /// The variables are the first atoms of their arena.
    Variable,
    /// `a floordiv c`. `a mod c` is `a` minus `c` times this atom.
    Floor(Linear, i128),
    /// `min(a, 0)`. `min(x, y)` is `y` plus this atom for `x - y`, and `max(x, y)` is `x` minus it.
    Negative(Linear),
    /// Two or more atoms that are not products, sorted.
    Product(Factors),
    /// `a floordiv b`, where `b` is not constant, and positive by a fact.
    Quotient(Linear, Linear),
    Xor(Linear, Linear),
}

impl Atom {
    pub fn parts(&self) -> Factors {
        match self {
            Atom::Variable => Factors::new(),
            Atom::Floor(a, _) | Atom::Negative(a) => a.atoms().collect(),
            Atom::Product(factors) => factors.clone(),
            Atom::Quotient(a, b) | Atom::Xor(a, b) => a.atoms().chain(b.atoms()).collect(),
        }
    }
}

#[derive(Clone)]
struct InternedAtom {
    atom: Atom,
    range: Interval,
    /// Orders atoms by structure: variables by position, then the others by depth and hash.
    rank: (u32, u64),
    /// Bit `i mod 64` for each variable `i` in it.
    variables: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Relation {
    NonNegative,
    Zero,
    NonZero,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Fact(pub Linear, pub Relation);

impl Fact {
    pub fn at_least(a: &Linear, bound: i128) -> Answer<Fact> {
        Ok(Fact(a.clone().offset(-bound)?, Relation::NonNegative))
    }

    pub fn at_most(a: &Linear, bound: i128) -> Answer<Fact> {
        Ok(Fact(a.clone().negated().offset(bound)?, Relation::NonNegative))
    }

    pub fn equal(a: &Linear, value: i128) -> Answer<Fact> {
        Ok(Fact(a.clone().offset(-value)?, Relation::Zero))
    }

    pub fn holds(&self, values: &[i128]) -> Answer<bool> {
        let value = self.0.value(values)?;
        Ok(match self.1 {
            Relation::NonNegative => value >= 0,
            Relation::Zero => value == 0,
            Relation::NonZero => value != 0,
        })
    }

    /// Where the left side has to lie.
    pub fn target(&self) -> Interval {
        match self.1 {
            Relation::NonNegative => Interval::at_least(0),
            Relation::Zero => Interval::point(0),
            Relation::NonZero => Interval::ALL,
        }
    }
}

/// The atoms of one question, and the facts about them beyond the variables' ranges.
#[derive(Clone)]
pub struct Terms<'a> {
    pub budget: &'a Budget,
    pub variables: usize,
    pub facts: Vec<Fact>,
    entries: Vec<InternedAtom>,
    by_hash: FxHashMap<u64, Id>,
}

impl<'a> Terms<'a> {
    pub fn new(variables: usize, budget: &'a Budget) -> Terms<'a> {
        let variable = |at: usize| InternedAtom {
            atom: Atom::Variable,
            range: Interval::ALL,
            rank: (0, at as u64),
            variables: 1 << (at % 64),
        };
        let mut entries = Vec::with_capacity(variables + 12);
        entries.extend((0..variables).map(variable));
        Terms { budget, variables, facts: Vec::new(), entries, by_hash: FxHashMap::default() }
    }

    pub fn atom_count(&self) -> usize {
        self.entries.len()
    }

    pub fn atom(&self, id: Id) -> &Atom {
        &self.entries[id].atom
    }

    pub fn atom_range(&self, id: Id) -> Interval {
        self.entries[id].range
    }

    pub fn narrow(&mut self, id: Id, range: Interval) {
        self.entries[id].range = self.entries[id].range.meet(range);
    }

    fn rank(&self, id: Id) -> (u32, u64) {
        self.entries[id].rank
    }

    fn variables_in(&self, a: &Linear) -> u64 {
        a.atoms().fold(0, |mask, id| mask | self.entries[id].variables)
    }

    /// A hash that forms of the same structure share, even in different arenas.
    pub fn hash(&self, a: &Linear) -> u64 {
        let terms = a.terms.iter().map(|(id, coefficient)| scramble((self.rank(*id), coefficient)));
        terms.fold(scramble(a.constant), u64::wrapping_add)
    }

    /// The term whose atom comes first by structure.
    fn leading(&self, a: &Linear) -> Option<(Id, i128)> {
        a.terms.iter().copied().min_by_key(|(id, _)| self.rank(*id))
    }

    /// The id of the atom, which is added if it is new. Its value lies in `range` wherever the facts hold.
    fn intern(&mut self, atom: Atom, range: Interval) -> Id {
        let hash = match &atom {
            Atom::Variable => 0,
            Atom::Floor(a, divisor) => scramble((1, self.hash(a), divisor)),
            Atom::Negative(a) => scramble((2, self.hash(a))),
            Atom::Product(factors) => {
                factors.iter().map(|id| scramble((3, self.rank(*id)))).fold(0, u64::wrapping_add)
            }
            Atom::Quotient(a, b) => scramble((4, self.hash(a), self.hash(b))),
            Atom::Xor(a, b) => scramble((5, self.hash(a), self.hash(b))),
        };
        // After a collision of hashes the atom is a new one, which is sound though less canonical.
        if let Some(&id) = self.by_hash.get(&hash).filter(|id| *self.atom(**id) == atom) {
            self.narrow(id, range);
            return id;
        }
        let parts = atom.parts();
        let depth = parts.iter().map(|id| self.rank(*id).0).max().unwrap_or(0) + 1;
        let variables = parts.iter().fold(0, |mask, id| mask | self.entries[*id].variables);
        self.by_hash.insert(hash, self.entries.len());
        self.entries.push(InternedAtom { atom, range, rank: (depth, hash), variables });
        self.entries.len() - 1
    }

    /// `a op b`. The caller has made it a fact that a divisor is positive.
    pub fn apply(&mut self, op: Op, a: Linear, b: Linear) -> Answer<Linear> {
        self.budget.spend(4 + a.terms.len() + b.terms.len())?;
        match op {
            Op::Add => self.regrouped(a.plus(&b, 1)?),
            Op::Mul => self.product(&a, &b),
            Op::FloorDiv => self.quotient(a, b),
            Op::CeilDiv => self.quotient(a.offset(-1)?, b)?.offset(1),
            Op::Mod => {
                let quotient = self.quotient(a.clone(), b.clone())?;
                a.plus(&self.product(&quotient, &b)?, -1)
            }
            Op::Min => self.negative_part(a.minus(&b)?)?.plus(&b, 1),
            Op::Max => self.negative_part(a.minus(&b)?)?.negated().plus(&a, 1),
            Op::Xor => self.xor(a, b),
        }
    }

    fn negative_part(&mut self, a: Linear) -> Answer<Linear> {
        let range = self.range(&a);
        if range.is_at_least(0) {
            return Ok(Linear::default());
        }
        let Some((_, leading)) = self.leading(&a).filter(|_| !range.is_at_most(0)) else { return Ok(a) };
        if leading < 0 {
            return self.negative_part(a.clone().negated())?.plus(&a, 1);
        }
        let scale = linear::gcd(a.content(), a.constant);
        let range = range.unscaled(scale).least(Interval::point(0));
        Linear::atom(self.intern(Atom::Negative(a.divided(scale)), range)).scaled(scale)
    }

    /// The atoms of the forms, and all atoms inside those, by rising id.
    pub fn reachable<'l>(&self, roots: impl IntoIterator<Item = &'l Linear>) -> Vec<Id> {
        let mut is_reached = vec![false; self.entries.len()];
        roots.into_iter().flat_map(Linear::atoms).for_each(|id| is_reached[id] = true);
        for id in (self.variables..self.entries.len()).rev() {
            if is_reached[id] {
                self.atom(id).parts().into_iter().for_each(|part| is_reached[part] = true);
            }
        }
        (0..self.entries.len()).filter(|id| is_reached[*id]).collect()
    }

    pub fn variables_of(&self, a: &Linear) -> Vec<Id> {
        self.reachable([a]).into_iter().filter(|id| *id < self.variables).collect()
    }

    /// Fills in the values of `atoms` from those of the variables. False where a divisor is not positive.
    pub fn evaluate(&self, atoms: &[Id], values: &mut [i128]) -> Answer<bool> {
        for &id in atoms {
            values[id] = match self.atom(id) {
                Atom::Variable => continue,
                Atom::Floor(a, divisor) => linear::floor_div(a.value(values)?, *divisor),
                Atom::Negative(a) => a.value(values)?.min(0),
                Atom::Product(factors) => {
                    factors.iter().try_fold(1, |all, id| linear::multiply(all, values[*id]))?
                }
                Atom::Quotient(a, b) => match b.value(values)? {
                    ..1 => return Ok(false),
                    divisor => linear::floor_div(a.value(values)?, divisor),
                },
                Atom::Xor(a, b) => linear::add(a.value(values)? ^ b.value(values)?, 0)?,
            };
        }
        Ok(true)
    }
}

/// Terms' hashes are added up, so each needs well mixed bits.
fn scramble(value: impl std::hash::Hash) -> u64 {
    let hash = portable_hash(value);
    (hash ^ hash >> 29).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(32)
}
