//! A comparison as one HTML file without scripts: the answer, the flame graphs of both builds
//! coloured by change, and the table.

use devspan::__raw::Align;

use super::comparison::{Comparison, Profiler, Verdict};
use super::flame::{self, Frame};
use super::sides::Sides;
use super::wording;
use crate::console::time;

const STYLE: &str = include_str!("../../assets/diff.css");
/// In `em`.
const FRAME_HEIGHT: f64 = 1.75;

/// How a frame shows its verdict.
struct Look {
    /// In the style sheet.
    class: &'static str,
    /// For those who cannot tell the colours apart.
    mark: &'static str,
    meaning: &'static str,
}

const REGRESSION: Look = Look { class: "regression", mark: "▲▲ ", meaning: "regression" };
const SLOWER: Look = Look { class: "slower", mark: "▲ ", meaning: "slower" };
const UNSURE: Look = Look { class: "unsure", mark: "? ", meaning: "too noisy to tell" };
const LEVEL: Look = Look { class: "level", mark: "", meaning: "within noise, or not compared" };
const FASTER: Look = Look { class: "faster", mark: "▼ ", meaning: "faster" };
const UNMATCHED: Look = Look { class: "unmatched", mark: "◆ ", meaning: "only in this build" };

/// `all` has the runs of each of the comparison's profilers, in the same order.
pub fn render(comparison: &Comparison<'_>, all: &[Sides<'_>]) -> String {
    let paragraph = |text: &String| format!("<p>{}</p>\n", escaped(text));
    let mut body = String::from("<h1>What changed</h1>\n");
    body.extend(
        wording::conclusion(comparison)
            .map(|(text, _)| format!("<p><strong>{}</strong></p>\n", escaped(&text))),
    );
    let key = [REGRESSION, SLOWER, UNSURE, LEVEL, FASTER, UNMATCHED]
        .map(|Look { class, mark, meaning }| format!("<li class=\"{class}\">{mark}{meaning}</li>"));
    body += &format!("<ul class=\"key\" aria-label=\"Legend\">{}</ul>\n", key.concat());
    body += "<p>A frame is as wide as its mean time on the clock that has the most. \
             Its colour is that of its label's most pressing row.</p>\n";
    for (profiler, sides) in comparison.profilers.iter().zip(all) {
        body += &format!("<h2>{}</h2>\n", escaped(&wording::title(profiler)));
        let [base, new] = flame::frames(sides, profiler);
        body += &(graph("New", &new) + &graph("Base", &base) + &table(profiler));
        body.extend(wording::remarks(profiler).iter().map(paragraph));
    }
    body.extend(wording::legend(comparison).iter().map(paragraph));
    format!(
        "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n\
         <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n\
         <meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'\">\n\
         <title>devspan diff</title>\n<style>\n{STYLE}</style>\n{body}</html>\n"
    )
}

fn graph(build: &str, frames: &[Frame<'_>]) -> String {
    let Some(depth) = frames.iter().map(|frame| frame.depth).max() else { return String::new() };
    let height = FRAME_HEIGHT * (depth + 1) as f64;
    let frames: String = frames.iter().map(frame).collect();
    format!("<h3>{build}</h3>\n<div class=\"flame\" style=\"height:{height}em\">\n{frames}</div>\n")
}

fn frame(frame: &Frame<'_>) -> String {
    let Look { class, mark, meaning } = match frame.row.map(|row| (row.verdict, row.blind_spot)) {
        None if frame.is_unmatched => UNMATCHED,
        Some((Verdict::Regression, _)) => REGRESSION,
        Some((Verdict::Slower, _)) => SLOWER,
        Some((Verdict::Inconclusive, _) | (_, Some(_))) => UNSURE,
        Some((Verdict::Faster, _)) => FASTER,
        _ => LEVEL,
    };
    let mut text = format!("{mark}{}", frame.title);
    let mut title = format!("{}: {}, {meaning}", frame.title, time(frame.nanos.round() as u64));
    if let Some((row, estimate)) = frame.row.and_then(|row| Some((row, row.estimate?))) {
        let change = wording::signed(estimate.change);
        text += &format!(" {change}");
        title += &format!(". {} {change} per {}", row.clock.name(), estimate.per.noun());
        title.extend(wording::interval(estimate).map(|interval| format!(" ({interval})")));
    }
    format!(
        "<div class=\"{class}\" style=\"left:{:.3}%;width:{:.3}%;top:{}em\" title=\"{}\">{}</div>\n",
        100.0 * frame.left,
        100.0 * frame.width,
        FRAME_HEIGHT * frame.depth as f64,
        escaped(&title),
        escaped(&text),
    )
}

fn table(profiler: &Profiler<'_>) -> String {
    let rows = wording::shown(profiler);
    let grid = wording::grid(&rows);
    let line = |tag: &str, at: usize| {
        let cells = grid.columns().iter().map(|column| {
            let class = if column.align == Align::Right { " class=\"number\"" } else { "" };
            format!("<{tag}{class}>{}</{tag}>", escaped(&column.cells[at]))
        });
        cells.collect::<String>()
    };
    let mut lines = format!("<tr>{}</tr>\n", line("th", 0));
    for (at, row) in rows.iter().enumerate() {
        let class = if row.verdict == Verdict::Regression { " class=\"regression\"" } else { "" };
        lines += &format!("<tr{class}>{}</tr>\n", line("td", at + 1));
    }
    format!("<div class=\"rows\" tabindex=\"0\"><table>\n{lines}</table></div>\n")
}

fn escaped(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}
