//! How the entry points of both simulated libraries return values.

use std::mem::MaybeUninit;

/// A pointer through which a call returns a value. `IF_NULL` is the library's error for a null one.
#[repr(transparent)]
pub struct Out<'a, T, const IF_NULL: i32>(Option<&'a mut MaybeUninit<T>>);

impl<T, const IF_NULL: i32> Out<'_, T, IF_NULL> {
    pub fn set(self, value: T) -> Result<(), i32> {
        self.0.ok_or(IF_NULL)?.write(value);
        Ok(())
    }

    pub fn set_if_wanted(self, value: T) {
        let _ = self.set(value);
    }
}
