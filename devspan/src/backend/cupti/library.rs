//! The CUPTI functions that devspan needs. The library is never finalised or unloaded: both crash.

use std::error::Error as _;
use std::ffi::{c_char, c_void};
use std::mem::ManuallyDrop;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use libloading::Library;
use once_cell::sync::OnceCell;

use super::{abi, search};
use crate::backend::cuda::{Driver, Raw, already_loaded};
use crate::error::{Error, ErrorKind};
use crate::sys::{process, settings};

pub type Callback = unsafe extern "system" fn(*mut c_void, u32, u32, *const u8);
pub type Request = unsafe extern "system" fn(&mut *mut u8, &mut usize, &mut usize);
pub type Complete = unsafe extern "system" fn(Raw, u32, *mut u8, usize, usize);

static CUPTI: OnceCell<Cupti> = OnceCell::new();

/// A function with the result code that it returned.
#[derive(Clone, Copy)]
pub struct Refusal(&'static str, pub i32);

macro_rules! functions {
    ($($name:ident($($arg:ident: $type:ty),*);)*) => {
        #[allow(non_snake_case)]
        pub struct Cupti {
            $($name: unsafe extern "system" fn($($type),*) -> i32,)*
            /// After a fatal error CUPTI has finalised itself.
            pub has_failed: AtomicBool,
        }

        #[allow(non_snake_case)]
        impl Cupti {
            fn bind(library: &Library) -> Result<Self, &'static str> {
                Ok(Self {
                    // SAFETY: the types are those of `cupti.h`, and the library stays loaded.
                    $($name: *unsafe { library.get(stringify!($name)) }.or(Err(stringify!($name)))?,)*
                    has_failed: AtomicBool::new(false),
                })
            }

            $(
                /// # Safety
                ///
                /// Each handle and pointer is one that CUPTI has given out or taken in.
                pub(super) unsafe fn $name(&self, $($arg: $type),*) -> Result<(), Refusal> {
                    let code = match process::has_inherited_drivers() || self.has_failed.load(Relaxed) {
                        true => abi::NOT_INITIALIZED,
                        // SAFETY: the caller vouches for handles; references vouch for the rest.
                        false => unsafe { (self.$name)($($arg),*) },
                    };
                    if code == 0 { Ok(()) } else { Err(Refusal(stringify!($name), code)) }
                }
            )*
        }
    };
}

functions! {
    cuptiGetVersion(version: &mut u32);
    cuptiSubscribe(subscriber: &mut Raw, callback: Callback, data: *mut c_void);
    cuptiUnsubscribe(subscriber: Raw);
    cuptiEnableCallback(is_on: u32, subscriber: Raw, domain: u32, id: u32);
    cuptiGetCallbackName(domain: u32, id: u32, name: &mut *const c_char);
    cuptiGetTimestamp(nanos: &mut u64);
    cuptiGetGraphNodeId(node: Raw, id: &mut u64);
    cuptiActivityRegisterCallbacks(request: Request, complete: Complete);
    cuptiActivityEnable(kind: u32);
    cuptiActivityDisable(kind: u32);
    cuptiActivityFlushAll(flags: u32);
    cuptiActivityGetNextRecord(buffer: *mut u8, valid: usize, record: &mut *const u8);
    cuptiActivityGetNumDroppedRecords(context: Raw, stream: u32, dropped: &mut usize);
}

