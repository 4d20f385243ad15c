//! The few driver functions that devspan needs, found at run time.
//!
//! Going through cudarc instead would tie users to one of its versions and features, and it
//! panics when the library or a symbol is missing.

use std::ffi::{c_int, c_uint, c_void};

use libloading::Library;
use once_cell::sync::OnceCell;

use super::status::{self, Failure};
use crate::error::{Error, ErrorKind};
use crate::sys::process;

/// The versioned name comes first: the bare one is often the toolkit's stub.
const LIBRARY_NAMES: &[&str] =
    if cfg!(windows) { &["nvcuda.dll"] } else { &["libcuda.so.1", "libcuda.so"] };

/// A context, stream or event, which only the driver looks into.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Raw(pub *mut c_void);

// SAFETY: driver handles may be used from any thread, and are never dereferenced here.
unsafe impl Send for Raw {}
// SAFETY: as for `Send`.
unsafe impl Sync for Raw {}

impl Raw {
    pub const NULL: Self = Self(std::ptr::null_mut());
    pub const LEGACY_STREAM: Self = Self(std::ptr::without_provenance_mut(1));
    pub const PER_THREAD_STREAM: Self = Self(std::ptr::without_provenance_mut(2));

    pub fn is_default_stream(self) -> bool {
        self == Self::LEGACY_STREAM || self == Self::PER_THREAD_STREAM
    }
}

/// Declares each function once. `or` names a symbol to prefer where the driver has it. A missing
/// symbol fails only the calls that need it.
macro_rules! functions {
    ($($name:ident $(or $newer:ident)? ($($arg:ident: $type:ty),*);)*) => {
        #[allow(non_snake_case)]
        pub struct Driver {
            $($name: Option<unsafe extern "system" fn($($type),*) -> c_int>,)*
            _library: Library,
        }

        #[allow(non_snake_case)]
        impl Driver {
            fn bind(library: Library) -> Self {
                Self {
                    $($name: [$(stringify!($newer),)? stringify!($name)]
                        .into_iter()
                        .find_map(|symbol| {
                            // SAFETY: the types are those of `cuda.h`, and `Self` keeps the
                            // library.
                            unsafe { library.get(symbol) }.ok().map(|found| *found)
                        }),)*
                    _library: library,
                }
            }

            $(
                /// # Safety
                ///
                /// Each handle is alive.
                pub unsafe fn $name(&self, $($arg: $type),*) -> Result<(), Failure> {
                    // SAFETY: the caller vouches for the handles; references vouch for the rest.
                    let code = self.$name.map_or(status::NO_SYMBOL, |call| unsafe { call($($arg),*) });
                    if code == 0 { Ok(()) } else { Err(Failure { function: stringify!($name), code }) }
                }
            )*
        }
    };
}

functions! {
    cuInit(flags: c_uint);
    cuDriverGetVersion(version: &mut c_int);
    cuDeviceGetAttribute(value: &mut c_int, attribute: c_uint, device: c_int);
    cuDeviceGetCount(count: &mut c_int);
    cuDevicePrimaryCtxGetState(device: c_int, flags: &mut c_uint, active: &mut c_int);
    cuDevicePrimaryCtxRetain(context: &mut Raw, device: c_int);
    cuDevicePrimaryCtxRelease_v2(device: c_int);
    cuCtxGetCurrent(context: &mut Raw);
    cuCtxPushCurrent_v2(context: Raw);
    cuCtxPopCurrent_v2(context: &mut Raw);
    cuCtxGetDevice(device: &mut c_int);
    cuCtxFromGreenCtx(context: &mut Raw, green: Raw);
    cuCtxGetId(context: Raw, id: &mut u64);
    cuThreadExchangeStreamCaptureMode(mode: &mut c_int);
    cuStreamCreate(stream: &mut Raw, flags: c_uint);
    cuStreamDestroy_v2(stream: Raw);
    cuStreamGetCtx(stream: Raw, context: &mut Raw);
    cuStreamGetCtx_v2(stream: Raw, context: &mut Raw, green: &mut Raw);
    cuStreamIsCapturing(stream: Raw, status: &mut c_int);
    cuEventCreate(event: &mut Raw, flags: c_uint);
    cuEventRecord(event: Raw, stream: Raw);
    cuEventRecordWithFlags(event: Raw, stream: Raw, flags: c_uint);
    cuEventQuery(event: Raw);
    cuEventSynchronize(event: Raw);
    cuEventElapsedTime or cuEventElapsedTime_v2(millis: &mut f32, start: Raw, end: Raw);
    cuLaunchHostFunc(stream: Raw, function: unsafe extern "system" fn(*mut c_void), data: *mut c_void);
}

