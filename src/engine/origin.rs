//! Whether a value follows from a certain kind of value, however far back that lies.

use std::ptr;

use trtmend_ir::graph::{Node, ValueId};

use super::context::Context;

/// A kind of value, and the nodes through which its effect carries.
pub struct Origin {
    /// The node is the one that computes the value.
    pub is: fn(ValueId, Option<&Node>, &Context) -> bool,
    pub carries: fn(ValueId, &Node, &Context) -> bool,
}

impl Origin {
    /// Whether `value` is of this kind, or follows from one that is.
    pub fn reaches(&'static self, value: ValueId, cx: &Context) -> bool {
        let key = |value| (ptr::from_ref(self).addr(), value);
        let known = |value| cx.lineage.borrow().get(&key(value)).copied();
        // A chain of nodes may be far deeper than the call stack.
        let mut pending = vec![value];
        while let Some(&next) = pending.last() {
            if known(next).is_some() {
                pending.pop();
                continue;
            }
            let node = cx.producer(next);
            let carrier = node.filter(|node| (self.carries)(next, node, cx));
            let inputs = || carrier.into_iter().flat_map(|node| node.inputs.iter().flatten());
            let is_reached =
                (self.is)(next, node, cx) || inputs().any(|&input| known(input) == Some(true));
            if is_reached || inputs().all(|&input| known(input).is_some()) {
                cx.lineage.borrow_mut().insert(key(next), is_reached);
            } else {
                pending.extend(inputs());
            }
        }
        known(value) == Some(true)
    }
}
