//! The shared library, called through cudarc's bindings as a plugin calls it.

use std::ffi::{CStr, CString};
use std::process::Command;
use std::ptr::null_mut;

use cudarc::driver::sys::CUresult::*;
use cudarc::driver::sys::{self, CUcontext, CUfunction, CUresult, CUstream};
use serde_json::{Value, json};

use crate::support::module_around;

/// Calls the driver, and gives its status.
macro_rules! status {
    ($function:ident($($argument:expr),*)) => {
        // SAFETY: these tests pass only live host buffers, and the executor checks all handles.
        unsafe { sys::$function($($argument),*) }
    };
}

/// Calls the driver, which must succeed. With a leading `_`, gives the result written there.
macro_rules! ok {
    ($function:ident(_ $(, $argument:expr)*)) => {{
        let mut result = std::mem::MaybeUninit::uninit();
        ok!($function(result.as_mut_ptr() $(, $argument)*));
        // SAFETY: the call succeeded, so it wrote its result.
        unsafe { result.assume_init() }
    }};
    ($function:ident($($argument:expr),*)) => {
        assert_eq!(status!($function($($argument),*)), CUDA_SUCCESS, stringify!($function))
    };
}

/// Runs the calling test again, in a process where the executor is libcuda, and gives its stderr.
/// In that process it runs `body` instead, and gives `None`.
fn with_fresh_driver(body: impl FnOnce()) -> Option<String> {
    const IS_CHILD: &str = "PTX_EXECUTOR_TEST_CHILD";
    if std::env::var_os(IS_CHILD).is_some() {
        assert_eq!(status!(cuCtxSynchronize()), CUDA_ERROR_NOT_INITIALIZED);
        ok!(cuInit(0));
        body();
        return None;
    }
    let (program, folder) = (std::env::current_exe().unwrap(), tempfile::tempdir().unwrap());
    let library = program.with_file_name("libptx_executor.so");
    std::os::unix::fs::symlink(library, folder.path().join("libcuda.so")).unwrap();
    let test = std::any::type_name_of_val(&body).rsplit("::").nth(1).unwrap();
    let output = Command::new(program)
        .args(["--exact", "--nocapture", &format!("driver::{test}")])
        .env(IS_CHILD, "1")
        .env("LD_LIBRARY_PATH", folder.path())
        .env("PTX_EXECUTOR_INSTRUCTION_LIMIT", "1000")
        .output()
        .unwrap();
    let [stdout, stderr] =
        [output.stdout, output.stderr].map(|text| String::from_utf8(text).unwrap());
    assert!(output.status.success() && stdout.contains("1 passed"), "{stdout}{stderr}");
    Some(stderr)
}

const STORE_THREAD_INDEX: &str =
    "mad.wide.u32 %rd0, %tid32, 4, %out; st.global.u32 [%rd0], %tid32;";
const DEFAULT_STREAM: CUstream = null_mut();

fn new_context(device: i32) -> CUcontext {
    ok!(cuCtxCreate_v3(_, null_mut(), 0, 0, device))
}

fn load(body: &str) -> CUfunction {
    let ptx = CString::new(module_around(body)).unwrap();
    let module = ok!(cuModuleLoadData(_, ptx.as_ptr().cast()));
    ok!(cuModuleGetFunction(_, module, c"test".as_ptr()))
}

fn launch(
    function: CUfunction,
    [x, y, z, threads, shared]: [u32; 5],
    stream: CUstream,
    mut out: u64,
) -> CUresult {
    let arguments = &mut [(&raw mut out).cast()];
    status!(cuLaunchKernel(
        function,
        x,
        y,
        z,
        threads,
        1,
        1,
        shared,
        stream,
        arguments.as_mut_ptr(),
        null_mut()
    ))
}

const ONE_WARP: [u32; 5] = [1, 1, 1, 32, 0];

fn counters() -> Value {
    let mut json = [0_u8; 512];
    // SAFETY: the signature is the executor's, and the buffers have the stated capacities.
    let length = unsafe {
        let read = sys::culib()
            .get::<unsafe extern "C" fn(*mut u8, usize) -> usize>("ptxExecutorCounters");
        let read = read.unwrap();
        assert_eq!(read(null_mut(), 0), read(json.as_mut_ptr(), 4));
        assert_eq!(json[..5], *b"{\"l\0\0");
        read(json.as_mut_ptr(), json.len())
    };
    serde_json::from_slice(&json[..length]).unwrap()
}

