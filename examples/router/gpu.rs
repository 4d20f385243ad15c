//! The wavefront on a CUDA device, through cudarc. Nothing here knows about devspan.

use std::sync::Arc;

use cudarc::driver::{
    CudaContext, CudaFunction, CudaSlice, CudaStream, DriverError, LaunchConfig, PushKernelArg, sys,
};

use super::field::{CROSS_TOLL, Field};
use super::geometry::LAYERS;

/// One block does a whole search, because only a block can synchronise inside a kernel.
const ONE_BLOCK: LaunchConfig =
    LaunchConfig { grid_dim: (1, 1, 1), block_dim: (1024, 1, 1), shared_mem_bytes: 0 };

pub struct Gpu {
    name: String,
    stream: Arc<CudaStream>,
    wavefront: CudaFunction,
    open: CudaSlice<u32>,
    prices: CudaSlice<u32>,
    distances: CudaSlice<u32>,
}

impl Gpu {
    /// The first CUDA device, or the reason why it cannot be used.
    pub fn open() -> Result<Gpu, String> {
        probe_driver()?;
        let context = CudaContext::new(0).map_err(describe)?;
        // SAFETY: every buffer is used on one stream only, so none needs events to order its uses.
        unsafe { context.disable_event_tracking() };
        let stream = context.new_stream().map_err(describe)?;
        let module = context.load_module(include_str!("wavefront.ptx").into());
        let wavefront = module.and_then(|module| module.load_function("wavefront"));
        let buffer = || stream.alloc_zeros(1).map_err(describe);
        Ok(Gpu {
            name: context.name().map_err(describe)?,
            wavefront: wavefront.map_err(describe)?,
            open: buffer()?,
            prices: buffer()?,
            distances: buffer()?,
            stream,
        })
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn stream(&self) -> &Arc<CudaStream> {
        &self.stream
    }

    /// Queues the search and returns without waiting for it.
    pub fn launch(&mut self, field: &Field) -> Result<(), String> {
        upload(&self.stream, field.open(), &mut self.open)?;
        upload(&self.stream, field.prices(), &mut self.prices)?;
        upload(&self.stream, field.distances(), &mut self.distances)?;

        let window = field.window();
        let [width, sites, layers] =
            [window.xs.len(), window.site_count(), LAYERS].map(|n| n as u32);
        let mut launch = self.stream.launch_builder(&self.wavefront);
        launch.arg(&self.open).arg(&self.prices).arg(&mut self.distances);
        launch.arg(&width).arg(&sites).arg(&layers).arg(&CROSS_TOLL);
        // SAFETY: the arguments match the kernel's parameters in order and type. The buffers cover
        // the window, and the kernel stays inside it because a field's rim is closed.
        unsafe { launch.launch(ONE_BLOCK) }.map_err(describe)?;
        Ok(())
    }

    /// Waits for the search and copies its distances into `field`.
    pub fn download(&self, field: &mut Field) -> Result<(), String> {
        let distances = self.distances.slice(..field.distances().len());
        (self.stream.memcpy_dtoh(&distances, field.distances_mut()))
            .and_then(|()| self.stream.synchronize())
            .map_err(describe)
    }
}

fn upload(stream: &Arc<CudaStream>, data: &[u32], to: &mut CudaSlice<u32>) -> Result<(), String> {
    if to.len() < data.len() {
        *to = stream.alloc_zeros(data.len().next_power_of_two()).map_err(describe)?;
    }
    stream.memcpy_htod(data, to).map_err(describe)
}

/// cudarc panics if the driver, or a function that it calls, is missing. So look first.
fn probe_driver() -> Result<(), String> {
    const FUNCTIONS: &str = "\
        cuInit cuDeviceGet cuDeviceGetAttribute cuDeviceGetName cuDevicePrimaryCtxRetain \
        cuDevicePrimaryCtxRelease_v2 cuCtxGetCurrent cuCtxSetCurrent cuStreamCreate \
        cuStreamSynchronize cuStreamDestroy_v2 cuModuleLoadData cuModuleGetFunction cuModuleUnload \
        cuMemAlloc_v2 cuMemFree_v2 cuMemsetD8Async cuMemcpyHtoDAsync_v2 cuMemcpyDtoHAsync_v2 \
        cuLaunchKernel";

    // SAFETY: both calls only load the CUDA driver, which any CUDA program has to trust.
    let driver = unsafe { sys::is_culib_present().then(|| sys::culib()) };
    let driver = driver.ok_or("no CUDA driver is installed")?;
    for name in FUNCTIONS.split(' ') {
        // SAFETY: the address is never used, so its type does not matter.
        if unsafe { driver.get::<*const ()>(name.as_bytes()) }.is_err() {
            return Err(format!("the CUDA driver has no {name}"));
        }
    }
    Ok(())
}

/// Names the error code. cudarc's own text asks the driver, and panics if that is a stub.
fn describe(error: DriverError) -> String {
    format!("{:?}", error.0)
}
