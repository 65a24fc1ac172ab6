//! Contracts are constants, so one that is read from a file is given memory that lasts.

use serde::{Deserialize, Deserializer};

/// For `deserialize_with`.
pub fn list<'de, D: Deserializer<'de>, T: Deserialize<'de>>(
    from: D,
) -> Result<&'static [T], D::Error> {
    Ok(Vec::deserialize(from)?.leak())
}

/// For `deserialize_with`.
pub fn lists<'de, D: Deserializer<'de>, T: Deserialize<'de>>(
    from: D,
) -> Result<&'static [&'static [T]], D::Error> {
    let lists = Vec::<Vec<T>>::deserialize(from)?;
    Ok(lists.into_iter().map(|list| &*list.leak()).collect::<Vec<_>>().leak())
}
