//! Whether one tie holds, kept up as pods come and go.

use std::collections::BTreeMap;

use crate::problem::{Role, Tie, TieKind};

#[derive(Clone, Copy, Default)]
struct Counts {
    holders: u32,
    /// Those that stay are among them, unless they are to be kept apart: that is a bar on the node.
    members: u32,
    both: u32,
}

pub struct Tally {
    kind: TieKind,
    domains: Vec<Counts>,
    /// The domains at fault, and those with a holder.
    faults: u32,
    pub held: u32,
    /// For [`TieKind::Even`]: how many domains have each number of members, of all and of those with a holder.
    levels: [BTreeMap<u32, u32>; 2],
}

impl Tally {
    pub fn new(tie: &Tie) -> Self {
        let apart = matches!(tie.kind, TieKind::Apart { .. });
        let counts =
            |&members: &u32| Counts { members: if apart { 0 } else { members }, ..Counts::default() };
        let domains = tie.members.iter().map(counts).collect();
        let mut tally = Self { kind: tie.kind, domains, faults: 0, held: 0, levels: Default::default() };
        (0..tie.members.len()).for_each(|domain| tally.note(domain, 1));
        tally
    }

    pub fn count(&mut self, role: &Role, domain: usize, change: i32) {
        self.note(domain, -1);
        let Counts { holders, members, both } = &mut self.domains[domain];
        for (count, counts) in
            [(holders, role.holder), (members, role.member), (both, role.holder && role.member)]
        {
            *count = count.wrapping_add_signed(change * i32::from(counts));
        }
        self.note(domain, 1);
    }

    fn note(&mut self, domain: usize, change: i32) {
        let Counts { holders, members, both } = self.domains[domain];
        let at_fault = match self.kind {
            TieKind::Apart { .. } => holders > 0 && members > 0 && holders + members - both > 1,
            TieKind::Beside | TieKind::Together => holders > 0 && members == 0,
            TieKind::Even { .. } => {
                for levels in &mut self.levels[..1 + usize::from(holders > 0)] {
                    let domains = levels.entry(members).or_default();
                    *domains = domains.wrapping_add_signed(change);
                    if *domains == 0 {
                        levels.remove(&members);
                    }
                }
                false
            }
        };
        self.faults = self.faults.wrapping_add_signed(change * i32::from(at_fault));
        self.held = self.held.wrapping_add_signed(change * i32::from(holders > 0));
    }

    pub fn holds(&self) -> bool {
        match self.kind {
            TieKind::Apart { .. } | TieKind::Beside => self.faults == 0,
            TieKind::Together => self.faults == 0 && self.held <= 1,
            TieKind::Even { max_skew, too_few } => {
                let emptiest = self.levels[0].keys().next().filter(|_| !too_few).unwrap_or(&0);
                self.levels[1].keys().next_back().is_none_or(|fullest| fullest - emptiest <= max_skew)
            }
        }
    }
}
