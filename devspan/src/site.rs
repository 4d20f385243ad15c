//! What the macros tell the engine. It is plain data, the same in both modes.
//!
//! A *site* is one annotation in the source, and its *options* are what it evaluates at each call.

use alloc::string::String;
use core::sync::atomic::AtomicUsize;

use crate::backend::Handle;

/// What is known of a span at compile time. The fast path knows it by its address, which equal sites
/// may share.
#[derive(Debug)]
pub struct Site {
    pub(crate) label: &'static str,
    pub(crate) host_only: bool,
    pub(crate) every: u32,
    /// Whether its label may depend on generics, so that its `Mute` may serve other labels too.
    pub(crate) shares_its_mute: bool,
}

impl Site {
    pub const fn new(label: &'static str, host_only: bool, every: u32) -> Self {
        Self { label, host_only, every, shares_its_mute: false }
    }

    /// For a label that is not a literal.
    pub const fn of_any_label(label: &'static str, host_only: bool, every: u32) -> Self {
        Self { label, host_only, every, shares_its_mute: true }
    }

    pub(crate) fn address(&'static self) -> usize {
        core::ptr::from_ref(self).addr()
    }
}

/// What a site is made from when its label is known only at run time.
#[derive(PartialEq, Eq, Hash)]
pub struct Description {
    pub label: String,
    pub host_only: bool,
}

/// Holds the address of a site while the filter leaves it out.
///
/// It is not part of the `Site`, since a label may depend on generics and a `static` may not.
#[derive(Debug, Default)]
pub struct Mute(pub(crate) AtomicUsize);

impl Mute {
    pub const fn new() -> Self {
        Self(AtomicUsize::new(0))
    }
}

/// Makes a span neither `Send` nor `Sync`.
pub type ThreadBound = core::marker::PhantomData<*const UseTheFutureMacroAcrossAwait>;

/// rustc shows this name when a span keeps a future from being `Send`.
pub enum UseTheFutureMacroAcrossAwait {}

/// The options that are only known at run time.
#[derive(Clone, Copy)]
pub struct Options<'a> {
    /// Present if the span has a `stream` option, even one that is `None`.
    pub(crate) stream: Option<Option<&'a Handle>>,
    pub(crate) key: Option<Key<&'a str>>,
    pub(crate) tag: Option<Key<&'a str>>,
    /// Bytes, floating-point operations and items.
    pub(crate) work: [u64; 3],
    pub(crate) cpu: bool,
}

impl<'a> Options<'a> {
    pub const NONE: Self = Self { stream: None, key: None, tag: None, work: [0; 3], cpu: false };

    #[inline(always)]
    pub(crate) fn has_more_than_a_key(&self) -> bool {
        let [bytes, flops, items] = self.work;
        self.stream.is_some() || self.tag.is_some() || self.cpu || bytes | flops | items != 0
    }

    #[inline(always)]
    pub fn stream(self, stream: impl StreamOption<'a>) -> Self {
        Self { stream: Some(stream.stream()), ..self }
    }

    #[inline(always)]
    pub fn key_ref(self, key: &'a (impl KeyOption + ?Sized)) -> Self {
        Self { key: Some(key.key()), ..self }
    }

    #[inline(always)]
    pub fn tag_ref(self, tag: &'a (impl KeyOption + ?Sized)) -> Self {
        Self { tag: Some(tag.key()), ..self }
    }

    #[inline(always)]
    pub fn cpu(self) -> Self {
        Self { cpu: true, ..self }
    }

    #[inline(always)]
    pub fn bytes(mut self, bytes: u64) -> Self {
        self.work[0] = bytes;
        self
    }

    #[inline(always)]
    pub fn flops(mut self, flops: u64) -> Self {
        self.work[1] = flops;
        self
    }

    #[inline(always)]
    pub fn items(mut self, items: u64) -> Self {
        self.work[2] = items;
        self
    }
}

#[diagnostic::on_unimplemented(
    message = "`stream` takes a `&devspan::Stream` or an `Option<&devspan::Stream>`",
    label = "this is `{Self}`"
)]
pub trait StreamOption<'a> {
    fn stream(self) -> Option<&'a Handle>;
}

#[diagnostic::on_unimplemented(
    message = "`key` and `tag` take an integer or a string",
    label = "this is `{Self}`"
)]
pub trait KeyOption {
    fn key(&self) -> Key<&str>;
}

/// The value of a `key` or `tag` option.
#[derive(Clone, Copy, Debug)]
pub enum Key<Text> {
    Integer { negative: bool, magnitude: u128 },
    Text(Text),
}

impl<Text> Key<Text> {
    pub fn map<'a, To>(&'a self, change: impl FnOnce(&'a Text) -> To) -> Key<To> {
        match *self {
            Self::Integer { negative, magnitude } => Key::Integer { negative, magnitude },
            Self::Text(ref text) => Key::Text(change(text)),
        }
    }
}

impl core::fmt::Display for Key<&str> {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        match *self {
            Self::Integer { negative: true, magnitude } => write!(f, "-{magnitude}"),
            Self::Integer { negative: false, magnitude } => write!(f, "{magnitude}"),
            Self::Text(text) => f.write_str(text),
        }
    }
}
