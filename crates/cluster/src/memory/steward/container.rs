//! One container: its runs, its readings, and the advice that follows from them.

use foresail_api::memory_pod::{Entry, MemoryContainer, MemoryPod, Trail};
use foresail_api::memory_policy::Rules;
use foresail_memory::guard::{Holding, Size};
use foresail_memory::{Advice, MIB, Outcome, Reason, Reclaim, Settings, Sizer};

use super::Meter;

/// In reaction times. A reading that is older is stale, and a run first seen later was not seen whole.
const STALE_AFTER: f64 = 3.0;

#[derive(Default)]
pub struct ContainerTrack {
    sizer: Option<Sizer>,
    /// The whole limit that it gets once it runs again.
    promised: Option<f64>,
}

/// What a container is judged by in one pass.
#[derive(Clone, Copy)]
pub struct Setting<'a> {
    pub pod: &'a MemoryPod,
    pub container: &'a MemoryContainer,
    pub rules: Option<&'a Rules>,
    pub now: f64,
}

impl ContainerTrack {
    /// Updates `entry`, and returns the container as the guard should see it.
    pub fn observe(&mut self, entry: &mut Entry, setting: Setting, meter: &mut impl Meter) -> Holding {
        let Setting { pod, container, rules, now } = setting;
        if entry.limit == 0 || !container.resized_by_us {
            entry.set_original(container.asked);
        }
        let (original, current) = (entry.original(), container.asked);
        let restored = |reason| Advice { limit: original.limit.max(current.limit), likely: 0.0, reason };
        let mut holding = Holding {
            original,
            current,
            memory: 0.0,
            usage: 0.0,
            advice: None,
            max: original.limit,
            protected: None,
            unsettled: true,
        };
        let Some(rules) = rules else {
            return Holding { advice: Some(restored(Reason::Released)), ..holding };
        };

        let (limit, cpu_limit, interval) = (original.limit, container.cpu_limit, meter.interval());
        let settings =
            &Settings { method: rules.method(), reclaim: rules.reclaim(), limit, cpu_limit, interval };
        let is_fresh = self.follow(entry, setting, settings, meter);
        let experience = &rules.experience(&rules.workload(pod, container));
        let sizer = self
            .sizer
            .as_ref()
            .filter(|sizer| now - sizer.latest().seconds <= STALE_AFTER * settings.reaction());
        (holding.max, holding.protected) =
            (rules.max(limit), rules.protection(pod, container).map(|kind| kind.cause()));
        entry.would_free = [Reclaim::Peak, Reclaim::Live].map(|reclaim| {
            sizer.filter(|_| holding.protected.is_none()).map_or(0.0, |sizer| {
                original.request
                    - sizer.advise(experience, settings, reclaim).limit.max(sizer.latest().usage())
            }) as u64
        });
        let blind = restored(Reason::NoData);
        let advice = match sizer {
            Some(sizer) => {
                (holding.memory, holding.usage, holding.unsettled) =
                    (sizer.latest().memory, sizer.latest().usage(), !is_fresh);
                sizer.advise(experience, settings, settings.reclaim)
            }
            None => Advice::after_kill(experience, limit)
                .filter(|advice| advice.limit >= blind.limit)
                .unwrap_or(blind),
        };
        if rules.applies_to(pod) {
            return Holding { advice: Some(advice), ..holding };
        }
        let reason = Reason::Observing { wanted: advice.limit.min(holding.max.max(limit)) };
        Holding { advice: Some(restored(reason)), unsettled: true, ..holding }
    }

    /// Kubelet 1.34 does not raise the pod's own cgroup for a container that is down, so the next run is killed at
    /// the old limit. Any growth while it runs mends that, so the last MiB is kept for then.
    pub fn staged(&mut self, container: &MemoryContainer, original: Size, size: Size) -> Size {
        let killed = container.ended.as_ref().is_some_and(|end| end.out_of_memory);
        if container.running.is_none() && killed && size.limit > original.limit + MIB {
            let whole = *self.promised.insert(self.promised.unwrap_or(0.0).max(size.limit));
            return original.at(whole - MIB);
        }
        self.promised.take_if(|whole| container.asked.limit >= *whole);
        self.promised.filter(|&whole| whole > size.limit).map_or(size, |whole| original.at(whole))
    }

    /// Keeps the trails in step with the container's runs. Returns whether there was a reading.
    fn follow(
        &mut self,
        entry: &mut Entry,
        Setting { pod, container, .. }: Setting,
        settings: &Settings,
        meter: &mut impl Meter,
    ) -> bool {
        let running = container.running.as_ref();
        if let Some(trail) = entry.running.take_if(|trail| running.is_none_or(|(id, _)| *id != trail.id)) {
            // Without a sizer, its end was not seen.
            entry.ended = Some(Trail { whole: self.sizer.take().is_some() && trail.whole, ..trail });
        }
        let Some(((id, started), sample)) =
            running.and_then(|running| Some((running, meter.container(pod, &running.0)?)))
        else {
            return false;
        };
        let whole = sample.seconds - *started as f64 <= STALE_AFTER * settings.reaction();
        let trail = entry.running.get_or_insert_with(|| Trail { id: id.clone(), peak: 0, leap: 0, whole });
        let sizer = self.sizer.get_or_insert_with(|| Sizer::resumed(trail.peak as f64, trail.leap as f64));
        sizer.observe(sample, settings);
        if let Outcome::Finished { peak, leap } = sizer.outcome() {
            (trail.peak, trail.leap) = (peak as u64, leap as u64);
        }
        true
    }
}
