//! Chooses where the model runs, and finds the stream that devspan should time.

use anyhow::Result;
use candle_core::Device;
use devspan::Stream;

/// The first GPU, with the stream on which candle launches its work.
#[cfg(feature = "cuda")]
pub fn open() -> Result<(Device, Option<Stream>)> {
    use anyhow::Context;

    let device = Device::new_cuda(0).context("cannot open CUDA device 0")?;
    let stream = Stream::from_cudarc(&device.as_cuda_device()?.cuda_stream())?;
    Ok((device, Some(stream)))
}

/// The CPU. It needs no stream, because its work is done when the call returns.
#[cfg(not(feature = "cuda"))]
pub fn open() -> Result<(Device, Option<Stream>)> {
    Ok((Device::Cpu, None))
}
