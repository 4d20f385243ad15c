//! What the library writes reads back the same.

use std::time::Duration;

use devspan::__raw::run_file::{END, write_header, write_iteration};
use devspan::__raw::{
    self as raw, Histogram, Measures, Name, Part, Path, RawEvent, RawLag, RawScalars, RawStats,
};
use fastrand::Rng;

use super::*;

#[test]
fn random_files_round_trip() {
    for seed in 0..300 {
        let mut any = Any(Rng::with_seed(seed));
        let (header, iterations) = any.file();
        let mut read_back = Vec::new();
        let source = read("f", written(&header, &iterations).as_bytes(), |iteration| {
            read_back.push(iteration);
            Ok(())
        });
        let source = source.unwrap_or_else(|error| panic!("seed {seed}: {error:#}"));
        assert_eq!((source.header, source.warnings), (header, vec![]), "seed {seed}");
        assert_eq!(read_back, iterations, "seed {seed}");
    }
}

#[test]
fn a_file_cut_anywhere_gives_its_whole_lines() {
    let mut any = Any(Rng::with_seed(7));
    let (header, iterations) =
        std::iter::repeat_with(|| any.file()).find(|it| it.1.len() > 2).unwrap();
    let file = written(&header, &iterations).into_bytes();
    let line_ends: Vec<usize> = (0..file.len()).filter(|&at| file[at] == b'\n').collect();

    let near_ends = line_ends.iter().flat_map(|&end| [end - 1, end, end + 1]);
    let anywhere: Vec<usize> = (0..300).map(|_| any.0.usize(..file.len())).collect();
    for cut in near_ends.chain(anywhere).filter(|&cut| cut >= line_ends[0]) {
        let mut count = 0;
        let source = read("f", &file[..cut], |_| {
            count += 1;
            Ok(())
        });
        let is_between_lines = line_ends.iter().any(|&end| cut == end || cut == end + 1);
        assert_eq!(source.unwrap().warnings.is_empty(), is_between_lines, "cut at {cut}");
        assert_eq!(count + 1, line_ends.iter().filter(|&&end| end <= cut).count(), "cut at {cut}");
    }
}

#[test]
fn a_file_that_marks_its_end_has_a_warning_wherever_it_is_cut() {
    let (header, iterations) = Any(Rng::with_seed(7)).file();
    let mut file = written(&Header { marks_end: true, ..header }, &iterations);
    file.push_str(END);
    let warnings = |cut| read("f", &file.as_bytes()[..cut], |_| Ok(())).unwrap().warnings;
    assert_eq!(warnings(file.len()), [""; 0]);

    let line_ends = file.trim_end().match_indices('\n').map(|(end, _)| end);
    for cut in line_ends.flat_map(|end| [end, end + 1, end + 5]) {
        assert!(warnings(cut).iter().any(|it| it.contains("is incomplete")), "cut at {cut}");
    }
}

fn written(header: &Header, iterations: &[Iteration]) -> String {
    let mut file = String::new();
    write_header(&mut file, header);
    for Iteration { summary, standing } in iterations {
        write_iteration(&mut file, summary, *standing).unwrap();
    }
    file
}

struct Any(Rng);

impl Any {
    fn number(&mut self) -> u64 {
        match self.0.u8(..4) {
            0 => 0,
            1 => u64::MAX,
            _ => self.0.u64(..) >> self.0.u8(..64),
        }
    }

    fn amount(&mut self) -> u128 {
        u128::from(self.number()) * u128::from(self.number())
    }

    fn float(&mut self) -> f64 {
        match f64::from_bits(self.0.u64(..)) {
            // NaN would not equal itself.
            any if any.is_nan() || self.0.bool() => {
                self.0.choice([0.0, 3.0, 0.1, f64::INFINITY, f64::NEG_INFINITY]).unwrap()
            }
            any => any,
        }
    }

    fn text(&mut self) -> String {
        let awkward = ['"', '\\', '\n', '\r', '\0', '\u{7f}', '\u{feff}', '\u{2028}', '核', 'a'];
        let letter = |any: &mut Self| match any.0.bool() {
            true => any.0.char(..),
            false => any.0.choice(awkward).unwrap(),
        };
        self.several(letter).into_iter().collect()
    }

    fn maybe<T>(&mut self, make: impl FnOnce(&mut Self) -> T) -> Option<T> {
        self.0.bool().then(|| make(self))
    }

    fn several<T>(&mut self, mut make: impl FnMut(&mut Self) -> T) -> Vec<T> {
        (0..self.0.usize(..5)).map(|_| make(self)).collect()
    }

    fn file(&mut self) -> (Header, Vec<Iteration>) {
        let header = Header {
            command: self.several(Self::text),
            host: self.text(),
            pid: self.number(),
            rank: self.maybe(Self::number),
            world_size: Some(self.number()),
            job: Some(self.number().to_string()),
            file_number: Some(self.number()),
            start_unix_ms: self.number(),
            devices: self.several(Self::text),
            marks_end: false,
        };
        let mut iterations = self.several(Self::iteration);
        if let Some(last) = iterations.last_mut() {
            last.standing.is_unfinished = self.0.bool();
        }
        (header, iterations)
    }

