//! Applies rules to a model, and judges it with checks. It knows no rule or check of its own: a
//! [`Rulebook`] brings them.

mod attributes;
mod axis_names;
mod by_operator;
mod call_graph;
mod check;
mod context;
mod declarations;
mod driver;
mod finding;
mod finish;
mod journal;
mod library;
mod lookahead;
mod operands;
mod origin;
mod outcome;
mod passed;
mod request;
mod restriction;
mod rule;
mod rulebook;
mod survey;
mod sweep;
mod uses;
mod verify;

pub use attributes::{is_inert, unknown_attribute};
pub use axis_names::misleading_axis_names;
pub use by_operator::ByOperator;
pub use check::{Check, Judge};
pub use context::Context;
pub use declarations::{Declared, Interpreted};
pub use driver::{Run, STEPS, run};
pub use finding::Finding;
pub use journal::{Change, Edit, LoggedPatch};
pub use library::Library;
pub use operands::{axis_of, channels_first, malformed, rank_of};
pub use origin::Origin;
pub use outcome::{NoPatch, Outcome, Patch, declined, mine_if};
pub use request::{Pattern, Request};
pub use restriction::{Evidence, Example, Harm, Releases, Restriction};
pub use rule::{About, Grade, Phase, Rule};
pub use rulebook::Rulebook;
pub use survey::AllProducers;
pub use uses::Uses;
