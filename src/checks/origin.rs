//! Whether a value follows from a certain kind of value, however far back that lies.

use std::cell::RefCell;
use std::ptr;

use rustc_hash::FxHashMap;
use trtmend_ir::graph::{Node, ValueId};

use super::Surroundings;

/// A kind of value, and the nodes through which its effect carries.
pub struct Origin {
    /// The node is the one that computes the value.
    pub is: fn(ValueId, Option<&Node>, &Surroundings) -> bool,
    pub carries: fn(ValueId, &Node, &Surroundings) -> bool,
}

/// The answers so far. Each value is judged once, so a whole graph's questions take linear time.
#[derive(Default)]
pub struct Lineage(RefCell<FxHashMap<(*const Origin, ValueId), bool>>);

impl Origin {
    /// Whether `value` is of this kind, or follows from one that is.
    pub fn reaches(&'static self, value: ValueId, it: &Surroundings) -> bool {
        let key = |value| (ptr::from_ref(self), value);
        let known = |value| it.lineage.0.borrow().get(&key(value)).copied();
        // A chain of nodes may be far deeper than the call stack.
        let mut pending = vec![value];
        while let Some(&next) = pending.last() {
            if known(next).is_some() {
                pending.pop();
                continue;
            }
            let node = (it.producer)(next);
            let carrier = node.filter(|node| (self.carries)(next, node, it));
            let inputs = || carrier.into_iter().flat_map(|node| node.inputs.iter().flatten());
            let is_reached =
                (self.is)(next, node, it) || inputs().any(|&input| known(input) == Some(true));
            if is_reached || inputs().all(|&input| known(input).is_some()) {
                it.lineage.0.borrow_mut().insert(key(next), is_reached);
            } else {
                pending.extend(inputs());
            }
        }
        known(value) == Some(true)
    }
}
