use crate::support::*;
use rig::cudarc::driver::{LaunchConfig, PushKernelArg};
use rig::cudarc::nvrtc::Ptx;
use rig::{Driver, Gpu, isolated};

const STORE_PTX: &str = "
.version 7.0
.target sm_50
.address_size 64
.visible .entry store(.param .u64 target, .param .u32 value)
{
    .reg .u64 %rd<2>;
    .reg .u32 %r<2>;
    ld.param.u64 %rd1, [target];
    ld.param.u32 %r1, [value];
    st.global.u32 [%rd1], %r1;
    ret;
}";

fn context_id() -> u64 {
    cu!(|out| cuCtxGetId(0, out)).unwrap()
}

#[test]
fn a_new_primary_context_has_the_old_address_and_a_new_id() {
    isolated(|| {
        let gpu = Gpu::new();
        let (address, first) = (rig::current_context(), context_id());
        drop(gpu);
        let gpu = Gpu::new();
        let second = context_id();
        assert_eq!(rig::current_context(), address);
        assert_ne!(second, first);

        // SAFETY: nothing else of this context is left.
        unsafe { gpu.reset() };
        let _gpu = Gpu::new();
        assert_eq!(rig::current_context(), address);
        assert!(![first, second].contains(&context_id()));
    });
}

#[test]
fn a_forked_child_is_not_initialised() {
    illegal(|| {
        let _gpu = Gpu::new();
        let count = || cu!(|out| cuDeviceGetCount(out));
        assert!(count().is_ok());
        let mut status = 0;
        // SAFETY: the child makes one driver call, already resolved, and leaves at once.
        unsafe {
            match libc::fork() {
                0 => libc::_exit(count().err().unwrap_or(0)),
                child => libc::waitpid(child, &mut status, 0),
            }
        };
        assert_eq!(libc::WEXITSTATUS(status), 3);
    });
}

#[test]
fn a_stray_store_is_a_sticky_error() {
    for driver in [Driver::Virtual, Driver::RealClock] {
        rig::child().driver(driver).run(|| {
            let gpu = Gpu::new();
            let stream = gpu.non_blocking_stream();
            let module = gpu.context().load_module(Ptx::from_src(STORE_PTX));
            let store = module.unwrap().load_function("store").unwrap();
            let one_thread =
                LaunchConfig { grid_dim: (1, 1, 1), block_dim: (1, 1, 1), shared_mem_bytes: 0 };
            let mut word = stream.alloc_zeros::<u32>(1).unwrap();
            let mut launch = stream.launch_builder(&store);
            // SAFETY: the arguments match the kernel's, which writes one word.
            unsafe { launch.arg(&mut word).arg(&7u32).launch(one_thread) }.unwrap();
            assert_eq!(stream.clone_dtoh(&word).unwrap(), [7]);

            let earlier = Event::finished(&stream);
            let open = gate(&stream);
            let mut launch = stream.launch_builder(&store);
            // SAFETY: the arguments match the kernel's, and the fault stays on the device.
            unsafe { launch.arg(&8u64).arg(&7u32).launch(one_thread) }.unwrap();
            host_function(&stream, || std::process::abort());
            drop(open);
            for _ in 0..2 {
                assert_eq!(cu!(cuStreamSynchronize(handle(&stream))), 700);
                assert_eq!(earlier.record(&stream), 700);
            }
        });
    }
}
