//! A thousand sites with a thousand labels, in 125 chains of 8.

struct Label<const CHAIN: usize, const DEPTH: usize>;

impl<const CHAIN: usize, const DEPTH: usize> Label<CHAIN, DEPTH> {
    const BYTES: [u8; 9] = {
        let mut bytes = *b"layer0000";
        bytes[5] += (CHAIN / 100) as u8;
        bytes[6] += (CHAIN / 10 % 10) as u8;
        bytes[7] += (CHAIN % 10) as u8;
        bytes[8] += DEPTH as u8;
        bytes
    };
    const TEXT: &'static str = match std::str::from_utf8(&Self::BYTES) {
        Ok(text) => text,
        Err(_) => unreachable!(),
    };
}

/// Opens 8 spans, each inside the one before.
#[inline(never)]
pub fn chain<const CHAIN: usize>() {
    macro_rules! nest {
        ($($depth:literal)*) => { $(devspan::span!(Label::<CHAIN, $depth>::TEXT);)* };
    }
    nest!(0 1 2 3 4 5 6 7);
}

/// Opens each of the 1,000 once.
pub fn visit_all() {
    macro_rules! fives {
        ($($n:literal)*) => {$(
            chain::<{ 5 * $n }>();
            chain::<{ 5 * $n + 1 }>();
            chain::<{ 5 * $n + 2 }>();
            chain::<{ 5 * $n + 3 }>();
            chain::<{ 5 * $n + 4 }>();
        )*};
    }
    fives!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24);
}

/// Opens 20 of them, in four trees.
pub fn visit_twenty() {
    fn five<const CHAIN: usize>() {
        devspan::span!(Label::<CHAIN, 0>::TEXT);
        macro_rules! children {
            ($($depth:literal)*) => { $(devspan::span!(Label::<CHAIN, $depth>::TEXT, {});)* };
        }
        children!(1 2 3 4);
    }
    five::<0>();
    five::<1>();
    five::<2>();
    five::<3>();
}