#[test]
fn work_on_a_stream_is_done_and_counted() {
    with_fresh_driver(|| {
        new_context(0);
        let (function, stream) = (load(STORE_THREAD_INDEX), ok!(cuStreamCreate(_, 1)));
        let [first, second] = [(); 2].map(|()| ok!(cuMemAlloc_v2(_, 140)));
        assert_eq!(first % 512, 256);
        assert_eq!(launch(function, [2, 1, 1, 32, 0], stream, first), CUDA_SUCCESS);
        ok!(cuMemcpyHtoDAsync_v2(first + 128, [77_u32].as_ptr().cast(), 4, stream));
        ok!(cuMemsetD8Async(first + 132, 1, 4, stream));
        ok!(cuMemsetD32Async(first + 136, 99, 1, stream));
        ok!(cuMemcpyDtoDAsync_v2(second, first, 140, stream));
        ok!(cuStreamSynchronize(stream));
        let mut result = [0_u32; 35];
        ok!(cuMemcpyDtoH_v2(result.as_mut_ptr().cast(), second, 140));

        assert_eq!(result.to_vec(), (0..32).chain([77, 0x0101_0101, 99]).collect::<Vec<_>>());
        let expected = json!({
            "launches": 1, "module_loads": 1, "allocations": 2, "synchronizations": 2,
            "default_stream_uses": 1, "blocks": 2, "warp_instructions": 10,
            "longest_block_instructions": 5, "global_load_sectors": 0, "global_store_sectors": 8,
            "shared_bank_conflicts": 0, "barriers": 0,
        });
        assert_eq!(counters(), expected);
    });
}

#[test]
fn a_fault_is_reported_once_and_sticks_to_its_context() {
    let stderr = with_fresh_driver(|| {
        new_context(0);
        let (function, out) = (load(STORE_THREAD_INDEX), ok!(cuMemAlloc_v2(_, 124)));
        assert_eq!(launch(function, ONE_WARP, DEFAULT_STREAM, out), CUDA_ERROR_ILLEGAL_ADDRESS);
        assert_eq!(
            launch(function, [1, 1, 1, 1, 0], DEFAULT_STREAM, out),
            CUDA_ERROR_ILLEGAL_ADDRESS
        );
        assert_eq!(status!(cuStreamSynchronize(DEFAULT_STREAM)), CUDA_ERROR_ILLEGAL_ADDRESS);
        assert_eq!(status!(cuMemAlloc_v2(&mut 0, 4)), CUDA_ERROR_ILLEGAL_ADDRESS);
        new_context(0);
        ok!(cuCtxSynchronize());
    });
    let expected = "ptx-executor: kernel test, PTX line 10, block [0, 0, 0], thread [31, 0, 0]: \
                    out-of-bounds global access: 4 bytes at offset 124 of 124\n";
    assert!(stderr.as_ref().is_none_or(|stderr| stderr == expected), "{stderr:?}");
}

#[test]
fn each_kind_of_fault_has_its_status() {
    with_fresh_driver(|| {
        for (body, expected) in [
            ("st.global.u32 [%out+2], 0;", CUDA_ERROR_MISALIGNED_ADDRESS),
            ("ld.global.u32 %r0, [%out];", CUDA_ERROR_LAUNCH_FAILED),
            ("bar.warp.sync 1;", CUDA_ERROR_ILLEGAL_INSTRUCTION),
            ("again: bra again;", CUDA_ERROR_LAUNCH_TIMEOUT),
        ] {
            new_context(0);
            assert_eq!(
                launch(load(body), ONE_WARP, DEFAULT_STREAM, ok!(cuMemAlloc_v2(_, 8))),
                expected
            );
            let mut name = std::ptr::null();
            ok!(cuGetErrorName(expected, &mut name));
            // SAFETY: the driver gave a static C string.
            assert_eq!(unsafe { CStr::from_ptr(name) }.to_str().unwrap(), format!("{expected:?}"));
        }
        new_context(0);
        assert_eq!(
            status!(cuModuleLoadData(&mut null_mut(), c"text".as_ptr().cast())),
            CUDA_ERROR_INVALID_PTX
        );
    });
}

#[test]
fn handles_belong_to_their_context() {
    with_fresh_driver(|| {
        let resources =
            || (load(STORE_THREAD_INDEX), ok!(cuStreamCreate(_, 0)), ok!(cuMemAlloc_v2(_, 128)));
        let (first, (foreign_function, foreign_stream, foreign_out)) =
            (new_context(0), resources());
        let (_, (function, stream, out)) = (new_context(1), resources());
        assert_eq!(ok!(cuCtxGetDevice(_)), 1);
        let mut owner = null_mut();
        ok!(cuStreamGetCtx(foreign_stream, &mut owner));
        assert_eq!(owner, first);

        assert_eq!(launch(function, ONE_WARP, stream, out), CUDA_SUCCESS);
        assert_eq!(launch(foreign_function, ONE_WARP, stream, out), CUDA_ERROR_INVALID_HANDLE);
        assert_eq!(launch(function, ONE_WARP, foreign_stream, out), CUDA_ERROR_INVALID_HANDLE);
        ok!(cuStreamDestroy_v2(stream));
        assert_eq!(launch(function, ONE_WARP, stream, out), CUDA_ERROR_INVALID_HANDLE);
        assert_eq!(
            launch(function, ONE_WARP, DEFAULT_STREAM, foreign_out),
            CUDA_ERROR_ILLEGAL_ADDRESS
        );
    });
}

