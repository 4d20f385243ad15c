//! `span!`, `future!` and `interval!`. They need no procedural macro.

/// Times a block, or the rest of the enclosing one.
#[macro_export]
macro_rules! span {
    ($label:expr $(, $($rest:tt)*)?) => { $crate::__options! { span $label, [false] [1] [] $($($rest)*)? } };
}

/// Times a future.
#[macro_export]
macro_rules! future {
    ($label:expr, $($rest:tt)*) => { $crate::__options! { future $label, [false] [1] [] $($rest)* } };
}

/// Times work that overlaps or crosses threads.
#[macro_export]
macro_rules! interval {
    ($label:expr $(, $($rest:tt)*)?) => { $crate::__options! { interval $label, [false] [1] [] $($($rest)*)? } };
}

#[doc(hidden)]
#[macro_export]
macro_rules! __options {
    ($form:ident $label:expr, $host:tt $every:tt $calls:tt host $(, $($rest:tt)*)?) => {
        $crate::__options! { $form $label, [true] $every $calls $($($rest)*)? }
    };
    ($form:ident $label:expr, $host:tt $every:tt $calls:tt every = $value:expr $(, $($rest:tt)*)?) => {
        $crate::__options! { $form $label, $host [$value] $calls $($($rest)*)? }
    };
    ($form:ident $label:expr, $host:tt $every:tt [$($calls:tt)*] key = $value:expr $(, $($rest:tt)*)?) => {
        $crate::__options! { $form $label, $host $every [$($calls)* .key(&$value)] $($($rest)*)? }
    };
    ($form:ident $label:expr, $host:tt $every:tt [$($calls:tt)*] $name:ident = $value:expr $(, $($rest:tt)*)?) => {
        $crate::__options! { $form $label, $host $every [$($calls)* .$name($value)] $($($rest)*)? }
    };
    (span $label:expr, $host:tt $every:tt $calls:tt) => {
        let _span = $crate::__start!(Span, $label, $host $every $calls);
        $crate::__hold!(_span);
    };
    (span $label:expr, $host:tt $every:tt $calls:tt $body:block $(,)?) => {{
        let _span = $crate::__start!(Span, $label, $host $every $calls);
        $crate::__hold!(_span);
        match () { () => $body }
    }};
    (future $label:expr, $host:tt $every:tt $calls:tt $future:expr $(,)?) => {
        $crate::__private::wrap($crate::__start!(Task::new, $label, $host $every $calls), $future)
    };
    (interval $label:expr, $host:tt $every:tt $calls:tt) => {
        $crate::__private::interval($crate::__start!(Interval::start, $label, $host $every $calls))
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! __start {
    (Span, $label:expr, $host:tt $every:tt []) => { $crate::__start!(@ Span::enter, $label, $host $every) };
    (Span, $label:expr, $host:tt $every:tt $calls:tt) => { $crate::__start!(Span::enter_with, $label, $host $every $calls) };
    ($type:ident::$begin:ident, $label:expr, $host:tt $every:tt [$($calls:tt)*]) => {
        $crate::__start!(@ $type::$begin, $label, $host $every $crate::__private::Options::NONE $($calls)*)
    };
    (@ $type:ident::$begin:ident, $label:expr, [$host:expr] [$every:expr] $($options:expr)?) => {
        $crate::__begin!($type, $crate::__private::$type::$begin(
            const { &$crate::__private::Site::new($label, $host, $every) },
            { static MUTE: $crate::__private::Mute = $crate::__private::Mute::new(); &MUTE },
            $($options)?
        ))
    };
}