impl Cupti {
    /// The copy that the program has loaded already, or else one that matches the driver.
    pub fn get() -> Result<&'static Self, Error> {
        CUPTI.get_or_try_init(|| {
            // Without a real driver, some versions overflow the stack when asked for anything.
            let driver = Driver::get()?.major_version()?;
            let (library, path) = open(driver)?;
            let unfit = |why| unsupported(format!("{} {why}", path.display()));
            let cupti = Self::bind(&library).map_err(|name| unfit(format!("lacks {name}")))?;
            let mut version = 0;
            // SAFETY: it takes no handle.
            unsafe { cupti.cuptiGetVersion(&mut version) }?;
            let major = match version {
                ..18 => 11,
                18..100 => 12,
                _ => version / 10_000,
            };
            fitting_versions(driver)
                .any(|it| it == major)
                .then_some(cupti)
                .ok_or_else(|| unfit(mismatch(major, driver)))
        })
    }

    pub fn loaded() -> Option<&'static Self> {
        CUPTI.get()
    }

    /// The time on the clock of records.
    pub fn now(&self) -> Option<u64> {
        let mut nanos = 0;
        // SAFETY: it takes no handle.
        unsafe { self.cuptiGetTimestamp(&mut nanos) }.ok().map(|()| nanos)
    }

    /// Has each buffer delivered whose work has finished, and says how many records have been
    /// dropped since the last time. A forced flush would lose the times of running work.
    pub fn flush(&self) -> u64 {
        let mut dropped = 0;
        // SAFETY: they take no handle, and null stands for all contexts.
        unsafe {
            let _ = self.cuptiActivityFlushAll(0);
            let _ = self.cuptiActivityGetNumDroppedRecords(Raw::NULL, 0, &mut dropped);
        }
        dropped as u64
    }
}

/// CUPTI works with the drivers of its own major version, and with later ones.
fn fitting_versions(driver: u32) -> impl Iterator<Item = u32> + Clone {
    (12..=driver.min(13)).rev()
}

fn mismatch(major: u32, driver: u32) -> String {
    format!(
        "is the CUPTI of CUDA {major}, and the driver is that of CUDA {driver}. devspan needs CUPTI \
         12 or 13, no newer than the driver"
    )
}

fn open(driver: u32) -> Result<(ManuallyDrop<Library>, PathBuf), Error> {
    // SAFETY: CUPTI's initialisers have no conditions.
    let load = |path: &Path| unsafe { Library::new(path) }.map(ManuallyDrop::new);
    let versions = fitting_versions(driver);
    if let Some(given) = settings::cupti() {
        let inside = versions.flat_map(|major| search::below(&given, major)).next();
        let path = inside.unwrap_or(given);
        if let Some(major) = search::major_of(&path).filter(|&major| major > driver) {
            return Err(unsupported(format!("{} {}", path.display(), mismatch(major, driver))));
        }
        let failed = |error: libloading::Error| {
            let cause = error.source().map_or(error.to_string(), ToString::to_string);
            let cause = if path.is_dir() { "it has no CUPTI for this driver" } else { &cause };
            unsupported(format!("cannot load DEVSPAN_CUPTI={}: {cause}", path.display()))
        };
        return Ok((load(&path).map_err(failed)?, path));
    }
    // Two copies in one process would each take itself for the only one.
    let mut names = [13, 12].into_iter().filter_map(search::loader_name);
    let loaded = names.find_map(|it| Some((ManuallyDrop::new(already_loaded(it.to_str()?)?), it)));
    let copies = |major| search::loader_name(major).into_iter().chain(search::installed(major));
    let found = || versions.flat_map(copies).find_map(|path| Some((load(&path).ok()?, path)));
    loaded.or_else(found).ok_or_else(|| {
        let package = if driver > 12 { "nvidia-cuda-cupti" } else { "nvidia-cuda-cupti-cu12" };
        unsupported(format!(
            "no CUPTI for CUDA {driver} was found. Install the CUDA toolkit or `pip install {package}`, \
             or set DEVSPAN_CUPTI to the library"
        ))
    })
}

pub fn unsupported(message: String) -> Error {
    Error::new(ErrorKind::Unsupported, message)
}

impl From<Refusal> for Error {
    fn from(Refusal(function, code): Refusal) -> Self {
        let meaning = match code {
            abi::MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED => {
                "another profiler or a debugger is using CUPTI"
            }
            abi::NOT_INITIALIZED => "CUPTI does not match the driver, or has failed",
            abi::VIRTUALIZED_DEVICE_NOT_SUPPORTED => "this virtual GPU does not allow profiling",
            abi::INSUFFICIENT_PRIVILEGES => "this user may not profile the GPU",
            abi::CONFIDENTIAL_COMPUTING_NOT_SUPPORTED => "confidential computing forbids profiling",
            _ => "see CUptiResult in cupti_result.h",
        };
        unsupported(format!("{function} returned CUPTI error {code}: {meaning}"))
    }
}
