//! Whole kernels from nvcc give the answers of plain sequential code.

use std::sync::LazyLock;

use fastrand::Rng;
use half::f16;
use ptx_executor::Launch;

use crate::support::{Device, compile, module_around};

fn device() -> Device {
    static PTX: LazyLock<String> = LazyLock::new(|| compile("programs.cu"));
    Device::new(&PTX)
}

fn random<T>(count: usize, mut draw: impl FnMut(&mut Rng) -> T) -> Vec<T> {
    let mut rng = Rng::with_seed(2);
    (0..count).map(|_| draw(&mut rng)).collect()
}

#[test]
fn a_scan_by_shuffles_gives_prefix_sums() {
    let input = random(3 * 1024, |rng| rng.i32(-999..999));
    let prefix_sum = |i: usize| input[i / 1024 * 1024..=i].iter().sum();
    let expected: Vec<i32> = (0..input.len()).map(prefix_sum).collect();
    assert_eq!(
        device().map::<_, i32>("block_scan", Launch::linear(3, 1024), &input, 3 * 1024),
        expected
    );
}

#[test]
fn a_sorting_network_in_dynamic_shared_memory_sorts() {
    let mut keys = random(512, |rng| rng.i64(..));
    let launch = Launch { dynamic_shared_bytes: 512 * 8, ..Launch::linear(1, 512) };
    let sorted: Vec<i64> = device().map("bitonic_sort", launch, &keys, 512);
    keys.sort();
    assert_eq!(sorted, keys);
}

#[test]
fn cub_sorts_and_scans_a_block() {
    let mut device = Device::new(&compile("cub.cu"));
    let mut keys = random(1024, |rng| rng.i32(-99_999..99_999));
    let sums: Vec<i32> = (0..1024).map(|end| keys[..end].iter().sum()).collect();
    let mut run = |kernel| device.map::<_, i32>(kernel, Launch::linear(1, 256), &keys, 1024);
    let [scanned, sorted] = ["exclusive_sum", "radix_sort"].map(&mut run);
    keys.sort();
    assert_eq!(scanned, sums);
    assert_eq!(sorted, keys);
}

#[test]
fn tensor_cores_multiply_as_cutlass_expects() {
    let headers =
        std::env::var("CUTLASS_INCLUDE").expect("set CUTLASS_INCLUDE, as the README shows");
    let ptx =
        crate::support::nvcc("cutlass.cu", &["--ptx", "-arch=sm_75", "-I", &headers, "-o", "-"]);
    assert!(ptx.contains("mma.sync.aligned.m16n8k8"));
    let numbers = random(48 * 24, |rng| f32::from(rng.i8(-9..9)));
    let (left, right) = numbers.split_at(32 * 24);
    let dot = |a: &[f32], b: &[f32]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f32>();
    let expected: Vec<_> =
        left.chunks(24).flat_map(|a| right.chunks(24).map(|b| dot(a, b))).collect();

    let halves: Vec<_> = numbers.iter().map(|&it| f16::from_f32(it).to_bits()).collect();
    let product = Device::new(&ptx).map::<_, f32>("multiply", Launch::linear(1, 32), &halves, 512);
    assert_eq!(product, expected);
}

#[test]
fn shared_and_global_atomics_make_a_histogram() {
    let bytes = random(5 * 1024, |rng| rng.u8(..) & rng.u8(..));
    let mut expected = [0_u32; 256];
    bytes.iter().for_each(|&byte| expected[usize::from(byte)] += 1);

    let mut device = device();
    let (input, bins) = (device.upload(&bytes), device.upload(&[0_u32; 256]));
    device.run("histogram", Launch::linear(5, 256), &[input, bins]);
    assert_eq!(device.download::<u32>(bins, 256), expected);
}

#[test]
fn every_atomic_operator_folds_its_operands() {
    let values = random(100, |rng| rng.i32(..));
    let fold = |start, step: fn(i32, i32) -> i32| values.iter().copied().fold(start, step);
    let half = |value: i32| i32::from(f16::from_f32(value as f32).to_bits());
    let wide = values.iter().copied().map(f64::from).sum::<f64>().to_bits();
    let expected = [
        fold(0, i32::min),
        fold(0, i32::max),
        fold(-1, |all, value| all & (value | 0x50)),
        fold(0, |any, value| any | value & 0x7e0),
        fold(0, |parity, value| parity ^ value),
        100 % 7,
        (-100_i32).rem_euclid(7),
        fold(1, |product, value| product.wrapping_mul(value | 1)),
        (fold(0, |sum, value| sum + value % 100) as f32).to_bits() as i32,
        half(100) | half(fold(0, |odd, value| odd + (value & 1))) << 16,
        wide as i32,
        (wide >> 32) as i32,
    ];

    let mut device = device();
    let (input, totals) =
        (device.upload(&values), device.upload(&[0, 0, -1, 0, 0, 0, 0, 1, 0, 0, 0, 0]));
    device.run("atomics", Launch::linear(2, 50), &[input, totals]);
    assert_eq!(device.download::<i32>(totals, 12), expected);
}

