//! What the programs share: a stream, stand-ins for real work, and the loop.

use std::ffi::c_void;
use std::sync::Arc;
use std::time::Duration;

use cudarc::driver::{CudaContext, CudaGraph, CudaStream, result, sys};
use devspan::span;
use rig::{Gpu, Spin};

pub type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

/// One to warm up, and ten that count.
const ITERATIONS: usize = 11;

pub struct Bench {
    pub gpu: Gpu,
    pub stream: Arc<CudaStream>,
    /// These kernels only spin, for as long as each launch tells them to.
    pub attention: Spin,
    pub gemm: Spin,
    pub add: Spin,
    /// devspan knows NCCL's kernels by their names, so this needs no second GPU.
    pub all_reduce: Spin,
}

impl Bench {
    pub fn open() -> Result<Self> {
        // SAFETY: it only loads the CUDA driver, which any CUDA program has to trust.
        if !unsafe { sys::is_culib_present() } {
            return Err("this example needs a CUDA driver, and none is installed".into());
        }
        let context = CudaContext::new(0).map_err(|error| format!("no GPU: {:?}", error.0))?;
        let gpu = Gpu::in_context(context);
        Ok(Self {
            stream: gpu.non_blocking_stream(),
            attention: gpu.spin_named("attention"),
            gemm: gpu.spin_named("gemm"),
            add: gpu.spin_named("add"),
            all_reduce: gpu.spin_named("ncclDevKernel_AllReduce"),
            gpu,
        })
    }

    /// Runs `iteration` again and again. It waits for the GPU after the warm-up and at the end.
    pub fn repeat(&self, mut iteration: impl FnMut() -> Result) -> Result {
        for index in 0..ITERATIONS {
            iteration()?;
            if index == 0 || index == ITERATIONS - 1 {
                span!("finish", { self.gpu.synchronize() });
            }
            devspan::log_summary();
        }
        Ok(())
    }

    /// Queues three kernels, which take `length` together.
    pub fn model(&self, length: Duration) {
        self.attention.launch(&self.stream, length * 2 / 5);
        self.gemm.launch(&self.stream, length * 2 / 5);
        self.add.launch(&self.stream, length / 5);
    }

    /// Makes a graph of what `work` queues.
    pub fn capture(&self, work: impl FnOnce()) -> Result<CudaGraph> {
        self.stream.begin_capture(sys::CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_THREAD_LOCAL)?;
        work();
        Ok(self.stream.end_capture(sys::CUgraphInstantiate_flags(0))?.ok_or("no graph")?)
    }

    /// Has the driver call `function` when the stream gets there.
    pub fn launch_host_function(&self, function: fn()) -> Result {
        unsafe extern "C" fn call(function: *mut c_void) {
            // SAFETY: the pointer was made from a `fn()`, just below.
            let function = unsafe { std::mem::transmute::<*mut c_void, fn()>(function) };
            function();
        }
        let (stream, function) = (self.stream.cu_stream(), function as *mut c_void);
        // SAFETY: the stream is alive, and `call` gets the argument that it expects.
        Ok(unsafe { result::stream::launch_host_function(stream, call, function) }?)
    }
}
