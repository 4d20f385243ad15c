//! A *stamp* is one timestamp, from its submission to its value. It is *settled* once the value has
//! been read, or is known never to come.

use std::sync::{Arc, Mutex, OnceLock};
use std::time::Instant;

use devspan::{Error, ErrorKind};

use crate::counter::Reading;
use crate::gpu::Gpu;
use crate::slots::{Slot, Slots, lock};

/// It gives its slot back by itself, whether or not anybody still wants the value. After that it
/// holds nothing of wgpu's.
pub struct Stamp {
    in_flight: Mutex<Option<(Slot, Arc<Slots>)>>,
    submitted: Instant,
    /// `None` if the device gave no usable value.
    reading: OnceLock<Option<Reading>>,
}

impl Stamp {
    pub fn submit(gpu: &Gpu, slots: &Arc<Slots>) -> Result<Arc<Self>, Error> {
        // With no slot left we submit nothing, so nothing else may ever find the finished ones.
        let slot = slots.take(gpu).or_else(|_| gpu.poll().and_then(|()| slots.take(gpu)))?;
        let commands = match slots.encode(gpu, &slot) {
            Ok(commands) => commands,
            Err(error) => {
                slots.give_back(slot);
                return Err(error);
            }
        };
        let submitted = Instant::now();
        if gpu.queue.submit([commands]).is_none() {
            gpu.expect_alive()?;
            return Err(Error::new(ErrorKind::Device, "wgpu refused to submit a timestamp"));
        }
        let readback = slot.readback.clone();
        let in_flight = Mutex::new(Some((slot, Arc::clone(slots))));
        let stamp = Arc::new(Self { in_flight, submitted, reading: OnceLock::new() });
        let last_chance = LastChance(Arc::clone(&stamp));
        readback.map_async(wgpu::MapMode::Read, .., move |_| drop(last_chance));
        Ok(stamp)
    }

    pub fn is_settled(&self) -> bool {
        self.reading.get().is_some()
    }

    pub fn reading(&self) -> Option<Reading> {
        *self.reading.get()?
    }

    /// Takes the value and frees the slot, if the buffer has been mapped.
    pub fn collect(&self) {
        let mut in_flight = lock(&self.in_flight);
        let Some(ticks) = in_flight.as_ref().and_then(|(slot, _)| read(&slot.readback)) else {
            return;
        };
        if let Some((mut slot, slots)) = in_flight.take() {
            let reading = Reading { ticks, submitted: self.submitted, collected: Instant::now() };
            // A query that the driver did not write reads as 0, or as what it held before.
            self.reading.get_or_init(|| (ticks != 0 && ticks != slot.previous).then_some(reading));
            slot.previous = ticks;
            slot.readback.unmap();
            slots.give_back(slot);
        }
    }
}

fn read(buffer: &wgpu::Buffer) -> Option<u64> {
    Some(u64::from_le_bytes(*buffer.get_mapped_range(..).ok()?.first_chunk()?))
}

/// Settles a stamp when its callback runs, or is dropped because one before it panicked.
struct LastChance(Arc<Stamp>);

impl Drop for LastChance {
    fn drop(&mut self) {
        self.0.collect();
        self.0.reading.get_or_init(|| None);
        lock(&self.0.in_flight).take();
    }
}
