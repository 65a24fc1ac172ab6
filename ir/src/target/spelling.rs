//! Reads a target as people type it.

use std::fmt::Write;
use std::str::FromStr;

use super::{Product, Target, Version};
use crate::error::Error;

/// Each platform's releases, and the TensorRT that they come with. DRIVE OS 6.0 has 8.5 or 8.6.
const PLATFORMS: &[(&str, &[u32], Version)] = &[
    ("jetpack", &[4, 6], (8, 2)),
    ("jetpack", &[5, 1], (8, 5)),
    ("jetpack", &[6, 0], (8, 6)),
    ("jetpack", &[6, 1], (10, 3)),
    ("jetpack", &[6, 2], (10, 3)),
    ("jetpack", &[7, 0], (10, 13)),
    ("jetpack", &[7, 1], (10, 13)),
    ("jetpack", &[7, 2], (10, 16)),
    ("jetpack", &[7, 2, 2], (11, 4)),
    ("driveos", &[6, 0], (8, 5)),
];

impl FromStr for Target {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        parse(text).map_err(|why| Error::InvalidOption(format!("{text:?} is not a target: {why}")))
    }
}

fn parse(text: &str) -> Result<Target, String> {
    let usage = || "use trt7.0 to trt11.N, rtx1.N, a platform such as jetpack6.2, or auto".into();
    let text = text.trim().to_lowercase();
    let (name, release) =
        text.split_at(text.find(|it: char| it.is_ascii_digit()).unwrap_or(text.len()));
    let name = name.replace([' ', '-', '_', '='], "");
    let name = name.strip_suffix('v').unwrap_or(&name);
    // Packages add to the version, as in 10.3.0.30-1+cuda12.5 and 10.0.1.post1.
    let parts = release.split(['-', '+']).take(1).flat_map(|it| it.split('.'));
    let numbers: Vec<u32> = parts.map_while(|it| it.parse().ok()).collect();
    let (product, majors) = match name {
        "auto" if release.is_empty() => return Ok(Target::AUTO),
        "jetpack" | "jp" => return of_platform("jetpack", &numbers),
        "driveos" | "drive" => return of_platform("driveos", &numbers),
        "" | "trt" | "tensorrt" => (Product::TensorRt, 7..=11),
        "rtx" | "trtrtx" | "tensorrtrtx" => (Product::Rtx, 1..=1),
        _ => return Err(usage()),
    };
    let major = *numbers.first().filter(|it| majors.contains(*it)).ok_or_else(usage)? as u8;
    let Some(minor) = numbers.get(1) else {
        let oldest = Target { product, version: (major, 0) };
        return Err(format!("its minor releases differ, so name one, such as {oldest}"));
    };
    let target = Target { product, version: (major, (*minor).try_into().map_err(|_| usage())?) };
    if name.is_empty() && of_platform("jetpack", &numbers).is_ok() {
        return Err(format!("it may mean {target} or jetpack{major}.{minor}"));
    }
    Ok(target)
}

fn of_platform(platform: &str, numbers: &[u32]) -> Result<Target, String> {
    let mut releases = PLATFORMS.iter().filter(|it| it.0 == platform);
    let names: Vec<_> = releases.clone().map(|it| platform_name(it.0, it.1)).collect();
    let latest = releases.rfind(|it| numbers.starts_with(&it.1[..2]) && it.1 <= numbers);
    latest.map(|it| Target { product: Product::TensorRt, version: it.2 }).ok_or_else(|| {
        format!("use one of {}, or the release of its TensorRT, such as trt10.3", names.join(", "))
    })
}

fn platform_name(platform: &str, release: &[u32]) -> String {
    platform.to_owned() + &release.iter().map(u32::to_string).collect::<Vec<_>>().join(".")
}

/// A Markdown table.
pub(super) fn describe_platforms() -> String {
    let mut text = "| Platform | Stands for |\n|---|---|\n".to_owned();
    for (platform, release, (major, minor)) in PLATFORMS {
        let _ = writeln!(text, "| `{}` | `trt{major}.{minor}` |", platform_name(platform, release));
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_what_people_type() {
        let spellings = [
            (
                "trt10.3",
                "10.3|TRT10.3|trt10.3.0|TensorRT-10.3.0.30|tensorrt v10.3| 10.3.0.30-1+cuda12.5",
            ),
            ("trt10.3", "JetPack 6.1|jetpack6.2|jetpack_6.2.1|JP6.2|JetPack 6.2+b77"),
            ("trt10.0", "tensorrt==10.0.1.post1"),
            ("trt8.2", "jetpack4.6.4"),
            ("trt8.5", "jetpack5.1.2|DRIVE OS 6.0"),
            ("trt8.6", "jetpack6.0"),
            ("trt10.13", "jetpack7.0|jetpack7.1"),
            ("trt10.16", "jetpack7.2|jetpack7.2.1"),
            ("trt11.4", "jetpack7.2.2|jetpack7.2.3"),
            ("rtx1.7", "RTX 1.7|TensorRT-RTX-1.7.1.116|tensorrt_rtx1.7"),
            ("auto", "Auto"),
        ];
        for (plain, others) in spellings {
            for text in others.split('|') {
                assert_eq!(text.parse::<Target>().unwrap().to_string(), plain, "{text}");
            }
        }
    }

    #[test]
    fn names_an_ambiguity() {
        for (text, cause) in [
            ("7.1", "trt7.1 or jetpack7.1"),
            ("trt10", "such as trt10.0"),
            ("jetpack6", "jetpack6.0, jetpack6.1"),
        ] {
            assert!(parse(text).unwrap_err().contains(cause), "{text}");
        }
    }

    #[test]
    fn refuses_what_is_not_a_release() {
        for text in
            "|trt|trt6.0|trt12.0|rtx2.0|6.2|trt10.x|trt10.3x|tré1.0|trt10.300|auto1|jetpack5.0"
                .split('|')
        {
            assert!(parse(text).is_err(), "{text}");
        }
    }
}
