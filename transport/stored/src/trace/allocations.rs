//! The difference between two lists of allocations, so that a trace holds each allocation once.

use omniprobe_events::Allocation;
use serde::{Deserialize, Serialize};

/// Beyond this many changes, one pass over the list is cheaper than moving its tail for each.
const FEW_CHANGES: usize = 8;

/// What turns one list into another. Both lists are in address order.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Changes {
    /// The starts of the allocations that go.
    freed: Vec<u64>,
    allocated: Vec<Allocation>,
}

impl Changes {
    pub fn between(old: &[Allocation], new: &[Allocation]) -> Self {
        let (mut changes, mut old, mut new) = (Self::default(), old, new);
        loop {
            let same = old.iter().zip(new).take_while(|(old, new)| old == new).count();
            (old, new) = (&old[same..], &new[same..]);
            match (old.first(), new.first()) {
                (Some(gone), next) if next.is_none_or(|next| gone.start <= next.start) => {
                    changes.freed.push(gone.start);
                    old = &old[1..];
                }
                (_, Some(added)) => {
                    changes.allocated.push(added.clone());
                    new = &new[1..];
                }
                (_, None) => return changes,
            }
        }
    }

    pub fn is_empty(&self) -> bool {
        self.freed.is_empty() && self.allocated.is_empty()
    }

    pub fn label_bytes(&self) -> usize {
        self.allocated.iter().filter_map(|allocation| allocation.label.as_ref()).map(String::len).sum()
    }

    pub fn apply(&self, list: &mut Vec<Allocation>) {
        if self.freed.len() + self.allocated.len() > FEW_CHANGES {
            let mut freed = self.freed.clone();
            freed.sort_unstable();
            list.retain(|allocation| freed.binary_search(&allocation.start).is_err());
            list.extend_from_slice(&self.allocated);
            return list.sort_by_key(|allocation| allocation.start);
        }
        for start in &self.freed {
            if let Ok(index) = list.binary_search_by_key(start, |allocation| allocation.start) {
                list.remove(index);
            }
        }
        for new in &self.allocated {
            list.insert(list.partition_point(|old| old.start <= new.start), new.clone());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn changes_turn_one_list_into_the_other() {
        let (mut random, mut old, mut number) = (fastrand::Rng::with_seed(1), Vec::<Allocation>::new(), 0);
        for round in 0..300 {
            let mut new = old.clone();
            for _ in 0..round % 20 {
                number += 1;
                match random.u64(..3) {
                    0 if !new.is_empty() => drop(new.remove(random.usize(..new.len()))),
                    _ => Allocation::insert(
                        &mut new,
                        Allocation { start: random.u64(..99) * 8, bytes: 8, number, label: None },
                    ),
                }
            }
            let changes = Changes::between(&old, &new);
            assert!(changes.allocated.len() <= round % 20 && changes.freed.len() <= round % 20);
            changes.apply(&mut old);
            assert_eq!(old, new);
        }
    }
}
