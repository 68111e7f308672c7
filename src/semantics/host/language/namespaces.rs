//! C++ namespaces. Each has its own names, and lends them to the scope around it where that has no such name.

use crate::semantics::host::machine::HostMachine;
use crate::semantics::host::thing::*;
use crate::syntax::host::tree::{Identifier, Step};

impl<'t> HostMachine<'t> {
    /// `path` is `a, b` for `namespace a::b`.
    pub(super) fn run_namespace(&mut self, path: &'t [Identifier], steps: &'t [Step]) {
        let mut scopes = vec![self.frame.scope];
        for name in path.iter().filter(|name| !matches!(&*name.text, "Halide" | "std" | "Internal")) {
            let outer = self.frame.scope;
            let own = match self.own_member(outer, &name.text).map(|found| self.value_of(found)) {
                Some(Thing::Scope(own)) if self.scopes[own].parent == Some(outer) => own,
                _ => self.new_scope(outer),
            };
            self.define(&name.text, Thing::Scope(own));
            self.frame.scope = own;
            scopes.push(own);
        }
        self.run_all(steps);
        self.frame.scope = scopes[0];
        scopes.windows(2).rev().for_each(|pair| self.lend(pair[1], pair[0], false));
    }

    /// A path that is not the program's own adds nothing, since the libraries' namespaces are all open.
    pub(super) fn use_name(&mut self, path: &'t [Identifier]) -> Option<()> {
        let mut found = self.lookup(&path.first()?.text)?;
        for name in &path[1..] {
            let Thing::Scope(scope) = self.value_of(found) else { return None };
            found = self.own_member(scope, &name.text)?;
        }
        match self.value_of(found.clone()) {
            Thing::Scope(scope) => self.lend(scope, self.frame.scope, true),
            _ => _ = self.define(&path.last()?.text, found),
        }
        Some(())
    }

    /// `prevails` says which of two things with one name is meant. Of overloads that fit alike, the last is taken.
    fn lend(&mut self, from: ScopeId, to: ScopeId, prevails: bool) {
        self.steps += self.scopes[from].names.len() as u64 / 8;
        for (name, slot) in self.scopes[from].names.clone() {
            let old = *self.scopes[to].names.entry(name).or_insert(slot);
            let [loser, winner] = if prevails { [old, slot] } else { [slot, old] };
            let kept = match (&self.slots[loser], &self.slots[winner]) {
                (Thing::Functions(first), Thing::Functions(last)) if old != slot => {
                    let is_other =
                        |own: &&Closure<'t>| last.iter().all(|it| !std::ptr::eq(it.function, own.function));
                    let all = first.iter().filter(is_other).chain(last.iter()).cloned().collect();
                    self.new_slot(Thing::Functions(all))
                }
                _ => winner,
            };
            self.scopes[to].names.insert(name, kept);
        }
    }
}
