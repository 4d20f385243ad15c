use std::time::Duration;

use devspan::testing::device_sleep;
use devspan::{Stream, interval, set_window, span};

use crate::support::{
    NEVER, calls_of, figures_in, in_a_folder, listen, outline, profiler, until, work,
};

fn outlines(heard: &std::sync::Mutex<Vec<devspan::Summary>>) -> Vec<String> {
    heard.lock().unwrap().iter().map(outline).collect()
}

#[test]
fn listeners_and_files_get_windows_and_the_program_keeps_its_iterations() {
    in_a_folder(&[("DEVSPAN_OUT", "run.jsonl"), ("DEVSPAN_WINDOW", "24h")], || {
        let (_entered, heard) = (profiler().enter(), listen());
        let mut own = Vec::new();
        for step in 1..=5 {
            span!("step", { work(10) });
            own.extend(devspan::end_iteration());
            if step == 3 || step == 5 {
                devspan::flush();
            }
        }
        assert_eq!(outlines(&heard), ["window 0: step×3", "window 1: step×2"]);
        assert_eq!(heard.lock().unwrap()[1].wall(), Duration::from_nanos(20));
        assert_eq!((own.len(), outline(&own[4])), (5, "iteration 4: step×1".into()));
        assert_eq!(devspan::totals().get("step").unwrap().count(), 5);
        let lines = figures_in("run.jsonl");
        let filed: Vec<_> = lines.iter().map(|it| (it["window"] == true, calls_of(it))).collect();
        assert_eq!(filed, [(true, 3), (true, 2)]);
    });
}

#[test]
fn each_call_is_heard_and_filed_once_however_windows_are_switched() {
    in_a_folder(&[], || {
        for seed in 0..40 {
            let (mut random, mut made) = (fastrand::Rng::with_seed(seed), 0);
            let mut files = vec![format!("{seed}.jsonl")];
            devspan::set_run_file(Some(&files[0])).unwrap();
            let (entered, heard) = (profiler().enter(), listen());
            for _ in 0..60 {
                match random.u8(..9) {
                    8 => {
                        files.push(format!("{seed}-{}.jsonl", files.len()));
                        devspan::set_run_file(files.last().map(String::as_str)).unwrap();
                    }
                    0 => set_window(NEVER),
                    1 => set_window(None),
                    2 => devspan::flush(),
                    3 => drop(devspan::end_iteration()),
                    _ => made += span!("call", { (work(7), 1).1 }),
                }
            }
            devspan::end_iteration();
            devspan::flush();
            let total = devspan::totals().get("call").unwrap().count();
            drop(entered);
            set_window(None);
            devspan::set_run_file(None).unwrap();
            devspan::monitoring::clear_listeners();
            let heard = heard.lock().unwrap();
            let told: u64 =
                heard.iter().filter_map(|it| it.get("call")).map(|row| row.count()).sum();
            let lines = Vec::from_iter(files.iter().flat_map(|file| figures_in(file)));
            let lines = lines.iter().filter(|line| line["profiler"] == "test");
            let filed: u64 = lines.clone().map(calls_of).sum();
            let wall: u64 = lines.map(|line| line["wall"].as_u64().unwrap()).sum();
            assert_eq!([total, told, filed, wall / 7], [made; 4], "seed {seed}");
        }
    });
}

#[test]
fn a_call_that_outlasts_windows_is_seen_while_it_lasts_and_has_no_share_of_the_earlier_ones() {
    let stderr = in_a_folder(&[], || {
        let _entered = profiler().enter();
        set_window(NEVER);
        let hung = interval!("request", tag = 17);
        for _ in 0..2 {
            span!("beat", { work(1_000) });
            devspan::flush();
        }
        let heard = listen();
        work(500);
        hung.end();
        devspan::flush();
        let table = heard.lock().unwrap()[0].to_string();
        assert!(table.starts_with("Window 2 (test): 500ns"), "{table}");
        assert!(table.contains("2.50us  100.0%") && table.contains("2.00us earlier"), "{table}");
        devspan::totals();
    });
    let expected = "[PROFILE] beat=1.00us open:request=1.00us(tag=17) window #0\n\
                    [PROFILE] beat=1.00us open:request=2.00us(tag=17) window #1\n";
    assert_eq!(stderr, expected);
}

#[test]
fn the_timer_cuts_windows_for_a_program_that_calls_nothing() {
    in_a_folder(&[("DEVSPAN_WINDOW", "20ms")], || {
        let heard = listen();
        (0..100).for_each(|_| span!("request", {}));
        span!("hung");
        let calls = |it: &devspan::Summary| it.get("request").map_or(0, |row| row.count());
        let sees_the_hang =
            |it: &devspan::Summary| it.open().iter().any(|it| it.age() > rig::ms(50));
        until(|| heard.lock().unwrap().last().is_some_and(sees_the_hang));
        let heard = heard.lock().unwrap();
        assert_eq!(heard.iter().map(calls).sum::<u64>(), 100);
        assert!(
            heard.iter().zip(0..).all(|(it, number)| it.is_window() && it.iteration() == number)
        );
    });
}

