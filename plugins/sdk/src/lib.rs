//! What an operator is written with, in trtmend or in a crate of your own.
//!
//! An [`Operator`] is a [`contract`] and a fallback, which is a formula for the [`ir::builder`].
//! Its [`launch::Plan`] runs kernels that are written with `trtmend-device`, and may use the
//! [`Sort`] and the [`Compaction`]. A [`Catalog`] lists the operators of one plugin library.

#![warn(missing_docs)]

mod catalog;
mod chunks;
mod compact;
mod function;
mod inputs;
mod operands;
mod operator;
mod route;
mod sort;
mod stored;

pub mod launch;
pub mod state;

pub use catalog::{Catalog, CatalogError};
pub use chunks::Rows;
pub use compact::Compaction;
pub use operands::{Fallback, Operands};
pub use operator::{Native, Operator};
pub use route::{Route, plugin_version};
pub use sort::Sort;
pub use trtmend_contract::{self as contract, attributes};
pub use trtmend_ir as ir;
pub use trtmend_ir::builder::{Builder, Expr};
