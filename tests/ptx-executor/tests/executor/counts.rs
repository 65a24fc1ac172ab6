//! Counts that can be worked out by hand. `module_around` adds three instructions to each body:
//! two before it, and the exit.

use ptx_executor::{Counts, Launch};

use crate::support::{Device, module_around};

fn count(blocks: u32, threads: u32, body: &str) -> Counts {
    let mut device = Device::new(&module_around(body));
    let out = device.upload(&[0_u8; 8192]);
    device.run("test", Launch::linear(blocks, threads), &[out])
}

#[test]
fn instructions_count_once_for_each_warp() {
    let counts = count(5, 65, "bar.sync 0; bar.sync 0;");
    let (warp_instructions, longest_block_instructions) = (5 * 3 * (3 + 2), 3 * (3 + 2));
    let expected = Counts {
        blocks: 5,
        warp_instructions,
        longest_block_instructions,
        barriers: 10,
        ..Counts::default()
    };
    assert_eq!(counts, expected);
}

#[test]
fn the_longest_block_is_the_one_that_loops_most() {
    let body = "mov.u32 %r0, %ctaid.x; xor.b32 %r0, %r0, 1;
        again: setp.ne.u32 %p0, %r0, 0; sub.u32 %r0, %r0, 1; @%p0 bra again;";
    let counts = count(4, 32, body);
    assert_eq!(counts.warp_instructions, 4 * (3 + 2) + 3 * (2 + 1 + 4 + 3));
    assert_eq!(counts.longest_block_instructions, 3 + 2 + 3 * 4);
}

#[test]
fn both_sides_of_a_branch_count_and_what_follows_counts_once() {
    // The rare side comes after the join, where compilers put it.
    let body = "setp.eq.u32 %p0, %tid32, 7; @%p0 bra rare;
        mov.u32 %r0, 1;
        join: mov.u32 %r1, 1; mov.u32 %r1, 2; mov.u32 %r1, 3; bra end;
        rare: mov.u32 %r0, 2; bra join;
        end:";
    assert_eq!(count(1, 32, body).warp_instructions, 3 + 2 + 1 + 2 + 4);
    assert_eq!(count(1, 7, body).warp_instructions, 3 + 2 + 1 + 4);
}

#[test]
fn an_early_return_does_not_keep_the_other_lanes_apart() {
    let body = "setp.lt.u32 %p0, %tid32, 16; @%p0 bra join;
        setp.eq.u32 %p1, %tid32, 31; @%p1 bra end;
        join: mov.u32 %r1, 1; mov.u32 %r1, 2; mov.u32 %r1, 3;
        end:";
    assert_eq!(count(1, 32, body).warp_instructions, 3 + 2 + 2 + 3);
}

#[test]
fn lanes_that_continue_a_loop_early_wait_for_the_iteration_to_end() {
    let body = "mov.u32 %r0, 0;
        again: add.u32 %r0, %r0, 1; setp.gt.u32 %p0, %r0, 10; @%p0 bra end;
        setp.lt.u32 %p1, %tid32, %r0; @%p1 bra again;
        mov.u32 %r1, 1; bra again;
        end:";
    assert_eq!(count(1, 32, body).warp_instructions, 3 + 1 + 10 * (3 + 2 + 2) + 3);
}

#[test]
fn sectors_are_the_distinct_32_byte_pieces_of_each_request() {
    let sectors = |stride: i32, access: &str| {
        let counts = count(1, 32, &format!("mad.wide.s32 %rd0, %tid32, {stride}, %out; {access};"));
        (counts.global_load_sectors, counts.global_store_sectors)
    };
    assert_eq!(sectors(0, "ld.global.u32 %r0, [%rd0]"), (1, 0));
    assert_eq!(sectors(4, "ld.global.nc.u32 %r0, [%rd0]"), (4, 0));
    assert_eq!(sectors(4, "ld.u32 %r0, [%rd0+4]"), (5, 0));
    assert_eq!(sectors(-4, "ld.global.u32 %r0, [%rd0+124]"), (4, 0));
    assert_eq!(sectors(128, "ld.global.u8 %r0, [%rd0]"), (32, 0));
    assert_eq!(sectors(2, "st.global.u16 [%rd0], 0"), (0, 2));
    assert_eq!(sectors(16, "st.global.v4.u32 [%rd0], {0, 0, 0, 0}"), (0, 16));
    assert_eq!(sectors(4, "setp.lt.u32 %p0, %tid32, 9; @%p0 st.global.u32 [%rd0], 0"), (0, 2));
    assert_eq!(sectors(4, "red.global.add.u32 [%rd0], 1"), (4, 4));
}

#[test]
fn bank_conflicts_are_the_extra_passes_of_each_request() {
    let conflicts = |stride: u32, store: &str| {
        let address = format!("mov.u32 %r0, tile; mad.lo.u32 %r0, %tid32, {stride}, %r0");
        count(1, 32, &format!(".shared .align 16 .b8 tile[8192]; {address}; {store};"))
            .shared_bank_conflicts
    };
    assert_eq!(conflicts(4, "st.shared.u32 [%r0], 0"), 0);
    assert_eq!(conflicts(8, "st.shared.u32 [%r0], 0"), 1);
    assert_eq!(conflicts(32 * 4, "st.shared.u32 [%r0], 0"), 31);
    assert_eq!(conflicts(33 * 4, "st.shared.u32 [%r0], 0"), 0);
    assert_eq!(conflicts(1, "st.shared.u8 [%r0], 0"), 0);
    assert_eq!(conflicts(8, "st.shared.u64 [%r0], 0"), 0);
    assert_eq!(conflicts(16, "st.shared.u64 [%r0], 0"), 2);
    assert_eq!(conflicts(16, "st.shared.v4.u32 [%r0], {0, 0, 0, 0}"), 0);
    assert_eq!(conflicts(128, "st.shared.v4.u32 [%r0], {0, 0, 0, 0}"), 4 * 7);
    let broadcast = "st.shared.u32 [%r0], 0; bar.sync 0; ld.shared.u32 %r1, [tile]";
    assert_eq!(conflicts(4, broadcast), 0);
}
