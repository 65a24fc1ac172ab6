//! Rules that respell a standard node for a target that cannot take it as it is.

pub mod control_flow;
pub mod data_dependent;
pub mod definitions;
pub mod layout;
pub mod opset;
pub mod parsers;
pub mod quantized;
pub mod spatial;
pub mod types;

pub const RECURRENT: &[&str] = &["GRU", "LSTM", "RNN"];