impl Driver {
    /// The driver that the program has loaded already, or else the system's.
    pub fn get() -> Result<&'static Self, Error> {
        static DRIVER: OnceCell<Driver> = OnceCell::new();
        if !process::may_call_drivers() {
            let message = "CUDA is left alone at exit, in thread-local destructors and after fork";
            return Err(Error::new(ErrorKind::Unsupported, message));
        }
        if let Some(driver) = DRIVER.get() {
            return Ok(driver);
        }
        // This comes first, so that a child which is forked during the loading does not wait for it.
        process::note_drivers();
        DRIVER.get_or_try_init(|| loaded_driver().map_or_else(load, Ok).map(Self::bind))
    }

    /// That of CUDA, such as 12. The stub has none, and the driver need not be initialised.
    pub fn major_version(&self) -> Result<u32, Failure> {
        let mut version = 0;
        // SAFETY: it takes no handle.
        unsafe { self.cuDriverGetVersion(&mut version) }.map(|()| version.unsigned_abs() / 1_000)
    }

    pub fn current_context(&self) -> Result<Raw, Failure> {
        let mut context = Raw::NULL;
        // SAFETY: it takes no handle.
        unsafe { self.cuCtxGetCurrent(&mut context) }.map(|()| context)
    }

    /// Absent if the thread has no context, or one that has been destroyed.
    pub fn current_context_id(&self) -> Option<u64> {
        let mut id = 0;
        // SAFETY: null stands for the current context.
        unsafe { self.cuCtxGetId(Raw::NULL, &mut id) }.ok().map(|()| id)
    }

    /// # Safety
    ///
    /// `stream` is alive.
    pub unsafe fn context_of(&self, stream: Raw) -> Result<Raw, Failure> {
        let mut context = Raw::NULL;
        // SAFETY: the caller vouches for the stream, and so for its green context.
        unsafe {
            self.cuStreamGetCtx(stream, &mut context).or_else(|failure| {
                // Before CUDA 13 it refuses the streams of a green context.
                let is_refused = failure.code == status::NOT_SUPPORTED;
                let green = is_refused.then(|| self.green_context_of(stream)).flatten();
                self.cuCtxFromGreenCtx(&mut context, green.ok_or(failure)?)
            })
        }?;
        Ok(context)
    }

    /// # Safety
    ///
    /// `stream` is alive.
    pub unsafe fn green_context_of(&self, stream: Raw) -> Option<Raw> {
        let (mut primary, mut green) = (Raw::NULL, Raw::NULL);
        // SAFETY: the caller vouches for the stream.
        unsafe { self.cuStreamGetCtx_v2(stream, &mut primary, &mut green) }.ok()?;
        (green != Raw::NULL).then_some(green)
    }

    pub fn pop_context(&self) -> Result<(), Failure> {
        // SAFETY: it takes no handle.
        unsafe { self.cuCtxPopCurrent_v2(&mut Raw(std::ptr::null_mut())) }
    }

    /// Whether the primary context of device `ordinal` exists. It does not make one.
    pub fn has_primary_context(&self, ordinal: c_int) -> bool {
        let mut active = 0;
        // SAFETY: it takes no handle.
        unsafe { self.cuDevicePrimaryCtxGetState(ordinal, &mut 0, &mut active) }.is_ok()
            && active != 0
    }

    /// Runs `act` in the relaxed capture mode. In the other modes, asking about any event at all
    /// destroys a capture that is going on, even another thread's.
    pub fn relaxed<T>(&self, act: impl FnOnce() -> Result<T, Failure>) -> Result<T, Failure> {
        const RELAXED: c_int = 2;
        let mut mode = RELAXED;
        // SAFETY: it takes no handle.
        unsafe { self.cuThreadExchangeStreamCaptureMode(&mut mode) }?;
        let result = act();
        // SAFETY: it takes no handle.
        let restored = unsafe { self.cuThreadExchangeStreamCaptureMode(&mut mode) };
        result.and_then(|value| restored.map(|()| value))
    }

    /// Runs `act` with `context` current, and leaves the thread's own context as it was.
    ///
    /// # Safety
    ///
    /// `context` is alive.
    pub unsafe fn within<T>(
        &self,
        context: Raw,
        act: impl FnOnce() -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        if self.current_context()? == context {
            return act();
        }
        // SAFETY: the caller vouches for the context.
        unsafe { self.cuCtxPushCurrent_v2(context) }?;
        let result = act();
        let popped = self.pop_context();
        result.and_then(|value| popped.map(|()| value))
    }
}

/// Whether something in this process has loaded the driver. It calls nothing in it.
pub fn is_loaded() -> bool {
    loaded_driver().is_some()
}

fn loaded_driver() -> Option<Library> {
    LIBRARY_NAMES.iter().find_map(|name| already_loaded(name))
}

pub fn already_loaded(name: &str) -> Option<Library> {
    #[cfg(unix)]
    // SAFETY: `RTLD_NOLOAD` loads nothing, so no initialiser runs.
    let found = unsafe {
        libloading::os::unix::Library::open(Some(name), libc::RTLD_NOLOAD | libc::RTLD_LAZY)
    };
    #[cfg(windows)]
    let found = libloading::os::windows::Library::open_already_loaded(name);
    found.ok().map(Library::from)
}

fn load() -> Result<Library, Error> {
    // SAFETY: the driver's initialisers have no conditions.
    let loaded = LIBRARY_NAMES.iter().find_map(|&name| unsafe { Library::new(name) }.ok());
    let name = LIBRARY_NAMES[0];
    let message = || format!("no CUDA driver: {name} could not be loaded. Install NVIDIA's driver");
    loaded.ok_or_else(|| Error::new(ErrorKind::NoAccelerator, message()))
}
