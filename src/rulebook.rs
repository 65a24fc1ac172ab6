use crate::engine::Rulebook;
use crate::{checks, rules};

/// All of trtmend's rules and checks.
pub fn rulebook() -> Rulebook {
    Rulebook {
        rules: rules::all().collect(),
        checks: checks::CHECKS,
        import: rules::scn::import,
        lowers: true,
        requests: Vec::new(),
    }
}
