//! Small kernels with known results, and the errors for those that cannot run.

use simptx::{Error, Memory, Module};

const BASE: u64 = 0x7000_0000_0000;

/// One allocation, at `BASE`.
struct Buffer(Vec<u8>);

impl Memory for Buffer {
    fn bytes(&mut self, address: u64, len: usize) -> Option<&mut [u8]> {
        let start = usize::try_from(address.checked_sub(BASE)?).ok()?;
        self.0.get_mut(start..)?.get_mut(..len)
    }
}

/// A module whose `body` is on line 1, with `%i` the thread's number and `%slot` its own word.
fn source(body: &str) -> String {
    format!(
        ".version 7.0 .target sm_52 .address_size 64 \
         .visible .entry test(.param .u64 out, .param .u32 seven) {{ \
         .reg .u32 %i, %r<3>; .reg .u64 %out, %slot; .reg .pred %p, %q; /* a comment */ \
         ld.param.u64 %out, [out]; \
         mad.lo.u32 %i, %ctaid.x, %ntid.x, %tid.x; \
         mad.wide.u32 %slot, %i, 4, %out; \
         {body} // another
         }}"
    )
}

/// Runs `body` on two blocks of two threads, and returns their four words.
fn run(body: &str) -> Result<Vec<u32>, Error> {
    let module = Module::parse(&source(body))?;
    let kernel = module.kernel("test").unwrap();
    let mut buffer = Buffer(vec![0; 16]);
    kernel.run([2, 1, 1], [2, 1, 1], &[BASE, 7], &mut buffer)?;
    let (words, _) = buffer.0.as_chunks();
    Ok(words.iter().copied().map(u32::from_le_bytes).collect())
}

#[test]
fn arithmetic_is_unsigned_and_wraps_at_its_width() {
    for (code, expected) in [
        ("ld.param.u32 %r0, [seven];", [7, 7, 7, 7]),
        ("sub.u32 %r0, %i, 1; shr.u32 %r0, %r0, 28;", [15, 0, 0, 0]),
        ("add.u32 %r0, %i, -2; min.u32 %r0, %r0, 9;", [9, 9, 0, 1]),
        ("mul.lo.u32 %r0, %i, 5; rem.u32 %r0, %r0, 4;", [0, 1, 2, 3]),
        ("mul.lo.u32 %r0, %i, 11; shl.b32 %r0, 1, %r0;", [1, 1 << 11, 1 << 22, 0]),
        ("setp.ge.u32 %p, %i, 2; selp.u32 %r0, 0x10, 3, %p;", [3, 3, 16, 16]),
    ] {
        let words = run(&format!("{code} st.global.u32 [%slot], %r0;"));
        assert_eq!(words.unwrap(), expected, "{code}");
    }
}

#[test]
fn branches_go_both_ways() {
    let sum_up_to_i = "
        mov.u32 %r0, 0;
      again:
        setp.ne.u32 %p, %i, 0;
        @!%p bra done;
        add.u32 %r0, %r0, %i;
        sub.u32 %i, %i, 1;
        bra again;
      done:
        st.global.u32 [%slot], %r0;";
    assert_eq!(run(sum_up_to_i).unwrap(), [0, 1, 3, 6]);
}

#[test]
fn a_barrier_shows_the_stores_of_later_threads() {
    let swap_with_neighbour = "
        st.global.u32 [%slot], %i;
        bar.sync 0;
        xor.b64 %out, %slot, 4;
        ld.global.u32 %r0, [%out];
        bar.sync 0;
        st.global.u32 [%slot], %r0;";
    assert_eq!(run(swap_with_neighbour).unwrap(), [1, 0, 3, 2]);
}

#[test]
fn a_vote_covers_one_block() {
    let body = "setp.eq.u32 %p, %i, 3; bar.red.or.pred %q, 0, %p; @%q st.global.u32 [%slot], 1;";
    assert_eq!(run(body).unwrap(), [0, 0, 1, 1]);
}

#[test]
fn launches_are_checked_and_counted() {
    let module = Module::parse(&source("ret;")).unwrap();
    assert!(module.kernel("other").is_none());
    let kernel = module.kernel("test").unwrap();
    assert_eq!(kernel.param_sizes(), [8, 4]);

    let memory = &mut Buffer(Vec::new());
    assert_eq!(kernel.run([1, 2, 3], [4, 1, 5], &[0, 0], memory), Ok(6 * 20 * 4));
    assert!(kernel.run([1; 3], [1; 3], &[0], memory).is_err());
    assert!(kernel.run([0, 1, 1], [1; 3], &[0, 0], memory).is_err());
    assert!(kernel.run([1; 3], [1025, 1, 1], &[0, 0], memory).is_err());
}

#[test]
fn errors_name_the_line_and_the_cause() {
    for (body, cause) in [
        ("add.f32 %r0, %r0, %r0;", "unsupported instruction `add.f32`"),
        ("popc.b32 %r0, %r0;", "unsupported instruction `popc.b32`"),
        (".reg .f32 %f;", "unsupported type `.f32`"),
        ("mov.u32 %r3, 0;", "unknown register `%r3`"),
        ("mov.u32 %r0, %out;", "`%out` is not 32 bits wide"),
        ("mov.u32 %r0, 010;", "expected an integer, found `010`"),
        ("ld.param.u32 %r0, [out];", "no 32-bit parameter `out`"),
        ("bra nowhere;", "unknown label `nowhere`"),
        ("div.u32 %r0, 1, %i;", "division by zero"),
        ("st.global.u32 [%slot+4], 0;", "illegal access to 4 bytes at 0x700000000010"),
        ("st.global.u32 [%slot+2], 0;", "misaligned access to 4 bytes at 0x700000000002"),
        (
            "setp.eq.u32 %p, %i, 0; @%p bar.sync 0; bar.sync 0;",
            "other threads wait at another barrier",
        ),
    ] {
        let error = run(&format!("\n\n{body}")).unwrap_err();
        assert_eq!(error.to_string(), format!("PTX line 3: {cause}"));
    }
}
