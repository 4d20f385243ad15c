//! Run files: the format, and what a process writes.
#![cfg(unix)]

mod earlier_runs;
mod endings;
mod folder;
mod forks;
mod format;
mod streams;

use std::os::unix::process::ExitStatusExt;
use std::time::Duration;
use std::{env, fs, process, thread};

use devspan::{Profiler, Stream, span};
use folder::{Folder, limit_file_size, warnings};
use serde_json::{Value, json};

const END: &str = "{\"kind\":\"end\"}\n";
const RESUMED: &str = "{\"kind\":\"resumed\"}\n";

fn is_complete(path: &str) -> bool {
    fs::read_to_string(path).unwrap().ends_with(END)
}

/// All lines but those that mark an end, or take that back.
fn parse(text: &str) -> Vec<Value> {
    assert!(text.ends_with('\n'));
    text.split_inclusive('\n')
        .filter(|line| ![END, RESUMED].contains(line))
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

fn lines(path: &str) -> Vec<Value> {
    parse(&fs::read_to_string(path).unwrap())
}

/// Each line after the header, as `kind iteration calls`.
fn outline(path: &str) -> Vec<String> {
    let one = |line: &Value| {
        let parts = line["parts"].as_array().into_iter().flatten();
        let calls: u64 = parts.map(|part| part["calls"].as_u64().unwrap()).sum();
        format!("{} {} {calls}", line["kind"].as_str().unwrap(), line["iteration"])
    };
    lines(path)[1..].iter().map(one).collect()
}

fn iterate(iterations: usize) {
    for _ in 0..iterations {
        span!("step", {});
        devspan::end_iteration();
    }
}

/// Without `profile`, only `nothing_is_written_when_off` has anything to check.
fn folder() -> Option<Folder> {
    devspan::ENABLED.then(Folder::new)
}

fn writing(folder: &Folder, name: &str) -> rig::Child {
    folder.child().env("DEVSPAN_OUT", folder.file(name))
}

#[test]
fn nothing_is_written_when_off() {
    let folder = Folder::new();
    let child = writing(&folder, "run.jsonl").env("DEVSPAN_TRACE", folder.file("trace.json"));
    child.env("DEVSPAN", "0").run(|| {
        if !devspan::ENABLED {
            devspan::set_run_file(Some(&folder.file("code.jsonl"))).unwrap();
            devspan::set_trace_file(Some(&folder.file("code.json"))).unwrap();
            devspan::set_flight_recorder(&folder.file("code.json"), 3).unwrap();
        }
        iterate(2);
        devspan::flush();
    });
    assert_eq!(folder.names(), [""; 0]);
}

#[test]
fn a_file_has_a_header_and_a_line_per_iteration_of_each_profiler() {
    let Some(folder) = folder() else { return };
    fs::write(folder.file("run.jsonl"), "an earlier run\n".repeat(1_000)).unwrap();
    let output = writing(&folder, "run.jsonl").env("DEVSPAN_WARMUP", "1").run(|| {
        print!("{}", process::id());
        iterate(2);
        for _ in 0..2 {
            let profiler = Profiler::with_clock("eval", rig::now_ns);
            let _entered = profiler.enter();
            span!("outer", { span!("layer", key = 3, bytes = 8, { rig::host_sleep(rig::us(5)) }) });
            devspan::take_summary();
        }
    });
    let (Some(output), lines) = (output, lines(&folder.file("run.jsonl"))) else { return };
    let header = &lines[0];
    assert_eq!((&header["format"], &header["version"]), (&json!("devspan-run"), &json!(1)));
    assert_eq!((header["pid"].to_string(), header.get("rank")), (output.stdout, None));
    assert_eq!(header["command"][0], env::current_exe().unwrap().to_str().unwrap());
    assert_ne!(header["host"], "");

    let of = |line: &Value| json!([line["profiler_id"], line["iteration"], line["warmup"]]);
    let expected = json!([[null, 0, true], [null, 1, null], [1, 0, true], [2, 0, true]]);
    assert_eq!(lines[1..].iter().map(of).collect::<Value>(), expected);
    let paths = json!([{"label": "outer"}, {"label": "layer", "key": "3", "parent": 0}]);
    assert_eq!((&lines[4]["profiler"], &lines[4]["paths"]), (&json!("eval"), &paths));
    let layer =
        lines[4]["parts"].as_array().unwrap().iter().find(|part| part["path"] == 1).unwrap();
    assert_eq!((&layer["host"]["total"], &layer["bytes"]), (&json!(5_000), &json!(8)));
}

#[test]
fn device_times_arrive_and_every_device_is_named() {
    let Some(folder) = folder() else { return };
    let path = folder.file("run.jsonl");
    let output = writing(&folder, "run.jsonl").needs_simulator("two devices").run(|| {
        for gpu in [rig::Gpu::new(), rig::Gpu::second().unwrap()] {
            let stream = gpu.non_blocking_stream();
            let _current = Stream::from_cudarc(&stream).unwrap().make_current();
            span!("kernel", { gpu.launch(&stream, rig::ms(20)) });
            devspan::end_iteration();
            devspan::flush();
        }
    });
    let (Some(_), lines) = (output, lines(&path)) else { return };
    assert_eq!(lines[0]["devices"], json!([{"name": "cuda:0"}]));
    assert_eq!(lines[2], json!({"kind": "device", "name": "cuda:1"}));
    for line in [&lines[1], &lines[3]] {
        let device = line["parts"][0]["device"]["total"].as_u64().unwrap();
        rig::assert_close(Duration::from_nanos(device), rig::ms(20));
    }
}

#[test]
fn the_open_iteration_is_written_by_flush_and_at_exit_when_it_has_changed() {
    let Some(folder) = folder() else { return };
    let path = folder.file("run.jsonl");
    writing(&folder, "run.jsonl").run(|| {
        span!("request", {});
        devspan::flush();
        assert_eq!(outline(&path), ["unfinished 0 1"]);
        devspan::flush();
        iterate(1);
        devspan::flush();
        thread::spawn(|| span!("request", {})).join().unwrap();
    });
    assert_eq!(outline(&path), ["unfinished 0 1", "iteration 0 2", "unfinished 1 1"]);

    writing(&folder, "run.jsonl").run(|| {
        let _flush = devspan::flush_on_drop();
        span!("request", {});
    });
    assert_eq!(outline(&path), ["unfinished 0 1"]);
}

#[test]
fn a_flushed_file_stops_saying_that_it_is_complete_when_a_span_begins() {
    let Some(folder) = folder() else { return };
    let path = folder.file("run.jsonl");
    writing(&folder, "run.jsonl").run(|| {
        // The timer leaves such a profiler alone, so no line can take the mark back.
        let _entered = Profiler::with_clock("own", || 1).enter();
        for _ in 0..2 {
            span!("request", {});
            devspan::flush();
            assert!(is_complete(&path));
            span!("request", {});
            while !fs::read_to_string(&path).unwrap().ends_with(RESUMED) {
                thread::sleep(rig::ms(1));
            }
        }
    });
    assert!(is_complete(&path));
}

#[test]
fn lines_reach_the_file_without_a_flush_and_survive_a_kill() {
    let Some(folder) = folder() else { return };
    let path = folder.file("run.jsonl");
    let output = writing(&folder, "run.jsonl").allow_failure().run(|| {
        iterate(3);
        while fs::read_to_string(&path).unwrap_or_default().matches('\n').count() < 4 {
            thread::sleep(rig::ms(1));
        }
        // SAFETY: it has no preconditions.
        unsafe { libc::raise(libc::SIGKILL) };
    });
    assert_eq!(output.unwrap().status.signal(), Some(libc::SIGKILL));
    assert_eq!(outline(&path), ["iteration 0 1", "iteration 1 1", "iteration 2 1"]);
}

#[test]
fn a_file_has_an_end_from_a_flush_or_close_until_it_grows() {
    let Some(folder) = folder() else { return };
    let [first, second] = ["first", "second"].map(|name| folder.file(name));
    writing(&folder, "first").run(|| {
        iterate(1);
        devspan::flush();
        assert!(is_complete(&first));
        let flushed = fs::read_to_string(&first).unwrap();
        iterate(1);
        while fs::read_to_string(&first).unwrap().matches('\n').count() < 4 {
            thread::sleep(rig::ms(1));
        }
        assert!(!is_complete(&first) && fs::read_to_string(&first).unwrap().starts_with(&flushed));
        devspan::set_run_file(Some(&second)).unwrap();
        assert!(is_complete(&first));
    });
    assert!(is_complete(&second));
    assert_eq!(lines(&second)[0]["marks_end"], true);
}

#[test]
fn a_full_disk_keeps_every_line_that_fitted_and_gets_no_end() {
    let Some(folder) = folder() else { return };
    let path = folder.file("run.jsonl");
    writing(&folder, "run.jsonl").run(|| {
        limit_file_size(20_000);
        iterate(1_000);
    });
    assert!((19_500..=20_000).contains(&fs::metadata(&path).unwrap().len()));
    assert!(outline(&path).len() > 50 && !is_complete(&path));
}

#[test]
fn a_disk_that_fills_after_a_flush_takes_the_end_back() {
    let Some(folder) = folder() else { return };
    let path = folder.file("run.jsonl");
    writing(&folder, "run.jsonl").run(|| {
        iterate(1);
        devspan::flush();
        limit_file_size(fs::metadata(&path).unwrap().len());
        iterate(1);
    });
    assert_eq!(outline(&path), ["iteration 0 1"]);
    assert!(!is_complete(&path));
}

#[test]
fn an_iteration_too_large_for_a_line_has_its_smallest_keys_folded() {
    const KEYS: u64 = 200;
    let Some(folder) = folder() else { return };
    let output = writing(&folder, "run.jsonl").needs_simulator("exact times").run(|| {
        let _entered = Profiler::with_clock("large", rig::now_ns).enter();
        let keys: Vec<_> = (0..KEYS).map(|key| format!("{key:0>250}")).collect();
        for outer in &keys {
            span!("row", key = outer.as_str());
            for (inner, micros) in keys.iter().zip(1..) {
                span!("cell", key = inner.as_str());
                span!("work", { rig::host_sleep(rig::us(micros)) });
            }
        }
        devspan::end_iteration();
    });
    let Some(_) = output else { return };
    let line = lines(&folder.file("run.jsonl")).remove(1);
    let mut cells = std::collections::BTreeMap::<_, [u64; 2]>::new();
    for part in line["parts"].as_array().unwrap() {
        let path = &line["paths"][part["path"].as_u64().unwrap() as usize];
        if path["label"] == "cell" {
            let [calls, total] = cells.entry(path["key"].as_str().unwrap()).or_default();
            *calls += part["calls"].as_u64().unwrap();
            *total += part["host"]["total"].as_u64().unwrap();
        }
    }
    let overflow = cells.remove("(overflow)").unwrap();
    let folded = KEYS - cells.len() as u64;
    assert!(folded < KEYS * 2 / 3);
    assert_eq!(overflow, [folded * KEYS, (1..=folded).sum::<u64>() * KEYS * 1_000]);
    for (cell, micros) in cells.into_values().zip(folded + 1..) {
        assert_eq!(cell, [KEYS, micros * KEYS * 1_000]);
    }
}

#[test]
fn a_stuck_disk_stalls_no_iteration_and_the_lost_lines_are_counted() {
    const ITERATIONS: u64 = 450;
    let Some(folder) = folder() else { return };
    let output = folder.child().run(|| {
        let pipe = folder.pipe("pipe");
        devspan::set_run_file(Some(&pipe)).unwrap();
        for _ in 0..ITERATIONS {
            (0..1_000).for_each(|key| span!("layer", key = key, {}));
            devspan::end_iteration();
        }
        let reader = thread::spawn(|| fs::read_to_string(pipe).unwrap());
        devspan::set_run_file(None).unwrap();
        let text = reader.join().unwrap();
        let written =
            text.lines().filter(|line| line.starts_with(r#"{"kind":"iteration""#)).count();
        let dropped = ITERATIONS - written as u64;
        let last: Value = serde_json::from_str(text.lines().nth_back(1).unwrap()).unwrap();
        assert_eq!(last, json!({"kind": "dropped", "iterations": dropped, "reason": "slow_disk"}));
    });
    assert!(matches!(warnings(&output.unwrap())[..], [only] if only.contains("cannot keep up")));
}

#[test]
fn exit_gives_up_on_a_file_that_takes_nothing() {
    let Some(folder) = folder() else { return };
    let output = folder.child().run(|| {
        devspan::set_run_file(Some(&folder.pipe("pipe"))).unwrap();
        iterate(1);
    });
    assert!(matches!(warnings(&output.unwrap())[..], [only] if only.contains("taken nothing")));
}

#[test]
fn a_bad_path_or_a_full_disk_gets_one_message_and_the_program_goes_on() {
    let Some(folder) = folder() else { return };
    for (name, cause) in [
        ("missing/run.jsonl", "No such file or directory"),
        ("", "Is a directory"),
        ("run.%q.jsonl", "%r, %p, %h or %%"),
        ("full.jsonl", "File too large"),
    ] {
        let output = writing(&folder, name).run(|| {
            limit_file_size(3_000);
            for _ in 0..50 {
                iterate(1);
                devspan::flush();
            }
            assert_eq!(devspan::totals().get("step").unwrap().count(), 50);
        });
        let output = output.unwrap();
        let names_both = |line: &str| line.contains(cause) && line.contains(&folder.file(name));
        assert!(matches!(warnings(&output)[..], [only] if names_both(only)), "{}", output.stderr);
    }
    assert!((5..50).contains(&lines(&folder.file("full.jsonl")).len()));
}

#[test]
fn names_expand_and_ranks_keep_apart_without_being_asked() {
    let Some(folder) = folder() else { return };
    for (rank, variable) in folder::RANKS.into_iter().enumerate() {
        let child = writing(&folder, "run.jsonl").env("SLURM_PROCID", "9");
        child.env(variable, rank.to_string()).run(|| iterate(1));
    }
    let output = writing(&folder, "x-%r-%p-%h-%%").env("RANK", "7").run(|| iterate(1));
    assert_eq!(warnings(&output.unwrap()), [""; 0]);

    let names = folder.names();
    assert_eq!(names[..7], [1, 2, 3, 4, 5, 6, 7].map(|rank| format!("run.{rank}.jsonl")));
    assert_eq!(names[7], "run.jsonl");
    let headers: Vec<_> = names.iter().map(|name| lines(&folder.file(name)).remove(0)).collect();
    let ranks: Vec<_> = headers.iter().map(|header| &header["rank"]).collect();
    assert_eq!(ranks, [1, 2, 3, 4, 5, 6, 7, 0, 7]);
    let (pid, host) = (&headers[8]["pid"], headers[8]["host"].as_str().unwrap());
    assert_eq!(names[8..], [format!("x-7-{pid}-{host}-%")]);
}

#[test]
fn a_header_has_its_files_number_and_the_job_of_the_launcher_that_gave_the_rank() {
    let Some(folder) = folder() else { return };
    let torchrun = [("RANK", "0"), ("WORLD_SIZE", "8"), ("TORCHELASTIC_RUN_ID", "a7")];
    let srun = [("SLURM_PROCID", "0"), ("SLURM_STEP_NUM_TASKS", "2"), ("SLURM_JOB_ID", "5")];
    let variables = torchrun.into_iter().chain(srun);
    variables.fold(folder.child(), |child, (name, value)| child.env(name, value)).run(|| {
        for name in ["1", "2"] {
            devspan::set_run_file(Some(&folder.file(name))).unwrap();
            iterate(1);
        }
    });
    for number in [1, 2] {
        let header = lines(&folder.file(&number.to_string())).remove(0);
        let fields = ["world_size", "job", "file_number"].map(|name| header[name].clone());
        assert_eq!(fields, [json!(8), json!("a7"), json!(number)]);
    }
}

#[test]
fn a_file_with_another_writer_is_left_alone() {
    let Some(folder) = folder() else { return };
    let path = folder.file("run.jsonl");
    if env::var_os("IS_THE_SECOND").is_some() {
        return iterate(2);
    }
    folder.child().run(|| {
        devspan::set_run_file(Some(&path)).unwrap();
        iterate(1);
        devspan::flush();
        let mut second = process::Command::new(env::current_exe().unwrap());
        second.args(env::args().skip(1)).env("IS_THE_SECOND", "1").env("DEVSPAN_OUT", &path);
        let stderr = String::from_utf8(second.output().unwrap().stderr).unwrap();
        assert!(stderr.contains("has another writer"), "{stderr}");
    });
    let names = folder.names();
    assert_eq!((names.len(), outline(&path)), (2, vec!["iteration 0 1".into()]));
    assert_eq!(outline(&folder.file(&names[1])), ["iteration 0 1", "iteration 1 1"]);
}

#[test]
fn a_log_that_the_program_has_open_is_added_to_and_not_emptied() {
    let Some(folder) = folder() else { return };
    for name in ["/dev/stderr", "/dev/fd/2", "/proc/self/fd/2"] {
        let output = folder.child().env("DEVSPAN_OUT", name).run(|| {
            eprintln!("the program's own");
            iterate(1);
        });
        let stderr = output.unwrap().stderr;
        let run = stderr.strip_prefix("the program's own\n").map(parse);
        assert_eq!(run.map(|lines| lines.len()), Some(2), "{name}: {stderr}");
    }
}

#[test]
fn code_overrides_the_variable_and_can_switch_files() {
    let Some(folder) = folder() else { return };
    writing(&folder, "unused.jsonl").run(|| {
        devspan::set_run_file(Some(&folder.file("a.jsonl"))).unwrap();
        iterate(1);
        for bad in ["", "100%", "%x"] {
            let error = devspan::set_run_file(Some(bad)).unwrap_err();
            assert_eq!(error.kind(), devspan::ErrorKind::InvalidInput);
        }
        devspan::set_run_file(Some(&folder.file("b.jsonl"))).unwrap();
        iterate(1);
        devspan::set_run_file(None).unwrap();
        iterate(1);
    });
    assert_eq!(folder.names(), ["a.jsonl", "b.jsonl"]);
    assert_eq!(outline(&folder.file("a.jsonl")), ["iteration 0 1"]);
    assert_eq!(outline(&folder.file("b.jsonl")), ["iteration 1 1"]);
}
