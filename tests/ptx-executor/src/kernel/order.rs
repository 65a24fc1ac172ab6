//! Decides which lanes of a diverged warp go first, so that they meet again as early as possible.
//!
//! Instructions are ranked in topological order, with each loop kept together, and the lowest rank
//! runs first. Lanes that are ahead therefore wait for every lane that can still reach them,
//! however the compiler laid out the text.

use std::collections::HashSet;

use super::{Instruction, Operation};

pub struct Order {
    rank: Vec<u32>,
    /// For the head of a loop, a rank after its whole body: an iteration ends for all lanes before
    /// the next begins.
    repeat_rank: Vec<u32>,
}

const UNRANKED: u32 = u32::MAX;

impl Order {
    pub fn new(code: &[Instruction]) -> Self {
        let reachable = reverse_postorder(code);
        let mut predecessors = vec![Vec::new(); code.len()];
        for &from in &reachable {
            successors(code, from).into_iter().for_each(|to| predecessors[to].push(from));
        }
        let mut order =
            Self { rank: vec![UNRANKED; code.len()], repeat_rank: vec![UNRANKED; code.len()] };
        order.assign(&reachable, &predecessors, &mut 0);
        order
    }

    /// The rank of lanes that have just gone from one instruction to another.
    #[inline]
    pub fn rank(&self, from: usize, to: usize) -> u32 {
        if self.rank[to] > self.rank[from] { self.rank[to] } else { self.repeat_rank[to] }
    }

    /// Kosaraju's second pass, repeated inside each component: in reverse postorder, the unranked
    /// instructions that reach `head` are the body of its loop.
    fn assign(&mut self, region: &[usize], predecessors: &[Vec<usize>], next_rank: &mut u32) {
        for &head in region {
            if self.rank[head] != UNRANKED {
                continue;
            }
            self.rank[head] = *next_rank;
            *next_rank += 1;

            let mut body = HashSet::new();
            let mut pending = predecessors[head].clone();
            while let Some(at) = pending.pop() {
                if self.rank[at] == UNRANKED && body.insert(at) {
                    pending.extend(&predecessors[at]);
                }
            }
            if !body.is_empty() {
                let body: Vec<_> = region.iter().copied().filter(|at| body.contains(at)).collect();
                self.assign(&body, predecessors, next_rank);
            }
            self.repeat_rank[head] = *next_rank;
            *next_rank += 1;
        }
    }
}

fn successors(code: &[Instruction], at: usize) -> Vec<usize> {
    let mut successors = match &code[at].operation {
        Operation::Branch { targets, .. } => targets.clone(),
        Operation::Exit | Operation::Trap => Vec::new(),
        _ => return vec![at + 1],
    };
    successors.extend(code[at].guard.map(|_| at + 1));
    successors
}

fn reverse_postorder(code: &[Instruction]) -> Vec<usize> {
    let mut seen = vec![false; code.len()];
    seen[0] = true;
    let mut finished = Vec::new();
    let mut stack = vec![(0, successors(code, 0).into_iter())];
    while let Some((at, unvisited)) = stack.last_mut() {
        if let Some(next) = unvisited.find(|&next| !seen[next]) {
            seen[next] = true;
            stack.push((next, successors(code, next).into_iter()));
        } else {
            finished.push(*at);
            stack.pop();
        }
    }
    finished.reverse();
    finished
}
