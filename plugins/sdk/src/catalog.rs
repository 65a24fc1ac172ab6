use crate::operator::Operator;

/// The operators of one plugin library.
#[derive(Clone, Copy, Debug)]
pub struct Catalog {
    /// The library's file name, for the command that a report suggests.
    pub library: &'static str,
    /// Their names differ from each other's, and from those of the standard operators.
    pub operators: &'static [&'static Operator],
}