#[test]
fn a_window_waits_for_its_device_times_but_not_for_a_device_that_hangs() {
    in_a_folder(&[("DEVSPAN_WINDOW", "20ms")], || {
        let (gpu, heard) = (rig::Gpu::new(), listen());
        let cuda = gpu.non_blocking_stream();
        let stream = Stream::from_cudarc(&cuda).unwrap();
        let timed_and_pending = |label: &str| {
            let heard = heard.lock().unwrap();
            let rows = heard.iter().filter_map(|it| it.get(label));
            Vec::from_iter(
                rows.map(|it| [it.device().map_or(0, |it| it.count()), it.untimed().pending()]),
            )
        };
        span!("slow", stream = &stream, { gpu.launch(&cuda, rig::ms(80)) });
        until(|| !timed_and_pending("slow").is_empty());
        assert_eq!(timed_and_pending("slow"), [[1, 0]]);

        let hang =
            span!("hung", stream = &stream, { device_sleep(&stream, rig::ms(100_000)).unwrap() });
        until(|| !timed_and_pending("hung").is_empty());
        hang.cancel();
        until(|| timed_and_pending("hung").len() > 1);
        assert_eq!(timed_and_pending("hung"), [[0, 1], [1, 0]]);
    });
}

#[test]
fn an_idle_program_that_never_reads_gets_its_device_times_and_open_calls_into_the_files() {
    in_a_folder(&[("DEVSPAN_OUT", "run.jsonl"), ("DEVSPAN_TRACE", "trace.json")], || {
        let gpu = rig::Gpu::new();
        let cuda = gpu.non_blocking_stream();
        span!("kernel", stream = &Stream::from_cudarc(&cuda).unwrap(), {
            gpu.launch(&cuda, rig::ms(5))
        });
        span!("hung", tag = "this one");
        let has = |path, words: [&str; 2]| {
            let text = std::fs::read_to_string(path).unwrap_or_default();
            words.iter().all(|word| text.contains(word))
        };
        until(|| has("run.jsonl", ["\"device\":{", "this one"]));
        until(|| has("trace.json", ["\"cat\":\"device\"", "this one"]));
    });
}

#[test]
fn windows_have_the_kernels() {
    in_a_folder(&[("DEVSPAN_KERNELS", "1"), ("DEVSPAN_WINDOW", "24h")], || {
        let (gpu, heard) = (rig::Gpu::new(), listen());
        let cuda = gpu.non_blocking_stream();
        for kernels in [3, 2] {
            span!("step", { (0..kernels).for_each(|_| gpu.launch(&cuda, rig::us(100))) });
            devspan::flush();
            let heard = heard.lock().unwrap();
            let activity = heard.last().unwrap().get("step").unwrap().activity().unwrap();
            assert_eq!((activity.kernels(), activity.is_partial()), (kernels, false));
        }
    });
}

#[test]
fn the_timer_gives_a_window_the_records_that_came_during_it() {
    in_a_folder(&[("DEVSPAN_KERNELS", "1"), ("DEVSPAN_WINDOW", "100ms")], || {
        let (gpu, heard) = (rig::Gpu::new(), listen());
        let cuda = gpu.non_blocking_stream();
        // A cut can fall between a call and its records, so each try has a label's key to itself.
        let is_together = |key: u32| {
            span!("step", key = key, { (gpu.launch(&cuda, rig::us(100)), gpu.synchronize()) });
            let first_row = || {
                let heard = heard.lock().unwrap();
                heard.iter().find_map(|window| window.get_keyed("step", key).cloned())
            };
            until(|| first_row().is_some());
            first_row()
                .is_some_and(|row| row.count() == 1 && row.activity().unwrap().kernels() == 1)
        };
        assert!((0..20).any(is_together));
    });
}

#[test]
fn a_bad_interval_or_budget_gets_one_message() {
    for (name, value) in
        [("DEVSPAN_WINDOW", "5"), ("DEVSPAN_WINDOW", "1ms"), ("DEVSPAN_BUDGET", "0.01")]
    {
        let stderr = in_a_folder(&[(name, value)], || drop(devspan::take_summary()));
        assert!(
            rig::is_a_child() || stderr.starts_with(&format!("devspan: ignoring {name}=")),
            "{stderr}"
        );
        assert!(stderr.lines().count() <= 1);
    }
}
