//! Bodies that take their types from an output, although `profile` moves or wraps them.

use std::fmt::Debug;
use std::future::{Future, Ready, ready};

use devspan::profiled;

macro_rules! Many { ($item:ty) => { impl Iterator<Item = $item> } }
macro_rules! Anything { () => { Box<dyn Debug> } }
macro_rules! Trimmer { () => { impl Fn(&str) -> &str } }

#[profiled]
pub async fn opaque() -> Many!(u8) {
    1..4
}

#[profiled]
pub async fn inside() -> Result<(Many!(u8), &'static [u8]), Anything!()> {
    Ok((1..4, &[1, 2]))
}

#[profiled]
pub async fn coerced(is_number: bool) -> Anything!() {
    if is_number { Box::new(1) } else { Box::new("one") }
}

#[profiled]
pub async fn closure() -> Trimmer!() {
    |text| text.trim()
}

pub trait Route: Fn(&str) -> &str {}
impl<F: Fn(&str) -> &str> Route for F {}

#[profiled]
pub async fn route() -> impl Route {
    return |path| path.trim_start_matches('/');
}

macro_rules! enclose { (($name:ident) $closure:expr) => {{ let $name = $name.clone(); let _ = &$name; $closure }} }

#[profiled]
pub async fn enclosed(root: String) -> impl Route {
    enclose!((root) move |path| path.trim_start_matches(&root))
}

#[profiled]
pub async fn in_braces(root: String) -> impl Route {
    enclose! { (root) |path| path.trim_start_matches('/') }
}

macro_rules! unless_zero { ($number:expr) => { if $number == 0 { return ready(0) } } }

pub struct Counter(u8);

#[profiled]
impl Counter {
    pub fn hidden_exit(&mut self) -> impl Future<Output = u8> {
        unless_zero!(self.0);
        ready(self.0)
    }

    pub fn lends(&mut self) -> impl Future<Output = &mut u8> {
        assert!(self.0 > 0);
        ready(&mut self.0)
    }

    pub fn method(&self, depth: u8) -> impl Future<Output = u8> {
        match depth {
            0 => ready(self.0),
            _ => self.method(depth - 1),
        }
    }
}

#[profiled]
pub fn countdown(from: u8) -> impl Future<Output = u8> {
    if from > 0 {
        return countdown(from - 1);
    }
    ready(0)
}

macro_rules! first_if { ($condition:expr, $first:expr) => { if $condition { return $first } } }

pub struct List(Option<Box<List>>);

#[profiled]
impl List {
    pub fn by_a_variable(from: u8) -> impl Future<Output = u8> {
        let next = if from > 0 { Self::by_a_variable(from - 1) } else { ready(0) };
        let last = next;
        last
    }

    pub fn by_a_parameter(from: u8, mut last: Ready<u8>) -> impl Future<Output = u8> {
        if from > 0 {
            last = Self::by_a_parameter(from - 1, last);
        }
        last
    }

    pub fn by_a_loop(mut from: u8) -> impl Future<Output = u8> {
        loop {
            match from {
                0 => break ready(0),
                1 => break Self::by_a_loop(0),
                _ => from /= 2,
            }
        }
    }

    pub fn by_a_label(from: u8) -> impl Future<Output = u8> {
        'found: {
            if from > 0 {
                break 'found List::by_a_label(from - 1);
            }
            ready(0)
        }
    }

    pub fn by_a_macro(&self, from: u8) -> impl Future<Output = u8> {
        first_if!(from > 0, self.by_a_macro(from - 1));
        ready(0)
    }

    pub fn on_another(&self) -> impl Future<Output = u8> {
        match &self.0 {
            Some(rest) => rest.on_another(),
            None => ready(0),
        }
    }
}

macro_rules! chain {
    ($last:ident) => { #[profiled] async fn $last() {} };
    ($first:ident $next:ident $($rest:ident)*) => {
        #[profiled] async fn $first() { $next().await }
        chain!($next $($rest)*);
    };
}
chain!(a b c d e f g h i j k l);

/// A dozen levels stay within the default `recursion_limit`.
pub fn deep() -> impl Send {
    a()
}
