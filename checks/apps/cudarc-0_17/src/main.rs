//! Hands devspan a raw stream handle.

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let cuda = cudarc::driver::CudaContext::new(0)?.new_stream()?;
    let mut field = cuda.alloc_zeros::<u32>(1024)?;

    // SAFETY: `cuda` keeps its context alive, and is dropped after `stream` and the flush.
    let stream = unsafe { devspan::Stream::from_cuda_raw(cuda.cu_stream().cast()) }?;
    let _current = stream.make_current();
    let _flush = devspan::flush_on_drop();
    for _ in 0..3 {
        devspan::span!("clear", { cuda.memset_zeros(&mut field)? });
        devspan::log_summary();
    }
    Ok(())
}
