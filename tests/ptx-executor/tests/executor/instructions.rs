//! Single instructions give, bit for bit, what a C++ program on the host computes.

use std::fs;
use std::process::Command;

use fastrand::Rng;
use ptx_executor::Launch;

use crate::support::{Device, compile, nvcc};

const THREADS: u32 = 128;

#[test]
fn integer_instructions_match_the_host() {
    let powers = [0, 3, 5, 6, 7, 8, 15, 16, 23, 24, 31, 32, 63].map(|bit| 1_u64 << bit);
    let edges = powers
        .into_iter()
        .flat_map(|power| [power - 1, power, power + 1, !power, power.wrapping_neg()]);
    compare_with_host("integers.cu", &edges.collect::<Vec<_>>(), |rng| {
        (rng.i64(..) >> (rng.u32(..64) * rng.u32(..2))) as u64
    });
}

#[test]
fn float_instructions_match_the_host() {
    let halves = [0x0001, 0x03ff, 0x0400, 0x3c00, 0x3e00, 0x4100, 0x7bff, 0x7c00, 0x7e00];
    // Ties, the ends of each format and of the integers, and values that two roundings get wrong.
    let numbers = [0.0, 0.5, 1.0, 1.5, 2.5, 65_504.0, 65_520.0, 1e-45, 1e-39, 5e-324, f64::MAX];
    let limits = [f32::MIN_POSITIVE, f32::MAX, f32::INFINITY, f32::NAN].map(f64::from);
    let powers = [-25, -24, 31, 32, 63, 64].map(|exponent| 2_f64.powi(exponent));
    let near_ties = [11, 24].map(|bit| 1.0 + 2_f64.powi(-bit) + f64::EPSILON);
    let signed =
        [&numbers[..], &limits, &powers, &near_ties].concat().into_iter().flat_map(|x| [x, -x]);
    let edges = signed
        .flat_map(|x| [x.to_bits(), (x as f32).to_bits().into()])
        .chain(halves.into_iter().flat_map(|half| [half | half << 16, half | 0x8000]));
    compare_with_host("floats.cu", &edges.collect::<Vec<_>>(), |rng| {
        let moderate = (rng.f64() - 0.5) * 2_f64.powi(rng.i32(-26..34));
        [rng.u64(..), moderate.to_bits(), (moderate as f32).to_bits().into()][rng.usize(..3)]
    });
}

/// Runs every case on all pairs of `edges`, and on about as many random operands.
fn compare_with_host(source: &str, edges: &[u64], random: fn(&mut Rng) -> u64) {
    let rng = &mut Rng::with_seed(1);
    let pairs = edges.iter().flat_map(|&a| edges.iter().map(move |&b| (a, b)));
    let mut inputs: Vec<_> = pairs.map(|(a, b)| [a, b, edges[rng.usize(..edges.len())]]).collect();
    let count = (2 * inputs.len()).next_multiple_of(THREADS as usize);
    inputs.resize_with(count, || [(); 3].map(|()| random(rng)));

    let folder = tempfile::tempdir().unwrap();
    let reference = folder.path().join("reference");
    let host_options = "-Xcompiler=-frounding-math,-ffp-contract=off";
    nvcc(source, &["-x=c++", "--cudart=none", host_options, "-o", reference.to_str().unwrap()]);
    fs::write(folder.path().join("inputs"), bytemuck::cast_slice(&inputs)).unwrap();
    assert!(Command::new(reference).current_dir(&folder).status().unwrap().success());

    let mut device = Device::new(&compile(source));
    let names: Vec<_> =
        device.module.kernels().iter().map(|kernel| kernel.name().to_owned()).collect();
    assert_eq!(
        names.len() + 2,
        fs::read_dir(&folder).unwrap().count(),
        "a kernel for each reference"
    );
    let mismatch = |name: &String| {
        let expected: Vec<u64> =
            bytemuck::pod_collect_to_vec(&fs::read(folder.path().join(name)).unwrap());
        let actual: Vec<u64> =
            device.map(name, Launch::linear(count as u32 / THREADS, THREADS), &inputs, count);
        let i = (0..count).find(|&i| actual[i] != expected[i])?;
        Some(format!("{name}{:x?} gives {:x}, not {:x}", inputs[i], actual[i], expected[i]))
    };
    let mismatches: Vec<_> = names.iter().filter_map(mismatch).collect();
    assert!(mismatches.is_empty(), "{}", mismatches.join("\n"));
}
