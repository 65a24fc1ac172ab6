//! Every planted fault is found, in the right thread, and its sound twin passes.

use std::sync::LazyLock;

use ptx_executor::Access::{Atomic, Read, Write};
use ptx_executor::Cause::{self, *};
use ptx_executor::Space::{Global, Local, Param, Shared};
use ptx_executor::{Fault, Launch, LaunchError};

use crate::support::{Device, compile, module_around};

static PTX: LazyLock<String> = LazyLock::new(|| compile("faults.cu"));

const LIMIT: u64 = 100_000;

fn fault_of(result: Result<impl std::fmt::Debug, LaunchError>) -> Fault {
    match result {
        Err(LaunchError::Fault(fault)) => *fault,
        other => panic!("expected a fault, not {other:?}"),
    }
}

fn plant(kernel: &str) -> Fault {
    let launch =
        Launch { dynamic_shared_bytes: 256, instruction_limit: LIMIT, ..Launch::linear(2, 64) };
    let mut device = Device::new(&PTX);
    let mut run = |planted| {
        let data = device.allocate::<i32>(65);
        device.memory.fill(data, &[0], 256).unwrap();
        device.try_run(kernel, launch, &[data, planted])
    };
    run(0).unwrap_or_else(|error| panic!("false alarm: {error}"));
    fault_of(run(1))
}

/// One test for each kernel: its block and thread at fault, the opcode there, and the cause.
macro_rules! planted {
    ($($kernel:ident: $place:expr, $opcode:literal, $cause:pat,)*) => {$(
        #[test]
        fn $kernel() {
            let fault = plant(stringify!($kernel));
            assert!(matches!(fault.cause, $cause), "{fault}");
            assert_eq!((fault.block[0], fault.thread[0]), $place, "{fault}");
            let line = PTX.lines().nth(fault.line as usize - 1).unwrap();
            assert!(line.contains($opcode), "{fault}: {line}");
        }
    )*};
}

planted! {
    global_overrun: (1, 63), "st.global", OutOfBounds { size: 4, offset: 260, extent: 260, .. },
    global_underrun: (0, 0), "st.global", OutOfBounds { space: Global, offset: -4, .. },
    global_misaligned: (0, 0), "st.global.v4", Misaligned { space: Global, size: 16, .. },
    global_uninitialized: (0, 63), "ld.global", UninitializedRead { space: Global, offset: 256 },
    atomic_uninitialized: (0, 63), ".global.add", UninitializedRead { space: Global, offset: 256 },
    null_pointer: (0, 0), "st.", WildAddress { address: 0, .. },
    constant_overrun: (0, 3), "ld.const", OutOfBounds { offset: 16, extent: 16, .. },
    constant_write: (0, 0), "st.u32", ReadOnly,
    shared_overrun: (0, 63), "st.", OutOfBounds { space: Shared, offset: 256, extent: 256, .. },
    dynamic_overrun: (0, 63), "st.shared", OutOfBounds { space: Shared, offset: 256, .. },
    shared_misaligned: (0, 0), "st.shared", Misaligned { space: Shared, size: 2, .. },
    shared_uninitialized: (1, 54), "ld.", UninitializedRead { space: Shared, offset: 36 },
    local_overrun: (0, 7), "st.", OutOfBounds { space: Local, offset: 32, extent: 32, .. },
    local_uninitialized: (0, 40), "st.global", UndefinedValue { role: "data to store" },
    register_uninitialized: (0, 33), "st.global", UndefinedValue { role: "an address" },
    division_by_zero: (0, 0), "st.global", UndefinedValue { .. },

    read_after_write: (0, 32), "ld.", Race { offset: 0, access: Read, earlier: Write, other: 0 },
    write_after_read: (0, 32), "st.", Race { offset: 128, access: Write, earlier: Read, other: 0 },
    write_after_write: (0, 32), "st.", Race { access: Write, earlier: Write, other: 0, .. },
    read_after_atomic: (0, 32), "ld.", Race { access: Read, earlier: Atomic, .. },
    race_in_warp: (0, 0), "ld.", Race { offset: 4, other: 1, .. },
    race_across_warp_sync: (0, 32), "ld.", Race { offset: 0, other: 0, .. },
    race_across_half_sync: (0, 0), "ld.", Race { offset: 64, other: 16, .. },
    race_across_shuffle: (0, 0), "ld.", Race { offset: 4, other: 1, .. },
    race_on_a_byte: (0, 1), "st.", Race { offset: 0, other: 0, .. },

    barrier_misses_a_lane: (0, 32), "bar.sync", DivergentBarrier { absent: 37 },
    barrier_misses_a_warp: (0, 0), "bar.sync", DivergentBarrier { absent: 32 },
    different_barriers: (0, 0), "another", DivergentBarrier { absent: 32 },
    mask_names_absent_lanes: (0, 0), "shfl", MemberMask { mask: 0xffff_ffff, arrived: 0xffff },
    mask_omits_a_lane: (0, 0), "vote", MemberMask { mask: 0xffff_fffe, arrived: 0xffff_ffff },
    shuffle_from_absent_lane: (0, 0), "st.global", UndefinedValue { .. },
    endless_loop: (0, 35), "bra", Runaway { limit: LIMIT },
    explicit_trap: (0, 3), "trap", Trap,
}

fn cause_of(body: &str) -> Cause {
    let mut device = Device::new(&module_around(body));
    let out = device.allocate::<u32>(1);
    fault_of(device.try_run("test", Launch::linear(1, 1), &[out])).cause
}

#[test]
fn faults_that_cuda_cannot_express() {
    let overrun = OutOfBounds { space: Param, size: 4, offset: 8, extent: 8 };
    assert_eq!(cause_of("ld.param.u32 %r0, [out+8];"), overrun);
    assert_eq!(cause_of("st.param.u32 [out], 0;"), ReadOnly);
    assert_eq!(cause_of("@%p0 ret;"), UndefinedValue { role: "a condition" });
    assert_eq!(cause_of("t: .branchtargets end; brx.idx 1, t; end:"), BranchIndex { index: 1 });
    assert!(matches!(cause_of("st.shared.u32 [%out], 0;"), WildAddress { space: Shared, .. }));
    let confused =
        ".shared .u32 near; .local .u32 own; mov.u64 %rd0, own; st.shared.u32 [%rd0], 0;";
    assert!(matches!(cause_of(confused), WildAddress { space: Shared, .. }));
    let unconverted = ".shared .u32 word; mov.u64 %rd0, word; st.u32 [%rd0], 0;";
    assert!(matches!(cause_of(unconverted), WildAddress { space: Global, .. }));
}

#[test]
fn freed_memory_is_gone() {
    let mut device = Device::new(&module_around("st.global.u32 [%out], 0;"));
    let out = device.allocate::<u32>(1);
    device.memory.free(out).unwrap();
    device.allocate::<u32>(1);
    let cause = fault_of(device.try_run("test", Launch::linear(1, 1), &[out])).cause;
    assert_eq!(cause, WildAddress { space: Global, address: out });
}
