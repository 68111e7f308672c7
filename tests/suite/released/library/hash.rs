use affine_ls::hash::*;

const _: fn(&dyn Structural, bool) -> u64 = structural_hash;
const _: fn(&dyn Structural, &dyn Structural, bool) -> bool = structurally_equal;

struct Leaf;

impl Structural for Leaf {
    fn kind(&self) -> &'static str {
        "leaf"
    }

    fn identity(&self) -> Option<Identity> {
        None
    }

    fn describe<'a>(&'a self, _: &mut Reducer<'a, '_>) {}
}

implements!(Identity: Clone + std::fmt::Debug + Eq + std::hash::Hash);
variants!(Identity { Address(usize), Name(&'static str, String) });
methods!(Identity {
    fn of[T](node: &T) -> Identity;
});

methods!(Reducer {
    fn hashed_value['a](this: &mut Reducer<'a, '_>, value: u64);
    fn text['a](this: &mut Reducer<'a, '_>, text: &'a str);
    fn child['a](this: &mut Reducer<'a, '_>, node: &'a dyn Structural);
    fn binding['a](this: &mut Reducer<'a, '_>, node: &'a dyn Structural);
    fn children['a, T: Structural](this: &mut Reducer<'a, '_>, nodes: &'a [T]);
    fn free_var['a](this: &mut Reducer<'a, '_>, name: &'a str);
    fn lookup['a](this: &Reducer<'a, '_>, node: &dyn Structural) -> Option<u64>;
    fn mark_graph_node['a](this: &mut Reducer<'a, '_>);
});
