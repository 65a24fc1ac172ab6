//! What the executor cannot run faithfully, it refuses to load.

use ptx_executor::{Launch, LaunchError, LoadError, Memory, Module};

use crate::support::{Device, module_around};

fn load(ptx: &str) -> Result<Module, LoadError> {
    Module::load(ptx, &mut Memory::default())
}

#[test]
fn a_refusal_gives_the_line_and_the_reason() {
    for (body, reason) in [
        ("frobnicate.b32 %r0, %r1;", "`frobnicate.b32`: unknown instruction"),
        ("add.fast.f32 %r0, %r1, %r2;", "unsupported modifier `.fast`"),
        ("add.ftz.f64 %rd0, %rd1, %rd2;", "unsupported modifier `.ftz`"),
        ("add.sat.u32 %r0, %r1, %r2;", "unsupported modifier `.sat`"),
        ("add.rn.rz.f32 %r0, %r1, %r2;", "unsupported modifier `.rz`"),
        ("prmt.b32.f4e %r0, %r1, %r2, %r3;", "unsupported modifier `.f4e`"),
        ("sqrt.rz.f32 %r0, %r1;", "unsupported rounding"),
        ("div.f32 %r0, %r1, %r2;", "needs a rounding modifier"),
        ("cvt.f16.f32 %h0, %r1;", "needs a rounding modifier"),
        ("add.bf16 %h0, %h1, %h2;", "unsupported type"),
        ("setp.ltu.s32 %p0, %r1, %r2;", "needs a comparison"),
        ("shfl.up.b32 %r0, %r1, 1, 0;", "needs `.sync`"),
        ("bar.sync 1, 64;", "too many operands"),
        ("add.u32 %r0, %r1;", "too few operands"),
        ("add.u32 %r0, %r1, %rd0;", "`%rd0` has 64 bits where 32 are needed"),
        ("mov.u32 %r4, 0;", "`%r4` is undeclared"),
        ("mov.u32 %r0, %clock;", "`%clock` is undeclared or not supported"),
        ("mov.u32 %tid.x, 0;", "must be a register"),
        ("bra nowhere;", "`nowhere` is undeclared"),
        ("ld.shared.u64 %rd0, [out];", "`out` is in parameter memory"),
        ("call.uni panic, ();", "`panic` is not defined in this module"),
        (".shared .b8 big[49153];", "declares 49153 bytes where 49152 fit"),
        ("mov.u32 %r0 0;", "expected `,`, found `0`"),
    ] {
        let error = load(&module_around(body)).err().unwrap_or_else(|| panic!("{body} loads"));
        assert!(error.line == 10 && error.message.contains(reason), "{body}: {error}");
    }
}

#[test]
fn recursion_is_refused() {
    let ptx = module_around("call again, ();") + ".func again() { call again, (); }";
    assert!(load(&ptx).is_err_and(|error| error.message.contains("recursion")));
}

#[test]
fn a_kernel_that_is_cut_short_is_refused() {
    let ptx = module_around("{ .reg .b32 x; ld.global.v2.u32 {x, %r0}, [%out+-8]; } @!%p0 ret;");
    assert!(load(&ptx).is_ok());
    for length in ptx.find("test").unwrap()..ptx.len() {
        assert!(load(&ptx[..length]).is_err(), "{}", &ptx[..length]);
    }
}

#[test]
fn a_launch_must_suit_the_kernel() {
    let is_refused = |directive: &str, launch, arguments: &[u64]| {
        let ptx = module_around("").replace(") {", &format!(") {directive} {{"));
        matches!(Device::new(&ptx).try_run("test", launch, arguments), Err(LaunchError::Invalid(_)))
    };
    assert!(!is_refused(".maxntid 8, 8", Launch::linear(1, 64), &[0]));
    assert!(is_refused(".maxntid 8, 8", Launch::linear(1, 65), &[0]));
    assert!(!is_refused(".reqntid 64", Launch::linear(1, 64), &[0]));
    assert!(is_refused(".reqntid 64", Launch::linear(1, 32), &[0]));
    assert!(is_refused("", Launch::linear(1, 32), &[]));
}
