use crate::engine::Rulebook;
use crate::{checks, precision, rules};

/// All of trtmend's rules and checks.
pub fn rulebook() -> Rulebook {
    Rulebook {
        rules: rules::all().collect(),
        checks: checks::CHECKS,
        import: rules::scn::import,
        narrow: precision::narrow,
        guard: precision::guard::guard_plugins,
        lowers: true,
        requests: Vec::new(),
    }
}
