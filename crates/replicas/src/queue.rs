//! Response times, from an M/M/c queue in which each replica is one server.

/// An overload has no steady state. Requests are taken to time out after this many service times.
const LONGEST: f64 = 10.0;

/// The mean response time in service times, with `load` in replicas' worth.
pub fn response(load: f64, replicas: u32) -> f64 {
    let spare = f64::from(replicas) - load;
    if load <= 0.0 {
        return 1.0;
    } else if spare <= 0.0 {
        return LONGEST;
    }
    // One over Erlang's B. Its terms soon vanish or leave no chance of waiting, so a large fleet is cheap.
    let (mut inverse, mut term) = (1.0, 1.0);
    for servers in (1..=replicas).rev() {
        term *= f64::from(servers) / load;
        inverse += term;
        if term < 1e-12 * inverse || inverse > 1e12 {
            break;
        }
    }
    let waiting = f64::from(replicas) / (spare * inverse + load);
    (1.0 + waiting / spare).min(LONGEST)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn agrees_with_the_closed_forms_for_one_and_two_servers() {
        for busy in [0.1, 0.5, 0.85] {
            assert!((response(busy, 1) - 1.0 / (1.0 - busy)).abs() < 1e-9);
            assert!((response(2.0 * busy, 2) - 1.0 / (1.0 - busy * busy)).abs() < 1e-9);
        }
        // Erlang's C is 0.2169 for 90 erlangs on 100 servers.
        assert!((response(90.0, 100) - 1.021_69).abs() < 1e-5);
        assert_eq!([response(0.0, 0), response(0.1, 0), response(3.0, 3)], [1.0, LONGEST, LONGEST]);
    }
}
