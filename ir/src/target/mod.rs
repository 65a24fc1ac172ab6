//! The TensorRT release that a model is meant for.

mod spelling;
mod table;

use std::fmt;

pub use table::{Feature, describe_table, is_standard_operator, support_of};

/// The highest rank of a tensor, in every release.
pub const MOST_AXES: usize = 8;

pub const LARGEST_TOP_K: i64 = 3840;

/// A release of TensorRT or TensorRT-RTX, parsed from `trt7.0` to `trt11.N`, `rtx1.N`, `auto`, or
/// the name of a platform such as `jetpack6.2`.
///
/// The default is `trt10.7`, whose results also hold for later TensorRT.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Target {
    product: Product,
    version: Version,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Product {
    TensorRt,
    Rtx,
}

/// Major and minor.
type Version = (u8, u8);

/// The first release of each product that has something; `None` if none has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Support {
    trt: Option<Version>,
    rtx: Option<Version>,
}

impl Support {
    pub const NEVER: Self = Self { trt: None, rtx: None };
    pub const TENSORRT: Self = Self { trt: Some((7, 0)), rtx: None };
    pub const ALWAYS: Self = Self { trt: Some((7, 0)), rtx: Some((1, 0)) };

    /// In the releases that have either.
    pub fn or(self, other: Self) -> Self {
        let earlier = |a: Option<Version>, b| a.into_iter().chain(b).min();
        Self { trt: earlier(self.trt, other.trt), rtx: earlier(self.rtx, other.rtx) }
    }

    /// The oldest target with it in the same product as `target`, or else in the other.
    pub fn first_target(self, target: Target) -> Option<Target> {
        let trt = self.trt.map(|version| Target { product: Product::TensorRt, version });
        let rtx = self.rtx.map(|version| Target { product: Product::Rtx, version });
        if target.is_rtx() { rtx.or(trt) } else { trt.or(rtx) }
    }
}

/// In words, the releases that have `from` but not yet `until`.
pub fn describe_releases(from: Support, until: Support) -> String {
    let span = |(product, from, until): (&str, Option<Version>, Option<Version>)| {
        let (major, minor) = from.filter(|&from| until.is_none_or(|until| from < until))?;
        let end = until.map(|(major, minor)| format!(", before {major}.{minor}"));
        Some(format!("{product} from {major}.{minor}{}", end.unwrap_or_default()))
    };
    let products = [("TensorRT", from.trt, until.trt), ("TensorRT-RTX", from.rtx, until.rtx)];
    products.into_iter().filter_map(span).collect::<Vec<_>>().join("; ")
}

impl Target {
    /// `auto`, which stands for the installed release until a run starts.
    pub const AUTO: Self = Self { product: Product::TensorRt, version: (0, 0) };

    #[doc(hidden)]
    pub const OLDEST: Self = Self { product: Product::TensorRt, version: (7, 0) };

    pub fn has(self, support: impl Into<Support>) -> bool {
        let Support { trt, rtx } = support.into();
        (if self.is_rtx() { rtx } else { trt }).is_some_and(|since| since <= self.version)
    }

    /// Whether the parser imports the operator `op` of `domain`.
    pub fn imports(self, domain: &str, op: &str) -> bool {
        support_of(domain, op).is_some_and(|support| self.has(support))
    }

    /// How many elements one tensor may have.
    pub fn most_elements(self) -> u64 {
        if self.has(Feature::LargeTensors) { 1 << 40 } else { (1 << 31) - 1 }
    }

    pub fn is_rtx(self) -> bool {
        self.product == Product::Rtx
    }
}

impl Default for Target {
    fn default() -> Self {
        Self { product: Product::TensorRt, version: (10, 7) }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if *self == Self::AUTO {
            return f.write_str("auto");
        }
        let (major, minor) = self.version;
        write!(f, "{}{major}.{minor}", if self.is_rtx() { "rtx" } else { "trt" })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn target(text: &str) -> Target {
        text.parse().unwrap()
    }

    #[test]
    fn minor_versions_compare_as_numbers() {
        assert!(target("trt10.16").has(Feature::PluginBeforeFunction));
        assert!(!target("trt10.6").has(Feature::PluginBeforeFunction));
    }

    #[test]
    fn products_do_not_share_versions() {
        assert!(target("trt8.5").imports("", "NonZero"));
        assert!(!target("rtx1.7").imports("", "NonZero"));
    }
}
