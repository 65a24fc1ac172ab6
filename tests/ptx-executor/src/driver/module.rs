//! Modules, their functions, and launches.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::sync::Arc;

use super::graph::Work;
use super::state::{Context, Function};
use super::status::{Outcome, Status};
use super::{Handle, Out, call, put};
use crate::geometry::limits;
use crate::{Launch, Module};

const MAX_THREADS_PER_BLOCK: u32 = 0;
const SHARED_SIZE_BYTES: u32 = 1;
const LOCAL_SIZE_BYTES: u32 = 3;
const MAX_DYNAMIC_SHARED_SIZE_BYTES: u32 = 8;
const PREFERRED_SHARED_MEMORY_CARVEOUT: u32 = 9;

/// # Safety
/// `pointer` must be null or point to a NUL-terminated string that outlives the result.
unsafe fn text<'a>(pointer: *const c_char) -> Outcome<&'a str> {
    if pointer.is_null() {
        return Err(Status::INVALID_VALUE);
    }
    // SAFETY: not null, and the caller vouches for the rest.
    unsafe { CStr::from_ptr(pointer) }.to_str().or(Err(Status::INVALID_VALUE))
}

fn find_function(context: &mut Context, handle: Handle) -> Outcome<&mut Function> {
    let function = context.functions.get_mut(&handle);
    function
        .ok_or_else(|| Status::INVALID_HANDLE.because("the function is not of the current context"))
}

/// # Safety
/// `image` must be null or a NUL-terminated string.
#[unsafe(no_mangle)]
unsafe extern "C" fn cuModuleLoadData(module: Out<Handle>, image: *const c_char) -> Status {
    call(|driver| {
        let handle = driver.new_handle();
        let context = driver.healthy()?;
        let out = module.ok_or(Status::INVALID_VALUE)?;
        // SAFETY: the caller vouches for the string.
        let module = Module::load(unsafe { text(image) }?, &mut context.memory);
        context.modules.insert(handle, module.map_err(|error| Status::INVALID_PTX.because(error))?);
        out.write(handle);
        driver.counters.module_loads += 1;
        Ok(())
    })
}

/// The options steer a compiler, and there is none here: log buffers are left as they are.
///
/// # Safety
/// As for [`cuModuleLoadData`].
#[unsafe(no_mangle)]
unsafe extern "C" fn cuModuleLoadDataEx(
    module: Out<Handle>,
    image: *const c_char,
    _option_count: u32,
    _options: *const c_void,
    _option_values: *const c_void,
) -> Status {
    // SAFETY: the contract is the same.
    unsafe { cuModuleLoadData(module, image) }
}

#[unsafe(no_mangle)]
extern "C" fn cuModuleUnload(module: Handle) -> Status {
    call(|driver| {
        let context = driver.current()?;
        context.modules.remove(&module).ok_or(Status::INVALID_HANDLE)?.unload(&mut context.memory);
        context.functions.retain(|_, function| function.module != module);
        Ok(())
    })
}

