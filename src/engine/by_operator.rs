//! Finds what concerns an operator without going through everything that concerns others.

use rustc_hash::FxHashMap;

use super::restriction::Restriction;

/// Items, in their order, by the operators that their restrictions name.
pub struct ByOperator<T> {
    named: FxHashMap<&'static str, Vec<T>>,
    /// Those that may concern any operator.
    general: Vec<T>,
}

impl<T: Copy> ByOperator<T> {
    pub fn new(
        items: impl IntoIterator<Item = T>,
        restrictions: impl Fn(T) -> &'static [Restriction],
    ) -> Self {
        let (mut named, mut general) = (FxHashMap::<_, Vec<T>>::default(), Vec::new());
        for item in items {
            if restrictions(item).is_empty()
                || restrictions(item).iter().any(|restriction| restriction.ops.is_empty())
            {
                named.values_mut().chain([&mut general]).for_each(|list| list.push(item));
                continue;
            }
            let names = restrictions(item).iter().flat_map(|restriction| restriction.ops);
            let mut ops: Vec<_> =
                names.map(|name| name.rsplit_once("::").map_or(*name, |it| it.1)).collect();
            ops.sort_unstable();
            ops.dedup();
            ops.into_iter()
                .for_each(|op| named.entry(op).or_insert_with(|| general.clone()).push(item));
        }
        Self { named, general }
    }

    /// The items that may concern `op`, in any domain.
    pub fn get(&self, op: &str) -> &[T] {
        self.named.get(op).unwrap_or(&self.general)
    }
}
