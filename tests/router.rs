//! The router example, run as a user runs it.
//!
//! Its source is compiled into this test, because `target/debug/examples/router` may be missing
//! or left over from a build in the other mode.

#[expect(dead_code, reason = "the tests call `run` in place of `main`")]
#[path = "../examples/router.rs"]
mod router;

use std::collections::BTreeMap;
use std::process::Command;

use rig::{Driver, Output};
use router::board::{Board, Net};
use router::geometry::Site;
use router::route::Route;

/// Small enough to interpret the kernel's PTX, and crowded enough for several iterations.
const SMALL: &str = "--size 24 --nets 22";

const PHASES: [&str; 10] = [
    "backtrace",
    "bitmap_setup",
    "clear_path",
    "commit_path",
    "kernel",
    "owner_penalty",
    "pool_reset",
    "seed_prep",
    "tracking",
    "via_ownership",
];

#[test]
fn it_converges_and_reports_each_iteration_only_under_profile() {
    let Some(output) = run_with(Driver::None, "--size 40") else {
        return;
    };
    let iterations = iterations(&output);
    assert!(iterations > 3, "too easy a board: {output:#?}");
    if !devspan::ENABLED {
        return assert_eq!(output.stderr, "");
    }

    let lines = profile_lines(&output);
    assert_eq!(lines.len(), iterations, "{output:#?}");
    for (number, line) in lines.iter().enumerate() {
        assert!(line.ends_with(&format!(" #{number}")), "{line}");
        assert!(!line.contains("gpu"), "{line}");
        for phase in PHASES {
            assert!(line.contains(&format!(" {phase}=")), "{line}");
        }
    }

    let calls = table_calls(&output);
    assert!(calls.keys().eq(&PHASES), "{output:#?}");
    assert_eq!(calls["tracking"], iterations);
    assert_eq!(calls["via_ownership"], 2 * calls["kernel"]);
    assert!(output.stderr.contains("└─ pool_reset"), "{output:#?}");
}

#[test]
fn it_converges_on_other_boards() {
    rig::child().driver(Driver::None).run(|| {
        for seed in 2..10 {
            run(&format!("--size 32 --seed {seed}")).unwrap();
        }
    });
}

#[test]
fn the_gpu_finds_the_same_routes_as_the_cpu() {
    // Only on the second board does a thread have several sites. The interpreter needs it sparse.
    let wide = if rig::on_hardware() { "--size 96" } else { "--size 48 --nets 2" };
    for board in [SMALL, wide] {
        let cpu = run_with(Driver::Virtual, &format!("{board} --cpu"));
        let gpu = run_with(Driver::Virtual, board);
        let Some((cpu, gpu)) = cpu.zip(gpu) else {
            return;
        };
        assert_eq!(after(&cpu, "back end: "), "CPU (--cpu)");
        assert!(after(&gpu, "back end: ").starts_with("GPU"), "{gpu:#?}");
        assert_eq!(after(&gpu, "shared cells"), after(&cpu, "shared cells"));
        assert_eq!(after(&gpu, "verified: "), after(&cpu, "verified: "));
        if !devspan::ENABLED {
            assert_eq!(gpu.stderr, "");
            continue;
        }

        let lines = profile_lines(&gpu);
        assert_eq!(lines.len(), iterations(&gpu), "{gpu:#?}");
        for line in lines {
            let mut timed: Vec<_> = line.split(' ').filter(|item| item.contains("gpu")).collect();
            timed.sort();
            let labels: Vec<_> = timed.iter().map(|item| item.split('=').next()).collect();
            assert_eq!(labels, [Some("backtrace"), Some("kernel")], "{line}");
            for item in timed {
                let (_, time) = item.split_once("(gpu=").expect(line);
                assert!(time.starts_with(|c: char| c.is_ascii_digit()), "{line}");
            }
        }
    }
}

#[test]
fn it_falls_back_to_the_cpu_without_a_working_driver() {
    for (driver, reason) in [
        (Driver::None, "no CUDA driver is installed"),
        (Driver::Stub, "CUDA_ERROR_STUB_LIBRARY"),
        (Driver::Without("cuLaunchKernel"), "the CUDA driver has no cuLaunchKernel"),
    ] {
        if let Some(output) = run_with(driver, SMALL) {
            assert_eq!(after(&output, "back end: "), format!("CPU ({reason})"));
        }
    }
}

#[test]
fn bad_arguments_are_explained() {
    for (args, message) in [
        ("--size 3", "--size needs a whole number from 16 to 2048, not `3`"),
        ("--nets many", "--nets needs a whole number from 1 to 1000000, not `many`"),
        ("--seed", "--seed needs a whole number"),
        ("--fast", "unknown argument `--fast`\n\nusage: "),
        ("--size 16 --nets 99", "a board of --size 16 has no room for 99 nets"),
    ] {
        let error = run(args).unwrap_err().to_string();
        assert!(error.starts_with(message), "{args}: {error}");
    }
}