#[test]
fn each_thread_has_its_own_stack_of_contexts() {
    with_fresh_driver(|| {
        let (outer, inner) = (new_context(0), new_context(1));
        let elsewhere = std::thread::spawn(|| status!(cuMemAlloc_v2(&mut 0, 4)));
        assert_eq!(elsewhere.join().unwrap(), CUDA_ERROR_INVALID_CONTEXT);
        assert_eq!(ok!(cuCtxPopCurrent_v2(_)), inner);
        assert_eq!(ok!(cuCtxGetCurrent(_)), outer);
        ok!(cuCtxSetCurrent(inner));
        ok!(cuCtxPushCurrent_v2(outer));
        assert_eq!([(); 2].map(|()| ok!(cuCtxPopCurrent_v2(_))), [outer, inner]);
        assert_eq!(ok!(cuCtxGetCurrent(_)), null_mut());
        assert_eq!(status!(cuCtxPopCurrent_v2(null_mut())), CUDA_ERROR_INVALID_CONTEXT);
    });
}

#[test]
fn a_destroyed_context_passes_on_its_handle_but_not_its_id_or_modules() {
    with_fresh_driver(|| {
        let id = |context| {
            let mut id = 0;
            type GetId = extern "C" fn(CUcontext, &mut u64) -> CUresult;
            // SAFETY: cuda.h declares it so, in a later release than that of the bindings.
            let get_id = unsafe { sys::culib().get::<GetId>(c"cuCtxGetId") }.unwrap();
            assert_eq!(get_id(context, &mut id), CUDA_SUCCESS);
            id
        };
        let old = new_context(0);
        let (old_id, function) = (id(old), load(""));
        ok!(cuCtxDestroy_v2(old));
        assert_eq!(status!(cuCtxSetCurrent(old)), CUDA_ERROR_INVALID_CONTEXT);
        assert_eq!(new_context(0), old);
        assert_ne!(id(old), old_id);
        assert_eq!(launch(function, ONE_WARP, DEFAULT_STREAM, 0), CUDA_ERROR_INVALID_HANDLE);

        let [primary, again] = [(); 2].map(|()| ok!(cuDevicePrimaryCtxRetain(_, 0)));
        assert_eq!(primary, again);
        ok!(cuCtxSetCurrent(primary));
        ok!(cuDevicePrimaryCtxRelease_v2(0));
        ok!(cuCtxSynchronize());
        ok!(cuDevicePrimaryCtxRelease_v2(0));
        assert_eq!(status!(cuCtxSynchronize()), CUDA_ERROR_CONTEXT_IS_DESTROYED);
    });
}

#[test]
fn launches_keep_to_the_limits_that_the_device_reports() {
    use sys::CUdevice_attribute::*;
    with_fresh_driver(|| {
        assert_eq!(ok!(cuDeviceGetCount(_)), 2);
        assert_eq!(status!(cuDeviceGet(&mut 0, 2)), CUDA_ERROR_INVALID_DEVICE);
        let [threads, grid_y, shared, opt_in] = [
            CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK,
            CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y,
            CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK,
            CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN,
        ]
        .map(|attribute| ok!(cuDeviceGetAttribute(_, attribute, 0)) as u32);
        assert_eq!([threads, grid_y, shared, opt_in], [1024, 65535, 48 << 10, 64 << 10]);

        new_context(0);
        let function = load(".shared .b8 fixed[16];");
        let launch = |shape| launch(function, shape, DEFAULT_STREAM, 0);
        let too_much_shared = [1, 1, 1, 1, shared - 15];
        for shape in [
            [0, 1, 1, 1, 0],
            [1, grid_y + 1, 1, 1, 0],
            [1, 1, 1, 0, 0],
            [1, 1, 1, threads + 1, 0],
            too_much_shared,
        ] {
            assert_eq!(launch(shape), CUDA_ERROR_INVALID_VALUE, "{shape:?}");
        }
        assert_eq!(launch([1, 1, 1, threads, shared - 16]), CUDA_SUCCESS);

        let attribute = sys::CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
        assert_eq!(
            status!(cuFuncSetAttribute(function, attribute, opt_in as i32)),
            CUDA_ERROR_INVALID_VALUE
        );
        ok!(cuFuncSetAttribute(function, attribute, opt_in as i32 - 16));
        assert_eq!(launch(too_much_shared), CUDA_SUCCESS);
    });
}

