//! Compiles the tests' kernels and launches them.

use std::path::Path;
use std::process::Command;

use bytemuck::Pod;
use ptx_executor::{Counts, Launch, LaunchError, Memory, Module};

/// Runs nvcc on a file of this folder, and gives what it prints.
pub fn nvcc(source: &str, options: &[&str]) -> String {
    let program = std::env::var_os("NVCC").unwrap_or_else(|| "nvcc".into());
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/executor").join(source);
    let output = Command::new(&program).arg("-std=c++17").args(options).arg(source).output();
    let output = output.unwrap_or_else(|error| {
        panic!("cannot run {program:?}: {error}. Set NVCC, as tests/ptx-executor/README.md shows.")
    });
    assert!(output.status.success(), "nvcc: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

pub fn compile(source: &str) -> String {
    nvcc(source, &["--ptx", "-arch=sm_75", "-lineinfo", "-o", "-"])
}

/// A module whose kernel `test(out)` is `body`, which starts on line 10. There, `%out` points to
/// global memory and `%tid32` is `%tid.x`.
pub fn module_around(body: &str) -> String {
    format!(
        ".version 8.0
        .target sm_75
        .address_size 64
        .visible .entry test(.param .u64 out) {{
        .reg .pred %p<4>; .reg .b16 %h<4>;
        .reg .b32 %tid32, %r<4>;
        .reg .b64 %out, %rd<4>;
        ld.param.u64 %out, [out];
        mov.u32 %tid32, %tid.x;
        {body} }}"
    )
}

pub struct Device {
    pub module: Module,
    pub memory: Memory,
}

impl Device {
    pub fn new(ptx: &str) -> Self {
        let mut memory = Memory::default();
        let module = Module::load(ptx, &mut memory).unwrap_or_else(|error| panic!("{error}"));
        Self { module, memory }
    }

    pub fn upload<T: Pod>(&mut self, values: &[T]) -> u64 {
        self.memory.upload(bytemuck::cast_slice(values))
    }

    pub fn allocate<T>(&mut self, count: usize) -> u64 {
        self.memory.allocate(count * size_of::<T>())
    }

    pub fn download<T: Pod>(&mut self, address: u64, count: usize) -> Vec<T> {
        bytemuck::pod_collect_to_vec(self.memory.read(address, count * size_of::<T>()).unwrap())
    }

    /// Each argument is cut to the size of its parameter.
    pub fn try_run(
        &mut self,
        name: &str,
        launch: Launch,
        arguments: &[u64],
    ) -> Result<Counts, LaunchError> {
        let kernel = self.module.kernel(name).unwrap_or_else(|| panic!("no kernel {name}"));
        let arguments = arguments.iter().zip(kernel.parameter_sizes());
        let arguments: Vec<_> =
            arguments.map(|(value, size)| &bytemuck::bytes_of(value)[..size]).collect();
        kernel.launch(launch, &arguments, &mut self.memory)
    }

    pub fn run(&mut self, name: &str, launch: Launch, arguments: &[u64]) -> Counts {
        self.try_run(name, launch, arguments).unwrap_or_else(|error| panic!("{error}"))
    }

    /// Runs `name(input, output)`, and gives the `count` values of the output.
    pub fn map<In: Pod, Out: Pod>(
        &mut self,
        name: &str,
        launch: Launch,
        input: &[In],
        count: usize,
    ) -> Vec<Out> {
        let (input, output) = (self.upload(input), self.allocate::<Out>(count));
        self.run(name, launch, &[input, output]);
        self.download(output, count)
    }
}
