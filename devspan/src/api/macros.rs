//! `span!`, `future!` and `interval!`. They work without the procedural macro, which only adds
//! better errors.

/// Times a block, or the rest of the enclosing one.
///
/// ```
/// use devspan::span;
///
/// fn load(text: &str) -> Result<u32, std::num::ParseIntError> {
///     span!("load", bytes = text.len() as u64); // until `load` returns
///     let number = span!("parse", { text.parse::<u32>()? }); // this block
///     Ok(number + 1)
/// }
/// # assert_eq!(load("41"), Ok(42));
/// ```
///
/// The block yields its value, and `?`, `return` and `break` pass through it. The label is a
/// constant `&str`, which may depend on generics, as `T::NAME` does. Sites that share a label share
/// a row.
///
/// # Options
///
/// They stand between the label and the block. Without the feature `profile` they are type-checked
/// and never evaluated, so they should have no side effects.
///
/// | Option | Meaning |
/// |---|---|
/// | `stream = &s` | Time this span and its children on that [`Stream`](crate::Stream), or `Option<&Stream>`, in place of the thread's current one. The span keeps no borrow. |
/// | `host` | No device events for this span. |
/// | `cpu` | Also take the thread's [CPU time](crate::Row::cpu), which costs two system calls. |
/// | `key = i` | An integer or string known at run time. Each has its own row: `layer[3]`. A label's keys past the first 1,024, and keys over 256 bytes, share the row `layer[(overflow)]`. |
/// | `tag = id` | An integer or string that names this one call, among a row's [slowest](crate::Row::slowest), while it is [open](crate::Summary::open), and on the timeline. It makes no row. A tag is cut at 256 bytes. |
/// | `bytes = n`, `flops = n`, `items = n` | Work done, as `u64`. It is summed and shown as a rate, by device time where there is a stream. |
/// | `every = 64` | Count every call, and time about one in 64 together with its children. It is a constant. |
///
/// # Across `.await`
///
/// A span belongs to its thread. Held across `.await`, it makes the future `!Send` in both modes,
/// and becomes the parent of whatever else the thread runs meanwhile. Use
/// [`future!`](crate::future) there:
///
/// ```
/// # async fn fetch() {}
/// # fn spawn(_: impl Future + Send) {}
/// spawn(async { devspan::future!("fetch", fetch()).await });
/// ```
#[macro_export]
macro_rules! span {
    ($($arguments:tt)*) => { $crate::__private::check! { $crate span ($($arguments)*) } };
}

/// Times a future from its first poll to its completion.
///
/// ```
/// # async fn fetch(_: u32) -> u32 { 0 }
/// async fn both() -> u32 {
///     let first = devspan::future!("fetch", key = 1, fetch(1)).await;
///     first + devspan::future!("rest", async { fetch(2).await * 2 }).await
/// }
/// ```
///
/// It takes the label and options of [`span!`], then the future, and gives a
/// [`Profiled`](crate::Profiled) that is `Send` if the future is. Options are evaluated at once.
///
/// | Figure | For a future |
/// |---|---|
/// | host time | From the first poll to completion, waits included. |
/// | [busy time](crate::Row::busy) | The sum of its polls. Each poll is an NVTX range. |
/// | self time | Its polls less those of its children, plus the waits in which no child future was under way. |
/// | device time | From the first poll to completion, on the stream of the first poll. |
///
/// Its parent and its profiler are those around its first poll, on whichever thread that is, so a
/// spawned task is a root. A future that is dropped after a poll counts as a call and as
/// [cancelled](crate::Row::cancelled). One that is never polled does not count.
#[macro_export]
macro_rules! future {
    ($($arguments:tt)*) => { $crate::__private::check! { $crate future ($($arguments)*) } };
}

/// Times work that overlaps other work or crosses threads.
///
/// ```
/// let queued = devspan::interval!("queued", items = 1);
/// std::thread::spawn(move || queued.end()).join().unwrap();
/// ```
///
/// It takes the label and options of [`span!`], and gives an [`Interval`](crate::Interval) that ends
/// when dropped. An interval has a row and an NVTX start and end range, but no parent and no
/// children. Intervals that overlap each count in full, so their total can exceed the wall time.
#[macro_export]
macro_rules! interval {
    ($($arguments:tt)*) => { $crate::__private::check! { $crate interval ($($arguments)*) } };
}

/// Where all forms meet. The attribute adds `task`: the span of a future that it wraps itself.
/// Without the feature `attribute` it stands in for the check, and so takes the crate's path too.
#[doc(hidden)]
#[macro_export]
macro_rules! __expand {
    ($devspan:tt $form:ident ($label:expr $(, $($rest:tt)*)?)) => {
        $crate::__options! { $form $label, [false] [1] [] $($($rest)*)? }
    };
}