#[test]
fn shuffles_votes_and_matches_follow_their_masks_and_widths() {
    let values = random(32, |rng| rng.u32(..));
    let lanes = |test: &dyn Fn(u32) -> bool| {
        (0..32).map(|lane| u32::from(test(values[lane])) << lane).sum::<u32>()
    };
    let expected = |lane: usize| {
        let (value, is_low) = (values[lane], lane < 16);
        let half = if is_low { 0xffff } else { 0xffff_0000 };
        [
            values[lane / 8 * 8 + value as usize % 8],
            values[if lane % 16 >= 3 { lane - 3 } else { lane }],
            values[if lane % 8 < 5 { lane + 3 } else { lane }],
            values[lane ^ 5],
            half & lanes(&|other| other % 2 == 1),
            if is_low { 1 } else { 2 },
            u32::from(!is_low),
            lanes(&|other| other % 5 == value % 5),
            if is_low { half } else { 0 },
            u32::from(is_low),
            if value % 3 == 0 { lanes(&|other| other % 3 == 0) } else { 0 },
            (1 << lane) - 1,
        ]
    };
    let actual: Vec<[u32; 12]> = device().map("warp_exchanges", Launch::linear(1, 32), &values, 32);
    assert_eq!(actual, (0..32).map(expected).collect::<Vec<_>>());
}

#[test]
fn barriers_reduce_over_a_block_with_a_partial_warp() {
    let values: Vec<i32> = (0..70).collect();
    let actual: Vec<[i32; 4]> = device().map("block_votes", Launch::linear(1, 70), &values, 70);
    assert_eq!(actual, [[35, 1, 1, 0]; 70]);
}

#[test]
fn lanes_reconverge_after_loops_of_different_lengths() {
    let starts = random(64, |rng| rng.u32(1..1000));
    let steps = |start: u32| {
        let next = |&n: &u32| Some(if n % 2 == 0 { n / 2 } else { 3 * n + 1 });
        std::iter::successors(Some(start), next).take_while(|&n| n != 1 && n != 5).count() as u32
    };
    let expected: Vec<_> = starts.iter().map(|&n| [(n..n + 3).map(steps).sum(), 3 * 32]).collect();
    assert_eq!(
        device().map::<_, [u32; 2]>("collatz", Launch::linear(1, 64), &starts, 64),
        expected
    );
}

#[test]
fn a_sync_of_half_a_warp_orders_that_half() {
    let values = random(32, |rng| rng.i16(-999..999));
    let expected: Vec<_> = (0..32).map(|lane| values[lane ^ 15] + 3).collect();
    assert_eq!(
        device().map::<_, i16>("reverse_halves", Launch::linear(1, 32), &values, 32),
        expected
    );
}

#[test]
fn a_polling_warp_lets_the_others_run() {
    assert_eq!(device().map::<_, i32>("hand_over", Launch::linear(1, 64), &[0], 1), [7]);
}

#[test]
fn calls_and_generic_pointers_reach_every_state_space() {
    let (bias, scale, table) = (-3_i8, 2.0_f64, [-10_i16, 20, 30, 0]);
    let expected = |i: i32| {
        let step = 1 + i as usize % 3;
        let (first, second) = match i % 4 {
            0 => (table[0].into(), table[step % 3].into()),
            1 => (100 * i, 100 * i + step as i32),
            2 => (2, [2, 3, 5, -7][step]),
            _ => (41, -1),
        };
        (first + 2 * second + 100 * i + i32::from(i % 4 == 0) + i32::from(bias)) * scale as i32
    };

    let mut device = device();
    let out = device.allocate::<i32>(40);
    let settings = [bias as u64, scale.to_bits(), bytemuck::cast(table), out];
    let kernel = device.module.kernel("state_spaces").unwrap();
    kernel
        .launch(Launch::linear(1, 40), &[bytemuck::bytes_of(&settings)], &mut device.memory)
        .unwrap();
    assert_eq!(device.download::<i32>(out, 40), (0..40).map(expected).collect::<Vec<_>>());
    let (launches, _) = device.module.variable("launches").unwrap();
    assert_eq!(device.download::<i32>(launches, 1), [41]);
}

#[test]
fn threads_fill_warps_with_x_varying_fastest() {
    let launch = Launch { grid: [2, 3, 4], block: [5, 3, 3], ..Launch::linear(1, 1) };
    let expected: Vec<_> = (0..24 * 45).map(|i| [i / 45, i % 45, i % 45 % 32, 4]).collect();
    assert_eq!(device().map::<_, [u32; 4]>("coordinates", launch, &[0], 24 * 45), expected);
}

