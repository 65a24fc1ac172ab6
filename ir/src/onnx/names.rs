use rustc_hash::FxHashMap;

/// Hands out names that differ from all that are in use.
#[derive(Default)]
pub struct UniqueNames {
    /// Each name in use, with the last suffix tried for it.
    taken: FxHashMap<String, usize>,
}

impl UniqueNames {
    /// `wanted`, or `wanted_N` if that is in use.
    pub fn claim(&mut self, wanted: &str) -> String {
        let mut name = wanted.to_owned();
        while self.taken.contains_key(&name) {
            let suffix = self.taken.entry(wanted.to_owned()).or_default();
            *suffix += 1;
            name = format!("{wanted}_{suffix}");
        }
        self.taken.insert(name.clone(), 0);
        name
    }

    pub fn release(&mut self, name: &str) {
        self.taken.remove(name);
    }
}
