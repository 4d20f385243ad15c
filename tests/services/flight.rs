//! With windows, the flight recorder keeps the slowest calls.

use std::pin::pin;
use std::task::{Context, Poll, Waker};
use std::{fs, future, thread};

use devspan::{Stream, future, span};
use serde_json::Value;

use crate::support::{in_a_folder, profiler, work};

const SETTINGS: [(&str, &str); 3] =
    [("DEVSPAN_TRACE", "trace.json"), ("DEVSPAN_TRACE_SLOWEST", "2"), ("DEVSPAN_WINDOW", "24h")];

fn events() -> Vec<Value> {
    devspan::flush();
    let mut trace: Value =
        serde_json::from_str(&fs::read_to_string("trace.json").unwrap()).unwrap();
    assert_eq!(trace["otherData"]["dropped"], 0);
    serde_json::from_value(trace["traceEvents"].take()).unwrap()
}

/// The names of the slices of these categories, in order.
fn names(events: &[Value], categories: &[&str]) -> String {
    let is_meant = |it: &&Value| it["ph"] != "e" && categories.iter().any(|&own| it["cat"] == own);
    let mut names: Vec<_> =
        events.iter().filter(is_meant).map(|it| it["name"].as_str().unwrap()).collect();
    names.sort();
    names.join(" ")
}

async fn pause() {
    let mut has_waited = false;
    let wait_once = |_: &mut Context<'_>| match std::mem::replace(&mut has_waited, true) {
        true => Poll::Ready(()),
        false => Poll::Pending,
    };
    future::poll_fn(wait_once).await;
}

#[test]
fn the_slowest_spans_are_kept_with_their_children_on_other_threads_and_streams() {
    in_a_folder(&SETTINGS, || {
        let (_entered, cpu) = (profiler().enter(), Stream::open("cpu").unwrap());
        for id in 0..600 {
            work(1);
            span!("request", {
                span!("step", key = id, stream = &cpu, {
                    work(if id % 250 == 70 { 900 + id } else { 12 })
                });
                let context = devspan::context();
                let job = move || context.run(|| span!("job", key = id, { work(1) }));
                thread::spawn(job).join().unwrap();
            });
            if id % 100 == 0 {
                devspan::flush();
            }
        }
        let events = events();
        assert_eq!(
            names(&events, &["host"]),
            "job[320] job[570] request request step[320] step[570]"
        );
        assert_eq!(names(&events, &["device"]), "step[320] step[570]");
    });
}

#[test]
fn a_tagged_call_competes_under_a_parent_that_never_ends() {
    in_a_folder(&SETTINGS, || {
        let _entered = profiler().enter();
        span!("serve");
        for id in [3, 50, 4, 40, 5] {
            work(1);
            span!("request", tag = id, { span!("step", key = id, { work(id) }) });
        }
        let events = events();
        assert_eq!(names(&events, &["host"]), "request request step[40] step[50]");
        assert_eq!(names(&events, &["open"]), "serve");
        let tags = events.iter().filter_map(|it| it["args"]["tag"].as_str());
        assert_eq!(Vec::from_iter(tags), ["50", "40"]);
    });
}

#[test]
fn a_future_is_kept_whole_among_others_and_its_children_are_tied_to_it() {
    in_a_folder(&SETTINGS, || {
        let _entered = profiler().enter();
        let request = |id: u64| {
            Box::pin(future!("request", tag = id, async move {
                work(1);
                let mut first = pin!(future!("first", key = id, pause()));
                let mut beside = pin!(future!("beside", key = id, pause()));
                future::poll_fn(|it| {
                    let ready = [first.as_mut().poll(it), (work(1), beside.as_mut().poll(it)).1];
                    if ready.iter().all(Poll::is_ready) { Poll::Ready(()) } else { Poll::Pending }
                })
                .await;
                span!("reply", key = id, { work(1) });
            }))
        };
        let mut requests: Vec<_> = (0..6).map(request).collect();
        let context = &mut Context::from_waker(Waker::noop());
        assert!(requests.iter_mut().all(|it| it.as_mut().poll(context).is_pending()));
        devspan::flush();
        // The first two wait longest.
        assert!(requests.iter_mut().rev().all(|it| it.as_mut().poll(context).is_ready()));

        let events = events();
        assert_eq!(
            names(&events, &["future"]),
            "beside[0] beside[1] first[0] first[1] request request"
        );
        assert_eq!(names(&events, &["host"]), "reply[0] reply[1]");
        assert_eq!(names(&events, &["poll"]).split(' ').count(), 12);
        let begin = |is_it: &dyn Fn(&Value) -> bool| {
            events.iter().find(|it| it["ph"] == "b" && is_it(it)).unwrap()
        };
        let request = begin(&|it| it["args"]["tag"] == "1");
        let [first, beside] = ["first[1]", "beside[1]"].map(|name| begin(&|it| it["name"] == name));
        assert!([first, beside].iter().all(|it| it["args"]["parent"] == request["args"]["call"]));
        // Only one of them can be drawn inside it.
        assert!(first["id2"] == request["id2"] && beside["id2"] != request["id2"]);
    });
}
