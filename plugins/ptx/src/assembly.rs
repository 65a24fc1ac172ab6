//! Divides the compiler's output among the files that it came from.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use trtmend_device::Module;

/// Starts a label, and is followed by its kernel's position in the whole crate.
const LABEL: &str = "$L__BB";

#[derive(Default)]
pub struct Assembly {
    header: String,
    /// By name, as are the modules that they belong to.
    kernels: BTreeMap<String, String>,
    modules: BTreeMap<String, String>,
}

impl Assembly {
    /// Drops comments and blank lines, and refuses what would depend on the machine or not assemble.
    pub fn parse(text: &str) -> Result<Self> {
        let (mut assembly, mut kernel) = (Self::default(), None);
        for line in text.lines() {
            let declared = line.trim().strip_prefix("// entry point ");
            if let Some((module, name)) = declared.and_then(|path| path.rsplit_once("::")) {
                assembly.modules.insert(name.to_owned(), module.to_owned());
            }
            let code = line.split("//").next().unwrap_or_default().trim_end();
            ensure!(
                !code.contains(".func"),
                "a kernel can panic, or calls a function that lacks #[inline(always)]: {code}"
            );
            if let Some(signature) = code.strip_prefix(".visible .entry ") {
                kernel = signature.split('(').next();
            }
            let part = match kernel {
                Some(name) => assembly.kernels.entry(name.to_owned()).or_default(),
                None => &mut assembly.header,
            };
            if !code.is_empty() {
                *part += &without_position(code);
                part.push('\n');
            }
        }
        Ok(assembly)
    }

    /// The PTX of the kernels that a module defines, if there are any.
    pub fn of_module(&self, path: &str) -> Option<String> {
        let is_own = |name: &String| self.modules.get(name).is_some_and(|it| it == path);
        let own = self.kernels.iter().filter(|(name, _)| is_own(name));
        let code: String = own.map(|(_, code)| code.as_str()).collect();
        let mut header = self.header.clone();
        if code.contains(Module::DYNAMIC_SHARED) {
            header += &format!(".extern .shared .align 16 .b8 {}[];\n", Module::DYNAMIC_SHARED);
        }
        if code.contains("mma.sync") {
            // Asking the compiler for this version takes a feature that it warns of.
            header = header.replace(".version 6.3", ".version 6.5");
        }
        (!code.is_empty()).then(|| header + &code)
    }
}

/// Labels are local to a kernel. With its position in them, a new kernel would change every file.
fn without_position(code: &str) -> String {
    match code.split_once(LABEL) {
        Some((before, after)) => {
            let after = after.trim_start_matches(|it: char| it.is_ascii_digit());
            format!("{before}{LABEL}{}", without_position(after))
        }
        None => code.to_owned(),
    }
}
