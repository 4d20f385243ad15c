//! devspan's main job: host and GPU time for each iteration of a loop.

use std::error::Error;

use cudarc::driver::{CudaContext, CudaSlice, DriverError};
use devspan::{profiled, span};

#[profiled("clear")]
fn clear(field: &mut CudaSlice<u32>) -> Result<(), DriverError> {
    field.stream().clone().memset_zeros(field)
}

fn main() -> Result<(), Box<dyn Error>> {
    let cuda = CudaContext::new(0)?.default_stream();
    let mut field = cuda.alloc_zeros(1024)?;

    let stream = devspan::Stream::from_cudarc(&cuda)?;
    let _current = stream.make_current();
    let _flush = devspan::flush_on_drop();
    for _ in 0..3 {
        clear(&mut field)?;
        span!("wait", host, { cuda.synchronize()? });
        devspan::log_summary();
    }
    Ok(())
}
