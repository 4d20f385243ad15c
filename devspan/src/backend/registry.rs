//! Devices by name. An *opener* makes the handle for one device of a kind, given its number.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::device::Device;
use super::host_clocked::HostClocked;
use super::queue::Queue;
use super::{Handle, cuda};
use crate::error::{Error, ErrorKind};
use crate::forks::Inherited;

type Opener = Arc<dyn Fn(usize) -> Result<Handle, Error> + Send + Sync>;

/// Those that the program has added.
static REGISTERED: Inherited<BTreeMap<String, Opener>> = Inherited::new();

fn openers() -> BTreeMap<String, Opener> {
    let mut openers = REGISTERED.get();
    openers.insert("cpu".into(), Arc::new(open_cpu));
    openers.insert("cuda".into(), Arc::new(cuda::open));
    openers
}

fn open_cpu(index: usize) -> Result<Handle, Error> {
    if index != 0 {
        let message = format!("there is no cpu:{index}, only cpu:0");
        return Err(Error::new(ErrorKind::NoAccelerator, message));
    }
    handle_of(HostClocked::immediate("cpu"))
}

pub fn register(name: &str, open: Opener) -> Result<(), Error> {
    // Another thread may have taken the name since the first look.
    let add = |all: &mut BTreeMap<String, Opener>| {
        Arc::ptr_eq(all.entry(name.into()).or_insert_with(|| Arc::clone(&open)), &open)
    };
    let problem = if name.is_empty() || name.contains(':') {
        "a name is not empty and holds no colon"
    } else if openers().contains_key(name) || !REGISTERED.edit(add) {
        "that name is taken"
    } else {
        return Ok(());
    };
    let message = format!("cannot register the device {name:?}: {problem}");
    Err(Error::new(ErrorKind::InvalidInput, message))
}

pub fn open(device: &str) -> Result<Handle, Error> {
    let (name, index) = device.split_once(':').unwrap_or((device, "0"));
    let refuse =
        |why| Error::new(ErrorKind::InvalidInput, format!("cannot open {device:?}: {why}"));
    let openers = openers();
    let known = || Vec::from_iter(openers.keys().cloned()).join(", ");
    let open =
        openers.get(name).ok_or_else(|| refuse(format!("the known devices are {}", known())))?;
    let not_a_number = |_| refuse(format!("a number follows the colon, as in {name}:0"));
    open(index.parse().map_err(not_a_number)?)
}

/// Fails if the device cannot make an event.
pub fn handle_of(device: impl Device) -> Result<Handle, Error> {
    let queue = Queue::new(device);
    queue.give_back([queue.take()?]);
    Ok(Handle::new(queue, None))
}
