//! The commands here copy prepared files, so every time is exact.

use std::fs;

use fastrand::Rng;

use super::*;

/// Notes which build it is, and hands over the file that is due at its place in the order.
const REPLAY: &str = r#"
test "$DEVSPAN_CPU" = 1 || exit 9
place=0
test -f order && read -r order <order && place=${#order}
echo "$order$1" >order
cp "$1/$place.jsonl" "$DEVSPAN_OUT"
"#;

fn run_of(nanos: u64) -> String {
    file(None, (0..2).map(|at| Line::new(at).span("work", host(nanos))))
}

/// `millis` gets the place of a run in the order, and whether it is of the new build.
fn machine(mut millis: impl FnMut(usize, bool) -> f64) -> Folder {
    let folder = Folder::with("replay", REPLAY);
    for place in 0..120 {
        for (side, is_new) in [("A", false), ("B", true)] {
            let run = run_of((1e6 * millis(place, is_new)) as u64);
            folder.write(&format!("{side}/{place}.jsonl"), run);
        }
    }
    folder
}

fn compare(folder: &Folder, options: &str, base: &str, new: &str) -> Output {
    let output = folder.command(&format!("compare {options}")).args([base, new]).output().unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
    Output { code: output.status.code().unwrap(), stdout, stderr }
}

/// With the order in which the builds ran.
fn replay(folder: &Folder, options: &str) -> (Output, String) {
    let output = compare(folder, options, "set A; . ./replay", "set B; . ./replay");
    let order = fs::read_to_string(folder.path("order")).unwrap();
    fs::remove_file(folder.path("order")).unwrap();
    (output, order.trim().into())
}

#[test]
fn the_order_is_balanced_and_a_clear_answer_ends_it() {
    let slower = machine(|_, is_new| if is_new { 1.2 } else { 1.0 });
    let (output, order) = replay(&slower, "--fail-over 5%");
    assert_eq!((failing(&output), order), (vec!["work host".into()], "ABBA".repeat(5)));
    assert_eq!(replay(&slower, "--runs 3").1, "ABBAAB");
    assert_eq!(replay(&slower, "--runs 1 --fail-over 5%").0.code, 1);

    let (output, order) = replay(&machine(|_, _| 1.0), "--fail-over 5% --format markdown");
    assert!(output.stdout.starts_with("**No regression") && order.len() == 20, "{output:#?}");
}

#[test]
fn pairs_see_through_slow_spells() {
    // Each lasts for seven runs, so some begin and end inside a pair.
    let pace = |place: usize| [1.0, 1.6, 1.1, 2.0][place / 7 % 4];
    let with = |factor| machine(|place, is_new| pace(place) * if is_new { factor } else { 1.0 });
    assert_eq!(failing(&replay(&with(1.1), "--fail-over 5%").0), ["work host"]);
    assert!(replay(&with(1.0), "--fail-over 5%").0.stdout.contains("No regression"));
}

#[test]
fn noise_runs_to_the_limit_and_seldom_raises_an_alarm() {
    let mut random = Rng::with_seed(1);
    let (mut alarms, mut blind) = (0, 0);
    for _ in 0..20 {
        let (output, order) =
            replay(&machine(|_, _| 1.0 + random.f64()), "--fail-over 1% --runs 20");
        alarms += output.code;
        blind += usize::from(output.stdout.contains("Too noisy") && order.len() == 40);
    }
    assert!(alarms <= 1 && blind >= 17, "{alarms} alarms and {blind} blind of 20");
}

#[test]
fn all_files_of_a_command_are_one_run() {
    let folder = Folder::with("notes.txt", "");
    for rank in 0..2 {
        let lines = (0..2).map(|at| Line::new(at).span("work", host((1 + 2 * rank) * MS)));
        folder.write(&format!("ranks/{rank}.jsonl"), file(Some(rank), lines));
        folder.write(&format!("children/{rank}.jsonl"), run_of((1 + 4 * rank) * MS));
    }
    let all_of = |name| format!("cp {name}/* \"$(dirname \"$DEVSPAN_OUT\")\"");
    let output = compare(&folder, "--runs 4 --fail-over 5%", &all_of("ranks"), &all_of("children"));
    assert!(output.stdout.contains("2.00ms  3.00ms"), "{output:#?}");
    assert!(output.code == 1 && output.stdout.contains("from 4 pairs"), "{output:#?}");
}

#[test]
fn a_command_that_fails_or_records_nothing_is_named() {
    let folder = Folder::with("run", run_of(MS));
    folder.write("empty", header(None));
    let good = "cp run \"$DEVSPAN_OUT\"";
    let error = |base, new| {
        let output = compare(&folder, "--runs 3", base, new);
        assert!(output.code == 2 && output.stdout.is_empty(), "{output:#?}");
        output.stderr
    };
    let failed = error(good, "seq 100 >&2; exit 3");
    let message = "error: the new command `seq 100 >&2; exit 3`: it failed with exit status: 3\n";
    assert!(
        failed.starts_with(message)
            && failed.ends_with("| 100\n")
            && failed.contains("| 81\n")
            && !failed.contains("| 80\n"),
        "{failed}"
    );
    assert!(
        error("kill -9 $$", good).contains("the base command `kill -9 $$`: it failed with signal")
    );
    assert!(error("./missing", good).contains("exit status: 127"));

    let silent = error("echo why >&2", good);
    assert!(
        silent.contains("| why\n") && silent.contains("`echo why >&2`: it recorded nothing"),
        "{silent}"
    );
    assert!(error(good, "cp empty \"$DEVSPAN_OUT\"").contains("recorded nothing: no span ended"));
    assert!(error(good, "echo x >\"$DEVSPAN_OUT\"").contains("not a devspan run file"));
    folder.assert_error("compare --runs 0 a b", "--runs");
    folder.assert_error("compare a b -o nowhere/x.md", "its folder does not exist");
}

#[test]
fn a_signal_ends_it_and_leaves_no_temporary_folder() {
    use std::os::unix::process::ExitStatusExt;

    // The command dies of the signal too, as under Ctrl-C, or lives on until its folder is gone.
    let lingering = "kill -TERM $PPID; n=0; \
        while test -e \"$DEVSPAN_OUT\" -a $n -lt 200; do sleep 0.05; n=$((n + 1)); done";
    for (signal, ending) in [(2, "kill -INT $PPID $$"), (15, lingering)] {
        let folder = Folder::with("run", run_of(MS));
        fs::create_dir(folder.path("tmp")).unwrap();
        let build = format!("cp run \"$DEVSPAN_OUT\"; echo >>runs; {ending}");
        let mut command = folder.command("compare");
        let output = command.args([&build, &build]).env("TMPDIR", folder.path("tmp")).output();
        let output = output.unwrap();
        assert!(output.status.signal() == Some(signal) && output.stderr.is_empty(), "{output:?}");
        assert_eq!(fs::read_dir(folder.path("tmp")).unwrap().count(), 0);
        assert_eq!(fs::read_to_string(folder.path("runs")).unwrap(), "\n");
    }
}
