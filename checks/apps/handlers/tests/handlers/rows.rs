//! What a test has recorded.

use devspan::{Node, Profiler};

/// Runs `program`, which records these `path calls` with `profile` and nothing without.
#[track_caller]
pub fn assert_rows(expected: &[&str], program: impl FnOnce()) {
    let profiler = Profiler::new("test");
    let _entered = profiler.enter();
    program();
    let mut found = Vec::new();
    add(&mut found, "", &profiler.totals().tree());
    found.sort();
    assert_eq!(found, if devspan::ENABLED { expected } else { &[] });
}

fn add(lines: &mut Vec<String>, parent: &str, nodes: &[Node]) {
    for node in nodes {
        let row = node.row();
        let key = row.key().map(|key| format!("[{key}]")).unwrap_or_default();
        let path = format!("{parent}{}{key}", row.label());
        let kind = if row.busy().is_some() { " polled" } else { "" };
        lines.push(format!("{path} {}{kind}", row.count()));
        add(lines, &format!("{path}/"), node.children());
    }
}
