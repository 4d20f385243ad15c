//! `report --format markdown`

use crate::support::*;

#[test]
fn the_table_becomes_markdown() {
    let line = Line::new(0).span("step", host(2_000)).child("my_kernel", host(1_000));
    let folder = Folder::with("run.jsonl", file(None, [line]));
    let expected = "\
### Iteration 0: 10.0ms

| label | calls | host | share | self | mean | p99 | max |
| --- | --: | --: | --: | --: | --: | --: | --: |
| `step` | 1 | 2.00us | 0.0% | 2.00us | 2.00us | 2.00us | 2.00us |
| `└─ my_kernel` | 1 | 1.00us | 0.0% | 1.00us | 1.00us | 1.00us | 1.00us |
";
    assert_eq!(folder.stdout("report run.jsonl --format markdown"), expected);
    folder.stdout("report run.jsonl -o report.md");
    assert_eq!(std::fs::read_to_string(folder.path("report.md")).unwrap(), expected);
}

#[test]
fn users_text_is_neither_markup_nor_a_mention() {
    let mut line = Line::new(0).span("a|`<b>\n", host(2)).span("[x](y) @all", host(1));
    line.summary.profiler = Some("<img> *a* @all #1 :x:".into());
    let text = Folder::with("run.jsonl", file(None, [line])).stdout("report run.jsonl -f markdown");
    for escaped in [
        r"(\<img\> \*a\* @&#8288;all \#&#8288;1 :&#8288;x:&#8288;)",
        "| <code>a&#124;&#96;&#60;b&#62;&#92;n</code> |",
        "| `[x](y) @all` |",
    ] {
        assert!(text.contains(escaped), "no {escaped} in {text}");
    }
}