/// # Safety
/// `name` must be null or a NUL-terminated string.
#[unsafe(no_mangle)]
unsafe extern "C" fn cuModuleGetFunction(
    function: Out<Handle>,
    module: Handle,
    name: *const c_char,
) -> Status {
    call(|driver| {
        // SAFETY: the caller vouches for the string.
        let name = unsafe { text(name) }?;
        let new_handle = driver.new_handle();
        let Context { modules, functions, .. } = driver.healthy()?;
        let kernels = modules.get(&module).ok_or(Status::INVALID_HANDLE)?.kernels();
        let kernel = kernels.iter().find(|kernel| kernel.name == name).ok_or(Status::NOT_FOUND)?;
        let known = functions.iter().find(|(_, known)| Arc::ptr_eq(&known.kernel, kernel));
        let handle = known.map_or(new_handle, |(&handle, _)| handle);
        let max_dynamic_shared_bytes = limits::SHARED_BYTES - kernel.shared.size();
        functions.entry(handle).or_insert(Function {
            module,
            kernel: kernel.clone(),
            max_dynamic_shared_bytes,
        });
        put(function, handle)
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuFuncGetAttribute(value: Out<c_int>, attribute: u32, function: Handle) -> Status {
    call(|driver| {
        let function = find_function(driver.healthy()?, function)?;
        let answer = match attribute {
            MAX_THREADS_PER_BLOCK => function.kernel.max_threads() as usize,
            SHARED_SIZE_BYTES => function.kernel.shared.size(),
            LOCAL_SIZE_BYTES => function.kernel.local.size(),
            MAX_DYNAMIC_SHARED_SIZE_BYTES => function.max_dynamic_shared_bytes,
            _ => {
                return Err(Status::NOT_SUPPORTED
                    .because(format!("function attribute {attribute} is not modelled")));
            }
        };
        put(value, answer as c_int)
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuFuncSetAttribute(function: Handle, attribute: u32, value: c_int) -> Status {
    call(|driver| {
        let function = find_function(driver.healthy()?, function)?;
        let available = limits::OPT_IN_SHARED_BYTES - function.kernel.shared.size();
        match attribute {
            MAX_DYNAMIC_SHARED_SIZE_BYTES if (0..=available as c_int).contains(&value) => {
                function.max_dynamic_shared_bytes = value as usize;
            }
            PREFERRED_SHARED_MEMORY_CARVEOUT if (-1..=100).contains(&value) => {}
            _ => return Err(Status::INVALID_VALUE),
        }
        Ok(())
    })
}

/// # Safety
/// `arguments` must be null or hold, for each parameter of the kernel, a pointer to its bytes.
#[unsafe(no_mangle)]
unsafe extern "C" fn cuLaunchKernel(
    function: Handle,
    grid_x: u32,
    grid_y: u32,
    grid_z: u32,
    block_x: u32,
    block_y: u32,
    block_z: u32,
    dynamic_shared_bytes: u32,
    stream: Handle,
    arguments: *const *const u8,
    extra: *const c_void,
) -> Status {
    call(|driver| {
        if !extra.is_null() {
            return Err(
                Status::NOT_SUPPORTED.because("arguments must come as `kernelParams`, not `extra`")
            );
        }
        let launch = Launch {
            grid: [grid_x, grid_y, grid_z],
            block: [block_x, block_y, block_z],
            dynamic_shared_bytes: dynamic_shared_bytes as usize,
            instruction_limit: instruction_limit()?,
        };
        let function = find_function(driver.current()?, function)?;
        let (kernel, allowed) = (function.kernel.clone(), function.max_dynamic_shared_bytes);
        if launch.dynamic_shared_bytes > allowed {
            let reason =
                format!("kernel {} may have {allowed} bytes of dynamic shared memory", kernel.name);
            return Err(Status::INVALID_VALUE.because(reason));
        }
        // SAFETY: the caller vouches for the arguments.
        let arguments = unsafe { read_arguments(arguments, kernel.parameter_sizes()) }?;
        let arguments = arguments.into_iter().map(Vec::from).collect();
        driver.submit(stream, Work::Launch { kernel, launch, arguments })
    })
}

/// # Safety
/// `pointers` must be null or hold, for each size, null or a pointer to that many bytes.
unsafe fn read_arguments<'a>(
    pointers: *const *const u8,
    sizes: impl Iterator<Item = usize>,
) -> Outcome<Vec<&'a [u8]>> {
    let argument = |(index, size)| {
        // SAFETY: the caller vouches for each pointer that is not null.
        unsafe {
            let pointer = (!pointers.is_null()).then(|| *pointers.add(index))?;
            (!pointer.is_null()).then(|| std::slice::from_raw_parts(pointer, size))
        }
    };
    sizes.enumerate().map(argument).collect::<Option<_>>().ok_or(Status::INVALID_VALUE)
}

fn instruction_limit() -> Outcome<u64> {
    const VARIABLE: &str = "PTX_EXECUTOR_INSTRUCTION_LIMIT";
    let Ok(limit) = std::env::var(VARIABLE) else { return Ok(Launch::DEFAULT_INSTRUCTION_LIMIT) };
    limit
        .parse()
        .map_err(|_| Status::INVALID_VALUE.because(format!("{VARIABLE} must be a whole number")))
}
