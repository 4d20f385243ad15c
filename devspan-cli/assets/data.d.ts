// What src/report/html.rs puts into the page. Times are in nanoseconds.

type Clock = "host" | "device";
type Sum = "total_ns" | "self_ns";
type ByClock<T> = Record<Clock, T | null>;

interface PageData {
  title: string;
  /** The one to show first. */
  clock: Clock;
  facts: [name: string, value: string][];
  warnings: string[];
  /** The name of each file's rank. Empty for a single file. */
  ranks: string[];
  /** What each verdict means. */
  advice: Record<string, string>;
  profilers: Profile[];
}

interface Profile {
  name: string | null;
  iterations: number;
  wall_ns: number;
  wall: Timeline | null;
  straggler: string | null;
  rows: Row[];
  tree: Frame[];
  events: LoggedEvent[];
}

interface Stats {
  total_ns: number;
  self_ns: number;
  mean_ns: number;
  min_ns: number;
  p50_ns: number;
  p99_ns: number;
  max_ns: number;
  is_estimate: boolean;
  self_is_estimate: boolean;
  is_partial: boolean;
}

interface Row extends ByClock<Stats> {
  name: string;
  count: number;
  verdict: string | null;
  notes: string | null;
  shares: ByClock<number>;
  ranks: ByClock<Spread> | null;
  timelines: ByClock<Timeline>;
  histograms: ByClock<Histogram>;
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

interface Frame extends ByClock<Stats> {
  name: string;
  count: number;
  children: Frame[];
}

interface LoggedEvent {
  name: string;
  count: number;
  durations: Stats | null;
  /** A value that is not finite is text. */
  scalars: Record<"last" | "mean" | "min" | "max", number | string> | null;
}

interface Column<T> {
  title: string;
  /** What it is sorted by. Text goes to the left, and a column without values is left out. */
  value: (item: T) => number | string | null | undefined;
  show?: (item: T) => string | Node;
}
