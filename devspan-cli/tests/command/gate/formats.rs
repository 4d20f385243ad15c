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
Time per iteration
label        clock  of     base     new  change      95% interval  calls  verdict
kernel       gpu    p10  10.0ms  12.0ms  +20.0%  +20.0% to +20.0%      1  REGRESSION
kernel       host   p10  1.00us  1.00us   +0.0%    +0.0% to +0.0%      1  within noise
(iteration)  host   p10  20.0ms  20.0ms   +0.0%    +0.0% to +0.0%      -  within noise
New: fresh (900us host)
Vanished: old (900us host)

p10: the time that the fastest tenth of the iterations stay under. Noise moves it least.
The intervals come from the spread of 5 base and 5 new runs.
1 label regressed beyond both 5% and the noise: kernel.
";
    assert_eq!(folder.run(GATE), Output { code: 1, stdout: stdout.into(), stderr: String::new() });
    let profiler = &folder.json(GATE)["profilers"][0];
    assert_eq!(profiler["changes"][0]["verdict"], "regression");
    assert_eq!(profiler["changes"][0]["estimate"]["statistic"], "floor");
    assert_eq!(profiler["new_labels"][0]["time_ns"], 900_000);
    for passing in
        ["diff base new", "diff base new --fail-over 20%", "diff new base --fail-over 5%"]
    {
        folder.stdout(passing);
    }
}

#[test]
fn the_answer_names_each_label_once() {
    let answer = |folder: Folder| folder.run(GATE).stdout.lines().last().unwrap().to_owned();
    let on_two_clocks = builds(|at, is_new| {
        let time = if is_new { 2 * MS } else { MS };
        let line = Line::new(at).span("a", host(3 * time)).span("a", launch(Some(time)));
        lasting(line.span("b", host(time)).span("c", host(MS)), 10 * time)
    });
    assert_eq!(answer(on_two_clocks), "2 labels regressed beyond both 5% and the noise: a, b.");
    let outside = builds(|at, is_new| {
        lasting(Line::new(at).span("a", host(MS)), if is_new { 4 * MS } else { 2 * MS })
    });
    let expected = "The iteration regressed beyond both 5% and the noise, though no label did.";
    assert_eq!(answer(outside), expected);
}

#[test]
fn markdown_has_the_answer_first_and_folds_what_did_not_change() {
    let output = changed(HOSTILE).run(&format!("{GATE} --format markdown"));
    let (open, folded) = output.stdout.split_once("<details>").unwrap();
    let expected = r#"### Time per iteration

| label | clock | of | base | new | change | 95% interval | calls | verdict |
| --- | --- | --- | --: | --: | --: | --: | --: | --- |
| <code>&#60;img src&#61;x onerror&#61;&#34;a&#34;&#62;&#124;&#42;&#64;b</code> | `gpu` |"#;
    let (answer, rest) = open.split_once("\n\n").unwrap();
    assert!(answer.starts_with("**1 label regressed beyond both 5% and the noise: "), "{answer}");
    assert!(answer.contains(": \\<img") && !answer.contains("@b"), "{answer}");
    assert!(output.code == 1 && rest.starts_with(expected), "{open}");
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