    fn iteration(&mut self) -> Iteration {
        let mut summary = RawSummary {
            profiler: self.maybe(|any| any.text().into()),
            iteration: self.number(),
            totals_of: self.maybe(Self::number),
            wall: Duration::from_nanos(self.number()),
            stream_time: Duration::from_nanos(self.number()),
            threads: self.0.u32(..9),
            activity: self.maybe(Self::activity),
            is_window: self.0.bool(),
            open: self.several(|any| {
                let name = Name { label: any.text().into(), key: any.maybe(|it| it.text().into()) };
                let (tag, age, unlisted) =
                    (any.maybe(|it| it.text().into()), any.number(), any.number());
                devspan::OpenCall(raw::RawOpenCall { name, tag, age, unlisted })
            }),
            ..RawSummary::default()
        };
        raw::keep_oldest(&mut summary.open, usize::MAX);
        for at in 0..self.0.usize(..5) {
            let name = Name { label: self.text().into(), key: self.maybe(|any| any.text().into()) };
            let parent = self.0.usize(..=at).checked_sub(1);
            summary.paths.push(Path {
                parent,
                name,
                is_interval: self.0.bool(),
                stride: self.0.u32(1..100),
            });
            summary.parts.extend(self.several(|any| Part {
                path: any.0.usize(..=at),
                stream: any.maybe(|any| any.text().into()),
                measures: any.measures(),
            }));
        }
        summary.events.0.extend(self.several(|any| (any.text().into(), any.event())));
        let (profiler_id, is_warmup) = (self.number(), self.0.bool());
        Iteration { summary, standing: Standing { profiler_id, is_warmup, is_unfinished: false } }
    }

    fn measures(&mut self) -> Measures {
        let details = raw::Details {
            activity: self.maybe(Self::activity),
            device: self.maybe(Self::stats),
            busy: self.maybe(Self::stats),
            cancelled: self.number(),
            asked: self.number(),
            lost: [0, self.number(), self.number(), self.number(), self.number()],
            synchronised: self.number(),
            lag: RawLag {
                calls: self.number(),
                at_start: self.amount(),
                at_end: self.amount(),
                votes: [(); 3].map(|()| self.number()),
                voted_time: [(); 3].map(|()| self.amount()),
            },
            work: [(); 3].map(|()| self.amount()),
            device_work: [(); 3].map(|()| self.amount()),
            cpu: raw::CpuTime { calls: self.number().max(1), time: self.amount(), passed_over: 0 },
            jobs: raw::Jobs(self.several(Self::amount).into_iter().enumerate().collect()),
            weight: raw::Weight { passed_over: 0, recursive: self.number() },
            earlier: raw::Earlier {
                time: self.amount(),
                calls: self.number(),
                in_warmup: self.amount(),
            },
        };
        let (calls, host, overhead) = (self.number(), self.maybe(Self::stats), self.number());
        let mut slowest = raw::Slowest::NONE;
        for tag in self.several(|any| any.maybe(|any| any.text().into())) {
            slowest.add(raw::RawCall { length: self.number(), ended_unix_ms: self.number(), tag });
        }
        Measures { calls, host, overhead, slowest, details: details.into() }
    }

    fn activity(&mut self) -> Box<devspan::Activity> {
        let mut sums = raw::ActivitySums::default();
        for (_, sum) in sums.fields() {
            *sum = self.number();
        }
        for part in [&mut sums.in_other_paths, &mut sums.in_other_iterations, &mut sums.in_either] {
            *part = sums.active.min(*part);
        }
        sums.communication_overlapped = sums.communication.min(sums.communication_overlapped);
        let waits = self.several(|any| (any.text().into(), any.number()));
        let kernels = self.several(|any| (any.text().into(), any.stats()));
        Box::new(devspan::Activity(raw::RawActivity {
            sums,
            devices: self.number(),
            peak: self.number(),
            waits: waits.into_iter().collect(),
            own_kernels: kernels.into_iter().collect(),
        }))
    }

    fn stats(&mut self) -> devspan::Stats {
        let mut lengths = self.several(Self::number);
        lengths.push(self.number());
        lengths.sort_unstable();
        let mut histogram = Histogram::default();
        for &length in &lengths {
            histogram.add(length);
        }
        devspan::Stats(RawStats {
            count: lengths.len() as u64,
            sum: self.amount(),
            total: self.amount(),
            self_time: self.amount(),
            min: lengths[0],
            max: lengths[lengths.len() - 1],
            histogram,
            is_estimate: self.0.bool(),
            self_is_estimate: self.0.bool(),
        })
    }

    fn event(&mut self) -> devspan::Event {
        let scalars = self.maybe(|any| {
            let [sum, min, max, last] = [(); 4].map(|()| any.float());
            devspan::Scalars(RawScalars { count: any.number().max(1), sum, min, max, last })
        });
        devspan::Event(RawEvent {
            count: self.number(),
            durations: self.maybe(Self::stats),
            scalars,
        })
    }
}
