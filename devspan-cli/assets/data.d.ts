// What src/report/html.rs puts into the page. Times are in nanoseconds.

type Clock = "host" | "device" | "active";
type Unit = "iteration" | "window";
type Sum = "total_ns" | "self_ns";
/** What one and several of the files are: ranks, processes or runs. */
type Peers = [one: string, many: string];
type ByClock<T> = Record<Clock, T | null>;

interface PageData {
  title: string;
  /** The one to show first. */
  clock: Clock;
  facts: [name: string, value: string][];
  warnings: string[];
  /** The name of each file's rank. Empty for a single file. */
  ranks: string[];
  peers: Peers;
  /** What each verdict means. */
  advice: Record<string, string>;
  profilers: Profile[];
}

interface Profile {
  name: string | null;
  iterations: number;
  windows: number;
  /** What the timelines are of. */
  unit: Unit;
  /** The totals also have lines of the other unit. */
  is_mixed: boolean;
  wall_ns: number;
  wall: Timeline | null;
  /** The active time of whole iterations. */
  active: Timeline | null;
  activity: WholeActivity | null;
  activity_per_rank: RankActivity[];
  findings: Finding[];
  kernels: Kernel[];
  straggler: string | null;
  rows: Row[];
  /** Oldest first. */
  open: OpenCall[];
  tree: Frame[];
  printed: Printed;
  events: LoggedEvent[];
}

/** The terminal's table. A column's first cell is its title. */
interface Printed {
  columns: { is_words: boolean; cells: string[] }[];
  notes: string[];
}

interface Work {
  per_second: number | null;
  share_of_peak: number | null;
}

interface Sums {
  total_ns: number;
  self_ns: number;
  is_estimate?: boolean;
  self_is_estimate?: boolean;
  is_partial: boolean;
}

interface Stats extends Sums {
  count: number;
  mean_ns: number;
  min_ns: number;
  p50_ns: number;
  p99_ns: number;
  max_ns: number;
}

/** Active time has no figures of single calls. */
interface Times {
  host: Stats | null;
  device: Stats | null;
  active: Sums | null;
}

interface Activity {
  active_ns: number;
  idle_share: number | null;
  launches: number;
  waited_ns: number;
  lost: number;
  is_partial: boolean;
}

interface WholeActivity extends Activity {
  devices: number;
  watched_ns: number;
  active_share: number;
}

interface RankActivity extends WholeActivity {
  name: string;
}

interface Finding {
  place: string;
  title: string;
  evidence: string;
  advice: string;
  at_stake_ns: number;
  share: number;
  /** The rank that its figures are of, among the `ranks` that have such a finding. */
  rank: string | null;
  ranks: number;
}

interface Kernel {
  short_name: string;
  full_name: string;
  place: string;
  time: Stats;
}

interface Row extends Times {
  name: string;
  count: number;
  /** It adds up the keys of a label. */
  is_sum: boolean;
  cpu: Omit<Sums, "self_ns"> | null;
  balance: { threads: number; evenness: number } | null;
  /** Of its self time on the host. */
  waiting_ns: number | null;
  /** The part that no timeline has. */
  unfinished: { count: number; total_ns: ByClock<number> } | null;
  busy: Stats | null;
  bytes: Work | null;
  flops: Work | null;
  items: Work | null;
  lag: { at_start_ns: number; at_end_ns: number } | null;
  activity: Activity | null;
  verdict: string | null;
  notes: string | null;
  /** Longest first. */
  slowest: Call[];
  shares: ByClock<number>;
  ranks: Record<Clock | "waited", Spread | null> | null;
  is_plotted: ByClock<boolean>;
  timelines: ByClock<Timeline>;
  histograms: ByClock<Histogram>;
}

interface Call {
  length_ns: number;
  ended_utc: string;
  tag: string | null;
}

interface OpenCall {
  name: string;
  tag: string | null;
  age_ns: number;
  /** How many younger calls of its label are not listed. */
  unlisted: number;
  rank: string | null;
}

type Histogram = [middle: number, calls: number][];

interface Timeline {
  /** How many iterations each point is the mean of. */
  stride: number;
  points: [iteration: number, nanos: number | null][];
  outliers: { iteration: number; file: number; nanos: number }[];
}

interface Spread {
  ranks: number;
  min_ns: number;
  median_ns: number;
  max_ns: number;
  slowest: string;
}

interface Frame extends Times {
  name: string;
  count: number;
  is_kernel: boolean;
  /** The page made it, to hold other frames. */
  is_group?: boolean;
  waiting_ns: number | null;
  children: Frame[];
}

interface LoggedEvent {
  name: string;
  count: number;
  durations: Stats | null;
  /** A value that is not finite is text. */
  scalars: Record<"last" | "mean" | "min" | "max", number | string> | null;
}

/** A place in a plot that can be read. */
interface Stop {
  x: number;
  /** For an outlier, the height of its ring. */
  ring?: number;
  lines: () => string[];
}

interface Column<T> {
  /** What it is known by, if its title can change. */
  id?: string;
  title: string;
  /** What it is sorted by. Text goes to the left, and a column without values is left out. */
  value: (item: T) => number | string | null | undefined;
  show?: (item: T) => string | Node;
}
