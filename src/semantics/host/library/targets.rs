//! Halide's `Target` as a value of the program.

use std::rc::Rc;

use crate::semantics::host::machine::HostMachine;
use crate::semantics::host::target::{HalideTarget, plain};
use crate::semantics::host::thing::*;

impl<'t> HostMachine<'t> {
    pub(in crate::semantics::host) fn current_target(&self) -> Thing<'t> {
        Thing::Target(Rc::new(self.project.target.clone()))
    }

    pub(super) fn new_target(&mut self, call: &LibraryCall<'_, 't>) -> Option<Thing<'t>> {
        Some(Thing::Target(Rc::new(match &call.things()[..] {
            [] => HalideTarget::default(),
            [same @ (Thing::Target(_) | Thing::Unknown(_))] => return Some(same.clone()),
            [Thing::Text(text)] => HalideTarget::parse(text).ok()?,
            [Thing::Word(system), Thing::Word(architecture), bits, features @ ..] => {
                let mut target = HalideTarget::default();
                (target.system, target.architecture, target.bits) =
                    (plain(system), plain(architecture), bits.as_int()?);
                self.words(features)?.iter().for_each(|feature| target.set_feature(feature, true));
                target
            }
            _ => return None,
        })))
    }

    fn words(&mut self, things: &[Thing<'t>]) -> Option<Vec<String>> {
        let flat =
            things.iter().flat_map(|thing| self.elements(thing).unwrap_or_else(|| vec![thing.clone()]));
        flat.map(|thing| if let Thing::Word(word) = thing { Some(word.to_string()) } else { None }).collect()
    }

    pub(in crate::semantics::host) fn target_field(
        &self,
        owner: &Thing<'t>,
        name: &str,
    ) -> Option<Thing<'t>> {
        let Thing::Target(target) = self.value_of(owner.clone()) else { return None };
        Some(match name {
            "arch" => Thing::Word(target.architecture.as_str().into()),
            "os" => Thing::Word(target.system.as_str().into()),
            "bits" => Thing::int(target.bits),
            "vector_bits" => Thing::int(target.vector_bits),
            _ => return None,
        })
    }

    /// `target.os = ...`. Gives `false` if the owner is no variable that holds a target.
    pub(in crate::semantics::host) fn set_target_field(
        &mut self,
        owner: &Thing<'t>,
        name: &str,
        value: &Thing<'t>,
    ) -> bool {
        let (&Thing::Reference(slot), Thing::Target(mut target)) = (owner, self.value_of(owner.clone()))
        else {
            return false;
        };
        let own = Rc::make_mut(&mut target);
        match (name, value) {
            ("arch", Thing::Word(word)) => own.architecture = plain(word),
            ("os", Thing::Word(word)) => own.system = plain(word),
            ("bits", Thing::Int(bits, _)) => own.bits = *bits,
            ("vector_bits", Thing::Int(bits, _)) => own.vector_bits = *bits,
            _ => {
                let cause = self.cause_of(std::slice::from_ref(value), self.statement);
                self.spoil(slot, cause);
                return true;
            }
        }
        self.store(slot, Thing::Target(target));
        true
    }

    pub(super) fn target_method(
        &mut self,
        target: &HalideTarget,
        slot: Option<SlotId>,
        call: &LibraryCall<'_, 't>,
    ) -> Option<Thing<'t>> {
        let things = call.things();
        Some(match call.name {
            "has_gpu_feature" => Thing::Bool(target.has_gpu()),
            "has_unknowns" => Thing::Bool(false),
            "has_large_buffers" => Thing::Bool(target.bits == 64 && target.has_feature("large_buffers")),
            "has_feature" | "features_any_of" => {
                Thing::Bool(self.words(&things)?.iter().any(|own| target.has_feature(own)))
            }
            "features_all_of" => Thing::Bool(self.words(&things)?.iter().all(|own| target.has_feature(own))),
            "natural_vector_size" => {
                Thing::int(target.natural_vector_size(call.generics.first().or(things.first())?.as_type()?))
            }
            "get_cuda_capability_lower_bound" => {
                let least = [30, 32, 35, 50, 61, 70, 75, 80, 86]
                    .into_iter()
                    .find(|own| target.has_feature(&format!("cuda_capability_{own}")));
                Thing::int(if target.has_feature("cuda") { least.unwrap_or(20) } else { -1 })
            }
            "with_feature" | "without_feature" | "set_feature" | "set_features" => {
                let (features, is_on) = match &things[..] {
                    [features, Thing::Bool(is_on)] => (std::slice::from_ref(features), *is_on),
                    all => (all, call.name != "without_feature"),
                };
                let changed = match self.words(features) {
                    Some(words) => {
                        let mut changed = target.clone();
                        words.iter().for_each(|feature| changed.set_feature(feature, is_on));
                        Thing::Target(Rc::new(changed))
                    }
                    None => self.unknown_from(&things, call.span),
                };
                slot.into_iter()
                    .filter(|_| call.name.starts_with("set"))
                    .for_each(|slot| self.store(slot, changed.clone()));
                changed
            }
            _ => return None,
        })
    }
}