#[test]
fn the_math_library_is_as_accurate_as_it_promises() {
    let inputs = random(128, |rng| 0.01 + 20.0 * rng.f32());
    let actual: Vec<[f64; 12]> = device().map("math_library", Launch::linear(1, 128), &inputs, 128);
    for (x, actual) in inputs.into_iter().map(f64::from).zip(actual) {
        let power = x.powf(1.7_f32.into());
        let library = [x.sin(), x.exp(), x.ln(), power, x.tanh(), (x * 1e12).sin()];
        let intrinsics = [x.sin(), x.cos(), x.log2(), x.sqrt().recip(), 3.0 / x, x.sqrt().recip()];
        for (column, expected) in [library, intrinsics].concat().into_iter().enumerate() {
            // None of these functions is documented to err by more than 4 units in the last place.
            let unit = if column % 6 == 5 { f64::EPSILON } else { f32::EPSILON.into() };
            let error = (actual[column] / expected - 1.0).abs();
            assert!(
                error <= 4.0 * unit,
                "function {column} of {x}: {} for {expected}",
                actual[column]
            );
        }
    }
}

/// Runs `body` on one warp, and gives each lane's `%r0`.
fn lane_results(body: &str) -> Vec<u32> {
    let store = "mad.wide.u32 %rd0, %tid32, 4, %out; st.global.u32 [%rd0], %r0;";
    let mut device = Device::new(&module_around(&format!("{body} {store}")));
    let out = device.allocate::<u32>(32);
    device.run("test", Launch::linear(1, 32), &[out]);
    device.download(out, 32)
}

#[test]
fn a_branch_table_sends_each_lane_its_own_way() {
    let results = lane_results(
        "rem.u32 %r1, %tid32, 3;
        table: .branchtargets two, one, done;
        mov.u32 %r0, 100;
        brx.idx %r1, table;
        two: add.u32 %r0, %r0, 1;
        one: add.u32 %r0, %r0, 1;
        done:",
    );
    assert_eq!(results, (0..32).map(|lane| 102 - lane % 3).collect::<Vec<_>>());
}

#[test]
fn scopes_have_their_own_registers_and_labels() {
    let results = lane_results(
        "mov.u32 %r0, 1;
        { .reg .b32 %r0; mov.u32 %r0, 50; bra end; trap; end: mov.u32 %r1, %r0; }
        { bra end; trap; end: add.u32 %r0, %r0, %r1; }",
    );
    assert_eq!(results, [51; 32]);
}

/// Lanes that leave the inner loop reach the vote while the others still go round.
#[test]
fn a_vote_waits_for_lanes_in_a_loop_that_shares_its_head() {
    let results = lane_results(
        "mov.u32 %r0, 0; mov.u32 %r1, 0; mov.u32 %r2, 0;
        head: add.u32 %r1, %r1, 1;
        setp.le.u32 %p0, %r1, %tid32;
        @%p0 bra head;
        vote.sync.ballot.b32 %r3, !%p0, -1;
        popc.b32 %r3, %r3;
        add.u32 %r0, %r0, %r3;
        add.u32 %r2, %r2, 1;
        setp.lt.u32 %p1, %r2, 3;
        @%p1 bra head;",
    );
    assert_eq!(results, [3 * 32; 32]);
}

#[test]
fn an_exchange_gives_each_lane_what_another_left() {
    let mut results = lane_results(
        ".shared .u32 word;
        setp.eq.u32 %p0, %tid32, 0; @%p0 st.shared.u32 [word], 32; bar.warp.sync -1;
        atom.shared.exch.b32 %r0, [word], %tid32;",
    );
    results.sort();
    results.dedup();
    assert_eq!((results.len(), results[31]), (32, 32));
}

#[test]
fn atomic_sums_flush_subnormals_in_global_memory_only() {
    let sum_of_two_smallest = |space: &str, base: &str| {
        lane_results(&format!(
            ".shared .u32 words[32]; mov.u64 %rd1, {base}; mad.wide.u32 %rd1, %tid32, 4, %rd1;
            st.{space}.u32 [%rd1], 1; red.{space}.add.f32 [%rd1], 0f00000001;
            ld.{space}.u32 %r0, [%rd1];"
        ))
    };
    assert_eq!(sum_of_two_smallest("global", "%out"), [0; 32]);
    assert_eq!(sum_of_two_smallest("shared", "words"), [2; 32]);
}

#[test]
fn undefined_values_are_harmless_once_discarded() {
    let results = lane_results(
        "setp.gt.u32 %p0, %tid32, 99;
        setp.eq.u32 %p1, %r3, 0;
        and.pred %p2, %p1, %p0;
        @%p2 trap;
        or.pred %p2, %p1, 1;
        selp.u32 %r0, %tid32, %r3, %p2;",
    );
    assert_eq!(results, (0..32).collect::<Vec<_>>());
}
