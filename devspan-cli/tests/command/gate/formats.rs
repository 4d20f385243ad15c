use std::fs;

use super::*;

const HOSTILE: &str = "<img src=x onerror=\"a\">|*@b";

fn changed(label: &'static str) -> Folder {
    builds(|at, is_new| {
        let (kernel, other) = if is_new { (12 * MS, "fresh") } else { (10 * MS, "old") };
        let line = Line::new(at).span(label, launch(Some(kernel))).child(other, host(900_000));
        lasting(line, 20 * MS)
    })
}

#[test]
fn the_table_has_calls_and_the_times_of_new_and_vanished_labels() {
    let folder = changed("kernel");
    let stdout = "\
Time per iteration. Mean wall: 20.0ms → 20.0ms
label        clock  of       base     new  change      95% interval  calls  verdict
kernel       gpu    floor  10.0ms  12.0ms  +20.0%  +20.0% to +20.0%      1  REGRESSION
kernel       host   floor  1.00us  1.00us   +0.0%    +0.0% to +0.0%      1  within noise
(iteration)  host   floor  20.0ms  20.0ms   +0.0%    +0.0% to +0.0%      -  within noise
New: fresh (900us host)
Vanished: old (900us host)

floor: the time of the fastest iterations, which other programs disturb least.
The intervals come from the spread of 5 base and 5 new runs.
1 regression beyond both 5% and the noise.
";
    assert_eq!(folder.run(GATE), Output { code: 1, stdout: stdout.into(), stderr: String::new() });
    let profiler = &folder.json(GATE)["profilers"][0];
    assert_eq!(profiler["changes"][0]["verdict"], "regression");
    assert_eq!(profiler["new_labels"][0]["time_ns"], 900_000);
    for passing in
        ["diff base new", "diff base new --fail-over 20%", "diff new base --fail-over 5%"]
    {
        folder.stdout(passing);
    }
}

#[test]
fn markdown_has_the_answer_first_and_folds_what_did_not_change() {
    let output = changed(HOSTILE).run(&format!("{GATE} --format markdown"));
    let (open, folded) = output.stdout.split_once("<details>").unwrap();
    let expected = r#"**1 regression beyond both 5% and the noise.**

### Time per iteration. Mean wall: 20.0ms → 20.0ms

| label | clock | of | base | new | change | 95% interval | calls | verdict |
| --- | --- | --- | --: | --: | --: | --: | --: | --- |
| <code>&#60;img src&#61;x onerror&#61;&#34;a&#34;&#62;&#124;&#42;&#64;b</code> | `gpu` |"#;
    assert!(output.code == 1 && open.starts_with(expected), "{open}");
    assert!(
        !open.contains("within noise") && folded.contains("| `(iteration)` | `host` |"),
        "{folded}"
    );
}

#[test]
fn the_page_marks_each_frame_and_loads_nothing() {
    let folder = changed(HOSTILE);
    let output = folder.run(&format!("{GATE} -o diff.html"));
    assert_eq!(output, folder.run(GATE));
    let page = fs::read_to_string(folder.path("diff.html")).unwrap();
    for part in [
        "class=\"regression\" style=\"left:0.000%;width:60.000%;top:1.75em\"",
        "class=\"regression\" style=\"left:0.000%;width:50.000%;top:1.75em\"",
        ">▲▲ &lt;img src=x onerror=&quot;a&quot;&gt;|*@b +20.0%</div>",
        "title=\"fresh: 900us, only in this build\">◆ fresh</div>",
        ">◆ old</div>",
        "▼ faster</li>",
    ] {
        assert!(page.contains(part), "no {part} in {page}");
    }
    assert!(!page.contains("<img") && !page.contains("<script") && !page.contains("//"), "{page}");
}

#[test]
fn a_bad_destination_is_an_error() {
    let folder = changed("kernel");
    folder.assert_error("diff base new -o base/0.jsonl", "would overwrite the run file");
    folder.assert_error("diff base new -o nowhere/diff.html", "its folder does not exist");
    folder.assert_error("diff base new -o base", "it is a folder");
}
