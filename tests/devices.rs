//! The registry, devices from outside the crate, and the fallback timer.
#![cfg(feature = "timers")]

use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use devspan::device::{self, Device, HostClocked};
use devspan::{
    DeviceTimer, Error, ErrorKind, Profiler, Stream, Summary, Timer, TryTimeError, span,
};
use rig::ms;

/// A queue with exact times, which gets ahead only when it is told to or waited for.
#[derive(Clone, Default)]
struct Fake(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    /// The time at which all work so far will end.
    queued: Duration,
    records: u64,
    /// The latest record that has finished.
    reached: u64,
    /// The one that the next poll will find finished.
    reached_at_poll: u64,
    waits: u64,
    calls: u64,
    /// The method that goes wrong, and its error. Without one, it panics.
    fault: Option<(&'static str, Option<ErrorKind>)>,
}

impl Fake {
    fn with_stream() -> (Self, Stream) {
        let fake = Self::default();
        (fake.clone(), Stream::from_device(fake).unwrap())
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap()
    }

    fn launch(&self, millis: u64) {
        self.state().queued += ms(millis);
    }

    fn enter(&self, method: &str) -> Result<MutexGuard<'_, State>, Error> {
        self.state().calls += 1;
        let fault = self.state().fault;
        match fault.filter(|&(broken, _)| broken == method) {
            None => Ok(self.state()),
            Some((_, Some(kind))) => Err(Error::new(kind, format!("{method} is broken"))),
            Some((_, None)) => panic!("{method} is broken"),
        }
    }
}

impl Device for Fake {
    /// The number of its record, and the time.
    type Event = Mutex<(u64, Duration)>;

    fn name(&self) -> String {
        "fake:0".into()
    }

    fn create_event(&self) -> Result<Self::Event, Error> {
        self.enter("create_event").map(|_| Mutex::default())
    }

    fn record(&self, event: &Self::Event) -> Result<(), Error> {
        let mut state = self.enter("record")?;
        state.records += 1;
        *event.lock().unwrap() = (state.records, state.queued);
        Ok(())
    }

    fn is_finished(&self, event: &Self::Event) -> Result<bool, Error> {
        Ok(self.enter("is_finished")?.reached >= event.lock().unwrap().0)
    }

    fn poll(&self) -> Result<(), Error> {
        let mut state = self.enter("poll")?;
        state.reached = state.reached.max(state.reached_at_poll);
        Ok(())
    }

    fn wait(&self, event: &Self::Event) -> Result<(), Error> {
        let mut state = self.enter("wait")?;
        state.waits += 1;
        state.reached = state.reached.max(event.lock().unwrap().0);
        Ok(())
    }

    fn elapsed(&self, start: &Self::Event, end: &Self::Event) -> Result<Duration, Error> {
        let reached = self.enter("elapsed")?.reached;
        let [start, end] = [start, end].map(|event| *event.lock().unwrap());
        assert!(end.0 <= reached, "the end has not finished");
        Ok(end.1 - start.1)
    }
}

/// Runs `body` on `stream`, with a profiler whose host clock moves 10 µs at each reading. Spans are
/// then too far apart to share an event, which would hide a fake launch between them.
fn on<T>(stream: &Stream, body: impl FnOnce() -> T) -> T {
    static NOW: AtomicU64 = AtomicU64::new(0);
    let profiler = Profiler::with_clock("test", || NOW.fetch_add(10_000, SeqCst));
    let (_entered, _current) = (profiler.enter(), stream.make_current());
    body()
}

fn device_time(summary: &Summary, label: &str) -> Option<Duration> {
    Some(summary.get(label)?.device()?.total())
}

/// A device that can only synchronise, and how often it has.
fn fallback() -> (Stream, Arc<AtomicU64>) {
    let count = Arc::new(AtomicU64::new(0));
    let counter = Arc::clone(&count);
    let device = HostClocked::new("npu:0", move || {
        counter.fetch_add(1, SeqCst);
        Ok(())
    });
    (Stream::from_device(device).unwrap(), count)
}

