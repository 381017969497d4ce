//! Applies a policy's master rule, and gives each share what the edge rule needs to know of its endpoints.

use pregolya_graph::memory::prefetch;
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
    pub(crate) tables: Vec<Tables>,
}

/// The master and the degree of each endpoint of one share's edges. The degrees are empty unless the edge rule sees them.
pub(crate) struct Tables {
    pub masters: Buffer<u16>,
    degrees: Buffer<u32>,
}

/// What is known of the endpoints of one share's edges.
#[doc(hidden)]
#[derive(Clone, Copy)]
pub struct Ends<'a> {
    /// The ordinals are a list, or else a run from this one on.
    first: u64,
    ordinals: &'a [u64],
    masters: &'a [u16],
    degrees: &'a [u32],
}

impl Ends<'_> {
    pub(crate) fn len(&self) -> usize {
        self.masters.len()
    }

    /// Nothing here can panic, so what a rule does not use is not read.
    #[inline(always)]
    pub(crate) fn get(&self, name: u32) -> Endpoint {
        let at = name as usize;
        Endpoint {
            vertex: Ordinal(self.ordinals.get(at).copied().unwrap_or(self.first + u64::from(name))),
            master: self.masters.get(at).map_or(0, |&master| master.into()),
            degree: self.degrees.get(at).map_or(0, |&degree| degree.into()),
        }
    }

    #[inline(always)]
    pub(crate) fn prefetch(&self, name: u32) {
        prefetch(self.masters, name as usize);
        if !self.degrees.is_empty() {
            prefetch(self.degrees, name as usize);
        }
    }
}

/// Each hosted home's degrees, and the sum of those of the homes before it. Both are empty unless a rule sees degrees.
#[derive(Default)]
pub(crate) struct Degrees<'a> {
    pub own: &'a [Buffer<u32>],
    firsts: Vec<u64>,
}

impl Degrees<'_> {
    fn first(&self, hosted: usize) -> u64 {
        self.firsts.get(hosted).copied().unwrap_or(0)
    }

    /// For each vertex, the sum of the degrees of those before it.
    pub fn before(&self) -> Vec<Buffer<u64>> {
        let sums = |(own, &first): (&Buffer<u32>, &u64)| {
            Buffer::exactly(
                own.len(),
                own.iter().scan(first, |sum, &degree| Some(std::mem::replace(sum, *sum + u64::from(degree)))),
            )
        };
        self.own.iter().zip(&self.firsts).map(sums).collect()
    }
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
            let sums = self.exchange.all_gather(
                degrees.own.iter().map(|degrees| degrees.iter().map(|&degree| u64::from(degree)).sum::<u64>()),
            )?;
            totals.degrees = sums.iter().sum();
            degrees.firsts = self.exchange.hosted().map(|home| sums[..home].iter().sum()).collect();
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
        let tables = self.homes.fetch(self.exchange, &masters, ordinals())?.into_iter();
        let tables = tables.map(|masters| Tables { masters, degrees: seen.next().unwrap_or_default() }).collect();
        Ok(Cut { policy, totals, tables, masters })
    }

    /// Applies a rule that has no state, at the homes.
    fn place_each(&self, policy: &Policy, degrees: &Degrees<'_>, totals: &Totals) -> Result<Vec<Buffer<u16>>, Error> {
        const BLOCK: usize = 1 << 14;
        self.exchange.each(self.homes.hosted.iter().enumerate(), |(index, home)| {
            let own = degrees.own.get(index).map_or(&[][..], |own| own);
            let blocks = own.chunks(BLOCK).map(|block| block.iter().map(|&degree| u64::from(degree)).sum::<u64>());
            let sums: Vec<u64> =
                blocks.scan(degrees.first(index), |sum, block| Some(std::mem::replace(sum, *sum + block))).collect();
            let mut masters = Buffer::zeroed(home.ids.len());
            masters.par_chunks_mut(BLOCK).enumerate().try_for_each(|(block, masters)| {
                let mut degrees_before = sums.get(block).copied().unwrap_or(0);
                for (master, position) in masters.iter_mut().zip(block * BLOCK..) {
                    let (vertex, id) = (Ordinal(home.first + position as u64), home.ids.get(position));
                    let degree = own.get(position).map_or(0, |&degree| degree.into());
                    *master = checked(
                        policy.master.master(&Arrival { vertex, id, degree, degrees_before, parts: &[] }, totals),
                        totals,
                    )?;
                    degrees_before += degree;
                }
                Ok::<_, Error>(())
            })?;
            Ok(masters)
        })
    }
}

impl Survey<'_> {
    /// The partition that a cut gives each vertex of the graph that was surveyed.
    pub fn masters(&self, cut: &Cut) -> Values<u16> {
        let of_share = |(share, ends): (&ShareView<'_>, &Tables)| {
            (0..share.masters() as u32).map(|master| ends.masters[share.name(master) as usize]).collect()
        };
        Values(self.shares.iter().zip(&cut.tables).map(of_share).collect())
    }

    /// The partition that a cut gives an edge between two local vertices of one of the hosted partitions, and whether
    /// each of its ends is a mirror there.
    pub fn owner(&self, cut: &Cut, hosted: usize, edge: [u32; 2]) -> (usize, [bool; 2]) {
        let ends = edge.map(|end| cut.ends(hosted, &self.shares[hosted].ordinals).get(self.shares[hosted].name(end)));
        let owner = cut.policy.edge.owner(ends[0], ends[1], &cut.totals);
        (owner, ends.map(|end| end.master != owner))
    }
}

impl Cut {
    /// Takes the ordinals of one of the hosted shares, which are not packed.
    pub(crate) fn ends<'a>(&'a self, hosted: usize, ordinals: &'a Ascending) -> Ends<'a> {
        let Tables { masters, degrees } = &self.tables[hosted];
        let list = if let Ascending::List(list) = ordinals { &list[..] } else { &[] };
        Ends { first: ordinals.span().start, ordinals: list, masters, degrees }
    }

    /// Gives the owner of each edge and of its reverse, which is the same unless the edges go both ways.
    pub(crate) fn owners(
        &self,
        ends: Ends<'_>,
        edges: &[[u32; 2]],
        both_ways: bool,
        owners: &mut Vec<[u16; 2]>,
    ) -> Result<(), Error> {
        owners.resize(edges.len(), [0; 2]);
        checked(self.policy.edge.owners(ends, edges, both_ways, &self.totals, owners), &self.totals).map(drop)
    }
}

pub(crate) fn checked(partition: usize, totals: &Totals) -> Result<u16, Error> {
    let fits = u16::try_from(partition).ok().filter(|_| partition < totals.partitions);
    fits.ok_or(Error::NoSuchPartition(partition, totals.partitions - 1))
}