#[test]
fn verification_finds_each_kind_of_fault() {
    // Straight along x and then along y, whatever is in the way.
    fn reckless(&Net { source, target }: &Net) -> Route {
        let toward = |from: usize, to: usize| if from < to { from + 1 } else { from - 1 };
        let sites = std::iter::successors(Some(source), |&Site { x, y }| {
            if x != target.x {
                Some(Site { x: toward(x, target.x), y })
            } else {
                (y != target.y).then(|| Site { x, y: toward(y, target.y) })
            }
        });
        Route { cells: sites.map(|site| site.on(0)).collect() }
    }
    let verdicts = |damage: fn(&mut Route)| -> Vec<_> {
        let verdict = |seed| {
            let board = Board::generate(16, 2, seed).unwrap();
            let mut routes: Vec<_> = board.nets().iter().map(reckless).collect();
            damage(&mut routes[0]);
            router::verify::check(&board, &routes).err().unwrap_or("sound".into())
        };
        (0..50).map(verdict).collect()
    };

    let undamaged = verdicts(|_| {});
    for kind in ["sound", "share", "hits an obstacle"] {
        assert!(undamaged.iter().any(|v| v.contains(kind)), "{kind}");
    }
    let all = |damage, kind| verdicts(damage).iter().all(|v| v.contains(kind));
    assert!(all(|route| _ = route.cells.pop(), "does not reach"));
    assert!(all(|route| _ = route.cells.remove(1), "jumps"));
    assert!(all(|route| route.cells[1].layer = 1, "jumps"));
}

#[test]
fn ptxas_accepts_the_kernel() {
    let Some(ptxas) = rig::find_tool("ptxas", "PTXAS") else {
        return;
    };
    let folder = tempfile::tempdir().unwrap();
    let ptx = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/router/wavefront.ptx");
    let args = ["-arch=sm_90", "--warning-as-error", ptx];
    succeed(Command::new(ptxas).args(args).current_dir(&folder));
}

#[test]
#[cfg(feature = "profile")]
fn nsight_systems_counts_the_same_ranges_as_the_table() {
    // nsys needs a program to start, so it gets this very test, with a variable set.
    const UNDER_NSYS: &str = "ROUTER_UNDER_NSYS";
    if std::env::var_os(UNDER_NSYS).is_some() {
        return run("--size 32 --cpu").unwrap();
    }
    let Some(nsys) = rig::find_tool("nsys", "NSYS") else {
        return;
    };
    let folder = tempfile::tempdir().unwrap();
    let nsys = |args: &str| {
        let mut command = Command::new(&nsys);
        command.args(args.split(' ')).current_dir(&folder);
        command
    };
    let profiled = succeed(
        nsys("profile -t nvtx -s none --cpuctxsw=none -o router")
            .arg(std::env::current_exe().unwrap())
            .args([std::thread::current().name().unwrap(), "--exact", "--nocapture"])
            .env(UNDER_NSYS, "1"),
    );
    let report = succeed(&mut nsys("stats -q -r nvtx_sum -f csv router.nsys-rep"));

    let mut rows = (report.stdout.lines())
        .filter(|line| line.contains(','))
        .map(|line| line.split(',').collect::<Vec<_>>());
    let header = rows.next().expect("nsys saw no ranges");
    let column = |name| header.iter().position(|&title| title == name).unwrap();
    let (range, instances) = (column("Range"), column("Instances"));
    let ranges: BTreeMap<_, _> = rows
        // A range is written as `domain:label`.
        .map(|row| (row[range].rsplit(':').next().unwrap(), row[instances].parse().unwrap()))
        .collect();
    assert!(ranges.keys().eq(&PHASES), "{report:#?}");
    assert_eq!(ranges, table_calls(&profiled));
}

fn run(args: &str) -> Result<(), Box<dyn std::error::Error>> {
    router::run(args.split(' ').map(String::from))
}

/// Runs the router in a process of its own, which must succeed.
fn run_with(driver: Driver, args: &str) -> Option<Output> {
    rig::child().driver(driver).run(|| run(args).unwrap())
}

fn succeed(command: &mut Command) -> Output {
    let output = Output::from(command.output().unwrap());
    output.assert_clean();
    output
}

/// The rest of the router's own line that begins with `start`.
fn after<'a>(output: &'a Output, start: &str) -> &'a str {
    let rest = output.stdout.lines().find_map(|line| line.strip_prefix(start));
    rest.unwrap_or_else(|| panic!("no line begins with {start:?}: {output:#?}"))
}

fn iterations(output: &Output) -> usize {
    let (number, _) = after(output, "converged after ").split_once(' ').unwrap();
    number.parse().unwrap()
}

fn profile_lines(output: &Output) -> Vec<&str> {
    let lines = output.stderr.lines();
    lines.filter(|line| line.starts_with("[PROFILE] ")).collect()
}

/// The table's calls for each label, summed over its places in the tree.
fn table_calls(output: &Output) -> BTreeMap<&str, usize> {
    let mut calls = BTreeMap::new();
    // nsys may pass its program's stderr on as stdout.
    let lines = output.stderr.lines().chain([""]).chain(output.stdout.lines());
    for line in lines.skip_while(|line| !line.starts_with("label ")).skip(1) {
        let mut words = line.trim_start_matches([' ', '│', '├', '└', '─']).split_whitespace();
        let (Some(label), Some(Ok(count))) = (words.next(), words.next().map(str::parse::<usize>))
        else {
            break;
        };
        *calls.entry(label).or_default() += count;
    }
    calls
}
