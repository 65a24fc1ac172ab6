//! What an operator is written with, in trtmend or in a crate of your own.
//!
//! An [`Operator`] is a [`contract`] and a fallback, which is a formula for the [`ir::builder`].
//! A [`Catalog`] lists the operators of one plugin library.

#![warn(missing_docs)]

mod catalog;
mod function;
mod inputs;
mod operands;
mod operator;
mod route;

pub use catalog::Catalog;
pub use function::OLDEST_FUNCTION_OPSET;
pub use operands::Operands;
pub use operator::{Fallback, Native, Operator};
pub use route::{Route, plugin_version};
pub use trtmend_contract::{self as contract, attributes};
pub use trtmend_ir as ir;
pub use trtmend_ir::builder::{Builder, Expr};
