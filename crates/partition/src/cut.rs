//! Applies a policy's master rule, and gives each share what the edge rule needs to know of its endpoints.

use pregolya_graph::{Ascending, Buffer, Ordinal, Values};
use rayon::prelude::*;

use crate::survey::ShareView;
use crate::{Arrival, CutOptions, Endpoint, Error, Policy, Sight, Survey, Totals};

/// Where a policy puts every master and edge.
pub struct Cut {
    /// The policy.
    pub policy: Policy,
    pub(crate) totals: Totals,
    /// The partition of each vertex, at its home.
    pub(crate) masters: Vec<Buffer<u16>>,
    /// For each share.
    pub(crate) ends: Vec<Ends>,
}

/// What is known of the endpoints of one share's edges.
#[doc(hidden)]
pub struct Ends {
    pub(crate) ordinals: Ascending,
    pub(crate) masters: Buffer<u16>,
    /// Empty unless the edge rule sees them.
    degrees: Buffer<u64>,
}

impl Ends {
    #[inline(always)]
    pub(crate) fn get(&self, name: u32) -> Endpoint {
        let name = name as usize;
        Endpoint {
            vertex: Ordinal(self.ordinals.get(name)),
            master: self.masters[name].into(),
            degree: self.degrees.get(name).copied().unwrap_or(0),
        }
    }
}

/// Each home's degrees, and the sums of those before each. Both are empty unless the master rule sees degrees.
#[derive(Default)]
pub(crate) struct Degrees<'a> {
    pub own: &'a [Buffer<u64>],
    pub before: Vec<Buffer<u64>>,
}

impl Survey<'_> {
    /// What rules are told, before degrees and loads are known.
    pub(crate) fn totals(&self, options: &CutOptions) -> Totals {
        let (partitions, vertices, edges) = (options.count(), self.facts.vertices, self.facts.edges);
        Totals { partitions, vertices, edges, degrees: 0, threshold: options.hub_degree, capacity: 0.0 }
    }

    /// Cuts the graph by a policy.
    pub fn cut(&self, policy: Policy, options: &CutOptions) -> Result<Cut, Error> {
        self.cut_with(policy, options, None)
    }

    /// The cut that the graph has, if that has as many partitions as the options ask for and a built-in edge rule.
    pub fn kept_cut(&self, policy: &str, options: &CutOptions) -> Result<Option<Cut>, Error> {
        let like = policy.split_once('+').and_then(|(_, edge)| options.named(&format!("hash+{edge}")).ok());
        let masters =
            self.homes.hosted.iter().map(|home| (0..home.ids.len()).map(|at| home.masters.get(at) as u16).collect());
        let like = like.filter(|_| options.count() == self.exchange.partitions());
        like.map(|like| self.cut_with(Policy { name: policy.into(), ..like }, options, Some(masters.collect())))
            .transpose()
    }

    fn cut_with(&self, policy: Policy, options: &CutOptions, masters: Option<Vec<Buffer<u16>>>) -> Result<Cut, Error> {
        let (rule, mut totals) = (&*policy.master, self.totals(options));
        let mut degrees = Degrees::default();
        if rule.sight() > Sight::Id || policy.edge.sees_degrees() {
            degrees.own = self.degrees(policy.edge.counts_in_degrees())?;
            let sums = self.exchange.all_gather(degrees.own.iter().map(|degrees| degrees.iter().sum::<u64>()))?;
            totals.degrees = sums.iter().sum();
            let before = |(home, degrees): (usize, &Buffer<u64>)| {
                let sums = degrees.iter().scan(sums[..home].iter().sum(), |sum: &mut u64, degree| {
                    Some(std::mem::replace(sum, *sum + degree))
                });
                sums.collect()
            };
            degrees.before = self.exchange.hosted().zip(degrees.own).map(before).collect();
        }
        rule.check(&totals).map_err(Error::Setting)?;
        let masters = match (masters, rule.sight()) {
            (Some(masters), _) => masters,
            (_, Sight::Neighbours | Sight::Sketch) => self.score(rule, &degrees, &mut totals, options.imbalance)?,
            (_, Sight::Id | Sight::Degree) => self.place_each(&policy, &degrees, &totals)?,
        };

        let ordinals = || self.shares.iter().map(|share| &*share.ordinals);
        let seen = if policy.edge.sees_degrees() {
            self.homes.fetch(self.exchange, degrees.own, ordinals())?
        } else {
            Vec::new()
        };
        let mut seen = seen.into_iter();
        let ends = ordinals().zip(self.homes.fetch(self.exchange, &masters, ordinals())?);
        let ends = ends.map(|(ordinals, masters)| Ends {
            ordinals: ordinals.clone(),
            masters,
            degrees: seen.next().unwrap_or_default(),
        });
        Ok(Cut { policy, totals, ends: ends.collect(), masters })
    }

    /// Applies a rule that has no state, at the homes.
    fn place_each(&self, policy: &Policy, degrees: &Degrees<'_>, totals: &Totals) -> Result<Vec<Buffer<u16>>, Error> {
        self.exchange.each(self.homes.hosted.iter().enumerate(), |(index, home)| {
            let at = |tables: &[Buffer<u64>], position: usize| tables.get(index).map_or(0, |table| table[position]);
            let masters = (0..home.ids.len()).into_par_iter().with_min_len(1 << 12).map(|position| {
                let (vertex, id) = (Ordinal(home.first + position as u64), home.ids.get(position));
                let (degree, degrees_before) = (at(degrees.own, position), at(&degrees.before, position));
                checked(
                    policy.master.master(&Arrival { vertex, id, degree, degrees_before, parts: &[] }, totals),
                    totals,
                )
            });
            Ok(masters.collect::<Result<Vec<u16>, Error>>()?.into())
        })
    }
}

impl Survey<'_> {
    /// The partition that a cut gives each vertex of the graph that was surveyed.
    pub fn masters(&self, cut: &Cut) -> Values<u16> {
        let of_share = |(share, ends): (&ShareView<'_>, &Ends)| {
            (0..share.masters() as u32).map(|master| ends.masters[share.name(master) as usize]).collect()
        };
        Values(self.shares.iter().zip(&cut.ends).map(of_share).collect())
    }

    /// The partition that a cut gives an edge between two local vertices of one of the hosted partitions, and whether
    /// each of its ends is a mirror there.
    pub fn owner(&self, cut: &Cut, hosted: usize, edge: [u32; 2]) -> (usize, [bool; 2]) {
        let ends = edge.map(|end| cut.ends[hosted].get(self.shares[hosted].name(end)));
        let owner = cut.policy.edge.owner(ends[0], ends[1], &cut.totals);
        (owner, ends.map(|end| end.master != owner))
    }
}

impl Cut {
    /// The owner of each edge and, if the edges go both ways, of its reverse.
    pub(crate) fn owners(&self, ends: &Ends, edges: &[[u32; 2]], both_ways: bool) -> Result<[Vec<usize>; 2], Error> {
        let owners = |reversed| self.policy.edge.owners(ends, edges, reversed, &self.totals);
        let owners = [owners(false), if both_ways { owners(true) } else { Vec::new() }];
        checked(owners.iter().flatten().fold(0, |most, &owner| owner.max(most)), &self.totals)?;
        Ok(owners)
    }
}

pub(crate) fn checked(partition: usize, totals: &Totals) -> Result<u16, Error> {
    let fits = u16::try_from(partition).ok().filter(|_| partition < totals.partitions);
    fits.ok_or(Error::NoSuchPartition(partition, totals.partitions - 1))
}
