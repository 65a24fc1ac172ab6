use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};

/// A file that a tool writes, and that is checked in.
pub struct Generated {
    pub path: PathBuf,
    pub text: String,
}

impl Generated {
    /// Writes the file if it is stale. With `only_check`, that is an error instead.
    pub fn save(&self, only_check: bool) -> Result<()> {
        let name = self.path.display();
        if fs::read_to_string(&self.path).is_ok_and(|old| old == self.text) {
            println!("{name} is current");
            return Ok(());
        }
        ensure!(!only_check, "{name} is stale: run this again without --check");
        fs::write(&self.path, &self.text).with_context(|| format!("cannot write {name}"))?;
        println!("wrote {name}");
        Ok(())
    }
}
