//! Each `name.rs` here runs the kernels of `name.cu`, where there is one.

mod counts;
mod driver;
mod faults;
mod instructions;
mod loading;
mod programs;
mod races;
mod support;