#[track_caller]
fn assert_refused<T>(result: Result<T, Error>, kind: ErrorKind, words: &str) {
    let error = result.err().expect("it was accepted");
    assert_eq!(error.kind(), kind, "{error}");
    assert!(error.to_string().contains(words), "{error}");
}

#[test]
fn a_registered_name_opens_with_its_number() {
    device::register("numbered", |index| match index {
        0..4 => Stream::from_device(HostClocked::immediate(&format!("unit {index}"))),
        _ => Err(Error::new(ErrorKind::NoAccelerator, "there are four units")),
    })
    .unwrap();
    for (name, opened) in
        [("numbered", "unit 0"), ("numbered:0", "unit 0"), ("numbered:3", "unit 3")]
    {
        assert_eq!(Stream::open(name).unwrap().name(), opened);
    }
    assert_refused(Stream::open("numbered:4"), ErrorKind::NoAccelerator, "there are four units");
}

#[test]
fn an_unknown_name_lists_the_known_ones() {
    rig::isolated(|| {
        device::register("atom", |_| Stream::open("cpu")).unwrap();
        assert_eq!(device::names(), ["atom", "cpu", "cuda"]);
        for name in ["tpu", "tpu:0", "CUDA", " cpu", "", ":0", "a\nb"] {
            let message = format!("cannot open {name:?}: the known devices are atom, cpu, cuda");
            assert_refused(Stream::open(name), ErrorKind::InvalidInput, &message);
        }
    });
}

#[test]
fn only_a_number_follows_the_colon() {
    for name in ["cpu:", "cpu:x", "cpu:-1", "cpu:0:0", "cpu: 0", "cpu:99999999999999999999999"] {
        assert_refused(Stream::open(name), ErrorKind::InvalidInput, "as in cpu:0");
    }
}

#[test]
fn bad_and_taken_names_are_refused() {
    let register =
        |name| device::register(name, |_| Stream::open("cpu").map(|s| s.named("second")));
    device::register("taken", |_| Stream::open("cpu")).unwrap();
    for (name, why) in
        [("", "not empty"), ("a:0", "no colon"), ("cuda", "taken"), ("taken", "taken")]
    {
        assert_refused(register(name), ErrorKind::InvalidInput, why);
    }
    assert_eq!(Stream::open("taken").unwrap().name(), "cpu");
}

#[test]
fn an_opener_may_use_the_registry_or_panic() {
    device::register("lazy", |_| {
        device::register("inner", |_| panic!("the opener's own fault"))?;
        Stream::open("cpu")
    })
    .unwrap();
    Stream::open("lazy").unwrap();
    assert!(std::panic::catch_unwind(|| Stream::open("inner").is_ok()).is_err());
    Stream::open("cpu").unwrap();
}

#[test]
fn cpu_times_the_host_and_needs_no_permission_for_spans() {
    let stream = Stream::open("cpu:0").unwrap();
    assert!(!stream.synchronises());
    let (began, timer) = (Instant::now(), Timer::start(&stream).unwrap());
    let summary = on(&stream, || {
        span!("sleep", { std::thread::sleep(ms(2)) });
        devspan::take_summary()
    });
    let time = timer.stop().try_get_time().unwrap();
    assert!((ms(2)..=began.elapsed()).contains(&time), "{time:?}");
    let in_range = device_time(&summary, "sleep").map(|span| (ms(2)..=time).contains(&span));
    assert_eq!(in_range, devspan::ENABLED.then_some(true));
    assert_refused(Stream::open("cpu:1"), ErrorKind::NoAccelerator, "only cpu:0");
}