#[test]
fn a_module_describes_its_functions_until_it_is_unloaded() {
    use sys::CUfunction_attribute::*;
    with_fresh_driver(|| {
        new_context(0);
        let ptx = CString::new(module_around(".shared .b8 a[24]; .local .b8 b[40];")).unwrap();
        let module = ok!(cuModuleLoadDataEx(_, ptx.as_ptr().cast(), 0, null_mut(), null_mut()));
        let [function, again] =
            [(); 2].map(|()| ok!(cuModuleGetFunction(_, module, c"test".as_ptr())));
        assert_eq!(function, again);
        let missing = status!(cuModuleGetFunction(&mut null_mut(), module, c"other".as_ptr()));
        assert_eq!(missing, CUDA_ERROR_NOT_FOUND);
        assert_eq!(ok!(cuFuncGetAttribute(_, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, function)), 24);
        assert_eq!(ok!(cuFuncGetAttribute(_, CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES, function)), 40);
        ok!(cuModuleUnload(module));
        assert_eq!(launch(function, ONE_WARP, DEFAULT_STREAM, 0), CUDA_ERROR_INVALID_HANDLE);
    });
}

#[test]
fn copies_are_checked_like_kernels() {
    with_fresh_driver(|| {
        new_context(0);
        let [first, second] = [(); 2].map(|()| ok!(cuMemAlloc_v2(_, 8)));
        let download =
            |address, size| status!(cuMemcpyDtoH_v2([0_u8; 16].as_mut_ptr().cast(), address, size));
        assert_eq!(status!(cuMemsetD8_v2(first, 0, 9)), CUDA_ERROR_INVALID_VALUE);
        assert_eq!(status!(cuMemsetD32_v2(first + 2, 0, 1)), CUDA_ERROR_INVALID_VALUE);
        ok!(cuMemsetD8_v2(first, 0, 7));
        ok!(cuMemcpyDtoD_v2(second, first, 8));
        assert_eq!(download(second, 7), CUDA_SUCCESS);
        assert_eq!(download(second, 8), CUDA_ERROR_INVALID_VALUE, "the last byte is uninitialized");
        assert_eq!(status!(cuMemFree_v2(second + 4)), CUDA_ERROR_INVALID_VALUE);
        ok!(cuMemFree_v2(second));
        assert_eq!(download(second, 1), CUDA_ERROR_INVALID_VALUE);
        assert_eq!(status!(cuMemAlloc_v2(&mut 0, 0)), CUDA_ERROR_INVALID_VALUE);
        assert_eq!(status!(cuMemAlloc_v2(&mut 0, 1 << 40)), CUDA_ERROR_OUT_OF_MEMORY);
    });
}

#[test]
fn a_graph_holds_launches_and_fills_and_nothing_else() {
    with_fresh_driver(|| {
        const STRICTEST: sys::CUstreamCaptureMode =
            sys::CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_GLOBAL;
        new_context(0);
        let (function, stream) = (load(STORE_THREAD_INDEX), ok!(cuStreamCreate(_, 1)));
        let (out, mut graph) = (ok!(cuMemAlloc_v2(_, 132)), null_mut());
        let last_two = || {
            let mut words = [0_u32; 2];
            ok!(cuMemcpyDtoH_v2(words.as_mut_ptr().cast(), out + 124, 8));
            words
        };
        ok!(cuMemsetD32_v2(out, 5, 33));
        ok!(cuStreamBeginCapture_v2(stream, STRICTEST));
        ok!(cuMemsetD32Async(out, 7, 33, stream));
        assert_eq!(launch(function, ONE_WARP, stream, out), CUDA_SUCCESS);
        ok!(cuStreamEndCapture(stream, &mut graph));
        assert_eq!(last_two(), [5, 5]);
        let executable = ok!(cuGraphInstantiateWithFlags(_, graph, 0));
        ok!(cuGraphLaunch(executable, stream));
        assert_eq!(last_two(), [31, 7]);

        let forbidden: [&dyn Fn() -> CUresult; 4] = [
            &|| status!(cuStreamSynchronize(stream)),
            &|| status!(cuMemAlloc_v2(&mut 0, 4)),
            &|| status!(cuMemsetD8_v2(out, 0, 4)),
            &|| launch(function, ONE_WARP, DEFAULT_STREAM, out),
        ];
        for call in forbidden {
            ok!(cuStreamBeginCapture_v2(stream, STRICTEST));
            assert_eq!(call(), CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
            let ended = status!(cuStreamEndCapture(stream, &mut graph));
            assert_eq!(ended, CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
        }
    });
}
