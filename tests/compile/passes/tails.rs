//! Only in edition 2024 are the temporaries of a block's last expression dropped before its variables.

use std::cell::RefCell;

#[devspan::profiled]
pub fn function() -> usize {
    let cell = RefCell::new("");
    cell.borrow().len()
}

#[devspan::profiled]
pub async fn future() -> usize {
    let cell = RefCell::new("");
    cell.borrow().len()
}

pub fn block() -> usize {
    devspan::span!("block", {
        let cell = RefCell::new("");
        cell.borrow().len()
    })
}

/// In every edition, they are dropped before the parameters.
#[devspan::profiled]
pub async fn parameters(first: RefCell<&str>, (second, _): (RefCell<&str>, u8)) -> usize {
    first.borrow().len() + second.borrow().len()
}