#[test]
fn timers_on_a_registered_device_are_exact_and_wait_only_when_read() {
    let (fake, stream) = Fake::with_stream();
    device::register("exact", move |_| Ok(stream.clone())).unwrap();
    let stream = Stream::open("exact:0").unwrap();
    let [first, second, third] = [3, 5, 7].map(|millis| {
        fake.launch(100);
        let timer = Timer::start(&stream).unwrap();
        fake.launch(millis);
        timer.stop()
    });
    assert_eq!((fake.state().waits, first.synchronised()), (0, false));
    assert_eq!(second.sync_and_get_time(), Ok(ms(5)));
    assert_eq!(first.try_get_time().unwrap(), ms(3));
    assert!(matches!(third.try_get_time(), Err(TryTimeError::NotReady(_))));

    let (_current, mut timer) = (stream.make_current(), DeviceTimer::new());
    for millis in [11, 13] {
        timer.start().unwrap();
        fake.launch(millis);
        assert_eq!(timer.stop(), Ok(ms(millis)));
    }
}

#[test]
fn a_timer_polls_the_device_and_a_summary_does_not() {
    let (fake, stream) = Fake::with_stream();
    on(&stream, || {
        let timer = Timer::start(&stream).unwrap();
        span!("work", { fake.launch(4) });
        let stopped = timer.stop();
        fake.state().reached_at_poll = u64::MAX;
        assert_eq!(device_time(&devspan::totals(), "work"), None);
        assert_eq!(stopped.try_get_time().unwrap(), ms(4));
        assert_eq!(device_time(&devspan::totals(), "work"), devspan::ENABLED.then_some(ms(4)));
    });
    assert_eq!(fake.state().waits, 0);
}

#[test]
fn a_device_that_cannot_make_an_event_gives_no_stream() {
    for (fault, kind, words) in [
        (Some(ErrorKind::Device), ErrorKind::Device, "create_event is broken"),
        (None, ErrorKind::DeviceLost, "fake:0 panicked"),
    ] {
        let fake = Fake::default();
        fake.state().fault = Some(("create_event", fault));
        assert_refused(Stream::from_device(fake), kind, words);
    }
}

#[test]
fn a_timer_returns_the_devices_error_and_the_next_one_works() {
    for method in ["record", "wait", "elapsed"] {
        let (fake, stream) = Fake::with_stream();
        let timer = Timer::start(&stream).unwrap();
        fake.state().fault = Some((method, Some(ErrorKind::Device)));
        assert_refused(timer.stop().sync_and_get_time(), ErrorKind::Device, method);

        fake.state().fault = None;
        let timer = Timer::start(&stream).unwrap();
        fake.launch(2);
        assert_eq!(timer.stop().sync_and_get_time(), Ok(ms(2)));
    }
}

#[test]
fn a_device_that_is_lost_or_panics_is_never_called_again() {
    for method in ["record", "poll", "is_finished", "elapsed"] {
        for fault in [Some(ErrorKind::DeviceLost), None] {
            let (fake, stream) = Fake::with_stream();
            let timer = Timer::start(&stream).unwrap();
            fake.state().reached = u64::MAX;
            fake.state().fault = Some((method, fault));
            let Err(TryTimeError::Failed(error)) = timer.stop().try_get_time() else {
                panic!("{method} did not fail");
            };
            assert_eq!(error.kind(), ErrorKind::DeviceLost);

            let calls = fake.state().calls;
            assert_eq!(Timer::start(&stream).err(), Some(error));
            on(&stream, || span!("work", { devspan::take_summary() }));
            assert_eq!(fake.state().calls, calls);
        }
    }
}

#[test]
fn the_fallback_timer_synchronises_at_both_ends_and_says_so() {
    let (stream, count) = fallback();
    assert!(stream.synchronises());
    let timer = Timer::start(&stream).unwrap();
    assert_eq!(count.load(SeqCst), 1);
    let stopped = timer.stop();
    assert!(stopped.synchronised());
    stopped.try_get_time().unwrap();
    assert_eq!(count.load(SeqCst), 2);
}

#[test]
fn the_fallback_timer_counts_the_wait_at_its_end_and_not_the_one_at_its_start() {
    let device = HostClocked::new("npu:0", || {
        std::thread::sleep(ms(5));
        Ok(())
    });
    let stream = Stream::from_device(device).unwrap();
    let began = Instant::now();
    let time = Timer::start(&stream).unwrap().stop().sync_and_get_time().unwrap();
    assert!((ms(5)..=began.elapsed() - ms(5)).contains(&time), "{time:?}");
}

