use foresail_e2e::placement::{offer, sleeper};
use foresail_e2e::{Namespace, applying};

#[test]
#[ignore = "needs a cluster"]
fn the_higher_priority_is_served_first_and_the_furthest_replicas_go_first() {
    let _shared = crate::share();
    let namespace = Namespace::new("joint");
    offer("joint", [3, 3, 3]);
    crate::await_rtts();
    namespace.apply(
        "{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: e2e-high}, value: 100}",
    );
    namespace.steered("low", 1, "1", &sleeper("joint"));
    namespace.steered("high", 1, "1", &format!("priorityClassName: e2e-high, {}", sleeper("joint")));
    let want = |name, replicas: u32| {
        let demand = applying(&format!("vector({})", 10 * replicas - 5));
        namespace.policy(name, name, &format!("jointPlacement: true, {demand}"));
    };
    want("high", 1);
    namespace.await_spread("high", 1);
    namespace.await_spread("low", 1);
    want("low", 12);
    namespace.await_reason("low", "NoRoom", "room for 8");
    assert_eq!(namespace.await_spread("low", 8), [3, 3, 2]);

    want("high", 6);
    namespace.await_spread("high", 6);
    namespace.await_reason("low", "NoRoom", "room for 3");
    namespace.await_spread("low", 3);

    want("high", 1);
    namespace.await_spread("high", 1);
    namespace.await_spread("low", 8);
    want("low", 4);
    assert_eq!(namespace.await_spread("low", 4), [2, 0, 2]);
}
