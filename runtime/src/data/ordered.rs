//! An ordered map from addresses, which a search crosses with about one miss of the caches however large it is.
//!
//! It is a B+ tree of three levels. The upper two are dense enough to stay cached. A leaf's keys lie among its values
//! and are all read at once, so the value arrives with them.

/// About as many lines as a core fetches together.
const LEAF: usize = 8;
const BRANCH: usize = 256;

/// Sorted, and filled from the front. A vacant place has the greatest key.
type Leaf<V> = [(usize, Option<V>); LEAF];
const VACANT: usize = usize::MAX;

/// Sorted by key. A child's key is the least that it holds, and no child is empty.
struct Node<T> {
    keys: Vec<usize>,
    children: Vec<T>,
}

impl<T> Node<T> {
    const EMPTY: Self = Self { keys: Vec::new(), children: Vec::new() };

    /// The last child whose key is at most `key`, or else the first.
    fn find(&self, key: usize) -> usize {
        self.keys.partition_point(|&least| least <= key).saturating_sub(1)
    }

    fn insert(&mut self, at: usize, key: usize, child: T) {
        self.keys.insert(at, key);
        self.children.insert(at, child);
    }

    /// Gives a child its least key, or drops it if it has none.
    fn update(&mut self, at: usize, least: Option<usize>) -> Option<T> {
        match least {
            Some(key) => {
                self.keys[at] = key;
                None
            }
            None => {
                self.keys.remove(at);
                Some(self.children.remove(at))
            }
        }
    }
}

pub struct Ordered<V> {
    /// The branches hold indices of leaves.
    root: Node<Node<u32>>,
    leaves: Vec<Leaf<V>>,
    spare: Vec<u32>,
    len: usize,
}

impl<V> Default for Ordered<V> {
    fn default() -> Self {
        Self { root: Node::EMPTY, leaves: Vec::new(), spare: Vec::new(), len: 0 }
    }
}

/// How many of a leaf's keys are at most `key`. No load here waits for another.
fn rank<V>(leaf: &Leaf<V>, key: usize) -> usize {
    leaf.iter().map(|&(own, _)| usize::from(own <= key.min(VACANT - 1))).sum()
}

impl<V> Ordered<V> {
    pub fn len(&self) -> usize {
        self.len
    }

    /// Where `key` belongs: the branch, the place in it, and the leaf.
    #[inline]
    fn path(&self, key: usize) -> Option<[usize; 3]> {
        let upper = self.root.find(key);
        let branch = self.root.children.get(upper)?;
        let lower = branch.find(key);
        Some([upper, lower, branch.children[lower] as usize])
    }

    /// The value with the greatest key that is at most `key`.
    #[inline]
    pub fn at_or_before(&self, key: usize) -> Option<&V> {
        let leaf = &self.leaves[self.path(key)?[2]];
        leaf[rank(leaf, key).checked_sub(1)?].1.as_ref()
    }

    pub fn get_mut(&mut self, key: usize) -> Option<&mut V> {
        let [.., leaf] = self.path(key)?;
        self.leaves[leaf].iter_mut().find(|(own, _)| *own == key)?.1.as_mut()
    }

    /// The values whose keys are at least `key`, in order.
    pub fn from(&self, key: usize) -> impl Iterator<Item = &V> {
        let branches = self.root.children[self.root.find(key)..].iter();
        let leaves = branches.flat_map(move |branch| &branch.children[branch.find(key)..]);
        let places = leaves.flat_map(|&leaf| &self.leaves[leaf as usize]);
        places.filter(move |&&(own, _)| own >= key).filter_map(|(_, value)| value.as_ref())
    }

    fn new_leaf(&mut self) -> u32 {
        self.spare.pop().unwrap_or_else(|| {
            self.leaves.push([const { (VACANT, None) }; LEAF]);
            (self.leaves.len() - 1) as u32
        })
    }

    /// `key` must be new.
    pub fn insert(&mut self, key: usize, value: V) -> &mut V {
        if self.len == 0 {
            let leaf = self.new_leaf();
            self.root.insert(0, key, Node { keys: vec![key], children: vec![leaf] });
        }
        let mut path = self.path(key).expect("there is a leaf");
        if self.leaves[path[2]][LEAF - 1].1.is_some() {
            self.split(path, key);
            path = self.path(key).expect("there is a leaf");
        }
        let leaf = &mut self.leaves[path[2]];
        let at = rank(leaf, key);
        leaf[at..].rotate_right(1);
        leaf[at].0 = key;
        self.len += 1;
        self.correct_keys(path);
        self.leaves[path[2]][at].1.insert(value)
    }

    /// Makes room for `key` in a full leaf.
    fn split(&mut self, [upper, lower, full]: [usize; 3], key: usize) {
        // Keys that come in rising order leave nearly full leaves behind them.
        let kept = if rank(&self.leaves[full], key) == LEAF { LEAF - 1 } else { LEAF / 2 };
        let new = self.new_leaf();
        let [old, moved] = self.leaves.get_disjoint_mut([full, new as usize]).expect("they are two leaves");
        old[kept..].swap_with_slice(&mut moved[..LEAF - kept]);
        let branch = &mut self.root.children[upper];
        branch.insert(lower + 1, moved[0].0, new);
        if branch.keys.len() == BRANCH {
            let half =
                Node { keys: branch.keys.split_off(BRANCH / 2), children: branch.children.split_off(BRANCH / 2) };
            branch.keys.shrink_to_fit();
            self.root.insert(upper + 1, half.keys[0], half);
        }
    }

    pub fn remove(&mut self, key: usize) -> Option<V> {
        let path = self.path(key)?;
        let leaf = &mut self.leaves[path[2]];
        let at = leaf.iter().position(|&(own, _)| own == key)?;
        let value = std::mem::replace(&mut leaf[at], (VACANT, None)).1?;
        leaf[at..].rotate_left(1);
        self.len -= 1;
        self.correct_keys(path);
        Some(value)
    }

    fn correct_keys(&mut self, [upper, lower, leaf]: [usize; 3]) {
        let (branch, least) = (&mut self.root.children[upper], self.leaves[leaf][0].0);
        self.spare.extend(branch.update(lower, (least != VACANT).then_some(least)));
        let least = branch.keys.first().copied();
        self.root.update(upper, least);
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig::with_cases(24))]

        /// Enough keys come, and then go, to split and to empty nodes of both levels.
        #[test]
        fn it_agrees_with_the_standard_map(keys in prop::collection::vec(0..9000usize, 4000), rising: bool) {
            let (mut map, mut model) = (Ordered::default(), BTreeMap::new());
            let first: Vec<usize> = if rising { (0..3000).map(|key| 3 * key).collect() } else { keys.clone() };
            for (step, key) in first.into_iter().chain(keys).chain(0..9000).enumerate() {
                prop_assert_eq!(map.at_or_before(key), model.range(..=key).next_back().map(|(_, value)| value));
                prop_assert!(map.from(key).take(20).eq(model.range(key..).take(20).map(|(_, value)| value)));
                let removed = model.remove(&key);
                prop_assert_eq!(map.remove(key), removed);
                if removed.is_none() && step < 7000 {
                    map.insert(key, step);
                    model.insert(key, step);
                }
                prop_assert_eq!(map.len(), model.len());
            }
            prop_assert!(map.root.keys.is_empty());
        }
    }
}