#[test]
fn the_fallback_timer_returns_the_error_of_its_wait() {
    let device = HostClocked::new("npu:0", || Err(Error::new(ErrorKind::Device, "npu: timeout")));
    let stream = Stream::from_device(device).unwrap();
    assert_refused(Timer::start(&stream), ErrorKind::Device, "npu: timeout");
}

#[test]
fn spans_skip_the_fallback_unless_asked() {
    let (stream, count) = fallback();
    // Asking makes another stream, and leaves this one as it was.
    let _waiting = stream.with_waiting_spans();
    let summary = on(&stream, || {
        span!("work", {});
        devspan::take_summary()
    });
    assert_eq!(count.load(SeqCst), 0);
    if devspan::ENABLED {
        let row = summary.get("work").unwrap();
        assert_eq!((row.device(), row.untimed().skipped(), row.synchronised()), (None, 1, 0));
        assert!(summary.line("").contains("(gpu=skipped)"), "{summary}");
    }
}

#[test]
fn cuda_opens_the_legacy_stream_of_each_device() {
    rig::isolated(|| {
        let second = rig::Gpu::second().map(|gpu| ("cuda:1", gpu));
        for (name, gpu) in
            [("cuda", rig::Gpu::new()), ("cuda:0", rig::Gpu::new())].into_iter().chain(second)
        {
            let stream = Stream::open(name).unwrap();
            assert_eq!(stream.name(), format!("cuda:{}/legacy", gpu.context().ordinal()));
            let timer = Timer::start(&stream).unwrap();
            gpu.launch(&gpu.legacy_stream(), ms(20));
            let stopped = timer.stop();
            assert!(!stopped.synchronised());
            rig::assert_close(stopped.sync_and_get_time().unwrap(), ms(20));
        }
    });
}

#[test]
fn a_registered_name_may_stand_for_a_cuda_device() {
    rig::isolated(|| {
        device::register("card", |index| Stream::open(&format!("cuda:{index}"))).unwrap();
        let (stream, gpu) = (Stream::open("card").unwrap(), rig::Gpu::new());
        let summary = on(&stream, || {
            span!("kernel", { gpu.launch(&gpu.legacy_stream(), ms(30)) });
            devspan::take_summary()
        });
        if devspan::ENABLED {
            rig::assert_close(device_time(&summary, "kernel").unwrap(), ms(30));
        }
    });
}

#[test]
fn a_cuda_device_that_is_not_there_is_named() {
    rig::child().needs_simulator("a known number of devices").run(|| {
        // The second would be device 0 if it were cut to 32 bits.
        for index in ["9", "4294967296"] {
            assert_refused(Stream::open(&format!("cuda:{index}")), ErrorKind::NoAccelerator, index);
        }
        Stream::open("cuda").unwrap();
    });
}

#[test]
fn without_a_driver_cuda_is_absent_and_cpu_works() {
    for driver in [rig::Driver::None, rig::Driver::Stub] {
        rig::child().driver(driver).run(|| {
            assert_refused(Stream::open("cuda"), ErrorKind::NoAccelerator, "driver");
            Timer::start(&Stream::open("cpu").unwrap())
                .unwrap()
                .stop()
                .sync_and_get_time()
                .unwrap();
        });
    }
}

#[cfg(not(feature = "profile"))]
#[test]
fn without_profile_spans_leave_the_device_alone() {
    let (fake, stream) = Fake::with_stream();
    let calls = fake.state().calls;
    on(&stream, || {
        span!("work", stream = &stream, { fake.launch(1) });
        assert!(devspan::take_summary().is_empty());
    });
    assert_eq!(fake.state().calls, calls);
}

#[cfg(feature = "profile")]
mod spans {
    use super::*;

