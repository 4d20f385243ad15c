//! Nests devspan's ranges and the application's own in one another.

fn main() {
    let domain = nvtx::Domain::new(c"app");
    for _ in 0..3 {
        devspan::span!("devspan_outer");
        let _own = nvtx::LocalRange::new(c"own");
        let _own_in_domain = domain.local_range(c"own_in_domain");
        devspan::span!("devspan_inner");
    }
}