/// Sorts the options into `[host] [every] [calls on Options]`, then writes the form.
#[doc(hidden)]
#[macro_export]
macro_rules! __options {
    ($form:ident $label:expr, $host:tt $every:tt $calls:tt host $(, $($rest:tt)*)?) => {
        $crate::__options! { $form $label, [true] $every $calls $($($rest)*)? }
    };
    // In `future!`, a last lone word is the future.
    (future $label:expr, $host:tt $every:tt $calls:tt $future:ident $(,)?) => {
        $crate::__private::wrap($crate::__start!(Task::new, $label, $host $every $calls), $future)
    };
    ($form:ident $label:expr, $host:tt $every:tt [$($calls:tt)*] cpu $(, $($rest:tt)*)?) => {
        $crate::__options! { $form $label, $host $every [$($calls)* .cpu()] $($($rest)*)? }
    };
    ($form:ident $label:expr, $host:tt $every:tt $calls:tt every = $value:expr $(, $($rest:tt)*)?) => {
        $crate::__options! { $form $label, $host [$crate::__private::every($value)] $calls $($($rest)*)? }
    };
    ($form:ident $label:expr, $host:tt $every:tt [$($calls:tt)*] key = $value:expr $(, $($rest:tt)*)?) => {
        $crate::__options! { $form $label, $host $every [$($calls)* .key_ref(&$value)] $($($rest)*)? }
    };
    ($form:ident $label:expr, $host:tt $every:tt [$($calls:tt)*] tag = $value:expr $(, $($rest:tt)*)?) => {
        $crate::__options! { $form $label, $host $every [$($calls)* .tag_ref(&$value)] $($($rest)*)? }
    };
    ($form:ident $label:expr, $host:tt $every:tt [$($calls:tt)*] $name:ident = $value:expr $(, $($rest:tt)*)?) => {
        $crate::__options! { $form $label, $host $every [$($calls)* .$name($value)] $($($rest)*)? }
    };
    // Where an expression is wanted, rustc stops after `{}` and quotes the next token.
    (span $label:expr, $host:tt $every:tt $calls:tt) => {
        {}
        "without a block, span! is a statement that keeps its own guard: write it alone, with no let";
        let _devspan_guard = $crate::__start!(Span, $label, $host $every $calls);
        $crate::__hold!(_devspan_guard);
    };
    // Only in a match arm are the user's braces never called unnecessary.
    (span $label:expr, $host:tt $every:tt $calls:tt $body:block $(,)?) => {{
        let _devspan_guard = $crate::__start!(Span, $label, $host $every $calls);
        $crate::__hold!(_devspan_guard);
        match () { () => $body }
    }};
    (task $label:expr, $host:tt $every:tt $calls:tt) => {
        $crate::__start!(Task::new, $label, $host $every $calls)
    };
    (future $label:expr, $host:tt $every:tt $calls:tt $future:expr $(,)?) => {
        $crate::__private::wrap($crate::__start!(Task::new, $label, $host $every $calls), $future)
    };
    (interval $label:expr, $host:tt $every:tt $calls:tt) => {
        $crate::__private::interval($crate::__start!(Interval::start, $label, $host $every $calls))
    };
    ($($mistake:tt)*) => {
        ::core::compile_error! {
            "expected a label, then options such as `key = i`, then the block of a `span!` or the future of a `future!`"
        }
    };
}

/// Calls the engine, through the `__begin!` of this mode.
#[doc(hidden)]
#[macro_export]
macro_rules! __start {
    (Span, $label:expr, [$host:expr] [1] []) => {
        $crate::__begin!(Span::enter, $crate::__site!($label, $host, 1))
    };
    (Span, $label:expr, [$host:expr] [$every:expr] []) => {
        $crate::__begin!(Span::enter_sampled, $crate::__site!($label, $host, $every))
    };
    (Span, $label:expr, $host:tt $every:tt $calls:tt) => {
        $crate::__start!(Span::enter_with, $label, $host $every $calls)
    };
    ($type:ident::$begin:ident, $label:expr, [$host:expr] [$every:expr] [$($calls:tt)*]) => {
        $crate::__begin!(
            $type::$begin,
            $crate::__site!($label, $host, $every),
            $crate::__private::Options::NONE $($calls)*
        )
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! __site {
    ($label:literal, $host:expr, $every:expr) => {
        const { &$crate::__private::Site::new($label, $host, $every) }
    };
    ($label:expr, $host:expr, $every:expr) => {
        const { &$crate::__private::Site::of_any_label($label, $host, $every) }
    };
}