    #[test]
    fn get_exact_total_and_self_times() {
        let (fake, stream) = Fake::with_stream();
        let summary = on(&stream, || {
            span!("outer", {
                fake.launch(1);
                span!("inner", { fake.launch(10) });
                fake.launch(2);
                span!("inner", { fake.launch(20) });
            });
            devspan::take_summary()
        });
        let outer = summary.get("outer").unwrap();
        assert_eq!(device_time(&summary, "outer"), Some(ms(33)));
        assert_eq!(device_time(&summary, "inner"), Some(ms(30)));
        assert_eq!(outer.device().unwrap().self_time(), ms(3));
        assert_eq!((outer.lag(), outer.verdict(), outer.synchronised()), (None, None, 0));
        assert_eq!(summary.by_stream()[0].0, "fake:0");
    }

    #[test]
    fn land_in_their_own_iteration_without_a_wait() {
        let (fake, stream) = Fake::with_stream();
        let summaries = on(&stream, || {
            for millis in [5, 6, 7] {
                span!("work", { fake.launch(millis) });
                assert_eq!(devspan::end_iteration(), []);
            }
            fake.state().reached = u64::MAX;
            devspan::end_iteration()
        });
        let times: Vec<_> = summaries.iter().map(|summary| device_time(summary, "work")).collect();
        assert_eq!(times, [Some(ms(5)), Some(ms(6)), Some(ms(7)), None]);
        assert_eq!(fake.state().waits, 0);
    }

    #[test]
    fn that_waited_say_so_in_their_row_and_table() {
        let (stream, count) = fallback();
        let summary = on(&stream.with_waiting_spans().named("asked"), || {
            (0..3).for_each(|_| span!("work", {}));
            span!("encode", host, {});
            devspan::take_summary()
        });
        assert_eq!(count.load(SeqCst), 6);
        let row = summary.get("work").unwrap();
        assert_eq!((row.device().unwrap().count(), row.synchronised()), (3, 3));
        let table = summary.to_string();
        assert!(table.contains("3 synchronised"), "{table}");
        assert!(table.contains("\nsynchronised: the host waited for the device"), "{table}");
    }

    #[test]
    fn count_as_failed_on_a_device_that_errs_or_panics() {
        for method in ["record", "is_finished", "wait", "elapsed"] {
            for fault in [Some(ErrorKind::Device), Some(ErrorKind::DeviceLost), None] {
                let (fake, stream) = Fake::with_stream();
                fake.state().fault = Some((method, fault));
                on(&stream, || {
                    (0..3).for_each(|_| span!("work", { fake.launch(1) }));
                    let summary = devspan::take_summary();
                    let row = summary.get("work").unwrap();
                    assert_eq!((row.host().unwrap().count(), row.device()), (3, None));
                    // After a wait that failed, the device may still finish them.
                    let is_open = (method, fault) == ("wait", Some(ErrorKind::Device));
                    let untimed =
                        if is_open { row.untimed().total() } else { row.untimed().failed() };
                    assert_eq!(untimed, 3, "{method}, {fault:?}: {summary}");

                    fake.state().fault = None;
                    span!("work", { fake.launch(8) });
                    let recovered = (fault == Some(ErrorKind::Device)).then_some(ms(8));
                    assert_eq!(device_time(&devspan::take_summary(), "work"), recovered);
                });
            }
        }
    }

    #[test]
    fn warn_of_a_failing_device_once() {
        let output = rig::isolated(|| {
            let (fake, stream) = Fake::with_stream();
            fake.state().fault = Some(("record", Some(ErrorKind::Device)));
            on(&stream, || {
                (0..3).for_each(|_| span!("work", {}));
                devspan::log_summary();
            });
        });
        let Some(rig::Output { stderr, .. }) = output else { return };
        let warning = "a span on fake:0 counts as failed: record is broken.";
        assert_eq!(stderr.matches(warning).count(), 1, "{stderr}");
        assert!(stderr.contains("(gpu=failed) #0"), "{stderr}");
    }
}
